"""Each structure of model built once a process, and its variables at given draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesconf._shared.graphs.keeping import kept
from bayesconf.inference.density import Density
from bayesconf.inference.parts import LogTerms
from bayesconf.models.structure import Structure

_densities: dict[Any, Density] = {}


@dataclass(frozen=True)
class ModelValues:
    """What a model makes of some points. Every array's first axis is the draw."""

    #: The model's free and deterministic variables, by name.
    variables: dict[str, np.ndarray]
    log_priors: dict[str, np.ndarray]
    #: That of each trial, for every ``thinning``-th draw.
    log_likelihood: np.ndarray
    #: The probabilities of the responses, with shape (draws, stimuli, categories).
    tables: np.ndarray
    #: What the observer's kernels are given.
    parameters: np.ndarray
    signal: np.ndarray
    #: The data that the priors depend on, which are the same for all draws.
    prior_data: dict[str, Any]
    #: With covariates: `Inner.moving`, and the further arguments that all draws share.
    moving: list[np.ndarray]
    trials: tuple[np.ndarray, ...]

    def each_moving(self) -> Iterator[tuple[Any, ...]]:
        """Yield each draw's arguments for the kernels of single trials."""
        arrays = (np.ascontiguousarray(x) for x in self.moving)
        return ((*own, *self.trials) for own in zip(*arrays, strict=True))


def compiled_density(structure: Structure, data: dict[str, Any]) -> Density:
    """Return the density of a model. Observers whose models differ only in names share one."""

    def build() -> Density:
        model, inner = structure.graphs(data)
        assert [rv.name for rv in model.free_RVs] == structure.free
        outputs: dict[Any, Any] = dict(enumerate(model.free_RVs))
        outputs |= {x.name: x for x in model.deterministics}
        outputs |= {("moving", place): x for place, x in enumerate(inner.moving)}
        outputs |= {"table": inner.table, "parameters": inner.parameters, "signal": inner.signal}
        return Density(model, outputs)

    if structure.key not in _densities:
        # A user's observer or prior may hold Ops that only the interpreter can run.
        built_in = not (structure.simulated or structure.replaced)
        _densities[structure.key] = kept(repr(structure.key), build) if built_in else build()
    return _densities[structure.key]


def log_terms_of(structure: Structure, data: dict[str, Any]) -> LogTerms:
    """Return the log prior and log likelihood for these data. Like trials are computed once."""
    distinct, kinds = structure.distinct_trials(data)
    return compiled_density(structure, data).bind(distinct, np.bincount(kinds).astype(float))


def evaluate(
    structure: Structure, points: np.ndarray, data: dict[str, Any], thinning: int = 1
) -> ModelValues:
    """Return a model's variables at points of its unconstrained space."""
    density, (distinct, kinds) = compiled_density(structure, data), structure.distinct_trials(data)
    values = density.values(points, distinct, thinning)
    free = {name: values.pop(place) for place, name in enumerate(structure.free)}
    moving = [values.pop(key) for key in list(values) if isinstance(key, tuple)]
    by_trial = (data["covariates"].T, data["trial_stimuli"], data["blend"]) if moving else ()
    return ModelValues(
        moving=moving,
        trials=tuple(map(np.ascontiguousarray, by_trial)),
        log_priors=dict(zip(free, density.log_priors([*free.values()], data), strict=True)),
        log_likelihood=values.pop("log_likelihood").take(kinds, axis=1),
        tables=values.pop("table").reshape(len(points), -1, data["cell"]),
        parameters=values.pop("parameters"),
        signal=values.pop("signal"),
        variables=values | free,
        prior_data={name: data[name] for name in density.prior_data},
    )
