"""Which nodes split their rows or ask for groups."""

import inspect
import numbers
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from ...metrics._scorer import ParticipantScorer
from .tree import children, choices, grids, is_frozen, is_kind, params_of, takes


def needs_groups(estimator: Any) -> bool:
    """False when ``clone(estimator).fit(X, y)`` is the whole story."""
    if is_frozen(estimator):
        return False
    return (
        splits_rows(estimator)
        or groups_argument(estimator) is not None
        or scoring_needs_groups(params_of(estimator).get("scoring"))
        or has_default_ridge(estimator)
        or any(map(needs_groups, children(estimator)))
    )


def candidates_need_groups(search: Any) -> bool:
    """Whether any candidate of a search may need groups."""
    if not grids(search):  # it makes up its own
        return True
    for grid in grids(search):
        for key, values in grid.items():
            if key.rpartition("__")[2] in ("cv", "scoring", "final_estimator"):
                return True
            # Nothing is known of what a user's own distribution draws.
            known = type(values).__module__.startswith(("scipy.", "optuna.", "skopt.space"))
            if not choices(values) and not known:
                return True
    return any(map(needs_groups, children(search)))


def splits_rows(node: Any) -> bool:
    """Whether ``node`` splits its rows by a ``cv`` parameter that takes a splitter."""
    params = params_of(node)
    if "cv" not in params or is_kind(node, "InstanceHardnessThreshold"):
        return False
    cv = params["cv"]
    if cv is None:
        return not is_kind(node, "ClassifierChain", "RegressorChain")
    if isinstance(cv, numbers.Integral):
        return int(cv) >= 2
    if isinstance(cv, numbers.Real):
        return is_kind(node, "TunedThresholdClassifierCV")
    return not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))


def has_default_ridge(node: Any) -> bool:
    """A stacked regression ends, by default, in a ``RidgeCV`` that no parameter shows."""
    return is_kind(node, "StackingRegressor") and node.final_estimator is None


def delivers_itself(node: Any) -> bool:
    """This package's estimators take groups and see to everything inside them."""
    return _is_ours(node.__class__) and takes(node, "fit", "groups")


@cache
def _is_ours(cls: type) -> bool:
    return any(base.__module__.startswith("sklearn_grouptest.") for base in cls.__mro__)


@cache
def _declares_requests(cls: type) -> bool:
    declared = [getattr(cls, name) for name in dir(cls) if name.endswith("__metadata_request__fit")]
    return any("groups" in pair for requests in declared for pair in requests.items())


def groups_argument(node: Any) -> str | None:
    """The argument by which ``fit`` asks for groups: by its name, or by a metadata request."""
    if hasattr(node, "_metadata_request") or _declares_requests(node.__class__):
        try:
            routing = get_routing_for_object(node)
        except NotImplementedError:
            routing = None
        if isinstance(routing, MetadataRequest):
            for name, alias in routing.fit.requests.items():
                if alias == "groups" or (name == "groups" and alias is True):
                    return str(name)
    return "groups" if takes(node, "fit", "groups") else None


def scoring_needs_groups(scoring: Any) -> bool:
    if isinstance(scoring, Mapping):
        return any(map(scoring_needs_groups, scoring.values()))
    if not callable(scoring):
        return False
    return names_groups(scoring) or bool(
        get_routing_for_object(scoring).consumes("score", ["groups"])
    )


def names_groups(scorer: Any) -> bool:
    return isinstance(scorer, ParticipantScorer) or "groups" in inspect.signature(scorer).parameters


def is_sampler(node: Any) -> bool:
    return hasattr(node, "fit_resample") and not hasattr(node, "steps")


def resamples_rows(node: Any) -> bool:
    return is_kind(node, "Pipeline") and any(is_sampler(step) for _, step in node.steps)


def invents_rows(node: Any) -> bool:
    """Whether a sampler is known to make rows that belong to no participant."""
    if is_kind(node, "RandomOverSampler"):
        return False
    return is_kind(node, "BaseOverSampler", "ClusterCentroids", "SMOTEENN", "SMOTETomek")


def split_after_sampler(sampler: Any, node: Any) -> str:
    made, later = type(sampler).__name__, type(node).__name__
    return (
        f"{later} needs to know each row's participant, but comes after {made}, whose rows belong "
        "to no participant and would carry one person across an inner split. Split first and "
        f"resample inside: GridSearchCV(imblearn.pipeline.make_pipeline({made}(), model), grid), "
        f"not make_pipeline({made}(), GridSearchCV(model, grid)); likewise for calibration, "
        "stacking and threshold tuning. RandomOverSampler and class_weight work in either order."
    )
