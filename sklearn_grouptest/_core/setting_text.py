"""Estimators and their settings as text that may be shared.

``repr`` will not do: a setting can hold rows, splits or ids, and any object can print them.
"""

import functools
import inspect
import numbers
import re
from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

_LIBRARIES = {"sklearn", "sklearn_grouptest", "imblearn", "xgboost", "lightgbm", "catboost"}
# The collections that are known to hold tuning values, and not data.
_LISTED = {
    *("hidden_layer_sizes", "alphas", "Cs", "l1_ratios", "priors", "class_weight"),
    *("feature_range", "quantile_range", "ngram_range", "sampling_strategy"),
}
_PARTS = {"steps", "transformers", "transformer_list", "estimators"}
_MAX_LISTED = 12


def describe_setting(value: Any, name: str = "") -> str:
    """Numbers, options and estimators in full; of anything else, only the kind and size."""
    name = name.rpartition("__")[2]
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, numbers.Number | str | None):
        return repr(value)
    if isinstance(value, functools.partial):
        return f"partial({describe_setting(value.func)})"
    if inspect.isclass(value) or inspect.isroutine(value):
        return str(getattr(value, "__name__", "<function>"))
    if hasattr(value, "get_params") or hasattr(value, "get_n_splits"):
        return _describe_object(value)
    if name in _PARTS and isinstance(value, list | tuple):
        parts = (part[1] if isinstance(part, list | tuple) else part for part in value)
        return f"[{', '.join(map(describe_setting, parts))}]"
    if name in ("param_grid", "param_distributions", "search_spaces"):
        grids = value if isinstance(value, list | tuple) else [value]
        if all(isinstance(grid, Mapping) for grid in grids):
            return " or ".join(map(_describe_grid, grids))
    if isinstance(value, Sized) and getattr(value, "ndim", 1) == 1:
        listable = isinstance(value, Mapping | list | tuple | np.ndarray)
        if name not in _LISTED or not listable or len(value) > _MAX_LISTED:
            return f"<{len(value)} values>"
        if isinstance(value, Mapping):
            pairs = (f"{describe_setting(k)}: {describe_setting(v)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        return _describe_choices(value, "", "()" if isinstance(value, tuple) else "[]")
    if type(value).__module__.startswith("scipy.stats") and hasattr(value, "dist"):
        arguments = [*map(describe_setting, value.args), *_assignments(value.kwds)]
        return f"{value.dist.name}({', '.join(arguments)})"
    if type(value).__name__ in ("ParticipantScorer", "FloatDistribution", "IntDistribution"):
        return repr(value)
    return f"<{type(value).__name__}>"


def describe_params(params: Mapping[str, Any]) -> str:
    """One candidate of a search."""
    pairs = (f"{name!r}: {describe_setting(value, name)}" for name, value in params.items())
    return f"{{{', '.join(pairs)}}}"


def describe_choice(value: Any, name: str) -> str:
    """A chosen value for a table, where text needs no quotes."""
    return str(value) if isinstance(value, str) else describe_setting(value, name)


def tell_apart(texts: Sequence[str], values: Sequence[Any]) -> list[str]:
    """Number the values that differ although their texts, which withhold something, are alike."""
    variants: dict[str, dict[str, int]] = {text: {} for text in texts}
    found = []
    for text, value in zip(texts, values, strict=True):
        identity = (
            re.sub(r" at 0x\w+", "", repr(value)) if "<" in text or "partial(" in text else ""
        )
        found.append(variants[text].setdefault(identity, len(variants[text]) + 1))
    return [
        f"{text} (variant {number})" if len(variants[text]) > 1 else text
        for text, number in zip(texts, found, strict=True)
    ]


def _describe_object(node: Any) -> str:
    known = type(node).__module__.partition(".")[0] in _LIBRARIES
    signature = inspect.signature(type(node).__init__).parameters
    if hasattr(node, "get_params"):
        params = node.get_params(deep=False)
    elif not known:  # the arguments of a user's splitter say who is held out
        return type(node).__name__
    else:  # repeated splitters keep some of their arguments apart
        held = vars(node) | getattr(node, "cvargs", {})
        params = {name: held[name] for name in signature if name in held}
    shown = []
    for name, value in params.items():
        default = signature[name].default if name in signature else None
        if name == "n_jobs" or _is_default(value, default):
            continue
        # In a user's own class, text may well name a reference site or participant.
        text = "<text>" if isinstance(value, str) and not known else describe_setting(value, name)
        shown.append(f"{name}={text}")
    return f"{type(node).__name__}({', '.join(shown)})"


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(value, numbers.Real) and isinstance(default, numbers.Real):
        return bool(value == default or (value != value and default != default))
    if isinstance(value, str | tuple):
        return type(value) is type(default) and repr(value) == repr(default)
    return value is default


def _describe_grid(grid: Mapping[str, Any]) -> str:
    def choices(values: Any, name: str) -> str:
        values = getattr(values, "choices", values)  # Optuna's categorical distribution
        listed = isinstance(values, list | tuple | range | np.ndarray)
        return _describe_choices(values, name, "[]") if listed else describe_setting(values)

    return f"{{{', '.join(f'{name!r}: {choices(grid[name], name)}' for name in grid)}}}"


def _describe_choices(values: Any, name: str, brackets: str) -> str:
    shown = [describe_setting(value, name) for value in values[:_MAX_LISTED]]
    if len(values) > _MAX_LISTED:
        shown.append(f"and {len(values) - _MAX_LISTED} more")
    return f"{brackets[0]}{', '.join(shown)}{brackets[1]}"


def _assignments(params: Mapping[str, Any]) -> list[str]:
    return [f"{name}={describe_setting(value)}" for name, value in params.items()]
