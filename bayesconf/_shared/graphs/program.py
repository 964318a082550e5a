"""A PyTensor graph as a Python function of plain NumPy calls, which is ready at once.

Numba takes most of a minute to compile a model's graph, though nearly all of the model's work is in
its kernels, which are compiled already. PyTensor's own interpreter needs no compiling, but spends
ten times longer on each node than NumPy does. So the graph is written out as Python source, a line
for each node.

That leans on PyTensor's internals. So a graph that cannot be written out, or whose source fails,
runs on the interpreter. Under a release that the tests have not seen, a program's first results are
also compared with the interpreter's.
"""

import logging
import pickle
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pytensor
from pytensor.compile import Mode
from pytensor.graph import Constant, Variable, graph_replace
from pytensor.graph.traversal import graph_inputs

from bayesconf._shared.graphs.internals import interpretable, unchecked

type Function = Callable[..., tuple[np.ndarray, ...]]

#: The minor release of PyTensor that the translation is tested with.
TESTED = ("3", "4")
#: Under another release this many calls are compared, since the first is often at a special point.
COMPARED_CALLS = 5
#: The two ways of running a graph differ by their rounding alone.
AGREEMENT = 1e-6
#: For graphs that run too seldom to repay compilation.
INTERPRETED = Mode(linker="py", optimizer="minimum_compile")


class Program:
    """The function from ``inputs`` and then ``data`` to a tuple of ``outputs``.

    The graph is not rewritten, except that constants are folded and repeated work is done once.
    Every variable that it needs must be an argument, shared ones too. Distributions' parameters
    are not checked, and overflow gives inf or NaN without a warning. A result may be a view of an
    argument or of an earlier result, so copy it before writing to it.

    Examples
    --------
    >>> import pytensor.tensor as pt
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
        self._given, self._outputs, self._count = [*inputs, *data], list(outputs), len(inputs)
        self._arguments = [f"x{place}" for place in range(len(self._given))]
        tested = tuple(pytensor.__version__.split(".")[:2]) == TESTED
        self._to_compare = 0 if tested else COMPARED_CALLS
        self._script: Any = None
        try:
            from bayesconf._shared.graphs.translation import Translation

            script = Translation()
            names = dict(zip(self._given, self._arguments, strict=True))
            self._results, self._script = script.translate(names, outputs), script
        except (SystemError, MemoryError):  # Numba turns Ctrl-C into the first.
            raise
        except Exception as error:  # A change in PyTensor can show as any error.
            self._interpret(error)

    @property
    def translated(self) -> bool:
        """Whether it runs as NumPy, and not on the interpreter."""
        return self._script is not None

    def __call__(self, *arguments: Any) -> tuple[np.ndarray, ...]:
        """Return the outputs."""
        return self._run(lambda: self._whole(*arguments), arguments)

    def bind(self, *arguments: Any) -> Function:
        """Return a faster function of the inputs alone, for these data and inputs of these shapes.

        All that depends only on data and shapes is worked out once. So no shape in the graph may
        depend on an input's values.
        """
        bound, data = cache(lambda: self._staged(*arguments)), arguments[self._count :]
        return lambda *inputs: self._run(lambda: bound()(*inputs), inputs + data)

    def __getstate__(self) -> dict[str, Any]:
        """Only the source is pickled, so it must be one that needs no interpreter."""
        if self._to_compare or not self.translated:
            raise pickle.PicklingError("This program may need its graph.")
        kept = ("_script", "_arguments", "_results", "_count", "_to_compare")
        return {name: getattr(self, name) for name in kept}

    def _run(self, translated: Function, arguments: tuple[Any, ...]) -> tuple[np.ndarray, ...]:
        if self._script is None:
            return self._interpreter(*arguments)
        try:
            results = translated()
            if self._to_compare:
                for ours, theirs in zip(results, self._interpreter(*arguments), strict=True):
                    np.testing.assert_allclose(ours, theirs, AGREEMENT, AGREEMENT)
                self._to_compare -= 1
        except (SystemError, MemoryError):
            raise
        except Exception as error:
            if not hasattr(self, "_given"):  # It was pickled.
                raise
            results = self._interpreter(*arguments)  # If this fails too, the fault is the caller's.
            self._interpret(error)
        return results

    def _interpret(self, cause: Exception) -> None:
        self._script, _ = None, self._interpreter
        logging.getLogger("bayesconf").info("A graph runs on PyTensor's interpreter: %r", cause)

    @cached_property
    def _interpreter(self) -> Function:
        fresh = {x: x.type() for x in self._given}  # A shared variable cannot be an input.
        outputs = interpretable(unchecked(graph_replace(self._outputs, fresh, strict=False)))
        for x in graph_inputs(outputs):
            if not isinstance(x, Constant) and x not in fresh.values():
                raise ValueError(f"The graph needs {x}, which is not among its arguments.")
        options: dict[str, Any] = {"on_unused_input": "ignore", "allow_input_downcast": True}
        function = pytensor.function([*fresh.values()], outputs, mode=INTERPRETED, **options)
        return np.errstate(all="ignore")(lambda *arguments: tuple(function(*arguments)))

    @cached_property
    def _whole(self) -> Function:
        return self._script.function(self._arguments, self._results)

    @cached_property
    def _staged(self) -> Callable[..., Function]:
        return self._script.staged(self._arguments, self._arguments[: self._count], self._results)
