"""What happened inside the estimator: its tuning and its inner splits, in words."""

import numbers
from collections.abc import Iterator
from typing import Any

from sklearn.model_selection import GridSearchCV, ParameterGrid, RandomizedSearchCV

from .._core.setting_text import describe_setting
from .._engine.delivery.fit_params import VALIDATION_DATA
from .._engine.delivery.inspection import findings
from .._engine.delivery.needs import splits_rows
from .._engine.delivery.tree import grids, is_kind, is_search, walk
from .._engine.description import describe_scorer
from .._engine.inner_splits import is_fold_count, is_library_splitter, is_row_wise
from ..metrics._scorer import ParticipantScorer

# Other classes may turn out to take only a number as cv, and then split rows.
_TAKE_SPLITS = ("sklearn.", "sklearn_grouptest.", "imblearn.", "optuna")


def leakage_concerns(estimator: Any, n_rows: int, fit_params: tuple[str, ...]) -> list[str]:
    """The warnings that the run gave about the estimator, whether or not anyone saw them."""
    concerns = list(dict.fromkeys(findings(estimator, n_rows)))
    return concerns + [
        f"The fit parameter {name} gave every fit the same validation data, with its true labels. "
        "If it holds any of these participants, the result is invalid."
        for name in fit_params
        if name.rpartition("__")[2] in VALIDATION_DATA
    ]


def tuning(estimator: Any) -> list[str]:
    """A sentence for each search."""
    return _once(
        f"{type(node).__name__} chose among {_candidates(node)} by {_criterion(node)}, "
        f"in {_inner_folds(node, estimator)}{_rule(node)}."
        for node in walk(estimator)
        if is_search(node)
    )


def other_inner_splits(estimator: Any) -> list[str]:
    """A sentence for each other part that splits its training rows."""
    return _once(
        f"{type(node).__name__} used {_inner_folds(node, estimator)}."
        for node in walk(estimator)
        if splits_rows(node) and not is_search(node)
    )


def parts_of_kind(estimator: Any, *kinds: str) -> str:
    """The names of the parts that derive from any of these classes."""
    return ", ".join(
        _once(type(node).__name__ for node in walk(estimator) if is_kind(node, *kinds))
    )


def describe_cv(cv: Any) -> str:
    if is_library_splitter(cv):
        return describe_setting(cv)
    return type(cv).__name__ if hasattr(cv, "split") else "a fixed list of splits"


def _once(texts: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _candidates(search: Any) -> str:
    if type(search) is GridSearchCV:
        return f"{len(ParameterGrid(search.param_grid))} candidates"
    if type(search) is RandomizedSearchCV:
        return f"up to {search.n_iter} randomly drawn candidates"
    return "its candidates"


def _criterion(search: Any) -> str:
    scoring, refit = getattr(search, "scoring", None), getattr(search, "refit", True)
    if isinstance(scoring, dict | list | tuple | set):
        if not isinstance(refit, str):
            return "several metrics"
        scoring = scoring[refit] if isinstance(scoring, dict) else refit
    if isinstance(scoring, ParticipantScorer):
        return describe_scorer(scoring)
    if scoring is None:
        return "the estimator's own score method"
    return f"{scoring} of rows" if isinstance(scoring, str) else "a custom scorer"


def _rule(search: Any) -> str:
    if callable(getattr(search, "refit", None)):
        return "; a custom rule picked the winner"
    plain = type(search) in (GridSearchCV, RandomizedSearchCV)
    return "; a tie went to the first candidate" if plain else ""


def _inner_folds(node: Any, root: Any) -> str:
    """Folds are called participant-level only where that is certain."""
    cv = getattr(node, "cv", None)
    varied = (key for part in walk(root) for grid in grids(part) for key in grid)
    if node is not root and any(key.rpartition("__")[2] == "cv" for key in varied):
        return "inner folds that a search may have replaced"
    if is_row_wise(cv):
        return f"inner folds of rows ({describe_cv(cv)}), with participants on both sides"
    if not type(node).__module__.startswith(_TAKE_SPLITS) or not splits_rows(node):
        return "inner folds that were not checked to keep participants apart"
    if is_fold_count(cv):
        return f"{cv or 5} participant-level inner folds"
    if isinstance(cv, numbers.Real):
        return f"one participant-level inner split that held out {float(cv):.0%}"
    if is_library_splitter(cv):
        return f"participant-level inner folds ({describe_cv(cv)})"
    return f"inner folds from {describe_cv(cv)}, which were not checked to keep participants apart"
