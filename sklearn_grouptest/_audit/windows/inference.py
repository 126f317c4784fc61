"""The estimate and its uncertainty for each target."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from ..._core.checks import check_choice, check_count, check_fraction
from ..._core.seeds import root_seed, stream
from ..._core.types import Array, Seed
from ..._schemes.block_bootstrap import circular_blocks
from ..._stats.cluster_variance import bell_mccaffrey_df, jackknife_variance, sandwich_variance
from ..._stats.long_run_variance import (
    CosineSpectrum,
    bartlett_variance,
    centre_series,
)
from ...exceptions import AnalysisError
from .predictions import WindowPredictions
from .scores import METRICS, class_parts, contrast, statistic, tally, window_influence

#: The methods of each target, the default first.
METHODS = {
    "records": ("cosine", "bartlett", "bootstrap"),
    "sessions": ("jackknife", "sandwich", "bootstrap"),
    "subjects": ("t",),
}
# More cosines would narrow an interval by under 2%, and add bias.
_MAX_COSINES = 100
# Scores lie between 0 and 1, so anything smaller is rounding.
_ZERO = 1e-12


@dataclass(frozen=True)
class Settings:
    target: str
    metric: str = "accuracy"
    method: str = "auto"
    confidence_level: float = 0.95
    bandwidth: int | None = None
    n_resamples: int = 1999
    random_state: Seed = None

    def __post_init__(self) -> None:
        check_choice("target", self.target, METHODS)
        check_choice("metric", self.metric, METRICS)
        check_choice(
            f"For target={self.target!r}, method", self.method, ("auto", *METHODS[self.target])
        )
        check_fraction("confidence_level", self.confidence_level)
        check_count("n_resamples", self.n_resamples, round(2 / (1 - self.confidence_level)))
        if self.bandwidth is not None:
            check_count("bandwidth", self.bandwidth, 0)
            if self.target != "records" or self.chosen_method == "cosine":
                raise ValueError(
                    "bandwidth applies only to target='records' with method='bartlett' or "
                    "'bootstrap'. Leave it out."
                )

    @cached_property
    def seed(self) -> int:
        return root_seed(self.random_state)

    @property
    def chosen_method(self) -> str:
        return METHODS[self.target][0] if self.method == "auto" else self.method


@dataclass(frozen=True)
class Uncertainty:
    standard_error: float
    interval: tuple[float, float]
    pvalue: float | None
    df: float | None  #: Infinite for a normal reference, None for a bootstrap.
    bandwidth: int | None = None
    memory: float | None = None
    saturated: bool = False

    @property
    def width(self) -> float:
        return self.interval[1] - self.interval[0]


class Analysis:
    """One target and one metric on checked predictions.

    Raises `AnalysisError` where the design cannot identify the target.
    """

    def __init__(self, data: WindowPredictions, settings: Settings) -> None:
        _check_design(data, settings.target)
        self.data, self.settings, self.metric = data, settings, settings.metric
        self.weights = None
        if settings.target == "sessions":
            self.weights = np.repeat(1 / data.session_sizes, data.session_sizes)
        self.tallies = tally(
            data.y_true, data.predicted, len(data.classes), data.subjects.codes, self.weights
        )
        self.total = self.tallies.sum(axis=0)
        self.subject_parts = class_parts(self.tallies, self.metric)
        if settings.target == "subjects":
            self.parts = self.subject_parts.mean(axis=0)
        else:
            self.parts = class_parts(self.total, self.metric)
        self.estimate = float(contrast(self.parts.sum(axis=-1)))

    def uncertainty(self) -> Uncertainty:
        methods: dict[str, Callable[[], Uncertainty]] = {
            "cosine": self.cosine,
            "bartlett": lambda: self.bartlett(self.bandwidth),
            "bootstrap": self._bootstrap,
            "jackknife": self._jackknife,
            "sandwich": self._sandwich,
            "t": self._paired_t,
        }
        found = methods[self.settings.chosen_method]()
        if found.standard_error == 0 and not (self.data.paired and abs(self.estimate) < _ZERO):
            where = "within" if self.settings.target == "records" else "between"
            unit = "sessions" if self.settings.target == "records" else "subjects"
            raise AnalysisError(
                f"The estimate is {self.estimate:.4g} and does not vary {where} {unit}, so its "
                f"uncertainty for target={self.settings.target!r} cannot be estimated. Check that "
                "the predictions are held-out ones made window by window, or add data."
            )
        return found

    @cached_property
    def _pooled(self) -> Array:
        if self.weights is None:
            return self.total
        return tally(self.data.y_true, self.data.predicted, len(self.data.classes))[0]

    @cached_property
    def influence(self) -> Array:
        """Values whose mean moves as the pooled statistic does."""
        data = self.data
        per_window = window_influence(data.y_true, data.predicted, self._pooled, self.metric)
        return per_window * len(per_window)

    @cached_property
    def centred(self) -> Array:
        centred = centre_series(self.influence, self.data.steps)
        return np.where(np.abs(centred) < _ZERO, 0, centred)

    def naive(self) -> Uncertainty:
        """The interval that pools the windows and takes them for independent."""
        variance = self.influence.var(ddof=1) / len(self.influence)
        return self._wald(variance, np.inf, centre=float(statistic(self._pooled, self.metric)))

    @cached_property
    def bandwidth(self) -> int:
        """Newey and West's rule on the median session, and at least twice the overlapping lags."""
        if self.settings.bandwidth is not None:
            return int(self.settings.bandwidth)
        by_length = int(4 * (np.median(self.data.session_sizes) / 100) ** (2 / 9))
        return max(by_length, 2 * self.data.overlapping_lags)

    def bartlett(self, bandwidth: int) -> Uncertainty:
        variance = bartlett_variance(self.centred, self.data.steps, bandwidth)
        return self._wald(variance, np.inf, bandwidth=bandwidth)

    @cached_property
    def _spectrum(self) -> CosineSpectrum:
        return CosineSpectrum(self.centred, self.data.steps)

    def cosine(self, multiple: int = 1, memory: float | None = None) -> Uncertainty:
        data = self.data
        # Windows denser than 50% overlap add rows but no reach, so they earn no more cosines.
        n_useful = len(data.y_true) * min(1, 2 * data.stride / data.length)
        counts = self._spectrum.count_cosines(min(0.4 * n_useful ** (2 / 3), _MAX_COSINES))
        counts = np.minimum(multiple * counts, data.session_sizes - 1)
        fit = self._spectrum.variance(counts, memory)
        return self._wald(
            fit.variance,
            fit.df,
            bandwidth=int(counts.sum()),
            memory=fit.memory,
            saturated=fit.saturated,
        )

    def _jackknife(self) -> Uncertainty:
        shifts = statistic(self.total - self.tallies, self.metric) - self.estimate
        return self._wald(
            jackknife_variance(shifts), bell_mccaffrey_df(self.data.sessions_per_subject)
        )

    def _sandwich(self) -> Uncertainty:
        data = self.data
        influence = window_influence(data.y_true, data.predicted, self.total, self.metric)
        per_subject = np.bincount(data.subjects.codes, influence * self.weights)
        return self._wald(sandwich_variance(per_subject), len(per_subject) - 1)

    def _paired_t(self) -> Uncertainty:
        values = contrast(self.subject_parts.sum(axis=-1))
        return self._wald(values.var(ddof=1) / len(values), len(values) - 1)

    def _resampled_tallies(self) -> Iterator[Array]:
        data, n_resamples = self.data, self.settings.n_resamples
        rng = stream(self.settings.seed, "window bootstrap")
        if self.settings.target == "records":
            for rows in circular_blocks(data.session_sizes, self.bandwidth + 1, n_resamples, rng):
                yield tally(data.y_true[rows], data.predicted[:, rows], len(data.classes))[0]
        else:
            for _ in range(n_resamples):
                yield self.tallies[rng.integers(len(self.tallies), size=len(self.tallies))].sum(0)

    def _bootstrap(self) -> Uncertainty:
        values = np.array([statistic(total, self.metric) for total in self._resampled_tallies()])
        tail = (1 - self.settings.confidence_level) / 2
        # Order statistics, so that the interval excludes zero just when the p-value rejects.
        rank = int(tail * (len(values) + 1) + 1e-9) - 1
        low, high = np.sort(values)[[rank, -1 - rank]].tolist()
        beyond = min(np.sum(values <= _ZERO), np.sum(values >= -_ZERO))
        pvalue = min(1.0, 2 * float(beyond + 1) / (len(values) + 1)) if self.data.paired else None
        error = float(values.std(ddof=1))
        bandwidth = self.bandwidth if self.settings.target == "records" else None
        return Uncertainty(error if error > _ZERO else 0.0, (low, high), pvalue, None, bandwidth)

    def _wald(
        self, variance: float, df: float, centre: float | None = None, **details: Any
    ) -> Uncertainty:
        centre = self.estimate if centre is None else centre
        error = float(np.sqrt(variance)) if variance > _ZERO**2 else 0.0
        half = error * float(special.stdtrit(df, (1 + self.settings.confidence_level) / 2))
        lowest, pvalue = 0.0, None
        if self.data.paired:
            lowest, pvalue = -1.0, float(abs(centre) < _ZERO)
            if error:
                pvalue = 2 * float(special.stdtr(df, -abs(centre) / error))
        interval = (max(lowest, centre - half), min(1.0, centre + half))
        return Uncertainty(error, interval, pvalue, float(df), **details)


def _check_design(data: WindowPredictions, target: str) -> None:
    if target == "records":
        spans = data.positions[np.cumsum(data.session_sizes) - 1]
        short = (spans <= data.overlapping_lags) | (data.session_sizes < 3)
        if data.session_sizes[short].sum() > len(data.y_true) / 2:
            raise AnalysisError(
                "target='records' measures variation within sessions, but "
                f"{short.sum()} of {len(short)} sessions have under 3 windows, or no two windows "
                "that share no sample. Check that window_length is in the units of starts, or use "
                "target='sessions' or 'subjects'."
            )
    elif len(data.subjects) < 2:
        raise AnalysisError(
            f"target={target!r} measures variation between subjects, but there is only one "
            "subject. Add subjects, or claim only these recordings with target='records'."
        )
    elif target == "sessions" and data.sessions_per_subject.max() < 2:
        raise AnalysisError(
            f"target='sessions' needs repeated sessions, but each of the {len(data.subjects)} "
            "subjects has one session, so a new session cannot be told from a new subject. Use "
            "target='subjects'."
        )
