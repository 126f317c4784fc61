"""What a report leaves out."""

import hashlib
import hmac
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, PredefinedSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sklearn_grouptest as gt

X, Y, CODES = gt.datasets.make_cohort(18, n_windows=(3, 5), n_features=4, random_state=0)
IDS = np.array([f"anna{i:02}" for i in range(18)])
G = IDS[CODES]
KEY = "a secret of sufficient length"


def nested(estimator, y=Y, groups=G, **options):
    return gt.GroupedNestedCV(estimator, **{"cv": 3, "random_state": 0} | options).fit(X, y, groups)


def everything(*results, **options):
    study = gt.report(*results, **options)
    return str(study) + study.to_html() + study.to_json() + repr(pickle.dumps(study))


def keyed_hash(text, key=KEY):
    return hmac.new(key.encode(), text.encode(), hashlib.sha256).hexdigest()[:16]


def scaled(X, people=None, factor=1.0):
    return X * [factor, 1, 1, 1]


def accuracy(y_true, y_pred, people=None):
    return accuracy_score(y_true, y_pred)


class Harmonize(TransformerMixin, BaseEstimator):
    def __init__(self, reference=None, table=None):
        self.reference = reference
        self.table = table

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X


class LeaveSiteOut(GroupKFold):
    def __init__(self, site):
        super().__init__(2)
        self.site = site


@pytest.mark.parametrize(
    "table",
    [
        IDS,
        list(IDS[:2]),
        dict.fromkeys(IDS, 1),
        {"anna01"},
        pd.DataFrame({"id": IDS}),
        [[77701001]],
    ],
    ids=lambda table: type(table).__name__,
)
def test_ids_in_settings_splitters_and_chosen_values_stay_out(table):
    pipeline = Pipeline(
        [
            ("harmonize", Harmonize("oslo", table)),
            ("scale", FunctionTransformer(scaled, kw_args={"people": table})),
            ("model", RidgeClassifier()),
        ]
    )
    grid = {"harmonize__table": [table], "harmonize": [Harmonize("oslo", table)]}
    search = GridSearchCV(pipeline, grid, cv=LeaveSiteOut("oslo"))
    test = gt.SelectionAwarePermutationTest(
        search, cv=LeaveSiteOut("oslo"), n_permutations=1, compare_frozen=True, random_state=0
    )
    with pytest.warns(gt.exceptions.DesignWarning):
        test.fit(X, Y, G)
    stability = gt.partition_stability(search, X, Y, groups=G, cv=2, n_partitions=2, random_state=0)
    text = everything(test, test.engine_, test.frozen_, stability)
    assert "Harmonize(reference=<text>, table=<" in text
    assert not re.search("anna|oslo|77701001", text)


def test_ids_in_a_scorer_or_in_fixed_folds_stay_out():
    scoring = make_scorer(accuracy, people=list(IDS))
    text = everything(
        nested(RidgeClassifier(), scoring=scoring, cv=PredefinedSplit(CODES % 3 + 7770))
    )
    assert "make_scorer(accuracy" in text
    assert not re.search(r"anna|\b777[012]\b", text)


def test_a_known_id_is_masked_where_it_is_a_choice_or_ends_a_column_name():
    pipeline = make_pipeline(Harmonize(), RidgeClassifier())
    search = GridSearchCV(pipeline, {"harmonize__reference": ["anna01", "anna02"]}, cv=2)
    sites = np.array(["oslo", "rome"])[Y]
    frame = pd.DataFrame(X).assign(site_oslo=sites == "oslo").rename(columns=str)
    text = everything(nested(search), gt.check_leakage(frame, Y, groups=G, sites=sites))
    assert "site_<id>" in text
    assert not re.search("anna|oslo", text)


