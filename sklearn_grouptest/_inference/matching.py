"""Optimal matching of the two classes on covariates."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .._core.checks import check_aligned, encode, encode_groups, examples
from .._core.index import Index
from .._core.summary import Result, Summary, format_value, portable
from .._core.types import Array, Table
from .._stats.confusion import ratio

_IMBALANCE = 0.1  # the usual limit on a standardized mean difference


@dataclass(frozen=True, repr=False, eq=False)
class Matching(Result):
    """The result of :func:`match_participants`.

    Attributes
    ----------
    mask : ndarray of bool, shape (n_rows,)
        The rows of matched participants.
    blocks : ndarray of int, shape (mask.sum(),)
        The pair of each kept row, for ``blocks=``.
    pairs : ndarray of shape (n_pairs, 2)
        Participant ids; the columns follow ``classes``.
    distances : ndarray of shape (n_pairs,)
        The distance within each pair, in the units of ``caliper``.
    unmatched : ndarray
        The ids of the participants left out.
    classes : ndarray of shape (2,)
        The sorted labels.
    balance : dict of columns
        For each covariate, the second class's mean minus the first's, ``before`` and ``after``
        matching, in pooled standard deviations of the whole cohort.
    """

    mask: Array
    blocks: Array
    pairs: Array
    distances: Array
    unmatched: Array
    classes: Array
    balance: Table

    def summary(self) -> Summary:
        facts = {
            "Pairs": str(len(self.pairs)),
            "Participants left out": str(len(self.unmatched)),
            "Rows kept": f"{self.mask.sum()} of {len(self.mask)}",
            "Mean distance": format_value(self.distances.mean()),
            "Largest distance": format_value(self.distances.max()),
        }
        notes = ["Test the subset within its pairs: pass blocks= to the permutation test."]
        if np.any(np.abs(self.balance["after"]) > _IMBALANCE):
            notes.append(
                f"The classes still differ by more than {_IMBALANCE} standard deviations, so the "
                "covariate may still explain a result. A smaller caliper= drops the worst pairs."
            )
        tables = {"standardized differences": self.balance}
        return Summary("Matched participants", facts, tables, tuple(notes))

    def tables(self) -> dict[str, Table]:
        participants = {
            "participant": self.pairs.ravel(),
            "label": np.tile(self.classes, len(self.pairs)),
            "block": np.repeat(np.arange(len(self.pairs)), 2),
            "distance": np.repeat(self.distances, 2),
        }
        return portable({**super().tables(), "participants": participants})


def match_participants(
    covariates: Any, y: Any, *, groups: Any, caliper: float | None = None, exact: Any = None
) -> Matching:
    """Pair participants of opposite classes who are alike in covariates.

    It makes as many pairs as ``caliper`` and ``exact`` allow, and among such pairings takes one
    with the least total distance. Nobody is used twice.

    Parameters
    ----------
    covariates : array-like of shape (n_rows,) or (n_rows, n_covariates)
        Numbers that are constant within each participant. With one covariate the distance is the
        absolute difference; with several it is Euclidean, each in its standard deviations.
    y : array-like of shape (n_rows,)
        Two classes, one label per participant.
    groups : array-like of shape (n_rows,)
        The participant of each row.
    caliper : float, optional
        The largest distance allowed within a pair.
    exact : array-like of shape (n_rows,), optional
        A category, such as sex or site, that both members of a pair must share.

    Returns
    -------
    Matching
        Use it as ``test.fit(X[m.mask], y[m.mask], groups=groups[m.mask], blocks=m.blocks)``.

    Examples
    --------
    >>> from sklearn_grouptest import match_participants
    >>> age, y = [30, 61, 33, 45, 60], [1, 1, 0, 0, 0]
    >>> matching = match_participants(age, y, groups=list("abcde"))
    >>> matching.pairs.tolist(), matching.blocks.tolist()
    ([['c', 'a'], ['e', 'b']], [0, 1, 0, 1])
    """
    check_aligned(covariates=covariates, y=y, groups=groups, exact=exact)
    if caliper is not None and not (isinstance(caliper, numbers.Real) and float(caliper) >= 0):
        raise ValueError(f"caliper must be None or a distance of at least 0, not {caliper!r}.")
    people, classes = encode_groups(groups), encode(y, "y")
    if len(classes) != 2:
        raise ValueError(
            f"Matching pairs two classes, but y has {len(classes)}: {examples(classes.ids)}. "
            "Keep the rows of the two classes that you compare."
        )
    labels = _per_participant(classes.codes, people, "y")
    names, values = _read_covariates(covariates, people)
    first, second = np.flatnonzero(labels == 0), np.flatnonzero(labels == 1)

    spread = values.std(axis=0, ddof=1)
    scaled = values if len(names) == 1 else values / np.where(spread > 0, spread, 1)
    distance = cdist(scaled[first], scaled[second])
    # The slack keeps a difference such as 0.4 - 0.1 inside a caliper of 0.3.
    allowed = distance <= (np.inf if caliper is None else caliper * (1 + 1e-9))
    if exact is not None:
        category = _per_participant(encode(exact, "exact").codes, people, "exact")
        allowed &= category[first, None] == category[second]
    if not allowed.any():
        raise ValueError(
            f"No two participants of opposite classes can be paired with caliper={caliper!r}"
            f"{'' if exact is None else ' and the same value of exact'}; the closest are "
            f"{distance.min():.4g} apart. Widen the caliper or merge categories of exact."
        )
    left, right = _assign(distance, allowed)

    pairs = np.column_stack([first[left], second[right]])
    block = np.full(len(people), -1)
    block[pairs] = np.arange(len(pairs))[:, None]
    row_blocks = block[people.codes]
    return Matching(
        mask=row_blocks >= 0,
        blocks=row_blocks[row_blocks >= 0],
        pairs=people.ids[pairs],
        distances=distance[left, right],
        unmatched=people.ids[block < 0],
        classes=classes.ids,
        balance={"covariate": names, **_balance(values, first, second, pairs)},
    )


def _assign(distance: Array, allowed: Array) -> tuple[Array, Array]:
    cost = distance / (distance[allowed].max() or 1)
    # On a line many pairings tie in total distance; the square prefers the most even one.
    cost = np.where(allowed, cost + 1e-9 * cost**2, 2 * min(distance.shape))
    left, right = linear_sum_assignment(cost)
    kept = allowed[left, right]
    return left[kept], right[kept]


def _balance(values: Array, first: Array, second: Array, pairs: Array) -> Table:
    variances = [values[side].var(axis=0, ddof=int(len(side) > 1)) for side in (first, second)]
    spread = np.sqrt(np.mean(variances, axis=0))
    return {
        when: ratio(values[b].mean(axis=0) - values[a].mean(axis=0), spread)
        for when, (a, b) in {"before": (first, second), "after": (pairs[:, 0], pairs[:, 1])}.items()
    }


def _per_participant(values: Array, people: Index, name: str) -> Array:
    varying = people.varying(values)
    if len(varying):
        raise ValueError(
            f"{name} varies within participants {examples(people.ids[varying])}. Matching needs "
            "one value per participant, such as the first or the mean, repeated on their rows."
        )
    return values[people.first_rows]


def _read_covariates(covariates: Any, people: Index) -> tuple[list[str], Array]:
    try:
        table = np.asarray(covariates, dtype=float).reshape(len(people.codes), -1)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"covariates must be numbers without gaps ({error}). Pass a category as exact=."
        ) from error
    missing = np.unique(people.codes[~np.isfinite(table).all(axis=1)])
    if len(missing):
        raise ValueError(
            f"covariates are missing or infinite for participants {examples(people.ids[missing])}. "
            "Fill them in or drop those participants."
        )
    unnamed = [getattr(covariates, "name", None) or f"x{j}" for j in range(table.shape[1])]
    names = [str(name) for name in getattr(covariates, "columns", unnamed)]
    columns = [
        _per_participant(column, people, f"The covariate {name!r}")
        for name, column in zip(names, table.T, strict=True)
    ]
    return names, np.column_stack(columns)
