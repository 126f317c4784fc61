"""One plain-data summary per result, which feeds the terminal, notebooks and reports."""

from __future__ import annotations

import datetime
import html
import numbers
import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .types import Table
from .versions import software_versions

_MAX_PRINTED_ROWS = 20


def format_value(value: Any) -> str:
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return f"{value:.4g}"
    return "" if value is None else str(value)


def format_interval(interval: Any) -> str:
    low, high = interval
    return f"[{format_value(low)}, {format_value(high)}]"


def table_cells(table: Table) -> list[list[str]]:
    """The rows of a table as text."""
    return [[format_value(value) for value in row] for row in zip(*table.values(), strict=True)]


def portable(tables: dict[str, Table]) -> dict[str, Table]:
    """The tables, with ids and labels in a form that polars takes as well as pandas."""
    return {
        name: {column: _portable_column(values) for column, values in table.items()}
        for name, table in tables.items()
    }


def _portable_column(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype.kind != "O":
        coarse = values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] != "ns"
        return values.astype(f"{values.dtype.kind}8[us]") if coarse else values
    items = list(values)
    kinds = (str, bytes, numbers.Real | np.bool_, datetime.date, datetime.timedelta)
    if any(all(isinstance(item, kind | None) for item in items) for kind in kinds):
        return items
    # polars has no column for tuples or for values of mixed types.
    return [str(_python_value(item)) for item in items]


def _python_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_python_value, value))
    return value.item() if isinstance(value, np.number | np.str_) else value


@dataclass(frozen=True)
class Summary:
    """What a result says, in plain words.

    Reports are built from summaries and get shared, so a summary holds no participant, site or
    session id, no raw row and no timestamp.
    """

    title: str
    facts: dict[str, str]
    tables: dict[str, Table] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        width = max(map(len, self.facts), default=0)
        lines = [self.title]
        for name, text in self.facts.items():
            label = f"  {name:<{width}}  "
            lines += _wrap(text, label, " " * len(label))
        for name, table in self.tables.items():
            lines += ["", f"  {name}", *(f"  {line}".rstrip() for line in _text_table(table))]
        if self.notes:
            lines += ["", *(line for note in self.notes for line in _wrap(note, "  ", "  "))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        facts = "".join(
            f"<tr>{_tag('th', name)}{_tag('td', text)}</tr>" for name, text in self.facts.items()
        )
        parts = [_tag("h3", self.title), f'<table class="facts">{facts}</table>']
        for name, table in self.tables.items():
            rows = ["".join(_tag("th", column) for column in table)]
            rows += ["".join(_tag("td", cell) for cell in row) for row in table_cells(table)]
            body = "".join(f"<tr>{row}</tr>" for row in rows)
            parts.append(f'{_tag("h4", name)}<div class="columns"><table>{body}</table></div>')
        parts += [_tag("p", note) for note in self.notes]
        return f'<div class="grouptest-summary">{"".join(parts)}</div>'


class Result:
    """Base of results, which are declared ``@dataclass(frozen=True, repr=False, eq=False)``."""

    def __post_init__(self) -> None:
        # A report may be written elsewhere or later, and must name the software of the run.
        object.__setattr__(self, "_versions", software_versions())

    def summary(self) -> Summary:
        """Return the result in plain words, without ids."""
        raise NotImplementedError

    def tables(self) -> dict[str, Table]:
        """Return every table by name, as columns that pandas and polars take directly."""
        return portable(self.summary().tables)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _wrap(text: str, first: str, later: str) -> list[str]:
    return textwrap.wrap(
        text, 96, initial_indent=first, subsequent_indent=later, break_long_words=False
    )


def _tag(name: str, text: Any) -> str:
    return f"<{name}>{html.escape(str(text))}</{name}>"


def _text_table(table: Table) -> list[str]:
    body = table_cells(table)
    rows = [[str(column) for column in table], *body[:_MAX_PRINTED_ROWS]]
    widths = np.max([[len(cell) for cell in row] for row in rows], axis=0)
    lines = ["  ".join(map(str.ljust, row, widths)) for row in rows]
    if len(body) > _MAX_PRINTED_ROWS:
        lines.append(f"... {len(body) - _MAX_PRINTED_ROWS} more rows in .tables()")
    return lines
