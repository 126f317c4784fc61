"""The intervals of the window audit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from .._audit.windows.overlaps import WindowOverlaps
from .._audit.windows.result import WindowAudit, name_estimate
from .._audit.windows.scores import METRICS
from .._audit.windows.targets import WindowTargets
from ._display import BLUE, GREY, VERMILLION, Display, as_text, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAIVE_OFFSET = 0.2


@dataclass(eq=False, repr=False)
class WindowAuditDisplay(Display):
    """Each interval of a window audit, above the naive one that takes windows for independent.

    Attributes
    ----------
    audits : dict of str to WindowAudit
        The audits by the label of their row. Build the display from such a dict to set your own
        rows side by side.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn_grouptest import audit_window_targets, datasets, plotting
    >>> result = audit_window_targets(**datasets.make_window_predictions(random_state=0))
    >>> display = plotting.WindowAuditDisplay.from_result(result)
    """

    audits: dict[str, WindowAudit]

    @classmethod
    def from_result(
        cls, result: WindowAudit | WindowTargets | WindowOverlaps, *, ax: Axes | None = None
    ) -> Self:
        """Draw one audit, or those of all targets or overlaps.

        Parameters
        ----------
        result : WindowAudit, WindowTargets or WindowOverlaps
        ax : matplotlib Axes, default=None

        Returns
        -------
        WindowAuditDisplay
        """
        cls._check(result, WindowAudit, WindowTargets, WindowOverlaps)
        if isinstance(result, WindowOverlaps):
            rows = {f"{100 * audit.overlap:.4g}% overlap": audit for audit in result.audits}
        else:
            audits = result.audits.values() if isinstance(result, WindowTargets) else [result]
            rows = {f"{METRICS[audit.metric]}, {audit.target}": audit for audit in audits}
        return cls(rows).plot(ax)

    def _draw(self, ax: Axes) -> None:
        audits, rows = list(self.audits.values()), np.arange(len(self.audits))
        levels = dict.fromkeys(f"{100 * audit.confidence_level:g}%" for audit in audits)
        low, high = np.transpose([audit.interval for audit in audits])
        label = f"{' or '.join(levels)} interval"
        ax.hlines(rows, low, high, color=BLUE, linewidth=3, label=label)
        ax.plot([audit.estimate for audit in audits], rows, "o", color=BLUE, markersize=8)
        low, high = np.transpose([audit.naive_interval for audit in audits])
        label = "Naive (independent windows)"
        ax.hlines(rows + _NAIVE_OFFSET, low, high, color=VERMILLION, linewidth=1.5, label=label)
        if any(audit.difference is not None for audit in audits):
            ax.axvline(0, color=GREY, linestyle=":")
        names = dict.fromkeys(name_estimate(a.metric, a.difference is not None) for a in audits)
        ax.set_yticks(rows, [as_text(name) for name in self.audits])
        ax.set(xlabel="; ".join(names), ylim=(len(rows) - 0.4, -0.5))
        legend_above(ax)
