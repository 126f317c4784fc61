import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from sklearn_grouptest import audit_windows, sliding_windows
from sklearn_grouptest.exceptions import DesignWarning

WEEK = datetime.timedelta(days=7)


def recordings(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        [(s, v, t) for s in "abc" for v in range(2) for t in range(120) if rng.random() > 0.04],
        columns=["subject", "session", "time"],
    )
    label = np.cumsum(rng.random(len(frame)) < 0.15) % 3
    return frame.assign(label=label, u=rng.normal(size=len(frame)), v=np.arange(len(frame)))


def cut(frame, **options):
    keys = {"subjects": frame["subject"], "sessions": frame["session"], "times": frame["time"]}
    return sliding_windows(**{"X": frame[["u", "v"]], "y": frame["label"]} | keys | options)


def with_dates(frame):
    return frame.assign(time=pd.date_range("2024-03-01", periods=120, tz="Europe/Oslo")[frame.time])


@pytest.mark.parametrize(("length", "stride", "floor"), [(8, 2, 0.75), (5, 7, 0), (6, 1, 1)])
def test_equals_a_loop_on_shuffled_rows(length, stride, floor):
    frame = recordings(length)
    candidates = [
        stretch[at : at + length]
        for _, session in frame.groupby(["subject", "session"])
        for _, stretch in session.groupby((session.time.diff() > 1).cumsum())
        for at in range(0, len(stretch) - length + 1, stride)
    ]
    expected = [w for w in candidates if np.bincount(w.label).max() / length >= floor]
    shuffled = frame.sample(frac=1, random_state=0)
    windows = cut(shuffled, window_length=length, stride=stride, min_purity=floor)
    np.testing.assert_array_equal(windows.X, [w[["u", "v"]].values for w in expected])
    np.testing.assert_array_equal(np.concatenate(list(windows.batches(7))), windows.X)
    assert windows.y.tolist() == [np.bincount(w.label).argmax() for w in expected]
    assert windows.purity.tolist() == [np.bincount(w.label).max() / length for w in expected]
    assert windows.subjects.tolist() == [w.subject.iloc[0] for w in expected]
    assert shuffled.index[windows.last_rows].tolist() == [w.index[-1] for w in expected]
    elapsed = frame.time - frame.groupby(["subject", "session"]).time.transform("min")
    assert windows.starts.tolist() == [elapsed[w.index[0]] for w in expected]
    assert windows.eligibility["impure_windows"] == len(candidates) - len(expected)


def test_datetimes_across_a_clock_change_in_pandas_and_polars():
    frame = recordings(0)
    expected = cut(frame, window_length=7, stride=2)
    dated = with_dates(frame)
    naive_days = frame.assign(time=np.datetime64("2024-03-01") + frame.time.values)
    for table in [
        dated.convert_dtypes(),
        pl.DataFrame(dated.to_dict("list")),
        naive_days.assign(time=naive_days.time.dt.date),
    ]:
        windows = cut(table, window_length=WEEK, stride=pd.Timedelta(days=2))
        np.testing.assert_array_equal(windows.X, expected.X)
        np.testing.assert_array_equal(windows.starts, expected.starts)


def test_evenly_spaced_windows_are_a_read_only_view():
    X = np.arange(200.0).reshape(100, 2)
    windows = sliding_windows(X, subjects=np.repeat([1, 2], 50), window_length=10)
    assert windows.X.shape == (10, 10, 2)
    assert np.shares_memory(windows.X, X)
    assert X.flags.writeable
    assert not windows.X.flags.writeable


def test_histories_hold_the_seven_days_up_to_each_cutoff():
    frame = recordings(1)
    survey = frame.time % 10 == 9
    dated = with_dates(frame).assign(label=frame.label.where(survey))
    windows = cut(dated, window_length=WEEK, cutoffs=survey, max_gap=WEEK)
    assert windows.last_rows.tolist() == frame.index[survey].tolist()
    assert windows.y.tolist() == frame.label[survey].tolist()
    by_day = frame.set_index(["subject", "session", "time"]).u
    for history, row in zip(windows.X, frame[survey].itertuples(), strict=True):
        days = range(row.time - 6, row.time + 1)
        np.testing.assert_array_equal(history[:, 0], by_day[row.subject, row.session].reindex(days))
    assert np.isnan(windows.X).any()
    assert not np.isnan(cut(dated, window_length=WEEK, cutoffs=survey).X).any()


def test_a_subject_without_windows_is_named():
    with pytest.warns(DesignWarning, match="Subjects 'b' have no window"):
        sliding_windows(np.arange(12), subjects=["a"] * 10 + ["b"] * 2, window_length=5)


def test_a_duration_needs_one_sampling_rate():
    times = np.r_[np.arange(100) * 10, np.arange(50) * 4].astype("M8[s]")
    subjects, length = np.repeat([1, 2], [100, 50]), np.timedelta64(100, "s")
    with pytest.raises(ValueError, match="Resample to one rate"):
        sliding_windows(np.zeros(150), subjects=subjects, times=times, window_length=length)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: {"window_length": 500}, "No window of 500 samples fits"),
        (lambda f: {"window_length": 2.5}, "window_length, if it is no timedelta"),
        (lambda f: {"window_length": WEEK}, "times must be datetimes"),
        (lambda f: {"times": with_dates(f).time, "stride": WEEK / 2}, "3.5 sampling periods"),
        (lambda f: {"sessions": None}, r"same time: .* \('a', 0, "),
        (lambda f: {"times": None, "sessions": f.time // 10}, "not adjacent"),
        (lambda f: {"times": None, "max_gap": 2}, "max_gap needs times"),
        (lambda f: {"X": f}, "X must be numeric"),
        (lambda f: {"y": f.v % 2}, "the purest has 0.6"),
        (lambda f: {"y": f.label.where(f.v > 0)}, "y has missing values"),
        (lambda f: {"min_purity": 80}, "min_purity"),
        (lambda f: {"cutoffs": f.time}, "True or False"),
        (lambda f: {"cutoffs": f.time < 2}, "No cutoff"),
        (lambda f: {"cutoffs": f.time > 2, "stride": 2}, "only one"),
    ],
)
def test_refusals(change, message):
    frame = recordings(0)
    with pytest.raises(ValueError, match=message):
        cut(frame, **{"window_length": 5} | change(frame))


def test_wisdm_from_samples_to_an_audit(real_table):
    raw = real_table("wisdm_watch_raw_3_subjects.csv.gz").sample(frac=1, random_state=0)
    keys = {"subjects": raw.subject, "sessions": raw.activity, "times": raw.time_ns}
    arguments = {"X": raw[["x", "y", "z"]], "y": raw.activity, "window_length": 200, "stride": 50}
    published = real_table("wisdm_watch_predictions.csv.gz").query("subject <= 1602")
    unbroken = sliding_windows(**arguments, **keys, max_gap=1e9)
    assert unbroken.starts.tolist() == published.start.tolist()
    assert unbroken.y.tolist() == published.y_true.tolist()

    windows = sliding_windows(**arguments, **keys)
    assert windows.eligibility["gaps"] == 10
    features = windows.X.std(axis=1)
    predicted = cross_val_predict(
        LogisticRegression(tol=1e-2), features, windows.y, groups=windows.subjects, cv=GroupKFold(3)
    )
    audit = audit_windows(windows.y, predicted, **windows.keys, target="records")
    assert audit.estimate == pytest.approx(np.mean(predicted == windows.y))
    assert (audit.overlap, audit.n_sessions, audit.mean_purity) == (0.75, 54, 1)
