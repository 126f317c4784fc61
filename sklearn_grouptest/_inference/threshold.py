"""A decision threshold for each outer fold, from that fold's training participants alone."""

import copy
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from .._core.types import Array
from .._core.workers import one_thread
from .._engine.analysis import Analysis
from .._engine.failure import Failure
from .._engine.folds import Folds
from .._engine.inner_splits import inner_splitter
from .._engine.outputs import Scored
from .._engine.splitting import split_sets
from .._nested_cv import GroupedNestedCV
from ..exceptions import AnalysisError
from .frozen import freeze

_INNER_FOLDS = 3


def inner_thresholds(nested: GroupedNestedCV, X: Any, fit_params: dict[str, Any]) -> Array:
    """(n_folds,) thresholds on the score of the second class.

    The candidate that a fold chose is cross-validated within that fold's training participants.
    """
    if nested.participant_labels_ is None:
        raise ValueError("threshold='inner' needs one label per participant. Give a number.")
    analysis, outer = _rebuild(nested, X, fit_params)
    cohort, groups = analysis.cohort, analysis.fitter.stepwise.groups
    searched = any(nested.fold_params_) and hasattr(analysis.estimator, "cv")
    splitter = inner_splitter(analysis.estimator.cv if searched else _INNER_FOLDS, groups)
    thresholds = []
    for t, params in enumerate(nested.fold_params_):
        winner = analysis
        if searched:
            winner = freeze(analysis, params, "nested", nested.engine)
        try:
            one = outer[t : t + 1]
            inner = split_sets(splitter, cohort, cohort.labels[None], one.train, groups)[0]
            scored = _predict(winner, inner)
        except (Failure, AnalysisError) as error:
            cause = error.__cause__ or error
            raise AnalysisError(f"No threshold for outer fold {t}: {cause}") from error
        kept = scored.weights > 0
        thresholds.append(
            best_threshold(scored.y[kept], scored.values[kept][:, 0], scored.weights[kept])
        )
    return np.array(thresholds)


def best_threshold(y: Array, scores: Array, weights: Array) -> float:
    """The midpoint between two scores that gives the best balanced accuracy."""
    fpr, tpr, cuts = roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    if len(cuts) == 2:
        return float(cuts[1])
    # The first and the last cut would put everyone in one class.
    gain = (tpr - fpr)[1:-1]
    tied = np.flatnonzero(gain >= gain.max() - 1e-12) + 1
    best = tied[len(tied) // 2]
    return float(cuts[best] + cuts[best + 1]) / 2


def _rebuild(nested: GroupedNestedCV, X: Any, fit_params: dict[str, Any]) -> tuple[Analysis, Folds]:
    """The analysis and its folds again, after checking that they give the stored predictions."""
    again = copy.copy(nested).set_params(cv=nested.folds_, random_state=nested.seed_)
    people, fit_params = nested._participants, dict(fit_params)
    assert nested.participant_labels_ is not None
    y = nested.participant_labels_[people.codes]
    split_groups = fit_params.pop("split_groups", None)
    if (split_groups is None) != (nested.split_group_scores_ is None):
        raise ValueError(
            "Give fit_params={'split_groups': ...} if, and only if, fit was given them."
        )
    with one_thread():
        analysis = again._prepare(X, y, people.per_row(), split_groups, fit_params)
    outer = analysis.design.folds(analysis.cohort, analysis.cohort.labels[None])
    found, stored = _predict(analysis, outer[:1]), nested._scored_folds.part(sets=slice(1))
    new, old = (scored.values[scored.weights > 0] for scored in (found, stored))
    if np.abs(new - old).max() > 1e-3 * np.abs(old).max():
        raise ValueError(
            "X and fit_params do not reproduce the fitted predictions. Pass what fit was given, "
            "with the rows in the same order."
        )
    return analysis, outer


def _predict(analysis: Analysis, folds: Folds) -> Scored:
    statistic = next(iter(analysis.statistics.values()))
    return analysis.scored(analysis.held_out(analysis.cohort.labels, folds), statistic)
