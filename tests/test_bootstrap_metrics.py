import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut

from sklearn_grouptest import (
    GroupedNestedCV,
    RepeatedStratifiedParticipantKFold,
    SelectionAwarePermutationTest,
    StratifiedParticipantShuffleSplit,
    bootstrap_metrics,
    participant_scorer,
)
from sklearn_grouptest._schemes.resamples import bootstrap_counts
from sklearn_grouptest._stats.calibration import calibration_intercept, calibration_slope
from sklearn_grouptest.datasets import make_cohort

X, Y, G = make_cohort(30, effect=0.9, n_windows=(3, 8), random_state=0)


def fitted(estimator=None, y=Y, **options):
    estimator = LogisticRegression(C=0.05) if estimator is None else estimator
    return GroupedNestedCV(estimator, refit=False, random_state=0, **options).fit(X, y, groups=G)


def drawn(result, strata):
    (counts,) = bootstrap_counts(strata, result.n_resamples, 10**6, result.seed)
    return [np.repeat(np.arange(len(strata)), row.astype(int)) for row in counts]


def plain_binary(y, p):
    called, x, family = p > 0.5, logit(p), sm.families.Binomial()
    return {
        "roc_auc": metrics.roc_auc_score(y, p),
        "average_precision": metrics.average_precision_score(y, p),
        "brier_score": metrics.brier_score_loss(y, p),
        "log_loss": metrics.log_loss(y, p),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "sensitivity": metrics.recall_score(y, called),
        "specificity": metrics.recall_score(y, called, pos_label=0),
        "ppv": metrics.precision_score(y, called),
        "npv": metrics.precision_score(y, called, pos_label=0),
        "f1_macro": metrics.f1_score(y, called, average="macro"),
        "matthews_corrcoef": metrics.matthews_corrcoef(y, called),
        "calibration_slope": sm.GLM(y, sm.add_constant(x), family).fit().params[1],
        "calibration_intercept": sm.GLM(y, np.ones(len(y)), family, offset=x).fit().params[0],
    }


def test_estimates_and_replicates_match_a_plain_loop():
    nested = fitted()
    y, p = nested.participant_labels_, nested.participant_predictions_
    result = bootstrap_metrics(nested, n_resamples=8)
    for name, value in plain_binary(y, p).items():
        assert result.estimates[name] == pytest.approx(value, abs=1e-7)
        quantiles = np.quantile(result.replicates[name], [0.025, 0.975])
        assert result.intervals[name] == pytest.approx(quantiles)
    for b, rows in enumerate(drawn(result, y)):
        assert y[rows].sum() == y.sum()
        for name, value in plain_binary(y[rows], p[rows]).items():
            assert result.replicates[name][b] == pytest.approx(value, abs=1e-7), name
    assert result.confusion.tolist() == metrics.confusion_matrix(y, p > 0.5).tolist()
    table = pd.DataFrame(result.tables()["participants"])
    assert table.correct.tolist() == ((p > 0.5) == y).tolist()
    assert "conditional on the fitted models" in str(result)


def test_resamples_are_uniform_and_ignore_the_batch_size():
    strata = np.array([2, 1, 2, 2, 1])
    whole, parts = (np.vstack(list(bootstrap_counts(strata, 20_000, n, 0))) for n in (10**6, 77))
    assert np.array_equal(whole, parts)
    np.testing.assert_allclose(whole.mean(axis=0), 1, atol=0.02)
    np.testing.assert_allclose(whole.var(axis=0), [2 / 3, 1 / 2, 2 / 3, 2 / 3, 1 / 2], atol=0.02)


def test_arrays_a_test_and_workers_give_the_same():
    nested = fitted()
    test = SelectionAwarePermutationTest(nested.estimator, n_permutations=19, random_state=0)
    expected = bootstrap_metrics(nested, n_resamples=50)
    for arguments, groups in (((Y, nested.row_predictions_), G), ((test.fit(X, Y, G),), None)):
        found = bootstrap_metrics(*arguments, groups=groups, n_resamples=50, random_state=0)
        for name, interval in expected.intervals.items():
            assert found.intervals[name] == pytest.approx(interval)


@pytest.mark.parametrize(
    "options",
    [
        {"pooling": "rank"},
        {"pooling": "fold_mean"},
        {"cv": RepeatedStratifiedParticipantKFold(3, n_repeats=2)},
        {"cv": StratifiedParticipantShuffleSplit(2, test_size=0.3)},
        {"cv": LeaveOneGroupOut()},
        {"aggregate": "median", "scoring": "balanced_accuracy"},
        {"aggregate": None, "weighting": "participants"},
        {"scoring": "average_precision", "pos_label": 0},
        {"scoring": metrics.cohen_kappa_score},
    ],
)
def test_the_estimate_is_the_score_of_the_analysis(options):
    nested = fitted(**options)
    ((name, score),) = nested.scores_.items()
    result = bootstrap_metrics(nested, n_resamples=60)
    assert result.estimates[name] == pytest.approx(score)
    assert result.intervals[name][0] < score < result.intervals[name][1]


