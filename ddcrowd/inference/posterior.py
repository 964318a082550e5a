"""ADVI on a PyMC model: its density compiled once per process, and its draws by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Variable, vectorize_graph

from bayesconf._shared.density import (
    INTERPRETED,
    DataFunction,
    FlatFunction,
    model_data,
    unconstrained,
)
from ddcrowd.inference.advi import Approximation, fit_advi

# A larger block's covariance would cost more to learn than the density costs to evaluate.
LARGEST_BLOCK = 40
# Draws are made and transformed in batches of about this many numbers.
BATCH = 250_000


class _Compiled:
    """The functions of one model structure. They take the data as arguments."""

    def __init__(self, model: pm.Model, watched: Sequence[Variable]) -> None:
        # One call replaces the variables in all outputs, so that they share one likelihood pass.
        potentials = model.replace_rvs_by_values([*model.potentials, *watched])
        count = len(model.potentials)
        log_density = model.logp(vars=model.free_RVs) + pt.add(0, *potentials[:count])
        self.density = FlatFunction(model, [log_density, *potentials[count:]], gradient=True)

        starts = [rv.type() for rv in model.free_RVs]
        forward = [unconstrained(model, *pair) for pair in zip(model.free_RVs, starts, strict=True)]
        self.unconstrain = DataFunction(starts, forward, INTERPRETED)

        named = [*model.free_RVs, *model.deterministics]
        self.names = [variable.name for variable in named]
        values = [model.rvs_to_values[rv] for rv in model.free_RVs]
        batches = {value: pt.tensor(shape=(None, *value.type.shape)) for value in values}
        outputs = vectorize_graph(model.replace_rvs_by_values(named), batches)
        self.constrain = DataFunction(list(batches.values()), outputs, INTERPRETED)


_COMPILED: dict[tuple, _Compiled] = {}


@dataclass(frozen=True)
class Posterior:
    """A model's approximate posterior."""

    model: pm.Model
    approximation: Approximation
    _compiled: _Compiled
    _positions: Sequence[np.ndarray]

    def draws(
        self, count: int, rng: np.random.Generator, skip: Sequence[str] = ()
    ) -> dict[str, np.ndarray]:
        """Return draws of the free and deterministic variables, by name, but for ``skip``."""
        constrain = self._compiled.constrain
        data = constrain.arguments(model_data(self.model))
        step = max(1, BATCH // self.approximation.mean.size)
        pieces: dict[str, list] = {name: [] for name in self._compiled.names if name not in skip}
        for done in range(0, count, step):
            points = self.approximation.sample(min(step, count - done), rng)
            outputs = constrain.function(*(points[:, index] for index in self._positions), *data)
            for name, output in zip(self._compiled.names, outputs, strict=True):
                pieces.get(name, []).append(output)
        return {name: np.concatenate(parts) for name, parts in pieces.items()}

    def expect(self, pairs: int, rng: np.random.Generator, **data: Any) -> list[np.ndarray]:
        """Average the watched outputs over mirrored pairs of draws, with some data replaced."""
        evaluate = self._compiled.density.bind(model_data(self.model) | data)
        totals: list[Any] = []
        for _ in range(pairs):
            point = self.approximation.sample(1, rng)[0]
            for end in (point, 2 * self.approximation.mean - point):
                watched = evaluate(np.ascontiguousarray(end))[1:-1]
                totals = list(map(np.add, totals, watched) if totals else watched)
        return [total / (2 * pairs) for total in totals]


def infer(
    model: pm.Model,
    rng: np.random.Generator,
    *,
    unit: str,
    watched: Sequence[Variable] = (),
    batches: Sequence[Mapping[str, Any]] = ({},),
    **options: Any,
) -> Posterior:
    """Fit a model by ADVI from its initial values, which every free variable must have.

    Parameters
    ----------
    unit : str
        A dimension. The parameters of one of its members may be correlated in the result, and
        so may the scalars.
    watched : sequence of Variable
        Outputs that `Posterior.expect` will average.
    batches : sequence of mapping
        Replacements for the model's data, whose log densities average to its own.
    options
        For `fit_advi`.
    """
    structure = tuple((name, variable.ndim) for name, variable in model.named_vars.items())
    if structure not in _COMPILED:
        _COMPILED[structure] = _Compiled(model, watched)
    compiled, data = _COMPILED[structure], model_data(model)

    initial = [np.asarray(model.rvs_to_initial_values[rv], float) for rv in model.free_RVs]
    starts = compiled.unconstrain.function(*initial, *compiled.unconstrain.arguments(data))
    start = np.concatenate([np.ravel(part) for part in starts])
    ends = np.cumsum([part.size for part in initial])
    positions = {
        rv.name: np.arange(end - part.size, end).reshape(part.shape)
        for rv, part, end in zip(model.free_RVs, initial, ends, strict=True)
    }
    blocks = _blocks(positions, model.named_vars_to_dims, unit)
    densities = [_ends(compiled.density.bind(data | dict(batch))) for batch in batches]
    approximation = fit_advi(densities, start, blocks, rng, **options)
    return Posterior(model, approximation, compiled, list(positions.values()))


def _ends(evaluate: Callable) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """Keep only the log density and the gradient of what a compiled model returns."""

    def log_density(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, *_, gradient = evaluate(point)
        return float(value), gradient

    return log_density


def _blocks(
    positions: Mapping[str, np.ndarray], dims: Mapping[str, Sequence[str | None]], unit: str
) -> list[np.ndarray]:
    """Make a block for each unit, and one for the scalars, and leave the rest single."""
    own = {
        name for name, index in positions.items() if index.ndim < 3 and unit in dims.get(name, ())
    }
    groups = (
        [index.reshape(len(index), -1) for name, index in positions.items() if name in own],
        [index.reshape(1, 1) for index in positions.values() if index.ndim == 0],
    )
    blocks = [np.hstack(group) for group in groups if group]
    blocks = [block for block in blocks if block.shape[1] <= LARGEST_BLOCK]
    single = np.ones(sum(index.size for index in positions.values()), dtype=bool)
    for block in blocks:
        single[block] = False
    return [*blocks, np.flatnonzero(single)[:, None]] if single.any() else blocks
