"""What a report says about what was run."""

import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline

import sklearn_grouptest as gt
from sklearn_grouptest._report.null_plot import null_plot
from sklearn_grouptest._report.parts import NullDistribution
from sklearn_grouptest.exceptions import LeakageWarning

X, Y, G = gt.datasets.make_cohort(24, effect=0, n_windows=(3, 6), n_features=4, random_state=0)


def search(**options):
    return GridSearchCV(RidgeClassifier(), {"alpha": [1.0, 100.0]}, **{"cv": 2} | options)


def nested(estimator, y=Y, **options):
    options = {"cv": 3, "random_state": 0, "refit": False} | options
    return gt.GroupedNestedCV(estimator, **options).fit(X, y, G)


def permutation_test(estimator=None, fit=None, **options):
    options = {"cv": 3, "n_permutations": 19, "random_state": 0} | options
    test = gt.SelectionAwarePermutationTest(estimator or RidgeClassifier(), **options)
    return test.fit(**{"X": X, "y": Y, "groups": G} | (fit or {}))


def methods(*results):
    return " ".join(gt.report(*results).methods)


def test_the_figures_are_those_of_the_test():
    test = permutation_test(search(scoring=gt.participant_scorer()), random_state=5)
    study = gt.report(test)
    (section,) = study.sections
    assert section.values["pvalue"] == test.pvalue_
    assert section.values["pvalue_interval"] == list(test.pvalue_interval_)
    assert section.nulls == [
        NullDistribution("roc_auc", test.score_, test.null_scores_.tolist(), [])
    ]
    chosen = [str(params["alpha"]) for params in test.nested_cv_.fold_params_]
    assert (section.tables["folds"]["alpha"], section.seed) == (chosen, 5)
    for words in (
        f"{len(X)} rows from 24 participants",
        "3 outer folds, holding out whole participants",
        "2 candidates by roc_auc of each participant's mean prediction, in 2 participant-level",
        "19 random permutations",
        f"p = {test.pvalue_:g} (95% Monte Carlo",
    ):
        assert words in study.methods[0]
    assert not study.concerns
    assert "does not show a cause" in " ".join(study.limits)
    assert "no evidence that the effect is absent" in " ".join(study.limits)


def test_best_score_is_not_passed_off_as_the_nested_score():
    test = permutation_test(search(scoring="roc_auc"), selection="best_score")
    study = gt.report(test)
    assert f"best inner score on all participants ({test.score_:.4g})" in study.methods[0]
    assert f"it came to {test.nested_cv_.score_:.4g}" in study.methods[0]
    assert "roc_auc of rows" in study.methods[0]
    assert study.checklist[7].status == "concern"
    assert study.sections[0].nulls[0].frozen_scores == test.frozen_.null_scores.tolist()


def test_blocks_exact_tests_and_early_stops_are_named():
    assert "within each of 2 blocks" in methods(permutation_test(fit={"blocks": G % 2}))
    stopped = permutation_test(n_permutations=199, stop_after=2)
    assert f"stopped early, after {stopped.n_permutations_} of at most 199, when 2" in (
        methods(stopped)
    )
    assert "was not met" in methods(permutation_test(stop_after=50))
    few = {"X": X[G < 8], "y": G[G < 8] % 2, "groups": G[G < 8]}
    text = methods(permutation_test(fit=few, cv=2, n_permutations=99))
    assert "All 70 distinct labellings" in text
    assert "Monte Carlo" not in text


def test_a_test_of_sessions_is_not_called_one_between_participants():
    session = np.arange(len(G)) % 2
    fit = {"y": session, "sessions": session}
    text = methods(permutation_test(fit=fit, permute="sessions", aggregate=None))
    assert "whole sessions exchange their labels within each participant" in text
    assert "varied within participants" in text
    assert "between participants" not in text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "all folds together"),
        ({"pooling": "rank"}, "ranked within each fold"),
        ({"pooling": "fold_mean"}, "averaged over the folds"),
        ({"aggregate": None}, "roc_auc of rows, pooled"),
        ({"aggregate": "median"}, "median prediction"),
        ({"cv": gt.RepeatedStratifiedParticipantKFold(3, n_repeats=2)}, "2 repeats of 3 outer"),
        ({"cv": gt.StratifiedParticipantShuffleSplit(1, test_size=0.25)}, "Only 6 of the"),
        ({"cv": list(GroupKFold(3).split(X, Y, G))}, "a fixed list of splits"),
    ],
)
def test_the_design_is_the_one_that_ran(options, words):
    assert words in methods(nested(RidgeClassifier(), **options))


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (search(cv=KFold(2)), "inner folds of rows"),
        (CalibratedClassifierCV(RidgeClassifier(), cv=StratifiedKFold(2)), "inner folds of rows"),
        (SGDClassifier(early_stopping=True), "a split of rows that takes no groups"),
        (FrozenEstimator(RidgeClassifier().fit(X, Y)), "was fitted beforehand"),
        (
            GridSearchCV(
                CalibratedClassifierCV(RidgeClassifier()), {"cv": [StratifiedKFold(2)]}, cv=KFold(2)
            ),
            "a search may have replaced",
        ),
    ],
)
def test_splits_that_were_warned_about_are_not_called_participant_level(estimator, words):
    with pytest.warns(LeakageWarning) as caught:
        study = gt.report(nested(estimator))
    assert words in study.methods[0]
    assert "participant-level" not in study.to_json()
    assert "fitted anew" not in study.methods[0]
    warned = {str(one.message) for one in caught if one.category is LeakageWarning}
    assert set(study.checklist[4].concerns) == warned


