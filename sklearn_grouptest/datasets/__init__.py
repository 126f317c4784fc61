"""Simulated data whose truth is known."""

from ._cohort import make_cohort

__all__ = ["make_cohort"]
