"""The PyMC model of one subject's choices and ratings."""

from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayesconf._shared.graphs.program import Program
from bayesconf.data.design import Design
from bayesconf.data.slopes import slope_parts
from bayesconf.kernels.moving import FIRST_BENT
from bayesconf.kernels.points import quasi_random_points
from bayesconf.models.moving import moving_dist, moving_logp, moving_observer, node_places
from bayesconf.models.priors import Prior, in_words
from bayesconf.models.responses import Perceiver, response_dist, response_logp, response_table
from bayesconf.models.structure import GROWTH, Draft, Inner, StickBreaking, Structure
from bayesconf.reading.responses import signed_responses

#: Points in all for a session of 480 trials. They leave an SD of about 0.15 in log likelihood.
POINTS, POINTS_TRIALS = 32_768, 480
#: σ's prior scales with the strength, so any serves to describe it. This one gives round numbers.
EXAMPLE_STRENGTH = 3.0
#: A model has this parameter only if it is given a prior for it, as a population's cells may be.
STRENGTH_BIAS = "strength_bias"


class UntimedStructure(Structure):
    """In a population's cell, lapses follow ``p``.

    Uniform ones would move the responses' shares, and over many cells the prior on those would
    decide the lapse rate.
    """

    RANGES: ClassVar = {
        **dict.fromkeys(["sigma", "exponent", "noise"], (0.0, np.inf)),
        **dict.fromkeys(["lapse", "steps"], (0.0, 1.0)),
    }
    PRIORS: ClassVar = {"noise": Prior(pm.HalfNormal.dist(1))}
    SHOWN: ClassVar = {"log10_lapse": "lapse", "steps": "d_prime", "cells": "p"}
    BY_TRIAL = ("signed_confidence", "trial_stimuli", "blend")
    MOVABLE = ("d_prime", "confidence", "criterion")

    @cached_property
    def free(self) -> list[str]:
        lapse = "lapse" if "lapse" in self.replaced else "log10_lapse"
        own, growth = self.mechanism.priors, GROWTH[self.transducer]
        further = ["noise"] if self.noisy else []
        if STRENGTH_BIAS in self.replaced:
            further.append(STRENGTH_BIAS)
        return ["sigma", lapse, *own, *growth, *further, *self.moving, "cells"]

    @property
    def moving(self) -> list[str]:
        shifts = any(slope_parts(name)[0] == "confidence" for name in self.slopes)
        return [*super().moving, "stretch"] if shifts else super().moving

    def prior_scales(self, design: Design, trials: pd.DataFrame) -> dict[str, float]:
        return {} if "sigma" in self.priors else {"sigma": design.reference}

    def defaults_in_words(self, levels: int) -> dict[str, str]:
        return super().defaults_in_words(levels) | _defaults_in_words()

    def data(
        self, design: Design, trials: pd.DataFrame, levels: int, rng: np.random.Generator
    ) -> dict[str, Any]:
        data = super().data(design, trials, levels, rng) | {
            "signed_confidence": signed_responses(trials).astype(np.int64),
            "constants": np.array(self.mechanism.constants, dtype=float),
        }
        if self.slopes:
            data["node_places"] = node_places(design)
        if self.simulated:
            data["points"] = simulation_points(self, design, rng)
            data["strength_values"] = design.strengths
        return data

    def graphs(self, data: dict[str, Any]) -> tuple[pm.Model, Inner]:
        draft = Draft(self, data)
        given, state, defaults = draft.given, draft.state, default_priors(draft.given["largest"])
        with draft.model:
            sigma = state("sigma", defaults["sigma"])
            if "lapse" in self.priors:
                lapse = state("lapse")
            else:
                lapse = pm.Deterministic(
                    "lapse", 10 ** state("log10_lapse", defaults["log10_lapse"])
                )
            extra = [state(name)[None] for name in self.mechanism.priors]
            parameters = pt.concatenate([sigma[None], given["constants"], *extra])
            signal = given["largest"] * draft.relative_signal(given["largest"] / sigma)
            noise = state("noise") if self.noisy else None
            bias = state(STRENGTH_BIAS) if STRENGTH_BIAS in self.replaced else None
            slopes = draft.slopes() if self.slopes else ()
            stretch = state("stretch") if "stretch" in self.free else np.float64(0)
            shares = pm.Dirichlet.dist(given["concentration"])
            p = state("cells", shares, ("cell",), default_transform=StickBreaking())
            p = p.reshape((2, -1))
            pm.Deterministic("p", p, dims=("choice", "confidence"))
            simulation = given.get("points"), given.get("strength_values")
            stated = self.mechanism, signal, given["weights"], parameters, p, lapse, noise
            one = Perceiver(*stated, *simulation, habitual=self.pooled, strength_bias=bias)
            inner = Inner(response_table(one), parameters, signal)
            observed = {"observed": given["signed_confidence"], "dims": "trial"}
            if slopes:
                bent, covariates = self.moved[FIRST_BENT:], draft.moving_trials[0]
                moving = moving_observer(
                    one,
                    bent,
                    *slopes,
                    stretch,
                    given["covariance"],
                    covariates,
                    given["node_places"],
                )
                arguments = *moving, *draft.moving_trials
                pm.CustomDist(
                    "response", *arguments, dist=moving_dist, logp=moving_logp, **observed
                )
                return draft.model, inner._replace(moving=moving)
            arguments = inner.table, given["trial_stimuli"], given["blend"]
            pm.CustomDist(
                "response", *arguments, dist=response_dist, logp=response_logp, **observed
            )
        return draft.model, inner


def default_priors(largest: Any) -> dict[str, Any]:
    """Return the default priors that are no plain `Prior` of their parameter."""
    return {
        # The paper's scale of 0.05 is a third of its largest contrast.
        "sigma": pm.Gamma.dist(alpha=2, beta=3 / largest),
        "log10_lapse": pm.Uniform.dist(-3, -1),
    }


@cache
def _defaults_in_words() -> dict[str, str]:
    words = {name: in_words(dist) for name, dist in default_priors(EXAMPLE_STRENGTH).items()}
    return words | {"sigma": f"{words['sigma']} × largest strength / {EXAMPLE_STRENGTH:g}"}


@cache
def default_quantiles(name: str) -> np.ndarray:
    """Return even quantiles of the default prior of the lapse, or of σ at a strength of 1."""
    dist = default_priors(EXAMPLE_STRENGTH)["log10_lapse" if name == "lapse" else name]
    (values,) = Program([], [pm.icdf(dist, (np.arange(1_000) + 0.5) / 1_000)])()
    return 10**values if name == "lapse" else values / EXAMPLE_STRENGTH


@cache
def highest_lapse() -> float:
    """Return the upper end of the lapse's default prior."""
    return 10.0 ** Prior(default_priors(EXAMPLE_STRENGTH)["log10_lapse"]).numbers[1]


def simulated_stimuli(structure: Structure, design: Design) -> int:
    """Return the most stimuli that one simulation has: the design's, and any nodes."""
    sheets = 3 if "criterion" in structure.moved else 1 if structure.slopes else 0
    return design.weights.size + 2 * len(node_places(design)) * sheets


def simulation_points(structure: Structure, design: Design, rng: np.random.Generator) -> np.ndarray:
    """Return enough points to keep the noise in log likelihood the same for any session."""
    total = POINTS * max(len(design.blend) / POINTS_TRIALS, 0.25) ** (2 / 3)
    stimuli = simulated_stimuli(structure, design)
    each = total / 8 * (8 / stimuli) ** (2 / 3)
    return quasi_random_points(stimuli, round(each), structure.mechanism.noises, rng)
