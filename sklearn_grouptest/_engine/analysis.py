"""The one analysis that the observed labelling and every permuted one go through."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.cohort import Cohort
from .._core.types import Array
from .._core.workers import run_tasks
from ..exceptions import AnalysisError
from ..metrics._responses import Need, n_columns
from .design import Design
from .dispatch import EngineReport
from .failure import Failure, renumbered
from .fitter import Fitter, Predictions, Route
from .folds import Folds
from .outputs import Outputs, Scored, TestRows
from .scoring import Statistic
from .search import Candidate, Search
from .search_loop import SearchLoop
from .splitting import all_rows

_MAX_BATCH = 128
_MAX_BATCH_OUTPUTS = 2**22


@dataclass(frozen=True, eq=False)
class Batch:
    """Labellings (L, n_units), numbered from ``first``; None marks the observed labelling."""

    labellings: Array
    first: int | None = None

    def __len__(self) -> int:
        return len(self.labellings)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Every held-out prediction of some outer folds."""

    folds: Folds
    #: One for each of ``Analysis.needs``.
    outputs: list[Outputs]
    #: The parameters chosen in each fold.
    chosen: list[dict[str, Any]]
    #: (T,) the number of the candidate that each fold used
    winners: Array


@dataclass(frozen=True, eq=False)
class Analysis:
    """A pure function of the labelling: all seeds are fixed, and nothing fitted is kept.

    Build one with ``prepare``. A labelling is an array over ``cohort.units`` of class indexes or
    targets, as ``cohort.labels`` is.
    """

    #: The user's estimator, seeded.
    estimator: Any
    cohort: Cohort
    design: Design
    statistics: dict[str, Statistic]
    fitter: Fitter
    #: The unrolled search, or None where the whole estimator is the one candidate.
    search: Search | None
    candidates: Sequence[Candidate]
    routes: Sequence[Route]
    report: EngineReport
    n_jobs: int | None

    @property
    def needs(self) -> list[Need]:
        classes = self.cohort.classes
        return list(dict.fromkeys(s.scorer.need(classes) for s in self.statistics.values()))

    @property
    def batch_size(self) -> int:
        """Labellings per task. It follows from sizes alone, so ``n_jobs`` cannot change a bit."""
        if any(route.handle is None for route in self.routes):
            return 1
        outputs = self.design.n_folds * self.cohort.n_rows * n_columns(self.cohort.classes)
        return int(np.clip(_MAX_BATCH_OUTPUTS // (outputs * len(self.routes)), 1, _MAX_BATCH))

    def scores(self, batch: Batch) -> Array:
        """(L, n_metrics) the nested score of each labelling."""
        roughly = all(one.scorer.native is not None for one in self.statistics.values())
        with self._located(batch):
            held_out = self._predict(self._folds(batch), roughly)
            while (pending := self._decisive(held_out)).any():
                self._complete(held_out, pending)
        return self.repeat_scores(held_out, batch).mean(axis=2)

    def repeat_scores(self, held_out: HeldOut, batch: Batch) -> Array:
        """(L, n_metrics, n_repeats)"""
        with self._located(batch):
            scores = [
                statistic.repeat_scores(self.scored(held_out, statistic), self.design)
                for statistic in self.statistics.values()
            ]
        return np.stack(scores, axis=1)

    def scored(self, held_out: HeldOut, statistic: Statistic) -> Scored:
        """The participants, or the rows, of each fold as one statistic sees them."""
        scorer = statistic.scorer
        outputs = held_out.outputs[self.needs.index(scorer.need(self.cohort.classes))]
        rows = TestRows(held_out.folds, self.cohort.participants)
        return rows.scored(outputs, scorer.aggregate, scorer.weighting)

    def held_out(self, labels: Array, folds: Folds | None = None) -> HeldOut:
        """The predictions under one labelling, its folds (or these) spread over the workers."""
        with self._located(Batch(labels[None])):
            folds = self._folds(Batch(labels[None])) if folds is None else folds
            everything = np.arange(len(folds))
            together = all(route.handle is not None for route in self.routes)
            size = _MAX_BATCH if together else 1
            tasks = [
                _Part(folds[t : t + size], everything[t : t + size]) for t in everything[::size]
            ]
            outputs, chosen, winners = [Outputs.empty(folds) for _ in self.needs], [], []
            n_jobs = self.n_jobs if len(tasks) > 1 else 1
            with run_tasks(
                _predict_part, self, tasks, n_jobs=n_jobs, total=len(folds), description="Folds"
            ) as parts:
                for task, found in zip(tasks, parts, strict=True):
                    chosen += found.chosen
                    winners.append(found.winners)
                    for into, part in zip(outputs, found.outputs, strict=True):
                        into.put(task.problems, part)
        return HeldOut(folds, outputs, chosen, np.concatenate(winners))

    def best_scores(self, batch: Batch) -> Array:
        """(L, 1) the search's ``best_score_`` on all the rows, under each labelling."""
        return self.select(batch)[0][:, None]

    def select(self, batch: Batch) -> tuple[Array, list[dict[str, Any]]]:
        """The search's best score and parameters on all the rows, under each labelling."""
        with self._located(batch, outer=False):
            if self.search is not None:
                sets = all_rows(self.cohort, len(batch))
                loop = SearchLoop(self.search, self.fitter, self.routes, exact_best=True)
                means = loop.mean_scores(batch.labellings, sets)
                return means.max(axis=1), [self.candidates[c].params for c in means.argmax(axis=1)]
            scores, params = [], []
            for number, labels in enumerate(batch.labellings):
                try:
                    fitted = self.fit(labels)
                    scores.append(float(fitted.best_score_))
                except Exception as error:
                    raise Failure(number, f"{type(error).__name__}: {error}") from error
                if not np.isfinite(scores[-1]):
                    raise Failure(number, "best_score_ is not finite.")
                params.append(fitted.best_params_)
            return np.array(scores), params

    def fit(self, labels: Array) -> Any:
        """The estimator, fitted on all the rows by its own ``fit``."""
        y = self.cohort.spelled(labels[self.cohort.units.codes])
        return self.fitter.stepwise.fit_whole(self.estimator, np.arange(self.cohort.n_rows), y)

    def _folds(self, batch: Batch) -> Folds:
        with self._located(batch, outer=False):
            return self.design.folds(self.cohort, batch.labellings)

    def _predict(self, folds: Folds, roughly: bool = False) -> HeldOut:
        winners = np.zeros(len(folds), dtype=np.intp)
        if self.search is not None:
            loop = SearchLoop(self.search, self.fitter, self.routes)
            winners = loop.mean_scores(folds.labels, folds.train).argmax(axis=1)
        outputs = [Outputs.empty(folds) for _ in self.needs]
        pending = np.zeros(len(folds), dtype=bool)
        for c in np.unique(winners).tolist():
            won = np.flatnonzero(winners == c)
            (result,), (pending[won],) = self.fitter.predict_batched(
                [self.routes[c]], folds[won], self.needs, roughly
            )
            for into, part in zip(outputs, result.outputs, strict=True):
                into.put(won, part)
        chosen = [self.candidates[c].params for c in winners.tolist()]
        held_out = HeldOut(folds, outputs, chosen, winners)
        self._complete(held_out, pending)
        return held_out

    def _complete(self, held_out: HeldOut, pending: Array) -> None:
        """Fit the winners of the pending folds step by step."""
        results = [Predictions(held_out.outputs) for _ in self.routes]
        pairs = (held_out.winners == np.arange(len(results))[:, None]) & pending
        self.fitter.complete(results, pairs, self.routes, held_out.folds, self.needs)
        for candidate, result in zip(self.candidates, results, strict=True):
            for t, error in result.errors.items():
                raise Failure(t, candidate.failed(error)) from error
            for t, params in result.chosen.items() if self.search is None else ():
                held_out.chosen[t] = params

    def _decisive(self, held_out: HeldOut) -> Array:
        """(T,) the most doubtful fold of each repeat whose score the errors could change."""
        error = np.max([outputs.error for outputs in held_out.outputs], axis=0)
        decisive = np.zeros(len(error), dtype=bool)
        for statistic in self.statistics.values() if error.any() else ():
            extremes = self.scored(held_out, statistic).extremes(error)
            low, high = (statistic.repeat_scores(one, self.design).ravel() for one in extremes)
            decisive |= np.repeat(low != high, len(error) // len(low))
        by_repeat = error.reshape(-1, self.design.n_folds // self.design.n_repeats)
        worst = by_repeat == by_repeat.max(axis=1, keepdims=True)
        return decisive & worst.ravel() & (error > 0)

    @contextmanager
    def _located(self, batch: Batch, outer: bool = True) -> Iterator[None]:
        """Name the labelling of a failure; its problems are outer folds, or else labellings."""
        try:
            yield
        except Failure as failure:
            number, fold = divmod(failure.problem, self.design.n_folds if outer else 1)
            which = "the observed labels"
            if batch.first is not None:
                which = f"permutation {batch.first + number}"
            where = f"outer fold {fold}, " if outer else ""
            message = f"The run stopped at {which}, {where}{failure.text}"
            raise AnalysisError(message) from failure.__cause__


@dataclass(frozen=True, eq=False)
class _Part:
    folds: Folds
    problems: Array

    def __len__(self) -> int:
        return len(self.problems)


def _predict_part(analysis: Analysis, part: _Part) -> HeldOut:
    with analysis._located(Batch(part.folds.labels)), renumbered(part.problems):
        return analysis._predict(part.folds)
