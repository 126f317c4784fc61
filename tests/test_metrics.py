from functools import partial

import numpy as np
import pandas as pd
import pytest
from imblearn.metrics import specificity_score
from sklearn import config_context
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    cross_validate,
)
from sklearn.svm import SVC

from sklearn_grouptest import StratifiedParticipantKFold, participant_scorer
from sklearn_grouptest._engine.ties import trapezoid_roc_auc
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.metrics import (
    aggregate_predictions,
    participant_roc_auc_score,
    participant_score,
)
from sklearn_grouptest.metrics._foreign import Replay
from sklearn_grouptest.metrics._registry import METRICS
from tests.plain_loop import by_participant, output

X, y, groups = make_cohort(30, random_state=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_batched_metrics_equal_scikit_learn_with_ties_weights_and_padding(name, n_classes):
    metric, rng = METRICS[name], np.random.default_rng(0)
    if n_classes == 3 and (metric.binary_only or metric.kind == "value"):
        return pytest.skip("the metric has no multiclass form")
    truth, weights = rng.integers(0, n_classes, (8, 60)), rng.integers(0, 3, (8, 60))
    outputs = rng.integers(1, 4, (8, 60, n_classes)).astype(float)
    outputs /= outputs.sum(axis=2, keepdims=True)
    outputs = outputs[..., 1:] if n_classes == 2 else outputs
    classes = None if metric.kind == "value" else np.arange(n_classes)
    found = participant_scorer(name).compute(
        truth, outputs, weights.astype(float), np.zeros((8, 1), bool), classes
    )
    reference = sk.get_scorer("roc_auc_ovr" if (name, n_classes) == ("roc_auc", 3) else name)
    for t in range(8):
        rows = np.repeat(np.arange(60), weights[t])
        replay = Replay(outputs[t, rows], False, classes)
        assert found[t] == pytest.approx(reference(replay, rows, truth[t, rows]), abs=1e-12)


def test_tie_breaking_auroc_has_the_bits_of_scikit_learn():
    rng = np.random.default_rng(0)
    for _ in range(200):
        n = rng.integers(2, 400)
        truth = rng.permutation(np.arange(n) % rng.integers(2, 5) == 0).astype(int)
        scores = rng.normal(size=n).round(rng.integers(0, 4))
        assert trapezoid_roc_auc(truth, scores) == sk.roc_auc_score(truth, scores)


@pytest.mark.parametrize("how", ["mean", "median", "last"])
def test_aggregation_equals_pandas_in_any_row_order(how):
    order = np.random.default_rng(0).permutation(len(y))
    ids, found = aggregate_predictions(X[order], groups=groups[order], aggregate=how)
    assert ids.tolist() == list(range(30))
    np.testing.assert_allclose(found, by_participant(X[order], groups[order], how))
    expected = sk.roc_auc_score(by_participant(y, groups), by_participant(X[:, 0], groups, how))
    assert participant_roc_auc_score(y, X[:, 0], groups=groups, aggregate=how) == pytest.approx(
        expected
    )


def test_a_constant_prediction_ties_everyone_whatever_their_row_counts():
    assert participant_roc_auc_score(y, np.full(len(y), 0.1), groups=groups) == 0.5


@pytest.mark.parametrize("pair", [("a", "b"), ("b", "a"), (False, True), (7, 2), (-1.0, 1.0)])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("roc_auc", sk.roc_auc_score),
        ("average_precision", sk.average_precision_score),
        ("neg_brier_score", lambda t, p: -sk.brier_score_loss(t, p)),
        ("f1", lambda t, p: sk.f1_score(t, p > 0.5)),
        (sk.recall_score, lambda t, p: sk.recall_score(t, p > 0.5)),
    ],
)
def test_any_two_labels_with_pos_label(pair, name, reference):
    labels = np.array(pair)[y]
    model = LogisticRegression().fit(X, labels)
    scores = model.predict_proba(X)[:, model.classes_.tolist().index(pair[1])]
    expected = pytest.approx(reference(by_participant(y, groups), by_participant(scores, groups)))
    assert participant_scorer(name, pos_label=pair[1])(model, X, labels, groups=groups) == expected
    assert (
        participant_score(labels, scores, groups=groups, metric=name, pos_label=pair[1]) == expected
    )


def test_text_labels_need_pos_label_only_where_it_matters():
    labels = np.array(["control", "case"])[y]
    model = LogisticRegression().fit(X, labels)
    assert participant_scorer()(model, X, labels, groups=groups) > 0.5
    with pytest.raises(ValueError, match="pos_label"):
        participant_scorer("f1")(model, X, labels, groups=groups)


def test_functions_scorer_objects_and_other_names():
    model = LogisticRegression().fit(X, y)
    truth, scores = by_participant(y, groups), by_participant(output(model, X), groups)
    cases = [
        (participant_scorer(lambda t, p: np.mean(t * p)), np.mean(truth * scores)),
        (participant_scorer(sk.log_loss, greater_is_better=False), -sk.log_loss(truth, scores)),
        (participant_scorer("jaccard"), sk.jaccard_score(truth, scores > 0.5)),
        (
            participant_scorer(partial(sk.fbeta_score, beta=2)),
            sk.fbeta_score(truth, scores > 0.5, beta=2),
        ),
        (
            participant_scorer(sk.make_scorer(sk.cohen_kappa_score)),
            sk.cohen_kappa_score(truth, scores > 0.5),
        ),
    ]
    for scorer, expected in cases:
        assert scorer(model, X, y, groups=groups) == pytest.approx(expected)
    target = by_participant(X[:, 0], groups)[groups]
    ridge = Ridge().fit(X, target)
    error = sk.median_absolute_error(
        by_participant(target, groups), by_participant(ridge.predict(X), groups)
    )
    assert participant_scorer("neg_median_absolute_error")(
        ridge, X, target, groups
    ) == pytest.approx(-error)


