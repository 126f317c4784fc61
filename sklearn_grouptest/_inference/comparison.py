"""Two analyses on the same folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.checks import check_count, check_fraction
from .._core.seeds import root_seed
from .._core.summary import Result, Summary, format_interval, format_value
from .._core.types import Array, Seed, Table
from .._engine.design import presence
from .._nested_cv import GroupedNestedCV
from .._stats.corrected_t import CorrectedT, corrected_t
from .estimates import CONDITIONAL
from .predictions import Predictions, defined_mean, percentile_interval, resample
from .settings import fitted_analysis


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The result of :func:`compare_estimators`. Differences are A minus B.

    Attributes
    ----------
    scoring : str
        The name of the metric; greater is better.
    score_a, score_b, difference : float
        The two nested scores and their difference.
    interval : (float, float)
        The paired participant bootstrap interval of ``difference``, conditional on the fits.
    replicates : ndarray of shape (n_resamples,)
        The difference in each resample.
    fold_scores_a, fold_scores_b : ndarray of shape (n_folds,)
    fold_difference : float
        The mean difference over the folds, which the corrected test is about.
    corrected_interval : (float, float)
        Its Nadeau-Bengio interval.
    statistic, df, pvalue : float, int, float
        The two-sided corrected t-test; NaN if a fold has no score, or all differ equally. Repeats
        of the folds add no participants, so neither it nor its interval gives credit for them.
    all_folds_pvalue : float
        The formula as published, which counts every fold of every repeat and then rejects too
        often. Without repeats it equals ``pvalue``.
    test_to_train : float
        Held-out participants per training participant, in the correction.
    confidence_level : float
    seed : int
        The ``random_state`` that repeats the resamples.
    """

    scoring: str
    score_a: float
    score_b: float
    difference: float
    interval: tuple[float, float]
    replicates: Array
    fold_scores_a: Array
    fold_scores_b: Array
    fold_difference: float
    corrected_interval: tuple[float, float]
    statistic: float
    df: int
    pvalue: float
    all_folds_pvalue: float
    test_to_train: float
    confidence_level: float
    seed: int

    def summary(self) -> Summary:
        level = f"{100 * self.confidence_level:g}%"
        facts = {
            "Metric": self.scoring,
            "Scores": f"A {format_value(self.score_a)}, B {format_value(self.score_b)}",
            "A minus B": f"{format_value(self.difference)}, {level} paired bootstrap interval "
            f"{format_interval(self.interval)}",
        }
        notes = [CONDITIONAL]
        if np.isnan(self.pvalue):
            facts["Corrected t-test"] = "undefined"
            notes.append(
                "The corrected test needs several folds, each with a score of its own, whose "
                "differences vary. Use k folds of several participants."
            )
        else:
            facts["Mean over folds"] = (
                f"{format_value(self.fold_difference)}, {level} corrected interval "
                f"{format_interval(self.corrected_interval)}"
            )
            facts["Corrected t-test"] = (
                f"t = {self.statistic:.3g}, df = {self.df}, p = {format_value(self.pvalue)}"
            )
            notes.append("The Nadeau-Bengio correction for shared training data is approximate.")
            if self.df < len(self.fold_scores_a) - 1:
                notes.append("Repeats of the folds add no participants, and earn no credit in it.")
        return Summary("Comparison on the same folds", facts, {}, tuple(notes))

    def tables(self) -> dict[str, Table]:
        a, b = self.fold_scores_a, self.fold_scores_b
        return {
            "folds": {"fold": np.arange(len(a)), "score_a": a, "score_b": b, "difference": a - b}
        }


