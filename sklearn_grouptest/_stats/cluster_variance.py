"""The variance of a statistic over independent clusters of unequal size."""

import numpy as np

from .._core.types import Array


def sandwich_variance(influence: Array) -> float:
    """The usual clustered variance (CR1) from each cluster's summed influence."""
    return float(influence @ influence) * len(influence) / (len(influence) - 1)


def jackknife_variance(shifts: Array) -> float:
    """The jackknife variance (CR3) from the change in a statistic as each cluster is left out."""
    return float(shifts @ shifts) * (len(shifts) - 1) / len(shifts)


def bell_mccaffrey_df(sizes: Array) -> float:
    """Degrees of freedom for a clustered mean: one less than the clusters, or fewer if uneven."""
    shares = sizes / sizes.sum()
    odds = shares / (1 - shares)
    return float(1 / (np.square(shares @ odds) + odds**2 @ (1 - 2 * shares)))
