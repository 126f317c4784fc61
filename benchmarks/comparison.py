"""How often compare_estimators parts two equal analyses.

python benchmarks/comparison.py [--cohorts 1000]
"""

import argparse

import numpy as np
from sklearn.linear_model import RidgeClassifier

from sklearn_grouptest import (
    GroupedNestedCV,
    RepeatedStratifiedParticipantKFold,
    compare_estimators,
)
from sklearn_grouptest.datasets import make_cohort


def comparison(n_cohorts):
    print("repeats  pvalue <= 0.05  all_folds_pvalue <= 0.05  bootstrap interval excludes 0")
    for n_repeats in (1, 10):
        alarms = []
        for seed in range(n_cohorts):
            # The even and the odd features are equally informative.
            X, y, groups = make_cohort(40, n_windows=5, random_state=seed)
            cv = RepeatedStratifiedParticipantKFold(5, n_repeats=n_repeats)
            a, b = (
                GroupedNestedCV(RidgeClassifier(), cv=cv, refit=False, random_state=seed).fit(
                    X[:, first::2], y, groups
                )
                for first in (0, 1)
            )
            result = compare_estimators(a, b, n_resamples=1000)
            low, high = result.interval
            alarms.append(
                (result.pvalue <= 0.05, result.all_folds_pvalue <= 0.05, not low <= 0 <= high)
            )
        print(n_repeats, *np.mean(alarms, axis=0), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cohorts", type=int, default=1000)
    comparison(parser.parse_args().cohorts)
