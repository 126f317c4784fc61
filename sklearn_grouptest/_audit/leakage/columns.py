"""Features of any type, read one column at a time."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._core.checks import n_rows
from ..._core.types import Array

_MAX_DENSE_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    #: (n_rows,) equal values have equal codes, and so have all gaps
    codes: Array
    #: (n_rows,) bool
    missing: Array
    #: (n_rows,) float64 with NaN in the gaps, or None for text and categories
    values: Array | None


def read_columns(X: Any) -> list[Column]:
    """The columns of X; none for a sparse matrix that is too large to make dense."""
    if hasattr(X, "iloc") and X.ndim == 2:
        return [_read(name, column.to_numpy()) for name, column in X.items()]
    if hasattr(X, "columns"):
        return [_read(name, np.asarray(X[name])) for name in X.columns]
    if sparse.issparse(X):
        if X.shape[0] * X.shape[1] > _MAX_DENSE_CELLS:
            return []
        X = X.toarray()
    table = np.asarray(X, dtype=object if isinstance(X, list) else None).reshape(n_rows(X), -1)
    return [_read(f"x{j}", column) for j, column in enumerate(table.T)]


def _read(name: Any, raw: Array) -> Column:
    if raw.dtype.kind in "mM":
        raw = np.where(np.isnat(raw), np.nan, raw.astype(np.int64))
    elif raw.dtype.kind not in "biuf":
        text = [str(cell) for cell in raw]
        missing = np.array([cell in ("", "nan", "None", "<NA>", "NaT") for cell in text])
        if not all(isinstance(cell, numbers.Real | np.bool_) for cell in raw[~missing]):
            seen: dict[str, int] = {}
            codes = np.array([seen.setdefault(cell, len(seen) + 1) for cell in text])
            return Column(str(name), np.where(missing, 0, codes), missing, None)
        raw = np.where(missing, np.nan, raw)
    values = raw.astype(float)
    missing = ~np.isfinite(values)
    values[missing] = np.nan
    return Column(str(name), np.unique(values, return_inverse=True)[1], missing, values)
