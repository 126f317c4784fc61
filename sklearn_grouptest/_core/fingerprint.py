"""A digest of data and estimators that is the same in every process."""

import dataclasses
import functools
import hashlib
import json
import types
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

# These change how fast or how loudly a fit runs, not its result.
_IGNORED = frozenset({"n_jobs", "verbose", "verbosity", "pre_dispatch", "memory"})
_ROWS_AT_ONCE = 4096
# The kinds of global variable that count as part of a function which reads them.
_SETTINGS = (str, int, float, tuple, list, dict, set, slice, np.ndarray, np.generic)


def fingerprint(*values: Any) -> str:
    digest = hashlib.sha256()
    for piece in _pieces(values, ()):
        data = piece.encode(errors="surrogatepass") if isinstance(piece, str) else piece
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()


def _pieces(value: Any, parents: tuple[int, ...]) -> Iterator[str | bytes]:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | bytes | int | float | complex | slice | range | None):
        yield repr(value)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biufcmM":
        yield f"{value.dtype.name}{value.shape}"
        rows = np.atleast_1d(value)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            yield rows[start : start + _ROWS_AT_ONCE].tobytes()
    elif id(value) in parents:
        yield "cycle"
    else:
        parts = _parts(value)
        yield str(len(parts))
        for part in parts:
            yield from _pieces(part, (*parents, id(value)))


def _parts(value: Any) -> list[Any]:
    """What a value consists of, leaving out addresses, caches and private module paths."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, np.ndarray):
        return [value.tolist()]
    if isinstance(value, Mapping):
        return sorted(value.items(), key=lambda item: repr(item[0]))
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, type | types.ModuleType | types.BuiltinFunctionType | np.ufunc):
        return [value.__name__]
    if isinstance(value, types.FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        if (value.__module__ or "").partition(".")[0] in ("sklearn", "numpy", "scipy"):
            return [value.__qualname__]
        read = {name: value.__globals__.get(name) for name in _names(value.__code__)}
        settings = {name: item for name, item in read.items() if isinstance(item, _SETTINGS)}
        return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, settings]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, np.random.RandomState):
        return [value.get_state()]
    if isinstance(value, np.random.Generator):
        return [json.dumps(value.bit_generator.state, default=str)]
    if sparse.issparse(value):
        rows = value.tocsr()
        return [rows.shape, rows.data, rows.indices.astype(int), rows.indptr.astype(int)]
    if hasattr(value, "columns") and hasattr(value, "shape"):
        return [(name, np.asarray(value[name])) for name in value.columns]
    if hasattr(value, "__array__"):
        return [np.asarray(value)]
    return [type(value).__name__, _state(value)]


def _names(code: types.CodeType) -> list[str]:
    inner = (one for one in code.co_consts if isinstance(one, types.CodeType))
    return [*code.co_names, *(name for one in inner for name in _names(one))]


def _state(value: Any) -> Any:
    if hasattr(value, "get_params"):
        params = value.get_params(deep=False)
        return {name: param for name, param in params.items() if name not in _IGNORED}
    if hasattr(value, "rvs") and hasattr(value, "dist"):
        return [value.dist.name, value.args, value.kwds]
    if dataclasses.is_dataclass(value):
        # Only what was set, so that a later release can add a field.
        given = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {f.name: item for f, item in given if fingerprint(item) != fingerprint(f.default)}
    return getattr(value, "__dict__", None) or repr(value).partition(" at 0x")[0]
