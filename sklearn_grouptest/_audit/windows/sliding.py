"""Cut recordings into windows that cross no subject, session or gap."""

import numbers
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._core.checks import as_column, check_aligned, encode, examples
from ..._core.index import Index
from ..._core.types import Array
from ...exceptions import DesignWarning
from .recordings import Recordings, lay_out
from .timeline import describe_span, is_duration, ticks
from .windows import Windows


def sliding_windows(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    subjects: ArrayLike | None,
    window_length: Any,
    stride: Any = None,
    sessions: ArrayLike | None = None,
    times: ArrayLike | None = None,
    max_gap: Any = None,
    min_purity: float = 0.8,
    history: bool = False,
    cutoffs: ArrayLike | None = None,
) -> Windows:
    """Cut recordings into windows that never cross a subject, a session or a gap in time.

    Parameters
    ----------
    X : array-like of shape (n_rows,) or (n_rows, n_channels)
        Numeric samples, taken at a steady rate.
    y : array-like of shape (n_rows,), default=None
        The label of each row.
    subjects : array-like of shape (n_rows,) or None
        Subject ids; ``None`` if there is one subject.
    window_length : int or timedelta
        A number of rows or, if ``times`` are datetimes, a duration. A duration is converted at
        the median sampling period, and samples lost in a gap up to ``max_gap`` become NaN.
    stride : int or timedelta, default=None
        Step between windows. By default ``window_length``, and 1 for histories.
    sessions : array-like of shape (n_rows,), default=None
        Recording ids, which may repeat across subjects. By default one recording each.
    times : array-like of shape (n_rows,), default=None
        Numbers or datetimes. With them, rows may come in any order. Without them, each session's
        rows must be adjacent and in order.
    max_gap : float or timedelta, default=None
        The longest step between rows that a window may span, in the units of ``times``. By
        default 1.5 sampling periods, so that one lost sample is a gap.
    min_purity : float, default=0.8
        Drop windows in which a smaller share of rows has the majority label. A tie goes to the
        label that sorts first. Histories ignore it.
    history : bool, default=False
        Build past-only histories: each window ends at a cutoff row and takes that row's label.
    cutoffs : array-like of bool, shape (n_rows,), default=None
        The rows at which histories end, such as survey days, in place of a ``stride``. Implies
        ``history``. ``y`` may be missing on other rows.

    Returns
    -------
    Windows
        With ``X``, ``y``, ``subjects``, the ``keys`` of :func:`audit_windows` and
        ``eligibility`` counts.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_grouptest import sliding_windows
    >>> day = np.array([1, 2, 3, 4, 7, 8, 9])
    >>> windows = sliding_windows(
    ...     10 * day, day > 3, subjects=None, times=day, window_length=3, history=True
    ... )
    >>> windows.X
    array([[10, 20, 30],
           [20, 30, 40],
           [70, 80, 90]])
    >>> windows.y, windows.starts
    (array([False,  True,  True]), array([0, 1, 6]))
    """
    check_aligned(X=X, y=y, subjects=subjects, sessions=sessions, times=times, cutoffs=cutoffs)
    if not isinstance(min_purity, numbers.Real) or not 0 <= min_purity <= 1:
        raise ValueError(f"min_purity must be a number from 0 to 1, not {min_purity!r}.")
    if cutoffs is not None and stride is not None:
        raise ValueError("cutoffs and stride both say where windows end. Pass only one.")
    history = history or cutoffs is not None
    samples = _as_samples(X)
    timed = is_duration(window_length)
    recordings = lay_out(len(samples), subjects, sessions, times, max_gap, fill=timed)
    line, slots = recordings.timeline, recordings.slots
    length = recordings.samples(window_length, "window_length")
    step = (1 if history else length) if stride is None else recordings.samples(stride, "stride")

    offsets, n_short = _place_windows(recordings, length, step)
    first = np.searchsorted(slots, offsets)
    last = np.searchsorted(slots, offsets + length) - 1
    kept = slots[last] == offsets + length - 1 if history else first <= last
    if cutoffs is not None:
        kept &= _as_mask(cutoffs)[line.order[last]]
    offsets, first, last = offsets[kept], first[kept], last[kept]
    if not len(offsets):
        raise ValueError(
            f"No cutoff has an unbroken history of {length} samples. Shorten window_length, raise "
            "max_gap, or check that cutoffs marks some rows."
        )
    if timed:
        _check_steady_rate(recordings, first, last, length)

    n_candidates, labels, purity = len(offsets), None, None
    if y is not None and history:
        labels = encode(as_column(y, "y")[line.order[last]], "y, read at the cutoffs,").per_row()
    elif y is not None:
        classes = encode(y, "y")
        majority, purity = _majority(Index(classes.ids, classes.codes[line.order]), first, last)
        pure = purity >= min_purity
        if not pure.any():
            raise ValueError(
                f"No window reaches min_purity={min_purity}; the purest has {purity.max():.3g}. "
                "Lower it, or shorten window_length."
            )
        offsets, first, last = offsets[pure], first[pure], last[pure]
        labels, purity = classes.ids[majority[pure]], purity[pure]

    people, visits = line.subjects.codes[first], line.sessions.codes[first]
    if len(lost := line.subjects.ids[np.bincount(people, minlength=len(line.subjects)) == 0]):
        warnings.warn(
            f"Subjects {examples(lost)} have no window: their recordings are too short, too broken "
            "or too impure. Check window_length, max_gap and min_purity.",
            DesignWarning,
            stacklevel=2,
        )
    return Windows(
        y=labels,
        purity=purity,
        subjects=line.subjects.ids[people],
        sessions=line.sessions.ids[visits],
        starts=recordings.positions[first] - (slots[first] - offsets),
        first_rows=line.order[first],
        last_rows=line.order[last],
        start_times=None if times is None else line.times[first],
        end_times=None if times is None else line.times[last],
        window_length=length,
        stride=step,
        eligibility={
            "rows": len(samples),
            "subjects": len(line.subjects),
            "sessions": recordings.n_sessions,
            "gaps": len(recordings.firsts) - recordings.n_sessions,
            "short_stretches": n_short,
            "candidate_windows": n_candidates,
            "impure_windows": n_candidates - len(offsets),
            "retained_windows": len(offsets),
            "retained_sessions": len(np.unique(people * len(line.sessions) + visits)),
            "retained_subjects": len(line.subjects) - len(lost),
        },
        _samples=_fill_slots(samples, recordings),
        _offsets=offsets,
    )


