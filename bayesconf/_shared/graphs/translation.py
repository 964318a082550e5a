"""PyTensor's Ops as lines of NumPy. An Op without a line of its own is run by its ``perform``."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import ViewOp
from pytensor.graph import Apply, Constant, Variable, vectorize_graph
from pytensor.graph.traversal import toposort
from pytensor.tensor.basic import Alloc, Join, MakeVector, Split
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Dot, Sum
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.sort import SortOp
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor, indices_from_subtensor

from bayesconf._shared.graphs.native import KernelOp
from bayesconf._shared.graphs.script import Script

#: On single numbers an operator is ten times faster than the ufunc that it stands for.
OPERATORS = {ps.Add: "+", ps.Sub: "-", ps.Mul: "*", ps.TrueDiv: "/", ps.Pow: "**"}
COMPARISONS = {ps.LT: "<", ps.LE: "<=", ps.GT: ">", ps.GE: ">=", ps.EQ: "==", ps.NEQ: "!="}
#: These pass their first input on.
IDENTITIES = SpecifyShape, CheckParameterValue, ViewOp


class _Value(NamedTuple):
    """A name in the source, for an array without its first ``omitted`` axes, of length 1.

    NumPy broadcasts without those axes, and single numbers then stay numbers, which is faster.
    """

    name: str
    omitted: int = 0


class Translation(Script):
    """A script that graphs can be written into."""

    def translate(self, given: Mapping[Variable, str], outputs: Sequence[Variable]) -> list[str]:
        """Write a graph, given the names of its inputs, and return those of its outputs."""
        values = {
            x: _Value(self._cast(name, x.type.dtype) if _is_array(x) else name)
            for x, name in given.items()
        }
        names = map(self._whole, self._graph(values, outputs))
        return [
            self.call(np.asarray, name) if _is_array(x) else name
            for x, name in zip(outputs, names, strict=True)
        ]

    def _graph(self, given: dict[Variable, _Value], outputs: Sequence[Variable]) -> list[_Value]:
        """Write every node between some variables and the outputs."""

        def value(x: Variable) -> _Value:
            if x in given:
                return given[x]
            if not isinstance(x, Constant):
                raise ValueError(f"The graph needs {x}, which is not among its arguments.")
            omitted = x.type.ndim if _is_array(x) and all(x.type.broadcastable) else 0
            return _Value(self.name(x.data.reshape(()) if omitted else x.data), omitted)

        for node in toposort(outputs, blockers=list(given)):
            values = self._node(node, [value(x) for x in node.inputs])
            for output, found in zip(node.outputs, values, strict=True):
                given.setdefault(output, found)
        return [value(x) for x in outputs]

    def _node(self, node: Apply, values: list[_Value]) -> list[_Value]:
        op: Any = node.op
        match op:
            case OpFromGraph():
                return self._graph(
                    dict(zip(op.inner_inputs, values, strict=True)), op.inner_outputs
                )
            case Blockwise(core_op=OpFromGraph() as core):
                batches = [x.type() for x in node.inputs]
                inputs = dict(zip(core.inner_inputs, batches, strict=True))
                outputs = vectorize_graph(list(core.inner_outputs), inputs)
                return self._graph(dict(zip(batches, values, strict=True)), outputs)
            case _ if isinstance(getattr(op, "core_op", op), IDENTITIES):
                return values[:1]
            case DimShuffle():
                return [self._shuffle(op, values[0])]
            case Elemwise() if found := self._elementwise(node, values):
                return [found]
            case Shape() | Shape_i():
                shape = self._cast(self._shape(values[0]), "int64")
                return [
                    _Value(self.write(f"{{}}[{op.i}]", shape) if isinstance(op, Shape_i) else shape)
                ]
            case RandomVariable() if _is_array(op.size_param(node)):
                # The size gives the shape. With axes of length 1, a Dirichlet is drawn row by row.
                values = [*values[:2], *(x._replace(omitted=0) for x in values[2:])]
        names = self._on_whole_arrays(node, [self._whole(x) for x in values])
        return [_Value(name) for name in (names if len(node.outputs) > 1 else [names])]

    def _shuffle(self, op: DimShuffle, value: _Value) -> _Value:
        """Move, drop and add axes. Those of length 1 that end up in front are omitted."""
        order = [None if x == "x" or x < value.omitted else x - value.omitted for x in op.new_order]
        kept, name = [x for x in order if x is not None], value.name
        omitted = order.index(kept[0]) if kept else len(order)
        if dropped := [x - value.omitted for x in op.drop if x >= value.omitted]:
            index = ("0" if x in dropped else ":" for x in range(max(dropped) + 1))
            name = self.write(f"{{}}[{', '.join(index)}]", name)
        if kept != sorted(kept):
            name = self.write(f"{{}}.transpose({[sorted(kept).index(x) for x in kept]})", name)
        if None in order[omitted:]:
            index = ("None" if x is None else ":" for x in order[omitted:])
            name = self.write(f"{{}}[{', '.join(index)}]", name)
        return _Value(name, omitted)

    def _elementwise(self, node: Apply, values: list[_Value]) -> _Value | None:
        """Write an operator or a ufunc, if there is one for this node."""
        scalar, dtype = node.op.scalar_op, node.outputs[0].type.dtype
        kind, omitted = type(scalar), min(value.omitted for value in values)
        numbers = omitted == node.outputs[0].type.ndim
        given = [value.name for value in values]
        # NumPy promotes types by other rules than PyTensor's, so operands get the result's first.
        typed = [
            name if x.type.dtype == dtype else self._cast(name, dtype)
            for x, name in zip(node.inputs, given, strict=True)
        ]
        if kind in COMPARISONS:
            name = self.write(f"{{}} {COMPARISONS[kind]} {{}}", *given)
        elif kind in OPERATORS:
            name = self._arithmetic(OPERATORS[kind], typed)
        elif kind is ps.Neg:
            name = self.write("-{}", *typed)
        elif kind in (ps.Cast, ps.Identity):
            name = typed[0]
        elif kind is ps.Switch and numbers:
            name = self.write("{} if {} else {}", typed[1], given[0], typed[2])
        elif kind is ps.Switch:
            name = self.call(np.where, given[0], *typed[1:])
        elif kind is ps.Second:
            shapes = (self._shape(x._replace(omitted=0)) for x in values)
            name = self.call(_filled, self.call(np.broadcast_shapes, *shapes), typed[1])
        elif kind is ps.Clip:
            name = self.call(np.minimum, self.call(np.maximum, *typed[:2]), typed[2])
        elif kind is ps.Softplus:
            name = self.call(_softplus, *typed)
        elif (ufunc := _ufunc(scalar)) and (ufunc.nin, ufunc.nout) == (len(values), 1):
            name = self.call(ufunc, *(typed if dtype != "bool" else given))
            name = name if dtype == "float64" else self._cast(name, dtype)
        else:
            return None
        return _Value(name, omitted)

    def _arithmetic(self, operator: str, names: list[str]) -> str:
        """Write a sum, a product or the like, without the terms that change nothing."""

        def equals(name: str, number: int) -> bool:
            value = self.known.get(name)
            return isinstance(value, np.generic) and bool(value == number)

        if operator in ("+", "*"):  # In this order constants are folded, and repeats are found.
            names = sorted(names, key=lambda name: (name in self.known, name))
        if operator == "**" and equals(names[1], 2):
            operator, names = "*", [names[0]] * 2
        result, *rest = names
        for name in rest:
            if not equals(name, 0 if operator in ("+", "-") else 1):
                result = self.write(f"{{}} {operator} {{}}", result, name)
        return result

    def _on_whole_arrays(self, node: Apply, names: list[str]) -> Any:
        """Write an Op that needs all of its operands' axes."""
        op, result, count = node.op, node.outputs[0].type, len(node.outputs)
        items = "{}, " * len(names)
        # Nodes that do the same to the same types share one function, so that repeats are found.
        key = (op, *(x.type for x in node.inputs))
        match op:
            case KernelOp():
                return self._kernel(op, names)
            case Sum() if result.ndim and node.inputs[0].type.dtype == "float64":
                # Along a short axis this is four times faster than add.reduce.
                axes = list(range(node.inputs[0].type.ndim))
                kept = [x for x in axes if x not in op.axis]
                return self.write(f"{{}}({{}}, {axes}, {kept})", self.name(np.einsum), *names)
            case CAReduce() if ufunc := _ufunc(op.scalar_op):
                axis = None if op.axis is None else tuple(map(int, op.axis))
                formula = f"{{}}.reduce({{}}, {axis}, {result.dtype!r})"
                return self.write(formula, self.name(ufunc), *names)
            case MakeVector():
                return self.write(f"{{}}([{items}], {result.dtype!r})", self.name(np.array), *names)
            case Reshape():
                return self.write("{}.reshape({})", *names)
            case Alloc():
                return self.call(_filled, self.call(_tuple, *names[1:]), names[0])
            case Join():
                return self.write(f"{{}}([{items}], {op.axis})", self.name(np.concatenate), *names)
            case Subtensor() | AdvancedSubtensor():
                index = self.call(partial(_index, op.idx_list), *names[1:], key=key)
                return self.write("{}[{}]", names[0], index)
            case Split() if count > 1:
                runs = self.call(partial(_runs, op.axis), names[1], count=count, key=key)
                return [self.write("{}[{}]", names[0], run) for run in runs]
            case Dot() | Blockwise(core_op=Dot()):
                return self.write("{} @ {}", *names)
            case Blockwise(core_op=SortOp()) if node.inputs[0].type.ndim == op.batch_ndim(node) + 1:
                return self.call(np.sort, names[0], key=key)
            case Blockwise(core_op=KernelOp() as kernel):
                return self.call(kernel.run_batch, *names, count=count, key=key)
            case Blockwise(core_op=Join() as join):
                extra = op.batch_ndim(node)
                return self.call(partial(_join, extra, extra + join.axis), *names, key=key)
            case Blockwise():
                return self.call(_looped(node, op), *names, count=count, key=key)
        return self.call(partial(_perform, _alone(node)), *names, count=count, key=key)

    def _kernel(self, op: KernelOp, names: list[str]) -> Any:
        """Write what `KernelOp.perform` does, without its copies."""
        arguments = [
            self.call(_contiguous, name) if ndim else self.write("{}.item()", name)
            for name, (_, ndim) in zip(names, op.takes, strict=True)
        ]
        found = self.call(op.run, *arguments, count=len(op.gives), key=(op, KernelOp.run))
        pairs = zip(found if len(op.gives) > 1 else [found], op.gives, strict=True)
        results = [name if ndim else self._cast(name, dtype) for name, (dtype, ndim) in pairs]
        return results if len(op.gives) > 1 else results[0]

    def _cast(self, name: str, dtype: str) -> str:
        """Write a conversion, which gives a number in place of an array without axes."""
        return self.write(f"{{}}({{}}, {dtype!r})[()]", self.name(np.asarray), name)

    def _shape(self, value: _Value) -> str:
        """Write an array's shape, as a tuple."""
        return self.write(f"{(1,) * value.omitted} + {{}}.shape", value.name, shapes=True)

    def _whole(self, value: _Value) -> str:
        """Return the name of an array with all of its axes."""
        return (
            self.write(f"{{}}[{'None, ' * value.omitted}]", value.name)
            if value.omitted
            else value.name
        )


