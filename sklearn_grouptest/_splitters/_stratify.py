"""Orders and exchanges of participants that spread the labels evenly."""

import numpy as np

from .._core.types import Array

_MAX_SWEEPS = 20


def stratified_positions(labels: Array, members: Array, keys: Array, block: int) -> Array:
    """Line up the members of each set by label, so that dealing them out stratifies.

    ``labels`` and ``members`` are (S, n). The j-th member of a set draws ``keys[j]``, in [0, 1),
    so a subset is lined up exactly as if it were the whole data. Non-members come last.
    """
    n = labels.shape[1]
    drawn = keys[np.cumsum(members, axis=1) - 1]
    ranked = np.where(members, labels, np.inf)
    order = np.lexsort((drawn, ranked))
    sets = np.arange(len(labels))[:, None]
    ranked = ranked[sets, order]
    alone = np.isfinite(ranked)
    alone[:, 1:] &= ranked[:, 1:] != ranked[:, :-1]
    alone[:, :-1] &= ranked[:, 1:] != ranked[:, :-1]
    if alone.any():
        # Distinct values have no ties to shuffle, so neighbours within a block trade places.
        new_run = ~alone | (np.arange(n) % block == 0)
        new_run[:, 1:] |= ~alone[:, :-1]
        order = order[sets, np.lexsort((drawn[sets, order], np.cumsum(new_run, axis=1)))]
    positions = np.empty_like(order)
    positions[sets, order] = np.arange(n)
    return positions


def balance(parts: Array, class_counts: Array) -> Array:
    """Swap participants between parts until no swap evens out the classes any further.

    ``parts`` (n,) is a first assignment, whose sizes are kept; ``class_counts`` is (n, n_classes).
    """
    parts = parts.copy()
    shares = class_counts / class_counts.sum(axis=0)
    excess = np.zeros((parts.max() + 1, shares.shape[1]))
    np.add.at(excess, parts, shares - 1 / len(parts))
    for _ in range(_MAX_SWEEPS):
        before = parts.copy()
        for i in range(len(parts)):
            gained = shares - shares[i]
            change = (gained * (excess[parts[i]] - excess[parts] + gained)).sum(axis=1)
            j = change.argmin()
            if change[j] < -1e-15:
                excess[parts[i]] += gained[j]
                excess[parts[j]] -= gained[j]
                parts[i], parts[j] = parts[j], parts[i]
        if np.array_equal(before, parts):
            break
    return parts
