"""A Numba type of eight numbers, its *lanes*, on which one instruction works at once.

The compiler does that by itself only for long loops. With this type, a formula on small matrices is
written as for one case, and serves eight. A plain number counts as eight of itself. There are no
branches: a comparison gives 1 or 0 in each lane, for `where` to choose by.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
#: For annotations.
type Lanes = Any


class _Type(types.Type):
    def can_convert_from(self, _: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, types.Float | types.Boolean) else None


_LANES = _Type("lanes")
register_model(_Type)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@lower_cast(types.Boolean, _Type)
@lower_cast(types.Float, _Type)
def _repeated(context: Any, builder: Any, kind: Any, _: Any, number: Any) -> Any:
    lanes, number = _VECTOR(None), context.cast(builder, number, kind, types.float64)
    for lane in range(WIDTH):
        lanes = builder.insert_element(lanes, number, cgutils.int32_t(lane))
    return lanes


def _in_lanes(_: Any, array: Any) -> Any:
    """View an array whose last axis has the length `WIDTH` as one of lanes, without that axis."""
    viewed = types.Array(_LANES, array.ndim - 1, "C", aligned=False)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        old = context.make_array(array)(context, builder, *arguments)
        new = context.make_array(viewed)(context, builder)
        shape, strides = (cgutils.unpack_tuple(builder, x)[:-1] for x in (old.shape, old.strides))
        data = builder.bitcast(old.data, new.data.type)
        context.populate_array(
            new, data=data, shape=shape, strides=strides, itemsize=8 * WIDTH, meminfo=old.meminfo
        )
        context.nrt.incref(builder, viewed, new._getvalue())
        return new._getvalue()

    return (viewed(array), lower) if (array.layout, array.dtype) == ("C", types.float64) else None


in_lanes: Any = intrinsic(_in_lanes)


def _operation(function: Callable, emit: Callable, gives: Any = _LANES) -> Any:
    """Teach Numba a function of lanes. ``emit`` takes LLVM's builder and the arguments."""

    def typer(a: Any, b: Any = None, c: Any = None) -> Any:
        given = [x for x in (a, b, c) if x is not None]
        return gives(*[_LANES] * len(given)) if _LANES in given else None

    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(_LANES))(lambda _, builder, __, x: emit(builder, *x))
    return function


def _named(name: str, emit: Callable, gives: Any = _LANES) -> Any:
    def function(*_: Lanes) -> Lanes:
        raise TypeError(f"Only a kernel can call {name}.")

    return _operation(function, emit, gives)


def _of_llvm(name: str) -> Callable:
    def emit(builder: Any, lanes: Any) -> Any:
        kind, whole = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.{name}.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, whole), [lanes])

    return emit


def _any_positive(builder: Any, lanes: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", lanes, _VECTOR(None)), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _operation(
            _function, lambda b, x, y, f=_instruction: getattr(b, f)(x, y, flags=["contract"])
        )
_operation(operator.gt, lambda b, x, y: b.uitofp(b.fcmp_ordered(">", x, y), _VECTOR))
_operation(operator.lt, lambda b, x, y: b.uitofp(b.fcmp_ordered("<", x, y), _VECTOR))
exp, log, sqrt = (_named(name, _of_llvm(name)) for name in ("exp", "log", "sqrt"))
#: The second argument in the lanes where the first is positive, and elsewhere the third.
where = _named("where", lambda b, x, y, z: b.select(b.fcmp_ordered(">", x, _VECTOR(None)), y, z))
larger = _named("larger", lambda b, x, y: b.select(b.fcmp_ordered(">", y, x), y, x))
#: Whether any lane is positive.
anywhere = _named("anywhere", _any_positive, types.boolean)
