"""The features that T problems give their model, and the sums that models need of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..._core.types import Array
from ..folds import Folds
from .table import CACHE_FLOATS, Table, slices

#: Takes margins (K, rows, P), weights (rows, P) and scratch space like the weights. It returns
#: the (P,) weighted sum of a function of the margins, and leaves its own (K, rows, P) terms in
#: their place, to be summed against the features.
RowFunction: TypeAlias = Callable[[Array, Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Design(ABC):
    """A feature is its ``offset``, the training mean, plus a deviation; methods use deviations."""

    table: Table
    folds: Folds
    #: (T, width) the places in the table of the test rows
    test_rows: Array
    #: (T, d)
    offset: Array
    #: (T, d) in the training set; exactly 0 for a constant or absent feature
    variance: Array
    #: (T, d) bool: False for a feature that selection took out, which is zero in every row
    present: Array
    #: (T,) how far from zero scikit-learn's centring may leave the mean of a feature
    residue: Array
    #: (T,) bool: preprocessing may differ from scikit-learn's
    declined: Array

    @property
    def n_features(self) -> int:
        return self.offset.shape[1]

    @cached_property
    def memberships(self) -> Array:
        """(T, K, U) 1.0 where a unit is in the training set and the class."""
        assert self.folds.classes is not None
        in_class = self.folds.labels[:, None] == np.arange(len(self.folds.classes))[:, None]
        return (in_class & self.folds.train.members[:, None]).astype(np.float64)

    @cached_property
    def class_sizes(self) -> Array:
        """(T, K) training rows."""
        return self.memberships @ self.table.units.sizes.astype(np.float64)

    @cached_property
    def class_means(self) -> Array:
        """(T, K, d)"""
        return self.sums(self.memberships) / self.class_sizes[:, :, None]

    @abstractmethod
    def sums(self, weights: Array) -> Array:
        """(T, K, d) sums over rows, under (T, K, U) weights."""

    @abstractmethod
    def squares(self, weights: Array) -> Array:
        """(T, K, d) sums of squares over rows, under (T, K, U) weights."""

    @abstractmethod
    def grams(self, weights: Array) -> Array:
        """(T, d, d) sums of cross products over rows, under (T, U) weights."""

    @abstractmethod
    def deviations(self, problems: slice, rows: Array) -> Array:
        """(t, r, d) the (t, r) rows of some problems, as a new array."""

    @abstractmethod
    def test_margins(self, coef: Array, intercept: Array, bend: Array | None = None) -> Array:
        """(C, K, T, width) from (C, K, T, d) coefficients and (C, K, T) intercepts.

        ``bend`` holds coefficients of the squared deviations.
        """

    @abstractmethod
    def sweep(
        self, coef: Array, problems: Array, weights: Array, function: RowFunction
    ) -> tuple[Array, Array]:
        """Apply ``function`` to the margins of P fits, each of one of the ``problems``.

        ``coef`` is (K, d + 1, P) with the intercept last, and ``weights`` is (U, T). Returns the
        function's (P,) sums, and the (K, d + 1, P) sums of its terms times the features and 1.
        """


@dataclass(frozen=True, eq=False)
class StackedDesign(Design):
    """Each problem has a few features of its own, written out for every row."""

    #: (T, d, n)
    stack: Array

    def sums(self, weights: Array) -> Array:
        return weights.take(self.table.codes, axis=2) @ self.stack.transpose(0, 2, 1)

    def squares(self, weights: Array) -> Array:
        return weights.take(self.table.codes, axis=2) @ np.square(self.stack).transpose(0, 2, 1)

    def grams(self, weights: Array) -> Array:
        weighted = self.stack * np.sqrt(weights).take(self.table.codes, axis=1)[:, None]
        return weighted @ weighted.transpose(0, 2, 1)

    def deviations(self, problems: slice, rows: Array) -> Array:
        return self.stack[problems][np.arange(len(rows))[:, None], :, rows]

    def test_margins(self, coef: Array, intercept: Array, bend: Array | None = None) -> Array:
        rows = self.deviations(slice(None), self.test_rows)
        if bend is not None:
            coef, rows = np.concatenate([coef, bend], axis=3), np.dstack([rows, rows**2])
        # Not by BLAS: rows that are equal in these features alone have to stay tied.
        return np.einsum("cktd,twd->cktw", np.ascontiguousarray(coef), rows) + intercept[..., None]

    def sweep(
        self, coef: Array, problems: Array, weights: Array, function: RowFunction
    ) -> tuple[Array, Array]:
        by_fit = np.ascontiguousarray(coef.transpose(2, 0, 1))  # (P, K, d + 1)
        totals, products = np.empty(len(problems)), np.empty_like(by_fit)
        for part in slices(len(problems), 4 * CACHE_FLOATS // self.stack[0].size):
            own = problems[part]
            stack = self.stack[own] if len(own) > 1 else self.stack[own[0], None]
            terms = by_fit[part, :, :-1] @ stack  # (P, K, n)
            terms += by_fit[part, :, -1:]
            row_weights = weights.T[own].take(self.table.codes, axis=1).T
            totals[part] = function(
                terms.transpose(1, 2, 0), row_weights, np.empty_like(row_weights)
            )
            products[part, :, :-1] = terms @ stack.transpose(0, 2, 1)
            products[part, :, -1] = terms.sum(axis=2)
        return totals, np.ascontiguousarray(products.transpose(1, 2, 0))
