"""The null that one gets by freezing the winner: a diagnostic, and not a valid test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from sklearn.model_selection import GridSearchCV

from .._core.setting_text import describe_params
from .._core.summary import Result, Summary, format_interval, format_value
from .._core.types import Array
from .._engine.analysis import Analysis
from .._engine.prepare import plan
from .._engine.search import with_params
from .._stats.pvalues import monte_carlo_pvalue


@dataclass(frozen=True, repr=False, eq=False)
class FrozenNull(Result):
    """The winner on the observed labels, refitted under the same permutations without a search.

    Attributes
    ----------
    params : dict
        The winner.
    score : float
        Its score on the observed labels.
    null_scores : ndarray of shape (n_permutations,)
    pvalue : float
        What freezing the winner would have claimed. It is too small on average.
    shift : float
        The mean of the paired differences, searching null minus frozen null.
    shift_interval : (float, float)
        The 95% t interval of ``shift`` over the permutations.
    share_higher : float
        The share of permutations in which searching scored higher.
    sign_test_pvalue : float
        The two-sided sign test of the paired differences.
    upper_tail_shift : float
        The difference between the 95th percentiles of the two nulls.
    """

    params: dict[str, Any]
    score: float
    null_scores: Array
    pvalue: float
    shift: float
    shift_interval: tuple[float, float]
    share_higher: float
    sign_test_pvalue: float
    upper_tail_shift: float

    @classmethod
    def compare(
        cls, params: dict[str, Any], score: float, frozen: Array, searching: Array
    ) -> FrozenNull:
        paired = np.where(np.isclose(searching, frozen, rtol=1e-9, atol=0), 0, searching - frozen)
        n, shift = len(paired), float(paired.mean())
        margin = stats.t.ppf(0.975, n - 1) * paired.std(ddof=1) / np.sqrt(n) if n > 1 else np.inf
        higher, moved = int((paired > 0).sum()), np.count_nonzero(paired)
        return cls(
            params,
            score,
            frozen,
            monte_carlo_pvalue(frozen, score),
            shift,
            (shift - float(margin), shift + float(margin)),
            higher / n,
            float(stats.binomtest(higher, moved).pvalue) if moved else 1.0,
            float(np.quantile(searching, 0.95) - np.quantile(frozen, 0.95)),
        )

    def summary(self) -> Summary:
        facts = {
            "Frozen winner": describe_params(self.params),
            "Frozen p (not valid)": format_value(self.pvalue),
            "Shift by selection": f"{format_value(self.shift)} "
            f"{format_interval(self.shift_interval)} in the null's mean, "
            f"{format_value(self.upper_tail_shift)} at its 95th percentile",
        }
        return Summary("Null of the frozen winner (a diagnostic)", facts)


def freeze(analysis: Analysis, params: dict[str, Any], selection: str, engine: str) -> Analysis:
    """The same analysis, on the same folds, with one candidate left."""
    search, winner = analysis.estimator, with_params(analysis.estimator, params)
    if selection == "best_score":
        refit = search.refit if isinstance(search.refit, str) else True
        winner = GridSearchCV(winner, {}, cv=search.cv, scoring=search.scoring, refit=refit)
    name, statistic = next(iter(analysis.statistics.items()))
    stepwise = analysis.fitter.stepwise
    return plan(
        winner,
        analysis.cohort,
        {name: statistic.scorer},
        seed=stepwise.groups.seed,
        cv=analysis.design.cv,
        pooling=statistic.pooling,
        engine=engine,
        n_jobs=analysis.n_jobs,
        fit_params=stepwise.fit_params,
    )
