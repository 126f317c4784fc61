"""The stored forms of a report: JSON, and the page in a browser."""

import html
import json
import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV

import sklearn_grouptest as gt

# Written by the first release. It must go on opening as it is, so never write it again.
STORED = Path(__file__).parent / "data" / "report_v1.json"
MARKUP = "</td><script>alert(1)</script><img src=x>"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")


@pytest.fixture
def small():
    return gt.report(gt.adjust_pvalues({"Größe": 0.01, "\udcff": 0.2}))


def test_a_stored_version_1_report_opens_whole():
    stored, loaded = json.loads(STORED.read_text()), gt.load_report(STORED)
    assert stored["format_version"] == 1
    assert json.loads(loaded.to_json()) == stored
    page = html.unescape(loaded.to_html())
    texts = [stored["title"], *stored["methods"], *stored["limits"]]
    for section in stored["sections"]:
        texts += [section["title"], *section["facts"].values(), *section["notes"]]
        texts += [
            *section["versions"].values(),
            *(c for t in section["tables"].values() for c in t),
        ]
    for item in stored["checklist"]:
        texts += [item["topic"], *item["known"], *item["concerns"], item["for_author"]]
    assert [text for text in texts if text not in page] == []
    assert page.count("<figure>") == sum(len(one["nulls"]) for one in stored["sections"]) == 3


def test_numbers_that_are_not_finite_are_null():
    data = gt.datasets.make_window_predictions(n_windows=10, random_state=0)
    data["pred_a"] = np.where(np.arange(len(data["pred_a"])) == 0, 7, data["pred_a"])
    audit = gt.audit_windows(**data, target="subjects")
    assert np.isnan(audit.classes["score_a"][-1])
    (section,) = json.loads(gt.report(audit).to_json())["sections"]
    assert section["tables"]["classes"]["score_a"][-1] is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data.update(format="other"), "not a report"),
        (lambda data: data.update(format_version=2), "version 2.*Upgrade"),
        (lambda data: data.pop("checklist"), "damaged"),
        (lambda data: data.update(sections=3), "damaged"),
        (lambda data: data["sections"][0]["tables"]["folds"]["fold"].pop(), "damaged"),
        (lambda data: data["sections"][0]["nulls"][0].update(observed=MARKUP), "damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, change, words):
    data = json.loads(STORED.read_text())
    change(data)
    (tmp_path / "other.json").write_text(json.dumps(data))
    with pytest.raises(ValueError, match=words):
        gt.load_report(tmp_path / "other.json")


def test_a_page_is_not_taken_for_json(tmp_path, small):
    small.to_html(tmp_path / "study.html")
    assert "Größe" in (tmp_path / "study.html").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="is not JSON"):
        gt.load_report(tmp_path / "study.html")


@pytest.mark.parametrize("method", ["to_html", "to_json"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, small, method):
    def full(descriptor):
        raise OSError("No space left on device")

    path = tmp_path / "study"
    path.write_text("yesterday's report")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        getattr(small, method)(path)
    assert path.read_text() == "yesterday's report"
    assert list(tmp_path.iterdir()) == [path]
    for wrong in (tmp_path, tmp_path / "missing" / "study"):
        with pytest.raises(ValueError, match="a folder that exists"):
            getattr(small, method)(wrong)


@posix_only
def test_writing_again_keeps_links_and_permissions(tmp_path, small):
    path, link = tmp_path / "study.json", tmp_path / "latest.json"
    path.touch(mode=0o600)
    link.symlink_to(path)
    small.to_json(str(link))
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (small.to_json(), 0o600)


# The report allows no script, so a page around it takes the measurements.
MEASURE = """<!DOCTYPE html><pre id="found"></pre>
<iframe src="study.html" width="1200"></iframe><iframe src="study.html" width="360"></iframe>
<script>onload = () => found.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    active: page.querySelectorAll("script, img, link, [src], [href]:not([href^='#'])").length,
    text: page.body.innerText,
    bars: [...page.querySelectorAll("rect")].map(bar => bar.getBoundingClientRect().width),
    points: page.querySelectorAll(".point").length,
  })))</script>"""


def test_the_page_in_a_browser_wide_and_narrow(tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("needs chromium on PATH")
    X, y, groups = gt.datasets.make_cohort(20, random_state=0)
    search = GridSearchCV(RidgeClassifier(), {"alpha": [1, 10], "fit_intercept": [True]}, cv=2)
    test = gt.SelectionAwarePermutationTest(search, cv=3, n_permutations=39, random_state=0)
    test.fit(X, np.array(["control", MARKUP])[y], groups)
    study = gt.report({MARKUP: test}, title=MARKUP + "W" * 60, key="a secret of sufficient length")
    study.to_html(tmp_path / "study.html")
    assert not re.search(r"https?:|url\(|@import", study.to_html())
    (tmp_path / "measure.html").write_text(MEASURE)

    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [browser, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "measure.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, check=True)
    wide, narrow = json.loads(html.unescape(re.search('"found">(.*?)</pre>', dom.stdout)[1]))
    for view in (wide, narrow):
        assert (view["overflow"], view["active"], view["points"]) == (0, 0, 14)
        assert f"of class {MARKUP!r}" in view["text"]
        assert f"p = {test.pvalue_:g}" in view["text"]
    assert min(wide["bars"]) > max(narrow["bars"]) > 5
