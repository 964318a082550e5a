"""The exact tails of every observer in ``bayesconf.kernels.forms``, and their gradient.

One kernel serves them all, with the form as data, so that they share their compiled models. For
each choice it finds the criterion, and then the thresholds on confidence in ascending order.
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
from bayesconf.kernels.forms import DETECTION, INDEPENDENT, LOGNORMAL, TRUNCATED
from bayesconf.kernels.orthant import normal_shape, orthant_slopes, orthant_tail, sheppard_rule
from bayesconf.kernels.special import inlined, kernel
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


@inlined
def _differences(means: np.ndarray, own: np.ndarray, choice: int) -> np.ndarray:
    """Return rows of μ, of 1 / SD, and of whether that SD is free: if right, and then if wrong."""
    rows = np.empty((3, 2 * means.size))
    for index in range(2 * means.size):
        right = index < means.size
        mean = means[index if right else index - means.size]
        scaled = own[1] == DETECTION and mean > 0 and right == (choice == 1)
        rows[0, index] = mean * (ROOT_HALF if right else -ROOT_HALF)
        rows[1, index], rows[2, index] = (1 / max(own[2], 1e-6), 1.0) if scaled else (1.0, 0.0)
    return rows


@inlined
def _depth(means: np.ndarray, criterion: float) -> float:
    largest = 0.0
    for mean in means:
        largest = max(largest, mean)
    return largest * ROOT_HALF - criterion


@kernel
def direct_tails(
    means: np.ndarray, weights: np.ndarray, masses: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tails, and the criterion and points that give them."""
    form, a, levels, places = own[1], own[2], means.size, masses.shape[1]
    tails, thresholds = np.empty((2, levels, 2, places)), np.empty((2, places))
    shape = normal_shape(form, a, own[-1])
    rule = sheppard_rule(shape[2])
    chosen, above, density = np.empty(2 * levels), np.empty(2 * levels), np.empty(2 * levels)
    for choice in range(2):
        pool, rows = by_correctness(weights, choice), _differences(means, own, choice)
        mu, precision = rows[0], rows[1]
        search, point, criterion, ceiling, cap, stale = new_search(), 0.0, 0.0, 1.0, 1.0, True
        for place in range(places):
            plain = place == 0 or form == DETECTION
            if place == 1 and not plain:
                search, criterion, stale = new_search(), thresholds[choice, 0], True
                plain_tail(criterion, mu, precision, chosen, density)
                # The mass levels off at that of the choice: gently, unless confidence is nearly x.
                ceiling = cap = dot(pool, chosen)
                if form == TRUNCATED:
                    point, cap = 0.3, ceiling + 0.5
                elif form == LOGNORMAL:
                    point, rule = -1.0, lognormal_rule(a, _depth(means, criterion))
                else:
                    point, cap = point + 0.6, ceiling + 0.5 * math.sin(shape[2]) ** 16
            wanted, step = min(masses[choice, place], ceiling), 0.0
            for _ in range(MOST_STEPS):
                if stale and plain:
                    plain_tail(point, mu, precision, above, density)
                elif stale and form <= INDEPENDENT:
                    orthant_tail(point, criterion, mu, shape, rule, chosen, above, density)
                elif stale and form == TRUNCATED:
                    truncated_tail(point, criterion, mu, a, chosen, above, density)
                elif stale:
                    lognormal_tail(point, criterion, mu, rule, above, density)
                mass, fall = dot(pool, above), dot(pool, density)
                step, last = advance(search, point, mass, fall, wanted, cap)
                stale = not last
                if last:
                    break
                point, step = point + step, 0.0
            thresholds[choice, place] = point + step
            store(tails, choice, place, above, density, step)
    return tails, thresholds


@kernel
def direct_pullback(
    means: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    thresholds: np.ndarray,
    cotangent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cotangents of ``means``, ``masses`` and ``own``, given that of the tails."""
    form, a, levels = own[1], own[2], means.size
    on_means, on_masses, on_own = np.zeros(levels), np.empty(thresholds.shape), np.zeros(own.size)
    for choice in range(2):
        pool, rows = by_correctness(weights, choice), _differences(means, own, choice)
        mu, criterion, on_criterion = rows[0], thresholds[choice, 0], 0.0
        rule = lognormal_rule(a if form == LOGNORMAL else 0.0, _depth(means, criterion))
        for place in range(thresholds.shape[1] - 1, -1, -1):
            point, slopes = thresholds[choice, place], np.zeros((5, 2 * levels))
            if place == 0 or form == DETECTION:
                plain_slopes(point, mu, rows[1], rows[2], slopes)
            elif form <= INDEPENDENT:
                orthant_slopes(point, criterion, mu, own, slopes)
            elif form == TRUNCATED:
                truncated_slopes(point, criterion, mu, a, slopes)
            else:
                lognormal_slopes(point, criterion, mu, rule, slopes)
            row = by_correctness(cotangent[:, :, choice, place], choice)
            onward = 0.0 if place else on_criterion
            on_masses[choice, place] = at_fixed_threshold(row, pool, slopes[0], onward)
            on_criterion -= dot(row, slopes[1])
            for level in range(levels):
                right, wrong = level, levels + level
                rise = row[right] * slopes[2, right] - row[wrong] * slopes[2, wrong]
                on_means[level] += ROOT_HALF * rise
            for parameter in range(2, own.size):
                on_own[parameter] += dot(row, slopes[1 + parameter])
    return on_means, on_masses, on_own
