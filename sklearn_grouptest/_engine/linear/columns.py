"""What column subsets, imputers and scalers do to each column, read from the unfitted steps."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ..._core.types import Array
from .. import rules
from ..kernel import Unsupported


@dataclass(frozen=True, eq=False)
class Columns:
    """Column j is ``X[:, source[j]]``, imputed, then centred and scaled. Every field is (p,)."""

    source: Array
    #: The imputer's strategy, or "" without one.
    strategy: Array
    #: What a constant imputer fills in, or any imputer into an empty column that it keeps.
    fill: Array
    keep_empty: Array
    centred: Array
    scaled: Array

    @classmethod
    def untouched(cls, n_features: int) -> Columns:
        no = np.zeros(n_features, dtype=bool)
        return cls(np.arange(n_features), np.full(n_features, ""), np.zeros(n_features), no, no, no)

    @classmethod
    def join(cls, parts: Sequence[Columns]) -> Columns:
        return cls(*map(np.concatenate, zip(*(part._arrays() for part in parts), strict=True)))

    def _arrays(self) -> list[Array]:
        return [getattr(self, field.name) for field in fields(self)]

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, positions: Array) -> Columns:
        return Columns(*(array[positions] for array in self._arrays()))

    @cached_property
    def key(self) -> bytes:
        """Equal for candidates that can share their preprocessing."""
        return b"".join(array.tobytes() for array in self._arrays())


def scaler_settings(step: StandardScaler) -> dict[str, Any]:
    return rules.read(step, copy=rules.flag, with_mean=rules.flag, with_std=rules.flag)


def imputer_settings(step: SimpleImputer) -> dict[str, Any]:
    return rules.read(
        step,
        add_indicator=rules.one_of(False),
        copy=rules.flag,
        fill_value=rules.either(rules.one_of(None), rules.number),
        keep_empty_features=rules.flag,
        missing_values=lambda value: isinstance(value, float) and bool(np.isnan(value)),
        strategy=rules.one_of("mean", "median", "constant"),
    )


def after(step: Any, columns: Columns, names: Sequence[Any] | None) -> Columns:
    """The columns that leave ``step``; ``names`` are those of the columns that enter it."""
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return columns
    if type(step) is StandardScaler:
        return _after_scaler(step, columns)
    if type(step) is SimpleImputer:
        return _after_imputer(step, columns)
    if type(step) is ColumnTransformer:
        return _after_column_transformer(step, columns, names)
    if type(step) is Pipeline:
        unset = rules.one_of(None, False)
        rules.read(step, steps=rules.anything, memory=unset, transform_input=unset, verbose=unset)
        for _, inner in step.steps:
            columns, names = after(inner, columns, names), None
        return columns
    raise Unsupported(f"no linear kernel for {type(step).__name__}")


def _after_scaler(step: StandardScaler, columns: Columns) -> Columns:
    params = scaler_settings(step)
    return replace(
        columns,
        centred=columns.centred | params["with_mean"],
        scaled=columns.scaled | params["with_std"],
    )


def _after_imputer(step: SimpleImputer, columns: Columns) -> Columns:
    params = imputer_settings(step)
    if (columns.centred | columns.scaled | (columns.strategy != "")).any():
        raise Unsupported("no kernel for an imputer after a scaler or another imputer")
    fill = (params["fill_value"] or 0) if params["strategy"] == "constant" else 0
    return replace(
        columns,
        strategy=np.full(len(columns), params["strategy"]),
        fill=np.full(len(columns), float(fill)),
        keep_empty=np.full(len(columns), params["keep_empty_features"]),
    )


def _after_column_transformer(
    step: ColumnTransformer, columns: Columns, names: Sequence[Any] | None
) -> Columns:
    rules.read(
        step,
        force_int_remainder_cols=rules.one_of("deprecated"),
        n_jobs=rules.anything,
        remainder=lambda value: value is not None,
        sparse_threshold=rules.fraction,
        transformer_weights=rules.one_of(None),
        transformers=lambda value: all(len(entry) == 3 and entry[1] is not None for entry in value),
        verbose=rules.one_of(False),
        verbose_feature_names_out=rules.anything,
    )
    if (~columns.keep_empty & (columns.strategy != "")).any():
        raise Unsupported(
            "no kernel for a ColumnTransformer after an imputer that may drop columns"
        )
    branches = [
        (inner, _positions(key, len(columns), names)) for _, inner, key in step.transformers
    ]
    unused = np.ones(len(columns), dtype=bool)
    for _, positions in branches:
        unused[positions] = False
    parts = [
        after(inner, columns[positions], None if names is None else [names[j] for j in positions])
        for inner, positions in [*branches, (step.remainder, np.flatnonzero(unused))]
        if len(positions) and not (isinstance(inner, str) and inner == "drop")
    ]
    if not parts:
        raise Unsupported("the ColumnTransformer keeps no column")
    return Columns.join(parts)


def _positions(key: Any, n_columns: int, names: Sequence[Any] | None) -> Array:
    """The positions that a ColumnTransformer's ``key`` selects."""
    named = names is not None and all(isinstance(name, str) for name in names)
    place = {name: j for j, name in enumerate(names)} if names is not None and named else {}
    if len(place) != n_columns:
        place = {}
    everything = np.arange(n_columns)
    try:
        if type(key) is make_column_selector:
            if place and key.dtype_include is None and key.dtype_exclude is None:
                return everything[[bool(re.search(key.pattern or "", name)) for name in place]]
        elif isinstance(key, slice):
            if not isinstance(key.start, str) and not isinstance(key.stop, str):
                return everything[key]
            if key.step is None:
                # A slice of names includes its end.
                start = 0 if key.start is None else place[key.start]
                return everything[start : None if key.stop is None else place[key.stop] + 1]
        elif np.ndim(key) == 1:
            if all(isinstance(item, str) for item in key):
                return np.array([place[name] for name in key], dtype=np.intp)
            return everything[np.asarray(key)]
    except (IndexError, KeyError, TypeError, ValueError, re.error):
        pass
    raise Unsupported(f"no kernel for the column selection {key!r}")
