import itertools
import math
import warnings
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, StratifiedGroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_grouptest import (
    GroupedNestedCV,
    SelectionAwarePermutationTest,
    StratifiedParticipantKFold,
    participant_scorer,
)
from sklearn_grouptest._core.index import Index
from sklearn_grouptest._schemes.permutations import Exchange
from sklearn_grouptest._stats.pvalues import clopper_pearson, monte_carlo_pvalue
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.exceptions import DesignWarning
from tests.plain_loop import by_participant, nested_score

pytestmark = pytest.mark.filterwarnings("ignore:This test cannot reach")

X, y, groups = make_cohort(24, n_windows=(3, 9), random_state=0)
labels = by_participant(y, groups, "first")
OUTER = StratifiedParticipantKFold(3, random_state=0)
INNER = StratifiedParticipantKFold(2, random_state=1)
MODELS = {
    "logistic": (LogisticRegression(), {"model__C": [0.001, 0.1, 10]}),
    "ridge": (RidgeClassifier(), {"model__alpha": [0.1, 1, 300]}),
    "tree": (DecisionTreeClassifier(random_state=0), {"model__max_depth": [1, 8]}),
}


def search(name="logistic", **options):
    model, grid = MODELS[name]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    return GridSearchCV(pipeline, grid, **{"cv": INNER, "scoring": "roc_auc"} | options)


def run(estimator=None, data=(X, y, groups), fit=None, **options):
    options = {"cv": OUTER, "n_permutations": 99, "random_state": 0} | options
    test = SelectionAwarePermutationTest(estimator or RidgeClassifier(), **options)
    return test.fit(*data, **fit or {})


@pytest.mark.parametrize("engine", ["auto", "sklearn"])
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_observed_and_null_scores_equal_a_plain_loop(name, routing, engine):
    model = search(name, scoring=participant_scorer())
    with config_context(enable_metadata_routing=routing):
        test = run(model, n_permutations=3, engine=engine)
    with config_context(enable_metadata_routing=True):
        expected = [
            nested_score(model, X, row[groups], groups, OUTER)
            for row in [labels, *test.permuted_labels_]
        ]
    np.testing.assert_allclose([test.score_, *test.null_scores_], expected, atol=1e-12)
    paths = {path.path for path in test.engine_.paths}
    assert paths == {"batched" if engine == "auto" and name != "tree" else "sklearn"}


@pytest.mark.parametrize("name", ["logistic", "ridge"])
@pytest.mark.parametrize("scoring", ["roc_auc", None, "f1", "neg_log_loss", "average_precision"])
def test_engines_break_ties_between_candidates_alike(name, scoring):
    if (name, scoring) == ("ridge", "neg_log_loss"):
        scoring = "balanced_accuracy"
    model = search(name, scoring=scoring)
    quick, plain = (run(model, n_permutations=8, engine=e) for e in ("auto", "sklearn"))
    assert quick.engine_.paths[0].path == "batched"
    assert quick.null_scores_.tolist() == plain.null_scores_.tolist()


def test_scikit_learns_stratified_group_folds_are_rebuilt_for_each_labelling():
    inner, outer = (StratifiedGroupKFold(k, shuffle=True, random_state=0) for k in (2, 3))
    model = search("ridge", cv=inner)
    test = run(model, cv=outer, n_permutations=6)
    expected = [nested_score(model, X, row[groups], groups, outer) for row in test.permuted_labels_]
    np.testing.assert_allclose(test.null_scores_, expected, atol=1e-12)


@pytest.mark.parametrize("model", [search(cv=2), DecisionTreeClassifier(max_features=1)])
def test_each_null_score_is_the_nested_score_of_its_labelling(model):
    words = np.array(["well", "ill"])[y]
    test = run(model, (X, words, groups), cv=3, n_permutations=40, random_state=5)
    for b in (0, 31, 39):
        nested = GroupedNestedCV(model, cv=3, random_state=5)
        assert (
            nested.fit(X, test.permuted_labels_[b][groups], groups).score_ == test.null_scores_[b]
        )
        assert Counter(test.permuted_labels_[b]) == Counter(test.nested_cv_.participant_labels_)


