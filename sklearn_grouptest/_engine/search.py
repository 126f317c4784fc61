"""Reading a scikit-learn search: its candidates, and the rules by which it chooses."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)
from sklearn.neighbors import KNeighborsClassifier

from .._core.cohort import Cohort
from .._core.setting_text import describe_params, describe_setting
from .._core.types import Array
from ..metrics import _responses
from ..metrics._responses import Need
from ..metrics._scorer import ParticipantScorer
from .delivery.failures import own_error_score
from .inner_splits import Groups, inner_splitter
from .kernel import Unsupported
from .steps import flatten

PLAIN_SEARCHES = (GridSearchCV, RandomizedSearchCV)


@dataclass(frozen=True, eq=False)
class Candidate:
    estimator: Any
    params: dict[str, Any]

    def __str__(self) -> str:
        return describe_params(self.params) if self.params else describe_setting(self.estimator)

    def failed(self, error: Exception) -> str:
        return f"candidate {self}: {type(error).__name__}: {error}"


def list_candidates(search: Any) -> list[Candidate] | None:
    """The candidates of a plain grid or seeded random search; None for anything else."""
    if type(search) not in PLAIN_SEARCHES:
        return None
    if type(search) is GridSearchCV:
        grid = ParameterGrid(search.param_grid)
    else:
        seed = copy.deepcopy(search.random_state)
        grid = ParameterSampler(search.param_distributions, search.n_iter, random_state=seed)
    return [Candidate(with_params(search, params), params) for params in grid]


def with_params(search: Any, params: dict[str, Any]) -> Any:
    """The search's estimator, set to one candidate."""
    return clone(search.estimator).set_params(**clone(params, safe=False))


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
        cv = inner_splitter(search.cv, groups)
        error_score = own_error_score(search.error_score)
        return cls(candidates, cv, scorer, need, scorer is not scoring, error_score)


def _default_metric(candidates: list[Candidate]) -> str:
    methods = {getattr(type(flatten(c.estimator)[-1]), "score", None) for c in candidates}
    if methods <= {ClassifierMixin.score, KNeighborsClassifier.score}:
        return "accuracy"
    if methods == {RegressorMixin.score}:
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
