"""The rules of docs/architecture.md that concern imports. One inside a function counts too."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("bayesconf", "ddcrowd")
#: The other rooms that each may import.
KNOWS = {
    "reading": set(),
    "kernels": set(),
    "data": {"reading", "kernels"},
    "distributions": {"kernels"},
    "models": {"reading", "data", "kernels", "distributions"},
    "inference": {"kernels"},
    "results": {"reading", "data", "kernels"},
    "wording": {"reading", "data", "results"},
    "plots": {"results", "wording"},
    "report": {"results", "wording", "plots"},
    "fitting": {"reading", "data", "kernels", "models", "inference", "results", "wording"},
}
MODELLING, DRAWING = {"pymc", "pytensor", "graphs"}, {"matplotlib", "canvas", "page"}
FILES = {"parsing", "sources", "storage"}
#: The libraries, and the parts of ``_shared``, that each must not import.
IGNORES = {
    "reading": MODELLING | DRAWING | {"numba"},
    "kernels": {"pymc", "pytensor", "pandas", "xarray", "files"} | DRAWING,
    "data": MODELLING | DRAWING | FILES,
    "distributions": {"pandas", "xarray", "files"} | DRAWING,
    "models": DRAWING | FILES,
    "inference": {"pandas", "files"} | DRAWING,
    "results": MODELLING | DRAWING,
    "wording": MODELLING | DRAWING,
    "plots": MODELLING,
    "report": MODELLING,
    "fitting": DRAWING,
}
LATE = ("report", "_wording", "_rates")
FRONT_DOOR = {"__init__", "command", "datasets", "observers"}
#: The modules of PyMC and PyTensor whose names their manuals promise.
PROMISED = {"pymc", "pytensor", "pytensor.tensor", "pytensor.graph", "pytensor.graph.traversal"}
PROMISED |= {"pytensor.gradient", "pytensor.compile", "pytensor.raise_op"}
INTERNAL = {f"bayesconf._shared.graphs.{name}" for name in ("internals", "translation")}


def imported(source, package, modules):
    """Return the module behind each import in some source, and whether that import is ever run.

    A result's methods in `LATE` load what does their work when they are called.
    """
    names = {}

    def visit(node, runs):
        if isinstance(node, ast.Import):
            found = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            found = [x if (x := f"{base}.{one.name}") in modules else base for one in node.names]
        else:
            found = []
        names.update({name: runs or names.get(name, False) for name in found})
        if not (getattr(node, "name", "") in LATE and package.endswith(".results")):
            typing = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
            for child in ast.iter_child_nodes(node):
                visit(child, runs and not typing)

    visit(ast.parse(source), True)
    return names


@pytest.fixture(scope="module")
def sources():
    """Each module's package and source. A package's stub lists what it loads on first use."""
    found = {}
    for path in (x for one in PACKAGES for x in (ROOT / one).rglob("*.py*")):
        if path.suffix in (".py", ".pyi"):
            parts = path.relative_to(ROOT).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            found[name] = (
                ".".join(parts[:-1]),
                found.get(name, ("", ""))[1] + "\n" + path.read_text("utf-8"),
            )
    return found


@pytest.fixture(scope="module")
def graph(sources):
    return {name: imported(text, package, sources) for name, (package, text) in sources.items()}


def within(name, place):
    return f"{name}.".startswith(f"{place}.")


def room_of(name):
    package, room, *_ = [*name.split("."), ""]
    return room if package in PACKAGES and room in KNOWS else None


def test_hidden_imports_are_seen_and_a_cycle_is_caught():
    hidden = "if TYPE_CHECKING:\n import numpy\ndef report():\n from . import page, name"
    assert imported(hidden, "a", {"a.page"}) == {"numpy": False, "a.page": True, "a": True}
    assert imported(hidden, "a.results", {}) == {"numpy": False}
    with pytest.raises(CycleError):
        TopologicalSorter({"a.fit": {"a.report"}, "a.report": {"a.fit"}}).prepare()


def test_there_is_no_cycle(graph):
    run = {name: [x for x, runs in imports.items() if runs] for name, imports in graph.items()}
    assert set(TopologicalSorter(run).static_order()) >= graph.keys()


@pytest.mark.parametrize("package", PACKAGES)
def test_both_halves_have_the_same_rooms_and_only_the_front_door_is_loose(package):
    folders = {x.parent.name for x in (ROOT / package).glob("*/__init__.py")}
    assert (folders - {"_shared"}) | {"distributions"} == KNOWS.keys()
    assert {x.stem for x in (ROOT / package).glob("*.py")} <= FRONT_DOOR | {"catalogue"}


def test_only_the_loaders_know_of_earlier_formats(sources):
    knowing = {
        x for x, (_, text) in sources.items() if re.search(r"(?i)formats? \d|format_version", text)
    }
    assert {x.rpartition(".")[2] for x in knowing} <= {
        "storage",
        "loading",
        "migration",
        "old_scorers",
    }


def test_a_type_has_one_meaning(sources):
    names = [
        x for _, text in sources.values() for x in re.findall(r"(?m)^(?:class|type) (\w+)", text)
    ]
    # Each half has its own of these, for the same job.
    assert {x for x in names if names.count(x) > 1} <= {"Worded", "Cases"}


@pytest.mark.parametrize("room", KNOWS)
def test_a_room_knows_only_what_flows_into_it(graph, room):
    pairs = [(name, x) for name in graph if room_of(name) == room for x in graph[name]]
    assert pairs
    assert [(a, b) for a, b in pairs if room_of(b) not in {None, room, *KNOWS[room]}] == []
    assert [
        (a, b) for a, b in pairs if b.rpartition(".")[2] in FRONT_DOOR and b.count(".") == 1
    ] == []
    outside = [(a, b) for a, b in pairs if room_of(b) is None]
    assert [(a, b) for a, b in outside if IGNORES[room] & {*b.split(".")}] == []


@pytest.mark.parametrize("place", ["ddcrowd", "bayesconf._shared"])
def test_the_halves_share_only_the_plumbing(graph, place):
    ours = {x for name in graph if within(name, place) for x in graph[name]} & graph.keys()
    assert [x for x in ours if not (within(x, place) or within(x, "bayesconf._shared"))] == []


def test_libraries_internals_are_used_in_one_place_each(graph, sources):
    def users(library, promised=()):
        pairs = ((name, x) for name in graph for x in graph[name])
        return {name for name, x in pairs if within(x, library) and x not in promised}

    reaching = {x for x, (_, text) in sources.items() if re.search(r"\.owner\b|_transforms", text)}
    assert users("pymc", PROMISED) | users("pytensor", PROMISED) | reaching == INTERNAL
    assert users("numba.core", ["numba.core.errors"]) == users("llvmlite") | {
        "bayesconf._shared.graphs.compiling"
    }
    assert users("llvmlite") == {"bayesconf.kernels.lanes"}
    assert all(within(x, "bayesconf._shared.formulas") for x in users("formulae"))


def test_no_table_keeps_anything_in_attrs_and_nothing_draws_from_global_state(sources):
    tables = [text for name, (_, text) in sources.items() if room_of(name) in ("reading", "data")]
    assert not any(".attrs" in text for text in tables)
    drawing = {x for _, text in sources.values() for x in re.findall(r"np\.random\.(\w+)", text)}
    assert drawing == {"default_rng", "Generator"}


def test_importing_a_package_loads_nothing_heavy():
    code = "import sys, bayesconf.command, ddcrowd.command; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_library_that_is_imported_is_declared(graph):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    libraries = {x.split(".")[0] for names in graph.values() for x in names}
    libraries -= {*sys.stdlib_module_names, *PACKAGES, "IPython"}  # That only inside Jupyter.
    owners = packages_distributions()
    assert [x for x in libraries if owners[x][0].lower().replace("_", "-") not in declared] == []
