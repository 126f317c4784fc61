"""From what the user passed to an Analysis, with every check that can come before a fit."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from .._core.checks import check_aligned, check_choice, check_count, check_one_label_each
from .._core.cohort import Cohort
from .._core.seeds import child_seed
from .._core.types import Array
from .._core.workers import n_workers, one_thread
from .._splitters import ParticipantSplitter
from ..metrics._responses import choose_response
from ..metrics._scorer import ParticipantScorer
from . import delivery
from .analysis import Analysis
from .design import Design
from .dispatch import Dispatcher, EngineReport, Path, own_fit
from .failure import Failure
from .fitter import Fitter
from .folds import Folds
from .inner_splits import Groups, as_splitter, inner_splitter, is_fold_count, is_unseeded
from .kernel import Unsupported
from .scoring import POOLINGS, Statistic, as_scorers
from .search import PLAIN_SEARCHES, Candidate, Search, list_candidates
from .stepwise import Stepwise


def read_cohort(
    estimator: Any, X: Any, y: Any, groups: Any, split_groups: Any, scorer: ParticipantScorer
) -> Cohort:
    """Check the data, for the kind of target that the estimator or else the scorer implies."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise ValueError(f"estimator must be an object with a fit method, not {estimator!r}.")
    kind, pairwise = None, False
    with suppress(AttributeError):  # an estimator without tags
        tags = get_tags(estimator)
        kind, pairwise = tags.estimator_type, tags.input_tags.pairwise
    classification = kind == "classifier"
    if kind not in ("classifier", "regressor"):
        classification = scorer.native is None or scorer.native.kind != "value"
    return Cohort.check(
        X, y, groups, split_groups, classification=classification, pairwise=pairwise
    )


def prepare(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any,
    *,
    seed: int,
    split_groups: Any = None,
    scoring: Any = "roc_auc",
    aggregate: str | None = "mean",
    weighting: str = "rows",
    pos_label: Any = None,
    **options: Any,
) -> Analysis:
    """Check the data and the metrics, then ``plan`` with the other options."""
    scorers = as_scorers(scoring, aggregate, weighting, pos_label)
    cohort = read_cohort(estimator, X, y, groups, split_groups, next(iter(scorers.values())))
    return plan(estimator, cohort, scorers, seed=seed, **options)


def plan(
    estimator: Any,
    cohort: Cohort,
    scorers: dict[str, ParticipantScorer],
    *,
    seed: int,
    cv: Any = 5,
    pooling: str = "auto",
    engine: str = "auto",
    n_jobs: int | None = None,
    fit_params: dict[str, Any] | None = None,
) -> Analysis:
    """Fix the seeds, check the design, and choose a path for each candidate."""
    check_choice("pooling", pooling, POOLINGS)
    check_choice("engine", engine, ("auto", "sklearn"))
    fit_params = fit_params or {}
    for name, value in fit_params.items():
        if hasattr(value, "iloc") and len(value) == cohort.n_rows:
            check_aligned(X=cohort.X, y=cohort.series, **{name: value})
    if isinstance(getattr(estimator, "cv", None), Iterator):
        raise ValueError(
            "The estimator's cv is the output of split(), whose positions fit no training set. "
            "Pass the splitter itself."
        )
    estimator = delivery.seeded(estimator, seed)
    if type(estimator) in PLAIN_SEARCHES:
        if estimator.refit is False:
            if isinstance(estimator.scoring, dict | list | tuple | set):
                raise ValueError(
                    "The search has several metrics. Name the one that selects as refit."
                )
            estimator = clone(estimator).set_params(refit=True)
        # The search's workers go to the outer level, where they have more to do.
        n_jobs = estimator.n_jobs if n_jobs is None and n_workers(None) == 1 else n_jobs
    if n_jobs is not None or n_workers(None) > 1:
        estimator = delivery.single_threaded(estimator)
    candidates = list_candidates(estimator)
    delivery.inspect(estimator, cohort.n_rows)
    groups = Groups(cohort.participants, cohort.split, seed)
    inner_scorer = getattr(estimator, "scoring", None)
    for scorer in (*scorers.values(), inner_scorer):
        if isinstance(scorer, ParticipantScorer):
            scorer.check_target(cohort.classes, cohort.labels)
            if scorer.aggregate is not None:
                check_one_label_each(cohort.participants, cohort.row_labels)

    # Sorted before it is shuffled, so that it does not depend on who has which label.
    neutral = np.random.default_rng(0).permutation(np.sort(cohort.labels))
    design, probe = _probe_design(cv, cohort, neutral, seed)
    if candidates is not None and isinstance(design.cv, ParticipantSplitter):
        _check_inner_folds(estimator, cohort, probe, groups)
    whole = [Candidate(estimator, {})]
    analysis = Analysis(
        estimator,
        cohort,
        design,
        _statistics(scorers, pooling, candidates or whole, cohort),
        Fitter(Stepwise(cohort, groups, fit_params), None),
        None,
        whole,
        [own_fit(estimator)],
        EngineReport(()),
        n_jobs,
    )
    try:
        if engine == "sklearn":
            raise Unsupported("engine='sklearn'")
        if fit_params:
            raise Unsupported("fit parameters were given")
        return _accelerate(analysis, candidates, groups, probe)
    except Unsupported as reason:
        paths = (Path(str(candidate), "sklearn", str(reason)) for candidate in candidates or whole)
        return replace(analysis, report=EngineReport(tuple(paths)))


