"""One estimator's score with rows held out, and with participants."""

from typing import Any

import numpy as np

from ..._core.seeds import stream
from ..._core.workers import one_thread, warnings_counted
from ..._engine.analysis import Batch
from ..._engine.prepare import plan, read_cohort
from ..._engine.scoring import as_scorers
from ..._schemes.records import as_records

_FOLDS = 5


def both_scores(
    estimator: Any, X: Any, y: Any, groups: Any, scoring: Any, seed: int, n_jobs: int | None
) -> tuple[str, float, float]:
    """The name of the metric, the record-wise score and the grouped score."""
    name, scorer = next(iter(as_scorers(scoring, None, "rows", None).items()))
    cohort = read_cohort(estimator, X, y, groups, None, scorer)
    fewest = len(cohort.participants)
    if cohort.classes is not None and cohort.one_label_each:
        fewest = int(np.bincount(cohort.labels).min())
    n_folds = max(2, min(_FOLDS, fewest))
    records = as_records(cohort, stream(seed, "record order").permutation(cohort.n_rows))
    scores = []
    with one_thread(), warnings_counted():
        for data in (records, cohort):
            analysis = plan(estimator, data, {name: scorer}, seed=seed, cv=n_folds, n_jobs=n_jobs)
            held_out = analysis.held_out(data.labels)
            scores.append(float(analysis.repeat_scores(held_out, Batch(data.labels[None])).mean()))
    return name, scores[0], scores[1]
