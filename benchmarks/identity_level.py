"""Rejection rates of IdentityConfoundingTest, and its medians on the two Parkinson tables.

python benchmarks/identity_level.py levels [--cohorts 1000]
python benchmarks/identity_level.py labellings [--cohorts 200]
python benchmarks/identity_level.py parkinson DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier

from sklearn_grouptest import IdentityConfoundingTest
from sklearn_grouptest.datasets import make_cohort


def simulate(n_cohorts, cohort, **options):
    for seed in range(n_cohorts):
        X, y, groups = make_cohort(20, n_windows=(4, 12), random_state=seed, **cohort)
        test = IdentityConfoundingTest(RidgeClassifier(), n_permutations=39, random_state=seed)
        yield test.set_params(**options).fit(X, y, groups=groups)


def rate(pvalues):
    result = binomtest(int(np.sum(np.array(pvalues) <= 0.05)), len(pvalues))
    low, high = result.proportion_ci()
    return f"{result.statistic:.3f} [{low:.3f}, {high:.3f}]"


def levels(n_cohorts):
    print("effect  participant_sd  pvalue_ <= 0.05  identity_pvalue_ <= 0.05  identity_score_")
    for effect, spread in [(0, 0), (1.5, 0), (0, 1), (1.5, 1)]:
        tests = simulate(n_cohorts, {"effect": effect, "participant_sd": spread})
        outcome, identity, medians = zip(
            *((t.pvalue_, t.identity_pvalue_, t.identity_score_) for t in tests), strict=True
        )
        print(effect, spread, rate(outcome), rate(identity), f"{np.mean(medians):.3f}", flush=True)


def labellings(n_cohorts):
    print("n_labellings  identity_pvalue_ <= 0.05 under a weak identity signal")
    for count in (1, 3, 5, 9):
        tests = simulate(n_cohorts, {"effect": 0.6, "participant_sd": 0.4}, n_labellings=count)
        print(count, rate([test.identity_pvalue_ for test in tests]), flush=True)


def parkinson(folder):
    voice, speech = (pd.read_csv(folder / f"{n}.csv") for n in ("parkinsons", "parkinson_speech"))
    cohorts = {
        "parkinsons": (
            voice.drop(columns=["name", "status"]),
            voice["status"],
            voice["name"].str.rsplit("_", n=1).str[0],
        ),
        "parkinson_speech": (
            speech.drop(columns=["subject_id", "class_info", "UPDRS"]),
            speech["class_info"],
            speech["subject_id"],
        ),
    }
    for name, (X, y, groups) in cohorts.items():
        test = IdentityConfoundingTest(
            RandomForestClassifier(), n_permutations=199, n_shuffles=99, random_state=0
        )
        print(name, test.fit(X, y, groups=groups), sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["levels", "labellings", "parkinson"])
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--cohorts", type=int)
    arguments = parser.parse_args()
    if arguments.part == "levels":
        levels(arguments.cohorts or 1000)
    elif arguments.part == "labellings":
        labellings(arguments.cohorts or 200)
    elif arguments.data is None:
        parser.error("parkinson needs the folder that holds the two tables")
    else:
        parkinson(arguments.data)
