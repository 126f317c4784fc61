"""Results to plain data, and plain data to text, HTML and JSON."""

from .build import report
from .document import Report, load_report

__all__ = ["Report", "load_report", "report"]
