"""Data as users have it gives the result of clean data, or an error that names the remedy."""

import io
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from sklearn_grouptest import GroupedNestedCV, SelectionAwarePermutationTest, participant_scorer
from sklearn_grouptest.datasets import make_cohort

X, y, groups = make_cohort(20, n_windows=(1, 9), n_features=6, random_state=0)
NAMES = list("abcdef")
frame = pd.DataFrame(X, columns=NAMES)
ids = np.array([f"P{g:02}" for g in groups])
engines = pytest.mark.parametrize("engine", ["auto", "sklearn"])


def tuned(*steps, model=None):
    pipeline = make_pipeline(*steps, model or LogisticRegression())
    grid = {f"{pipeline.steps[-1][0]}__C": [0.01, 1]}
    return GridSearchCV(pipeline, grid, cv=2, scoring=participant_scorer())


def predictions(estimator, *data, engine="auto"):
    nested = GroupedNestedCV(estimator, cv=3, refit=False, engine=engine, random_state=0)
    return nested.fit(*data).participant_predictions_


CLEAN = predictions(tuned(), X, y, groups, engine="sklearn")
odd_index = np.arange(len(y))[::-1] // 2
FORMS = {
    "lists": (X.tolist(), y.tolist(), ids.tolist()),
    "pandas": (frame.set_axis(odd_index), pd.Series(y, odd_index), pd.Series(ids, odd_index)),
    "nullable": (
        frame.convert_dtypes(),
        pd.Series(y, dtype="Int64"),
        pd.Series(ids, dtype="string"),
    ),
    "categorical": (
        frame,
        pd.Series(y == 1, dtype="category"),
        pd.Categorical(ids, sorted(set(ids) | {"x"})),
    ),
    "polars": (
        pl.DataFrame(X, NAMES),
        pl.Series(np.array(["no", "yes"])[y]),
        pl.Series(ids).cast(pl.Categorical),
    ),
    "sparse": (sparse.coo_matrix(X), y * 5.0 + 2, groups * 1.5),
    "tuples": (X, y.astype(object), [("site", int(g)) for g in groups]),
    "dates": (np.asfortranarray(X), y, np.datetime64("2020-01-01") + groups),
    "large ids": (X, y, [2**70 + int(g) for g in groups]),
    "index level": (X, pd.Series(y, pd.Index(ids, name="participant")), None),
}


@engines
@pytest.mark.parametrize("form", FORMS)
def test_containers_and_kinds_of_id(form, engine):
    np.testing.assert_allclose(predictions(tuned(), *FORMS[form], engine=engine), CLEAN, atol=1e-7)


@engines
def test_memory_maps_float32_and_row_order(tmp_path, engine):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    np.testing.assert_allclose(
        predictions(tuned(), mapped, y, groups, engine=engine), CLEAN, atol=1e-9
    )
    order = np.random.default_rng(0).permutation(len(y))
    np.testing.assert_allclose(
        predictions(tuned(), X[order], y[order], ids[order], engine=engine), CLEAN, atol=1e-9
    )
    single = X.astype(np.float32), y, groups
    expected = predictions(tuned(StandardScaler()), *single, engine="sklearn")
    np.testing.assert_allclose(
        predictions(tuned(StandardScaler()), *single, engine=engine), expected, atol=1e-9
    )


@engines
def test_epochs_texts_and_precomputed_kernels(engine):
    flat = FunctionTransformer(lambda epochs: epochs.reshape(len(epochs), -1))
    np.testing.assert_allclose(
        predictions(tuned(flat), X.reshape(-1, 2, 3), y, groups, engine=engine), CLEAN
    )
    texts = [
        " ".join(f"word_{name}" for name, value in zip(NAMES, row, strict=True) if value > 0)
        for row in X
    ]
    found = predictions(tuned(CountVectorizer()), texts, y, groups, engine=engine)
    np.testing.assert_allclose(
        found, predictions(tuned(), X > 0, y, groups, engine=engine), atol=1e-7
    )
    found = predictions(
        tuned(model=SVC(kernel="precomputed", tol=1e-9)), X @ X.T, y, groups, engine=engine
    )
    np.testing.assert_allclose(
        found, predictions(tuned(model=SVC(kernel="linear", tol=1e-9)), X, y, groups), atol=1e-5
    )


def test_column_names_categories_and_empty_cells_reach_the_estimator():
    mixed = frame.assign(
        ward=pd.Categorical(np.array(["a", "b"])[groups % 2]), n=pd.array(groups, "Int64")
    )
    mixed.loc[::7, "n"] = pd.NA
    columns = make_column_transformer((OneHotEncoder(), ["ward"]), (SimpleImputer(), ["a", "n"]))
    named = tuned(
        StandardScaler().set_output(transform="pandas"),
        make_column_transformer(("passthrough", ["b"])),
    )
    cases = [
        (tuned(columns), mixed),
        (named, frame),
        (HistGradientBoostingClassifier(max_iter=3), mixed),
    ]
    for estimator, table in cases:
        expected = predictions(estimator, table, y, groups, engine="sklearn")
        np.testing.assert_allclose(predictions(estimator, table, y, groups), expected, atol=1e-9)


