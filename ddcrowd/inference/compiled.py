"""A PyMC model's functions, compiled once in a process for each structure."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile import Mode
from pytensor.graph import Constant, Variable, vectorize_graph
from pytensor.graph.traversal import graph_inputs, toposort

from bayesconf._shared.density import INTERPRETED, DataFunction, FlatFunction, unconstrained
from ddcrowd.inference.minibatch import LogDensity


class Compiled:
    """The functions of one model structure. They take the data as arguments."""

    def __init__(self, model: pm.Model, log_density: Variable, outputs: Sequence[Variable]) -> None:
        self.density = FlatFunction(model, [log_density], gradient=True)
        self._model, self._outputs = model, outputs
        starts = [rv.type() for rv in model.free_RVs]
        forward = [unconstrained(model, *pair) for pair in zip(model.free_RVs, starts, strict=True)]
        given = dict(zip(model.free_RVs, starts, strict=True))
        # A transform may depend on other variables, as the bounds of an interval can.
        self.unconstrain = DataFunction(starts, vectorize_graph(forward, given), INTERPRETED)
        shapes = [rv.shape for rv in model.free_RVs]
        self.shapes = DataFunction([], shapes, Mode(linker="py", optimizer="fast_run"))

    @cached_property
    def outputs(self) -> DataFunction:
        """The outputs, from each unconstrained variable with an axis of draws before its own."""
        values = [self._model.rvs_to_values[rv] for rv in self._model.free_RVs]
        batches = {value: pt.tensor(shape=(None, *value.type.shape)) for value in values}
        outputs = vectorize_graph(list(self._outputs), batches)
        return DataFunction(list(batches.values()), outputs, INTERPRETED)

    def bind(self, data: Mapping[str, Any]) -> LogDensity:
        """Return the log density and its gradient, for these data."""
        evaluate: Callable = self.density.bind(data)

        def log_density(point: np.ndarray) -> tuple[float, np.ndarray]:
            # Any other memory layout would be compiled anew.
            value, gradient = evaluate(np.ascontiguousarray(point))
            return float(value), gradient

        return log_density


_COMPILED: dict[Hashable, Compiled] = {}


def compile_model(model: pm.Model, log_density: Variable, outputs: Sequence[Variable]) -> Compiled:
    """Return the functions of an earlier model if it did the same sums, and else new ones."""
    key = structure([log_density, *outputs, *(model.rvs_to_values[rv] for rv in model.free_RVs)])
    if key not in _COMPILED:
        _COMPILED[key] = Compiled(model, log_density, outputs)
    return _COMPILED[key]


def structure(outputs: Sequence[Variable]) -> Hashable:
    """Return a key that two graphs share only if they do the same to inputs of the same names."""
    names: dict[Variable, Hashable] = {
        x: (x.type, np.asarray(x.data).tobytes() if isinstance(x.type, pt.TensorType) else repr(x))
        if isinstance(x, Constant)
        else (x.type, x.name)
        for x in graph_inputs(outputs)
    }
    steps: dict[Hashable, int] = {}
    for node in toposort(outputs):
        step = steps.setdefault((node.op, *(names[x] for x in node.inputs)), len(steps))
        names |= {x: (step, place) for place, x in enumerate(node.outputs)}
    return tuple(steps), tuple(names[x] for x in outputs)
