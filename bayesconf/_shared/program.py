"""A PyTensor graph as a Python function of plain NumPy calls, which is ready at once.

Numba takes most of a minute to compile a model's graph, though nearly all of the model's work is in
its kernels, which are compiled already. PyTensor's own interpreter needs no compiling, but spends
ten times longer on each node than NumPy does. So the graph is written out as Python source, a line
for each node. An Op that has no line of its own here is run by its ``perform`` method.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import ViewOp
from pytensor.graph import Apply, Constant, Variable
from pytensor.graph.traversal import toposort
from pytensor.tensor.basic import Alloc, Join, MakeVector
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Sum
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from bayesconf._shared.native import KernelOp

type Function = Callable[..., tuple[np.ndarray, ...]]

#: On single numbers an operator is ten times faster than the ufunc that it stands for.
OPERATORS = {ps.Add: "+", ps.Sub: "-", ps.Mul: "*", ps.TrueDiv: "/", ps.Pow: "**"}
COMPARISONS = {ps.LT: "<", ps.LE: "<=", ps.GT: ">", ps.GE: ">=", ps.EQ: "==", ps.NEQ: "!="}


class Program:
    """The function from ``inputs`` and then ``data`` to a tuple of ``outputs``.

    The graph is not rewritten, except that constants are folded and repeated work is done once.
    Every variable that it needs must be an argument, shared ones too. Distributions' parameters
    are not checked, and overflow gives inf or NaN without a warning. A result may be a view of an
    argument or of an earlier result, so copy it before writing to it.

    Examples
    --------
    >>> x, y = pt.dvector("x"), pt.dvector("y")
    >>> program = Program([x], [(x - y.mean()) ** 2], data=[y])
    >>> program([1.0, 5.0], [2.0, 4.0])
    (array([4., 4.]),)
    >>> program.bind([0.0, 0.0], [2.0, 4.0])([3.0, 6.0])
    (array([0., 9.]),)
    """

    def __init__(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], data: Sequence[Variable] = ()
    ) -> None:
        self._script = script = _Script()
        self._arguments = [f"x{place}" for place in range(len(inputs) + len(data))]
        self._inputs = self._arguments[: len(inputs)]
        given = dict(zip([*inputs, *data], self._arguments, strict=True))
        values = script.graph({x: script.argument(x, name) for x, name in given.items()}, outputs)
        self._results = [script.result(*pair) for pair in zip(outputs, values, strict=True)]

    def __call__(self, *arguments: Any) -> tuple[np.ndarray, ...]:
        """Return the outputs."""
        return self._whole(*arguments)

    def bind(self, *arguments: Any) -> Function:
        """Return a faster function of the inputs alone, for these data and inputs of these shapes.

        All that depends only on data and shapes is worked out now. So no shape in the graph may
        depend on an input's values.
        """
        return _quiet(self._binder(*arguments))

    @cached_property
    def _whole(self) -> Function:
        lines = _needed(self._script.lines, self._results)
        return self._define(_function(self._arguments, lines, self._results))

    @cached_property
    def _binder(self) -> Callable[..., Function]:
        varying, lines = set(self._inputs), []
        for line in self._script.lines:
            if not line.reads_only_shapes and varying.intersection(line.operands):
                varying.update(line.targets)
                lines.append(line)
        lines = _needed(lines, self._results)
        fixed = {*self._results, *(name for line in lines for name in line.operands)} - varying
        setup = [*map(str, _needed(self._script.lines, fixed))]
        setup += [*_function(self._inputs, lines, self._results), "return run"]
        return self._define([f"def run({', '.join(self._arguments)}):", *_indented(setup)])

    def _define(self, source: Sequence[str]) -> Any:
        # The source has only our own names and numbers. Whatever a graph holds is in the namespace.
        namespace = dict(self._script.known)
        exec(compile("\n".join(source), "<graph>", "exec"), namespace)
        return _quiet(namespace["run"])


class _Line(NamedTuple):
    """One assignment. The ``formula`` has a pair of braces for each operand."""

    targets: tuple[str, ...]
    formula: str
    operands: tuple[str, ...]
    reads_only_shapes: bool

    def __str__(self) -> str:
        return f"{', '.join(self.targets)} = {self.formula.format(*self.operands)}"


class _Value(NamedTuple):
    """A name in the source, for an array without its first ``omitted`` axes, of length 1.

    NumPy broadcasts without those axes, and single numbers then stay numbers, which is faster.
    """

    name: str
    omitted: int = 0


class _Script:
    """The lines written so far, and the constants and functions that they name."""

    def __init__(self) -> None:
        self.lines: list[_Line] = []
        self.known: dict[str, Any] = {}
        self._names: dict[Hashable, Any] = {}

    def name(self, value: Any) -> str:
        """Return the name of a constant or a function."""
        key: Hashable = id(value)
        if isinstance(value, np.ndarray | np.generic):
            key, value = (value.dtype, value.shape, value.tobytes()), value[()]
        name = self._names.setdefault(key, f"c{len(self._names)}")
        self.known.setdefault(name, value)
        return name

    def write(self, formula: str, *operands: str, count: int = 1, shapes: bool = False) -> Any:
        """Return the name of a formula's result, or a tuple of names if there are several."""
        if (key := (formula, operands)) not in self._names:
            if all(name in self.known for name in operands):
                found = _quiet(eval)(formula.format(*operands), {}, self.known)
                targets = tuple(map(self.name, found if count > 1 else [found]))
            else:
                targets = tuple(f"v{len(self.lines)}_{place}" for place in range(count))
                self.lines.append(_Line(targets, formula, operands, shapes))
            self._names[key] = targets if count > 1 else targets[0]
        return self._names[key]

    def call(self, function: Callable, *operands: str, count: int = 1) -> Any:
        """Write a call."""
        formula = f"{{}}({', '.join(['{}'] * len(operands))})"
        return self.write(formula, self.name(function), *operands, count=count)

    def cast(self, name: str, dtype: str) -> str:
        """Write a conversion, which gives a number in place of an array without axes."""
        return self.write(f"{{}}({{}}, {dtype!r})[()]", self.name(np.asarray), name)

    def shape(self, value: _Value) -> str:
        """Write an array's shape, as a tuple."""
        return self.write(f"{(1,) * value.omitted} + {{}}.shape", value.name, shapes=True)

    def whole(self, value: _Value) -> str:
        """Return the name of an array with all of its axes."""
        return (
            self.write(f"{{}}[{'None, ' * value.omitted}]", value.name)
            if value.omitted
            else value.name
        )

    def argument(self, variable: Variable, name: str) -> _Value:
        """Return an argument, in its variable's dtype."""
        return _Value(self.cast(name, variable.type.dtype) if _is_array(variable) else name)

    def result(self, variable: Variable, value: _Value) -> str:
        """Return the name of an output."""
        name = self.whole(value)
        return self.call(np.asarray, name) if _is_array(variable) else name

    def graph(self, given: dict[Variable, _Value], outputs: Sequence[Variable]) -> list[_Value]:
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
        if isinstance(op, OpFromGraph):
            return self.graph(dict(zip(op.inner_inputs, values, strict=True)), op.inner_outputs)
        if isinstance(getattr(op, "core_op", op), SpecifyShape | CheckParameterValue | ViewOp):
            return values[:1]
        if isinstance(op, DimShuffle):
            return [self._shuffle(op, values[0])]
        if isinstance(op, Elemwise) and (found := self._elementwise(node, values)):
            return [found]
        if isinstance(op, Shape | Shape_i):
            shape = self.cast(self.shape(values[0]), "int64")
            return [
                _Value(self.write(f"{{}}[{op.i}]", shape) if isinstance(op, Shape_i) else shape)
            ]
        if isinstance(op, RandomVariable) and _is_array(op.size_param(node)):
            # The size gives the shape. With axes of length 1, a Dirichlet is drawn row by row.
            values = [*values[:2], *(x._replace(omitted=0) for x in values[2:])]
        names = self._on_whole_arrays(node, [self.whole(x) for x in values])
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
            name if x.type.dtype == dtype else self.cast(name, dtype)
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
            shapes = (self.shape(x._replace(omitted=0)) for x in values)
            name = self.call(_filled, self.call(np.broadcast_shapes, *shapes), typed[1])
        elif kind is ps.Clip:
            name = self.call(np.minimum, self.call(np.maximum, *typed[:2]), typed[2])
        elif kind is ps.Softplus:
            name = self.call(_softplus, *typed)
        elif (ufunc := _ufunc(scalar)) and (ufunc.nin, ufunc.nout) == (len(values), 1):
            name = self.call(ufunc, *(typed if dtype != "bool" else given))
            name = name if dtype == "float64" else self.cast(name, dtype)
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
        op: Any = node.op
        dtype, count = getattr(node.outputs[0].type, "dtype", None), len(node.outputs)
        if isinstance(op, KernelOp):
            return self._kernel(op, names)
        if (
            isinstance(op, Sum)
            and node.inputs[0].type.dtype == "float64"
            and node.outputs[0].type.ndim
        ):
            # Along a short axis this is four times faster than add.reduce.
            axes = list(range(node.inputs[0].type.ndim))
            kept = [x for x in axes if x not in op.axis]
            return self.write(f"{{}}({{}}, {axes}, {kept})", self.name(np.einsum), *names)
        if isinstance(op, CAReduce) and (ufunc := _ufunc(op.scalar_op)):
            axis = None if op.axis is None else tuple(map(int, op.axis))
            return self.write(f"{{}}.reduce({{}}, {axis}, {dtype!r})", self.name(ufunc), *names)
        if isinstance(op, MakeVector):
            items = ", ".join(["{}"] * len(names))
            return self.write(f"{{}}([{items}], {dtype!r})", self.name(np.array), *names)
        if isinstance(op, Reshape):
            return self.write("{}.reshape({})", *names)
        if isinstance(op, Alloc):
            shape = self.write(f"({'{}, ' * (len(names) - 1)})", *names[1:])
            return self.call(_filled, shape, names[0])
        if isinstance(op, Blockwise) and op.gufunc_spec and op.gufunc_spec[0] == "numpy.matmul":
            return self.write("{} @ {}", *names)
        if isinstance(op, Blockwise) and isinstance(core := op.core_op, KernelOp):
            return self.call(self._names.setdefault(op, core.run_batch), *names, count=count)
        if isinstance(op, Blockwise) and isinstance(op.core_op, Join):
            extra = op.batch_ndim(node)
            return self.call(partial(_join, extra, extra + op.core_op.axis), *names)
        # Nodes that do the same to the same types share one function, so that repeats are found.
        key = (op, *(x.type for x in node.inputs))
        return self.call(self._names.setdefault(key, partial(_perform, node)), *names, count=count)

    def _kernel(self, op: KernelOp, names: list[str]) -> Any:
        """Write what `KernelOp.perform` does, without its copies."""
        arguments = [
            self.call(_contiguous, name) if ndim else self.write("{}.item()", name)
            for name, (_, ndim) in zip(names, op.takes, strict=True)
        ]
        found = self.call(op.kernel, *arguments, count=len(op.gives))
        results = tuple(
            name if ndim else self.cast(name, dtype)
            for name, (dtype, ndim) in zip(
                found if len(op.gives) > 1 else [found], op.gives, strict=True
            )
        )
        return results if len(op.gives) > 1 else results[0]


