"""A cohort whose every cell names its row and participant, and a model that records them."""

import pickle
import pickletools
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from sklearn_grouptest._core.checks import encode_groups
from sklearn_grouptest._engine.inner_splits import Groups


def cohort(n_participants=36, seed=0):
    """Shuffled rows. A cell is participant + row / 1000 + column / 1e6; a third are cases."""
    rng = np.random.default_rng(seed)
    ids = rng.permutation(np.repeat(np.arange(n_participants), rng.integers(3, 7, n_participants)))
    X = (ids + np.arange(len(ids)) / 1000)[:, None] + np.arange(3) / 1e6
    return X, (ids % 3 == 0).astype(int), ids


def owners(X):
    return np.asarray(X)[:, 0].astype(int)


def groups_of(ids, seed=0):
    return Groups(encode_groups(ids), None, seed)


def leftovers(fitted):
    """Names from the delivery package in a pickle."""
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(fitted))]
    return [text for text in texts if isinstance(text, str) and "_engine.delivery" in text]


class Spy(ClassifierMixin, BaseEstimator):
    """Records the (participant, row) pairs that it was fitted on and is asked to predict."""

    record: ClassVar[list] = []

    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        self.coef_ = np.arange(1.0, X.shape[1] + 1)
        self.seen_ = self._rows(X)
        self.weights_ = sample_weight
        return self

    def _rows(self, X):
        cells = np.round(np.asarray(X)[:, 0] * 1000).astype(int)
        return set(zip((cells // 1000).tolist(), (cells % 1000).tolist(), strict=True))

    def predict_proba(self, X):
        Spy.record.append((self.seen_, self._rows(X)))
        ids = owners(X)
        case = 0.2 + 0.5 * ((ids % 3 == 0) ^ (ids % 7 == 0)) + ids / 1000 + self.shift
        return np.column_stack([1 - case, case])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
