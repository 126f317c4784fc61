"""LinearDiscriminantAnalysis from class means and the pooled covariance."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ..._core.types import Array
from .. import rules
from ..kernel import Response, Shape
from .cholesky import solve
from .design import Design
from .model import Model, declining, has_void_coefficient, respond


@cache
def _svd_solver_is_unbiased() -> bool:
    """Whether it divides the scatter by rows less classes, as scikit-learn 1.7 does, or by rows."""
    # The means differ by 4 and the scatter is 4, so the coefficient is the divisor.
    fitted = LinearDiscriminantAnalysis().fit([[0.0], [2.0], [4.0], [6.0]], [0, 0, 1, 1])
    return bool(fitted.coef_[0, 0] < 3)


class DiscriminantModel(Model):
    name = "linear discriminant"

    def __init__(self, step: Any, shape: Shape) -> None:
        self.by_svd = rules.one_of("svd")(step.solver)
        unset = rules.one_of(None)
        params = rules.read(
            step,
            covariance_estimator=unset,
            n_components=rules.one_of(None, 1),
            priors=rules.priors(shape.n_classes),
            shrinkage=unset
            if self.by_svd
            else rules.either(rules.one_of(None, "auto"), rules.fraction),
            solver=rules.one_of("svd", "lsqr", "eigen"),
            store_covariance=rules.flag,
            tol=rules.non_negative,
        )
        self.priors = None if params["priors"] is None else tuple(map(float, params["priors"]))
        self.automatic = isinstance(params["shrinkage"], str)
        self.shrinkage = 0.0 if self.automatic else float(params["shrinkage"] or 0)
        self.tol = params["tol"]
        self.unbiased = self.by_svd and _svd_solver_is_unbiased()
        self.family = (self.by_svd, self.priors, self.automatic)

    def floats(self, n_features: int, n_rows: int) -> int:
        return 5 * n_features * (n_features + 2)

    def _covariance(self, design: Design, priors: Array) -> Array:
        """(T, d, d) within classes. The SVD solver pools rows, and the others weigh by priors."""
        sizes, means = design.class_sizes, design.class_means
        if self.automatic:
            by_class = [_ledoit_wolf(design, k) for k in range(sizes.shape[1])]
            return np.einsum("tk,ktij->tij", priors, by_class)
        if self.by_svd:
            priors = sizes / (sizes.sum(axis=1, keepdims=True) - self.unbiased * sizes.shape[1])
        grams = design.grams(np.einsum("tk,tku->tu", priors / sizes, design.memberships))
        return grams - (means * priors[:, :, None]).transpose(0, 2, 1) @ means

    @classmethod
    def predict(
        cls, models: Sequence[Self], design: Design, response: Response
    ) -> tuple[Array, Array]:
        first, sizes = models[0], design.class_sizes
        n_classes = sizes.shape[1]
        priors = sizes / sizes.sum(axis=1, keepdims=True)
        if first.priors is not None:
            priors = np.broadcast_to(first.priors, sizes.shape)
        # Only the SVD solver centres the means; with two classes that cancels in the difference.
        origin = np.einsum("tk,tkd->td", priors, design.class_means)
        if not first.by_svd and n_classes > 2:
            origin = -design.offset
        means = design.class_means.transpose(1, 0, 2) - origin  # (K, T, d)

        coef = np.zeros((len(models), *means.shape))
        sound = np.zeros((len(models), len(sizes)), dtype=bool)
        enough_rows = (design.variance > 0).sum(axis=1) <= sizes.sum(axis=1) - n_classes
        if enough_rows.any() or any(model.shrinkage or model.automatic for model in models):
            covariance = first._covariance(design, priors)
            for c, model in enumerate(models):
                coef[c], sound[c] = model._solve(design, covariance, means, priors)

        intercept = np.log(priors.T) - np.einsum("cktd,ktd->ckt", coef, means / 2 + origin)
        if n_classes == 2:
            coef, intercept = np.diff(coef, axis=1), np.diff(intercept, axis=1)
        error = declining(~sound | has_void_coefficient(design, coef))
        return respond(design, design.test_margins(coef, intercept), response, error)

    def _solve(
        self, design: Design, covariance: Array, means: Array, priors: Array
    ) -> tuple[Array, Array]:
        """(K, T, d) coefficients, and (T,) whether scikit-learn would keep every direction."""
        within = np.einsum("tii->ti", covariance)
        average = within.sum(axis=1, keepdims=True) / design.present.sum(axis=1, keepdims=True)
        kept = (1 - self.shrinkage) * within + self.shrinkage * average
        # The SVD solver ignores a column of zeros, but may blow up the rounding of other constants.
        ignored = ~design.present | (self.by_svd & (design.variance == 0) & (design.offset == 0))
        added = np.where(ignored, average, self.shrinkage * average)
        # The second system is positive definite if every eigenvalue is well clear of the cutoff.
        clearance = max(1e-7, 4 * self.tol**2) if self.by_svd else 1e-7
        diagonals = np.stack([added, added - clearance * kept * ~ignored])
        solutions, definite = solve((1 - self.shrinkage) * covariance, diagonals, means)
        floor = 1e-5 * design.variance + 1e-14 * design.offset**2
        if not self.by_svd:
            # These solvers do not standardize, and subtract terms in the square of the offset.
            floor = floor + 1e-7 * (average + design.offset**2)
        sound = definite.all(axis=0) & (ignored | (kept > floor)).all(axis=1)
        if self.by_svd and len(means) > 2:
            # It also drops directions in which the class means hardly differ.
            roots = np.sqrt(priors)
            between = np.einsum("ktd,ltd,tk,tl->tkl", solutions[0], means, roots, roots)
            spectrum = np.linalg.eigvalsh(np.where(sound[:, None, None], between, 0))
            rank = np.minimum((~ignored).sum(axis=1), len(means) - 1)
            sound &= spectrum[np.arange(len(rank)), -rank] > 4 * self.tol**2 * spectrum[:, -1]
        return solutions[0], sound & (self.tol < 0.5 or not self.by_svd)


def _ledoit_wolf(design: Design, k: int) -> Array:
    """(T, d, d) class k's covariance, its correlations shrunk by Ledoit and Wolf's (2004) rule."""
    n_problems, size = design.offset.shape
    covariances = np.zeros((n_problems, size, size))
    for t, present in enumerate(design.present):
        rows = np.flatnonzero(design.memberships[t, k, design.table.codes])
        features = design.deviations(slice(t, t + 1), rows[None])[0] - design.class_means[t, k]
        scatter = features.T @ features / len(rows)
        variance = np.where(present, scatter.diagonal(), 1)
        # A feature that is constant in the class has a scale that rounding decides.
        if not (variance > 1e-10 * design.variance[t]).all() or not variance.all():
            covariances[t] = np.nan
            continue
        squares = (1 / variance) @ scatter**2 @ (1 / variance)
        fourths = np.mean((features**2 @ (1 / variance)) ** 2)
        noise, distance = (fourths - squares) / len(rows), squares - present.sum()
        shrinkage = min(noise / distance, 1) if distance > 1e-9 else 0
        covariances[t] = (1 - shrinkage) * scatter + shrinkage * np.diag(scatter.diagonal())
    return covariances
