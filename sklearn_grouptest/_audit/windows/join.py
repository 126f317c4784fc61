"""Two models' prediction tables, matched window by window."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.checks import check_aligned, check_choice, encode, examples
from ..._core.index import Index
from ..._core.types import Array
from .predictions import check_folds
from .timeline import Timeline, as_times, share_codes, ticks

_KEY_COLUMNS = ("subject", "session", "start", "stop", "y_true", "fold")
_LENGTH_TOLERANCE = 0.05


def join_predictions(
    table_a: Any,
    table_b: Any,
    *,
    predictions: str | tuple[str, str] = "prediction",
    columns: Mapping[str, str | None] | None = None,
) -> dict[str, Any]:
    """Match two prediction tables on subject, session and start, in any row order.

    Parameters
    ----------
    table_a, table_b : DataFrame or dict of columns
        A row per window, with columns ``subject``, ``session``, ``start``, ``stop`` (exclusive),
        ``y_true``, the prediction and, optionally, the test ``fold``.
    predictions : str or (str, str), default="prediction"
        The column of predictions, or its name in each table.
    columns : dict, default=None
        Other names for the columns, such as ``{"subject": "patient"}``. Map ``"session"`` to
        ``None`` for one recording per subject, and ``"fold"`` to ``None`` to ignore folds.

    Returns
    -------
    dict
        The arguments of :func:`audit_windows`, sorted by subject, session and start.

    Raises
    ------
    ValueError
        For duplicate or unmatched windows, invalid boundaries, labels, stops or folds that
        disagree, and a subject in several test folds.

    Examples
    --------
    >>> from sklearn_grouptest import join_predictions
    >>> keys = {"subject": ["s1", "s1"], "session": [1, 1], "y_true": ["sit", "sit"]}
    >>> a = keys | {"start": [0, 5], "stop": [10, 15], "prediction": ["sit", "sit"]}
    >>> b = keys | {"start": [5, 0], "stop": [15, 10], "prediction": ["sit", "walk"]}
    >>> joined = join_predictions(a, b)
    >>> joined["pred_b"].tolist(), joined["window_length"]
    (['walk', 'sit'], 10)
    """
    renamed = dict(columns or {})
    for role in renamed:
        check_choice("A key of columns", role, _KEY_COLUMNS)
    pair = (predictions, predictions) if isinstance(predictions, str) else predictions
    if len(pair) != 2:
        raise ValueError(f"predictions must be a column name or two, not {predictions!r}.")
    a = _read(table_a, "table_a", renamed | {"prediction": pair[0]})
    b = _read(table_b, "table_b", renamed | {"prediction": pair[1]})
    types = {str(times.dtype) for times in (a.starts, a.stops, b.starts, b.stops)}
    if len(types) > 1 and types != {"int64", "float64"}:
        raise ValueError(
            f"The start and stop columns mix {examples(sorted(types))}. Convert them to one type."
        )
    both = Timeline.sort(
        _stack(a, b, "subject"), _stack(a, b, "session"), np.concatenate([a.starts, b.starts])
    )
    rows_a, rows_b = _match(both, len(a.starts))

    agreed = {"stop": np.concatenate([a.stops, b.stops])}
    shared = [role for role in ("y_true", "fold") if role in a.ids and role in b.ids]
    agreed |= {role: _stack(a, b, role).codes for role in shared}
    for role, values in agreed.items():
        if len(differ := np.flatnonzero(values[rows_a] != values[len(a.starts) + rows_b])):
            raise ValueError(
                f"The tables disagree on {role} at {both.name_rows(2 * differ)}. Both models must "
                "be tested on the same windows, labels and folds."
            )
    joined = {
        "y_true": a.ids["y_true"].per_row()[rows_a],
        "pred_a": a.ids["prediction"].per_row()[rows_a],
        "pred_b": b.ids["prediction"].per_row()[rows_b],
        "subjects": a.ids["subject"].per_row()[rows_a],
        "sessions": a.ids["session"].per_row()[rows_a],
        "starts": a.starts[rows_a],
        "window_length": _window_length(both, agreed["stop"][both.order]),
    }
    for table, rows in [(a, rows_a), (b, rows_b)]:
        if "fold" in table.ids:
            check_folds(table.ids["subject"], table.ids["fold"])
            joined["folds"] = table.ids["fold"].per_row()[rows]
    return joined


@dataclass(frozen=True)
class _Table:
    ids: dict[str, Index]
    starts: Array
    stops: Array


def _read(table: Any, name: str, renamed: Mapping[str, str | None]) -> _Table:
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise ValueError(
            f"{name} must be a data frame or a dict of columns, not {type(table).__name__}."
        )
    present = list(getattr(table, "columns", table))
    defaults = {role: role for role in _KEY_COLUMNS if role != "fold" or role in present}
    names = {
        role: column
        for role, column in {**defaults, **renamed}.items()
        if column is not None or role not in ("session", "fold")
    }
    if absent := [column for column in names.values() if column not in present]:
        raise ValueError(
            f"{name} has no column {examples(absent, 7)}; it has {examples(present, 12)}. Give "
            "your names in predictions= and in columns={'subject': ..., ...}."
        )
    values = {role: table[column] for role, column in names.items()}
    check_aligned(**values)
    starts, stops = (as_times(values.pop(role), f"{role} of {name}") for role in ("start", "stop"))
    values.setdefault("session", np.zeros(len(starts), dtype=int))
    ids = {role: encode(column, f"{role} of {name}") for role, column in values.items()}
    return _Table(ids, starts, stops)


def _stack(a: _Table, b: _Table, role: str) -> Index:
    ids, codes = share_codes(**{f"{role} of table_a": a.ids[role], "table_b": b.ids[role]})
    return Index(ids, np.concatenate(codes))


def _match(both: Timeline, n_a: int) -> tuple[Array, Array]:
    """Each table's rows in sorted order. The sort is stable, so a match is an A row, then a B."""
    from_b = both.order >= n_a
    repeats = both.steps() == 0
    tables = {"table_a": ~from_b, "table_b": from_b}
    for name, own in tables.items():
        if len(rows := np.flatnonzero(repeats & own & np.roll(own, 1))):
            raise ValueError(
                f"{name} has duplicate windows at {both.name_rows(rows)}. Keep one prediction per "
                "window; if these are different recordings, give each its own session."
            )
    alone = ~repeats & ~np.roll(repeats, -1)
    missing = [
        f"{name} is missing windows at {both.name_rows(rows)}."
        for name, own in tables.items()
        if len(rows := np.flatnonzero(alone & ~own))
    ]
    if missing:
        raise ValueError(" ".join([*missing, "Predict the same windows with both models."]))
    return both.order[::2], both.order[1::2] - n_a


def _window_length(both: Timeline, stops: Array) -> Any:
    lengths = stops - both.times
    spans = ticks(lengths)
    usual = np.argpartition(spans, len(spans) // 2)[len(spans) // 2]
    # Clock jitter changes the length a little; a short last window changes it a lot.
    invalid = (spans <= 0) | (np.abs(spans - spans[usual]) > _LENGTH_TOLERANCE * spans[usual])
    if len(rows := 2 * np.flatnonzero(invalid[::2])):
        raise ValueError(
            f"Invalid boundaries at {both.name_rows(rows)}: stop minus start is "
            f"{lengths[rows[0]]} at the first, and usually {lengths[usual]}. Windows must have one "
            "positive length; correct or drop the others."
        )
    return lengths[usual] if lengths.dtype.kind == "m" else lengths[usual].item()
