"""The variance of a mean over several dependent series, each with a level of its own.

The series lie end to end in ``values``. ``steps`` holds the time since the previous value, in
units of the usual spacing, and is infinite where a series begins.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.optimize import brentq

from .._core.types import Array
from .autoregression import autoregress

# In steps. At this memory neighbours correlate by 0.007, which is as good as independence.
_SHORTEST_MEMORY = 0.2
# Evenly spread changes added to those seen, so that a handful of changes moves nothing far.
_PRIOR_CHANGES = 10
_LEAST_EXPOSURE = 0.7


def series_layout(steps: Array) -> tuple[Array, Array]:
    """Where each series begins, and its size."""
    firsts = np.flatnonzero(np.isinf(steps))
    return firsts, np.diff(firsts, append=len(steps))


def centre_series(values: Array, steps: Array) -> Array:
    firsts, sizes = series_layout(steps)
    return values - np.repeat(np.add.reduceat(values, firsts) / sizes, sizes)


def autocorrelations(centred: Array, steps: Array, n_lags: int) -> Array:
    """Autocorrelations at lags 1 to ``n_lags`` over pairs from the same series."""
    slots = np.cumsum(np.clip(np.rint(steps), 1, n_lags + 1).astype(np.intp))
    grid = np.bincount(slots, weights=centred)
    products = np.array([grid[lag:] @ grid[:-lag] for lag in range(1, n_lags + 1)])
    return products / (centred @ centred or 1.0)


def bartlett_variance(centred: Array, steps: Array, bandwidth: int) -> float:
    """The Newey-West variance of the mean, with weights ``1 - lag / (bandwidth + 1)``."""
    # The weight of a pair is the share of time for which a sliding box holds both values, so
    # the double sum is the integral of the box's squared total: linear at any bandwidth.
    box = bandwidth + 1
    entries = np.cumsum(np.minimum(steps, box))
    events = np.concatenate([entries, entries + box])
    order = np.argsort(events, kind="stable")
    totals = np.cumsum(np.concatenate([centred, -centred])[order])
    return float(totals[:-1] ** 2 @ np.diff(events[order])) / box / len(centred) ** 2


@dataclass(frozen=True)
class CosineVariance:
    variance: float
    df: float
    memory: float  #: Steps over which the fitted correlation falls by a factor of e.
    saturated: bool  #: The series are too short to show how far the dependence reaches.


class CosineSpectrum:
    """The equal-weighted cosine estimator, pooled over series and corrected for their length.

    A slow cosine is orthogonal to a series' level, and its projection has nearly the variance
    of the series' sum. In a short series it has less. The shortfall is computed under a working
    correlation ``exp(-time / memory)`` on the true times, and divided out.
    """

    def __init__(self, centred: Array, steps: Array) -> None:
        self._steps = steps
        self._firsts, self.sizes = series_layout(steps)
        power = np.empty(len(centred))
        for size in np.unique(self.sizes):
            rows = self._firsts[self.sizes == size, None] + np.arange(size)
            power[rows] = dct(centred[rows], norm="ortho") ** 2
        self._cumulative_power = np.cumsum(power)
        self._squares = np.add.reduceat(power, self._firsts)
        ranks = np.arange(len(steps)) - np.repeat(self._firsts, self.sizes)
        self._changes = np.diff(centred, prepend=0) ** 2
        self._changes[self._firsts] = 0
        longer = self._firsts[self.sizes > 1]
        self._changes[longer] = self._changes[longer + 1]
        self._angles = np.pi * (ranks + 0.5) / np.repeat(self.sizes, self.sizes)

    def count_cosines(self, total: float) -> Array:
        """Share about ``total`` cosines by size, with one at least for each series that varies."""
        shares = np.maximum(1, np.rint(total * self.sizes / self.sizes.sum()).astype(np.intp))
        # Take more where these few would hardly see the stretches in which the values vary.
        for multiple in (1, 2, 4):
            counts = np.minimum(multiple * shares, self.sizes - 1)
            if self._exposure(counts) > _LEAST_EXPOSURE:
                break
        return counts

    def variance(self, n_cosines: Array, memory: float | None = None) -> CosineVariance:
        """Use ``n_cosines`` (n_series,), each below its series' size; fit ``memory`` if None."""
        used = n_cosines > 0
        weights = np.where(used, self.sizes, 0)
        cumulative = self._cumulative_power
        power = cumulative[self._firsts + n_cosines] - cumulative[self._firsts]
        slow = float(weights @ (power / np.maximum(n_cosines, 1)))
        if slow <= 1e-12 * self._squares.sum():
            return CosineVariance(0.0, float(n_cosines.sum()), _SHORTEST_MEMORY, False)
        probes = self._probes(n_cosines)
        slow /= self._exposure(n_cosines)
        known: dict[float, tuple[float, float]] = {}

        def expected(log_memory: float) -> tuple[float, float]:
            if log_memory not in known:
                known[log_memory] = self._expected(probes, weights, np.exp(log_memory))
            return known[log_memory]

        observed = np.log(slow / self._squares.sum())
        low, high = np.log(_SHORTEST_MEMORY), np.log(self._longest_memory())
        saturated = False
        if memory is not None:
            fitted = np.log(memory)
        elif observed <= expected(low)[0]:
            fitted = low
        elif saturated := bool(observed >= expected(high)[0]):
            fitted = high
        else:
            fitted = brentq(lambda x: expected(x)[0] - observed, low, high, xtol=0.01)

        # Satterthwaite's rule: series that hold most of the variance leave fewer degrees.
        df = self._squares.sum() ** 2 / np.sum(self._squares[used] ** 2 / n_cosines[used])
        # The correction rises with the slow power, and so amplifies its noise.
        ratio, correction = expected(fitted)
        ratio_before, correction_before = expected(fitted - 0.1)
        if ratio > ratio_before + 1e-9:
            slope = max(0, (correction - correction_before) / (ratio - ratio_before))
            df /= 1 + (1 - power.sum() / self._squares.sum()) * slope * (2 + slope)
        variance = slow * np.exp(correction) / len(self._steps) ** 2
        return CosineVariance(
            float(variance), max(1.0, float(df)), float(np.exp(fitted)), saturated
        )

    def _exposure(self, n_cosines: Array) -> float:
        """The cosines' mean square where the series vary: 1 if they vary evenly throughout.

        Slow cosines are large at the ends and small in the middle, so they would overrate
        errors at the start of a recording and miss those around a central event.
        """
        rows = np.flatnonzero(self._changes)
        if not len(rows):
            return 1.0
        changes, angles = self._changes[rows], self._angles[rows]
        count = np.repeat(n_cosines, self.sizes)[rows]
        excess = np.sin(count * angles) * np.cos((count + 1) * angles) / (count * np.sin(angles))
        prior = _PRIOR_CHANGES * (changes @ changes) / changes.sum()
        return 1 + float(excess @ changes / (changes.sum() + prior))

    def _longest_memory(self) -> float:
        """A quarter of the series' size: a longer memory cannot be told from the level."""
        return max(1.0, float(self.sizes @ self.sizes) / self.sizes.sum() / 4)

    def _probes(self, n_cosines: Array) -> Array:
        """The constant, and two cosines whose orders have the mean and spread of those used."""
        count = np.maximum(n_cosines, 1)
        middle, spread = (count + 1) / 2, np.sqrt((count**2 - 1) / 12)
        probes = np.ones((len(self._steps), 3), order="F")
        for column, order in enumerate([middle - spread, middle + spread], start=1):
            probes[:, column] = np.cos(self._angles * np.repeat(np.rint(order), self.sizes))
        return probes

    def _expected(self, probes: Array, weights: Array, memory: float) -> tuple[float, float]:
        """Logs of slow power over centred squares, and of the sum's variance over slow power."""
        filtered = autoregress(np.exp(self._steps / -memory), probes)
        filtered *= 2
        filtered -= probes
        filtered *= probes
        forms = np.add.reduceat(filtered, self._firsts)  # probe' R probe, (n_series, 3)
        slow = forms[weights > 0, 1:].sum()
        squares = np.sum(self.sizes - forms[:, 0] / self.sizes)
        return float(np.log(slow / squares)), float(np.log(forms[:, 0].sum() / slow))
