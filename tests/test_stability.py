from collections import Counter

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut
from sklearn.pipeline import Pipeline

from sklearn_grouptest import (
    GroupedNestedCV,
    StratifiedParticipantKFold,
    participant_scorer,
    partition_stability,
)
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.exceptions import DesignWarning

X, Y, G = make_cohort(30, effect=1.2, random_state=0)


def test_each_run_is_the_nested_analysis_of_its_seed():
    grid = {"model": [LogisticRegression(C=0.001), LogisticRegression(), DummyClassifier()]}
    pipeline = Pipeline([("model", LogisticRegression())])
    search = GridSearchCV(pipeline, grid, cv=3, scoring=participant_scorer())
    result = partition_stability(search, X, Y, groups=G, n_partitions=4, cv=3, random_state=1)
    runs = [GroupedNestedCV(search, cv=3, random_state=s).fit(X, Y, G) for s in result.seeds]
    assert result.scores.tolist() == [run.score_ for run in runs]
    wins = Counter(params["model"].C for run in runs for params in run.fold_params_)
    assert result.wins == {
        "model=LogisticRegression(C=0.001)": wins[0.001],
        "model=LogisticRegression()": wins[1],
        "model=DummyClassifier()": 0,
    }
    assert result.median == np.median(result.scores)
    assert result.range > 0
    assert "no confidence interval" in str(result)


def test_an_analysis_lends_its_settings_but_not_the_seed_of_its_folds():
    cv = StratifiedParticipantKFold(3, random_state=7)
    nested = GroupedNestedCV(LogisticRegression(), cv=cv, scoring="neg_log_loss", random_state=3)
    result = partition_stability(nested, X, Y, groups=G, n_partitions=4)
    assert (result.scoring, result.n_distinct, result.seed, result.wins) == (
        "neg_log_loss",
        4,
        3,
        {},
    )
    assert cv.random_state == 7
    with parallel_config(backend="loky"):
        again = partition_stability(nested, X, Y, groups=G, n_partitions=4, n_jobs=2)
    assert again.scores.tolist() == result.scores.tolist()


class Stubborn(GroupKFold):
    def split(self, X, y, groups):
        return GroupKFold(self.n_splits).split(X, y, groups)


def test_a_splitter_that_hardly_shuffles_is_reported():
    cv = Stubborn(3, shuffle=True)
    with pytest.warns(DesignWarning, match="Only 1 of the 4 partitions differ"):
        partition_stability(LogisticRegression(), X, Y, groups=G, cv=cv, n_partitions=4)


@pytest.mark.parametrize("cv", [LeaveOneGroupOut(), GroupKFold(), []])
def test_fixed_folds_are_refused(cv):
    with pytest.raises(ValueError, match="nothing to vary"):
        partition_stability(LogisticRegression(), X, Y, groups=G, cv=cv)
