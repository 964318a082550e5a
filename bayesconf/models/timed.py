"""The PyMC model of one subject's choices, ratings and response times."""

from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayesconf._shared.graphs.native import KernelOp
from bayesconf.data.design import Design
from bayesconf.data.times import time_limits
from bayesconf.distributions.timed import kernel_parameters
from bayesconf.kernels.accumulation import PARAMETERS
from bayesconf.kernels.moving_timed import draw_sloped, sloped_densities
from bayesconf.kernels.timed import draw_timed, timed_densities, timed_probabilities
from bayesconf.models.ops import MATRIX, POINTS, SCALAR, TRIALS, VECTOR
from bayesconf.models.priors import Prior, SignedTimePrior, TimePrior
from bayesconf.models.structure import GROWTH, Draft, Inner, StickBreaking, Structure
from bayesconf.reading.responses import signed_responses

#: The decision's parameters. Evidence has unit noise, so it grows as the root of time.
DECISION = {
    "drift": TimePrior(1.5, 0.8, power=-0.5),
    "boundary": TimePrior(1.7, 0.5, power=0.5),
    "start": Prior(pm.Beta.dist(8, 8), 0, 1),
    "drift_sd": TimePrior(0.6, 0.8, power=-0.5),
    "non_decision": TimePrior(0.4, 0.7, power=1),
    "non_decision_range": TimePrior(0.2, 0.8, power=1),
    "lapse": Prior(pm.Beta.dist(1, 30), 0, 1),
    "fast_guess": Prior(pm.Beta.dist(1, 30), 0, 1),
    "drift_bias": SignedTimePrior(0.4, power=-0.5),
    "collapse": TimePrior(0.02, 1.5, power=-1),
    "rating_delay": SignedTimePrior(0.2, power=1),
    "middle_delay": SignedTimePrior(0.05, power=1),
    "choice_delay": SignedTimePrior(0.05, power=1),
}
_OBSERVER = (VECTOR, MATRIX, MATRIX, VECTOR, VECTOR)


class TimedDensities(KernelOp):
    """An observer and some trials, to each trial's density. It has no gradient."""

    kernel = staticmethod(timed_densities)
    takes = (*_OBSERVER, *TRIALS, VECTOR)
    gives = (VECTOR,)
    #: The kernel that draws responses, and the shapes of the arguments that both take.
    draw, shapes = staticmethod(draw_timed), "(s),(c,s),(c,k),(m),(l),(n,j),(n,j)"


class SlopedDensities(KernelOp):
    """The same for an observer whose parameters move with covariates."""

    kernel = staticmethod(sloped_densities)
    takes = (*_OBSERVER, MATRIX, SCALAR, MATRIX, *TRIALS, VECTOR)
    gives = (VECTOR,)
    draw, shapes = staticmethod(draw_sloped), "(s),(c,s),(c,k),(m),(l),(r,t),(),(t,n),(n,j),(n,j)"


class TimedProbabilities(KernelOp):
    """An observer and some times, to the probability of each response by then, and ``p``."""

    kernel = staticmethod(timed_probabilities)
    takes = (*_OBSERVER, VECTOR)
    gives = (POINTS, VECTOR)


class TimedStructure(Structure):
    """The diffusion sets each choice's share, so only the ratings' shares within it are free."""

    RANGES: ClassVar = {x: (y.low, y.high) for x, y in DECISION.items()} | {
        "exponent": (0.0, np.inf),
        "steps": (0.0, 1.0),
    }
    PRIORS: ClassVar = DECISION
    SHOWN: ClassVar = {"steps": "drifts", "rating_shares": "p"}
    BY_TRIAL = ("observed", "trial_stimuli", "blend")
    MOVABLE = ("drift", "confidence", "boundary", "start", "non_decision", "drift_bias")

    @cached_property
    def free(self) -> list[str]:
        own, growth = self.mechanism.priors, GROWTH[self.transducer]
        return [*DECISION, *own, *growth, *self.moving, "rating_shares"]

    @property
    def moved(self) -> list[str]:
        return [*self.MOVABLE[:2], *PARAMETERS]

    def prior_scales(self, design: Design, trials: pd.DataFrame) -> dict[str, float]:
        typical = trials["rt"].median()
        return {x: typical**y.power for x, y in self.priors.items() if isinstance(y, TimePrior)}

    def defaults_in_words(self, levels: int) -> dict[str, str]:
        words = super().defaults_in_words(levels)
        return words | {"p": f"{words['p']}, within each choice"}

    def data(
        self, design: Design, trials: pd.DataFrame, levels: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        return super().data(design, trials, levels, rng) | {
            "observed": np.column_stack([signed_responses(trials), trials["rt"].fillna(0.0)]),
            "limits": time_limits(trials),
        }

    def graphs(self, data: dict[str, Any]) -> tuple[pm.Model, Inner]:
        draft = Draft(self, data)
        given = draft.given
        with draft.model:
            values = {name: draft.state(name) for name in (*DECISION, *self.mechanism.priors)}
            relative = draft.relative_signal(values["drift"])
            slopes = draft.slopes() if self.slopes else ()
            prior = pm.Dirichlet.dist(given["concentration"].reshape((2, -1)))
            dims = ("choice", "confidence")
            shares = draft.state("rating_shares", prior, dims, default_transform=StickBreaking())
            parameters = pt.stack(kernel_parameters(self.mechanism, values))
            drifts = values["drift"] * relative
            observer = drifts, given["weights"], shares, parameters, given["limits"]
            table, p = TimedProbabilities().make_node(*observer, [np.inf]).outputs
            pm.Deterministic("p", pt.reshape(p, (2, -1)), dims=dims)
            op = SlopedDensities() if slopes else TimedDensities()
            pm.CustomDist(
                "timed_response",
                *observer,
                *slopes,
                *(draft.moving_trials if slopes else (given["trial_stimuli"], given["blend"])),
                logp=partial(_logp, op),
                random=partial(_random, op),
                signature=f"{op.shapes}->(n,c)",
                observed=given["observed"],
            )
        numbers = pt.concatenate([values["drift"][None], parameters])
        return draft.model, Inner(table, numbers, given["largest"] * relative, slopes)


def _logp(op: Any, observed: Any, *arguments: Any) -> Any:
    """Return the log density of each trial's signed confidence and time."""
    response, time = observed[:, 0].astype("int64"), observed[:, 1]
    return pt.log(op.make_node(*arguments, response, time).out)


def _random(
    op: Any, *arguments: np.ndarray, rng: np.random.Generator, size: Any = None
) -> np.ndarray:
    """Return a random signed confidence and time for each trial."""
    batch = () if size is None else tuple(size)
    cores = zip(arguments, op.takes, strict=False)
    given = [
        np.array(x.reshape(x.shape[-ndim:]), dtype, order="C") if ndim else x.item()
        for x, (dtype, ndim) in cores
    ]
    drawn = [np.column_stack(op.draw(*given, rng)) for _ in np.ndindex(batch)]
    return np.reshape(drawn, (*batch, -1, 2))
