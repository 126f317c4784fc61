"""The linear kernels against plain scikit-learn fits."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize as scipy_minimize
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression as Logistic
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from sklearn_grouptest import SelectionAwarePermutationTest, participant_scorer
from sklearn_grouptest._core.index import Index
from sklearn_grouptest._engine.folds import Folds, RowSets
from sklearn_grouptest._engine.kernel import Shape, Unsupported
from sklearn_grouptest._engine.linear import LinearKernel, batch, lbfgs, stand_in

SCALER = StandardScaler()
RESPONSES = ("predict_proba", "decision_function", "predict")
CLASSIFIERS = [Logistic(), RidgeClassifier(), LDA(), GaussianNB()]


def cohort(n_units=30, n_rows=6, n_features=6, seed=0):
    """Correlated features of unequal scale, with the rows of the units interleaved."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(n_rows // 2 + 1, n_rows + 1, n_units)
    codes = rng.permutation(np.repeat(np.arange(n_units), sizes))
    X = rng.normal(size=(n_units, n_features))[codes] + rng.normal(size=(len(codes), n_features))
    return (X + 0.5 * X[:, :1] + 0.3) * rng.uniform(0.5, 2, n_features), codes


def make_folds(codes, n_classes=2, n_problems=3, seed=0):
    rng = np.random.default_rng(seed)
    units = Index(np.arange(codes.max() + 1), codes)
    rank = rng.random((n_problems, len(units))).argsort(axis=1)
    train = rank < 0.7 * len(units)
    labels, classes = 50 + rng.normal(size=rank.shape), None
    if n_classes:
        labels, classes = rank % (n_classes + 1) % n_classes, np.array(list("abcd")[:n_classes])
    return Folds(labels, classes, RowSets(units, train), RowSets(units, ~train))


def kernel_for(X, folds):
    n_classes = 0 if folds.classes is None else len(folds.classes)
    array = np.array(X)
    array.flags.writeable = False
    shape = Shape(*X.shape, len(folds.units), n_classes)
    return LinearKernel(array, getattr(X, "columns", None), shape)


def estimate(candidates, X, folds, response):
    kernel = kernel_for(X, folds)
    return kernel.estimate([kernel.add(steps)[0] for steps in candidates], folds, response)


def plain_fit(steps, X, folds, t):
    """The fitted pipeline, and the test rows in the kernel's order."""
    rows, train = getattr(X, "iloc", X), folds.train.rows(t)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = make_pipeline(*map(clone, steps)).fit(rows[train], folds.y(t, train))
    return model, rows[folds.test.padded[t, folds.test.valid[t]]]


def plain_outputs(model, X_test, response):
    outputs = getattr(model, response)(X_test)
    if response == "predict" and hasattr(model, "classes_"):
        outputs = np.searchsorted(model.classes_, outputs)
    outputs = outputs.reshape(len(X_test), -1)
    return outputs[:, 1:] if outputs.shape[1] == 2 else outputs


def check(candidates, X, folds, answered=1.0):
    """Every answer given as exact is scikit-learn's, and at least this share is given."""
    responses = [r for r in RESPONSES if all(hasattr(steps[-1], r) for steps in candidates)]
    found = {response: estimate(candidates, X, folds, response) for response in responses}
    exact = []
    for c, t in np.ndindex(len(candidates), len(folds)):
        fit = None
        for response in responses:
            outputs, error = found[response][c]
            assert np.isfinite(outputs).all()
            exact.append(error[t] == 0)
            if exact[-1]:
                fit = fit or plain_fit(candidates[c], X, folds, t)
                expected = plain_outputs(*fit, response)
                ours = outputs[t, folds.test.valid[t]]
                np.testing.assert_allclose(ours, expected, rtol=1e-7, atol=1e-6)
    assert np.mean(exact) >= answered