def test_text_labels_need_the_positive_class_and_then_match_numbers():
    text = np.where(Y, "condition", "control")
    nested, numeric = fitted(y=text), bootstrap_metrics(fitted(), n_resamples=1)
    with pytest.raises(ValueError, match="pos_label"):
        bootstrap_metrics(nested)
    scores = 1 - nested.row_predictions_
    truth, p = nested.participant_labels_ == "condition", 1 - nested.participant_predictions_
    options = {"pos_label": "condition", "n_resamples": 1}
    for result in (
        bootstrap_metrics(nested, **options),
        bootstrap_metrics(text, scores, groups=G, **options),
        bootstrap_metrics(text, np.c_[scores, 1 - scores], groups=G, **options),
    ):
        assert result.classes.tolist() == ["control", "condition"]
        assert result.confusion.sum(axis=1).tolist() == numeric.confusion.sum(axis=1).tolist()
        for name, value in plain_binary(truth.astype(int), p).items():
            assert result.estimates[name] == pytest.approx(value, abs=1e-7)


def test_undefined_ratios_are_nan_and_counted():
    y, p = [0, 0, 0, 1, 1, 1], np.array([0.1, 0.2, 0.3, 0.25, 0.4, 0.9])
    never = bootstrap_metrics(y, p, groups=range(6), threshold=0.95, n_resamples=100)
    assert np.isnan([never.estimates["ppv"], *never.intervals["ppv"]]).all()
    rarely = bootstrap_metrics(y, p, groups=range(6), random_state=0)
    assert rarely.intervals["ppv"] == pytest.approx((0.025, 1))  # the exact interval of 1 in 1
    assert np.isnan(rarely.replicates["ppv"]).mean() == pytest.approx((2 / 3) ** 3, abs=0.02)
    assert rarely.intervals["calibration_slope"][1] == np.inf


def test_margins_and_votes_have_no_probability_metrics():
    for result in (
        bootstrap_metrics(fitted(RidgeClassifier()), n_resamples=5),
        bootstrap_metrics(fitted(aggregate=None, scoring="accuracy"), n_resamples=5),
        bootstrap_metrics(Y, (X[:, 0] > 0).astype(int), groups=G, n_resamples=5),
    ):
        assert "sensitivity" in result.estimates
        assert not {"brier_score", "calibration_slope"} & set(result.estimates)


def test_table_30_from_predicted_labels():
    counts = np.array([[45, 3, 2], [5, 25, 0], [4, 6, 10]])
    true, called = np.array(list("ABC"))[
        np.array(np.divmod(np.repeat(range(9), counts.ravel()), 3))
    ]
    result = bootstrap_metrics(true, called, groups=range(100), n_resamples=10)
    assert result.confusion.tolist() == counts.tolist()
    names = ("precision_macro", "recall_macro", "f1_macro", "f1_micro", "recall[C]")
    assert [round(result.estimates[name], 3) for name in names] == [0.801, 0.744, 0.757, 0.8, 0.5]


def test_whole_numbers_are_classes_unless_told_otherwise():
    y, called = np.arange(9.0) % 3, np.arange(9.0) // 3
    for task, metric in (("auto", "accuracy"), ("regression", "r2")):
        result = bootstrap_metrics(y, called, groups=range(9), task=task, n_resamples=1)
        assert metric in result.estimates
    with pytest.raises(ValueError, match="which y never does"):
        bootstrap_metrics(y, called + 1, groups=range(9), task="classification")


def test_several_classes_and_regression():
    nested = fitted(y=G % 3)
    y, p = nested.participant_labels_, nested.participant_predictions_
    result = bootstrap_metrics(nested, n_resamples=3)
    for b, rows in enumerate(drawn(result, y)):
        expected = metrics.roc_auc_score(y[rows], p[rows], multi_class="ovr")
        assert result.replicates["roc_auc"][b] == pytest.approx(expected)
        assert result.replicates["log_loss"][b] == pytest.approx(metrics.log_loss(y[rows], p[rows]))
    target = Y + np.sin(G)
    nested = fitted(Ridge(), y=target, scoring="neg_mean_absolute_error")
    y, p = nested.participant_labels_, nested.participant_predictions_
    result = bootstrap_metrics(target, nested.row_predictions_, groups=G, n_resamples=3)
    assert result.estimates == pytest.approx(bootstrap_metrics(nested, n_resamples=1).estimates)
    assert result.estimates["mean_absolute_error"] == pytest.approx(-nested.score_)
    for b, rows in enumerate(drawn(result, np.zeros(30, dtype=int))):
        assert result.replicates["r2"][b] == pytest.approx(metrics.r2_score(y[rows], p[rows]))


