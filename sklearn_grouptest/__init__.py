"""Participant-level permutation tests and grouped validation for scikit-learn."""

from ._version import __version__

__all__ = [
    "__version__",
]