def test_withheld_candidates_are_still_counted_apart():
    grid = {"functiontransformer__kw_args": [{"factor": 0.0}, {"factor": 1.0}]}
    pipeline = make_pipeline(FunctionTransformer(scaled), RidgeClassifier())
    search = GridSearchCV(pipeline, grid, cv=2)
    stability = gt.partition_stability(search, X, Y, groups=G, cv=3, n_partitions=3, random_state=0)
    runs = [nested(search, random_state=seed) for seed in stability.seeds]
    factors = [[p[next(iter(grid))]["factor"] for p in run.fold_params_] for run in runs]
    assert sorted(stability.wins.values()) == sorted(np.bincount(np.ravel(factors).astype(int)))
    for run, chosen in zip(runs, factors, strict=True):
        assert len(set(run.tables()["folds"][next(iter(grid))])) == len(set(chosen))


def test_keyed_rows_match_an_independent_hmac_and_lose_the_order_of_the_ids():
    analysis = nested(RidgeClassifier())
    assert "participants" not in gt.report(analysis).sections[0].tables
    rows = gt.report(analysis, key=KEY).sections[0].tables["participants"]
    expected = dict(zip(map(keyed_hash, IDS), analysis.participant_predictions_, strict=True))
    assert dict(zip(rows["participant"], rows["prediction"], strict=True)) == expected
    assert rows["participant"] == sorted(expected) != list(expected)
    assert not re.search(f"anna|{KEY}", everything(analysis, key=KEY))
    other = gt.report(analysis, key=b"another secret, as bytes").sections[0].tables["participants"]
    assert not set(other["participant"]) & set(expected)


def test_an_id_has_one_hash_in_every_result_and_as_a_whole_float():
    analysis = nested(RidgeClassifier(), groups=CODES.astype(float))
    matching = gt.match_participants(CODES % 5, Y, groups=CODES)
    study = gt.report(analysis, gt.bootstrap_metrics(analysis, n_resamples=9), matching, key=KEY)
    first, second, pairs = (section.tables["participants"] for section in study.sections)
    assert first["participant"] == second["participant"]
    assert first["participant"] == sorted(keyed_hash(str(i)) for i in range(18))
    block = dict(zip(pairs["participant"], pairs["block"], strict=True))
    assert all(block[keyed_hash(str(a))] == block[keyed_hash(str(b))] for a, b in matching.pairs)
    assert list(dict.fromkeys(pairs["block"])) == list(range(len(matching.pairs)))


@pytest.mark.parametrize("key", ["", "secret", b"secret", 12345678901234567890])
def test_a_weak_key_is_refused_without_being_repeated(key):
    with pytest.raises(ValueError, match="at least 16 bytes") as error:
        gt.report(gt.adjust_pvalues([0.5]), key=key)
    assert not re.search(r"secret\b|12345", str(error.value))


@pytest.mark.parametrize("key", [None, KEY])
def test_neither_regression_targets_nor_folds_of_one_person_are_shown(key):
    search = GridSearchCV(Ridge(), {"alpha": [1.0, 100.0]}, cv=2)
    ages = 40.123456 + CODES
    analysis = nested(search, y=ages, scoring="neg_mean_absolute_error", cv=LeaveOneGroupOut())
    results = analysis, gt.bootstrap_metrics(analysis, n_resamples=9)
    assert not re.search(r"[45]\d\.123456", everything(*results, key=key))
    sections = gt.report(*results, key=key).sections
    assert "folds" not in sections[0].tables
    assert sum(sections[0].tables["choices"]["folds"]) == 18
    for section in sections if key else ():
        assert list(section.tables["participants"]) == ["participant", "n_rows", "prediction"]


def test_timestamps_stay_out():
    data = gt.datasets.make_window_predictions(n_windows=10, random_state=0)
    data["starts"] = np.datetime64("1987-03-01") + data["starts"].astype("timedelta64[s]")
    data["window_length"] = np.timedelta64(int(data["window_length"]), "s")
    windows = gt.sliding_windows(
        np.arange(9.0), subjects=None, times=pd.date_range("1987-03-01", periods=9), window_length=2
    )
    text = everything(gt.audit_windows(**data, target="subjects"), windows, key=KEY)
    assert "length 0:00:04" in text
    assert "1987-" not in text
