"""Raw rows laid out as unbroken stretches of evenly spaced samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.checks import check_count, examples
from ..._core.types import Array
from .timeline import Timeline, as_span, as_times, describe_span, encode_ids, is_duration

# In sampling periods: more than jitter, and less than one lost sample.
_DEFAULT_MAX_GAP = 1.5


@dataclass(frozen=True, eq=False)
class Recordings:
    """Sorted rows placed in slots, a slot being one sample of a window."""

    timeline: Timeline
    period: float  #: The median step, in the timeline's ticks.
    slots: Array  #: The slot of each row. An empty slot is a sample to be filled with NaN.
    positions: Array  #: Samples since the session began, counting those lost in gaps.
    firsts: Array  #: The first row of each unbroken stretch.
    n_sessions: int

    def samples(self, value: Any, name: str) -> int:
        """Convert a count or a duration to a number of samples."""
        if not is_duration(value):
            check_count(f"{name}, if it is no timedelta,", value)
            return int(value)
        times = self.timeline.times
        if times.dtype.kind not in "Mm":
            raise ValueError(
                f"{name} is a duration, so times must be datetimes. Convert them, or give {name} "
                "as a number of rows."
            )
        exact = as_span(value, name, times, "times") / self.period
        if abs(exact - round(exact)) > 0.02 * exact:
            raise ValueError(
                f"{name}={value} is {exact:.3g} sampling periods of "
                f"{describe_span(self.period, times)}. Choose a whole number of them."
            )
        return round(exact)


def lay_out(
    n_rows: int, subjects: Any, sessions: Any, times: Any, max_gap: Any, fill: bool
) -> Recordings:
    """Sort the rows and find the gaps. With ``fill``, samples lost in short gaps keep a slot."""
    if times is None and max_gap is not None:
        raise ValueError("max_gap needs times. Pass the time of each row.")
    timeline = Timeline.sort(
        encode_ids(subjects, "subjects", n_rows),
        encode_ids(sessions, "sessions", n_rows),
        np.arange(n_rows) if times is None else as_times(times, "times"),
    )
    steps = timeline.steps()
    begins = np.isinf(steps)
    if len(repeated := np.flatnonzero(steps == 0)):
        raise ValueError(
            f"Several rows have the same time: {timeline.name_rows(repeated)}. Drop or average "
            "them; if they are different recordings, give each its own id in sessions."
        )
    if times is None and len(resumed := np.flatnonzero(~begins & (steps > 1))):
        raise ValueError(
            "The rows of a session are not adjacent, so their order in time is unknown: see row "
            f"positions {examples(timeline.order[resumed])}. Pass times, or give each unbroken "
            "recording its own id in sessions."
        )
    period = 1.0 if begins.all() else float(np.quantile(steps[~begins], 0.5, method="lower"))
    limit = _DEFAULT_MAX_GAP * period
    if max_gap is not None:
        limit = as_span(max_gap, "max_gap", timeline.times, "times")
    breaks = steps > limit
    elapsed = np.maximum(1, np.rint(np.where(begins, 0, steps) / period)).astype(np.int64)
    advance = np.where(breaks, 1, elapsed) if fill else np.ones(n_rows, dtype=np.int64)
    clock = np.cumsum(np.where(breaks, elapsed, advance))
    return Recordings(
        timeline,
        period,
        slots=np.cumsum(advance) - 1,
        positions=clock - np.maximum.accumulate(np.where(begins, clock, 0)),
        firsts=np.flatnonzero(breaks),
        n_sessions=int(begins.sum()),
    )
