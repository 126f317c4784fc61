"""Read a composite estimator as a tree of nodes."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

GRID_NAMES = ("param_grid", "param_distributions", "search_spaces")


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)


def clones_itself(node: Any) -> bool:
    """Whether a third party has replaced scikit-learn's way of cloning."""
    cloner = getattr(type(node), "__sklearn_clone__", None)
    ours = ("sklearn.", "sklearn_grouptest.")
    return cloner is not None and not cloner.__module__.startswith(ours)


def is_frozen(node: Any) -> bool:
    """Whether the clone of ``node`` is the user's own object, which must not be touched."""
    return isinstance(node, FrozenEstimator) or (clones_itself(node) and clone(node) is node)


def is_kind(node: Any, *names: str) -> bool:
    """``isinstance`` by class name, for classes that are private, optional or slow to import."""
    return not _class_names(node.__class__).isdisjoint(names)


@cache
def _class_names(cls: type) -> frozenset[str]:
    return frozenset(base.__name__ for base in cls.__mro__)


@cache
def _constructor_names(cls: type) -> tuple[str, ...] | None:
    parameters = inspect.signature(cls).parameters
    if issubclass(cls, BaseEstimator) and all(p.kind != p.VAR_KEYWORD for p in parameters.values()):
        return tuple(parameters)
    return None


def params_of(node: Any) -> dict[str, Any]:
    """``get_params(deep=False)``, without its cost of reading a signature at each call."""
    names = _constructor_names(node.__class__)
    if names is None:
        return node.get_params(deep=False)
    return {name: getattr(node, name, None) for name in names}


def grid_name(node: Any) -> str | None:
    """The parameter that holds the candidates, if ``node`` is a search."""
    return next((name for name in GRID_NAMES if hasattr(node, name)), None)


def is_search(node: Any) -> bool:
    return is_kind(node, "BaseSearchCV") or (
        grid_name(node) is not None and hasattr(node, "estimator")
    )


def grids(node: Any) -> list[Mapping[str, Any]]:
    grid = getattr(node, grid_name(node) or "", None)
    listed = grid if isinstance(grid, list | tuple) else [grid]
    return [entry for entry in listed if isinstance(entry, Mapping)]


def choices(values: Any) -> list[Any]:
    """The listed values of one grid entry; none for a continuous distribution."""
    values = getattr(values, "choices", values)  # Optuna's categorical distribution
    return list(values) if hasattr(values, "__len__") and not isinstance(values, str) else []


def estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, str | int | float | None):
        return
    if isinstance(value, list | tuple):
        for item in value:
            yield from estimators_in(item)
    elif isinstance(value, Mapping):
        yield from estimators_in(list(value.values()))
    elif is_estimator(value):
        yield value
    elif hasattr(value, "choices") or getattr(value, "dtype", None) == "O":
        yield from estimators_in(choices(value))


def children(node: Any) -> list[Any]:
    """The estimators in the parameters of ``node``, grids included, that it may fit."""
    if is_frozen(node):
        return []
    return list(estimators_in([value for name, value in params_of(node).items() if name != "cv"]))


def walk(node: Any) -> Iterator[Any]:
    yield node
    for child in children(node):
        yield from walk(child)


@cache
def _arguments(cls: type, method: str) -> Mapping[str, inspect.Parameter]:
    function = getattr(cls, method, None)
    return inspect.signature(function).parameters if callable(function) else {}


def takes(node: Any, method: str, argument: str) -> bool:
    """Whether the method names this argument."""
    return argument in _arguments(node.__class__, method)


def takes_any(node: Any, method: str) -> bool:
    """Whether the method takes ``**params``."""
    return any(p.kind == p.VAR_KEYWORD for p in _arguments(node.__class__, method).values())
