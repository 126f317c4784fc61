"""
WISDM: comparing two models on overlapping windows
==================================================

A forest and a logistic regression have each labelled 56,910 smartwatch windows of 46 held-out
subjects. Whether one of them is better depends on what the claim is about::

    python wisdm.py DATA_FOLDER

The recordings and their activity labels are by Weiss (2019), *WISDM Smartphone and Smartwatch
Activity and Biometrics Dataset*, and are published at https://archive.ics.uci.edu/dataset/507.

The folder holds two tables derived from them:

- ``wisdm_watch_raw_3_subjects.csv.gz``, the 20 Hz accelerometer: ``subject``, ``activity``,
  ``time_ns``, ``x``, ``y`` and ``z``;
- ``wisdm_watch_predictions.csv.gz``, a row per window: ``subject``, ``session``, ``start``,
  ``stop``, ``y_true``, ``fold``, and the predictions ``forest`` and ``logistic``.
"""

import argparse
from pathlib import Path

import pandas as pd

from sklearn_grouptest import (
    audit_window_overlaps,
    audit_window_targets,
    join_predictions,
    sliding_windows,
)

parser = argparse.ArgumentParser(description="Audit two models' predictions of WISDM windows.")
parser.add_argument("folder", type=Path, help="the folder that holds the two tables")
folder = parser.parse_args().folder

# %%
# Cut windows of ten seconds that overlap by 75%. None crosses an activity or a gap in time.

raw = pd.read_csv(folder / "wisdm_watch_raw_3_subjects.csv.gz")
windows = sliding_windows(
    raw[["x", "y", "z"]],
    raw["activity"],
    subjects=raw["subject"],
    sessions=raw["activity"],
    times=raw["time_ns"],
    window_length=200,
    stride=50,
)
print(windows, end="\n\n")

# %%
# Give the forest's lead for each claim: these recordings, new sessions, new subjects. Then ask how
# much information the overlap adds.

predictions = pd.read_csv(folder / "wisdm_watch_predictions.csv.gz")
data = join_predictions(predictions, predictions, predictions=("forest", "logistic"))
print(audit_window_targets(**data), audit_window_overlaps(**data), sep="\n\n")
