"""GaussianNB from the sums and sums of squares of each class."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..._core.types import Array
from ..kernel import Response, Shape
from . import settings as s
from .design import Design
from .model import Model, declining, largest, respond
from .table import CACHE_FLOATS, slices


class NaiveBayesModel(Model):
    name = "Gaussian naive Bayes"

    def __init__(self, step: Any, shape: Shape) -> None:
        params = s.read(step, priors=s.priors(shape.n_classes), var_smoothing=s.non_negative)
        self.priors, self.smoothing = params["priors"], params["var_smoothing"]
        self.n_classes = shape.n_classes

    def floats(self, n_features: int, n_rows: int) -> int:
        return 8 * n_features * self.n_classes

    @classmethod
    def predict(
        cls, models: Sequence[Self], design: Design, response: Response
    ) -> tuple[Array, Array]:
        sizes, means, present = design.class_sizes, design.class_means, design.present[:, None]
        squares = design.squares(design.memberships) / sizes[:, :, None]  # (T, K, d)
        smoothing = np.outer([model.smoothing for model in models], design.variance.max(axis=1))
        variance = squares - means**2 + smoothing[:, :, None, None]  # (C, T, K, d)
        floor = 1e-6 * (squares + design.variance[:, None]) + 1e-13 * design.offset[:, None] ** 2
        declined = (~(variance > floor) & present).any(axis=(2, 3))

        shares = sizes / sizes.sum(axis=1, keepdims=True)
        priors = [
            shares if m.priors is None else np.broadcast_to(m.priors, sizes.shape) for m in models
        ]
        constant = np.log(priors) - np.log(np.where(present, 2 * np.pi * variance, 1)).sum(3) / 2
        joint = _log_kernels(design, np.where(present, -0.5 / variance, 0))
        joint += constant.transpose(0, 2, 1)[..., None]
        # Far from every class, the likelihoods are too large for their difference to be exact.
        top = joint.max(axis=1, keepdims=True)
        error = declining(declined | ~(largest(design, -top[:, 0]) < 1e7))
        if response == "predict":
            return respond(design, joint, response, error)
        # Normalizing on the log scale rounds probabilities near 1 into scikit-learn's ties.
        if sizes.shape[1] == 2:
            rest, joint = np.exp(joint.min(axis=1, keepdims=True) - top), joint[:, 1:]
        else:
            rest = np.exp(np.sort(joint, axis=1)[:, :-1] - top).sum(axis=1, keepdims=True)
        top += np.log1p(rest, out=rest)
        return np.exp(np.subtract(joint, top, out=joint), out=joint), error


def _log_kernels(design: Design, factors: Array) -> Array:
    """(C, K, T, width) squared distances to the class means, times (C, T, K, d) and summed."""
    n_models, n_problems, n_classes, n_features = factors.shape
    width = design.test_rows.shape[1]
    kernels = np.empty((n_models, n_classes, n_problems, width))
    for part in slices(n_problems, CACHE_FLOATS // (width * n_features)):
        for rows in slices(width, CACHE_FLOATS // n_features):
            features = design.deviations(part, design.test_rows[part, rows])
            for k in range(n_classes):
                distances = features - design.class_means[part, k, None]
                distances *= distances
                # Not by BLAS, so that equal rows stay tied.
                kernels[:, k, part, rows] = np.einsum(
                    "twd,ctd->ctw", distances, factors[:, part, k]
                )
    return kernels
