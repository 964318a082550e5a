"""The exact tails of every observer in ``bayesconf.kernels.forms``, and their gradient.

One kernel serves them all, with the form as data, so that they share their models' graphs. For
each choice it finds the criterion, and then the thresholds on confidence in ascending order. A row
of values has an entry for each strength where the choice is right, and then where it is wrong.
"""

import math

import numpy as np

from bayesconf.kernels.criteria import (
    lognormal_rule,
    lognormal_slopes,
    lognormal_tail,
    plain_slopes,
    plain_tail,
    truncated_slopes,
    truncated_tail,
)
from bayesconf.kernels.forms import (
    DETECTION,
    FALL_CRITERION,
    FALL_POINT,
    INDEPENDENT,
    LOGNORMAL,
    RISE_A,
    RISE_B,
    RISE_MU,
    TRUNCATED,
    has_sd_ratio,
    sd_ratio,
)
from bayesconf.kernels.orthant import (
    Shape,
    normal_shape,
    orthant_slopes,
    orthant_tail,
    sheppard_rule,
)
from bayesconf.kernels.special import helper, in_place, inlined, kernel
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


@helper
def _differences(means: np.ndarray, parameters: np.ndarray, choice: int) -> np.ndarray:
    """Return the difference's μ, its 1 / SD, and whether that SD is the `sd_ratio`.

    Then come μ over that ratio, and two rows to work in.
    """
    rows, precision = np.empty((6, 2 * means.size)), 1 / sd_ratio(parameters)
    for index in range(2 * means.size):
        right = index < means.size
        mean = means[index if right else index - means.size]
        scaled = mean > 0 and right == (choice == 1)
        rows[0, index] = mean * (ROOT_HALF if right else -ROOT_HALF)
        rows[1, index], rows[2, index] = (precision, 1.0) if scaled else (1.0, 0.0)
        rows[3, index] = rows[0, index] * precision
    return rows


@inlined
def _depth(means: np.ndarray, criterion: float) -> float:
    """Return how far the largest μ lies beyond the criterion."""
    largest = 0.0
    for mean in means:
        largest = max(largest, mean)
    return largest * ROOT_HALF - criterion


@inlined
def _first_guess(form: float, criterion: float, angle: float) -> tuple[float, float]:
    """Return where the search on confidence starts, and how far to lift its ``cap``.

    The mass above a falling point flattens at that of the choice. It does so gently, unless
    confidence is nearly x, and then the search is told of a higher cap.
    """
    if form == TRUNCATED:
        return 0.3, 0.5
    if form == LOGNORMAL:
        return -1.0, 0.0
    return criterion + 0.6, 0.5 * math.sin(angle) ** 16


@in_place
def joint_tail(
    form: float,
    point: float,
    criterion: float,
    mu: np.ndarray,
    a: float,
    shape: Shape,
    rule: np.ndarray,
    chosen: np.ndarray,
    above: np.ndarray,
    density: np.ndarray,
) -> None:
    """Fill in the tail of any form whose confidence is not x itself, given that of the choice."""
    if form <= INDEPENDENT:
        orthant_tail(point, criterion, mu, shape, rule, chosen, above, density)
    elif form == TRUNCATED:
        truncated_tail(point, criterion, mu, a, chosen, above, density)
    else:
        lognormal_tail(point, criterion, mu, rule, above, density)


