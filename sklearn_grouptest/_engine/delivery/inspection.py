"""What can be said about an estimator's inner splits before anything is fitted."""

import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import PredefinedSplit

from ...exceptions import LeakageWarning
from ..inner_splits import is_fold_count, is_row_wise
from .needs import invents_rows, needs_groups, split_after_sampler, splits_rows
from .tree import (
    children,
    choices,
    clones_itself,
    estimators_in,
    grids,
    is_kind,
    is_search,
    params_of,
)

_SPLIT_SETTINGS = {
    *("cv", "probability", "early_stopping", "n_iter_no_change", "validation_fraction"),
    *("prefit", "store_cv_results", "alpha_per_target", "solver"),
}
_AUTO_EARLY_STOPPING_ROWS = 10_000
# Beyond this the rest of a grid goes unseen here; fitting still refuses what it must.
_MAX_VARIANTS = 500


def inspect(estimator: Any, n_rows: int) -> None:
    """Warn of inner splits that may leak, and refuse those that cannot work.

    ``n_rows`` counts the whole data set, of which the estimator will see a part.
    """
    for message in dict.fromkeys(findings(estimator, n_rows)):
        warnings.warn(message, LeakageWarning, stacklevel=3)


def findings(node: Any, n_rows: int) -> Iterator[str]:
    if isinstance(node, FrozenEstimator) or _stays_fitted(node):
        model = node.estimator if isinstance(node, FrozenEstimator) else node
        yield (
            f"{type(model).__name__} was fitted beforehand and will not be refitted. If it saw any "
            "of these participants, their labels reach every fold and permutation, and the result "
            "is invalid: pass it unfitted. A model trained on other people is fine."
        )
        return
    _refuse_prefit(node)
    if splits_rows(node):
        yield from _check_cv(node, n_rows)
    yield from _hidden_splits(node, n_rows)
    _refuse_split_after_sampler(node)
    for child in _variants(node) if is_search(node) else children(node):
        yield from findings(child, n_rows)


def _stays_fitted(node: Any) -> bool:
    """Whether a clone keeps what was learnt, through a ``__sklearn_clone__`` of its own."""

    def learnt(estimator: Any) -> bool:
        return any(name.endswith("_") and not name.startswith("_") for name in vars(estimator))

    return clones_itself(node) and learnt(clone(node))


def _variants(search: Any) -> Iterator[Any]:
    """The candidates of a search, as far as they differ in their parts and splits."""
    for grid in grids(search) or [{}]:
        varied = {
            key: choices(values)
            for key, values in grid.items()
            if choices(values) and _shapes_splits(search.estimator, key, values)
        }
        for values in itertools.islice(itertools.product(*varied.values()), _MAX_VARIANTS):
            settings = clone(dict(zip(varied, values, strict=True)), safe=False)
            yield clone(search.estimator).set_params(**settings)


def _shapes_splits(estimator: Any, key: str, values: Any) -> bool:
    if key.rpartition("__")[2] in _SPLIT_SETTINGS or list(estimators_in(values)):
        return True
    replaces_a_step = any(value is None or isinstance(value, str) for value in choices(values))
    return replaces_a_step and bool(list(estimators_in(estimator.get_params().get(key))))


def _refuse_prefit(node: Any) -> None:
    params = params_of(node)
    cv = params.get("cv")
    is_prefit = params.get("prefit") is True or (isinstance(cv, str) and cv == "prefit")
    if is_prefit and not any(isinstance(child, FrozenEstimator) for child in children(node)):
        raise ValueError(
            f"{type(node).__name__} expects a prefit model, but every part is cloned and refitted "
            "in each fold. Drop the prefit option; or, if the model was trained on other people, "
            "wrap it in sklearn.frozen.FrozenEstimator."
        )


def _check_cv(node: Any, n_rows: int) -> Iterator[str]:
    name, cv = type(node).__name__, node.cv
    if is_fold_count(cv) or isinstance(cv, float):
        for option in ("store_cv_results", "alpha_per_target"):
            if is_kind(node, "_BaseRidgeCV") and getattr(node, option, False):
                raise ValueError(
                    f"{name}({option}=True) works only by leaving out single rows, which keeps the "
                    f"same participant in training. Set {option}=False."
                )
    elif isinstance(cv, PredefinedSplit) or not hasattr(cv, "split"):
        splits = cv.split() if isinstance(cv, PredefinedSplit) else cv
        reach = max((_reach(rows) for split in splits for rows in split), default=0)
        if reach >= n_rows:
            raise ValueError(
                f"The cv of {name} lists fixed positions among {reach} rows, but {name} is fitted "
                f"on training sets that hold only some of the {n_rows}. Pass a number of folds, or "
                "a splitter such as StratifiedParticipantKFold."
            )
        yield (
            f"The cv of {name} lists fixed row positions, which mean other rows in each training "
            "set and may put a participant on both sides. Pass a number of folds instead."
        )
    elif is_row_wise(cv):
        yield (
            f"{name} has cv={type(cv).__name__}, which splits rows and puts a participant on both "
            "sides of its inner folds. It is used as given. To split participants, pass a number "
            "of folds or StratifiedParticipantKFold."
        )


def _reach(rows: Any) -> int:
    rows = np.asarray(rows)
    return len(rows) if rows.dtype == bool else int(rows.max(initial=-1)) + 1


def _hidden_splits(node: Any, n_rows: int) -> Iterator[str]:
    params = params_of(node)
    stopping = params.get("early_stopping")
    holds_out = params.get("validation_fraction") is not None
    if is_kind(node, "BaseSVC") and params.get("probability") is True:
        cause = "calibrates its probabilities (probability=True)"
        remedy = "Use CalibratedClassifierCV(SVC(), ensemble=False), or score decision_function."
    elif is_kind(node, "InstanceHardnessThreshold"):
        cause, remedy = "rates each row", "Use another sampler, such as RandomUnderSampler."
    elif holds_out and stopping is True and params.get("solver") != "lbfgs":
        cause, remedy = "stops early", "Set early_stopping=False and tune max_iter in a search."
    elif holds_out and stopping == "auto" and n_rows > _AUTO_EARLY_STOPPING_ROWS:
        cause = f"stops early, as it does by itself above {_AUTO_EARLY_STOPPING_ROWS:,} rows,"
        remedy = "Set early_stopping=False and tune max_iter in a search."
    elif is_kind(node, "BaseGradientBoosting") and params.get("n_iter_no_change") is not None:
        cause, remedy = "stops early", "Set n_iter_no_change=None and tune n_estimators instead."
    else:
        return
    yield (
        f"{type(node).__name__} {cause} on a split of rows that takes no groups, so a participant "
        f"is on both sides of it. The outer folds stay clean, but the model may be worse. {remedy}"
    )


def _refuse_split_after_sampler(node: Any) -> None:
    steps = [step for _, step in node.steps] if is_kind(node, "Pipeline") else []
    if is_kind(node, "BalancedBaggingClassifier"):
        steps = [node.sampler, node.estimator]
    for at, sampler in enumerate(steps):
        if invents_rows(sampler):
            for later in estimators_in(steps[at + 1 :]):
                if needs_groups(later):
                    raise ValueError(split_after_sampler(sampler, later))
