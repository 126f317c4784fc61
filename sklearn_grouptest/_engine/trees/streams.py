"""The random numbers of a forest: NumPy's ``RandomState`` for rows, a xorshift for features.

Seeding a real ``RandomState`` for each tree would take about as long as growing the tree.
"""

import numpy as np

from ..._core.types import Array
from .machine import inner

_WORDS, _LAG = 624, 397
#: The Mersenne Twister's words, then the position of the next one.
STATE_SIZE = _WORDS + 1


@inner
def _seed(state: Array, seed: int) -> None:
    word = np.int64(seed)
    for at in range(_WORDS):
        state[at] = word
        word = (1812433253 * (word ^ (word >> 30)) + at + 1) & 0xFFFFFFFF
    state[_WORDS] = _WORDS


@inner
def _twist(state: Array) -> None:
    for at in range(_WORDS):
        following = at + 1 if at + 1 < _WORDS else 0
        lagged = at + _LAG if at + _LAG < _WORDS else at + _LAG - _WORDS
        mixed = (state[at] & 0x80000000) | (state[following] & 0x7FFFFFFF)
        state[at] = state[lagged] ^ (mixed >> 1) ^ (mixed & 1) * 0x9908B0DF
    state[_WORDS] = 0


@inner
def _next_word(state: Array) -> int:
    if state[_WORDS] == _WORDS:
        _twist(state)
    word = state[state[_WORDS]]
    state[_WORDS] += 1
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@inner
def draw_rows(state: Array, seed: int, n_draws: int, cdf: Array, counts: Array) -> None:
    """Count each row's draws by ``randint``, or by ``choice`` if ``cdf`` is not empty."""
    _seed(state, seed)
    n_rows = len(counts)
    for row in range(n_rows):
        counts[row] = 0
    mask = 1
    while mask < n_rows - 1:
        mask = 2 * mask + 1
    while n_draws:
        if len(cdf):
            uniform = ((_next_word(state) >> 5) * 2**26 + (_next_word(state) >> 6)) / 2**53
            row, span = 0, n_rows
            while span > 1:
                half = span >> 1
                row += half * (cdf[row + half - 1] <= uniform)
                span -= half
        else:
            row = _next_word(state) & mask
        accepted = row < n_rows
        counts[row * accepted] += accepted
        n_draws -= accepted


@inner
def xorshift(word: int) -> int:
    """Advance the 32-bit state from which a tree draws its features."""
    word = max(word, 1)
    word ^= (word << 13) & 0xFFFFFFFF
    word ^= word >> 17
    return word ^ (word << 5) & 0xFFFFFFFF
