"""Cross-validation splitters that count participants."""

from ._base import ParticipantSplitter
from ._k_fold import RepeatedStratifiedParticipantKFold, StratifiedParticipantKFold
from ._shuffle_split import StratifiedParticipantShuffleSplit

__all__ = [
    "ParticipantSplitter",
    "RepeatedStratifiedParticipantKFold",
    "StratifiedParticipantKFold",
    "StratifiedParticipantShuffleSplit",
]
