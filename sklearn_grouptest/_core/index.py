"""The map from rows to the units (participants, sites, classes) that they belong to."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .types import Array


@dataclass(frozen=True, eq=False)
class Index:
    """Row ``i`` belongs to the unit ``ids[codes[i]]``; ``ids`` is sorted and all of it is used."""

    ids: Array
    codes: Array

    @classmethod
    def of_rows(cls, n_rows: int) -> Index:
        """Make every row a unit of its own."""
        return cls(np.arange(n_rows), np.arange(n_rows))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def sizes(self) -> Array:
        """Rows per unit."""
        return np.bincount(self.codes, minlength=len(self))

    @cached_property
    def order(self) -> Array:
        """Rows sorted by unit, in their original order within each."""
        return np.argsort(self.codes, kind="stable")

    @cached_property
    def starts(self) -> Array:
        """Where each unit begins in ``order``."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def first_rows(self) -> Array:
        return self.order[self.starts]

    def per_row(self) -> Array:
        return self.ids[self.codes]

    def take(self, rows: Array) -> Index:
        """The index of a subset of the rows."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Index(self.ids[used], codes)

    def sum(self, values: Array) -> Array:
        """Sum ``values`` (n_rows, ...) within units."""
        return np.add.reduceat(values[self.order], self.starts, axis=0)

    def varying(self, values: Array) -> Array:
        """Codes of the units within which ``values`` (n_rows,) is not constant."""
        return np.unique(self.codes[values != values[self.first_rows][self.codes]])
