"""Many small positive definite systems at once."""

import numpy as np
from scipy.linalg.lapack import dposv

from ..._core.types import Array
from .table import CACHE_FLOATS, slices

#: Up to this size, one array operation per column beats one LAPACK call per system.
_SMALL = 28


def solve(matrices: Array, diagonals: Array, rhs: Array) -> tuple[Array, Array]:
    """Solve ``(matrices[t] + diag(diagonals[c, t])) x = rhs[k, t]``.

    The arguments are (T, d, d), (C, T, d) and (K, T, d). Returns the (C, K, T, d) solutions and
    (C, T) whether each system is so well conditioned that any solver gives nearly the same.
    """
    n_systems, size = matrices.shape[:2]
    solutions = np.empty((len(diagonals), *rhs.shape))
    pivots = np.empty(diagonals.shape)
    if size <= _SMALL:
        for part in slices(n_systems, 4 * CACHE_FLOATS // (len(diagonals) * size**2)):
            solutions[:, :, part], pivots[:, part] = _solve_across(
                matrices[part], diagonals[:, part], rhs[:, part]
            )
    else:
        for c, t in np.ndindex(diagonals.shape[:2]):
            matrix = np.array(matrices[t].T, order="F")
            matrix[np.diag_indices(size)] += diagonals[c, t]
            factor, solution, failed = dposv(matrix, rhs[:, t].T, lower=True, overwrite_a=True)
            solutions[c, :, t], pivots[c, t] = solution.T, 0 if failed else factor.diagonal() ** 2
    entries = np.einsum("tii->ti", matrices) + diagonals
    # The first bound is for collinear features, the second for scales at which SciPy warns.
    floor = np.maximum(1e-7 * entries, 1e-13 * entries.max(axis=2, keepdims=True))
    return solutions, (pivots > floor).all(axis=2)


def _solve_across(matrices: Array, diagonals: Array, rhs: Array) -> tuple[Array, Array]:
    """Cholesky's method with the systems on the last axes; gives solutions and pivots."""
    size = matrices.shape[1]
    # The right-hand sides are extra rows, so that factoring also substitutes forwards.
    rows = np.concatenate([matrices.transpose(1, 2, 0), rhs.transpose(0, 2, 1)])
    factor = np.empty((len(rows), size, *diagonals.shape[:2]))  # (d + K, d, C, T)
    pivots = np.empty((size, *diagonals.shape[:2]))
    for j in range(size):
        column = rows[j:, j, None] - np.einsum("ijct,jct->ict", factor[j:, :j], factor[j, :j])
        column[0] += diagonals[:, :, j]
        pivots[j] = column[0]
        np.multiply(column, 1 / np.sqrt(pivots[j]), out=factor[j:, j])
    solutions = factor[size:]
    for j in reversed(range(size)):
        solutions[:, j] -= np.einsum(
            "kict,ict->kct", solutions[:, j + 1 :], factor[j + 1 : size, j]
        )
        solutions[:, j] /= factor[j, j]
    return solutions.transpose(2, 0, 3, 1), pivots.transpose(1, 2, 0)
