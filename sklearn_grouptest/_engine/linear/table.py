"""The label-free summaries of X from which every training set's statistics are sums."""

from functools import cached_property

import numpy as np

from ..._core.index import Index
from ..._core.types import Array

# Shapes throughout this folder: T problems, C candidates, U units, n rows, p columns of the table,
# d features of a model, K classes or outputs, P = C x T fits.

#: Floats in a temporary array that should stay in the processor's cache.
CACHE_FLOATS = 2**15


def slices(total: int, size: int) -> list[slice]:
    """Cut ``range(total)`` into even parts of at most ``size`` items, and at least one."""
    n_parts = -(-total // max(size, 1))
    return [slice(total * i // n_parts, total * (i + 1) // n_parts) for i in range(n_parts)]


def _typical_values(values: Array) -> Array:
    """A value near the median that occurs in each column; 0 for an empty one."""
    sample = np.sort(values[:: 1 + len(values) // 2000], axis=0)
    middle = np.count_nonzero(~np.isnan(sample), axis=0) // 2
    typical = sample[middle, np.arange(values.shape[1])]
    unseen = np.isnan(typical)
    typical[unseen] = np.fmax.reduce(values[:, unseen], axis=0)
    return np.nan_to_num(typical)


class Table:
    """Some columns of X, with the rows sorted by unit.

    A typical value is taken off each column. Sums of squares then keep their digits under a large
    offset, and a column that is constant in a training set is usually exactly zero there.
    """

    def __init__(self, X: Array, sources: Array, units: Index) -> None:
        values = np.asarray(X[np.ix_(units.order, sources)], dtype=np.float64)
        self.units = units
        self.n_rows, self.n_columns = values.shape
        #: (n,) the unit of each of the table's rows, and the place here of each row of X
        self.codes = units.codes[units.order]
        self.places = np.argsort(units.order)
        self.shift = _typical_values(values)
        values -= self.shift
        missing = np.isnan(values)
        values[missing] = 0.0
        #: The columns that have missing values.
        self.gaps = np.flatnonzero(missing.any(axis=0))
        #: (n, p + gaps + 1) values, indicators of missing values, ones. However a training set
        #: fills and scales the columns, the result is linear in these.
        self.basis = np.hstack([values, missing[:, self.gaps], np.ones((self.n_rows, 1))])
        self.reach = np.maximum(values.max(axis=0), -values.min(axis=0))
        self.unit_sums = np.add.reduceat(self.basis, units.starts, axis=0)
        self.unit_squares = np.add.reduceat(np.square(values, out=values), units.starts, axis=0)

    @cached_property
    def with_squares(self) -> Array:
        """(n, q + p) the basis, then the squares of the values."""
        return np.hstack([self.basis, np.square(self.basis[:, : self.n_columns])])

    @cached_property
    def by_column(self) -> Array:
        """(p, n) the values, missing ones as NaN."""
        columns = self.basis[:, : self.n_columns].T.copy()
        missing = self.basis[:, self.n_columns : -1].T > 0
        columns[self.gaps] = np.where(missing, np.nan, columns[self.gaps])
        return columns

    @cached_property
    def representatives(self) -> Array:
        """(n,) for each row of X, the place of the first row equal to it.

        BLAS may round equal rows differently; reading all from one place keeps them tied.
        """
        records = np.ascontiguousarray(self.basis).view(f"V{self.basis[0].nbytes}").ravel()
        _, first, inverse = np.unique(records, return_index=True, return_inverse=True)
        return first[inverse[self.places]]

    @cached_property
    def unit_means(self) -> Array | None:
        """(U, q), or None if two units have nearly the same, so that rounding would rank them."""
        means = self.unit_sums / self.units.sizes[:, None]
        weights = np.random.default_rng(0).uniform(1, 2, self.n_columns)
        mixed = means[:, : self.n_columns] @ (weights / np.where(self.reach > 0, self.reach, 1))
        return means if (np.diff(np.sort(mixed)) > 1e-12).all() else None

    @cached_property
    def row_gram(self) -> Array:
        """(n, n) products of the rows."""
        values = self.basis[:, : self.n_columns]
        return values @ values.T

    @cached_property
    def _unit_grams(self) -> Array | None:
        """(U, q * q), or None where they would be large, as when the units are many single rows."""
        n_units, width = self.unit_sums.shape
        if n_units * width**2 > (2**24 if 4 * n_units <= self.n_rows else 2**20):
            return None
        blocks = np.split(self.basis, self.units.starts[1:])
        return np.stack([(block.T @ block).ravel() for block in blocks])

    def grams(self, weights: Array) -> Array:
        """(T, q, q) cross products of the basis under (T, U) weights."""
        width = self.basis.shape[1]
        if self._unit_grams is not None:
            return (weights @ self._unit_grams).reshape(-1, width, width)
        grams = np.zeros((len(weights), width, width))
        for gram, unit_weights in zip(grams, weights, strict=True):
            roots = np.sqrt(unit_weights)[self.codes]
            rows = np.flatnonzero(roots)
            for part in slices(len(rows), max(2048, 4 * width)):
                block = self.basis[rows[part]]
                block *= roots[rows[part], None]
                gram += block.T @ block
        return grams

    @cached_property
    def _ranked(self) -> list[tuple[Array, Array]]:
        """For each column with gaps, its observed values in ascending order and their units."""
        ranked = []
        for indicator, column in enumerate(self.gaps, start=self.n_columns):
            rows = np.flatnonzero(self.basis[:, indicator] == 0)
            rows = rows[np.argsort(self.basis[rows, column])]
            ranked.append((self.basis[rows, column], self.codes[rows]))
        return ranked

    def medians(self, gap: int, members: Array) -> Array:
        """(T,) the median of column ``gaps[gap]`` in the (T, U) sets; any value if empty."""
        values, codes = self._ranked[gap]
        medians = np.zeros(len(members))
        for part in slices(len(members), 16 * CACHE_FLOATS // self.n_rows):
            inside = members[part].take(codes, axis=1)
            found = np.flatnonzero(inside)
            if len(found):
                ends = np.searchsorted(found, len(values) * np.arange(len(inside) + 1))
                middle = (ends[:-1] + ends[1:] - [[1], [0]]) // 2
                medians[part] = values[found.take(middle, mode="clip") % len(values)].mean(axis=0)
        return medians
