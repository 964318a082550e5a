"""From a population's draws to each person's, and to what a result keeps of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from bayesconf.inference.nuts import Paused
from bayesconf.kernels.propagation import Cells, by_row, propagate
from bayesconf.models.population import Population

#: The finite difference that checks a gradient, and the error that counts, in nats for each SD.
NUDGE, MOST_GRADIENT_ERROR = 1e-6, 0.1


@dataclass(frozen=True)
class End:
    """Which attempt a chain is on, and where it paused if it has begun."""

    attempt: int
    paused: Paused | None


@dataclass(frozen=True)
class Chain:
    """Draws of the model's deterministic variables, and of each cell's own parameters."""

    variables: dict[str, np.ndarray]
    cells: np.ndarray
    statistics: dict[str, np.ndarray]
    end: End


def draw_cells(
    mean: np.ndarray,
    shared: np.ndarray,
    residual: np.ndarray,
    cells: Cells,
    rng: np.random.Generator,
) -> tuple[np.ndarray, dict[str, int]]:
    """Draw each cell's parameters, and count the people whom expectation propagation serves badly.

    It may have fallen back to its ``first_pass``. Or it has a ``wrong_gradient``: the slope of its
    value, along a random step of one SD in the person's means, is not the one that it reports.
    """
    (turns, lanes), size = cells.row.shape, len(residual)
    noise, scores = rng.normal(size=(2, turns, size + 1, lanes))
    noise[:, size] = rng.random(cells.row.shape)
    scores, loadings = scores[:, :size] * (cells.row[:, None] >= 0), cells.loadings
    variances = np.eye(size)[cells.served].T @ (shared @ loadings * loadings) + residual[:, None]
    step = scores * np.sqrt(variances)
    nudged = mean + NUDGE * by_row(step, cells.row, len(mean))
    slope, _, _, here, drawn = propagate(mean, shared, residual, cells, noise)
    there = propagate(nudged, shared, residual, cells, noise[:0])[3]
    reported, squared_length = (
        np.add.reduceat(x.sum(axis=1), cells.edges[:-1]) for x in (slope * step, scores**2)
    )
    error = np.abs((there[:, 0] - here[:, 0]) / NUDGE - reported)
    wrong = ~(error <= MOST_GRADIENT_ERROR * np.sqrt(squared_length))
    counts = {"first_pass": int(here[:, 1].sum()), "wrong_gradient": int(wrong.sum())}
    return by_row(drawn, cells.row, len(mean)), counts


def population_tree(
    population: Population, model: pm.Model, chains: list[list[Chain]]
) -> xr.DataTree:
    """Name the draws for ArviZ, given the parts of each chain in their order."""
    sample, parts = ("chain", "draw"), [part for chain in chains for part in chain]

    def whole(arrays: list[np.ndarray]) -> np.ndarray:
        return np.reshape(arrays, (len(chains), -1, *arrays[0].shape[1:]))

    cells = whole([one.cells for one in parts])
    coords: dict[str, Any] = {x: list(y or ()) for x, y in model.coords.items()}
    coords |= {x: range(size) for x, size in zip((*sample, "cell"), cells.shape, strict=False)}
    posterior: dict[str, Any] = {
        name: ((*sample, *dims), whole([one.variables[name] for one in parts]))
        for name, dims in model.named_vars_to_dims.items()
    }
    for place, (name, link) in enumerate(population.links.items()):
        posterior[name] = ((*sample, "cell"), link.inverse(cells[..., place]))
    constants: dict[str, Any] = {
        f"{name}_design": (("cell", f"{name}_term"), design.to_numpy())
        for name, design in population.designs.items()
    }
    constants["subject"] = (("cell",), np.array([*map(str, population.subject)]))
    constants["cell_condition"] = (("cell",), np.array(population.labels)[population.condition])
    statistics = {
        x: (sample, whole([one.statistics[x] for one in parts])) for x in parts[0].statistics
    }
    groups = {"posterior": posterior, "sample_stats": statistics, "constant_data": constants}
    tree = {}
    for group, variables in groups.items():
        used = {dim for dims, _ in variables.values() for dim in dims}
        own = {dim: values for dim, values in coords.items() if dim in used}
        tree[group] = xr.Dataset(variables, own, {"inference_library": "bayesconf"})
    return xr.DataTree.from_dict(tree)
