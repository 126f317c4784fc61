"""A real cluster of two worker processes, over TCP on the loopback address alone."""

import os
from collections import Counter
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from sklearn_grouptest import SelectionAwarePermutationTest
from sklearn_grouptest.datasets import make_cohort

distributed = pytest.importorskip("distributed")
X, y, groups = make_cohort(16, n_windows=4, random_state=0)


@pytest.fixture(scope="module")
def client():
    find_ip = distributed.utils._get_ip

    def loopback_only(host, port, family):
        # By default Dask finds its own address by connecting a socket to a public one.
        assert host == "127.0.0.1"
        return find_ip(host, port, family)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distributed.utils, "_get_ip", loopback_only)
        with (
            distributed.LocalCluster(
                n_workers=2,
                threads_per_worker=1,
                processes=True,
                protocol="tcp://",
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client


def null_scores(estimator, data, n_permutations):
    test = SelectionAwarePermutationTest(
        estimator, cv=2, n_permutations=n_permutations, random_state=0
    )
    return test.fit(data, y, groups).null_scores_.tolist()


def arrive(rows, log):
    with open(log, "a") as file:
        print(os.getpid(), file=file)
    return Traced(rows, log)


class Traced(list):
    """Rows that note each process in which they are unpickled."""

    def __init__(self, rows, log):
        super().__init__(rows)
        self.log = log

    def __reduce__(self):
        return arrive, (list(self), self.log)


class KillsItsWorker(LogisticRegression):
    def __init__(self, marker=None, owner=None):
        super().__init__()
        self.marker = marker
        self.owner = owner

    def fit(self, X, y):
        if os.getpid() != self.owner:
            with open(f"{self.marker}.fits", "a") as file:
                file.write(".")
            if os.path.getsize(f"{self.marker}.fits") > 15 and not os.path.exists(self.marker):
                Path(self.marker).touch()
                os._exit(1)
        return super().fit(X, y)


def test_kernels_give_identical_results_on_a_cluster(client):
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2)
    with joblib.parallel_config(backend="dask"):
        found = null_scores(search, X, 99)
    assert found == null_scores(search, X, 99)
    left = client.run(
        lambda dask_worker: [name for name in dask_worker.plugins if "grouptest" in name]
    )
    assert not any(left.values())


def test_an_early_stop_gives_the_same_result(client):
    test = SelectionAwarePermutationTest(LogisticRegression(), cv=2, stop_after=3, random_state=0)
    with joblib.parallel_config(backend="dask"):
        found = test.fit(X, y, groups).null_scores_.tolist()
    assert test.stopped_early_
    assert found == test.fit(X, y, groups).null_scores_.tolist()


def test_the_data_goes_to_each_worker_once_however_many_permutations(client, tmp_path):
    log = tmp_path / "arrivals"
    with joblib.parallel_config(backend="dask"):
        found = null_scores(LogisticRegression(), Traced(X.tolist(), log), 60)
    assert found == null_scores(LogisticRegression(), X.tolist(), 60)
    arrivals = Counter(map(int, log.read_text().split()))
    workers = set(client.run(os.getpid).values())
    assert workers <= set(arrivals)
    assert [arrivals[pid] for pid in workers] == [1, 1]


def test_a_worker_may_die(client, tmp_path):
    marker = str(tmp_path / "died")
    with joblib.parallel_config(backend="dask"):
        found = null_scores(KillsItsWorker(marker, os.getpid()), X, 30)
    assert os.path.exists(marker)
    np.testing.assert_equal(found, null_scores(LogisticRegression(), X, 30))
