"""Every public feature, on a usual cohort and one ten times as large, from NumPy and from pandas.

    python benchmarks/features.py

Times are in milliseconds, the best of three, and as a ratio to one plain logistic fit of the same
data. Permutation tests use 99 permutations, and stability 10 partitions.
"""

import subprocess
import sys
import timeit
import warnings
from functools import partial

import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits
from workloads import C_GRID, OUTER, search

import sklearn_grouptest as gt


def features(n_participants, as_pandas):
    X, y, groups = gt.datasets.make_cohort(n_participants, random_state=1)
    windows = gt.datasets.make_window_predictions(n_participants, random_state=1)
    if as_pandas:
        X, y = pd.DataFrame(X).add_prefix("x"), pd.Series(y).map({0: "control", 1: "patient"})
        groups = pd.Series(groups).map("P{:03}".format)
        windows = {k: pd.Series(v) if hasattr(v, "__len__") else v for k, v in windows.items()}
    data, logistic = (X, y, groups), LogisticRegression()
    tuned = search(logistic, C_GRID, scoring=gt.participant_scorer())
    nested = gt.GroupedNestedCV(tuned, refit=False, random_state=0).fit(*data)
    seeded = {"n_permutations": 99, "random_state": 0}
    test = gt.SelectionAwarePermutationTest(tuned, **seeded).fit(*data)

    def plain_search(scoring):
        with config_context(enable_metadata_routing=True):
            clone(tuned).set_params(scoring=scoring).fit(X, y, groups=groups)

    return {
        "one logistic fit": partial(logistic.fit, X, y),
        "StratifiedGroupKFold": lambda: list(StratifiedGroupKFold().split(*data)),
        "StratifiedParticipantKFold": lambda: list(OUTER.split(*data)),
        "GridSearchCV, roc_auc": partial(plain_search, "roc_auc"),
        "GridSearchCV, participant_scorer": partial(plain_search, gt.participant_scorer()),
        "GroupedNestedCV": partial(nested.fit, *data),
        "SelectionAwarePermutationTest": partial(test.fit, *data),
        "IdentityConfoundingTest": partial(
            gt.IdentityConfoundingTest(logistic, **seeded).fit, *data
        ),
        "bootstrap_metrics": partial(gt.bootstrap_metrics, nested, pos_label=nested.classes_[1]),
        "compare_estimators": partial(gt.compare_estimators, nested, test),
        "partition_stability": partial(
            gt.partition_stability, tuned, X, y, groups=groups, n_partitions=10
        ),
        "check_leakage": partial(gt.check_leakage, X, y, groups=groups),
        "audit_windows": partial(gt.audit_windows, **windows, target="records"),
        "report": partial(gt.report, test),
    }


def milliseconds(call):
    return 1e3 * min(timeit.repeat(call, number=1, repeat=3))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    columns = {}
    with threadpool_limits(1):
        for n in (55, 550):
            for kind in ("NumPy", "pandas"):
                calls = features(n, kind == "pandas")
                columns[f"{n}, {kind}"] = {name: milliseconds(call) for name, call in calls.items()}
    table = pd.DataFrame(columns)
    for view in (table, table / table.iloc[0]):
        print(view.round(1).to_string(), end="\n\n")
    for modules in ("sklearn.model_selection, imblearn.pipeline", "sklearn_grouptest"):
        command = [sys.executable, "-c", f"import {modules}"]
        print(f"import {modules}: {milliseconds(partial(subprocess.check_call, command)):.0f}")