def declines(steps, X, folds):
    return np.isinf(estimate([steps], X, folds, "predict")[0][1])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "head",
    [[], [SCALER], [StandardScaler(with_mean=False)], [StandardScaler(with_std=False)]],
    ids=repr,
)
def test_models(head, n_classes):
    X, codes = cohort()
    priors = np.arange(1, n_classes + 1) / np.arange(n_classes + 1).sum()
    families = [
        [
            Logistic(C=0.01),
            Logistic(C=np.inf, tol=1e-3),
            Logistic(class_weight="balanced"),
            Logistic(class_weight={"a": 3}, fit_intercept=False),
        ],
        [
            RidgeClassifier(0.0),
            RidgeClassifier(100),
            RidgeClassifier(class_weight="balanced"),
            RidgeClassifier(class_weight={"b": 0.2}, fit_intercept=False),
        ],
        [
            LDA(),
            LDA(tol=1e-5),
            LDA(priors=priors),
            LDA(solver="lsqr", shrinkage=0.3, priors=priors),
            LDA(solver="lsqr", shrinkage="auto"),
            LDA(solver="eigen"),
        ],
        [GaussianNB(), GaussianNB(var_smoothing=0.5, priors=priors)],
    ]
    for models in families:
        check([[*head, model] for model in models], X, make_folds(codes, n_classes, 2))


@pytest.mark.parametrize("n_features", [5, 40, 300])
def test_ridge_regression_narrow_and_wide(n_features):
    X, codes = cohort(n_features=n_features)
    models = [Ridge(0.1), Ridge(10), Ridge(fit_intercept=False)]
    candidates = [[*head, model] for model in models for head in ([], [SCALER])]
    check(candidates, X, make_folds(codes, 0))
    check([[SCALER, RidgeClassifier(class_weight="balanced")]], X, make_folds(codes, 3))


