"""What the importance sampler evaluates of a PyMC model, compiled once for any data."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import ancestors

from bayesconf._shared.density import (
    INTERPRETED,
    Data,
    DataFunction,
    FlatFunction,
    unconstrained,
)

#: Two compilations of a model can differ in their last bits. Rounding log densities to this, far
#: below any Monte Carlo error, gives every process and machine the same evidence.
RESOLUTION = 2.0**-12


class Density:
    """A model's log prior, log likelihood and other ``outputs``, at many points at a time.

    The free variables must be independent a priori. Every other term, observed or a potential,
    counts as likelihood. Everything is in one function, because compiling a second would take
    longer than many fits.
    """

    def __init__(self, model: pm.Model, outputs: Mapping[Any, Any]) -> None:
        terms = model.logp([*model.observed_RVs, *model.potentials], sum=False)
        pointwise = pt.concatenate([term.ravel() for term in terms])
        values = dict(zip(outputs, model.replace_rvs_by_values([*outputs.values()]), strict=True))
        values["log_likelihood"] = pointwise
        self._names = list(values)
        prior = model.logp(model.free_RVs)
        joined = pt.concatenate([value.ravel() for value in values.values()])
        sizes = pt.stack([value.size for value in values.values()])
        self._function = FlatFunction(model, [pt.stack([prior, pointwise.sum()]), joined, sizes])

        count = pt.lscalar("count")
        draws = [
            unconstrained(model, rv, change_dist_size(rv, (count,), expand=True)).reshape(
                (count, -1)
            )
            for rv in model.free_RVs
        ]
        self._prior = DataFunction([count], [pt.concatenate(draws, axis=1)], INTERPRETED)
        stacks = [pt.tensor(shape=(None,) * (rv.ndim + 1)) for rv in model.free_RVs]
        priors = [pm.logp(rv, stack) for rv, stack in zip(model.free_RVs, stacks, strict=True)]
        self._log_priors = DataFunction(stacks, priors, INTERPRETED)
        behind_priors = set(ancestors(model.free_RVs))
        #: The names of the data that the priors depend on.
        self.prior_data = [x.name for x in model.data_vars if x in behind_priors]

    def bind(self, data: Data) -> Callable[[np.ndarray], np.ndarray]:
        """Return ``log_terms`` for these data."""
        function = self._function.bind(data)

        def log_terms(points: np.ndarray) -> np.ndarray:
            terms = np.array([function(point)[0] for point in points]).T
            return np.round(terms / RESOLUTION) * RESOLUTION

        return log_terms

    def log_terms(self, points: np.ndarray, data: Data) -> np.ndarray:
        """Return the log prior, with its Jacobian, and the log likelihood: shape (2, draws)."""
        return self.bind(data)(points)

    def log_priors(self, draws: Sequence[np.ndarray], data: Data) -> list[np.ndarray]:
        """Return each free variable's log prior at its draws, on its own scale."""
        return self._log_priors.function(*draws, *self._log_priors.arguments(data))

    def values(self, points: np.ndarray, data: Data) -> dict[Any, np.ndarray]:
        """Return each output and the pointwise ``log_likelihood``, with shape (draws, size)."""
        function = self._function.bind(data)
        joined = np.array([function(point)[1] for point in points])
        ends = list(accumulate(function(points[0])[2]))
        return dict(zip(self._names, np.split(joined, ends[:-1], axis=1), strict=True))

    def draw_prior(self, count: int, data: Data, rng: np.random.Generator) -> np.ndarray:
        """Return points drawn from the prior."""
        function = self._prior.function
        generators: list[SharedVariable] = function.get_shared()
        for generator, child in zip(generators, rng.spawn(len(generators)), strict=True):
            generator.set_value(child, borrow=True)
        return function(count, *self._prior.arguments(data))[0]
