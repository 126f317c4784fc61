"""Participant-level permutation tests and grouped validation for scikit-learn."""

from . import datasets, exceptions, metrics
from ._splitters import (
    RepeatedStratifiedParticipantKFold,
    StratifiedParticipantKFold,
    StratifiedParticipantShuffleSplit,
)
from ._version import __version__
from .metrics import participant_scorer

__all__ = [
    "RepeatedStratifiedParticipantKFold",
    "StratifiedParticipantKFold",
    "StratifiedParticipantShuffleSplit",
    "__version__",
    "datasets",
    "exceptions",
    "metrics",
    "participant_scorer",
]