def _as_samples(X: Any) -> Array:
    samples = np.asarray(X)
    if samples.ndim not in (1, 2) or not samples.size:
        raise ValueError(
            f"X must be dense, with a row per sample and a column per channel, but has shape "
            f"{samples.shape}."
        )
    if samples.dtype.kind in "biuf":
        return samples
    try:
        # Going through the frame turns the missing values of its nullable columns into NaN.
        return np.asarray(X.astype(float) if hasattr(X, "astype") else X, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"X must be numeric ({error}). Pass only the signals; ids, labels and times have "
            "arguments of their own."
        ) from error


def _as_mask(cutoffs: Any) -> Array:
    mask = np.array(as_column(cutoffs, "cutoffs").tolist())
    if mask.dtype != bool:
        raise ValueError(
            f"cutoffs must be True or False for each row, not {examples(mask[:3])}. For the rows "
            "that have a label, pass y.notna()."
        )
    return mask


def _place_windows(recordings: Recordings, length: int, step: int) -> tuple[Array, int]:
    """The first slot of every window that fits, and the number of stretches that hold none."""
    begins = recordings.slots[recordings.firsts]
    sizes = np.diff(begins, append=recordings.slots[-1] + 1)
    counts = np.maximum(0, (sizes - length) // step + 1)
    if not counts.any():
        raise ValueError(
            f"No window of {length} samples fits: the longest of {len(sizes)} unbroken stretches "
            f"has {sizes.max()}. Shorten window_length (a number counts rows), or raise max_gap."
        )
    ranks = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(begins, counts) + ranks * step, int(np.sum(counts == 0))


def _check_steady_rate(recordings: Recordings, first: Array, last: Array, length: int) -> None:
    line, slots = recordings.timeline, recordings.slots
    periods = (ticks(line.times)[last] - ticks(line.times)[first]) / recordings.period
    drift = np.abs(periods - (slots[last] - slots[first]))
    if len(rows := first[drift > max(1, 0.05 * length)]):
        raise ValueError(
            f"The windows at {line.name_rows(rows)} are not sampled at the usual period of "
            f"{describe_span(recordings.period, line.times)}, so they would not last "
            "window_length. Resample to one rate, or give window_length as a number of rows."
        )


def _majority(labels: Index, first: Array, last: Array) -> tuple[Array, Array]:
    """The commonest label of rows ``first`` to ``last`` inclusive, and its share of them."""
    changes = np.cumsum(np.diff(labels.codes, prepend=0) != 0)
    mixed = np.flatnonzero(changes[first] != changes[last])
    majority, counts = labels.codes[first], last - first + 1
    counts[mixed] = 0
    for code, rows in enumerate(np.split(labels.order, labels.starts[1:])):
        count = np.searchsorted(rows, last[mixed], "right") - np.searchsorted(rows, first[mixed])
        better = count > counts[mixed]
        majority[mixed[better]], counts[mixed[better]] = code, count[better]
    return majority, counts / (last - first + 1)


def _fill_slots(samples: Array, recordings: Recordings) -> Array:
    order, slots = recordings.timeline.order, recordings.slots
    if np.any(np.diff(order) != 1):
        samples = samples[order]
    if slots[-1] < len(slots):
        return samples
    filled = np.full((slots[-1] + 1, *samples.shape[1:]), np.nan, np.result_type(samples, np.nan))
    filled[slots] = samples
    return filled
