"""The kernel itself: it reads candidates, and shares work among them in bounded chunks."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from ..._core.index import Index
from ..._core.types import Array
from ..folds import Folds
from ..kernel import Response, Shape, Unsupported
from .columns import Columns, after
from .design import Design
from .discriminant import DiscriminantModel
from .logistic import LogisticModel
from .model import Model
from .naive_bayes import NaiveBayesModel
from .pca import Projection
from .ridge import RidgeModel
from .scaled import ScaledDesign, scaled_design
from .selection import Selection
from .table import Table, slices

_MODELS: dict[type, Callable[[Any, Shape], Model]] = {
    GaussianNB: NaiveBayesModel,
    LinearDiscriminantAnalysis: DiscriminantModel,
    LogisticRegression: LogisticModel,
    Ridge: RidgeModel,
    RidgeClassifier: RidgeModel,
}
_REDUCERS: dict[type, type[Selection] | type[Projection]] = {
    PCA: Projection,
    SelectKBest: Selection,
}
#: Floats of working memory for one chunk of problems, and of tables kept between calls.
_CHUNK_FLOATS, _TABLE_FLOATS = 2**23, 2**25
_MAX_CHUNK = 1024

_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False)
class Candidate:
    columns: Columns
    reducer: Selection | Projection | None
    model: Model


def _grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


class LinearKernel:
    """Column subsets, imputing, scaling, one selection or projection, and a linear model.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        The user's data in its own dtype. It is never written to.
    columns : sequence or None
        The column names, if the data came as a frame.
    shape : Shape
        The sizes of the data.
    """

    def __init__(self, X: Array, columns: Sequence[Any] | None, shape: Shape) -> None:
        self._X, self._shape = X, shape
        self._names = None if columns is None else list(columns)
        self._tables: dict[tuple[bytes, int], Table] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_tables": {}}

    def add(self, steps: Sequence[Any]) -> tuple[Candidate, str]:
        """Accept a candidate's unfitted steps, giving a handle and a name; or raise Unsupported."""
        *transformers, final = steps
        if type(final) not in _MODELS:
            raise Unsupported(f"no linear kernel for {type(final).__name__}")
        if is_classifier(final) and self._shape.n_classes < 2:
            raise Unsupported(f"{type(final).__name__} needs classes")
        model = _MODELS[type(final)](final, self._shape)
        columns, names = Columns.untouched(self._X.shape[1]), self._names
        reducer: Selection | Projection | None = None
        for step in transformers:
            if reducer is None and type(step) in _REDUCERS:
                reducer = _REDUCERS[type(step)].of(step, columns, self._shape)
                self._check_precision(reducer, columns)
            elif reducer is None or (type(reducer), type(step)) == (Selection, StandardScaler):
                # F scores ignore the scale, so scaling may as well come before selection.
                columns, names = after(step, columns, names), None
            else:
                raise Unsupported(f"no kernel for {type(step).__name__} after {reducer.name}")
        self._check_values(columns)
        name = model.name if reducer is None else f"{reducer.name} + {model.name}"
        return Candidate(columns, reducer, model), name

    def _check_precision(self, reducer: Selection | Projection, columns: Columns) -> None:
        converted = (columns.centred | columns.scaled).any()
        if isinstance(reducer, Selection) and self._X.itemsize < 8 and not converted:
            raise Unsupported(f"f_classif scores {self._X.dtype} data in single precision")

    def _check_values(self, columns: Columns) -> None:
        dtype = self._X.dtype
        if dtype != np.float64 and dtype.kind not in "iu":
            raise Unsupported(f"the linear kernels need float64 or integer data, not {dtype}")
        if dtype.kind != "f" and (columns.strategy == "constant").any():
            raise Unsupported("no kernel for a constant imputer on integer data")
        missing, infinite = self._flaws[:, columns.source]
        if infinite.any() or (missing & (columns.strategy == "")).any():
            raise Unsupported("X has infinite values, or missing ones that no imputer fills")

    @cached_property
    def _flaws(self) -> Array:
        """(2, n_features) whether a column holds NaN, and infinity."""
        return np.stack([np.isnan(self._X).any(axis=0), np.isinf(self._X).any(axis=0)])

    def _table(self, columns: Columns, units: Index) -> Table:
        key = (columns.source.tobytes(), len(units))
        table = self._tables.get(key)
        if table is None or not np.array_equal(table.units.codes, units.codes):
            full = sum(kept.basis.size for kept in self._tables.values()) > _TABLE_FLOATS
            table = Table(self._X, columns.source, units)
            # Replaced, never changed in place: threads may share the kernel.
            self._tables = {**({} if full else self._tables), key: table}
        return table

    def estimate(
        self, handles: Sequence[Candidate], folds: Folds, response: Response
    ) -> list[tuple[Array, Array]]:
        """Return ``(outputs, error)`` for each handle, as ``BatchKernel`` describes them.

        Only logistic fits have errors between 0 and infinity: those so long that rounding grows, or
        that ``max_iter`` ends. The error is then a measured estimate, and no strict bound.
        """
        return self._run(handles, folds, response, by_unit=False)

    def unit_means(
        self, handles: Sequence[Candidate], folds: Folds, response: Response
    ) -> list[Array] | None:
        """Return each handle's (T, n_units, k) mean outputs, as ``BatchKernel`` describes them."""
        affine = response == "decision_function" or folds.classes is None
        for each in handles:
            if not affine or each.reducer is not None or not isinstance(each.model, RidgeModel):
                return None
            if self._table(each.columns, folds.units).unit_means is None:
                return None
        means, errors = zip(*self._run(handles, folds, response, by_unit=True), strict=True)
        return None if np.any(errors) else list(means)

    def _run(
        self, handles: Sequence[Candidate], folds: Folds, response: Response, by_unit: bool
    ) -> list[tuple[Array, Array]]:
        chunks = defaultdict(list)
        # Whatever overflows or is undefined ends as a declined problem.
        with np.errstate(all="ignore"):
            for sharing in _grouped(dict.fromkeys(handles), lambda each: each.columns.key):
                columns = sharing[0].columns
                table = self._table(columns, folds.units)
                test_rows = np.empty((len(folds), 0), dtype=np.intp)
                if not by_unit:
                    test_rows = table.representatives[folds.test.padded]
                for part in slices(len(folds), _chunk_size(sharing, table)):
                    design = scaled_design(table, columns, folds[part], test_rows[part])
                    design = replace(design, by_unit=by_unit)
                    for candidate, result in _predict_chunk(sharing, design, response):
                        chunks[candidate].append(result)
        return [_join(chunks[candidate]) for candidate in handles]


