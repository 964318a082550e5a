"""A PyTensor graph as a Python function of plain NumPy calls, which is ready at once.

Numba takes most of a minute to compile a model's graph, though nearly all of the model's work is in
its kernels, which are compiled already. PyTensor's own interpreter needs no compiling, but spends
ten times longer on each node than NumPy does. So the graph is written out as Python source, a line
for each node.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pytensor.graph import Variable

from bayesconf._shared.translation import Translation

type Function = Callable[..., tuple[np.ndarray, ...]]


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
        self._script = Translation()
        self._arguments = [f"x{place}" for place in range(len(inputs) + len(data))]
        self._inputs = self._arguments[: len(inputs)]
        given = dict(zip([*inputs, *data], self._arguments, strict=True))
        self._results = self._script.translate(given, outputs)

    def __call__(self, *arguments: Any) -> tuple[np.ndarray, ...]:
        """Return the outputs."""
        return self._whole(*arguments)

    def bind(self, *arguments: Any) -> Function:
        """Return a faster function of the inputs alone, for these data and inputs of these shapes.

        All that depends only on data and shapes is worked out now. So no shape in the graph may
        depend on an input's values.
        """
        return self._staged(*arguments)

    @cached_property
    def _whole(self) -> Function:
        return self._script.function(self._arguments, self._results)

    @cached_property
    def _staged(self) -> Callable[..., Function]:
        return self._script.staged(self._arguments, self._inputs, self._results)
