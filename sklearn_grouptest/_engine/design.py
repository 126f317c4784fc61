"""The outer design: who is held out, and which folds belong to one repeat."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.checks import examples
from .._core.cohort import Cohort
from .._core.index import Index
from .._core.types import Array
from .folds import Folds, RowSets
from .splitting import all_rows, split_sets


@dataclass(frozen=True, eq=False)
class Design:
    """A seeded splitter or a list of splits, with the structure that every labelling shares."""

    cv: Any
    n_folds: int
    #: Consecutive folds with disjoint test sets are pooled; such repeats are then averaged.
    n_repeats: int

    @classmethod
    def probe(cls, cv: Any, cohort: Cohort, labels: Array) -> Design:
        folds, _ = split_sets(cv, cohort, labels[None], all_rows(cohort, 1))
        return cls(cv, len(folds), _count_repeats(cv, folds.test.members))

    def folds(self, cohort: Cohort, labellings: Array) -> Folds:
        """The outer folds of each labelling in turn, rebuilt from that labelling."""
        folds, owners = split_sets(self.cv, cohort, labellings, all_rows(cohort, len(labellings)))
        if np.any(np.bincount(owners) != self.n_folds) or not _disjoint(
            folds.test.members, len(labellings) * self.n_repeats
        ):
            raise ValueError(
                "The number or the overlap of cv's test sets changes with the labels. Use a "
                "splitter whose structure is fixed, such as StratifiedParticipantKFold."
            )
        self._refuse_shared(folds, cohort.participants, "participants")
        if cohort.split is not None:
            self._refuse_shared(folds, cohort.split, "split_groups")
        return folds

    def _refuse_shared(self, folds: Folds, index: Index, name: str) -> None:
        shared = presence(folds.train, index) & presence(folds.test, index)
        if shared.any():
            t = shared.any(axis=1).argmax()
            raise ValueError(
                f"Outer fold {t % self.n_folds} has the {name} {examples(index.ids[shared[t]])} on "
                "both sides. Use an integer cv, StratifiedParticipantKFold or another splitter "
                "that takes groups."
            )


def presence(sets: RowSets, index: Index) -> Array:
    """(T, len(index)) which of the participants or sites have rows in each set."""
    if sets.units is index:
        return sets.members
    present = np.zeros((len(sets), len(index)), dtype=bool)
    t, unit = np.nonzero(sets.members)
    present[t, index.codes[sets.units.first_rows[unit]]] = True
    return present


def _disjoint(tests: Array, n_repeats: int) -> bool:
    return bool(tests.reshape(n_repeats, -1, tests.shape[1]).sum(axis=1).max() <= 1)


def _count_repeats(cv: Any, tests: Array) -> int:
    n_folds = len(tests)
    # Random hold-out sets that happen not to overlap are still separate estimates.
    if not (hasattr(cv, "test_size") and hasattr(cv, "train_size")):
        if _disjoint(tests, 1):
            return 1
        times = tests.sum(axis=0)
        repeats = int(times.max())
        complete = np.isin(times, (0, repeats)).all() and n_folds % repeats == 0
        if complete and _disjoint(tests, repeats):
            return repeats
    return n_folds
