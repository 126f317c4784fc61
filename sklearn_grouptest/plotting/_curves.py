"""ROC, precision-recall and calibration curves of the held-out participants."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn import metrics

from .._core.checks import check_choice, check_count
from .._core.types import Array
from .._stats.pvalues import clopper_pearson
from ._display import GREY, Display, as_text, colour, dash, marker
from ._one_vs_rest import Problem, mean_scores, one_vs_rest, read_predictions, unit_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LIMITS = (-0.02, 1.02)
# Marks the first line of each series, so that a display drawn on the same axes takes new colours.
_SERIES = "sklearn_grouptest.series"


@dataclass(eq=False, repr=False)
class _CurveDisplay(Display):
    curves: dict[Any, list[tuple[Array, Array]]]
    scores: dict[Any, float]
    unit: str
    name: str | None

    def _draw_curves(self, ax: Axes, metric: str, **style: Any) -> list[str]:
        """Draw a series for each class, and return their colours."""
        taken = sum(str(line.get_gid()).startswith(_SERIES) for line in ax.lines)
        for series, (label, curves) in enumerate(self.curves.items(), taken):
            parts = [self.name, f"class {label}" if len(self.curves) > 1 else None]
            score = f"{metric} {self.scores[label]:.3f}"
            score += f" (mean of {len(curves)})" if len(curves) > 1 else ""
            look = {"color": colour(series), "alpha": max(0.3, len(curves) ** -0.5), **style}
            first, *_ = (ax.plot(x, y, **self._look(series), **look)[0] for x, y in curves)
            text = ", ".join(part for part in [*parts, score] if part)
            first.set(label=as_text(text), gid=f"{_SERIES}.{series}")
        ax.set(xlim=_LIMITS, ylim=_LIMITS, aspect="equal")
        return [colour(taken + series) for series in range(len(self.curves))]

    def _look(self, series: int) -> dict[str, Any]:
        return {"linestyle": dash(series)}

    def _of(self, quantity: str) -> str:
        label, *others = self.curves
        which = "" if others else f" (positive: {as_text(label)})"
        return f"{quantity} of {self.unit}{which}"


@dataclass(eq=False, repr=False)
class ParticipantRocDisplay(_CurveDisplay):
    """The ROC curve of the held-out participants.

    It follows the analysis: there is a curve for each repeat, or for each fold under
    ``pooling="fold_mean"``, and ``aggregate=None`` gives the curve of the rows.

    Attributes
    ----------
    curves : dict
        For each class drawn, a list of (false positive rates, true positive rates).
    scores : dict
        For each class drawn, the mean area under its curves.
    unit : {"participants", "rows"}
    name : str or None
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import GroupedNestedCV, datasets, plotting
    >>> X, y, groups = datasets.make_cohort(random_state=0)
    >>> nested = GroupedNestedCV(LogisticRegression(), random_state=0).fit(X, y, groups=groups)
    >>> display = plotting.ParticipantRocDisplay.from_result(nested)
    >>> abs(display.scores[1] - nested.score_) < 1e-12
    True
    """

    @classmethod
    def from_result(
        cls, result: Any, *, ax: Axes | None = None, pos_label: Any = None, name: str | None = None
    ) -> Self:
        """Draw the held-out predictions of a fitted analysis.

        Parameters
        ----------
        result : GroupedNestedCV or SelectionAwarePermutationTest
        ax : matplotlib Axes, default=None
        pos_label : label, default=None
            The class to set against the others. By default the analysis's positive class, or
            each in turn where there are more than two.
        name : str, default=None
            For the legend, when several analyses share the axes.

        Returns
        -------
        ParticipantRocDisplay
        """
        held_out = read_predictions(result)
        problems = one_vs_rest(held_out, held_out.sets(reads_order=True), pos_label)
        curves = {
            label: [metrics.roc_curve(p.truth, p.scores, sample_weight=p.weights)[:2] for p in sets]
            for label, sets in problems.items()
        }
        areas = mean_scores(metrics.roc_auc_score, problems)
        return cls(curves, areas, unit_of(held_out), name).plot(ax)

    def _draw(self, ax: Axes) -> None:
        self._draw_curves(ax, "AUROC")
        _draw_diagonal(ax)
        ax.set(xlabel="False positive rate", ylabel=self._of("True positive rate"))
        ax.legend(loc="lower right", fontsize="small")


@dataclass(eq=False, repr=False)
class ParticipantPrecisionRecallDisplay(_CurveDisplay):
    """The precision-recall curve of the held-out participants, with the prevalence as a level line.

    Repeats, folds and rows are treated as in :class:`ParticipantRocDisplay`.

    Attributes
    ----------
    curves : dict
        For each class drawn, a list of (recalls, precisions).
    scores : dict
        For each class drawn, the mean of its average precisions.
    unit : {"participants", "rows"}
    name : str or None
    prevalences : dict
        The share of each class drawn: the precision of guessing.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import GroupedNestedCV, datasets, plotting
    >>> X, y, groups = datasets.make_cohort(prevalence=0.25, random_state=0)
    >>> nested = GroupedNestedCV(LogisticRegression(), random_state=0).fit(X, y, groups=groups)
    >>> plotting.ParticipantPrecisionRecallDisplay.from_result(nested).prevalences
    {1: 0.25}
    """

    prevalences: dict[Any, float]

    @classmethod
    def from_result(
        cls, result: Any, *, ax: Axes | None = None, pos_label: Any = None, name: str | None = None
    ) -> Self:
        """Draw the held-out predictions of a fitted analysis.

        Parameters
        ----------
        result, ax, pos_label, name
            As in :meth:`ParticipantRocDisplay.from_result`.

        Returns
        -------
        ParticipantPrecisionRecallDisplay
        """
        held_out = read_predictions(result)
        problems = one_vs_rest(held_out, held_out.sets(reads_order=True), pos_label)
        curves = {label: list(map(_precision_by_recall, sets)) for label, sets in problems.items()}
        areas = mean_scores(metrics.average_precision_score, problems)
        shares = mean_scores(_prevalence, problems)
        return cls(curves, areas, unit_of(held_out), name, shares).plot(ax)

    def _draw(self, ax: Axes) -> None:
        # Steps, as the average precision is their area; a straight line would promise more.
        colours = self._draw_curves(ax, "AP", drawstyle="steps-post")
        for prevalence, shade in zip(self.prevalences.values(), colours, strict=True):
            ax.axhline(prevalence, color=shade, linestyle=":", linewidth=1)
        ax.set(xlabel="Recall", ylabel=self._of("Precision"))
        ax.legend(loc="lower left", fontsize="small")


@dataclass(eq=False, repr=False)
class ParticipantCalibrationDisplay(_CurveDisplay):
    """The share of positive participants against their predicted probability.

    There is a curve for each repeat. A single curve of participants has 95% Clopper-Pearson bars,
    which are conditional on the fitted models.

    Attributes
    ----------
    curves : dict
        For each class drawn, a list of (mean probabilities, shares of positives), by bin.
    scores : dict
        For each class drawn, its mean Brier score.
    unit : {"participants", "rows"}
    name : str or None
    intervals : dict
        For each class that has bars, an array of shape (n_bins, 2).
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import GroupedNestedCV, datasets, plotting
    >>> X, y, groups = datasets.make_cohort(random_state=0)
    >>> nested = GroupedNestedCV(LogisticRegression(), random_state=0).fit(X, y, groups=groups)
    >>> display = plotting.ParticipantCalibrationDisplay.from_result(nested, n_bins=4)
    """

    intervals: dict[Any, Array]

    @classmethod
    def from_result(
        cls,
        result: Any,
        *,
        ax: Axes | None = None,
        pos_label: Any = None,
        name: str | None = None,
        n_bins: int = 5,
        strategy: str = "quantile",
    ) -> Self:
        """Draw the held-out probabilities of a fitted analysis.

        Parameters
        ----------
        result, ax, pos_label, name
            As in :meth:`ParticipantRocDisplay.from_result`.
        n_bins : int, default=5
            Empty bins are left out.
        strategy : {"quantile", "uniform"}, default="quantile"
            Bins of equal counts, which suit a small cohort, or of equal widths.

        Returns
        -------
        ParticipantCalibrationDisplay
        """
        check_count("n_bins", n_bins)
        check_choice("strategy", strategy, ("quantile", "uniform"))
        held_out = read_predictions(result)
        if held_out.kind != "probabilities":
            raise ValueError(
                f"Calibration needs probabilities, but the analysis kept {held_out.kind}. Use a "
                "classifier with predict_proba, such as CalibratedClassifierCV, and a metric that "
                "reads it, such as 'roc_auc' or 'neg_brier_score'."
            )
        problems, unit = one_vs_rest(held_out, held_out.repeats(), pos_label), unit_of(held_out)
        curves, intervals = {}, {}
        for label, sets in problems.items():
            binned = [_bin_sums(problem, n_bins, strategy) for problem in sets]
            curves[label] = [(predicted / n, positives / n) for n, positives, predicted in binned]
            # Rows and repeats are not independent trials.
            if len(sets) == 1 and unit == "participants":
                trials = binned[0][:2].T.astype(int)
                intervals[label] = np.array([clopper_pearson(hits, n) for n, hits in trials])
        brier = mean_scores(metrics.brier_score_loss, problems)
        return cls(curves, brier, unit, name, intervals).plot(ax)

    def _look(self, series: int) -> dict[str, Any]:
        return {"marker": marker(series)}

    def _draw(self, ax: Axes) -> None:
        for label, shade in zip(self.curves, self._draw_curves(ax, "Brier score"), strict=True):
            if label in self.intervals:
                ends = self.intervals[label].T
                ax.vlines(self.curves[label][0][0], *ends, color=shade, alpha=0.45)
        _draw_diagonal(ax)
        ax.set(xlabel="Mean predicted probability", ylabel=self._of("Observed share"))
        ax.legend(loc="best", fontsize="small")


def _draw_diagonal(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1, zorder=1)


def _precision_by_recall(problem: Problem) -> tuple[Array, Array]:
    precision, recall, _ = metrics.precision_recall_curve(
        problem.truth, problem.scores, sample_weight=problem.weights
    )
    return recall, precision


def _prevalence(truth: Array, scores: Array, sample_weight: Array) -> float:
    return float(np.average(truth, weights=sample_weight))


def _bin_sums(problem: Problem, n_bins: int, strategy: str) -> Array:
    """(3, bins that are not empty) the weight, the positives and the summed probability."""
    edges = np.linspace(0, 1, n_bins + 1)[1:-1]
    if strategy == "quantile":
        edges = np.quantile(problem.scores, edges)
    bins = np.searchsorted(edges, problem.scores)
    terms = (1, problem.truth, problem.scores)
    sums = np.array([np.bincount(bins, problem.weights * term) for term in terms])
    return sums[:, sums[0] > 0]
