"""Scores in which each participant counts once."""

from ._functions import aggregate_predictions, participant_roc_auc_score, participant_score
from ._scorer import participant_scorer

__all__ = [
    "aggregate_predictions",
    "participant_roc_auc_score",
    "participant_score",
    "participant_scorer",
]
