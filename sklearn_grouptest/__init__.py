"""Participant-level permutation tests and grouped validation for scikit-learn."""

from . import datasets, exceptions, metrics
from ._inference.permutation import SelectionAwarePermutationTest
from ._nested_cv import GroupedNestedCV
from ._splitters import (
    RepeatedStratifiedParticipantKFold,
    StratifiedParticipantKFold,
    StratifiedParticipantShuffleSplit,
)
from ._version import __version__
from .metrics import participant_scorer

__all__ = [
    "GroupedNestedCV",
    "SelectionAwarePermutationTest",
    "RepeatedStratifiedParticipantKFold",
    "StratifiedParticipantKFold",
    "StratifiedParticipantShuffleSplit",
    "__version__",
    "datasets",
    "exceptions",
    "metrics",
    "participant_scorer",
]
