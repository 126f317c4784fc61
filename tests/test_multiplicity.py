from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from sklearn_grouptest import adjust_pvalues


@pytest.mark.parametrize("seed", range(10))
def test_holm_matches_statsmodels(seed):
    pvalues = (np.random.default_rng(seed).random(seed + 1) ** 4).round(3)
    rejected, adjusted = multipletests(pvalues, method="holm")[:2]
    result = adjust_pvalues(pvalues)
    np.testing.assert_allclose(result, adjusted)
    assert result.rejected.tolist() == rejected.tolist()


def test_names_tests_and_numbers_mix():
    given = {"a": SimpleNamespace(pvalue_=0.04), "b": SimpleNamespace(pvalue=0.01), "c": 0.5}
    result = adjust_pvalues(given)
    assert [result[name] for name in given] == list(result) == pytest.approx([0.08, 0.03, 0.5])
    assert adjust_pvalues(pd.Series({"a": 0.04, "b": 0.01}))["b"] == 0.02
    assert "1 of 3" in str(result)


@pytest.mark.parametrize("pvalues", [[], 0.1, [0.1, np.nan], [1.2], [object()], [[0.1, 0.2]]])
def test_refusals(pvalues):
    with pytest.raises(ValueError, match="pvalues"):
        adjust_pvalues(pvalues)
