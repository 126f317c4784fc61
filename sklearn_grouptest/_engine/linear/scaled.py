"""Imputed and scaled columns for T problems, without ever writing them out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.types import Array
from ..folds import Folds
from .columns import Columns
from .design import Design, RowFunction
from .table import CACHE_FLOATS, Table, slices

_EPS = np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class ScaledDesign(Design):
    """Deviations are ``(value or fill - mean) * gain``, so products use the table's one basis."""

    #: (T, gaps) and (T, p), both less the table's shift
    fill: Array
    mean: Array
    #: (T, p)
    gain: Array
    #: Whether margins are the (C, K, T, U) means of every unit, in place of the test rows.
    by_unit: bool = False

    def sums(self, weights: Array) -> Array:
        sums = _weigh(weights, self.table.unit_sums)
        filled = _filled_sums(self.table, sums, self.fill[:, None])
        return (filled - sums[..., -1:] * self.mean[:, None]) * self.gain[:, None]

    def squares(self, weights: Array) -> Array:
        table, fill, mean = self.table, self.fill[:, None], self.mean[:, None]
        sums = _weigh(weights, table.unit_sums)
        squares = _weigh(weights, table.unit_squares)
        squares[..., table.gaps] += sums[..., table.n_columns : -1] * fill**2
        squares += mean * (sums[..., -1:] * mean - 2 * _filled_sums(table, sums, fill))
        return squares * self.gain[:, None] ** 2

    def grams(self, weights: Array) -> Array:
        grams = self.table.grams(weights)
        for _ in range(2):
            filled = _filled_sums(self.table, grams, self.fill[:, None])
            filled -= grams[..., -1:] * self.mean[:, None]
            filled *= self.gain[:, None]
            grams = filled.transpose(0, 2, 1)
        return grams

    def deviations(self, problems: slice, rows: Array) -> Array:
        values = self.table.basis[rows]
        if len(self.table.gaps):
            values = _filled_sums(self.table, values, self.fill[problems, None])
        values = values[..., : self.table.n_columns]
        values -= self.mean[problems, None]
        values *= self.gain[problems, None]
        return values

    @cached_property
    def _by_feature(self) -> Array:
        """(2 p + gaps, T) gain, mean and fill, laid out for picking problems."""
        return np.vstack([self.gain.T, self.mean.T, self.fill.T])

    def _lift(self, coef: Array, intercept: Array, gain: Array, mean: Array, fill: Array) -> Array:
        """Turn (K, p, P) coefficients of the deviations into (K, q, P) of the basis."""
        p = self.table.n_columns
        lifted = np.empty((len(coef), self.table.basis.shape[1], coef.shape[2]))
        slopes = np.multiply(coef, gain, out=lifted[:, :p])
        lifted[:, p:-1] = slopes[:, self.table.gaps] * fill
        lifted[:, -1] = intercept - np.einsum("kjp,jp->kp", slopes, mean)
        return lifted

    def _lift_squares(self, lifted: Array, bend: Array) -> Array:
        """Add multiples of the squared deviations, giving (C K, T, q + p)."""
        p, gaps = self.table.n_columns, self.table.gaps
        bend = bend.reshape(-1, *self.gain.shape) * self.gain**2
        lifted = np.concatenate([lifted, bend], axis=2)
        lifted[..., :p] -= 2 * bend * self.mean
        lifted[..., p : -p - 1] += (
            bend[..., gaps] * self.fill * (self.fill - 2 * self.mean[:, gaps])
        )
        lifted[..., -p - 1] += np.einsum("ktj,tj->kt", bend, self.mean**2)
        return lifted

    def test_margins(self, coef: Array, intercept: Array, bend: Array | None = None) -> Array:
        n_problems = len(self.folds)
        basis, n_rows = self.table.basis, self.table.n_rows
        lifted = self._lift(
            coef.reshape(-1, *coef.shape[2:]).transpose(0, 2, 1),
            intercept.reshape(-1, n_problems),
            self.gain.T,
            self.mean.T,
            self.fill.T,
        ).transpose(0, 2, 1)  # (C K, T, q)
        if bend is not None:
            lifted, basis = self._lift_squares(lifted, bend), self.table.with_squares
        if self.by_unit:
            assert self.table.unit_means is not None
            return (lifted @ self.table.unit_means.T).reshape(*intercept.shape, -1)
        width = self.test_rows.shape[1]
        margins = np.empty((len(lifted), n_problems, width))
        # With few fits at a time, the product would wait for the basis to come from memory.
        at_once = max(32, 2 * CACHE_FLOATS // n_rows) // len(lifted)
        for part in slices(n_problems, at_once):
            rows = self.test_rows[part]
            every_row = lifted[:, part].reshape(-1, basis.shape[1]) @ basis.T
            wanted = rows + n_rows * np.arange(len(rows))[:, None]
            margins[:, part] = every_row.reshape(len(lifted), -1).take(wanted, axis=1, mode="clip")
        return margins.reshape(*intercept.shape, width)

    def sweep(
        self, coef: Array, problems: Array, weights: Array, function: RowFunction
    ) -> tuple[Array, Array]:
        table, p, n_outputs = self.table, self.table.n_columns, len(coef)
        picked = self._by_feature.take(problems, axis=1)
        gain, mean, fill = picked[:p], picked[p : 2 * p], picked[2 * p :]
        lifted = self._lift(coef[:, :-1], coef[:, -1], gain, mean, fill)
        totals, sums = np.zeros(len(problems)), np.empty_like(lifted)
        n_fits = min(len(problems), 128)
        n_rows = min(table.n_rows, max(CACHE_FLOATS // (n_fits * n_outputs), min(p, 512)))
        buffer = np.empty((n_outputs + 2) * n_rows * n_fits)
        tiles = [(table.basis[rows], table.codes[rows]) for rows in slices(table.n_rows, n_rows)]
        for fits in slices(len(problems), n_fits):
            own, own_weights = lifted[:, :, fits].copy(), weights.take(problems[fits], axis=1)
            own_totals, own_sums = totals[fits], np.zeros(own.transpose(0, 2, 1).shape)
            for basis, codes in tiles:
                shape = (n_outputs + 2, len(codes), own.shape[2])
                work = buffer[: shape[0] * shape[1] * shape[2]].reshape(shape)
                terms = np.matmul(basis, own, out=work[2:])
                own_weights.take(codes, axis=0, out=work[0], mode="clip")
                own_totals += function(terms, work[0], work[1])
                own_sums += terms.transpose(0, 2, 1) @ basis
            sums[:, :, fits] = own_sums.transpose(0, 2, 1)
        products = np.concatenate([sums[:, :p], sums[:, -1:]], axis=1)
        products[:, table.gaps] += sums[:, p:-1] * fill
        products[:, :p] -= sums[:, -1:] * mean
        products[:, :p] *= gain
        return totals, products


def _weigh(weights: Array, by_unit: Array) -> Array:
    """(T, K, U) @ (U, q) as one matrix product."""
    return (weights.reshape(-1, len(by_unit)) @ by_unit).reshape(*weights.shape[:2], -1)


def _filled_sums(table: Table, sums: Array, fill: Array) -> Array:
    """From (..., q) rows of the basis, or sums of them, to (..., p) with the gaps filled."""
    filled = sums[..., : table.n_columns].copy()
    if len(table.gaps):
        filled[..., table.gaps] += sums[..., table.n_columns : -1] * fill
    return filled


def _fill_values(
    table: Table, columns: Columns, members: Array, sums: Array
) -> tuple[Array, Array]:
    """(T, gaps) what the imputers fill in, and (T,) whether one would drop a column and warn."""
    gaps = table.gaps
    observed = sums[:, -1:] - sums[:, table.n_columns : -1]
    strategy, constant = columns.strategy[gaps], columns.fill[gaps] - table.shift[gaps]
    fill = sums[:, gaps] / observed
    for gap in np.flatnonzero(strategy == "median"):
        fill[:, gap] = table.medians(int(gap), members)
    fill = np.where((strategy == "constant") | (observed == 0), constant, fill)
    return fill, ((observed == 0) & ~columns.keep_empty[gaps]).any(axis=1)


def scaled_design(table: Table, columns: Columns, folds: Folds, test_rows: Array) -> ScaledDesign:
    """Fit the imputers and scalers of ``columns`` on each training set."""
    members = folds.train.members.astype(np.float64)
    sums, squares = members @ table.unit_sums, members @ table.unit_squares
    n_rows = sums[:, -1:]
    fill, dropped = _fill_values(table, columns, folds.train.members, sums)
    squares[:, table.gaps] += sums[:, table.n_columns : -1] * fill**2
    squares /= n_rows
    mean = _filled_sums(table, sums, fill) / n_rows
    variance = squares - mean**2
    level = mean + table.shift
    constant = squares == 0

    # A variance is lost here if it is small beside the shifted values, and in scikit-learn if it is
    # small beside the level.
    sound = (variance > 1e-3 * squares + 1e-15 * level**2 + 1e-200) & (variance < 1e200)
    gain = np.where(columns.scaled & sound, 1 / np.sqrt(variance), 1.0)
    residue = _EPS * np.abs(level) * gain
    if constant.any():
        # The mean of a constant is inexact, unless it is whole. What centring leaves of the column
        # gets a coefficient, and a mean that fills its gaps makes it vary.
        whole = level == np.rint(level)
        residue = np.where(constant, residue * n_rows * ~whole, residue)
        harmless = (residue * (table.reach + residue) < 1e-10) & (np.abs(level) < 1e10)
        harmless[:, table.gaps] &= whole[:, table.gaps]
        sound |= constant & harmless & ((table.reach == 0) | (table.reach > 1e-100))
    return ScaledDesign(
        table,
        folds,
        test_rows,
        offset=np.where(columns.centred, 0.0, level * gain),
        variance=variance * gain**2,
        present=np.ones(mean.shape, dtype=bool),
        residue=(residue * columns.centred).max(axis=1),
        declined=dropped | ~sound.all(axis=1) | constant.all(axis=1),
        fill=fill,
        mean=mean,
        gain=gain,
    )
