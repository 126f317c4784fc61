"""Adjust the p-values of several cohorts or analyses."""

import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.checks import check_fraction, examples
from .._core.summary import Result, Summary
from .._core.types import Array
from .._stats.holm import holm


@dataclass(frozen=True, repr=False, eq=False)
class AdjustedPValues(Result):
    """The result of :func:`adjust_pvalues`.

    Indexing by name, iterating and ``numpy.asarray`` give the adjusted values.

    Attributes
    ----------
    names : tuple
        The keys that were given, or the positions.
    pvalues, adjusted : ndarray of shape (n_tests,)
        Before and after the adjustment, in the order given.
    alpha : float
        The family-wise level behind ``rejected``.
    """

    names: tuple[Any, ...]
    pvalues: Array
    adjusted: Array
    alpha: float

    @property
    def rejected(self) -> Array:
        """Which adjusted p-values are at most ``alpha``."""
        return self.adjusted <= self.alpha * (1 + 1e-12)

    def __getitem__(self, name: Any) -> float:
        return float(dict(zip(self.names, self.adjusted, strict=True))[name])

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[float]:
        return iter(self.adjusted.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.adjusted, dtype=dtype)

    def summary(self) -> Summary:
        table = {
            "test": [str(name) for name in self.names],
            "pvalue": self.pvalues,
            "adjusted": self.adjusted,
            "rejected": self.rejected,
        }
        facts = {"Rejected": f"{self.rejected.sum()} of {len(self)} at level {self.alpha:g}"}
        return Summary("Holm-adjusted p-values", facts, {"tests": table})


def adjust_pvalues(pvalues: Any, *, alpha: float = 0.05) -> AdjustedPValues:
    """Adjust p-values by Holm's method.

    The chance of any false rejection stays at most ``alpha``, however the tests depend on each
    other, provided that every test that was run is included.

    Parameters
    ----------
    pvalues : sequence, dict or Series
        Numbers, fitted tests (with ``pvalue_``) or results (with ``pvalue``).
    alpha : float, default=0.05
        The family-wise level.

    Returns
    -------
    AdjustedPValues

    Examples
    --------
    >>> from sklearn_grouptest import adjust_pvalues
    >>> result = adjust_pvalues({"actigraphy": 0.005, "smartphone": 0.1724})
    >>> result["actigraphy"], result["smartphone"]
    (0.01, 0.1724)
    """
    check_fraction("alpha", alpha)
    if isinstance(pvalues, str) or not np.iterable(pvalues):
        raise ValueError(f"pvalues must be a list or dict of p-values or tests, not {pvalues!r}.")
    items = list(pvalues.items() if hasattr(pvalues, "items") else enumerate(pvalues))
    if not items:
        raise ValueError("pvalues is empty. Pass the p-value of every test that was run.")
    values = np.array([_pvalue_of(name, test) for name, test in items])
    invalid = ~((values >= 0) & (values <= 1))
    if invalid.any():
        raise ValueError(
            f"p-values lie between 0 and 1, but pvalues holds {examples(values[invalid])}. "
            "Count a test that gave no number as 1."
        )
    return AdjustedPValues(tuple(name for name, _ in items), values, holm(values), alpha)


def _pvalue_of(name: Any, test: Any) -> float:
    value = getattr(test, "pvalue_", getattr(test, "pvalue", test))
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(
            f"pvalues[{name!r}] is a {type(test).__name__} without a single p-value. "
            "Pass a number or a test that has been fitted."
        )
    return float(value)
