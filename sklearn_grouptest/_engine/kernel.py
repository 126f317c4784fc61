"""The two ways in which a kernel takes the place of an estimator's own ``fit``."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .._core.types import Array
from ..metrics._responses import Response
from .folds import Folds


class Unsupported(Exception):
    """A kernel cannot reproduce this; the text says why, and the default path runs."""


@dataclass(frozen=True)
class Shape:
    """All that dispatch may know about the data: sizes, never labels or timings."""

    n_rows: int
    n_features: int
    n_participants: int
    #: 0 for regression
    n_classes: int


class BatchKernel(Protocol):
    """Fits whole candidates on many training sets at once, over the one shared X.

    It is built once per run, holds only label-free work, and is pickled to workers.
    """

    def add(self, steps: Sequence[Any]) -> tuple[Any, str]:
        """Accept a candidate's unfitted steps, giving a handle and a name; or raise Unsupported."""

    def estimate(
        self, handles: Sequence[Any], folds: Folds, response: Response
    ) -> list[tuple[Array, Array]]:
        """Return ``(outputs, error)`` for each handle.

        ``outputs`` is (T, width, k) float64, aligned with ``folds.test.padded`` and finite in the
        padding. k is the number of classes for probabilities and for margins, except that with two
        classes it is 1 (the second class's column). ``predict`` gives k = 1: the index of the
        class, or the regression output. ``error`` (T,) is how far a problem's outputs may be from
        scikit-learn's: 0 for rounding alone, and infinite where the kernel has no answer or
        scikit-learn would raise. No training set repeats a row or lacks a class.
        """

    def unit_means(
        self, handles: Sequence[Any], folds: Folds, response: Response
    ) -> list[Array] | None:
        """Return each handle's (T, n_units, k) outputs, averaged within every unit.

        It is a shortcut for outputs that are affine in the features. None means that it does not
        apply, or that some problem is in doubt.
        """


class StandIn(Protocol):
    """Fits one step on one training set, from dense arrays, faster than the step itself.

    It is built once per run from the unfitted step, and is pickled to workers.
    """

    name: str

    def fit(self, X: Array, y: Array) -> Any:
        """Return a new fitted object, or raise Unsupported for the step's own ``fit`` to run.

        The object has the step's ``transform``, or its ``classes_`` and prediction methods; these
        may raise Unsupported too. ``y`` holds the user's labels. ``X`` is left unchanged.
        """