@pytest.mark.parametrize("seed", range(4))
def test_lbfgs_takes_scipys_path_through_hard_line_searches(seed):
    """Badly scaled smooth convex functions make the first steps far too long or too short."""
    rng = np.random.default_rng(seed)
    n_fits, n_steps = 25, 6
    A = rng.normal(size=(n_fits, 8, 4)) * 10 ** rng.uniform(-2, 1.5, (n_fits, 1, 1))
    b = rng.normal(size=(n_fits, 8)) * 4

    def objective(points, fits):
        residuals = np.einsum("pij,jp->pi", A[fits], points) - b[fits]
        values = np.logaddexp(residuals, -residuals).sum(axis=1)
        return values, np.einsum("pij,pi->jp", A[fits], np.tanh(residuals))

    fits = np.arange(n_fits)
    start = objective(np.zeros((4, n_fits)), fits)
    with np.errstate(all="ignore"):
        paths = lbfgs.minimize(
            objective, fits, *start, np.full(n_fits, 1e-4), np.full(n_fits, n_steps)
        )
    for fit in fits:

        def single(point, fit=fit):
            value, gradient = objective(point[:, None], [fit])
            return value[0], gradient[:, 0]

        options = {"maxiter": n_steps, "gtol": 1e-4, "ftol": 0, "maxls": 50}
        expected = scipy_minimize(single, np.zeros(4), jac=True, method="L-BFGS-B", options=options)
        np.testing.assert_allclose(paths.ends[:, fit], expected.x, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_with_margins_that_overflow(n_classes):
    X, codes = cohort(n_features=2)
    folds = make_folds(codes, n_classes)
    held_out = folds.test.rows(0)
    X[held_out[:2]] = [[1e5, 1e5], [-1e5, -1e5]]
    check([[SCALER, Logistic()]], X, folds[:1])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_long_logistic_fits_are_exact_or_carry_their_error(real_table):
    table = real_table("depresjon_windows.csv")
    X, codes = table.filter(regex="^(pop|rel)_").to_numpy(), pd.factorize(table.participant)[0]
    folds, steps = make_folds(codes, n_problems=30), [SCALER, Logistic(C=10)]
    check([[SCALER, Logistic()]], X, folds[:10], answered=0.8)
    ((outputs, error),) = estimate([steps], X, folds, "decision_function")
    covered = []
    for t in np.flatnonzero(np.isfinite(error)):
        expected = plain_outputs(*plain_fit(steps, X, folds, t), "decision_function")
        covered.append(np.abs(outputs[t, : len(expected)] - expected).max() < error[t] + 1e-6)
    assert (error > 0).any() and len(covered) > 25
    # The error is an estimate: the ratio of two amplified roundings has a long tail.
    assert np.mean(covered) > 0.85


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_fit_that_max_iter_ends_is_never_exact():
    X, codes = cohort()
    folds, steps = make_folds(codes), [SCALER, Logistic(max_iter=2)]
    ((outputs, error),) = estimate([steps], X, folds, "predict_proba")
    assert ((error > 0) & (error < 1e-5)).all()
    expected = plain_outputs(*plain_fit(steps, X, folds, 0), "predict_proba")
    np.testing.assert_allclose(outputs[0, : len(expected)], expected, atol=1e-9)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_imputers(model):
    X, codes = cohort()
    X[:, 1] = X[:, 1].round()
    X[:, :4][np.random.default_rng(1).random((len(X), 4)) < 0.25] = np.nan
    imputers = [
        SimpleImputer(),
        SimpleImputer(strategy="median"),
        SimpleImputer(strategy="constant", fill_value=-2),
    ]
    candidates = [[imputer, *rest, model] for imputer in imputers for rest in ([], [SCALER])]
    check(candidates, X, make_folds(codes))


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_a_column_that_is_empty_in_one_training_set(strategy):
    X, codes = cohort()
    folds = make_folds(codes)
    X[folds.train.rows(0), 2] = np.nan
    X[:, 3] = np.nan
    steps = [SimpleImputer(strategy=strategy), SCALER, Logistic()]
    assert declines(steps, X[:, :3], folds).tolist() == [True, False, False]
    steps[0] = SimpleImputer(strategy=strategy, keep_empty_features=True)
    check([steps], X, folds, answered=0.6)


def test_column_subsets():
    X, codes = cohort()
    X[::7, 0] = np.nan
    frame = pd.DataFrame(X, columns=["gap", "pop_a", "pop_b", "rel_a", "rel_b", "z"])
    keys = [
        ["rel_b", "pop_a"],
        [-1, 2],
        np.arange(6) % 2 == 1,
        slice(2, 5),
        slice("pop_b", "rel_b"),
        np.array(["z"]),
        make_column_selector("^pop_"),
    ]
    subsets = [make_column_transformer(("passthrough", key)) for key in keys]
    subsets += [
        make_column_transformer(("drop", ["gap"]), (SCALER, []), remainder="passthrough"),
        make_column_transformer(
            (make_pipeline(SimpleImputer(), SCALER), ["gap", "z"]),
            ("passthrough", ["z", "pop_a"]),
            remainder=SCALER,
        ),
    ]
    check([[subset, RidgeClassifier(30)] for subset in subsets], frame, make_folds(codes, 2, 1))


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_constant_columns_and_large_offsets(model):
    X, codes = cohort()
    X[:, 0], X[:, 1] = 0.1, 0
    X[:, 2] += 1e6
    X[:, 3] *= 1e-8
    check([[SCALER, model]], X, make_folds(codes))


@pytest.mark.parametrize("model", CLASSIFIERS[:3], ids=repr)
def test_a_column_that_varies_only_in_the_test_set(model):
    X, codes = cohort()
    folds = make_folds(codes)
    X[folds.train.rows(0), 0] = 3
    check([[SCALER, model]], X, folds)


@pytest.mark.parametrize("n_features", [8, 120])
@pytest.mark.parametrize("model", [*CLASSIFIERS, LDA(solver="lsqr", shrinkage=0.2)], ids=repr)
def test_selection(model, n_features):
    X, codes = cohort(n_features=n_features)
    X[:, 0] = 0
    X[::5, 1::2] = np.nan
    candidates = [
        [SimpleImputer(), SCALER, SelectKBest(k=2), model],
        [SimpleImputer(), SelectKBest(k=5), SCALER, model],
        [SimpleImputer(), SelectKBest(k=3), model],
    ]
    check(candidates, X, make_folds(codes, 3, 2))


def test_a_tie_at_the_kth_feature_is_declined():
    X, codes = cohort(n_features=1)
    X = np.hstack([X, 3 * X])
    assert declines([SelectKBest(k=1), Logistic()], X, make_folds(codes)).all()


@pytest.mark.parametrize(
    ("n_rows", "n_features"),
    [(6, 6), (6, 40), (1, 600), (4, 600), (40, 90)],
    ids=["covariance", "full", "randomized, one row", "randomized, wide", "randomized, tall"],
)
def test_pca(n_rows, n_features):
    X, codes = cohort(n_rows=n_rows, n_features=n_features)
    candidates = [
        [SCALER, PCA(2, random_state=0), Logistic()],
        [SCALER, PCA(min(15, n_features), random_state=1, whiten=True), RidgeClassifier()],
        [PCA(3, random_state=2, n_oversamples=4, iterated_power=3), GaussianNB()],
        [PCA(3, svd_solver="full"), LDA()],
    ]
    check(candidates, X, make_folds(codes, 2, 2))


def test_randomized_pca_follows_the_splitters_row_order():
    X, codes = cohort(n_rows=4, n_features=600)
    folds = make_folds(codes, 2, 1)
    listed = np.empty(1, dtype=object)
    listed[0] = folds.train.rows(0)[::-1]
    train = RowSets(folds.units, folds.train.members, listed)
    folds = Folds(folds.labels, folds.classes, train, folds.test)
    check([[SCALER, PCA(5, random_state=0), Logistic()]], X, folds)


def test_rank_deficiency_is_declined():
    X, codes = cohort()
    X[:, 0] = X[:, 1] - X[:, 2]
    folds = make_folds(codes)
    for steps in [LDA()], [RidgeClassifier(0.0)], [PCA(6), Logistic()]:
        assert declines(steps, X, folds).all()
    check([[RidgeClassifier()], [SCALER, Logistic()]], X, folds)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_a_constant_model_is_left_to_scikit_learn(model):
    X, codes = cohort()
    assert declines([SCALER, model], np.full_like(X, 0.3), make_folds(codes)).all()


def test_a_margin_of_zero_is_declined_for_classes_only():
    X, units = np.array([[-2.0], [-1], [1], [2], [0]]), Index.of_rows(5)
    train = np.array([[True] * 4 + [False]])
    labels = np.array([[0, 0, 1, 1, 1]])
    folds = Folds(labels, np.arange(2), RowSets(units, train), RowSets(units, ~train))
    assert declines([RidgeClassifier()], X, folds).all()
    assert estimate([[RidgeClassifier()]], X, folds, "decision_function")[0][1] == 0


@pytest.mark.parametrize("head", [[], [SelectKBest(k=9)], [PCA(9)]], ids=repr)
@pytest.mark.parametrize("model", [Logistic(C=0.01), GaussianNB()], ids=repr)
def test_equal_rows_stay_tied(head, model):
    X, codes = cohort(n_features=45)
    pattern = np.arange(len(X)) % 23
    folds = make_folds(codes)
    ((outputs, error),) = estimate([[SCALER, *head, model]], X[pattern], folds, "predict_proba")
    assert not error.any()
    for t, valid in enumerate(folds.test.valid):
        by_pattern = pd.Series(outputs[t, valid, 0]).groupby(pattern[folds.test.padded[t, valid]])
        assert (by_pattern.nunique() == 1).all()


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_chunks_and_pickling_change_nothing(model, monkeypatch):
    X, codes = cohort()
    folds = make_folds(codes, n_problems=7)
    response = next(r for r in RESPONSES if hasattr(model, r))
    kernel = kernel_for(X, folds)
    handle = kernel.add([SCALER, model])[0]
    ((together, _),) = kernel.estimate([handle], folds, response)
    monkeypatch.setattr(batch, "_CHUNK_FLOATS", 1)
    kernel, handle = pickle.loads(pickle.dumps((kernel, handle)))
    for apart, _ in kernel.estimate([handle, handle], folds, response):
        np.testing.assert_allclose(apart, together, rtol=0, atol=1e-12)


def test_single_rows_as_units_take_no_gram_matrix_each():
    X, codes = cohort(n_units=4000, n_rows=1, n_features=40)
    folds = make_folds(codes, n_problems=1)
    tracemalloc.start()
    estimate([[SCALER, RidgeClassifier()]], X, folds, "predict")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * X.nbytes
    for model in CLASSIFIERS:
        check([[SCALER, model]], X, folds)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_data_gives_scikit_learns_answer_or_none(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    X, codes = cohort(pick(10, 30), pick(1, 3, 10), pick(3, 8, 50), seed)
    for column in X.T[:6]:
        column[:] = pick(
            *[column] * 6,
            column.round(),
            column > 1.5,
            column * 10 ** rng.uniform(-4, 4),
            column + 10 ** rng.uniform(0, 9),
            np.exp(2 * column),
            X[:, 0] + column * 10 ** rng.uniform(-9, -1),
            column[codes],
            pick(0, 0.1, 1e7 / 3),
        )
    head = pick([], [SCALER], [SCALER], [StandardScaler(with_mean=False)])
    if rng.random() < 0.3:
        X[rng.random(X.shape) < 0.2] = np.nan
        strategy, keep = pick("mean", "median", "constant"), pick(True, False)
        head = [SimpleImputer(strategy=strategy, keep_empty_features=keep), *head]
    head = head + pick([], [], [SelectKBest(k=2)], [PCA(2, whiten=pick(True, False))])
    folds = make_folds(codes, pick(2, 2, 3), 2, seed)
    for model in (
        Logistic(C=pick(1e-3, 1, 1e3), class_weight=pick(None, "balanced")),
        RidgeClassifier(pick(1e-6, 1, 1e4), fit_intercept=pick(True, True, False)),
        pick(LDA(), LDA(solver="lsqr", shrinkage=pick(None, 0.1, "auto"))),
        GaussianNB(var_smoothing=pick(1e-9, 0.1)),
    ):
        check([[*head, model]], X, folds, answered=0)


class Subclass(Logistic):
    pass


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([Subclass()], "Subclass"),
        ([Logistic(solver="liblinear")], "solver='liblinear'"),
        ([Logistic(l1_ratio=0.5)], "l1_ratio"),
        ([Logistic(C=-1)], "C=-1"),
        ([RidgeClassifier(positive=True)], "positive"),
        ([GaussianNB(priors=[0.5, 0.6])], "priors"),
        ([MinMaxScaler(), Logistic()], "MinMaxScaler"),
        ([SimpleImputer(add_indicator=True), Logistic()], "add_indicator"),
        ([SCALER, SimpleImputer(), Logistic()], "imputer after"),
        ([SelectKBest(chi2, k=2), Logistic()], "score_func"),
        ([SelectKBest(k=7), Logistic()], "at least k"),
        ([PCA(2, svd_solver="randomized"), Logistic()], "random_state"),
        ([PCA(2), SelectKBest(k=1), Logistic()], "after PCA"),
        ([make_column_transformer((SCALER, ["a"])), Logistic()], "column selection"),
        ([make_column_transformer((SCALER, 0)), Logistic()], "column selection"),
    ],
)
def test_refused_settings(steps, reason):
    X, codes = cohort()
    with pytest.raises(Unsupported, match=reason):
        kernel_for(X, make_folds(codes)).add(steps)


