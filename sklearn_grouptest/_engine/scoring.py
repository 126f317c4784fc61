"""From the outer folds' outputs to one score per labelling."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.types import Array
from ..metrics._scorer import ParticipantScorer
from .design import Design
from .failure import Failure, renumbered
from .outputs import Scored

POOLINGS = ("auto", "raw", "rank", "fold_mean")


def as_scorers(
    scoring: Any, aggregate: str | None, weighting: str, pos_label: Any
) -> dict[str, ParticipantScorer]:
    """One metric, a list or a dict of them, as named scorers."""
    options = {"aggregate": aggregate, "weighting": weighting, "pos_label": pos_label}
    several = isinstance(scoring, list | tuple | Mapping)
    metrics = (
        scoring.values() if isinstance(scoring, Mapping) else scoring if several else [scoring]
    )
    scorers = [_as_scorer(metric, options) for metric in metrics]
    names = list(scoring) if isinstance(scoring, Mapping) else [one.name for one in scorers]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"scoring needs distinct metrics, not {names}. Name them in a dict.")
    return dict(zip(names, scorers, strict=True))


def _as_scorer(metric: Any, options: dict[str, Any]) -> ParticipantScorer:
    if not isinstance(metric, ParticipantScorer):
        return ParticipantScorer(metric, **options)
    defaults = ParticipantScorer()
    given = {name: value for name, value in options.items() if value != getattr(defaults, name)}
    for name, value in given.items():
        if getattr(metric, name) not in (value, getattr(defaults, name)):
            raise ValueError(f"{name}={value!r} contradicts {metric!r}. Set it in one place.")
    return replace(metric, **given)


@dataclass(frozen=True, eq=False)
class Statistic:
    """A scorer and the way in which it meets the folds."""

    scorer: ParticipantScorer
    #: "auto" ranks those labellings whose folds turn out to mix probabilities and margins.
    pooling: str

    def is_ranked(self, scored: Scored, n_labellings: int) -> Array:
        """(L,) whether each labelling's scores are replaced by within-fold ranks."""
        if not self.scorer.reads_order or self.pooling not in ("auto", "rank"):
            return np.zeros(n_labellings, dtype=bool)
        margin = scored.margin.reshape(n_labellings, -1)
        mixed = np.asarray(margin.any(axis=1) & ~margin.all(axis=1))
        if self.pooling == "auto" and mixed.any():
            self.scorer.check_mixed_outputs()
        return mixed | (self.pooling == "rank")

    def pool(self, scored: Scored, design: Design) -> Scored:
        """One set for each repeat of each labelling."""
        n_labellings = len(scored.y) // design.n_folds
        ranked = np.repeat(self.is_ranked(scored, n_labellings), design.n_folds)
        if ranked.any():
            if np.count_nonzero(scored.weights, axis=1).max() < 2:
                raise ValueError(
                    "Within-fold ranks need folds of several participants. Use k folds, or give "
                    "every candidate predict_proba and use pooling='raw'."
                )
            values = np.where(ranked[:, None, None], scored.ranked().values, scored.values)
            scored = replace(scored, values=values, margin=scored.margin & ~ranked[:, None])
        return scored.pooled(n_labellings * design.n_repeats)

    def repeat_scores(self, scored: Scored, design: Design) -> Array:
        """(L, n_repeats) from the scored folds of L labellings."""
        by_fold = self.pooling == "fold_mean"
        per_repeat = design.n_folds // design.n_repeats
        sets = scored if by_fold else self.pool(scored, design)
        with renumbered(np.arange(len(sets.y)) * (1 if by_fold else per_repeat)):
            scores = located_scores(sets, self.scorer)
        for first in np.flatnonzero(~np.isfinite(scores))[:1]:
            if by_fold:
                raise Failure(first, describe_undefined(self.scorer))
            raise Failure(first * per_repeat, f"as pooled: {describe_undefined(self.scorer)}")
        return scores.reshape(-1, design.n_repeats, per_repeat if by_fold else 1).mean(axis=2)


def located_scores(scored: Scored, scorer: ParticipantScorer, who: str = "") -> Array:
    """(T,) the scores. If a user's function raises, the failure says for which set."""
    if scorer.native is not None:
        return scored.score(scorer)
    scores = np.empty(len(scored.y))
    for t in range(len(scores)):
        try:
            scores[t] = scored.part(sets=slice(t, t + 1)).score(scorer)[0]
        except Exception as error:
            raise Failure(t, f"{who}{scorer.name}: {type(error).__name__}: {error}") from error
    return scores


def describe_undefined(scorer: ParticipantScorer) -> str:
    return (
        f"{scorer.name} is not finite. If the held-out participants lack a class, as one alone "
        "does, use stratified folds of several participants."
    )


def scores_or_nan(scorer: ParticipantScorer, parts: Sequence[Scored]) -> Array:
    """The mean score of each part, for description only: NaN where it is undefined."""
    scores = np.full(len(parts), np.nan)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for i, part in enumerate(parts):
            with suppress(ValueError):
                scores[i] = np.nanmean(part.score(scorer))
    return scores