def test_rows_are_resampled_with_their_participant():
    y, p = (X[:, 0] > 0).astype(int), expit(X[:, 0] + X[:, 1])
    result = bootstrap_metrics(y, p, groups=G, aggregate=None, n_resamples=3, metrics=["roc_auc"])
    for b, people in enumerate(drawn(result, np.zeros(30, dtype=int))):
        rows = np.concatenate([np.flatnonzero(person == G) for person in people])
        expected = metrics.roc_auc_score(y[rows], p[rows])
        assert result.replicates["roc_auc"][b] == pytest.approx(expected)


@pytest.mark.parametrize("engine", ["auto", "sklearn"])
def test_inner_thresholds_are_best_on_inner_validation_participants(engine):
    grid = {"C": [0.001, 1]}
    search = GridSearchCV(
        LogisticRegression(), grid, cv=GroupKFold(3), scoring=participant_scorer()
    )
    nested = fitted(search, cv=3, engine=engine)
    result = bootstrap_metrics(nested, threshold="inner", X=X, n_resamples=1)
    for (train, _), params, threshold in zip(
        nested.folds_, nested.fold_params_, result.thresholds, strict=True
    ):
        rows = pd.DataFrame({"y": Y[train], "g": G[train], "p": 0.0})
        for a, b in GroupKFold(3).split(train, groups=G[train]):
            model = clone(search.estimator).set_params(**params).fit(X[train[a]], Y[train[a]])
            rows.loc[b, "p"] = model.predict_proba(X[train[b]])[:, 1]
        inner = rows.groupby("g").mean()
        best = max(metrics.balanced_accuracy_score(inner.y, inner.p >= cut) for cut in inner.p)
        assert metrics.balanced_accuracy_score(inner.y, inner.p >= threshold) == pytest.approx(best)
    called = nested.participant_predictions_ >= result.thresholds[nested.participant_folds_]
    expected = metrics.confusion_matrix(nested.participant_labels_, called)
    assert result.confusion.tolist() == expected.tolist()
    other = bootstrap_metrics(nested, threshold="inner", X=X, n_resamples=1, pos_label=0)
    assert other.estimates["specificity"] == result.estimates["sensitivity"]


@pytest.mark.parametrize("seed", range(20))
def test_calibration_of_badly_scaled_logits(seed):
    rng = np.random.default_rng(seed)
    y = (np.arange(60) < rng.integers(5, 30)).astype(int)
    x = (rng.standard_t(3, 60) + y) * 10 ** rng.uniform(-3, 0.5) + rng.normal(0, 3)
    slope, shift = (
        f(y, x, np.ones((1, 60)))[0] for f in (calibration_slope, calibration_intercept)
    )
    assert slope == pytest.approx(sm.Logit(y, sm.add_constant(x)).fit(disp=0).params[1], rel=1e-6)
    assert expit(x + shift).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": "inner"}, "go together"),
        ({"threshold": "inner", "X": X[::-1]}, "do not reproduce"),
        ({"threshold": 50}, "from 0 to 1"),
        ({"metrics": ["auroc"]}, "Choose from 'roc_auc'"),
        ({"aggregate": "median"}, "its own groups"),
        ({"confidence_level": 95}, "between 0 and 1"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        bootstrap_metrics(fitted(), **arguments)


def test_refusals_of_sources():
    with pytest.raises(ValueError, match="groups is missing"):
        bootstrap_metrics(Y, X[:, 0])
    with pytest.raises(ValueError, match="not fitted"):
        bootstrap_metrics(GroupedNestedCV(LogisticRegression()))
    with pytest.raises(ValueError, match="not a LogisticRegression"):
        bootstrap_metrics(LogisticRegression())


def test_none_detected_of_seven_has_the_exact_binomial_interval():
    y = np.arange(38) < 7
    result = bootstrap_metrics(y, np.linspace(0.1, 0.4, 38), groups=np.arange(38), n_resamples=50)
    assert result.intervals["sensitivity"] == pytest.approx((0, 1 - 0.025 ** (1 / 7)))
    assert result.intervals["specificity"] == pytest.approx((0.025 ** (1 / 31), 1))
    assert "the same in every resample" in str(result)
