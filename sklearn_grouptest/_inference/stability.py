"""How much a score owes to the draw of the folds."""

import copy
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid

from .._core.checks import check_count
from .._core.seeds import child_seed, root_seed
from .._core.setting_text import describe_choice, tell_apart
from .._core.summary import Result, Summary, format_interval, format_value
from .._core.types import Array, Seed, Table
from .._core.workers import run_tasks
from .._engine.inner_splits import is_fold_count
from .._nested_cv import GroupedNestedCV
from ..exceptions import DesignWarning
from .settings import analysis_settings

_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
# What the engine fills in for each run, and which does not make another candidate.
_FILLED_IN = re.compile(r"(?<=[( ])(random_state|n_jobs)=-?\d+(, )?| at 0x\w+")


@dataclass(frozen=True, repr=False, eq=False)
class Stability(Result):
    """The result of :func:`partition_stability`.

    Attributes
    ----------
    scoring : str
        The name of the metric.
    scores, seeds : ndarray of shape (n_partitions,)
        The nested score of each run, and the ``random_state`` of :class:`GroupedNestedCV` that
        gives it (with any splitter left unseeded).
    wins : dict of str to int
        In how many outer folds each candidate was chosen, most first. Empty without a search.
    n_distinct : int
        How many of the partitions differ.
    seed : int
        The ``random_state`` that repeats all the runs.
    """

    scoring: str
    scores: Array
    seeds: Array
    wins: dict[str, int]
    n_distinct: int
    seed: int

    @property
    def quantiles(self) -> dict[float, float]:
        """The 5th, 25th, 50th, 75th and 95th percentiles, keyed 0.05 to 0.95."""
        return dict(zip(_LEVELS, np.quantile(self.scores, _LEVELS).tolist(), strict=True))

    @property
    def median(self) -> float:
        """The median score."""
        return self.quantiles[0.5]

    @property
    def range(self) -> float:
        """The highest score minus the lowest."""
        return float(np.ptp(self.scores))

    def summary(self) -> Summary:
        extremes = format_interval((self.scores.min(), self.scores.max()))
        facts = {
            "Metric": self.scoring,
            "Partitions": f"{len(self.scores)} ({self.n_distinct} distinct)",
            "Median": format_value(self.median),
            "5th to 95th percentile": format_interval((self.quantiles[0.05], self.quantiles[0.95])),
            "Range": f"{format_value(self.range)} {extremes}",
        }
        tables = {}
        if self.wins:
            wins = np.array(list(self.wins.values()))
            tables["wins"] = {
                "candidate": list(self.wins),
                "folds": wins,
                "share": wins / wins.sum(),
            }
        note = (
            "Every run uses the same participants, so this spread is no confidence interval. "
            "Report the median, or a seed fixed in advance, and never the best run."
        )
        return Summary("Partition stability", facts, tables, (note,))

    def tables(self) -> dict[str, Table]:
        return {**super().tables(), "partitions": {"seed": self.seeds, "score": self.scores}}


def partition_stability(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    n_partitions: int = 100,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
    **fit_params: Any,
) -> Stability:
    """Rerun the complete analysis, tuning included, under many seeds.

    Each run draws new outer folds, and new seeds for whatever in the estimator has none.

    Parameters
    ----------
    estimator : estimator, GroupedNestedCV or SelectionAwarePermutationTest
        A model or search; or an analysis, fitted or not, whose settings are then used.
    X, y, groups, **fit_params
        As in :meth:`GroupedNestedCV.fit`.
    n_partitions : int, default=100
        Number of runs.
    cv : int or splitter, optional
        It must shuffle, and its own seed is replaced. By default the analysis's, or 5.
    scoring : str or callable, optional
        By default the analysis's first metric, or "roc_auc".
    n_jobs : int, optional
        Workers for the runs.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the seeds of the runs; by default the analysis's.

    Returns
    -------
    Stability

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import datasets, partition_stability
    >>> X, y, groups = datasets.make_cohort(30, random_state=0)
    >>> result = partition_stability(
    ...     LogisticRegression(), X, y, groups=groups, n_partitions=10, random_state=0
    ... )
    >>> result.range > 0.05
    True
    """
    check_count("n_partitions", n_partitions, 2)
    settings = analysis_settings(
        estimator, cv=cv, scoring=scoring, n_jobs=n_jobs, random_state=random_state
    )
    seed = root_seed(settings.pop("random_state"))
    settings["cv"] = _unseeded(settings["cv"])
    seeds = [child_seed(seed, "partitions", run) for run in range(n_partitions)]
    with run_tasks(
        _run,
        (settings, X, y, groups, fit_params),
        seeds,
        n_jobs=settings["n_jobs"],
        total=n_partitions,
        description="Partitions",
    ) as runs:
        names, scores, chosen, partitions = zip(*runs, strict=True)

    wins = Counter(name for run in chosen for name in run)
    if isinstance(settings["estimator"], GridSearchCV):
        wins.update(
            {_name(params): 0 for params in ParameterGrid(settings["estimator"].param_grid)}
        )
    n_distinct = len(set(partitions))
    if n_distinct <= n_partitions / 2:
        warnings.warn(
            f"Only {n_distinct} of the {n_partitions} partitions differ, so the spread may be too "
            "small. Use a splitter that shuffles freely, such as StratifiedParticipantKFold.",
            DesignWarning,
            stacklevel=2,
        )
    order = [candidate for candidate, _ in wins.most_common()]
    shown = tell_apart([text for text, _ in order], order)
    ranked = {text: wins[candidate] for text, candidate in zip(shown, order, strict=True)}
    return Stability(names[0], np.array(scores), np.array(seeds), ranked, n_distinct, seed)


def _unseeded(cv: Any) -> Any:
    if is_fold_count(cv):
        return cv
    if not hasattr(cv, "random_state") or not getattr(cv, "shuffle", True):
        raise ValueError(
            f"cv (a {type(cv).__name__}) gives the same folds under every seed, so there is "
            "nothing to vary. Use a number of folds, or a splitter with shuffle=True."
        )
    cv = copy.deepcopy(cv)
    cv.random_state = None
    return cv


def _run(shared: tuple[Any, ...], seed: int) -> tuple[str, float, list[tuple[str, str]], int]:
    settings, X, y, groups, fit_params = shared
    nested = GroupedNestedCV(**settings, refit=False, random_state=seed)
    nested.fit(X, y, groups, **fit_params)
    codes = nested._participants.codes
    partition = frozenset(tuple(np.unique(codes[test]).tolist()) for _, test in nested.folds_)
    chosen = [_name(params) for params in nested.fold_params_ if params]
    return next(iter(nested.scores_)), nested.score_, chosen, hash(partition)


def _name(params: dict[str, Any]) -> tuple[str, str]:
    """A candidate as it may be shown, and in full, which tells it from the others."""
    shown, full = (
        ", ".join(f"{name}={write(params[name], name)}" for name in sorted(params))
        for write in (describe_choice, lambda value, _: " ".join(str(value).split()))
    )
    shown, full = (_FILLED_IN.sub("", text).replace(", )", ")") for text in (shown, full))
    return shown, full
