"""The circular block bootstrap within series."""

from collections.abc import Iterator

import numpy as np

from .._core.types import Array


def circular_blocks(
    sizes: Array, block_length: int, n_resamples: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield row positions that redraw each of the series, laid end to end, from its own blocks."""
    first = np.repeat(np.cumsum(sizes) - sizes, sizes)
    size = np.repeat(sizes, sizes)
    offset = (np.arange(len(size)) - first) % block_length
    block = np.cumsum(offset == 0) - 1
    choices = size[offset == 0]
    for _ in range(n_resamples):
        yield first + (rng.integers(choices)[block] + offset) % size
