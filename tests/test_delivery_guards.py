"""Failures, refusals, warnings, seeds and fit parameters."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import Pipeline, make_pipeline
from imblearn.under_sampling import InstanceHardnessThreshold
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import (
    RFECV,
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
    mutual_info_classif,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeCV, SGDClassifier
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    RandomizedSearchCV,
    ShuffleSplit,
)
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from sklearn_grouptest import participant_scorer
from sklearn_grouptest._core.checks import encode_groups
from sklearn_grouptest._engine.delivery import (
    check_fit_params,
    fit_params_for,
    fit_with_groups,
    inspect,
    needs_groups,
    seeded,
    single_threaded,
)
from sklearn_grouptest.exceptions import AnalysisError, LeakageWarning

from .delivery_cases import Spy, cohort, groups_of

pytestmark = pytest.mark.filterwarnings("ignore:.*[oO]ptuna")

X, Y, IDS = cohort()
PARTICIPANTS = encode_groups(IDS)
SIZES = PARTICIPANTS.sizes[PARTICIPANTS.codes]


def fit(estimator):
    return fit_with_groups(estimator, X, Y, groups_of(IDS), {})


class Fragile(Spy):
    """Fails with a shift of 0.1, in the folds that lack participant 0."""

    def fit(self, X, y):
        if self.shift == 0.1 and X.min() >= 1:
            raise RuntimeError("no convergence")
        return super().fit(X, y)


def nan_score(estimator, X, y):
    return np.nan if getattr(estimator, "shift", 0.1) == 0.1 else 1.0


def raising_score(estimator, X, y):
    return 1 / (getattr(estimator, "shift", 0.1) - 0.1)


def search(estimator=None, **options):
    estimator = Spy() if estimator is None else estimator
    return GridSearchCV(estimator, {"shift": [0.0, 0.1]}, **{"cv": 2, **options})


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (search(Fragile()), r"\{'shift': 0.1\} could not be fitted: RuntimeError: no convergence"),
        (search(Fragile(), n_jobs=2), r"\{'shift': 0.1\} could not be fitted"),
        (search(scoring=nan_score), r"\{'shift': 0.1\} got the score nan"),
        (search(scoring=nan_score, error_score=0), "got the score nan"),
        (search(scoring=raising_score), r"\{'shift': 0.1\} could not be scored: ZeroDivision"),
        (search(scoring={"a": "f1", "b": nan_score}, refit="b"), "got the b score nan"),
        (search(scoring=participant_scorer("r2")), "r2 scores a regression"),
        (CalibratedClassifierCV(search(Fragile()), cv=2), "no convergence"),
        (SequentialFeatureSelector(Fragile(0.1), cv=2), "no convergence"),
        (SequentialFeatureSelector(Spy(0.1), cv=2, scoring=nan_score), "score nan"),
        (RFECV(Spy(0.1), cv=2, scoring=nan_score), "'n_features': 1.* score nan"),
        (RidgeCV(scoring=raising_score), "ZeroDivision"),
    ],
)
def test_a_broken_candidate_stops_the_fit(estimator, message):
    with pytest.raises(AnalysisError, match=message):
        fit(estimator)


def test_a_broken_trial_stops_optuna():
    optuna = pytest.importorskip("optuna")
    space = {"shift": optuna.distributions.CategoricalDistribution([0.1])}
    cls = pytest.importorskip("optuna_integration").OptunaSearchCV
    with pytest.raises(AnalysisError, match=r"\{'shift': 0.1\} could not be fitted"):
        fit(cls(Fragile(), space, cv=2, n_trials=2))
    study = optuna.create_study(direction="maximize")
    study.optimize(lambda trial: 1.0, n_trials=1)
    with pytest.raises(ValueError, match="earlier trials"):
        seeded(cls(Spy(), space, study=study), 0)


@pytest.mark.parametrize("options", [{"estimator": Fragile()}, {"scoring": raising_score}])
def test_the_users_error_score_is_honoured(options):
    with pytest.warns(Warning, match="fail|shift"):
        results = fit(search(error_score=-7, **options)).cv_results_
    assert -7 in (results["split0_test_score"][1], results["split1_test_score"][1])


@pytest.mark.parametrize("other", [nan_score, raising_score])
def test_only_the_metric_that_selects_must_be_finite(other):
    with pytest.warns(Warning, match="shift|non-finite"):
        fitted = fit(search(scoring={"a": "accuracy", "b": other}, refit="a"))
    assert np.isnan(fitted.cv_results_["mean_test_b"][1])


class Scrambles(BaseEstimator):
    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        self.model_ = clone(self.estimator).fit(2 * X[::-1], y[::-1])
        return self


def test_rows_that_cannot_be_traced_are_refused_whatever_the_error_score():
    outer = GridSearchCV(Scrambles(search()), {}, cv=2, scoring=nan_score, error_score=0)
    with pytest.raises(ValueError, match=r"Scrambles hands GridSearchCV .* cannot be traced"):
        fit(outer)


def test_a_split_after_invented_rows_is_refused():
    wrong = make_pipeline(SMOTE(), StandardScaler(), search())
    swapped = Pipeline([("sampler", "passthrough"), ("model", search())])
    right_order = r"GridSearchCV\(imblearn.pipeline.make_pipeline\(SMOTE\(\), model\)"
    for estimator in (wrong, GridSearchCV(swapped, {"sampler": [None, SMOTE()]})):
        with pytest.raises(ValueError, match=right_order):
            inspect(estimator, len(Y))
    with pytest.raises(ValueError, match=right_order):
        fit(wrong)
    with pytest.raises(ValueError, match="after FunctionSampler"):
        fit(make_pipeline(FunctionSampler(func=lambda X, y: (X + 0.5, y)), search()))


def warnings_of(estimator, n_rows=100):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        inspect(estimator, n_rows)
    return [str(warning.message) for warning in caught if warning.category is LeakageWarning]


@pytest.mark.parametrize(
    ("estimator", "text"),
    [
        (search(cv=KFold(2)), "cv=KFold"),
        (GridSearchCV(search(), {"cv": [2, ShuffleSplit(), ShuffleSplit(3)]}), "cv=ShuffleSplit"),
        (search(cv=[([0, 1], [2, 3])]), "fixed row positions"),
        (GridSearchCV(SVC(probability=True), {"C": [1, 2]}), "CalibratedClassifierCV"),
        (GridSearchCV(SVC(), {"probability": [False, True]}), "probability=True"),
        (make_pipeline(InstanceHardnessThreshold(), Spy()), "RandomUnderSampler"),
        (MLPClassifier(early_stopping=True), "early_stopping=False"),
        (GradientBoostingClassifier(n_iter_no_change=3), "n_iter_no_change=None"),
        (
            GridSearchCV(Pipeline([("m", Spy())]), {"m": [SGDClassifier(early_stopping=True)] * 2}),
            "SGDClassifier stops early",
        ),
        (CalibratedClassifierCV(FrozenEstimator(Spy().fit(X, Y))), "Spy was fitted beforehand"),
    ],
)
def test_a_leak_is_named_once(estimator, text):
    (message,) = warnings_of(estimator)
    assert text in message


def test_boosting_stops_early_by_itself_only_on_many_rows():
    assert not warnings_of(HistGradientBoostingClassifier(), 10_000)
    assert "10,000" in warnings_of(HistGradientBoostingClassifier(), 10_001)[0]


@pytest.mark.parametrize(
    "estimator",
    [
        search(cv=GroupKFold(2)),
        GridSearchCV(SVC(probability=True), {"probability": [False]}),
        GridSearchCV(make_pipeline(SMOTE(), Spy()), {}),
        make_pipeline(RandomOverSampler(), search()),
        GridSearchCV(
            Pipeline([("sampler", SMOTE()), ("model", Spy())]),
            [{}, {"sampler": ["passthrough"], "model": [search()]}],
        ),
    ],
)
def test_sound_estimators_pass_in_silence(estimator):
    assert not warnings_of(estimator)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (search(cv=list(KFold(2).split(np.zeros(100)))), "fixed positions among 100 rows"),
        (search(cv=PredefinedSplit(np.arange(100) % 2)), "fixed positions among 100 rows"),
        (SelectFromModel(Spy().fit(X, Y), prefit=True), "FrozenEstimator"),
        (RidgeCV(store_cv_results=True), "store_cv_results=False"),
    ],
)
def test_what_cannot_work_is_refused(estimator, message):
    with pytest.raises(ValueError, match=message):
        inspect(estimator, 100)


def test_needs_groups():
    assert not needs_groups(make_pipeline(SMOTE(), StandardScaler(), RandomForestClassifier()))
    assert not needs_groups(FrozenEstimator(search().fit(X, Y)))
    assert needs_groups(make_pipeline(TargetEncoder(), Spy()))
    assert needs_groups(VotingClassifier([("a", Spy()), ("b", RidgeCV())]))


def random_search(own_seed=None):
    forest = RandomForestClassifier(n_jobs=-1)
    steps = [("select", SelectKBest(mutual_info_classif)), ("sampler", SMOTE()), ("model", SVC())]
    grid = [{"model": [forest, SVC(random_state=own_seed)]}, {"model": [forest]}]
    grid.append({"model__random_state": [None, 3], "model__n_jobs": np.array([2, 4])})
    return RandomizedSearchCV(Pipeline(steps), grid, cv=KFold(shuffle=True), n_jobs=2)


def seeds_in(search):
    first, second, third = search.param_distributions
    assert first["model"][0].random_state == second["model"][0].random_state
    return [
        search.random_state,
        search.cv.random_state,
        search.estimator["select"].score_func.keywords["random_state"],
        search.estimator["sampler"].random_state,
        search.estimator["model"].random_state,
        first["model"][0].random_state,
        third["model__random_state"][0],
    ]


def test_everything_unseeded_gets_a_seed_of_its_own():
    original = random_search(own_seed=5)
    before = pickle.dumps(original)
    seeds = seeds_in(seeded(original, 0))
    assert all(isinstance(seed, int) for seed in seeds)
    assert len({*seeds, *seeds_in(seeded(original, 1))}) == 2 * len(seeds)
    assert seeds == seeds_in(seeded(clone(original), 0))
    assert seeded(original, 0).param_distributions[0]["model"][1].random_state == 5
    assert pickle.dumps(original) == before


def test_members_of_an_ensemble_differ_and_unshuffled_splitters_stay_unseeded():
    forest = RandomForestClassifier()
    voting = seeded(VotingClassifier([("a", forest), ("b", forest)]), 0)
    assert len({member.random_state for _, member in voting.estimators}) == 2
    assert seeded(search(cv=KFold()), 0).cv.random_state is None


def test_generators_and_frozen_models_are_left_alone():
    state = np.random.RandomState(0)
    frozen = FrozenEstimator(LogisticRegression().fit(X, Y))
    forest = RandomForestClassifier(2, random_state=state)
    voting = VotingClassifier([("a", CalibratedClassifierCV(forest, cv=2)), ("b", frozen)])
    estimator = GridSearchCV(voting, {}, cv=ShuffleSplit(2, random_state=state))
    before = pickle.dumps(estimator)
    ready = single_threaded(seeded(estimator, 0))
    assert fit(ready).best_score_ == fit(ready).best_score_
    assert pickle.dumps(estimator) == before


def test_boosting_libraries_are_seeded_unless_an_alias_is():
    xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    for cls in (xgboost.XGBClassifier, lightgbm.LGBMClassifier):
        assert isinstance(seeded(cls(), 0).random_state, int)
        assert seeded(cls(seed=4), 0).random_state is None
        assert single_threaded(cls()).n_jobs == 1


def test_single_threaded():
    single = single_threaded(random_search())
    assert single.n_jobs == single.param_distributions[1]["model"][0].n_jobs == 1
    assert list(single.param_distributions[2]["model__n_jobs"]) == [1, 1]
    assert single_threaded(LogisticRegression()).n_jobs is None


def test_fit_parameters_are_cut_or_evaluated():
    rows, weights = np.arange(40, 3, -2), np.linspace(1, 2, len(Y))
    given = {
        "a__sample_weight": pd.Series(weights, index=IDS),
        "b__sample_weight": "balanced",
        "c__sample_weight": lambda y: y + 1,
        "d__sample_weight": lambda y, groups: groups + y,
        "eval_metric": len,
        "columns": [0, 1],
    }
    cut = fit_params_for(given, rows, Y[rows], groups_of(IDS).take(rows), len(Y))
    expected = [weights[rows], compute_sample_weight("balanced", Y[rows]), Y[rows] + 1]
    for value, wanted in zip(cut.values(), [*expected, IDS[rows] + Y[rows]], strict=False):
        np.testing.assert_array_equal(value, wanted)
    assert (cut["eval_metric"], cut["columns"]) == (len, [0, 1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, 2], "has 2 values"), ("even", "not known"), (lambda y: 1, "one finite weight")],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        fit_params_for({"sample_weight": weights}, np.arange(9), Y[:9], IDS[:9], len(Y))


TARGET = np.random.default_rng(0).normal(size=36)[IDS]
BALANCED = compute_sample_weight("balanced", Y)


@pytest.mark.parametrize(
    ("weights", "y"),
    [
        (BALANCED, Y),
        ((BALANCED / SIZES).astype(np.float32), Y),
        (list(Y * 2), Y.astype(float)),
        (np.exp(TARGET) / SIZES, TARGET),
        (np.where(TARGET > 0.5, 3, 1), TARGET),
        (np.abs(TARGET), TARGET),
    ],
)
def test_weights_that_encode_the_labels_are_refused(weights, y):
    with pytest.raises(ValueError, match=r"m__sample_weight is fixed.*'balanced'"):
        check_fit_params({"m__sample_weight": weights}, y, PARTICIPANTS)


@pytest.mark.parametrize("y", [Y, TARGET])
def test_weights_free_of_the_labels_pass(y):
    rng = np.random.default_rng(0)
    unrelated = [rng.uniform(size=36)[IDS] for _ in range(200)]
    for weights in (1 / SIZES, np.ones(len(Y)), rng.uniform(size=len(Y)), "balanced", *unrelated):
        assert check_fit_params({"sample_weight": weights}, y, PARTICIPANTS) is None


def test_inverse_sizes_pass_even_where_size_gives_the_class_away():
    ids = np.repeat(np.arange(6), [2, 2, 2, 4, 4, 4])
    weights = np.where(ids < 3, 1 / 2, 1 / 4)
    assert check_fit_params({"sample_weight": weights}, ids // 3, encode_groups(ids)) is None


def test_a_fixed_validation_set_is_named():
    with pytest.warns(LeakageWarning, match="eval_set keeps its true labels"):
        check_fit_params({"m__eval_set": [(X, Y)]}, Y, PARTICIPANTS)
