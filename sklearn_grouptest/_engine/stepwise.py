"""Fitting candidates one training set at a time, each shared prefix only once."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from .._core.cohort import Cohort
from .._core.types import Array
from ..metrics._responses import Need, choose_response, read_outputs
from .delivery import fit_params_for, fit_with_groups
from .folds import Folds
from .inner_splits import Groups
from .kernel import StandIn, Unsupported


@dataclass(frozen=True, eq=False)
class Step:
    estimator: Any
    key: Hashable
    stand_in: StandIn | None = None


@dataclass(frozen=True, eq=False)
class Recipe:
    """How one candidate is fitted."""

    steps: tuple[Step, ...]
    #: The candidate is a single step, fitted with the groups and the fit parameters.
    whole: bool = False
    #: Its first step may receive the array form of a frame.
    takes_array: bool = False
    #: Some step might rely on ``y`` being a Series.
    takes_series: bool = True


@dataclass(frozen=True, eq=False)
class Fit:
    """What is kept of a fitted candidate."""

    #: For each need: the (n_test, k) outputs in ascending row order, and whether they are margins.
    outputs: list[tuple[Array, bool]]
    chosen: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Stepwise:
    cohort: Cohort
    groups: Groups
    fit_params: dict[str, Any]
    #: The array form of a frame, and the memory order of the arrays that slices of the frame give.
    array: Array | None = None
    order: Any = "C"

    def fit_whole(self, estimator: Any, train: Array, y: Array) -> Any:
        """Fit a clone through its own ``fit``, with groups reaching every inner split."""
        groups = self.groups.take(train)
        params = {}
        if self.fit_params:
            ids = groups.participants.per_row()
            params = fit_params_for(self.fit_params, train, y, ids, self.cohort.n_rows)
        X = self.cohort.take(train, train)
        return fit_with_groups(estimator, X, self.cohort.like_y(y, train), groups, params)

    def run(
        self, recipes: dict[int, Recipe], folds: Folds, t: int, needs: Sequence[Need]
    ) -> Iterator[tuple[int, Fit | Exception]]:
        """Fit the numbered candidates on problem t, and give each one's outputs or its error."""
        train, test = folds.train.rows(t), folds.test.rows(t)
        y = folds.y(t, train)

        def read(fitted: Any, X_test: Any) -> Fit:
            responses = [choose_response(fitted, need) for need in needs]
            found = {r: read_outputs(fitted, X_test, r, folds.classes) for r in set(responses)}
            outputs = [(found[r], r == "decision_function") for r in responses]
            return Fit(outputs, chosen_parameters(fitted))

        inputs: dict[tuple[bool, bool], dict[int, Sequence[Step]]] = defaultdict(dict)
        for c, recipe in recipes.items():
            if not recipe.whole:
                inputs[recipe.takes_array, recipe.takes_series][c] = recipe.steps
                continue
            try:
                fitted = self.fit_whole(recipe.steps[0].estimator, train, y)
                yield c, read(fitted, self.cohort.take(test, train))
            except Exception as error:
                yield c, error
        for (takes_array, takes_series), chains in inputs.items():
            if takes_array and self.array is not None:
                X, X_test = (np.asarray(self.array[r], order=self.order) for r in (train, test))
            else:
                X, X_test = self.cohort.take(train, train), self.cohort.take(test, train)
            data = _Data(X, self.cohort.like_y(y, train) if takes_series else y, X_test)
            # As in a whole fit: routing changes how some ensembles draw their rows.
            with config_context(enable_metadata_routing=False):
                fits = list(_descend(chains, data, read))
            yield from fits


@dataclass(frozen=True, eq=False)
class _Data:
    X: Any
    y: Any
    X_test: Any


def _descend(
    chains: dict[int, Sequence[Step]], data: _Data, read: Callable[[Any, Any], Fit]
) -> Iterator[tuple[int, Fit | Exception]]:
    """Fit each distinct first step once, then the rest of the chains that begin with it."""
    branches: dict[Hashable, dict[int, Sequence[Step]]] = defaultdict(dict)
    for c, steps in chains.items():
        branches[steps[0].key, len(steps) == 1][c] = steps
    for number, branch in enumerate(branches.values(), 1):
        step, *later = next(iter(branch.values()))
        # A step may write into its input, which the next branch still needs.
        own = (lambda: data) if number == len(branches) else (lambda: _copied(data))
        outcome: Any
        try:
            outcome = _transform(step, data, own) if later else _predict(step, data, own, read)
        except Exception as error:
            outcome = error
        if isinstance(outcome, _Data):
            yield from _descend({c: steps[1:] for c, steps in branch.items()}, outcome, read)
        else:
            yield from ((c, outcome) for c in branch)


def _transform(step: Step, data: _Data, own: Callable[[], _Data]) -> _Data:
    with suppress(Unsupported):
        fitted, X, X_test = _fit_stand_in(step, data)
        return _Data(fitted.transform(X), data.y, fitted.transform(X_test))
    data, estimator = own(), clone(step.estimator)
    if not hasattr(estimator, "transform"):
        X, y = estimator.fit_resample(data.X, data.y)
        return _Data(X, y, data.X_test)
    if hasattr(estimator, "fit_transform"):
        X = estimator.fit_transform(data.X, data.y)
    else:
        X = estimator.fit(data.X, data.y).transform(data.X)
    return _Data(X, data.y, estimator.transform(data.X_test))


def _predict(
    step: Step, data: _Data, own: Callable[[], _Data], read: Callable[[Any, Any], Fit]
) -> Fit:
    with suppress(Unsupported):
        fitted, _, X_test = _fit_stand_in(step, data)
        return read(fitted, X_test)
    data, estimator = own(), clone(step.estimator)
    estimator.fit(data.X, data.y)
    return read(estimator, data.X_test)


def _fit_stand_in(step: Step, data: _Data) -> tuple[Any, Array, Array]:
    X, X_test = data.X, data.X_test
    dense = isinstance(X, np.ndarray) and isinstance(X_test, np.ndarray) and X.ndim == 2
    if step.stand_in is None or not dense or X.shape[1] == 0:
        raise Unsupported
    if X.dtype.kind in "biu" and not hasattr(step.estimator, "transform"):
        X, X_test = X.astype(float), X_test.astype(float)
    if X.dtype not in (np.float32, np.float64):
        raise Unsupported
    return step.stand_in.fit(X, np.asarray(data.y)), X, X_test


def _copied(data: _Data) -> _Data:
    return _Data(*(copy.deepcopy(part) for part in (data.X, data.y, data.X_test)))


def chosen_parameters(fitted: Any) -> dict[str, Any]:
    """What the searches in a fitted estimator chose, under ``set_params`` names."""
    if isinstance(fitted, Pipeline):
        return {
            f"{name}__{key}": value
            for name, step in fitted.steps
            for key, value in chosen_parameters(step).items()
        }
    return dict(getattr(fitted, "best_params_", {}))
