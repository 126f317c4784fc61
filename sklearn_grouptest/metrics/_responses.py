"""Which method of an estimator a metric reads, and its output in one layout."""

from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from .._core.checks import examples
from .._core.types import Array

Response: TypeAlias = Literal["predict_proba", "decision_function", "predict"]
#: The methods that would do, best first.
Need: TypeAlias = tuple[Response, ...]

PROBABILITY: Need = ("predict_proba",)
SCORE: Need = ("predict_proba", "decision_function")
MARGIN_FIRST: Need = ("decision_function", "predict_proba")
ANY: Need = ("predict_proba", "decision_function", "predict")
#: Like ANY, but an estimator that has its own decision threshold is asked for its decisions.
DECISION: Need = (*ANY, "predict")
PREDICT: Need = ("predict",)


def final_step(estimator: Any) -> Any:
    """The estimator that makes the predictions, beneath pipelines and searches."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator.steps[-1][1])
    if hasattr(estimator, "best_estimator_"):
        return final_step(estimator.best_estimator_)
    return estimator


def choose_response(estimator: Any, need: Need) -> Response:
    thresholded = FixedThresholdClassifier | TunedThresholdClassifierCV
    if need == DECISION and isinstance(final_step(estimator), thresholded):
        return "predict"
    last = final_step(estimator)
    # One-against-one margins are of pairs of classes, although three classes have three of them.
    pairwise = getattr(last, "decision_function_shape", "") == "ovo"
    pairwise = pairwise and len(getattr(last, "classes_", ())) > 2
    for response in need:
        if hasattr(estimator, response) and not (pairwise and response == "decision_function"):
            return response
    if pairwise and "decision_function" in need:
        raise ValueError(
            "The metric needs one margin per class. Set decision_function_shape='ovr'."
        )
    raise ValueError(
        f"{type(last).__name__} lacks {' or '.join(need)}, for the metric. "
        "Choose another metric, or wrap a classifier in CalibratedClassifierCV."
    )


def n_columns(classes: Array | None) -> int:
    return 1 if classes is None or len(classes) == 2 else len(classes)


def class_indexes(labels: Any, classes: Array) -> Array:
    labels = np.asarray(labels).ravel()
    indexes = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    unknown = classes[indexes] != labels
    if unknown.any():
        raise ValueError(
            f"Found the labels {examples(np.unique(labels[unknown]))}, but the classes are "
            f"{examples(classes)}. Use the same labels throughout."
        )
    return indexes


def votes(indexes: Array, classes: Array) -> Array:
    """Predicted class indexes (...) as probabilities of 0 and 1 (..., k)."""
    columns = 1 if len(classes) == 2 else np.arange(len(classes))
    return (indexes[..., None] == columns).astype(float)


def read_outputs(estimator: Any, X: Any, response: Response, classes: Array | None) -> Array:
    """(n, k) finite outputs of a fitted estimator, with columns that follow ``classes``."""
    raw = getattr(estimator, response)(X)
    if classes is not None and response == "predict":
        return votes(class_indexes(raw, classes), classes)
    outputs = np.asarray(raw, dtype=float)
    outputs = outputs.reshape(len(outputs), -1)
    if not np.isfinite(outputs).all():
        raise ValueError(f"{response} returned NaN or infinity.")
    if classes is not None:
        seen = class_indexes(getattr(estimator, "classes_", classes), classes)
        if outputs.shape[1] == len(seen) and (response == "predict_proba" or len(seen) > 2):
            # A class that the training rows lacked has probability 0, but no margin.
            width = len(classes) if response == "predict_proba" else len(seen)
            if seen.max() < width:
                placed = np.zeros((len(outputs), width))
                placed[:, seen] = outputs
                outputs = placed
        if len(classes) == 2 and outputs.shape[1] == 2:
            outputs = outputs[:, 1:]
    if outputs.shape[1] != n_columns(classes):
        raise ValueError(
            f"{response} gave {outputs.shape[1]} columns where {n_columns(classes)} are needed. "
            "Every training set must hold every class, and margins must be one per class."
        )
    return outputs
