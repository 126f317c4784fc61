"""How a child, a scorer or a splitter learns which of its parent's rows it has been handed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.metadata_routing import MetadataRequest, MetadataRouter, MethodMapping

from ..._core.checks import n_rows
from ..._core.types import Array
from ..inner_splits import Groups, inner_splits
from .failures import Refusal
from .fit_params import fit_params_for
from .needs import invents_rows, split_after_sampler

#: The fit and score parameter in which row numbers travel, sliced by scikit-learn along with X.
ROWS = "grouptest_rows"


@dataclass(eq=False)
class Source:
    """The rows of one node during one fit.

    A node that is known to keep its rows, or to slice ``ROWS``, needs only ``groups``. For any
    other, ``X`` and ``y`` are kept so that rows can be recognised by their values.
    """

    owner: str
    groups: Groups
    X: Any = None
    y: Any = None
    #: Whether rows of the same number and labels may be taken for the same rows, transformed.
    may_transform: bool = True
    #: The sets into which the node has been told to split.
    known_sets: list[Array] = field(default_factory=list)
    #: The sampler after which the rows have no participants.
    lost_at: Any = None
    #: For each sampler so far, the number of rows that it got and those that it picked.
    picks: list[tuple[int, Array]] = field(default_factory=list)

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        return self

    def groups_of(self, receiver: Any, X: Any, y: Any, params: dict[str, Any]) -> Groups:
        """The groups of the rows ``X``, which the node has handed on with ``params``."""
        if self.lost_at is not None:
            raise Refusal(split_after_sampler(self.lost_at, receiver))
        n_given, n_own = n_rows(X), len(self.groups.participants.codes)
        rows = params.get(ROWS)
        if rows is None and params.get("groups") is not None:
            rows = self._rows_of_ids(params["groups"])
        if rows is None and self.X is None and n_given == n_own:
            return self.groups
        if rows is None and self.X is not None:
            rows = self._recognise(X, y)
        if rows is None or len(rows) != n_given:
            raise Refusal(
                f"{self.owner} hands {type(receiver).__name__} {n_given} rows that cannot be "
                f"traced to its own {n_own}, so their participants are not known. Move the inner "
                f"split outside {self.owner}, or give its fit a groups argument that it slices "
                "and passes on."
            )
        return self.groups.take(np.asarray(rows))

    def follow(self, sampler: Any, X: Any, X_resampled: Any) -> None:
        """Keep up with a sampler in a pipeline."""
        if self.lost_at is not None:
            return
        rows = getattr(sampler, "sample_indices_", None)
        if rows is None and not invents_rows(sampler):
            rows = match_rows(row_keys(X), row_keys(X_resampled), self.groups)
        if rows is None or len(rows) != n_rows(X_resampled):
            self.lost_at = sampler
        else:
            self.groups = self.groups.take(np.asarray(rows))
            self.picks.append((n_rows(X), np.asarray(rows)))

    def resampled(self, params: dict[str, Any]) -> dict[str, Any]:
        """Make per-row fit parameters follow the rows that samplers have picked."""
        for n_before, rows in self.picks if self.lost_at is None else []:
            params = fit_params_for(params, rows, None, None, n_before)
        return params

    def _rows_of_ids(self, ids: Any) -> Array | None:
        """Any row of a participant stands for all of them."""
        participants = self.groups.participants
        first = dict(zip(participants.ids.tolist(), participants.first_rows, strict=True))
        rows = np.array([first.get(id_, -1) for id_ in ids])
        return None if (rows < 0).any() else rows

    @cached_property
    def _keys(self) -> list[Any]:
        return row_keys(self.X)

    def _recognise(self, X: Any, y: Any) -> Array | None:
        everything = np.arange(n_rows(self.X))
        if X is self.X:
            return everything
        own, given = self._keys, row_keys(X)
        if own == given:
            return everything
        codes = self.groups.participants.codes
        matches = [rows for rows in self.known_sets if [own[row] for row in rows] == given]
        if matches and all(np.array_equal(codes[rows], codes[matches[0]]) for rows in matches):
            return matches[0]
        if set(given) <= set(own):
            return match_rows(own, given, self.groups)
        return everything if self.may_transform and _same_labels(self.y, y) else None


def row_keys(X: Any) -> list[Any]:
    """One hashable value a row, equal for equal rows whatever their container."""
    if sparse.issparse(X):
        matrix = sparse.csr_array(X, dtype=float).sorted_indices()
        cuts = matrix.indptr[1:-1]
        parts = zip(np.split(matrix.indices, cuts), np.split(matrix.data, cuts), strict=True)
        return [(columns.astype(int).tobytes(), values.tobytes()) for columns, values in parts]
    # As an array of text, every row would be padded to the longest.
    is_text = isinstance(X, list) and isinstance(X[0], str)
    array = np.asarray(X, dtype=object if is_text else None).reshape(n_rows(X), -1)
    if array.dtype.kind in "biuf":
        return [row.tobytes() for row in array.astype(float)]
    return [repr(row) for row in array.tolist()]


def match_rows(own: list[Any], given: list[Any], groups: Groups) -> Array | None:
    """Find each given row; None if one is new, or could belong to two participants."""
    codes = groups.participants.codes
    found: dict[Any, int] = {}
    for row, key in enumerate(own):
        first = found.setdefault(key, row)
        if first >= 0 and codes[first] != codes[row]:
            found[key] = -1
    rows = np.array([found.get(key, -1) for key in given])
    return None if (rows < 0).any() else rows


def _same_labels(first: Any, second: Any) -> bool:
    """Whether two columns are equal but for the names of their values."""
    if first is None or second is None or np.size(first) != np.size(second):
        return False
    first, second = np.ravel(first).tolist(), np.ravel(second).tolist()
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


class Splits:
    """Takes the place of a node's ``cv``: as a splitter, or as a list of splits."""

    def __init__(self, cv: Any, X: Any, y: Any, source: Source):
        self._splits = inner_splits(cv, X, y, source.groups)
        self._cv, self._n_rows, self._source = cv, n_rows(X), source
        self.was_read = False
        if source.X is not None:
            source.known_sets += [rows for split in self._splits for rows in split]

    def __deepcopy__(self, memo: dict[int, Any]) -> Splits:
        return self

    def __repr__(self) -> str:
        return f"<{len(self)} splits from cv={self._cv!r}>"

    def __len__(self) -> int:
        return len(self._splits)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        self.was_read = True
        return iter(self._splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self) if X is None else len(list(self.split(X, y, groups)))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        if n_rows(X) == self._n_rows:
            return iter(self)
        # The node splits a subsample of its rows.
        self.was_read = True
        subset = self._source.groups_of(self._cv, X, y, {"groups": groups})
        return iter(inner_splits(self._cv, X, y, subset))


def requesting(method: str, names: Iterable[str]) -> MetadataRequest:
    request = MetadataRequest(owner="sklearn_grouptest")
    for name in names:
        getattr(request, method).add_request(param=name, alias=True)
    return request


def requested(receiver: Any, method: str, params: dict[str, Any]) -> dict[str, Any]:
    """Those of ``params`` that the user's own requests send to ``receiver``, under its names."""
    mapping = MethodMapping().add(caller=method, callee=method)
    router = MetadataRouter(owner="sklearn_grouptest").add(to=receiver, method_mapping=mapping)
    return dict(router.route_params(caller=method, params=params)["to"][method])
