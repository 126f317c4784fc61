"""The user's data, checked once."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import _safe_indexing, indexable

from .checks import check_aligned, encode, encode_groups, examples
from .index import Index
from .levels import ids_from_index
from .types import Array


@dataclass(frozen=True, eq=False)
class Cohort:
    """Rows, who they belong to, and their observed labels."""

    X: Any
    participants: Index
    #: The higher unit that ``split_groups=`` holds out, if any.
    split: Index | None
    #: The user's sorted labels, or None for regression.
    classes: Array | None
    #: What carries a label: ``participants`` itself, or single rows where labels vary within them.
    units: Index
    #: (n_units,) indexes into ``classes``, or float64 targets
    labels: Array
    #: Whether X is a precomputed kernel, whose columns are rows too.
    pairwise: bool = False
    #: ``y``, if it was a pandas Series.
    series: Any = None

    @classmethod
    def check(
        cls,
        X: Any,
        y: Any,
        groups: Any,
        split_groups: Any = None,
        *,
        classification: bool,
        pairwise: bool = False,
    ) -> Cohort:
        if y is None:
            raise ValueError("The analysis requires y to be passed, but the target y is None.")
        groups = ids_from_index(None, y, X) if groups is None else groups
        participants = encode_groups(groups)
        X, y = (_as_sized(data) for data in (X, y))
        check_aligned(X=X, y=y, groups=groups, split_groups=split_groups)
        (X,) = indexable(X)
        if pairwise and (not hasattr(X, "shape") or X.shape[0] != X.shape[1]):
            raise ValueError("A precomputed kernel must be a square array over all the rows.")
        target = encode(y, "y")
        if len(target) < 2:
            raise ValueError(
                f"y holds only one class, {examples(target.ids)}. At least two are needed."
            )
        _check_kind(y, target, classification)
        labels = target.codes if classification else _as_numbers(target)
        units = participants
        if len(participants.varying(target.codes)):
            units = Index.of_rows(len(labels))
        return cls(
            X,
            participants,
            None if split_groups is None else nesting(split_groups, "split_groups", participants),
            target.ids if classification else None,
            units,
            labels[units.first_rows],
            pairwise,
            y if hasattr(y, "iloc") and y.ndim == 1 else None,
        )

    @property
    def n_rows(self) -> int:
        return len(self.participants.codes)

    @property
    def one_label_each(self) -> bool:
        return self.units is self.participants

    @property
    def row_labels(self) -> Array:
        return self.labels[self.units.codes]

    def spelled(self, labels: Array) -> Array:
        """Class indexes as the user's labels."""
        return labels if self.classes is None else self.classes[labels]

    def take(self, rows: Array, train: Array) -> Any:
        """The rows of X that a model trained on the rows ``train`` receives."""
        X = self.X[rows] if isinstance(self.X, np.ndarray) else _safe_indexing(self.X, rows)
        if hasattr(X, "iloc") and len(rows) == self.n_rows:
            X = X.copy()  # pandas gives a view of all the rows, and a step may write into it
        return _safe_indexing(X, train, axis=1) if self.pairwise else X

    def like_y(self, values: Array, rows: Array) -> Any:
        """Labels in the user's container, for estimators that rely on it."""
        if self.series is None:
            return values
        return type(self.series)(values, index=self.series.index[rows], name=self.series.name)


def nesting(values: Any, name: str, participants: Index) -> Index:
    """Index a column, such as the site, that must be constant within each participant."""
    index = encode(values, name)
    divided = participants.varying(index.codes)
    if len(divided):
        raise ValueError(
            f"{name} varies within the participants {examples(participants.ids[divided])}. Give "
            "each participant one value; if ids restart in each site, combine the two into one id."
        )
    return index


def _as_sized(data: Any) -> Any:
    sized = hasattr(data, "shape") or hasattr(data, "__len__")
    return data if sized else np.asarray(data)


def _check_kind(y: Any, target: Index, classification: bool) -> None:
    if len(getattr(y, "shape", ())) == 2:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. Pass the column alone.",
            DataConversionWarning,
            stacklevel=2,
        )
    if target.ids.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold labels or real numbers.")
    if classification and target.ids.dtype.kind == "f" and np.any(target.ids % 1):
        raise ValueError(
            f"Unknown label type: y is continuous ({examples(target.ids)}), which scikit-learn's "
            "classifiers refuse. Use a regressor, or give the classes whole numbers or names."
        )


def _as_numbers(target: Index) -> Array:
    if target.ids.dtype.kind not in "biuf" or not np.isfinite(target.ids).all():
        raise ValueError(
            f"A regression needs finite numbers in y, not {examples(target.ids[::-1])}. "
            "Convert the column, or use a classifier."
        )
    return target.per_row().astype(float)
