"""Areas under curves with scikit-learn's own rounding.

Where two candidates have the same area, GridSearchCV chooses by the last bit of a sum of
trapezoids. To choose the same candidate, the tied ones are scored again in that arithmetic.
"""

import numpy as np
from sklearn.metrics import get_scorer

from .._core.types import Array
from ..metrics._foreign import Replay
from .outputs import Scored


def rescore_as_sklearn(name: str, scored: Scored, t: int) -> float:
    present = scored.weights[t] > 0
    y, outputs = scored.y[t][present], scored.values[t][present]
    if name == "roc_auc":
        # Such ties are common, and the scorer itself takes a millisecond.
        return trapezoid_roc_auc(y, outputs[:, 0])
    assert scored.classes is not None
    replay = Replay(outputs, bool(scored.margin[t, 0]), scored.classes)
    return float(get_scorer(name)(replay, outputs, scored.classes[y]))


def trapezoid_roc_auc(y: Array, scores: Array) -> float:
    order = np.argsort(-scores)
    ranked = scores[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    points = np.zeros((2, len(ends) + 1))
    points[1, 1:] = np.cumsum(y[order])[ends]
    points[0, 1:] = ends + 1 - points[1, 1:]
    steps = points[:, 1:] - points[:, :-1]
    corners = np.ones(points.shape[1], dtype=bool)
    corners[2:-1] = (steps[:, 2:] != steps[:, 1:-1]).any(axis=0)
    false_rate, true_rate = points[:, corners] / points[:, -1:]
    return float(((false_rate[1:] - false_rate[:-1]) * (true_rate[1:] + true_rate[:-1]) / 2).sum())
