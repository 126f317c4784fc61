"""Intercept the fitting methods of an estimator and of every clone made from it.

A hooked estimator is, for a while, an instance of a subclass of its own class. Unlike a wrapper,
it keeps its parameter names, tags, attributes and methods, so its parent treats it as before, and
taking the hook off leaves the user's own type.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Protocol

from sklearn.base import clone

from .tree import is_estimator

_HANDLER = "_grouptest_handler"
_FITTING_METHODS = ("fit", "fit_transform", "fit_resample", "fit_predict")


class Handler(Protocol):
    def fit(self, node: Any, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        """Call ``method`` on ``node``, which is unhooked meanwhile."""

    def request(self, node: Any) -> Any:
        """What ``node`` asks of its parent under metadata routing."""


def hook(node: Any, handler: Handler) -> None:
    unhook(node)
    node.__class__ = _hooked_class(node.__class__)
    vars(node)[_HANDLER] = handler


def unhook(node: Any) -> Any:
    """Take the hook off, and return its handler or None."""
    handler = vars(node).pop(_HANDLER, None)
    if handler is not None:
        node.__class__ = type(node).__base__
    return handler


def unhook_inside(node: Any) -> None:
    """Unhook the children of a fitted node, and the clones of them that it keeps."""
    pending, seen = list(vars(node).values()), {id(node)}
    while pending:
        value = pending.pop()
        if isinstance(value, str | int | float | None) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list | tuple):
            pending.extend(value)
        elif isinstance(value, dict):
            pending.extend(value.values())
        elif hasattr(value, "__dict__") and not isinstance(value, type):
            is_part = is_estimator(value) or type(value).__module__.startswith("sklearn.")
            # A hooked estimator has already cleaned its own inside.
            if unhook(value) is None and is_part:
                pending.extend(vars(value).values())


class _FittingMethod:
    """A descriptor, so that a method which is only sometimes available stays so."""

    def __init__(self, base: type, name: str):
        self.base, self.name = base, name

    def __get__(self, node: Any, owner: type) -> Callable[..., Any]:
        if node is None:
            return getattr(self.base, self.name)
        native = getattr(super(owner, node), self.name)

        @functools.wraps(native)
        def intercept(X: Any, y: Any = None, *args: Any, **params: Any) -> Any:
            if args:
                params.update(zip(list(inspect.signature(native).parameters)[2:], args))  # noqa: B905
            handler = unhook(node)
            try:
                return handler.fit(node, self.name, X, y, params)
            finally:
                hook(node, handler)  # some parents fit one object again and again

        return intercept


def _rebuild(base: type, state: dict[str, Any], handler: Handler | None) -> Any:
    node: Any = object.__new__(base)
    vars(node).update(state)
    if handler is not None:
        hook(node, handler)
    return node


def _plain_copy(node: Any) -> Any:
    state = {name: value for name, value in vars(node).items() if name != _HANDLER}
    return _rebuild(type(node).__mro__[1], state, None)


def _clone(node: Any) -> Any:
    fresh = clone(_plain_copy(node))
    hook(fresh, vars(node)[_HANDLER])
    return fresh


def _rehook(plain: Any, handler: Handler) -> Any:
    return _rebuild(type(plain), vars(plain), handler)


def _reduce(node: Any, protocol: int) -> tuple[Any, ...]:
    return _rehook, (_plain_copy(node), vars(node)[_HANDLER])


def _request(node: Any) -> Any:
    return vars(node)[_HANDLER].request(_plain_copy(node))


@functools.cache
def _hooked_class(base: type) -> type:
    hooked = type(base)(base.__name__, (base,), {"__module__": base.__module__})
    # Set afterwards, since scikit-learn wraps the methods that a new class comes with.
    members: dict[str, Any] = {
        name: _FittingMethod(base, name) for name in _FITTING_METHODS if hasattr(base, name)
    }
    members.update(__sklearn_clone__=_clone, __reduce_ex__=_reduce, get_metadata_routing=_request)
    for name, member in members.items():
        setattr(hooked, name, member)
    return hooked
