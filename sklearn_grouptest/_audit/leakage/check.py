"""Run every leakage check that the arguments allow."""

import numbers
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from ..._core.checks import (
    check_aligned,
    check_choice,
    check_fraction,
    encode,
    encode_groups,
    is_continuous,
)
from ..._core.index import Index
from ..._core.seeds import root_seed
from ..._core.types import Seed
from ..._stats.design_effect import effective_sample_size, intraclass_correlation
from .columns import Column, read_columns
from .duplicates import exact_duplicates, identical_rows, near_duplicates
from .findings import Finding, LeakageReport
from .labels import Outcome, giveaway_features, site_confounding, size_confounding
from .scores import both_scores
from .splits import Windows, check_splits

# What each check cannot run without.
_NEEDS = {
    "participants_on_both_sides": ("cv",),
    "sites_on_both_sides": ("cv", "sites"),
    "overlapping_windows": ("cv", "starts"),
    "folds_lacking_a_class": ("cv", "classes"),
    "duplicate_rows": ("a dense or smaller X",),
    "near_duplicate_rows": ("a dense or smaller X",),
    "giveaway_features": ("a dense or smaller X",),
    "label_and_site": ("sites", "one label per participant"),
    "label_and_row_count": ("one label per participant",),
}
_MAX_NUMERIC_CLASSES = 20


