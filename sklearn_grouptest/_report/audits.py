"""The accounts of leakage checks, windows and window audits."""

from collections.abc import Iterable

from .._audit.leakage import LeakageReport
from .._audit.windows.overlaps import WindowOverlaps
from .._audit.windows.result import WindowAudit, name_estimate
from .._audit.windows.targets import WindowTargets
from .._audit.windows.windows import Windows
from .._core.summary import format_interval, format_value
from .account import Account, account, attributes, percent
from .permutation_tests import NOT_ABSENCE

_TOPIC_OF_CHECK = {
    "folds_lacking_a_class": "classes",
    "giveaway_features": "selection",
    "sites_on_both_sides": "claim",
    "label_and_site": "comparison",
    "label_and_row_count": "comparison",
}
_FIXED_PREDICTIONS = (
    "A window audit takes the predictions as given. It leaves out the variation of training, and "
    "cannot see whether they were held out."
)
_AUDIT_VALUES = (
    *("target", "metric", "method", "estimate", "interval", "confidence_level", "pvalue"),
    *("naive_interval", "overlap", "n_windows", "n_sessions", "n_subjects"),
)


@account.register
def _leakage(result: LeakageReport) -> Account:
    found = [finding.check for finding in result.findings]
    ran = len(found) + len(result.passed)
    text = (
        f"{ran} of {ran + len(result.skipped)} automated leakage checks were run on "
        f"{result.n_rows:,} rows from {result.n_participants} participants. "
    )
    text += f"These had a finding: {', '.join(found)}." if found else "None had a finding."
    return Account(
        methods=[text],
        limits=["Leakage checks that find nothing do not prove that there is no leakage."],
        answers={"integrity": text},
        concerns=[
            (_TOPIC_OF_CHECK.get(finding.check, "integrity"), finding.message)
            for finding in result.findings
        ],
        values={"findings": {finding.check: finding.severity for finding in result.findings}}
        | attributes(
            result,
            *("passed", "skipped", "intraclass_correlation", "effective_sample_size"),
            *("record_wise_score", "grouped_score"),
        ),
        ids=[
            value
            for finding in result.findings
            for column in ("participant", "other_participant", "site")
            for value in finding.examples.get(column, ())
        ],
    )


@account.register
def _windows(result: Windows) -> Account:
    counts = result.eligibility
    text = (
        f"Recordings were cut into windows of {result.window_length} samples with a stride of "
        f"{result.stride} ({result.overlap:.0%} overlap), none crossing a subject, a session or a "
        f"detected gap. Of {counts['candidate_windows']:,} candidates, {len(result):,} windows "
        f"from {counts['retained_subjects']} subjects were kept."
    )
    values = attributes(result, "window_length", "stride", "overlap", "eligibility")
    return Account(methods=[text], answers={"unit": text}, values=values)


@account.register
def _audit(audit: WindowAudit) -> Account:
    facts, paired = audit.summary().facts, audit.difference is not None
    data = f"Predictions were audited for {facts['Data']} ({facts['Windows']})."
    claim = f"The audit's claim is about {facts['Claim']}."
    resamples = "" if audit.n_resamples is None else f", {audit.n_resamples:,} resamples"
    method = (
        f"The independent unit was the {audit.independent_unit}, and the method was: "
        f"{facts['Method']}{resamples}."
    )
    outcome = (
        f"The estimate ({name_estimate(audit.metric, paired)}) was {format_value(audit.estimate)}, "
        f"with {percent(audit.confidence_level)} interval {format_interval(audit.interval)}"
        + (f" and two-sided p = {format_value(audit.pvalue)}." if paired else ".")
    )
    found = _of_audits([audit])
    found.methods = [data, claim, method, outcome]
    found.answers = {"claim": claim, "unit": data, "uncertainty": method}
    if paired:
        found.answers["comparison"] = f"Two models were compared on the same windows. {outcome}"
    found.values = attributes(audit, *_AUDIT_VALUES)
    return found


@account.register
def _targets(result: WindowTargets) -> Account:
    found, first = _of_audits(result.audits.values()), next(iter(result.audits.values()))
    methods = {target: audit.method for (_, target), audit in result.audits.items()}
    text = (
        f"Predictions were audited for {first.summary().facts['Data']}, with a "
        f"{percent(first.confidence_level)} interval for each metric and target: "
        f"{', '.join(f'{target} ({method})' for target, method in methods.items())}. The intervals "
        "were not adjusted for their number."
    )
    found.methods, found.answers = [text], {"uncertainty": text}
    return found


@account.register
def _overlaps(result: WindowOverlaps) -> Account:
    found = _of_audits(result.audits)
    overlaps = ", ".join(f"{audit.overlap:.0%}" for audit in result.audits)
    found.methods = [
        f"The same predictions were thinned to overlaps of {overlaps}, and an interval for these "
        f"recordings was computed at each ({result.audits[0].method} estimator)."
    ]
    return found


def _of_audits(audits: Iterable[WindowAudit]) -> Account:
    found = Account(limits=[_FIXED_PREDICTIONS], values={"audits": []})
    for audit in audits:
        found.values["audits"].append(attributes(audit, *_AUDIT_VALUES))
        found.limits += [] if audit.difference is None else [NOT_ABSENCE]
        found.ids += list(audit.participants["participant"])
        found.classes += list(audit.classes["class"])
    return found
