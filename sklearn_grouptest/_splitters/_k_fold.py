"""K folds of participants."""

from typing import Any

import numpy as np

from .._core.checks import check_count
from .._core.types import Array, Seed
from ._base import ParticipantSplitter
from ._stratify import stratified_positions


class _DealtFolds(ParticipantSplitter):
    """Deals the lined-up participants to the folds in turn."""

    n_splits: int

    def _parts(self, labels: Array, members: Array, keys: Array) -> Array:
        smallest = members.sum(axis=1).min()
        if smallest < self.n_splits:
            raise ValueError(
                f"Cannot make {self.n_splits} folds from {smallest} participants. Use fewer folds."
            )
        return stratified_positions(labels, members, keys, self.n_splits) % self.n_splits

    def _sides(self, parts: Array) -> tuple[Array, Array]:
        test = parts[:, None] == np.arange(self.n_splits)[:, None]
        return ~test, test

    def _smallest_class(self, n_participants: int) -> int:
        return self.n_splits

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits; the arguments are ignored."""
        return self.n_splits * self._n_draws


class StratifiedParticipantKFold(_DealtFolds):
    """K folds of whole participants, stratified on the labels.

    For each class, the folds' numbers of participants differ by at most one, however many rows
    each participant has. A continuous target is stratified by rank. Labels that vary within a
    participant are balanced by swapping whole participants. Row order does not matter.

    Parameters
    ----------
    n_splits : int, default=5
        Number of folds, at least 2.
    shuffle : bool, default=True
        Whether to shuffle participants within classes, or deal them in the order of their ids.
    random_state : int, RandomState, Generator or None, default=None
        Seed of the shuffle. A generator is not advanced, so it gives the same folds each time.

    Examples
    --------
    >>> from sklearn_grouptest import StratifiedParticipantKFold
    >>> groups, y = list("aabbbcdd"), [0, 0, 0, 0, 0, 1, 1, 1]
    >>> cv = StratifiedParticipantKFold(2, shuffle=False)
    >>> [test.tolist() for _, test in cv.split(y, y, groups)]
    [[0, 1, 5], [2, 3, 4, 6, 7]]
    """

    def __init__(self, n_splits: int = 5, *, shuffle: bool = True, random_state: Seed = None):
        check_count("n_splits", n_splits, 2)
        if not shuffle and random_state is not None:
            raise ValueError(
                "random_state has no effect with shuffle=False. Leave out one of them."
            )
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    @property
    def _n_draws(self) -> int:
        return 1

    def _keys(self, n: int) -> Array:
        return super()._keys(n) if self.shuffle else np.arange(n)[None] / n


class RepeatedStratifiedParticipantKFold(_DealtFolds):
    """:class:`StratifiedParticipantKFold`, repeated with a new shuffle each time.

    Parameters
    ----------
    n_splits : int, default=5
        Number of folds, at least 2.
    n_repeats : int, default=10
        Number of partitions.
    random_state : int, RandomState, Generator or None, default=None
        Seed of the shuffles.

    Examples
    --------
    >>> from sklearn_grouptest import RepeatedStratifiedParticipantKFold
    >>> groups, y = list("aabbbcdd"), [0, 0, 0, 0, 0, 1, 1, 1]
    >>> cv = RepeatedStratifiedParticipantKFold(2, n_repeats=3, random_state=0)
    >>> len(list(cv.split(y, y, groups)))
    6
    """

    def __init__(self, n_splits: int = 5, *, n_repeats: int = 10, random_state: Seed = None):
        check_count("n_splits", n_splits, 2)
        check_count("n_repeats", n_repeats)
        self.n_splits = n_splits
        self.n_repeats = n_repeats
        self.random_state = random_state

    @property
    def _n_draws(self) -> int:
        return self.n_repeats
