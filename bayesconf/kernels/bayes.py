"""The Bayesian observer, whose log odds for a choice are g(chosen) − g(other).

With m the mean signals and f their frequencies, g(x) = log Σ f exp(m x − m²/2). It rises and is
convex, so log odds above θ ≥ 0 mean that the chosen signal exceeds a boundary b(other), whose slope
is at most 1. A tail is then a smooth Gaussian integral over the other signal, which the trapezoid
rule takes with geometric convergence. A negative θ is the same integral with the roles swapped.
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

#: The trapezoid rule covers ±5.13. Beyond it lies a probability of 1e-7.
NODES, NODE_STEP = 20, 0.54
#: g is tabulated at this many points from one node to the next, and interpolated by cubics.
REFINEMENT = 3
_FINE_STEP = NODE_STEP / REFINEMENT
_FINE_POINTS = REFINEMENT * (NODES - 1)
_EDGE = NODE_STEP * (NODES - 1) / 2
_NODES = np.linspace(-_EDGE, _EDGE, NODES)
_RULE = np.exp(-0.5 * _NODES**2) / np.exp(-0.5 * _NODES**2).sum()
#: The table's far end has wider steps if it needs more points than this.
MOST_FAR_POINTS = 150


@kernel
def _tabulate(x: np.ndarray, means: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """Return the rows x, g(x) and g′(x), with g taken up to a constant."""
    table = np.zeros((3, x.size))
    top, total, slope, blank = np.full(x.size, -1e300), table[1], table[2], 0.0
    weakest = np.inf
    for mean in means:
        if mean > 0:
            weakest = min(weakest, mean)
            for index in range(x.size):
                top[index] = max(top[index], mean * (x[index] - 0.5 * mean))
    for level in range(means.size):
        mean, weight = means[level], frequency[level]
        if mean <= 0:
            blank += weight
            continue
        for index in range(x.size):
            term = weight * exp(mean * (x[index] - 0.5 * mean) - top[index])
            total[index] += term
            slope[index] += term * mean
    # With zero strengths g bends near half the weakest mean. Where that is far from every trial,
    # moving it nearer changes no order, and keeps g from underflowing. Only past a d′ of 20 must it
    # move in among the trials.
    lift = weakest * (0.5 * weakest - min(0.5 * weakest, _EDGE + 1, 300 / weakest - _EDGE))
    for index in range(x.size):
        table[0, index] = x[index]
        slope[index] /= total[index]
        total[index] = top[index] + math.log(total[index])
        if blank > 0:  # Zero strengths make g level off. This form keeps its small differences.
            odds = total[index] - math.log(blank) + lift
            total[index] = max(odds, 0.0) + math.log1p(exp(-abs(odds)))
            slope[index] *= exp(odds - total[index])
    return table


@inlined
def _table(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    reach = means.max() + 1.5
    far = min(int(reach / _FINE_STEP), MOST_FAR_POINTS) if math.isfinite(reach) else 1
    far_step = max(_FINE_STEP, reach / MOST_FAR_POINTS)
    x = np.empty(_FINE_POINTS + 1 + far)
    for index in range(x.size):
        beyond = index - _FINE_POINTS
        x[index] = _EDGE + beyond * (far_step if beyond > 0 else _FINE_STEP)
    return _tabulate(x, means, _frequency(weights))


@inlined
def _frequency(weights: np.ndarray) -> np.ndarray:
    frequency = np.empty(weights.shape[1])
    for level in range(frequency.size):
        frequency[level] = weights[0, level] + weights[1, level]
    return frequency


@inlined
def _cubic(table: np.ndarray, cell: int, x: float) -> tuple[float, float]:
    """Return g and g′ at x by Hermite's cubic on one cell of the table."""
    inverse_width = 1 / (table[0, cell + 1] - table[0, cell])
    offset = x - table[0, cell]
    chord = (table[1, cell + 1] - table[1, cell]) * inverse_width
    left, right, t = table[2, cell], table[2, cell + 1], offset * inverse_width
    square, cube = 3 * chord - 2 * left - right, left + right - 2 * chord
    value = table[1, cell] + offset * max(left + t * (square + t * cube), 0.5 * left)
    return value, max(left + t * (2 * square + 3 * t * cube), 0.5 * left, 1e-140)


