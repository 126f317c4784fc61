"""LogisticRegression with its default solver, binary and multinomial."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ..._core.types import Array
from ..._core.workers import counted
from .. import rules
from ..kernel import Response, Shape
from .design import Design
from .lbfgs import Paths, minimize
from .model import (
    Model,
    class_weights,
    declining,
    has_void_coefficient,
    hashable_weight,
    largest,
    respond,
)

#: Rounding grows along the path, and no path longer than this is followed.
_LONGEST_PATH = 200
#: On standardized features it stays harmless for this many iterations, or under a weak penalty
#: for fewer.
_SHORT_PATHS, _WEAK_PENALTY = (40, 12), 1e-4
#: Other paths are followed again under a disturbance that moves their end some ten times as far as
#: rounding does. The error is taken as a multiple of that drift, and as none below the last value.
_DISTURBANCE, _SAFETY, _NEGLIGIBLE = 3e-14, 3, 3e-7


class LogisticModel(Model):
    name = "logistic"

    def __init__(self, step: Any, shape: Shape) -> None:
        # Up to scikit-learn 1.7 ``penalty`` names the penalty, and from 1.8 ``l1_ratio`` does.
        default = LogisticRegression().get_params()
        by_name = default.get("penalty") == "l2"
        unpenalized = getattr(step, "penalty", "") is None
        params = rules.read(
            step,
            C=rules.one_of(1.0)
            if unpenalized
            else rules.either(rules.positive, rules.one_of(np.inf)),
            class_weight=rules.class_weight,
            dual=rules.one_of(False),
            fit_intercept=rules.flag,
            intercept_scaling=rules.positive,
            l1_ratio=rules.one_of(default["l1_ratio"]),
            max_iter=rules.count,
            multi_class=rules.one_of("deprecated"),
            n_jobs=rules.anything if by_name else rules.one_of(None),
            penalty=rules.one_of("l2", None, default.get("penalty")),
            random_state=rules.seed,
            solver=rules.one_of("lbfgs"),
            tol=rules.positive,
            verbose=rules.one_of(0),
            warm_start=rules.flag,
        )
        self.strength = 0.0 if unpenalized else 1 / params["C"]
        self.tol, self.max_iter = params["tol"], params["max_iter"]
        self.class_weight, self.fit_intercept = params["class_weight"], params["fit_intercept"]
        self.family = (hashable_weight(self.class_weight), self.fit_intercept)
        self.n_outputs = 1 if shape.n_classes == 2 else shape.n_classes

    def floats(self, n_features: int, n_rows: int) -> int:
        return 50 * (n_features + 1) * self.n_outputs

    @classmethod
    def predict(
        cls, models: Sequence[Self], design: Design, response: Response
    ) -> tuple[Array, Array]:
        loss = _Loss(design, models)
        coef, paths = loss.minimize(np.arange(len(loss.problems)))
        exhausted = paths.iterations == loss.max_iter
        # Stopping one iteration sooner or later would change far more than rounding does.
        lost = np.isnan(paths.ends[0]) | ~(paths.clearance > 1e-6)
        lost |= paths.iterations == _LONGEST_PATH

        def margins(coef: Array) -> Array:
            by_model = _by_model(coef, len(models))
            return design.test_margins(by_model[..., :-1], by_model[..., -1])

        size = design.variance + design.offset**2
        standardized = ((size == 0) | (np.abs(size - 1) < 1e-6)).all(axis=1)
        # Unscaled features that exhaust the solver end too far apart to be worth a second path.
        lost |= exhausted & ~standardized[loss.problems]
        benign = (standardized & (design.residue < 1e-12))[loss.problems]
        short = benign * np.where(loss.strength > _WEAK_PENALTY, *_SHORT_PATHS)
        doubtful = np.flatnonzero((paths.iterations > short) & ~lost)
        error = np.zeros((len(models), len(size)))
        if len(doubtful):
            loss.disturb()
            drift = np.zeros_like(coef)
            drift[:, :, doubtful] = loss.minimize(doubtful)[0] - coef[:, :, doubtful]
            error = _SAFETY * largest(design, np.abs(margins(drift)).max(axis=1))
        error[error < _NEGLIGIBLE] = 0

        outputs, error = respond(design, margins(coef), response, error)
        # A path that max_iter ends is still moving, so it never counts as exact.
        exhausted = exhausted.reshape(-1, len(models)).T
        error = np.maximum(error, _NEGLIGIBLE * exhausted)
        void = has_void_coefficient(design, _by_model(coef, len(models))[..., :-1])
        error += declining(void | lost.reshape(-1, len(models)).T)
        if count := int(np.count_nonzero(exhausted & np.isfinite(error))):
            text = "LogisticRegression reached max_iter before it converged. Raise max_iter."
            warnings.warn(counted(text, count), ConvergenceWarning, stacklevel=1)
        return outputs, error


def _by_model(coef: Array, n_models: int) -> Array:
    """From (K, d + 1, P) to (C, K, T, d + 1)."""
    return coef.reshape(*coef.shape[:2], -1, n_models).transpose(3, 0, 2, 1)


class _Loss:
    """The penalized mean log loss of every model on every problem; fit ``t * C + c`` is one pair.

    The loss is a log-partition term, which needs no labels, less a term linear in the coefficients.
    Only the first takes a pass over the rows.
    """

    def __init__(self, design: Design, models: Sequence[LogisticModel]) -> None:
        self.design, self.fit_intercept = design, models[0].fit_intercept
        self.n_classes, self.n_outputs = design.class_sizes.shape[1], models[0].n_outputs
        n_problems = len(design.folds)
        self.problems = np.repeat(np.arange(n_problems), len(models))
        self.tol = np.tile([model.tol for model in models], n_problems)
        self.max_iter = np.tile([model.max_iter for model in models], n_problems)
        by_class = class_weights(design, models[0].class_weight)
        total = (by_class * design.class_sizes).sum(axis=1, keepdims=True)
        self.strength = (np.array([model.strength for model in models]) / total).ravel()
        #: (U, T) and (T,): the weight of a row is their product
        self.weights = np.einsum("tk,tku->ut", by_class, design.memberships, order="C")
        self.share = 1 / total[:, 0]
        self.terms = _binary_terms if models[0].class_weight else _unweighted_binary_terms
        if self.n_outputs > 1:
            self.terms = _multinomial_terms
        self.offset = np.ascontiguousarray(design.offset.T) if design.offset.any() else None

        shares = (by_class * design.class_sizes / total)[:, :, None]
        by_class = np.concatenate([shares * design.class_means, shares], axis=2).transpose(1, 2, 0)
        #: (d + 1, T) weighted sums of the features and 1 over all rows, and (K, d + 1, T) by class
        self.overall = by_class.sum(axis=0)
        self.observed = np.ascontiguousarray(by_class[-self.n_outputs :])

    def disturb(self) -> None:
        """Move the data's sums by somewhat more than rounding does."""
        design = self.design
        size = _DISTURBANCE * np.sqrt(design.variance + design.offset**2).T + 3 * design.residue
        noise = np.random.default_rng(0).uniform(-1, 1, (self.n_outputs, len(size), 1))
        if self.n_outputs > 1:
            noise -= noise.mean(axis=0)
        self.observed[:, :-1] += noise * size * (design.variance.T > 0)

    def minimize(self, fits: Array) -> tuple[Array, Paths]:
        """(K, d + 1, P) coefficients of the deviations and 1, and the paths to them."""
        problems = self.problems[fits]
        at_zero = (self.overall / self.n_classes - self.observed).take(problems, axis=2)
        value = np.where(self.design.declined[problems], np.nan, np.log(self.n_classes))
        gradient = self._for_features(at_zero, problems)
        limit = np.minimum(self.max_iter[fits], _LONGEST_PATH)
        paths = minimize(self, fits, value, gradient, self.tol[fits], limit)
        return self._for_deviations(paths.ends, problems), paths

    def _for_deviations(self, point: Array, problems: Array) -> Array:
        coef = point.reshape(self.n_outputs, -1, len(problems))
        if self.offset is not None:
            coef = coef.copy()
            coef[:, -1] += np.einsum("kdp,dp->kp", coef[:, :-1], self.offset[:, problems])
        return coef

    def _for_features(self, gradient: Array, problems: Array) -> Array:
        if self.offset is not None:
            gradient[:, :-1] += gradient[:, -1:] * self.offset[:, problems]
        if not self.fit_intercept:
            gradient[:, -1] = 0
        return gradient.reshape(-1, len(problems))

    def __call__(self, point: Array, fits: Array) -> tuple[Array, Array]:
        problems = self.problems[fits]
        coef = self._for_deviations(point, problems)
        value, gradient = self.design.sweep(coef, problems, self.weights, self.terms)
        overflowed = np.flatnonzero(~np.isfinite(value))
        if len(overflowed):
            value[overflowed], gradient[:, :, overflowed] = self.design.sweep(
                coef[:, :, overflowed], problems[overflowed], self.weights, _guarded_terms
            )
        value *= self.share[problems]
        gradient *= self.share[problems]
        if self.n_outputs == 1:
            gradient = self.overall.take(problems, axis=1) - gradient
        observed = self.observed.take(problems, axis=2)
        value -= np.einsum("kdp,kdp->p", observed, coef)
        gradient -= observed
        slopes = point.reshape(coef.shape)[:, :-1]
        shrinkage = self.strength[fits] * slopes
        value += np.einsum("kdp,kdp->p", shrinkage, slopes) / 2
        gradient[:, :-1] += shrinkage
        return value, self._for_features(gradient, problems)


