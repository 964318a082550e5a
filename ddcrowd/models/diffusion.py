"""The second stage: drift and diffusion from answers and times, given the first stage."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy import special

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.timing import TimedVotes
from ddcrowd.distributions import Wiener
from ddcrowd.models.parts import BY_CLASS, TAILS, large_data, new_model

# Non-decision time may fall this share of the median below zero, and is then reported as zero.
# A hard floor would bias the diffusion upward wherever there is no such time, as in the paper.
SLACK = 0.1
#: The fields of `TimedVotes` that are in the model's data, as ``decision_<name>``.
BY_DECISION = ("process", "start", "rows", "time", "worker", "weight")


def diffusion_model(crowd: Crowd, decisions: TimedVotes) -> pm.Model:
    """Return the Wiener model of answers and times, with workers partially pooled.

    Its parameters are 2μ/σ², which the answers settle, and log σ, which the times do; those are
    far less correlated than μ and σ. Priors are in units of the median time, so that they suit
    a task of any length. Drift, diffusion and non-decision time are reported in seconds.
    """
    with new_model(crowd) as model:
        logit = _pooled("logit", 1.0)
        log_sigma = _pooled("log_sigma", 0.0)
        idle = pm.Normal(
            "non_decision_logit",
            pm.Normal("crowd_non_decision", -1, 2),
            pm.Gamma("non_decision_sd", 2, 3),
            dims="worker",
        )
        outlier_logit = pm.Normal(
            "outlier_logit",
            pm.Normal("crowd_outliers", -4, 1.5),
            1,
            dims="worker",
        )
        median = pm.Data("median_time", decisions.median)
        non_decision = (pt.sigmoid(idle) * (1 + SLACK) - SLACK) * median
        outliers = pm.Deterministic("outliers", pt.sigmoid(outlier_logit), dims="worker")
        variance = pt.exp(2 * log_sigma)

        unit = pm.Data("time_unit", np.array(decisions.unit))
        pm.Deterministic("drift", logit * variance / 2 / unit, dims=BY_CLASS)
        pm.Deterministic("diffusion", pt.sqrt(variance / unit), dims=BY_CLASS)
        pm.Deterministic("non_decision", pt.maximum(non_decision, 0) * unit, dims="worker")
        # Times often vary less between tasks than the votes' difficulty would have them.
        coupling = pm.LogNormal("coupling", 0, 0.5)
        by_class = logit, variance, non_decision[:, None], outliers[:, None], coupling
        processes = pt.stack([(x * pt.ones_like(logit)).ravel() for x in by_class], axis=1)
        data = {x: large_data(f"decision_{x}", getattr(decisions, x)) for x in BY_DECISION}
        Wiener.of_doubtful_tasks(
            "times",
            processes,
            data["process"],
            data["start"],
            data["rows"],
            data["weight"],
            median[data["worker"]],
            observed=data["time"],
        )
    return model


def _pooled(name: str, centre: float) -> TensorVariable:
    """Return a parameter by worker and class: the class's level, plus the worker's, plus noise."""
    crowd = pm.Normal(f"crowd_{name}", centre, 2, dims="true_class")
    worker = pm.StudentT(
        f"worker_{name}",
        nu=TAILS,
        mu=0,
        sigma=pm.Gamma(f"worker_{name}_sd", 2, 4),
        dims="worker",
    )
    return pm.StudentT(
        name,
        nu=2 * TAILS,
        mu=crowd + worker[:, None],
        sigma=pm.Gamma(f"{name}_sd", 2, 4),
        dims=BY_CLASS,
    )


def diffusion_start(decisions: TimedVotes) -> dict[str, Any]:
    """Return rough values of the model's free variables."""
    idle = special.logit((decisions.rough_idle + SLACK) / (1 + SLACK))
    start = {"non_decision_logit": idle, "crowd_non_decision": idle.mean(), "non_decision_sd": 0.5}
    start |= {"outlier_logit": -4.0, "crowd_outliers": -4.0, "coupling": 0.8}
    for name, rough in (("logit", decisions.rough_logit), ("log_sigma", decisions.rough_log_sigma)):
        level = rough.mean(axis=0)
        start |= {
            name: rough,
            f"crowd_{name}": level,
            f"worker_{name}": (rough - level).mean(axis=1),
        }
        start |= {f"{name}_sd": 0.3, f"worker_{name}_sd": 0.4}
    return start
