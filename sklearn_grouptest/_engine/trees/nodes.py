"""Fitted trees as flat arrays, and prediction from them."""

from typing import NamedTuple

import numpy as np

from ..._core.types import Array
from .machine import compiled, inner

_ROWS_AT_ONCE = 256


class Nodes(NamedTuple):
    """The nodes of all trees. A right child follows its left sibling; a leaf is its own child."""

    roots: Array
    feature: Array
    threshold: Array
    left: Array
    #: (nodes, outputs of one tree)
    value: Array


def empty_nodes(n_trees: int, max_leaves: int, n_outputs: int) -> Nodes:
    """Reserve room for the largest possible trees; pages that stay unused cost no memory."""
    size = n_trees * (2 * max_leaves - 1)
    return Nodes(
        roots=np.empty(n_trees, np.uint32),
        feature=np.empty(size, np.uint32),
        threshold=np.empty(size),
        left=np.empty(size, np.uint32),
        value=np.empty((size, n_outputs)),
    )


@inner
def set_node(nodes: Nodes, node: int, feature: int, threshold: float, left: int) -> None:
    nodes.feature[node] = feature
    nodes.threshold[node] = threshold
    nodes.left[node] = left


@compiled
def add_leaf_values(nodes: Nodes, X: Array, totals: Array) -> None:
    """Add the trees' outputs to ``totals``, in order. Trees with one output take turns."""
    roots, feature, threshold, left, value = nodes
    n_outputs = value.shape[1]
    at = np.empty(_ROWS_AT_ONCE, np.uint32)
    for tree in range(len(roots)):
        column = tree * n_outputs % totals.shape[1]
        for start in range(0, len(X), _ROWS_AT_ONCE):
            rows, sums = X[start : start + _ROWS_AT_ONCE], totals[start : start + _ROWS_AT_ONCE]
            for row in range(len(rows)):
                at[row] = roots[tree]
            # All rows descend a level at a time, which leaves no branch to mispredict.
            moved = True
            while moved:
                moved = False
                for row in range(len(rows)):
                    node = at[row]
                    at[row] = left[node] + (rows[row, feature[node]] > threshold[node])
                    moved |= at[row] != node
            for output in range(n_outputs):
                for row in range(len(rows)):
                    sums[row, column + output] += value[at[row], output]
