"""Pictures of results. Matplotlib is imported only when one is drawn."""

from ._audit import WindowAuditDisplay
from ._curves import (
    ParticipantCalibrationDisplay,
    ParticipantPrecisionRecallDisplay,
    ParticipantRocDisplay,
)
from ._fold_map import FoldMapDisplay
from ._nulls import IdentityNullDisplay, NullDistributionDisplay
from ._participant_scores import ParticipantScoresDisplay
from ._power import PowerDisplay
from ._stability import StabilityDisplay

__all__ = [
    "FoldMapDisplay",
    "IdentityNullDisplay",
    "NullDistributionDisplay",
    "ParticipantCalibrationDisplay",
    "ParticipantPrecisionRecallDisplay",
    "ParticipantRocDisplay",
    "ParticipantScoresDisplay",
    "PowerDisplay",
    "StabilityDisplay",
    "WindowAuditDisplay",
]
