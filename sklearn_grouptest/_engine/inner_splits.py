"""What ``cv=`` means for a set of rows whose participants are known."""

from __future__ import annotations

import copy
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import get_routing_for_object

from .._core.index import Index
from .._core.seeds import child_seed
from .._core.types import Array
from .._splitters import StratifiedParticipantKFold

_DEFAULT_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Groups:
    """Who the rows belong to, and the seed of the folds that the user left unseeded."""

    participants: Index
    #: The higher unit of ``split_groups=``, if any.
    split: Index | None
    seed: int

    def take(self, rows: Array) -> Groups:
        split = None if self.split is None else self.split.take(rows)
        return Groups(self.participants.take(rows), split, self.seed)


def is_fold_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, numbers.Integral)


def as_splitter(cv: Any, seed: int) -> Any:
    """An integer or None means stratified participant folds."""
    if is_fold_count(cv):
        return StratifiedParticipantKFold(_DEFAULT_FOLDS if cv is None else cv, random_state=seed)
    return cv


def inner_splitter(cv: Any, groups: Groups) -> Any:
    return as_splitter(cv, child_seed(groups.seed, "inner folds")) if is_fold_count(cv) else cv


def is_library_splitter(cv: Any) -> bool:
    """Whether ``cv`` is scikit-learn's or ours, and so reads nothing of X but its length."""
    return type(cv).__module__.startswith(("sklearn.", "sklearn_grouptest."))


def is_shuffled(cv: Any) -> bool:
    """Whether ``cv`` is a splitter that draws random numbers."""
    return hasattr(cv, "split") and hasattr(cv, "random_state") and getattr(cv, "shuffle", True)


def is_unseeded(cv: Any) -> bool:
    return is_shuffled(cv) and cv.random_state is None


def is_row_wise(cv: Any) -> bool:
    """Whether ``cv`` is a splitter of scikit-learn's that ignores groups."""
    if not hasattr(cv, "split") or not type(cv).__module__.startswith("sklearn."):
        return False
    return not get_routing_for_object(cv).consumes("split", ["groups"])


def split_rows(cv: Any, X: Any, y: Any, units: Index) -> list[tuple[Array, Array]]:
    """Run a splitter, or read a list of splits. Test rows come back in ascending order."""
    if hasattr(cv, "split"):
        # Codes sort as the ids do and are quicker, but a user's splitter may read the ids.
        ids = units.codes if is_library_splitter(cv) else units.per_row()
        # A copy, so that a generator given as random_state starts afresh for every labelling.
        cv = copy.deepcopy(cv).split(X, y, None if is_row_wise(cv) else ids)
    return [(_positions(train), np.sort(_positions(test))) for train, test in cv]


def inner_splits(cv: Any, X: Any, y: Any, groups: Groups) -> list[tuple[Array, Array]]:
    """The splits of a node inside an estimator, on the rows that it receives.

    They hold out whole ``split_groups`` where there are enough of them, as with families, and
    participants where there are not, as with the two centres that are left of three.
    """
    splitter = inner_splitter(cv, groups)
    units = groups.participants
    if groups.split is not None and len(groups.split) >= max(2, getattr(splitter, "n_splits", 2)):
        units = groups.split
    return split_rows(splitter, X, y, units)


def _positions(rows: Any) -> Array:
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
