"""What the leakage checks return."""

from dataclasses import dataclass, field
from typing import Literal

from ..._core.summary import Result, Summary, format_value, portable
from ..._core.types import Table


@dataclass(frozen=True, eq=False)
class Finding:
    """One problem that :func:`check_leakage` found.

    Attributes
    ----------
    check : str
        The name of the check.
    severity : {"error", "warning"}
        An error invalidates a score for new participants; a warning needs your judgement.
    message : str
        What was found and what to do. It holds no participant or site id.
    examples : dict of columns
        The participants, sites, row positions, splits or features concerned.
    """

    check: str
    severity: Literal["error", "warning"]
    message: str
    examples: Table = field(default_factory=dict, repr=False)


@dataclass(frozen=True, repr=False, eq=False)
class LeakageReport(Result):
    """The result of :func:`check_leakage`.

    Attributes
    ----------
    findings : tuple of Finding
        Errors first; empty if nothing was found. ``tables()`` has the examples of each under the
        name of its check.
    passed : tuple of str
        The checks that ran and found nothing.
    skipped : dict
        The checks that did not run, each with its reason.
    n_rows, n_participants : int
        The size of the data.
    intraclass_correlation : float
        The median over numeric features of the correlation of two rows of one participant.
    effective_sample_size : float
        ``n_rows / (1 + (n_rows / n_participants - 1) * intraclass_correlation)``.
    record_wise_score, grouped_score : float or None
        The estimator's score over rows, with rows and with participants held out.
    scoring : str or None
        The name of that score.
    seed : int
        The ``random_state`` that repeats the run.
    """

    findings: tuple[Finding, ...]
    passed: tuple[str, ...]
    skipped: dict[str, str]
    n_rows: int
    n_participants: int
    intraclass_correlation: float
    effective_sample_size: float
    record_wise_score: float | None
    grouped_score: float | None
    scoring: str | None
    seed: int

    @property
    def ok(self) -> bool:
        """Whether nothing was found."""
        return not self.findings

    def summary(self) -> Summary:
        facts = {
            "Findings": str(len(self.findings) or "none"),
            "Data": f"{self.n_rows} rows from {self.n_participants} participants",
            "Intraclass correlation": format_value(self.intraclass_correlation),
            "Effective sample size": f"{self.effective_sample_size:.1f}",
        }
        if self.scoring is not None:
            facts[f"Record-wise {self.scoring}"] = format_value(self.record_wise_score)
            facts[f"Grouped {self.scoring}"] = format_value(self.grouped_score)
        outcomes = {
            **{finding.check: str(finding.severity) for finding in self.findings},
            **dict.fromkeys(self.passed, "passed"),
            **{check: f"not run: {reason}" for check, reason in self.skipped.items()},
        }
        notes = [f"{found.severity.capitalize()}: {found.message}" for found in self.findings]
        if self.scoring is not None:
            notes.append(
                "Both scores are over rows. Only the grouped one applies to new participants; "
                "IdentityConfoundingTest says how much of the other comes from recognizing people."
            )
        notes.append("Steps that were fitted on all rows before X was made cannot be seen here.")
        checks = {"check": list(outcomes), "outcome": list(outcomes.values())}
        return Summary("Leakage checks", facts, {"checks": checks}, tuple(notes))

    def tables(self) -> dict[str, Table]:
        found = {finding.check: finding.examples for finding in self.findings if finding.examples}
        return super().tables() | portable(found)
