"""The likelihood kernels as PyTensor Ops. ``bayesconf.kernels`` defines their arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pytensor.gradient import grad_not_implemented
from pytensor.graph import Apply, Variable

from bayesconf._shared.graphs.native import KernelOp
from bayesconf.kernels.batches import bayes_batch, direct_at_batch, direct_batch
from bayesconf.kernels.bayes import bayes_at, bayes_pullback, bayes_tails
from bayesconf.kernels.direct import direct_at, direct_pullback, direct_tails
from bayesconf.kernels.noise import noise_lattice
from bayesconf.kernels.responses import trial_probabilities, trial_pullback
from bayesconf.kernels.simulation import simulator

SCALAR, VECTOR, MATRIX, POINTS, TAILS = (("float64", ndim) for ndim in range(5))
TRIALS = (("int64", 2), MATRIX, ("int64", 1))

#: The exact likelihoods: the kernels for each one's tails, their gradient, and the tails at other
#: signals. Beside each is any that serves many draws.
EXACT = {
    "direct": ((direct_tails, direct_batch), (direct_pullback, None), (direct_at, direct_at_batch)),
    "bayes": ((bayes_tails, bayes_batch), (bayes_pullback, None), (bayes_at, None)),
}


class _Exact(KernelOp):
    """The Op of the kernel at some ``place`` of an `EXACT` likelihood."""

    __props__ = ("exact",)
    place: int
    shared = (1,)

    def __init__(self, exact: str) -> None:
        self.exact = exact

    @property
    def kernel(self) -> Any:
        return EXACT[self.exact][self.place][0]

    @property
    def batched(self) -> Any:
        return EXACT[self.exact][self.place][1]


class ExactTails(_Exact):
    """(means, weights, masses, parameters) to (tails, thresholds), with a gradient."""

    place, takes, gives = 0, (VECTOR, MATRIX, MATRIX, VECTOR), (TAILS, MATRIX)

    def pullback(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        cotangents: Sequence[Variable],
    ) -> list[Variable]:
        means, weights, _, parameters = inputs
        on_means, on_masses, on_parameters = (
            _ExactPullback(self.exact)
            .make_node(means, weights, parameters, outputs[1], cotangents[0])
            .outputs
        )
        return [on_means, grad_not_implemented(self, 1, weights), on_masses, on_parameters]


class _ExactPullback(_Exact):
    place, takes, gives = 1, (VECTOR, MATRIX, VECTOR, MATRIX, TAILS), (VECTOR, MATRIX, VECTOR)


class ExactTailsAt(_Exact):
    """(means, weights, parameters, thresholds, nodes, biases) to tails, without a gradient."""

    place, takes, gives = 2, (VECTOR, MATRIX, VECTOR, MATRIX, VECTOR, VECTOR), (TAILS,)


class SimulatedTails(KernelOp):
    """(strengths, signal, weights, masses, parameters, points, nodes, biases) to any tails.

    It has no gradient. ``fingerprint`` must change whenever ``variables`` does: it is the key of
    the disk cache.
    """

    __props__ = ("fingerprint", "sees_criterion")
    takes = (VECTOR, VECTOR, MATRIX, MATRIX, VECTOR, POINTS, VECTOR, VECTOR)
    gives = (TAILS,)

    def __init__(self, variables: Any, fingerprint: str, sees_criterion: bool) -> None:
        self.variables, self.fingerprint = variables, fingerprint
        self.sees_criterion = sees_criterion

    @property
    def kernel(self) -> Any:
        return simulator(self.variables, self.sees_criterion)


class TrialProbabilities(KernelOp):
    """(tables, stimuli, blend, response) to each trial's probability, with a gradient."""

    kernel = staticmethod(trial_probabilities)
    takes = (TAILS, *TRIALS)
    gives = (MATRIX,)

    def run_batch(self, *inputs: np.ndarray) -> Any:
        """The kernel takes many tables, so a batch that shares its trials is one call."""
        tables, *trials = inputs
        extra = tables.ndim - TAILS[1]
        if any(x.shape[:extra] != (1,) * extra for x in trials):
            return super().run_batch(*inputs)
        arguments = tables.reshape(-1, *tables.shape[-3:]), *(x[(0,) * extra] for x in trials)
        found = self.kernel(*(np.require(x, requirements=["C", "W"]) for x in arguments))
        return found.reshape(*tables.shape[:-3], -1)

    def pullback(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        cotangents: Sequence[Variable],
    ) -> list[Variable]:
        on_tables = _TrialPullback().make_node(*inputs, cotangents[0]).out
        return [on_tables, *(grad_not_implemented(self, at, inputs[at]) for at in (1, 2, 3))]


class _TrialPullback(KernelOp):
    kernel = staticmethod(trial_pullback)
    takes = (TAILS, *TRIALS, MATRIX)
    gives = (TAILS,)


class NoiseLattice(KernelOp):
    """(thresholds, noise) to the points and widths of the integral over metacognitive noise."""

    kernel = staticmethod(noise_lattice)
    takes = (MATRIX, SCALAR)
    gives = (MATRIX, MATRIX)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """The integral does not depend on where its points lie, so no gradient passes here."""
        return [[False, False], [False, False]]
