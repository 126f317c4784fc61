"""The parts of a report. They hold only plain data, and their fields are the JSON format."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.types import Table


@dataclass(frozen=True)
class NullDistribution:
    """The scores of a permutation test; ``frozen_scores`` is empty without a frozen null."""

    statistic: str
    observed: float
    scores: list[float]
    frozen_scores: list[float]


@dataclass(frozen=True)
class Section:
    """One result."""

    kind: str
    title: str
    facts: dict[str, str]
    tables: dict[str, Table]
    notes: list[str]
    values: dict[str, Any]
    nulls: list[NullDistribution]
    seed: int | None
    versions: dict[str, str]


@dataclass(frozen=True)
class ChecklistItem:
    """One point of the checklist; ``for_author`` is empty where nothing is left open."""

    number: int
    topic: str
    known: list[str]
    concerns: list[str]
    for_author: str

    @property
    def status(self) -> str:
        if self.concerns:
            return "concern"
        if not self.known:
            return "open"
        return "partly filled" if self.for_author else "filled"


def plain(value: Any) -> Any:
    """A copy made of JSON's types. Numbers that are not finite become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.astype(str).tolist() if value.dtype.kind in "mM" else value.tolist()
    if isinstance(value, dict):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
