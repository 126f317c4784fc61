"""Grow the trees of a random forest, depth first, drawing features as scikit-learn does."""

from typing import NamedTuple

import numpy as np

from ..._core.types import Array
from .forest_split import (
    Scan,
    accumulate,
    best_entropy_cut,
    best_gini_cut,
    divide_classes,
    impurity,
    sort_rows,
)
from .machine import WIDTH, inner
from .nodes import Nodes, set_node
from .streams import STATE_SIZE, draw_rows, xorshift

_EPSILON = float(np.finfo(float).eps)


class Rules(NamedTuple):
    """A forest's parameters, with fractions turned into counts."""

    entropy: bool
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_leaf_weight: float
    min_decrease: float
    bootstrap: bool
    #: The weight of all rows of one tree.
    n_draws: int
    #: Feature values this close are not told apart.
    tolerance: float


class Workspace(NamedTuple):
    """The training set and the buffers that all trees share."""

    columns: Array
    ranks: Array
    labels: Array
    weights: Array
    rows: Array
    #: Rows in the order of the feature in hand, and of the best feature so far.
    ordered: Array
    bits: Array
    before: Array
    scan: Scan
    xlogx: Array
    #: Class weights left and right of the best cut, then of the cut in hand.
    sides: Array
    features: Array
    constants: Array
    #: Nodes that wait: index, start, stop, depth, number of constant features.
    stack: Array
    twister: Array


def _ranks(columns: Array) -> Array:
    """Distinct ranks of float32 values. ``argsort`` is many times slower when most are tied."""
    bits, positions = columns.view(np.int32), np.arange(columns.shape[1], dtype=np.uint32)
    # Integers that are ordered like the values, with the row in their lower half.
    keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
    keys <<= 32
    keys |= positions
    keys.sort(axis=1)
    keys &= 0xFFFFFFFF
    ranks = np.empty(columns.shape, np.uint32)
    np.put_along_axis(ranks, keys, positions, axis=1)
    return ranks


def prepare(X: Array, labels: Array, n_classes: int, rules: Rules) -> Workspace:
    """Rank each feature once, so that no node has to sort."""
    n_rows, n_features = X.shape
    columns = np.ascontiguousarray(X.T)
    padded, n_words = n_rows + WIDTH, n_rows // 64 + 1
    counts = np.arange(rules.n_draws + 1 if rules.entropy else 0)
    return Workspace(
        columns=columns,
        ranks=_ranks(columns),
        labels=labels,
        weights=np.ones((n_classes, n_rows), np.int32),
        rows=np.empty(n_rows, np.uint32),
        ordered=np.empty((2, n_rows), np.uint32),
        bits=np.empty(n_words, np.uint64),
        before=np.empty(n_words, np.uint64),
        scan=Scan(
            values=np.zeros(padded, np.float32),
            reach=np.zeros(padded, np.float32),
            running=np.zeros((n_classes, padded), np.int32),
        ),
        xlogx=counts * np.log2(np.maximum(counts, 1)),
        sides=np.empty((4, n_classes)),
        features=np.empty(n_features, np.uint32),
        constants=np.empty(n_features, np.uint32),
        stack=np.empty((n_rows + 1, 5), np.int64),
        twister=np.empty(STATE_SIZE, np.int64),
    )


@inner
def _best_cut(work: Workspace, rules: Rules, size: int, to_beat: float) -> tuple[float, int]:
    weight = work.scan.running[-1]
    low, high = rules.min_leaf - 1, size - rules.min_leaf
    while low < high and weight[low] < rules.min_leaf_weight:
        low += 1
    while low < high and weight[size - 1] - weight[high - 1] < rules.min_leaf_weight:
        high -= 1
    if rules.entropy:
        return best_entropy_cut(work.scan, size, low, high, to_beat, work.xlogx, work.sides[2:])
    return best_gini_cut(work.scan, size, low, high)


