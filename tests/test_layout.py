"""Imports point against the flow of data. Every one counts, even inside a function."""

import ast
import re
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("bayesconf", "ddcrowd")
SHOWING = ("plots", "report", "fits", "fitting", "command")
#: What each room must not import: our own modules by any route, and libraries directly.
FORBIDDEN = {
    "kernels": ("pymc", "pytensor", "pandas", "ops", "models", "inference", "results", *SHOWING),
    "ops": ("pymc", "pandas", "models", "inference", "results", *SHOWING),
    "models": ("inference", "results", *SHOWING),
    "inference": ("data", "observers", "mechanisms", "ops", "models", "results", *SHOWING),
    "results": ("pymc", "models", "inference", *SHOWING),
    "plots": ("pymc", "models", "inference", "report", "fits", "fitting", "command"),
    "report": ("pymc", "models", "inference", "fits", "fitting", "command"),
}


def imported(source, package, modules):
    """Return the module behind each import in some source."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names |= {x if (x := f"{base}.{one.name}") in modules else base for one in node.names}
    return names


@pytest.fixture(scope="module")
def graph():
    """What each module imports. A package's stub lists what it loads on first use."""
    paths = [x.relative_to(ROOT) for one in PACKAGES for x in (ROOT / one).rglob("*.py*")]
    paths = [path for path in paths if path.suffix in (".py", ".pyi")]
    names = {x: ".".join(x.with_suffix("").parts).removesuffix(".__init__") for x in paths}
    graph = {name: set() for name in names.values()}
    for path, name in names.items():
        graph[name] |= imported((ROOT / path).read_text("utf-8"), ".".join(path.parts[:-1]), graph)
    return graph


def within(name, place):
    return f"{name}.".startswith(f"{place}.")


def reached(graph, place):
    """Return what a place imports directly, and the modules of ours that those lead to."""
    found = {x for name in graph if within(name, place) for x in graph[name]}
    assert found
    while more := {y for x in found & graph.keys() for y in graph[x] if y in graph} - found:
        found |= more
    return found


def test_hidden_imports_are_seen_and_a_cycle_is_caught():
    hidden = "if TYPE_CHECKING:\n import numpy\ndef f():\n from . import report, name"
    assert imported(hidden, "a", {"a.report"}) == {"numpy", "a.report", "a"}
    with pytest.raises(CycleError):
        TopologicalSorter({"a.fit": {"a.report"}, "a.report": {"a.fit"}}).prepare()


def test_there_is_no_cycle(graph):
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


@pytest.mark.parametrize("room", FORBIDDEN)
@pytest.mark.parametrize("package", PACKAGES)
def test_a_room_knows_nothing_above_it(graph, package, room):
    names = {x.removeprefix(f"{package}.") for x in reached(graph, f"{package}.{room}")}
    assert [x for x in names if x.split(".")[0] in FORBIDDEN[room]] == []


@pytest.mark.parametrize("place", ["ddcrowd", "bayesconf._shared"])
def test_the_halves_share_only_the_plumbing(graph, place):
    ours = reached(graph, place) & graph.keys()
    assert [x for x in ours if not (within(x, place) or within(x, "bayesconf._shared"))] == []


def test_every_library_that_is_imported_is_declared(graph):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    libraries = {x.split(".")[0] for names in graph.values() for x in names}
    libraries -= {*sys.stdlib_module_names, *PACKAGES, "IPython"}  # That only inside Jupyter.
    owners = packages_distributions()
    assert [x for x in libraries if owners[x][0].lower().replace("_", "-") not in declared] == []
