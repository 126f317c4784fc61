"""Histograms of scores, which often lie on a lattice."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core.types import Array
from ._display import BLUE, VERMILLION

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def bin_edges(scores: Array) -> Array:
    """Bins that each span equally many of the possible scores.

    An accuracy of 40 people moves in steps of 0.025; bins of any other width would show a comb.
    """
    low, high = scores.min(), scores.max()
    steps = np.diff(np.unique(scores))
    steps = steps[steps > 1e-9 * max(abs(low), abs(high))]
    if not len(steps):
        return low + np.array([-0.01, 0.01]) * (abs(low) or 1)
    n_bins = np.clip(1.5 * np.sqrt(len(scores)), 10, 40)
    step = steps.min()
    width = step * np.ceil((high - low) / n_bins / step)
    # Counted from the top, so that no bar reaches past a perfect score.
    return high + step / 2 - width * np.arange((high - low + step / 2) // width + 2)[::-1]


def draw_filled(ax: Axes, scores: Array, edges: Array, label: str) -> None:
    ax.stairs(_shares(scores, edges), edges, fill=True, color=BLUE, alpha=0.55, label=label)


def draw_outline(ax: Axes, scores: Array, edges: Array, label: str) -> None:
    ax.stairs(_shares(scores, edges), edges, color=VERMILLION, linewidth=1.5, label=label)


def _shares(scores: Array, edges: Array) -> Array:
    return np.histogram(scores, edges)[0] / len(scores)