def test_refused_and_accepted_data():
    X, codes = cohort()
    folds = make_folds(codes)
    for bad in X.astype(np.float32), np.where(X > 3, np.nan, X), np.where(X > 3, np.inf, X):
        with pytest.raises(Unsupported):
            kernel_for(bad, folds).add([SCALER, Logistic()])
    for model in CLASSIFIERS:
        check([[model], [SCALER, model]], (3 * X).astype(np.int16), folds[:1])


def test_an_unknown_parameter_is_refused(monkeypatch):
    X, codes = cohort()
    known = GaussianNB().get_params()
    monkeypatch.setattr(GaussianNB, "get_params", lambda self, deep: {**known, "novel": 1})
    with pytest.raises(Unsupported, match="novel"):
        kernel_for(X, make_folds(codes)).add([GaussianNB()])


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_unit_means(n_classes):
    X, codes = cohort()
    X[::9, 0] = np.nan
    folds = make_folds(codes, n_classes)
    steps = [SimpleImputer(), SCALER, RidgeClassifier() if n_classes else Ridge()]
    response = "decision_function" if n_classes else "predict"
    kernel = kernel_for(X, folds)
    (means,) = kernel.unit_means([kernel.add(steps)[0]], folds, response)
    rows = plain_outputs(plain_fit(steps, X, folds, 1)[0], X, response)
    np.testing.assert_allclose(means[1], pd.DataFrame(rows).groupby(codes).mean(), atol=1e-10)
    X[codes < 2] = 0.1
    kernel = kernel_for(X, folds)
    assert kernel.unit_means([kernel.add(steps)[0]], folds, response) is None


