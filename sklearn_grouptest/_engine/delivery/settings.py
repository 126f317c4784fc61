"""Clones with a setting changed at every depth: seeds and numbers of jobs."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from ..._core.seeds import child_seed
from ..inner_splits import is_unseeded
from .tree import GRID_NAMES, is_estimator, is_frozen, is_kind

# Other names under which XGBoost, LightGBM and CatBoost take the same setting.
_SEED_ALIASES = ("seed", "random_seed")
_JOB_NAMES = ("n_jobs", "nthread", "num_threads", "thread_count")

#: (owner, parameter name, value, path) to the new value. The owner is None in a grid.
Rule = Callable[[Any, str, Any, str], Any]


def seeded(estimator: Any, seed: int) -> Any:
    """A clone in which everything random and unseeded has a seed of its own.

    Seeds follow from the place in the estimator, and the candidates of a grid share theirs.
    """

    def rule(owner: Any, name: str, value: Any, path: str) -> Any:
        if name == "study" and value is not None:
            _refuse_shared_study(value)
        if name == "random_state" and value is None:
            params = {} if owner is None else owner.get_params(deep=False)
            if all(params.get(alias) is None for alias in _SEED_ALIASES):
                return child_seed(seed, path)
        elif is_unseeded(value):
            value = copy.deepcopy(value)
            value.random_state = child_seed(seed, path)
        elif name == "score_func" and _is_unseeded_function(value):
            return functools.partial(value, random_state=child_seed(seed, path))
        return value

    return _Rewriter(rule).estimator(clone(estimator), "estimator")


def single_threaded(estimator: Any) -> Any:
    """A clone that starts no jobs of its own."""

    def rule(owner: Any, name: str, value: Any, path: str) -> Any:
        # LogisticRegression ignores n_jobs, and warns when it is set.
        ignored = is_kind(owner, "LogisticRegression") and not hasattr(owner, "cv")
        if name not in _JOB_NAMES or (value is None and (ignored or name != "n_jobs")):
            return value
        return 1

    return _Rewriter(rule).estimator(clone(estimator), "estimator")


def _is_unseeded_function(value: Any) -> bool:
    """Such as ``mutual_info_classif``, which would draw from NumPy's global generator."""
    if not inspect.isfunction(value) and not isinstance(value, functools.partial):
        return False
    parameter = inspect.signature(value).parameters.get("random_state")
    return parameter is not None and parameter.default is None


def _refuse_shared_study(study: Any) -> None:
    if is_kind(study, "Study") and (study.trials or not is_kind(study._storage, "InMemoryStorage")):
        raise ValueError(
            f"The Optuna study {study.study_name!r} holds earlier trials or shares its storage, so "
            "scores from the true labels and from held-out participants would steer every search. "
            "Pass study=None, or a new study in memory."
        )


class _Rewriter:
    """Applies a rule to every parameter of an estimator that is already a private clone."""

    def __init__(self, rule: Rule):
        self.rule = rule

    def estimator(self, node: Any, path: str) -> Any:
        if is_frozen(node):
            return node
        for name, value in node.get_params(deep=False).items():
            new = self.value(node, name, value, f"{path}__{name}")
            if new is not value:
                node.set_params(**{name: new})
        return node

    def value(self, owner: Any, name: str, value: Any, path: str) -> Any:
        if is_estimator(value):
            return self.estimator(value, path)
        if isinstance(value, Mapping):
            return self._mapping(value, path, name in GRID_NAMES)
        if type(value) in (list, tuple) and name != "cv":
            # Alternative grids share a path; steps and members each have their own.
            paths = [
                path if isinstance(item, Mapping) else f"{path}[{i}]"
                for i, item in enumerate(value)
            ]
            inner = name if name in GRID_NAMES else ""
            items = [self.value(None, inner, *pair) for pair in zip(value, paths, strict=True)]
            return _if_changed(value, items)
        return self.rule(owner, name, value, path)

    def _mapping(self, mapping: Mapping[Any, Any], path: str, is_grid: bool) -> Any:
        changed = {}
        for key, values in mapping.items():
            name = str(key).rpartition("__")[2]
            place = path if is_grid and name != "random_state" else f"{path}__{key}"
            if hasattr(values, "choices"):  # Optuna's categorical distribution
                new = copy.copy(values)
                new.choices = self._alternatives(name, values.choices, place)
            elif isinstance(values, list | tuple | np.ndarray):
                new = self._alternatives(name, values, place)
            else:
                new = self.value(None, name, values, place)
            if new is not values:
                changed[key] = new
        return {**mapping, **changed} if changed else mapping

    def _alternatives(self, name: str, values: Any, path: str) -> Any:
        return _if_changed(values, [self.value(None, name, value, path) for value in values])


def _if_changed(old: Any, items: list[Any]) -> Any:
    if isinstance(old, np.ndarray):
        return old if old.dtype != object and np.array_equal(old, items) else items
    return old if all(a is b for a, b in zip(old, items, strict=True)) else type(old)(items)
