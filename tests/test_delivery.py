"""What users are handed: the notebooks, the examples, and reports as a browser shows them."""

import doctest
import pkgutil
import re
import shutil
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from playwright.sync_api import sync_playwright

from docs.regenerate import DATA, offline, run_notebook

pytestmark = pytest.mark.delivery

ROOT = Path(__file__).parents[1]
PACKAGES = ["bayesconf", "ddcrowd"]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda x: x.stem)
def test_notebook_runs_without_a_warning(path, tmp_path):
    def outputs():
        return [output for cell in notebook.cells for output in cell.get("outputs", [])]

    notebook = nbformat.read(path, as_version=4)
    assert any("image/png" in output.get("data", {}) for output in outputs())
    if lacking := run_notebook(notebook, tmp_path):
        pytest.skip(f"tests download nothing, and ../shared/data lacks {lacking}")
    assert not [output["text"] for output in outputs() if output.get("name") == "stderr"]


@pytest.mark.parametrize(
    "path", [x for x in PAGES if EXAMPLE.search(x.read_text("utf-8"))], ids=lambda x: x.stem
)
def test_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = path.read_text("utf-8"), {}
    if "bang2017(" in text and not DATA.exists():
        pytest.skip("tests download nothing, and ../shared/data is absent")
    with offline():
        for example in EXAMPLE.findall(text):
            exec(compile(example, path.name, "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize("path", PAGES, ids=lambda x: x.stem)
def test_links_lead_somewhere(path):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text("utf-8"))
    assert [link for link in links if not (path.parent / link).exists()] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_docstring_examples_hold(package, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modules = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    results = [doctest.testmod(import_module(module.name)) for module in modules]
    assert sum(x.attempted for x in results) > 0 and sum(x.failed for x in results) == 0


@pytest.mark.parametrize("package", PACKAGES)
def test_report_shows_its_figures_offline(package, tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on the path")
    report = tmp_path / "report.html"
    assert import_module(f"{package}.command").main(["demo", "--report", str(report)]) == 0
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(report.as_uri())
        widths = page.eval_on_selector_all("figure img", "all => all.map(x => x.naturalWidth)")
        overflow = page.evaluate("document.documentElement.scrollWidth - window.innerWidth")
    assert len(widths) >= 3 and min(widths) > 200 and overflow <= 0
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert complaints == []
