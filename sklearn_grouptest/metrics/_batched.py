"""Weighted metrics for T problems at once. An undefined score is NaN.

``y`` and ``weights`` are (T, m); a weight of 0 marks padding or an absent participant, whose
outputs may be any finite number. ``outputs`` is (T, m, k), where k is 1 for regression and for
two classes (the score of class 1), and the number of classes otherwise.
"""

from itertools import combinations

import numpy as np

from .._core.types import Array
from .._stats.confusion import ratio


def weighted_mean(values: Array, weights: Array) -> Array:
    return ratio((values * weights).sum(axis=-1), weights.sum(axis=-1))


def _sort_by_score(scores: Array, weights: Array) -> tuple[Array, Array]:
    """Flat positions in ascending order, and whether each score ties with the next."""
    scores = np.where(weights > 0, scores, np.inf)
    order = np.argsort(scores, axis=1)
    order += np.arange(len(scores))[:, None] * scores.shape[1]
    ranked = scores.take(order)
    return order, (ranked[:, 1:] == ranked[:, :-1]) & (ranked[:, 1:] != np.inf)


def _below_and_through(mass: Array, tied: Array) -> tuple[Array, Array]:
    """The sorted mass strictly below each score, and up to and including it."""
    through = np.cumsum(mass, axis=1)
    below = through - mass
    if tied.any():
        below[:, 1:][tied] = 0
        through[:, :-1][tied] = np.inf
        below = np.maximum.accumulate(below, axis=1)
        through = np.minimum.accumulate(through[:, ::-1], axis=1)[:, ::-1]
    return below, through


def quantile_ranks(scores: Array, weights: Array) -> Array:
    """(T, m) the share of the weight below each score, with ties counting half."""
    order, tied = _sort_by_score(scores, weights)
    below, through = _below_and_through(weights.take(order), tied)
    ranks = np.empty(scores.shape)
    np.put(ranks, order, ratio(below + through, 2 * through[:, -1:], 0.0))
    return ranks


def binary_roc_auc(positive: Array, scores: Array, weights: Array) -> Array:
    order, tied = _sort_by_score(scores, weights)
    ranked = weights.take(order)
    positives = ranked * positive.take(order)
    below, through = _below_and_through(ranked - positives, tied)
    pairs = positives.sum(axis=1) * through[:, -1]
    return ratio(np.einsum("tm,tm->t", positives, below + through), 2 * pairs)


def binary_average_precision(positive: Array, scores: Array, weights: Array) -> Array:
    order, tied = _sort_by_score(-scores, weights)
    ranked = weights.take(order)
    positives = ranked * positive.take(order)
    hits = _below_and_through(positives, tied)[1]
    precision = ratio(hits, _below_and_through(ranked, tied)[1], 0.0)
    # Each run of ties counts once, in a running sum: neither order nor padding changes a bit.
    total = np.cumsum(precision * np.diff(hits, axis=1, prepend=0), axis=1)[:, -1]
    return ratio(total, hits[:, -1])


def _support(y: Array, weights: Array, n_classes: int) -> Array:
    return np.stack([(weights * (y == c)).sum(axis=1) for c in range(n_classes)], axis=1)


def roc_auc_ovr(y: Array, outputs: Array, weights: Array, weighted: bool = False) -> Array:
    k = outputs.shape[2]
    if k == 1:
        return binary_roc_auc(y == 1, outputs[..., 0], weights)
    areas = np.stack([binary_roc_auc(y == c, outputs[..., c], weights) for c in range(k)], axis=1)
    return weighted_mean(areas, _support(y, weights, k)) if weighted else areas.mean(axis=1)


def roc_auc_ovo(y: Array, outputs: Array, weights: Array, weighted: bool = False) -> Array:
    k = outputs.shape[2]
    if k == 1:
        return roc_auc_ovr(y, outputs, weights)
    areas, sizes = [], []
    for pair in combinations(range(k), 2):
        in_pair = weights * np.isin(y, pair)
        areas.append(sum(binary_roc_auc(y == c, outputs[..., c], in_pair) for c in pair) / 2)
        sizes.append(in_pair.sum(axis=1))
    by_pair = np.stack(areas, axis=1)
    return weighted_mean(by_pair, np.stack(sizes, axis=1)) if weighted else by_pair.mean(axis=1)


