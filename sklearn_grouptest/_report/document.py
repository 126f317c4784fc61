"""The report, and its JSON form."""

from __future__ import annotations

import json
import os
import textwrap
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import jinja2

from .._core.summary import Result, Summary, portable
from .._core.types import Table
from .files import write_whole
from .parts import ChecklistItem, NullDistribution, Section
from .rendering import render

FORMAT, FORMAT_VERSION = "sklearn-grouptest-report", 1


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """What :func:`report` and :func:`load_report` return. It holds only plain data.

    Attributes
    ----------
    title : str
    methods : list of str
        A paragraph for each result, written from what was run.
    limits : list of str
        What the results do not show.
    sections : list of Section
        One for each result, with ``kind``, ``title``, ``facts``, ``tables``, ``notes``,
        ``values`` (unrounded figures), ``nulls``, ``seed`` and ``versions``.
    checklist : list of ChecklistItem
        The 14 points, with ``number``, ``topic``, ``known``, ``concerns``, ``for_author`` and
        ``status``.
    """

    title: str
    methods: list[str]
    limits: list[str]
    sections: list[Section]
    checklist: list[ChecklistItem]

    @property
    def concerns(self) -> list[str]:
        """What a reviewer would question, from all points of the checklist."""
        return [concern for item in self.checklist for concern in item.concerns]

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write one self-contained page to ``path``, or return it if there is no path."""
        return _deliver(render("page.html", self), path)

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str | None:
        """Write strict, versioned JSON to ``path``, or return it if there is no path."""
        data = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}
        return _deliver(json.dumps(data, indent=1, allow_nan=False) + "\n", path)

    def summary(self) -> Summary:
        """Return the contents, the concerns and the state of the checklist."""
        facts = {f"{n}.": section.title for n, section in enumerate(self.sections, start=1)}
        states = {name: self._checklist()[name] for name in ("number", "topic", "status")}
        return Summary(self.title, facts, {"checklist": states}, tuple(self.concerns))

    def tables(self) -> dict[str, Table]:
        """Return "checklist", and the sections' tables as "1 folds", "2 metrics" and so on."""
        tables = {
            f"{number} {name}": table
            for number, section in enumerate(self.sections, start=1)
            for name, table in section.tables.items()
        }
        return portable({"checklist": self._checklist(), **tables})

    def _checklist(self) -> Table:
        def column(name: str) -> list[Any]:
            cells = (getattr(item, name) for item in self.checklist)
            return [" ".join(cell) if isinstance(cell, list) else cell for cell in cells]

        names = ("number", "topic", "status", "known", "concerns", "for_author")
        return {name: column(name) for name in names}

    def __repr__(self) -> str:
        parts = [f"{self.title}\n{'=' * len(self.title)}", *_paragraphs("Concerns", self.concerns)]
        for section in self.sections:
            seed = {} if section.seed is None else {"Seed": str(section.seed)}
            notes = tuple(section.notes)
            parts.append(str(Summary(section.title, section.facts | seed, section.tables, notes)))
        parts += _paragraphs("Methods", self.methods) + _paragraphs("Limits", self.limits)
        parts.append(str(Summary("Reporting checklist", {}, self.summary().tables)))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return render("body.html", self)


def load_report(path: str | os.PathLike[str]) -> Report:
    """Open a report that :meth:`Report.to_json` wrote, in this or an earlier release.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Report
        It prints and writes the same as the one that was stored.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_grouptest import adjust_pvalues, load_report, report
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder) / "study.json"
    ...     report(adjust_pvalues([0.01, 0.4])).to_json(path)
    ...     load_report(path).sections[0].values["adjusted"]
    [0.02, 0.4]
    """
    name = repr(os.fspath(path))
    try:
        data = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{name} is not JSON ({error}). Open a file from to_json.") from error
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError(f"{name} is not a report of this package. Open a file from to_json.")
    if data.get("format_version") != FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {data.get('format_version')!r}, and this release reads "
            f"version {FORMAT_VERSION}. Upgrade sklearn-grouptest."
        )
    try:
        sections = [
            _read(Section, one, nulls=[_read(NullDistribution, null) for null in one["nulls"]])
            for one in data["sections"]
        ]
        checklist = [_read(ChecklistItem, item) for item in data["checklist"]]
        loaded: Report = _read(Report, data, sections=sections, checklist=checklist)
        # Showing it reads every field, so that damage comes to light here and not later.
        repr(loaded), loaded.to_html(), loaded.to_json()
    except (LookupError, TypeError, ValueError, AttributeError, jinja2.TemplateError) as error:
        raise ValueError(
            f"{name} is damaged ({type(error).__name__}: {error}). Write the report again."
        ) from error
    return loaded


def _read(part: Any, data: dict[str, Any], **nested: Any) -> Any:
    """Fields that a later release has added are passed over."""
    return part(**{field.name: data[field.name] for field in fields(part)} | nested)


def _deliver(text: str, path: str | os.PathLike[str] | None) -> str | None:
    if path is None:
        return text
    write_whole(path, text)
    return None


def _paragraphs(heading: str, texts: list[str]) -> list[str]:
    body = "\n\n".join(textwrap.indent(textwrap.fill(text, 94), "  ") for text in texts)
    return [f"{heading}\n{body}"] if texts else []
