"""The Bayesian observer's exact tails, and their gradient. ``bayesconf.kernels.odds`` defines g.

Log odds above θ ≥ 0 mean that the chosen signal exceeds the *boundary* b(u) = g⁻¹(g(u) + θ), where
u is the other signal. With Q the normal tail, and m the target's mean, the tails are

    right(θ) = ∫ φ(u) Q(b(u) − m) du        if the choice is the target,
    wrong(θ) = ∫ φ(u − m) Q(b(u)) du        if it is not.

The slope of b is at most 1, so these are smooth, and the trapezoid rule converges geometrically.
Below zero the signals swap roles: right(−θ) = 1 − wrong(θ), and wrong(−θ) = 1 − right(θ).

Thresholds are sought as a *point*, for which |θ| = g(origin + |point|) − g(origin). Unlike θ, it
has the scale of a signal whatever σ is.
"""

import numpy as np

from bayesconf.kernels.odds import (
    EDGE,
    NEAR_INTERVALS,
    SLOPE,
    G,
    X,
    g_at,
    g_inverse,
    pull_through_g,
    tabulate,
)
from bayesconf.kernels.special import helper, in_place, inlined, kernel, normal_density, normal_tail
from bayesconf.kernels.thresholds import (
    MOST_STEPS,
    advance,
    at_fixed_threshold,
    by_correctness,
    dot,
    new_search,
    store,
)

