"""The result of cutting recordings into windows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._core.checks import check_count
from ..._core.summary import Result, Summary, format_value
from ..._core.types import Array


@dataclass(frozen=True, repr=False, eq=False)
class Windows(Result):
    """What :func:`sliding_windows` cut, sorted by subject, session and time.

    Attributes
    ----------
    X : ndarray of shape (n_windows, window_length) or (n_windows, window_length, n_channels)
        Built on first use. It is a read-only view of the samples if the windows are evenly
        spaced among them, and otherwise a copy, which :meth:`batches` avoids.
    y : ndarray of shape (n_windows,) or None
        The majority label, or for histories the label at the cutoff.
    purity : ndarray of shape (n_windows,) or None
        Share of each window's rows that have the majority label; ``None`` for histories.
    subjects, sessions : ndarray of shape (n_windows,)
        Ids; 0 where none were given. Pass ``subjects`` to a splitter as ``groups``.
    starts : ndarray of shape (n_windows,)
        Samples from the beginning of the session, counting those lost in gaps.
    first_rows, last_rows : ndarray of shape (n_windows,)
        Input positions of each window's earliest and latest row. The latter is a history's cutoff.
    start_times, end_times : ndarray of shape (n_windows,) or None
        The times of those rows, in UTC if they had a time zone.
    window_length, stride : int
        In samples.
    overlap : float
        Share of a window that the next one repeats.
    keys : dict
        ``subjects``, ``sessions``, ``starts``, ``window_length`` and ``purity``, for
        :func:`audit_windows`.
    eligibility : dict of int
        ``rows``, ``subjects``, ``sessions``, ``gaps``, ``short_stretches`` (too short for a
        window), ``candidate_windows``, ``impure_windows``, ``retained_windows``,
        ``retained_sessions`` and ``retained_subjects``.
    """

    y: Array | None
    purity: Array | None
    subjects: Array
    sessions: Array
    starts: Array
    first_rows: Array
    last_rows: Array
    start_times: Array | None
    end_times: Array | None
    window_length: int
    stride: int
    eligibility: dict[str, int]
    _samples: Array = field(repr=False)
    _offsets: Array = field(repr=False)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def overlap(self) -> float:
        return max(0.0, 1 - self.stride / self.window_length)

    @property
    def keys(self) -> dict[str, Any]:
        names = ["subjects", "sessions", "starts", "window_length", "purity"]
        return {name: getattr(self, name) for name in names}

    @cached_property
    def X(self) -> Array:
        return self._cut(self._offsets)

    def batches(self, size: int = 1024) -> Iterator[Array]:
        """Yield ``X`` in order, ``size`` windows at a time, without ever building all of it."""
        check_count("size", size)
        return (self._cut(self._offsets[at : at + size]) for at in range(0, len(self), size))

    def _cut(self, offsets: Array) -> Array:
        every = np.moveaxis(sliding_window_view(self._samples, self.window_length, axis=0), -1, 1)
        step = offsets[1] - offsets[0] if len(offsets) > 1 else 1
        if np.all(np.diff(offsets) == step):
            return every[offsets[0] : offsets[-1] + 1 : step]
        return every[offsets]

    def summary(self) -> Summary:
        facts = {
            "Windows": f"{self.window_length} samples, stride {self.stride}, "
            f"overlap {self.overlap:.0%}",
            "Boundaries": "no window crosses a subject, a session or a gap",
            **{
                name.replace("_", " ").capitalize(): str(count)
                for name, count in self.eligibility.items()
            },
        }
        if self.purity is not None:
            facts["Mean purity"] = format_value(self.purity.mean())
            facts["Fully pure"] = f"{np.mean(self.purity == 1):.1%}"
        return Summary("Sliding windows", facts)
