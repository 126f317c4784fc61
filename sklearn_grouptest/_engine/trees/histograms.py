"""Gradient histograms, and the best split in them.

Every sum is taken in scikit-learn's order, and a larger child's histogram is its parent's minus
its sibling's as there: rounding decides between tied splits, and so between different predictions.

Features come in blocks of ``WIDTH``. A *cell* is one bin of one feature, numbered
``bin * WIDTH + lane`` in its block. A block's histogram is two flat arrays: ``sums``, with a
gradient and a hessian for each cell, and ``counts``.
"""

import numpy as np

from ..._core.types import Array
from .machine import (
    LANE_NUMBERS,
    WIDTH,
    add_pair,
    any_lane,
    evens,
    inner,
    largest,
    load,
    odds,
    spread,
    where,
)

#: The distance in ``sums`` from one bin to the next.
_BIN = 2 * WIDTH
MIN_HESSIAN = 1e-3
#: Keeps a leaf's value finite when its hessians vanish.
TINY = 1e-15

#: A split is a row of floats. The sums are those of the left child.
GAIN, FEATURE, LAST_BIN, LEFT_GRADIENT, LEFT_HESSIAN = range(5)


@inner
def add_rows(sums: Array, cells: Array, rows: Array, derivatives: Array) -> None:
    """``cells`` is (rows, WIDTH); ``derivatives`` is (rows, 2), the gradient and the hessian."""
    for row in rows:
        gradient, hessian = derivatives[row, 0], derivatives[row, 1]
        for lane in range(WIDTH):
            add_pair(sums, 2 * cells[row, lane], gradient, hessian)


@inner
def count_rows(counts: Array, cells: Array, rows: Array, step: int) -> None:
    for row in rows:
        for lane in range(WIDTH):
            counts[cells[row, lane]] += step


@inner
def clear(entries: Array) -> None:
    for at in range(len(entries)):
        entries[at] = 0


@inner
def subtract(entries: Array, part: Array) -> None:
    for at in range(len(part)):
        entries[at] -= part[at]


@inner
def move_out(sums: Array, part: Array, cells: Array, rows: Array) -> None:
    """``subtract`` and then ``clear`` a part that holds few rows, visiting their cells alone."""
    for row in rows:
        for lane in range(WIDTH):
            at = 2 * cells[row, lane]
            add_pair(sums, at, -part[at], -part[at + 1])
            part[at] = part[at + 1] = 0.0


@inner
def _sum_run(sums: Array, first: int, n_bins: int) -> float:
    n_unrolled = n_bins - n_bins % 8
    a = b = c = d = e = f = g = h = 0.0
    for at in range(first, first + n_unrolled * _BIN, 8 * _BIN):
        a, b = a + sums[at], b + sums[at + _BIN]
        c, d = c + sums[at + 2 * _BIN], d + sums[at + 3 * _BIN]
        e, f = e + sums[at + 4 * _BIN], f + sums[at + 5 * _BIN]
        g, h = g + sums[at + 6 * _BIN], h + sums[at + 7 * _BIN]
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for at in range(n_unrolled, n_bins):
        total += sums[first + at * _BIN]
    return total


@inner
def sum_bins(sums: Array, first: int, n_bins: int) -> float:
    """Sum up to 256 bins of one feature in the pairwise order of ``numpy.sum``."""
    n_head = n_bins // 16 * 8 if n_bins > 128 else 0
    n_rest = n_bins - n_head
    n_middle = n_rest // 16 * 8 if n_rest > 128 else 0
    middle = _sum_run(sums, first + n_head * _BIN, n_middle)
    tail = _sum_run(sums, first + (n_head + n_middle) * _BIN, n_rest - n_middle)
    return _sum_run(sums, first, n_head) + (middle + tail)


@inner
def improve_split(
    sums: Array,
    counts: Array,
    first_feature: int,
    allowed: Array,
    node: tuple[float, float, int, float],
    min_leaf: int,
    l2: float,
    split: Array,
) -> None:
    """Replace ``split`` if one of this block's allowed features has a better one.

    ``node`` holds the node's gradient, hessian, number of rows and value.
    """
    all_gradient, all_hessian, size, value = node
    loss = all_gradient * value
    zero, penalty, tiny, min_hessian = spread(0), spread(l2), spread(TINY), spread(MIN_HESSIAN)
    fewest = where(load(allowed, first_feature) > zero, spread(min_leaf), spread(np.inf))
    most = spread(size - min_leaf)
    gradient = hessian = count = zero
    best, best_bin, best_gradient, best_hessian = zero, zero, zero, zero
    # Divisions are slow, so a test without them comes first. With L and R the penalised hessians
    # and S their sum, gain = loss + G^2 / S + (G_left - L G / S)^2 S / (L R). The slack is far
    # larger than the rounding errors of either form.
    both = all_hessian + 2 * (l2 + TINY)
    mean, slack = all_gradient / both, 1 - 1e-10 * (1 + both)
    scale, offset = slack / both, loss * slack / both + mean * mean
    bar = spread(split[GAIN] * scale - offset)
    for at in range(0, len(counts), WIDTH):
        low, high = load(sums, 2 * at), load(sums, 2 * at + WIDTH)
        gradient, hessian = gradient + evens(low, high), hessian + odds(low, high)
        count = count + load(counts, at)
        left = hessian + spread(l2 + TINY)
        excess = gradient - spread(mean) * left
        promising = excess * excess >= bar * left * (spread(both) - left)
        promising = promising & (count >= fewest) & (most >= count)
        if not any_lane(promising):
            continue
        other_gradient = spread(all_gradient) - gradient
        other_hessian = spread(all_hessian) - hessian
        left, right = hessian + penalty + tiny, other_hessian + penalty + tiny
        gain = spread(loss) + gradient * (gradient / left)
        gain = gain + other_gradient * (other_gradient / right)
        curved = (hessian >= min_hessian) & (other_hessian >= min_hessian)
        better = promising & curved & (gain > best)
        best = where(better, gain, best)
        best_bin = where(better, spread(at // WIDTH), best_bin)
        best_gradient = where(better, gradient, best_gradient)
        best_hessian = where(better, hessian, best_hessian)
        bar = spread(max(largest(best), split[GAIN]) * scale - offset)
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
