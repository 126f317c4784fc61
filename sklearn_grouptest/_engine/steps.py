"""Reading a candidate as a list of steps."""

from collections.abc import Hashable
from typing import Any

import joblib
import numpy as np
from imblearn.pipeline import Pipeline as SamplerPipeline
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

_PLAIN_VALUES = str | int | float | np.generic | None


def flatten(estimator: Any) -> list[Any]:
    """The steps of a pipeline and of those within it. Anything else is one step."""
    if type(estimator) not in (Pipeline, SamplerPipeline) or is_customised(estimator):
        return [estimator]
    *head, last = (step for _, step in estimator.steps)
    head = [step for step in head if not _is_skipped(step)]
    samples = type(estimator) is SamplerPipeline
    # A pipeline that breaks its own rules stays whole, so that its own error appears.
    well_formed = not _is_skipped(last) and all(
        hasattr(step, "transform") != (samples and hasattr(step, "fit_resample")) for step in head
    )
    if not well_formed or estimator.transform_input:
        return [estimator]
    steps = [
        part for step in head for part in (flatten(step) if type(step) is Pipeline else [step])
    ]
    return steps + flatten(last)


def is_customised(step: Any) -> bool:
    """Whether ``set_output`` or callbacks make a step do more than its parameters say."""
    if getattr(step, "_sklearn_output_config", None) or getattr(step, "_skl_callbacks", None):
        return True
    return hasattr(step, "transform") and get_config()["transform_output"] != "default"


def ignores_containers(step: Any) -> bool:
    """Whether a step surely does the same with arrays as with frames and series."""
    if not type(step).__module__.startswith("sklearn.") or is_customised(step):
        return False
    if isinstance(step, FunctionTransformer):  # it may hand the frame on
        return False
    # Any other value could be a nested estimator, a function of a frame or a list of columns.
    return all(
        isinstance(value, _PLAIN_VALUES) or name in ("class_weight", "score_func", "feature_range")
        for name, value in step.get_params(deep=False).items()
    )


def identity(value: Any) -> Hashable:
    """A key that is equal for steps that are sure to do the same."""
    if isinstance(value, _PLAIN_VALUES):
        return type(value).__name__, repr(value)
    if isinstance(value, list | tuple):
        return type(value).__name__, *map(identity, value)
    if isinstance(value, dict):
        return "dict", *map(identity, value.items())
    if isinstance(value, slice) or (isinstance(value, np.ndarray) and value.dtype != object):
        return joblib.hash(value)
    if hasattr(value, "get_params") and not isinstance(value, type):
        output = getattr(value, "_sklearn_output_config", None)
        fitted = any(name.endswith("_") for name in getattr(value, "__dict__", ()))
        if not fitted:
            return id(type(value)), identity(value.get_params(deep=False)), identity(output)
    return id(value)


def _is_skipped(step: Any) -> bool:
    return step is None or isinstance(step, str)
