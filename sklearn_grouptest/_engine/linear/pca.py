"""PCA, exact or randomized as scikit-learn would choose, from the smaller Gram matrix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy.linalg import LinAlgError, eigh, lu

from ..._core.types import Array
from .. import rules
from ..kernel import Shape, Unsupported
from .columns import Columns
from .decomposition import TrainingMatrix, decomposable
from .design import Design, StackedDesign
from .scaled import ScaledDesign


@dataclass(frozen=True)
class Projection:
    n_components: int
    whiten: bool
    solver: str
    n_oversamples: int
    n_iterations: int | None
    seed: int | None
    name = "PCA"

    @classmethod
    def of(cls, step: Any, columns: Columns, shape: Shape) -> Self:
        params = rules.read(
            step,
            copy=rules.one_of(True),
            iterated_power=rules.either(
                rules.one_of("auto"), lambda value: rules.count(value) and value > 2
            ),
            n_components=lambda value: rules.count(value) and value <= len(columns),
            n_oversamples=rules.count,
            power_iteration_normalizer=rules.one_of("auto", "LU", "QR"),
            random_state=rules.seed,
            svd_solver=rules.one_of("auto", "full", "covariance_eigh", "randomized"),
            tol=rules.non_negative,
            whiten=rules.flag,
        )
        projection = cls(
            int(params["n_components"]),
            bool(params["whiten"]),
            params["svd_solver"],
            int(params["n_oversamples"]),
            None if params["iterated_power"] == "auto" else int(params["iterated_power"]),
            int(params["random_state"]) if rules.integer_seed(params["random_state"]) else None,
        )
        if (
            projection.seed is None
            and projection._solver(shape.n_rows, len(columns)) == "randomized"
        ):
            raise Unsupported("no kernel for randomized PCA without an integer random_state")
        return projection

    def size(self, n_rows: int) -> tuple[int, int]:
        """The features of its design, and the floats that it takes for one problem."""
        return self.n_components, 2 * self.n_components * n_rows

    def _solver(self, n_rows: int, n_columns: int) -> str:
        if self.solver != "auto":
            return self.solver
        if n_columns <= 1000 and n_rows >= 10 * n_columns:
            return "covariance_eigh"
        few = self.n_components < 0.8 * min(n_rows, n_columns)
        return "randomized" if few and max(n_rows, n_columns) > 500 else "full"

    @classmethod
    def designs(cls, projections: Sequence[Self], design: ScaledDesign) -> Iterator[Design]:
        table, folds = design.table, design.folds
        stacks = [np.zeros((len(folds), p.n_components, table.n_rows)) for p in projections]
        variances = [np.ones(stack.shape[:2]) for stack in stacks]
        declined = np.ones((len(projections), len(folds)), dtype=bool)
        most = max(p.n_components for p in projections)
        n_vectors = sum(p.n_components + p.n_oversamples for p in projections)
        overlapping = (folds.train.members & folds.test.members).any(axis=1)
        for t in np.flatnonzero(~design.declined & ~overlapping):
            fold = decomposable(design, int(t), most, n_vectors)
            for i, projection in enumerate(projections):
                try:
                    variances[i][t] = projection._project(fold, stacks[i][t])
                except LinAlgError:
                    continue
                declined[i, t] = False
        # Test rows are read from their own places: their representatives may be training rows.
        places = table.places[folds.test.padded]
        test_rows = np.pad(places, ((0, 0), (0, design.test_rows.shape[1] - places.shape[1])))
        for stack, variance, refused in zip(stacks, variances, declined, strict=True):
            offset, present = np.zeros_like(variance), np.ones(variance.shape, dtype=bool)
            yield StackedDesign(
                table, folds, test_rows, offset, variance, present, design.residue, refused, stack
            )

    def _project(self, fold: TrainingMatrix, scores: Array) -> Array:
        """Write the (k, n) scores of the fold's rows and return their (k,) variances.

        Signs are left open, since no model here depends on them. Raises LinAlgError in doubt.
        """
        k, n_rows = self.n_components, len(fold.train_rows)
        solver = self._solver(n_rows, fold.n_columns)
        if k > fold.rank or (solver == "randomized" and self.seed is None):
            raise LinAlgError
        sketched = solver == "randomized" and k + self.n_oversamples < fold.rank
        spectrum, left, right = self._sketch(fold) if sketched else fold.exact
        noise = spectrum[0] + (solver == "covariance_eigh") * n_rows * fold.squared_offset
        if not (-np.diff(np.append(spectrum, 0)[: k + 1]) > 1e-7 * noise).all():
            raise LinAlgError
        train, test = fold.scores(spectrum[:k], left[:, :k], right[:, :k])
        scale = np.sqrt((n_rows - 1) / spectrum[:k, None]) if self.whiten else np.ones((k, 1))
        scores[:, fold.train_rows], scores[:, fold.test_rows] = train * scale, test * scale
        return spectrum[:k] / n_rows * scale[:, 0] ** 2

    def _sketch(self, fold: TrainingMatrix) -> tuple[Array, Array, Array]:
        """The randomized SVD of Halko, Martinsson and Tropp (2011), from scikit-learn's draw.

        Its result depends only on the span of the iterated draw, however that is normalized.
        """
        side = min(len(fold.train_rows), fold.n_columns)
        n_iterations = self.n_iterations or (7 if self.n_components < 0.1 * side else 4)
        span = _draw(self.seed, side, self.n_components + self.n_oversamples)
        for _ in range(n_iterations):
            span = lu(fold.times_gram(span), permute_l=True, check_finite=False)[0]
        span = np.linalg.qr(span)[0]
        image = fold.times_gram(span)
        inner = span.T @ image
        extremes = np.linalg.eigvalsh(inner)[[0, -1]]
        if not extremes[0] > 1e-9 * extremes[1]:
            raise LinAlgError
        spectrum, mixture = eigh(image.T @ image, inner, check_finite=False)
        return spectrum[::-1], span @ mixture[:, ::-1], image @ mixture[:, ::-1]


@lru_cache(maxsize=256)
def _draw(seed: int, n_rows: int, n_columns: int) -> Array:
    return np.random.RandomState(seed).normal(size=(n_rows, n_columns))
