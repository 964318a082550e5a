"""A graph of a model's variables, evaluated at many points at once.

A point holds the variables, raveled and joined in order.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import ancestors

from bayesconf._shared.graphs.program import AGREEMENT, Program

#: Points are taken in batches of at most this many, and of at most this many pointwise terms.
MOST_POINTS, MOST_TERMS = 256, 2**16


def vectorised(values: Sequence[Any], graphs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Return some graphs' inputs and outputs, each with an axis of points in front."""
    batches = {x: pt.tensor(shape=(None, *x.type.shape)) for x in values}
    size = batches[values[0]].shape[0]
    batched: Any = vectorize_graph(graphs, batches)
    return [*batches.values()], [  # What no input affects has no such axis yet.
        new if new.ndim > old.ndim else pt.alloc(new, size, *new.shape)
        for old, new in zip(graphs, batched, strict=True)
    ]


def in_batches(
    shapes: Sequence[tuple[int, ...]], terms: int, points: np.ndarray
) -> Iterator[list[np.ndarray]]:
    """Cut points that each have so many terms into batches, and each of those into variables."""
    ends = list(accumulate(map(prod, shapes)))[:-1]
    size = min(MOST_POINTS, 1 + MOST_TERMS // (1 + terms))
    for start in range(0, len(points), size):
        pieces = zip(np.hsplit(points[start : start + size], ends), shapes, strict=True)
        yield [np.ascontiguousarray(x).reshape(len(x), *shape) for x, shape in pieces]


def at_points(
    values: Sequence[Any], graphs: Sequence[Any], examples: Sequence[np.ndarray]
) -> Callable[[np.ndarray], list[np.ndarray]]:
    """Return the function from points to some graphs' results, given a few draws of each value.

    It takes one point at a time, unless the vectorised graphs give the same at those draws.
    """
    arrays = [x for x in ancestors(graphs) if isinstance(x, pt.TensorVariable)]
    terms = max(np.size(x) for x in Program(values, arrays)(*(x[0] for x in examples)))
    single, shapes = Program(values, graphs), [x.shape[1:] for x in examples]

    def looped(*batch: np.ndarray) -> list[np.ndarray]:
        return [np.array(x) for x in zip(*map(single, *batch), strict=True)]

    try:
        of_batch: Callable = Program(*vectorised(values, graphs))
        for ours, theirs in zip(of_batch(*examples), looped(*examples), strict=True):
            np.testing.assert_allclose(ours, theirs, AGREEMENT, AGREEMENT)
    except (SystemError, MemoryError):  # Numba turns Ctrl-C into the first.
        raise
    except Exception as error:  # A user's Op can fail in any way.
        logging.getLogger("bayesconf").info("A graph takes one point at a time: %r", error)
        of_batch = looped

    def evaluate(points: np.ndarray) -> list[np.ndarray]:
        found = (of_batch(*batch) for batch in in_batches(shapes, terms, points))
        return [np.concatenate(x) for x in zip(*found, strict=True)]

    return evaluate
