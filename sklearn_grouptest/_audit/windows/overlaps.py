"""What denser windows add: growth in rows beside growth in information."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._core.checks import check_choice, examples
from ..._core.summary import Result, Summary
from ..._core.types import Table
from .diagnostics import build_audit, ratio
from .inference import Analysis, Settings
from .predictions import WindowPredictions, check_predictions
from .result import WindowAudit, name_estimate


@dataclass(frozen=True, repr=False, eq=False)
class WindowOverlaps(Result):
    """What :func:`audit_window_overlaps` found.

    Attributes
    ----------
    audits : tuple of WindowAudit
        One for each overlap, the least first.
    table : dict
        A row per overlap, with columns ``overlap``, ``n_windows``, ``n_sessions``, ``estimate``,
        ``row_growth`` (windows over those of the first row), ``information_growth`` (variance of
        the first row over this one's), ``naive_width``, ``width`` and ``width_ratio``.
    """

    audits: tuple[WindowAudit, ...]

    @property
    def table(self) -> Table:
        base = self.audits[0]
        rows = [
            {
                "overlap": audit.overlap,
                "n_windows": audit.n_windows,
                "n_sessions": audit.n_sessions,
                "estimate": audit.estimate,
                "row_growth": audit.n_windows / base.n_windows,
                "information_growth": ratio(base.standard_error, audit.standard_error) ** 2,
                "naive_width": audit.naive_interval[1] - audit.naive_interval[0],
                "width": audit.interval[1] - audit.interval[0],
                "width_ratio": audit.width_ratio,
            }
            for audit in self.audits
        ]
        return {name: [row[name] for row in rows] for name in rows[0]}

    def summary(self) -> Summary:
        densest = self.audits[-1]
        facts = {
            "Estimate": name_estimate(densest.metric, densest.score_b is not None),
            "Claim": densest.summary().facts["Claim"],
            "Method": densest.method,
            "Intervals": f"{100 * densest.confidence_level:g}%",
        }
        notes = [
            "Information growth is a ratio of two estimated variances, so it is noisy where there "
            "are few sessions. It is no absolute sample size.",
            *(
                f"At {audit.overlap:.0%} overlap: {note}"
                for audit in self.audits
                for note in audit.notes
                if note not in densest.notes
            ),
            *densest.notes,
        ]
        return Summary("Window audit by overlap", facts, {"overlaps": self.table}, tuple(notes))


def audit_window_overlaps(
    y_true: ArrayLike,
    pred_a: ArrayLike,
    pred_b: ArrayLike | None = None,
    *,
    overlaps: Sequence[float] | None = None,
    metric: str = "accuracy",
    method: str = "auto",
    confidence_level: float = 0.95,
    **keys: Any,
) -> WindowOverlaps:
    """Thin dense windows to lesser overlaps, and audit the ``"records"`` target at each.

    The models are frozen, so keeping every second window gives what a doubled stride would.

    Parameters
    ----------
    y_true, pred_a, pred_b : array-like of shape (n_windows,)
        As in :func:`audit_windows`, at the densest overlap.
    overlaps : sequence of float, default=None
        Overlaps whose strides are multiples of the data's. By default none, about half, and the
        data's own. Growth is relative to the least.
    metric : {"accuracy", "macro_f1"}, default="accuracy"
        The metric.
    method : {"auto", "cosine", "bartlett"}, default="auto"
        The variance estimator.
    confidence_level : float, default=0.95
        Level of the intervals.
    **keys
        ``subjects``, ``sessions``, ``starts``, ``window_length`` and optionally ``folds`` and
        ``purity``, as in :func:`audit_windows`.

    Returns
    -------
    WindowOverlaps
        With a ``table`` of rows, information and interval widths.

    Examples
    --------
    >>> from sklearn_grouptest import audit_window_overlaps
    >>> from sklearn_grouptest.datasets import make_window_predictions
    >>> table = audit_window_overlaps(**make_window_predictions(n_windows=80, random_state=0)).table
    >>> table["overlap"], table["row_growth"]
    ([0.0, 0.5, 0.75], [1.0, 2.0, 4.0])
    """
    check_choice("method", method, ("auto", "cosine", "bartlett"))
    settings = Settings("records", metric, method, confidence_level)
    data = check_predictions(y_true, pred_a, pred_b, **keys)
    analyses = (Analysis(data.thin(every), settings) for every in _thinning(data, overlaps))
    return WindowOverlaps(tuple(map(build_audit, analyses)))


def _thinning(data: WindowPredictions, overlaps: Sequence[float] | None) -> list[int]:
    """The multiples of the stride that give the overlaps, the longest first."""
    disjoint = data.overlapping_lags + 1
    if disjoint == 1:
        raise ValueError(
            "The windows do not overlap, so there is nothing to thin. Predict at a shorter stride, "
            "and check that window_length is in the units of starts."
        )
    possible = np.maximum(0, 1 - np.arange(1, disjoint + 1) * data.stride / data.length)
    if overlaps is None:
        return sorted({1, disjoint // 2, disjoint}, reverse=True)
    distances = np.abs(np.asarray(overlaps, dtype=float).reshape(-1, 1) - possible)
    if not len(distances) or not np.all(distances.min(axis=1) < 0.005):
        raise ValueError(
            f"overlaps={overlaps!r} cannot be had by thinning these windows. Choose from "
            f"{examples(possible.round(3), 10)}."
        )
    return sorted(set((distances.argmin(axis=1) + 1).tolist()), reverse=True)
