"""Tails of the forms that are not bivariate normal. ``bayesconf.kernels.forms`` has the notation.

Each is a function of h = criterion − μ, of the ``point`` that places a threshold on confidence, and
of the form's parameter a. With Q the normal tail:

    plain        T = Q((point − μ) / SD)
    truncated    T = Q(h) Q(a h + point) / Q(a h)
    lognormal    T = the mean over z of Q(h + exp(point + a z))

For each, one function fills in T and its ``density``, −∂T/∂point. Another fills in the ``slopes``.
"""

import math

import numpy as np

from bayesconf.kernels.forms import FALL_CRITERION, FALL_POINT, RISE_A, RISE_MU
from bayesconf.kernels.special import helper, in_place, inlined, normal_density, normal_tail

#: The trapezoid rule for lognormal noise covers this many SDs, with steps no wider than this.
REACH, WIDEST_STEP = 5.0, 1.05
MOST_NODES = 256


@in_place
def plain_tail(
    point: float, mu: np.ndarray, precision: np.ndarray, above: np.ndarray, density: np.ndarray
) -> None:
    """P(x > point), where x has the SD 1 / ``precision``."""
    for index in range(mu.size):
        above[index], height = normal_tail((point - mu[index]) * precision[index])
        density[index] = height * precision[index]


@inlined
def plain_slopes(point: float, mu: np.ndarray, precision: np.ndarray, slopes: np.ndarray) -> None:
    for index in range(mu.size):
        fall = normal_density((point - mu[index]) * precision[index]) * precision[index]
        slopes[FALL_POINT, index] = slopes[RISE_MU, index] = fall


@in_place
def truncated_tail(
    point: float,
    criterion: float,
    mu: np.ndarray,
    ratio: float,
    chosen: np.ndarray,
    above: np.ndarray,
    density: np.ndarray,
) -> None:
    """P(x > criterion, and the second sample exceeds its truncation by ``point``).

    ``ratio`` is a, and ``chosen`` is Q(h).
    """
    for index in range(mu.size):
        edge = ratio * (criterion - mu[index])
        share = chosen[index] / normal_tail(edge)[0]
        tail, height = normal_tail(edge + point)
        above[index], density[index] = share * tail, share * height


@inlined
def truncated_slopes(
    point: float, criterion: float, mu: np.ndarray, ratio: float, slopes: np.ndarray
) -> None:
    for index in range(mu.size):
        h = criterion - mu[index]
        chosen, at_criterion = normal_tail(h)
        whole, at_edge = normal_tail(ratio * h)
        tail, height = normal_tail(ratio * h + point)
        fall = chosen * height / whole
        with_edge = chosen * (tail / whole) * (at_edge / whole) - fall  # ∂T/∂(a h)
        by_h = at_criterion * tail / whole - ratio * with_edge
        slopes[FALL_POINT, index], slopes[RISE_A, index] = fall, h * with_edge
        slopes[FALL_CRITERION, index] = slopes[RISE_MU, index] = by_h


@helper
def lognormal_rule(noise: float, depth: float) -> np.ndarray:
    """Return the trapezoid rule over z, good to about 1e-6: rows of exp(a z), weights and z.

    ``depth`` is how far the largest μ lies beyond the criterion. The deeper it lies, the more
    abruptly its tail falls with the log of the threshold's distance.
    """
    sharpness = noise * (1.9 + 0.55 * max(depth, 0.0))
    wanted = 2 * REACH * math.sqrt(WIDEST_STEP**-2 + sharpness**2)
    nodes = 4 * math.ceil(wanted / 4) if wanted < MOST_NODES else MOST_NODES
    rule, total = np.empty((3, nodes)), 0.0
    for node in range(nodes):
        score = REACH * ((2 * node + 1) / nodes - 1)
        rule[0, node] = math.exp(min(noise * score, 100.0))
        rule[1, node], rule[2, node] = normal_density(score), score
        total += rule[1, node]
    for node in range(nodes):
        rule[1, node] /= total
    return rule


@in_place
def lognormal_tail(
    point: float,
    criterion: float,
    mu: np.ndarray,
    rule: np.ndarray,
    above: np.ndarray,
    density: np.ndarray,
) -> None:
    """P(x > criterion + exp(point + a z))."""
    median, factors, weights = math.exp(min(point, 200.0)), rule[0], rule[1]
    for index in range(mu.size):
        h, total, fall = criterion - mu[index], 0.0, 0.0
        for node in range(factors.size):
            distance = min(median * factors[node], 1e6)
            tail, height = normal_tail(h + distance)
            total += weights[node] * tail
            fall += weights[node] * height * distance
        above[index], density[index] = total, fall


@inlined
def lognormal_slopes(
    point: float, criterion: float, mu: np.ndarray, rule: np.ndarray, slopes: np.ndarray
) -> None:
    median = math.exp(min(point, 200.0))
    for index in range(mu.size):
        by_h, fall, with_noise = 0.0, 0.0, 0.0
        for node in range(rule.shape[1]):
            distance = min(median * rule[0, node], 1e6)
            height = rule[1, node] * normal_density(criterion - mu[index] + distance)
            by_h += height
            fall += height * distance
            with_noise -= height * distance * rule[2, node]
        slopes[FALL_POINT, index], slopes[RISE_A, index] = fall, with_noise
        slopes[FALL_CRITERION, index] = slopes[RISE_MU, index] = by_h
