"""Scoring ready-made predictions with a scikit-learn scorer or a user's function."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._core.types import Array
from ._responses import DECISION, PREDICT, PROBABILITY, SCORE, Need, Response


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


def opposite(scores: Array, margin: Array | bool) -> Array:
    """The scores of the other of two classes."""
    return np.where(margin, -scores, 1 - scores)


@dataclass(frozen=True)
class ForeignMetric:
    """A metric without a batched form: a scorer's name, a scorer, or a function."""

    metric: Any
    #: The user's ``response_method``, if any.
    response: Response | None

    @property
    def is_function(self) -> bool:
        """Whether it takes ``(y_true, y_pred)``, and not ``(estimator, X, y)`` as scorers do."""
        routes = hasattr(self.metric, "get_metadata_routing")
        return callable(self.metric) and (inspect.isroutine(self.metric) or not routes)

    @property
    def library_name(self) -> str:
        """The name of a function of scikit-learn's or imbalanced-learn's; empty for any other."""
        function = getattr(self.metric, "func", self.metric)
        module = getattr(function, "__module__", None) or ""
        known = self.is_function and module.startswith(("sklearn.metrics", "imblearn.metrics"))
        return function.__name__ if known else ""

    @property
    def need(self) -> Need:
        if not self.is_function:
            asked = getattr(get_scorer(self.metric), "_response_method", "predict")
            return tuple(np.atleast_1d(asked).tolist())
        if self.response is not None:
            return (self.response,)
        if self.library_name in ("log_loss", "brier_score_loss"):
            return PROBABILITY
        if not self.library_name:
            return DECISION
        second = list(inspect.signature(self.metric).parameters)[1]
        return (
            PREDICT if second in ("y_pred", "y2") and "log_loss" not in self.library_name else SCORE
        )

    def score(self, replay: Replay, y: Array, weights: Array, positive: int | None) -> float:
        """``positive`` is the index of the user's ``pos_label``, if one was given."""
        classes, extra = replay.classes, {} if np.all(weights == 1) else {"sample_weight": weights}
        if classes is not None and len(classes) == 2 and self._is_recoded(classes, positive):
            # Functions disagree on which label is positive, unless the labels are 0 and 1.
            outputs, classes = replay.outputs, np.arange(2)
            if positive == 0:
                y, outputs = 1 - y, opposite(outputs, replay.margin)
                if self.need == PREDICT:
                    # A tie stays with the class that had it.
                    outputs = np.nextafter(outputs, np.inf)
            replay = Replay(outputs, replay.margin, classes)
        truth, outputs = y if classes is None else classes[y], replay.outputs
        if not self.is_function:
            return float(get_scorer(self.metric)(replay, outputs, truth, **extra))
        if classes is None or self.need == PREDICT:
            return float(self.metric(truth, replay.predict(outputs), **extra))
        if outputs.shape[1] == 1 and classes.tolist()[0] == self._bound.get("pos_label"):
            outputs = opposite(outputs, replay.margin)
        return float(
            self.metric(truth, outputs[:, 0] if outputs.shape[1] == 1 else outputs, **extra)
        )

    @property
    def _bound(self) -> dict[str, Any]:
        """The arguments that ``partial`` or ``make_scorer`` has fixed."""
        return getattr(self.metric, "keywords", None) or getattr(self.metric, "_kwargs", {})

    def _is_recoded(self, classes: Array, positive: int | None) -> bool:
        if {"pos_label", "labels"} & set(self._bound):
            return False
        by_library = isinstance(self.metric, str) or bool(self.library_name)
        return positive is not None or (by_library and classes.dtype.kind in "biuf")