@pytest.mark.parametrize("metric", ["roc_auc", "balanced_accuracy", "r2"])
def test_a_search_on_participant_means_chooses_as_scikit_learn_does(metric):
    X, codes = cohort()
    model, y = (Ridge(), np.sin(codes)) if metric == "r2" else (RidgeClassifier(), codes % 2)
    search = GridSearchCV(model, {"alpha": [1, 1000]}, cv=2, scoring=participant_scorer(metric))
    test = SelectionAwarePermutationTest(
        search, cv=3, scoring=metric, n_permutations=4, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ours, theirs = (
            clone(test).set_params(engine=engine).fit(X, y, groups=codes).null_scores_
            for engine in ("auto", "sklearn")
        )
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(7, 1), (40, 5), (300, 33), (9000, 3)])
@pytest.mark.parametrize(
    "step",
    [SCALER, StandardScaler(with_mean=False), StandardScaler(with_std=False), SelectKBest(k=1)],
    ids=repr,
)
def test_stand_ins_give_the_same_bits_in_the_same_order(step, shape, order):
    rng = np.random.default_rng(0)
    X, X_test = np.asarray(rng.normal(size=(2, *shape)) * 3 + 100)
    if shape[1] > 3 and type(step) is StandardScaler:
        X[:, 2] = 0.1
    X, X_test = np.asarray(X, order=order), np.asarray(X_test, order=order)
    X.flags.writeable = X_test.flags.writeable = False
    y = np.array(["b", "c", "a"])[np.arange(len(X)) % 3]
    ours, theirs = stand_in(step, Shape(*shape, 5, 3)).fit(X, y), clone(step).fit(X, y)
    for rows in X, X_test:
        found, expected = ours.transform(rows), theirs.transform(rows)
        np.testing.assert_array_equal(found, expected, strict=True)
        assert found.strides == expected.strides


