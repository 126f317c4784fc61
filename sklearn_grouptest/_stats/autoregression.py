"""A first-order recursion whose coefficient may change at every step."""

import numpy as np
from scipy.linalg.lapack import dtbtrs

from .._core.types import Array


def autoregress(carry: Array, values: Array) -> Array:
    """Return ``out[t] = carry[t] * out[t - 1] + values[t]`` for ``values`` (n, n_series)."""
    # The recursion is a bidiagonal system, which LAPACK solves in one pass.
    bands = np.zeros((2, len(carry)), order="F")
    bands[1, :-1] = -carry[1:]
    return dtbtrs(bands, values, uplo="L", diag="U")[0]
