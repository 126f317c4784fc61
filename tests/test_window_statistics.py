"""The estimators behind the window audit, against dense matrices and literal loops."""

import numpy as np
import pytest
from scipy.optimize import brentq
from statsmodels.stats.sandwich_covariance import S_hac_simple

from sklearn_grouptest._schemes.block_bootstrap import circular_blocks
from sklearn_grouptest._stats.cluster_variance import bell_mccaffrey_df
from sklearn_grouptest._stats.long_run_variance import (
    CosineSpectrum,
    autocorrelations,
    bartlett_variance,
    centre_series,
)


def gappy_series(seed, gaps=(1, 1, 1, 1, 2, 9)):
    rng = np.random.default_rng(seed)
    times = [np.cumsum(rng.choice(gaps, size)) for size in (40, 1, 25, 2, 60)]
    values = [np.convolve(rng.normal(size=len(t) + 3), np.ones(4), "valid") for t in times]
    values = [v - v.mean() for v in values]
    steps = np.concatenate([np.diff(t, prepend=-np.inf) for t in times])
    return times, values, steps


def pair_sum(times, values, weight):
    return sum(
        weight(t[i] - t[j]) * v[i] * v[j]
        for t, v in zip(times, values, strict=True)
        for i in range(len(t))
        for j in range(len(t))
    )


@pytest.mark.parametrize("bandwidth", [0, 1, 6, 500])
def test_bartlett_equals_a_loop_over_pairs(bandwidth):
    times, values, steps = gappy_series(bandwidth, gaps=(1, 1, 1, 2.5, 9))
    expected = pair_sum(times, values, lambda lag: max(0, 1 - abs(lag) / (bandwidth + 1)))
    found = bartlett_variance(np.concatenate(values), steps, bandwidth)
    assert found == pytest.approx(expected / len(steps) ** 2)


def test_bartlett_equals_statsmodels_on_one_series():
    steps = np.r_[np.inf, np.ones(199)]
    centred = centre_series(np.random.default_rng(0).normal(3, size=200), steps)
    expected = S_hac_simple(centred, nlags=6).item() / 200**2
    assert bartlett_variance(centred, steps, 6) == pytest.approx(expected)


def test_autocorrelations_count_lags_in_time():
    times, values, steps = gappy_series(0)
    sums = [pair_sum(times, values, lambda lag, k=k: lag == k) for k in range(5)]
    found = autocorrelations(np.concatenate(values), steps, 4)
    np.testing.assert_allclose(found, np.array(sums[1:]) / sums[0])


@pytest.mark.parametrize("seed", range(3))
def test_cosine_estimator_equals_dense_algebra(seed):
    times, values, steps = gappy_series(seed)
    counts = [2, 0, 1, 1, 2]
    bases = [
        np.sqrt(2) * np.cos(np.pi * np.outer(np.arange(len(t)) + 0.5, range(1, k + 1)) / len(t))
        for t, k in zip(times, counts, strict=True)
    ]
    varying = [i for i, count in enumerate(counts) if count]
    slow = sum(np.mean((values[i] @ bases[i]) ** 2) for i in varying)
    changes = np.concatenate([np.diff(values[i])[np.r_[0, : len(times[i]) - 1]] for i in varying])
    excess = np.concatenate([np.mean(bases[i] ** 2, axis=1) - 1 for i in varying])
    changes **= 2
    slow /= 1 + excess @ changes / (changes.sum() + 10 * changes @ changes / changes.sum())

    def moments(memory):
        R = [np.exp(-abs(t[:, None] - t) / memory) for t in times]
        power = sum(np.trace(bases[i].T @ R[i] @ bases[i]) / counts[i] for i in varying)
        return power, sum(len(r) - r.sum() / len(r) for r in R), sum(r.sum() for r in R)

    observed = slow / sum(v @ v for v in values)
    memory = brentq(lambda m: moments(m)[0] / moments(m)[1] - observed, 0.2, 1000)
    found = CosineSpectrum(np.concatenate(values), steps).variance(np.array(counts))
    longest = sum(len(t) ** 2 for t in times) / len(steps) / 4
    assert found.saturated == (memory > longest)
    assert found.memory == pytest.approx(min(memory, longest), rel=0.02)
    power, _, total = moments(found.memory)
    assert found.variance == pytest.approx(slow * total / power / len(steps) ** 2)


@pytest.mark.parametrize("sizes", [[3, 3, 3, 3], [1, 2, 9, 4, 1], [1, 30]])
def test_degrees_of_freedom_equal_the_matrix_definition(sizes):
    n = sum(sizes)
    membership = np.repeat(np.eye(len(sizes)), sizes, axis=0)
    G = (np.eye(n) - 1 / n) @ membership / np.sqrt(1 - np.array(sizes) / n)
    eigenvalues = np.linalg.eigvalsh(G.T @ G)
    expected = eigenvalues.sum() ** 2 / (eigenvalues**2).sum()
    assert bell_mccaffrey_df(np.array(sizes)) == pytest.approx(expected)


def test_blocks_stay_in_their_series_and_draw_rows_evenly():
    sizes = np.array([10, 1, 7])
    series = np.repeat(range(3), sizes)
    draws = np.array(list(circular_blocks(sizes, 4, 2000, np.random.default_rng(0))))
    assert (series[draws] == series).all()
    assert (np.diff(draws[:, :4]) % 10 == 1).all()
    np.testing.assert_allclose(np.bincount(draws.ravel()) / 2000, 1, atol=0.1)
