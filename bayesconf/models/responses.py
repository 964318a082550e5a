"""From an observer's parameters to the probability of each response, as PyTensor graphs."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesconf.data.design import signed_confidence
from bayesconf.models.mechanisms import Mechanism
from bayesconf.models.ops import ExactTails, NoiseLattice, SimulatedTails, TrialProbabilities

#: Less metacognitive noise than this changes no probability by 1e-9, and would divide by zero.
LEAST_NOISE = 1e-6
#: Blending can take a probability that is nearly zero below zero.
LEAST_PROBABILITY = 1e-12
#: With one strength the signal has no variance to divide by.
LEAST_VARIANCE = 1e-12


def response_table(
    mechanism: Mechanism,
    signal: Any,
    weights: Any,
    parameters: Any,
    p: Any,
    lapse: Any,
    noise: Any = None,
    points: Any = None,
    strengths: Any = None,
    *,
    habitual: bool = False,
    strength_bias: Any = None,
) -> Any:
    """Return P(choice, confidence | target, strength), with its axes in the order of a tail's.

    ``parameters`` begins with σ. The probabilities are simulated if there are ``points``, and else
    exact. Only a simulation is given the ``strengths``. A lapse is a uniformly random response, or
    if ``habitual`` one drawn from ``p``. For ``strength_bias``, see `_with_bias`.
    """

    def tails(masses: Any) -> Any:
        if mechanism.exact is None or points is not None:
            op = SimulatedTails(
                mechanism.variables, mechanism.fingerprint, mechanism.sees_criterion
            )
            return op(strengths, signal, weights, masses, parameters, points)
        means = signal * (2**0.5 / parameters[0])
        return ExactTails(mechanism.exact).make_node(means, weights, masses, parameters).outputs[0]

    masses = pt.cumsum(p[:, ::-1], axis=1)[:, ::-1]
    above = tails(masses) if noise is None else _with_noise(tails, masses, noise)
    if strength_bias is not None:
        above = _with_bias(above, signal, weights, strength_bias)
    categories = pt.concatenate([above[..., :-1] - above[..., 1:], above[..., -1:]], axis=-1)
    return (1 - lapse) * pt.maximum(categories, 0) + lapse * (p if habitual else 1 / p.size)


def _with_bias(above: Any, signal: Any, weights: Any, bias: Any) -> Any:
    """Return the tails when people rate stronger stimuli higher, whether they are right or wrong.

    The log odds of passing each threshold gain ``bias`` for each SD of the signal over the trials.
    """
    shares = weights.sum(axis=0)
    centred = signal - (shares * signal).sum()
    scores = centred / pt.sqrt((shares * centred**2).sum() + LEAST_VARIANCE * signal.max() ** 2)
    factor = pt.exp(pt.clip(bias * scores, -30, 30))[:, None, None]
    chosen, raised = above[..., 0, None], factor * pt.maximum(above, 0)
    return chosen * raised / (pt.maximum(chosen - above, 0) + raised + 1e-300)


def _with_noise(tails: Any, masses: Any, noise: Any) -> Any:
    """Return the tails when noise is added to the confidence variable's normal score.

    A confidence variable matters only up to its order. Its normal score, among the trials with
    the same choice, is standard normal for every observer, so noise on it means the same for all.

    A stimulus's clean tail above the score s is P(choice) × Φ(−s), plus an excess that vanishes
    at both ends. Noise turns the first term into P(choice) × the pooled fraction above the
    threshold. The excess is integrated against the noise's density, by the trapezoid rule.
    """
    noise = pt.maximum(noise, LEAST_NOISE)
    chosen = masses[:, 0, None]
    fractions = pt.clip(masses[:, 1:] / chosen, 1e-15, 1 - 1e-15)
    thresholds = pt.sqrt(2 * (1 + noise**2)) * pt.erfcinv(2 * fractions)
    lattice: Any = NoiseLattice()(thresholds, noise)
    scores, widths = lattice
    pooled = pt.erfc(scores / 2**0.5) / 2
    clean = tails(pt.concatenate([chosen, chosen * pooled], axis=1))
    choices = clean[..., 0][..., None]
    excess = clean[..., 1:] - choices * pooled
    distance = (scores[:, :, None] - thresholds[:, None, :]) / noise
    rule = widths[:, :, None] * pt.exp(-0.5 * distance**2) / (noise * np.sqrt(2 * np.pi))
    blurred = (excess.swapaxes(1, 2) @ rule).swapaxes(1, 2)
    return pt.concatenate([choices, choices * fractions + blurred], axis=-1)


def response_logp(response: Any, table: Any, stimuli: Any, blend: Any) -> Any:
    """Return the log probability of each trial's signed confidence."""
    tables = pt.join_dims(table, 0, 2)[None]
    probabilities: Any = TrialProbabilities()(tables, stimuli, blend, response)
    return pt.log(pt.maximum(probabilities[0], LEAST_PROBABILITY))


def response_dist(table: Any, stimuli: Any, blend: Any, size: Any) -> Any:
    """Return a random signed confidence for each trial."""
    levels = table.shape[3]
    rows = table.reshape((-1, 2 * levels))[stimuli]
    probabilities = pt.maximum((blend[:, :, None] * rows).sum(axis=1), 0)
    category = pm.Categorical.dist(
        probabilities / probabilities.sum(axis=1, keepdims=True), size=size
    )
    return signed_confidence(category, levels)
