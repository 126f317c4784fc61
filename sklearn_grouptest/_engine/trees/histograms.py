"""Gradient histograms, and the best split in them.

Every sum is taken in scikit-learn's order, and a larger child's histogram is its parent's minus
its sibling's as there: rounding decides between tied splits, and so between different predictions.

A histogram has the shape (blocks, bins, 3, WIDTH): sums of gradients, sums of hessians and counts,
for ``WIDTH`` features side by side.
"""

import numpy as np

from ..._core.types import Array
from .machine import LANE_NUMBERS, WIDTH, any_lane, inner, largest, load, spread, store, where

#: Entries of one bin of one block, and the offsets of its hessians and counts.
BIN = 3 * WIDTH
HESSIAN, COUNT = WIDTH, 2 * WIDTH
MIN_HESSIAN = 1e-3
#: Keeps a leaf's value finite when its hessians vanish.
TINY = 1e-15

#: A split is a row of floats. The sums are those of the left child.
GAIN, FEATURE, LAST_BIN, LEFT_GRADIENT, LEFT_HESSIAN = range(5)


@inner
def add_rows(block: Array, cells: Array, rows: Array, gradients: Array, hessians: Array) -> None:
    """Add rows to one flat block. ``cells`` is (rows, features): the offset of each gradient sum."""
    for row in rows:
        gradient, hessian = gradients[row], hessians[row]
        for cell in cells[row]:
            block[cell] += gradient
            block[cell + HESSIAN] += hessian
            block[cell + COUNT] += 1.0


@inner
def clear(block: Array) -> None:
    for at in range(len(block)):
        block[at] = 0.0


@inner
def subtract(block: Array, part: Array) -> None:
    for at in range(0, len(block), WIDTH):
        store(block, at, load(block, at) - load(part, at))


@inner
def move_out(block: Array, part: Array, cells: Array, rows: Array) -> None:
    """``subtract`` and then ``clear`` a part that holds few rows, visiting their cells alone."""
    for row in rows:
        for cell in cells[row]:
            for at in (cell + 0, cell + HESSIAN, cell + COUNT):
                block[at] -= part[at]
                part[at] = 0.0


@inner
def _sum_run(block: Array, first: int, n_bins: int) -> float:
    n_unrolled = n_bins - n_bins % 8
    a = b = c = d = e = f = g = h = 0.0
    for at in range(first, first + n_unrolled * BIN, 8 * BIN):
        a, b = a + block[at], b + block[at + BIN]
        c, d = c + block[at + 2 * BIN], d + block[at + 3 * BIN]
        e, f = e + block[at + 4 * BIN], f + block[at + 5 * BIN]
        g, h = g + block[at + 6 * BIN], h + block[at + 7 * BIN]
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for at in range(n_unrolled, n_bins):
        total += block[first + at * BIN]
    return total


@inner
def sum_bins(block: Array, first: int, n_bins: int) -> float:
    """Sum up to 256 bins of one feature in the pairwise order of ``numpy.sum``."""
    n_head = n_bins // 16 * 8 if n_bins > 128 else 0
    n_rest = n_bins - n_head
    n_middle = n_rest // 16 * 8 if n_rest > 128 else 0
    middle = _sum_run(block, first + n_head * BIN, n_middle)
    tail = _sum_run(block, first + (n_head + n_middle) * BIN, n_rest - n_middle)
    return _sum_run(block, first, n_head) + (middle + tail)


@inner
def improve_split(
    block: Array,
    first_feature: int,
    allowed: Array,
    sums: tuple[float, float, int, float],
    min_leaf: int,
    l2: float,
    split: Array,
) -> None:
    """Replace ``split`` if one of this block's allowed features has a better one.

    ``sums`` holds the node's gradient, hessian, number of rows and value.
    """
    all_gradient, all_hessian, size, value = sums
    loss = all_gradient * value
    zero, penalty, tiny, min_hessian = spread(0), spread(l2), spread(TINY), spread(MIN_HESSIAN)
    fewest = where(load(allowed, first_feature) > zero, spread(min_leaf), spread(np.inf))
    most = spread(size - min_leaf)
    gradient = hessian = count = zero
    best, best_bin, best_gradient, best_hessian = zero, zero, zero, zero
    # Divisions are slow, so a test without them comes first; its margin covers all rounding.
    slack = 1 - 1e-10
    bar = spread((split[GAIN] - loss) * slack)
    for at in range(0, len(block), BIN):
        gradient = gradient + load(block, at)
        hessian = hessian + load(block, at + HESSIAN)
        count = count + load(block, at + COUNT)
        other_gradient = spread(all_gradient) - gradient
        other_hessian = spread(all_hessian) - hessian
        left, right = hessian + penalty + tiny, other_hessian + penalty + tiny
        scaled = gradient * gradient * right + other_gradient * other_gradient * left
        promising = (count >= fewest) & (most >= count) & (scaled >= bar * left * right)
        if not any_lane(promising):
            continue
        gain = spread(loss) + gradient * (gradient / left)
        gain = gain + other_gradient * (other_gradient / right)
        curved = (hessian >= min_hessian) & (other_hessian >= min_hessian)
        better = promising & curved & (gain > best)
        best = where(better, gain, best)
        best_bin = where(better, spread(at // BIN), best_bin)
        best_gradient = where(better, gradient, best_gradient)
        best_hessian = where(better, hessian, best_hessian)
        bar = spread((max(largest(best), split[GAIN]) - loss) * slack)
    top = largest(best)
    if top > split[GAIN]:
        nothing = spread(-np.inf)
        lanes = load(LANE_NUMBERS, 0)
        lane = -largest(where(best >= spread(top), zero - lanes, nothing))
        chosen = (lanes >= spread(lane)) & (spread(lane) >= lanes)
        split[GAIN], split[FEATURE] = top, first_feature + lane
        split[LAST_BIN] = largest(where(chosen, best_bin, nothing))
        split[LEFT_GRADIENT] = largest(where(chosen, best_gradient, nothing))
        split[LEFT_HESSIAN] = largest(where(chosen, best_hessian, nothing))
