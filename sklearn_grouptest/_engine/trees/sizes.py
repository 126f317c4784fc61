"""The sizes at which the tree kernels pay, as ``benchmarks/tree_sizes.py`` measures them."""

import math
from typing import Any

from ..kernel import Unsupported

#: Beyond this scikit-learn's boosting takes its bins from a subsample.
_MAX_BOOSTING_ROWS = 200_000
#: Beyond this a forest on several threads can overtake the kernel.
_MAX_ROWS_AGAINST_THREADS = 10_000
#: The forest kernel makes a pass over a node's rows for each class; scikit-learn makes one in all.
_MAX_FOREST_CLASSES = 10
_MAX_ROWS_TIMES_CLASSES = 200_000
#: As many values can be ranked in the time that scikit-learn takes to set up one tree.
_VALUES_PER_TREE = 30_000
#: Beyond this the ranks fall out of the cache, and features with few values sort faster afresh.
_MAX_FOREST_VALUES = 2_000_000
#: Beyond this both sides of boosting wait for memory, and are about equally fast.
_MAX_BOOSTING_VALUES = 5_000_000
_MAX_BOOSTING_BYTES = 2**30
#: Above this many training rows ``early_stopping="auto"`` means True.
_EARLY_STOPPING_ROWS = 10_000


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


def rows_of(amount: float, n_rows: int) -> int:
    """Turn a parameter that is a fraction or a count into a count."""
    return math.ceil(amount * n_rows) if isinstance(amount, float) else int(amount)


def check_forest_size(
    parameters: dict[str, Any], n_rows: int, n_features: int, n_classes: int
) -> None:
    """Raise Unsupported where the forest kernel may be the slower choice."""
    if parameters["n_jobs"] not in (None, 1) and n_rows > _MAX_ROWS_AGAINST_THREADS:
        raise Unsupported(f"the kernel gains little over several threads on {n_rows} rows")
    if n_classes > _MAX_FOREST_CLASSES or n_rows * n_classes > _MAX_ROWS_TIMES_CLASSES:
        raise Unsupported(f"the kernel gains little on {n_rows} rows of {n_classes} classes")
    if n_rows * n_features > _MAX_FOREST_VALUES:
        raise Unsupported(f"the kernel gains little on {n_rows} rows of {n_features} features")
    # The kernel ranks every feature first, which few or shallow trees do not repay.
    n_drawn = min(rows_of(parameters["max_samples"] or n_rows, n_rows), n_rows)
    levels = math.log2(max(n_drawn / rows_of(parameters["min_samples_leaf"], n_rows), 2))
    levels = min(levels, parameters["max_depth"] or levels)
    n_sorted = n_drawn * levels * features_per_split(parameters["max_features"], n_features)
    if parameters["n_estimators"] * (_VALUES_PER_TREE + n_sorted / 8) < n_rows * n_features:
        raise Unsupported(
            f"the kernel gains little with so small a forest on {n_features} features"
        )


def check_no_early_stopping(parameters: dict[str, Any], n_training_rows: int) -> None:
    if parameters["early_stopping"] == "auto" and n_training_rows > _EARLY_STOPPING_ROWS:
        raise Unsupported(f"early stopping switches itself on above {_EARLY_STOPPING_ROWS} rows")


def check_boosting_size(
    parameters: dict[str, Any], n_rows: int, n_features: int, n_classes: int
) -> None:
    """Raise Unsupported where the boosting kernel may be the slower choice, or too large."""
    n_leaves = boosting_leaves(parameters, n_rows)
    n_nodes = 2 * n_leaves * int(parameters["max_iter"]) * (n_classes if n_classes > 2 else 1)
    # Room for the histograms, the nodes and the draws of features is reserved at the start.
    n_bytes = 20 * n_leaves * (int(parameters["max_bins"]) + 1) * n_features
    n_bytes += n_nodes * (24 + 3 * n_features * (parameters["max_features"] < 1))
    if n_rows > _MAX_BOOSTING_ROWS or n_rows * n_features > _MAX_BOOSTING_VALUES:
        raise Unsupported(f"the kernel gains little on {n_rows} rows of {n_features} features")
    if n_bytes > _MAX_BOOSTING_BYTES:
        raise Unsupported(f"the kernel would reserve {n_bytes / 2**30:.1f} GiB")
