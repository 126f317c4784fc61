"""GaussianNB from the sums and sums of squares of each class."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..._core.types import Array
from .. import rules
from ..kernel import Response, Shape
from .design import Design
from .model import Model, declining, largest, respond


class NaiveBayesModel(Model):
    name = "Gaussian naive Bayes"

    def __init__(self, step: Any, shape: Shape) -> None:
        params = rules.read(
            step, priors=rules.priors(shape.n_classes), var_smoothing=rules.non_negative
        )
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
        bend = np.where(present, -0.5 / variance, 0)
        terms = (-2 * bend * means, constant + (bend * means**2).sum(axis=3), bend)
        joint = design.test_margins(*(term.swapaxes(1, 2) for term in terms))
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
