"""The folds of scikit-learn's StratifiedGroupKFold, for many sets at once.

That splitter takes longer than a batch of linear fits, and many users already have it in their
code. It places groups one by one, largest first, in the fold that evens out the classes most.
"""

import numbers
from functools import cache
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from .._core.types import Array

_CHECKED_SETS = 4


def applies(cv: Any, labels: Array, members: Array, n_classes: int) -> bool:
    """Whether ``split_many`` gives this splitter's folds, without its warnings and errors."""
    # From eight classes on, NumPy sums the splitter's own terms in another order.
    if type(cv) is not StratifiedGroupKFold or not 2 <= n_classes < 8:
        return False
    if cv.shuffle and not isinstance(cv.random_state, numbers.Integral):
        return False
    fewest = min((members & (labels == c)).sum(axis=1).min() for c in range(n_classes))
    return bool(fewest >= cv.n_splits) and _agrees_with_installed(bool(cv.shuffle))


def split_many(
    cv: StratifiedGroupKFold, labels: Array, members: Array, sizes: Array, n_classes: int
) -> tuple[Array, Array]:
    """(S, n_splits, n) training and test masks; ``sizes`` (n,) are the participants' row counts."""
    n_sets, n = labels.shape
    sets = np.arange(n_sets)
    counts = (labels[..., None] == np.arange(n_classes)) * (members * sizes)[..., None] * 1.0
    order = np.lexsort((_tie_breakers(cv, members), -counts.std(axis=2)))
    totals = counts.sum(axis=1).T
    # Sets lie on the last axis, so each step is a few long vector operations.
    filled = np.zeros((cv.n_splits, n_classes, n_sets))
    joins = np.eye(cv.n_splits)[:, :, None, None]
    folds = np.empty((n_sets, n), dtype=np.intp)
    for participant in order.T[: members.sum(axis=1).max()]:
        added = counts[sets, participant].T
        imbalance = ((filled + joins * added) / totals).std(axis=1).mean(axis=1)
        rows = filled.sum(axis=1)
        best = np.zeros(n_sets, dtype=np.intp)
        for fold in range(1, cv.n_splits):
            lowest = imbalance[best, sets]
            close = np.abs(imbalance[fold] - lowest) <= 1e-8 + 1e-5 * lowest
            best[(imbalance[fold] < lowest) | (close & (rows[fold] < rows[best, sets]))] = fold
        filled[best, :, sets] += added.T
        folds[sets, participant] = best
    test = folds[:, None] == np.arange(cv.n_splits)[:, None]
    return ~test & members[:, None], test & members[:, None]


def _tie_breakers(cv: StratifiedGroupKFold, members: Array) -> Array:
    """Each member's place after the splitter's shuffle."""
    places = np.cumsum(members, axis=1) - 1
    if cv.shuffle:
        n_members = members.sum(axis=1)
        for n in np.unique(n_members):
            shuffled = np.argsort(np.random.RandomState(cv.random_state).permutation(n))
            places[n_members == n] = shuffled[places[n_members == n]]
    return places


@cache
def _agrees_with_installed(shuffle: bool) -> bool:
    """Some releases shuffle differently. Equal sizes make ties, which is where they differ."""
    rng = np.random.default_rng(0)
    for n_classes in range(2, 2 + _CHECKED_SETS):
        cv = StratifiedGroupKFold(3, shuffle=shuffle, random_state=n_classes if shuffle else None)
        labels, sizes = rng.permutation(np.arange(20) % n_classes), rng.integers(1, 4, 20)
        groups = np.repeat(np.arange(20), sizes)
        ours = split_many(cv, labels[None], np.ones((1, 20), dtype=bool), sizes, n_classes)[1][0]
        theirs = cv.split(groups, labels[groups], groups)
        for mask, (_, rows) in zip(ours, theirs, strict=True):
            if not np.array_equal(np.flatnonzero(mask[groups]), rows):
                return False
    return True
