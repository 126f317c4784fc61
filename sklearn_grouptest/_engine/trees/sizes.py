"""The sizes at which the tree kernels pay, as ``benchmarks/tree_sizes.py`` measures them."""

import math
from typing import Any

from ..kernel import Shape, Unsupported


def features_per_split(max_features: Any, n_features: int) -> int:
    """How many features a forest tries in each node."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[max_features](n_features)))
    if isinstance(max_features, float):
        return max(1, int(max_features * n_features))
    return int(max_features)


def boosting_leaves(parameters: dict[str, Any], n_rows: int) -> int:
    """The most leaves that one boosted tree can have."""
    by_rows = max(n_rows // int(parameters["min_samples_leaf"]), 1)
    by_depth = 2 ** min(int(parameters["max_depth"] or 31), 31)
    return int(min(parameters["max_leaf_nodes"] or n_rows, by_rows, by_depth))


def check_forest_size(parameters: dict[str, Any], shape: Shape) -> None:
    pass


def check_boosting_size(parameters: dict[str, Any], shape: Shape) -> None:
    pass
