"""Checks of data and splits for the known routes of leakage."""

from .check import check_leakage
from .findings import Finding, LeakageReport

__all__ = ["Finding", "LeakageReport", "check_leakage"]
