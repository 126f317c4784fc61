import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.metrics import accuracy_score, f1_score, recall_score

from sklearn_grouptest import audit_window_overlaps, audit_window_targets, audit_windows
from sklearn_grouptest.datasets import make_window_predictions
from sklearn_grouptest.exceptions import DesignWarning

TARGETS = ["records", "sessions", "subjects"]
METRICS = ["accuracy", "macro_f1"]


@pytest.fixture(scope="module")
def data():
    return make_window_predictions(
        6,
        n_sessions=[1, 2, 3, 4, 2, 1],
        n_windows=np.arange(13) * 5 + 30,
        accuracy=(0.8, 0.7),
        n_classes=4,
        class_weights=[8, 4, 2, 1],
        random_state=0,
    )


def take(data, rows):
    return {name: value[rows] if np.ndim(value) else value for name, value in data.items()}


def score(data, model, metric, weights=None):
    if metric == "accuracy":
        return accuracy_score(data["y_true"], data[model], sample_weight=weights)
    options = {"labels": range(4), "average": "macro", "zero_division": 0}
    return f1_score(data["y_true"], data[model], sample_weight=weights, **options)


def gap(data, metric, weights=None):
    return score(data, "pred_a", metric, weights) - score(data, "pred_b", metric, weights)


def session_weights(data):
    return 1 / pd.DataFrame(data).groupby(["subjects", "sessions"]).starts.transform("size").values


@pytest.mark.parametrize("metric", METRICS)
def test_subjects_is_scipys_paired_t(data, metric):
    a, b = (
        [score(take(data, data["subjects"] == s), model, metric) for s in range(6)]
        for model in ["pred_a", "pred_b"]
    )
    expected = stats.ttest_rel(a, b)
    audit = audit_windows(**data, target="subjects", metric=metric, confidence_level=0.9)
    assert audit.pvalue == pytest.approx(expected.pvalue)
    assert audit.interval == pytest.approx(tuple(expected.confidence_interval(0.9)))
    np.testing.assert_allclose(audit.participants["score_b"], b)

    single = audit_windows(**data | {"pred_b": None}, target="subjects", metric=metric)
    assert single.interval == pytest.approx(tuple(stats.ttest_1samp(a, 0).confidence_interval()))
    assert single.pvalue is single.difference is None


def test_sandwich_is_statsmodels_clustered_t(data):
    frame = pd.DataFrame(data).eval("d = 1 * (pred_a == y_true) - 1 * (pred_b == y_true)")
    means = frame.groupby(["subjects", "sessions"], as_index=False).d.mean()
    fit = sm.OLS(means.d.values, np.ones(13)).fit(
        cov_type="cluster", cov_kwds={"groups": means.subjects.values}, use_t=True
    )
    audit = audit_windows(**data, target="sessions", method="sandwich")
    assert audit.interval == pytest.approx(tuple(fit.conf_int()[0]))
    assert audit.pvalue == pytest.approx(fit.pvalues[0])


@pytest.mark.parametrize("metric", METRICS)
def test_jackknife_equals_a_loop(data, metric):
    weights = session_weights(data)
    whole = gap(data, metric, weights)
    left_out = np.array([gap(data, metric, weights * (data["subjects"] != s)) for s in range(6)])
    audit = audit_windows(**data, target="sessions", metric=metric)
    assert audit.difference == pytest.approx(whole)
    assert audit.standard_error**2 == pytest.approx(5 / 6 * np.sum((left_out - whole) ** 2))


@pytest.mark.parametrize("metric", METRICS)
def test_records_equals_numerical_influence_and_a_loop(data, metric):
    data = take(data, np.random.default_rng(0).random(len(data["starts"])) < 0.8)
    frame = pd.DataFrame(data)
    n, base = len(frame), gap(data, metric)
    for rows in frame.groupby(["y_true", "pred_a", "pred_b"]).indices.values():
        nudged = 1 + 1e-4 * (np.arange(n) == rows[0])
        frame.loc[rows, "influence"] = (gap(data, metric, nudged) - base) / 1e-4
    variance = 0
    for _, session in frame.groupby(["subjects", "sessions"]):
        centred, starts = (
            (session.influence - session.influence.mean()).values,
            session.starts.values,
        )
        variance += centred @ np.maximum(0, 1 - abs(starts[:, None] - starts) / 7) @ centred
    audit = audit_windows(**data, target="records", metric=metric, method="bartlett")
    assert audit.bandwidth == 6
    assert audit.n_gaps > 0
    expected = stats.norm.interval(0.95, base, np.sqrt(variance))
    assert audit.interval == pytest.approx(expected, rel=1e-4)
    naive = stats.norm.interval(0.95, base, frame.influence.std() * np.sqrt(n))
    assert audit.naive_interval == pytest.approx(naive, rel=1e-4)


