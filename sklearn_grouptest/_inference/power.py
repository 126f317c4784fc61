"""The power of the permutation test, by simulation."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.checks import check_count, check_fraction
from .._core.seeds import child_seed, root_seed
from .._core.summary import Result, Summary
from .._core.types import Array, Seed
from .._core.workers import run_tasks
from .._stats.pvalues import clopper_pearson
from ..datasets import make_cohort
from .permutation import SelectionAwarePermutationTest
from .settings import analysis_settings

_DEFAULT_PERMUTATIONS = 199
_USUAL_POWER = 0.8


@dataclass(frozen=True, repr=False, eq=False)
class Power(Result):
    """The result of :func:`estimate_power`.

    Attributes
    ----------
    n_participants : ndarray of shape (n_sizes,)
    effects : ndarray of shape (n_effects,)
    rejected : ndarray of bool, shape (n_sizes, n_effects, n_replicates)
        Whether the test of each simulated cohort gave p at most ``alpha``.
    scores : ndarray of shape (n_sizes, n_effects, n_replicates)
        The observed score of each simulated cohort.
    alpha : float
    n_permutations : int
    confidence_level : float
    seed : int
        The ``random_state`` that repeats the simulation.
    """

    n_participants: Array
    effects: Array
    rejected: Array
    scores: Array
    alpha: float
    n_permutations: int
    confidence_level: float
    seed: int

    @property
    def power(self) -> Array:
        """The rejection rates, of shape (n_sizes, n_effects)."""
        return self.rejected.mean(axis=2)

    @property
    def intervals(self) -> Array:
        """Their Clopper-Pearson intervals, of shape (n_sizes, n_effects, 2)."""
        counts, trials = self.rejected.sum(axis=2), self.rejected.shape[2]
        ends = [clopper_pearson(count, trials, self.confidence_level) for count in counts.flat]
        return np.reshape(ends, (*counts.shape, 2))

    def participants_needed(self, power: float = _USUAL_POWER) -> dict[float, int | None]:
        """For each effect, the smallest simulated size from which on ``power`` is reached.

        It is None if the largest size falls short.
        """
        check_fraction("power", power)
        enough = np.logical_and.accumulate(self.power[::-1] >= power)[::-1]
        return {
            effect: int(self.n_participants[reached.argmax()]) if reached.any() else None
            for effect, reached in zip(self.effects.tolist(), enough.T, strict=True)
        }

    def summary(self) -> Summary:
        facts = {
            "Test": f"level {self.alpha:g}, {self.n_permutations} permutations",
            "Cohorts": f"{self.rejected.shape[2]} for each size and effect",
            "Intervals": f"{100 * self.confidence_level:g}% Clopper-Pearson",
        }
        for effect, size in self.participants_needed().items():
            if effect != 0:
                facts[f"{_USUAL_POWER:.0%} power at effect {effect:g}"] = (
                    f"reached with {size} participants"
                    if size
                    else f"not reached with {self.n_participants[-1]} participants"
                )
        low, high = self.intervals.reshape(-1, 2).T
        table = {
            "n_participants": np.repeat(self.n_participants, len(self.effects)),
            "effect": np.tile(self.effects, len(self.n_participants)),
            "power": self.power.ravel(),
            "low": low,
            "high": high,
            "mean_score": self.scores.mean(axis=2).ravel(),
        }
        note = "The answer holds only as far as the simulated cohorts resemble yours."
        return Summary("Power of the permutation test", facts, {"power": table}, (note,))


def estimate_power(
    estimator: Any,
    *,
    n_participants: int | Sequence[int] = (20, 40, 80),
    effects: float | Sequence[float] = 0.6,
    simulate: Callable[..., tuple[Any, ...]] = make_cohort,
    n_replicates: int = 200,
    n_permutations: int | None = None,
    alpha: float = 0.05,
    cv: Any = None,
    scoring: Any = None,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Power:
    """Estimate how often the permutation test of an analysis rejects, on simulated cohorts.

    A test ends as soon as it can no longer reject, which leaves its decision unchanged.

    Parameters
    ----------
    estimator : estimator, GroupedNestedCV or SelectionAwarePermutationTest
        A model or search; or an analysis whose settings are then used.
    n_participants : int or sequence of int, default=(20, 40, 80)
        The cohort sizes.
    effects : float or sequence of float, default=0.6
        The effects, as ``simulate`` understands them. 0 gives the Type-I error.
    simulate : callable, default=datasets.make_cohort
        Called as ``simulate(n_participants, effect=, random_state=)``. It returns ``X, y, groups``
        and perhaps a dict of further arguments of ``fit``, such as ``blocks``. Describe your
        study with, for example, ``partial(make_cohort, n_features=30, prevalence=0.2)``.
    n_replicates : int, default=200
        Cohorts for each size and effect.
    n_permutations : int, optional
        By default that of a given test, or 199.
    alpha : float, default=0.05
        The level of the test.
    cv, scoring : optional
        By default the analysis's, or 5 folds and "roc_auc".
    confidence_level : float, default=0.95
    n_jobs : int, optional
        Workers for the cohorts.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the cohorts and their tests; by default the analysis's.

    Returns
    -------
    Power

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn_grouptest import estimate_power
    >>> result = estimate_power(
    ...     RidgeClassifier(), n_participants=30, effects=[0, 2], n_replicates=10, random_state=0
    ... )
    >>> result.participants_needed(0.8)
    {0.0: None, 2.0: 30}
    """
    check_count("n_replicates", n_replicates)
    check_fraction("alpha", alpha)
    check_fraction("confidence_level", confidence_level)
    sizes, shifts = np.unique(n_participants), np.unique(effects)
    for size in sizes.tolist() or [n_participants]:
        check_count("n_participants", size, 2)
    if not len(shifts) or shifts.dtype.kind not in "iuf" or not np.isfinite(shifts).all():
        raise ValueError(f"effects must be one or more numbers, not {effects!r}.")
    settings = analysis_settings(
        estimator, cv=cv, scoring=scoring, n_jobs=n_jobs, random_state=random_state
    )
    seed = root_seed(settings.pop("random_state"))
    settings |= _test_settings(estimator, n_permutations, alpha)

    # Replicates come last, so that a size that cannot work fails at once.
    cells = list(itertools.product(sizes.tolist(), shifts.astype(float).tolist()))
    tasks = (_Replicate(*cell, number) for number in range(n_replicates) for cell in cells)
    with run_tasks(
        _test_cohort,
        (settings, simulate, alpha, seed),
        tasks,
        n_jobs=settings["n_jobs"],
        total=n_replicates * len(cells),
        description="Cohorts",
    ) as outcomes:
        rejected, scores = np.array(list(outcomes)).T.reshape(2, -1, len(sizes), len(shifts))
    return Power(
        n_participants=sizes,
        effects=shifts.astype(float),
        rejected=np.moveaxis(rejected, 0, 2).astype(bool),
        scores=np.moveaxis(scores, 0, 2),
        alpha=alpha,
        n_permutations=settings["n_permutations"],
        confidence_level=confidence_level,
        seed=seed,
    )


@dataclass(frozen=True)
class _Replicate:
    size: int
    effect: float
    number: int


def _test_settings(estimator: Any, n_permutations: int | None, alpha: float) -> dict[str, Any]:
    settings: dict[str, Any] = {"n_permutations": _DEFAULT_PERMUTATIONS, "stop_after": None}
    if isinstance(estimator, SelectionAwarePermutationTest):
        settings = {name: getattr(estimator, name) for name in (*settings, "selection", "permute")}
    if n_permutations is not None:
        settings["n_permutations"] = n_permutations
    check_count("n_permutations", settings["n_permutations"])
    if _fatal_exceedances(alpha, settings["n_permutations"]) == 0:
        raise ValueError(
            f"{settings['n_permutations']} permutations cannot give p <= {alpha:g}. Use "
            f"n_permutations={math.ceil(1 / alpha - 1 - 1e-9)} or more."
        )
    return settings | {"compare_frozen": False}


def _fatal_exceedances(alpha: float, n_permutations: int) -> int:
    """The fewest exceedances h for which (1 + h) / (n_permutations + 1) is above alpha."""
    return math.floor(alpha * (n_permutations + 1) + 1e-9)


def _test_cohort(shared: tuple[Any, ...], task: _Replicate) -> tuple[bool, float]:
    settings, simulate, alpha, seed = shared
    # The effects share their seeds, which makes their differences more precise.
    cohort_seed, test_seed = (child_seed(seed, p, task.size, task.number) for p in ("data", "test"))
    X, y, groups, *more = simulate(task.size, effect=task.effect, random_state=cohort_seed)
    test = SelectionAwarePermutationTest(**settings, random_state=test_seed)
    several = isinstance(test.scoring, list | tuple | dict) and len(test.scoring) > 1
    curtailed = test.stop_after is None and not several
    if curtailed:
        test.set_params(stop_after=_fatal_exceedances(alpha, test.n_permutations))
    test.fit(X, y, groups, **(more[0] if more else {}))
    # The sequential p-value of a curtailed test may be just below alpha; the full one is not.
    hopeless = curtailed and test.stopped_early_
    return not hopeless and test.pvalue_ <= alpha * (1 + 1e-12), test.score_
