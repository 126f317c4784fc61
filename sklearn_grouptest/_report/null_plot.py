"""The geometry of a null histogram. Across is in percent, so that text keeps its size."""

from dataclasses import dataclass

import numpy as np

from .._core.types import Array
from .._stats.pvalues import exceeds
from .parts import NullDistribution

_MAX_BINS = 40
_MAX_TICKS = 7


@dataclass(frozen=True)
class Bar:
    """Heights are shares of the tallest bar."""

    left: float
    width: float
    height: float
    reached: bool


@dataclass(frozen=True)
class NullPlot:
    bars: list[Bar]
    #: The height of the frozen null in every bin.
    frozen: list[float]
    ticks: list[tuple[float, str]]
    observed: float
    n_reached: int
    tallest: int


def null_plot(null: NullDistribution) -> NullPlot:
    scores, frozen = (np.array(some, dtype=float) for some in (null.scores, null.frozen_scores))
    spread = np.ptp(np.concatenate([scores, frozen, [null.observed]]))
    width = (spread or 1) / np.clip(1.5 * np.sqrt(len(scores)), 12, _MAX_BINS)

    def bins(some: Array) -> Array:
        """Bin 0 begins at the observed score, and holds the near-ties that the test counts."""
        numbers = np.floor((some - null.observed) / width).astype(int)
        return np.where(exceeds(some, null.observed), np.maximum(numbers, 0), numbers)

    binned = bins(scores), bins(frozen)
    used = np.concatenate([*binned, [0]])
    first, n_bins = used.min() - 1, int(np.ptp(used)) + 3
    counts = np.array([np.bincount(some - first, minlength=n_bins) for some in binned])
    heights, frozen_heights = (counts / counts.max()).tolist()
    low = null.observed + first * width

    def across(value: float) -> float:
        return round(float(100 * (value - low) / (n_bins * width)), 2)

    bars = [
        Bar(round(100 * at / n_bins, 2), round(100 / n_bins, 2), height, bool(at + first >= 0))
        for at, height in enumerate(heights)
        if height
    ]
    return NullPlot(
        bars=bars,
        frozen=frozen_heights if len(frozen) else [],
        ticks=[(across(tick), f"{tick:g}") for tick in _ticks(low, low + n_bins * width)],
        observed=across(null.observed),
        n_reached=int((binned[0] >= 0).sum()),
        tallest=int(counts[0].max()),
    )


def _ticks(low: float, high: float) -> Array:
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / _MAX_TICKS))
    step = steps[np.argmax((high - low) / steps <= _MAX_TICKS * (1 + 1e-9))]
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0
