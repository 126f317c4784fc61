import io
import sys
import time

import numpy as np
import pytest
from joblib import effective_n_jobs, parallel_config
from sklearn import config_context, get_config
from sklearn.ensemble import ExtraTreesClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_grouptest import SelectionAwarePermutationTest
from sklearn_grouptest._core import workers
from sklearn_grouptest.datasets import make_cohort


def surroundings(_, task):
    threads = max(pool["num_threads"] for pool in threadpool_info())
    return task, threads, workers.n_workers(2), get_config()["assume_finite"]


def collect(function, n_jobs=None):
    with workers.run_tasks(
        function, None, range(4), n_jobs=n_jobs, total=4, description="Work"
    ) as values:
        return list(values)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_tasks_come_in_order_on_one_thread_with_the_callers_config(n_jobs):
    with config_context(assume_finite=True), threadpool_limits(2):
        assert collect(surroundings, n_jobs) == [(task, 1, 1, True) for task in range(4)]


def test_joblib_within_a_worker_is_sequential():
    assert collect(lambda *_: effective_n_jobs(2), n_jobs=2) == [1] * 4


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_backends_agree_and_leave_global_state_alone(backend):
    data = make_cohort(16, n_windows=3, random_state=0)
    test = SelectionAwarePermutationTest(
        ExtraTreesClassifier(2), cv=2, n_permutations=19, random_state=0
    )

    def state():
        return get_config(), threadpool_info(), np.random.get_state()  # noqa: NPY002

    with threadpool_limits(2):
        before = state()
        expected = test.fit(*data).null_scores_
        with parallel_config(backend=backend, n_jobs=2):
            assert test.fit(*data).null_scores_.tolist() == expected.tolist()
        np.testing.assert_equal(state(), before)


@pytest.mark.parametrize(
    ("place", "quiet_seconds", "shown"),
    [
        ("terminal", 0.01, True),
        ("notebook", 0.01, True),
        ("log", 0.01, False),
        ("terminal", 600, False),
    ],
)
def test_progress_shows_only_in_long_runs_that_someone_watches(
    monkeypatch, place, quiet_seconds, shown
):
    stream = io.StringIO()
    stream.isatty = lambda: place == "terminal"
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(workers, "_QUIET_SECONDS", quiet_seconds)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    collect(lambda *_: time.sleep(0.06))
    assert (
        ("/4 [" in stream.getvalue() and "<" in stream.getvalue())
        if shown
        else not stream.getvalue()
    )
