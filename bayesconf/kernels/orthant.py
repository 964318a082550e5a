"""Tails of a confidence variable that is jointly normal with the difference: bivariate orthants.

Standardised, its mean is ``slope`` × μ + ``lift`` × |μ|, and its correlation ρ with the difference
is the sine of ``angle``. ``bayesconf.kernels.forms`` has the notation. So the tail is

    T = P(X > h, Y > k),    h = criterion − μ,    k = point − slope μ − lift |μ|,

for standard normals X and Y. Let V be X − Y standardised, and v its value at (h, k). Then

    T = P(V > v, Y > k) + P(−V > −v, X > h),

and both pairs have the correlation −sin α, where α = π/4 − angle/2. By Sheppard's formula,

    P(A > a, B > b) = Q(a) Q(b) − ∫ exp(−½ (((a + b sin t) / cos t)² + b²)) dt / 2π,  t from 0 to α,

with Q the normal tail. Unlike that for T itself, this integrand stays smooth as ρ nears 1.
"""

import math

import numpy as np

from bayesconf.kernels.forms import (
    FALL_CRITERION,
    FALL_POINT,
    RISE_A,
    RISE_B,
    RISE_MU,
    coefficients,
)
from bayesconf.kernels.special import exp, helper, in_place, inlined, normal_density, normal_tail

type Shape = tuple[float, float, float]

# Gauss-Legendre rules on (0, 1), good to 1e-8 for correlations above 0.45, 0 and −1.
_FEW, _SOME, _MANY = (
    (np.array(np.polynomial.legendre.leggauss(nodes)) + np.array([[1], [0]])) / 2
    for nodes in (4, 6, 12)
)


@inlined
def normal_shape(form: float, a: float, b: float) -> Shape:
    """Return the slope, the lift and the angle."""
    on_x, on_mu, on_size, on_z = coefficients(form, a, b)
    spread = math.sqrt(on_x * on_x + on_z * on_z)
    return (on_x + on_mu) / spread, on_size / spread, math.atan2(on_x, on_z)


@inlined
def _correlation(angle: float) -> tuple[float, float]:
    """Return ρ and √(1 − ρ²)."""
    return math.sin(angle), max(math.cos(angle), 1e-9)


@helper
def sheppard_rule(angle: float) -> np.ndarray:
    """Return rows of sin t, 1 / cos t and dt / 2π, at the nodes of Sheppard's integral."""
    half = math.pi / 4 - angle / 2
    nodes = _FEW if half < 0.55 else _SOME if half < 0.79 else _MANY
    rule = np.empty((3, nodes.shape[1]))
    for node in range(nodes.shape[1]):
        rule[0, node] = math.sin(half * nodes[0, node])
        rule[1, node] = 1 / math.cos(half * nodes[0, node])
        rule[2, node] = half * nodes[1, node] / (2 * math.pi)
    return rule


@in_place
def orthant_tail(
    point: float,
    criterion: float,
    mu: np.ndarray,
    shape: Shape,
    rule: np.ndarray,
    chosen: np.ndarray,
    above: np.ndarray,
    density: np.ndarray,
) -> None:
    """Fill in T, and −∂T/∂point = φ(k) Q((h − ρ k) / √(1 − ρ²)). ``chosen`` is Q(h)."""
    slope, lift, angle = shape
    correlation, apart = _correlation(angle)
    across = math.sqrt((1 + correlation) / 2) / apart  # 1 / the SD of X − Y.
    for index in range(above.size):
        h, k = criterion - mu[index], point - slope * mu[index] - lift * abs(mu[index])
        confident, height = normal_tail(k)
        side, _ = normal_tail((h - k) * across)
        above[index] = (1 - side) * chosen[index] + side * confident
        density[index] = height * normal_tail((h - correlation * k) / apart)[0]
    for node in range(rule.shape[1]):
        sine, secant, weight = rule[0, node], rule[1, node], rule[2, node]
        for index in range(above.size):
            h, k = criterion - mu[index], point - slope * mu[index] - lift * abs(mu[index])
            v = (h - k) * across
            one, two = (v - sine * h) * secant, (v + sine * k) * secant
            both = exp(-0.5 * (one * one + h * h)) + exp(-0.5 * (two * two + k * k))
            above[index] -= weight * both


@inlined
def _rates(form: float, a: float, b: float, step_a: float, step_b: float) -> Shape:
    """Return how fast the shape moves along a step. Central differences are good to 1e-8 here."""
    up = normal_shape(form, a + step_a, b + step_b)
    down = normal_shape(form, a - step_a, b - step_b)
    length = 2 * (step_a + step_b)
    return (up[0] - down[0]) / length, (up[1] - down[1]) / length, (up[2] - down[2]) / length


@in_place
def orthant_slopes(
    point: float, criterion: float, mu: np.ndarray, parameters: np.ndarray, slopes: np.ndarray
) -> None:
    """Fill in the slopes, from −∂T/∂h, −∂T/∂k and ∂T/∂angle by the chain rule."""
    form, a, b = parameters[1], parameters[2], parameters[-1]
    slope, lift, angle = normal_shape(form, a, b)
    correlation, apart = _correlation(angle)
    with_a = _rates(form, a, b, 1e-5 * max(abs(a), 1e-2), 0.0)
    with_b = _rates(form, a, b, 0.0, 1e-5)
    for index in range(mu.size):
        centre, size = mu[index], abs(mu[index])
        h, k = criterion - centre, point - slope * centre - lift * size
        side, corner = normal_tail((h - correlation * k) / apart)
        by_h = normal_density(h) * normal_tail((k - correlation * h) / apart)[0]
        by_k, by_angle = normal_density(k) * side, normal_density(k) * corner
        # That of μ. Where it is zero, the first half of a fit's row are the right choices.
        sign = 1 if centre > 0 or (centre == 0 and 2 * index < mu.size) else -1
        slopes[FALL_POINT, index], slopes[FALL_CRITERION, index] = by_k, by_h
        slopes[RISE_MU, index] = by_h + by_k * (slope + sign * lift)
        for row, (on_lean, on_lift, on_angle) in ((RISE_A, with_a), (RISE_B, with_b)):
            slopes[row, index] = by_k * (on_lean * centre + on_lift * size) + by_angle * on_angle
