"""The reference for the identity score: records that have changed hands."""

import warnings
from collections.abc import Iterator

import numpy as np

from .._core.seeds import stream
from .._core.types import Array
from .._core.workers import run_tasks
from .._engine.analysis import Analysis, Batch
from .._schemes.permutations import row_codes
from .._schemes.records import shuffle_within
from ..exceptions import DesignWarning


def shuffled_medians(
    analysis: Analysis, labellings: Array, owners: Array, alike: Array, n_shuffles: int, seed: int
) -> Array:
    """The median score of ``labellings`` under the records' true owners, then after each shuffle.

    ``labellings`` is (m, n_participants) and ``owners`` (n_rows,). Records trade owners with those
    that have the same row in ``alike``. Without shuffles the result is a single NaN.
    """
    strata = row_codes(alike)
    if n_shuffles and len(np.unique(strata * len(owners) + owners)) == strata.max() + 1:
        warnings.warn(
            "No two participants share a label (and block), so no record can change hands and "
            "identity_pvalue_ is NaN. n_shuffles=0 leaves that test out.",
            DesignWarning,
            stacklevel=3,
        )
        n_shuffles = 0
    if not n_shuffles:
        return np.array([np.nan])
    step = max(1, analysis.batch_size // len(labellings))

    def holders(shuffle: int) -> Array:
        rng = stream(seed, "record shuffles", shuffle)
        return owners[shuffle_within(strata, rng)] if shuffle else owners

    def batches() -> Iterator[Batch]:
        for first in range(0, n_shuffles + 1, step):
            shuffles = range(first, min(first + step, n_shuffles + 1))
            labels = np.vstack([labellings[:, holders(shuffle)] for shuffle in shuffles])
            yield Batch(labels, first * len(labellings))

    with run_tasks(
        Analysis.scores,
        analysis,
        batches(),
        n_jobs=analysis.n_jobs,
        total=(n_shuffles + 1) * len(labellings),
        description="Record shuffles",
    ) as scores:
        return np.median(np.vstack(list(scores)).reshape(n_shuffles + 1, -1), axis=1)
