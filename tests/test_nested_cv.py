import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, rankdata
from sklearn import config_context
from sklearn import metrics as sk
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    PredefinedSplit,
    RandomizedSearchCV,
    StratifiedGroupKFold,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_grouptest import (
    GroupedNestedCV,
    RepeatedStratifiedParticipantKFold,
    StratifiedParticipantKFold,
    StratifiedParticipantShuffleSplit,
    participant_scorer,
)
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.exceptions import LeakageWarning
from tests.plain_loop import by_participant, held_out_rows, nested_score

X, y, groups = make_cohort(30, n_windows=(3, 9), random_state=0)
labels = by_participant(y, groups, "first")
OUTER = StratifiedParticipantKFold(4, random_state=0)
INNER = StratifiedParticipantKFold(3, random_state=1)
engines = pytest.mark.parametrize("engine", ["auto", "sklearn"])


def search(model=None, grid=None, **options):
    steps = [("scale", StandardScaler()), ("model", model or LogisticRegression())]
    options = {"cv": INNER, "scoring": "roc_auc"} | options
    return GridSearchCV(Pipeline(steps), grid or {"model__C": [0.001, 0.1, 10]}, **options)


@engines
@pytest.mark.parametrize("how", ["mean", "median", "last"])
def test_every_prediction_fold_and_choice_equals_a_plain_loop(engine, how):
    order = np.random.default_rng(0).permutation(len(y))
    data = X[order], y[order], groups[order]
    nested = GroupedNestedCV(search(), cv=OUTER, aggregate=how, engine=engine).fit(*data)
    splits = list(OUTER.split(*data))
    rows, chosen = held_out_rows(search(), *data, splits)
    np.testing.assert_allclose(nested.row_predictions_, rows, atol=1e-9)
    means = by_participant(rows, data[2], how)
    np.testing.assert_allclose(nested.participant_predictions_, means, atol=1e-9)
    np.testing.assert_equal(nested.folds_, splits)
    assert nested.fold_params_ == chosen
    assert nested.participant_labels_.tolist() == labels.tolist()
    assert nested.score_ == pytest.approx(sk.roc_auc_score(labels, means))
    refit = search().fit(data[0], data[1], groups=data[2])
    np.testing.assert_allclose(nested.predict_proba(X), refit.predict_proba(X))


@engines
def test_randomized_search(engine):
    random = RandomizedSearchCV(
        LogisticRegression(), {"C": loguniform(1e-3, 1)}, n_iter=3, cv=INNER, random_state=0
    )
    nested = GroupedNestedCV(random, cv=OUTER, engine=engine).fit(X, y, groups)
    assert nested.fold_params_ == held_out_rows(random, X, y, groups, nested.folds_)[1]


@engines
def test_multiclass_and_regression(engine):
    target = by_participant(X[:, 0] + X[:, 1], groups)[groups]
    three = np.array(["low", "mid", "top"])[
        (rankdata(by_participant(target, groups)) - 1).astype(int) // 10
    ][groups]
    model = search(scoring="accuracy")
    expected = nested_score(
        model, X, three, groups, OUTER, lambda t, p: sk.roc_auc_score(t, p, multi_class="ovr")
    )
    assert GroupedNestedCV(model, cv=OUTER, engine=engine).fit(
        X, three, groups
    ).score_ == pytest.approx(expected)
    model = search(Ridge(), {"model__alpha": [1, 300]}, scoring=None)
    nested = GroupedNestedCV(model, cv=OUTER, scoring="r2", engine=engine).fit(X, target, groups)
    assert nested.score_ == pytest.approx(
        nested_score(model, X, target, groups, OUTER, sk.r2_score)
    )


def test_a_regressor_of_two_values_can_be_scored_by_auroc():
    nested = GroupedNestedCV(Ridge(), cv=OUTER).fit(X, y, groups)
    assert nested.score_ == pytest.approx(nested_score(Ridge(), X, y, groups, OUTER))


