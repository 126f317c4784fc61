"""Fit one node by its own method, with its splits, scorer and children prepared."""

import numbers
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import make_scorer
from sklearn.utils.metadata_routing import get_routing_for_object

from ..._core.checks import n_rows
from ..._core.index import Index
from ..._core.seeds import child_seed
from ..._splitters import StratifiedParticipantShuffleSplit
from ...exceptions import AnalysisError, LeakageWarning
from ..inner_splits import Groups
from .failures import Policy, Refusal, Stop, check_scores, describe
from .hooks import hook, unhook_inside
from .needs import (
    candidates_need_groups,
    delivers_itself,
    groups_argument,
    has_default_ridge,
    is_sampler,
    needs_groups,
    resamples_rows,
    scoring_needs_groups,
    splits_rows,
)
from .rows import ROWS, Source, Splits, requested, requesting
from .scoring import asks_for_groups, own_scorers, replacement_scorer
from .target_encoding import cross_fit
from .tree import children, is_frozen, is_kind, is_search, params_of, takes, takes_any, walk

# These fit their children on all of their rows, in order.
_KEEP_ROWS = {
    *("FeatureUnion", "ColumnTransformer", "VotingClassifier", "VotingRegressor"),
    *("AdaBoostClassifier", "OneVsRestClassifier", "OutputCodeClassifier"),
    *("MultiOutputClassifier", "MultiOutputRegressor", "TransformedTargetRegressor"),
    *("RFE", "SelectFromModel", "FixedThresholdClassifier"),
}
# Under metadata routing these slice a parameter along with the rows, for children and scorers.
_SLICE_PARAMETERS = (
    *("BaseSearchCV", "OptunaSearchCV", "RFECV", "SequentialFeatureSelector", "_BaseStacking"),
    *("CalibratedClassifierCV", "TunedThresholdClassifierCV", "BaseBagging"),
    *("OneVsOneClassifier", "LogisticRegressionCV", "_BaseRidgeCV"),
)
# These take fit parameters only under metadata routing.
_ONLY_ROUTE = ("RFECV", "SequentialFeatureSelector", "TunedThresholdClassifierCV")
# Like searches, these carry on after a candidate fails.
_HIDE_FAILURES = ("SequentialFeatureSelector", "_BaseRidgeCV")


def fit_with_groups(
    estimator: Any, X: Any, y: Any, groups: Groups, fit_params: dict[str, Any]
) -> Any:
    """Fit a clone by its own ``fit``, with groups at every inner split and scorer."""
    fitted = clone(estimator)
    by_request = bool(fit_params) and _has_requests(fitted, list(fit_params))
    visit = Visit(Source("fit", groups), by_request)
    try:
        visit.fit(fitted, "fit", X, y, dict(fit_params))
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    return fitted


def _has_requests(estimator: Any, names: list[str]) -> bool:
    """Whether the user steers these fit parameters by metadata routing, and not by their names."""
    routing_on = get_config()["enable_metadata_routing"]
    return routing_on and any(_consumes(node, names) for node in walk(estimator))


def _consumes(node: Any, names: list[str]) -> bool:
    try:
        return bool(get_routing_for_object(node).consumes("fit", names))
    except NotImplementedError:
        return False