@inlined
def _g(table: np.ndarray, x: float) -> tuple[float, float]:
    """Return g and g′ at x, continued as straight lines past the table's ends."""
    last = table.shape[1] - 1
    if not table[0, 0] < x < table[0, last]:
        end = last if x > 0 else 0
        return table[1, end] + table[2, end] * (x - table[0, end]), table[2, end]
    if x < _EDGE:
        return _cubic(table, int((x + _EDGE) / _FINE_STEP), x)
    far_step = table[0, last] - table[0, last - 1]
    return _cubic(table, min(_FINE_POINTS + int((x - _EDGE) / far_step), last - 1), x)


@kernel
def bayes_variables(
    sensed: np.ndarray, stimuli: np.ndarray, own: np.ndarray, criterion: float
) -> np.ndarray:
    """Return the log odds as the decision variable and as the confidence in each choice."""
    first, second, scale, levels = sensed[0], sensed[1], math.sqrt(2) / own[0], len(stimuli) // 2
    means, weights = np.empty(levels), np.empty((2, levels))
    for level in range(levels):
        means[level] = stimuli[level, 2] * scale
        weights[0, level], weights[1, level] = stimuli[level, 3], stimuli[levels + level, 3]
    table = _table(means, weights)
    variables = np.empty((3, first.size))
    for index in range(first.size):
        odds = _g(table, second[index] * scale)[0] - _g(table, first[index] * scale)[0]
        variables[0, index], variables[1, index], variables[2, index] = odds, -odds, odds
    return variables


@inlined
def _node_weights(means: np.ndarray) -> np.ndarray:
    """Return the trapezoid rule's weights for a signal with each mean."""
    rule = np.empty((means.size, NODES))
    for level in range(means.size):
        for node in range(NODES):
            rule[level, node] = NODE_STEP * normal_density(_NODES[node] - means[level])
    return rule


@inlined
def _origin(table: np.ndarray) -> float:
    """Return the signal from which thresholds are measured: about 0, or lower where g levels off.

    Zero strengths flatten g, and then log odds far below g′(0) still part many trials.
    """
    cell = _FINE_POINTS // 2
    while cell > 0 and table[2, cell] > 4 * table[2, 0]:
        cell -= 1
    return table[0, cell]


@kernel
def _tails_at(
    point: float,
    table: np.ndarray,
    means: np.ndarray,
    rule: np.ndarray,
    work: np.ndarray,
    above: np.ndarray,
    density: np.ndarray,
) -> None:
    """Fill in the tails above log odds of ±(g(origin + |point|) − g(origin)), and their fall.

    Unlike the log odds, ``point`` has the scale of a signal whatever σ is. The rows of ``work`` are
    left holding the boundary, its motion with ``point``, and a blank signal's tail and density.
    """
    boundary, motion, blank_tail, blank_density = work[0], work[1], work[2], work[3]
    origin = _origin(table)
    odds, rise = _g(table, origin + abs(point))
    odds -= _g(table, origin)[0]
    cell, last = 0, table.shape[1] - 1
    for node in range(NODES):
        wanted = table[1, REFINEMENT * node] + odds
        cell = max(cell, REFINEMENT * node)
        while cell < last and table[1, cell + 1] < wanted:
            cell += 1
        x, slope = table[0, cell], max(table[2, cell], 1e-140)
        if cell == last:
            x += (wanted - table[1, cell]) / slope
        else:  # Invert the cell's cubic: a chord with the ends' bend, and one Newton step.
            low, high = x, table[0, cell + 1]
            t = (wanted - table[1, cell]) / max(table[1, cell + 1] - table[1, cell], 1e-300)
            bend = (table[2, cell + 1] - slope) / (table[2, cell + 1] + slope)
            x = low + (high - low) * t * (1 + bend * (1 - t))
            value, slope = _cubic(table, cell, x)
            x = min(max(x + (wanted - value) / slope, low), high)
        boundary[node], motion[node] = min(x, 1e6), rise / slope
    for node in range(NODES):
        blank_tail[node], blank_density[node] = normal_tail(boundary[node])

    levels = means.size
    for level in range(levels):
        mean, high, high_fall, low, low_fall = means[level], 0.0, 0.0, 0.0, 0.0
        for node in range(boundary.size):
            tail, height = normal_tail(boundary[node] - mean)
            high += _RULE[node] * tail
            high_fall += _RULE[node] * height * motion[node]
            low += rule[level, node] * blank_tail[node]
            low_fall += rule[level, node] * blank_density[node] * motion[node]
        if point < 0:
            high, high_fall, low, low_fall = 1 - low, low_fall, 1 - high, high_fall
        above[level], density[level] = high, high_fall
        above[levels + level], density[levels + level] = low, low_fall


