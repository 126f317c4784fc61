"""The metrics that are computed in batches, under scikit-learn's scorer names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from .._core.types import Array
from . import _batched

#: What a metric reads: the order of scores, probabilities, a confusion matrix, or numbers.
Kind: TypeAlias = Literal["rank", "probability", "class", "value"]


@dataclass(frozen=True)
class Metric:
    kind: Kind
    #: Takes ``(y, outputs, weights)``, or confusion matrices for the kind "class".
    function: Callable[..., Array]
    #: -1 for a loss, so that greater is always better.
    sign: int = 1
    #: Whether the score changes when the two classes change places.
    reads_positive_class: bool = False
    binary_only: bool = False


METRICS: dict[str, Metric] = {
    "roc_auc": Metric("rank", _batched.roc_auc_ovr),
    "roc_auc_ovr": Metric("rank", _batched.roc_auc_ovr),
    "roc_auc_ovr_weighted": Metric("rank", partial(_batched.roc_auc_ovr, weighted=True)),
    "roc_auc_ovo": Metric("rank", _batched.roc_auc_ovo),
    "roc_auc_ovo_weighted": Metric("rank", partial(_batched.roc_auc_ovo, weighted=True)),
    "average_precision": Metric("rank", _batched.average_precision, reads_positive_class=True),
    "neg_brier_score": Metric("probability", _batched.brier, -1),
    "neg_log_loss": Metric("probability", _batched.log_loss, -1),
    "accuracy": Metric("class", _batched.accuracy),
    "balanced_accuracy": Metric("class", _batched.balanced_accuracy),
    "matthews_corrcoef": Metric("class", _batched.matthews),
    "r2": Metric("value", _batched.r2),
    "neg_mean_squared_error": Metric("value", _batched.squared_error, -1),
    "neg_root_mean_squared_error": Metric("value", _batched.root_squared_error, -1),
    "neg_mean_absolute_error": Metric("value", _batched.absolute_error, -1),
}
for _name in ("precision", "recall", "f1"):
    _score = partial(_batched.class_score, name=_name)
    METRICS[_name] = Metric("class", partial(_score, average="binary"), 1, True, True)
    METRICS[f"{_name}_micro"] = METRICS["accuracy"]
    for _average in ("macro", "weighted"):
        METRICS[f"{_name}_{_average}"] = Metric("class", partial(_score, average=_average))
