"""The speed of check_leakage, and its false alarms on clean cohorts.

python benchmarks/leakage.py speed
python benchmarks/leakage.py alarms
"""

import argparse
import time
from collections import Counter

import numpy as np

from sklearn_grouptest import StratifiedParticipantKFold, check_leakage
from sklearn_grouptest.datasets import make_cohort

CV = StratifiedParticipantKFold(random_state=0)


def speed():
    for n_windows in (250, 1000):
        X, y, groups = make_cohort(200, n_windows=n_windows, n_features=20, random_state=0)
        windows = {"starts": np.arange(len(y)), "window_length": 4}
        start = time.perf_counter()
        check_leakage(X, y, groups=groups, cv=CV, sites=groups % 4, **windows)
        print(f"{len(y):,} rows: {time.perf_counter() - start:.2f} s")


def alarms(n_cohorts=1000):
    found, flagged = Counter(), 0
    for seed in range(n_cohorts):
        X, y, groups = make_cohort(random_state=seed)
        report = check_leakage(X, y, groups=groups, cv=CV)
        found.update(finding.check for finding in report.findings)
        flagged += not report.ok
    print(f"{flagged} of {n_cohorts} clean cohorts flagged: {dict(found)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["speed", "alarms"])
    {"speed": speed, "alarms": alarms}[parser.parse_args().part]()
