"""Imports point against the flow of data."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HIGHER = ("bayesconf.fitting", "bayesconf.plots", "bayesconf.report", "bayesconf.command")
FORBIDDEN = {
    "bayesconf/kernels": ("pymc", "pytensor", "pandas"),
    "bayesconf/ops.py": ("pymc", "pandas"),
    "bayesconf/models": ("bayesconf.inference", "bayesconf.results", *HIGHER),
    "bayesconf/inference": ("bayesconf.models", "bayesconf.observers", "bayesconf.ops", *HIGHER),
    "bayesconf/results": ("pymc", "bayesconf.inference", "bayesconf.models", *HIGHER),
    "bayesconf/plots": ("pymc", "bayesconf.inference", "bayesconf.models", "bayesconf.fitting"),
    "ddcrowd/kernels": ("pymc", "pytensor", "pandas"),
    "ddcrowd/ops.py": ("pymc", "pandas"),
    "ddcrowd/models": ("ddcrowd.inference", "ddcrowd.fitting", "ddcrowd.result"),
    "ddcrowd/inference": ("ddcrowd.data", "ddcrowd.models", "ddcrowd.ops", "ddcrowd.fitting"),
    "ddcrowd/results": ("pymc", "ddcrowd.inference", "ddcrowd.models", "ddcrowd.fitting"),
    "ddcrowd/plots": ("pymc", "ddcrowd.inference", "ddcrowd.models", "ddcrowd.fitting"),
}


def imports(place):
    """Return what the files of a place import at their top level."""
    paths = [ROOT / place] if place.endswith(".py") else (ROOT / place).rglob("*.py")
    nodes = [node for path in paths for node in ast.parse(path.read_text("utf-8")).body]
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {x.name for node in nodes if isinstance(node, ast.Import) for x in node.names}
    assert names
    return names


@pytest.mark.parametrize("place", FORBIDDEN)
def test_a_room_knows_nothing_above_it(place):
    assert [name for name in imports(place) if name.startswith(FORBIDDEN[place])] == []


@pytest.mark.parametrize("place", ["ddcrowd", "bayesconf/_shared"])
def test_the_halves_share_only_the_plumbing(place):
    ours = {name for name in imports(place) if name.startswith(("bayesconf", "ddcrowd"))}
    assert [name for name in ours if not name.startswith((place, "bayesconf._shared"))] == []
