"""From a participant's windows to one prediction."""

import numpy as np

from .._core.types import Array

AGGREGATES = ("mean", "median", "last")


def reduce_runs(values: Array, sizes: Array, aggregate: str) -> Array:
    """Reduce ``values`` (n, k), which come in consecutive runs of the given sizes, to (runs, k)."""
    ends = np.cumsum(sizes)
    starts = ends - sizes
    if aggregate == "last":
        return values[ends - 1]
    if aggregate == "median":
        run = np.repeat(np.arange(len(sizes)), sizes)
        ranked = np.stack([column[np.lexsort((column, run))] for column in values.T], axis=1)
        return (ranked[starts + (sizes - 1) // 2] + ranked[starts + sizes // 2]) / 2
    means = np.add.reduceat(values, starts, axis=0) / sizes[:, None]
    # The mean of equal values must be that value: rounding would rank people by their row counts.
    first = values[starts]
    if np.any((first == values[ends - 1]) & (first != means)):
        lowest = np.minimum.reduceat(values, starts, axis=0)
        means = np.clip(means, lowest, np.maximum.reduceat(values, starts, axis=0))
    return means
