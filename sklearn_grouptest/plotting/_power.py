"""The power curve."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from .._core.types import Array
from .._inference.power import Power
from ._display import GREY, Display, colour, legend_above, marker

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class PowerDisplay(Display):
    """The rejection rate by cohort size, with its interval, in one line for each effect.

    With a single cohort size and several effects, the effect is on the horizontal axis.

    Attributes
    ----------
    n_participants : ndarray of shape (n_sizes,)
    effects : ndarray of shape (n_effects,)
    power : ndarray of shape (n_sizes, n_effects)
    intervals : ndarray of shape (n_sizes, n_effects, 2)
    alpha : float
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn_grouptest import estimate_power, plotting
    >>> result = estimate_power(RidgeClassifier(), n_participants=[20, 40], n_replicates=3)
    >>> display = plotting.PowerDisplay.from_result(result)
    """

    n_participants: Array
    effects: Array
    power: Array
    intervals: Array
    alpha: float

    @classmethod
    def from_result(cls, result: Power, *, ax: Axes | None = None) -> Self:
        """Draw the result of :func:`~sklearn_grouptest.estimate_power`.

        Parameters
        ----------
        result : Power
        ax : matplotlib Axes, default=None

        Returns
        -------
        PowerDisplay
        """
        cls._check(result, Power)
        cells = result.n_participants, result.effects, result.power, result.intervals
        return cls(*cells, result.alpha).plot(ax)

    def _draw(self, ax: Axes) -> None:
        if len(self.n_participants) == 1 < len(self.effects):
            x, xlabel, power, intervals = self.effects, "Effect", self.power, self.intervals
            labels = [f"{self.n_participants[0]} participants"]
        else:
            x, xlabel = self.n_participants, "Participants"
            power, intervals = self.power.T, self.intervals.swapaxes(0, 1)
            labels = [f"Effect {effect:g}" for effect in self.effects]
        for series, label in enumerate(labels):
            ax.plot(x, power[series], color=colour(series), marker=marker(series), label=label)
            ax.fill_between(x, *intervals[series].T, color=colour(series), alpha=0.2, linewidth=2)
        ax.axhline(self.alpha, color=GREY, linestyle=":", label=f"Level {self.alpha:g}")
        ax.set(xlabel=xlabel, ylabel="Share of tests that reject", xticks=x, ylim=(-0.02, 1.02))
        legend_above(ax, 3)
