"""Choosing a path for each candidate, and checking kernels against the installed scikit-learn."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.cohort import Cohort
from .._core.summary import Result, Summary
from .._core.types import Array
from ..metrics._responses import Need
from . import linear, trees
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
        array, order = _as_array(cohort)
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
        """The step, shared among candidates, and why it has no stand-in if it might have had one."""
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
        def attempt() -> tuple[Predictions, int]:
            (found,), pending = self.fitter.predict_batched([route], self.probe, self.needs)
            if pending.all():
                raise Unsupported("the kernel cannot be sure to match scikit-learn on these data")
            return found, int(pending[0].argmin())

        self._compare(attempt, _BATCH_TOLERANCE)

    def stand_ins(self, route: Route) -> None:
        self._compare(
            lambda: (self.fitter.predict([route], self.probe[:1], self.needs)[0], 0),
            _STAND_IN_TOLERANCE,
        )

    def _compare(self, attempt: Any, tolerance: float) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                found, t = attempt()
            except Unsupported:
                raise
            except Exception as error:
                raise Unsupported(f"the kernel failed its check: {error}") from error
            (expected,) = self.fitter.predict([self.reference], self.probe[t : t + 1], self.needs)
        if expected.errors or found.errors:
            raise Unsupported("the kernel could not be checked, as the fit failed")
        for ours, theirs in zip(found.outputs, expected.outputs, strict=True):
            truth = theirs.values[0]
            gap = np.abs(ours.values[t, : len(truth)] - truth).max()
            if not gap <= tolerance * np.abs(truth).max():
                raise Unsupported(
                    f"the kernel failed its check: it differs from scikit-learn by {gap:.1g}"
                )


def _as_array(cohort: Cohort) -> tuple[Array | None, str]:
    """X as scikit-learn would convert it, if it is a dense table of numbers, and its order."""
    X = cohort.X
    if cohort.pairwise:
        return None, "C"
    if hasattr(X, "iloc") and X.ndim == 2:
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in X.dtypes)
        nullable = all(
            dtype.kind in "biuf" and not hasattr(dtype, "subtype") and dtype.itemsize > 4
            for dtype in X.dtypes
        )
        names = {isinstance(name, str) for name in X.columns}
        if not (plain or nullable) or len(names) != 1:
            return None, "C"
        array = X.to_numpy(dtype=np.result_type(*X.dtypes) if plain else float, na_value=np.nan)
    elif hasattr(X, "columns") and all(dtype.is_numeric() for dtype in getattr(X, "dtypes", [])):
        array = np.asarray(X)
    elif isinstance(X, np.ndarray) and not isinstance(X, np.ma.MaskedArray):
        array = X
    else:
        return None, "C"
    if array.ndim != 2 or array.dtype.kind not in "biuf" or array.size == 0:
        return None, "C"
    # The order decides the last bit of a column's sum, and so sometimes a tree's split.
    rows = np.arange(cohort.n_rows)[:3][::-1]
    return array, "F" if np.asarray(cohort.take(rows, rows)).flags.f_contiguous else "C"
