"""Simulated predictions of two models on the same overlapping windows."""

import numbers
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from .._core.checks import check_count, check_fraction
from .._core.seeds import root_seed, stream
from .._core.types import Array, Seed
from .._stats.autoregression import autoregress

_WINDOWS_PER_LABEL = 20


def make_window_predictions(
    n_subjects: int = 22,
    *,
    n_sessions: ArrayLike = 3,
    n_windows: ArrayLike = 70,
    overlap: float = 0.75,
    accuracy: tuple[float, float] = (0.8, 0.8),
    n_classes: int = 2,
    class_weights: ArrayLike | None = None,
    persistence: float = 0.0,
    model_correlation: float = 0.5,
    subject_sd: float = 0.3,
    session_sd: float = 0.3,
    effect_correlation: float = 1.0,
    random_state: Seed = None,
) -> dict[str, Any]:
    """Simulate two models' predictions on overlapping windows, with known accuracies.

    A model is right on a window when a normal latent score falls below a threshold. The score
    adds a subject effect, a session effect and unit-variance noise averaged over the window's
    samples, so windows that share samples share errors.

    Parameters
    ----------
    n_subjects : int, default=22
        Number of subjects.
    n_sessions : int or array-like of shape (n_subjects,), default=3
        Sessions of each subject.
    n_windows : int or array-like with one entry per session, default=70
        Windows in each session.
    overlap : float, default=0.75
        Share of a window that the next one repeats, from 0 to 0.99, in whole percents or as a
        simple fraction.
    accuracy : (float, float), default=(0.8, 0.8)
        Population accuracies of models A and B.
    n_classes : int, default=2
        Number of classes. The label, and the class that it is mistaken for, are drawn afresh
        every 20 windows.
    class_weights : array-like of shape (n_classes,), default=None
        Relative frequencies of the classes; equal by default.
    persistence : float, default=0.0
        Correlation of the sample noise one window length apart, from 0 to below 1.
    model_correlation : float, default=0.5
        Correlation of the two models' noise, from 0 to 1.
    subject_sd, session_sd : float, default=0.3
        Standard deviations of the subject and session effects.
    effect_correlation : float, default=1.0
        Correlation of the two models' subject and session effects, from 0 to 1. At 1, equal
        accuracies are a true null for every target. Below 1, each session favours one model,
        and they are a true null only for ``"sessions"`` and ``"subjects"``.
    random_state : int, Generator, RandomState or None, default=None
        Seed.

    Returns
    -------
    dict
        ``y_true``, ``pred_a``, ``pred_b``, ``subjects``, ``sessions``, ``starts`` and
        ``window_length``: the arguments of :func:`~sklearn_grouptest.audit_windows`.

    Examples
    --------
    >>> from sklearn_grouptest.datasets import make_window_predictions
    >>> data = make_window_predictions(10, n_sessions=2, n_windows=50, random_state=0)
    >>> data["pred_a"].shape, data["starts"][:3], data["window_length"]
    ((1000,), array([0, 1, 2]), 4)
    """
    check_count("n_subjects", n_subjects)
    check_count("n_classes", n_classes, 2)
    if np.shape(accuracy) != (2,):
        raise ValueError(f"accuracy must be a pair, one for each model, not {accuracy!r}.")
    for value in accuracy:
        check_fraction("accuracy", value)
    _check_range(0.99, overlap=overlap)
    _check_range(0.999, persistence=persistence)
    _check_range(1, model_correlation=model_correlation, effect_correlation=effect_correlation)
    _check_range(100, subject_sd=subject_sd, session_sd=session_sd)
    weights = np.ones(n_classes) if class_weights is None else np.asarray(class_weights, float)
    if weights.shape != (n_classes,) or not np.all(weights > 0):
        raise ValueError(f"class_weights must be {n_classes} positive numbers, not {weights}.")
    per_subject = _counts("n_sessions", n_sessions, n_subjects, "subject")
    sizes = _counts("n_windows", n_windows, per_subject.sum(), "session")

    rng = stream(root_seed(random_state), "window predictions")
    stride, length = Fraction(1 - float(overlap)).limit_denominator(100).as_integer_ratio()
    session = np.repeat(np.arange(len(sizes)), sizes)
    subject = np.repeat(np.arange(n_subjects), per_subject)[session]
    rank = _ranks(sizes)
    latent = (
        _window_noise(rng, sizes, stride, length, persistence, model_correlation)
        + subject_sd * _normal_pairs(rng, n_subjects, effect_correlation)[subject]
        + session_sd * _normal_pairs(rng, len(sizes), effect_correlation)[session]
    )
    correct = latent < ndtri(accuracy) * np.sqrt(1 + subject_sd**2 + session_sd**2)

    run = np.cumsum(rank % _WINDOWS_PER_LABEL == 0) - 1
    labels = rng.choice(n_classes, run[-1] + 1, p=weights / weights.sum())
    mistakes = (labels + rng.integers(1, n_classes, len(labels))) % n_classes
    return {
        "y_true": labels[run],
        "pred_a": np.where(correct[:, 0], labels[run], mistakes[run]),
        "pred_b": np.where(correct[:, 1], labels[run], mistakes[run]),
        "subjects": subject,
        "sessions": _ranks(per_subject)[session],
        "starts": rank * stride,
        "window_length": length,
    }


def _check_range(highest: float, **values: Any) -> None:
    for name, value in values.items():
        if not isinstance(value, numbers.Real) or not 0 <= float(value) <= highest:
            raise ValueError(f"{name} must be a number from 0 to {highest}, not {value!r}.")


def _counts(name: str, value: ArrayLike, n_units: int, unit: str) -> Array:
    counts = np.asarray(value)
    if counts.dtype.kind not in "iu" or counts.shape not in [(), (n_units,)] or counts.min() < 1:
        raise ValueError(
            f"{name} must be a positive integer, or {n_units} of them (one per {unit}), "
            f"not {value!r}."
        )
    return np.broadcast_to(counts.astype(np.intp), n_units)


def _ranks(sizes: Array) -> Array:
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def _normal_pairs(rng: np.random.Generator, size: int, correlation: float) -> Array:
    first, second = rng.standard_normal((2, size))
    return np.array([first, correlation * first + np.sqrt(1 - correlation**2) * second]).T


def _window_noise(
    rng: np.random.Generator,
    sizes: Array,
    stride: int,
    length: int,
    persistence: float,
    correlation: float,
) -> Array:
    """Standardised window sums (n_windows, 2) of a stationary AR(1) series in each session."""
    n_samples = (sizes - 1) * stride + length
    firsts = np.cumsum(n_samples) - n_samples
    coefficient = persistence ** (1 / length)
    carry = np.full(n_samples.sum(), coefficient)
    carry[firsts] = 0
    shocks = _normal_pairs(rng, len(carry), correlation) * np.sqrt(1 - carry**2)[:, None]
    totals = np.vstack([np.zeros(2), np.cumsum(autoregress(carry, shocks), axis=0)])
    starts = np.repeat(firsts, sizes) + _ranks(sizes) * stride
    lags = np.arange(1, length)
    variance = length + 2 * np.sum((length - lags) * coefficient**lags)
    return (totals[starts + length] - totals[starts]) / np.sqrt(variance)
