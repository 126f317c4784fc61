"""Permutation p-values and their Monte Carlo uncertainty."""

import numpy as np
from scipy.special import betaincinv

from .._core.types import Array

# Far above the rounding error of a score, and far below any difference that matters.
_RELATIVE_TIE = 1e-9


def exceeds(null: Array, observed: float) -> Array:
    """Which null scores reach the observed one. Near-ties count."""
    # The second term serves an observed score that is zero but for rounding.
    scale = max(abs(observed), 1e-3 * float(np.median(np.abs(null)))) if len(null) else 0.0
    return null >= observed - _RELATIVE_TIE * scale


def monte_carlo_pvalue(null: Array, observed: float) -> float:
    """(1 + exceedances) / (B + 1)."""
    return (1 + int(exceeds(null, observed).sum())) / (len(null) + 1)


def clopper_pearson(
    successes: int, trials: int, confidence_level: float = 0.95
) -> tuple[float, float]:
    """The exact interval of a binomial proportion."""
    tail = (1 - confidence_level) / 2
    failures = trials - successes
    low = betaincinv(successes, failures + 1, tail) if successes else 0.0
    high = betaincinv(successes + 1, failures, 1 - tail) if failures else 1.0
    return float(low), float(high)


def max_statistic_pvalues(null: Array, observed: Array) -> Array:
    """Adjust for having looked at several metrics: ``null`` is (B, M) and ``observed`` (M,).

    Each metric is standardised over all B + 1 labellings, which treats the observed one like the
    others, and is compared with the largest standardised metric of each permutation.
    """
    scores = np.vstack([observed, null])
    spread = scores.std(axis=0)
    varies = spread > _RELATIVE_TIE * np.abs(scores).max(axis=0)
    z = np.where(varies, (scores - scores.mean(axis=0)) / np.where(varies, spread, 1), -np.inf)
    largest = z[1:].max(axis=1)
    adjusted = (1 + (largest[:, None] >= z[0] - 1e3 * _RELATIVE_TIE).sum(axis=0)) / len(scores)
    unadjusted = [monte_carlo_pvalue(*pair) for pair in zip(null.T, observed, strict=True)]
    return np.maximum(adjusted, unadjusted)