def _needed(lines: Sequence[_Line], results: Iterable[str]) -> list[_Line]:
    """Return the lines that some results depend on."""
    wanted, kept = set(results), []
    for line in reversed(lines):
        if wanted.intersection(line.targets):
            wanted.update(line.operands)
            kept.append(line)
    return kept[::-1]


def _function(
    arguments: Sequence[str], lines: Sequence[_Line], results: Sequence[str]
) -> list[str]:
    """Return the source of a function that frees each array after its last use."""
    unread = {name for line in lines for name in line.targets} - set(results)
    body = [f"return ({''.join(f'{name}, ' for name in results)})"]
    for line in reversed(lines):
        if last := unread.intersection(line.operands + line.targets):
            body.append(f"del {', '.join(sorted(last))}")
            unread -= last
        body.append(str(line))
    return [f"def run({', '.join(arguments)}):", *_indented(body[::-1])]


def _indented(source: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in source]


def _quiet(function: Callable) -> Any:
    return np.errstate(all="ignore")(function)


def _is_array(variable: Variable) -> bool:
    return isinstance(variable.type, pt.TensorType)


def _ufunc(scalar: ps.ScalarOp) -> np.ufunc | None:
    """Return the NumPy or SciPy ufunc that a scalar Op says that it is."""
    path = (getattr(scalar, "nfunc_spec", None) or ["ndarray"])[0]
    found = resolve_name(path if "." in path else f"numpy.{path}")
    return found if isinstance(found, np.ufunc) else None


def _perform(node: Apply, *values: Any) -> Any:
    cells: list[Any] = [[None] for _ in node.outputs]
    node.op.perform(
        node, [np.asarray(x) if isinstance(x, np.generic) else x for x in values], cells
    )
    return [cell[0] for cell in cells] if len(cells) > 1 else cells[0][0]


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