@inner
def _split(
    work: Workspace, rules: Rules, rows: Array, n_inherited: int, word: int
) -> tuple[int, float, int, int, int]:
    """Find a node's best split, and put the rows of its left child first.

    Returns the feature, the threshold, the size of the left child (0 for no split), the number of
    features known to be constant and the random state. ``work.features`` holds, in this order:
    inherited constants (drawn, then not), new constants, untried features, tried features.
    """
    features, size, values = work.features, len(rows), work.scan.values
    best, best_feature, threshold, n_left, spare = -np.inf, 0, 0.0, 0, 0
    n_drawn, n_new, untried_end, n_visits = 0, 0, len(features), 0
    while untried_end > n_inherited + n_new and (
        n_visits < rules.max_features or untried_end == len(features)
    ):
        n_visits += 1
        word = xorshift(word)
        pick = n_drawn + np.uint32(word & 0x7FFFFFFF) % np.uint32(untried_end - n_new - n_drawn)
        if pick < n_inherited:
            features[pick], features[n_drawn] = features[n_drawn], features[pick]
            n_drawn += 1
            continue
        pick += n_new
        feature = features[pick]
        ordered = work.ordered[spare][:size]
        sort_rows(work.ranks[feature], rows, work.bits, work.before, ordered)
        accumulate(work.columns[feature], work.weights, ordered, rules.tolerance, work.scan)
        if values[size - 1] <= work.scan.reach[0]:
            features[pick], features[n_inherited + n_new] = features[n_inherited + n_new], feature
            n_new += 1
            continue
        untried_end -= 1
        features[pick], features[untried_end] = features[untried_end], feature
        score, at = _best_cut(work, rules, size, best)
        if score > best:
            best, best_feature, n_left, spare = score, feature, at + 1, 1 - spare
            threshold = values[at] / 2.0 + values[at + 1] / 2.0
            divide_classes(work.scan.running, size, at, work.sides[0], work.sides[1])
    for at in range(n_inherited):
        features[at] = work.constants[at]
    for at in range(n_inherited, n_inherited + n_new):
        work.constants[at] = features[at]
    if n_left:
        for at in range(size):
            rows[at] = work.ordered[1 - spare, at]
    return best_feature, threshold, n_left, n_inherited + n_new, word


@inner
def _total(counts: Array) -> float:
    total = 0.0
    for count in counts:
        total += count
    return total


@inner
def _decrease(rules: Rules, parent: float, left: Array, right: Array) -> float:
    """The fall in impurity, weighted by the node's share of the tree."""
    weight = _total(left) + _total(right)
    fall = parent - _total(right) / weight * impurity(right, rules.entropy)
    fall -= _total(left) / weight * impurity(left, rules.entropy)
    return weight / rules.n_draws * fall


@inner
def _wait(stack: Array, at: int, entry: tuple[int, int, int, int, int]) -> None:
    stack[at, 0], stack[at, 1], stack[at, 2], stack[at, 3], stack[at, 4] = entry


@inner
def _grow_tree(
    work: Workspace, rules: Rules, n_rows: int, word: int, nodes: Nodes, root: int
) -> int:
    """Return the next free node. A node's value holds class weights until its turn comes."""
    stack, left, right = work.stack, work.sides[0], work.sides[1]
    _wait(stack, np.int64(0), (root, 0, n_rows, 0, 0))
    n_waiting, free = 1, root + 1
    while n_waiting:
        n_waiting -= 1
        node, start, stop, depth, n_constant = stack[n_waiting]
        counts = nodes.value[node]
        weight, mixture = _total(counts), impurity(counts, rules.entropy)
        for label in range(len(counts)):
            counts[label] /= weight
        set_node(nodes, node, np.int64(0), np.inf, node)
        too_small = stop - start < rules.min_split or weight < 2 * rules.min_leaf_weight
        if too_small or depth >= rules.max_depth or mixture <= _EPSILON:
            continue
        feature, threshold, n_left, n_constant, word = _split(
            work, rules, work.rows[start:stop], n_constant, word
        )
        if not n_left or _decrease(rules, mixture, left, right) + _EPSILON < rules.min_decrease:
            continue
        set_node(nodes, node, feature, threshold, free)
        for label in range(len(counts)):
            nodes.value[free, label], nodes.value[free + 1, label] = left[label], right[label]
        _wait(stack, n_waiting, (free + 1, start + n_left, stop, depth + 1, n_constant))
        _wait(stack, n_waiting + 1, (free, start, start + n_left, depth + 1, n_constant))
        n_waiting += 2
        free += 2
    return free


@inner
def grow_forest(work: Workspace, rules: Rules, seeds: Array, cdf: Array, nodes: Nodes) -> None:
    """Fill ``nodes``. ``seeds`` has a row for each tree: the seeds of its rows and its features."""
    weights, labels = work.weights, work.labels
    draws, root = weights[-1], np.int64(0)
    for tree in range(len(seeds)):
        if rules.bootstrap:
            draw_rows(work.twister, seeds[tree, 0], rules.n_draws, cdf, draws)
        rest = rules.n_draws
        for label in range(len(weights) - 1):
            total = 0
            for row in range(len(labels)):
                weights[label, row] = draws[row] * (labels[row] == label)
                total += weights[label, row]
            nodes.value[root, label] = total
            rest -= total
        nodes.value[root, -1] = rest
        n_rows = np.int64(0)
        for row in range(len(labels)):
            work.rows[n_rows] = row
            n_rows += draws[row] > 0
        for feature in range(len(work.features)):
            work.features[feature] = feature
        nodes.roots[tree] = root
        root = _grow_tree(work, rules, n_rows, seeds[tree, 1], nodes, root)
