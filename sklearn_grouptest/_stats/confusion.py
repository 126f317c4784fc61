"""Rates from confusion matrices (..., true class, predicted class). Undefined ratios are NaN."""

import numpy as np

from .._core.types import Array


def ratio(numerator: Array, denominator: Array, undefined: float = np.nan) -> Array:
    result = np.full(np.broadcast(numerator, denominator).shape, undefined)
    return np.divide(numerator, denominator, out=result, where=denominator != 0)


def confusion_counts(true: Array, predicted: Array, n_classes: int, weights: Array) -> Array:
    """Count class indexes (n,) under each row of ``weights`` (B, n); gives (B, k, k)."""
    cells, inverse = np.unique(true * n_classes + predicted, return_inverse=True)
    counts = np.zeros((len(weights), n_classes**2))
    counts[:, cells] = weights @ (inverse[:, None] == np.arange(len(cells))).astype(float)
    return counts.reshape(-1, n_classes, n_classes)


def class_rates(counts: Array) -> dict[str, Array]:
    """Precision, recall and F1 of each class against the rest, each (..., k)."""
    hits = np.diagonal(counts, axis1=-2, axis2=-1)
    actual, called = counts.sum(-1), counts.sum(-2)
    return {
        "precision": ratio(hits, called),
        "recall": ratio(hits, actual),
        "f1": ratio(2 * hits, actual + called),
    }


def averaged_rates(counts: Array) -> dict[str, Array]:
    """Accuracy, and the macro and micro average of each class rate."""
    accuracy = np.trace(counts, axis1=-2, axis2=-1) / counts.sum((-2, -1))
    macro = {f"{name}_macro": rates.mean(-1) for name, rates in class_rates(counts).items()}
    # Each error is one false positive and one false negative, so pooling gives the accuracy.
    micro = {name.replace("macro", "micro"): accuracy for name in macro}
    return {"accuracy": accuracy, "balanced_accuracy": macro["recall_macro"], **macro, **micro}


def binary_rates(counts: Array) -> dict[str, Array]:
    """The rates of a diagnostic test whose second class is the positive one."""
    rates, averaged = class_rates(counts), averaged_rates(counts)
    determinant = counts[..., 0, 0] * counts[..., 1, 1] - counts[..., 0, 1] * counts[..., 1, 0]
    margins = counts.sum(-1).prod(-1) * counts.sum(-2).prod(-1)
    return {
        "accuracy": averaged["accuracy"],
        "balanced_accuracy": averaged["balanced_accuracy"],
        "sensitivity": rates["recall"][..., 1],
        "specificity": rates["recall"][..., 0],
        "ppv": rates["precision"][..., 1],
        "npv": rates["precision"][..., 0],
        "f1": rates["f1"][..., 1],
        "matthews_corrcoef": ratio(determinant, np.sqrt(margins)),
    }
