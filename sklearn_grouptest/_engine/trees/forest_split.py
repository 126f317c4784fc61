"""The best cut of one feature in one node of a classification tree.

Row weights are whole numbers, so their sums are exact in any order. The scores are then rounded
step by step as scikit-learn rounds them, because the last bit decides between tied cuts.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.types import Array
from .machine import LANE_NUMBERS, WIDTH, count_bits, inner, largest, load, spread, where


class Scan(NamedTuple):
    """A node's rows in the order of one feature. Arrays end in ``WIDTH`` spare entries."""

    values: Array
    #: Each value plus the distance within which the next one counts as equal.
    reach: Array
    #: Running weight of every class but the last, then of all classes: (classes, rows)
    running: Array


@inner
def sort_rows(rank: Array, rows: Array, bits: Array, before: Array, ordered: Array) -> None:
    """Order ``rows`` by their distinct ranks in the training set, without comparisons."""
    one = np.uint64(1)
    if len(rows) ** 2 < len(bits):
        # Clearing the bit set would cost more than counting the smaller ranks.
        for row in rows:
            place = 0
            for other in rows:
                place += rank[other] < rank[row]
            ordered[place] = row
        return
    for word in range(len(bits)):
        bits[word] = 0
    for row in rows:
        bits[np.uint64(rank[row] >> 6)] |= one << np.uint64(rank[row] & 63)
    seen = np.uint64(0)
    for word in range(len(bits)):
        before[word] = seen
        seen += count_bits(bits[word])
    for row in rows:
        at = np.uint64(rank[row] >> 6)
        lower = bits[at] & ((one << np.uint64(rank[row] & 63)) - one)
        ordered[before[at] + count_bits(lower)] = row


@inner
def accumulate(column: Array, weights: Array, rows: Array, tolerance: float, scan: Scan) -> None:
    """Fill ``scan`` from ordered rows; ``weights`` is laid out like ``scan.running``."""
    values, reach, running = scan
    last = len(weights) - 1
    first_class = total = 0
    for at in range(len(rows)):
        row = rows[at]
        values[at] = column[row]
        reach[at] = column[row] + np.float32(tolerance)
        first_class += weights[0, row]
        total += weights[last, row]
        running[0, at] = first_class
        running[last, at] = total
    for label in range(1, last):
        total = 0
        for at in range(len(rows)):
            total += weights[label, rows[at]]
            running[label, at] = total


@inner
def impurity(counts: Array, entropy: bool) -> float:
    """Gini impurity or entropy of the weights of the classes."""
    total = squares = bits = 0.0
    for count in counts:
        total += count
        squares += count * count
    if not entropy:
        return 1.0 - squares / (total * total)
    for count in counts:
        if count > 0:
            bits -= count / total * (math.log(count / total) / math.log(2.0))
    return bits


@inner
def divide_classes(running: Array, size: int, at: int, left: Array, right: Array) -> None:
    """Give the weight of each class up to and including position ``at``, and after it."""
    last = len(running) - 1
    for label in range(last + 1):
        left[label] = running[label, at]
        right[label] = running[label, size - 1] - running[label, at]
    for label in range(last):
        left[last] -= left[label]
        right[last] -= right[label]


@inner
def best_gini_cut(scan: Scan, size: int, low: int, high: int) -> tuple[float, int]:
    """Score and position of the first best cut that follows a position in [low, high)."""
    values, reach, running = scan
    last, stride = len(running) - 1, running.shape[1]
    one, total = spread(1), spread(running[last, size - 1])
    best, best_at = spread(-np.inf), spread(0)
    for at in range(low, high, WIDTH):
        left = load(running, last * stride + at)
        right = total - left
        rest_left, rest_right = left, right
        squares_left = squares_right = spread(0)
        for label in range(last):
            in_left = load(running, label * stride + at)
            in_right = spread(running[label, size - 1]) - in_left
            squares_left = squares_left + in_left * in_left
            squares_right = squares_right + in_right * in_right
            rest_left, rest_right = rest_left - in_left, rest_right - in_right
        gini_left = one - (squares_left + rest_left * rest_left) / (left * left)
        gini_right = one - (squares_right + rest_right * rest_right) / (right * right)
        score = (left - total) * gini_right - left * gini_left
        position = spread(at) + load(LANE_NUMBERS, 0)
        distinct = load(values, at + 1) > load(reach, at)
        better = (score > best) & (spread(high) > position) & distinct
        best, best_at = where(better, score, best), where(better, position, best_at)
    top = largest(best)
    return top, int(-largest(where(best >= spread(top), spread(0) - best_at, spread(-size))))


@inner
def best_entropy_cut(
    scan: Scan, size: int, low: int, high: int, to_beat: float, xlogx: Array, sides: Array
) -> tuple[float, int]:
    """The same for entropy. A table of x log2(x) rules out most cuts without a logarithm."""
    values, reach, running = scan
    left, right = sides[0], sides[1]
    total = running[-1, size - 1]
    margin = 1e-9 * total
    best_at = 0
    for at in range(low, high):
        if values[at + 1] <= reach[at]:
            continue
        divide_classes(running, size, at, left, right)
        in_left = running[-1, at]
        estimate = -xlogx[in_left] - xlogx[total - in_left]
        for label in range(len(left)):
            estimate += xlogx[int(left[label])] + xlogx[int(right[label])]
        if estimate + margin > to_beat:
            score = (in_left - total) * impurity(right, True) - in_left * impurity(left, True)
            if score > to_beat:
                to_beat, best_at = score, at
    return to_beat, best_at
