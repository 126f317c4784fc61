import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate, learning_curve

from sklearn_grouptest import (
    RepeatedStratifiedParticipantKFold,
    StratifiedParticipantKFold,
    StratifiedParticipantShuffleSplit,
)
from sklearn_grouptest.datasets import make_cohort
from sklearn_grouptest.exceptions import DesignWarning

SPLITTERS = [
    lambda seed: StratifiedParticipantKFold(4, random_state=seed),
    lambda seed: RepeatedStratifiedParticipantKFold(3, n_repeats=2, random_state=seed),
    lambda seed: StratifiedParticipantShuffleSplit(3, test_size=0.3, random_state=seed),
    lambda seed: StratifiedParticipantShuffleSplit(2, test_size=8, train_size=9, random_state=seed),
]


def draw(kind, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(24, 50)
    groups = np.repeat(rng.permutation(1000)[:n], sizes := rng.integers(1, 40, n))
    labels = {
        "classes": np.repeat(rng.permutation(np.arange(n) % rng.integers(2, 4)), sizes),
        "continuous": np.repeat(rng.normal(size=n), sizes),
        "ages": np.repeat(rng.permutation(n) + 20, sizes),
        "varying": rng.integers(0, 3, len(groups)),
        "varying continuous": rng.normal(size=len(groups)),
    }
    return labels[kind], groups


def held_out(cv, y, groups):
    return tuple(frozenset(groups[test]) for _, test in cv.split(y, y, groups))


@pytest.mark.parametrize("make", SPLITTERS)
@pytest.mark.parametrize("kind", ["classes", "continuous", "ages", "varying", "varying continuous"])
def test_sides_are_disjoint_seeds_differ_and_row_order_does_not_matter(make, kind):
    y, groups = draw(kind, 0)
    splits = list(make(0).split(y, y, groups))
    assert len(splits) == make(0).get_n_splits()
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert np.isin(groups, groups[test]).sum() == len(test)
    order = np.random.default_rng(1).permutation(len(y))
    assert held_out(make(0), y[order], groups[order]) == held_out(make(0), y, groups)
    assert len({frozenset(held_out(make(seed), y, groups)) for seed in range(20)}) >= 19


@pytest.mark.parametrize("seed", range(20))
def test_each_class_is_spread_to_within_one_participant(seed):
    y, groups = draw("classes", seed)
    labels = pd.Series(y).groupby(groups).first()
    folds = held_out(StratifiedParticipantKFold(5, random_state=seed), y, groups)
    assert sorted(itertools.chain(*folds)) == labels.index.tolist()
    counts = np.array([np.bincount(labels[list(fold)]) for fold in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1
    cv = StratifiedParticipantShuffleSplit(3, test_size=9, train_size=10, random_state=seed)
    for train, test in cv.split(y, y, groups):
        assert len(set(groups[train])) == 10
        share = np.bincount(labels) * 9 / len(labels)
        assert np.abs(np.bincount(labels[np.unique(groups[test])]) - share).max() < 1


def test_each_block_of_ranks_gives_one_participant_to_each_fold():
    y, groups = draw("continuous", 3)
    block = (pd.Series(y).groupby(groups).first().rank() - 1) // 4
    for fold in held_out(StratifiedParticipantKFold(4, random_state=0), y, groups):
        assert block[list(fold)].is_unique


def test_varying_labels_come_close_to_the_best_partition():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 30, (12, 3))
    groups = np.repeat(np.arange(12), counts.sum(axis=1))
    y = np.concatenate([np.repeat(np.arange(3), row) for row in counts])

    def imbalance(half):
        return ((counts[list(half)].sum(axis=0) / counts.sum(axis=0) - 0.5) ** 2).sum()

    everything = [imbalance(half) for half in itertools.combinations(range(12), 6)]
    for seed in range(10):
        half = held_out(StratifiedParticipantKFold(2, random_state=seed), y, groups)[0]
        assert imbalance(half) <= np.quantile(everything, 0.1)


@pytest.mark.parametrize("make", SPLITTERS)
@pytest.mark.parametrize("distinct", [2, 15, 1000])
@pytest.mark.filterwarnings("ignore::sklearn_grouptest.exceptions.DesignWarning")
def test_batches_of_subsets_equal_single_splits(make, distinct):
    rng = np.random.default_rng(0)
    labels, members = rng.integers(0, distinct, (6, 40)), rng.random((6, 40)) < 0.8
    train, test = make(1).split_many(labels, members)
    for s, ids in enumerate(map(np.flatnonzero, members)):
        for f, (one, other) in enumerate(make(1).split(ids, labels[s, ids], ids)):
            assert ids[one].tolist() == np.flatnonzero(train[s, f]).tolist()
            assert ids[other].tolist() == np.flatnonzero(test[s, f]).tolist()


def test_a_small_class_is_reported_in_participants():
    groups = np.repeat(np.arange(12), 50)
    y = np.where(groups < 3, "case", "control")
    with pytest.warns(DesignWarning, match="'case' has only 3 participants"):
        list(StratifiedParticipantKFold(5).split(y, y, groups))
    with pytest.raises(ValueError, match="20 folds from 12 participants"):
        list(StratifiedParticipantKFold(20).split(y, y, groups))
    with pytest.raises(ValueError, match="groups is missing"):
        list(StratifiedParticipantKFold(2).split(y, y))


@pytest.mark.parametrize("routing", [False, True])
def test_they_serve_as_cv_in_scikit_learn(routing):
    X, y, groups = make_cohort(20, random_state=0)
    cv, model = StratifiedParticipantKFold(3, random_state=0), LogisticRegression()
    expected = cross_validate(model, X, y, cv=list(cv.split(X, y, groups)))["test_score"]
    ids = {"params": {"groups": groups}} if routing else {"groups": groups}
    with config_context(enable_metadata_routing=routing):
        assert cross_validate(model, X, y, cv=cv, **ids)["test_score"].tolist() == expected.tolist()
        assert len(cross_val_predict(model, X, y, cv=cv, **ids)) == len(y)
        assert learning_curve(model, X, y, cv=cv, train_sizes=[1.0], **ids)[2].shape == (1, 3)
        search = GridSearchCV(model, {"C": [1]}, cv=cv).fit(X, y, groups=groups)
    assert search.best_score_ == pytest.approx(expected.mean())