@pytest.mark.parametrize(("target", "method"), [("records", "bartlett"), ("sessions", "sandwich")])
def test_bootstrap_agrees_with_the_influence_function(target, method):
    data = make_window_predictions(30, n_sessions=2, n_classes=3, random_state=1)
    data |= {"target": target, "metric": "macro_f1"}
    first, second = (
        audit_windows(**data, method="bootstrap", n_resamples=999, random_state=0) for _ in range(2)
    )
    reference = audit_windows(**data, method=method)
    assert first.interval == second.interval
    assert first.standard_error == pytest.approx(reference.standard_error, rel=0.1)
    assert first.pvalue == pytest.approx(reference.pvalue, abs=0.1)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("metric", METRICS)
def test_invariances(data, target, metric):
    options = {"target": target, "metric": metric}
    audit = audit_windows(**data, **options)
    assert audit.classes["contribution"].sum() == pytest.approx(audit.difference)
    assert audit.score_a - audit.score_b == pytest.approx(audit.difference)
    assert (audit.pvalue < 0.05) == (audit.interval[0] > 0)
    for table in audit.tables().values():
        assert pd.DataFrame(table).shape == pl.DataFrame(table).shape

    swapped = data | {"pred_a": data["pred_b"], "pred_b": data["pred_a"]}
    low, high = audit_windows(**swapped, **options).interval
    assert (-high, -low) == pytest.approx(audit.interval)

    frame = pd.DataFrame(data).drop(columns="window_length").sample(frac=1, random_state=0)
    texts = frame.columns.drop("starts")
    frame[texts] = "id-" + frame[texts].astype(str)
    seconds = frame.starts * 0.1
    dates = pd.Timestamp("2024-03-31 01:59:58", tz="Europe/Oslo") + frame.starts * pd.Timedelta(
        "1s"
    )
    dated = frame.assign(starts=dates)
    in_polars = pl.DataFrame({name: dated[name].tolist() for name in dated})
    for columns, length in [
        (dict(frame.assign(starts=seconds)), 0.4),
        (dict(dated.astype({"subjects": "category"})), pd.Timedelta("4s")),
        (dated.to_dict("list"), np.timedelta64(4, "s")),
        (in_polars.to_dict(), datetime.timedelta(seconds=4)),
    ]:
        other = audit_windows(**columns, window_length=length, **options)
        assert other.interval == pytest.approx(audit.interval)
        assert other.overlap == 0.75
    private = data | {"subjects": np.char.add("secret", data["subjects"].astype(str))}
    assert "secret" not in repr(audit_windows(**private, **options))


def test_class_scores_are_recall_and_f1(data):
    for metric, function in [("accuracy", recall_score), ("macro_f1", f1_score)]:
        expected = function(
            data["y_true"], data["pred_a"], average=None, sample_weight=session_weights(data)
        )
        audit = audit_windows(**data, target="sessions", metric=metric)
        np.testing.assert_allclose(audit.classes["score_a"], expected)


@pytest.mark.parametrize("target", TARGETS)
def test_no_variation(data, target):
    same = audit_windows(**data | {"pred_b": data["pred_a"]}, target=target)
    assert (same.difference, same.pvalue) == (0, 1)
    assert "disagree on only 0" in " ".join(same.notes)
    with pytest.raises(ValueError, match="does not vary"):
        audit_windows(**data | {"pred_a": data["y_true"], "pred_b": None}, target=target)


