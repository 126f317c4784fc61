"""Features, sites and recording lengths that stand in for the label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from ..._core.checks import examples
from ..._core.index import Index
from ..._core.types import Array
from .columns import Column
from .findings import Finding

# The AUROC, or absolute rank correlation, from which one feature is too good to be true.
_GIVEAWAY = 0.98
_MAX_GIVEAWAY_PVALUE = 0.05


@dataclass(frozen=True, eq=False)
class Outcome:
    """The label of each unit: a participant, or a row where labels vary within participants."""

    units: Index
    #: (n_units,) indexes into the sorted distinct labels
    codes: Array
    categorical: bool

    @cached_property
    def n_levels(self) -> int:
        return int(self.codes.max()) + 1


def giveaway_features(columns: list[Column], outcome: Outcome) -> Finding | None:
    found = []
    for column in columns:
        for through, (strength, pvalue) in _routes(column, outcome).items():
            if strength >= _GIVEAWAY and pvalue * len(columns) <= _MAX_GIVEAWAY_PVALUE:
                found.append((column.name, through, strength))
                break
    if not found:
        return None
    names, routes, strengths = map(list, zip(*found, strict=True))
    return Finding(
        "giveaway_features",
        "warning",
        f"The label, or one of its classes, can be read almost perfectly from {examples(names)} "
        "alone. Drop a feature that defines the label or was recorded because of it.",
        {"feature": names, "through": routes, "strength": strengths},
    )


def site_confounding(sites: Index, outcome: Outcome, alpha: float) -> Finding | None:
    site = _commonest(sites.codes, outcome.units)
    if outcome.categorical:
        pvalue = _table_pvalue(site, outcome.codes)
    else:
        pvalue = _ranks_by_level_pvalue(outcome.codes, site)
    if not pvalue <= alpha:
        return None
    return Finding(
        "label_and_site",
        "warning",
        f"The label depends on the site (p = {pvalue:.2g}), so a model can score by recognizing "
        "the site. Give the permutation test blocks=sites.",
        {"site": sites.ids, "participants": np.bincount(site, minlength=len(sites))},
    )


def size_confounding(outcome: Outcome, alpha: float) -> Finding | None:
    sizes = outcome.units.sizes
    if outcome.categorical:
        pvalue = _ranks_by_level_pvalue(sizes, outcome.codes)
    else:
        pvalue = _rank_correlation(sizes, outcome.codes)[1]
    if not pvalue <= alpha:
        return None
    return Finding(
        "label_and_row_count",
        "warning",
        f"The label depends on a participant's number of rows (p = {pvalue:.2g}), so anything that "
        "tracks the length of a recording predicts it. Repeat the test on a cohort from "
        "match_participants.",
        {"participant": outcome.units.ids, "rows": sizes},
    )


def _routes(column: Column, outcome: Outcome) -> dict[str, tuple[float, float]]:
    """The strength and p-value of each way in which a column may tell the label."""
    units, routes = outcome.units, {}
    gaps = np.bincount(units.codes, column.missing)
    if column.values is not None:
        seen = gaps < units.sizes
        totals = np.bincount(units.codes, np.nan_to_num(column.values))
        means = totals[seen] / (units.sizes - gaps)[seen]
        # Rounding in a sum must not rank equal values by their number of rows.
        first = column.values[units.first_rows][seen]
        means = np.where(np.isclose(means, first, rtol=1e-12, atol=0), first, means)
        routes["values"] = _separation(means, outcome.codes[seen], outcome.categorical)
    if gaps.any():
        routes["gaps"] = _separation(gaps / units.sizes, outcome.codes, outcome.categorical)
    if outcome.categorical and column.codes.max() <= len(units) / 3:
        labels = outcome.codes[units.codes]
        cells = np.unique(column.codes * outcome.n_levels + labels)
        if len(cells) == len(np.unique(column.codes)):
            level = _commonest(column.codes, units)
            routes["categories"] = (1.0, _table_pvalue(level, outcome.codes))
    return routes


def _separation(values: Array, labels: Array, categorical: bool) -> tuple[float, float]:
    """How well one class stands apart (AUROC), or the absolute rank correlation; and its p."""
    if not categorical:
        return _rank_correlation(values, labels)
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return 0.0, 1.0
    wins = np.bincount(labels, stats.rankdata(values)) - counts * (counts + 1) / 2
    areas = 0.5 + np.abs(wins / (counts * (len(values) - counts)) - 0.5)
    classes = np.flatnonzero(areas >= _GIVEAWAY)
    if not len(classes):
        return float(areas.max()), 1.0
    pvalues = [_mann_whitney(values[labels == c], values[labels != c]) for c in classes]
    tries = len(counts) if len(counts) > 2 else 1
    return float(areas[classes[np.argmin(pvalues)]]), min(pvalues) * tries


def _mann_whitney(a: Array, b: Array) -> float:
    untied = len(np.union1d(a, b)) == len(a) + len(b)
    method = "exact" if untied and len(a) + len(b) <= 50 else "asymptotic"
    return float(stats.mannwhitneyu(a, b, method=method).pvalue)


def _rank_correlation(a: Array, b: Array) -> tuple[float, float]:
    if len(a) < 6 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return 0.0, 1.0
    correlation, pvalue = stats.spearmanr(a, b)
    return abs(float(correlation)), float(pvalue)


def _ranks_by_level_pvalue(values: Array, levels: Array) -> float:
    if np.ptp(values) == 0 or np.ptp(levels) == 0:
        return 1.0
    return float(stats.kruskal(*(values[levels == level] for level in np.unique(levels))).pvalue)


def _table_pvalue(a: Array, b: Array) -> float:
    table = stats.contingency.crosstab(a, b).count
    test = stats.fisher_exact if table.shape == (2, 2) else stats.chi2_contingency
    return float(test(table).pvalue)


def _commonest(codes: Array, units: Index) -> Array:
    """The most frequent code within each unit."""
    width = codes.max() + 1
    cells, counts = np.unique(units.codes * width + codes, return_counts=True)
    unit, code = np.divmod(cells[np.lexsort((-counts, cells // width))], width)
    return code[np.unique(unit, return_index=True)[1]]
