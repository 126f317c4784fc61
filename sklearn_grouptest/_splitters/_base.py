"""What the participant splitters share: checks, seeds, and the step from participants to rows."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from .._core.checks import check_aligned, encode, encode_groups, is_continuous
from .._core.index import Index
from .._core.levels import ids_from_index
from .._core.seeds import root_seed, stream
from .._core.types import Array, Seed
from ..exceptions import DesignWarning
from ._stratify import balance

_MAX_NUMERIC_CLASSES = 10
_MAX_BALANCED_VALUES = 100


class ParticipantSplitter(BaseCrossValidator):
    """Assigns participants to parts, once per repeat, and makes splits from the parts."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012
    random_state: Seed

    @property
    @abstractmethod
    def _n_draws(self) -> int:
        """How many independent assignments there are."""

    @abstractmethod
    def _parts(self, labels: Array, members: Array, keys: Array) -> Array:
        """(S, n) the part of each member in one assignment."""

    @abstractmethod
    def _sides(self, parts: Array) -> tuple[Array, Array]:
        """(S, splits, n) training and test masks of one assignment."""

    @abstractmethod
    def _smallest_class(self, n_participants: int) -> int:
        """The class size from which every test set holds the class."""

    def _keys(self, n: int) -> Array:
        return stream(root_seed(self.random_state), "folds").random((n, self._n_draws)).T

    def split_many(self, labels: Array, members: Array) -> tuple[Array, Array]:
        """Split S sets of participants at once, each as ``split`` would.

        Parameters
        ----------
        labels : ndarray of shape (S, n_participants)
            One number per participant, in the order of the sorted ids.
        members : bool ndarray of shape (S, n_participants)
            Who takes part in each set.

        Returns
        -------
        train, test : bool ndarrays of shape (S, n_splits, n_participants)
        """
        parts = [self._parts(labels, members, keys) for keys in self._keys(labels.shape[1])]
        train, test = self._all_sides(parts)
        return train & members[:, None], test & members[:, None]

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training and test rows of each split.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
            Only its length is used.
        y : array-like of shape (n_rows,)
            The labels or continuous targets to stratify on.
        groups : array-like of shape (n_rows,)
            The participant of each row. By default the index level ``participant`` of ``y``.

        Yields
        ------
        train, test : ndarray
            Row positions, in ascending order.
        """
        if y is None:
            raise ValueError(f"{type(self).__name__} stratifies on y. Pass it to split(X, y, ...).")
        groups = ids_from_index(None, y, X) if groups is None else groups
        participants = encode_groups(groups)
        check_aligned(X=X, y=y, groups=groups)
        target = encode(y, "y")
        n = len(participants)
        everyone = np.ones((1, n), dtype=bool)
        if len(participants.varying(target.codes)) == 0:
            labels = target.codes[participants.first_rows]
            train, test = self.split_many(labels[None], everyone)
            self.report_small_classes(target.ids, labels)
        elif is_continuous(target.ids, _MAX_BALANCED_VALUES):
            # Sums of ranks are exact, so the order of the rows cannot matter.
            mean_ranks = participants.sum(target.codes) / participants.sizes
            train, test = self.split_many(mean_ranks[None], everyone)
        else:
            train, test = self._split_mixed(participants, target)
        for train_mask, test_mask in zip(train[0], test[0], strict=True):
            yield (
                np.flatnonzero(train_mask[participants.codes]),
                np.flatnonzero(test_mask[participants.codes]),
            )

    def _split_mixed(self, participants: Index, target: Index) -> tuple[Array, Array]:
        """Split participants whose rows hold several classes."""
        n = len(participants)
        counts = np.zeros((n, len(target)))
        np.add.at(counts, (participants.codes, target.codes), 1)
        everyone = np.ones((1, n), dtype=bool)
        dealt = [self._parts(counts.argmax(axis=1)[None], everyone, keys) for keys in self._keys(n)]
        return self._all_sides([balance(parts[0], counts)[None] for parts in dealt])

    def _all_sides(self, assignments: list[Array]) -> tuple[Array, Array]:
        train, test = zip(*map(self._sides, assignments), strict=True)
        return np.concatenate(train, axis=1), np.concatenate(test, axis=1)

    def report_small_classes(self, classes: Array, labels: Array) -> None:
        """Warn if a class cannot be in every test set; ``labels`` index the ``classes``."""
        counts = np.bincount(labels)
        needed = self._smallest_class(len(labels))
        if counts.min() < needed and not is_continuous(classes, _MAX_NUMERIC_CLASSES):
            warnings.warn(
                f"Class {classes.tolist()[counts.argmin()]!r} has only {counts.min()} "
                f"participants, and {self!r} needs {needed} to put it in every test set. "
                "Use fewer folds or larger test sets.",
                DesignWarning,
                stacklevel=3,
            )
