"""Held-out metrics with intervals from resampling participants."""

import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.checks import check_choice, check_count, check_fraction, examples
from .._core.seeds import root_seed
from .._core.types import Array, Seed, Table
from .._nested_cv import GroupedNestedCV
from .._stats.pvalues import clopper_pearson
from ..metrics._foreign import decide, opposite
from ..metrics._scorer import ParticipantScorer
from .estimates import MetricEstimates
from .metric_table import MetricTable, confusion
from .predictions import Predictions, percentile_interval, resample
from .settings import fitted_analysis
from .threshold import inner_thresholds


def bootstrap_metrics(
    source: Any,
    predictions: Any = None,
    /,
    *,
    groups: Any = None,
    aggregate: str | None = "mean",
    task: str = "auto",
    pos_label: Any = None,
    metrics: Sequence[str] | None = None,
    threshold: float | str | None = None,
    X: Any = None,
    fit_params: dict[str, Any] | None = None,
    n_resamples: int = 10_000,
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> MetricEstimates:
    """Estimate discrimination, calibration and error rates, with participant bootstrap intervals.

    Call it as ``bootstrap_metrics(fitted)`` or ``bootstrap_metrics(y, predictions, groups=...)``.
    Participants are resampled within their classes and nothing is refitted. The intervals are
    therefore conditional on the fitted models, and must not be read as tests.

    Parameters
    ----------
    source : GroupedNestedCV, SelectionAwarePermutationTest or array-like of shape (n_rows,)
        A fitted analysis, whose aggregation, pooling and repeats apply; or the true labels.
    predictions : array-like of shape (n_rows,) or (n_rows, n_classes), optional
        With labels: held-out scores of the positive class or of each sorted class, predicted
        labels, or regression outputs. Scores within [0, 1] are taken as probabilities.
    groups : array-like of shape (n_rows,), optional
        With labels: the participant of each row.
    aggregate : {"mean", "median", "last"} or None, default="mean"
        With labels: how a participant's predictions become one. None scores rows.
    task : {"auto", "classification", "regression"}, default="auto"
        With labels: "auto" takes more than two numbers in ``source`` and one column of predictions
        as a regression, unless both hold the same whole numbers.
    pos_label : label, optional
        The positive one of two classes: by default the analysis's, or the greater number. Text
        labels need it.
    metrics : sequence of str, optional
        The metrics to compute. By default all that suit the predictions.
    threshold : float or "inner", optional
        With two classes, the score from which a participant counts as positive. By default the
        score must exceed 0.5, or 0 for margins. "inner" chooses one for each outer fold, for the
        best balanced accuracy on inner validation participants; it needs ``X``.
    X : array-like, optional
        For ``threshold="inner"``: the X that the analysis was fitted on.
    fit_params : dict, optional
        For ``threshold="inner"``: any further arguments that ``fit`` was given.
    n_resamples : int, default=10000
    confidence_level : float, default=0.95
    n_jobs : int, optional
        Workers for the resamples; worth it only when many rows are scored.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the resamples; by default the seed of the fitted analysis.

    Returns
    -------
    MetricEstimates

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import GroupedNestedCV, bootstrap_metrics, datasets
    >>> X, y, groups = datasets.make_cohort(40, effect=1.0, random_state=0)
    >>> nested = GroupedNestedCV(LogisticRegression(), random_state=0).fit(X, y, groups=groups)
    >>> result = bootstrap_metrics(nested, threshold="inner", X=X)
    >>> low, high = result.intervals["roc_auc"]
    >>> low < result.estimates["roc_auc"] == nested.score_ < high
    True
    """
    check_count("n_resamples", n_resamples)
    check_fraction("confidence_level", confidence_level)
    check_choice("task", task, ("auto", "classification", "regression"))
    if not isinstance(threshold, numbers.Real):
        check_choice("threshold", threshold, ("inner", None))
    nested = None
    if predictions is None:
        nested = fitted_analysis(source, "Without predictions, the first argument")
        if groups is not None or aggregate not in ("mean", nested._scorer.aggregate):
            raise ValueError("A fitted analysis has its own groups and aggregate. Leave them out.")
        held_out = Predictions.of_analysis(nested)
        random_state = nested.seed_ if random_state is None else random_state
    else:
        scorer = ParticipantScorer(aggregate=aggregate, pos_label=pos_label)
        held_out = Predictions.of_arrays(source, predictions, groups, scorer, task)
    if (X is not None) != (threshold == "inner") or (X is not None and nested is None):
        raise ValueError("threshold='inner' and X= go together, and need a fitted analysis.")
    seed = root_seed(random_state)

    flip = _positive_is_first(held_out, pos_label)
    oriented = _flipped(held_out) if flip else held_out
    decided, thresholds, rule = _decide(oriented, flip, threshold, nested, X, fit_params or {})
    wanted = [metrics] if isinstance(metrics, str) else metrics
    table = MetricTable(held_out, oriented, decided, wanted, with_own_metric=nested is not None)
    everyone = np.ones((1, len(held_out.participants)))
    estimates = table(everyone)[0].tolist()
    columns = resample(table, held_out, n_resamples, seed, n_jobs).T.copy()
    replicates = dict(zip(table.names, columns, strict=True))
    intervals = {name: percentile_interval(v, confidence_level) for name, v in replicates.items()}
    counts = None if decided is None else _confusion(decided, everyone)
    if counts is not None and held_out.scorer.aggregate is not None:
        intervals |= _at_the_boundary(intervals, counts, oriented.classes, confidence_level)
    return MetricEstimates(
        estimates=dict(zip(table.names, estimates, strict=True)),
        intervals=intervals,
        replicates=replicates,
        classes=oriented.classes,
        confusion=counts,
        thresholds=thresholds,
        threshold_rule=rule,
        participants=_participants(oriented, decided),
        unit="rows" if held_out.scorer.aggregate is None else "participants",
        outputs=held_out.kind,
        stratified=held_out.classes is not None and held_out.labels is not None,
        n_resamples=n_resamples,
        confidence_level=confidence_level,
        seed=seed,
    )


def _at_the_boundary(
    intervals: dict[str, tuple[float, float]], counts: Array, classes: Any, confidence_level: float
) -> dict[str, tuple[float, float]]:
    """Exact intervals for the proportions, such as 0 of 7, that are the same in every resample."""
    recalls, precisions = ("specificity", "sensitivity"), ("npv", "ppv")
    totals = {"accuracy": counts.sum()}
    for c, label in enumerate(classes):
        two = len(classes) == 2
        totals[recalls[c] if two else f"recall[{label}]"] = counts[c].sum()
        totals[precisions[c] if two else f"precision[{label}]"] = counts[:, c].sum()
    return {
        name: clopper_pearson(total * intervals[name][0], total, confidence_level)
        for name, total in totals.items()
        if intervals.get(name) in [(0, 0), (1, 1)]
    }


def _positive_is_first(held_out: Predictions, pos_label: Any) -> bool:
    classes, scorer = held_out.classes, held_out.scorer
    if pos_label is not None:
        scorer = replace(scorer, pos_label=pos_label)
    if classes is None:
        return False
    if len(classes) == 2 and classes.dtype.kind not in "biuf" and scorer.pos_label is None:
        raise ValueError(
            f"Sensitivity and precision depend on which of {examples(classes)} is the positive "
            "class. Name it with pos_label=."
        )
    return scorer.positive_index(classes) == 0


def _flipped(held_out: Predictions) -> Predictions:
    folds = held_out.folds
    assert folds.classes is not None
    values = opposite(folds.values, folds.margin[..., None])
    folds = replace(folds, y=1 - folds.y, values=values, classes=folds.classes[::-1])
    labels = None if held_out.labels is None else 1 - held_out.labels
    return replace(held_out, folds=folds, labels=labels)


def _decide(
    oriented: Predictions,
    flip: bool,
    threshold: Any,
    nested: GroupedNestedCV | None,
    X: Any,
    fit_params: dict[str, Any],
) -> tuple[Predictions | None, Array | None, str | None]:
    """The predicted classes, the threshold of each fold, and where it came from."""
    folds, classes = oriented.folds, oriented.classes
    if classes is None or len(classes) > 2:
        if threshold is not None:
            raise ValueError("A threshold needs two classes. Leave it out.")
        winners = decide(folds.values, folds.margin)[..., None]
        return None if classes is None else oriented.with_values(winners), None, None
    margin, scores = folds.margin[:, 0], folds.values[..., 0]
    # At a tie the estimators, and so the scorer, predict the first class in sorted order.
    inclusive = flip or threshold is not None
    if threshold is None:
        thresholds, rule = np.where(margin, 0.0, 0.5), "the default (probability 0.5, margin 0)"
    elif threshold == "inner" and nested is not None:
        thresholds = inner_thresholds(nested, X, fit_params)
        thresholds = opposite(thresholds, margin) if flip else thresholds
        rule = (
            f"{thresholds.min():.3g} to {thresholds.max():.3g}, chosen in each fold on inner "
            "validation participants"
        )
    else:
        low, high = (-np.inf, np.inf) if margin.all() else (0, 1)
        if not low <= float(threshold) <= high:
            raise ValueError(
                f"threshold must be 'inner' or a score from {low} to {high}, not {threshold!r}."
            )
        thresholds, rule = np.full(len(margin), float(threshold)), f"{threshold:g}, as given"
    positive = scores >= thresholds[:, None] if inclusive else scores > thresholds[:, None]
    return oriented.with_values(positive[..., None].astype(np.intp)), thresholds, rule


def _confusion(decided: Predictions, everyone: Array) -> Array:
    assert decided.classes is not None
    tables = [confusion(cases, everyone, len(decided.classes))[0] for cases in decided.repeats()]
    mean = np.mean(tables, axis=0)
    return mean if np.any(mean % 1) else mean.astype(int)


def _participants(held_out: Predictions, decided: Predictions | None) -> Table:
    repeats, people, classes = held_out.repeats(), held_out.participants, held_out.classes
    owners = np.concatenate([cases.owners for cases in repeats])
    kept, times = np.unique(owners, return_counts=True)

    def mean(values: list[Array]) -> Array:
        return np.bincount(owners, np.concatenate(values))[kept] / times

    table: Table = {"participant": people.ids[kept], "n_rows": people.sizes[kept]}
    if held_out.labels is not None:
        labels = held_out.labels[kept]
        table["label"] = (labels if classes is None else classes[labels]).tolist()
    names = ["prediction"]
    if classes is not None and len(classes) > 2:
        names = [f"prediction {label}" for label in classes]
    table |= {name: mean([c.values[:, j] for c in repeats]) for j, name in enumerate(names)}
    if decided is None:
        return table | {"absolute_error": mean([abs(c.values[:, 0] - c.y) for c in repeats])}
    return table | {"correct": mean([c.values[:, 0] == c.y for c in decided.repeats()])}
