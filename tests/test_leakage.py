import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    StratifiedGroupKFold,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier

from sklearn_grouptest import StratifiedParticipantKFold, check_leakage
from sklearn_grouptest._stats.design_effect import effective_sample_size


def cohort(seed=0, n=40, width=12, effect=0.6):
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(n), rng.integers(8, 31, n))
    y = codes % 2
    X = rng.normal(size=(n, width))[codes] + 0.6 * rng.normal(size=(len(codes), width))
    X[:, :4] += effect * y[:, None]
    return X, y, np.array([f"person{code:03}" for code in codes])


def found(report):
    return {finding.check: finding for finding in report.findings}


def test_clean_cohorts_raise_no_more_than_chance_alarms():
    reports = [
        check_leakage(X, y, groups=g, cv=StratifiedGroupKFold(3))
        for X, y, g in (cohort(seed, width=1 + seed % 12) for seed in range(36))
    ]
    checks = [check for report in reports for check in found(report)]
    assert set(checks) <= {"label_and_row_count"}
    assert len(checks) <= 2
    assert reports[0].skipped["sites_on_both_sides"] == "needs sites"
    assert "duplicate_rows" in reports[0].passed


@pytest.mark.parametrize(
    "distort", [np.round, np.exp, lambda X: X > 0, lambda X: np.maximum(X - 1, 0), np.zeros_like]
)
@pytest.mark.parametrize("width", [2, 4, 12])
def test_coarse_and_skewed_features_are_not_called_copies(distort, width):
    X, y, g = cohort(n=200, width=width)
    report = check_leakage(distort(X), y, groups=g)
    assert {"duplicate_rows", "near_duplicate_rows"} <= set(report.passed)


def test_shared_participants_and_sites_match_a_plain_loop():
    X, y, g = cohort()
    site = np.where(g < "person020", "north_clinic", "south_clinic")
    splits = list(KFold(4).split(X))
    report = check_leakage(X, y, groups=g, cv=iter(splits), sites=site)
    tables = report.tables()
    for column, name, ids in (("participant", "participants", g), ("site", "sites", site)):
        expected = set().union(*(set(ids[a]) & set(ids[b]) for a, b in splits))
        assert set(tables[f"{name}_on_both_sides"][column]) == expected
    assert report.findings[0].severity == "error"
    assert "person0" not in str(report) + report._repr_html_()
    assert "clinic" not in str(report)
    by_site = LeaveOneGroupOut().split(X, y, site)
    assert check_leakage(X, y, groups=g, cv=by_site, sites=site).ok


@pytest.mark.parametrize("width", [5, 12, 100])
@pytest.mark.parametrize("noise", [0, 1e-9, 1e-3])
def test_copies_are_found_with_their_source(width, noise):
    X, y, g = cohort(width=width)
    X[[500, 600]] = X[[3, 40]] + noise * np.random.default_rng(1).normal(size=(2, width))
    X[11] = X[10] if g[11] == g[10] else X[12]
    findings = found(check_leakage(X, y, groups=g))
    check = "near_duplicate_rows" if noise else "duplicate_rows"
    assert list(findings) == [check]
    assert findings[check].examples["row"].tolist() == [500, 600]
    assert findings[check].examples["other_row"].tolist() == [3, 40]


def test_a_participant_entered_twice_with_rounding():
    X, y, g = cohort()
    own = g == g[0]
    X, y, g = np.vstack([X, X[own].round(2)]), np.r_[y, y[own]], np.r_[g, ["again"] * own.sum()]
    table = check_leakage(X, y, groups=g).tables()["near_duplicate_rows"]
    assert table["other_row"].tolist() == np.flatnonzero(own).tolist()


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist]
)
def test_containers_agree(convert):
    X, y, g = cohort()
    X[500] = X[3]
    X[::7, 2] = np.nan
    plain, other = (check_leakage(data, y, groups=g) for data in (X, convert(X)))
    assert list(found(other)) == ["duplicate_rows"]
    assert other.effective_sample_size == plain.effective_sample_size


@pytest.mark.parametrize("unit", ["samples", "seconds", "dates", "zoned"])
def test_overlapping_windows_match_every_pair(unit):
    X, y, g = cohort(n=6)
    rng = np.random.default_rng(0)
    start, session = rng.integers(0, 60, len(y)), rng.integers(0, 2, len(y))
    train, test = next(KFold(3, shuffle=True, random_state=0).split(X))
    same = (g[test, None] == g[train]) & (session[test, None] == session[train])
    expected = test[(same & (abs(start[test, None] - start[train]) < 4)).any(axis=1)]
    starts, length = {
        "samples": (start, 4),
        "seconds": (start * 0.1, 0.4),
        "dates": (pd.Timestamp("2020-01-01") + pd.to_timedelta(start, "D"), pd.Timedelta("4D")),
        "zoned": (pd.to_datetime(start, unit="h", utc=True), pd.Timedelta("4h")),
    }[unit]
    report = check_leakage(
        X, y, groups=g, cv=[(train, test)], sessions=session, starts=starts, window_length=length
    )
    assert 0 < len(expected) < len(test)
    assert report.tables()["overlapping_windows"]["row"].tolist() == expected.tolist()
    grouped = check_leakage(X, y, groups=g, cv=GroupKFold(2), starts=starts, window_length=length)
    assert "overlapping_windows" in grouped.passed


