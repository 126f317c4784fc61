"""Held-out predictions, in the form in which participants can be resampled."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.checks import check_aligned, check_one_label_each, encode, encode_groups, examples
from .._core.index import Index
from .._core.types import Array
from .._core.workers import run_tasks
from .._engine.outputs import Scored
from .._nested_cv import GroupedNestedCV
from .._schemes.resamples import bootstrap_counts
from ..metrics._aggregation import reduce_runs
from ..metrics._responses import class_indexes, n_columns, votes
from ..metrics._scorer import ParticipantScorer, finite_columns

# Batches of about this many weights stay in the cache.
_BATCH_WEIGHTS = 2**16


@dataclass(frozen=True, eq=False)
class Cases:
    """The m participants or rows of one set, without padding."""

    y: Array
    #: (m, k)
    values: Array
    weights: Array
    margin: Array
    #: The participant of each case.
    owners: Array

    def weighted(self, counts: Array) -> Array:
        """(B, m) the weights when the participants are drawn ``counts`` (B, n) times."""
        return counts.take(self.owners, axis=1) * self.weights

    def tiled(self, counts: Array) -> tuple[Array, Array, Array]:
        """``(y, outputs, weights)`` as the batched metrics take them."""
        weights = self.weighted(counts)
        outputs = np.broadcast_to(self.values, (len(counts), *self.values.shape))
        return np.broadcast_to(self.y, weights.shape), outputs, weights

    def scores(self, counts: Array, scorer: ParticipantScorer, classes: Array | None) -> Array:
        """(B,) one scorer's scores; NaN where undefined."""
        if scorer.native is not None:
            return scorer.compute(*self.tiled(counts), self.margin[None], classes)
        scores = np.full(len(counts), np.nan)
        for b, drawn in enumerate(counts[:, self.owners].astype(np.intp)):
            # Repeats and not weights, which a user's function may not take.
            rows = np.repeat(np.arange(len(drawn)), drawn)[None]
            arrays = (self.y, self.values, self.weights, self.margin)
            y, values, weights, margin = (array[rows] for array in arrays)
            with suppress(ValueError):
                scores[b] = scorer.compute(y, values, weights, margin, classes)[0]
        return scores


@dataclass(frozen=True, eq=False)
class Predictions:
    """The scored folds of an analysis, or plain arrays as a single fold."""

    folds: Scored
    n_repeats: int
    #: "raw", "rank" or "fold_mean"
    pooling: str
    scorer: ParticipantScorer
    participants: Index
    #: (n_participants,) class indexes or targets, or None where they vary within participants
    labels: Array | None
    #: Whether the rows' outputs were predicted classes.
    voted: bool

    @classmethod
    def of_analysis(cls, nested: GroupedNestedCV) -> Predictions:
        folds, scorer, labels = nested._scored_folds, nested._scorer, nested.participant_labels_
        if folds.classes is not None and labels is not None:
            labels = class_indexes(labels, folds.classes)
        may_vote = "predict" in scorer.need(folds.classes)
        voted = may_vote and bool(np.isin(nested._pooled_rows.values, (0, 1)).all())
        n_repeats, people = len(nested.repeat_scores_), nested._participants
        return cls(folds, n_repeats, nested.pooling_, scorer, people, labels, voted)

    @classmethod
    def of_arrays(
        cls, y: Any, outputs: Any, groups: Any, scorer: ParticipantScorer, task: str
    ) -> Predictions:
        people = encode_groups(groups)
        check_aligned(y=y, predictions=outputs, groups=groups)
        target = encode(y, "y")
        classes, values, voted = _read_outputs(target, outputs, task)
        margin = bool(values.min() < 0 or values.max() > 1)
        labels = target.per_row().astype(float) if classes is None else target.codes
        if scorer.positive_index(classes) == 0 and np.size(outputs) == len(values) and not voted:
            # A single column scores the positive class, which must come second.
            classes, labels = target.ids[::-1], 1 - labels
        each = None if len(people.varying(labels)) else labels[people.first_rows]
        if scorer.aggregate is not None:
            check_one_label_each(people, labels)
            labels = labels[people.first_rows]
            values = reduce_runs(values[people.order], people.sizes, scorer.aggregate)
        m = len(labels)
        arrays = labels[None], values[None], np.ones((1, m)), np.array([[margin]])
        fold = Scored(*arrays, np.arange(m)[None], m, classes)
        return cls(fold, 1, "raw", scorer, people, each, voted)

    @property
    def classes(self) -> Array | None:
        return self.folds.classes

    @property
    def kind(self) -> str:
        if self.classes is None:
            return "quantities"
        return "votes" if self.voted else "margins" if self.folds.margin.any() else "probabilities"

    @property
    def strata(self) -> Array:
        """(n_participants,) who is resampled with whom; those never held out stay apart."""
        held_out = np.zeros(len(self.participants), dtype=bool)
        for cases in self.repeats():
            held_out[cases.owners] = True
        if self.classes is None or self.labels is None:
            return held_out.astype(np.intp)
        return held_out * (1 + self.labels)

    def with_values(self, values: Array) -> Predictions:
        return replace(self, folds=replace(self.folds, values=values))

    def repeats(self) -> list[Cases]:
        """The folds of each repeat, pooled."""
        return self._cases(self.folds.pooled(self.n_repeats))

    def sets(self, reads_order: bool = False) -> list[Cases]:
        """The sets whose scores the analysis averages."""
        if self.pooling == "fold_mean":
            return self._cases(self.folds)
        if self.pooling == "rank" and reads_order:
            ranked = replace(self.folds.ranked(), margin=np.zeros_like(self.folds.margin))
            return self._cases(ranked.pooled(self.n_repeats))
        return self.repeats()

    def _cases(self, scored: Scored) -> list[Cases]:
        by_row = self.scorer.aggregate is None
        owners = self.participants.codes[scored.unit] if by_row else scored.unit
        margin = np.broadcast_to(scored.margin, scored.y.shape)
        arrays = (scored.y, scored.values, scored.weights, margin, owners)
        return [Cases(*(a[t, kept] for a in arrays)) for t, kept in enumerate(scored.weights > 0)]


