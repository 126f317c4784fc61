import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut

from sklearn_grouptest import (
    GroupedNestedCV,
    RepeatedStratifiedParticipantKFold,
    bootstrap_metrics,
    compare_estimators,
)
from sklearn_grouptest.datasets import make_cohort

X, Y, G = make_cohort(40, effect=1.0, n_windows=(2, 12), random_state=0)


def fitted(columns=slice(None), y=Y, groups=G, random_state=0, **options):
    nested = GroupedNestedCV(LogisticRegression(), random_state=random_state, **options)
    return nested.fit(X[:, columns], y, groups=groups)


def test_the_corrected_test_by_its_formula():
    cv = RepeatedStratifiedParticipantKFold(4, n_repeats=3)
    a, b = fitted(slice(4), cv=cv), fitted(slice(3, 12), cv=cv)
    result = compare_estimators(a, b, n_resamples=200)
    d = a.fold_scores_ - b.fold_scores_
    t = d.mean() / np.sqrt((1 / 12 + 10 / 30) * d.var(ddof=1))
    assert result.all_folds_pvalue == pytest.approx(2 * stats.t.sf(abs(t), 11))
    t = d.mean() / np.sqrt((1 / 4 + 10 / 30) * d.var(ddof=1))
    assert (result.statistic, result.pvalue) == pytest.approx((t, 2 * stats.t.sf(abs(t), 3)))
    assert "earn no credit" in str(result)
    assert result.difference == a.score_ - b.score_
    left, right = (bootstrap_metrics(n, n_resamples=200).replicates["roc_auc"] for n in (a, b))
    np.testing.assert_allclose(result.replicates, left - right, atol=1e-12)
    back = compare_estimators(b, a, n_resamples=200)
    assert back.interval == pytest.approx((-result.interval[1], -result.interval[0]))


def test_an_analysis_does_not_differ_from_itself():
    result = compare_estimators(fitted(), fitted(cv=fitted().folds_), n_resamples=50)
    assert (result.difference, result.interval, result.pvalue) == (0, (0, 0), 1)


def test_a_function_gives_what_its_name_gives():
    def own(y_true, y_score):
        return roc_auc_score(y_true, y_score)

    named, given = (
        compare_estimators(fitted(scoring=s), fitted(slice(2), scoring=s), n_resamples=20)
        for s in ("roc_auc", own)
    )
    np.testing.assert_allclose(given.replicates, named.replicates, atol=1e-12)


def test_folds_without_a_score_leave_only_the_interval():
    cv = LeaveOneGroupOut()
    result = compare_estimators(fitted(cv=cv), fitted(slice(2), cv=cv), n_resamples=50)
    assert np.isnan(result.pvalue)
    assert np.isfinite(result.interval).all()
    assert "undefined" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"random_state": 1}, "different folds"),
        ({"cv": 4}, "different folds"),
        ({"y": 1 - Y}, "their labels"),
        ({"groups": G + 1}, "their groups"),
        ({"scoring": "accuracy"}, "same scoring"),
        ({"pooling": "fold_mean"}, "same scoring"),
    ],
)
def test_unpaired_analyses_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        compare_estimators(fitted(), fitted(**options))
