"""A module imports only from its own folder or from a layer above it."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "sklearn_grouptest"
LAYERS = [
    {"_version", "exceptions"},
    {"_core"},
    {"_stats"},
    {"_splitters", "_schemes", "metrics", "datasets"},
    {"_engine"},
    {"_nested_cv"},
    {"_inference", "_audit"},
    {"_report", "plotting"},
    {"results"},
    {"__init__", "__main__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
SOURCES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def imported(source):
    package = ".".join([PACKAGE.name, *source.parts[:-1]])
    for node in ast.walk(ast.parse((PACKAGE / source).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("source", SOURCES, ids=str)
def test_imports_point_upwards_and_use_no_private_scikit_learn(source):
    own = Path(source.parts[0]).stem
    for name in imported(source):
        top, *rest = name.split(".")
        if top == PACKAGE.name and rest[0] != own:
            assert DEPTH[rest[0]] < DEPTH[own], name
        if top == "sklearn" and source.name != "sklearn_private.py":
            assert not any(
                part[0] == "_" and part not in ("_safe_indexing", "__version__") for part in rest
            ), name


def test_importing_loads_neither_matplotlib_nor_numba():
    code = "import sys, sklearn_grouptest; print({'matplotlib', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
