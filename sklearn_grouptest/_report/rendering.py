"""A report as HTML."""

from functools import cache
from typing import Any

import jinja2

from .._core.summary import format_value
from .._core.types import Table
from .null_plot import null_plot


def render(template: str, report: Any) -> str:
    return _environment().get_template(template).render(report=report)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__.rpartition(".")[0], "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"value": format_value, "rows": _rows, "null_plot": null_plot}
    environment.tests["numeric"] = _is_numeric
    return environment


def _rows(table: Table) -> list[tuple[Any, ...]]:
    return list(zip(*table.values(), strict=True))


def _is_numeric(column: list[Any]) -> bool:
    return not any(isinstance(value, str | bool) for value in column)
