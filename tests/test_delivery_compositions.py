"""No participant crosses any inner split, in any composition."""

import pickle
import warnings

import numpy as np
import pytest
import sklearn
from imblearn import FunctionSampler
from imblearn.ensemble import BalancedBaggingClassifier, EasyEnsembleClassifier, RUSBoostClassifier
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as sampled
from imblearn.under_sampling import CondensedNearestNeighbour, NearMiss, RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
    check_cv,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_grouptest import GroupedNestedCV, participant_scorer
from sklearn_grouptest._engine.delivery import fit_with_groups, needs_groups, seeded

from .delivery_cases import Spy, cohort, groups_of, leftovers, owners

pytestmark = pytest.mark.filterwarnings("ignore:.*[oO]ptuna")

AUC = participant_scorer("roc_auc")
GRID = {"shift": [0.0, 0.1]}


def search(estimator=None, grid=GRID, **options):
    return GridSearchCV(Spy() if estimator is None else estimator, grid, **{"cv": 2, **options})


def scorer_with_groups(estimator, X, y, groups):
    assert np.array_equal(groups, owners(X))
    return estimator.score(X, y)


def metric_with_groups(y, predictions, groups):
    assert len(groups) == len(y)
    return np.mean(y == predictions)


def requesting_scorer():
    with sklearn.config_context(enable_metadata_routing=True):
        return make_scorer(metric_with_groups).set_score_request(groups=True)


def first_candidate(results):
    return 0


def drop_every_third(X, y):
    keep = np.arange(len(y)) % 3 > 0
    return X[keep], y[keep]


class SearchSubclass(GridSearchCV):
    def fit(self, X, y):
        return super().fit(X, y)


class AsksForGroups(Spy):
    def fit(self, X, y, groups):
        assert np.array_equal(groups, owners(X))
        return super().fit(X, y)


class OwnLoop(ClassifierMixin, BaseEstimator):
    """A third party's cross-validation, which knows nothing of groups or routing."""

    def __init__(self, estimator, cv=2, scoring=None):
        self.estimator, self.cv, self.scoring = estimator, cv, scoring

    def fit(self, X, y):
        for train, test in check_cv(self.cv, y, classifier=True).split(X, y):
            self.scoring(clone(self.estimator).fit(X[train], y[train]), X[test], y[test])
        self.model_ = clone(self.estimator).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


def optuna_search(estimator, key="shift", **options):
    optuna = pytest.importorskip("optuna")
    searches = pytest.importorskip("optuna_integration")
    space = {key: optuna.distributions.FloatDistribution(0, 0.1)}
    return searches.OptunaSearchCV(estimator, space, cv=2, n_trials=2, **options)


def calibrated(estimator=None, **options):
    return CalibratedClassifierCV(Spy() if estimator is None else estimator, cv=2, **options)


def tuned(estimator, **options):
    return TunedThresholdClassifierCV(estimator, **{"cv": 2, "thresholds": 4, **options})


