import re
import runpy
import textwrap
from pathlib import Path

README = (Path(__file__).parents[1] / "README.rst").read_text(encoding="utf-8")


def test_the_example_prints_what_the_readme_says(capsys):
    (code,) = re.findall(r"code-block:: python\n\n((?:    .*\n|\n)+)", README)
    (shown,) = re.findall(r"code-block:: text\n\n((?:    .*\n|\n)+)", README)
    exec(textwrap.dedent(code), {})
    printed = capsys.readouterr().out
    for line in shown.splitlines():
        assert " ".join(line.split()).removesuffix(" ...") in " ".join(printed.split())
    runpy.run_module("sklearn_grouptest", run_name="__main__")
    assert capsys.readouterr().out == printed
