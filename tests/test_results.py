"""Every public result prints, escapes, hides ids, and gives tables that pandas and polars take."""

import datetime
import json
import pickle
import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold

import sklearn_grouptest as gt
from sklearn_grouptest._core.estimator import AnalysisEstimator
from sklearn_grouptest._core.summary import Result

MARKUP = "<script>alert(1)</script>"
KEY = "a secret of sufficient length"
N = 24
FIRST_DAY = datetime.datetime(1987, 3, 1)
#: How the i-th id is spelled, and a pattern that finds any of them.
IDS = {
    "text": (lambda i: f"anna{i:02}", r"anna\d"),
    "number": (lambda i: 77701000 + i, r"(?<![\d.])777010\d\d"),
    "tuple": (lambda i: ("oslo", 77701000 + i), r"oslo|(?<![\d.])777010\d\d"),
    "datetime": (lambda i: FIRST_DAY + datetime.timedelta(int(i)), r"1987-0|date\w*\(1987"),
    "datetime64[ns]": (
        lambda i: np.datetime64("1987-03-01", "ns") + np.timedelta64(i, "D"),
        r"1987-0|54\d{5}0{11}",
    ),
    "datetime64[s]": (
        lambda i: np.datetime64("1987-03-01", "s") + np.timedelta64(i, "D"),
        r"1987-0",
    ),
}


def spell(kind, numbers):
    ids = [IDS[kind][0](int(number)) for number in numbers]
    return np.array(ids) if kind.startswith("datetime64") else ids


@cache
def every_result(kind):
    """One of each kind of result, with markup in the labels and column names."""
    values, codes, people = gt.datasets.make_cohort(
        N, n_windows=(4, 6), n_features=4, random_state=0
    )
    values[-1] = values[0]
    X = pd.DataFrame(values, columns=[f"{MARKUP}{j}" for j in range(4)])
    y = np.array(["control", MARKUP])[codes]
    groups, sites = spell(kind, people), spell(kind, N + people % 3)
    search = GridSearchCV(RidgeClassifier(), {"alpha": [1.0, 100.0]}, cv=2, scoring="accuracy")
    settings = {"cv": 3, "random_state": 0}
    windows = gt.datasets.make_window_predictions(n_subjects=6, n_windows=24, random_state=0)
    for name in ("subjects", "sessions"):
        windows[name] = spell(kind, np.unique(windows[name], return_inverse=True)[1])
    for name in ("y_true", "pred_a", "pred_b"):
        windows[name] = [f"{MARKUP}{label}" for label in windows[name]]

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        test = gt.SelectionAwarePermutationTest(
            search, n_permutations=19, compare_frozen=True, **settings
        ).fit(X, y, groups, blocks=sites)
        other = gt.GroupedNestedCV(RidgeClassifier(), **settings).fit(X, y, groups)
        results = [
            test,
            test.frozen_,
            test.engine_,
            gt.GroupedNestedCV(search, **settings).fit(X, y, groups, split_groups=sites),
            gt.IdentityConfoundingTest(RidgeClassifier(), n_permutations=19, random_state=0).fit(
                X, y, groups
            ),
            gt.bootstrap_metrics(test, pos_label=MARKUP, n_resamples=50),
            gt.compare_estimators(test, other, n_resamples=50),
            gt.partition_stability(search, X, y, groups=groups, n_partitions=2, **settings),
            gt.estimate_power(
                RidgeClassifier(), n_participants=16, n_replicates=2, n_permutations=19, **settings
            ),
            gt.adjust_pvalues({MARKUP: test, "other": 0.2}),
            gt.match_participants(pd.Series(people % 7, name=MARKUP), y, groups=groups),
            gt.check_leakage(
                X.assign(**{MARKUP: codes}),
                y,
                groups=groups,
                sites=sites,
                cv=KFold(7),
                random_state=0,
            ),
            gt.check_leakage(X, y, groups=groups, random_state=0),
            gt.sliding_windows(values, y, subjects=groups, window_length=2),
            gt.audit_windows(**windows, target="records"),
            gt.audit_windows(**windows, target="sessions", method="bootstrap", random_state=0),
            gt.audit_window_targets(**windows),
            gt.audit_window_overlaps(**windows),
        ]
    return [*results, gt.report(*results, title=MARKUP), gt.report(*results, key=KEY)]


def subclasses(base):
    found = {kind for child in base.__subclasses__() for kind in (child, *subclasses(child))}
    return {kind for kind in found if kind.__module__.startswith("sklearn_grouptest.")}


def test_no_kind_of_result_is_left_out():
    # By name: delivering groups to an estimator makes a passing subclass that is named like it.
    covered = {type(result).__name__ for result in every_result("text")}
    assert covered == {kind.__name__ for kind in subclasses(Result) | subclasses(AnalysisEstimator)}


def test_results_print_and_escape_their_notebook_html():
    escaped = set()
    for result in every_result("text"):
        title, page = result.summary().title, result._repr_html_()
        assert str(result).startswith(title)
        assert len(str(result).splitlines()) > 1
        assert "<script" not in page
        assert ("&lt;script&gt;" in page) == (MARKUP in str(result)), title
        escaped |= {type(result).__name__} if MARKUP in str(result) else set()
    assert escaped >= {"GroupedNestedCV", "MetricEstimates", "Matching", "LeakageReport", "Report"}


@pytest.mark.parametrize("kind", IDS)
def test_summaries_and_reports_hold_no_ids(kind):
    pattern = re.compile(IDS[kind][1])
    results = every_result(kind)
    assert pattern.search(repr(results[0].tables()["participants"]))
    for result in results:
        shown = str(result) + result._repr_html_()
        if isinstance(result, gt.results.Report):
            shown += result.to_html() + result.to_json() + repr(pickle.dumps(result))
        assert not pattern.search(shown), type(result)


@pytest.mark.parametrize("kind", IDS)
def test_tables_go_straight_into_pandas_and_polars(kind):
    for result in every_result(kind):
        for name, table in result.tables().items():
            one, other = pd.DataFrame(table), pl.DataFrame(table)
            assert one.shape == other.shape, name
            assert list(one.columns) == other.columns == list(table)
            assert pl.Object not in other.dtypes, (type(result), name)


@pytest.mark.parametrize("kind", IDS)
def test_participant_tables_keep_their_ids(kind):
    everyone = spell(kind, range(N))
    expected = set(map(str, everyone)) if kind == "tuple" else set(pd.Series(everyone))
    tables = [result.tables().get("participants") for result in every_result(kind)]
    for table in filter(None, tables):
        assert set(pd.DataFrame(table)["participant"]) <= expected
        assert set(pl.DataFrame(table)["participant"]) <= expected
    assert sum(map(bool, tables)) == 6


def test_a_report_of_everything_is_strict_json_and_opens_again(tmp_path):
    def refuse(constant):
        raise AssertionError(constant)

    study = every_result("tuple")[-1]
    study.to_json(tmp_path / "study.json")
    json.loads((tmp_path / "study.json").read_text(), parse_constant=refuse)
    loaded = gt.load_report(tmp_path / "study.json")
    assert (loaded.sections, loaded.checklist) == (study.sections, study.checklist)
    assert (loaded.to_html(), str(loaded)) == (study.to_html(), str(study))
    for section in study.sections:
        assert section.values or section.kind == "EngineReport"
