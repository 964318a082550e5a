"""The kernels of trials with their own thresholds, as PyTensor Ops over a table of arguments."""

from collections.abc import Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Constant
from pytensor.graph.traversal import graph_inputs

from bayesconf._shared.graphs.native import KernelOp
from bayesconf.kernels.alike import central_differences
from bayesconf.kernels.cells import bayes_cells, direct_cell_slopes, direct_cells, simulated_cells
from bayesconf.kernels.timed_draws import draw_stated
from bayesconf.kernels.timed_trials import stated_densities

VECTOR, MATRIX, CUBE = (("float64", ndim) for ndim in (1, 2, 3))
INDICES = ("int64", 1)
#: Each exact likelihood's kernel, and that of its slopes.
KERNELS = {
    "direct": (direct_cells, direct_cell_slopes),
    "bayes": (bayes_cells, central_differences(bayes_cells)),
    "timed": (stated_densities, central_differences(stated_densities)),
}


def tabled(rows: Sequence[Any]) -> tuple[Any, Any]:
    """Return a table with a column for each trial, and the shape that the rows broadcast to."""
    rows = pt.broadcast_arrays(*(pt.as_tensor(x).astype("float64") for x in rows))
    return pt.stack([x.ravel() for x in rows]), rows[0].shape


def exact_likelihood(exact: str, rows: Sequence[Any], constants: Any) -> Any:
    """Return each trial's likelihood. Slopes are taken only in rows that a gradient can reach."""

    def varies(row: Any) -> bool:
        inputs = (x for x in graph_inputs([pt.as_tensor(row)]) if not isinstance(x, Constant))
        return any("int" not in getattr(x, "dtype", "") for x in inputs)

    table, shape = tabled(rows)
    op = ExactCells(exact, tuple(place for place, row in enumerate(rows) if varies(row)))
    return pt.reshape(op.make_node(table, constants).out, shape)


class ExactCells(KernelOp):
    """(table, constants) to each trial's likelihood, with a gradient in some ``rows``."""

    __props__ = ("exact", "rows")
    takes, gives = (MATRIX, VECTOR), (VECTOR,)

    def __init__(self, exact: str, rows: tuple[int, ...]) -> None:
        self.exact, self.rows = exact, rows

    @property
    def kernel(self) -> Any:
        return KERNELS[self.exact][0]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [False]]

    def pullback(self, inputs: Sequence[Any], outputs: Any, cotangents: Sequence[Any]) -> list[Any]:
        slopes = _CellSlopes(self.exact)(*inputs, self.rows)
        return [slopes * cotangents[0], disconnected_type()]


class _CellSlopes(KernelOp):
    __props__ = ("exact",)
    takes, gives = (MATRIX, VECTOR, INDICES), (MATRIX,)

    def __init__(self, exact: str) -> None:
        self.exact = exact

    @property
    def kernel(self) -> Any:
        return KERNELS[self.exact][1]


class SimulatedCells(KernelOp):
    """(table, points) to each trial's probability under a user's observer, without a gradient."""

    __props__ = ("fingerprint",)
    takes, gives = (MATRIX, CUBE), (VECTOR,)

    def __init__(self, variables: Any, fingerprint: str) -> None:
        self.variables, self.fingerprint = variables, fingerprint

    @property
    def kernel(self) -> Any:
        return simulated_cells(self.variables)


class DrawStated(KernelOp):
    """See `draw_stated`."""

    kernel = staticmethod(draw_stated)
    takes, gives = (MATRIX, VECTOR, CUBE, MATRIX), (INDICES, VECTOR)
