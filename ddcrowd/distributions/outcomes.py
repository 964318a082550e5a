"""Which of two items wins, as a PyMC variable."""

from collections.abc import Sequence
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import grad_not_implemented

from bayesconf._shared.graphs.native import KernelOp
from ddcrowd.distributions.ops import REAL
from ddcrowd.kernels.pairs import outcome_logp


class OutcomeLogp(KernelOp):
    """See `outcome_logp`."""

    kernel = staticmethod(outcome_logp)
    takes, gives = (("int64", 1), *((REAL, 1),) * 3), ((REAL, 1),) * 4

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        return [grad_not_implemented(self, 0, inputs[0]), *(cotangents[0] * x for x in outputs[1:])]


def observe_outcomes(name: str, odds: Any, ties: Any, peak: Any, observed: Any) -> Any:
    """Add the outcomes of some votes to the enclosing model, given η and τ for each, and κ."""
    each = odds, ties, pt.full(odds.shape, peak, REAL)
    return pm.CustomDist(name, *each, logp=_logp, dist=_draw, observed=observed, dtype="int64")


def _logp(outcome: Any, odds: Any, ties: Any, peaks: Any) -> Any:
    return OutcomeLogp().make_node(outcome, odds, ties, peaks).outputs[0]


def _draw(odds: Any, ties: Any, peaks: Any, size: Any) -> Any:
    each = [_logp(pt.full(odds.shape, outcome), odds, ties, peaks) for outcome in range(3)]
    return pm.Categorical.dist(logit_p=pt.stack(each, axis=-1))