@dataclass(frozen=True)
class Visit:
    """What a parent leaves with a child for the moment at which the child is fitted."""

    source: Source
    by_request: bool
    #: The fit parameters that the parent routes, or None if it does not route ``ROWS``.
    routed: tuple[str, ...] | None = None
    #: Set where the parent would hide the child's failure.
    policy: Policy | None = None
    #: Whether the parent has a ``sample_weight`` of its own, for the children that take one.
    offers_weights: bool = False

    def request(self, node: Any) -> Any:
        if self.routed is None:
            return get_routing_for_object(node)
        names = {ROWS, *self.routed}
        if self.offers_weights:
            names.discard("sample_weight")
            if self.by_request:
                weighted = _consumes(node, ["sample_weight"])
            else:
                weighted = takes(node, "fit", "sample_weight")
            names |= {"sample_weight"} if weighted else set()
        return requesting("fit", names)

    def fit(self, node: Any, method: str, X: Any, y: Any, params: dict[str, Any]) -> Any:
        try:
            groups = self.source.groups_of(node, X, y, params) if needs_groups(node) else None
            own = {name: value for name, value in params.items() if name not in (ROWS, "groups")}
            if self.by_request and self.routed is not None and own:
                own = requested(node, method, own)
            own = self.source.resampled(own)
            if groups is None and own and resamples_rows(node):
                groups = Groups(Index.of_rows(n_rows(X)), None, 0)  # to follow the weights
            if groups is None:
                result = _call(node, method, X, y, own, self.by_request and bool(own))
            else:
                result = _fit_node(node, method, X, y, own, groups, self.by_request)
        except Exception as error:
            if self.policy is None or self.policy.error_score is not None:
                raise
            raise self.policy.stop(node, f"could not be fitted: {describe(error)}") from error
        if method == "fit_resample" and self.source.X is None:
            self.source.follow(node, X, result[0])
        return result


def _call(node: Any, method: str, X: Any, y: Any, params: dict[str, Any], routing: bool) -> Any:
    with config_context(enable_metadata_routing=routing):
        return getattr(node, method)(X, y, **params)


def _fit_node(
    node: Any,
    method: str,
    X: Any,
    y: Any,
    params: dict[str, Any],
    groups: Groups,
    by_request: bool,
) -> Any:
    by_request = by_request and bool(params)
    if delivers_itself(node):
        return _call(node, method, X, y, {**params, **_ids_for(node, groups)}, by_request)
    if is_kind(node, "TargetEncoder"):
        if method == "fit":  # only fit_transform splits
            return _call(node, method, X, y, params, by_request)
        if not takes_any(node, "fit_transform"):
            return cross_fit(node, X, y, groups)

    policy = Policy.of(node)
    changes, carries_rows = _prepare(node, X, y, list(params), groups, policy, by_request)
    if carries_rows:
        params = {**params, ROWS: np.arange(n_rows(X))}
    elif not (by_request and "cv" in changes and is_kind(node, *_SLICE_PARAMETERS)):
        params = {**params, **_ids_for(node, groups)}
    originals = {name: getattr(node, name) for name in changes}
    try:
        for name, value in changes.items():
            setattr(node, name, value)
        call = partial(_call, node, method, X, y, params, carries_rows or by_request)
        result = _with_splits_or_count(call, node, originals.get("cv"))
        check_scores(node, policy)
    except Stop as stop:
        raise AnalysisError(str(stop)) from stop.__cause__
    finally:
        _restore(node, changes, originals)
    return result


def _with_splits_or_count(call: Callable[[], Any], node: Any, own_cv: Any) -> Any:
    """Give a third party's node its integer ``cv`` back if it fails before reading any split."""
    try:
        return call()
    except Exception:
        counts = isinstance(own_cv, numbers.Integral) and not is_kind(node, *_SLICE_PARAMETERS)
        if not counts or node.cv.was_read or type(node).__module__.startswith("sklearn."):
            raise
    node.cv = own_cv
    result = call()
    if groups_argument(node) is None:
        warnings.warn(
            f"{type(node).__name__} takes only a number as cv and asks for no groups, so its inner "
            "folds split rows. Let it pass cv to check_cv, or give its fit a groups argument.",
            LeakageWarning,
            stacklevel=2,
        )
    return result


def _ids_for(node: Any, groups: Groups) -> dict[str, Any]:
    argument = groups_argument(node)
    if argument is None:
        return {}
    ids = {argument: groups.participants.per_row()}
    if groups.split is not None and takes(node, "fit", "split_groups"):
        ids["split_groups"] = groups.split.per_row()
    return ids


