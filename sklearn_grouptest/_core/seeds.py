"""One root seed, and independent streams from it."""

import copy
import numbers
import zlib

import numpy as np

from .types import Seed

_SEED_LIMIT = 2**31 - 1  # the largest that every estimator takes


def root_seed(random_state: Seed) -> int:
    """Turn ``random_state`` into an integer without advancing it or NumPy's global state."""
    if isinstance(random_state, numbers.Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(copy.deepcopy(random_state).randint(_SEED_LIMIT))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(copy.deepcopy(random_state)).integers(_SEED_LIMIT))
    raise ValueError(
        "random_state must be None, a non-negative integer or a NumPy random generator, "
        f"not {random_state!r}."
    )


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """A generator that is independent of those with another purpose or other counters."""
    key = (zlib.crc32(purpose.encode()), *counters)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def child_seed(seed: int, purpose: str, *counters: int) -> int:
    """An integer ``random_state`` for one purpose."""
    return int(stream(seed, purpose, *counters).integers(_SEED_LIMIT))
