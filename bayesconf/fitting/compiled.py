"""Each structure of model compiled once a process, and its variables at given draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesconf.inference.density import Density
from bayesconf.models.observer import Structure, observer_model

_densities: dict[Any, Density] = {}


@dataclass(frozen=True)
class Draws:
    """What a model makes of some points. Every array's first axis is the draw."""

    #: The free variables and those that results report, by name.
    variables: dict[str, np.ndarray]
    log_priors: dict[str, np.ndarray]
    log_likelihood: np.ndarray
    #: The probabilities of the responses, with shape (draws, conditions, cells).
    tables: np.ndarray
    #: What the observer's kernels are given.
    own: np.ndarray
    signal: np.ndarray
    #: The data that the priors depend on, which are the same for all draws.
    prior_data: dict[str, Any]


def compiled_density(structure: Structure, data: dict[str, Any]) -> Density:
    """Return the density of a model. Observers whose models differ only in names share one."""
    if structure.key not in _densities:
        model = observer_model(structure, data)
        assert [rv.name for rv in model.free_RVs] == structure.free
        outputs: dict[Any, Any] = dict(enumerate(model.free_RVs))
        outputs |= {name: model[name] for name in ("lapse", "d_prime") if name in model}
        outputs |= {"table": model.table, "own": model.own, "signal": model.level_signal}
        _densities[structure.key] = Density(model, outputs)
    return _densities[structure.key]


def evaluate(structure: Structure, points: np.ndarray, data: dict[str, Any]) -> Draws:
    """Return a model's variables at points of its unconstrained space."""
    density = compiled_density(structure, data)
    values = density.values(points, data)
    free = {
        name: (values[place] if name in ("steps", "cells") else values[place][:, 0]).copy()
        for place, name in enumerate(structure.free)
    }
    derived = {name: values[name].copy() for name in ("lapse", "d_prime") if name in values}
    return Draws(
        variables=derived | free | {"p": free["cells"]},
        log_priors=dict(zip(free, density.log_priors([*free.values()], data), strict=True)),
        log_likelihood=values["log_likelihood"].astype(np.float32),
        tables=np.ascontiguousarray(values["table"]).reshape(len(points), -1, data["cell"]),
        own=values["own"],
        signal=values["signal"],
        prior_data={name: data[name] for name in density.prior_data},
    )
