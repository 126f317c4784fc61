"""Every metric that suits some predictions, as functions of the bootstrap counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.checks import examples
from .._core.types import Array
from .._stats.calibration import calibration_intercept, calibration_slope, logits_of
from .._stats.confusion import averaged_rates, binary_rates, class_rates, confusion_counts
from ..metrics import _batched
from ..metrics._scorer import ParticipantScorer
from .predictions import Cases, Predictions, defined_mean

_RANK = ("roc_auc", "average_precision")
_PROBABILITY = {"brier_score": _batched.brier, "log_loss": _batched.log_loss}
_CALIBRATION = {
    "calibration_slope": calibration_slope,
    "calibration_intercept": calibration_intercept,
}
_REGRESSION = {
    "r2": _batched.r2,
    "mean_absolute_error": _batched.absolute_error,
    "root_mean_squared_error": _batched.root_squared_error,
}


@dataclass(frozen=True, eq=False)
class _Source:
    """Metrics that are computed together, and averaged over the same sets."""

    names: Sequence[str]
    sets: list[Cases]
    #: From one set and the counts (B, n) to (B,) or (len(names), B).
    function: Callable[[Cases, Array], Array]

    def __call__(self, counts: Array) -> dict[str, Array]:
        means = defined_mean([self.function(cases, counts) for cases in self.sets])
        return dict(zip(self.names, np.atleast_2d(means), strict=True))


class MetricTable:
    """Maps counts (B, n_participants) to (B, len(names)).

    ``oriented`` is ``held_out`` with the positive class second, and ``decisions`` is ``oriented``
    with the index of the predicted class in the place of each output.
    """

    def __init__(
        self,
        held_out: Predictions,
        oriented: Predictions,
        decisions: Predictions | None,
        wanted: Sequence[str] | None,
        with_own_metric: bool,
    ) -> None:
        sources = _sources(held_out, oriented, decisions)
        known = [name for source in sources for name in source.names]
        if with_own_metric and held_out.scorer.name.removeprefix("neg_") not in known:
            sources.insert(0, _scored_by(held_out.scorer, held_out))
            known.insert(0, held_out.scorer.name)
        self.names = known if wanted is None else list(dict.fromkeys(wanted))
        unknown = [name for name in self.names if name not in known]
        if unknown or not self.names:
            raise ValueError(
                f"These predictions do not give the metrics [{examples(unknown)}]. Choose from "
                f"{examples(known, 50)}."
            )
        self._sources = [source for source in sources if set(source.names) & set(self.names)]

    def __call__(self, counts: Array) -> Array:
        found = {name: row for source in self._sources for name, row in source(counts).items()}
        return np.column_stack([found[name] for name in self.names])


def confusion(cases: Cases, counts: Array, n_classes: int) -> Array:
    predicted = cases.values[:, 0].astype(np.intp)
    return confusion_counts(cases.y, predicted, n_classes, cases.weighted(counts))


def _sources(
    held_out: Predictions, oriented: Predictions, decisions: Predictions | None
) -> list[_Source]:
    def batched(metrics: dict[str, Callable[..., Array]], sets: list[Cases]) -> list[_Source]:
        return [_Source([name], sets, partial(_tiled, f)) for name, f in metrics.items()]

    classes = oriented.classes
    if classes is None or decisions is None:
        return batched(_REGRESSION, oriented.sets())
    # The scorer turns the order round exactly, whereas 1 - p can make tiny probabilities tie.
    positive = classes.tolist()[1] if len(classes) == 2 else None
    sources = [_scored_by(ParticipantScorer(name, pos_label=positive), held_out) for name in _RANK]
    if oriented.kind == "probabilities":
        sources += batched(_PROBABILITY, _as_shares(oriented).sets())
    names = list(_rates(np.ones((len(classes), len(classes))), classes))
    sources.append(_Source(names, decisions.sets(), partial(_rates_of, classes)))
    if oriented.kind == "probabilities" and len(classes) == 2:
        pooled = oriented.repeats()
        sources += [_Source([n], pooled, partial(_calibration, f)) for n, f in _CALIBRATION.items()]
    return sources


def _scored_by(scorer: ParticipantScorer, held_out: Predictions) -> _Source:
    function = partial(Cases.scores, scorer=scorer, classes=held_out.classes)
    return _Source([scorer.name], held_out.sets(scorer.reads_order), function)


def _as_shares(predictions: Predictions) -> Predictions:
    """Medians of the probabilities of several classes do not sum to one."""
    values = predictions.folds.values
    if values.shape[2] == 1:
        return predictions
    totals = values.sum(axis=2, keepdims=True)
    return predictions.with_values(_batched.ratio(values, totals, 1 / values.shape[2]))


def _rates(counts: Array, classes: Array) -> dict[str, Array]:
    with np.errstate(invalid="ignore"):  # a resample may leave a fold empty
        averages = averaged_rates(counts)
        if len(classes) == 2:
            return binary_rates(counts) | averages
    return averages | {
        f"{name}[{label}]": rates[..., c]
        for name, rates in class_rates(counts).items()
        for c, label in enumerate(classes)
    }


def _rates_of(classes: Array, cases: Cases, counts: Array) -> Array:
    return np.array(list(_rates(confusion(cases, counts, len(classes)), classes).values()))


def _tiled(metric: Callable[..., Array], cases: Cases, counts: Array) -> Array:
    return metric(*cases.tiled(counts))


def _calibration(fit: Callable[..., Array], cases: Cases, counts: Array) -> Array:
    return fit(cases.y, logits_of(cases.values[:, 0]), cases.weighted(counts))