def test_workers_and_the_number_of_permutations_change_nothing():
    one = run(search(), n_permutations=70)
    assert (
        run(search(), n_permutations=70, n_jobs=2).null_scores_.tolist()
        == one.null_scores_.tolist()
    )
    assert run(search(), n_permutations=9).null_scores_.tolist() == one.null_scores_[:9].tolist()
    assert (
        run(search(), n_permutations=9, random_state=1).null_scores_.tolist()
        != one.null_scores_[:9].tolist()
    )


def test_pvalue_interval_and_resolution():
    test = run()
    hits = int((test.null_scores_ >= test.score_).sum())
    assert (test.pvalue_, test.min_pvalue_) == ((1 + hits) / 100, 0.01)
    assert test.pvalue_interval_ == pytest.approx(stats.binomtest(hits, 99).proportion_ci())
    assert clopper_pearson(0, 20) == pytest.approx(stats.binomtest(0, 20).proportion_ci())
    assert monte_carlo_pvalue(np.array([0.3, 0.2999]), 0.1 + 0.2) == 2 / 3
    assert monte_carlo_pvalue(np.array([-2e-14, -3e-14]), -1e-14) == 1 / 3


@pytest.mark.parametrize(
    "model", [DummyClassifier(strategy="uniform"), DummyClassifier(strategy="constant", constant=1)]
)
def test_a_constant_model_gives_p_of_one(model):
    test = run(model, n_permutations=19)
    assert (test.score_, test.pvalue_) == (0.5, 1)


def test_the_level_holds_on_null_cohorts():
    pvalues = [
        run(
            data=make_cohort(20, effect=0, n_windows=(2, 8), random_state=seed),
            n_permutations=19,
            random_state=seed,
        ).pvalue_
        for seed in range(300)
    ]
    for level in (0.05, 0.25, 0.5):
        rejections = int(np.sum(np.array(pvalues) <= level))
        assert stats.binomtest(rejections, 300, level, alternative="greater").pvalue > 0.001
    assert np.mean(pvalues) < 0.6


@pytest.mark.parametrize("engine", ["auto", "sklearn"])
def test_best_score_and_the_frozen_winner_equal_plain_searches(engine):
    test = run(search(), selection="best_score", n_permutations=5, engine=engine)
    observed = search().fit(X, y, groups=groups)
    fits = [search().fit(X, row[groups], groups=groups) for row in test.permuted_labels_]
    frozen = np.array([fit.cv_results_["mean_test_score"][observed.best_index_] for fit in fits])
    assert test.score_ == pytest.approx(observed.best_score_) == test.frozen_.score
    np.testing.assert_allclose(test.null_scores_, [fit.best_score_ for fit in fits])
    np.testing.assert_allclose(test.frozen_.null_scores, frozen)
    assert test.frozen_.params == observed.best_params_
    assert test.frozen_.shift == pytest.approx(np.mean(test.null_scores_ - frozen))
    interval = stats.ttest_rel(test.null_scores_, frozen).confidence_interval()
    assert test.frozen_.shift_interval == pytest.approx(interval)


def test_the_frozen_winner_of_a_nested_test_is_its_own_test():
    test = run(search(cv=2), cv=3, compare_frozen=True)
    fixed = run(clone(search().estimator).set_params(**test.frozen_.params), cv=3)
    assert test.frozen_.null_scores.tolist() == fixed.null_scores_.tolist()
    assert (test.frozen_.score, test.frozen_.pvalue) == (fixed.score_, fixed.pvalue_)
    assert test.pvalue_ == run(search(cv=2), cv=3).pvalue_


def test_several_metrics_share_fits_and_are_adjusted_on_a_common_scale():
    def thousandfold(truth, scores):
        return 1000 * np.mean((truth - 0.5) * scores)

    metrics = ["roc_auc", "neg_log_loss", "accuracy", thousandfold]
    test = run(LogisticRegression(), scoring=metrics)
    singles = [run(LogisticRegression(), scoring=metric) for metric in metrics]
    assert list(test.pvalues_.values()) == [single.pvalue_ for single in singles]
    z = stats.zscore([[single.score_, *single.null_scores_] for single in singles], axis=1)
    expected = [(z.max(axis=0) >= row[0] - 1e-9).mean() for row in z]
    assert list(test.adjusted_pvalues_.values()) == pytest.approx(expected)


