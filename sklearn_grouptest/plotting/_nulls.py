"""Null distributions beside the observed score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from .._core.checks import check_choice
from .._core.types import Array
from .._inference.frozen import FrozenNull
from .._inference.identity import IdentityConfoundingTest
from .._inference.permutation import SelectionAwarePermutationTest
from ._display import VERMILLION, Display, as_text, legend_above
from ._histogram import bin_edges, draw_filled, draw_outline

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class NullDistributionDisplay(Display):
    """The scores under permuted labels, and the observed score.

    The null of the frozen winner, if the test computed one, is drawn over it as an outline.

    Attributes
    ----------
    null_scores : ndarray of shape (n_permutations,)
    score, pvalue : float
    metric : str
    frozen : FrozenNull or None
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn_grouptest import SelectionAwarePermutationTest, datasets, plotting
    >>> X, y, groups = datasets.make_cohort(random_state=0)
    >>> test = SelectionAwarePermutationTest(RidgeClassifier(), n_permutations=99, random_state=0)
    >>> display = plotting.NullDistributionDisplay.from_result(test.fit(X, y, groups=groups))
    """

    null_scores: Array
    score: float
    pvalue: float
    metric: str
    frozen: FrozenNull | None = None

    @classmethod
    def from_result(
        cls,
        result: SelectionAwarePermutationTest,
        *,
        ax: Axes | None = None,
        metric: str | None = None,
    ) -> Self:
        """Draw a fitted permutation test.

        Parameters
        ----------
        result : SelectionAwarePermutationTest
        ax : matplotlib Axes, default=None
        metric : str, default=None
            One of ``result.scores_``; by default the first. Its p-value is the unadjusted one.

        Returns
        -------
        NullDistributionDisplay
        """
        cls._check(result, SelectionAwarePermutationTest)
        first = next(iter(result.scores_))
        metric = first if metric is None else metric
        check_choice("metric", metric, tuple(result.scores_))
        null, frozen = result.null_scores_by_metric_[metric], result.frozen_
        score, pvalue = result.scores_[metric], result.pvalues_[metric]
        return cls(null, score, pvalue, metric, frozen if metric == first else None).plot(ax)

    def _draw(self, ax: Axes) -> None:
        null, frozen = self.null_scores, self.frozen
        edges = bin_edges(null if frozen is None else np.append(null, frozen.null_scores))
        draw_filled(ax, null, edges, f"{len(null):,} permutations")
        _draw_observed(ax, self.score, self.pvalue)
        if frozen is not None:
            draw_outline(ax, frozen.null_scores, edges, "Winner frozen (not valid)")
            label = f"Frozen: {frozen.score:.3g}, p = {frozen.pvalue:.3g}"
            ax.axvline(frozen.score, color=VERMILLION, linestyle="--", label=label)
        ax.set(xlabel=as_text(self.metric), ylabel="Share of permutations")
        legend_above(ax)


@dataclass(eq=False, repr=False)
class IdentityNullDisplay(Display):
    """A record-wise score, beside what recognizing the participants alone achieves.

    The filled histogram has the scores under permuted labels. The outline has their median once
    records are shuffled among participants too, which removes identity.

    Attributes
    ----------
    null_scores, identity_null_scores : ndarray
    score, pvalue, identity_statistic, identity_pvalue : float
        As in :class:`~sklearn_grouptest.IdentityConfoundingTest`.
    metric : str
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn_grouptest import IdentityConfoundingTest, datasets, plotting
    >>> X, y, groups = datasets.make_cohort(20, random_state=0)
    >>> test = IdentityConfoundingTest(RidgeClassifier(), n_permutations=39, random_state=0)
    >>> display = plotting.IdentityNullDisplay.from_result(test.fit(X, y, groups=groups))
    """

    null_scores: Array
    score: float
    pvalue: float
    identity_null_scores: Array
    identity_statistic: float
    identity_pvalue: float
    metric: str

    @classmethod
    def from_result(cls, result: IdentityConfoundingTest, *, ax: Axes | None = None) -> Self:
        """Draw a fitted identity test.

        Parameters
        ----------
        result : IdentityConfoundingTest
        ax : matplotlib Axes, default=None

        Returns
        -------
        IdentityNullDisplay
        """
        cls._check(result, IdentityConfoundingTest)
        return cls(
            result.null_scores_,
            result.score_,
            result.pvalue_,
            result.identity_null_scores_,
            result.identity_statistic_,
            result.identity_pvalue_,
            result.summary().facts["Metric"],
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        shuffled, statistic = self.identity_null_scores, self.identity_statistic
        edges = bin_edges(np.append(self.null_scores, shuffled))
        draw_filled(ax, self.null_scores, edges, "Labels permuted")
        _draw_observed(ax, self.score, self.pvalue)
        if len(shuffled):
            draw_outline(ax, shuffled, edges, "Records shuffled too")
            label = f"Identity statistic: {statistic:.3g}, p = {self.identity_pvalue:.3g}"
            ax.axvline(statistic, color=VERMILLION, linestyle="--", label=label)
        ax.set(xlabel=as_text(self.metric), ylabel="Share of draws")
        legend_above(ax)


def _draw_observed(ax: Axes, score: float, pvalue: float) -> None:
    ax.axvline(score, color="black", linewidth=2, label=f"Observed: {score:.3g}, p = {pvalue:.3g}")
