"""What the final estimators have in common: class weights, and margins turned into outputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from ..._core.types import Array
from ..kernel import Response
from .design import Design

#: Margins closer than this may be ordered differently by scikit-learn.
_CLOSE_MARGINS = 1e-6


class Model(ABC):
    """The settings of one final estimator."""

    name: str
    #: Models of one type with equal values here are fitted together.
    family: Hashable = None

    @abstractmethod
    def floats(self, n_features: int, n_rows: int) -> int:
        """About how much working memory one fit takes."""

    @classmethod
    @abstractmethod
    def predict(
        cls, models: Sequence[Self], design: Design, response: Response
    ) -> tuple[Array, Array]:
        """(C, k, T, width) outputs, and their (C, T) errors as ``BatchKernel`` has them."""


def hashable_weight(class_weight: Any) -> Hashable:
    return tuple(class_weight.items()) if isinstance(class_weight, dict) else class_weight


def class_weights(design: Design, class_weight: Any) -> Array:
    """(T, K) the weight of a row of each class; NaN, which declines, for an invalid mapping."""
    sizes, classes = design.class_sizes, design.folds.classes
    if class_weight == "balanced":
        return sizes.mean(axis=1, keepdims=True) / sizes
    if not class_weight:
        return np.ones_like(sizes)
    try:
        return np.ones_like(sizes) * compute_class_weight(class_weight, classes=classes, y=classes)
    except (ValueError, TypeError):
        return np.full_like(sizes, np.nan)


def has_void_coefficient(design: Design, coef: Array, scale: Array | float = 1.0) -> Array:
    """(C, T) from (C, K, T, d): a feature that varies has no effect but rounding.

    Discrete data can cancel exactly. Rounding then decides which rows tie, so only scikit-learn's
    own arithmetic gives its ranks. ``scale`` is the spread of the target.
    """
    effect = np.einsum("cktd,cktd->ctd", coef, coef) * design.variance
    return (~(effect > 1e-26 * np.square(scale)) & (design.variance > 0)).any(axis=2)


def declining(declined: Array) -> Array:
    """The error of problems that are either exact or declined."""
    return np.where(declined, np.inf, 0.0)


def largest(design: Design, values: Array) -> Array:
    """(C, T) the maximum of (C, T, width) values over the test rows, without the padding."""
    valid = np.arange(values.shape[2]) < design.folds.test.sizes[:, None]
    return values.max(axis=2, where=valid, initial=-np.inf)


def respond(
    design: Design, margins: Array, response: Response, error: Array
) -> tuple[Array, Array]:
    """Turn a classifier's (C, k, T, width) margins, in place, and (C, T) errors into outputs'."""
    binary = margins.shape[1] == 1
    if response == "predict":
        if binary:
            lead, winner = np.abs(margins[:, 0]), margins > 0
        else:
            lead, winner = _lead_and_winner(margins)
        clear = -largest(design, -lead) > _CLOSE_MARGINS + 2 * error
        return winner.astype(np.float64), declining(~clear)
    if response == "predict_proba" and binary:
        np.exp(np.negative(margins, out=margins), out=margins)
        margins += 1
        np.reciprocal(margins, out=margins)
    elif response == "predict_proba":
        margins -= margins.max(axis=1, keepdims=True)
        np.exp(margins, out=margins)
        margins /= margins.sum(axis=1, keepdims=True)
    return margins, error if response == "decision_function" else error / (4 if binary else 2)


def _lead_and_winner(margins: Array) -> tuple[Array, Array]:
    """(C, T, width) by how much the best class leads, and (C, 1, T, width) which it is."""
    best, second = margins[:, 0], np.full_like(margins[:, 0], -np.inf)
    winner = np.zeros(best.shape, dtype=np.int16)
    # Sorting along so short an axis is several times slower.
    for k in range(1, margins.shape[1]):
        winner = np.maximum(winner, (margins[:, k] > best) * np.int16(k))
        np.maximum(second, np.minimum(best, margins[:, k]), out=second)
        best = np.maximum(best, margins[:, k])
    return best - second, winner[:, None]
