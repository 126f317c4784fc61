"""The stand-in for ``HistGradientBoostingClassifier``."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit
from scipy.stats import gmean
from sklearn.utils.extmath import softmax

from ..._core.types import Array
from ..kernel import Unsupported
from .binning import bin_features
from .boosting_growth import Rules, prepare
from .boosting_rounds import boost
from .inputs import checked_features, encode_labels, row_weights
from .nodes import Nodes, add_leaf_values, empty_nodes
from .sizes import boosting_leaves, check_boosting_size, check_no_early_stopping


@dataclass(frozen=True)
class FittedBoosting:
    """Predicts what the fitted boosting model would."""

    classes_: Array
    n_features_in_: int
    baseline: Array
    nodes: Nodes

    def decision_function(self, X: Array) -> Array:
        X = checked_features(X, np.float64, self.n_features_in_)
        margins = np.tile(self.baseline, (len(X), 1))
        add_leaf_values(self.nodes, X, margins)
        return margins[:, 0] if len(self.baseline) == 1 else margins

    def predict_proba(self, X: Array) -> Array:
        margins = self.decision_function(X)
        if margins.ndim == 2:
            # The memory order sets the order in which the classes are summed.
            return softmax(np.asfortranarray(margins))
        second = expit(margins)
        return np.column_stack([1 - second, second])

    def predict(self, X: Array) -> Array:
        margins = self.decision_function(X)
        return self.classes_[margins.argmax(axis=1) if margins.ndim == 2 else (margins > 0) * 1]


def _baseline(y: Array, weights: Array | None, n_classes: int) -> Array:
    """The margins that predict each class's share of the training set."""
    shares = np.array([np.average(y == label, weights=weights) for label in range(n_classes)])
    if shares.min() < 1e-14:
        raise Unsupported("a class has next to no weight")
    return logit(shares[1:]) if n_classes == 2 else np.log(shares / gmean(shares))


class Boosting:
    """Fits the trees that ``HistGradientBoostingClassifier`` would fit with these parameters."""

    name = "boosting kernel"

    def __init__(self, parameters: dict[str, Any]) -> None:
        self.parameters = parameters
        random = np.random.RandomState(parameters["random_state"])
        # The first draw seeds the validation split, which only early stopping makes.
        self.feature_seed = random.randint(2**32 - 1, size=2, dtype=np.uint64)[1]

    def fit(self, X: Array, y: Array) -> FittedBoosting:
        given = self.parameters
        X = checked_features(X, np.float64)
        n_rows, n_features = X.shape
        check_no_early_stopping(given, n_rows)
        classes, labels = encode_labels(y, n_rows)
        # Earlier steps of a pipeline may have added rows or features.
        check_boosting_size(given, n_rows, n_features, len(classes))
        target = labels.astype(np.float64)
        # This estimator looks up a class's weight by its index, not by its label.
        weights = (
            None if given["class_weight"] is None else row_weights(given["class_weight"], target)
        )
        baseline = _baseline(target, weights, len(classes))
        rules = Rules(
            learning_rate=float(given["learning_rate"]),
            max_leaves=boosting_leaves(given, n_rows),
            max_depth=int(given["max_depth"] or n_rows),
            min_leaf=int(given["min_samples_leaf"]),
            l2=float(given["l2_regularization"]),
            max_bins=int(given["max_bins"]),
        )
        n_trees = int(given["max_iter"]) * len(baseline)
        nodes = empty_nodes(n_trees, rules.max_leaves, 1)
        allowed = self._allowed_features(n_features, n_searches=len(nodes.left))
        work = prepare(*bin_features(X, weights, rules.max_bins), allowed, rules)
        margins = np.repeat(baseline[:, None], n_rows, axis=1)
        boost(work, rules, target, np.ones(n_rows) if weights is None else weights, margins, nodes)
        if not np.isfinite(margins).all():
            raise Unsupported("boosting diverged")
        return FittedBoosting(classes, n_features, baseline, nodes)

    def _allowed_features(self, n_features: int, n_searches: int) -> Array:
        """The features of each split search in turn, or one row if all are always allowed."""
        allowed = np.arange(n_features) < math.ceil(self.parameters["max_features"] * n_features)
        if allowed.all():
            return allowed[None]
        random = np.random.default_rng(self.feature_seed)
        return random.permuted(np.tile(allowed, (n_searches, 1)), axis=1)
