"""One problem's centred training matrix, and the work on it that all its PCAs share."""

from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from ..._core.types import Array
from .scaled import ScaledDesign


class TrainingMatrix:
    """Call it A, transposed if it is wide, so that A.T @ A is the smaller Gram matrix.

    A decomposition is the squared singular values; ``left``, such that A @ left holds the left
    singular vectors; and ``right``, the right singular vectors times the singular values.
    ``n_components`` is the most that are wanted, and ``n_vectors`` how many all sketches iterate.
    """

    def __init__(self, design: ScaledDesign, t: int, n_components: int, n_vectors: int) -> None:
        table, test = design.table, design.folds.test.rows(t)
        self._design, self._problem, self._n_components = design, slice(t, t + 1), n_components
        # A random draw meets the training rows in the splitter's order.
        self.train_rows, self.test_rows = (
            table.places[design.folds.train.rows(t)],
            table.places[test],
        )
        self._distinct, self._copies = np.unique(table.representatives[test], return_inverse=True)
        self.squared_offset = design.offset[t] @ design.offset[t]
        self.n_columns = table.n_columns
        self.rank = min(len(self.train_rows) - 1, self.n_columns)
        self._wide = len(self.train_rows) < self.n_columns
        self._gram_pays = self.rank < 50 * n_vectors

    @cached_property
    def _tall(self) -> Array:
        train = self._design.deviations(self._problem, self.train_rows[None])[0]
        return train.T if self._wide else train

    @cached_property
    def _test(self) -> Array:
        return self._design.deviations(self._problem, self._distinct[None])[0]

    @cached_property
    def _gram(self) -> Array:
        return self._tall.T @ self._tall

    def times_gram(self, vectors: Array) -> Array:
        # BLAS is quicker with the few vectors on the left.
        if self._gram_pays:
            return (vectors.T @ self._gram).T
        return (vectors.T @ self._tall.T @ self._tall).T

    @cached_property
    def exact(self) -> tuple[Array, Array, Array]:
        side = len(self._gram)
        few = side > 8 * self._n_components
        spectrum, vectors = eigh(
            self._gram,
            subset_by_index=[side - self._n_components - 1, side - 1] if few else None,
            driver="evr" if few else "evd",
            check_finite=False,
        )
        roots = np.sqrt(spectrum)
        return spectrum[::-1], (vectors / roots)[:, ::-1], (vectors * roots)[:, ::-1]

    def scores(self, spectrum: Array, left: Array, right: Array) -> tuple[Array, Array]:
        """(k, rows) what ``fit_transform`` gives the training rows, and ``transform`` the test."""
        vectors, roots = left.T.copy() @ self._tall.T, np.sqrt(spectrum)[:, None]
        train, axes = (right.T, vectors) if self._wide else (vectors * roots, right.T / roots)
        return train, (axes @ self._test.T)[:, self._copies]


class _UnscaledWide(TrainingMatrix):
    """Without scaling or imputing, products of rows are the same in every problem."""

    def __init__(self, design: ScaledDesign, t: int, n_components: int, n_vectors: int) -> None:
        super().__init__(design, t, n_components, n_vectors)
        rows = np.concatenate([self.train_rows, self._distinct])
        products = design.table.row_gram[rows].take(self.train_rows, axis=1)
        products -= products[: len(self.train_rows)].mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        self._gram, self._across = np.split(products, [len(self.train_rows)])
        self._gram_pays = True

    def scores(self, spectrum: Array, left: Array, right: Array) -> tuple[Array, Array]:
        return right.T, (left.T.copy() @ self._across.T)[:, self._copies]


def decomposable(design: ScaledDesign, t: int, n_components: int, n_vectors: int) -> TrainingMatrix:
    """The training matrix of problem t, in its cheapest form."""
    table = design.table
    shared = table.n_rows < table.n_columns and not len(table.gaps) and (design.gain[t] == 1).all()
    return (_UnscaledWide if shared else TrainingMatrix)(design, t, n_components, n_vectors)
