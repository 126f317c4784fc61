"""Seconds for audit_windows, checks and diagnostics included, on shuffled rows of 18 classes.

python benchmarks/window_speed.py [N_WINDOWS ...]
"""

import sys
import time

import numpy as np

from sklearn_grouptest import audit_windows
from sklearn_grouptest.datasets import make_window_predictions

if __name__ == "__main__":
    for n_windows in map(int, sys.argv[1:] or [100_000, 1_000_000]):
        data = make_window_predictions(
            100, n_sessions=n_windows // 10_000, n_windows=100, n_classes=18, random_state=0
        )
        order = np.random.default_rng(0).permutation(len(data["y_true"]))
        data = {name: value[order] if np.ndim(value) else value for name, value in data.items()}
        for metric in ["accuracy", "macro_f1"]:
            for target in ["records", "sessions", "subjects"]:
                start = time.perf_counter()
                audit_windows(**data, target=target, metric=metric)
                print(f"{len(order):>9} {metric:9}{target:9}{time.perf_counter() - start:6.2f}")
