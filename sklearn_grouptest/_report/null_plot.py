"""The geometry of a null histogram. Across is in percent, so that text keeps its size."""

from dataclasses import dataclass

import numpy as np

from .._core.types import Array
from .._stats.pvalues import exceeds
from .parts import NullDistribution

_MAX_BINS = 40
_MAX_TICKS = 6


@dataclass(frozen=True)
class Bar:
    """Heights are shares of the tallest bar."""

    left: float
    width: float
    height: float
    #: The part of ``height`` that reached the observed score.
    reached: float
    frozen: float


@dataclass(frozen=True)
class NullPlot:
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    observed: float
    n_reached: int
    tallest: int


def null_plot(null: NullDistribution) -> NullPlot:
    scores, frozen = (np.array(some, dtype=float) for some in (null.scores, null.frozen_scores))
    everything = np.concatenate([scores, frozen, [null.observed]])
    margin = 0.04 * np.ptp(everything) + 1e-3 * (abs(null.observed) or 1)
    low, high = everything.min() - margin, everything.max() + margin

    def across(value: float) -> float:
        return round(float(100 * (value - low) / (high - low)), 2)

    n_bins = int(np.clip(1.5 * np.sqrt(len(scores)), 10, _MAX_BINS))
    edges = np.linspace(low, high, n_bins + 1)
    reached = scores[exceeds(scores, null.observed)]
    counts = np.array([np.histogram(some, edges)[0] for some in (scores, reached, frozen)])
    heights = (counts / counts.max()).T.tolist()
    bars = [
        Bar(across(left), round(100 / n_bins, 2), *shares)
        for left, shares in zip(edges, heights, strict=False)
    ]
    ticks = [(across(tick), f"{tick:g}") for tick in _ticks(low, high)]
    return NullPlot(bars, ticks, across(null.observed), len(reached), int(counts.max()))


def _ticks(low: float, high: float) -> Array:
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / _MAX_TICKS))
    step = steps[np.argmax((high - low) / steps <= _MAX_TICKS * (1 + 1e-9))]
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0
