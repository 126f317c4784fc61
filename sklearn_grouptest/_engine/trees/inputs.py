"""Checks of the data of one fit. What scikit-learn would refuse or treat specially is declined."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from ..._core.types import Array
from ..kernel import Unsupported

#: Keeps sums of values finite even in single precision, and is far beyond any real feature.
_LARGEST = 1e30


def checked_features(X: Array, dtype: Any, n_features: int | None = None) -> Array:
    """Return ``X`` as a C-ordered array of the precision in which the estimator works."""
    if X.ndim != 2 or not X.size or n_features not in (None, X.shape[1]):
        raise Unsupported(f"X has the shape {X.shape}")
    if not -_LARGEST < X.min() <= X.max() < _LARGEST:
        raise Unsupported("X has missing, infinite or huge values")
    # Numba would compile a second time for a read-only array.
    return np.require(X, dtype, ["C", "W", "A"])


def encode_labels(y: Array, n_rows: int) -> tuple[Array, Array]:
    """Return the sorted classes and each row's index among them."""
    y = np.asarray(y)
    if y.shape != (n_rows,):
        raise Unsupported(f"y has the shape {y.shape}")
    if not (
        y.dtype.kind in "biuU"
        or (y.dtype.kind == "f" and np.all((np.abs(y) < 2**31) & (y == np.round(y))))
        or (y.dtype.kind == "O" and all(isinstance(label, str) for label in y))
    ):
        raise Unsupported("the labels are neither whole numbers nor strings")
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise Unsupported("the training set has one class")
    if n_rows > 20 and len(classes) > n_rows // 2:
        raise Unsupported("most rows have a class of their own")
    return classes, labels


def row_weights(class_weight: Any, y: Array) -> Array:
    """Return the weight of each row's class."""
    try:
        return compute_sample_weight(class_weight, y)
    except ValueError as error:
        raise Unsupported(f"class_weight does not fit the labels: {error}") from error
