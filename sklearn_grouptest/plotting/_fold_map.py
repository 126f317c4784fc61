"""Who trained and who was held out in each fold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core.types import Array
from .._inference.settings import fitted_analysis
from ._display import COLOURS, PALE_GREY, Display, as_text, legend_above
from ._participant_axis import label_participants

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class FoldMapDisplay(Display):
    """A row for each outer fold and a column for each participant, held-out ones in colour.

    Attributes
    ----------
    participants : ndarray of shape (n_participants,)
        The ids, from left to right: by class, and then by the first fold that holds them out.
    train, test : ndarray of bool, shape (n_folds, n_participants)
    labels : ndarray of shape (n_participants,) or None
        The class of each participant, if they have one. Up to seven classes get their own colour.
    show_ids : bool
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn_grouptest import GroupedNestedCV, datasets, plotting
    >>> X, y, groups = datasets.make_cohort(40, random_state=0)
    >>> nested = GroupedNestedCV(RidgeClassifier(), random_state=0).fit(X, y, groups=groups)
    >>> plotting.FoldMapDisplay.from_result(nested).test.sum(axis=1)
    array([8, 8, 8, 8, 8])
    """

    participants: Array
    train: Array
    test: Array
    labels: Array | None = None
    show_ids: bool = False

    @classmethod
    def from_result(cls, result: Any, *, ax: Axes | None = None, show_ids: bool = False) -> Self:
        """Draw the outer folds of a fitted analysis.

        Parameters
        ----------
        result : GroupedNestedCV or SelectionAwarePermutationTest
            Of a test, the folds of the observed labels are drawn.
        ax : matplotlib Axes, default=None
        show_ids : bool, default=False
            Whether to write each participant's id in the picture.

        Returns
        -------
        FoldMapDisplay
        """
        nested = fitted_analysis(result, "result")
        codes, n = nested._participants.codes, len(nested.participants_)
        train, test = (
            np.array([np.bincount(codes[rows], minlength=n) > 0 for rows in side])
            for side in zip(*nested.folds_, strict=True)
        )
        order = np.argsort(
            np.where(test.any(axis=0), test.argmax(axis=0), len(test)), kind="stable"
        )
        labels = nested.participant_labels_ if hasattr(nested, "classes_") else None
        if labels is not None:
            order = order[np.argsort(labels[order], kind="stable")]
            labels = labels[order]
        columns = nested.participants_[order], train[:, order], test[:, order]
        return cls(*columns, labels, show_ids).plot(ax)

    def _draw(self, ax: Axes) -> None:
        from matplotlib.colors import to_rgb
        from matplotlib.patches import Patch

        layers = [("Training", PALE_GREY, self.train)]
        classes = [] if self.labels is None else np.unique(self.labels).tolist()
        if 0 < len(classes) <= len(COLOURS):
            layers += [
                (f"Held out: {as_text(label)}", shade, self.test & (self.labels == label))
                for label, shade in zip(classes, COLOURS, strict=False)
            ]
        else:
            layers.append(("Held out", COLOURS[0], self.test))
        image = np.ones((*self.test.shape, 3))
        for _, shade, cells in layers:
            image[cells] = to_rgb(shade)
        ax.imshow(image, aspect="auto", interpolation="nearest")
        ax.locator_params(axis="y", integer=True, min_n_ticks=1)
        ax.set_ylabel("Outer fold")
        label_participants(ax, self.participants, self.show_ids)
        legend_above(ax, 3, handles=[Patch(color=shade, label=name) for name, shade, _ in layers])
