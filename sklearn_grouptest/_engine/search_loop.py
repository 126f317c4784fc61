"""The search loop: what GridSearchCV would find, for many training sets at once."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._core.types import Array
from ..metrics._responses import n_columns
from .failure import Failure, renumbered
from .fitter import Fitter, Predictions, Route
from .folds import Folds, RowSets
from .outputs import Scored, TestRows
from .scoring import describe_undefined, located_scores
from .search import Search
from .splitting import split_sets
from .ties import rescore_as_sklearn

_MAX_OUTPUTS = 2**22
_NEAR_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class SearchLoop:
    search: Search
    fitter: Fitter
    routes: Sequence[Route]
    #: Whether the winner's score is wanted, and not only who wins.
    exact_best: bool = False

    def mean_scores(self, labels: Array, sets: RowSets) -> Array:
        """(S, candidates) the cross-validated scores within each of S sets, under its labels."""
        cohort, groups = self.fitter.stepwise.cohort, self.fitter.stepwise.groups
        per_set = cohort.n_rows * n_columns(cohort.classes) * len(self.routes)
        step = max(1, _MAX_OUTPUTS // (per_set * getattr(self.search.cv, "n_repeats", 1)))
        means = []
        for start in range(0, len(sets), step):
            some = np.arange(start, min(start + step, len(sets)))
            with renumbered(some):
                folds, owners = split_sets(self.search.cv, cohort, labels[some], sets[some], groups)
                with renumbered(owners, "inner fold"):
                    means.append(self._evaluate(folds, owners))
        return np.concatenate(means)

    def _evaluate(self, folds: Folds, owners: Array) -> Array:
        search, rows = self.search, TestRows(folds, self.fitter.stepwise.cohort.participants)
        native = search.scorer.native
        if native is not None and search.scorer.aggregate == "mean":
            averaged = self.fitter.participant_means(self.routes, folds, search.need) or []
            scores = np.array([one.score(search.scorer) for one in averaged])
            if averaged and np.isfinite(scores).all():
                return _mean_by_owner(scores, owners)
        results, pending = self.fitter.predict_batched(
            self.routes, folds, [search.need], roughly=native is not None
        )
        scored, scores, failed = self._complete(results, pending, rows)
        pending = self._decisive(results, scored, scores, owners)
        if pending.any():
            scored, scores, failed = self._complete(results, pending, rows)
        means = _mean_by_owner(scores, owners)
        if search.named and native is not None and native.kind == "rank":
            tied = _tied_but_distinct(means, scored, owners)
            for c, t in np.argwhere(tied[owners].T & ~failed):
                scores[c, t] = rescore_as_sklearn(search.scorer.metric, scored[c], t)
            means = _mean_by_owner(scores, owners)
        return means

    def _complete(
        self, results: list[Predictions], pending: Array, rows: TestRows
    ) -> tuple[list[Scored], Array, Array]:
        """Fit what is pending. Returns (candidates, T) scores, and which fits failed."""
        search, scorer = self.search, self.search.scorer
        tolerant = search.error_score is not None
        self.fitter.complete(results, pending, self.routes, rows.folds, [search.need], tolerant)
        failed = np.zeros(pending.shape, dtype=bool)
        for c, result in enumerate(results):
            for t, error in result.errors.items():
                if not tolerant:
                    raise Failure(t, search.candidates[c].failed(error)) from error
                failed[c, t] = True
                if pending[c, t]:
                    text = f"A fit failed and scored error_score={search.error_score}: {error}"
                    warnings.warn(text, FitFailedWarning, stacklevel=1)
        scored = [rows.scored(r.outputs[0], scorer.aggregate, scorer.weighting) for r in results]
        names = (f"candidate {one}, " if scorer.native is None else "" for one in search.candidates)
        scores = np.stack(
            [located_scores(one, scorer, who) for one, who in zip(scored, names, strict=True)]
        )
        for c, t in np.argwhere(~np.isfinite(scores) & ~failed)[:1]:
            raise Failure(t, f"candidate {search.candidates[c]}: {describe_undefined(scorer)}")
        scores[failed] = search.error_score
        return scored, scores, failed

    def _decisive(
        self, results: list[Predictions], scored: list[Scored], scores: Array, owners: Array
    ) -> Array:
        """(candidates, T) the approximate fits whose error could change the outcome."""
        low, high = scores.copy(), scores.copy()
        for c, result in enumerate(results):
            error = result.outputs[0].error
            rough = np.flatnonzero((error > 0) & np.isfinite(error))
            if len(rough):
                extremes = scored[c].part(sets=rough).extremes(error[rough])
                low[c, rough], high[c, rough] = (one.score(self.search.scorer) for one in extremes)
        assured = _mean_by_owner(low, owners).max(axis=1, keepdims=True)
        contends = _mean_by_owner(high, owners) >= assured - _NEAR_TIE
        if not self.exact_best:
            contends &= contends.sum(axis=1, keepdims=True) > 1
        return contends[owners].T & (low != high)


def _tied_but_distinct(means: Array, scored: list[Scored], owners: Array) -> Array:
    """(S, candidates) those that share the best mean, unless all of them predict the same."""
    tied = means >= means.max(axis=1, keepdims=True) - _NEAR_TIE
    first, distinct = tied.argmax(axis=1), np.zeros(len(means), dtype=bool)
    for s in np.flatnonzero(tied.sum(axis=1) > 1):
        own = slice(*np.searchsorted(owners, [s, s + 1]))
        others = (scored[c].values[own] for c in np.flatnonzero(tied[s])[1:])
        distinct[s] = not all(np.array_equal(one, scored[first[s]].values[own]) for one in others)
    return tied & distinct[:, None]


def _mean_by_owner(scores: Array, owners: Array) -> Array:
    """(S, candidates), summed in GridSearchCV's order: it picks the first of equal means."""
    counts = np.bincount(owners)
    means = np.empty((len(counts), len(scores)))
    for count in np.unique(counts):
        same = np.ascontiguousarray(scores[:, counts[owners] == count])
        means[counts == count] = same.reshape(len(scores), -1, count).mean(axis=2).T
    return means