def _is_array(variable: Variable) -> bool:
    return isinstance(variable.type, pt.TensorType)


def _ufunc(scalar: ps.ScalarOp) -> np.ufunc | None:
    """Return the NumPy or SciPy ufunc that a scalar Op says that it is."""
    path = (getattr(scalar, "nfunc_spec", None) or ["ndarray"])[0]
    found = resolve_name(path if "." in path else f"numpy.{path}")
    return found if isinstance(found, np.ufunc) else None


def _alone(node: Apply) -> Apply:
    """Return a node like this one that holds on to no graph."""
    return Apply(node.op, [x.type() for x in node.inputs], [x.type() for x in node.outputs])


def _perform(node: Apply, *values: Any) -> Any:
    cells: list[Any] = [[None] for _ in node.outputs]
    node.op.perform(
        node, [np.asarray(x) if isinstance(x, np.generic) else x for x in values], cells
    )
    return [cell[0] for cell in cells] if len(cells) > 1 else cells[0][0]


def _looped(node: Apply, op: Blockwise) -> Callable:
    """Return what ``Blockwise.perform`` does, which would itself call a compiler."""
    extra = op.batch_ndim(node)
    core = op.core_op.make_node(*(x.type.clone(shape=x.type.shape[extra:])() for x in node.inputs))
    return np.vectorize(partial(_perform, core), signature=op.signature)


def _tuple(*items: Any) -> tuple:
    return items


def _index(layout: tuple, *entries: Any) -> tuple:
    return indices_from_subtensor(entries, layout)


def _runs(axis: int, sizes: np.ndarray) -> list[tuple[slice, ...]]:
    """Return the index of each piece of an array that is split along an axis."""
    return [(*[slice(None)] * axis, slice(*ends)) for ends in pairwise([0, *np.cumsum(sizes)])]


def _contiguous(array: np.ndarray) -> np.ndarray:
    """Return a writable array in C order, since Numba would compile again for any other kind."""
    return array if array.flags.carray else np.array(array, order="C")


def _filled(shape: tuple[int, ...], value: Any) -> Any:
    return np.full(shape, value)[()]


def _join(extra: int, axis: int, *arrays: np.ndarray) -> np.ndarray:
    """Concatenate arrays whose extra leading axes broadcast."""
    batch = np.broadcast_shapes(*(x.shape[:extra] for x in arrays))
    return np.concatenate([np.broadcast_to(x, batch + x.shape[extra:]) for x in arrays], axis)


def _softplus(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))
