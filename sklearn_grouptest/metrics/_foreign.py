"""Scoring ready-made predictions with a scikit-learn scorer or a user's function."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._core.types import Array


class Replay(BaseEstimator):
    """Plays a fitted estimator whose outputs (m, k) are known, for a scorer to read."""

    def __init__(self, outputs: Array, margin: bool, classes: Array | None):
        self.outputs = outputs
        self.margin = margin
        self.classes = classes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags

    @property
    def classes_(self) -> Array | None:
        return self.classes

    def predict(self, X: Any) -> Array:
        if self.classes is None:
            return self.outputs[:, 0]
        return self.classes[decide(self.outputs, np.array(self.margin))]

    @available_if(lambda self: self.classes is not None and not self.margin)
    def predict_proba(self, X: Any) -> Array:
        binary = self.outputs.shape[1] == 1
        return np.hstack([1 - self.outputs, self.outputs]) if binary else self.outputs

    @available_if(lambda self: self.classes is not None and self.margin)
    def decision_function(self, X: Any) -> Array:
        return self.outputs[:, 0] if self.outputs.shape[1] == 1 else self.outputs


def decide(outputs: Array, margin: Array) -> Array:
    """Class indexes from outputs (..., k). A tie goes to the first class."""
    if outputs.shape[-1] > 1:
        return outputs.argmax(axis=-1)
    return (outputs[..., 0] > np.where(margin, 0.0, 0.5)).astype(np.intp)


def is_scorer(metric: Any) -> bool:
    """Whether ``metric`` takes ``(estimator, X, y)``, as ``make_scorer``'s objects do."""
    return not inspect.isroutine(metric) and hasattr(metric, "get_metadata_routing")


def takes_classes(function: Callable[..., float]) -> bool:
    """Whether ``function`` is one of scikit-learn's metrics of predicted classes."""
    function = getattr(function, "func", function)
    if not getattr(function, "__module__", "").startswith("sklearn.metrics._classification"):
        return False
    second = list(inspect.signature(function).parameters)[1]
    return second in ("y_pred", "y2") and "log_loss" not in function.__name__
