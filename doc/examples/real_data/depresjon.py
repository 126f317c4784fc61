"""
Depresjon: depression from wrist actigraphy
===========================================

A tuned logistic regression on 804 seven-day windows of 55 people, 23 of them depressed, tested with
999 permutations that each repeat the tuning::

    python depresjon.py DATA_FOLDER

The data are by Garcia-Ceja et al. (2018), *Depresjon: A Motor Activity Database of Depression
Episodes in Unipolar and Bipolar Patients*, doi:10.1145/3204949.3208125, and are published at
https://datasets.simula.no/depresjon/. They are for research use and must be cited. The labels are
the publishers'.

The folder holds ``depresjon_windows.csv``, a table derived from the recordings with a row per
window: ``participant``, ``label``, weekly means ``pop_*``, and ``rel_*``, the same minus the
person's own past mean.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_grouptest import SelectionAwarePermutationTest, bootstrap_metrics

parser = argparse.ArgumentParser(description="Test a logistic search on the Depresjon windows.")
parser.add_argument("folder", type=Path, help="the folder that holds depresjon_windows.csv")
windows = pd.read_csv(parser.parse_args().folder / "depresjon_windows.csv")
X = windows.filter(regex="^(pop|rel)_")

# %%
# The search is plain scikit-learn. The ``groups`` given to ``fit`` reach its splitter too.

search = GridSearchCV(
    make_pipeline(StandardScaler(), LogisticRegression()),
    {"logisticregression__C": [0.01, 0.1, 1, 10]},
    cv=StratifiedGroupKFold(3, shuffle=True, random_state=0),
    scoring="roc_auc",
)
test = SelectionAwarePermutationTest(
    search,
    cv=StratifiedGroupKFold(5, shuffle=True, random_state=0),
    n_permutations=999,
    n_jobs=-1,
    random_state=0,
)
test.fit(X, windows["label"], groups=windows["participant"])
print(test, bootstrap_metrics(test), sep="\n\n")

# %%
# A small p-value shows an association, not its cause. Some patients were in hospital, and many
# recordings, mostly of controls, run on after the study with the watch apparently unworn. The
# columns ``inpatient`` and ``within_study_days`` select the rows without these; a subset needs a
# test of its own.
