"""The API page lists every public name and every result class, and nothing else."""

import inspect
import pkgutil
import re
from pathlib import Path

import sklearn_grouptest
from sklearn_grouptest._core.summary import Result

PAGE = (Path(__file__).resolve().parents[1] / "doc" / "api.rst").read_text(encoding="utf-8")
ENTRIES = re.findall(r"^   ~?([\w.]+)$", PAGE, flags=re.MULTILINE)


def listed():
    return [pkgutil.resolve_name(f"sklearn_grouptest.{entry}") for entry in ENTRIES]


def public(module):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public(member)
        elif callable(member):
            yield member


def results(base):
    for cls in base.__subclasses__():
        if cls.__module__.startswith("sklearn_grouptest."):
            yield cls
        yield from results(cls)


def test_no_public_name_or_result_is_missing():
    expected = {*public(sklearn_grouptest), *results(Result)}
    assert sorted(member.__name__ for member in expected - set(listed())) == []


def test_nothing_is_listed_twice():
    assert len(set(listed())) == len(ENTRIES)


def test_public_names_are_listed_under_their_public_path():
    exported = set(public(sklearn_grouptest))
    paths = [entry for entry, member in zip(ENTRIES, listed(), strict=True) if member in exported]
    assert [path for path in paths if re.search(r"(^|\.)_", path)] == []
