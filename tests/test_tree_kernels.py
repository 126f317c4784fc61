"""The tree kernels against scikit-learn's own estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)

from sklearn_grouptest._engine import trees
from sklearn_grouptest._engine.kernel import Shape, Unsupported
from sklearn_grouptest._engine.trees import settings, stand_in

pytest.importorskip("numba")
pytestmark = pytest.mark.skipif(
    not settings.X86 or settings.RELEASE not in settings.KNOWN_RELEASES,
    reason="the kernels decline this processor or this release of scikit-learn",
)

SMALL = Shape(n_rows=200, n_features=5, n_participants=20, n_classes=2)
BOTH = pytest.mark.parametrize("kind", [RandomForestClassifier, HistGradientBoostingClassifier])


def pick(rng, *options):
    return options[rng.integers(len(options))]


def awkward_column(rng, n_rows):
    normal = rng.normal(size=n_rows)
    return pick(
        rng,
        normal,
        normal * 1e6,
        normal.round(1),
        np.sign(normal),
        np.maximum(normal, 0),
        np.full(n_rows, 3.0),
        (normal > 2) * 1.0,
        normal * 2e-7,  # around the distance within which a forest sees values as equal
        1 + rng.integers(6, size=n_rows) * 2.0**-23,  # neighbours in single precision
        1 + rng.integers(6, size=n_rows) * 2.0**-52,  # and in double precision
    )


def awkward_problem(rng):
    """Return X, y and new rows, with ties, constants, copies and labels of any type."""
    n_rows, n_classes = pick(rng, 4, 9, 30, 64, 150, 255, 256, 510, 700), pick(rng, 2, 2, 3, 9)
    n_classes = min(n_classes, n_rows // 2)
    columns = [awkward_column(rng, n_rows + 60) for _ in range(pick(rng, 1, 3, 7, 8, 18))]
    if rng.random() < 0.5:
        # Mirrored and copied features tie in training; new rows show which one was chosen.
        columns += [-columns[0], columns[-1]]
    rows = np.column_stack(columns).astype(pick(rng, np.float64, np.float32))
    X, new = rows[:n_rows], rng.permuted(rows[n_rows:], axis=0)
    if rng.random() < 0.3:
        X = X[rng.integers(n_rows // 2, size=n_rows)]
    signal = X[:, 0].argsort().argsort() + rng.normal(size=n_rows) * n_rows * pick(rng, 0, 0.2, 9)
    codes = np.digitize(signal, np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1] ** 1.5))
    codes[:n_classes] = np.arange(n_classes)
    names = np.array(list("zyxwvutsr"))
    y = pick(rng, codes, codes * 3 - 1, codes * 1.0, names[codes], names[codes].astype(object))
    return pick(rng, X, np.asfortranarray(X)), y, np.vstack([new, X])


def random_forest(rng, y):
    bootstrap = rng.random() < 0.8
    weights = {label: rng.uniform(0.5, 3) for label in np.unique(y).tolist()}
    weighted = bootstrap and settings.RELEASE >= (1, 9)
    shares = [0.7, len(y) // 2] if bootstrap and len(y) >= 30 else []
    return RandomForestClassifier(
        n_estimators=pick(rng, 3, 10),
        criterion=pick(rng, "gini", "gini", "entropy", "log_loss"),
        max_depth=pick(rng, None, None, 1, 4),
        min_samples_split=pick(rng, 2, 2, 7, 0.1),
        min_samples_leaf=pick(rng, 1, 1, 2, 8, 0.05),
        min_weight_fraction_leaf=pick(rng, 0.0, 0.0, 0.0, 0.07),
        max_features=pick(rng, "sqrt", "log2", None, 1, 50, 0.5),
        min_impurity_decrease=pick(rng, 0.0, 0.0, 0.0, 0.01),
        bootstrap=bootstrap,
        class_weight=pick(rng, None, "balanced", weights) if weighted else None,
        max_samples=pick(rng, None, None, *shares),
        random_state=int(rng.integers(2**32)),
    )


def random_boosting(rng, y):
    n_classes = len(np.unique(y))
    weights = {code: rng.uniform(0.5, 3) for code in range(n_classes)}
    class_weight = pick(rng, None, None, None, "balanced", weights)
    return HistGradientBoostingClassifier(
        # High rates spread the gradients so widely that their sums depend on the order.
        learning_rate=pick(rng, 0.05, 0.1, 0.5, 1),
        max_iter=pick(rng, 6, 60) // n_classes + 1,
        max_leaf_nodes=pick(rng, 31, 7, 2, 4, None),
        max_depth=pick(rng, None, None, 1, 3),
        min_samples_leaf=pick(rng, 1, 2, 5, 20),
        l2_regularization=pick(rng, 0.0, 0.0, 1.5),
        max_features=pick(rng, 1.0, 1.0, 0.4),
        max_bins=pick(rng, 2, 5, 16, 50) if class_weight else pick(rng, 255, 255, 254, 130, 16, 2),
        class_weight=class_weight,
        random_state=int(rng.integers(2**32)),
    )


def assert_same_model(step, X, y, new):
    before = X.copy()
    fitted = stand_in(step, SMALL).fit(X, y)
    assert_array_equal(X, before)
    step.fit(X, y)
    assert_array_equal(fitted.classes_, step.classes_, strict=True)
    assert_array_equal(fitted.predict(new), step.predict(new), strict=True)
    assert hasattr(fitted, "decision_function") == hasattr(step, "decision_function")
    if isinstance(step, RandomForestClassifier):
        assert_array_equal(fitted.predict_proba(new), step.predict_proba(new), strict=True)
    else:
        for method in ("predict_proba", "decision_function"):
            ours, theirs = getattr(fitted, method)(new), getattr(step, method)(new)
            assert ours.shape == theirs.shape
            assert_allclose(ours, theirs, rtol=0, atol=1e-12)


@pytest.mark.parametrize("draw", [random_forest, random_boosting])
@pytest.mark.parametrize("seed", range(100))
def test_awkward_problems_give_the_same_model(draw, seed):
    rng = np.random.default_rng(seed)
    X, y, new = awkward_problem(rng)
    assert_same_model(draw(rng, y), X, y, new)


@pytest.mark.parametrize(
    "step",
    [
        RandomForestClassifier(min_samples_leaf=2, random_state=0),
        RandomForestClassifier(min_samples_leaf=8, random_state=0),
        HistGradientBoostingClassifier(random_state=0),
        HistGradientBoostingClassifier(learning_rate=0.05, max_leaf_nodes=7, random_state=0),
        HistGradientBoostingClassifier(max_iter=10, class_weight="balanced", random_state=0),
    ],
)
def test_depresjon_gives_the_same_model(step, real_table):
    table = real_table("depresjon_windows.csv")
    X, y = table.filter(regex="^(pop|rel)_").to_numpy(), table["label"].to_numpy()
    train = table["participant"].factorize()[0] % 3 > 0
    assert_same_model(step, X[train], y[train], X[~train])


@pytest.mark.parametrize(
    "step",
    [
        RandomForestClassifier(3, random_state=0),
        HistGradientBoostingClassifier(max_iter=5, early_stopping=False, random_state=0),
    ],
)
def test_many_rows_give_the_same_model(step):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 4))
    assert_same_model(step, X[:11_000], X[:11_000, 0] > rng.normal(size=11_000), X[11_000:])


@pytest.mark.parametrize("n_bins", [3, 8, 17, 128, 129, 200, 249, 255, 256])
def test_bins_are_summed_in_the_order_of_numpy(n_bins):
    from sklearn_grouptest._engine.trees.histograms import sum_bins
    from sklearn_grouptest._engine.trees.machine import WIDTH

    for sums in np.random.default_rng(0).normal(size=(20, n_bins, 2 * WIDTH)):
        assert sum_bins(sums.ravel(), 1, n_bins) == sums[:, 1].sum()


@BOTH
def test_a_stand_in_survives_pickling_and_keeps_nothing_between_fits(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 5)), rng.integers(2, size=90)
    X.flags.writeable = False
    kernel = stand_in(kind(max_features=0.5, random_state=1), SMALL)
    first = kernel.fit(X, y)
    expected = first.predict_proba(X)
    kernel.fit(X[:70], 1 - y[:70])
    assert_array_equal(first.predict_proba(X), expected)
    assert_array_equal(pickle.loads(pickle.dumps(kernel)).fit(X, y).predict_proba(X), expected)


def test_other_types_are_left_alone():
    class Subclass(RandomForestClassifier):
        pass

    assert stand_in(Subclass(random_state=0), SMALL) is None
    assert stand_in(ExtraTreesClassifier(random_state=0), SMALL) is None


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (RandomForestClassifier, "random_state", None),
        (RandomForestClassifier, "random_state", np.random.RandomState(0)),
        (RandomForestClassifier, "class_weight", "balanced_subsample"),
        (RandomForestClassifier, "class_weight", {0: 0, 1: 1}),
        (RandomForestClassifier, "max_leaf_nodes", 8),
        (RandomForestClassifier, "ccp_alpha", 0.1),
        (RandomForestClassifier, "monotonic_cst", np.ones(5)),
        (RandomForestClassifier, "max_depth", 0),
        (RandomForestClassifier, "min_samples_leaf", 1.0),
        (RandomForestClassifier, "warm_start", True),
        (HistGradientBoostingClassifier, "early_stopping", True),
        (HistGradientBoostingClassifier, "categorical_features", [0]),
        (HistGradientBoostingClassifier, "interaction_cst", "pairwise"),
        (HistGradientBoostingClassifier, "max_bins", 256),
        (HistGradientBoostingClassifier, "max_features", 1),
        (HistGradientBoostingClassifier, "learning_rate", 0),
    ],
)
def test_settings_that_are_not_reproduced_are_declined_by_name(kind, name, value):
    with pytest.raises(Unsupported, match=name):
        stand_in(kind(**{"random_state": 0, name: value}), SMALL)


@pytest.mark.parametrize("setting", [{"class_weight": "balanced"}, {"max_samples": 0.5}])
def test_settings_that_need_the_bootstrap_are_declined_without_it(setting):
    with pytest.raises(Unsupported, match="bootstrap"):
        stand_in(RandomForestClassifier(bootstrap=False, random_state=0, **setting), SMALL)


@BOTH
def test_an_unknown_parameter_is_declined(kind, monkeypatch):
    step = kind(random_state=0)
    parameters = step.get_params() | {"novelty": 1}
    monkeypatch.setattr(step, "get_params", lambda deep: parameters)
    with pytest.raises(Unsupported, match="novelty"):
        stand_in(step, SMALL)


@BOTH
def test_an_unknown_release_is_declined(kind, monkeypatch):
    monkeypatch.setattr(settings, "RELEASE", (2, 0))
    with pytest.raises(Unsupported, match="scikit-learn"):
        stand_in(kind(random_state=0), SMALL)


@BOTH
def test_a_processor_that_rounds_differently_is_declined(kind, monkeypatch):
    monkeypatch.setattr(trees, "X86", False)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(Unsupported, match="processor"):
        stand_in(kind(random_state=0), SMALL)


@pytest.mark.parametrize(
    ("step", "n_rows", "n_features", "n_classes"),
    [
        (RandomForestClassifier(), 300_000, 5, 2),
        (RandomForestClassifier(), 1_000, 5, 40),
        (RandomForestClassifier(), 10_000, 400, 2),
        (RandomForestClassifier(n_jobs=-1), 50_000, 5, 2),
        (RandomForestClassifier(10, max_depth=1), 1_000, 1_000, 2),
        (HistGradientBoostingClassifier(), 300_000, 5, 2),
        (HistGradientBoostingClassifier(), 50_000, 200, 2),
        (HistGradientBoostingClassifier(max_leaf_nodes=None, min_samples_leaf=1), 5_000, 200, 2),
    ],
)
def test_sizes_without_a_gain_are_declined(step, n_rows, n_features, n_classes):
    step.set_params(random_state=0)
    assert stand_in(step, SMALL) is not None
    with pytest.raises(Unsupported, match=r"gains little|GiB"):
        stand_in(step, Shape(n_rows, n_features, 50, n_classes))


def test_boosting_declines_the_rows_that_an_earlier_step_added():
    step = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
    with pytest.raises(Unsupported, match="200001 rows"):
        stand_in(step, SMALL).fit(np.zeros((200_001, 1)), np.arange(200_001) % 2)


@BOTH
def test_without_numba_the_reason_names_the_extra(kind, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(Unsupported, match=r"\[fast\]"):
        stand_in(kind(random_state=0), SMALL)


def test_without_a_folder_for_compiled_code_the_reason_names_the_remedy(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    monkeypatch.delitem(sys.modules, f"{trees.__name__}.nodes", raising=False)
    with pytest.raises(Unsupported, match="NUMBA_CACHE_DIR"):
        stand_in(RandomForestClassifier(random_state=0), SMALL)


def test_numba_is_not_imported_for_other_steps():
    code = (
        "import sys; from sklearn_grouptest._engine.trees import stand_in;"
        "assert stand_in(object(), None) is None and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@BOTH
def test_data_that_is_not_reproduced_is_declined(kind):
    X, y = np.arange(60.0).reshape(30, 2), np.arange(30) % 2
    kernel = stand_in(kind(random_state=0), SMALL)
    fitted = kernel.fit(X, y)
    for value in (np.nan, np.inf, -1e300):
        bad = np.where(X == 7, value, X)
        with pytest.raises(Unsupported, match="missing, infinite or huge"):
            kernel.fit(bad, y)
        with pytest.raises(Unsupported, match="missing, infinite or huge"):
            fitted.predict(bad)
    for labels in (y * 0, y + 0.5, y[:, None], y[1:], y.astype(object), np.arange(30)):
        with pytest.raises(Unsupported):
            kernel.fit(X, labels)
    with pytest.raises(Unsupported, match="shape"):
        fitted.predict(X[:, :1])
    with pytest.raises(Unsupported, match="class_weight"):
        stand_in(kind(class_weight={5: 2.0}, random_state=0), SMALL).fit(X, y)


def test_early_stopping_that_switches_itself_on_is_declined():
    kernel = stand_in(HistGradientBoostingClassifier(max_iter=1, random_state=0), SMALL)
    X, y = np.arange(10_001.0)[:, None], np.arange(10_001) % 2
    kernel.fit(X[1:], y[1:])
    with pytest.raises(Unsupported, match="early stopping"):
        kernel.fit(X, y)
    with pytest.raises(Unsupported, match="early stopping"):
        stand_in(HistGradientBoostingClassifier(random_state=0), Shape(30_000, 5, 50, 2))