@engines
def test_poolings(engine):
    mixed = search(grid={"model": [LogisticRegression(C=0.01), RidgeClassifier()]})
    rows, _ = held_out_rows(mixed, X, y, groups, OUTER.split(X, y, groups))
    means, ranks, by_fold = by_participant(rows, groups), np.zeros(30), []
    for _, test in OUTER.split(X, y, groups):
        who = np.unique(groups[test])
        ranks[who] = (rankdata(means[who]) - 0.5) / len(who)
        by_fold.append(sk.roc_auc_score(labels[who], means[who]))
    expected = {"raw": sk.roc_auc_score(labels, means), "rank": sk.roc_auc_score(labels, ranks)}
    expected |= {"fold_mean": np.mean(by_fold), "auto": expected["rank"]}
    for pooling, score in expected.items():
        nested = GroupedNestedCV(mixed, cv=OUTER, pooling=pooling, engine=engine).fit(X, y, groups)
        assert nested.score_ == pytest.approx(score)
        np.testing.assert_allclose(nested.fold_scores_, by_fold)
    assert nested.pooling_ == "rank"
    assert GroupedNestedCV(search(), engine=engine).fit(X, y, groups).pooling_ == "raw"


def test_leave_one_participant_out():
    model, cv = LogisticRegression(), LeaveOneGroupOut()
    nested = GroupedNestedCV(model, cv=cv).fit(X, y, groups)
    assert nested.score_ == pytest.approx(nested_score(model, X, y, groups, cv))
    with pytest.raises(ValueError, match="folds of several participants"):
        GroupedNestedCV(model, cv=cv, pooling="rank").fit(X, y, groups)
    with pytest.raises(ValueError, match="outer fold 0, roc_auc is not finite"):
        GroupedNestedCV(model, cv=cv, pooling="fold_mean").fit(X, y, groups)


