"""Choosing a path for each candidate, and checking kernels against the installed scikit-learn."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.cohort import Cohort
from .._core.summary import Result, Summary
from ..metrics._responses import Need
from . import linear, trees
from .arrays import as_array
from .delivery import needs_groups
from .fitter import Fitter, Predictions, Route
from .folds import Folds
from .inner_splits import Groups
from .kernel import Shape, StandIn, Unsupported
from .steps import flatten, identity, ignores_containers, is_customised
from .stepwise import Recipe, Step, Stepwise

_BATCH_TOLERANCE = 1e-6
_STAND_IN_TOLERANCE = 1e-9
_MAX_CHECKED_FOLDS = 5


@dataclass(frozen=True)
class Path:
    """How one candidate is fitted, and why."""

    candidate: str
    #: "batched" (many fits at once), "kernel" (a quicker fit of some steps) or "sklearn".
    path: str
    reason: str


@dataclass(frozen=True, repr=False, eq=False)
class EngineReport(Result):
    """Which path each candidate took. Every path gives the same result."""

    paths: tuple[Path, ...]

    def summary(self) -> Summary:
        names = ("candidate", "path", "reason")
        table = {name: [getattr(path, name) for path in self.paths] for name in names}
        return Summary("Engine", {}, {"paths": table})


def own_fit(estimator: Any) -> Route:
    """The route that defines what is right."""
    return Route(estimator, Recipe((Step(estimator, None),), whole=True))


class Dispatcher:
    """Decides from types, settings and sizes, and from a labelling that carries no information."""

    def __init__(self, cohort: Cohort, groups: Groups, probe: Folds, needs: Sequence[Need]):
        self.probe = probe[:_MAX_CHECKED_FOLDS]
        self.needs = needs
        array, order = as_array(cohort)
        self.shape = None
        if len(getattr(cohort.X, "shape", ())) == 2 and not cohort.pairwise:
            n_classes = 0 if cohort.classes is None else len(cohort.classes)
            self.shape = Shape(
                cohort.n_rows, cohort.X.shape[1], len(cohort.participants), n_classes
            )
        kernel = None
        if array is not None and self.shape is not None:
            columns = list(cohort.X.columns) if hasattr(cohort.X, "columns") else None
            kernel = linear.LinearKernel(array, columns, self.shape)
        frame = array if hasattr(cohort.X, "columns") else None
        self.fitter = Fitter(Stepwise(cohort, groups, {}, frame, order), kernel)
        self._steps: dict[Any, tuple[Step, str]] = {}

    def route(self, estimator: Any) -> tuple[Route, str, str]:
        """The quickest route that agrees with the candidate's own fit, its name and the reason."""
        if needs_groups(estimator):
            return own_fit(estimator), "sklearn", "it splits rows or asks for groups"
        parts = flatten(estimator)
        steps, notes = zip(*map(self._step, parts), strict=True)
        recipe = Recipe(
            tuple(replace(step, stand_in=None) for step in steps),
            takes_array=ignores_containers(parts[0]),
            takes_series=not all(map(ignores_containers, parts)),
        )
        route, path = Route(estimator, recipe), "sklearn"
        check = _Check(self.fitter, route, self.probe, self.needs)
        try:
            handle, name = self._accept(parts)
            check.batched(replace(route, handle=handle))
            return replace(route, handle=handle), "batched", name
        except Unsupported as refusal:
            reasons = [*filter(None, notes)] or [str(refusal)]
        names = [step.stand_in.name for step in steps if step.stand_in is not None]
        if names:
            quicker = Route(estimator, replace(recipe, steps=steps))
            try:
                check.stand_ins(quicker)
            except Unsupported as refusal:
                reasons = [str(refusal)]
            else:
                route = quicker
                # What the model itself costs decides the name: a quicker scaler changes little.
                if steps[-1].stand_in is not None:
                    path, reasons = "kernel", [", ".join(names)]
        return route, path, "; ".join(reasons)

    def _accept(self, parts: list[Any]) -> tuple[Any, str]:
        if self.fitter.kernel is None:
            raise Unsupported("X is not a dense table of numbers")
        if any(getattr(part, "_skl_callbacks", None) for part in parts):
            raise Unsupported("a step has callbacks")
        return self.fitter.kernel.add(parts)

    def _step(self, estimator: Any) -> tuple[Step, str]:
        """The step, shared among candidates, and why a stand-in declined it, if one did."""
        key = identity(estimator)
        if key not in self._steps:
            stand_in: StandIn | None = None
            note = ""
            if self.shape is not None and not is_customised(estimator):
                try:
                    stand_in = trees.stand_in(estimator, self.shape) or linear.stand_in(
                        estimator, self.shape
                    )
                except Unsupported as refusal:
                    note = str(refusal)
            self._steps[key] = Step(estimator, len(self._steps), stand_in), note
        return self._steps[key]


@dataclass(frozen=True, eq=False)
class _Check:
    """Raises Unsupported unless a route gives what the steps' own fits give."""

    fitter: Fitter
    reference: Route
    probe: Folds
    needs: Sequence[Need]

    def batched(self, route: Route) -> None:
        with _quietly():
            (found,), pending = self.fitter.predict_batched([route], self.probe, self.needs, True)
        if pending.all():
            raise Unsupported("the kernel cannot be sure to match scikit-learn on these data")
        errors = np.max([outputs.error for outputs in found.outputs], axis=0)
        self._compare(found, int(np.where(pending[0], np.inf, errors).argmin()), _BATCH_TOLERANCE)

    def stand_ins(self, route: Route) -> None:
        with _quietly():
            (found,) = self.fitter.predict([route], self.probe[:1], self.needs)
        self._compare(found, 0, _STAND_IN_TOLERANCE)

    def _compare(self, found: Predictions, t: int, tolerance: float) -> None:
        with _quietly():
            (expected,) = self.fitter.predict([self.reference], self.probe[t : t + 1], self.needs)
        if expected.errors or found.errors:
            raise Unsupported("the kernel could not be checked, as the fit failed")
        for ours, theirs in zip(found.outputs, expected.outputs, strict=True):
            truth = theirs.values[0]
            gap = np.abs(ours.values[t, : len(truth)] - truth).max()
            if not gap <= tolerance * np.abs(truth).max() + ours.error[t]:
                raise Unsupported(
                    f"the kernel failed its check: it differs from scikit-learn by {gap:.1g}"
                )


@contextmanager
def _quietly() -> Iterator[None]:
    """The check's fits are not the user's: they give no warning, and an error fails the check."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except Exception as error:
            raise Unsupported(f"the kernel failed its check: {error}") from error