def _binary_terms(margins: Array, weights: Array, scratch: Array) -> Array:
    """Sum log(1 + exp(margin)), and leave the weighted probability of the first class."""
    partition = np.exp(margins[0], out=margins[0])
    partition += 1
    total = np.einsum("np,np->p", np.log(partition, out=scratch), weights)
    np.divide(weights, partition, out=partition)
    return total


def _unweighted_binary_terms(margins: Array, weights: Array, scratch: Array) -> Array:
    """The same for weights of 0 and 1, where one logarithm can serve a product of 16 rows."""
    partition = np.exp(margins[0], out=margins[0])
    partition *= weights
    partition += 1
    n_products, rest = divmod(len(partition), 16)
    products = partition[rest:].reshape(16, n_products, partition.shape[1]).prod(axis=0)
    total = np.log(products).sum(axis=0) + np.log(partition[:rest].prod(axis=0))
    np.divide(weights, partition, out=partition)
    return total


def _multinomial_terms(margins: Array, weights: Array, scratch: Array) -> Array:
    """Sum log(sum(exp(margins))), and leave the weighted probabilities."""
    partition = np.exp(margins, out=margins).sum(axis=0, out=scratch)
    total = np.einsum("np,np->p", np.log(partition), weights)
    margins *= np.divide(weights, partition, out=partition)
    return total


def _guarded_terms(margins: Array, weights: Array, scratch: Array) -> Array:
    """The same as those above, for margins whose exponential overflows."""
    if len(margins) == 1:
        excess = np.maximum(margins[0] - 700, 0)
        terms = _binary_terms
    else:
        excess = margins.max(axis=0)
        terms = _multinomial_terms
    margins -= excess
    return terms(margins, weights, scratch) + np.einsum("np,np->p", excess, weights)
