"""X as a dense array, where scikit-learn would make the same one."""

from typing import Any

import numpy as np

from .._core.cohort import Cohort
from .._core.types import Array


def as_array(cohort: Cohort) -> tuple[Array | None, str]:
    """X as scikit-learn would convert it, if it is a dense table of numbers, and its order."""
    X, array = cohort.X, None
    if cohort.pairwise:
        return None, "C"
    if hasattr(X, "iloc") and X.ndim == 2:
        array = _pandas_array(X)
    elif hasattr(X, "schema") and hasattr(X, "dtypes"):
        names = {str(dtype) for dtype in X.dtypes}
        if all(dtype.is_numeric() for dtype in X.dtypes) and not {"Float32"} < names:
            array = np.asarray(X)
    elif isinstance(X, np.ndarray) and not isinstance(X, np.ma.MaskedArray):
        array = X
    if array is None or array.ndim != 2 or array.dtype.kind not in "biuf" or array.size == 0:
        return None, "C"
    # The order decides the last bit of a column's sum, and so sometimes a tree's split.
    rows = np.arange(cohort.n_rows)[:3][::-1]
    return array, "F" if np.asarray(cohort.take(rows, rows)).flags.f_contiguous else "C"


def _pandas_array(X: Any) -> Array | None:
    dtypes = set(X.dtypes)
    if not all(dtype.kind in "biuf" and not hasattr(dtype, "subtype") for dtype in dtypes):
        return None
    single = any(dtype.kind == "f" and dtype.itemsize < 8 for dtype in dtypes)
    # A subset of mixed columns may be fitted in single precision; mixed names are an error.
    if (single and len(dtypes) > 1) or len({isinstance(name, str) for name in X.columns}) != 1:
        return None
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return X.to_numpy(dtype=np.result_type(*dtypes))
    return None if single else X.to_numpy(dtype=float, na_value=np.nan)
