"""SelectKBest(f_classif): one set of scores for each training set, whatever the values of k."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.feature_selection import f_classif

from ..._core.types import Array
from .. import rules
from ..kernel import Shape, Unsupported
from .columns import Columns
from .design import Design, StackedDesign
from .scaled import ScaledDesign


def selector_settings(step: Any) -> dict[str, Any]:
    return rules.read(
        step,
        k=rules.either(rules.count, rules.one_of("all")),
        score_func=lambda value: value is f_classif,
    )


@dataclass(frozen=True)
class Selection:
    k: int
    n_columns: int
    #: Whether the scores are taken of centred columns, which decides how they round.
    centred: bool
    name = "SelectKBest"

    @classmethod
    def of(cls, step: Any, columns: Columns, shape: Shape) -> Self:
        k = selector_settings(step)["k"]
        k = len(columns) if k == "all" else int(k)
        if k > len(columns) or not shape.n_classes:
            raise Unsupported("SelectKBest needs classes, and at least k features")
        return cls(k, len(columns), bool(columns.centred.all()))

    @property
    def _in_place(self) -> bool:
        """Zeroing the other columns is cheaper than copying, unless they are many."""
        return self.n_columns <= max(40, 2 * self.k)

    def size(self, n_rows: int) -> tuple[int, int]:
        """The features of its design, and the floats that it takes for one problem."""
        return (self.n_columns, 0) if self._in_place else (self.k, 2 * self.k * n_rows)

    @classmethod
    def designs(cls, selections: Sequence[Self], design: ScaledDesign) -> Iterator[Design]:
        # F rises with the share of a column's variance that lies between the classes.
        sizes, table = design.class_sizes, design.table
        n_rows = sizes.sum(axis=1, keepdims=True)
        share = np.einsum("tk,tkd->td", sizes / n_rows, design.class_means**2) / design.variance
        constant, level = design.variance == 0, design.mean + table.shift
        share[constant] = -1
        # A constant column scores NaN and comes last if its sums are exact; else it scores noise.
        inexact = (level != np.rint(level)) | (np.abs(level) * n_rows > 2**26)
        declined = design.declined | (constant & inexact).any(axis=1)
        declined |= n_rows[:, 0] <= sizes.shape[1]
        offsets = np.where(constant, 0, (level * design.gain) ** 2 / design.variance)
        for selection in selections:
            error = share_error(np.sqrt(offsets) if selection.centred else offsets)
            chosen, clear = highest(share, error, selection.k)
            yield selection._keep(replace(design, declined=declined | ~clear), chosen)

    def _keep(self, design: ScaledDesign, chosen: Array) -> Design:
        def picked(values: Array) -> Array:
            return np.take_along_axis(values, chosen, axis=1)

        if self._in_place:
            present = np.zeros_like(design.present)
            np.put_along_axis(present, chosen, True, axis=1)
            return replace(
                design,
                present=present,
                gain=design.gain * present,
                offset=design.offset * present,
                variance=design.variance * present,
            )
        table = design.table
        stack = table.by_column[chosen]
        if len(table.gaps):
            fill = np.zeros_like(design.mean)
            fill[:, table.gaps] = design.fill
            np.copyto(stack, picked(fill)[:, :, None], where=np.isnan(stack))
        stack -= picked(design.mean)[:, :, None]
        stack *= picked(design.gain)[:, :, None]
        offset, variance, present = map(picked, (design.offset, design.variance, design.present))
        return StackedDesign(
            table,
            design.folds,
            design.test_rows,
            offset,
            variance,
            present,
            design.residue,
            design.declined,
            stack,
        )


def share_error(squared_offset: Array) -> Array:
    """How far rounding may move a share, from the column's squared mean over its variance.

    scikit-learn subtracts raw sums of squares, which loses digits to an offset.
    """
    return 1e-10 + 1e-13 * squared_offset


def highest(share: Array, error: Array, k: int) -> tuple[Array, Array]:
    """(T, k) columns in ascending order, and (T,) whether they are best despite the errors."""
    chosen = np.sort(np.argpartition(share, -k, axis=1)[:, -k:], axis=1)
    rivals = share + error
    # With no variance left within the classes, F may come out negative or infinite.
    finite = rivals.max(axis=1) < 1
    np.put_along_axis(rivals, chosen, -np.inf, axis=1)
    weakest = np.take_along_axis(share - error, chosen, axis=1).min(axis=1)
    return chosen, finite & (weakest > rivals.max(axis=1))
