"""Cut each feature into the bins that scikit-learn's boosting would use."""

from functools import lru_cache

import numpy as np

from ..._core.types import Array
from .machine import inner
from .settings import RELEASE


def _percents(max_bins: int) -> Array:
    return np.linspace(0, 100, max_bins + 1)[1:-1]


@lru_cache(maxsize=1024)
def _neighbours(n_rows: int, max_bins: int) -> tuple[Array, Array]:
    """The two positions, equal or adjacent, halfway between which each quantile lies."""
    positions = np.percentile(
        np.arange(float(n_rows)),
        _percents(max_bins),
        method="averaged_inverted_cdf" if RELEASE >= (1, 9) else "midpoint",
    )
    return np.floor(positions).astype(int), np.ceil(positions).astype(int)


def _quantiles(ordered: Array, max_bins: int) -> Array:
    """``numpy.percentile`` of each sorted row, rounded as there."""
    low, high = (ordered.take(at, axis=1) for at in _neighbours(ordered.shape[1], max_bins))
    return high - (high - low) * 0.5


def _weighted_quantiles(column: Array, weights: Array, max_bins: int) -> Array:
    # scikit-learn sorts twice, and each sort may reorder ties and so the terms of the running sum.
    order = np.argsort(column)
    order = order[np.argsort(column[order])]
    values, running = column[order], np.cumsum(weights[order])
    wanted = _percents(max_bins) / 100 * running[-1]
    at = np.searchsorted(running, wanted)
    between = (values[at] + values[np.minimum(at + 1, len(values) - 1)]) / 2
    return np.where(running[at] - wanted > np.finfo(float).eps, values[at], between)


@inner
def _assign(
    ordered: Array, order: Array, merge_equal: bool, thresholds: Array, bins: Array
) -> None:
    """Finish one feature's thresholds, which start as its quantiles, and bin its rows."""
    n_gaps = n_thresholds = 0
    for at in range(1, len(ordered)):
        n_gaps += ordered[at] > ordered[at - 1]
    if n_gaps <= len(thresholds):
        for at in range(1, len(ordered)):
            if ordered[at] > ordered[at - 1]:
                thresholds[n_thresholds] = (ordered[at - 1] + ordered[at]) / 2
                n_thresholds += 1
    else:
        n_thresholds = len(thresholds)
    n_kept = 0
    for at in range(n_thresholds):
        if not (merge_equal and n_kept and thresholds[at] == thresholds[n_kept - 1]):
            thresholds[n_kept] = thresholds[at]
            n_kept += 1
    current = 0
    for at in range(len(ordered)):
        while current < n_kept and ordered[at] > thresholds[current]:
            current += 1
        bins[order[at]] = current


def bin_features(X: Array, weights: Array | None, max_bins: int) -> tuple[Array, Array]:
    """Return the bins, (features, rows), and their inclusive upper limits, (features, bins - 1)."""
    columns = np.ascontiguousarray(X.T)
    order, ordered = columns.argsort(axis=1), np.sort(columns, axis=1)
    if weights is None or RELEASE < (1, 9):
        thresholds = _quantiles(ordered, max_bins)
    else:
        thresholds = np.array([_weighted_quantiles(c, weights, max_bins) for c in columns])
    bins = np.empty(columns.shape, np.uint8)
    for feature in range(len(columns)):
        _assign(
            ordered[feature], order[feature], RELEASE >= (1, 9), thresholds[feature], bins[feature]
        )
    return bins, thresholds