def test_stand_ins_leave_special_cases_to_the_step():
    X, codes = cohort()
    shape, y = Shape(*X.shape, 30, 2), codes % 2
    assert stand_in(MinMaxScaler(), shape) is None
    for step in SCALER, SelectKBest(k=2):
        for bad in np.where(X > 3, np.nan, X), X.astype(np.float32):
            with pytest.raises(Unsupported):
                stand_in(step, shape).fit(bad, y)
        with pytest.raises(Unsupported):
            stand_in(step, shape).fit(X, y).transform(np.full_like(X, np.inf))
    with pytest.raises(Unsupported):
        stand_in(SelectKBest(k=2), shape).fit(np.ones_like(X), y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "step",
    [
        SVC(),
        SVC(C=0.1, gamma=0.3, class_weight="balanced", shrinking=False),
        SVC(kernel="linear", tol=0.1, random_state=3),
        SVC(kernel="poly", degree=2, coef0=1, gamma="auto"),
    ],
    ids=repr,
)
def test_the_svc_stand_in_gives_the_same_bits(step, dtype):
    X, codes = cohort()
    X, y = np.asfortranarray(X, dtype), np.where(codes % 3, "well", "ill")
    ours = stand_in(step, Shape(*X.shape, 30, 2)).fit(X[:100], y[:100])
    theirs = clone(step).fit(X[:100], y[:100])
    np.testing.assert_array_equal(ours.decision_function(X), theirs.decision_function(X))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
