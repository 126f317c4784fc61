"""What the analysis gave each participant."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core.types import Array
from .._engine.scoring import scores_or_nan
from .._inference.predictions import defined_mean
from .._inference.settings import fitted_analysis
from .._nested_cv import GroupedNestedCV
from ._display import GREY, Display, as_text, colour, legend_above, marker
from ._participant_axis import label_participants

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class ParticipantScoresDisplay(Display):
    """A point for each held-out participant, averaged over repeats.

    With one label per participant the point is their prediction: for the positive class of two,
    for their own class of many, or against the target in a regression. Where labels vary within
    participants it is the analysis's metric on their rows; those who have none are left out.

    Attributes
    ----------
    participants : ndarray of shape (n_shown,)
        The ids, from left to right.
    values : ndarray of shape (n_shown,)
    labels : ndarray of shape (n_shown,) or None
        None where labels vary within participants.
    quantity : str
        What ``values`` are.
    continuous : bool
        Whether ``labels`` are the targets of a regression.
    show_ids : bool
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import GroupedNestedCV, datasets, plotting
    >>> X, y, groups = datasets.make_cohort(random_state=0)
    >>> nested = GroupedNestedCV(LogisticRegression(), random_state=0).fit(X, y, groups=groups)
    >>> plotting.ParticipantScoresDisplay.from_result(nested).values.shape
    (40,)
    """

    participants: Array
    values: Array
    labels: Array | None
    quantity: str
    continuous: bool = False
    show_ids: bool = False

    @classmethod
    def from_result(cls, result: Any, *, ax: Axes | None = None, show_ids: bool = False) -> Self:
        """Draw the participants of a fitted analysis.

        Parameters
        ----------
        result : GroupedNestedCV or SelectionAwarePermutationTest
        ax : matplotlib Axes, default=None
        show_ids : bool, default=False
            Whether to write each participant's id in the picture.

        Returns
        -------
        ParticipantScoresDisplay
        """
        nested = fitted_analysis(result, "result")
        labels = nested.participant_labels_
        values, quantity = _own_scores(nested) if labels is None else _predictions(nested, labels)
        order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        if labels is not None:
            order = order[np.argsort(labels[order], kind="stable")]
            labels = labels[order]
        continuous = labels is not None and not hasattr(nested, "classes_")
        shown = nested.participants_[order], values[order], labels
        return cls(*shown, quantity, continuous, show_ids).plot(ax)

    def _draw(self, ax: Axes) -> None:
        ax.set_ylabel(as_text(self.quantity))
        if self.continuous and self.labels is not None:
            return self._draw_against_targets(ax, self.labels)
        positions = np.arange(len(self.values))
        if self.labels is None:
            ax.plot(positions, self.values, "o", color=colour(0))
        else:
            for series, label in enumerate(np.unique(self.labels)):
                members = self.labels == label
                x, y, name = positions[members], self.values[members], f"Class {as_text(label)}"
                ax.plot(x, y, marker(series), color=colour(series), label=name)
            legend_above(ax, 4)
        label_participants(ax, self.participants, self.show_ids)

    def _draw_against_targets(self, ax: Axes, targets: Array) -> None:
        ax.plot(targets, self.values, "o", color=colour(0))
        ax.axline((targets[0], targets[0]), slope=1, color=GREY, linestyle=":", linewidth=1)
        ax.set_xlabel("Target")
        if self.show_ids:
            for name, x, y in zip(self.participants, targets, self.values, strict=True):
                ax.annotate(
                    as_text(name), (x, y), (3, 3), textcoords="offset points", fontsize="x-small"
                )


def _predictions(nested: GroupedNestedCV, labels: Array) -> tuple[Array, str]:
    shape = len(nested.repeat_scores_), len(labels), -1
    columns = defined_mean(nested.participant_predictions_.reshape(shape))
    if not hasattr(nested, "classes_"):
        return columns[:, 0], "Held-out prediction"
    classes = nested.classes_
    if len(classes) == 2:
        positive = classes[nested._scorer.positive_index(classes)]
        return columns[:, 0], f"Held-out score for class {positive}"
    return columns[labels[:, None] == classes], "Held-out score for the true class"


def _own_scores(nested: GroupedNestedCV) -> tuple[Array, str]:
    people, scorer, scored = nested._participants, nested._scorer, nested._pooled_rows
    values = np.full(len(people), np.nan)
    for person, rows in enumerate(np.split(people.order, np.cumsum(people.sizes)[:-1])):
        own = scored.part(slots=rows)
        repeats = [own.part(sets=slice(r, r + 1)) for r in np.flatnonzero(own.weights.any(axis=1))]
        values[person] = defined_mean(scores_or_nan(scorer, repeats))
    if np.isnan(values).all():
        raise ValueError(
            f"{scorer.name} is undefined on the rows of each single participant. Put a metric "
            "such as 'accuracy' first in scoring."
        )
    return values, f"{scorer.name} of the participant's held-out rows"