def test_exact_enumeration_equals_brute_force():
    data = make_cohort(8, prevalence=0.5, effect=1.5, n_windows=3, random_state=0)
    cv = StratifiedParticipantKFold(2, random_state=0)
    test = run(data=data, cv=cv, n_permutations=70, stop_after=1)
    everything = [
        np.isin(range(8), some).astype(int) for some in itertools.combinations(range(8), 4)
    ]
    scores = np.array(
        [nested_score(RidgeClassifier(), data[0], row[data[2]], data[2], cv) for row in everything]
    )
    assert (test.exact_, test.min_pvalue_, len(np.unique(test.permuted_labels_, axis=0))) == (
        True,
        1 / 70,
        69,
    )
    assert test.pvalue_ == np.mean(scores >= test.score_ - 1e-12)
    assert test.pvalue_interval_ == (test.pvalue_, test.pvalue_)
    assert not run(data=data, cv=cv, n_permutations=69).exact_


def test_draws_are_uniform_over_the_labellings_of_a_scheme():
    exchange = Exchange.of_units(np.array([0, 1, 2, 0, 1, 1, 0]), np.array([0, 1, 0, 1, 0, 1, 0]))
    counts = Counter(map(tuple, exchange.draw(0, 0, 20000)))
    assert exchange.n_labellings == len(counts) == 12 * 3
    assert set(counts) == {*map(tuple, exchange.others()), (0, 1, 2, 0, 1, 1, 0)}
    assert stats.chisquare(list(counts.values())).pvalue > 0.001
    np.testing.assert_equal(exchange.draw(0, 17, 20), exchange.draw(0, 0, 30)[17:20])


def test_labels_stay_within_blocks_and_stuck_blocks_are_named():
    sites = np.array(["a", "b", "c"], dtype=object)[np.arange(24) % 3]
    sites[np.flatnonzero(labels)[:2]] = "clinic"
    with pytest.warns(DesignWarning, match="1 of the blocks: 'clinic'"):
        test = run(fit={"blocks": sites[groups]})
    assert test.stuck_blocks_.tolist() == ["clinic"]
    for site in set(sites):
        assert (
            test.permuted_labels_[:, sites == site].sum(axis=1) == labels[sites == site].sum()
        ).all()
    with pytest.raises(ValueError, match="No label can move"):
        run(fit={"blocks": y})


