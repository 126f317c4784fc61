"""The worked examples of the validation guide's Tables 30 to 32."""

import numpy as np
import pytest
from scipy import stats

from sklearn_grouptest._stats.confusion import averaged_rates, binary_rates, class_rates
from sklearn_grouptest._stats.corrected_t import corrected_t


def percent(values):
    return np.round(100 * np.array(values), 1).tolist()


def sample(size, mean, sd):
    return mean + sd * stats.zscore(np.arange(size), ddof=1)


def test_table_30_macro_and_micro():
    counts = np.array([[45, 3, 2], [5, 25, 0], [4, 6, 10]])
    rates, averages = class_rates(counts), averaged_rates(counts)
    assert percent(rates["precision"]) == [83.3, 73.5, 83.3]
    assert percent(rates["recall"]) == [90.0, 83.3, 50.0]
    assert percent(rates["f1"]) == [86.5, 78.1, 62.5]
    assert percent([averages[f"{name}_macro"] for name in rates]) == [80.1, 74.4, 75.7]
    assert percent([averages[f"{name}_micro"] for name in rates]) == [80.0] * 3


def test_table_31_pooled_and_averaged():
    folds = np.array([[[8, 1], [0, 1]], [[36, 9], [9, 36]]])
    each, pooled = binary_rates(folds), binary_rates(folds.sum(axis=0))
    assert percent([each["accuracy"].mean(), each["f1"].mean()]) == [85.0, 73.3]
    assert percent([pooled["accuracy"], pooled["f1"]]) == [81.0, 79.6]


def test_table_32_naive_and_corrected():
    assert np.round(corrected_t(sample(100, 0.753, 0.06), 0).interval, 3).tolist() == [0.741, 0.765]
    differences = sample(50, 0.025, 0.04)
    naive, corrected = corrected_t(differences, 0), corrected_t(differences, 1 / 9)
    assert naive.pvalue == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)
    assert (round(naive.statistic, 2), round(naive.pvalue, 6)) == (4.42, 0.000055)
    assert round(corrected.standard_error, 5) == 0.01448
    assert (round(corrected.statistic, 2), round(corrected.pvalue, 3)) == (1.73, 0.091)


def test_constant_differences_claim_nothing():
    assert corrected_t(np.zeros(5), 0.25).pvalue == 1
    assert np.isnan(corrected_t(np.full(5, 0.1), 0.25).pvalue)


def test_undefined_ratios_are_nan():
    rates = binary_rates(np.array([[5, 0], [3, 0]]))
    assert np.isnan([rates["ppv"], rates["matthews_corrcoef"]]).all()
    assert rates["sensitivity"] == rates["f1"] == 0
