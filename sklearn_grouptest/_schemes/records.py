"""Records without their participants, and exchanges of records between participants."""

import numpy as np

from .._core.cohort import Cohort
from .._core.index import Index
from .._core.types import Array


def as_records(cohort: Cohort, rows: Array) -> Cohort:
    """The cohort as an analysis that ignores participants sees it, in the order of ``rows``."""
    alone = Index.of_rows(len(rows))
    labels = cohort.row_labels[rows]
    series = None if cohort.series is None else cohort.series.iloc[rows]
    X = cohort.take(rows, rows)
    return Cohort(X, alone, None, cohort.classes, alone, labels, cohort.pairwise, series)


def shuffle_within(strata: Array, rng: np.random.Generator) -> Array:
    """(n_rows,) a uniformly random permutation that maps each row into its own stratum."""
    source = np.empty(len(strata), dtype=np.intp)
    source[np.argsort(strata, kind="stable")] = np.lexsort((rng.random(len(strata)), strata))
    return source
