"""From an observer's parameters to the probability of each response, as PyTensor graphs."""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesconf.data.design import signed_confidence
from bayesconf.distributions.untimed import LEAST_PROBABILITY
from bayesconf.models.mechanisms import Mechanism
from bayesconf.models.ops import (
    ExactTails,
    ExactTailsAt,
    NoiseLattice,
    SimulatedTails,
    TrialProbabilities,
)

#: Less metacognitive noise than this changes no probability by 1e-9, and would divide by zero.
LEAST_NOISE = 1e-6
#: With one strength the signal has no variance to divide by.
LEAST_VARIANCE = 1e-12


class Perceiver(NamedTuple):
    """The graphs that decide an untimed observer's responses."""

    mechanism: Mechanism
    signal: Any
    weights: Any
    #: They begin with σ.
    parameters: Any
    p: Any
    lapse: Any
    noise: Any = None
    #: The probabilities are simulated if there are points, and else exact. Only a simulation is
    #: given the strengths.
    points: Any = None
    strengths: Any = None
    #: A lapse is a uniformly random response, or if it is habitual one drawn from ``p``.
    habitual: bool = False
    #: See `_with_bias`.
    strength_bias: Any = None

    @property
    def masses(self) -> Any:
        """The kernels' argument of that name."""
        return pt.cumsum(self.p[:, ::-1], axis=1)[:, ::-1]

    @property
    def lapses(self) -> Any:
        """The probability of giving a response as a lapse."""
        return self.lapse * (self.p if self.habitual else 1 / self.p.size)


def response_table(one: Perceiver) -> Any:
    """Return P(choice, confidence | target, strength), with its axes in the order of a tail's."""
    above = response_tails(one, one.masses)
    categories = pt.concatenate([above[..., :-1] - above[..., 1:], above[..., -1:]], axis=-1)
    return (1 - one.lapse) * pt.maximum(categories, 0) + one.lapses


def response_tails(one: Perceiver, masses: Any, nodes: Any = None, biases: Any = None) -> Any:
    """Return the tails at the design's signals, or else at the nodes under each bias."""
    mechanism, signal, weights = one[:3]

    def tails(masses: Any) -> Any:
        if not mechanism.by_choice:
            return alike(masses, one.parameters)
        each = (pt.stack([one.parameters[x] for x in own]) for own in mechanism.by_choice)
        return pt.stack([alike(masses, x)[:, :, choice] for choice, x in enumerate(each)], axis=2)

    def alike(masses: Any, parameters: Any) -> Any:
        if mechanism.exact is None or one.points is not None:
            op = SimulatedTails(
                mechanism.variables, mechanism.fingerprint, mechanism.sees_criterion
            )
            further = (np.empty(0),) * 2 if nodes is None else (nodes, biases)
            found: Any = op(
                one.strengths, signal, weights, masses, parameters, one.points, *further
            )
            return found if nodes is None else found[:, weights.shape[1] :]
        unit = 2**0.5 / parameters[0]
        means = signal * unit
        found, points = (
            ExactTails(mechanism.exact).make_node(means, weights, masses, parameters).outputs
        )
        if nodes is None:
            return found
        return ExactTailsAt(mechanism.exact)(
            means, weights, parameters, points, nodes * unit, biases
        )

    above = tails(masses) if one.noise is None else _with_noise(tails, masses, one.noise)
    if one.strength_bias is None:
        return above
    shown = signal
    if nodes is not None:
        shown = (pt.clip(nodes, signal.min(), signal.max()) + 0 * biases[:, None]).ravel()
    return _with_bias(above, shown, signal, weights, one.strength_bias)


def _with_bias(above: Any, shown: Any, signal: Any, weights: Any, bias: Any) -> Any:
    """Return the tails when people rate stronger stimuli higher, whether they are right or wrong.

    The log odds of passing each threshold gain ``bias`` for each SD of the signal over the trials.
    """
    shares = weights.sum(axis=0)
    mean = (shares * signal).sum()
    variance = (shares * (signal - mean) ** 2).sum() + LEAST_VARIANCE * signal.max() ** 2
    scores = (shown - mean) / pt.sqrt(variance + 1e-300)
    factor = pt.exp(pt.clip(bias * scores, -30, 30))[:, None, None]
    chosen, raised = above[..., 0, None], factor * pt.maximum(above, 0)
    return chosen * raised / (pt.maximum(chosen - above, 0) + raised + 1e-300)


def fractions_above(masses: Any) -> Any:
    """Return the share of each choice above each threshold, kept where its score is finite."""
    return pt.clip(masses[:, 1:] / masses[:, 0, None], 1e-15, 1 - 1e-15)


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
    fractions = fractions_above(masses)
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
