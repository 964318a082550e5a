"""PyTensor Ops that run a Numba kernel natively and are cached on disk."""

import inspect
from collections.abc import Sequence
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from numba.extending import is_jitted
from pytensor.graph import Apply, Op

from bayesconf._shared.graphs.compiling import source_digest
from bayesconf._shared.graphs.internals import register_native

type Signature = Sequence[tuple[str, int]]


class KernelOp(Op):
    """An Op that is one call of a Numba function.

    A subclass sets ``kernel`` (wrapped in ``staticmethod``, or as a property), and gives the dtype
    and number of dimensions of each argument in ``takes`` and of each result in ``gives``. The
    kernel gets scalars as numbers and arrays in C order. It returns new arrays or numbers, as a
    tuple if there are several. It may be a plain function that only calls Numba functions, which is
    then compiled only for a graph that is.

    A ``batched`` kernel serves many draws in one call. It takes the same arguments, with a first
    axis of draws on all but the ``shared`` ones.
    """

    __props__: tuple[str, ...] = ()
    kernel: Any
    takes: Signature
    gives: Signature
    batched: Any = None
    shared: tuple[int, ...] = ()

    def make_node(self, *inputs: Any) -> Apply:
        arguments = [
            pt.as_tensor(value, ndim=ndim).astype(dtype)
            for value, (dtype, ndim) in zip(inputs, self.takes, strict=True)
        ]
        results = [pt.tensor(dtype=dtype, shape=(None,) * ndim) for dtype, ndim in self.gives]
        return Apply(self, arguments, results)

    def run(self, *arguments: Any) -> Any:
        """Call the kernel. Programs hold this method, since a pickled kernel loses its cache."""
        return self.kernel(*arguments)

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        results = self.kernel(*(np.array(x, order="C") if x.ndim else x.item() for x in inputs))
        results = results if len(self.gives) > 1 else [results]
        for cell, result, (dtype, _) in zip(output_storage, results, self.gives, strict=True):
            cell[0] = np.asarray(result, dtype=dtype)

    def run_batch(self, *inputs: np.ndarray) -> Any:
        """Run the kernel for each entry of the inputs' extra leading axes, which broadcast."""
        extra = inputs[0].ndim - self.takes[0][1]
        batch = np.broadcast_shapes(*(x.shape[:extra] for x in inputs))
        if self.batched and extra == 1 and all(len(inputs[at]) == 1 for at in self.shared):
            arguments = (
                x[0] if at in self.shared else np.broadcast_to(x, batch + x.shape[1:])
                for at, x in enumerate(inputs)
            )
            return self.batched(*(np.array(x, order="C") for x in arguments))

        def rows(x: np.ndarray) -> Any:
            core, shared = x.shape[extra:], prod(x.shape[:extra]) == 1
            x = x if shared else np.broadcast_to(x, batch + core)
            x = np.array(x, order="C").reshape(1 if shared else prod(batch), *core)
            each = list(x) if core else x.tolist()
            return each * prod(batch) if shared else each

        found = list(map(self.kernel, *map(rows, inputs)))
        results = [np.array(x) for x in (zip(*found, strict=True) if self.gives[1:] else [found])]
        results = [x.reshape(batch + x.shape[1:]) for x in results]
        return tuple(results) if self.gives[1:] else results[0]


def _as_source(op: KernelOp) -> tuple[str, dict[str, Any], int]:
    """Return what ``register_native`` takes."""
    # Numba compiles a function again for each memory layout, so the kernel is given only one.
    names = [f"x{index}" for index in range(len(op.takes))]
    arguments = ", ".join(
        f"np.ascontiguousarray({name})" if ndim else f"np.asarray({name}).item()"
        for name, (_, ndim) in zip(names, op.takes, strict=True)
    )
    results = [f"y{index}" for index in range(len(op.gives))]
    source = (
        f"def run({', '.join(names)}):\n"
        f"    {', '.join(results)} = kernel({arguments})\n"
        f"    return {', '.join(f'np.asarray({name})' for name in results)}\n"
    )
    kernel = op.kernel if is_jitted(op.kernel) else njit(op.kernel)
    # PyTensor's own cache key ignores the kernel's code. Kernels call their neighbours, so the
    # version covers the whole folder.
    folder = Path(inspect.getfile(kernel.py_func)).parent
    return source, {"np": np, "kernel": kernel}, source_digest(folder)


# This serves PyMC's own samplers. If PyTensor has moved what it needs, they run the Ops through
# Python instead, and warn of that themselves.
with suppress(ImportError):
    register_native(KernelOp, _as_source)
