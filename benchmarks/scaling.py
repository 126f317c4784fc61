"""Two workers against one, and peak memory on large runs. Each case runs in a new process.

python benchmarks/scaling.py [workers] [large] [permutations]
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from joblib.externals.loky import get_reusable_executor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from speed import peak_megabytes, timed
from workloads import C_GRID, search

from sklearn_grouptest import SelectionAwarePermutationTest
from sklearn_grouptest.datasets import make_cohort


def run(estimator, cohort, n_permutations, n_jobs=None):
    """Seconds, workers' start included; peak megabytes without the stored labels; null scores."""
    warnings.simplefilter("ignore")
    data = make_cohort(**cohort, random_state=0)
    test = SelectionAwarePermutationTest(
        estimator, n_permutations=n_permutations, n_jobs=n_jobs, random_state=0
    )
    seconds = timed(test.fit, *data)[1]
    if n_jobs:
        get_reusable_executor().shutdown()
    return (
        seconds,
        peak_megabytes() - test.permuted_labels_.nbytes / 2**20,
        test.null_scores_.tolist(),
    )


def fresh(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(run, *arguments).result()


def workers():
    forest, cohort = RandomForestClassifier(random_state=0), {"n_participants": 55}
    fresh(forest, cohort, 1)
    one, two = (fresh(forest, cohort, 999, n_jobs) for n_jobs in (None, 2))
    assert one[2] == two[2]
    print(f"forest, B = 999: {one[0]:.1f} s with one worker, {one[0] / two[0]:.2f}x with two")


def large():
    cohort = {"n_participants": 1000, "n_windows": 200, "n_features": 50}
    seconds, peak, _ = fresh(search(LogisticRegression(), C_GRID), cohort, 99)
    print(f"logistic search, 200,000 x 50, B = 99: {seconds:.0f} s, peak {peak:.0f} MB")


def permutations():
    model = search(LogisticRegression(), C_GRID)
    few, many = (fresh(model, {"n_participants": 55}, n)[1] for n in (999, 9999))
    print(f"peak {few:.0f} MB at B = 999, {many:.0f} MB at B = 9,999: {many / few:.2f}x")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (workers, large, permutations)}
    for name in sys.argv[1:] or cases:
        cases[name]()
