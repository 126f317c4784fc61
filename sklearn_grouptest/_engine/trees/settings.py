"""Which releases, parameters and data the tree kernels take on. Everything else is declined."""

import math
import platform
import re
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import sklearn

from ..kernel import Unsupported
from ..rules import Rule, either, flag, integer_seed, number, one_of, positive, read

RELEASE = tuple(int(part) for part in re.findall(r"\d+", sklearn.__version__)[:2])
#: Releases differ in ways that one trial fit can miss, so each is compared before it is listed.
KNOWN_RELEASES = ((1, 7), (1, 8), (1, 9))
#: For other processors C compilers fuse a product and a sum, which breaks ties in another way.
X86 = platform.machine().lower() in ("x86_64", "amd64")


def _whole(low: int, high: int = 2**31 - 1) -> Rule:
    return lambda value: isinstance(value, Integral) and low <= int(value) <= high


def _number(low: float, high: float = math.inf) -> Rule:
    return lambda value: number(value) and low <= value <= high


def _fraction(value: Any) -> bool:
    return isinstance(value, float) and 0 < value <= 1


def _proper_fraction(value: Any) -> bool:
    return _fraction(value) and value < 1


def _class_weights(value: Any) -> bool:
    return isinstance(value, dict) and all(
        isinstance(weight, Real) and 1e-6 <= float(weight) <= 1e6 for weight in value.values()
    )


def _off(value: Any) -> bool:
    return flag(value) and not value


_none = one_of(None)
_SHARED: dict[str, Rule] = {
    "class_weight": either(one_of(None, "balanced"), _class_weights),
    "max_depth": either(_none, _whole(1)),
    "monotonic_cst": _none,
    "random_state": integer_seed,
    "verbose": _whole(0, 0),
    "warm_start": _off,
}
FOREST: dict[str, Rule] = _SHARED | {
    "bootstrap": flag,
    "ccp_alpha": _number(0, 0),
    "criterion": one_of("gini", "entropy", "log_loss"),
    "max_features": either(one_of(None, "sqrt", "log2"), _whole(1), _fraction),
    "max_leaf_nodes": _none,
    "max_samples": either(_none, _whole(1), _fraction),
    "min_impurity_decrease": _number(0),
    "min_samples_leaf": either(_whole(1), _proper_fraction),
    "min_samples_split": either(_whole(2), _fraction),
    "min_weight_fraction_leaf": _number(0, 0.5),
    "n_estimators": _whole(1),
    "n_jobs": either(_none, _whole(1), _whole(-(2**31), -1)),
    "oob_score": _off,
}
BOOSTING: dict[str, Rule] = _SHARED | {
    "categorical_features": one_of(None, "from_dtype"),
    "early_stopping": either(_off, one_of("auto")),
    "interaction_cst": _none,
    "l2_regularization": _number(0),
    "learning_rate": positive,
    "loss": one_of("log_loss"),
    "max_bins": _whole(2, 255),
    "max_features": _fraction,
    "max_iter": _whole(1),
    "max_leaf_nodes": either(_none, _whole(2)),
    "min_samples_leaf": _whole(1),
    # These four act only under early stopping.
    "n_iter_no_change": _whole(1),
    "scoring": lambda value: value is None or isinstance(value, str) or callable(value),
    "tol": _number(0),
    "validation_fraction": either(_none, _whole(1), _proper_fraction),
}


def checked_parameters(step: Any, checks: Mapping[str, Rule]) -> dict[str, Any]:
    """Return the step's parameters if the kernel reproduces every one of them."""
    if RELEASE not in KNOWN_RELEASES:
        raise Unsupported(f"the tree kernels do not know scikit-learn {sklearn.__version__}")
    return read(step, **checks)
