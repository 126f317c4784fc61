"""The result of one window audit."""

import datetime
from dataclasses import dataclass

from ..._core.summary import Result, Summary, format_interval, format_value, portable
from ..._core.types import Table
from .scores import METRICS

_CLAIMS = {
    "records": "these recordings; windows pooled",
    "sessions": "new sessions; each session weighs the same",
    "subjects": "new subjects; each subject weighs the same",
}
_METHODS = {
    "cosine": "within-session cosine estimator",
    "bartlett": "within-session Bartlett estimator",
    "bootstrap": "percentile bootstrap",
    "jackknife": "leave-one-subject-out jackknife",
    "sandwich": "subject-clustered sandwich",
    "t": "t interval across subjects",
}


def name_estimate(metric: str, paired: bool) -> str:
    return f"{METRICS[metric]}, A minus B" if paired else METRICS[metric]


@dataclass(frozen=True, repr=False, eq=False)
class WindowAudit(Result):
    """What :func:`audit_windows` found. Scores are fractions; tables are dicts of columns.

    Attributes
    ----------
    target, metric, method : str
        The claim, the metric, and the method used (never ``"auto"``).
    estimate : float
        A minus B, or a single model's score.
    difference : float or None
        A minus B; ``None`` for a single model, as ``score_b`` and both p-values are.
    score_a, score_b : float
        Each model's score under the target's weights.
    interval : (float, float)
        Confidence interval of ``estimate``, at ``confidence_level``.
    standard_error : float
        Standard error of ``estimate``.
    pvalue : float or None
        Two-sided, against no difference.
    df : float or None
        Degrees of freedom: infinite for a normal reference, ``None`` for a bootstrap.
    bandwidth : int or None
        For ``"records"``: cosines over all sessions, Bartlett lags, or block length less one.
    naive_interval, naive_pvalue
        The same if the windows are pooled and taken for independent. A reference, never a result.
    width_ratio : float
        Width of ``interval`` over that of ``naive_interval``; NaN if the latter is zero.
    conclusions_differ : bool
        The two intervals do not favour the same model, or only one of them includes zero.
    independent_unit : str
        ``"session"`` or ``"subject"``.
    n_windows, n_sessions, n_subjects : int
        Counts.
    n_gaps : int
        Steps within a session of more than 1.5 strides.
    window_length, stride : float or datetime.timedelta
        In the units of ``starts``. The stride is inferred from them.
    overlap : float
        Share of a window that the next one repeats.
    mean_purity, min_purity : float or None
        Of ``purity``, if it was given.
    classes : dict
        Columns ``class``, ``n_windows``, ``score_a``, ``score_b`` (recall for accuracy, F1 for
        macro-F1) and ``contribution``, which sums to ``estimate``.
    autocorrelation : dict
        Columns ``lag`` (in strides), ``overall`` and ``within_session``: the autocorrelation of
        the windows' influence, centred on its overall mean and on each session's.
    sensitivity : dict
        Columns ``method``, ``bandwidth``, ``low``, ``high``, ``pvalue`` and ``width_ratio``. It
        has rows only for ``"records"``.
    participants : dict
        Columns ``participant``, ``n_sessions``, ``n_windows``, ``score_a``, ``score_b`` and
        ``estimate``. The only table with ids. No table has ``score_b`` for a single model.
    notes : tuple of str
        Cautions that apply to these data.
    n_resamples, seed : int or None
        For ``"bootstrap"``: the resamples, and the ``random_state`` that repeats them.
    """

    target: str
    metric: str
    method: str
    estimate: float
    difference: float | None
    score_a: float
    score_b: float | None
    interval: tuple[float, float]
    confidence_level: float
    standard_error: float
    pvalue: float | None
    df: float | None
    bandwidth: int | None
    naive_interval: tuple[float, float]
    naive_pvalue: float | None
    width_ratio: float
    conclusions_differ: bool
    independent_unit: str
    n_windows: int
    n_sessions: int
    n_subjects: int
    n_gaps: int
    window_length: float | datetime.timedelta
    stride: float | datetime.timedelta
    overlap: float
    mean_purity: float | None
    min_purity: float | None
    classes: Table
    autocorrelation: Table
    sensitivity: Table
    participants: Table
    notes: tuple[str, ...]
    n_resamples: int | None
    seed: int | None

    def summary(self) -> Summary:
        paired = self.difference is not None
        facts = {
            "Claim": _CLAIMS[self.target],
            f"Estimate ({name_estimate(self.metric, paired)})": format_value(self.estimate),
            f"{100 * self.confidence_level:g}% interval": format_interval(self.interval),
        }
        if paired:
            facts["p-value"] = format_value(self.pvalue)
            facts["Scores"] = f"A {format_value(self.score_a)}, B {format_value(self.score_b)}"
        facts |= {
            "Method": self._describe_method(),
            "Naive interval": format_interval(self.naive_interval),
            "Width over naive": format_value(self.width_ratio),
            "Data": f"{self.n_windows} windows, {self.n_sessions} sessions, "
            f"{self.n_subjects} subjects",
            "Independent unit": self.independent_unit,
            "Windows": f"length {format_value(self.window_length)}, stride "
            f"{format_value(self.stride)}, overlap {self.overlap:.0%}",
            "Boundaries": f"no lag crosses a session; {self.n_gaps} gaps within sessions",
            "Label purity": "not given"
            if self.mean_purity is None
            else f"mean {format_value(self.mean_purity)}, least {format_value(self.min_purity)}",
        }
        tables = {"classes": self.classes}
        if self.target == "records":
            tables |= {"sensitivity": self.sensitivity, "autocorrelation": self.autocorrelation}
        return Summary("Window audit", facts, tables, self.notes)

    def tables(self) -> dict[str, Table]:
        with_ids = {"autocorrelation": self.autocorrelation, "participants": self.participants}
        return super().tables() | portable(with_ids)

    def _describe_method(self) -> str:
        parts = [_METHODS[self.method]]
        if self.method == "bootstrap":
            blocks = self.bandwidth is not None
            parts.append(f"blocks of {(self.bandwidth or 0) + 1} windows" if blocks else "subjects")
        elif self.method == "bartlett":
            parts.append(f"{self.bandwidth} lags, normal reference")
        else:
            parts += [f"{self.bandwidth} cosines"] if self.method == "cosine" else []
            parts.append(f"{self.df:.3g} degrees of freedom")
        return ", ".join(parts)