@kernel
def bayes_tails(
    means: np.ndarray, weights: np.ndarray, masses: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tails, and the thresholds that give them as points of ``_tails_at``."""
    levels, places = means.size, masses.shape[1]
    tails, thresholds = np.empty((2, levels, 2, places)), np.empty((2, places))
    table, rule, work = _table(means, weights), _node_weights(means), np.empty((4, NODES))
    above, density = np.empty(2 * levels), np.empty(2 * levels)
    for choice in range(2):
        pool = by_correctness(weights, choice)
        # The first choice's decision threshold, mirrored, is the second's.
        search, point, step = new_search(), -thresholds[0, 0] if choice else 0.0, 0.0
        _tails_at(point, table, means, rule, work, above, density)
        for place in range(places):
            for _ in range(MOST_STEPS):
                mass, rate = dot(pool, above), dot(pool, density)
                step, last = advance(search, point, mass, rate, masses[choice, place], 1.0)
                if last:
                    break
                point, step = point + step, 0.0
                _tails_at(point, table, means, rule, work, above, density)
            thresholds[choice, place] = point + step
            store(tails, choice, place, above, density, step)
    return tails, thresholds


@inlined
def _through_g(
    x: float, factor: float, means: np.ndarray, frequency: np.ndarray, on_means: np.ndarray
) -> None:
    """Add ``factor`` times the derivative of g(x) with respect to each mean."""
    top, total = -np.inf, 0.0
    for mean in means:
        top = max(top, mean * (x - 0.5 * mean))
    for level in range(means.size):
        total += frequency[level] * exp(means[level] * (x - 0.5 * means[level]) - top)
    for level in range(means.size):
        if means[level] > 0:
            share = frequency[level] * exp(means[level] * (x - 0.5 * means[level]) - top) / total
            on_means[level] += factor * share * (x - means[level])


@kernel
def bayes_pullback(
    means: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    thresholds: np.ndarray,
    cotangent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the cotangents of ``means``, ``masses`` and ``own``, given that of the tails."""
    levels, frequency = means.size, _frequency(weights)
    table, rule, work = _table(means, weights), _node_weights(means), np.empty((4, NODES))
    above, density = np.empty(2 * levels), np.empty(2 * levels)
    on_means, on_masses = np.zeros(levels), np.empty(thresholds.shape)
    for choice in range(2):
        pool = by_correctness(weights, choice)
        for place in range(thresholds.shape[1]):
            point = thresholds[choice, place]
            _tails_at(point, table, means, rule, work, above, density)
            row = by_correctness(cotangent[:, :, choice, place], choice)
            on_masses[choice, place] = at_fixed_threshold(row, pool, density, 0.0)
            rise = _g(table, _origin(table) + abs(point))[1]
            for node in range(NODES):
                boundary, on_boundary = work[0, node], 0.0
                for level in range(levels):
                    on_high, on_low = row[level], row[levels + level]
                    if point < 0:
                        on_high, on_low = -on_low, -on_high
                    high = on_high * _RULE[node] * normal_density(boundary - means[level])
                    low = on_low * rule[level, node]
                    on_means[level] += high + low * work[2, node] * (_NODES[node] - means[level])
                    on_boundary -= high + low * work[3, node]
                factor = on_boundary * work[1, node] / rise  # Divided by g′(boundary).
                _through_g(_NODES[node], factor, means, frequency, on_means)
                _through_g(boundary, -factor, means, frequency, on_means)
    return on_means, on_masses, np.zeros(own.size)
