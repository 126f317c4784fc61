"""Time one fit and prediction of each tree kernel against scikit-learn, over sizes of data.

    python benchmarks/tree_sizes.py [DATA_FOLDER] [--large]

Labels are random, as under a permutation. Both sides use one thread, times are the least processor
time of a few runs, and answers are compared first. With a data folder, the first rows of the table
use ``depresjon_windows.csv``. ``--large`` adds ten and a hundred times the rows. The first call,
which compiles a kernel or loads it from disk, is reported apart; to see the time of compilation,
point ``NUMBA_CACHE_DIR`` at an empty folder.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from threadpoolctl import threadpool_limits

from sklearn_grouptest._core.types import Array
from sklearn_grouptest._engine.kernel import Shape, Unsupported
from sklearn_grouptest._engine.trees import stand_in

BOOSTING = {"early_stopping": False, "random_state": 0}
MODELS = {
    "forest, leaf 2": RandomForestClassifier(min_samples_leaf=2, random_state=0),
    "forest, leaf 8": RandomForestClassifier(min_samples_leaf=8, random_state=0),
    "boosting, 31 leaves": HistGradientBoostingClassifier(**BOOSTING),
    "boosting, 7 leaves": HistGradientBoostingClassifier(
        learning_rate=0.05, max_leaf_nodes=7, **BOOSTING
    ),
}
#: Training rows, features and classes.
SIZES = [(500, 20, 2), (500, 20, 4), (500, 200, 2), (50, 2_000, 2)]
LARGE_SIZES = [(5_000, 20, 2), (50_000, 20, 2)]


def problems(folder: Path | None, large: bool) -> Iterator[tuple[str, Array, Array, Array]]:
    """Yield a name, training rows, their labels and test rows."""
    rng = np.random.default_rng(0)
    if folder:
        table = pd.read_csv(folder / "depresjon_windows.csv")
        X, person = table.filter(regex="^(pop|rel)_").to_numpy(), table.participant.factorize()[0]
        y = rng.permutation(table.groupby(person).label.first().to_numpy())[person]
        for name, share in (("inner", 8 / 15), ("outer", 4 / 5)):
            train = rng.permutation(person.max() + 1)[person] < share * (person.max() + 1)
            yield f"Depresjon, {name} fold", X[train], y[train], X[~train]
    for n_rows, n_features, n_classes in SIZES + LARGE_SIZES * large:
        X = rng.normal(size=(n_rows * 5 // 4, n_features))
        yield f"{n_classes} classes", X[:n_rows], rng.integers(n_classes, size=n_rows), X[n_rows:]


def seconds(model: Any, X: Array, y: Array, new: Array, budget: float) -> tuple[float, Array]:
    """Repeat a fit and prediction until the budget is spent; give the best time and the answer."""
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.process_time()
        answer = model.fit(X, y).predict_proba(new)
        times.append(time.process_time() - start)
    return min(times), answer


def compare(model: Any, X: Array, y: Array, new: Array) -> str:
    try:
        kernel = stand_in(model, Shape(len(X) + len(new), X.shape[1], 55, len(np.unique(y))))
    except Unsupported as reason:
        return f"declined: {reason}"
    ours, answer = seconds(kernel, X, y, new, 0.05)
    theirs, expected = seconds(model, X, y, new, 0.15)
    np.testing.assert_allclose(answer, expected, rtol=0, atol=1e-12)
    return f"{theirs * 1e3:>12.1f} {ours * 1e3:>9.1f} {theirs / ours:>6.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the tree kernels against scikit-learn.")
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    X, y = np.arange(8.0).reshape(4, 2), np.arange(4) % 2
    for name in ("forest, leaf 2", "boosting, 31 leaves"):
        first, _ = seconds(stand_in(MODELS[name], Shape(4, 2, 4, 2)), X, y, X, 0)
        print(f"first call of {name.split(',')[0]}: {first:.1f} s")
    print(f"{'data':<22} {'size':>11}  {'model':<20} {'sklearn, ms':>12} {'ours, ms':>9}   ratio")
    for data, X, y, new in problems(options.folder, options.large):
        for name, model in MODELS.items():
            size = "{} x {}".format(*X.shape)
            print(f"{data:<22} {size:>11}  {name:<20} {compare(model, X, y, new)}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