#: The rule's nodes are every third column of the table. Beyond them lies a probability of 1e-7.
STRIDE = 3
NODES = np.linspace(-EDGE, EDGE, NEAR_INTERVALS // STRIDE + 1)
SPACING = NODES[1] - NODES[0]
#: The rows of a boundary, which has a column for each node: b, ∂b/∂point and g′(b).
B, MOTION, G_SLOPE = range(3)


@helper
def shifted_rules(means: np.ndarray, lean: float) -> np.ndarray:
    """Return φ(u − m + ``lean``) du by strength and node, and last that for m = 0."""
    rules = np.empty((means.size + 1, NODES.size))
    for strength in range(len(rules)):
        mean = (means[strength] if strength < means.size else 0.0) - lean
        for node in range(NODES.size):
            rules[strength, node] = SPACING * normal_density(NODES[node] - mean)
    total = rules[-1].sum()
    for node in range(NODES.size):
        rules[-1, node] /= total
    return rules


@inlined
def _origin(table: np.ndarray) -> int:
    """Return the origin's column: at about zero, or lower where g flattens.

    Zero strengths flatten g, and then log odds far below g′(0) still part many trials.
    """
    column = NEAR_INTERVALS // 2
    while column > 0 and table[SLOPE, column] > 4 * table[SLOPE, 0]:
        column -= 1
    return column


@inlined
def _find_boundary(point: float, table: np.ndarray, origin: int, boundary: np.ndarray) -> None:
    """Fill in a point's boundary. ∂θ/∂point is g′(origin + |point|)."""
    reached, rise = g_at(table, table[X, origin] + abs(point))
    odds_boundary(reached - table[G, origin], rise, table, boundary)


@in_place
def odds_boundary(theta: float, rise: float, table: np.ndarray, boundary: np.ndarray) -> None:
    """Fill in the boundary of the log odds θ ≥ 0. Its motion is for θ rising at this rate."""
    interval = 0
    for node in range(NODES.size):
        u = STRIDE * node
        b, slope, interval = g_inverse(table, table[G, u] + theta, interval if interval > u else u)
        boundary[B, node] = min(b, 1e6)
        boundary[MOTION, node], boundary[G_SLOPE, node] = rise / slope, slope


@in_place
def integrate(
    point: float,
    lean: float,
    boundary: np.ndarray,
    means: np.ndarray,
    rules: np.ndarray,
    work: np.ndarray,
    above: np.ndarray,
    density: np.ndarray,
) -> None:
    """Fill in each strength's right and wrong tail, and their rates of fall in ``point``.

    Only the point's sign counts. The signal that must pass the boundary gains ``lean``, and the
    other loses it, as the ``rules`` must say too.
    """
    # Q(b − m) and φ(b − m) by strength and node, and last for m = 0. One long loop is the fastest.
    tail, height, n_strengths, nodes = work[0], work[1], means.size, NODES.size
    for strength in range(n_strengths + 1):
        mean = means[strength] if strength < n_strengths else 0.0
        for node in range(nodes):
            tail[strength * nodes + node] = boundary[B, node] - mean - lean
    for index in range(tail.size):
        tail[index], height[index] = normal_tail(tail[index])
    for strength in range(n_strengths):
        right, right_fall, wrong, wrong_fall = 0.0, 0.0, 0.0, 0.0
        for node in range(nodes):
            aimed, blank, motion = (
                strength * nodes + node,
                n_strengths * nodes + node,
                boundary[MOTION, node],
            )
            right += rules[n_strengths, node] * tail[aimed]
            right_fall += rules[n_strengths, node] * height[aimed] * motion
            wrong += rules[strength, node] * tail[blank]
            wrong_fall += rules[strength, node] * height[blank] * motion
        if point < 0:
            right, right_fall, wrong, wrong_fall = 1 - wrong, wrong_fall, 1 - right, right_fall
        above[strength], density[strength] = right, right_fall
        above[n_strengths + strength], density[n_strengths + strength] = wrong, wrong_fall


@kernel
def bayes_tails(
    means: np.ndarray, weights: np.ndarray, masses: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tails, and the points that give them."""
    n_strengths, places = means.size, masses.shape[1]
    tails, points = np.empty((2, n_strengths, 2, places)), np.empty((2, places))
    table, rules = tabulate(means, weights), shifted_rules(means, 0.0)
    boundary, work = np.empty((3, NODES.size)), np.empty((2, (n_strengths + 1) * NODES.size))
    above, density, origin = np.empty(2 * n_strengths), np.empty(2 * n_strengths), _origin(table)
    for choice in range(2):
        pool, search, moved = by_correctness(weights, choice), new_search(), True
        point = -points[0, 0] if choice else 0.0  # The first choice's criterion, mirrored.
        for place in range(places):
            for _ in range(MOST_STEPS):
                if moved:
                    _find_boundary(point, table, origin, boundary)
                    integrate(point, 0.0, boundary, means, rules, work, above, density)
                mass, fall = dot(pool, above), dot(pool, density)
                step, moved = advance(search, point, mass, fall, masses[choice, place], 1.0)
                if not moved:
                    break
                point, step = point + step, 0.0
            points[choice, place] = point + step
            store(tails, choice, place, above, density, step)
    return tails, points


@kernel
def bayes_at(
    means: np.ndarray,
    weights: np.ndarray,
    parameters: np.ndarray,
    points: np.ndarray,
    nodes: np.ndarray,
    biases: np.ndarray,
) -> np.ndarray:
    """Return the tails that `bayes_tails`'s points give other means, under each bias in turn.

    The observer still expects the ``means``.
    """
    size, table = nodes.size, tabulate(means, weights)
    tails = np.empty((2, len(biases) * size, 2, points.shape[1]))
    boundary, work = np.empty((3, NODES.size)), np.empty((2, (size + 1) * NODES.size))
    above, density, origin = np.empty(2 * size), np.empty(2 * size), _origin(table)
    # Each signal takes half of a bias. These are for the first and the second to pass the boundary.
    leans = np.concatenate((-biases, biases)) / np.sqrt(2)
    rules = [shifted_rules(nodes, lean) for lean in leans]
    for choice in range(2):
        for place in range(points.shape[1]):
            point = points[choice, place]
            _find_boundary(point, table, origin, boundary)
            for sheet in range(len(biases)):
                at = sheet + len(biases) * (choice if point >= 0 else 1 - choice)
                integrate(point, leans[at], boundary, nodes, rules[at], work, above, density)
                store(tails[:, sheet * size :][:, :size], choice, place, above, density, 0.0)
    return tails


@kernel
def bayes_pullback(
    means: np.ndarray,
    weights: np.ndarray,
    parameters: np.ndarray,
    points: np.ndarray,
    cotangent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cotangents of ``means``, ``masses`` and ``parameters``, given the tails'."""
    n_strengths = means.size
    table, rules = tabulate(means, weights), shifted_rules(means, 0.0)
    boundary, work = np.empty((3, NODES.size)), np.empty((2, (n_strengths + 1) * NODES.size))
    above, density, origin = np.empty(2 * n_strengths), np.empty(2 * n_strengths), _origin(table)
    on_means, on_masses = np.zeros(n_strengths), np.empty(points.shape)
    for choice in range(2):
        pool = by_correctness(weights, choice)
        for place in range(points.shape[1]):
            point = points[choice, place]
            _find_boundary(point, table, origin, boundary)
            integrate(point, 0.0, boundary, means, rules, work, above, density)
            on_tails = by_correctness(cotangent[:, :, choice, place], choice)
            on_masses[choice, place] = at_fixed_threshold(on_tails, pool, density, 0.0)
            _pull_at_fixed_odds(point, boundary, means, weights, rules, on_tails, on_means)
    return on_means, on_masses, np.zeros(parameters.size)


@helper
def _pull_at_fixed_odds(
    point: float,
    boundary: np.ndarray,
    means: np.ndarray,
    weights: np.ndarray,
    rules: np.ndarray,
    on_tails: np.ndarray,
    on_means: np.ndarray,
) -> None:
    """Add the means' cotangents from one threshold's tails, with θ held still.

    A mean enters the two integrals directly, and through b, which moves by (∂g(u) − ∂g(b)) / g′(b).
    """
    n_strengths = means.size
    for node in range(NODES.size):
        u, b, on_b = NODES[node], boundary[B, node], 0.0
        tail, height = normal_tail(b)
        for strength in range(n_strengths):
            on_right, on_wrong = on_tails[strength], on_tails[n_strengths + strength]
            if point < 0:
                on_right, on_wrong = -on_wrong, -on_right
            right = on_right * rules[n_strengths, node] * normal_density(b - means[strength])
            wrong = on_wrong * rules[strength, node]
            on_means[strength] += right + wrong * tail * (u - means[strength])
            on_b -= right + wrong * height
        pull_through_g(u, on_b / boundary[G_SLOPE, node], means, weights, on_means)
        pull_through_g(b, -on_b / boundary[G_SLOPE, node], means, weights, on_means)
