"""Held-out outputs of many problems, and their reduction to the units that get scored."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._core.index import Index
from .._core.types import Array
from ..metrics._aggregation import reduce_runs
from ..metrics._batched import quantile_ranks
from ..metrics._responses import n_columns
from ..metrics._scorer import ParticipantScorer
from .folds import Folds


@dataclass(frozen=True, eq=False)
class Outputs:
    #: (T, width, k), aligned with ``folds.test.padded``
    values: Array
    #: (T,) whether the values are margins and not probabilities
    margin: Array
    #: (T,) how far the values may be from scikit-learn's; 0 unless approximations were asked for
    error: Array

    @classmethod
    def empty(cls, folds: Folds) -> Outputs:
        shape = (*folds.test.valid.shape, n_columns(folds.classes))
        return cls(np.zeros(shape), np.zeros(len(folds), dtype=bool), np.zeros(len(folds)))

    def put(self, problems: Array, part: Outputs) -> None:
        self.values[problems, : part.values.shape[1]] = part.values
        self.margin[problems] = part.margin
        self.error[problems] = part.error


@dataclass(frozen=True, eq=False)
class Scored:
    """T sets of participants or rows, ready for a metric. Arrays are (T, m) but for ``values``."""

    y: Array
    #: (T, m, k)
    values: Array
    #: 0 where a slot is empty
    weights: Array
    margin: Array
    #: The participant or the row in each slot, of ``n_units``.
    unit: Array
    n_units: int
    classes: Array | None

    def score(self, scorer: ParticipantScorer) -> Array:
        return scorer.compute(self.y, self.values, self.weights, self.margin, self.classes)

    def part(self, sets: Array | slice = slice(None), slots: Array | slice = slice(None)) -> Scored:
        margin = np.broadcast_to(self.margin, self.y.shape)
        arrays = (self.y, self.values, self.weights, margin, self.unit)
        y, values, weights, margin, unit = (array[sets][:, slots] for array in arrays)
        return Scored(y, values, weights, margin, unit, self.n_units, self.classes)

    def extremes(self, error: Array) -> tuple[Scored, Scored]:
        """The worst and the best that two-class outputs, each within ``error`` (T,), could be."""
        shift = (error[:, None] * (2 * self.y - 1))[..., None]
        return replace(self, values=self.values - shift), replace(self, values=self.values + shift)

    def ranked(self) -> Scored:
        """Replace each score by its quantile rank within its set."""
        columns = np.moveaxis(self.values, 2, 0)
        ranks = np.stack([quantile_ranks(column, self.weights) for column in columns], axis=2)
        return Scored(
            self.y, ranks, self.weights, self.margin, self.unit, self.n_units, self.classes
        )

    def pooled(self, n_pools: int) -> Scored:
        """Join consecutive sets, which must be disjoint, into pools with a slot for every unit."""
        t, slot = np.nonzero(self.weights)
        where = t // (len(self.y) // n_pools), self.unit[t, slot]

        def pool(array: Array) -> Array:
            pools = np.zeros((n_pools, self.n_units, *array.shape[2:]), dtype=array.dtype)
            pools[where] = array[t, slot]
            return pools

        margin = np.broadcast_to(self.margin, self.y.shape)
        unit = np.broadcast_to(np.arange(self.n_units), (n_pools, self.n_units))
        arrays = (self.y, self.values, self.weights, margin)
        y, values, weights, margin = map(pool, arrays)
        return Scored(y, values, weights, margin, unit, self.n_units, self.classes)


@dataclass(frozen=True, eq=False)
class TestRows:
    """The layout of some folds' test rows, worked out once for all candidates."""

    folds: Folds
    participants: Index

    def scored(self, outputs: Outputs, aggregate: str | None, weighting: str = "rows") -> Scored:
        margin, classes = outputs.margin[:, None], self.folds.classes
        if aggregate is None:
            rows, n_rows = self.folds.test.padded, len(self.participants.codes)
            weights = self._equal_weights if weighting == "participants" else self._row_weights
            return Scored(self._row_labels, outputs.values, weights, margin, rows, n_rows, classes)
        sizes, positions = self._runs
        present = sizes > 0
        k = outputs.values.shape[2]
        values = np.zeros((*present.shape, k))
        in_runs = outputs.values.reshape(-1, k).take(positions, axis=0)
        values[present] = reduce_runs(in_runs, sizes[present], aggregate)
        y = self.folds.labels[:, self.folds.units.codes[self.participants.first_rows]]
        unit = np.broadcast_to(np.arange(len(self.participants)), present.shape)
        return Scored(y, values, present.astype(float), margin, unit, unit.shape[1], classes)

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """Rows per set and participant, and the flat positions that list them in that order."""
        test, n = self.folds.test, len(self.participants)
        positions = np.flatnonzero(test.valid)
        if test.units is self.participants:
            return test.members * test.units.sizes, positions
        run = positions // test.valid.shape[1] * n
        run += self.participants.codes[test.padded.take(positions)]
        sizes = np.bincount(run, minlength=len(test) * n).reshape(-1, n)
        return sizes, positions[np.argsort(run, kind="stable")]

    @cached_property
    def _row_labels(self) -> Array:
        labels = self.folds.labels
        offsets = np.arange(len(labels))[:, None] * labels.shape[1]
        return labels.take(self.folds.units.codes[self.folds.test.padded] + offsets)

    @cached_property
    def _row_weights(self) -> Array:
        return self.folds.test.valid.astype(float)

    @cached_property
    def _equal_weights(self) -> Array:
        owners = self.participants.codes[self.folds.test.padded]
        return self._row_weights / np.maximum(np.take_along_axis(self._runs[0], owners, axis=1), 1)