def _accelerate(
    analysis: Analysis, candidates: list[Candidate] | None, groups: Groups, probe: Folds
) -> Analysis:
    search, needs = None, analysis.needs
    if candidates is not None:
        search = Search.read(analysis.estimator, candidates, analysis.cohort, groups)
        needs = list(dict.fromkeys([*needs, search.need]))
    chosen = analysis.candidates if candidates is None else candidates
    with one_thread():
        dispatcher = Dispatcher(analysis.cohort, groups, probe, needs)
        routed = [dispatcher.route(candidate.estimator) for candidate in chosen]
    paths = (Path(str(c), path, why) for c, (_, path, why) in zip(chosen, routed, strict=True))
    return replace(
        analysis,
        fitter=dispatcher.fitter,
        search=search,
        candidates=chosen,
        routes=[route for route, _, _ in routed],
        report=EngineReport(tuple(paths)),
    )


def _statistics(
    scorers: dict[str, ParticipantScorer], pooling: str, candidates: list[Candidate], cohort: Cohort
) -> dict[str, Statistic]:
    if pooling == "rank" and not any(scorer.reads_order for scorer in scorers.values()):
        raise ValueError(
            "pooling='rank' needs a metric that reads only the order of the scores, such as "
            "'roc_auc'. Use pooling='raw' or 'fold_mean'."
        )
    statistics = {}
    for name, scorer in scorers.items():
        margins = set()
        for candidate in candidates:
            # What a candidate lacks before it is fitted it may have afterwards.
            with suppress(ValueError):
                response = choose_response(candidate.estimator, scorer.need(cohort.classes))
                margins.add(response == "decision_function")
        ranked = pooling == "rank"
        if pooling == "auto" and len(margins) > 1:
            scorer.check_mixed_outputs()
            ranked = True
        how = ("rank" if scorer.reads_order else "raw") if ranked else pooling
        statistics[name] = Statistic(scorer, how)
    return statistics


def _probe_design(cv: Any, cohort: Cohort, labels: Array, seed: int) -> tuple[Design, Folds]:
    if is_fold_count(cv):
        check_count("cv", 5 if cv is None else cv, 2)
    splitter = _seeded_splitter(cv, seed)
    if cohort.classes is not None and cohort.one_label_each:
        needed = splitter.n_splits if is_fold_count(cv) and cohort.split is None else 2
        _check_class_sizes(np.bincount(labels), needed, cohort, "", "cv")
        if isinstance(splitter, ParticipantSplitter) and cohort.split is None:
            splitter.report_small_classes(cohort.classes, labels)
    try:
        design = Design.probe(splitter, cohort, labels)
        return design, design.folds(cohort, labels[None])
    except Failure as failure:
        unit = (
            " The units here are split_groups; try cv=LeaveOneGroupOut()." if cohort.split else ""
        )
        raise ValueError(f"cv failed at {failure.text}{unit}") from failure.__cause__


def _seeded_splitter(cv: Any, seed: int) -> Any:
    if is_fold_count(cv):
        return as_splitter(cv, seed)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}."
        )
    if not hasattr(cv, "split"):
        return list(cv)
    cv = copy.deepcopy(cv)
    if is_unseeded(cv):
        cv.random_state = child_seed(seed, "outer folds")
    return cv


def _check_inner_folds(search: Any, cohort: Cohort, probe: Folds, groups: Groups) -> None:
    """An area under a curve needs every class in every inner test set."""
    metric = getattr(search.scoring, "metric", search.scoring)
    needs_all = isinstance(metric, str) and metric.startswith(("roc_auc", "average_precision"))
    if cohort.classes is None or cohort.split or not cohort.one_label_each:
        return
    if needs_all and is_fold_count(search.cv):
        of_class = probe.labels[..., None] == np.arange(len(cohort.classes))
        fewest = (probe.train.members[..., None] & of_class).sum(axis=1).min(axis=0)
        needed = inner_splitter(search.cv, groups).n_splits
        _check_class_sizes(fewest, needed, cohort, " in an outer training set", "the search's cv")


def _check_class_sizes(counts: Array, needed: int, cohort: Cohort, where: str, name: str) -> None:
    fewest = int(counts.min())
    if fewest < needed:
        label = cohort.spelled(np.arange(len(counts))).tolist()[counts.argmin()]
        remedy = f"Set {name} to {fewest} or fewer folds."
        if fewest < 2:
            remedy = "Merge or drop that class, or use a regressor if y is a quantity."
        raise ValueError(
            f"Too few participants: class {label!r} has {fewest}{where}, and the folds need "
            f"{needed}. {remedy}"
        )
