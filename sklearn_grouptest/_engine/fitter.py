"""The one interface under the search loop: fit these candidates on these folds, and predict."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.exceptions import ConvergenceWarning

from .._core.types import Array
from ..metrics._responses import Need, Response, choose_response, votes
from .folds import Folds
from .kernel import BatchKernel
from .outputs import Outputs, Scored
from .stepwise import Recipe, Stepwise


@dataclass(frozen=True, eq=False)
class Route:
    """How one candidate is fitted: by the batch kernel where it has a handle, else step by step."""

    estimator: Any
    recipe: Recipe
    handle: Any = None


@dataclass(frozen=True, eq=False)
class Predictions:
    """One candidate's results on T problems."""

    #: One for each need.
    outputs: list[Outputs]
    errors: dict[int, Exception] = field(default_factory=dict)
    #: What searches within the candidate chose.
    chosen: dict[int, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Fitter:
    stepwise: Stepwise
    kernel: BatchKernel | None

    def predict(
        self, routes: Sequence[Route], folds: Folds, needs: Sequence[Need]
    ) -> list[Predictions]:
        results, pending = self.predict_batched(routes, folds, needs)
        self.complete(results, pending, routes, folds, needs)
        return results

    def complete(
        self,
        results: list[Predictions],
        pending: Array,
        routes: Sequence[Route],
        folds: Folds,
        needs: Sequence[Need],
        go_on: bool = False,
    ) -> None:
        """Fit the pending (candidate, problem) pairs step by step, into ``results``.

        Unless ``go_on`` is set, the first error ends the work and leaves the rest unfilled.
        """
        ascending = np.all(folds.units.order[1:] > folds.units.order[:-1])
        validated = np.zeros(len(routes), dtype=bool)
        for t in np.flatnonzero(pending.any(axis=0)).tolist():
            recipes = {c: route.recipe for c, route in enumerate(routes) if pending[c, t]}
            size = folds.test.sizes[t]
            layout: Any = slice(None)
            if not ascending:
                layout = np.searchsorted(folds.test.rows(t), folds.test.padded[t, :size])
            seen = all(validated[c] and not recipe.whole for c, recipe in recipes.items())
            skip = seen or get_config()["skip_parameter_validation"]
            with config_context(skip_parameter_validation=skip), warnings.catch_warnings():
                if all(0 < results[c].outputs[0].error[t] < np.inf for c in recipes):
                    # The kernel has warned about the fits that it approximated.
                    warnings.simplefilter("ignore", ConvergenceWarning)
                for c, fit in self.stepwise.run(recipes, folds, t, needs):
                    if isinstance(fit, Exception):
                        results[c].errors[t] = fit
                        if not go_on:
                            return
                        continue
                    validated[c] = True
                    results[c].chosen[t] = fit.chosen
                    for into, (values, margin) in zip(results[c].outputs, fit.outputs, strict=True):
                        into.values[t, :size], into.margin[t] = values[layout], margin
                        into.error[t] = 0

    def participant_means(
        self, routes: Sequence[Route], folds: Folds, need: Need
    ) -> list[Scored] | None:
        """Each candidate's mean output per test participant, if the kernel can skip the rows."""
        units, handles = folds.units, [route.handle for route in routes]
        if self.kernel is None or None in handles or units is not self.stepwise.cohort.participants:
            return None
        response, *others = {choose_response(route.estimator, need) for route in routes}
        if others or not _is_regular(folds).all():
            return None
        means = self.kernel.unit_means(handles, folds, response)
        if means is None:
            return None
        margin = np.full((len(folds), 1), response == "decision_function")
        # Each set's own participants come first, so that metrics sort no more slots than needed.
        members = folds.test.members
        unit = np.argsort(~members, axis=1, kind="stable")[:, : members.sum(axis=1).max()]
        slots = unit + len(units) * np.arange(len(folds))[:, None]
        y, weights = folds.labels.take(slots), members.take(slots).astype(float)
        values = (one.reshape(members.size, -1).take(slots, axis=0) for one in means)
        return [Scored(y, one, weights, margin, unit, len(units), folds.classes) for one in values]

    def predict_batched(
        self, routes: Sequence[Route], folds: Folds, needs: Sequence[Need], roughly: bool = False
    ) -> tuple[list[Predictions], Array]:
        """What the batch kernel can do, and the (candidate, problem) pairs that are left.

        With ``roughly``, two-class outputs may come with an error, and the caller completes those
        whose error could change its result.
        """
        roughly = roughly and folds.classes is not None and len(folds.classes) == 2
        pending = np.ones((len(routes), len(folds)), dtype=bool)
        batched = [c for c, route in enumerate(routes) if route.handle is not None]
        regular = np.flatnonzero(_is_regular(folds)) if batched else np.arange(0)
        found: dict[tuple[int, Response], Outputs] = {}
        responses = {c: [choose_response(routes[c].estimator, n) for n in needs] for c in batched}
        if self.kernel is not None and len(regular):
            complete = len(regular) == len(folds)
            subset = folds if complete else folds[regular]
            pending[np.ix_(np.array(batched), regular)] = False
            for response in sorted({r for wanted in responses.values() for r in wanted}):
                asked = [c for c in batched if response in responses[c]]
                answers = self.kernel.estimate([routes[c].handle for c in asked], subset, response)
                for c, (values, error) in zip(asked, answers, strict=True):
                    if response == "predict" and folds.classes is not None:
                        values = votes(values[..., 0], folds.classes)
                    margin = np.full(len(values), response == "decision_function")
                    outputs = Outputs(values, margin, error)
                    declined = np.isinf(error) if roughly and response != "predict" else error > 0
                    if not complete:
                        part, outputs = outputs, Outputs.empty(folds)
                        outputs.put(regular, part)
                    found[c, response] = outputs
                    pending[c, regular[declined]] = True
        results = [
            Predictions(
                [found[c, response] for response in responses[c]]
                if found and c in responses
                else [Outputs.empty(folds) for _ in needs]
            )
            for c in range(len(routes))
        ]
        return results, pending


def _is_regular(folds: Folds) -> Array:
    """(T,) which training sets hold every class and repeat no row, as kernels assume."""
    regular = np.ones(len(folds), dtype=bool)
    if folds.train.listed is not None:
        regular &= np.array([len(rows) for rows in folds.train.listed]) == folds.train.sizes
    for c in range(0 if folds.classes is None else len(folds.classes)):
        regular &= (folds.train.members & (folds.labels == c)).any(axis=1)
    return regular
