"""Times, durations, and rows put in order by subject, session and time."""

import datetime
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.checks import as_column, encode, examples
from ..._core.index import Index
from ..._core.types import Array

_NANOSECOND = np.timedelta64(1, "ns")


def as_times(values: Any, name: str) -> Array:
    """Return int64, float64, datetime64[ns] (UTC if zoned) or timedelta64[ns] values."""
    if getattr(getattr(values, "dtype", None), "tz", None) is not None:
        values = np.asarray(values, dtype="datetime64[ns]")
    times = as_column(values, name)
    if times.dtype == object:
        times = np.array([_plain_time(value) for value in times])
    kinds = {"i": "int64", "u": "int64", "f": "float64", "M": "M8[ns]", "m": "m8[ns]"}
    if times.dtype.kind not in kinds:
        raise ValueError(
            f"{name} must hold numbers or datetimes with none missing, but begins with "
            f"{examples(times[:3])}. Parse text first, for example with pandas.to_datetime."
        )
    missing = np.flatnonzero(~np.isfinite(times))
    if len(missing):
        raise ValueError(
            f"{name} is missing or infinite at row positions {examples(missing)}. Drop those rows."
        )
    return times.astype(kinds[times.dtype.kind], copy=False)


def _plain_time(value: Any) -> Any:
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.date):
        return np.datetime64(value.isoformat())
    return np.timedelta64(value) if isinstance(value, datetime.timedelta) else value


def is_duration(value: Any) -> bool:
    return isinstance(value, datetime.timedelta | np.timedelta64)


def ticks(times: Array) -> Array:
    """The result of `as_times` as numbers: datetimes become nanoseconds."""
    return times.view(np.int64) if times.dtype.kind in "Mm" else times


def as_span(value: Any, name: str, times: Array, times_name: str) -> float:
    """Return a positive length of time in the `ticks` of ``times``."""
    dated = times.dtype.kind in "Mm"
    if dated != is_duration(value) or not (dated or isinstance(value, numbers.Real)):
        wanted = "duration, such as np.timedelta64(10, 's')" if dated else "number in their units"
        raise ValueError(
            f"{times_name} are {'datetimes' if dated else 'numbers'}, so {name} must be one "
            f"{wanted}, not {examples([value]) if np.ndim(value) == 0 else 'a column'}."
        )
    span = float(np.timedelta64(value) / _NANOSECOND if dated else value)
    if not 0 < span < np.inf:
        raise ValueError(f"{name} must be positive and finite, not {value!r}.")
    return span


def describe_span(span: float, times: Array) -> float | datetime.timedelta:
    """The inverse of `as_span`."""
    return datetime.timedelta(microseconds=span / 1000) if times.dtype.kind in "Mm" else span


def encode_ids(values: Any, name: str, n_rows: int) -> Index:
    """Index a column of ids; ``None`` puts all rows in one unit."""
    if values is None:
        return Index(np.zeros(1, dtype=np.intp), np.zeros(n_rows, dtype=np.intp))
    return encode(values, name)


def share_codes(**columns: Index) -> tuple[Array, list[Array]]:
    """The ids that occur in any column, and each column's codes into them."""
    ids = [value for index in columns.values() for value in index.ids.tolist()]
    union = encode(ids, " with ".join(columns))
    parts = np.split(union.codes, np.cumsum([len(index) for index in columns.values()])[:-1])
    return union.ids, [
        part[index.codes] for part, index in zip(parts, columns.values(), strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows sorted by subject, session and time. A session is a (subject, session id) pair."""

    order: Array  #: The input position of each sorted row.
    subjects: Index
    sessions: Index  #: Session ids as given, which may repeat across subjects.
    times: Array

    @classmethod
    def sort(cls, subjects: Index, sessions: Index, times: Array) -> "Timeline":
        order = np.lexsort((ticks(times), subjects.codes * len(sessions) + sessions.codes))
        return cls(
            order,
            Index(subjects.ids, subjects.codes[order]),
            Index(sessions.ids, sessions.codes[order]),
            times[order],
        )

    def steps(self) -> Array:
        """Ticks since the previous row; infinite where a session begins."""
        steps = np.full(len(self.order), np.inf)
        same = (np.diff(self.subjects.codes) == 0) & (np.diff(self.sessions.codes) == 0)
        np.copyto(steps[1:], np.diff(ticks(self.times)), where=same)
        return steps

    def name_rows(self, rows: Array) -> str:
        """Examples of sorted rows, for an error message."""
        shown = rows[:3]
        times = self.times[shown]
        keys = zip(
            self.subjects.ids[self.subjects.codes[shown]].tolist(),
            self.sessions.ids[self.sessions.codes[shown]].tolist(),
            (times.astype(str) if times.dtype.kind in "Mm" else times).tolist(),
            strict=True,
        )
        more = f" and {len(rows) - len(shown)} more" if len(rows) > len(shown) else ""
        return f"(subject, session, time) = {examples(keys)}{more}"
