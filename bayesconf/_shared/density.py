"""A PyMC model compiled once, as a function of a flat parameter vector, for any data.

Building and compiling a model takes far longer than fitting it to one subject. So the data here
are arguments: every ``pm.Data`` and the length of every named dimension, by name. The model must
keep anything that depends on the data in those, and not in constants or static shapes.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile import Mode, SharedVariable
from pytensor.graph import Variable, graph_replace
from pytensor.graph.traversal import graph_inputs

from bayesconf._shared.internals import simplified, unconstrained
from bayesconf._shared.program import Function, Program

type Data = Mapping[str, Any]
type LogDensity = Callable[[np.ndarray], tuple[float, np.ndarray]]

#: For graphs that run too seldom to repay compilation.
INTERPRETED = Mode(linker="py", optimizer="minimum_compile")


def model_data(model: pm.Model) -> dict[str, Any]:
    """Return the data and dimension lengths that a model holds now, without copying them."""
    shared = [*model.data_vars, *model.dim_lengths.values()]
    return {str(x.name): x.get_value(borrow=True) for x in shared if isinstance(x, SharedVariable)}


def free_shapes(model: pm.Model) -> dict[str, tuple[Any, ...]]:
    """Return the shape of each free variable: that of its dimensions, or else its fixed one."""
    dims = model.named_vars_to_dims
    return {
        rv.name: tuple(len(model.coords[dim]) for dim in dims.get(rv.name, ())) or rv.type.shape
        for rv in model.free_RVs
    }


class ModelProgram:
    """A `Program` that takes its graph's shared variables by name, as `model_data` gives them."""

    def __init__(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        shared = [x for x in graph_inputs(outputs, inputs) if isinstance(x, SharedVariable)]
        self._names = [str(x.name) for x in shared]
        self._program = Program(inputs, outputs, shared)

    def __call__(self, data: Data, *inputs: Any) -> tuple[np.ndarray, ...]:
        """Return the outputs."""
        return self._program(*inputs, *(data[name] for name in self._names))

    def bind(self, data: Data, *inputs: Any) -> Function:
        """Return a faster function of the inputs alone. See `Program.bind`."""
        return self._program.bind(*inputs, *(data[name] for name in self._names))


class FlatDensity:
    """A log density and its gradient, as a function of one vector of unconstrained parameters.

    Parameters
    ----------
    values
        A model's ``value_vars``. Raveled and joined in order, they make the vector.
    log_density
        A graph of them, such as ``model.logp()``.
    """

    def __init__(self, values: Sequence[Variable], log_density: Variable) -> None:
        stable = simplified(log_density)
        gradients: Any = pt.grad(stable, list(values), disconnected_inputs="ignore")
        self._program = ModelProgram(values, [stable, *gradients])

    def bind(self, data: Data, example: Sequence[np.ndarray]) -> LogDensity:
        """Return the function for these data, given some value of each of the ``values``."""
        evaluate = self._program.bind(data, *example)
        ends = list(accumulate(x.size for x in example))
        pieces = [(slice(end - x.size, end), x.shape) for x, end in zip(example, ends, strict=True)]

        def log_density(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, *gradients = evaluate(*[point[run].reshape(shape) for run, shape in pieces])
            return float(value), np.concatenate([x.ravel() for x in gradients])

        return log_density


class DataFunction:
    """A compiled graph whose named shared variables have become arguments."""

    def __init__(self, inputs: Sequence[Variable], outputs: Sequence[Variable], mode: Any) -> None:
        shared: list[Variable] = [
            x
            for x in graph_inputs(outputs)
            if isinstance(x, SharedVariable) and isinstance(x.type, pt.TensorType)
        ]
        self._data = [x.type(name=x.name) for x in shared]
        free = graph_replace(list(outputs), dict(zip(shared, self._data, strict=True)))
        with pm.Model(check_bounds=False, model=None):
            self.function = pm.compile(
                [*inputs, *self._data], free, mode=mode, on_unused_input="ignore"
            )

    def arguments(self, data: Data) -> list[np.ndarray]:
        """Return the data that the function takes after its inputs, in its order and dtypes."""
        return [np.asarray(data[str(x.name)], dtype=x.type.dtype, order="C") for x in self._data]


class FlatFunction:
    """Outputs of a model as native code over one vector of unconstrained parameters.

    Parameters
    ----------
    model
        The model. Its ``value_vars``, raveled and joined in order, make the vector.
    outputs
        Graphs of the value variables, such as ``model.logp()`` or what
        ``model.replace_rvs_by_values`` returns.
    gradient
        Whether to append the gradient of the first output with respect to the vector.
    """

    def __init__(
        self, model: pm.Model, outputs: Sequence[Variable], *, gradient: bool = False
    ) -> None:
        values = [model.rvs_to_values[rv] for rv in model.free_RVs]
        self._names = [value.name for value in values]
        shapes = [unconstrained(model, rv, rv).shape for rv in model.free_RVs]
        self._shapes = DataFunction([], shapes, Mode(linker="py", optimizer="fast_run"))

        outputs = list(outputs)
        if gradient:
            parts: Any = pt.grad(pm.pytensorf.rewrite_pregrad(outputs[0]), values)
            outputs.append(pt.concatenate([part.ravel() for part in parts]))
        point, layout = pt.dvector("point"), pt.lmatrix("layout")
        pieces = {}
        for row, value in enumerate(values):
            start, stop, *shape = (layout[row, column] for column in range(2 + value.ndim))
            piece = point[start:stop] if value.ndim else point[start]
            piece = piece.reshape(shape) if value.ndim > 1 else piece
            pieces[value] = pt.specify_shape(piece, value.type.shape) if value.ndim else piece
        flat = graph_replace(outputs, pieces, strict=False)
        self._compiled = DataFunction([point, layout], flat, "NUMBA")

    def shapes(self, data: Data) -> dict[str, tuple[int, ...]]:
        """Return the shape of each value variable under these data, in the vector's order."""
        shapes = self._shapes.function(*self._shapes.arguments(data))
        return {name: tuple(s.tolist()) for name, s in zip(self._names, shapes, strict=True)}

    def bind(self, data: Data) -> Callable[[np.ndarray], tuple[np.ndarray, ...]]:
        """Return the function from a contiguous float64 vector to the outputs, for these data."""
        shapes = list(self.shapes(data).values())
        layout = np.zeros((len(shapes), 2 + max(map(len, shapes))), dtype=np.int64)
        start = 0
        for row, shape in zip(layout, shapes, strict=True):
            stop = start + int(np.prod(shape))
            row[: 2 + len(shape)] = start, stop, *shape
            start = stop
        arguments = (layout, *self._compiled.arguments(data))
        # The Numba function itself: PyTensor's wrapper would cost as much as a small model.
        native = self._compiled.function.vm.jit_fn
        return lambda point: native(point, *arguments)
