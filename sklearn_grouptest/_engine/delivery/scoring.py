"""A node's scorer, given the groups of the rows that it scores and unable to fail quietly."""

from __future__ import annotations

import copy
import inspect
import math
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn import config_context
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring, make_scorer

from ...metrics._scorer import ParticipantScorer
from .failures import Policy, describe, not_finite
from .needs import names_groups, scoring_needs_groups
from .rows import ROWS, Source, requested, requesting
from .tree import is_kind, is_search, takes


def asks_for_groups(scoring: Any, estimator: Any) -> bool:
    if scoring is None:
        return estimator is not None and takes(estimator, "score", "groups")
    return scoring_needs_groups(scoring)


def is_multimetric(scoring: Any) -> bool:
    return isinstance(scoring, Mapping | list | tuple | set)


def own_scorers(scoring: Any, estimator: Any) -> Any:
    """What a search keeps as ``scorer_``."""
    if not is_multimetric(scoring):
        return check_scoring(estimator, scoring)
    named = scoring if isinstance(scoring, Mapping) else {name: name for name in scoring}
    return {name: check_scoring(estimator, scorer) for name, scorer in named.items()}


def _scorer_behind_score(fitted: Any) -> Any:
    """The scorer that ``fitted.score`` would call, if it needs the groups that ``score`` drops."""
    if is_kind(fitted, "Pipeline"):
        return _scorer_behind_score(fitted.steps[-1][1])
    if not is_search(fitted) and not is_kind(fitted, "LogisticRegressionCV"):
        return None
    scoring = getattr(fitted, "scoring", None)
    if scoring is None:
        return _scorer_behind_score(getattr(fitted, "best_estimator_", None))
    if isinstance(scoring, Mapping):
        scoring = scoring.get(fitted.refit)
    return scoring if scoring_needs_groups(scoring) else None


class GuardedScorer:
    """Stands for a whole ``scoring`` parameter, of one metric or several."""

    def __init__(
        self, scoring: Any, source: Source, policy: Policy, names: list[str], by_request: bool
    ):
        self.source, self.policy, self.names, self.by_request = source, policy, names, by_request
        self.several = is_multimetric(scoring)
        if self.several:
            scorers = own_scorers(scoring, None)
        else:
            scorers = {"score": scoring and check_scoring(None, scoring)}
        self.parts = [_Part.of(name, scorer) for name, scorer in scorers.items()]
        # Scored together, ordinary metrics share their predictions.
        ordinary = {part.name: part.scorer for part in self.parts if not part.needs_groups}
        self.together = None
        if len(ordinary) > 1 and not names:
            self.together = check_scoring(None, ordinary, raise_exc=False)

    def __deepcopy__(self, memo: dict[int, Any]) -> GuardedScorer:
        return self

    def get_metadata_routing(self) -> Any:
        return requesting("score", [ROWS, "sample_weight", *self.names])

    def __call__(
        self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None, **params: Any
    ) -> Any:
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        scores: dict[str, Any] = {}
        with config_context(enable_metadata_routing=False):
            shared = self.together(estimator, X, y) if self.together else {}
            for part in self.parts:
                try:
                    score = shared.get(part.name)
                    if score is None or isinstance(score, str):  # text stands for a failure
                        score = self._score(part, estimator, X, y, params)
                    if isinstance(score, Mapping):
                        return {name: self._checked(name, score[name], estimator) for name in score}
                    scores[part.name] = self._checked(part.name, score, estimator)
                except Exception as error:
                    cause = f"could not be scored: {describe(error)}"
                    excuse = self.policy.error_score
                    scores[part.name] = self._failed(part.name, cause, estimator, excuse)
        return scores if self.several else scores["score"]

    def _score(self, part: _Part, estimator: Any, X: Any, y: Any, params: dict[str, Any]) -> Any:
        if part.scorer is None:
            part = _Part.of(part.name, _scorer_behind_score(estimator))
            if part.scorer is not None and is_search(estimator):
                estimator = estimator.best_estimator_
        if part.scorer is None:
            part = _Part.of_own_score(estimator)
        receiver = estimator if part.scorer is None else part.scorer
        given = {name: value for name, value in params.items() if name != ROWS}
        routed = self.by_request and bool(given)
        if routed:
            given = requested(receiver, "score", given)
        elif part.takes_weights and "sample_weight" in given:
            given = {"sample_weight": given["sample_weight"]}
        else:
            given = {}
        if part.needs_groups:
            ids = {"groups": self.source.groups_of(receiver, X, y, params).participants.per_row()}
            given.update(ids if part.names_groups else requested(receiver, "score", ids))
            routed = routed or not part.names_groups
        score = estimator.score if part.scorer is None else partial(part.scorer, estimator)
        with config_context(enable_metadata_routing=True) if routed else nullcontext():
            return score(X, y, **given)

    def _checked(self, metric: str, score: Any, estimator: Any) -> float:
        """As in scikit-learn, ``error_score`` stands for an error, not for an undefined score."""
        try:
            if math.isfinite(score):
                return float(score)
            cause = not_finite(metric, score)
        except (TypeError, ValueError) as error:
            cause = f"could not be scored: {describe(error)}"
        return self._failed(metric, cause, estimator, None)

    def _failed(self, metric: str, cause: str, estimator: Any, excuse: float | None) -> float:
        stop = self.policy.stop(estimator, cause)
        if excuse is None and self.policy.decides(metric):
            raise stop
        warnings.warn(str(stop), FitFailedWarning, stacklevel=2)
        return math.nan if excuse is None else excuse


