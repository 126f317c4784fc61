"""The search loop: what GridSearchCV chooses, for many training sets at once."""

from __future__ import annotations

import copy
import numbers
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)

from .._core.cohort import Cohort
from .._core.types import Array
from ..metrics import _responses
from ..metrics._responses import Need, final_step, n_columns
from ..metrics._scorer import ParticipantScorer
from .failure import Failure, renumbered
from .fitter import Fitter, Route
from .folds import Folds, RowSets
from .inner_splits import Groups, inner_splitter
from .kernel import Unsupported
from .outputs import Scored, TestRows
from .splitting import split_sets
from .ties import rescore_as_sklearn

_MAX_OUTPUTS = 2**22
_NEAR_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Candidate:
    estimator: Any
    params: dict[str, Any]

    def __str__(self) -> str:
        return " ".join(str(self.params or self.estimator).split())


def list_candidates(search: Any) -> list[Candidate] | None:
    """The candidates of a plain grid or seeded random search; None for anything else."""
    if type(search) is GridSearchCV:
        grid = ParameterGrid(search.param_grid)
    elif type(search) is RandomizedSearchCV:
        seed = copy.deepcopy(search.random_state)
        grid = ParameterSampler(search.param_distributions, search.n_iter, random_state=seed)
    else:
        return None
    return [
        Candidate(clone(search.estimator).set_params(**clone(params, safe=False)), params)
        for params in grid
    ]


