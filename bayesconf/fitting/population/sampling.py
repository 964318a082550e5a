"""The second level of a population: NUTS on its model."""

import numpy as np
import pymc as pm
import xarray as xr
from joblib import Parallel, delayed

from bayesconf._shared.graphs.density import FlatDensity
from bayesconf._shared.graphs.program import Program
from bayesconf._shared.interface.waiting import progress
from bayesconf.fitting.batch import replacing_workers
from bayesconf.fitting.population.draws import Chain, End, check_propagation, population_tree
from bayesconf.fitting.sampling import on_one_thread
from bayesconf.inference.nuts import LogDensity, Preconditioner, run_chain
from bayesconf.kernels.propagation import draw_cells
from bayesconf.models.population import Population, population_model
from bayesconf.results.base import CHAINS
from bayesconf.results.population_doubts import diagnostics, of_mixing

#: Tuning steps, and the acceptance rate to aim at. A chain that diverges takes the next.
ATTEMPTS = ((150, 0.8), (200, 0.92))
#: Chains go on while they fail ArviZ's diagnostics, up to this multiple of the draws asked for.
MOST_ROUNDS = 3


def sample_population(
    population: Population, draws: int, seed: int, n_jobs: int, progressbar: bool
) -> xr.DataTree:
    """Return this many draws a chain, or more if ArviZ's diagnostics call for them."""
    rng = np.random.default_rng(seed)
    with progress("Finding the population's mode", 1, progressbar), on_one_thread():
        model, _ = population_model(population)
        preconditioner = Preconditioner.at_mode(*_log_density(model))
    chains: list[list[Chain]] = [[] for _ in range(CHAINS)]
    for done in range(MOST_ROUNDS):
        starts = zip(rng.spawn(CHAINS), [x[-1].end if x else None for x in chains], strict=True)
        jobs = (delayed(_go_on)(population, preconditioner, draws, done, *x) for x in starts)
        with (
            progress("Sampling the population", CHAINS, progressbar) as advance,
            replacing_workers(),
        ):
            for place, parts in enumerate(
                Parallel(n_jobs, return_as="generator", batch_size=1)(jobs)
            ):
                chains[place] = chains[place][: done + 1 - len(parts)] + parts
                advance(1)
        tree = population_tree(population, model, chains)
        if not any(of_mixing(diagnostics(tree))):
            break
    return tree


def _go_on(
    population: Population,
    preconditioner: Preconditioner,
    draws: int,
    done: int,
    rng: np.random.Generator,
    end: End | None,
) -> list[Chain]:
    """Return a chain's next part. If that diverges, draw all its parts anew."""
    part = _chain(population, preconditioner, draws, rng, end or End(0, None))
    if part.end.attempt + 1 == len(ATTEMPTS) or not part.statistics["diverging"].any():
        return [part]
    parts = [_chain(population, preconditioner, draws, rng, End(part.end.attempt + 1, None))]
    for _ in range(done):
        parts.append(_chain(population, preconditioner, draws, rng, parts[-1].end))
    return parts


def _log_density(model: pm.Model) -> tuple[LogDensity, np.ndarray]:
    """Return the density over one vector, and a start. An SD of zero would be a saddle point."""
    start = [np.full(x.type.shape, 0.5 * (x.name == "spreads")) for x in model.value_vars]
    return FlatDensity(model.value_vars, model.logp()).bind({}, start), np.concatenate(
        start, axis=None
    )


def _chain(
    population: Population,
    preconditioner: Preconditioner,
    draws: int,
    rng: np.random.Generator,
    end: End,
) -> Chain:
    (tune, acceptance), paused = ATTEMPTS[end.attempt], end.paused
    with on_one_thread():
        model, moments = population_model(population)
        points, statistics, paused = run_chain(
            _log_density(model)[0],
            preconditioner,
            0 if paused else tune,
            draws,
            acceptance,
            rng,
            paused,
        )
        values, names = model.value_vars, [x.name for x in model.deterministics]
        wanted = model.replace_rvs_by_values([*moments, *model.deterministics])
        pieces = np.hsplit(points, np.cumsum([np.prod(x.type.shape) for x in values])[:-1])
        shaped = (x.reshape(draws, *y.type.shape) for x, y in zip(pieces, values, strict=True))
        variables, cells, counts = [], [], []
        for mean, shared, residual, *reported in map(Program(values, wanted), *shaped):
            arguments = *map(np.ascontiguousarray, (mean, shared, residual)), *population.data
            cells.append(draw_cells(*arguments, rng.random(len(mean)), rng.normal(size=mean.shape)))
            counts.append(check_propagation(arguments, rng))
            variables.append(reported)
        statistics |= {kind: np.array([x[kind] for x in counts]) for kind in counts[0]}
        statistics["attempt"] = np.full(draws, end.attempt)
        by_name = zip(names, map(np.array, zip(*variables, strict=True)), strict=True)
        return Chain(dict(by_name), np.array(cells), statistics, End(end.attempt, paused))
