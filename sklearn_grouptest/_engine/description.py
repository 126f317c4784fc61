"""What an analysis was, in plain words and without ids."""

from typing import Any

import numpy as np

from .._core.checks import examples
from .._core.cohort import Cohort
from ..metrics._scorer import ParticipantScorer
from .design import Design
from .inner_splits import is_library_splitter

_POOLING_WORDS = {
    "raw": "held-out scores pooled over folds",
    "rank": "within-fold ranks pooled over folds",
    "fold_mean": "mean of the folds' scores",
}


def describe_cohort(cohort: Cohort) -> str:
    n = len(cohort.participants)
    if cohort.classes is None:
        return f"{n}, with {cohort.n_rows:,} rows and a continuous target"
    if not cohort.one_label_each:
        return f"{n}, with {cohort.n_rows:,} rows; {len(cohort.classes)} classes vary within them"
    counts = zip(np.bincount(cohort.labels), cohort.classes, strict=True)
    classes = ", ".join(f"{count} of class {examples([label])}" for count, label in counts)
    return f"{n} ({classes}), with {cohort.n_rows:,} rows"


def describe_scorer(scorer: ParticipantScorer) -> str:
    if scorer.aggregate is None:
        weighted = scorer.weighting == "participants"
        return f"{scorer.name} of rows, " + (
            "participants weighted equally" if weighted else "pooled"
        )
    return f"{scorer.name} of each participant's {scorer.aggregate} prediction"


def describe_best_score(search: Any) -> str:
    scoring = search.scoring
    if isinstance(scoring, dict | list | tuple | set):
        scoring = scoring.get(search.refit) if isinstance(scoring, dict) else search.refit
    metric = "the estimator's own score method" if scoring is None else "the search's scorer"
    if isinstance(scoring, ParticipantScorer):
        metric = describe_scorer(scoring)
    elif isinstance(scoring, str):
        metric = f"{scoring} of rows"
    return f"the search's best_score_, an optimistic estimate: {metric}, over its own folds"


def describe_design(design: Design, cohort: Cohort, pooling: str) -> str:
    cv = design.cv
    # A list of splits, or the repr of a predefined split, would show who is where.
    name = type(cv).__name__ if hasattr(cv, "split") else "a fixed list"
    if is_library_splitter(cv) and hasattr(cv, "n_splits"):
        name = " ".join(repr(cv).split())
    held = f"whole split_groups ({len(cohort.split)})" if cohort.split else "participants"
    repeats = f", {design.n_repeats} repeats averaged" if design.n_repeats > 1 else ""
    return f"{design.n_folds}, holding out {held}, from {name}; {_POOLING_WORDS[pooling]}{repeats}"
