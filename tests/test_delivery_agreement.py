"""Delivery gives what scikit-learn gives when it is handed participant splits and ids."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from imblearn import pipeline as imbalanced
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier, StackingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.metrics import balanced_accuracy_score, get_scorer, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import SVC

from sklearn_grouptest import SelectionAwarePermutationTest, participant_scorer
from sklearn_grouptest._engine.delivery import fit_with_groups, needs_groups
from sklearn_grouptest._engine.inner_splits import inner_splits
from sklearn_grouptest.exceptions import LeakageWarning

from .delivery_cases import Spy, cohort, groups_of, leftovers

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Unknown solver options")

rng = np.random.default_rng(0)
IDS = rng.permutation(np.repeat(np.arange(30), rng.integers(3, 9, 30)))
Y = IDS % 2
X = rng.normal(size=(30, 4))[IDS] + rng.normal(size=(len(IDS), 4)) + 0.7 * Y[:, None] * [1, 1, 0, 0]
TARGET = (rng.normal(size=30) + np.arange(30) % 2)[IDS]
WEIGHTS = rng.uniform(0.1, 3, len(Y))
GROUPS = groups_of(IDS)
AUC = participant_scorer("roc_auc")
CS = [0.001, 0.1, 10]


def splits(cv=3, y=Y):
    return inner_splits(cv, X, y, GROUPS)


def fit(estimator, X=X, y=Y, **params):
    fitted = fit_with_groups(estimator, X, y, GROUPS, params)
    assert not leftovers(fitted)
    return fitted


def auc_by_hand(model, X, test):
    scores = pd.Series(model.predict_proba(X)[:, 1]).groupby(IDS[test]).mean()
    return roc_auc_score(scores.index % 2, scores)


def mean_auc(model, X=X, weights=None):
    scores = []
    for train, test in splits():
        params = {} if weights is None else {"sample_weight": weights[train]}
        scores.append(auc_by_hand(clone(model).fit(X[train], Y[train], **params), X[test], test))
    return np.mean(scores)


def logistic_search(**options):
    return GridSearchCV(lm.LogisticRegression(), {"C": CS}, **{"cv": 3, "scoring": AUC, **options})


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (logistic_search(scoring="neg_log_loss"), Y),
        (logistic_search(scoring=None), Y),
        (lm.LogisticRegressionCV(Cs=3, cv=3, scoring="neg_log_loss"), Y),
        (lm.RidgeClassifierCV(np.logspace(-1, 4, 9)), Y),
        (lm.RidgeCV(np.logspace(-1, 4, 9)), TARGET),
        (lm.LassoCV(), TARGET),
        (lm.ElasticNetCV(cv=3), TARGET),
        (lm.LassoLarsCV(cv=3), TARGET),
        (lm.OrthogonalMatchingPursuitCV(cv=3, max_iter=3), TARGET),
        (RFECV(lm.LogisticRegression(), cv=3), Y),
        (CalibratedClassifierCV(SVC(), cv=3), Y),
        (CalibratedClassifierCV(SVC(), cv=3, ensemble=False), Y),
        (TunedThresholdClassifierCV(GaussianNB(), cv=3, thresholds=9), Y),
        (StackingClassifier([("a", GaussianNB()), ("b", SVC())], cv=3), Y),
    ],
    ids=lambda value: type(value).__name__,
)
def test_equals_the_estimator_given_a_list_of_splits(estimator, y):
    fitted = fit(estimator, y=y)
    expected = clone(estimator).set_params(cv=splits(estimator.cv, y)).fit(X, y)
    method = next(
        m for m in ("decision_function", "predict_proba", "predict") if hasattr(fitted, m)
    )
    np.testing.assert_array_equal(getattr(fitted, method)(X), getattr(expected, method)(X))
    assert getattr(fitted, "best_score_", 0) == getattr(expected, "best_score_", 0)
    assert repr(fitted) == repr(estimator)


def test_the_ridge_that_ends_a_stacked_regression_gets_participant_folds():
    stack = StackingRegressor([("a", lm.Ridge())], cv=3)
    final = lm.RidgeCV(cv=splits(None, TARGET))
    expected = clone(stack).set_params(cv=splits(3, TARGET), final_estimator=final).fit(X, TARGET)
    fitted = fit(stack, y=TARGET)
    assert fitted.final_estimator_.best_score_ == expected.final_estimator_.best_score_
    assert fitted.final_estimator is None


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_search_scores_participants(n_jobs):
    scoring = {"auc": AUC, "accuracy": "accuracy", "f1": "f1"}
    fitted = fit(logistic_search(scoring=scoring, refit="auc", n_jobs=n_jobs))
    models = [lm.LogisticRegression(C=C) for C in CS]
    assert fitted.cv_results_["mean_test_auc"] == pytest.approx([mean_auc(m) for m in models])
    f1 = [cross_val_score(m, X, Y, cv=splits(), scoring="f1").mean() for m in models]
    assert fitted.cv_results_["mean_test_f1"] == pytest.approx(f1)
    assert fitted.cv_results_["params"] == [{"C": C} for C in CS]
    assert list(fitted.scorer_) == list(scoring)


def test_nested_nodes_give_the_same_in_worker_processes():
    inner = make_pipeline(StandardScaler(), logistic_search(cv=2))
    one, two = (fit(CalibratedClassifierCV(inner, cv=2, n_jobs=n)) for n in (1, 2))
    np.testing.assert_allclose(one.predict_proba(X), two.predict_proba(X))


def test_selectors_score_participants():
    model = lm.LogisticRegression()
    eliminated = fit(RFECV(model, cv=3, scoring=AUC))
    assert eliminated.cv_results_["mean_test_score"][-1] == pytest.approx(mean_auc(model))
    chosen = fit(SequentialFeatureSelector(model, n_features_to_select=1, cv=3, scoring=AUC))
    assert chosen.support_.argmax() == np.argmax([mean_auc(model, X[:, [j]]) for j in range(4)])


@pytest.mark.parametrize("labels", [Y, np.array(["case", "control"])[Y]], ids=["int", "text"])
def test_logistic_regression_cv_scores_participants(labels):
    fitted = fit(lm.LogisticRegressionCV(Cs=CS, cv=3, scoring=AUC, tol=1e-9), y=labels)
    expected = [mean_auc(lm.LogisticRegression(C=C, tol=1e-9)) for C in CS]
    assert next(iter(fitted.scores_.values())).mean(axis=0) == pytest.approx(expected)


def test_ridge_cv_scores_participants():
    scorer = participant_scorer("neg_mean_absolute_error")
    errors = []
    for train, test in splits(3, TARGET):
        residuals = lm.Ridge(5).fit(X[train], TARGET[train]).predict(X[test]) - TARGET[test]
        errors.append(pd.Series(residuals).groupby(IDS[test]).mean().abs().mean())
    fitted = fit(lm.RidgeCV([5], cv=3, scoring=scorer), y=TARGET)
    assert fitted.best_score_ == pytest.approx(-np.mean(errors))


def test_threshold_is_tuned_on_the_votes_of_participants():
    thresholds = [0.2, 0.5, 0.8]
    scorer = participant_scorer("balanced_accuracy")
    tuner = TunedThresholdClassifierCV(
        GaussianNB(), cv=3, scoring=scorer, thresholds=thresholds, store_cv_results=True
    )
    expected = np.zeros(3)
    for train, test in splits():
        probabilities = GaussianNB().fit(X[train], Y[train]).predict_proba(X[test])[:, 1]
        for i, threshold in enumerate(thresholds):
            votes = pd.Series(probabilities >= threshold).groupby(IDS[test]).mean()
            expected[i] += balanced_accuracy_score(votes.index % 2, votes > 0.5) / 3
    assert fit(tuner).cv_results_["scores"] == pytest.approx(expected)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_target_encoding_of_the_participant_id_tells_nothing(output):
    if output == "polars" and sklearn.__version__.startswith("1.7"):
        pytest.skip("ColumnTransformer of scikit-learn 1.7 does not take current polars frames")
    frame = pd.DataFrame({"who": IDS, "x": X[:, 0]}, index=IDS[::-1])
    columns = make_column_transformer((TargetEncoder(cv=3), ["who"])).set_output(transform=output)
    seen = []
    record = FunctionTransformer(lambda X: seen.append(np.asarray(X)) or X)
    fit_with_groups(make_pipeline(columns, record, GaussianNB()), frame, Y, GROUPS, {})
    for train, test in splits():
        assert seen[0][test, 0] == pytest.approx(Y[train].mean())


def test_an_explicit_row_wise_splitter_is_honoured():
    search = logistic_search(cv=KFold(3), scoring="roc_auc")
    assert fit(search).best_score_ == clone(search).fit(X, Y).best_score_


@pytest.mark.parametrize(
    ("convert", "first_step"),
    [
        (lambda X: pd.DataFrame(X, index=IDS * 2), "passthrough"),
        (pl.DataFrame, "passthrough"),
        (sparse.csr_array, "passthrough"),
        (np.ndarray.tolist, "passthrough"),
        (lambda X: X.reshape(-1, 2, 2), FunctionTransformer(lambda X: X.reshape(len(X), -1))),
    ],
    ids=["pandas", "polars", "sparse", "list", "epochs"],
)
def test_the_container_does_not_matter(convert, first_step):
    model = make_pipeline(first_step, logistic_search(cv=2))
    search = GridSearchCV(model, {"gridsearchcv__cv": [2]}, cv=2, scoring=AUC)
    fitted = fit_with_groups(search, convert(X), pd.Series(Y, index=IDS * 2), GROUPS, {})
    plain = clone(search).set_params(estimator__steps=model.steps[1:])
    assert fitted.best_score_ == pytest.approx(fit(plain).best_score_)


def test_texts_and_precomputed_kernels():
    texts = np.array([" ".join(f"w{j}{v > 0}" for j, v in enumerate(row)) for row in X])
    model = make_pipeline(CountVectorizer(), lm.LogisticRegression())
    fitted = fit(GridSearchCV(model, {}, cv=3, scoring=AUC), texts.tolist())
    assert fitted.best_score_ == pytest.approx(mean_auc(model, texts))

    def nested(kernel):
        inner = GridSearchCV(SVC(kernel=kernel), {"C": [0.01, 1]}, cv=2, scoring=AUC)
        return GridSearchCV(inner, {}, cv=3, scoring=AUC)

    linear = fit(nested("linear")).best_score_
    assert fit(nested("precomputed"), X @ X.T).best_score_ == pytest.approx(linear)


@pytest.mark.parametrize("name", ["xgboost.XGBClassifier", "lightgbm.LGBMClassifier"])
def test_boosting_libraries(name):
    module, cls = name.split(".")
    options = {"verbose": -1} if module == "lightgbm" else {}
    model = getattr(pytest.importorskip(module), cls)(n_estimators=3, n_jobs=1, **options)
    assert not needs_groups(model)
    fitted = fit(GridSearchCV(model, {"max_depth": [2]}, cv=3, scoring=AUC), sample_weight=WEIGHTS)
    expected = mean_auc(clone(model).set_params(max_depth=2), weights=WEIGHTS)
    assert fitted.best_score_ == pytest.approx(expected)
    assert type(pickle.loads(pickle.dumps(fitted)).best_estimator_) is type(model)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_go_by_name_when_nothing_requests_them(routing):
    expected = [mean_auc(lm.LogisticRegression(C=C), weights=WEIGHTS) for C in CS]
    pipeline = make_pipeline(lm.LogisticRegression())
    over_pipeline = GridSearchCV(pipeline, {"logisticregression__C": CS}, cv=3, scoring=AUC)
    with sklearn.config_context(enable_metadata_routing=routing):
        searches = [
            fit(logistic_search(), sample_weight=WEIGHTS),
            fit(over_pipeline, logisticregression__sample_weight=WEIGHTS),
            fit(make_pipeline(logistic_search()), gridsearchcv__sample_weight=WEIGHTS)[-1],
        ]
    for search in searches:
        assert search.cv_results_["mean_test_score"] == pytest.approx(expected)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_weights_reach_an_ordinary_scorer_as_in_scikit_learn(scoring):
    search = logistic_search(scoring=scoring)
    expected = clone(search).set_params(cv=splits()).fit(X, Y, sample_weight=WEIGHTS)
    assert fit(search, sample_weight=WEIGHTS).best_score_ == expected.best_score_


def test_the_users_own_requests_are_honoured():
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        model = lm.LogisticRegression().set_fit_request(sample_weight="fit_weight")
        loss = get_scorer("neg_log_loss").set_score_request(sample_weight="score_weight")
        search = GridSearchCV(
            make_pipeline(scaler, model),
            {"logisticregression__C": CS},
            cv=GroupKFold(3),
            scoring={"auc": AUC, "loss": loss},
            refit="loss",
        )
        params = {"fit_weight": WEIGHTS, "score_weight": WEIGHTS[::-1]}
        expected = clone(search).fit(X, Y, groups=IDS, **params)
        for fitted in (fit(search, **params), fit(make_pipeline(search), **params)[-1]):
            for column in ("mean_test_auc", "mean_test_loss"):
                assert fitted.cv_results_[column] == pytest.approx(expected.cv_results_[column])


@pytest.mark.parametrize("wrap", [BaggingClassifier, CalibratedClassifierCV])
def test_weights_pass_through_an_ensemble_to_a_child_with_splits(wrap):
    # Only the routing of row numbers differs from a plain fit, as the folds are row-wise.
    child = lm.LogisticRegressionCV(Cs=2, cv=KFold(2), scoring="neg_log_loss")
    options = (
        {"n_estimators": 2, "random_state": 0} if wrap is BaggingClassifier else {"cv": KFold(2)}
    )
    ensemble = wrap(child, **options)
    expected = clone(ensemble).fit(X, Y, sample_weight=WEIGHTS).predict_proba(X)
    np.testing.assert_allclose(fit(ensemble, sample_weight=WEIGHTS).predict_proba(X), expected)


@pytest.mark.parametrize("cls", [RFECV, TunedThresholdClassifierCV])
def test_weights_reach_the_nodes_that_take_them_only_by_routing(cls):
    with sklearn.config_context(enable_metadata_routing=True):
        model = lm.LogisticRegression().set_fit_request(sample_weight=True)
        scorer = get_scorer("accuracy").set_score_request(sample_weight=True)
        expected = cls(model, cv=splits(), scoring=scorer).fit(X, Y, sample_weight=WEIGHTS)
    fitted = fit(cls(lm.LogisticRegression(), cv=3, scoring="accuracy"), sample_weight=WEIGHTS)
    np.testing.assert_array_equal(fitted.estimator_.coef_, expected.estimator_.coef_)
    if cls is RFECV:
        np.testing.assert_equal(fitted.cv_results_, expected.cv_results_)
    else:
        assert fitted.best_score_ == expected.best_score_


@pytest.mark.parametrize("in_search", [False, True])
def test_weights_follow_the_rows_that_samplers_pick(in_search):
    X, y, ids = cohort()
    seen = []

    class Weighed(Spy):
        def fit(self, X, y, sample_weight):
            seen.append(np.array_equal(sample_weight, X[:, 0]))
            return super().fit(X, y)

    model = imbalanced.make_pipeline(RandomOverSampler(), RandomUnderSampler(), Weighed())
    model = GridSearchCV(model, {}, cv=2) if in_search else model
    fit_with_groups(model, X, y, groups_of(ids), {"weighed__sample_weight": X[:, 0]})
    assert seen == [True] * (3 if in_search else 1)


def test_balanced_weights_follow_each_permutation():
    def run(model, **params):
        test = SelectionAwarePermutationTest(
            model, cv=2, scoring="neg_log_loss", n_permutations=19, random_state=0
        )
        return test.fit(X, IDS % 3 == 0, groups=IDS, **params).null_scores_

    expected = run(lm.LogisticRegression(class_weight="balanced"))
    assert run(lm.LogisticRegression(), sample_weight="balanced") == pytest.approx(expected, 1e-4)
    with pytest.raises(ValueError, match="follows from the labels"):
        run(lm.LogisticRegression(), sample_weight=np.where(IDS % 3 == 0, 2.0, 1.0))


class CountsFolds(BaseEstimator):
    def __init__(self, cv=3):
        self.cv = cv

    def fit(self, X, y):
        self.n_folds_ = KFold(self.cv).get_n_splits()
        return self


class CountsGroupFolds(CountsFolds):
    def fit(self, X, y, groups):
        self.n_folds_ = len(list(GroupKFold(self.cv).split(X, y, groups)))
        return self


class NamesThemSubjects(BaseEstimator):
    def fit(self, X, y, subjects=None):
        self.subjects_ = subjects
        return self


class PassesGroupsOn(BaseEstimator):
    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y, groups):
        self.model_ = clone(self.estimator).fit(2 * X[::-1], y[::-1], groups=groups[::-1])
        return self


def test_a_users_estimator_that_takes_cv_as_a_count():
    assert fit(CountsGroupFolds()).n_folds_ == 3
    with pytest.warns(LeakageWarning, match="CountsFolds takes only a number"):
        assert fit(CountsFolds()).n_folds_ == 3


def test_groups_requested_under_another_name():
    with sklearn.config_context(enable_metadata_routing=True):
        model = NamesThemSubjects().set_fit_request(subjects="groups")
    np.testing.assert_array_equal(fit(make_pipeline(model))[-1].subjects_, IDS)


def test_groups_that_a_users_estimator_passes_on_are_used():
    fitted = fit(PassesGroupsOn(logistic_search()))
    assert fitted.model_.best_score_ == pytest.approx(fit(logistic_search(), 2 * X).best_score_)


def test_a_cached_pipeline_still_gets_groups(tmp_path):
    selector = RFECV(lm.LogisticRegression(), cv=3, scoring=AUC)
    fitted = fit(make_pipeline(selector, GaussianNB(), memory=str(tmp_path)))
    expected = fit(selector).cv_results_["mean_test_score"]
    assert fitted[0].cv_results_["mean_test_score"] == pytest.approx(expected)
    assert fitted.memory == str(tmp_path)
