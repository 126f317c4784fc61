"""Participant-level permutation tests and grouped validation for scikit-learn."""

from . import datasets, exceptions, metrics, plotting, results
from ._audit.leakage import check_leakage
from ._audit.windows.audit import audit_windows
from ._audit.windows.join import join_predictions
from ._audit.windows.overlaps import audit_window_overlaps
from ._audit.windows.sliding import sliding_windows
from ._audit.windows.targets import audit_window_targets
from ._inference.bootstrap import bootstrap_metrics
from ._inference.comparison import compare_estimators
from ._inference.identity import IdentityConfoundingTest
from ._inference.matching import match_participants
from ._inference.multiplicity import adjust_pvalues
from ._inference.permutation import SelectionAwarePermutationTest
from ._inference.power import estimate_power
from ._inference.stability import partition_stability
from ._nested_cv import GroupedNestedCV
from ._report import load_report, report
from ._splitters import (
    RepeatedStratifiedParticipantKFold,
    StratifiedParticipantKFold,
    StratifiedParticipantShuffleSplit,
)
from ._version import __version__
from .metrics import participant_scorer

__all__ = [
    "GroupedNestedCV",
    "IdentityConfoundingTest",
    "RepeatedStratifiedParticipantKFold",
    "SelectionAwarePermutationTest",
    "StratifiedParticipantKFold",
    "StratifiedParticipantShuffleSplit",
    "__version__",
    "adjust_pvalues",
    "audit_window_overlaps",
    "audit_window_targets",
    "audit_windows",
    "bootstrap_metrics",
    "check_leakage",
    "compare_estimators",
    "datasets",
    "estimate_power",
    "exceptions",
    "join_predictions",
    "load_report",
    "match_participants",
    "metrics",
    "participant_scorer",
    "partition_stability",
    "plotting",
    "report",
    "results",
    "sliding_windows",
]
