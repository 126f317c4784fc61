"""Speed against a plain scikit-learn loop, and peak memory, with the answers compared first.

    python benchmarks/speed.py [--data FOLDER] [--only TEXT]

Both sides get one thread. The plain loop is timed on a few labellings and scaled. Our side is a
whole ``fit``, with its checks. Each workload runs in a new process, after a short warm-up.
"""

import argparse
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits
from workloads import OUTER, plain_score, workloads

from sklearn_grouptest import SelectionAwarePermutationTest


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (
        20 if sys.platform == "darwin" else 10
    )


def timed(function, *args):
    start = time.perf_counter()
    return function(*args), time.perf_counter() - start


def measure(name, folder):
    warnings.simplefilter("ignore")
    work = workloads(folder)[name]
    X, y, groups = work.data
    test = SelectionAwarePermutationTest(
        work.estimator, cv=OUTER, scoring=work.scoring, random_state=0
    )
    with threadpool_limits(1):
        test.set_params(n_permutations=work.n_plain).fit(X, y, groups)
        codes = np.unique(groups, return_inverse=True)[1]
        plain = [
            timed(plain_score, work.estimator, X, row[codes], groups)
            for row in test.permuted_labels_
        ]
        expected, seconds = zip(*plain, strict=True)
        np.testing.assert_allclose(test.null_scores_, expected, rtol=0, atol=1e-9)
        test.set_params(n_permutations=work.n_permutations)
        ours = timed(test.fit, X, y, groups)[1] / (work.n_permutations + 1)
    theirs = np.median(seconds)
    ratio = theirs / ours
    verdict = "" if ratio >= work.floor else "below the floor"
    figures = theirs * 1e3, ours * 1e3, ratio, work.floor, peak_megabytes(), work.n_permutations
    return "{:<38}{:>9.0f}{:>9.2f}{:>9.1f}{:>9g}{:>9.0f}{:>9}  {}".format(name, *figures, verdict)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder that holds depresjon_windows.csv")
    parser.add_argument("--only", default="", help="run the workloads whose name holds this text")
    options = parser.parse_args()
    columns = ("plain", "ours", "ratio", "floor", "peak MB", "B")
    print(f"{'ms per labelling':<38}" + "".join(f"{column:>9}" for column in columns))
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in workloads(options.data):
            if options.only in name:
                print(pool.submit(measure, name, options.data).result(), flush=True)
