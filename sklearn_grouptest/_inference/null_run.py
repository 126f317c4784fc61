"""Scoring the labellings of a null in order, with early stopping and a checkpoint."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.types import Array
from .._core.workers import run_tasks
from .._engine.analysis import Analysis, Batch
from .._stats.pvalues import exceeds
from ..exceptions import DesignWarning
from .checkpoint import Checkpoint
from .null_model import NullModel

USUAL_LEVEL = 0.05
_DRAWS_AT_ONCE = 128
_FIRST_BATCH = 16


@dataclass(frozen=True, eq=False)
class Statistics:
    """The columns that each labelling gets: the analysis's metrics, then the frozen winner's."""

    analyses: list[Analysis]
    selection: str

    def __call__(self, batch: Batch) -> Array:
        nested = self.selection == "nested"
        return np.hstack(
            [a.scores(batch) if nested else a.best_scores(batch) for a in self.analyses]
        )


@dataclass(frozen=True, eq=False)
class Labellings:
    """The permutations of a test: all that there are, or else random ones."""

    model: NullModel
    seed: int
    n_permutations: int

    @property
    def exact(self) -> bool:
        return self.model.exchange.n_labellings <= self.n_permutations

    def __len__(self) -> int:
        return self.model.exchange.n_labellings - 1 if self.exact else int(self.n_permutations)

    def warn_if_coarse(self) -> None:
        count = len(self) + 1
        text = f"its smallest p is {1 / count:.3g}. Use n_permutations=19 or more."
        if self.exact:
            text = f"the design has only {count} labellings, so p is at least {1 / count:.3g}"
            if self.model.exchange.has_mirror:
                text += f", and {2 / count:.3g} where swapping the two labels gives the same score"
                count //= 2
            text += ". It needs more participants."
        if 1 / count > USUAL_LEVEL:
            warnings.warn(
                f"This test cannot reach {USUAL_LEVEL}: {text}", DesignWarning, stacklevel=3
            )

    @cached_property
    def _enumerated(self) -> Array:
        return self.model.exchange.others()

    def between(self, start: int, stop: int) -> Array:
        if self.exact:
            return self._enumerated[start:stop]
        return self.model.exchange.draw(self.seed, start, min(stop, len(self)))

    def spelled(self, count: int, classes: Array | None) -> Array:
        """The first ``count`` labellings, in the user's labels."""
        table = np.empty((count, len(self.model.ids)), float if classes is None else classes.dtype)
        for start in range(0, count, _DRAWS_AT_ONCE):
            labels = self.between(start, min(start + _DRAWS_AT_ONCE, count))
            table[start : start + len(labels)] = labels if classes is None else classes[labels]
        return table

    def batches(self, start: int, size: int) -> Iterator[Batch]:
        """The batches from the one that holds ``start``. Early ones are small, for early stops."""
        first = 0
        while first < len(self):
            stop = first + min(size, max(first, _FIRST_BATCH))
            if stop > start:
                yield Batch(self.between(first, stop)[:, self.model.columns], first)
            first = stop


def run_null(
    statistics: Statistics,
    labellings: Labellings,
    observed: Array,
    stop_after: int | None,
    checkpoint: Checkpoint | None,
) -> Array:
    """(permutations run, columns). The run ends at the ``stop_after``-th exceedance, if any."""
    total, analysis = len(labellings), statistics.analyses[0]
    sequence = "exact" if labellings.exact else "random"
    null = np.empty((total, len(observed)))
    stored = checkpoint.stored(sequence)[:total] if checkpoint else []
    done = len(stored)
    null[:done] = np.reshape(stored, (done, len(observed)))

    def stopping_point() -> int | None:
        if stop_after is None:
            return None
        hits = np.flatnonzero(exceeds(null[:done, 0], observed[0]))
        return int(hits[stop_after - 1]) + 1 if len(hits) >= stop_after else None

    if done < total and stopping_point() is None:
        # Whole batches, as in an uninterrupted run: a batch's size can change the last bit.
        done = next(labellings.batches(done, analysis.batch_size)).first or 0
        with run_tasks(
            Statistics.__call__,
            statistics,
            labellings.batches(done, analysis.batch_size),
            n_jobs=analysis.n_jobs,
            total=total,
            done=done,
            description="Permutations",
        ) as results:
            for scores in results:
                if checkpoint:
                    checkpoint.save(sequence, done, scores)
                null[done : done + len(scores)] = scores
                done += len(scores)
                if stopping_point() is not None:
                    break
    return null[: stopping_point() or done]
