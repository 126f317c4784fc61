import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV

from sklearn_grouptest import SelectionAwarePermutationTest
from sklearn_grouptest._core.fingerprint import fingerprint
from sklearn_grouptest._inference.checkpoint import open_checkpoint

groups = np.repeat(np.arange(16), 3)
y = groups % 2
X = (np.arange(96).reshape(48, 2) * 37 % 23) / 8 + y[:, None] / 4


class Centroids(ClassifierMixin, BaseEstimator):
    state: ClassVar = {"fits": 0, "interrupt_at": None, "pause": 0, "gain": 1}

    def __init__(self, scale=1):
        self.scale = scale

    def fit(self, X, y):
        self.state["fits"] += 1
        if self.state["fits"] == self.state["interrupt_at"]:
            raise KeyboardInterrupt
        time.sleep(self.state["pause"])
        self.classes_ = np.unique(y)
        self.direction_ = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
        return self

    def decision_function(self, X):
        return X @ self.direction_ * self.scale * self.state["gain"]


def run(path=None, data=(X, y, groups), blocks=None, **options):
    Centroids.state["fits"] = 0
    options = {"estimator": Centroids(), "cv": 2, "n_permutations": 20, "random_state": 0} | options
    return SelectionAwarePermutationTest(checkpoint=path, **options).fit(*data, blocks=blocks)


def assert_same(test, other):
    assert test.null_scores_.tolist() == other.null_scores_.tolist()
    assert test.permuted_labels_.tolist() == other.permuted_labels_.tolist()
    assert test.pvalue_ == other.pvalue_


def permutations_fitted():
    return Centroids.state["fits"] // 2 - 1


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


def test_ctrl_c_then_resume_with_the_stored_seed_then_extend(path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setitem(Centroids.state, "interrupt_at", 2 + 2 * 7 + 1)
        run(path, random_state=None)
    resumed = run(path, random_state=None)
    assert permutations_fitted() == 13
    assert_same(resumed, run(random_state=resumed.seed_))
    longer = run(path, random_state=None, n_permutations=25)
    assert permutations_fitted() == 5
    assert_same(longer, run(random_state=resumed.seed_, n_permutations=25))
    assert_same(run(path, random_state=None), resumed)
    assert permutations_fitted() == 0


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_a_second_writer_is_refused_and_kill_9_loses_nothing(path):
    code = (
        "import sys; from tests.test_checkpoint import *; "
        "Centroids.state['pause'] = 0.05; run(sys.argv[1], n_permutations=9999)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, path], cwd=Path(__file__).parents[1]
    ) as child:
        try:
            while child.poll() is None and not (
                path.exists() and path.read_bytes().count(b"\n") > 5
            ):
                time.sleep(0.02)
            with pytest.raises(ValueError, match="Another run is writing"):
                run(path)
        finally:
            child.kill()
    resumed = run(path)
    assert permutations_fitted() <= 16
    assert_same(resumed, run())


def test_a_batched_run_extends_bit_for_bit(path):
    options = {"estimator": LogisticRegression(), "scoring": "neg_log_loss"}
    run(path, n_permutations=40, **options)
    assert_same(run(path, n_permutations=70, **options), run(n_permutations=70, **options))


def test_extending_into_enumeration_and_stopping_early(path):
    few = X[:24], y[:24], groups[:24]
    run(path, few)
    assert_same(run(path, few, n_permutations=99), run(data=few, n_permutations=99))
    assert_same(run(path, few, stop_after=2), run(data=few, stop_after=2))


def test_a_write_torn_anywhere_resumes(path):
    whole = run(path)
    content = path.read_bytes()
    for length in [0, 10, 60, *range(len(content) - 130, len(content), 13), len(content) - 1]:
        path.write_bytes(content[:length])
        assert_same(run(path), whole)
        assert path.read_bytes() == content
    path.write_bytes(content[:-20] + b"9" + content[-19:])
    assert_same(run(path), whole)
    assert permutations_fitted() == 1


def test_a_full_disk_costs_neither_the_run_nor_the_file(path, monkeypatch):
    calls = []

    def fill_up(descriptor):
        calls.append(descriptor)
        if len(calls) > 6 and len(calls) != 12:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size - 5)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.warns(RuntimeWarning, match="No space left"):
        patch.setattr(os, "fsync", fill_up)
        finished = run(path)
    assert_same(run(path), finished)
    assert permutations_fitted() == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": (X + 1e-9, y, groups)}, "different X"),
        ({"data": (X, 1 - y, groups)}, "different y"),
        ({"data": (X, y, (groups + 2) % 16)}, "different groups"),
        ({"blocks": groups // 8}, "different blocks"),
        ({"estimator": Centroids(2)}, "different estimator"),
        ({"random_state": 1}, "different random_state"),
        ({"cv": 3}, "different cv"),
        ({"aggregate": "median"}, "different scoring"),
    ],
)
def test_another_analysis_is_refused_and_the_file_is_left_alone(path, change, message):
    run(path)
    content = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        run(path, **change)
    assert path.read_bytes() == content


def test_changed_code_is_refused(path, monkeypatch):
    run(path)
    monkeypatch.setitem(Centroids.state, "gain", 2)
    with pytest.raises(ValueError, match="observed predictions differ"):
        run(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"id,label\n", "not a checkpoint"), (b"sklearn_grouptest checkpoint 2\n", "later release")],
)
def test_other_files_are_left_alone(path, content, message):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        run(path)
    assert path.read_bytes() == content


def test_a_second_writer_in_the_same_process_is_refused(path):
    with open_checkpoint(path), pytest.raises(ValueError, match="Another run"):
        run(path)


def test_a_stored_file_of_version_1_opens_whole(path):
    shutil.copy(Path(__file__).parent / "data" / "version_1.checkpoint", path)
    resumed = run(path, random_state=None)
    assert permutations_fitted() == 0
    assert_same(resumed, run())


def test_fingerprints_follow_content_and_not_identity():
    def search(high=1, cut=0):
        return RandomizedSearchCV(
            LogisticRegression(), {"C": loguniform(0.1, high)}, scoring=lambda m, X, y: cut
        )

    assert fingerprint(search()) == fingerprint(search().set_params(n_jobs=4))
    assert (
        len({fingerprint(search()), fingerprint(search(high=2)), fingerprint(search(cut=1))}) == 3
    )
    table = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", None]})
    assert fingerprint(table, X) == fingerprint(table.copy(), np.asfortranarray(X))
    assert fingerprint(table) != fingerprint(table.assign(b=["y", None]))


WIDTH = 1


def test_fingerprints_see_bound_objects_and_global_settings(monkeypatch):
    def first_columns(rows):
        return [row[:WIDTH] for row in rows]

    assert fingerprint(Centroids(1).fit) != fingerprint(Centroids(2).fit)
    before = fingerprint(first_columns)
    monkeypatch.setitem(globals(), "WIDTH", 2)
    assert fingerprint(first_columns) != before
