"""Holm's step-down adjustment."""

import numpy as np

from .._core.types import Array


def holm(pvalues: Array) -> Array:
    """Adjusted p-values that hold the family-wise error under any dependence."""
    order = np.argsort(pvalues)
    remaining = np.arange(len(pvalues), 0, -1)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.minimum(np.maximum.accumulate(pvalues[order] * remaining), 1)
    return adjusted