@dataclass(frozen=True, eq=False)
class Search:
    """The rules by which a search chooses."""

    candidates: Sequence[Candidate]
    cv: Any
    scorer: ParticipantScorer
    need: Need
    #: The scorer is scikit-learn's own, whose rounding breaks ties between candidates.
    named: bool
    #: The user's score for a failed fit, if any.
    error_score: float | None

    @classmethod
    def read(
        cls, search: Any, candidates: list[Candidate], cohort: Cohort, groups: Groups
    ) -> Search:
        """Read a search's settings, or raise Unsupported for its own ``fit`` to run."""
        scoring = search.scoring
        if callable(search.refit) or getattr(search, "_skl_callbacks", None) or not candidates:
            raise Unsupported("the search has a callable refit or callbacks")
        if isinstance(scoring, dict | list | tuple | set):
            if not isinstance(search.refit, str) or search.refit not in scoring:
                raise Unsupported("refit names none of the search's metrics")
            scoring = scoring[search.refit] if isinstance(scoring, dict) else search.refit
        if scoring is None:
            scoring = _default_metric(candidates)
        if isinstance(scoring, ParticipantScorer):
            scorer, need = scoring, scoring.need(cohort.classes)
        else:
            scorer, need = _row_scorer(scoring, cohort.classes)
        number = isinstance(search.error_score, numbers.Real) and not np.isnan(search.error_score)
        cv = inner_splitter(search.cv, groups)
        error_score = search.error_score if number else None
        return cls(candidates, cv, scorer, need, scorer is not scoring, error_score)

    def mean_scores(
        self, fitter: Fitter, routes: Sequence[Route], labels: Array, sets: RowSets
    ) -> Array:
        """(S, candidates) the cross-validated scores within each of S sets, under its labels."""
        cohort = fitter.stepwise.cohort
        per_set = cohort.n_rows * n_columns(cohort.classes) * len(routes)
        per_set *= getattr(self.cv, "n_repeats", 1)
        step = max(1, _MAX_OUTPUTS // per_set)
        means = []
        for start in range(0, len(sets), step):
            some = np.arange(start, min(start + step, len(sets)))
            with renumbered(some):
                groups = fitter.stepwise.groups
                folds, owners = split_sets(self.cv, cohort, labels[some], sets[some], groups)
                number = np.arange(len(owners)) - np.searchsorted(owners, owners)
                with renumbered(owners, lambda t, number=number: f"inner fold {number[t]}, "):
                    means.append(self._evaluate(fitter, routes, folds, owners))
        return np.concatenate(means)

    def _evaluate(
        self, fitter: Fitter, routes: Sequence[Route], folds: Folds, owners: Array
    ) -> Array:
        results = fitter.predict(routes, folds, [self.need], go_on=self.error_score is not None)
        for candidate, result in zip(self.candidates, results, strict=True):
            for t, error in result.errors.items():
                if self.error_score is None:
                    raise Failure(t, describe_error(candidate, error)) from error
                warnings.warn(
                    f"A fit failed and scored error_score={self.error_score}: {error}",
                    FitFailedWarning,
                    stacklevel=1,
                )
        rows = TestRows(folds, fitter.stepwise.cohort.participants)
        scorer = self.scorer
        scored = [rows.scored(r.outputs[0], scorer.aggregate, scorer.weighting) for r in results]
        scores = np.stack([one.score(scorer) for one in scored])
        failed = np.zeros(scores.shape, dtype=bool)
        for c, result in enumerate(results):
            failed[c, list(result.errors)] = True
        for c, t in np.argwhere(~np.isfinite(scores) & ~failed)[:1]:
            raise Failure(t, f"candidate {self.candidates[c]}: {describe_undefined(scorer)}")
        if self.error_score is not None:
            scores[failed] = self.error_score
        means = _mean_by_owner(scores, owners)
        if self.named and scorer.native is not None and scorer.native.kind == "rank":
            means = self._break_ties(scored, scores, failed, means, owners)
        return means

    def _break_ties(
        self, scored: list[Scored], scores: Array, failed: Array, means: Array, owners: Array
    ) -> Array:
        tied = means >= means.max(axis=1, keepdims=True) - _NEAR_TIE
        tied &= tied.sum(axis=1, keepdims=True) > 1
        for c, t in np.argwhere(tied[owners].T & ~failed):
            scores[c, t] = rescore_as_sklearn(self.scorer.metric, scored[c], t)
        return _mean_by_owner(scores, owners) if tied.any() else means


def describe_error(candidate: Candidate, error: Exception) -> str:
    return f"candidate {candidate}: {type(error).__name__}: {error}"


def describe_undefined(scorer: ParticipantScorer) -> str:
    return (
        f"{scorer.name} is not finite. If the held-out participants lack a class, use fewer "
        "folds or a stratified splitter."
    )


def _mean_by_owner(scores: Array, owners: Array) -> Array:
    """(S, candidates), summed in the order of GridSearchCV, which picks the first of equal means."""
    counts = np.bincount(owners)
    means = np.empty((len(counts), len(scores)))
    for count in np.unique(counts):
        same = np.ascontiguousarray(scores[:, counts[owners] == count])
        means[counts == count] = same.reshape(len(scores), -1, count).mean(axis=2).T
    return means


def _default_metric(candidates: list[Candidate]) -> str:
    methods = {getattr(type(final_step(c.estimator)), "score", None) for c in candidates}
    wrappers = {type(c.estimator).__module__.partition(".")[0] for c in candidates}
    own_pipelines = all(final_step(c.estimator) is c.estimator for c in candidates) or wrappers <= {
        "sklearn",
        "imblearn",
    }
    if own_pipelines and methods == {ClassifierMixin.score}:
        return "accuracy"
    if own_pipelines and methods == {RegressorMixin.score}:
        return "r2"
    raise Unsupported("the search scores by the estimator's own score method")


def _row_scorer(name: Any, classes: Array | None) -> tuple[ParticipantScorer, Need]:
    """The batched form of one of scikit-learn's named scorers, which score rows."""
    needs: dict[str, Need] = dict.fromkeys(
        ("r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error"),
        _responses.PREDICT,
    )
    if classes is not None:
        of_classes = (
            "accuracy",
            "balanced_accuracy",
            "matthews_corrcoef",
            "f1_macro",
            "f1_weighted",
        )
        needs = dict.fromkeys(of_classes, _responses.PREDICT)
        needs["neg_log_loss"] = _responses.PROBABILITY
        if len(classes) > 2:
            needs |= dict.fromkeys(("roc_auc_ovr", "roc_auc_ovo"), _responses.PROBABILITY)
        else:
            needs["roc_auc"] = _responses.MARGIN_FIRST
        # scikit-learn takes the label 1 as positive for these.
        if len(classes) == 2 and classes[1] == 1:
            needs |= dict.fromkeys(("f1", "precision", "recall"), _responses.PREDICT)
            needs["average_precision"] = _responses.MARGIN_FIRST
            needs["neg_brier_score"] = _responses.PROBABILITY
    if not isinstance(name, str) or name not in needs:
        raise Unsupported(f"the search's scoring, {name!r}, has no batched form")
    return ParticipantScorer(name, aggregate=None), needs[name]
