"""The window audit of a forest against logistic regression on WISDM (Weiss 2019, UCI 507).

python benchmarks/window_wisdm.py DATA_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd

from sklearn_grouptest import (
    audit_window_overlaps,
    audit_window_targets,
    audit_windows,
    join_predictions,
    sliding_windows,
)

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    raw = pd.read_csv(folder / "wisdm_watch_raw_3_subjects.csv.gz")
    keys = {"subjects": raw["subject"], "sessions": raw["activity"], "times": raw["time_ns"]}
    signals = raw[["x", "y", "z"]]
    print(sliding_windows(signals, raw["activity"], **keys, window_length=200, stride=50))

    table = pd.read_csv(folder / "wisdm_watch_predictions.csv.gz")
    data = join_predictions(table, table, predictions=("forest", "logistic"))
    print(audit_window_targets(**data))
    for method in ["auto", "bartlett"]:
        print(audit_window_overlaps(**data, method=method))
    for method in ["bartlett", "bootstrap", "auto"]:
        audit = audit_windows(
            **data, target="records", metric="macro_f1", method=method, random_state=0
        )
        print(audit.method, audit.interval)
    print(audit)