def average_precision(y: Array, outputs: Array, weights: Array) -> Array:
    k = outputs.shape[2]
    if k == 1:
        return binary_average_precision(y == 1, outputs[..., 0], weights)
    return np.mean(
        [binary_average_precision(y == c, outputs[..., c], weights) for c in range(k)], 0
    )


def brier(y: Array, outputs: Array, weights: Array) -> Array:
    k = outputs.shape[2]
    truth = y[..., None] == (1 if k == 1 else np.arange(k))
    return weighted_mean(((outputs - truth) ** 2).sum(axis=2), weights)


def log_loss(y: Array, outputs: Array, weights: Array) -> Array:
    if outputs.shape[2] == 1:
        likelihood = np.where(y == 1, outputs[..., 0], 1 - outputs[..., 0])
    else:
        likelihood = np.take_along_axis(outputs, y[..., None].astype(np.intp), axis=2)[..., 0]
    eps = np.finfo(float).eps
    return weighted_mean(-np.log(np.clip(likelihood, eps, 1 - eps)), weights)


def confusion(y: Array, predicted: Array, weights: Array, n_classes: int) -> Array:
    """(T, true class, predicted class) sums of weights."""
    cells = (np.arange(len(y))[:, None] * n_classes + y) * n_classes + predicted
    counts = np.bincount(cells.ravel(), weights.ravel(), len(y) * n_classes**2)
    return counts.reshape(len(y), n_classes, n_classes)


def _margins(table: Array) -> tuple[Array, Array, Array]:
    """Hits, true and predicted totals per class."""
    return np.einsum("tcc->tc", table), table.sum(axis=2), table.sum(axis=1)


def accuracy(table: Array) -> Array:
    hits, true, _ = _margins(table)
    return ratio(hits.sum(axis=1), true.sum(axis=1))


def balanced_accuracy(table: Array) -> Array:
    hits, true, _ = _margins(table)
    return weighted_mean(ratio(hits, true, 0.0), true > 0)


# As in scikit-learn, a model that never predicts a class scores 0 for it and is not an error.
def class_score(table: Array, name: str, average: str) -> Array:
    """Precision, recall or F1: of class 1 ("binary"), or a "macro" or "weighted" average."""
    hits, true, predicted = _margins(table)
    totals = {"precision": predicted, "recall": true, "f1": (true + predicted) / 2}[name]
    scores = ratio(hits, totals, 0.0)
    if average == "binary":
        return scores[:, 1]
    return weighted_mean(scores, true if average == "weighted" else true + predicted > 0)


def matthews(table: Array) -> Array:
    hits, true, predicted = _margins(table)
    n = true.sum(axis=1)
    spread = (n**2 - (true**2).sum(axis=1)) * (n**2 - (predicted**2).sum(axis=1))
    covariance = hits.sum(axis=1) * n - (true * predicted).sum(axis=1)
    return ratio(covariance, np.sqrt(np.maximum(spread, 0)), 0.0)


def squared_error(y: Array, outputs: Array, weights: Array) -> Array:
    return weighted_mean((y - outputs[..., 0]) ** 2, weights)


def root_squared_error(y: Array, outputs: Array, weights: Array) -> Array:
    return np.sqrt(squared_error(y, outputs, weights))


def absolute_error(y: Array, outputs: Array, weights: Array) -> Array:
    return weighted_mean(np.abs(y - outputs[..., 0]), weights)


def r2(y: Array, outputs: Array, weights: Array) -> Array:
    error = squared_error(y, outputs, weights)
    variance = weighted_mean((y - weighted_mean(y, weights)[:, None]) ** 2, weights)
    # scikit-learn's conventions for a constant target and for a single value
    score = np.where(variance == 0, error == 0, 1 - ratio(error, variance))
    return np.where((weights > 0).sum(axis=1) < 2, np.nan, score)
