"""The manual as a site: ``uv run sphinx-build -W -c docs . docs/_site``.

The source folder is the repository, so a link is the same on the site as in the Markdown. The
README is the home page. The gallery and the reference are written at each build.
"""

import base64
import inspect
import json
import shutil
from importlib import metadata
from pathlib import Path
from pkgutil import resolve_name

import bayesconf
import ddcrowd

ROOT = Path(__file__).parents[1]
MADE = ROOT / "docs" / "_generated"

#: The site's sections, in order: each is a page, with the pages below it.
SECTIONS = {
    "docs/confidence-tutorial": [
        "confidence-model",
        "timed-models",
        "covariates",
        "populations",
        "distributions",
        "evidence",
    ],
    "docs/crowd-tutorial": ["rates", "judges", "crowd-model", "workflows", "crowd-specification"],
    "docs/pairs-tutorial": ["pairs"],
    "docs/data-formats": [],
    "docs/_generated/gallery": [],
    "docs/api": ["_generated/bayesconf", "_generated/ddcrowd", "glossary"],
    "docs/results": ["methods", "architecture", "../CHANGELOG"],
}
SHORT_TITLES = ["Confidence", "Crowds", "Pairs", "Your data", "Examples", "Reference", "Results"]
#: The classes that fits return, which are not exported.
RETURNED = {
    "bayesconf": [
        "bayesconf.results.subject.SubjectFit",
        "bayesconf.results.group.GroupFit",
        "bayesconf.results.conditions.ConditionFits",
        "bayesconf.results.population.PopulationFit",
        "bayesconf.results.comparison.GroupComparison",
        "bayesconf.results.evidence.Evidence",
        "bayesconf.results.recovery.Recovery",
    ],
    "ddcrowd": [
        "ddcrowd.results.multilabel.MultilabelFit",
        "ddcrowd.results.panel.PanelFit",
        "ddcrowd.results.questions.QuestionFits",
        "ddcrowd.results.batch.Batch",
    ],
}

project, release = "bayesconf", metadata.version("bayesconf")
extensions = ["myst_nb", "sphinx_design"]
extensions += ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/_generated/*", "notebooks/*"]
nb_execution_mode = "off"  # regenerate.py runs the notebooks.
myst_heading_anchors = 3
default_role = "code"
autodoc_typehints, autodoc_preserve_defaults, autodoc_member_order = "none", True, "bysource"
autosummary_generate, napoleon_use_ivar, napoleon_use_rtype = False, True, False
html_theme, html_title = "pydata_sphinx_theme", "bayesconf"
html_static_path, html_css_files = ["site.css"], ["site.css"]
html_show_copyright = html_show_sourcelink = False
html_sidebars = {name: [] for name in ("README", "docs/data-formats")}
html_theme_options = {"header_links_before_dropdown": len(SECTIONS), "show_prev_next": False}


def add_contents(app, name, source):
    """Give each section its table of contents, which would clutter the Markdown."""
    titled = [f"{title} <{page}>" for title, page in zip(SHORT_TITLES, SECTIONS, strict=True)]
    if pages := titled if name == root_doc else SECTIONS.get(name):
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", *pages, "```", ""])


def write_gallery():
    """Write a card for each notebook, with its title and its first figure."""
    cards, pages = [], []
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        cells = json.loads(path.read_text("utf-8"))["cells"]
        shown = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
        image = next(data["image/png"] for data in shown if "image/png" in data)
        (MADE / f"{path.stem}.png").write_bytes(base64.b64decode(image))
        pages.append(f"/notebooks/{path.stem}")
        title = cells[0]["source"][0].strip("# \n")
        cards += [f":::{{grid-item-card}} {title}", f":img-top: {path.stem}.png"]
        cards += [f":link: {pages[-1]}", ":link-type: doc", ":::"]
    lines = ["# Examples", "", "Each notebook does one task, from its data to a conclusion.", ""]
    lines += ["::::{grid} 1 2 2 3", ":gutter: 3", *cards, "::::"]
    lines += ["```{toctree}", ":hidden:", *pages, "```"]
    (MADE / "gallery.md").write_text(
        "\n".join(lines).replace(":::", "```").replace("```:", "````"), "utf-8"
    )


def write_reference(package, more):
    """Write a page for each public name of a package, from its docstring, and their index."""
    name = package.__name__
    exported = [f"{name}.{x}" for x in package.__all__ if callable(getattr(package, x))]
    figures = [f"{name}.plots.{x}" for x in package.plots.__all__]
    groups = {
        "Functions and classes": exported + more,
        "Results": RETURNED[name],
        "Figures": figures,
    }
    index = [name, "=" * len(name), ""]
    for heading, names in groups.items():
        index += [heading, "-" * len(heading), "", ".. autosummary::", "   :nosignatures:", ""]
        index += [*(f"   ~{x}" for x in names), "", ".. toctree::", "   :hidden:", ""]
        index += [*(f"   {x}" for x in names), ""]
        for full in names:
            title = full.rpartition(".")[2] if full in RETURNED[name] else full.partition(".")[2]
            body = [f".. autofunction:: {full}"]
            if inspect.isclass(resolve_name(full)):
                body = [f".. autoclass:: {full}", "   :members:", "   :inherited-members: Mapping"]
            (MADE / f"{full}.rst").write_text("\n".join([title, "=" * len(title), "", *body, ""]))
    (MADE / f"{name}.rst").write_text("\n".join(index))


def write_pages(app):
    shutil.rmtree(MADE, ignore_errors=True)
    MADE.mkdir()
    write_gallery()
    more = ["distributions.Confidence", "distributions.TimedConfidence"]
    more += ["datasets.bang2017", "observers.normal_above"]
    write_reference(bayesconf, [f"bayesconf.{x}" for x in more])
    write_reference(ddcrowd, [f"ddcrowd.distributions.{x}" for x in ("Votes", "Wiener", "Sources")])


def add_index(app, error):
    if error is None:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app):
    app.connect("builder-inited", write_pages)
    app.connect("source-read", add_contents)
    app.connect("build-finished", add_index)
