"""Rows that were copied, exactly or nearly, from one participant to another."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.metrics.pairwise import euclidean_distances

from ..._core.index import Index
from ..._core.types import Array, Table
from .columns import Column
from .findings import Finding

# How many pairs in the whole table may coincide by chance.
_CHANCE = 0.01
# The largest root-mean-square difference of near duplicates, in robust standard deviations.
_TOLERANCE = 0.05
# A value held by more than this share of the rows says little about where a row came from.
_COMMON = 0.05
_PROJECTED_DIMENSIONS = 8
_NEIGHBOURS = 8
_REFERENCE_ROWS = 1000
_REFERENCE_RANK = 5
_CHUNK_CELLS = 2_000_000


def identical_rows(columns: list[Column]) -> Index:
    """Rows with the same values form one unit."""
    rng = np.random.default_rng(0)
    keys = np.zeros(len(columns[0].codes), dtype=np.uint64)
    for column in columns:
        # Tabulation hashing: two different rows collide with probability 2**-64.
        keys ^= rng.integers(2**64, size=column.codes.max() + 1, dtype=np.uint64)[column.codes]
    return Index(*np.unique(keys, return_inverse=True))


def exact_duplicates(columns: list[Column], copies: Index, people: Index) -> Finding | None:
    first = copies.first_rows[copies.codes]
    rows = np.flatnonzero(people.codes != people.codes[first])
    n = len(first)
    # Coarse features coincide by chance: expect as many such pairs as independent columns give.
    log_pairs = np.full(len(rows), 2 * np.log(n))
    for column in columns:
        others = np.bincount(column.codes)[column.codes[rows]] - 1
        log_pairs += np.where(column.missing[rows], 0, np.log(others / (n - 1)))
    rows = rows[log_pairs < np.log(_CHANCE)]
    if not len(rows):
        return None
    return Finding(
        "duplicate_rows",
        "error",
        f"{_describe(rows, first[rows], people)} identical to a row of another participant. Look "
        "for one person under two ids, a faulty merge, or a filler such as an unworn device.",
        _pairs(rows, first[rows], people),
    )


def near_duplicates(columns: list[Column], copies: Index, people: Index) -> Finding | None:
    """Find pairs that are close, and far closer than the density of rows around them explains."""
    rows = np.sort(copies.first_rows)
    numeric = [c for c in columns if c.values is not None and len(np.unique(c.codes)) > 2]
    if len(numeric) < 3 or len(rows) <= _REFERENCE_RANK:
        return None
    points = np.column_stack([_standardize(column)[rows] for column in numeric])
    owners = people.codes[rows]
    rng = np.random.default_rng(0)
    reference = rng.permutation(len(rows))[:_REFERENCE_ROWS]

    a, b = _close_pairs(points, owners, rng)
    gap = np.linalg.norm(points[a] - points[b], axis=1)
    close = gap <= _TOLERANCE * np.sqrt(len(numeric))
    a, b, gap = a[close], b[close], gap[close]
    if not len(a):
        return None

    # Chance falls with the power of the number of directions in which the rows were free to differ.
    sample = np.clip(points[reference], -5, 5)
    spreads = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False) / np.sqrt(len(sample))
    free = sum(_is_uncommon(column)[rows[a]].astype(int) for column in numeric)
    dimensions = np.minimum(free, min(np.sum(spreads > 4 * _TOLERANCE), _PROJECTED_DIMENSIONS))
    radius = _radius_of_others(points, owners, reference, a, b)
    pairs_in_radius = len(rows) ** 2 * _REFERENCE_RANK / len(reference)
    unlikely = pairs_in_radius * gap**dimensions < _CHANCE * radius**dimensions
    found = unlikely & (dimensions >= 3)
    if not found.any():
        return None
    later, earlier = rows[a[found]], rows[b[found]]
    return Finding(
        "near_duplicate_rows",
        "warning",
        f"{_describe(later, earlier, people)} almost identical to a row of another participant. "
        "Rounded, re-exported or augmented copies must share the id of their source.",
        {**_pairs(later, earlier, people), "distance": gap[found] / np.sqrt(len(numeric))},
    )


def _standardize(column: Column) -> Array:
    assert column.values is not None
    present = column.values[~column.missing]
    low, middle, high = np.percentile(present, [16, 50, 84])
    spread = max((high - low) / 2, np.mean(np.abs(present - middle)) / 10)
    return np.nan_to_num((column.values - middle) / spread)


def _is_uncommon(column: Column) -> Array:
    counts = np.bincount(column.codes)[column.codes]
    return (counts <= max(2, _COMMON * len(counts))) & ~column.missing


def _close_pairs(points: Array, owners: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Pair rows with their nearest row of another participant, in a small random projection."""
    n, width = points.shape
    basis = np.linalg.qr(rng.normal(size=(width, min(width, _PROJECTED_DIMENSIONS))))[0]
    projected = points @ basis
    tree = KDTree(projected)
    reach = 1.5 * _TOLERANCE * np.sqrt(basis.shape[1])
    # Asking in the tree's own order keeps its nodes in the cache.
    asked = tree.indices
    near = tree.query(projected[asked], _NEIGHBOURS, eps=0.5, distance_upper_bound=1.5 * reach)[1]
    other = (near < n) & (owners[near % n] != owners[asked, None])
    has = other.any(axis=1)
    a, b = asked[has], near[has, other[has].argmax(axis=1)]
    return np.divmod(np.unique(np.maximum(a, b) * n + np.minimum(a, b)), n)


def _radius_of_others(points: Array, owners: Array, reference: Array, a: Array, b: Array) -> Array:
    """How far around ``a`` one must look to meet a few reference rows of third participants."""
    radii = []
    step = _CHUNK_CELLS // len(reference)
    for start in range(0, len(a), step):
        left, right = a[start : start + step], b[start : start + step]
        squares = euclidean_distances(points[left], points[reference], squared=True)
        for side in (left, right):
            squares[owners[side, None] == owners[reference]] = np.inf
        radii.append(np.partition(squares, _REFERENCE_RANK - 1)[:, _REFERENCE_RANK - 1] ** 0.5)
    # Without third participants, two typical rows are about one standard deviation apart.
    return np.nan_to_num(np.concatenate(radii), posinf=np.sqrt(points.shape[1]))


def _describe(rows: Array, partners: Array, people: Index) -> str:
    involved = len(np.union1d(people.codes[rows], people.codes[partners]))
    count = len(np.unique(rows))
    return f"Among {involved} participants, {count} {'row is' if count == 1 else 'rows are'}"


def _pairs(rows: Array, partners: Array, people: Index) -> Table:
    return {
        "row": rows,
        "participant": people.ids[people.codes[rows]],
        "other_row": partners,
        "other_participant": people.ids[people.codes[partners]],
    }
