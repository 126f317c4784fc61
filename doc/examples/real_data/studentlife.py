"""
StudentLife: depression from phone sensing
==========================================

There are 2,283 windows, but only 38 students, of whom 7 have a PHQ-9 of 10 or more after the term.
The script tests a classifier, and shows how little seven positives can settle::

    python studentlife.py DATA_FOLDER

The data are by Wang et al. (2014), *StudentLife: Assessing Mental Health, Academic Performance and
Behavioral Trends of College Students using Smartphones*, and are published at
https://studentlife.cs.dartmouth.edu/. The questionnaire scores are the publishers'.

The folder holds ``studentlife_windows.csv``, with ``participant``, ``window``, ``label`` and seven
features, 11% of whose values are missing. They come from a third party's daily features, which
have not been verified against the original.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_grouptest import (
    SelectionAwarePermutationTest,
    bootstrap_metrics,
    participant_scorer,
    partition_stability,
)

parser = argparse.ArgumentParser(description="Test a logistic search on the StudentLife windows.")
parser.add_argument("folder", type=Path, help="the folder that holds studentlife_windows.csv")
windows = pd.read_csv(parser.parse_args().folder / "studentlife_windows.csv")
X = windows.drop(columns=["participant", "window", "label"])
y, groups = windows["label"], windows["participant"]

# %%
# The imputer is inside the pipeline, so it learns from training participants only.

search = GridSearchCV(
    make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression()),
    {"logisticregression__C": [0.01, 0.1, 1, 10]},
    cv=3,
    scoring=participant_scorer("roc_auc"),
)
test = SelectionAwarePermutationTest(search, n_permutations=999, n_jobs=-1, random_state=0)
print(test.fit(X, y, groups=groups), end="\n\n")

# %%
# AUROC alone hides how few of the positives a threshold finds, and how far another draw of the
# folds would move the score.

print(bootstrap_metrics(test), end="\n\n")
print(partition_stability(test, X, y, groups=groups, n_partitions=30))
