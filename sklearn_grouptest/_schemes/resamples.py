"""Bootstrap resamples of participants, as counts."""

from collections.abc import Iterator

import numpy as np

from .._core.seeds import stream
from .._core.types import Array


def bootstrap_counts(strata: Array, n_resamples: int, batch: int, seed: int) -> Iterator[Array]:
    """Yield (at most batch, n): how often each participant is drawn, each stratum keeping its size.

    ``strata`` (n,) holds codes from 0. The resamples do not depend on ``batch``.
    """
    rng = stream(seed, "bootstrap")
    n = len(strata)
    order, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
    first, size = (np.cumsum(sizes) - sizes)[strata], sizes[strata]
    for start in range(0, n_resamples, batch):
        rows = min(batch, n_resamples - start)
        drawn = order[first + (rng.random((rows, n)) * size).astype(np.intp)]
        cells = drawn + n * np.arange(rows)[:, None]
        yield np.bincount(cells.ravel(), minlength=rows * n).reshape(rows, n).astype(float)
