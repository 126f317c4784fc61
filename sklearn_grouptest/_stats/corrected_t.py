"""Student's t for scores of overlapping training sets (Nadeau and Bengio, 2003)."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from .._core.types import Array


class CorrectedT(NamedTuple):
    mean: float
    standard_error: float
    statistic: float
    pvalue: float
    interval: tuple[float, float]


def corrected_t(
    values: Array, test_to_train: float, confidence_level: float = 0.95, count: float | None = None
) -> CorrectedT:
    """Two-sided test that the mean of one value per split is 0.

    ``test_to_train`` is the ratio of the set sizes; 0 gives the plain t-test. Values that are all
    0 give p = 1. Any other constant leaves no estimate of the variance, and gives NaN.
    ``count`` is how many splits the values are credited as; by default their number.
    """
    count = count or len(values)
    mean, df = float(np.mean(values)), count - 1
    if np.ptp(values) < 1e-12 * max(1, abs(mean)):
        if abs(mean) < 1e-12:
            return CorrectedT(0.0, 0.0, 0.0, 1.0, (0.0, 0.0))
        return CorrectedT(mean, np.nan, np.nan, np.nan, (np.nan, np.nan))
    error = float(np.sqrt((1 / count + test_to_train) * np.var(values, ddof=1)))
    margin = error * float(stats.t.isf((1 - confidence_level) / 2, df))
    pvalue = 2 * float(stats.t.sf(abs(mean) / error, df))
    return CorrectedT(mean, error, mean / error, pvalue, (mean - margin, mean + margin))
