"""The classes that the analyses return, for type annotations and ``isinstance``."""

from ._audit.leakage.findings import Finding, LeakageReport
from ._audit.windows.overlaps import WindowOverlaps
from ._audit.windows.result import WindowAudit
from ._audit.windows.targets import WindowTargets
from ._audit.windows.windows import Windows
from ._core.summary import Summary
from ._engine.dispatch import EngineReport
from ._inference.comparison import Comparison
from ._inference.estimates import MetricEstimates
from ._inference.frozen import FrozenNull
from ._inference.matching import Matching
from ._inference.multiplicity import AdjustedPValues
from ._inference.power import Power
from ._inference.stability import Stability
from ._report import Report

__all__ = [
    "AdjustedPValues",
    "Comparison",
    "EngineReport",
    "Finding",
    "FrozenNull",
    "LeakageReport",
    "Matching",
    "MetricEstimates",
    "Power",
    "Report",
    "Stability",
    "Summary",
    "WindowAudit",
    "WindowOverlaps",
    "WindowTargets",
    "Windows",
]
