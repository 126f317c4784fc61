"""Folds for many labellings and training sets at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    LeaveOneGroupOut,
    LeavePGroupsOut,
    PredefinedSplit,
)

from .._core.cohort import Cohort
from .._core.index import Index
from .._core.types import Array
from .._splitters import ParticipantSplitter
from . import group_k_fold
from .failure import Failure
from .folds import Folds, RowSets
from .inner_splits import Groups, inner_splits, is_library_splitter, split_rows

_LABEL_FREE = (
    GroupKFold,
    GroupShuffleSplit,
    LeaveOneGroupOut,
    LeavePGroupsOut,
    PredefinedSplit,
    list,
)


def all_rows(cohort: Cohort, n_sets: int) -> RowSets:
    return RowSets(cohort.units, np.ones((n_sets, len(cohort.units)), dtype=bool))


def split_sets(
    cv: Any, cohort: Cohort, labels: Array, sets: RowSets, inner: Groups | None = None
) -> tuple[Folds, Array]:
    """Split each set under its own labels (S, n_units). Returns the folds and the set of each.

    ``inner`` is given for the splits of a search, and left out for the outer splits.
    """
    masks = _split_many(cv, cohort, labels, sets)
    if masks is not None:
        owners = np.repeat(np.arange(len(sets)), masks[0].shape[1])
        sides = (RowSets(sets.units, side.reshape(len(owners), -1)) for side in masks)
        return Folds(labels[owners], cohort.classes, *sides), owners

    splits: list[tuple[Array, Array]] = []
    numbers = []
    label_free = type(cv) in _LABEL_FREE and sets.listed is None
    known: dict[bytes, Array] = {}
    for s in range(len(sets)):
        key = sets.members[s].tobytes() if label_free else b"%d" % s
        if key not in known:
            found = _split_one(cv, cohort, labels, sets, s, inner)
            known[key] = np.arange(len(found)) + len(splits)
            splits += found
        numbers.append(known[key])
    owners = np.repeat(np.arange(len(sets)), [len(some) for some in numbers])
    train, test = (side[np.concatenate(numbers)] for side in _as_sets(splits, sets.units))
    if train.units is not sets.units:
        labels = labels[:, sets.units.codes]
    return Folds(labels[owners], cohort.classes, train, test), owners


def _split_one(
    cv: Any, cohort: Cohort, labels: Array, sets: RowSets, s: int, inner: Groups | None
) -> list[tuple[Array, Array]]:
    rows = sets.rows(s)
    y = cohort.spelled(labels[s][sets.units.codes[rows]])
    X = np.empty((len(rows), 0))
    if hasattr(cv, "split") and not is_library_splitter(cv):
        X, y = cohort.take(rows, rows), cohort.like_y(y, rows)
    try:
        if inner is None:
            found = split_rows(cv, X, y, cohort.split or cohort.participants)
        else:
            found = inner_splits(cv, X, y, inner.take(rows))
        if not found or min(len(side) for split in found for side in split) == 0:
            raise ValueError("cv gave no splits, or a split with an empty side.")
        return [(rows[train], rows[test]) for train, test in found]
    except (ValueError, IndexError) as error:
        raise Failure(s, f"making the folds: {error}") from error


def _split_many(
    cv: Any, cohort: Cohort, labels: Array, sets: RowSets
) -> tuple[Array, Array] | None:
    """The training and test masks, for the splitters that have a batched form."""
    if sets.units is not cohort.participants or sets.listed is not None or cohort.split:
        return None
    if isinstance(cv, ParticipantSplitter) and is_library_splitter(cv):
        return cv.split_many(labels, sets.members)
    n_classes = 0 if cohort.classes is None else len(cohort.classes)
    # One set is split as quickly by the splitter itself, and engine="sklearn" has only one.
    if len(sets) > 1 and group_k_fold.applies(cv, labels, sets.members, n_classes):
        return group_k_fold.split_many(cv, labels, sets.members, sets.units.sizes, n_classes)
    return None


def _as_sets(splits: Sequence[tuple[Array, Array]], units: Index) -> tuple[RowSets, RowSets]:
    """Describe the splits by whole units if they allow it, and otherwise by rows."""
    trains = [train for train, _ in splits]
    tests = [np.unique(test) if _is_unordered(test) else test for _, test in splits]
    listed = None
    if any(map(_is_unordered, trains)):
        listed = np.fromiter(trains, dtype=object, count=len(trains))
        trains = [np.unique(train) for train in trains]
    if not all(_is_whole(rows, units) for rows in (*trains, *tests)):
        units = Index.of_rows(len(units.codes))
    members = np.zeros((2, len(splits), len(units)), dtype=bool)
    for t, (train, test) in enumerate(zip(trains, tests, strict=True)):
        members[0, t, units.codes[train]] = members[1, t, units.codes[test]] = True
    return RowSets(units, members[0], listed), RowSets(units, members[1])


def _is_unordered(rows: Array) -> bool:
    return bool((rows[1:] <= rows[:-1]).any())


def _is_whole(rows: Array, units: Index) -> bool:
    counts = np.bincount(units.codes[rows], minlength=len(units))
    return bool(((counts == 0) | (counts == units.sizes)).all())
