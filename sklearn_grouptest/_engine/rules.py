"""Reading an estimator's settings, and refusing those that no kernel reproduces."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from .kernel import Unsupported

Rule: TypeAlias = Callable[[Any], bool]


def read(step: Any, **rules: Rule) -> dict[str, Any]:
    """The step's parameters, each of which must have a rule and meet it.

    Invalid values are refused too, so that the step's own ``fit`` reports them.
    """
    params = step.get_params(deep=False)
    for name, value in params.items():
        if name not in rules or not rules[name](value):
            raise Unsupported(f"no kernel for {type(step).__name__} with {name}={value!r}")
    return params


def anything(value: Any) -> bool:
    return True


def flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def one_of(*options: Any) -> Rule:
    return lambda value: (value is None or np.isscalar(value)) and value in options


def either(*rules: Rule) -> Rule:
    return lambda value: any(rule(value) for rule in rules)


def number(value: Any) -> bool:
    """Finite, and not a single-precision scalar, which would change the arithmetic."""
    return isinstance(value, Integral | float) and bool(np.isfinite(float(value)))


def positive(value: Any) -> bool:
    return number(value) and value > 0


def non_negative(value: Any) -> bool:
    return number(value) and value >= 0


def fraction(value: Any) -> bool:
    return number(value) and 0 <= value <= 1


def count(value: Any) -> bool:
    return isinstance(value, Integral) and positive(value)


def integer_seed(value: Any) -> bool:
    return isinstance(value, Integral) and 0 <= int(value) < 2**32


def seed(value: Any) -> bool:
    return value is None or integer_seed(value) or isinstance(value, np.random.RandomState)


def class_weight(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(positive, value.values()))
    return one_of(None, "balanced")(value)


def priors(n_classes: int) -> Rule:
    def rule(value: Any) -> bool:
        if not isinstance(value, list | tuple | np.ndarray):
            return value is None
        valid = len(value) == n_classes and all(map(positive, value))
        return valid and abs(sum(value) - 1) < 1e-9

    return rule
