"""Dispatch, the check of kernels, shared prefixes, and what happens when a fit fails."""

import warnings
from typing import ClassVar

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_sampler_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_grouptest import GroupedNestedCV, SelectionAwarePermutationTest, participant_scorer
from sklearn_grouptest._engine import group_k_fold, linear, trees
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.exceptions import AnalysisError

X, y, groups = make_cohort(20, n_windows=(3, 8), random_state=0)
engines = pytest.mark.parametrize("engine", ["auto", "sklearn"])


def nested(estimator, **options):
    return GroupedNestedCV(estimator, cv=3, refit=False, random_state=0, **options).fit(
        X, y, groups
    )


def assert_engines_agree(estimator):
    quick, plain = nested(estimator), nested(estimator, engine="sklearn")
    np.testing.assert_allclose(quick.row_predictions_, plain.row_predictions_, atol=1e-9)
    assert str(quick.fold_params_) == str(plain.fold_params_)
    return quick.engine_.paths


class Fragile(ClassifierMixin, BaseEstimator):
    """Misbehaves as ``mode`` says, always or unless the first row has the label ``spared``."""

    def __init__(self, mode=None, spared=None):
        self.mode = mode
        self.spared = spared

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        broken = self.spared is None or not np.array_equal(y, (X[:, -1] > 0).astype(int))
        if self.mode == "raise" and broken:
            raise RuntimeError("the solver gave up")
        if self.mode == "warn":
            warnings.warn(f"only {len(y)} rows", RuntimeWarning, stacklevel=1)
        return self

    def decision_function(self, X):
        return X[:, 0] * (np.nan if self.mode == "nan" else 1)

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


class Shifter(TransformerMixin, BaseEstimator):
    fits: ClassVar = []

    def __init__(self, by=0):
        self.by = by

    def fit(self, X, y):
        self.fits.append(self.by)
        self.fitted_ = True
        return self

    def transform(self, X):
        X[:, 0] *= 1 + self.by
        return X


def test_each_candidate_gets_its_own_path():
    class Subclass(LogisticRegression):
        pass

    models = [
        LogisticRegression(),
        LogisticRegression(solver="liblinear"),
        Subclass(),
        KNeighborsClassifier(),
    ]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), models[0]), {"logisticregression": models}, cv=2
    )
    paths = assert_engines_agree(search)
    assert [path.path for path in paths] == ["batched", "sklearn", "sklearn", "sklearn"]
    assert "solver" in paths[1].reason


def test_a_broken_batch_kernel_fails_its_check(monkeypatch):
    honest = linear.LinearKernel.estimate
    monkeypatch.setattr(
        linear.LinearKernel, "estimate", lambda *args: [(v * 1.001, d) for v, d in honest(*args)]
    )
    (path,) = assert_engines_agree(LogisticRegression())
    assert path.path == "sklearn"
    assert "failed its check" in path.reason


def test_a_broken_tree_kernel_fails_its_check(monkeypatch):
    pytest.importorskip("numba")
    honest = trees.stand_in
    monkeypatch.setattr(
        trees, "stand_in", lambda _, shape: honest(RandomForestClassifier(5, random_state=1), shape)
    )
    (path,) = assert_engines_agree(RandomForestClassifier(5, random_state=0))
    assert path.path == "sklearn"
    assert "failed its check" in path.reason or "scikit-learn" in path.reason


def test_the_check_does_not_see_who_has_which_label(monkeypatch):
    honest, seen = linear.LinearKernel.estimate, []

    def spy(kernel, handles, folds, response):
        seen.append(folds.labels.copy())
        return honest(kernel, handles, folds, response)

    monkeypatch.setattr(linear.LinearKernel, "estimate", spy)
    labels = y[np.unique(groups, return_index=True)[1]]
    checked = []
    for labelling in (labels, np.roll(labels, 1)):
        seen.clear()
        GroupedNestedCV(LogisticRegression(), refit=False, random_state=0).fit(
            X, labelling[groups], groups
        )
        checked.append(seen[0])
    np.testing.assert_equal(*checked)


def test_a_prefix_is_fitted_once_and_steps_that_write_in_place_do_no_harm():
    pipeline = make_pipeline(Shifter(), Shifter(), KNeighborsClassifier())
    search = GridSearchCV(
        pipeline, {"shifter-2__by": [3, 9], "kneighborsclassifier__n_neighbors": [1, 3, 5]}, cv=2
    )
    before = X.copy()
    Shifter.fits.clear()
    nested(search)
    assert Shifter.fits.count(0) == 3 * 2 + 3
    assert_engines_agree(search)
    np.testing.assert_equal(X, before)


def test_samplers_and_nested_pipelines():
    model = make_pipeline(make_pipeline(StandardScaler(), "passthrough"), LogisticRegression())
    assert_engines_agree(model)
    sampled = make_sampler_pipeline(RandomUnderSampler(), StandardScaler(), LogisticRegression())
    assert_engines_agree(GridSearchCV(sampled, {"logisticregression__C": [0.01, 1]}, cv=2))


