import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import RidgeClassifier

from sklearn_grouptest import SelectionAwarePermutationTest
from sklearn_grouptest._core.seeds import child_seed
from sklearn_grouptest._inference.power import Power, estimate_power
from sklearn_grouptest.datasets import make_cohort


def small(n, effect, random_state):
    return make_cohort(n, effect=effect, n_windows=2, n_features=4, random_state=random_state)


# At 0.34 with 9 permutations, a stop at the last one gives 3/9 <= alpha, and the full test 4/10.
@pytest.mark.filterwarnings("ignore:This test cannot reach")
@pytest.mark.parametrize(("alpha", "n_permutations"), [(0.05, 59), (0.34, 9)])
def test_stopping_early_gives_the_decisions_of_the_full_test(alpha, n_permutations):
    test = SelectionAwarePermutationTest(RidgeClassifier(), cv=3, n_permutations=n_permutations)
    grid = {"n_participants": [14, 20], "effects": [0.3, 0.9], "n_replicates": 10}
    result = estimate_power(test, **grid, simulate=small, alpha=alpha, random_state=0)
    assert 0 < result.rejected.mean() < 1
    for (i, j, r), rejected in np.ndenumerate(result.rejected):
        n = grid["n_participants"][i]
        test.set_params(random_state=child_seed(0, "test", n, r))
        test.fit(*small(n, grid["effects"][j], child_seed(0, "data", n, r)))
        assert rejected == (test.pvalue_ <= alpha)
        assert result.scores[i, j, r] == test.score_


def test_the_simulator_may_give_blocks():
    def by_class(n, effect, random_state):
        X, y, groups = small(n, effect, random_state)
        return X, y, groups, {"blocks": y}

    with pytest.raises(ValueError, match="No label can move"):
        estimate_power(RidgeClassifier(), simulate=by_class)


def test_intervals_and_the_size_needed():
    rejected = np.arange(10) < np.array([[9, 1], [7, 2], [8, 7]])[..., None]
    sizes, effects = np.array([20, 40, 80]), np.array([1.0, 0.2])
    result = Power(sizes, effects, rejected, rejected * 1.0, 0.05, 199, 0.95, 0)
    assert result.participants_needed(0.8) == {1.0: 80, 0.2: None}
    assert result.intervals[1, 0] == pytest.approx(binomtest(7, 10).proportion_ci())
    assert result.tables()["power"]["power"].tolist() == [0.9, 0.1, 0.7, 0.2, 0.8, 0.7]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_permutations": 50, "alpha": 0.01}, "n_permutations=99 or more"),
        ({"n_participants": []}, "n_participants"),
        ({"n_participants": 6}, "Too few participants"),
        ({"effects": "large"}, "effects"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        estimate_power(RidgeClassifier(), **arguments)
