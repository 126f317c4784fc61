"""Fit parameters: cut to each training set, and kept from carrying the true labels."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.utils import _safe_indexing
from sklearn.utils.class_weight import compute_sample_weight

from ..._core.checks import n_required
from ..._core.checks import n_rows as count_rows
from ..._core.index import Index
from ..._core.types import Array
from ...exceptions import LeakageWarning

VALIDATION_DATA = ("eval_set", "eval_y", "y_val")
_DIGITS = 5  # weights often come as float32


def fit_params_for(
    fit_params: dict[str, Any], rows: Array, y_train: Any, groups_train: Any, n_rows: int
) -> dict[str, Any]:
    """The fit parameters for the training set ``rows`` of ``n_rows``, labelled ``y_train``.

    ``groups_train`` is a ``Groups``, an ``Index`` or the id of each training row.
    """
    cut = {}
    for name, value in fit_params.items():
        if _is_weight(name) and (callable(value) or isinstance(value, str)):
            value = _evaluate(name, value, y_train, groups_train)
        elif _is_per_row(name, value, n_rows):
            value = _safe_indexing(value, rows)
        cut[name] = value
    return cut


def _is_weight(name: str) -> bool:
    return "weight" in name.rpartition("__")[2]


def _is_per_row(name: str, value: Any, n_rows: int) -> bool:
    sized = bool(getattr(value, "shape", ())) or isinstance(value, list | tuple)
    if not sized or isinstance(value, Mapping):
        return False
    if count_rows(value) != n_rows and name.rpartition("__")[2] == "sample_weight":
        raise ValueError(
            f"{name} has {count_rows(value)} values, but there are {n_rows} rows. "
            "Give one weight per row, or a function of the labels."
        )
    return count_rows(value) == n_rows


def _evaluate(name: str, rule: Any, y: Any, groups: Any) -> Array:
    if isinstance(rule, str):
        if rule != "balanced":
            raise ValueError(
                f"{name}={rule!r} is not known. Use 'balanced', a function f(y) or f(y, groups), "
                "or one weight per row."
            )
        return compute_sample_weight("balanced", y)
    index = getattr(groups, "participants", groups)
    ids = index.per_row() if isinstance(index, Index) else index
    parameters = inspect.signature(rule).parameters
    if n_required(rule) > 1:
        weights = rule(y, ids)
    else:
        weights = rule(y, groups=ids) if "groups" in parameters else rule(y)
    weights = np.asarray(weights, dtype=float)
    if weights.shape != (len(y),) or not np.isfinite(weights).all():
        raise ValueError(
            f"The function given as {name} must return one finite weight for each of the {len(y)} "
            f"training rows, but returned shape {weights.shape} with "
            f"{np.count_nonzero(~np.isfinite(weights))} missing or infinite values."
        )
    return weights


def check_fit_params(fit_params: dict[str, Any], y: Array, participants: Index) -> None:
    """Refuse fixed per-row values that were computed from the labels ``y``."""
    for name, value in fit_params.items():
        if name.rpartition("__")[2] in VALIDATION_DATA and value is not None:
            warnings.warn(
                f"{name} keeps its true labels under every permutation. If it holds any of these "
                "participants, the result is invalid: tune the number of rounds in a search.",
                LeakageWarning,
                stacklevel=3,
            )
        elif _is_per_row(name, value, len(y)):
            values = np.asarray(value)
            is_column = values.size == len(y) and values.dtype.kind in "biuf"
            if is_column and _encodes(values.ravel().astype(float), np.asarray(y), participants):
                raise ValueError(
                    f"{name} is fixed, but follows from the labels, so it would keep the true "
                    f"labels inside every permutation. Pass {name}='balanced' or a function, f(y) "
                    "or f(y, groups), which is evaluated anew for each labelling; or set the "
                    "estimator's class_weight."
                )


def _encodes(values: Array, y: Array, participants: Index) -> bool:
    if not np.isfinite(values).all():
        return False
    # As they are, and with the usual weight of 1 / (rows of the participant) taken out.
    forms = [_levels(values), _levels(values * participants.sizes[participants.codes])]
    if any(form.max() == 0 for form in forms):
        return False
    return any(_follows_labels(form, y, len(participants)) for form in forms)


def _levels(values: Array) -> Array:
    """Number the distinct values in ascending order, ignoring rounding errors."""
    distinct, codes = np.unique(values, return_inverse=True)
    steps = ~np.isclose(distinct[1:], distinct[:-1], rtol=10.0**-_DIGITS, atol=0)
    return np.concatenate([[0], np.cumsum(steps)])[codes]


def _follows_labels(levels: Array, y: Array, n_participants: int) -> bool:
    labels = Index(*np.unique(y, return_inverse=True))
    if len(labels.varying(levels)):
        return False
    if y.dtype.kind != "f" or len(labels) <= n_participants / 2:
        return True
    # Where people have targets of their own, any weight per person is some function of the
    # target. One computed from it changes little from one target to the next, which this serial
    # correlation measures; for unrelated weights it is 0 give or take 1 / sqrt(n).
    ranks = rankdata(levels[labels.first_rows])
    correlation = 1 - np.sum(np.diff(ranks) ** 2) / (2 * np.sum((ranks - ranks.mean()) ** 2))
    return bool(correlation > max(0.8, 3.2 / np.sqrt(len(ranks))))
