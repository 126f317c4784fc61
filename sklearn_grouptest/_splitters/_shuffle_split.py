"""Random hold-out sets of participants."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.checks import check_count, check_fraction
from .._core.types import Array, Seed
from ._base import ParticipantSplitter
from ._stratify import stratified_positions

_TRAIN, _TEST, _UNUSED = range(3)
_DEFAULT_TEST_SIZE = 0.2


class StratifiedParticipantShuffleSplit(ParticipantSplitter):
    """Random hold-out sets of whole participants, stratified on the labels.

    With ``n_splits=1`` this is a train/test split. Each class's number of test participants is
    within one of its share.

    Parameters
    ----------
    n_splits : int, default=10
        Number of independent splits.
    test_size : float, int or None, default=None
        Fraction (rounded up) or number of participants to hold out. By default those that
        ``train_size`` leaves, or 0.2 without it.
    train_size : float, int or None, default=None
        Fraction (rounded down) or number of participants to train on. By default all others.
    random_state : int, RandomState, Generator or None, default=None
        Seed of the shuffles.

    Examples
    --------
    >>> from sklearn_grouptest import StratifiedParticipantShuffleSplit
    >>> groups, y = list("aabbccdd"), [0, 0, 0, 0, 1, 1, 1, 1]
    >>> cv = StratifiedParticipantShuffleSplit(1, test_size=0.5, random_state=0)
    >>> train, test = next(cv.split(y, y, groups))
    >>> [y[row] for row in test]
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_splits: int = 10,
        *,
        test_size: float | None = None,
        train_size: float | None = None,
        random_state: Seed = None,
    ):
        check_count("n_splits", n_splits)
        for name, size in [("test_size", test_size), ("train_size", train_size)]:
            if isinstance(size, numbers.Integral):
                check_count(name, size)
            elif size is not None:
                check_fraction(name, size)
        self.n_splits = n_splits
        self.test_size = test_size
        self.train_size = train_size
        self.random_state = random_state

    @property
    def _n_draws(self) -> int:
        return self.n_splits

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits; the arguments are ignored."""
        return self.n_splits

    def _sizes(self, n: Array) -> tuple[Array, Array]:
        if self.train_size is None:
            n_test = _count(self.test_size or _DEFAULT_TEST_SIZE, n, np.ceil)
            n_train = n - n_test
        else:
            n_train = _count(self.train_size, n, np.floor)
            n_test = n - n_train if self.test_size is None else _count(self.test_size, n, np.ceil)
        if np.any((n_train < 1) | (n_test < 1) | (n_train + n_test > n)):
            raise ValueError(
                f"test_size={self.test_size} and train_size={self.train_size} do not fit "
                f"{n.min()} participants. Leave at least one participant on each side."
            )
        return n_train, n_test

    def _parts(self, labels: Array, members: Array, keys: Array) -> Array:
        n = members.sum(axis=1, keepdims=True)
        n_train, n_test = self._sizes(n)
        positions = np.empty(labels.shape, dtype=np.intp)
        blocks = -(-n // np.minimum(n_train, n_test))[:, 0]
        for block in np.unique(blocks):
            sets = blocks == block
            positions[sets] = stratified_positions(labels[sets], members[sets], keys, block)
        test, earlier_tests = _evenly_spaced(positions, n_test, n)
        train, _ = _evenly_spaced(positions - earlier_tests, n_train, n - n_test)
        return np.where(test, _TEST, np.where(train, _TRAIN, _UNUSED))

    def _sides(self, parts: Array) -> tuple[Array, Array]:
        return parts[:, None] == _TRAIN, parts[:, None] == _TEST

    def _smallest_class(self, n_participants: int) -> int:
        return int(-(-n_participants // self._sizes(np.array(n_participants))[1]))


def _count(size: float, n: Array, rounding: Callable[[Array], Array]) -> Array:
    if isinstance(size, numbers.Integral):
        return np.full_like(n, size)
    # 0.28 * 25 is 7.000000000000001, which must not become 8.
    return rounding(np.round(size * n, 9)).astype(int)


def _evenly_spaced(positions: Array, n_picked: Array, n: Array) -> tuple[Array, Array]:
    """Pick ``n_picked`` of ``n`` positions; also count the picks before each position."""
    before = (positions * n_picked + n // 2) // n
    return ((positions + 1) * n_picked + n // 2) // n > before, before
