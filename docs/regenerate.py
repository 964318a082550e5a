"""Run the notebooks, the tutorials and the README, and store what they show.

    uv run python docs/regenerate.py [NAME ...]

Real studies need their files in ../shared/data. In a page, the ``text`` block after an example gets
what that prints, and the image after it gets its figure.
"""

import io
import os
import re
import shutil
import sys
import tempfile
import textwrap
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1].resolve()
DATA = ROOT.parent / "shared" / "data" / "confidence"
WIDTH = 88
STEP = re.compile(
    r"```python\n(?P<code>.*?)```\n(?:\n```text\n.*?```\n)?(?P<image>\n!\[[^\]]*\]\((?P<path>\S+)\))?",
    re.DOTALL,
)


@contextmanager
def offline():
    """Serve the README's downloads from the local copies, whose ids and columns are renamed."""
    read = pd.read_csv

    def local(source, **options):
        if not str(source).startswith("https:"):
            return read(source, **options)
        folder, name = source.split("/")[-2:]
        truth = name == "truth.csv"
        names = ["item", "truth"] if truth else ["item", "worker", "label"]
        path = DATA.with_name("crowd") / folder / (name if truth else "labels.csv")
        return read(path, header=0, names=names, **options)

    with (
        patch("pandas.read_csv", local),
        patch.dict(os.environ, BAYESCONF_DATA=str(DATA / "bang2017")),
    ):
        yield


def run_notebook(notebook, folder):
    """Run a notebook in a folder, beside the real studies that it names. Return any that lack."""
    names = set(re.findall(r"data_\w+\.csv", nbformat.writes(notebook)))
    needed = [DATA / "database" / name for name in names]
    needed += [DATA / "bang2017" / "exp2-S.mat"] * ("bang2017(" in nbformat.writes(notebook))
    folders = set(re.findall(r"summeval_\w+", nbformat.writes(notebook)))
    needed += [DATA.with_name("evaluation") / name for name in folders]
    needed += [DATA.with_name("pairs") / "arena_judges"] * (
        "arena_judges" in nbformat.writes(notebook)
    )
    if lacking := [path.name for path in needed if not path.exists()]:
        return lacking
    for path in needed:
        (shutil.copytree if path.is_dir() else shutil.copy)(path, Path(folder) / path.name)
    environment = {x: y for x, y in os.environ.items() if x != "MPLBACKEND"}
    client = NotebookClient(notebook, timeout=1200, record_timing=False)
    client.execute(cwd=str(folder), env=environment | {"BAYESCONF_DATA": str(folder)})
    return []


def store_notebook(path, folder):
    notebook = nbformat.read(path, as_version=4)
    if lacking := run_notebook(notebook, folder):
        sys.exit(f"{path.name} needs {', '.join(lacking)} in {DATA.parent}.")
    for cell in (x for x in notebook.cells if "outputs" in x):  # A wait leaves an empty display.
        cell.outputs = [x for x in cell.outputs if x.get("data", {}).get("text/html") != ""]
    nbformat.write(notebook, path)


def store_page(path, folder):
    names = {}

    def run(step):
        with redirect_stdout(io.StringIO()) as printed:
            exec(step["code"], names)
        if step["path"]:
            plt.savefig(path.parent / step["path"], dpi=110, bbox_inches="tight")
        plt.close("all")
        lines = "".join(f"{textwrap.fill(x, WIDTH)}\n" for x in printed.getvalue().splitlines())
        text = f"\n```text\n{lines}```\n" * bool(lines)
        return f"```python\n{step['code']}```\n{text}{step['image'] or ''}"

    with chdir(folder), offline():
        path.write_text(STEP.sub(run, path.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    pages = [ROOT / "README.md", *ROOT.glob("docs/*-tutorial.md")]
    for path in [*pages, *sorted(ROOT.glob("notebooks/*.ipynb"))]:
        if path.stem in (sys.argv[1:] or [path.stem]):
            with tempfile.TemporaryDirectory() as folder:
                (store_notebook if path.suffix == ".ipynb" else store_page)(path, folder)