def _prepare(
    node: Any, X: Any, y: Any, names: list[str], groups: Groups, policy: Policy, by_request: bool
) -> tuple[dict[str, Any], bool]:
    """Hook the children. Return the parameters to change, and whether the node carries ``ROWS``."""
    own = params_of(node)
    searches = is_search(node)
    hides_failures = searches or is_kind(node, *_HIDE_FAILURES)
    changes: dict[str, Any] = {}
    if searches:
        parts, parts_need = [node.estimator], candidates_need_groups(node)
    else:
        parts = children(node)
        parts_need = any(map(needs_groups, parts)) or has_default_ridge(node)
    if parts_need and is_kind(node, "_BaseStacking") and node.final_estimator is None:
        changes["final_estimator"] = LogisticRegression() if is_classifier(node) else RidgeCV()
        parts.append(changes["final_estimator"])
    scorer_needs = "scoring" in own and asks_for_groups(own["scoring"], own.get("estimator"))

    slices = _slices_parameters(node)
    routes_names = bool(names) and not by_request and is_kind(node, *_ONLY_ROUTE)
    carries_rows = slices and (parts_need or scorer_needs or routes_names)
    source = Source(type(node).__name__, groups)
    if not slices and not _keeps_rows(node):
        resamples = "sampling_strategy" in own or is_kind(node, "BaseBagging", "AdaBoostRegressor")
        may_transform = not resamples and not any(map(is_sampler, parts))
        source = replace(source, X=X, y=y, may_transform=may_transform)

    if splits_rows(node):
        changes["cv"] = Splits(_splitter(node.cv, groups), X, y, source)
    if scorer_needs or routes_names or ("scoring" in own and hides_failures):
        changes["scoring"] = replacement_scorer(node, source, policy, names, by_request)
    if own.get("memory") is not None:
        changes["memory"] = None  # a cached step is a clone, and skips its hook

    visit = Visit(
        source,
        by_request,
        routed=tuple(names) if carries_rows else None,
        policy=policy if hides_failures else None,
        offers_weights=is_kind(node, "BaseBagging", "CalibratedClassifierCV"),
    )
    every_part = carries_rows or hides_failures or resamples_rows(node)
    for part in parts:
        if (every_part or needs_groups(part)) and not is_frozen(part):
            hook(part, visit)
    return changes, carries_rows


def _keeps_rows(node: Any) -> bool:
    if is_kind(node, "Pipeline"):  # its samplers are followed
        return True
    # Subclasses may resample, as RUSBoostClassifier does.
    known = type(node).__module__.startswith(("sklearn.", "imblearn."))
    return known and type(node).__name__ in _KEEP_ROWS


def _slices_parameters(node: Any) -> bool:
    # Optuna's pruning and subsampling do not go through scikit-learn's routing.
    unrouted = getattr(node, "enable_pruning", False) or getattr(node, "subsample", 1.0) != 1.0
    return is_kind(node, *_SLICE_PARAMETERS) and takes_any(node, "fit") and not unrouted


def _splitter(cv: Any, groups: Groups) -> Any:
    if isinstance(cv, numbers.Real) and not isinstance(cv, numbers.Integral):
        seed = child_seed(groups.seed, "inner folds")
        return StratifiedParticipantShuffleSplit(1, test_size=float(cv), random_state=seed)
    return cv


def _restore(node: Any, changes: dict[str, Any], originals: dict[str, Any]) -> None:
    """Leave nothing of this module's in the fitted node."""
    state = vars(node)
    for name, original in originals.items():
        setattr(node, name, original)
    if "scoring" in changes:
        if "_curve_scorer" in state and scoring_needs_groups(node.scoring):
            # It holds the training rows, and predict reads only the positive label from it.
            positive = node._curve_scorer._get_pos_label()
            node._curve_scorer = make_scorer(node.scoring, pos_label=positive)
        if state.get("scorer_") is changes["scoring"]:
            unhook_inside(node)
            node.scorer_ = own_scorers(node.scoring, node.estimator)
    if "cv" in changes:
        state.update({name: list(value) for name, value in state.items() if value is changes["cv"]})
    unhook_inside(node)
