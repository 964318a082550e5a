"""The kernels as PyTensor Ops, with their gradients."""

from collections.abc import Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, disconnected_type, grad_not_implemented
from pytensor.graph import Apply

from bayesconf._shared.graphs.native import KernelOp
from ddcrowd.kernels.answers import answer_gradients, answer_table, answer_tables
from ddcrowd.kernels.drawing import draw_votes
from ddcrowd.kernels.elementary import normalise, sum_rows
from ddcrowd.kernels.votes import Algebra
from ddcrowd.kernels.wiener import draw_times, time_density

REAL, INDEX = "float64", "int32"


def _connected(cotangent: Any) -> bool:
    return not isinstance(cotangent.type, DisconnectedType)


class SumRows(KernelOp):
    """Weighted sums of a table's rows. See `sum_rows`."""

    kernel = staticmethod(sum_rows)
    takes = ((REAL, 2), (INDEX, 1), (INDEX, 1), (REAL, 1), ("int64", 0))
    gives = ((REAL, 2),)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [False], [False], [True], [False]]

    def pullback(self, inputs: Sequence[Any], outputs: Any, cotangents: Sequence[Any]) -> list[Any]:
        table, row, group, weight, _ = inputs
        d_table = self(cotangents[0], group, row, weight, table.shape[0])
        d_weight = pt.sum(cotangents[0][group] * table[row], axis=1)
        return [d_table, disconnected_type(), disconnected_type(), d_weight, disconnected_type()]


class Normalise(KernelOp):
    """The logsumexp and the softmax along the second of three axes."""

    kernel = staticmethod(normalise)
    takes = ((REAL, 3),)
    gives = ((REAL, 2), (REAL, 3))

    def pullback(self, inputs: Any, outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        (d_total, d_shares), shares = cotangents, outputs[1]
        factor = d_total[:, None] if _connected(d_total) else 0.0
        if _connected(d_shares):
            factor += d_shares - pt.sum(shares * d_shares, axis=1, keepdims=True)
        return [shares * factor]


class AnswerTable(KernelOp):
    """log P(answer | state), and P(answer | state). See `answer_table`."""

    kernel, batched = staticmethod(answer_table), staticmethod(answer_tables)
    takes = ((REAL, 3), (REAL, 2), (REAL, 2))
    gives = ((REAL, 3), (REAL, 3))

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        (drift, _, ease), shares = inputs, outputs[1]
        terms = [x * y for x, y in zip(cotangents[1:], [shares], strict=True) if _connected(x)]
        d_logs = pt.add(*filter(_connected, cotangents[:1]), *terms)
        return _AnswerGradients().make_node(d_logs, shares, drift, ease).outputs


class _AnswerGradients(KernelOp):
    kernel = staticmethod(answer_gradients)
    takes = ((REAL, 3), (REAL, 3), (REAL, 3), (REAL, 2))
    gives = AnswerTable.takes


class TimeDensity(KernelOp):
    """The log density of answers and their times, and its derivatives. See `time_density`."""

    kernel = staticmethod(time_density)
    takes = ((REAL, 2), (INDEX, 1), (INDEX, 1), (REAL, 2), (REAL, 1), (REAL, 1))
    gives = ((REAL, 1), (REAL, 2))

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        processes, process, start, *_ = inputs
        vote = pt.repeat(pt.arange(start.size - 1), start[1:] - start[:-1])
        d_processes = SumRows()(
            outputs[1], pt.arange(process.size), process, cotangents[0][vote], processes.shape[0]
        )
        return [
            d_processes,
            *(grad_not_implemented(self, x, inputs[x]) for x in range(1, len(inputs))),
        ]


class _Drawing(KernelOp):
    """Draws as a function of random numbers. There is one for each element of one input."""

    like: int

    def infer_shape(self, *graph_node_shapes: Any) -> list[Any]:
        return [graph_node_shapes[-1][self.like]]


class DrawVotes(_Drawing):
    """See `draw_votes`."""

    kernel, like = staticmethod(draw_votes), 2
    takes = (
        (REAL, 3),
        (REAL, 2),
        (INDEX, 1),
        (INDEX, 1),
        (REAL, 1),
        (INDEX, 1),
        (INDEX, 2),
        (REAL, 2),
    )
    gives = (("int64", 1),)


class DrawTimes(_Drawing):
    """See `draw_times`."""

    kernel, like = staticmethod(draw_times), 4
    takes = (*TimeDensity.takes[:5], (REAL, 2), (REAL, 2))
    gives = ((REAL, 1),)


GRAPHS = Algebra(AnswerTable(), SumRows(), Normalise(), pt)