class RowSplitter:
    def get_n_splits(self, X=None, y=None, groups=None):
        return 2

    def split(self, X, y=None, groups=None):
        return StratifiedKFold(2, shuffle=True, random_state=0).split(X, y)


class CountsOnly(ClassifierMixin, BaseEstimator):
    def __init__(self, cv=2):
        self.cv = cv

    def fit(self, X, y):
        self.model_ = search(cv=KFold(int(self.cv))).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def decision_function(self, X):
        return self.model_.decision_function(X)


@pytest.mark.filterwarnings("ignore::sklearn_grouptest.exceptions.LeakageWarning")
@pytest.mark.parametrize("estimator", [search(cv=RowSplitter()), CountsOnly()])
def test_splits_that_cannot_be_seen_are_not_vouched_for(estimator):
    text = methods(nested(estimator))
    assert "not checked to keep participants apart" in text
    assert "participant-level" not in text


def test_later_changes_to_parameters_or_software_do_not_reach_the_report(monkeypatch):
    test = permutation_test(search())
    results = test, gt.bootstrap_metrics(test, n_resamples=20)
    before, version = gt.report(*results).to_json(), np.__version__
    test.set_params(selection="best_score", cv=9, stop_after=1, estimator__cv=KFold(4))
    stored = pickle.dumps(results)
    monkeypatch.setattr(np, "__version__", "99")
    later = gt.report(*pickle.loads(stored))
    assert later.to_json() == before
    assert [section.versions["numpy"] for section in later.sections] == [version, version]


def test_the_seed_of_a_window_bootstrap_repeats_it():
    data = gt.datasets.make_window_predictions(n_windows=10, random_state=0)
    options = {"target": "sessions", "method": "bootstrap", "n_resamples": 99}
    (section,) = gt.report(gt.audit_windows(**data, **options)).sections
    again = gt.audit_windows(**data, **options, random_state=section.seed)
    assert list(again.interval) == section.values["interval"]


def test_the_checklist_leaves_open_what_no_result_answers():
    analysis = nested(make_pipeline(SelectKBest(k=2), RidgeClassifier()))
    items = gt.report(analysis).checklist
    assert [item.number for item in items] == list(range(1, 15))
    assert [item.number for item in items if item.status == "open"] == [9, 12, 13]
    assert [item.number for item in items if item.status == "filled"] == [3, 4]
    assert "SelectKBest" in items[6].known[0]
    counts = [
        np.bincount(analysis.participant_labels_[np.unique(G[t])]) for _, t in analysis.folds_
    ]
    low, high = np.min(counts, axis=0), np.max(counts, axis=0)
    assert f"{low[0]} to {high[0]} of class 0" in items[3].known[0]
    assert gt.report(analysis, gt.bootstrap_metrics(analysis, n_resamples=20)).checklist[11].known
    regression = nested(Ridge(), y=G * 0.37, scoring="r2")
    assert "continuous" in gt.report(regression).checklist[3].known[0]


def test_leakage_findings_are_concerns():
    leakage = gt.check_leakage(X, Y, groups=G, cv=KFold(3, shuffle=True, random_state=0))
    study = gt.report(leakage)
    assert study.concerns == [finding.message for finding in leakage.findings] != []
    assert study.sections[0].values["findings"] == {"participants_on_both_sides": "error"}


def test_several_tests_are_told_apart_and_their_multiplicity_is_stated():
    tests = {"Wrist": permutation_test(), "Phone": permutation_test(random_state=1)}
    study = gt.report(tests)
    assert [text.partition(":")[0] for text in study.methods] == ["Wrist", "Phone"]
    assert "not adjusted" in study.limits[-1]
    assert "not adjusted" not in str(gt.report(tests, gt.adjust_pvalues(tests)))
    assert gt.report(*tests.values()).sections[1].title.startswith("Result 2: ")


@pytest.mark.parametrize("seed", range(20))
def test_the_histogram_counts_what_the_pvalue_counts(seed):
    rng = np.random.default_rng(seed)
    unit = 10.0 ** rng.integers(-8, 8)
    steps = rng.integers(-3, seed + 1, size=rng.integers(2, 300)) * (seed > 0)
    observed = steps[0] * unit * (1 + 1e-13)
    plot = null_plot(NullDistribution("score", observed, (steps[1:] * unit).tolist(), []))
    counts = [round(bar.height * plot.tallest) for bar in plot.bars]
    reached = sum(n for n, bar in zip(counts, plot.bars, strict=True) if bar.reached)
    assert sum(counts) == len(steps) - 1
    assert reached == plot.n_reached == np.sum(steps[1:] >= steps[0])
    assert all(bar.reached == (bar.left >= plot.observed - 0.011) for bar in plot.bars)
    assert len(plot.ticks) >= 2
    assert all(0 <= across <= 100 for across, _ in plot.ticks)


def test_bad_arguments_are_refused():
    result = gt.adjust_pvalues([0.5])
    for arguments, words in [
        ((), "nothing to report"),
        (([result],), "not a list"),
        ((result, "study.html"), "not a str"),
        ((gt.report(result),), "not a Report"),
    ]:
        with pytest.raises(ValueError, match=words):
            gt.report(*arguments)
    with pytest.raises(ValueError, match="title must be text"):
        gt.report(result, title=None)
    with pytest.raises(NotFittedError):
        gt.report(gt.GroupedNestedCV(RidgeClassifier()))
