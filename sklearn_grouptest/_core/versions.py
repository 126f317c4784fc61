"""The software that a result came from."""

import platform
import sys

from .._version import __version__

_MODULES = ("sklearn", "numpy", "scipy", "numba", "imblearn", "xgboost", "lightgbm", "optuna")
_PACKAGES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


def software_versions() -> dict[str, str]:
    """The versions of Python, of this package, and of the loaded libraries that compute."""
    versions = {"sklearn-grouptest": __version__, "Python": platform.python_version()}
    for module in _MODULES:
        if version := getattr(sys.modules.get(module), "__version__", None):
            versions[_PACKAGES.get(module, module)] = str(version)
    return versions
