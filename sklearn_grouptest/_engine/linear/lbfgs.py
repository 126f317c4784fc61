"""The path that SciPy's L-BFGS-B takes without bounds, retraced for many fits in step.

The default logistic regression stops well short of its optimum, so the user's model is the point
where this path ends, and a better solver would give another answer.
"""

from dataclasses import dataclass

import numpy as np

from ..._core.types import Array
from .line_search import Objective, dots, search

_MEMORY = 10


@dataclass(frozen=True, eq=False)
class Paths:
    #: (m, P); NaN where rounding decided the path, or its line search failed
    ends: Array
    #: (P,)
    iterations: Array
    #: (P,) the closest that the largest gradient entry came to ``tol``, as a share of it
    clearance: Array


def minimize(
    objective: Objective, fits: Array, value: Array, gradient: Array, tol: Array, max_iter: Array
) -> Paths:
    """Descend from zero, where the P ``fits`` have this (P,) value and (m, P) gradient."""
    paths = Paths(np.full_like(gradient, np.nan), np.zeros(len(fits), int), np.ones(len(fits)))
    running, point = np.arange(len(fits)), np.zeros_like(gradient)
    lost, stalled = ~np.isfinite(value), np.zeros(len(fits), dtype=bool)
    history: list[tuple[Array, Array, Array]] = []
    for iteration in range(max_iter.max() + 1):
        excess = np.abs(gradient).max(axis=0) / tol[running] - 1
        paths.clearance[running] = np.minimum(paths.clearance[running], np.abs(excess))
        done = ~lost & ((excess <= 0) | (iteration == max_iter[running]))
        paths.ends[:, running[done]], paths.iterations[running[done]] = point[:, done], iteration
        going = np.flatnonzero(~(done | lost | stalled))
        if not len(going):
            break
        if len(going) < len(running):
            running, point, value, gradient = (
                array.take(going, axis=-1) for array in (running, point, value, gradient)
            )
            history = [(s.take(going, 1), y.take(going, 1), sy[going]) for s, y, sy in history]

        direction = _direction(gradient, history)
        step = np.ones(len(running)) if history else 1 / np.sqrt(dots(direction, direction))
        start = (point, value, gradient)
        point, value, gradient, lost = search(objective, fits[running], start, direction, step)
        moved, change = point - start[0], gradient - start[2]
        history = [*history[1 - _MEMORY :], (moved, change, dots(moved, change))]
        # SciPy also stops on a relative decrease of 64 eps, at a point that rounding chooses.
        stalled = start[1] - value < 1e-13 * np.maximum(start[1], 1)
    return paths


def _direction(gradient: Array, history: list[tuple[Array, Array, Array]]) -> Array:
    """The two-loop recursion over past (move, change of gradient, their product)."""
    direction, scratch, shares = -gradient, np.empty_like(gradient), []
    for moved, change, curvature in reversed(history):
        shares.append(dots(moved, direction) / curvature)
        direction -= np.multiply(change, shares[-1], out=scratch)
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / dots(change, change)
    for moved, change, curvature in history:
        share = shares.pop() - dots(change, direction) / curvature
        direction += np.multiply(moved, share, out=scratch)
    return direction
