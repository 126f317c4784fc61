"""Many training and test sets at once: what the search loop hands to whatever fits them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.index import Index
from .._core.types import Array


@dataclass(frozen=True, eq=False)
class RowSets:
    """T sets of rows, each made of whole units.

    Units are participants where labels and splits allow it, and single rows otherwise.
    """

    units: Index
    #: (T, n_units) bool
    members: Array
    #: (T,) object: each set's rows, where a splitter's order is not ascending or repeats a row.
    listed: Array | None = None

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, sets: Array | slice) -> RowSets:
        listed = None if self.listed is None else self.listed[sets]
        return RowSets(self.units, self.members[sets], listed)

    def rows(self, t: int) -> Array:
        """The rows of one set, in the order in which an estimator receives them."""
        if self.listed is not None:
            return self.listed[t]
        return np.flatnonzero(self.members[t][self.units.codes])

    @cached_property
    def sizes(self) -> Array:
        """(T,) distinct rows in each set."""
        return self.members @ self.units.sizes

    @cached_property
    def valid(self) -> Array:
        """(T, width) bool: which entries of ``padded`` are rows and not padding."""
        return np.arange(self.sizes.max()) < self.sizes[:, None]

    @cached_property
    def padded(self) -> Array:
        """(T, width) the rows of each set, unit by unit as in ``units.order``, then padding (0)."""
        unit = np.nonzero(self.members)[1]
        sizes = self.units.sizes[unit]
        jumps = self.units.starts[unit] - (np.cumsum(sizes) - sizes)
        padded = np.zeros(self.valid.shape, dtype=np.intp)
        padded[self.valid] = self.units.order[np.repeat(jumps, sizes) + np.arange(sizes.sum())]
        return padded


@dataclass(frozen=True, eq=False)
class Folds:
    """T problems: learn ``labels[t]`` on ``train`` set t and predict ``test`` set t."""

    #: (T, n_units): indexes into ``classes``, or float64 targets
    labels: Array
    #: The user's sorted labels, or None for regression.
    classes: Array | None
    train: RowSets
    test: RowSets

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, sets: Array | slice) -> Folds:
        return Folds(self.labels[sets], self.classes, self.train[sets], self.test[sets])

    @property
    def units(self) -> Index:
        return self.train.units

    def y(self, t: int, rows: Array) -> Array:
        """The labels of ``rows`` in problem t, spelled as the user spells them."""
        labels = self.labels[t][self.units.codes[rows]]
        return labels if self.classes is None else self.classes[labels]
