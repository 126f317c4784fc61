"""The stand-in for ``RandomForestClassifier``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from ..._core.types import Array
from ..kernel import Unsupported
from .forest_growth import Rules, grow_forest, prepare
from .inputs import checked_features, encode_labels, row_weights
from .nodes import Nodes, add_leaf_values, empty_nodes
from .settings import RELEASE
from .sizes import check_forest_size, features_per_split, rows_of

_SEED_LIMIT = 2**31 - 1


@dataclass(frozen=True)
class FittedForest:
    """Predicts bit for bit what the fitted forest would."""

    classes_: Array
    n_features_in_: int
    nodes: Nodes

    def predict_proba(self, X: Array) -> Array:
        X = checked_features(X, np.float32, self.n_features_in_)
        totals = np.zeros((len(X), len(self.classes_)))
        add_leaf_values(self.nodes, X.astype(np.float64), totals)
        return totals / len(self.nodes.roots)

    def predict(self, X: Array) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class Forest:
    """Fits the trees that ``RandomForestClassifier`` would fit with these parameters."""

    name = "forest kernel"

    def __init__(self, parameters: dict[str, Any]) -> None:
        if parameters["max_samples"] is not None and not parameters["bootstrap"]:
            raise Unsupported("max_samples needs bootstrap=True")
        # Since 1.9 class weights steer the bootstrap. Otherwise they are fractional row weights,
        # whose sums depend on the order in which scikit-learn's sort leaves the rows.
        if parameters["class_weight"] is not None and not (
            parameters["bootstrap"] and RELEASE >= (1, 9)
        ):
            raise Unsupported("class_weight is reproduced only with bootstrap and scikit-learn 1.9")
        self.parameters = parameters
        random = np.random.RandomState(parameters["random_state"])
        self.seeds = np.empty((parameters["n_estimators"], 2), np.int64)
        self.seeds[:, 0] = random.randint(_SEED_LIMIT, size=len(self.seeds))
        for seeds in self.seeds:
            random.seed(seeds[0])
            seeds[1] = random.randint(_SEED_LIMIT)

    def fit(self, X: Array, y: Array) -> FittedForest:
        X = checked_features(X, np.float32)
        classes, labels = encode_labels(y, len(X))
        # Earlier steps of a pipeline may have added rows or features.
        check_forest_size(self.parameters, len(X), X.shape[1], len(classes))
        cdf, total_weight = np.empty(0), float(len(X))
        if (class_weight := self.parameters["class_weight"]) is not None:
            if class_weight == "balanced":
                balanced = compute_class_weight("balanced", classes=classes, y=y)
                class_weight = dict(zip(classes, balanced, strict=True))
            weights = row_weights(class_weight, y)
            total_weight = weights.sum()
            cdf = np.cumsum(weights / total_weight)
            cdf /= cdf[-1]
        rules = self._rules(len(X), X.shape[1], self._n_draws(len(X), total_weight))
        max_leaves = min(len(X) // rules.min_leaf, rules.n_draws, 2 ** min(rules.max_depth, 31))
        nodes = empty_nodes(len(self.seeds), max(max_leaves, 1), len(classes))
        grow_forest(prepare(X, labels, len(classes), rules), rules, self.seeds, cdf, nodes)
        return FittedForest(classes, X.shape[1], nodes)

    def _n_draws(self, n_rows: int, total_weight: float) -> int:
        wanted = self.parameters["max_samples"]
        if wanted is None:
            return n_rows
        if isinstance(wanted, float):
            wanted = int(wanted * total_weight) if RELEASE >= (1, 9) else round(wanted * n_rows)
            if wanted < max(10, n_rows ** (1 / 3)):
                raise Unsupported("max_samples leaves very few rows")
        if wanted > (100 * n_rows if RELEASE >= (1, 9) else n_rows):
            raise Unsupported("max_samples exceeds the number of rows")
        return int(wanted)

    def _rules(self, n_rows: int, n_features: int, n_draws: int) -> Rules:
        given = self.parameters
        min_leaf = rows_of(given["min_samples_leaf"], n_rows)
        return Rules(
            entropy=bool(given["criterion"] != "gini"),
            max_features=features_per_split(given["max_features"], n_features),
            max_depth=int(given["max_depth"] or n_rows),
            min_split=max(rows_of(given["min_samples_split"], n_rows), 2 * min_leaf),
            min_leaf=min_leaf,
            min_leaf_weight=float(given["min_weight_fraction_leaf"] * n_draws),
            min_decrease=float(given["min_impurity_decrease"]),
            bootstrap=bool(given["bootstrap"]),
            n_draws=n_draws,
            # 1.7 declares the same tolerance, but its compiled code never sets it.
            tolerance=1e-7 if RELEASE >= (1, 8) else 0.0,
        )
