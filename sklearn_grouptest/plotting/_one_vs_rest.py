"""The held-out predictions of an analysis, as two-class problems."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.checks import examples
from .._core.types import Array
from .._inference.predictions import Cases, Predictions
from .._inference.settings import fitted_analysis


@dataclass(frozen=True, eq=False)
class Problem:
    """One class against the others, in one set of held-out predictions."""

    truth: Array
    scores: Array
    weights: Array


def read_predictions(result: Any) -> Predictions:
    return Predictions.of_analysis(fitted_analysis(result, "result"))


def unit_of(held_out: Predictions) -> str:
    return "rows" if held_out.scorer.aggregate is None else "participants"


def one_vs_rest(
    held_out: Predictions, sets: list[Cases], pos_label: Any
) -> dict[Any, list[Problem]]:
    """The problems of ``pos_label``; by default of the positive class, or of each of many."""
    if held_out.classes is None:
        # A regressor may be fitted to two values and scored by their order.
        classes = codes = np.unique(np.concatenate([cases.y for cases in sets]))
        if len(classes) != 2:
            raise ValueError(
                "This curve needs classes, but the analysis is a regression. Use "
                "ParticipantScoresDisplay."
            )
    else:
        classes, codes = held_out.classes, np.arange(len(held_out.classes))
    labels = classes.tolist()
    if pos_label is None:
        positive = held_out.scorer.positive_index(held_out.classes)
        wanted = [positive] if len(labels) == 2 else list(range(len(labels)))
    elif pos_label in labels:
        wanted = [labels.index(pos_label)]
    else:
        raise ValueError(f"pos_label={pos_label!r} is not among the classes {examples(classes)}.")

    problems = {}
    for index in wanted:
        each = [Problem(c.y == codes[index], _scores(c, index), c.weights) for c in sets]
        if any(problem.truth.all() or not problem.truth.any() for problem in each):
            raise ValueError(
                f"A held-out set holds only class {labels[index]!r}, or none of it, and so has no "
                "curve. Use stratified folds, or pooling='raw'."
            )
        problems[labels[index]] = each
    return problems


def _scores(cases: Cases, index: int) -> Array:
    if cases.values.shape[1] > 1:
        return cases.values[:, index]
    second = cases.values[:, 0]
    return second if index else np.where(cases.margin, -second, 1 - second)


def mean_scores(
    metric: Callable[..., float], problems: dict[Any, list[Problem]]
) -> dict[Any, float]:
    return {
        label: float(np.mean([metric(p.truth, p.scores, sample_weight=p.weights) for p in sets]))
        for label, sets in problems.items()
    }