def _chunk_size(candidates: Sequence[Candidate], table: Table) -> int:
    """How many problems fit in the working memory."""
    shared, largest = 12 * (table.basis.shape[1] + len(table.units)), 0
    for group in _grouped(candidates, lambda candidate: candidate.reducer):
        reducer = group[0].reducer
        n_features, floats = reducer.size(table.n_rows) if reducer else (table.n_columns, 0)
        shared += floats
        largest = max(largest, sum(each.model.floats(n_features, table.n_rows) for each in group))
    return min(_CHUNK_FLOATS // (shared + largest), _MAX_CHUNK)


def _designs(
    candidates: Sequence[Candidate], design: ScaledDesign
) -> Iterator[tuple[list[Candidate], Design]]:
    """Each distinct design, with the candidates that share it."""
    for same_kind in _grouped(candidates, lambda each: each.reducer and each.reducer.name):
        groups = _grouped(same_kind, lambda candidate: candidate.reducer)
        reducers: list[Any] = [group[0].reducer for group in groups]
        designs = [design] if reducers[0] is None else reducers[0].designs(reducers, design)
        yield from zip(groups, designs, strict=True)


def _predict_chunk(
    candidates: Sequence[Candidate], scaled: ScaledDesign, response: Response
) -> Iterator[tuple[Candidate, tuple[Array, Array]]]:
    for sharing, design in _designs(candidates, scaled):
        for family in _grouped(sharing, lambda each: (type(each.model), each.model.family)):
            models = [candidate.model for candidate in family]
            outputs, error = models[0].predict(models, design, response)
            declined = design.declined | ~np.isfinite(outputs.sum(axis=(1, 3)) + error)
            outputs = outputs.transpose(0, 2, 3, 1)  # (C, T, width, k)
            outputs[declined], error[declined] = 0, np.inf
            yield from zip(family, zip(outputs, error, strict=True), strict=True)


def _join(parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    if len(parts) == 1:
        return parts[0]
    outputs, errors = zip(*parts, strict=True)
    return np.concatenate(outputs), np.concatenate(errors)