def test_matched_pairs_are_enumerated_and_a_coarse_test_says_so():
    ids = np.repeat(np.arange(8), 3)
    with pytest.warns(DesignWarning, match=r"cannot reach 0\.05.*0\.0625"):
        test = run(data=(X[:24], ids % 2, ids), cv=2, fit={"blocks": ids // 2})
    assert (test.min_pvalue_, test.n_permutations_) == (1 / 16, 15)


def test_whole_families_of_equal_size_exchange_labels():
    families = np.repeat(np.arange(10), [2] * 6 + [3] * 4)
    status = np.array([0, 0, 1, 1, 0, 1, 0, 0, 1, 1, 0, 0] + [1, 1, 1, 0, 0, 0] * 2)
    test = run(
        data=(X, status[groups], groups),
        permute="blocks",
        n_permutations=999,
        fit={"blocks": families[groups]},
    )
    assert test.min_pvalue_ == 1 / (60 * math.comb(4, 2))

    def patterns(row):
        return sorted(tuple(row[families == family]) for family in range(10))

    assert all(patterns(row) == patterns(status) for row in test.permuted_labels_)
    assert (
        Exchange.of_items(status, Index(np.arange(10), families), np.zeros(24)).n_labellings == 360
    )


def test_split_groups_are_the_blocks_by_default():
    test = run(cv=LeaveOneGroupOut(), fit={"split_groups": groups % 3}, n_permutations=19)
    for site in range(3):
        assert (test.permuted_labels_[:, site::3].sum(axis=1) == labels[site::3].sum()).all()


def test_fixed_splits_keep_their_class_counts():
    splits = list(OUTER.split(X, y, groups))
    test = run(cv=splits)
    for _, rows in splits:
        who = np.unique(groups[rows])
        assert (test.permuted_labels_[:, who].sum(axis=1) == labels[who].sum()).all()
    assert len(np.unique(run(cv=list(LeaveOneGroupOut().split(X, y, groups))).null_scores_)) > 10


def test_whole_sessions_move_within_participants():
    ids, sessions = np.repeat(np.arange(6), 12), np.tile(np.repeat(["am", "noon", "pm"], 4), 6)
    activity = (sessions == "pm").astype(int)
    features = X[:72] + 2 * activity[:, None]
    options = {"scoring": "accuracy", "aggregate": None}
    test = run(
        data=(features, activity, ids), permute="sessions", fit={"sessions": sessions}, **options
    )
    assert test.sessions_[:2].tolist() == [(0, "am"), (0, "noon")]
    assert (test.permuted_labels_.reshape(99, 6, 3).sum(axis=2) == 1).all()
    nested = GroupedNestedCV(RidgeClassifier(), cv=OUTER, random_state=0, **options)
    assert (
        nested.fit(features, np.repeat(test.permuted_labels_[7], 4), ids).score_
        == test.null_scores_[7]
    )
    assert test.pvalue_ <= 0.02
    with pytest.raises(ValueError, match="permute='sessions' and sessions="):
        run(data=(features, activity, ids), **options)
    with pytest.raises(ValueError, match="go together"):
        run(data=(features, activity, ids), permute="sessions", **options)


def test_regression_permutes_the_targets():
    target = by_participant(X[:, 0], groups)
    test = run(Ridge(), (X, target[groups], groups), scoring="r2")
    assert test.pvalue_ == 0.01
    np.testing.assert_equal(np.sort(test.permuted_labels_[3]), np.sort(target))


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_sequential_stopping_is_a_prefix_of_the_full_run(n_jobs):
    data = make_cohort(24, effect=0, random_state=1)
    full = run(data=data, n_permutations=499)
    needed = np.flatnonzero(full.null_scores_ >= full.score_ - 1e-12)[19] + 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        test = run(data=data, n_permutations=499, stop_after=20, n_jobs=n_jobs)
    assert (test.pvalue_, test.stopped_early_, len(test.permuted_labels_)) == (
        20 / needed,
        True,
        needed,
    )
    assert test.null_scores_.tolist() == full.null_scores_[:needed].tolist()
    assert test.pvalue_interval_[0] < test.pvalue_ <= test.pvalue_interval_[1]
    assert run(data=make_cohort(24, effect=3, random_state=1), stop_after=20).pvalue_ == 0.01


def test_an_unknown_estimator_scores_alike_on_both_engines():
    model = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 7]}, cv=2)
    quick, plain = (run(model, n_permutations=3, engine=engine) for engine in ("auto", "sklearn"))
    assert quick.null_scores_.tolist() == plain.null_scores_.tolist()


@pytest.mark.parametrize("design", ["outer", "best_score", "sites and blocks"])
def test_the_level_holds_when_ids_run_through_one_class_and_then_the_other(design):
    ids = np.repeat(np.arange(40), 4)
    target, model, options = ids // 20, RidgeClassifier(alpha=1e4), {"cv": GroupKFold(5)}
    if design == "best_score":
        model = GridSearchCV(RidgeClassifier(), {}, cv=GroupKFold(5), scoring="accuracy")
        options = {"selection": "best_score", "compare_frozen": False}
    elif design == "sites and blocks":
        fit = {"split_groups": ids // 8, "blocks": ids // 2 % 2}
        target, options = ids % 2, {"cv": LeaveOneGroupOut(), "fit": fit}
    rejections = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        noise = 0.3 * rng.normal(size=(40, 5))[ids] + rng.normal(size=(160, 5))
        test = run(model, (noise, target, ids), n_permutations=19, random_state=seed, **options)
        rejections += test.pvalue_ <= 0.05
    assert stats.binomtest(rejections, 60, 0.05, alternative="greater").pvalue > 0.001
    fold = np.arange(40) // 8 if design == "sites and blocks" else np.arange(40) % 5
    assert (test.permuted_labels_ @ np.eye(5)[fold] == 4).all()


def test_a_design_whose_mirror_image_ties_says_that_it_is_coarse():
    ids = np.repeat(np.arange(10), 3)
    data = X[:30] + 9 * (ids % 2)[:, None], ids % 2, ids
    with pytest.warns(DesignWarning, match=r"0\.0625 where swapping"):
        assert run(data=data, cv=5, fit={"blocks": ids // 2}).pvalue_ == 2 / 32


def test_the_summary_of_best_score_names_the_searchs_own_metric():
    test = run(search(scoring="accuracy"), selection="best_score", n_permutations=19)
    assert "accuracy of rows" in test.summary().facts["Tested statistic"]
