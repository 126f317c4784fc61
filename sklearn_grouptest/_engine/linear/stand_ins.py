"""Replicas of common steps without their validation, for pipelines that are fitted one by one.

Any estimator may follow, a tree for one, so they keep the step's order of operations and of memory
and give its very bits.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ..._core.types import Array
from ..kernel import Shape, StandIn, Unsupported
from .columns import scaler_settings
from .selection import highest, selector_settings, share_error
from .svc import BareSVC


def stand_in(step: Any, shape: Shape) -> StandIn | None:
    """A faster replica of ``step``, or None if there is none for its type."""
    if type(step) is StandardScaler:
        params = scaler_settings(step)
        return _Scaler(params["with_mean"], params["with_std"])
    if type(step) is SelectKBest:
        k = selector_settings(step)["k"]
        return None if k == "all" or not shape.n_classes else _Selector(k)
    if type(step) is SVC and shape.n_classes == 2:
        return BareSVC(step)
    return None


def _require_plain(X: Array, n_features: int) -> None:
    plain = type(X) is np.ndarray and X.dtype == np.float64 and X.size and X.shape[1] == n_features
    if not (plain and np.abs(X).max() < 1e100):
        raise Unsupported("the data are not finite float64")


@dataclass
class _Scaler:
    centres: bool
    scales: bool
    name: str = "StandardScaler"

    def fit(self, X: Array, y: Array) -> "_Standardization":
        _require_plain(X, X.shape[1])
        n_rows, eps = len(X), np.finfo(np.float64).eps
        mean = X.sum(axis=0) / n_rows
        # The corrected two-pass variance of Chan, Golub and LeVeque (1983), and their error bound.
        deviations = X - mean
        residue = deviations.sum(axis=0)
        variance = (
            np.square(deviations, out=deviations).sum(axis=0) - residue**2 / n_rows
        ) / n_rows
        varies = variance > n_rows * eps * variance + (n_rows * mean * eps) ** 2
        scale = np.sqrt(variance, out=np.ones_like(mean), where=varies & self.scales)
        return _Standardization(mean if self.centres else np.zeros_like(mean), scale)


@dataclass(frozen=True)
class _Standardization:
    mean: Array
    scale: Array

    def transform(self, X: Array) -> Array:
        _require_plain(X, len(self.mean))
        standardized = X.copy(order="K")
        standardized -= self.mean
        standardized /= self.scale
        return standardized


@dataclass
class _Selector:
    k: int
    name: str = "SelectKBest"

    def fit(self, X: Array, y: Array) -> "_Subset":
        """Only the choice has to be the step's, so any doubt about it is left to the step."""
        _require_plain(X, X.shape[1])
        classes, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if self.k > X.shape[1] or not 1 < len(classes) < len(X):
            raise Unsupported("too few features, classes or rows")
        mean = X.mean(axis=0)
        deviations = X - mean
        total = np.einsum("ij,ij->j", deviations, deviations)
        if not (total > 1e-200).all():
            raise Unsupported("a feature is constant")
        sums = (codes == np.arange(len(classes))[:, None]) @ deviations
        share = (1 / sizes) @ sums**2 / total
        error = share_error(len(X) * mean**2 / total)
        (chosen,), (clear,) = highest(share[None], error[None], self.k)
        if not clear:
            raise Unsupported("features tie")
        kept = np.zeros(X.shape[1], dtype=bool)
        kept[chosen] = True
        return _Subset(kept)


@dataclass(frozen=True)
class _Subset:
    kept: Array

    def transform(self, X: Array) -> Array:
        _require_plain(X, len(self.kept))
        return X[:, self.kept]
