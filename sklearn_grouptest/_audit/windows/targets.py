"""Every target and metric side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ..._core.summary import Result, Summary, format_interval, format_value
from ..._core.types import Table
from ...exceptions import AnalysisError
from .diagnostics import build_audit
from .inference import METHODS, Analysis, Settings
from .predictions import check_predictions
from .result import WindowAudit, name_estimate


@dataclass(frozen=True, repr=False, eq=False)
class WindowTargets(Result):
    """What :func:`audit_window_targets` found.

    Attributes
    ----------
    audits : dict
        The :class:`WindowAudit` of each ``(metric, target)``.
    refusals : dict
        The reason for each ``(metric, target)`` that the data cannot support.
    table : dict
        A row per audit, with columns ``metric``, ``target``, ``method``, ``estimate``, ``low``,
        ``high``, ``pvalue``, ``width_ratio`` and ``conclusions_differ``.
    """

    audits: dict[tuple[str, str], WindowAudit]
    refusals: dict[tuple[str, str], str]

    @property
    def table(self) -> Table:
        def columns(*names: str) -> Table:
            return {name: [getattr(one, name) for one in self.audits.values()] for name in names}

        low, high = map(list, zip(*columns("interval")["interval"], strict=True))
        return {
            **columns("metric", "target", "method", "estimate"),
            "low": low,
            "high": high,
            **columns("pvalue", "width_ratio", "conclusions_differ"),
        }

    def summary(self) -> Summary:
        first = next(iter(self.audits.values()))
        metrics = list(dict.fromkeys(metric for metric, _ in self.audits))
        cells = {
            key: f"{format_value(audit.estimate)} {format_interval(audit.interval)}"
            for key, audit in self.audits.items()
        }
        table = {"estimate": [name_estimate(name, first.score_b is not None) for name in metrics]}
        for target in METHODS:
            table[target] = [cells.get((metric, target), "not estimable") for metric in metrics]
        facts = {name: first.summary().facts[name] for name in ["Data", "Windows"]}
        facts["Intervals"] = f"{100 * first.confidence_level:g}%, each on its own"
        notes = [
            "Each column answers another question. Choose the claim before reading the table.",
            *self.refusals.values(),
            *(
                f"For {target}: {note}"
                for (_, target), audit in self.audits.items()
                for note in audit.notes
            ),
        ]
        return Summary(
            "Window audit by target", facts, {"intervals": table}, tuple(dict.fromkeys(notes))
        )

    def tables(self) -> dict[str, Table]:
        return super().tables() | {"targets": self.table}


def audit_window_targets(
    y_true: ArrayLike,
    pred_a: ArrayLike,
    pred_b: ArrayLike | None = None,
    *,
    metrics: str | Sequence[str] = ("accuracy", "macro_f1"),
    confidence_level: float = 0.95,
    **keys: Any,
) -> WindowTargets:
    """Audit the three targets for each metric, each with its default method.

    Parameters
    ----------
    y_true, pred_a, pred_b : array-like of shape (n_windows,)
        As in :func:`audit_windows`.
    metrics : str or sequence of str, default=("accuracy", "macro_f1")
        The rows of the table.
    confidence_level : float, default=0.95
        Level of each interval.
    **keys
        ``subjects``, ``sessions``, ``starts``, ``window_length`` and optionally ``folds`` and
        ``purity``, as in :func:`audit_windows`.

    Returns
    -------
    WindowTargets
        A target that the design cannot identify has a reason in place of an interval.

    Examples
    --------
    >>> from sklearn_grouptest import audit_window_targets
    >>> from sklearn_grouptest.datasets import make_window_predictions
    >>> result = audit_window_targets(**make_window_predictions(n_sessions=1, random_state=0))
    >>> result.audits["accuracy", "subjects"].df
    21.0
    >>> list(result.refusals)
    [('accuracy', 'sessions'), ('macro_f1', 'sessions')]
    """
    questions = [
        Settings(target, metric, confidence_level=confidence_level)
        for metric in ([metrics] if isinstance(metrics, str) else metrics)
        for target in METHODS
    ]
    if not questions:
        raise ValueError("metrics is empty. Name 'accuracy', 'macro_f1' or both.")
    data = check_predictions(y_true, pred_a, pred_b, **keys)
    audits, refusals = {}, {}
    for settings in questions:
        try:
            audits[settings.metric, settings.target] = build_audit(Analysis(data, settings))
        except AnalysisError as error:
            refusals[settings.metric, settings.target] = str(error)
    if not audits:
        raise AnalysisError(" ".join(dict.fromkeys(refusals.values())))
    return WindowTargets(audits, refusals)
