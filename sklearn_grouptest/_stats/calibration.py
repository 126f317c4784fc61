"""Logistic calibration under many weightings at once: y and logits (n,), weights (B, n)."""

import numpy as np
from scipy.special import logit

from .._core.types import Array

# Forests give probabilities of exactly 0 and 1, whose logits are infinite.
_CLIP = 1e-6
_MAX_STEPS = 100
# Newton's method squares the error, so the step after one this small would not show.
_TOLERANCE = 1e-5


def logits_of(probabilities: Array) -> Array:
    return logit(np.clip(probabilities, _CLIP, 1 - _CLIP))


def calibration_intercept(y: Array, logits: Array, weights: Array) -> Array:
    """The shift of the logits that makes the mean probability equal the prevalence."""
    positives, odds_against = weights @ y, np.exp(-logits)
    shift = np.where((positives > 0) & (weights @ (1 - y) > 0), 0.0, np.nan)
    active = np.flatnonzero(shift == 0)
    for _ in range(_MAX_STEPS):
        p = 1 / (1 + np.outer(np.exp(-shift[active]), odds_against))
        mass = weights[active] * p
        step = (positives[active] - mass.sum(axis=1)) / np.einsum("bn,bn->b", mass, 1 - p)
        # Longer steps can overshoot where the curve is flat.
        shift[active] += np.clip(step, -1, 1)
        active = active[np.abs(step) > _TOLERANCE]
        if not len(active):
            break
    shift[active] = np.nan
    return shift


def calibration_slope(y: Array, logits: Array, weights: Array) -> Array:
    """The slope of a logistic regression on the logits; infinite if they separate the classes."""
    (low0, high0), (low1, high1) = (_extremes(logits, weights, y == c) for c in (0, 1))
    slope = np.select([(high0 <= low1) & (high1 <= low0), high0 <= low1], [np.nan, np.inf], 0.0)
    slope[(high1 <= low0) & (slope == 0)] = -np.inf
    active = np.flatnonzero(slope == 0)
    scale = logits.std() or 1.0
    x = (logits - logits.mean()) / scale
    powers = np.column_stack([np.ones_like(x), x, x * x])
    design = powers[:, :2]
    observed = weights @ (design * y[:, None])
    fit = np.zeros((len(weights), 2))
    for _ in range(_MAX_STEPS):
        p = 1 / (1 + np.exp(np.minimum(fit[active] @ -design.T, 500)))
        mass = weights[active] * p
        g0, g1 = (observed[active] - mass @ design).T
        h0, h1, h2 = ((mass * (1 - p)) @ powers).T
        with np.errstate(divide="ignore", invalid="ignore"):
            step = np.array([h2 * g0 - h1 * g1, h0 * g1 - h1 * g0]) / (h0 * h2 - h1 * h1)
        fit[active] += step.T
        active = active[np.abs(step).max(axis=0, initial=0) > _TOLERANCE]
        if not len(active):
            break
    fit[active] = np.nan
    return np.where(slope == 0, fit[:, 1] / scale, slope)


def _extremes(values: Array, weights: Array, members: Array) -> tuple[Array, Array]:
    present, values = weights[:, members] > 0, values[members]
    return (
        np.where(present, values, np.inf).min(axis=1, initial=np.inf),
        np.where(present, values, -np.inf).max(axis=1, initial=-np.inf),
    )
