"""Ridge and RidgeClassifier: one Gram matrix for each training set, one solve for each alpha."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.linear_model import RidgeClassifier

from ..._core.types import Array
from .. import rules
from ..kernel import Response, Shape
from .cholesky import solve
from .design import Design
from .model import Model, class_weights, declining, has_void_coefficient, hashable_weight, respond


class RidgeModel(Model):
    name = "ridge"

    def __init__(self, step: Any, shape: Shape) -> None:
        params = rules.read(
            step,
            alpha=rules.non_negative,
            class_weight=rules.class_weight,
            copy_X=rules.flag,
            fit_intercept=rules.flag,
            max_iter=rules.either(rules.one_of(None), rules.count),
            positive=rules.one_of(False),
            random_state=rules.seed,
            solver=rules.one_of("auto", "cholesky"),
            tol=rules.non_negative,
        )
        self.alpha = float(params["alpha"])
        self.classifies = type(step) is RidgeClassifier
        self.class_weight = params.get("class_weight")
        self.fit_intercept = params["fit_intercept"]
        self.family = (self.classifies, hashable_weight(self.class_weight), self.fit_intercept)

    def floats(self, n_features: int, n_rows: int) -> int:
        return 3 * n_features * (2 + min(n_features, n_rows))

    def _targets(self, design: Design) -> tuple[Array, Array]:
        """(T, K, U) targets and (T, U) weights of the units."""
        folds = design.folds
        if self.classifies:
            signs = 2 * design.memberships - 1
            by_class = class_weights(design, self.class_weight)
            weights = np.einsum("tk,tku->tu", by_class, design.memberships)
            return signs[:, 1:] if signs.shape[1] == 2 else signs, weights
        targets = folds.labels
        if folds.classes is not None:
            numeric = folds.classes.dtype.kind in "biuf"
            targets = folds.classes[targets] if numeric else np.full(targets.shape, np.nan)
        return targets[:, None].astype(np.float64), folds.train.members.astype(np.float64)

    @classmethod
    def predict(
        cls, models: Sequence[Self], design: Design, response: Response
    ) -> tuple[Array, Array]:
        first, alphas = models[0], np.array([model.alpha for model in models])
        targets, weights = first._targets(design)
        unit_totals = weights * design.table.units.sizes
        total = unit_totals.sum(axis=1, keepdims=True)  # (T, 1)
        mean = design.sums(weights[:, None])[:, 0] / total
        level = np.einsum("tku,tu->tk", targets, unit_totals) / total
        # The fit passes through (centre, level): the weighted means, or else the origin.
        centre, level = (mean, level) if first.fit_intercept else (-design.offset, 0 * level)
        targets = targets - level[:, :, None]

        if design.n_features > max(32, design.folds.train.sizes.min()):
            coef, sound = _solve_dual(design, targets, weights, centre, alphas)
        else:
            grams = design.grams(weights) - (total * mean)[:, :, None] * mean[:, None]
            rhs = design.sums(targets * weights[:, None])
            if not first.fit_intercept:
                grams += (total * (mean - centre))[:, :, None] * (mean - centre)[:, None]
                rhs -= np.einsum("tku,tu,td->tkd", targets, unit_totals, centre)
            diagonals = alphas[:, None, None] + ~design.present
            coef, sound = solve(grams, diagonals, rhs.transpose(1, 0, 2))

        # With fewer rows than features scikit-learn solves for the rows, where scales mix.
        largest = total[:, 0] * (design.variance + centre**2).max(axis=1)
        wide = design.present.sum(axis=1) > design.folds.train.sizes
        sound &= ~wide | (largest < 1e8 * alphas[:, None])
        if not first.fit_intercept:
            # With no intercept to absorb it, a weak penalty magnifies what centring leaves.
            sound &= design.residue * total[:, 0] <= 1e-10 * alphas[:, None]
        margins = design.test_margins(coef, level.T - np.einsum("cktd,td->ckt", coef, centre))
        if first.classifies:
            error = declining(~sound | has_void_coefficient(design, coef))
            return respond(design, margins, response, error)
        size = np.abs(targets[:, 0]).max(axis=1, keepdims=True) + np.abs(level)
        return margins, declining(~sound | has_void_coefficient(design, coef, size))


def _solve_dual(
    design: Design, targets: Array, weights: Array, centre: Array, alphas: Array
) -> tuple[Array, Array]:
    """With more features than rows, solve for a weight per row."""
    codes = design.table.codes
    coef = np.empty((len(alphas), targets.shape[1], *centre.shape))
    sound = np.empty((len(alphas), len(centre)), dtype=bool)
    for t, members in enumerate(design.folds.train.members):
        rows = np.flatnonzero(members[codes])
        roots = np.sqrt(weights[t, codes[rows]])
        features = design.deviations(slice(t, t + 1), rows[None])[0]
        features -= centre[t]
        features *= roots[:, None]
        duals, sound[:, t, None] = solve(
            (features @ features.T)[None],
            alphas[:, None, None] + np.zeros(len(rows)),
            (targets[t][:, codes[rows]] * roots)[:, None],
        )
        coef[:, :, t] = duals[:, :, 0] @ features
    return coef, sound