def test_one_participant_with_a_hundred_thousand_rows():
    rows = np.concatenate([np.arange(len(y)), np.zeros(100_000, dtype=int)])
    data = X[rows], y[rows], groups[rows]
    expected = predictions(Ridge(), *data, engine="sklearn")
    np.testing.assert_allclose(predictions(Ridge(), *data), expected, atol=1e-7)


def saved(table, **options):
    read = {key: options[key] for key in ("sep", "decimal", "encoding") if key in options}
    buffer = io.BytesIO()
    table.to_csv(buffer, index=False, **options)
    table = pd.read_csv(io.BytesIO(buffer.getvalue()), **read)
    return table[NAMES], table["état"], table["who"]


TABLE = frame.assign(état=np.array(["guéri", "souffrant"])[y], who=[f"Zoé {g:02}" for g in groups])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": ";", "decimal": ",", "encoding": "cp1252"},
        {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
    ],
)
def test_a_table_as_people_save_it(options):
    np.testing.assert_allclose(predictions(tuned(), *saved(TABLE, **options)), CLEAN, atol=1e-7)


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("who", str.lower, "groups has ambiguous.*'zoé 00'"),
        ("who", lambda text: text + "\N{NO-BREAK SPACE}", "groups has ambiguous"),
        ("who", lambda text: text + "\N{ZERO WIDTH SPACE}", "groups has ambiguous"),
        ("who", lambda text: unicodedata.normalize("NFD", text), "groups has ambiguous"),
        ("état", lambda text: f" {text.title()}", "y has ambiguous"),
        ("who", lambda text: "", "groups has missing values at row positions 0"),
        ("état", lambda text: " ", "y has missing values at row positions 0"),
    ],
)
def test_other_spellings_and_empty_cells_are_refused(column, change, message):
    table = pd.concat([TABLE[:1], TABLE], ignore_index=True)
    table.loc[0, column] = change(table.loc[0, column])
    with pytest.raises(ValueError, match=message):
        predictions(tuned(), *saved(table))


class NeverFitted(LogisticRegression):
    def fit(self, X, y):
        raise AssertionError("the input should have been refused before any fit")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((X, y), {}, "groups is missing"),
        ((X, y, "participant"), {}, "one value per row"),
        ((X, y[1:], groups), {}, "Inputs differ in length"),
        ((X, y, [None, *ids[1:]]), {}, "groups has missing"),
        ((X, y, [0, *map(str, groups)][:-1]), {}, r"ambiguous.*\(0, '0'\)"),
        ((X, np.where(groups == 3, np.nan, y), groups), {}, "y has missing"),
        ((X, y * 0, groups), {}, "only one class"),
        ((X, np.arange(len(y)) % 2, ids), {}, "varies within the participants 'P0"),
        ((X, groups < 3, groups), {}, "class True has 3, and the folds need 5"),
        ((frame, pd.Series(y)[::-1], groups), {}, "different pandas indexes"),
        ((frame, y, pd.Series(groups)[::-1]), {}, "different pandas indexes"),
        ((X, y, ids), {"cv": KFold(7)}, "participants 'P.* on both sides"),
        ((X, y, ids), {"cv": "five"}, "cv must be"),
        ((X, y, ids), {"scoring": "auc"}, "'auc' is not known"),
        ((X, y, ids), {"scoring": "r2"}, "scores a regression"),
        ((X, y, ids), {"pos_label": 3}, "pos_label=3"),
        ((X, y, ids), {"pooling": "ranks"}, "Use one of"),
        ((X, y, ids), {"n_permutations": 0}, "at least 1"),
        ((X, y, ids), {"selection": "best_score"}, "need a search"),
        (
            (X, y, ids),
            {"estimator": GridSearchCV(NeverFitted(), {}, cv=7, scoring="roc_auc")},
            "outer training set",
        ),
    ],
)
def test_bad_input_is_refused_before_any_fit(data, options, message):
    with pytest.raises(ValueError, match=message):
        SelectionAwarePermutationTest(**{"estimator": NeverFitted()} | options).fit(*data)


def test_a_step_that_works_in_place_leaves_the_users_frame_alone():
    table = frame.copy()
    GroupedNestedCV(tuned(StandardScaler(copy=False)), cv=3).fit(table, y, groups)
    np.testing.assert_equal(table.to_numpy(), X)


def test_names_pass_through_a_placeholder_step():
    model = tuned(FunctionTransformer(), make_column_transformer(("passthrough", NAMES)))
    np.testing.assert_allclose(predictions(model, frame, y, groups), CLEAN, atol=1e-9)


def test_weights_with_another_index_are_refused():
    weights = pd.Series(np.linspace(1, 2, len(y)))[::-1]
    with pytest.raises(ValueError, match="sample_weight have different pandas indexes"):
        GroupedNestedCV(NeverFitted()).fit(frame, y, groups, sample_weight=weights)


@pytest.mark.parametrize("twin", ["000", "0.0"])
def test_one_number_in_two_formats_is_ambiguous(twin):
    with pytest.raises(ValueError, match="ambiguous"):
        GroupedNestedCV(NeverFitted()).fit(X, y, [twin, *map(str, groups)][:-1])
