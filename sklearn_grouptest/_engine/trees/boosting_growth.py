"""Grow the trees of a gradient-boosting model, best leaf first."""

import math
from typing import NamedTuple

import numpy as np

from ..._core.types import Array
from .histograms import (
    FEATURE,
    GAIN,
    LAST_BIN,
    LEFT_GRADIENT,
    LEFT_HESSIAN,
    MIN_HESSIAN,
    TINY,
    add_rows,
    clear,
    count_rows,
    improve_split,
    move_out,
    subtract,
    sum_bins,
)
from .machine import WIDTH, inner
from .nodes import Nodes, set_node

#: Columns of ``Workspace.spans``: a node's rows, its depth and the slot of its histogram.
_START, _STOP, _DEPTH, _SLOT = range(4)
#: Entries of ``Workspace.counters``.
_N_QUEUED, _N_TAKEN, _N_SEARCHES = range(3)


class Rules(NamedTuple):
    """The parameters of a boosting model."""

    learning_rate: float
    max_leaves: int
    max_depth: int
    min_leaf: int
    l2: float
    max_bins: int


class Workspace(NamedTuple):
    """The binned training set and the buffers that all trees share."""

    #: (blocks, rows, WIDTH): the cell of each value
    cells: Array
    thresholds: Array
    #: The number of cells that each block uses.
    extents: Array
    #: The features that successive split searches may use; a single row serves them all.
    allowed: Array
    rows: Array
    spare_rows: Array
    #: Histograms: (slots, blocks, entries)
    sums: Array
    counts: Array
    #: The root's counts, which are the same in every tree.
    root_counts: Array
    #: The sums of one block; all zeros between uses.
    blank: Array
    slots: Array
    #: For each node of the tree in hand: gradient, hessian and value.
    totals: Array
    spans: Array
    splits: Array
    queue: Array
    counters: Array


def _aligned(*shape: int) -> Array:
    """An empty array that starts on a cache line, as vector loads are faster there."""
    buffer = np.empty(math.prod(shape) + WIDTH)
    start = -buffer.ctypes.data // 8 % WIDTH
    return buffer[start : start + math.prod(shape)].reshape(shape)