def test_an_estimators_own_threshold_is_honoured():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.95).fit(X, y)
    votes = by_participant(model.predict(X), groups) > 0.5
    expected = sk.recall_score(by_participant(y, groups), votes)
    assert participant_scorer("recall")(model, X, y, groups) == expected
    assert expected < participant_scorer("recall")(model.estimator_, X, y, groups)


@pytest.mark.parametrize("way", ["routing", "index", "level"])
def test_ids_reach_the_scorer_in_plain_scikit_learn(way):
    cv, grid = StratifiedParticipantKFold(3, random_state=0), {"C": [1e-3, 1.0]}
    expected = []
    for train, test in cv.split(X, y, groups):
        scores = output(LogisticRegression().fit(X[train], y[train]), X[test])
        means = [by_participant(column, groups[test]) for column in (y[test], scores)]
        expected.append(sk.roc_auc_score(*means))
    name = "who" if way == "level" else "participant"
    labels = y if way == "routing" else pd.Series(y, index=pd.Index(groups, name=name))
    scorer = participant_scorer(level="who" if way == "level" else None)
    ids = {"params": {"groups": groups}} if way == "routing" else {"groups": groups}
    with config_context(enable_metadata_routing=way == "routing"):
        search = GridSearchCV(LogisticRegression(), grid, cv=cv, scoring=scorer)
        search.fit(X, labels, groups=groups)
        found = cross_validate(LogisticRegression(), X, labels, cv=cv, scoring={"a": scorer}, **ids)
    assert search.cv_results_["mean_test_score"][1] == pytest.approx(np.mean(expected))
    np.testing.assert_allclose(found["test_a"], expected)


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("multi", [False, True])
def test_a_search_without_ids_stops_and_names_the_fixes(n_jobs, multi):
    scoring = {"auc": participant_scorer()} if multi else participant_scorer()
    search = GridSearchCV(
        LogisticRegression(), {"C": [1, 2]}, scoring=scoring, refit=False, n_jobs=n_jobs
    )
    numbered = pd.Series(y).rename_axis("row")
    with pytest.raises(ValueError, match=r"GroupedNestedCV.*enable_metadata_routing.*index level"):
        search.fit(X, numbered)


def test_a_fold_with_one_class_stops_a_search():
    labels = pd.Series(y, index=pd.Index(groups, name="participant"))
    search = GridSearchCV(
        LogisticRegression(), {"C": [1, 2]}, cv=GroupKFold(30), scoring=participant_scorer()
    )
    with pytest.raises(ValueError, match="Every test set needs every class"):
        search.fit(X, labels, groups=groups)


@pytest.mark.parametrize(
    ("pair", "given"), [(("ok", "case"), True), ((1, 0), True), ((1, 2), False)]
)
@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        (sk.roc_auc_score, sk.roc_auc_score),
        (sk.average_precision_score, sk.average_precision_score),
        (sk.recall_score, lambda t, p: sk.recall_score(t, p > 0.5)),
        ("jaccard", lambda t, p: sk.jaccard_score(t, p > 0.5)),
        (specificity_score, lambda t, p: specificity_score(t, p > 0.5)),
    ],
)
def test_functions_and_other_names_agree_on_the_positive_class(pair, given, metric, reference):
    labels = np.array(pair)[y]
    model = LogisticRegression().fit(X, labels)
    scores = model.predict_proba(X)[:, model.classes_.tolist().index(pair[1])]
    scorer = participant_scorer(metric, pos_label=pair[1] if given else None)
    expected = reference(by_participant(y, groups), by_participant(scores, groups))
    assert scorer(model, X, labels, groups) == pytest.approx(expected)


def test_a_metric_with_its_own_pos_label_or_response_gets_them():
    labels = np.array(["ok", "case"])[y]
    model = LogisticRegression().fit(X, labels)
    truth, margins = (by_participant(column, groups) for column in (y, -model.decision_function(X)))
    area = sk.make_scorer(
        sk.average_precision_score, response_method="decision_function", pos_label="case"
    )
    assert participant_scorer(area)(model, X, labels, groups) == sk.average_precision_score(
        truth, margins
    )
    bound = participant_scorer(partial(sk.average_precision_score, pos_label="case"))
    named = participant_scorer("average_precision", pos_label="case")
    assert bound(model, X, labels, groups) == pytest.approx(named(model, X, labels, groups))


@pytest.mark.parametrize("loss", [sk.log_loss, sk.mean_absolute_error, sk.brier_score_loss])
def test_a_loss_is_not_taken_for_a_score(loss):
    with pytest.raises(ValueError, match="is a loss"):
        participant_scorer(loss)


def test_margins_of_pairs_of_classes_are_not_read_as_margins_of_classes():
    three = groups % 3
    features = X + 9 * np.eye(12)[three]
    model = SVC(decision_function_shape="ovo").fit(features, three)
    assert participant_scorer("accuracy")(model, features, three, groups) == 1
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        participant_scorer()(model, features, three, groups)
