import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_grouptest import audit_windows, join_predictions
from sklearn_grouptest.datasets import make_window_predictions

DATA = make_window_predictions(4, n_windows=20, n_classes=3, random_state=0)


def table(model):
    names = {"subjects": "subject", "sessions": "session", "starts": "start", model: "prediction"}
    frame = pd.DataFrame(DATA).rename(columns=names)
    return frame.assign(stop=frame.start + 4, fold=frame.subject % 2)


def first_row(frame, **values):
    for column, value in values.items():
        frame.loc[0, column] = value
    return frame


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, dict])
def test_any_row_order(convert):
    a, b = (
        convert(table(model).sample(frac=1, random_state=seed).to_dict("list"))
        for seed, model in enumerate(["pred_a", "pred_b"])
    )
    joined = join_predictions(a, b)
    for name, expected in DATA.items():
        np.testing.assert_array_equal(joined[name], expected)
    np.testing.assert_array_equal(joined["folds"], DATA["subjects"] % 2)


def test_other_names_and_datetimes():
    frame = table("pred_a").query("session == 0").drop(columns=["session", "fold"])
    frame = frame.assign(start=frame.start.astype("M8[s]"), stop=frame.stop.astype("M8[s]"))
    frame = frame.rename(columns={"subject": "patient"})
    joined = join_predictions(
        frame,
        frame[::-1],
        predictions=("prediction", "pred_b"),
        columns={"subject": "patient", "session": None},
    )
    np.testing.assert_array_equal(joined["pred_b"], frame.pred_b)
    assert audit_windows(**joined, target="subjects").window_length == pd.Timedelta("4s")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(index=5), r"table_b is missing windows at .* \(0, 0, 5\)"),
        (lambda t: first_row(t, start=-1), "table_a is missing .* table_b is missing"),
        (lambda t: pd.concat([t, t[21:22]]), r"table_b has duplicate .* \(0, 1, 1\)"),
        (lambda t: first_row(t, y_true=9), r"disagree on y_true at .* \(0, 0, 0\)"),
        (lambda t: first_row(t, stop=9), "disagree on stop"),
        (lambda t: t.assign(fold=1 - t.fold), "disagree on fold"),
        (lambda t: t.astype({"subject": str}), "ambiguous"),
        (lambda t: t.astype({"start": "M8[s]"}), "one type"),
        (lambda t: t.drop(columns="stop"), "table_b has no column 'stop'"),
        (lambda t: t.to_numpy(), "data frame"),
    ],
)
def test_tables_that_differ_are_refused(spoil, message):
    with pytest.raises(ValueError, match=message):
        join_predictions(table("pred_a"), spoil(table("pred_b")))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"stop": 0}, r"Invalid boundaries at .* \(0, 0, 0\)"),
        ({"stop": 2}, "is 2 at the first, and usually 4"),
        ({"fold": 1}, "Subjects 0 are in several test folds"),
    ],
)
def test_faults_in_both_tables_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        join_predictions(first_row(table("pred_a"), **values), first_row(table("pred_b"), **values))


def test_wisdm(real_table):
    frame = real_table("wisdm_watch_predictions.csv.gz")
    data = join_predictions(frame, frame[::-1], predictions=("forest", "logistic"))
    assert audit_windows(**data, target="records").difference == pytest.approx(0.013706, abs=5e-7)
    for target, method, expected in [
        ("sessions", "sandwich", (0.014123, 0.001210, 0.027037)),
        ("subjects", "auto", (0.013900, 0.001019, 0.026781)),
    ]:
        audit = audit_windows(**data, target=target, method=method)
        assert (audit.difference, *audit.interval) == pytest.approx(expected, abs=5e-7)
        assert (audit.n_subjects, audit.n_sessions) == (46, 817)