@engines
@pytest.mark.parametrize("mode", ["raise", "nan"])
def test_a_broken_candidate_stops_the_run(engine, mode):
    search = GridSearchCV(Fragile(), {"mode": [None, mode]}, cv=2, scoring="roc_auc")
    with pytest.raises(
        AnalysisError, match=rf"(?s)observed labels, outer fold 0.*'mode': '{mode}'"
    ):
        nested(search, engine=engine)
    with pytest.raises(AnalysisError, match="outer fold 0"):
        nested(Fragile(mode), engine=engine)


@engines
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_failure_names_its_permutation_and_leaves_no_number(engine, n_jobs):
    marked = np.column_stack([X, y - 0.5])
    test = SelectionAwarePermutationTest(
        Fragile(), cv=3, n_permutations=19, engine=engine, n_jobs=n_jobs
    )
    test.fit(marked, y, groups).set_params(estimator=Fragile("raise", spared=True))
    with pytest.raises(AnalysisError, match=r"permutation \d+, outer fold 0.*Fragile.*gave up"):
        test.fit(marked, y, groups)
    assert not hasattr(test, "pvalue_")


@engines
@pytest.mark.parametrize("error_score", [0, 2])
def test_a_users_error_score_is_honoured(engine, error_score):
    search = GridSearchCV(Fragile(), {"mode": ["raise", None]}, cv=2, error_score=error_score)
    if error_score == 0:
        with pytest.warns(FitFailedWarning):
            assert nested(search, engine=engine).fold_params_ == [{"mode": None}] * 3
    else:
        with pytest.raises(AnalysisError, match="gave up"):
            nested(search, engine=engine)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_warning_from_the_fits_appears_once_with_its_count(n_jobs):
    test = SelectionAwarePermutationTest(Fragile("warn"), cv=3, n_permutations=19, n_jobs=n_jobs)
    with pytest.warns(RuntimeWarning) as caught:
        test.fit(X, y, groups)
    assert [warning.filename for warning in caught] == [__file__]
    assert str(caught[0].message).endswith("rows [60 times]")


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_batched_stratified_group_folds_equal_scikit_learns(shuffle, seed):
    rng = np.random.default_rng(seed)
    n_classes, n_splits = rng.integers(2, 4), rng.integers(2, 11)
    sizes = rng.integers(1, rng.choice([2, 4, 40]), 70)
    labels = np.array([rng.permutation(np.arange(70) % n_classes) for _ in range(4)])
    members = rng.random((4, 70)) < 0.85
    cv = StratifiedGroupKFold(n_splits, shuffle=shuffle, random_state=seed if shuffle else None)
    if not group_k_fold.applies(cv, labels, members, n_classes):
        pytest.importorskip(
            "sklearn", minversion="1.8", reason="earlier releases shuffle otherwise"
        )
        pytest.fail("the batched form should apply")
    _, test = group_k_fold.split_many(cv, labels, members, sizes, n_classes)
    for s in range(4):
        ids = np.repeat(np.arange(70), sizes * members[s])
        for mask, (_, rows) in zip(test[s], cv.split(ids, labels[s, ids], ids), strict=True):
            assert np.flatnonzero(mask).tolist() == np.unique(ids[rows]).tolist()


@engines
def test_both_engines_count_the_fits_that_do_not_converge(engine):
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=3))
    test = SelectionAwarePermutationTest(
        model, cv=3, n_permutations=19, engine=engine, random_state=0
    )
    with pytest.warns(ConvergenceWarning) as caught:
        test.fit(X, y, groups)
    texts = [str(warning.message) for warning in caught if warning.category is ConvergenceWarning]
    assert [text[-10:] for text in texts] == ["[60 times]"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_null_scores_are_equal_where_the_solver_amplifies_rounding(real_table):
    table = real_table("depresjon_windows.csv")
    data = table.filter(regex="^(pop|rel)_"), table.label, table.participant
    model = make_pipeline(StandardScaler(), LogisticRegression(C=10))
    quick, plain = (
        SelectionAwarePermutationTest(model, n_permutations=99, engine=engine, random_state=0).fit(
            *data
        )
        for engine in ("auto", "sklearn")
    )
    assert quick.engine_.paths[0].path == "batched"
    assert quick.null_scores_.tolist() == plain.null_scores_.tolist()


def test_routing_does_not_change_how_an_ensemble_draws_its_rows():
    with config_context(enable_metadata_routing=True):
        assert_engines_agree(BaggingClassifier(DecisionTreeClassifier(min_samples_leaf=5), 5))


@engines
def test_a_metric_that_raises_is_located(engine):
    def fussy(truth, scores):
        raise KeyError("ward")

    search = GridSearchCV(LogisticRegression(), {"C": [2]}, cv=2, scoring=participant_scorer(fussy))
    with pytest.raises(AnalysisError, match=r"(?s)outer fold 0.*'C': 2.*ward"):
        nested(search, engine=engine)
    with pytest.raises(AnalysisError, match=r"observed labels.*fussy: KeyError"):
        nested(LogisticRegression(), scoring=fussy, engine=engine)


def test_a_function_is_given_ranks_only_on_request():
    models = [LogisticRegression(), RidgeClassifier()]
    search = GridSearchCV(make_pipeline(models[0]), {"logisticregression": models}, cv=2)
    with pytest.raises(ValueError, match="pooling='rank'"):
        nested(search, scoring=lambda truth, scores: np.mean(truth == (scores > 0.5)))
    assert nested(search, scoring=roc_auc_score).score_ == pytest.approx(nested(search).score_)
