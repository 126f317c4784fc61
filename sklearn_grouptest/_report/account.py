"""What one result adds to a report, beyond its summary."""

from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

from .._core.types import Table
from .parts import NullDistribution


@dataclass
class Account:
    """Sentences and figures about one result. Checklist topics are the keys of ``TOPICS``."""

    #: The sentences of its methods paragraph.
    methods: list[str] = field(default_factory=list)
    #: What it does not show.
    limits: list[str] = field(default_factory=list)
    #: What it tells us, by checklist topic.
    answers: dict[str, str] = field(default_factory=dict)
    #: What a reviewer would question, as (checklist topic, sentence).
    concerns: list[tuple[str, str]] = field(default_factory=list)
    #: Facts to show after those of the summary.
    facts: dict[str, str] = field(default_factory=dict)
    #: Tables that take the place of the summary's, by name; None removes one.
    tables: dict[str, Table | None] = field(default_factory=dict)
    #: Its figures, unrounded, for programs.
    values: dict[str, Any] = field(default_factory=dict)
    nulls: list[NullDistribution] = field(default_factory=list)
    #: Columns of the table "participants" that stay out even under a key.
    withheld: tuple[str, ...] = ()
    #: The ids that it knows, which must appear in no text, and its class labels, which may.
    ids: list[Any] = field(default_factory=list)
    classes: list[Any] = field(default_factory=list)


@singledispatch
def account(result: Any) -> Account:
    """Results that are no method of their own, such as an engine report, add only a summary."""
    return Account()


def attributes(result: Any, *names: str) -> dict[str, Any]:
    """Values by attribute name, without the trailing underscore of fitted attributes."""
    return {name.rstrip("_"): getattr(result, name) for name in names}


def percent(level: float) -> str:
    return f"{100 * level:g}%"
