"""A two-class SVC that calls scikit-learn's own LIBSVM, without the validation around it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.svm import SVC

from ..._core.sklearn_private import libsvm
from ..._core.types import Array
from .. import rules
from ..kernel import Unsupported


class BareSVC:
    name = "SVC"

    def __init__(self, step: SVC) -> None:
        self._params = rules.read(
            step,
            C=rules.positive,
            break_ties=rules.one_of(False),
            cache_size=rules.positive,
            class_weight=rules.one_of(None, "balanced"),
            coef0=rules.number,
            decision_function_shape=rules.one_of("ovr", "ovo"),
            degree=rules.count,
            gamma=rules.either(rules.one_of("scale", "auto"), rules.positive),
            kernel=rules.one_of("linear", "poly", "rbf", "sigmoid"),
            max_iter=rules.one_of(-1),
            probability=rules.one_of(False, "deprecated"),
            # Only the probabilities use the seed.
            random_state=rules.seed,
            shrinking=rules.flag,
            tol=rules.positive,
            verbose=rules.one_of(False),
        )

    def fit(self, X: Array, y: Array) -> "_FittedSVC":
        X, params = _as_libsvm_takes_it(X, X.shape[1]), self._params
        classes, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if len(classes) != 2 or (y.dtype.kind == "f" and (classes % 1).any()):
            raise Unsupported("the labels are not two classes")
        gamma = params["gamma"]
        if isinstance(gamma, str):
            spread = X.shape[1] * (X.var() if gamma == "scale" else 1)
            gamma = 1 / spread if spread else 1.0
        kernel = {name: params[name] for name in ("kernel", "degree", "coef0", "cache_size")}
        kernel["gamma"] = gamma
        libsvm().set_verbosity_wrap(0)
        *machine, status, _ = libsvm().fit(
            X,
            codes.astype(np.float64),
            class_weight=len(y) / (2 * sizes) if params["class_weight"] else np.ones(2),
            **{name: params[name] for name in ("C", "shrinking", "tol")},
            **kernel,
        )
        if status or not all(np.isfinite(part).all() for part in machine):
            raise Unsupported("LIBSVM failed")
        return _FittedSVC(classes, X.shape[1], machine, kernel)


@dataclass(frozen=True)
class _FittedSVC:
    classes_: Array
    n_features: int
    machine: list[Array]
    kernel: dict[str, Any]

    def predict(self, X: Array) -> Array:
        X = _as_libsvm_takes_it(X, self.n_features)
        return self.classes_[libsvm().predict(X, *self.machine, **self.kernel).astype(np.intp)]

    def decision_function(self, X: Array) -> Array:
        X = _as_libsvm_takes_it(X, self.n_features)
        return -libsvm().decision_function(X, *self.machine, **self.kernel).ravel()


def _as_libsvm_takes_it(X: Array, n_features: int) -> Array:
    if not X.size or X.shape[1] != n_features or not np.isfinite(X).all():
        raise Unsupported("the data are not finite")
    return np.ascontiguousarray(X, dtype=np.float64)