COMPOSITIONS = {
    "search": search,
    "search, default cv": lambda: search(cv=None),
    "search, GroupKFold": lambda: search(cv=GroupKFold(2)),
    "search, participant scorer": lambda: search(scoring=AUC, return_train_score=True),
    "search, function with groups": lambda: search(scoring=scorer_with_groups),
    "search, requesting scorer": lambda: search(scoring=requesting_scorer()),
    "random search": lambda: RandomizedSearchCV(Spy(), GRID, n_iter=2, cv=2, scoring=AUC),
    "search in pipeline": lambda: make_pipeline(FunctionTransformer(), search(scoring=AUC)),
    "pipeline in search": lambda: search(make_pipeline(Spy()), {"spy__shift": [0, 0.1]}),
    "search in search": lambda: search(search(scoring=scorer_with_groups), {"cv": [2, 3]}),
    "swapped step": lambda: search(
        Pipeline([("model", Spy())]), {"model": [Spy(), calibrated(), search(scoring=AUC)]}
    ),
    "several metrics": lambda: search(
        scoring={"auc": AUC, "own": scorer_with_groups, "a": "accuracy", "f": "f1"}, refit="auc"
    ),
    "callable refit": lambda: search(scoring=["accuracy", "f1"], refit=first_candidate),
    "halving": lambda: HalvingGridSearchCV(
        Spy(), GRID, cv=2, factor=2, min_resources=80, scoring=scorer_with_groups
    ),
    "halving over a search": lambda: HalvingGridSearchCV(
        search(), {"cv": [2, 3]}, cv=2, factor=2, min_resources=80, scoring=AUC
    ),
    "search subclass": lambda: SearchSubclass(search(), {"cv": [2]}, cv=2, scoring=AUC),
    "optuna": lambda: optuna_search(Spy()),
    "optuna, nested": lambda: optuna_search(calibrated(), "estimator__shift", scoring=AUC),
    "optuna, subsample": lambda: optuna_search(Spy(), subsample=0.7, scoring=scorer_with_groups),
    "own loop": lambda: OwnLoop(search(), scoring=scorer_with_groups),
    "RFECV": lambda: RFECV(Spy(), cv=2),
    "RFECV, participant scorer": lambda: RFECV(Spy(), cv=2, scoring=AUC),
    "RFECV over a search": lambda: RFECV(
        search(), cv=2, step=2, importance_getter="best_estimator_.coef_"
    ),
    "sequential selection": lambda: make_pipeline(
        SequentialFeatureSelector(search(), n_features_to_select=1, cv=2, scoring=AUC), Spy()
    ),
    "selection from a search": lambda: make_pipeline(
        SelectFromModel(search(), importance_getter="best_estimator_.coef_"), Spy()
    ),
    "columns": lambda: make_pipeline(
        ColumnTransformer([("some", RFECV(Spy(), cv=2), [0, 1])]), Spy()
    ),
    "union": lambda: make_pipeline(FeatureUnion([("some", RFECV(Spy(), cv=2))]), Spy()),
    "calibration": calibrated,
    "calibration of a search": lambda: calibrated(search(scoring=AUC)),
    "calibration, one model": lambda: calibrated(search(scoring=AUC), ensemble=False),
    "threshold": lambda: tuned(search()),
    "threshold, hold-out": lambda: tuned(Spy(), cv=0.3),
    "threshold, participant scorer": lambda: tuned(
        Spy(), scoring=participant_scorer("balanced_accuracy")
    ),
    "threshold, requesting scorer": lambda: tuned(Spy(), scoring=requesting_scorer()),
    "stacking": lambda: StackingClassifier([("a", Spy()), ("b", Spy(0.1))], cv=2),
    "stacking of searches": lambda: StackingClassifier(
        [("a", search(scoring=AUC)), ("b", Spy()), ("c", "drop")], cv=2
    ),
    "stacking, tuned at the end": lambda: StackingClassifier(
        [("a", Spy())],
        make_pipeline(FunctionTransformer(last_column), search()),
        cv=2,
        passthrough=True,
    ),
    "voting": lambda: VotingClassifier([("a", search()), ("b", calibrated())], voting="soft"),
    "bagging by rows": lambda: BaggingClassifier(
        search(scoring=scorer_with_groups), 2, max_features=2
    ),
    "bagging by weights": lambda: BaggingClassifier(calibrated(), 2),
    "balanced bagging": lambda: BalancedBaggingClassifier(search(), 2),
    "easy ensemble": lambda: EasyEnsembleClassifier(2, search()),
    "AdaBoost": lambda: AdaBoostClassifier(calibrated(), n_estimators=2),
    "RUSBoost": lambda: RUSBoostClassifier(calibrated(), n_estimators=2),
    "search over AdaBoost": lambda: search(
        AdaBoostClassifier(Spy()), {"n_estimators": [1, 2]}, scoring=AUC
    ),
    "one against the rest": lambda: OneVsRestClassifier(search()),
    "one against one": lambda: OneVsOneClassifier(search()),
    "fit asks for groups": lambda: search(make_pipeline(AsksForGroups()), {}),
    "nested CV in search": lambda: GridSearchCV(
        GroupedNestedCV(Spy(), cv=2), {"estimator__shift": [0, 0.1]}, cv=2
    ),
    "nested CV after a sampler": lambda: sampled(
        RandomUnderSampler(), GroupedNestedCV(search(), cv=2)
    ),
    "under-sampler": lambda: sampled(RandomUnderSampler(), search(scoring=scorer_with_groups)),
    "over-sampler": lambda: sampled(RandomOverSampler(), search(scoring=scorer_with_groups)),
    "two samplers": lambda: sampled(
        RandomOverSampler(), NearMiss(), search(scoring=scorer_with_groups)
    ),
    "condensing sampler": lambda: sampled(
        CondensedNearestNeighbour(n_seeds_S=40), search(scoring=scorer_with_groups)
    ),
    "function sampler": lambda: sampled(
        FunctionSampler(func=drop_every_third), search(scoring=scorer_with_groups)
    ),
    "sampler in search": lambda: search(sampled(RandomOverSampler(), calibrated()), {}),
}


def last_column(X):
    return X[:, -1:]


@pytest.fixture(autouse=True)
def fresh_record():
    Spy.record.clear()


def crossings():
    """Predictions for rows that a spy has not seen, of participants that it has."""
    # Boosting predicts all of its rows, to weigh them: that is no split.
    record = [(train, rows) for train, rows in Spy.record if not train <= rows]
    unseen = [(train, rows - train) for train, rows in record if rows - train]
    return unseen, [pair for pair in unseen if {p for p, _ in pair[0]} & {p for p, _ in pair[1]}]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", COMPOSITIONS)
def test_no_participant_crosses_an_inner_split(name, routing):
    X, y, ids = cohort()
    estimator = COMPOSITIONS[name]()
    before = pickle.dumps(estimator)
    with sklearn.config_context(enable_metadata_routing=routing):
        assert needs_groups(estimator)
        fitted = fit_with_groups(seeded(estimator, 0), X, y, groups_of(ids), {})
        assert sklearn.get_config()["enable_metadata_routing"] == routing
    held_out, crossed = crossings()
    assert held_out
    assert not crossed
    assert pickle.dumps(estimator) == before
    assert type(fitted) is type(estimator)
    assert not leftovers(fitted)
    assert len(pickle.loads(pickle.dumps(fitted)).predict(X)) == len(y)


@pytest.mark.parametrize("name", COMPOSITIONS)
def test_through_nested_cv_with_either_engine_and_routing(name):
    X, y, ids = cohort(80)
    estimator = COMPOSITIONS[name]()
    before = pickle.dumps(estimator)
    predictions = []
    for engine, routing in (("auto", True), ("sklearn", False)):
        Spy.record.clear()
        nested = GroupedNestedCV(estimator, cv=2, refit=False, engine=engine, random_state=0)
        with sklearn.config_context(enable_metadata_routing=routing):
            predictions.append(nested.fit(X, y, groups=ids).row_predictions_)
        held_out, crossed = crossings()
        assert any(len(train) + len(rows) < 0.7 * len(y) for train, rows in held_out)
        assert not crossed
    np.testing.assert_array_equal(*predictions)
    assert pickle.dumps(estimator) == before


@pytest.mark.parametrize("name", ["search", "RFECV", "calibration", "stacking", "threshold"])
def test_the_spy_notices_a_plain_fit(name):
    X, y, _ = cohort()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        COMPOSITIONS[name]().fit(X, y)
    assert crossings()[1]
