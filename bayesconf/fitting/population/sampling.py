"""The second level of a population: NUTS on its model."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import joblib
import numpy as np
import pymc as pm
import xarray as xr

from bayesconf._shared.graphs.density import FlatDensity
from bayesconf._shared.graphs.program import Program
from bayesconf._shared.graphs.threads import on_one_thread
from bayesconf._shared.interface.waiting import progress
from bayesconf.fitting.parallel import in_parallel
from bayesconf.fitting.population.draws import Chain, End, draw_cells, population_tree
from bayesconf.inference.nuts import LogDensity, Preconditioner, Tuning, run_chain
from bayesconf.models.population import Population, population_model
from bayesconf.results.base import CHAINS
from bayesconf.results.population_doubts import diagnostics, of_mixing

#: Real studies tune their steps to between 0.25 and 0.6. A chain that diverges takes the next.
ATTEMPTS = (Tuning(150, 0.8, least_step=0.2), Tuning(200, 0.92))
#: Chains go on while they fail ArviZ's diagnostics, up to this multiple of the draws asked for.
MOST_ROUNDS = 3


@dataclass(frozen=True)
class _Named:
    """A population with its hash, by which a worker knows one that it has seen."""

    digest: str
    population: Population = field(compare=False)


class _Functions(NamedTuple):
    """A population's model, and what is evaluated of it."""

    model: pm.Model
    log_density: LogDensity
    start: np.ndarray
    #: From the free variables to the first arguments of `people_logp`, and the deterministic ones.
    variables: Program


def sample_population(population: Population, draws: int, seed: int, n_jobs: int) -> xr.DataTree:
    """Return this many draws a chain, or more if ArviZ's diagnostics call for them."""
    rng, named = np.random.default_rng(seed), _Named(joblib.hash(population), population)
    with progress("Finding the population's mode"), on_one_thread():
        model, log_density, start, _ = _functions(named)
        preconditioner = Preconditioner.at_mode(log_density, start)
    chains: list[list[Chain]] = [[] for _ in range(CHAINS)]
    for done in range(MOST_ROUNDS):
        starts = zip(rng.spawn(CHAINS), [x[-1].end if x else None for x in chains], strict=True)
        jobs = {at: (named, preconditioner, draws, done, *x) for at, x in enumerate(starts)}
        with progress("Sampling the population", CHAINS) as advance:
            for place, parts in in_parallel(_go_on, jobs, n_jobs):
                chains[place] = chains[place][: done + 1 - len(parts)] + parts
                advance(1)
        tree = population_tree(population, model, chains)
        if not any(of_mixing(diagnostics(tree))):
            break
    return tree


def _go_on(
    named: _Named,
    preconditioner: Preconditioner,
    draws: int,
    done: int,
    rng: np.random.Generator,
    end: End | None,
) -> list[Chain]:
    """Return a chain's next part. If that diverges, draw all its parts anew."""
    part = _chain(named, preconditioner, draws, rng, end or End(0, None))
    if part.end.attempt + 1 == len(ATTEMPTS) or not part.statistics["diverging"].any():
        return [part]
    parts = [_chain(named, preconditioner, draws, rng, End(part.end.attempt + 1, None))]
    for _ in range(done):
        parts.append(_chain(named, preconditioner, draws, rng, parts[-1].end))
    return parts


@lru_cache(maxsize=1)
def _functions(named: _Named) -> _Functions:
    model, moments = population_model(named.population)
    values = model.value_vars
    # An SD of zero would be a saddle point.
    start = [np.full(x.type.shape, 0.5 * (x.name == "spreads")) for x in values]
    return _Functions(
        model,
        FlatDensity(values, model.logp()).bind({}, start),
        np.concatenate(start, axis=None),
        Program(values, model.replace_rvs_by_values([*moments, *model.deterministics])),
    )


def _chain(
    named: _Named, preconditioner: Preconditioner, draws: int, rng: np.random.Generator, end: End
) -> Chain:
    with on_one_thread():
        model, log_density, _, variables_at = _functions(named)
        points, statistics, paused = run_chain(
            log_density, preconditioner, ATTEMPTS[end.attempt], draws, rng, end.paused
        )
        values, names = model.value_vars, [x.name for x in model.deterministics]
        pieces = np.hsplit(points, np.cumsum([np.prod(x.type.shape) for x in values])[:-1])
        shaped = (x.reshape(draws, *y.type.shape) for x, y in zip(pieces, values, strict=True))
        variables, cells, counts = [], [], []
        for found in map(variables_at, *shaped):
            mean, shared, residual = (np.array(x, order="C") for x in found[:3])
            drawn, count = draw_cells(mean, shared, residual, named.population.data, rng)
            cells.append(drawn)
            counts.append(count)
            variables.append(found[3:])
        statistics |= {kind: np.array([x[kind] for x in counts]) for kind in counts[0]}
        statistics["attempt"] = np.full(draws, end.attempt)
        by_name = zip(names, map(np.array, zip(*variables, strict=True)), strict=True)
        return Chain(dict(by_name), np.array(cells), statistics, End(end.attempt, paused))
