"""Which labellings the null hypothesis makes as likely as the observed one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.index import Index
from .._core.seeds import stream
from .._core.types import Array


@dataclass(frozen=True, eq=False)
class Exchange:
    """Items (participants, families or sessions) trade their labels within strata.

    An item may cover several units, as a family does; then its whole pattern of labels moves.
    """

    #: (n_patterns, largest item) the distinct patterns of labels
    patterns: Array
    #: (n_items,) the pattern that each item has in the data
    observed: Array
    strata: Index
    #: (n_units,) the item of each unit, and its place within that item
    item: Array
    place: Array

    @classmethod
    def of_units(cls, labels: Array, strata: Array) -> Exchange:
        """Single units trade labels with those that have the same row in ``strata`` (n, ...)."""
        return cls.of_items(labels, Index.of_rows(len(labels)), strata)

    @classmethod
    def of_items(cls, labels: Array, items: Index, strata: Array) -> Exchange:
        """Items trade patterns with those of equal size whose units lie in the same strata."""
        place = np.empty(len(labels), dtype=np.intp)
        place[items.order] = np.arange(len(labels)) - np.repeat(items.starts, items.sizes)
        table = np.zeros((len(items), items.sizes.max()), dtype=labels.dtype)
        table[items.codes, place] = labels
        homes = np.full(table.shape, -1)
        homes[items.codes, place] = row_codes(strata)
        patterns, observed = np.unique(table, axis=0, return_inverse=True)
        codes = row_codes(homes)
        return cls(patterns, observed.ravel(), Index(np.unique(codes), codes), items.codes, place)

    @cached_property
    def _members(self) -> list[Array]:
        return np.split(self.strata.order, self.strata.starts[1:])

    @cached_property
    def n_labellings(self) -> int:
        """How many distinct labellings there are, the observed one included."""
        total = 1
        for members in self._members:
            left = len(members)
            for count in np.unique(self.observed[members], return_counts=True)[1].tolist():
                total *= math.comb(left, count)
                left -= count
        return total

    @property
    def stuck_units(self) -> Array:
        """(n_units,) whether a unit lies in a stratum in which nothing can move."""
        return ~np.isin(self.strata.codes, self.strata.varying(self.observed))[self.item]

    @property
    def has_mirror(self) -> bool:
        """Whether there are two labels, and swapping them throughout is one of the labellings."""
        halves = 2 * self.strata.sum(self.observed) == self.strata.sizes
        return len(self.patterns) == 2 and bool(halves.all())

    def draw(self, seed: int, start: int, stop: int) -> Array:
        """(stop - start, n_units) uniform draws. Draw b depends on the seed and on b alone."""
        n = len(self.observed)
        rng = stream(seed, "permutations")
        rng.bit_generator.advance(int(start) * n)  # type: ignore[attr-defined]
        keys = rng.random((stop - start, n))
        sources = np.lexsort((keys, np.broadcast_to(self.strata.codes, keys.shape)))
        assigned = np.empty_like(sources)
        assigned[:, self.strata.order] = self.observed[sources]
        return self._labellings(assigned)

    def others(self) -> Array:
        """(n_labellings - 1, n_units) every labelling but the observed one."""
        choices = [list(_arrangements(self.observed[members])) for members in self._members]
        assigned = np.empty((self.n_labellings, len(self.observed)), dtype=np.intp)
        assigned[:, self.strata.order] = [np.concatenate(c) for c in itertools.product(*choices)]
        return self._labellings(assigned[(assigned != self.observed).any(axis=1)])

    def _labellings(self, assigned: Array) -> Array:
        return self.patterns[assigned[:, self.item], self.place]


def row_codes(table: Array) -> Array:
    """(n,) equal numbers for the equal rows of ``table`` (n, ...)."""
    return np.unique(table.reshape(len(table), -1), axis=0, return_inverse=True)[1].ravel()


def _arrangements(values: Array) -> Iterator[Array]:
    """The distinct orders of a multiset."""
    lowest = values == values.min()
    if lowest.all():
        yield values
        return
    rest = list(_arrangements(values[~lowest]))
    for places in itertools.combinations(range(len(values)), int((~lowest).sum())):
        for others in rest:
            arrangement = np.full_like(values, values.min())
            arrangement[list(places)] = others
            yield arrangement
