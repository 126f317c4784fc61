"""What crosses the line between training and test rows."""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._core.checks import as_column, encode
from ..._core.index import Index
from ..._core.types import Array
from .findings import Finding


class Windows:
    """Half-open intervals on one integer axis, along which recordings follow each other."""

    def __init__(self, people: Index, sessions: Any, starts: Any, window_length: Any) -> None:
        recording = people.codes
        if sessions is not None:
            session = encode(sessions, "sessions")
            recording = len(session) * recording + session.codes
            recording = np.unique(recording, return_inverse=True)[1]
        begin = encode(starts, "starts").per_row()
        if isinstance(begin[0], datetime.date):  # objects, as dates with a time zone are
            begin = (begin - begin[:1]).astype("timedelta64[us]")
        times = np.concatenate([begin, _ends(begin, window_length)])
        ranks = np.unique(times, return_inverse=True)[1].reshape(2, -1)
        self.begin, self.end = recording * len(times) + ranks

    def overlapping(self, train: Array, test: Array) -> Array:
        """The test rows that share time with a training row."""
        begun = np.searchsorted(np.sort(self.begin[train]), self.end[test], side="left")
        ended = np.searchsorted(np.sort(self.end[train]), self.begin[test], side="right")
        return test[begun > ended]


def _ends(begin: Array, window_length: Any) -> Array:
    if isinstance(window_length, datetime.timedelta):
        window_length = np.timedelta64(window_length)
    length = np.asarray(window_length)
    if length.ndim:
        length = as_column(length, "window_length")
    problem = (
        "window_length must be positive and in the units of starts: numbers with numbers, or a "
        f"timedelta with dates. Got {length.dtype} with starts of type {begin.dtype}."
    )
    if begin.dtype.kind in "mM" and length.dtype.kind != "m":
        raise ValueError(problem)
    try:
        end = begin + length
        if not np.all(end > begin):
            raise ValueError(problem)
    except TypeError as error:
        raise ValueError(problem) from error
    # Windows that only touch must not overlap through rounding, as 0.2 + 0.1 > 0.3 would.
    return end - np.minimum(4 * np.spacing(abs(end)), length / 2) if end.dtype.kind == "f" else end


def check_splits(
    splits: Iterable[tuple[Any, Any]],
    people: Index,
    classes: Index | None,
    sites: Index | None,
    windows: Windows | None,
) -> list[Finding]:
    """Run every check of splits in one pass, holding one split at a time."""
    n = len(people.codes)
    shared_people = np.zeros(len(people), dtype=int)
    shared_sites = np.zeros(len(sites or ()), dtype=int)
    overlaps = np.zeros(n, dtype=bool)
    lacking = []
    n_splits = 0
    for n_splits, split in enumerate(splits, 1):
        train, test = (_row_positions(rows, n) for rows in split)
        shared_people += _present(people, train) & _present(people, test)
        if sites is not None:
            shared_sites += _present(sites, train) & _present(sites, test)
        if windows is not None:
            overlaps[windows.overlapping(train, test)] = True
        if classes is not None:
            for side, rows in (("train", train), ("test", test)):
                absent = classes.ids[~_present(classes, rows)]
                lacking += [(n_splits - 1, side, label) for label in absent.tolist()]
    if not n_splits:
        raise ValueError("cv gave no splits. A generator is used up once read; pass a list.")

    findings = []
    if shared_people.any():
        findings.append(_participants_finding(people, shared_people))
    if sites is not None and shared_sites.any():
        findings.append(_sites_finding(sites, shared_sites))
    if overlaps.any():
        findings.append(_windows_finding(people, np.flatnonzero(overlaps)))
    if lacking:
        findings.append(_classes_finding(lacking, n_splits))
    return findings


def _row_positions(rows: Any, n: int) -> Array:
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n,):
        rows = np.flatnonzero(rows)
    if rows.dtype.kind not in "iu" or not rows.size or rows.min() < 0 or rows.max() >= n:
        raise ValueError(
            f"Each side of a split must hold row positions from 0 to {n - 1}, but cv gave "
            f"{rows!r}. Convert index labels with X.index.get_indexer."
        )
    return rows


def _present(units: Index, rows: Array) -> Array:
    return np.bincount(units.codes[rows], minlength=len(units)) > 0


def _participants_finding(people: Index, splits: Array) -> Finding:
    return Finding(
        "participants_on_both_sides",
        "error",
        f"{np.count_nonzero(splits)} of {len(people)} participants have rows on both sides of a "
        "split, so a model can score by recognizing them. Use StratifiedParticipantKFold.",
        {"participant": people.ids[splits > 0], "splits": splits[splits > 0]},
    )


def _sites_finding(sites: Index, splits: Array) -> Finding:
    return Finding(
        "sites_on_both_sides",
        "warning",
        f"{np.count_nonzero(splits)} of {len(sites)} sites have rows on both sides of a split, so "
        "the score says nothing about a new site. For that claim, hold out whole sites.",
        {"site": sites.ids[splits > 0], "splits": splits[splits > 0]},
    )


def _windows_finding(people: Index, rows: Array) -> Finding:
    return Finding(
        "overlapping_windows",
        "error",
        f"{len(rows)} test windows share raw samples with a training window. Hold out whole "
        "participants or recordings, or leave a gap of one window length.",
        {"row": rows, "participant": people.ids[people.codes[rows]]},
    )


def _classes_finding(lacking: list[tuple[int, str, Any]], n_splits: int) -> Finding:
    splits, sides, labels = map(list, zip(*lacking, strict=True))
    train, test = ({s for s, side, _ in lacking if side == name} for name in ("train", "test"))
    return Finding(
        "folds_lacking_a_class",
        "error" if train else "warning",
        f"Of {n_splits} splits, {len(train)} lack a class in training and {len(test)} in testing. "
        "A model cannot learn a class it never sees, and a test fold without it has no AUROC of "
        "its own. Stratify participants, use fewer folds, or pool predictions before scoring.",
        {"split": splits, "side": sides, "class": labels},
    )