@dataclass(frozen=True)
class _Part:
    """One metric; ``scorer`` is None for the estimator's own ``score``."""

    name: str
    scorer: Any
    needs_groups: bool = False
    names_groups: bool = False
    takes_weights: bool = False

    @classmethod
    def of(cls, name: str, scorer: Any) -> _Part:
        if scorer is None:
            return cls(name, None)
        if isinstance(scorer, ParticipantScorer):
            return cls(name, scorer, needs_groups=True, names_groups=True)
        function = getattr(scorer, "_score_func", scorer)
        weighted = "sample_weight" in inspect.signature(function).parameters
        return cls(name, scorer, scoring_needs_groups(scorer), names_groups(scorer), weighted)

    @classmethod
    def of_own_score(cls, estimator: Any) -> _Part:
        grouped = takes(estimator, "score", "groups")
        return cls("score", None, grouped, grouped, takes(estimator, "score", "sample_weight"))


@dataclass(frozen=True)
class _ThresholdMetric:
    scorer: Any
    source: Source
    __name__ = "participant_score"

    def __call__(self, y: Any, predictions: Any, pos_label: Any = None, **params: Any) -> float:
        ids = self.source.groups_of(self.scorer, y, y, params).participants.per_row()
        if isinstance(self.scorer, ParticipantScorer):
            return self.scorer.score_predictions(y, predictions, ids)
        given = {**self.scorer._kwargs, **requested(self.scorer, "score", {"groups": ids})}
        return float(self.scorer._sign * self.scorer._score_func(y, predictions, **given))


def _threshold_scorer(scorer: Any, source: Source) -> Any:
    """``TunedThresholdClassifierCV`` takes only what ``make_scorer`` makes."""
    is_ours = isinstance(scorer, ParticipantScorer)
    pos_label = scorer.pos_label if is_ours else scorer._get_pos_label()
    options = {} if pos_label is None else {"pos_label": pos_label}
    with config_context(enable_metadata_routing=True):
        made = make_scorer(_ThresholdMetric(scorer, source), **options)
        return made.set_score_request(**{ROWS: True, "sample_weight": False})


def _weighted_threshold_scorer(node: Any) -> Any:
    """An ordinary scorer that takes weights if it can, as the scorer of a search does."""
    scorer = copy.deepcopy(check_scoring(node.estimator, node.scoring))
    with config_context(enable_metadata_routing=True):
        return scorer.set_score_request(sample_weight=_Part.of("score", scorer).takes_weights)


def replacement_scorer(
    node: Any, source: Source, policy: Policy, names: list[str], by_request: bool
) -> Any:
    """What ``node`` is given as ``scoring`` for one fit with the fit parameters ``names``."""
    if not is_kind(node, "TunedThresholdClassifierCV"):
        return GuardedScorer(node.scoring, source, policy, names, by_request)
    if scoring_needs_groups(node.scoring):
        return _threshold_scorer(node.scoring, source)
    return _weighted_threshold_scorer(node)
