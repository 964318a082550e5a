"""ADVI on any PyMC model, and its draws by name."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph import Variable
from pytensor.graph.traversal import ancestors

from bayesconf._shared.graphs.density import free_shapes, model_data
from ddcrowd.inference.advi import fit_advi
from ddcrowd.inference.approximation import Approximation
from ddcrowd.inference.functions import BATCHES, functions_of
from ddcrowd.inference.response import widen

#: Variables by name, each with an axis of draws before its own.
type Draws = dict[str, np.ndarray]

# A larger block's covariance would cost more to learn than the density costs to evaluate.
LARGEST_BLOCK = 40
# Draws are made and transformed in batches of about this many numbers.
BATCH = 1_000_000


class Target:
    """A model, ready to be fitted from any start.

    Parameters
    ----------
    model : Model
        Each free variable has dimensions, or else a fixed shape.
    unit : str, optional
        A dimension. The parameters of one of its members may be correlated in the result. The
        small variables on which their priors depend describe the population; see
        `Posterior.widened`. With no unit, all of a small model's parameters may be correlated.
    watched : mapping, optional
        Graphs of the model's variables, to be drawn along with them.
    batches : sequence of mapping
        Replacements for the model's data that split its first observed variable evenly. Each
        batch of that stands in for the whole.
    built_in : bool
        Whether the model is one of this package's own. See `functions_of`.
    """

    def __init__(
        self,
        model: pm.Model,
        unit: str | None = None,
        watched: Mapping[str, Variable] | None = None,
        batches: Sequence[Mapping[str, Any]] = ({},),
        built_in: bool = False,
    ) -> None:
        self.model = model
        self._variables = {x.name: x.type.ndim for x in (*model.free_RVs, *model.deterministics)}
        self._watched = {name: x.type.ndim for name, x in (watched or {}).items()}
        self._functions = functions_of(model, list((watched or {}).values()), built_in)
        self._data = model_data(model) | {BATCHES: len(batches)}

        example = self._unconstrained(dict.fromkeys(free_shapes(model), 0.5))
        density = self._functions.density
        self.densities = [density.bind(self._data | dict(batch), example) for batch in batches]
        ends = np.cumsum([x.size for x in example])
        self.positions = {
            rv.name: np.arange(end - x.size, end).reshape(x.shape)
            for rv, x, end in zip(model.free_RVs, example, ends, strict=True)
        }
        members = [x for x in model.free_RVs if unit in model.named_vars_to_dims.get(x.name, ())]
        upstream = {x.name for x in ancestors(members)}
        self.blocks, self.shared = _blocks(self.positions, model.named_vars_to_dims, unit, upstream)

    def fit(
        self, rng: np.random.Generator, start: Mapping[str, Any], **options: Any
    ) -> "Posterior":
        """Run ADVI from a value for each free variable. ``options`` are for `fit_advi`."""
        point = np.concatenate([x.ravel() for x in self._unconstrained(start)])
        return Posterior(self, fit_advi(self.densities, point, self.blocks, rng, **options))

    def _unconstrained(self, values: Mapping[str, Any]) -> tuple[np.ndarray, ...]:
        whole = (np.full(shape, values[x], float) for x, shape in free_shapes(self.model).items())
        return self._functions.unconstrain(self._data, *whole)

    def evaluate(self, points: np.ndarray, watched: bool) -> Draws:
        """Return every variable at these points, and if asked every watched graph."""
        program = self._functions.everything if watched else self._functions.variables
        values = program(self._data, *(points[:, index] for index in self.positions.values()))
        names = self._variables | (self._watched if watched else {})
        return {  # What depends on no variable comes without that axis.
            name: np.broadcast_to(x, (len(points), *x.shape[x.ndim - ndim :]))
            for (name, ndim), x in zip(names.items(), values, strict=True)
        }


@dataclass(frozen=True)
class Posterior:
    """A model's approximate posterior."""

    target: Target
    approximation: Approximation

    def widened(self, rng: np.random.Generator) -> "Posterior":
        """Return it with the population's parameters as wide as they should be. See `widen`."""
        wider = widen(self.approximation, self.target.shared, self.target.densities, rng)
        return replace(self, approximation=wider)

    def batches(self, count: int, rng: np.random.Generator, watched: int = 0) -> Iterator[Draws]:
        """Yield an even number of draws, a few at a time. The first ``watched`` have those too."""
        one = self.target.evaluate(self.approximation.mean[None], watched > 0)
        step = 2 * max(1, BATCH // (2 * sum(x.size for x in one.values())))
        for done, end in pairwise(sorted({*range(0, count, step), watched, count})):
            yield self.target.evaluate(self.approximation.sample(end - done, rng), done < watched)

    def draws(self, count: int, rng: np.random.Generator) -> Draws:
        """Return draws of the free and deterministic variables."""
        return joined(list(self.batches(count, rng)))


def joined(batches: Sequence[Draws]) -> Draws:
    """Return several batches of draws as one."""
    return {name: np.concatenate([x[name] for x in batches]) for name in batches[0]}


def _blocks(
    positions: Mapping[str, np.ndarray],
    dims: Mapping[str, Sequence[str | None]],
    unit: str | None,
    upstream: Collection[str | None],
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return a block for each unit with the rest single, and the population's parameters.

    Those stay single because some are far better known than others, and while one is hundreds of
    SDs from its mode, the least error in a correlation would throw the others out.
    """
    own = [x for name, x in positions.items() if dims.get(name, ())[:1] == (unit,)]
    whole = (
        x for x in positions if unit is None or (x in upstream and unit not in dims.get(x, ()))
    )
    rest = [positions[x].reshape(1, -1) for x in whole]
    block, shared = _side_by_side([x.reshape(len(x), -1) for x in own]), _side_by_side(rest)
    if unit is None:
        block, shared = shared, shared[:0]
    single = np.ones(sum(index.size for index in positions.values()), dtype=bool)
    single[block] = False
    return [x for x in (block, np.flatnonzero(single)[:, None]) if x.size], shared.ravel()


def _side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    """Join as many of the narrowest parts as fit in a block."""
    parts = sorted(parts, key=lambda part: part.shape[1])
    kept = parts[: np.searchsorted(np.cumsum([x.shape[1] for x in parts]), LARGEST_BLOCK, "right")]
    return np.hstack(kept) if kept else np.empty((0, 0), int)
