"""The rounds of boosting: derivatives of the loss, then a tree for each margin."""

import math

import numpy as np

from ..._core.types import Array
from .boosting_growth import Rules, Workspace, grow_tree
from .machine import compiled, inner
from .nodes import Nodes


@inner
def _binomial(y: Array, weights: Array, margins: Array, derivatives: Array) -> None:
    for row in range(len(y)):
        if margins[0, row] > -37:
            odds = math.exp(-margins[0, row])
            gradient = ((1 - y[row]) - y[row] * odds) / (1 + odds)
            hessian = odds / ((1 + odds) * (1 + odds))
        else:  # the probability equals exp(margin) to double precision
            hessian = math.exp(margins[0, row])
            gradient = hessian - y[row]
        derivatives[0, row, 0] = weights[row] * gradient
        derivatives[0, row, 1] = weights[row] * hessian


@compiled
def _multinomial(y: Array, weights: Array, margins: Array, derivatives: Array) -> None:
    odds = np.empty(len(margins))
    for row in range(len(y)):
        top, total = -np.inf, 0.0
        for label in range(len(odds)):
            top = max(top, margins[label, row])
        for label in range(len(odds)):
            odds[label] = math.exp(margins[label, row] - top)
            total += odds[label]
        for label in range(len(odds)):
            probability = odds[label] / total
            derivatives[label, row, 0] = (probability - (y[row] == label)) * weights[row]
            derivatives[label, row, 1] = probability * (1 - probability) * weights[row]


@compiled
def boost(
    work: Workspace, rules: Rules, y: Array, weights: Array, margins: Array, nodes: Nodes
) -> None:
    """Fill ``nodes``, starting from ``margins``, which is (trees of one round, rows)."""
    # Single precision is part of scikit-learn's model, not a shortcut.
    derivatives = np.empty((len(margins), len(y), 2), np.float32)
    root = np.int64(0)
    for tree in range(len(nodes.roots)):
        turn = tree % len(margins)
        if len(margins) == 1:
            _binomial(y, weights, margins, derivatives)
        elif turn == 0:
            _multinomial(y, weights, margins, derivatives)
        nodes.roots[tree] = root
        root = grow_tree(work, rules, derivatives[turn], margins[turn], nodes, root)
