import numpy as np
import pytest
from scipy import stats

from sklearn_grouptest.datasets import make_window_predictions


def correctness(**options):
    """Whether each model is right: (model, subject, session, window)."""
    data = make_window_predictions(2000, n_sessions=2, n_windows=30, random_state=0, **options)
    return (np.array([data["pred_a"], data["pred_b"]]) == data["y_true"]).reshape(2, 2000, 2, 30)


def both_right(correlation):
    cov = [[1, correlation], [correlation, 1]]
    return pytest.approx(stats.multivariate_normal(cov=cov).cdf([0, 0]), abs=0.015)


@pytest.mark.parametrize("persistence", [0, 0.8])
def test_accuracies(persistence):
    right = correctness(accuracy=(0.9, 0.6), n_classes=5, persistence=persistence)
    np.testing.assert_allclose(right.mean(axis=(1, 2, 3)), [0.9, 0.6], atol=0.015)


def test_each_source_of_dependence():
    a, b = correctness(accuracy=(0.5, 0.5), subject_sd=0, session_sd=0, model_correlation=0.3)
    assert np.mean(a & b) == both_right(0.3)
    for lag, shared in [(1, 0.75), (2, 0.5), (4, 0)]:
        assert np.mean(a[..., lag:] & a[..., :-lag]) == both_right(shared)
    a, b = correctness(accuracy=(0.5, 0.5), subject_sd=1, session_sd=1, effect_correlation=0)
    assert np.mean(a[:, 0] & a[:, 1]) == both_right(1 / 3)
    assert np.mean(a[..., :15] & a[..., 15:]) == both_right(2 / 3)
    assert np.mean(a & b) == both_right(0.5 / 3)


@pytest.mark.parametrize(
    "options",
    [{"overlap": 75}, {"accuracy": 0.8}, {"n_windows": [3, 4]}, {"class_weights": [1, 0]}],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_window_predictions(**options)