def test_a_class_missing_from_training_is_worse_than_from_testing():
    X, y, g = cohort(n=10)
    for labels, severity in ((y, "warning"), (g == g[0], "error")):
        report = check_leakage(X, labels, groups=g, cv=LeaveOneGroupOut())
        assert found(report)["folds_lacking_a_class"].severity == severity


def test_giveaways_by_value_gap_and_category():
    X, y, g = cohort()
    code = np.unique(g, return_inverse=True)[1]
    frame = pd.DataFrame(X).assign(
        dose=X[:, 0] - 20 * y,
        follow_up=pd.array(np.where(y, X[:, 5], np.nan), dtype="Float64"),
        ward=pd.Categorical(np.array(list("abcd"))[code % 4]),
        harmless=np.array(list("abc"))[code % 3],
        name=g,
    )
    table = check_leakage(frame, y, groups=g).tables()["giveaway_features"]
    assert table["feature"] == ["dose", "follow_up", "ward"]
    assert table["through"] == ["values", "gaps", "categories"]
    target = np.random.default_rng(0).normal(size=40)[code]
    table = check_leakage(np.c_[X, np.exp(target)], target, groups=g).tables()["giveaway_features"]
    assert table["feature"] == ["x12"]


def test_few_participants_separate_by_chance_without_an_alarm():
    X, y, g = cohort(n=6, width=300, effect=0)
    assert "giveaway_features" in check_leakage(X, y, groups=g).passed


def test_confounding_with_site_and_length():
    X, y, g = cohort(n=60)
    code = np.unique(g, return_inverse=True)[1]
    site = np.where(code < 50, y, 1 - y)
    assert list(found(check_leakage(X, y, groups=g, sites=site))) == ["label_and_site"]
    assert check_leakage(X, y, groups=g, sites=code % 3).ok
    keep = (y == 0) | (np.arange(len(y)) % 3 == 0)
    assert list(found(check_leakage(X[keep], y[keep], groups=g[keep]))) == ["label_and_row_count"]


def test_labels_that_vary_within_participants_skip_the_confounders():
    X, y, g = cohort()
    activity = np.arange(len(y)) % 3
    report = check_leakage(np.c_[X, activity], activity, groups=g)
    assert list(found(report)) == ["giveaway_features"]
    assert report.skipped["label_and_row_count"] == "needs one label per participant"


def test_effective_sample_size():
    assert effective_sample_size(600, 30, 0.6) == pytest.approx(48.4, abs=0.05)
    X, y, g = cohort(n=400, effect=0)
    report = check_leakage(X, y, groups=g)
    assert report.intraclass_correlation == pytest.approx(1 / 1.36, abs=0.02)
    assert 400 < report.effective_sample_size < 600


def test_updrs_is_the_only_giveaway_in_the_speech_data(real_table):
    table = real_table("parkinson_speech.csv")
    X = table.drop(columns=["subject_id", "class_info"])
    report = check_leakage(X, table.class_info, groups=table.subject_id)
    assert report.tables()["giveaway_features"]["feature"] == ["UPDRS"]
    assert "UPDRS" in str(report)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cv": 5}, "Pass the splitter"),
        ({"cv": []}, "no splits"),
        ({"cv": [([0], [10**6])]}, "row positions"),
        ({"window_length": 3}, "both starts and window_length"),
        ({"sites": [1, 2]}, "differ in length"),
        ({"groups": None}, "groups is missing"),
    ],
)
def test_refusals(arguments, message):
    X, y, g = cohort(n=6)
    with pytest.raises(ValueError, match=message):
        check_leakage(X, y, **{"groups": g, **arguments})


def test_a_model_that_recognizes_people_scores_only_record_wise():
    X, y, g = cohort(effect=0)
    model = KNeighborsClassifier()
    report = check_leakage(X, y, groups=g, estimator=model, random_state=0)
    cv = StratifiedParticipantKFold(random_state=0)
    held_out = cross_val_predict(model, X, y, groups=g, cv=cv, method="predict_proba")[:, 1]
    assert report.grouped_score == pytest.approx(roc_auc_score(y, held_out))
    assert report.grouped_score < 0.7 < 0.95 < report.record_wise_score
    assert "Record-wise roc_auc" in str(report)
