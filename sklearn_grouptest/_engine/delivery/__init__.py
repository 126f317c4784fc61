"""Bring groups to every inner split and scorer of an unchanged estimator.

Each part of the estimator is fitted by its own ``fit``. Just before, its ``cv`` is turned into
splits of the rows that it really receives (``fitting``), and those of its children that need
groups are intercepted (``hooks``) and told how to recognise their rows (``rows``).
"""

from .fit_params import check_fit_params, fit_params_for
from .fitting import fit_with_groups
from .inspection import inspect
from .needs import needs_groups
from .settings import seeded, single_threaded
from .tree import is_search

__all__ = [
    "check_fit_params",
    "fit_params_for",
    "fit_with_groups",
    "inspect",
    "is_search",
    "needs_groups",
    "seeded",
    "single_threaded",
]