def compare_estimators(
    a: Any,
    b: Any,
    *,
    n_resamples: int = 10_000,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Comparison:
    """Compare two analyses that held out the same participants.

    Parameters
    ----------
    a, b : GroupedNestedCV or SelectionAwarePermutationTest
        Fitted with the same labels, groups, metric and folds: give both the same ``cv`` and
        ``random_state``. Their features may differ.
    n_resamples : int, default=10000
        Resamples of participants, each scored under both analyses.
    confidence_level : float, default=0.95
    n_jobs : int, optional
        Workers for the resamples; worth it only for a metric of your own or many scored rows.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the resamples; by default the seed of ``a``.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import GroupedNestedCV, compare_estimators, datasets
    >>> X, y, groups = datasets.make_cohort(60, effect=2.0, random_state=0)
    >>> a, b = (
    ...     GroupedNestedCV(LogisticRegression(), random_state=0).fit(features, y, groups=groups)
    ...     for features in (X[:, :4], X[:, 4:])
    ... )
    >>> result = compare_estimators(a, b)
    >>> 0 < result.interval[0] < result.difference, result.df
    (True, 4)
    """
    check_count("n_resamples", n_resamples)
    check_fraction("confidence_level", confidence_level)
    a, b = fitted_analysis(a, "a"), fitted_analysis(b, "b")
    _check_paired(a, b)
    seed = root_seed(a.seed_ if random_state is None else random_state)
    pair = Predictions.of_analysis(a), Predictions.of_analysis(b)
    replicates = resample(_Difference(*pair), pair[0], n_resamples, seed, n_jobs)

    n_train, n_test = (presence(s, a._participants).sum() for s in (a._folds.train, a._folds.test))
    differences = a.fold_scores_ - b.fold_scores_
    count = len(differences)
    if len(a.repeat_scores_) > 1:
        # As many folds as it takes to hold out everyone once.
        count = min(count, max(2, round((n_train + n_test) / n_test)))
    test = all_folds = CorrectedT(differences.mean(), np.nan, np.nan, np.nan, (np.nan, np.nan))
    if len(differences) > 1 and np.isfinite(differences).all():
        test = corrected_t(differences, n_test / n_train, confidence_level, count=count)
        all_folds = corrected_t(differences, n_test / n_train)
    return Comparison(
        scoring=a._scorer.name,
        score_a=a.score_,
        score_b=b.score_,
        difference=a.score_ - b.score_,
        interval=percentile_interval(replicates, confidence_level),
        replicates=replicates,
        fold_scores_a=a.fold_scores_.copy(),
        fold_scores_b=b.fold_scores_.copy(),
        fold_difference=float(test.mean),
        corrected_interval=test.interval,
        statistic=test.statistic,
        df=count - 1,
        pvalue=test.pvalue,
        all_folds_pvalue=all_folds.pvalue,
        test_to_train=float(n_test / n_train),
        confidence_level=confidence_level,
        seed=seed,
    )


class _Difference:
    def __init__(self, *pair: Predictions) -> None:
        self.sides = [(p.scorer, p.classes, p.sets(p.scorer.reads_order)) for p in pair]

    def __call__(self, counts: Array) -> Array:
        a, b = (
            defined_mean([cases.scores(counts, scorer, classes) for cases in sets])
            for scorer, classes, sets in self.sides
        )
        return a - b


def _check_paired(a: GroupedNestedCV, b: GroupedNestedCV) -> None:
    rows_a, rows_b = a._pooled_rows, b._pooled_rows
    if not np.array_equal(a._participants.per_row(), b._participants.per_row()):
        raise ValueError("a and b differ in their groups. Fit both on the same rows, in one order.")
    same_folds = len(a.folds_) == len(b.folds_) and all(
        np.array_equal(np.sort(left), np.sort(right))
        for pair in zip(a.folds_, b.folds_, strict=True)
        for left, right in zip(*pair, strict=True)
    )
    same_labels = np.array_equal(rows_a.classes, rows_b.classes) and (  # type: ignore[arg-type]
        np.array_equal(rows_a.y, rows_b.y)
        if same_folds
        else np.array_equal(a.participant_labels_, b.participant_labels_)  # type: ignore[arg-type]
    )
    if not same_labels:
        raise ValueError("a and b differ in their labels. Fit both with the same y.")
    if not same_folds:
        raise ValueError(
            f"a and b used different folds (seeds {a.seed_} and {b.seed_}). Give both the same cv "
            "and an integer random_state, or fit b with cv=a.folds_."
        )
    scorers = [replace(nested._scorer, response_method=None, level=None) for nested in (a, b)]
    averaged = {nested.pooling_ == "fold_mean" for nested in (a, b)}
    if repr(scorers[0]) != repr(scorers[1]) or len(averaged) > 1:
        raise ValueError(
            f"a is scored by {a._scorer!r} with pooling {a.pooling_!r}, and b by {b._scorer!r} "
            f"with {b.pooling_!r}. Give both the same scoring, aggregate and pooling."
        )