def test_persistent_errors_are_flagged():
    data = make_window_predictions(n_windows=20, random_state=0)
    data["pred_a"] = np.where(data["starts"] < 10, data["y_true"], 1 - data["y_true"])
    with pytest.warns(DesignWarning, match="persist"):
        audit_windows(**data, target="records")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"target": "people"}, "target='people'"),
        (lambda d: {"target": "subjects", "method": "bartlett"}, "For target='subjects', method"),
        (lambda d: {"bandwidth": 3}, "bandwidth applies only"),
        (lambda d: {"sessions": None}, r"duplicate windows at .* \(1, 0, 0\)"),
        (lambda d: {"folds": d["sessions"]}, "Subjects 1, 2, 3, 4 are in several test folds"),
        (lambda d: {"window_length": 0}, "positive"),
        (lambda d: {"window_length": 4000}, "units of starts"),
        (lambda d: {"window_length": datetime.timedelta(1)}, "starts are numbers"),
        (lambda d: {"starts": d["starts"].astype("M8[s]")}, "starts are datetimes"),
        (lambda d: {"starts": d["starts"].astype(str)}, "Parse text"),
        (lambda d: {"starts": np.r_[np.nan, d["starts"][1:]]}, "missing or infinite"),
        (lambda d: {"pred_a": d["pred_a"] * 0.3}, "scores"),
        (lambda d: {"pred_b": d["pred_b"].astype(str)}, "no class in common"),
        (lambda d: {"pred_b": d["pred_b"][1:]}, "differ in length"),
        (lambda d: {"purity": d["starts"] + 80}, "purity"),
        (lambda d: take(d, d["subjects"] == 3) | {"target": "subjects"}, "only one subject"),
        (lambda d: take(d, d["sessions"] == 0) | {"target": "sessions"}, "repeated sessions"),
    ],
)
def test_refusals(data, change, message):
    with pytest.raises(ValueError, match=message):
        audit_windows(**data | {"target": "records"} | change(data))


def test_target_table_equals_single_audits(data):
    result = audit_window_targets(**data)
    assert len(result.audits) == 6
    for row in pd.DataFrame(result.table).itertuples():
        audit = audit_windows(**data, target=row.target, metric=row.metric)
        assert (row.low, row.high) == audit.interval
    alone = audit_window_targets(**take(data, data["subjects"] == 3) | {"pred_b": None})
    assert {target for _, target in alone.audits} == {"records"}
    assert "only one" in alone.refusals["accuracy", "subjects"]
    assert "not estimable" in repr(alone)


def test_overlap_table_equals_audits_of_thinned_windows(data):
    result = audit_window_overlaps(**data)
    audits = [
        audit_windows(**take(data, data["starts"] % k == 0), target="records") for k in (4, 2, 1)
    ]
    assert [audit.interval for audit in result.audits] == [audit.interval for audit in audits]
    growth = (audits[0].standard_error / audits[2].standard_error) ** 2
    assert result.table["information_growth"][2] == pytest.approx(growth)
    assert audit_window_overlaps(**data, overlaps=[0.75, 0.25]).table["overlap"] == [0.25, 0.75]
    with pytest.raises(ValueError, match=r"Choose from 0\.75, 0\.5, 0\.25, 0\.0"):
        audit_window_overlaps(**data, overlaps=[0.6])
    with pytest.raises(ValueError, match="do not overlap"):
        audit_window_overlaps(**take(data, data["starts"] % 4 == 0))


def test_clock_jitter_changes_no_geometry(data):
    jitter = np.random.default_rng(0).normal(0, 0.005, len(data["starts"]))
    exact = audit_window_overlaps(**data).table
    found = audit_window_overlaps(**data | {"starts": data["starts"] + jitter + 1.7e9}).table
    assert found["n_windows"] == exact["n_windows"]
    np.testing.assert_allclose(found["width"], exact["width"], rtol=0.01)


def test_default_holds_its_level_where_the_naive_interval_fails():
    audits = [
        audit_windows(**make_window_predictions(8, random_state=seed), target="records")
        for seed in range(400)
    ]
    low, high = stats.binom.interval(0.999, 400, 0.05)
    assert low <= sum(audit.pvalue < 0.05 for audit in audits) <= high
    assert sum(audit.naive_pvalue < 0.05 for audit in audits) > high
    for audit in audits:
        assert audit.conclusions_differ == ((audit.pvalue < 0.05) != (audit.naive_pvalue < 0.05))
