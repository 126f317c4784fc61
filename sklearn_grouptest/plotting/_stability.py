"""The spread of a score over partitions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from .._core.types import Array
from .._inference.stability import Stability
from ._display import PALE_GREY, Display, as_text, legend_above
from ._histogram import bin_edges, draw_filled

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class StabilityDisplay(Display):
    """The scores of one analysis under many partitions of the same participants.

    Attributes
    ----------
    scores : ndarray of shape (n_partitions,)
    metric : str
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn_grouptest import datasets, partition_stability, plotting
    >>> X, y, groups = datasets.make_cohort(random_state=0)
    >>> result = partition_stability(RidgeClassifier(), X, y, groups=groups, n_partitions=10)
    >>> display = plotting.StabilityDisplay.from_result(result)
    """

    scores: Array
    metric: str

    @classmethod
    def from_result(cls, result: Stability, *, ax: Axes | None = None) -> Self:
        """Draw the result of :func:`~sklearn_grouptest.partition_stability`.

        Parameters
        ----------
        result : Stability
        ax : matplotlib Axes, default=None

        Returns
        -------
        StabilityDisplay
        """
        cls._check(result, Stability)
        return cls(result.scores, result.scoring).plot(ax)

    def _draw(self, ax: Axes) -> None:
        low, median, high = np.quantile(self.scores, [0.05, 0.5, 0.95])
        draw_filled(ax, self.scores, bin_edges(self.scores), f"{len(self.scores):,} partitions")
        ax.axvline(median, color="black", linewidth=2, label=f"Median: {median:.3g}")
        label = f"Middle 90%: {low:.3g} to {high:.3g}"
        ax.axvspan(low, high, color=PALE_GREY, alpha=0.6, linewidth=0, zorder=0, label=label)
        ax.set(xlabel=as_text(self.metric), ylabel="Share of partitions")
        legend_above(ax)
