"""Accuracy and macro-F1 from class tallies, which add up over windows, sessions and subjects.

A tally has shape (..., n_models, 2, n_classes). Row 0 is the weight of the correct predictions
of each class; row 1 is the mean of the weights labelled and predicted as that class. These are
all that either metric needs of a confusion matrix.
"""

import numpy as np

from ..._core.types import Array

METRICS = {"accuracy": "accuracy", "macro_f1": "macro-F1"}


def tally(
    y_true: Array,
    predicted: Array,
    n_classes: int,
    units: Array | None = None,
    weights: Array | None = None,
) -> Array:
    """Tally each unit: (n_units, n_models, 2, n_classes)."""
    offsets = 0 if units is None else units * n_classes
    n_units = 1 if units is None else int(units.max()) + 1

    def count(classes: Array, weight: Array | None) -> Array:
        return np.bincount(offsets + classes, weight, n_units * n_classes).reshape(n_units, -1)

    labelled = count(y_true, weights)
    tallies = np.empty((n_units, len(predicted), 2, n_classes))
    for model, guess in enumerate(predicted):
        correct = guess == y_true
        tallies[:, model, 0] = count(y_true, correct if weights is None else correct * weights)
        tallies[:, model, 1] = (labelled + count(guess, weights)) / 2
    return tallies


def class_parts(tallies: Array, metric: str) -> Array:
    """Each class's term of the score: (..., n_models, n_classes). An absent class has 0."""
    hits, mass = tallies[..., 0, :], tallies[..., 1, :]
    if metric == "accuracy":
        return hits / mass.sum(axis=-1, keepdims=True)
    return np.divide(hits, mass, out=np.zeros_like(hits), where=mass > 0) / hits.shape[-1]


def contrast(per_model: Array) -> Array:
    """A minus B along the last axis, or A where it is the only model."""
    return per_model[..., 0] - per_model[..., 1] if per_model.shape[-1] == 2 else per_model[..., 0]


def statistic(tallies: Array, metric: str) -> Array:
    return contrast(class_parts(tallies, metric).sum(axis=-1))


def window_influence(y_true: Array, predicted: Array, total: Array, metric: str) -> Array:
    """The derivative of `statistic` at the tally ``total`` in the weight of each window."""
    influence = np.empty(predicted.shape)
    for model, (guess, (hits, mass)) in enumerate(zip(predicted, total, strict=True)):
        correct = guess == y_true
        if metric == "accuracy":
            influence[model] = (correct - hits.sum() / mass.sum()) / mass.sum()
        else:
            gain = np.divide(1 / len(mass), mass, out=np.zeros_like(mass), where=mass > 0)
            loss = hits * gain**2 * len(mass) / 2
            influence[model] = correct * gain[y_true] - loss[y_true] - loss[guess]
    return contrast(influence.T)
