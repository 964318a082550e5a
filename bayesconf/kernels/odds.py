"""The Bayesian observer's log odds for a choice, which are g(chosen signal) − g(other signal).

Signals are in units of their SD. With m the mean signals and f their frequencies,

    g(x) = log Σ f exp(m (x − m/2)),

which rises and is convex. Only its differences matter. A *table* holds it in the rows x, g(x) and
g′(x), and between two columns, in an *interval*, it is Hermite's cubic.
"""

import math

import numpy as np

from bayesconf.kernels.special import exp, helper, inlined, kernel

X, G, SLOPE = range(3)
#: The table runs from −EDGE to EDGE in this many even steps, and then past the largest mean.
EDGE, NEAR_INTERVALS = 5.13, 57
STEP = 2 * EDGE / NEAR_INTERVALS
#: That far end has wider steps if it needs more intervals than this.
MOST_FAR_INTERVALS = 150
LEAST_SLOPE = 1e-140


@helper
def tabulate(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the table of g."""
    weakest, strongest, blank = np.inf, 0.0, 0.0
    for strength in range(means.size):
        if means[strength] <= 0:
            blank += weights[0, strength] + weights[1, strength]
        else:
            weakest, strongest = min(weakest, means[strength]), max(strongest, means[strength])
    reach = strongest + 1.5
    far_intervals = int(reach / STEP) if reach < STEP * MOST_FAR_INTERVALS else MOST_FAR_INTERVALS
    far_step = max(STEP, reach / MOST_FAR_INTERVALS)
    table = np.empty((3, NEAR_INTERVALS + far_intervals + 1))
    for column in range(table.shape[1]):
        beyond = column - NEAR_INTERVALS
        table[X, column] = EDGE + beyond * (far_step if beyond > 0 else STEP)
    _sum_over_signals(table, means, weights)
    if blank > 0:
        _add_blanks(table, blank, weakest)
    return table


@helper
def _sum_over_signals(table: np.ndarray, means: np.ndarray, weights: np.ndarray) -> None:
    """Fill in h = log Σ t and h′ = Σ m t / Σ t, for the terms t of g that have m > 0."""
    x, total, moment, top = table[X], table[G], table[SLOPE], np.empty(table.shape[1])
    for column in range(x.size):
        top[column], total[column], moment[column] = -1e300, 0.0, 0.0
    for mean in means:  # The largest exponent is taken out, so that no term overflows.
        if mean > 0:
            for column in range(x.size):
                top[column] = max(top[column], mean * (x[column] - 0.5 * mean))
    for strength in range(means.size):
        mean, frequency = means[strength], weights[0, strength] + weights[1, strength]
        if not mean <= 0:
            for column in range(x.size):
                term = frequency * exp(mean * (x[column] - 0.5 * mean) - top[column])
                total[column] += term
                moment[column] += term * mean
    for column in range(x.size):
        table[SLOPE, column] = moment[column] / total[column]
        table[G, column] = top[column] + math.log(total[column])


@inlined
def _add_blanks(table: np.ndarray, blank: float, weakest: float) -> None:
    """Turn h into g = log(1 + exp(h) / blank), where ``blank`` is how often m is zero.

    This g flattens below about half the weakest mean. Where that bend is far from every trial,
    ``lift`` moves it nearer, which changes no order and keeps g from underflowing. Only past a d′
    of 20 must it move in among the trials.
    """
    bend = min(0.5 * weakest, min(EDGE + 1, 300 / weakest - EDGE))
    lift = weakest * (0.5 * weakest - bend)
    for column in range(table.shape[1]):
        odds = table[G, column] - math.log(blank) + lift
        table[G, column] = max(odds, 0.0) + math.log1p(exp(-abs(odds)))
        table[SLOPE, column] *= exp(odds - table[G, column])


@inlined
def _cubic(table: np.ndarray, interval: int, x: float) -> tuple[float, float]:
    """Return g and g′ at an x in this interval. Neither rises at under half its first slope."""
    inverse_width = 1 / (table[X, interval + 1] - table[X, interval])
    chord = (table[G, interval + 1] - table[G, interval]) * inverse_width
    left, right = table[SLOPE, interval], table[SLOPE, interval + 1]
    square, cube = 3 * chord - 2 * left - right, left + right - 2 * chord
    offset = x - table[X, interval]
    t, least = offset * inverse_width, max(0.5 * left, LEAST_SLOPE)
    value = table[G, interval] + offset * max(left + t * (square + t * cube), 0.5 * left)
    return value, max(left + t * (2 * square + 3 * t * cube), least)


@inlined
def g_at(table: np.ndarray, x: float) -> tuple[float, float]:
    """Return g and g′ at x. Past the table's ends, g goes on straight."""
    last = table.shape[1] - 1
    if not table[X, 0] < x < table[X, last]:
        end = last if x > 0 else 0
        return table[G, end] + table[SLOPE, end] * (x - table[X, end]), table[SLOPE, end]
    if x < EDGE:
        interval = int((x + EDGE) / STEP)
    else:
        interval = NEAR_INTERVALS + int((x - EDGE) / (table[X, last] - table[X, last - 1]))
    return _cubic(table, interval if interval < last else last - 1, x)


@inlined
def g_inverse(table: np.ndarray, value: float, interval: int) -> tuple[float, float, int]:
    """Return the x at which g has a value, g′ there, and its interval: this one or later."""
    last = table.shape[1] - 1
    while interval < last and table[G, interval + 1] < value:
        interval += 1
    low, left = table[X, interval], max(table[SLOPE, interval], LEAST_SLOPE)
    if interval == last:
        return low + (value - table[G, interval]) / left, left, interval
    # The chord, bent as the slopes at its ends say, and then one of Newton's steps.
    high, right = table[X, interval + 1], table[SLOPE, interval + 1]
    t = (value - table[G, interval]) / max(table[G, interval + 1] - table[G, interval], 1e-300)
    x = low + (high - low) * t * (1 + (1 - t) * (right - left) / (right + left))
    reached, slope = _cubic(table, interval, x)
    return min(max(x + (value - reached) / slope, low), high), slope, interval


@helper
def pull_through_g(
    x: float, on_g: float, means: np.ndarray, weights: np.ndarray, on_means: np.ndarray
) -> None:
    """Add ``on_g`` × ∂g(x)/∂m to each mean's cotangent. That is its term's share × (x − m)."""
    top, total, terms = -np.inf, 0.0, np.empty(means.size)
    for mean in means:
        top = max(top, mean * (x - 0.5 * mean))
    for strength in range(means.size):
        frequency = weights[0, strength] + weights[1, strength]
        terms[strength] = frequency * exp(means[strength] * (x - 0.5 * means[strength]) - top)
        total += terms[strength]
    for strength in range(means.size):
        if means[strength] > 0:
            on_means[strength] += on_g * terms[strength] / total * (x - means[strength])


@kernel
def bayes_variables(
    sensed: np.ndarray, stimuli: np.ndarray, parameters: np.ndarray, criterion: float
) -> np.ndarray:
    """Return the log odds as the decision variable and as the confidence in each choice."""
    scale, n_strengths = math.sqrt(2) / parameters[0], len(stimuli) // 2
    means, weights = np.empty(n_strengths), np.empty((2, n_strengths))
    for strength in range(n_strengths):
        means[strength] = stimuli[strength, 2] * scale
        weights[0, strength], weights[1, strength] = (
            stimuli[strength, 3],
            stimuli[n_strengths + strength, 3],
        )
    table = tabulate(means, weights)
    variables = np.empty((3, sensed.shape[1]))
    for index in range(sensed.shape[1]):
        odds = g_at(table, sensed[1, index] * scale)[0] - g_at(table, sensed[0, index] * scale)[0]
        variables[0, index], variables[1, index], variables[2, index] = odds, -odds, odds
    return variables
