import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

from sklearn_grouptest import IdentityConfoundingTest, participant_scorer
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.exceptions import DesignWarning

X, Y, G = make_cohort(16, effect=0.5, n_windows=(4, 9), random_state=0)


def run(estimator, data=(X, Y, G), blocks=None, **options):
    options = {"n_permutations": 19, "random_state": 0, **options}
    return IdentityConfoundingTest(estimator, **options).fit(*data, blocks=blocks)


def test_scores_match_a_plain_loop_on_one_split():
    model = KNeighborsClassifier(3)
    test = run(model)
    train, held = test.train_rows_, test.test_rows_

    def score(y):
        return roc_auc_score(y[held], model.fit(X[train], y[train]).predict_proba(X[held])[:, 1])

    null = np.array([score(labels[G]) for labels in test.permuted_labels_])
    np.testing.assert_allclose(test.null_scores_, null)
    assert test.score_ == pytest.approx(score(Y))
    assert test.pvalue_ == (1 + np.sum(null >= test.score_ - 1e-12)) / 20
    assert test.identity_score_ == pytest.approx(np.median(null))
    assert test.identity_pvalue_ == 0.05
    assert sorted([*train, *held]) == list(range(len(Y)))
    assert abs(len(held) - len(train)) <= 1


def test_engines_workers_and_containers_agree():
    search = GridSearchCV(
        LogisticRegression(), {"C": [0.01, 1]}, cv=2, scoring=participant_scorer()
    )
    test = run(search, n_shuffles=3)
    frame = pd.DataFrame(X).add_prefix("x"), pd.Series(Y), pd.Series(G).map("person{:02}".format)
    for other in (
        run(search, frame, n_shuffles=3, engine="sklearn"),
        run(search, n_shuffles=3, n_jobs=2),
    ):
        np.testing.assert_allclose(other.null_scores_, test.null_scores_)
        np.testing.assert_allclose(other.identity_null_scores_, test.identity_null_scores_)
        assert "person" not in str(other)
    assert not hasattr(clone(test), "score_")


def rejection_rates(estimator, n_cohorts, **cohort):
    cohorts = (
        make_cohort(14, n_windows=6, n_features=6, random_state=s, **cohort)
        for s in range(n_cohorts)
    )
    tests = [run(estimator, data, random_state=s) for s, data in enumerate(cohorts)]
    return np.mean([(t.pvalue_ <= 0.1, t.identity_pvalue_ <= 0.1) for t in tests], axis=0)


def test_each_pvalue_answers_to_its_own_signal():
    # 0.23 is the 99.9th percentile of the rate among 60 cohorts at level 0.1.
    outcome, identity = rejection_rates(RidgeClassifier(), 60, effect=2, participant_sd=0)
    assert outcome > 0.9
    assert identity <= 0.23
    outcome, identity = rejection_rates(RidgeClassifier(), 60, effect=0)
    assert outcome <= 0.23
    assert identity > 0.7


class Neighbourly(ClassifierMixin, BaseEstimator):
    """Predicts from where a row stands in line, and never from its features."""

    def fit(self, X, y):
        self.classes_, self.labels_ = np.unique(y), np.asarray(y, dtype=float)
        return self

    def decision_function(self, X):
        return np.resize(self.labels_, len(X))


def test_sorted_rows_are_no_identity_signal():
    assert rejection_rates(Neighbourly(), 15, effect=0)[1] <= 0.4


def site_test(seed, blocked):
    X, y, groups = make_cohort(12, effect=0, participant_sd=0, random_state=seed)
    site = groups % 3
    data = X + 3 * np.eye(12)[site], y, groups
    return run(RidgeClassifier(), data, site if blocked else None, random_state=seed)


def test_blocks_keep_a_site_effect_from_counting_as_identity():
    free, blocked = ([site_test(seed, b) for seed in range(20)] for b in (False, True))
    # 5 is the 99.9th percentile of the rejections among 20 cohorts at level 0.05.
    assert sum(test.identity_pvalue_ <= 0.05 for test in blocked) <= 5
    assert sum(test.identity_pvalue_ <= 0.05 for test in free) > 5
    totals = blocked[0].permuted_labels_ @ np.eye(3)[np.arange(12) % 3]
    assert (totals == totals[0]).all()


def test_few_participants_are_enumerated():
    test = run(RidgeClassifier(), make_cohort(7, random_state=0), n_permutations=999, n_shuffles=0)
    assert (test.exact_, test.n_permutations_) == (True, 34)
    assert np.isnan(test.identity_pvalue_)


def test_several_classes_and_regression():
    assert run(LogisticRegression(), (X, G % 3, G)).identity_pvalue_ == 0.05
    with pytest.warns(DesignWarning, match="share a label"):
        test = run(Ridge(), (X, np.sin(G), G), scoring="r2")
    assert test.identity_score_ > 0
    assert np.isnan(test.identity_pvalue_)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": (X, np.arange(len(Y)) % 2, G)}, "varies within"),
        ({"data": (X, Y, np.arange(len(Y)))}, "single record"),
        ({"blocks": Y}, "No label can move"),
        ({"test_size": 10}, "between 0 and 1"),
        ({"scoring": ["roc_auc", "accuracy"]}, "one metric"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        run(RidgeClassifier(), **arguments)
