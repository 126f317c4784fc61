"""Numba kernels that fit the same trees as scikit-learn's forest and boosting classifiers."""

import sys
from importlib import import_module
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from ..kernel import Shape, StandIn, Unsupported
from .settings import BOOSTING, FOREST, X86, checked_parameters
from .sizes import check_boosting_size, check_forest_size, check_no_early_stopping

_FUSED = "scikit-learn may round tied splits differently on this processor than on x86-64"


def stand_in(step: Any, shape: Shape) -> StandIn | None:
    """Return a faster equal of ``step``, or None if it is no tree ensemble that has a kernel.

    Raises Unsupported for settings and sizes at which the step's own ``fit`` should run.
    """
    if type(step) is RandomForestClassifier:
        parameters = checked_parameters(step, FOREST)
        if not X86:
            raise Unsupported(_FUSED)
        check_forest_size(parameters, shape.n_rows, shape.n_features, shape.n_classes)
        _require_numba()
        from .forest import Forest

        return Forest(parameters)
    if type(step) is HistGradientBoostingClassifier:
        parameters = checked_parameters(step, BOOSTING)
        # Clang fuses only within one expression, and boosting's gain is spread over several.
        if not X86 and sys.platform != "darwin":
            raise Unsupported(_FUSED)
        check_boosting_size(parameters, shape.n_rows, shape.n_features, shape.n_classes)
        check_no_early_stopping(parameters, shape.n_rows // 2)
        _require_numba()
        from .boosting import Boosting

        return Boosting(parameters)
    return None


def _require_numba() -> None:
    try:
        import numba
    except ImportError as error:
        raise Unsupported(
            f'the tree kernels need Numba ({error}); in the checkout, run pip install ".[fast]"'
        ) from error
    if getattr(numba.config, "DISABLE_JIT", False):
        raise Unsupported("NUMBA_DISABLE_JIT is set")
    try:
        import_module(".nodes", __name__)
    except RuntimeError as error:
        raise Unsupported(
            f"Numba has nowhere to keep compiled code ({error}); set NUMBA_CACHE_DIR"
        ) from error
