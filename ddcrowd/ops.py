"""The two likelihoods as PyTensor Ops."""

from collections.abc import Sequence

from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Variable

from bayesconf._shared.native import KernelOp
from ddcrowd.kernels.votes import sweep
from ddcrowd.kernels.wiener import time_likelihood

REAL, INDEX = "float64", "int32"


class _Likelihood(KernelOp):
    """A kernel that returns a log likelihood, then its gradient for each of its parameters.

    The parameters are the first ``n_parameters`` inputs, and the rest are data. Value and
    gradient come from one pass, so only the first output can be differentiated, and only once.
    """

    n_parameters: int

    def log_density(self, *inputs: Variable) -> Variable:
        """Return the log likelihood alone."""
        return self.make_node(*inputs).outputs[0]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [
            [place < self.n_parameters] + [False] * (len(node.outputs) - 1)
            for place in range(len(node.inputs))
        ]

    def pullback(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        cotangents: Sequence[Variable],
    ) -> list[Variable]:
        gradients = [cotangents[0] * part for part in outputs[1 : 1 + self.n_parameters]]  # type: ignore[operator]
        return gradients + [disconnected_type() for _ in inputs[self.n_parameters :]]


class VoteLikelihood(_Likelihood):
    """Log P(votes), where a vote is right with probability S(2μ/σ²). See `sweep`."""

    kernel = staticmethod(sweep)
    n_parameters = 3
    _parameters = ((REAL, 3), (REAL, 2), (REAL, 3))
    takes = (*_parameters, (REAL, 1), *[(INDEX, 1)] * 4, (REAL, 1), ("bool", 0))
    gives = ((REAL, 0), *_parameters, (REAL, 3))


class TimeLikelihood(_Likelihood):
    """The weighted log Wiener density of answers and their times. See `time_likelihood`."""

    kernel = staticmethod(time_likelihood)
    n_parameters = 5
    _parameters = ((REAL, 2), (REAL, 2), (REAL, 1), (REAL, 1), (REAL, 0))
    takes = (*_parameters, *[(INDEX, 1)] * 3, (REAL, 2))
    gives = ((REAL, 0), *_parameters)