def check_leakage(
    X: Any,
    y: Any,
    *,
    groups: Any,
    cv: Any = None,
    sites: Any = None,
    sessions: Any = None,
    starts: Any = None,
    window_length: Any = None,
    estimator: Any = None,
    scoring: Any = None,
    task: str = "auto",
    alpha: float = 0.01,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> LeakageReport:
    """Look for the known routes by which a score comes out too high.

    Each check runs if its arguments are given; the report lists those that did not.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
        The features as the model gets them. Gaps and text are allowed.
    y : array-like of shape (n_rows,)
        The labels or targets.
    groups : array-like of shape (n_rows,)
        The participant of each row.
    cv : splitter or iterable of (train, test) row positions, optional
        The splits to check. A splitter is called as ``cv.split(X, y, groups)``.
    sites : array-like of shape (n_rows,), optional
        The site, scanner or batch of each row.
    sessions : array-like of shape (n_rows,), optional
        The recording of each row, where ``starts`` begins anew in each of a participant's.
    starts : array-like of shape (n_rows,), optional
        When each window begins, as numbers or dates.
    window_length : number, timedelta or array-like of shape (n_rows,), optional
        How long a window lasts, in the units of ``starts``.
    estimator : estimator, optional
        Cross-validated twice in five folds, holding out rows and then participants.
    scoring : str or callable, optional
        The metric for ``estimator``, computed over rows. By default AUROC, or R² in regression.
    task : {"auto", "classification", "regression"}, default="auto"
        ``"auto"`` follows ``estimator``. Without one, numbers are a regression target if they have
        fractions or take more than 20 values.
    alpha : float, default=0.01
        The level at which the label counts as depending on the site or the number of rows.
    n_jobs : int, optional
        Workers for the fits of ``estimator``.
    random_state : int, Generator or RandomState, optional
        Seeds the folds and fits of ``estimator``.

    Returns
    -------
    LeakageReport

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.model_selection import KFold
    >>> from sklearn_grouptest import check_leakage
    >>> groups = np.repeat(np.arange(20), 10)
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> cv = KFold(shuffle=True, random_state=0)
    >>> report = check_leakage(X, groups % 2, groups=groups, cv=cv)
    >>> [finding.check for finding in report.findings]
    ['participants_on_both_sides']
    """
    check_choice("task", task, ("auto", "classification", "regression"))
    check_fraction("alpha", alpha)
    lengths = window_length if np.ndim(window_length) else None
    check_aligned(
        X=X,
        y=y,
        groups=groups,
        sites=sites,
        sessions=sessions,
        starts=starts,
        window_length=lengths,
    )
    if (starts is None) != (window_length is None):
        raise ValueError("Finding overlapping windows takes both starts and window_length.")
    seed = root_seed(random_state)
    people, labels = encode_groups(groups), encode(y, "y")
    site_index = None if sites is None else encode(sites, "sites")
    windows = None if starts is None else Windows(people, sessions, starts, window_length)
    categorical = _is_categorical(labels, task, estimator)
    constant = not len(people.varying(labels.codes))
    units = people if constant else Index.of_rows(len(people.codes))
    outcome = Outcome(units, labels.codes[units.first_rows], categorical)
    columns = read_columns(X)

    found: list[Finding | None] = []
    if cv is not None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            splits = _splits(cv, X, labels, people)
            classes = labels if categorical else None
            found += check_splits(splits, people, classes, site_index, windows)
    if columns:
        copies = identical_rows(columns)
        found.append(exact_duplicates(columns, copies, people))
        found.append(near_duplicates(columns, copies, people))
        found.append(giveaway_features(columns, outcome))
    if constant:
        found.append(None if site_index is None else site_confounding(site_index, outcome, alpha))
        found.append(size_confounding(outcome, alpha))
    record_wise = grouped = name = None
    if estimator is not None:
        metric = scoring or ("roc_auc" if categorical else "r2")
        name, record_wise, grouped = both_scores(estimator, X, y, groups, metric, seed, n_jobs)

    findings = sorted(filter(None, found), key=lambda finding: finding.severity)
    skipped = _skipped(
        {
            "cv": cv is not None,
            "sites": sites is not None,
            "starts": starts is not None,
            "classes": categorical,
            "a dense or smaller X": bool(columns),
            "one label per participant": constant,
        }
    )
    not_passed = {*skipped, *(finding.check for finding in findings)}
    correlation = _median_correlation(columns, people)
    n, k = len(people.codes), len(people)
    return LeakageReport(
        findings=tuple(findings),
        passed=tuple(check for check in _NEEDS if check not in not_passed),
        skipped=skipped,
        n_rows=n,
        n_participants=k,
        intraclass_correlation=correlation,
        effective_sample_size=float(n) if n == k else effective_sample_size(n, k, correlation),
        record_wise_score=record_wise,
        grouped_score=grouped,
        scoring=name,
        seed=seed,
    )


def _is_categorical(labels: Index, task: str, estimator: Any) -> bool:
    if len(labels) < 2:
        raise ValueError(f"y has the single value {labels.ids[0]!r}. Pass labels that vary.")
    numeric = labels.ids.dtype.kind in "iuf"
    if task == "regression" and not numeric:
        raise ValueError(f"task='regression' needs numbers in y, not {labels.ids[0]!r}.")
    if task != "auto":
        return task == "classification"
    if estimator is not None and (is_classifier(estimator) or is_regressor(estimator)):
        return bool(is_classifier(estimator))
    return not is_continuous(labels.ids, _MAX_NUMERIC_CLASSES)


def _splits(cv: Any, X: Any, labels: Index, people: Index) -> Iterable[tuple[Any, Any]]:
    if isinstance(cv, numbers.Number | str):
        raise ValueError(
            f"cv={cv!r} does not say how rows are split: scikit-learn would split rows, and this "
            "package participants. Pass the splitter, such as StratifiedKFold(5) or "
            "StratifiedParticipantKFold(5)."
        )
    return cv.split(X, labels.per_row(), people.per_row()) if hasattr(cv, "split") else cv


def _skipped(given: dict[str, bool]) -> dict[str, str]:
    lacking = {check: [n for n in needs if not given[n]] for check, needs in _NEEDS.items()}
    return {check: f"needs {' and '.join(needs)}" for check, needs in lacking.items() if needs}


def _median_correlation(columns: list[Column], people: Index) -> float:
    correlations = [
        intraclass_correlation(column.values[~column.missing], people.codes[~column.missing])
        for column in columns
        if column.values is not None
    ]
    defined = [value for value in correlations if not np.isnan(value)]
    return float(np.median(defined)) if defined else np.nan
