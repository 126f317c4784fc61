import itertools

import numpy as np
import pandas as pd
import pytest

from sklearn_grouptest import match_participants


def best_by_enumeration(distance, allowed):
    rows = np.arange(len(distance))
    options = (list(p) for p in itertools.permutations(range(distance.shape[1]), len(rows)))
    return min((-allowed[rows, p].sum(), distance[rows, p] @ allowed[rows, p]) for p in options)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("caliper", [None, 0.7])
def test_most_pairs_then_least_distance(seed, caliper):
    rng = np.random.default_rng(seed)
    age, sex, y = rng.normal(size=10), np.arange(10) % 2, np.arange(10) < 4
    distance = abs(age[:4, None] - age[4:])
    allowed = (distance <= (caliper or np.inf)) & (sex[:4, None] == sex[4:])
    rows = rng.permutation(np.repeat(np.arange(10), rng.integers(1, 4, 10)))
    result = match_participants(age[rows], y[rows], groups=rows, caliper=caliper, exact=sex[rows])
    count, total = best_by_enumeration(distance, allowed)
    assert len(result.pairs) == -count
    assert result.distances.sum() == pytest.approx(total)
    for block, pair in enumerate(result.pairs):
        assert set(rows[result.mask][result.blocks == block]) == set(pair)
        assert y[pair].tolist() == [False, True]
    assert set(result.unmatched) == set(rows[~result.mask])


def test_several_covariates_ignore_their_units():
    rng = np.random.default_rng(0)
    frame, y = pd.DataFrame(rng.normal(size=(60, 2)), columns=["age", "days"]), np.arange(60) < 15
    frame.loc[y, "age"] += 1
    ids = [f"person{i}" for i in range(60)]
    result = match_participants(frame, y, groups=ids)
    rescaled = match_participants(frame * [1, 1000], y, groups=ids)
    assert result.pairs.tolist() == rescaled.pairs.tolist()
    assert abs(result.balance["after"][0]) < result.balance["before"][0] / 2
    assert "person" not in str(result)
    assert len(pd.DataFrame(result.tables()["participants"])) == 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"covariates": [1, 2, 3, 4]}, "varies within participants 'a'"),
        ({"covariates": [1, 1, np.nan, 4]}, "participants 'b'"),
        ({"covariates": list("mmff")}, "exact="),
        ({"y": [0, 0, 1, 2]}, "y has 3"),
        ({"y": [0, 1, 1, 1]}, "y varies"),
        ({"caliper": 0.5}, "closest are 2 apart"),
        ({"caliper": -1}, "at least 0"),
    ],
)
def test_refusals(arguments, message):
    defaults = {"covariates": [1, 1, 3, 4], "y": [0, 0, 1, 1], "groups": list("aabc")}
    with pytest.raises(ValueError, match=message):
        match_participants(**{**defaults, **arguments})