def _read_outputs(target: Index, outputs: Any, task: str) -> tuple[Array | None, Array, bool]:
    """The classes, the (n, k) outputs, and whether they were predicted labels."""
    classes, raw = target.ids, np.asarray(outputs)
    if len(classes) < 2:
        raise ValueError(f"y holds only {examples(classes)}. At least two values are needed.")
    one_column, numeric = raw.size == len(raw), classes.dtype.kind in "biuf"
    if one_column and raw.dtype.kind != "f":
        raw = encode(outputs, "predictions").per_row()
    labelled = one_column and np.isin(raw, classes).all()
    if task == "auto" and one_column and numeric and len(classes) > 2:
        task = "classification" if labelled and not np.any(classes % 1) else "regression"
    if task == "regression":
        if not (one_column and numeric):
            raise ValueError("A regression needs numbers in y and one column of predictions.")
        return None, finite_columns(raw), False
    if labelled:
        return classes, votes(class_indexes(raw, classes), classes), True
    if one_column and (len(classes) > 2 or raw.dtype.kind not in "biuf"):
        raise ValueError(
            f"predictions holds {examples(np.setdiff1d(raw, classes))}, which y never does. Give "
            "labels of y, or one column of scores per class."
        )
    values = finite_columns(raw)
    if not one_column and values.shape[1] != len(classes):
        raise ValueError(
            f"predictions has {values.shape[1]} columns, but y has {len(classes)} classes. Give "
            "one column per class, in sorted order."
        )
    return classes, values[:, -n_columns(classes) :], False


def defined_mean(values: Any) -> Array:
    """The mean along the first axis of the values that are not NaN."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(defined, values, 0).sum(axis=0) / defined.sum(axis=0)


def resample(
    statistics: Callable[[Array], Array],
    predictions: Predictions,
    n_resamples: int,
    seed: int,
    n_jobs: int | None,
) -> Array:
    """(n_resamples, ...) the ``statistics`` of the counts of each resample."""
    batch = max(1, _BATCH_WEIGHTS // predictions.folds.n_units)
    counts = bootstrap_counts(predictions.strata, n_resamples, batch, seed)
    with run_tasks(
        _apply, statistics, counts, n_jobs=n_jobs, total=n_resamples, description="Resamples"
    ) as batches:
        return np.concatenate(list(batches))


def _apply(statistics: Callable[[Array], Array], counts: Array) -> Array:
    return statistics(counts)


def percentile_interval(replicates: Array, confidence_level: float) -> tuple[float, float]:
    """The interval of the replicates that are defined. Infinite ones keep their place."""
    defined = replicates[~np.isnan(replicates)]
    if not len(defined):
        return np.nan, np.nan
    tail = (1 - confidence_level) / 2
    method: Any = "linear" if np.isfinite(defined).all() else "nearest"
    low, high = np.quantile(defined, [tail, 1 - tail], method=method)
    return float(low), float(high)
