"""Participant-level scores of arrays."""

from typing import Any

import numpy as np

from .._core.checks import check_aligned, check_choice, encode_groups
from .._core.types import Array
from ._aggregation import AGGREGATES, reduce_runs
from ._scorer import ParticipantScorer, finite_columns


def aggregate_predictions(
    predictions: Any, *, groups: Any, aggregate: str = "mean"
) -> tuple[Array, Array]:
    """Reduce each participant's row predictions to one.

    Parameters
    ----------
    predictions : array-like of shape (n_rows,) or (n_rows, n_classes)
        Probabilities, margins or regression outputs.
    groups : array-like of shape (n_rows,)
        The participant of each row.
    aggregate : {"mean", "median", "last"}, default="mean"
        "last" is a participant's last row in the data.

    Returns
    -------
    participants : ndarray of shape (n_participants,)
        The sorted ids.
    aggregated : ndarray of shape (n_participants,) or (n_participants, n_classes)

    Examples
    --------
    >>> from sklearn_grouptest.metrics import aggregate_predictions
    >>> aggregate_predictions([0.25, 0.75, 0.1], groups=[7, 7, 2])
    (array([2, 7]), array([0.1, 0.5]))
    """
    check_choice("aggregate", aggregate, AGGREGATES)
    participants = encode_groups(groups)
    check_aligned(predictions=predictions, groups=groups)
    columns = finite_columns(predictions)[participants.order]
    reduced = reduce_runs(columns, participants.sizes, aggregate)
    return participants.ids, reduced[:, 0] if np.ndim(predictions) == 1 else reduced


def participant_score(
    y_true: Any,
    predictions: Any,
    *,
    groups: Any,
    metric: Any = "roc_auc",
    aggregate: str | None = "mean",
    weighting: str = "rows",
    pos_label: Any = None,
) -> float:
    """Compute any metric of :func:`~sklearn_grouptest.participant_scorer` from arrays.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The label of each row.
    predictions : array-like of shape (n_rows,) or (n_rows, n_classes)
        Scores of the positive class, scores of every class in sorted order, predicted labels or
        regression outputs. Scores within [0, 1] are taken as probabilities, others as margins.
    groups : array-like of shape (n_rows,)
        The participant of each row.
    metric, aggregate, weighting, pos_label
        As in :func:`~sklearn_grouptest.participant_scorer`.

    Returns
    -------
    score : float
        Greater is better, so losses are negative.

    Examples
    --------
    >>> from sklearn_grouptest.metrics import participant_score
    >>> participant_score([0, 0, 0, 1], [0, 0, 1, 0], groups=list("aaab"), metric="accuracy")
    0.5
    """
    scorer = ParticipantScorer(metric, aggregate, weighting, pos_label)
    return scorer.score_predictions(y_true, predictions, groups)


def participant_roc_auc_score(
    y_true: Any, y_score: Any, *, groups: Any, aggregate: str = "mean", pos_label: Any = None
) -> float:
    """Compute the area under the ROC curve of the participants' aggregated scores.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The label of each row, constant within a participant.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes)
        Scores of the positive class, or of every class in sorted order. Several classes give the
        macro average of one class against the rest.
    groups : array-like of shape (n_rows,)
        The participant of each row.
    aggregate : {"mean", "median", "last"}, default="mean"
        How a participant's scores become one.
    pos_label : label, default=None
        The class that a one-column ``y_score`` scores; by default the last in sorted order.

    Returns
    -------
    auc : float

    Examples
    --------
    >>> from sklearn_grouptest.metrics import participant_roc_auc_score
    >>> participant_roc_auc_score([0, 0, 1, 0], [0.1, 0.7, 0.6, 0.8], groups=list("aabc"))
    0.5
    """
    return participant_score(
        y_true, y_score, groups=groups, aggregate=aggregate, pos_label=pos_label
    )
