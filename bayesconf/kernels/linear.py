"""Observers who choose by the difference of the signals, and report ``chosen − w × other``.

Max is w = 0 and Difference is w = 1. The decision and confidence variables are jointly normal, so
a tail is a bivariate normal orthant.
"""

import math

import numpy as np

from bayesconf.kernels.special import exp, inlined, kernel, normal_density, normal_tail
from bayesconf.kernels.thresholds import (
    MOST_STEPS,
    advance,
    at_fixed_threshold,
    by_correctness,
    dot,
    new_search,
    store,
)

ROOT_HALF = math.sqrt(0.5)
# Gauss-Legendre rules on (0, 1), good to 1e-8 for w above −0.3 and for any w.
_FEW, _MANY = (
    (np.array(np.polynomial.legendre.leggauss(nodes)) + np.array([[1], [0]])) / 2
    for nodes in (4, 12)
)


@kernel
def linear_variables(
    first: np.ndarray, second: np.ndarray, signal: np.ndarray, weights: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """Return the decision variable and the confidence in each choice. ``own`` is (σ, w)."""
    variables = np.empty((3, first.size))
    for index in range(first.size):
        variables[0, index] = second[index] - first[index]
        variables[1, index] = first[index] - own[1] * second[index]
        variables[2, index] = second[index] - own[1] * first[index]
    return variables


@inlined
def _geometry(w: float) -> tuple[float, float, float]:
    """Return the confidence variable's SD, its correlation with the difference, and √(1 − ρ²)."""
    spread = math.sqrt(1 + w * w)
    return spread, (1 + w) * ROOT_HALF / spread, max(abs(1 - w) * ROOT_HALF / spread, 1e-9)


@inlined
def _centres(means: np.ndarray, w: float) -> np.ndarray:
    """Return the standardised means of the difference and of confidence, by correctness."""
    spread, levels = math.sqrt(1 + w * w), means.size
    centres = np.empty((2, 2 * levels))
    for level in range(levels):
        mean = means[level]
        centres[0, level], centres[0, levels + level] = mean * ROOT_HALF, -mean * ROOT_HALF
        centres[1, level], centres[1, levels + level] = mean / spread, -w * mean / spread
    return centres


@inlined
def _sheppard_rule(w: float) -> np.ndarray:
    """Return sines, secants and weights for Sheppard's integral over half of the orthant.

    Cut along its bisector, an orthant of correlation ρ is two of correlation −√((1 − ρ)/2). For
    these the integrand is smooth, even as ρ nears 1.
    """
    _, correlation, _ = _geometry(w)
    angle = math.asin(math.sqrt(max(1 - correlation, 0.0) / 2))
    nodes = _FEW if angle < 0.55 else _MANY
    rule = np.empty((nodes.shape[1], 3))
    for node in range(nodes.shape[1]):
        rule[node, 0] = math.sin(angle * nodes[0, node])
        rule[node, 1] = 1 / math.cos(angle * nodes[0, node])
        rule[node, 2] = angle * nodes[1, node] / (2 * math.pi)
    return rule


@kernel
def _single(point: float, centres: np.ndarray, above: np.ndarray, density: np.ndarray) -> None:
    for index in range(centres.size):
        above[index], density[index] = normal_tail(point - centres[index])


@kernel
def _orthant(
    decision: float,
    point: float,
    centres: np.ndarray,
    w: float,
    rule: np.ndarray,
    chosen: np.ndarray,
    above: np.ndarray,
    density: np.ndarray,
) -> None:
    """Fill in P(difference > decision, confidence > point), and its rate of fall in ``point``."""
    _, correlation, sine = _geometry(w)
    across = math.sqrt((1 + correlation) / 2) / sine
    difference, confidence = centres[0], centres[1]
    for index in range(above.size):
        h, k = decision - difference[index], point - confidence[index]
        confident, height = normal_tail(k)
        side, _ = normal_tail((h - k) * across)
        above[index] = (1 - side) * chosen[index] + side * confident
        density[index] = height * normal_tail((h - correlation * k) / sine)[0]
    for node in range(rule.shape[0]):
        lean, secant, weight = rule[node, 0], rule[node, 1], rule[node, 2]
        for index in range(above.size):
            h, k = decision - difference[index], point - confidence[index]
            v = (h - k) * across
            one, two = (v - lean * h) * secant, (v + lean * k) * secant
            both = exp(-0.5 * (one * one + h * h)) + exp(-0.5 * (two * two + k * k))
            above[index] -= weight * both


@kernel
def linear_tails(
    means: np.ndarray, weights: np.ndarray, masses: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tails, and the standardised thresholds that give them. ``own`` is (σ, w)."""
    w, levels, places = own[1], means.size, masses.shape[1]
    tails, thresholds = np.empty((2, levels, 2, places)), np.empty((2, places))
    centres, rule = _centres(means, w), _sheppard_rule(w)
    chosen, above, density = np.empty(2 * levels), np.empty(2 * levels), np.empty(2 * levels)
    for choice in range(2):
        pool = by_correctness(weights, choice)
        search, point, step, ceiling, cap = new_search(), 0.0, 0.0, 1.0, 1.0
        _single(point, centres[0], above, density)
        for place in range(places):
            orthant = place > 0 and w != 1
            if orthant and place == 1:
                _single(thresholds[choice, 0], centres[0], chosen, density)
                # The mass levels off at that of the choice: gently for Max, abruptly near w = 1.
                ceiling = dot(pool, chosen)
                search, point, cap = (
                    new_search(),
                    point + 0.6,
                    ceiling + 0.5 * _geometry(w)[1] ** 16,
                )
                _orthant(thresholds[choice, 0], point, centres, w, rule, chosen, above, density)
            wanted = min(masses[choice, place], ceiling)
            for _ in range(MOST_STEPS):
                step, last = advance(
                    search, point, dot(pool, above), dot(pool, density), wanted, cap
                )
                if last:
                    break
                point, step = point + step, 0.0
                if orthant:
                    _orthant(thresholds[choice, 0], point, centres, w, rule, chosen, above, density)
                else:
                    _single(point, centres[0], above, density)
            thresholds[choice, place] = point + step
            store(tails, choice, place, above, density, step)
    return tails, thresholds


@kernel
def linear_pullback(
    means: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    thresholds: np.ndarray,
    cotangent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cotangents of ``means``, ``masses`` and ``own``, given that of the tails."""
    w, levels = own[1], means.size
    spread, correlation, sine = _geometry(w)
    centres = _centres(means, w)
    on_centres, on_masses, on_w = np.zeros(centres.shape), np.empty(thresholds.shape), 0.0
    by_h, by_k, by_w = np.empty(2 * levels), np.empty(2 * levels), np.empty(2 * levels)
    for choice in range(2):
        pool, on_decision = by_correctness(weights, choice), 0.0
        for place in range(thresholds.shape[1] - 1, -1, -1):
            for index in range(2 * levels):
                h = thresholds[choice, 0] - centres[0, index]
                k = thresholds[choice, place] - centres[1, index]
                if place == 0:
                    by_h[index], by_k[index], by_w[index] = normal_density(h), 0.0, 0.0
                    continue
                side, corner = normal_tail((h - correlation * k) / sine)
                by_h[index] = normal_density(h) * normal_tail((k - correlation * h) / sine)[0]
                by_k[index] = normal_density(k) * side
                by_w[index] = math.copysign(normal_density(k) * corner, 1 - w) / spread**2
            row = by_correctness(cotangent[:, :, choice, place], choice)
            on_masses[choice, place] = at_fixed_threshold(
                row, pool, by_k if place else by_h, 0.0 if place else on_decision
            )
            on_decision -= dot(row, by_h)
            on_w += dot(row, by_w)
            for index in range(2 * levels):
                on_centres[0, index] += row[index] * by_h[index]
                on_centres[1, index] += row[index] * by_k[index]
    on_means = np.empty(levels)
    for level in range(levels):
        right, wrong = on_centres[1, level], on_centres[1, levels + level]
        on_means[level] = (on_centres[0, level] - on_centres[0, levels + level]) * ROOT_HALF
        on_means[level] += (right - w * wrong) / spread
        on_w -= (w * right + wrong) * means[level] / spread**3
    return on_means, on_masses, np.array([0.0, on_w])
