"""The line search of Moré and Thuente (1994), for many convex functions at once.

Its constants are those of L-BFGS-B. Branches that a convex function reaches only through rounding
are reported as failures.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..._core.types import Array

#: From (m, P) points and the (P,) numbers of their fits, to (P,) values and (m, P) gradients.
Objective: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]

_DECREASE, _CURVATURE, _NARROW, _LONGEST, _MAX_TRIALS = 1e-3, 0.9, 0.1, 1e10, 20


def dots(a: Array, b: Array) -> Array:
    return np.einsum("mp,mp->p", a, b)


def _acceptable(origin: Array, trial: Array) -> tuple[Array, Array]:
    """Whether the value fell enough, and whether the slope also flattened enough.

    Here and below, a point on the line is (3, P): step, value and slope.
    """
    lower = trial[1] <= origin[1] + trial[0] * (_DECREASE * origin[2])
    return lower, lower & (np.abs(trial[2]) <= -_CURVATURE * origin[2])


def search(
    objective: Objective,
    fits: Array,
    start: tuple[Array, Array, Array],
    direction: Array,
    step: Array,
) -> tuple[Array, Array, Array, Array]:
    """From ``start`` (point, value, gradient), return the next three and (P,) where it failed."""
    point = start[0] + step * direction
    value, gradient = objective(point, fits)
    origin = np.stack([np.zeros_like(step), start[1], dots(start[2], direction)])
    trial = np.stack([step, value, dots(gradient, direction)])
    failed = ~_acceptable(origin, trial)[1]
    pending = np.flatnonzero(failed)
    if not len(pending):
        return point, value, gradient, failed
    bracket, trial = _Bracket(origin[:, pending], step[pending]), trial[:, pending]
    for _ in range(_MAX_TRIALS):
        step, possible = bracket.advance(trial)
        pending, step = pending[possible], step[possible]
        if not len(pending):
            break
        bracket.keep(possible)
        heading = direction[:, pending]
        point[:, pending] = moved = start[0][:, pending] + step * heading
        value[pending], gradient[:, pending] = found = objective(moved, fits[pending])
        trial = np.stack([step, found[0], dots(found[1], heading)])
        failed[pending] = again = ~_acceptable(bracket.origin, trial)[1]
        pending, trial = pending[again], trial[:, again]
        if not len(pending):
            break
        bracket.keep(again)
    return point, value, gradient, failed


def _cubic_minimum(a: Array, b: Array) -> tuple[Array, Array]:
    """The minimum of the cubic through two points, and whether it lies beyond ``a``."""
    span = b[0] - a[0]
    bend = 3 * (a[1] - b[1]) / span + a[2] + b[2]
    root = np.sign(span) * np.sqrt(np.maximum(bend**2 - a[2] * b[2], 0))
    share = (root - a[2] + bend) / (2 * root - a[2] + b[2])
    return a[0] + share * span, (share < 0) & (root != 0)


class _Bracket:
    """What the searches know of where their minimum lies. Each attribute ends in an axis of P."""

    def __init__(self, origin: Array, step: Array) -> None:
        self.origin = self.best = origin
        self.far_end = self.low = np.zeros_like(step)
        self.high = 5 * step
        self.closed = self.turned = np.zeros(len(step), dtype=bool)
        self.width, self.earlier_width = np.full((2, len(step)), [[_LONGEST], [2 * _LONGEST]])

    def keep(self, kept: Array) -> None:
        if not kept.all():
            vars(self).update({name: array[..., kept] for name, array in vars(self).items()})

    def advance(self, trial: Array) -> tuple[Array, Array]:
        """Take in a rejected trial; give the next step, and whether the search can go on."""
        lower = _acceptable(self.origin, trial)[0]
        self.turned = self.turned | (lower & (trial[2] >= 0))
        # Until the slope has turned, too small a decrease is judged against the required one.
        tilt = (~self.turned & ~lower & (trial[1] <= self.best[1])) * _DECREASE * self.origin[2]
        best, new = (np.stack([a[0], a[1] - a[0] * tilt, a[2] - tilt]) for a in (self.best, trial))
        higher = new[1] > best[1]
        crossed = ~higher & (new[2] * best[2] < 0)
        step = self._interpolate(best, new, higher, crossed)
        flattening = 1 - new[2] / best[2]
        # Inside a bracket, a cubic through two nearly collinear points is mostly rounding.
        resolved = ~self.closed | (flattening**2 * (best[1] - new[1]) > 1e-10)
        possible = higher | crossed | ((flattening > 0) & resolved)

        self.far_end = np.where(higher, trial[0], np.where(crossed, best[0], self.far_end))
        self.best = np.where(higher, self.best, trial)
        self.closed = closed = self.closed | higher | crossed
        near, far = self.best[0], self.far_end
        width = np.abs(far - near)
        step = np.where(closed & (width >= 0.66 * self.earlier_width), (near + far) / 2, step)
        self.earlier_width = np.where(closed, self.width, self.earlier_width)
        self.width = np.where(closed, width, self.width)
        self.low = np.where(closed, np.minimum(near, far), step + 1.1 * (step - near))
        self.high = np.where(closed, np.maximum(near, far), step + 4 * (step - near))
        roomy = (self.low < step) & (step < self.high) & (width > _NARROW * self.high)
        return step, possible & (roomy | ~closed) & (step > 0) & (step < _LONGEST)

    def _interpolate(self, best: Array, new: Array, higher: Array, crossed: Array) -> Array:
        here, span = new[0], new[0] - best[0]
        # The value rose: stay near the best point.
        cubic = _cubic_minimum(best, new)[0]
        parabola = best[0] + best[2] / ((best[1] - new[1]) / span + best[2]) / 2 * span
        nearer = np.abs(cubic - best[0]) < np.abs(parabola - best[0])
        retreat = np.where(nearer, cubic, (cubic + parabola) / 2)
        # The slope changed sign: take the estimate farther from the trial.
        cubic, beyond = _cubic_minimum(new, best)
        secant = here - new[2] / (new[2] - best[2]) * span
        between = np.where(np.abs(cubic - here) > np.abs(secant - here), cubic, secant)
        # The slope only flattened: go on, with care inside a bracket and boldly without one.
        cubic = np.where(beyond, cubic, np.where(span > 0, self.high, self.low))
        nearer = np.abs(cubic - here) < np.abs(secant - here)
        careful, limit = np.where(nearer, cubic, secant), here + 0.66 * (self.far_end - here)
        careful = np.where(span > 0, np.minimum(careful, limit), np.maximum(careful, limit))
        bold = np.clip(np.where(nearer, secant, cubic), self.low, self.high)
        onward = np.where(self.closed, careful, bold)
        return np.where(higher, retreat, np.where(crossed, between, onward))
