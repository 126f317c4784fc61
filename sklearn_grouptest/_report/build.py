"""Join the results of one study."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from .._core.estimator import AnalysisEstimator
from .._core.summary import Result, Summary
from .._inference.multiplicity import AdjustedPValues
from .._inference.permutation import SelectionAwarePermutationTest
from .._inference.settings import ANALYSES
from . import audits, estimates  # noqa: F401 (they register their accounts)
from .account import Account, account
from .checklist import checklist
from .document import Report
from .parts import Section, plain
from .privacy import Mask, check_key, keyed_rows


def report(
    *results: Any, title: str = "Validation report", key: str | bytes | None = None
) -> Report:
    """Join the results of one study into a report that can be shared.

    It holds each result, its seed and software versions, methods text written from what was run,
    and a reporting checklist. It holds no raw row, timestamp, or participant, site or session id.

    Parameters
    ----------
    *results : results, fitted analyses, or dicts of them
        Anything that this package returns or fits. The keys of a dict name its results.
    title : str, default="Validation report"
    key : str or bytes, optional
        A secret of at least 16 bytes. With it, the report has a row for each participant, under
        the HMAC-SHA256 of their id. The key is not stored.

    Returns
    -------
    Report
        Print it, show it in a notebook, or write it with ``to_html`` and ``to_json``.

    See Also
    --------
    load_report : Open a stored JSON report.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import SelectionAwarePermutationTest, datasets, report
    >>> X, y, groups = datasets.make_cohort(40, effect=2.0, random_state=0)
    >>> model = LogisticRegression()
    >>> test = SelectionAwarePermutationTest(model, n_permutations=99, random_state=0)
    >>> study = report(test.fit(X, y, groups=groups), title="Pilot study")
    >>> study.sections[0].values["pvalue"], len(study.checklist)
    (0.01, 14)
    >>> "99 random permutations" in study.methods[0]
    True
    """
    if not isinstance(title, str):
        raise ValueError(f"title must be text, not {title!r}.")
    secret = None if key is None else check_key(key)
    named = _named(results)
    summaries = [result.summary() for _, result in named]
    accounts = [account(result) for _, result in named]
    mask = Mask(
        (value for found in accounts for value in found.ids),
        (label for found in accounts for label in found.classes),
    )
    prefixes = _prefixes(named)
    for found in accounts:
        found.answers, found.methods = mask(found.answers), mask(found.methods)
        found.concerns = [(topic, mask(text)) for topic, text in found.concerns]
    limits = list(dict.fromkeys(limit for found in accounts for limit in found.limits))
    told = list(zip(prefixes, accounts, strict=True))
    paragraphs = [prefix + " ".join(found.methods) for prefix, found in told if found.methods]
    return Report(
        title=title,
        methods=paragraphs,
        limits=limits + _unadjusted([result for _, result in named]),
        sections=[
            _section(result, prefix, summary, found, mask, secret)
            for (_, result), summary, (prefix, found) in zip(named, summaries, told, strict=True)
        ],
        checklist=checklist(told),
    )


def _named(results: tuple[Any, ...]) -> list[tuple[str, Any]]:
    named = []
    for given in results:
        pairs = given.items() if isinstance(given, Mapping) else [("", given)]
        named += [(str(name), result) for name, result in pairs]
    if not named:
        raise ValueError("There is nothing to report. Pass results, as in report(test, leakage).")
    for _, result in named:
        if not isinstance(result, Result | AnalysisEstimator) or isinstance(result, Report):
            raise ValueError(
                f"report takes this package's results and fitted analyses, not a "
                f"{type(result).__name__}. Pass them one by one, as in report(test, leakage), or "
                "by name, as in report({'Actigraphy': test})."
            )
    return named


def _prefixes(named: list[tuple[str, Any]]) -> list[str]:
    """What marks the text of each result: its name, or a number if there is another like it."""
    # A test holds a cross-validation, and answers the same questions.
    families = ["analysis" if isinstance(r, ANALYSES) else type(r).__name__ for _, r in named]
    counts = Counter(families)
    return [
        f"{name}: " if name else f"Result {number}: " if counts[family] > 1 else ""
        for number, ((name, _), family) in enumerate(zip(named, families, strict=True), start=1)
    ]


def _unadjusted(results: list[Any]) -> list[str]:
    n_tests = sum(isinstance(result, SelectionAwarePermutationTest) for result in results)
    if n_tests < 2 or any(isinstance(result, AdjustedPValues) for result in results):
        return []
    return [f"The p-values of the {n_tests} permutation tests are not adjusted for each other."]


def _section(
    result: Any, prefix: str, summary: Summary, found: Account, mask: Mask, key: bytes | None
) -> Section:
    shown = {n: table for n, table in (summary.tables | found.tables).items() if table is not None}
    tables = mask(plain(shown))
    if key is not None and (rows := result.tables().get("participants")):
        tables["participants"] = keyed_rows(rows, key, found.withheld)
    # A permutation test ran when, and where, its analysis of the observed labels did.
    versions = getattr(result, "nested_cv_", result)._versions
    return Section(
        kind=type(result).__name__,
        title=prefix + summary.title,
        facts=mask(plain(summary.facts | found.facts)),
        tables=tables,
        notes=mask(list(summary.notes)),
        values=plain(found.values),
        nulls=found.nulls,
        seed=plain(getattr(result, "seed_", getattr(result, "seed", None))),
        versions=dict(versions),
    )
