"""What ADVI evaluates of a PyMC model, made once in a process for each structure."""

from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import Constant, Op, Variable, graph_replace, vectorize_graph
from pytensor.graph.traversal import graph_inputs, toposort

from bayesconf._shared.graphs.compiling import source_digest
from bayesconf._shared.graphs.density import FlatDensity, ModelProgram
from bayesconf._shared.graphs.internals import unconstrained
from bayesconf._shared.graphs.keeping import kept

#: The name under which the density takes the factor for its first observed variable.
BATCHES = "number of batches"


class Functions:
    """The functions of one structure of model. They take the data as arguments.

    Attributes
    ----------
    density : FlatDensity
    unconstrain : ModelProgram
        From a value of each free variable to the values that the density takes.
    variables, everything : ModelProgram
        From those values, each with an axis of draws before its own, to the free and deterministic
        variables; and to those and then the watched graphs.
    """

    def __init__(self, model: pm.Model, watched: Sequence[Variable]) -> None:
        values = [model.rvs_to_values[rv] for rv in model.free_RVs]
        batches = pytensor.shared(1.0, name=BATCHES)
        terms = [
            batches * pt.sum(term) if x in model.observed_RVs[:1] else pt.sum(term)
            for x, term in zip(
                [*model.basic_RVs, *model.potentials], model.logp(sum=False), strict=True
            )
        ]
        self.density = FlatDensity(values, pt.add(*terms))

        given = {rv: rv.type() for rv in model.free_RVs}
        forward = [unconstrained(model, rv, value) for rv, value in given.items()]
        # A transform may depend on other variables, as the bounds of an interval can.
        forward = graph_replace(forward, given, strict=False)
        self.unconstrain = ModelProgram(list(given.values()), forward)

        draws = {value: pt.tensor(shape=(None, *value.type.shape)) for value in values}
        named = [*model.free_RVs, *model.deterministics]
        outputs = vectorize_graph(model.replace_rvs_by_values([*named, *watched]), draws)
        self.variables = ModelProgram(list(draws.values()), outputs[: len(named)])
        self.everything = ModelProgram(list(draws.values()), outputs)


_SOURCE = source_digest(Path(__file__).parents[1])
_MADE: dict[Hashable, Functions] = {}


def functions_of(model: pm.Model, watched: Sequence[Variable], built_in: bool = False) -> Functions:
    """Return the functions of an earlier model if it did the same sums, and else new ones.

    Those of a ``built_in`` model, whose Ops their names tell apart, are kept on disk too.
    """
    named = [*model.basic_RVs, *model.deterministics, *model.potentials]
    key = _structure([*named, *model.rvs_to_values.values(), *watched])
    if key not in _MADE:
        build = partial(Functions, model, watched)
        _MADE[key] = kept(f"{_SOURCE} {key}", build) if built_in else build()
    return _MADE[key]


def _structure(outputs: Sequence[Variable]) -> Hashable:
    """Return a key that two graphs share only if they do the same to inputs of the same names."""
    names: dict[Variable, Hashable] = {x: _described(x) for x in graph_inputs(outputs)}
    steps: dict[Hashable, int] = {}
    for node in toposort(outputs):
        step = steps.setdefault((_kind(node.op), *(names[x] for x in node.inputs)), len(steps))
        names |= {x: (step, place) for place, x in enumerate(node.outputs)}
    return tuple(steps), tuple(names[x] for x in outputs)


def _described(x: Variable) -> Any:
    """Return an input's type, and its value if it is a constant, or else its name."""
    if not isinstance(x.type, pt.TensorType):
        return type(x.type), repr(x.data) if isinstance(x, Constant) else x.name
    return x.type, np.asarray(x.data).tobytes() if isinstance(x, Constant) else x.name


def _kind(op: Op) -> Hashable:
    """Return the Op; or for a ``CustomDist``, whose class is made anew each time, its name."""
    return type(op).__name__ if isinstance(op, pm.SymbolicRandomVariable) else op
