"""Any PyMC model as a density of unconstrained points, with the data that it holds now."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayesconf._shared.graphs.batches import at_points
from bayesconf._shared.graphs.internals import (
    frozen,
    generators_of,
    is_normalised,
    transform_name,
    unconstrained,
)
from bayesconf._shared.graphs.program import Program
from bayesconf.inference.modes import Height

#: So many draws show a prior's spread, and nearly always a transform that cuts off 1% of it.
PRIOR_DRAWS = 512
#: A vectorised graph is checked at so many of them.
EXAMPLES = 3
#: Not far past these unconstrained values, a variable or its square rounds to one of its bounds.
ROUNDING = {"log": 300, "simplex": 300, "logodds": 30, "interval": 30}


class Joint:
    """The density of a model's free variables, or of some of them, on their unconstrained scales.

    Unlike `Density`, it allows priors that depend on each other, and serves one set of data.
    """

    def __init__(self, model: pm.Model, rng: np.random.Generator) -> None:
        self._model = model
        initial = model.initial_point(int(rng.integers(2**32)))
        self._draws, suspect = {}, []
        for rv, drawn in zip(model.free_RVs, _draw_priors(model, rng), strict=True):
            start = np.nan_to_num(initial[model.rvs_to_values[rv].name], posinf=0, neginf=0)
            near = start + rng.normal(size=(PRIOR_DRAWS, *start.shape))
            self._draws[rv] = np.where(np.isfinite(drawn), drawn, near)
            self._draws[rv][0] = start
            # A draw that a transform cannot reach, such as an unordered one, comes back as NaN.
            if np.isnan(drawn).any() or not is_normalised(model, rv):
                suspect.append(rv)
        #: The variables whose prior may not integrate to one, with those that it depends on.
        self.unnormalised = [x for x in model.free_RVs if x in set(ancestors(suspect))]

    def prior(self, free: Sequence[Any]) -> np.ndarray:
        """Return points that are spread about as the prior of some variables is."""
        return np.hstack([self._draws[x].reshape(PRIOR_DRAWS, -1) for x in free])

    def height(self, free: Sequence[Any], others: Sequence[Any] = ()) -> Height:
        """Return the log prior of some variables plus other terms. NaN counts as −inf."""
        model = self._model
        log_density = cast(Any, model.logp([*free, *others]))
        for value in (
            model.rvs_to_values[x] for x in free if transform_name(model, x) == "circular"
        ):
            log_density = pt.switch(pt.all(abs(value) <= np.pi), log_density, -np.inf)
        evaluate = self._at_points(free, [log_density])
        return lambda x: np.nan_to_num(evaluate(x)[0], nan=-np.inf, posinf=-np.inf, neginf=-np.inf)

    def rounded(self, points: np.ndarray) -> dict[str, float]:
        """Return the share of points at which each variable can hardly be told from a bound."""
        ends = np.cumsum([x[0].size for x in self._draws.values()])[:-1]
        return {
            rv.name: (abs(x) > ROUNDING.get(transform_name(self._model, rv), np.inf)).any(1).mean()
            for rv, x in zip(self._draws, np.hsplit(points, ends), strict=True)
        }

    def variables(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """Return the free and deterministic variables at some points, on their own scales."""
        named = [*self._model.free_RVs, *self._model.deterministics]
        evaluate = self._at_points(self._model.free_RVs, self._model.replace_rvs_by_values(named))
        return {x.name: y for x, y in zip(named, evaluate(points), strict=True)}

    def _at_points(self, free: Sequence[Any], graphs: Sequence[Any]) -> Any:
        if generators_of(graphs):
            raise ValueError(
                "The model's density or a Deterministic is random, as with Minibatch or Simulator. "
                "Give it all of the data, and name every random variable in the model."
            )
        values = [self._model.rvs_to_values[x] for x in free]
        return at_points(values, frozen(graphs), [self._draws[x][:EXAMPLES] for x in free])


def _draw_priors(model: pm.Model, rng: np.random.Generator) -> list[Any]:
    """Return each free variable's unconstrained draws, or NaN if the model cannot be drawn from."""
    graphs = frozen([unconstrained(model, x, x) for x in model.free_RVs])
    generators = generators_of(graphs)
    try:
        draw = Program(generators, graphs)
        draws = [draw(*rng.spawn(len(generators))) for _ in range(PRIOR_DRAWS)]
    except NotImplementedError:
        return [np.nan] * len(graphs)
    return [np.array(x) for x in zip(*draws, strict=True)]
