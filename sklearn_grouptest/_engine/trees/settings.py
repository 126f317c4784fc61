"""Which releases, parameters and data the tree kernels take on. Everything else is declined.

Invalid values are declined too, so that the error which the user sees is scikit-learn's own.
"""

import math
import platform
import re
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import sklearn

from ..kernel import Unsupported

Check: TypeAlias = Callable[[Any], bool]

RELEASE = tuple(int(part) for part in re.findall(r"\d+", sklearn.__version__)[:2])
#: Releases differ in ways that one trial fit can miss, so each is compared before it is listed.
KNOWN_RELEASES = ((1, 7), (1, 8), (1, 9))
#: For other processors C compilers fuse a product and a sum, which breaks ties in another way.
X86 = platform.machine().lower() in ("x86_64", "amd64")


def _one_of(*options: Any) -> Check:
    return lambda value: any(
        isinstance(value, type(option)) and value == option for option in options
    )


def _either(*checks: Check) -> Check:
    return lambda value: any(check(value) for check in checks)


def _whole(low: int, high: int = 2**31 - 1) -> Check:
    return lambda value: isinstance(value, Integral) and low <= int(value) <= high


def _number(low: float, high: float = math.inf) -> Check:
    # A float32 would make scikit-learn compute in single precision.
    return lambda value: (
        isinstance(value, float | Integral) and math.isfinite(value) and low <= float(value) <= high
    )


def _positive(value: Any) -> bool:
    return _number(0)(value) and value > 0


def _fraction(value: Any) -> bool:
    return isinstance(value, float) and 0 < value <= 1


def _proper_fraction(value: Any) -> bool:
    return _fraction(value) and value < 1


def _class_weights(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(weight, Real) and 1e-6 <= float(weight) <= 1e6 for weight in value.values()
    )


_none = _one_of(None)
_SHARED: dict[str, Check] = {
    "class_weight": _either(_one_of(None, "balanced"), _class_weights),
    "max_depth": _either(_none, _whole(1)),
    "monotonic_cst": _none,
    "random_state": _whole(0, 2**32 - 1),
    "verbose": _one_of(0),
    "warm_start": _one_of(False),
}
FOREST: dict[str, Check] = _SHARED | {
    "bootstrap": _one_of(True, False),
    "ccp_alpha": _number(0, 0),
    "criterion": _one_of("gini", "entropy", "log_loss"),
    "max_features": _either(_one_of(None, "sqrt", "log2"), _whole(1), _fraction),
    "max_leaf_nodes": _none,
    "max_samples": _either(_none, _whole(1), _fraction),
    "min_impurity_decrease": _number(0),
    "min_samples_leaf": _either(_whole(1), _proper_fraction),
    "min_samples_split": _either(_whole(2), _fraction),
    "min_weight_fraction_leaf": _number(0, 0.5),
    "n_estimators": _whole(1),
    "n_jobs": _either(_none, _whole(1), _whole(-(2**31), -1)),
    "oob_score": _one_of(False),
}
BOOSTING: dict[str, Check] = _SHARED | {
    "categorical_features": _one_of(None, "from_dtype"),
    "early_stopping": _one_of(False, "auto"),
    "interaction_cst": _none,
    "l2_regularization": _number(0),
    "learning_rate": _positive,
    "loss": _one_of("log_loss"),
    "max_bins": _whole(2, 255),
    "max_features": _fraction,
    "max_iter": _whole(1),
    "max_leaf_nodes": _either(_none, _whole(2)),
    "min_samples_leaf": _whole(1),
    # These four act only under early stopping.
    "n_iter_no_change": _whole(1),
    "scoring": lambda value: value is None or isinstance(value, str) or callable(value),
    "tol": _number(0),
    "validation_fraction": _either(_none, _whole(1), _proper_fraction),
}


def checked_parameters(step: Any, checks: Mapping[str, Check]) -> dict[str, Any]:
    """Return the step's parameters if the kernel reproduces every one of them."""
    if RELEASE not in KNOWN_RELEASES:
        raise Unsupported(f"the tree kernels do not know scikit-learn {sklearn.__version__}")
    parameters: dict[str, Any] = step.get_params(deep=False)
    for name, value in parameters.items():
        if name not in checks:
            raise Unsupported(f"the parameter {name} is unknown to the kernel")
        # A grid made from an array gives NumPy's booleans.
        if not checks[name](bool(value) if isinstance(value, np.bool_) else value):
            raise Unsupported(f"the kernel does not reproduce {name}={value!r}")
    return parameters
