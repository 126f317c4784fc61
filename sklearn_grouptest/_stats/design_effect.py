"""How much less correlated rows say than independent ones."""

import numpy as np

from .._core.types import Array


def intraclass_correlation(values: Array, units: Array) -> float:
    """The one-way ANOVA estimate from finite values and their unit codes; NaN if undefined."""
    sizes = np.bincount(units)
    n, k = len(values), np.count_nonzero(sizes)
    if k < 2 or n == k or np.ptp(values) == 0:
        return np.nan
    centred = values - values.mean()
    means = np.bincount(units, centred) / np.maximum(sizes, 1)
    between = sizes @ means**2 / (k - 1)
    within = np.sum((centred - means[units]) ** 2) / (n - k)
    typical_size = (n - sizes @ sizes / n) / (k - 1)
    return float(np.clip((between - within) / (between + (typical_size - 1) * within), 0, 1))


def effective_sample_size(n_rows: int, n_units: int, correlation: float) -> float:
    return n_rows / (1 + (n_rows / n_units - 1) * correlation)