def prepare(bins: Array, thresholds: Array, allowed: Array, rules: Rules) -> Workspace:
    """Lay out ``bins``, which is (features, rows), in blocks of features."""
    n_features, n_rows = bins.shape
    n_blocks, n_nodes = -(-n_features // WIDTH), 2 * rules.max_leaves
    padded = np.zeros((n_blocks, WIDTH, n_rows), np.uint16)
    padded.reshape(-1, n_rows)[:n_features] = bins
    searchable = np.zeros((len(allowed), n_blocks * WIDTH), np.int8)
    searchable[:, :n_features] = allowed
    n_slots = min(rules.max_leaves, n_rows // (2 * rules.min_leaf)) + 2
    n_cells = (rules.max_bins + 1) * WIDTH
    blank = _aligned(2 * n_cells)
    blank[:] = 0
    extents = (padded.max(axis=(1, 2)).astype(np.int64) + 1) * WIDTH
    extents[0] = n_cells  # the root's totals run over all bins of the first feature
    cells = np.ascontiguousarray(padded.swapaxes(1, 2) * WIDTH + np.arange(WIDTH), np.uint16)
    root_counts = [np.bincount(block.ravel(), minlength=n_cells) for block in cells]
    return Workspace(
        cells=cells,
        thresholds=thresholds,
        extents=extents,
        allowed=searchable,
        rows=np.empty(n_rows, np.uint32),
        spare_rows=np.empty(n_rows, np.uint32),
        sums=_aligned(n_slots, n_blocks, 2 * n_cells),
        counts=np.empty((n_slots, n_blocks, n_cells), np.int32),
        root_counts=np.array(root_counts, np.int32),
        blank=blank,
        slots=np.empty(n_slots, np.int64),
        totals=np.empty((n_nodes, 3)),
        spans=np.empty((n_nodes, 4), np.int64),
        splits=np.empty((n_nodes, 5)),
        queue=np.empty(n_nodes, np.int64),
        counters=np.zeros(3, np.int64),
    )


@inner
def _sift(queue: Array, splits: Array, at: int, node: int) -> None:
    while at and splits[node, GAIN] > splits[queue[(at - 1) // 2], GAIN]:
        queue[at] = queue[(at - 1) // 2]
        at = (at - 1) // 2
    queue[at] = node


@inner
def _pop(queue: Array, splits: Array, n_left: int) -> int:
    """Take the node of the largest gain; equal gains leave in the order that ``heapq`` gives."""
    best, at = queue[0], np.int64(0)
    while 2 * at + 1 < n_left:
        child = 2 * at + 1
        if child + 1 < n_left and splits[queue[child], GAIN] <= splits[queue[child + 1], GAIN]:
            child += 1
        queue[at] = queue[child]
        at = child
    _sift(queue, splits, at, queue[n_left])
    return best


@inner
def _release(work: Workspace, slot: int) -> None:
    work.counters[_N_TAKEN] -= 1
    work.slots[work.counters[_N_TAKEN]] = slot


@inner
def _search(work: Workspace, rules: Rules, node: int) -> None:
    """Queue the node with its best split, or give up its histogram."""
    start, stop, _, slot = work.spans[node]
    gradient, hessian, value = work.totals[node]
    allowed = work.allowed[work.counters[_N_SEARCHES] % len(work.allowed)]
    work.counters[_N_SEARCHES] += 1
    split, totals = work.splits[node], (gradient, hessian, stop - start, value)
    split[GAIN] = 0.0
    for block in range(len(work.cells)):
        sums, counts = work.sums[slot, block], work.counts[slot, block][: work.extents[block]]
        improve_split(sums, counts, block * WIDTH, allowed, totals, rules.min_leaf, rules.l2, split)
    if split[GAIN] > 0:
        _sift(work.queue, work.splits, work.counters[_N_QUEUED], node)
        work.counters[_N_QUEUED] += 1
    else:
        _release(work, slot)


@inner
def _build(work: Workspace, node: int, parent_slot: int, derivatives: Array) -> None:
    """Give the node a histogram, and take it out of its parent's, if there is one."""
    slot = work.spans[node, _SLOT] = work.slots[work.counters[_N_TAKEN]]
    work.counters[_N_TAKEN] += 1
    rows = work.rows[work.spans[node, _START] : work.spans[node, _STOP]]
    for block in range(len(work.cells)):
        cells, extent = work.cells[block], work.extents[block]
        sums, counts = work.sums[slot, block][: 2 * extent], work.counts[slot, block][:extent]
        clear(sums)
        add_rows(sums, cells, rows, derivatives)
        if parent_slot < 0:
            for cell in range(extent):
                counts[cell] = work.root_counts[block, cell]
        else:
            subtract(work.sums[parent_slot, block], sums)
            clear(counts)
            count_rows(counts, cells, rows, np.int64(1))
            subtract(work.counts[parent_slot, block], counts)


@inner
def _describe(
    work: Workspace,
    node: int,
    span: tuple[int, int, int, int],
    sums: tuple[float, float],
    l2: float,
) -> None:
    spans, (gradient, hessian) = work.spans[node], sums
    spans[_START], spans[_STOP], spans[_DEPTH], spans[_SLOT] = span
    work.totals[node, 0], work.totals[node, 1] = sums
    work.totals[node, 2] = -gradient / (hessian + l2 + TINY) if node else 0.0


@inner
def _divide(work: Workspace, rules: Rules, node: int, left: int) -> None:
    """Share the node's rows, in their order, between its children."""
    start, stop, depth, slot = work.spans[node]
    split, rows, spare = work.splits[node], work.rows[start:stop], work.spare_rows
    block, lane = divmod(int(split[FEATURE]), WIDTH)
    cells, limit = work.cells[block], (int(split[LAST_BIN]) + 1) * WIDTH
    n_left = n_right = 0
    for row in rows:
        rows[n_left] = spare[n_right] = row
        goes_left = cells[row, lane] < limit
        n_left += goes_left
        n_right += not goes_left
    for at in range(n_right):
        rows[n_left + at] = spare[at]
    sums = split[LEFT_GRADIENT], split[LEFT_HESSIAN]
    _describe(work, left, (start, start + n_left, depth + 1, slot), sums, rules.l2)
    sums = work.totals[node, 0] - sums[0], work.totals[node, 1] - sums[1]
    _describe(work, left + 1, (start + n_left, stop, depth + 1, slot), sums, rules.l2)


@inner
def _search_children(work: Workspace, rules: Rules, left: int, derivatives: Array) -> None:
    start, middle, depth, slot = work.spans[left]
    n_left, n_right = middle - start, work.spans[left + 1, _STOP] - middle
    small, large = (left, left + 1) if n_left < n_right else (left + 1, left)
    if depth == rules.max_depth or max(n_left, n_right) < 2 * rules.min_leaf:
        _release(work, slot)
    elif min(n_left, n_right) < 2 * rules.min_leaf:
        rows = work.rows[work.spans[small, _START] : work.spans[small, _STOP]]
        for block in range(len(work.cells)):
            add_rows(work.blank, work.cells[block], rows, derivatives)
            move_out(work.sums[slot, block], work.blank, work.cells[block], rows)
            count_rows(work.counts[slot, block], work.cells[block], rows, np.int64(-1))
        _search(work, rules, large)
    else:
        _build(work, small, slot, derivatives)
        _search(work, rules, left)
        _search(work, rules, left + 1)


@inner
def _search_root(work: Workspace, rules: Rules, derivatives: Array) -> None:
    root, n_rows = np.int64(0), len(work.rows)
    for row in range(n_rows):
        work.rows[row] = row
    for slot in range(len(work.slots)):
        work.slots[slot] = slot
    work.counters[_N_QUEUED] = work.counters[_N_TAKEN] = 0
    work.spans[root, _START], work.spans[root, _STOP] = 0, n_rows
    _build(work, root, np.int64(-1), derivatives)
    gradient = sum_bins(work.sums[0, 0], np.int64(0), rules.max_bins + 1)
    hessian = sum_bins(work.sums[0, 0], np.int64(1), rules.max_bins + 1)
    _describe(work, root, (0, n_rows, 0, 0), (gradient, hessian), rules.l2)
    if n_rows >= 2 * rules.min_leaf and hessian >= MIN_HESSIAN:
        _search(work, rules, root)


@inner
def grow_tree(
    work: Workspace,
    rules: Rules,
    derivatives: Array,
    margins: Array,
    nodes: Nodes,
    root: int,
) -> int:
    """Write a tree into ``nodes``, add its output to ``margins`` and return the next free node."""
    _search_root(work, rules, derivatives)
    set_node(nodes, root, np.int64(0), np.inf, root)
    n_nodes, max_nodes = np.int64(1), 2 * rules.max_leaves - 1
    while work.counters[_N_QUEUED] and n_nodes < max_nodes:
        work.counters[_N_QUEUED] -= 1
        node = _pop(work.queue, work.splits, work.counters[_N_QUEUED])
        feature, last_bin = int(work.splits[node, FEATURE]), int(work.splits[node, LAST_BIN])
        set_node(nodes, root + node, feature, work.thresholds[feature, last_bin], root + n_nodes)
        for child in range(root + n_nodes, root + n_nodes + 2):
            set_node(nodes, child, np.int64(0), np.inf, child)
        _divide(work, rules, node, n_nodes)
        if n_nodes + 2 < max_nodes:
            _search_children(work, rules, n_nodes, derivatives)
        n_nodes += 2
    for node in range(n_nodes):
        if nodes.left[root + node] == root + node:
            value = nodes.value[root + node, 0] = work.totals[node, 2] * rules.learning_rate
            for row in work.rows[work.spans[node, _START] : work.spans[node, _STOP]]:
                margins[row] += value
    return root + int(n_nodes)
