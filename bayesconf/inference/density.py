"""What the importance sampler evaluates of a PyMC model: many points at once, for any data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any, cast

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayesconf._shared.graphs.batches import in_batches, vectorised
from bayesconf._shared.graphs.density import Data, ModelProgram
from bayesconf._shared.graphs.internals import generators_of, resized, unconstrained

#: Two machines' arithmetic can differ in its last bits. Rounding log densities to this, far below
#: any Monte Carlo error, gives every process and machine the same evidence.
RESOLUTION = 2.0**-12


class Density:
    """A model's log prior, log likelihood and other ``outputs``, at many points at a time.

    A point holds the model's unconstrained free variables, raveled and joined in order. They must
    be independent a priori. Every other term, observed or a potential, counts as likelihood.
    """

    def __init__(self, model: pm.Model, outputs: Mapping[Any, Any]) -> None:
        free = model.free_RVs
        rvs = [*free, *model.observed_RVs, *model.potentials]
        term = dict(zip(rvs, cast(list, model.logp(rvs, sum=False)), strict=True))
        prior = pt.add(*(term[x].sum() for x in free))
        potential = pt.add(0.0, *(term[x].sum() for x in model.potentials))
        pointwise = pt.concatenate([term[x].ravel() for x in model.observed_RVs])
        values = [model.rvs_to_values[rv] for rv in free]
        graphs = [prior, potential, pointwise, *model.replace_rvs_by_values([*outputs.values()])]
        batches, graphs = vectorised(values, graphs)
        self._terms = ModelProgram(batches, graphs[:3])
        self._values = ModelProgram(batches, graphs[2:])
        self._names = list(outputs)
        self._observed = ModelProgram([], [model.rvs_to_values[x] for x in model.observed_RVs])

        count = pt.lscalar("count")
        draws = [unconstrained(model, x, resized(x, count, expand=True)) for x in free]
        self._generators = generators_of(draws)
        self._prior = ModelProgram([count, *self._generators], draws)
        stacks = [pt.tensor(shape=(None,) * (rv.ndim + 1)) for rv in free]
        self._log_priors = ModelProgram(stacks, list(map(pm.logp, free, stacks)))
        behind_priors = set(ancestors(free))
        #: The names of the data that the priors depend on.
        self.prior_data = [x.name for x in model.data_vars if x in behind_priors]

    def bind(
        self, data: Data, repeats: np.ndarray | None = None
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Return the function from points to their log prior and log likelihood: shape (2, points).

        The prior has its Jacobian. Each observation in the data counts as so many ``repeats``.
        """
        batches = self._batches(data)

        def of_batch(batch: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            prior, potential, pointwise = self._terms(data, *batch)
            return prior, potential + (pointwise.sum(1) if repeats is None else pointwise @ repeats)

        def log_terms(points: np.ndarray) -> np.ndarray:
            terms = np.concatenate([of_batch(batch) for batch in batches(points)], axis=1)
            return np.round(terms / RESOLUTION) * RESOLUTION

        return log_terms

    def pointwise(self, data: Data, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the log prior with any potentials, and each observation's log likelihood."""
        found = (self._terms(data, *batch) for batch in self._batches(data)(points))
        prior, potential, each = map(np.concatenate, zip(*found, strict=True))
        return prior + potential, each

    def log_priors(self, draws: Sequence[np.ndarray], data: Data) -> tuple[np.ndarray, ...]:
        """Return each free variable's log prior at its draws, on its own scale."""
        return self._log_priors(data, *draws)

    def values(self, points: np.ndarray, data: Data, thinning: int = 1) -> dict[Any, np.ndarray]:
        """Return each output at every point, and the pointwise ``log_likelihood`` at every nth."""
        found, done = [], 0
        for batch in self._batches(data)(points):
            pointwise, *outputs = self._values(data, *batch)
            found.append([pointwise[-done % thinning :: thinning].astype(np.float32), *outputs])
            done += len(pointwise)
        joined = map(np.concatenate, zip(*found, strict=True))
        return dict(zip(["log_likelihood", *self._names], joined, strict=True))

    def draw_prior(self, count: int, data: Data, rng: np.random.Generator) -> np.ndarray:
        """Return points drawn from the prior."""
        draws = self._prior(data, count, *rng.spawn(len(self._generators)))
        return np.hstack([x.reshape(count, -1) for x in draws])

    def _batches(self, data: Data) -> Callable[[np.ndarray], Iterator[list[np.ndarray]]]:
        """Return the function that cuts points into batches, and each of those into variables."""
        example = self._prior(data, 1, *[np.random.default_rng(0)] * len(self._generators))
        observations = sum(prod(x.shape[:1]) for x in self._observed(data))
        return partial(in_batches, [x.shape[1:] for x in example], observations)