@pytest.mark.parametrize(
    ("cv", "per_repeat"),
    [
        (RepeatedStratifiedParticipantKFold(3, n_repeats=2, random_state=0), 3),
        (StratifiedParticipantShuffleSplit(3, test_size=8, random_state=0), 1),
        (StratifiedParticipantShuffleSplit(1, test_size=8, train_size=12, random_state=0), 1),
        (PredefinedSplit(np.where(groups < 10, 0, -1)), 1),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_repeats_are_averaged_and_only_held_out_participants_count(cv, per_repeat):
    splits, scores = list(cv.split(X, y, groups)), []
    for start in range(0, len(splits), per_repeat):
        rows, _ = held_out_rows(search(), X, y, groups, splits[start : start + per_repeat])
        means = by_participant(rows, groups)
        scores.append(sk.roc_auc_score(labels[~np.isnan(means)], means[~np.isnan(means)]))
    for design in (cv, splits):
        nested = GroupedNestedCV(search(), cv=design).fit(X, y, groups)
        np.testing.assert_allclose(nested.repeat_scores_, scores)
        assert nested.score_ == pytest.approx(np.mean(scores))
        np.testing.assert_allclose(np.atleast_2d(nested.participant_predictions_)[-1], means)


@engines
def test_leave_one_centre_out_scores_participants_and_each_centre(engine):
    sites = np.array(["north", "south", "west"])[groups % 3]
    nested = GroupedNestedCV(search(), cv=LeaveOneGroupOut(), engine=engine)
    nested.fit(X, y, groups, split_groups=sites)
    rows, _ = held_out_rows(search(), X, y, groups, LeaveOneGroupOut().split(X, y, sites))
    means = by_participant(rows, groups)
    assert nested.score_ == pytest.approx(sk.roc_auc_score(labels, means))
    table = pd.DataFrame(nested.tables()["split_groups"])
    assert table.split_group.tolist() == ["north", "south", "west"]
    np.testing.assert_allclose(
        table.score, [sk.roc_auc_score(labels[s::3], means[s::3]) for s in range(3)]
    )


@engines
def test_families_stay_together_in_inner_folds_too(engine):
    families = groups // 2
    nested = GroupedNestedCV(search(), cv=OUTER, engine=engine).fit(
        X, y, groups, split_groups=families
    )
    rows, _ = held_out_rows(search(), X, y, families, OUTER.split(X, y, families))
    np.testing.assert_allclose(nested.row_predictions_, rows, atol=1e-9)


@engines
def test_labels_that_vary_are_scored_by_row(engine):
    activity = np.digitize(X[:, 0] + X[:, 5], [-1, 1])
    model = search(scoring="accuracy")
    splits = OUTER.split(X, activity, groups)
    rows, _ = held_out_rows(model, X, activity, groups, splits, lambda m, X: m.predict(X))
    right = (rows == activity).astype(float)
    for weighting, expected in [("rows", right), ("participants", by_participant(right, groups))]:
        nested = GroupedNestedCV(
            model, cv=OUTER, scoring="accuracy", aggregate=None, weighting=weighting, engine=engine
        )
        assert nested.fit(X, activity, groups).score_ == pytest.approx(expected.mean())


@engines
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_row_wise_inner_splitter_is_honoured_with_a_warning(engine):
    model = search(cv=KFold(3, shuffle=True, random_state=0))
    with pytest.warns(LeakageWarning):
        nested = GroupedNestedCV(model, cv=OUTER, engine=engine).fit(X, y, groups)
    assert nested.fold_params_ == held_out_rows(model, X, y, groups, nested.folds_)[1]


def test_an_integer_cv_is_the_participant_splitter_with_the_same_seed():
    nested = GroupedNestedCV(LogisticRegression(), cv=4, random_state=0).fit(X, y, groups)
    np.testing.assert_equal(nested.folds_, list(OUTER.split(X, y, groups)))


def test_unseeded_parts_are_seeded_and_the_seed_is_kept():
    cv = StratifiedGroupKFold(3, shuffle=True)
    model = search(DecisionTreeClassifier(max_features=2), {"model__max_depth": [2, 4]}, cv=cv)
    first = GroupedNestedCV(model, cv=cv).fit(X, y, groups)
    again = GroupedNestedCV(model, cv=cv, random_state=first.seed_, n_jobs=2).fit(X, y, groups)
    np.testing.assert_equal(first.row_predictions_, again.row_predictions_)
    assert cv.random_state is None
    assert model.estimator[-1].random_state is None


@engines
def test_depresjon_reference_value(real_table, engine):
    table = real_table("depresjon_windows.csv")
    inner, outer = (StratifiedGroupKFold(k, shuffle=True, random_state=0) for k in (3, 5))
    model = search(grid={"model__C": [0.01, 0.1, 1, 10]}, cv=inner)
    features = table.filter(regex="^(pop|rel)_")
    nested = GroupedNestedCV(model, cv=outer, engine=engine, refit=False)
    nested.fit(features, table.label, groups=table.participant)
    plain = nested_score(
        model, features.to_numpy(), table.label.to_numpy(), table.participant.to_numpy(), outer
    )
    assert nested.score_ == pytest.approx(plain)
    pytest.importorskip("sklearn", minversion="1.8", reason="earlier releases shuffle otherwise")
    assert nested.score_ == pytest.approx(0.817935, abs=5e-7)


def test_it_clones_pickles_and_prints():
    nested = GroupedNestedCV(search(scoring=participant_scorer()), random_state=0)
    assert "estimator__estimator__model__C" in nested.get_params()
    assert str(nested).startswith("GroupedNestedCV(")
    copy = pickle.loads(pickle.dumps(nested.fit(X, y, groups)))
    assert copy.score_ == clone(nested).fit(X, y, groups).score_
    np.testing.assert_equal(copy.predict(X), nested.predict(X))
    assert "13 of class 1" in str(copy)
    assert "13 of class 1" in copy._repr_mimebundle_()["text/html"]
    assert not hasattr(GroupedNestedCV(search(), refit=False), "predict")


@pytest.mark.parametrize("way", ["routing", "index", "nested"])
def test_it_nests_in_a_search(way):
    inner = GroupedNestedCV(LogisticRegression(), cv=2, random_state=0)
    grid = {"estimator__C": [0.001, 1]}
    outer = GridSearchCV(inner, grid, cv=GroupKFold(3))
    plain = GridSearchCV(
        LogisticRegression(), {"C": [0.001, 1]}, cv=GroupKFold(3), scoring=participant_scorer()
    )
    indexed = pd.Series(y, index=pd.Index(groups, name="participant"))
    if way == "nested":
        outer.set_params(scoring=participant_scorer())
        outer = GroupedNestedCV(outer, cv=2, random_state=0).fit(X, y, groups).estimator_
    else:
        with config_context(enable_metadata_routing=way == "routing"):
            outer.fit(X, y if way == "routing" else indexed, groups=groups)
    assert outer.best_score_ == pytest.approx(plain.fit(X, indexed, groups=groups).best_score_)


class EachRowAParticipant(GroupedNestedCV):
    def fit(self, X, y):
        return super().fit(X, y, groups=None if y is None else np.arange(len(np.asarray(y))))

    def score(self, X, y):
        return super().score(X, y, groups=np.arange(len(np.asarray(y))))


@parametrize_with_checks(
    [
        EachRowAParticipant(
            make_pipeline(StandardScaler(), LogisticRegression()), cv=2, scoring="accuracy"
        ),
        EachRowAParticipant(Ridge(), cv=2, scoring="r2"),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
