"""Failures that get past the ``except Exception`` with which searches hide them."""

import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .tree import grids, is_kind, params_of

_SPLIT_COLUMN = re.compile(r"split\d+_test_(.+)")


class Stop(BaseException):
    """A candidate failed. The node that tried it turns this into an ``AnalysisError``."""


class Refusal(BaseException):
    """Groups cannot be delivered. No ``error_score`` excuses that; it ends as a ``ValueError``."""


def own_error_score(score: Any) -> float | None:
    """A search's ``error_score``, if the user has made it a number."""
    return float(score) if isinstance(score, numbers.Real) and not math.isnan(score) else None


@dataclass(frozen=True)
class Policy:
    """What one node does about a candidate that fails."""

    node_name: str
    #: The parameters that tell the candidates apart.
    keys: Sequence[str]
    #: The user's own number for a failure, if any.
    error_score: float | None
    #: Among several metrics, the one that selects; None if any of them may.
    deciding: str | None
    hint: str

    @classmethod
    def of(cls, node: Any) -> "Policy":
        params = params_of(node)
        score, refit = params.get("error_score"), params.get("refit")
        halves_rows = is_kind(node, "BaseSuccessiveHalving") and node.resource == "n_samples"
        return cls(
            type(node).__name__,
            sorted({key for grid in grids(node) for key in grid}),
            own_error_score(score),
            refit if isinstance(refit, str) else None,
            " A halving search subsamples test rows too: raise min_resources." * halves_rows,
        )

    def decides(self, metric: str) -> bool:
        return self.deciding in (None, metric) or metric == "score"

    def stop(self, candidate: Any, cause: str) -> Stop:
        """``candidate`` is an estimator, or its parameters."""
        if self.keys and not isinstance(candidate, dict):
            params = candidate.get_params()
            candidate = {key: params[key] for key in self.keys if key in params}
        return Stop(f"In {self.node_name}, the candidate {candidate!r} {cause}{self.hint}")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def not_finite(metric: str, score: Any) -> str:
    name = "score" if metric == "score" else f"{metric} score"
    return (
        f"got the {name} {score} on an inner fold. Check that the model predicts finite values, "
        "and that every inner test set holds every class (use fewer folds)."
    )


def check_scores(node: Any, policy: Policy) -> None:
    """Stop if a fitted node has chosen among scores that are not all finite."""
    if policy.error_score is not None:
        return
    results = vars(node).get("cv_results_")
    if isinstance(results, dict):
        for column, scores in results.items():
            match = _SPLIT_COLUMN.fullmatch(column)
            if match and policy.decides(match[1]) and not np.isfinite(scores).all():
                at = int(np.argmin(np.isfinite(scores)))
                raise policy.stop(_candidate(results, at), not_finite(match[1], scores[at]))
    if is_kind(node, "LogisticRegressionCV"):
        paths = node.scores_.values() if isinstance(node.scores_, dict) else [node.scores_]
        if not all(np.isfinite(path).all() for path in paths):
            raise policy.stop({"C": node.Cs_.tolist()}, not_finite("score", np.nan))
    best = vars(node).get("best_score_")
    if isinstance(best, float) and not math.isfinite(best):
        raise policy.stop(node, not_finite("score", best))


def _candidate(results: dict[str, Any], at: int) -> dict[str, Any]:
    if "params" in results:
        return results["params"][at]
    return {"n_features": int(results["n_features"][at])} if "n_features" in results else {"at": at}
