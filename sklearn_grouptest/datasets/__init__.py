"""Simulated data whose truth is known."""

from ._cohort import make_cohort
from ._window_predictions import make_window_predictions

__all__ = ["make_cohort", "make_window_predictions"]
