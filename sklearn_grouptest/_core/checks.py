"""Checks of ids, labels and parameters, with errors that give the remedy."""

import inspect
import numbers
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from .index import Index
from .types import Array

# What an empty cell becomes when a column is converted to text.
_BLANK_TEXT = {"", "nan", "<NA>", "NaT"}
# Zero-width spaces, direction marks and the byte-order mark, which come with pasted text.
_INVISIBLE = dict.fromkeys([*range(0x200B, 0x2010), 0x2060, 0xFEFF])


def examples(values: Iterable[Any], limit: int = 5) -> str:
    """List the first few values for an error message."""
    items = [value.item() if isinstance(value, np.generic) else value for value in values]
    shown = ", ".join(repr(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name}={value!r} is not known. Use one of {examples(choices, 50)}.")


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, not {value!r}.")


def check_fraction(name: str, value: Any) -> None:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number between 0 and 1, not {value!r}.")


def n_required(function: Callable[..., Any]) -> int:
    """How many positional arguments a function must be given."""
    parameters = inspect.signature(function).parameters.values()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def n_rows(data: Any) -> int:
    return int(data.shape[0]) if getattr(data, "shape", ()) else len(data)


def check_aligned(**columns: Any) -> None:
    """Refuse inputs of unequal length, or pandas inputs whose indexes differ. Skips ``None``."""
    given = {name: value for name, value in columns.items() if value is not None}
    for name, value in given.items():
        if isinstance(value, str) or not (getattr(value, "shape", ()) or hasattr(value, "__len__")):
            raise ValueError(
                f"{name} must hold one value per row, not {value!r}. Pass the column itself."
            )
    lengths = {name: n_rows(value) for name, value in given.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"Inputs differ in length: {found} rows. Give one value per row in each.")
    indexes = [(name, value.index) for name, value in given.items() if hasattr(value, "iloc")]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if not index.equals(first):
            pairs = [pair for pair in zip(first, index, strict=True) if pair[0] != pair[1]]
            raise ValueError(
                f"{first_name} and {name} have different pandas indexes ({examples(pairs, 3)}), "
                f"so their rows may not match. Align them with {name}.loc[{first_name}.index], "
                "or pass .to_numpy() if the rows already match by position."
            )


def check_one_label_each(
    participants: Index,
    labels: Array,
    remedy: str = "Give each one label; if it is meant to vary, score rows with aggregate=None.",
) -> None:
    varying = participants.varying(labels)
    if len(varying):
        raise ValueError(
            f"The label varies within the participants {examples(participants.ids[varying])}. "
            + remedy
        )


def as_column(values: Any, name: str) -> Array:
    """Convert a list, array, series or one-column frame to a one-dimensional array."""
    if isinstance(values, list | tuple):
        # np.asarray would unpack tuples and turn [1, "1"] into equal strings.
        column = np.fromiter(values, dtype=object, count=len(values))
        if all(isinstance(value, list | np.ndarray) for value in values):
            column = np.asarray(values)
    else:
        column = np.asarray(values)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(
            f"{name} must hold one value per row, but has shape {column.shape}. Pass one column."
        )
    if len(column) == 0:
        raise ValueError(f"{name} is empty. Pass at least one row.")
    return column


def encode(values: Any, name: str) -> Index:
    """Index a column of ids or labels, refusing missing and ambiguous ones."""
    column = as_column(values, name)
    if column.dtype.kind in "OUST":
        seen: dict[Any, int] = {}
        codes = np.array([seen.setdefault(value, len(seen)) for value in column.tolist()])
        distinct = list(seen)
        _refuse_missing(np.array([_is_missing(value) for value in distinct])[codes], name)
        _refuse_ambiguous(distinct, name)
        ids, ranks = _sort_objects(distinct)
        return Index(ids, ranks[codes])
    _refuse_missing(column != column, name)
    return Index(*np.unique(column, return_inverse=True))


def encode_groups(groups: Any) -> Index:
    if groups is None:
        raise ValueError(
            "groups is missing. Pass the participant id of every row, as in "
            "fit(X, y, groups=participant)."
        )
    return encode(groups, "groups")


def is_continuous(values: Array, max_classes: int) -> bool:
    """Whether distinct labels look like a quantity: numbers that are many, or not whole."""
    if values.dtype.kind not in "iuf" or len(values) <= 2:
        return False
    return len(values) > max_classes or bool(np.any(values % 1))


def _is_missing(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_is_missing, value))
    if isinstance(value, str):
        return value.strip() in _BLANK_TEXT
    # pandas.NA compares to neither True nor False.
    equal = value == value
    return value is None or not isinstance(equal, bool | np.bool_) or not equal


def _refuse_missing(missing: Array, name: str) -> None:
    if missing.any():
        raise ValueError(
            f"{name} has missing values at row positions {examples(np.flatnonzero(missing))}. "
            "Fill them in or drop those rows."
        )


def _spelling(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_spelling, value))
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE).strip().casefold()
    # One number is saved as 7, 007 or 7.0, depending on the program.
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text)


def _refuse_ambiguous(distinct: list[Any], name: str) -> None:
    spellings = defaultdict(list)
    for value in distinct:
        spellings[_spelling(value)].append(value)
    clashes = [tuple(values) for values in spellings.values() if len(values) > 1]
    if clashes:
        raise ValueError(
            f"{name} has ambiguous values that differ only by case, surrounding space, padding or "
            f"type: {examples(clashes)}. If they are the same, spell them alike, for example with "
            ".astype(str).str.normalize('NFKC').str.strip().str.lower(); if not, rename one."
        )


def _sort_objects(distinct: list[Any]) -> tuple[Array, Array]:
    """Return the values sorted, in the narrowest dtype, and the rank of each."""
    try:
        order = sorted(range(len(distinct)), key=distinct.__getitem__)
    except TypeError:  # mixed types
        order = sorted(range(len(distinct)), key=lambda i: repr(distinct[i]))
    ids = np.fromiter((distinct[i] for i in order), dtype=object, count=len(order))
    if all(isinstance(value, numbers.Real | np.bool_) for value in distinct):
        narrow = np.array(ids.tolist())
        if narrow.tolist() == ids.tolist():
            ids = narrow
    return ids, np.argsort(order)