@in_place
def joint_slopes(
    point: float,
    criterion: float,
    mu: np.ndarray,
    parameters: np.ndarray,
    rule: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Fill in the slopes of `joint_tail`."""
    if parameters[1] <= INDEPENDENT:
        orthant_slopes(point, criterion, mu, parameters, slopes)
    elif parameters[1] == TRUNCATED:
        truncated_slopes(point, criterion, mu, parameters[2], slopes)
    else:
        lognormal_slopes(point, criterion, mu, rule, slopes)


@inlined
def _standardised(form: float, point: float, sd: float) -> tuple[float, float]:
    """Return a point in units of an SD, and how fast it moves with the point itself."""
    return (point - math.log(sd), 1.0) if form == LOGNORMAL else (point / sd, 1 / sd)


@inlined
def _either_tail(
    point: float,
    criterion: float,
    rows: np.ndarray,
    parameters: np.ndarray,
    shape: Shape,
    rule: np.ndarray,
    chosen: np.ndarray,
    above: np.ndarray,
    density: np.ndarray,
) -> None:
    """Fill in `joint_tail` for `_differences`, each at its own SD."""
    form, a, sd = parameters[1], parameters[2], sd_ratio(parameters)
    joint_tail(form, point, criterion, rows[0], a, shape, rule, chosen, above, density)
    if sd != 1:
        (moved, rate), mu, own = _standardised(form, point, sd), rows[3], rows[4:]
        joint_tail(form, moved, criterion / sd, mu, a, shape, rule, chosen, own[0], own[1])
        for index in range(len(above)):
            if rows[2, index]:
                above[index], density[index] = own[0, index], own[1, index] * rate


@helper
def _either_slopes(
    point: float,
    criterion: float,
    rows: np.ndarray,
    parameters: np.ndarray,
    rule: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Fill in the slopes of `_either_tail`."""
    joint_slopes(point, criterion, rows[0], parameters, rule, slopes)
    if has_sd_ratio(parameters):
        sd, own = sd_ratio(parameters), np.zeros(slopes.shape)
        (moved, rate), mu = _standardised(parameters[1], point, sd), rows[3]
        joint_slopes(moved, criterion / sd, mu, parameters, rule, own)
        shrinks = 1.0 if parameters[1] == LOGNORMAL else moved
        for at in np.flatnonzero(rows[2]):
            by_point, by_criterion, by_mu = (
                own[FALL_POINT, at],
                own[FALL_CRITERION, at],
                own[RISE_MU, at],
            )
            slopes[FALL_POINT, at], slopes[FALL_CRITERION, at] = by_point * rate, by_criterion / sd
            slopes[RISE_MU, at], slopes[RISE_A, at] = by_mu / sd, own[RISE_A, at]
            slopes[RISE_B, at] = (
                by_point * shrinks + by_criterion * criterion / sd - by_mu * mu[at]
            ) / sd


@kernel
def direct_tails(
    means: np.ndarray, weights: np.ndarray, masses: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tails, and the criterion and points that give them."""
    form, a, n_strengths, places = parameters[1], parameters[2], means.size, masses.shape[1]
    tails, points = np.empty((2, n_strengths, 2, places)), np.empty((2, places))
    shape = normal_shape(form, a, parameters[-1])
    rule = sheppard_rule(shape[2])
    chosen, above, density = (
        np.empty(2 * n_strengths),
        np.empty(2 * n_strengths),
        np.empty(2 * n_strengths),
    )
    for choice in range(2):
        pool, rows = by_correctness(weights, choice), _differences(means, parameters, choice)
        mu, precision = rows[0], rows[1]
        search, point, moved = new_search(), 0.0, True
        criterion, ceiling, cap = 0.0, 1.0, 1.0
        for place in range(places):
            plain = place == 0 or form == DETECTION  # The threshold is on x itself.
            if place == 1 and not plain:  # The criterion is known, and a new search begins.
                search, criterion, moved = new_search(), points[choice, 0], True
                plain_tail(criterion, mu, precision, chosen, density)
                point, lift = _first_guess(form, criterion, shape[2])
                ceiling = dot(pool, chosen)
                cap = ceiling + lift
                if form == LOGNORMAL:
                    rule = lognormal_rule(a, _depth(means, criterion))
            wanted = min(masses[choice, place], ceiling)
            for _ in range(MOST_STEPS):
                if moved and plain:
                    plain_tail(point, mu, precision, above, density)
                elif moved:
                    _either_tail(
                        point, criterion, rows, parameters, shape, rule, chosen, above, density
                    )
                mass, fall = dot(pool, above), dot(pool, density)
                step, moved = advance(search, point, mass, fall, wanted, cap)
                if not moved:
                    break
                point, step = point + step, 0.0
            points[choice, place] = point + step
            store(tails, choice, place, above, density, step)
    return tails, points


@kernel
def direct_at(
    means: np.ndarray,
    weights: np.ndarray,
    parameters: np.ndarray,
    points: np.ndarray,
    nodes: np.ndarray,
    biases: np.ndarray,
) -> np.ndarray:
    """Return the tails that `direct_tails`'s points give other means, under each bias in turn."""
    form, a, size = parameters[1], parameters[2], nodes.size
    tails = np.empty((2, len(biases) * size, 2, points.shape[1]))
    shape = normal_shape(form, a, parameters[-1])
    rule = sheppard_rule(shape[2])
    chosen, above, density = np.empty(2 * size), np.empty(2 * size), np.empty(2 * size)
    # A threshold on confidence moves with x by their correlation, or is set from the criterion.
    follows = math.sin(shape[2]) if form <= INDEPENDENT else 1.0 * (form == DETECTION)
    for choice in range(2):
        rows = _differences(nodes, parameters, choice)
        mu, precision = rows[0], rows[1]
        for sheet in range(len(biases)):
            bias, own = (2 * choice - 1) * biases[sheet], tails[:, sheet * size :][:, :size]
            criterion = points[choice, 0] - bias
            plain_tail(criterion, mu, precision, chosen, density)
            store(own, choice, 0, chosen, density, 0.0)
            if form == LOGNORMAL:
                rule = lognormal_rule(a, _depth(nodes, criterion))
            for place in range(1, points.shape[1]):
                point = points[choice, place] - follows * bias
                if form == DETECTION:
                    plain_tail(point, mu, precision, above, density)
                else:
                    _either_tail(
                        point, criterion, rows, parameters, shape, rule, chosen, above, density
                    )
                store(own, choice, place, above, density, 0.0)
    return tails


@kernel
def direct_pullback(
    means: np.ndarray,
    weights: np.ndarray,
    parameters: np.ndarray,
    points: np.ndarray,
    cotangent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cotangents of ``means``, ``masses`` and ``parameters``, given that of the tails.

    Every later tail depends on the criterion, so it comes last, with their cotangent for it.
    """
    form, a, n_strengths = parameters[1], parameters[2], means.size
    on_means, on_masses, on_parameters = (
        np.zeros(n_strengths),
        np.empty(points.shape),
        np.zeros(parameters.size),
    )
    for choice in range(2):
        pool, rows = by_correctness(weights, choice), _differences(means, parameters, choice)
        mu, criterion, on_criterion = rows[0], points[choice, 0], 0.0
        rule = lognormal_rule(a if form == LOGNORMAL else 0.0, _depth(means, criterion))
        for place in range(points.shape[1] - 1, -1, -1):
            point, slopes = points[choice, place], np.zeros((5, 2 * n_strengths))
            if place == 0 or form == DETECTION:
                plain_slopes(point, mu, rows[1], slopes)
                if has_sd_ratio(parameters):
                    by_sd = slopes[FALL_POINT] * (point - mu) * rows[1] * rows[2]
                    slopes[RISE_A + len(parameters) - 3] = by_sd
            else:
                _either_slopes(point, criterion, rows, parameters, rule, slopes)
            on_tails = by_correctness(cotangent[:, :, choice, place], choice)
            on_point = 0.0 if place else on_criterion
            on_masses[choice, place] = at_fixed_threshold(
                on_tails, pool, slopes[FALL_POINT], on_point
            )
            on_criterion -= dot(on_tails, slopes[FALL_CRITERION])
            for index in range(2 * n_strengths):  # μ is ± mean / √2.
                on_mu = on_tails[index] * slopes[RISE_MU, index]
                on_means[index % n_strengths] += on_mu * (
                    ROOT_HALF if index < n_strengths else -ROOT_HALF
                )
            for extra in range(parameters.size - 2):
                on_parameters[2 + extra] += dot(on_tails, slopes[RISE_A + extra])
    return on_means, on_masses, on_parameters
