"""Choices and ratings of a person whose parameters move with each trial's covariates.

The tails are computed at a few signals (*nodes*) and thresholds (*knots*), and interpolated to each
trial as normal scores: that of the choice, and given the choice that of passing a threshold. They
are nearly linear in both. The arguments are those of ``responses``, and:

``slopes``, shape (2 + B, T), and ``covariates``, shape (T, n)
    Their product moves the log of the signal, the confidence variable, and B parameters that *bend*
    the scores: the criterion, and the observer's own.
``signal``, shape (S,), and ``nodes``, shape (N,)
    The mean signal over σ, at the design's strengths and at the nodes.
``knots``, shape (2, K + 1)
    By choice, the K − 1 thresholds and one more at each end. They are on the confidence variable's
    normal score among the trials with that choice, blur included, from any origin. Its moves have
    that unit too.
``reach``, shape (B,)
    The largest move of each bending parameter.
``tails``, shape (2, (1 + 2 B) × N, 2, K + 2)
    The tails at the nodes and knots, in *sheets*: with nothing bent, and then with each parameter
    at minus and plus its reach. A trial's scores are quadratic in each, and add up over them.
``blur``, shape (2, K + 1)
    The SD of further noise on the confidence variable at each knot, over the span of the knots.
``stretch``
    λ, where a move of the confidence variable takes the threshold at u down at the rate 1 + λ u.
``lapses``, shape (2, K)
    The probability of giving each response as a lapse.
"""

from typing import NamedTuple

import numpy as np

from bayesconf.kernels.responses import places_of
from bayesconf.kernels.special import exp, helper, kernel, normal_score, normal_tail

SENSITIVITY, CONFIDENCE, FIRST_BENT = range(3)
#: The thresholds under the lowest rating and over the highest lie this far out.
FAR = 1e30
#: A smaller ``stretch`` is taken as this, which changes nothing and can be divided by.
LEAST_STRETCH = 1e-5
#: A draw takes this many uniform numbers: for a lapse, the choice and the rating.
UNIFORMS = 3


class Positions(NamedTuple):
    """Where each trial lies among the nodes."""

    #: The column of the node below it, the share of the way to the next, and each sheet's weight.
    column: np.ndarray
    fraction: np.ndarray
    weights: np.ndarray
    #: Its thresholds are the usual ones times the ``scale``, plus the ``shift``.
    scale: np.ndarray
    shift: np.ndarray


@helper
def moves_of(slopes: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Return ``slopes @ covariates``."""
    moves = np.zeros((len(slopes), covariates.shape[1]))
    for row in range(len(slopes)):
        for term in range(len(covariates)):
            if slopes[row, term] != 0:
                for trial in range(covariates.shape[1]):
                    moves[row, trial] += slopes[row, term] * covariates[term, trial]
    return moves


@helper
def trial_signals(
    signal: np.ndarray, log_gain: np.ndarray, stimuli: np.ndarray, blend: np.ndarray
) -> np.ndarray:
    """Return each trial's own mean signal."""
    by_stimulus, found = np.concatenate((signal, signal)), np.zeros(len(blend))
    for part in range(blend.shape[1]):
        for trial in range(len(blend)):
            found[trial] += blend[trial, part] * by_stimulus[np.uint64(stimuli[trial, part])]
    for trial in range(len(blend)):
        found[trial] = max(found[trial], 0.0) * exp(log_gain[trial])
    return found


@helper
def _scores(tails: np.ndarray, nodes: int, blur: np.ndarray) -> np.ndarray:
    """Return normal scores by sheet, raveled over (choice, place, target, node).

    A choice's places hold its own score, and then those of passing each knot. Noise flattens a
    score by √(1 + g² blur²), where g is its fall from the first knot to the last.
    """
    sheets, places = tails.shape[1] // nodes, tails.shape[3]
    shares = np.empty((sheets, 2, places, 2 * nodes))
    for sheet in range(sheets):
        for column in range(2 * nodes):
            target = int(column >= nodes)
            for choice in range(2):
                own = tails[target, (sheet - target) * nodes + column, choice]
                shares[sheet, choice, 0, column], whole = own[0], 1 / (own[0] + 1e-300)
                for place in range(1, places):
                    shares[sheet, choice, place, column] = own[place] * whole
    flat = shares.reshape(-1)
    for index in range(flat.size):
        flat[index] = normal_score(flat[index])
    for sheet in range(sheets):
        for column in range(2 * nodes):
            first, second = shares[sheet, 0, 0, column], shares[sheet, 1, 0, column]
            rarer = first if first < second else -second  # Its tail is the more exact.
            shares[sheet, 0, 0, column], shares[sheet, 1, 0, column] = rarer, -rarer
            for choice in range(2):
                own = shares[sheet, choice, 1:, column]
                fall = own[0] - own[-1]
                for knot in range(len(own)):
                    own[knot] /= np.sqrt(1 + (fall * blur[choice, knot]) ** 2)
    return shares.reshape(sheets, -1)


@helper
def _positions(
    nodes: np.ndarray,
    reach: np.ndarray,
    signal: np.ndarray,
    moves: np.ndarray,
    stretch: float,
    stimuli: np.ndarray,
    blend: np.ndarray,
) -> Positions:
    own, count = trial_signals(signal, moves[SENSITIVITY], stimuli, blend), len(blend)
    column, fraction = np.zeros(count, np.int64), np.empty(count)
    for node in range(1, len(nodes) - 1):
        for trial in range(count):
            column[trial] += own[trial] >= nodes[node]
    for trial in range(count):
        lower, upper = nodes[np.uint64(column[trial])], nodes[np.uint64(column[trial] + 1)]
        fraction[trial] = (own[trial] - lower) / (upper - lower)
        column[trial] += len(nodes) * (stimuli[trial, 0] >= len(signal))
    weights = np.ones((1 + 2 * len(reach), count))
    for bent in range(len(reach)):
        for trial in range(count):
            x = moves[FIRST_BENT + bent, trial] / reach[bent]
            weights[0, trial] -= x * x
            weights[1 + 2 * bent, trial] = x * (x - 1) / 2
            weights[2 + 2 * bent, trial] = x * (x + 1) / 2
    scale, shift = np.empty(count), np.empty(count)
    stretch = stretch if abs(stretch) > LEAST_STRETCH else LEAST_STRETCH
    for trial in range(count):
        scale[trial] = exp(-stretch * moves[CONFIDENCE, trial])
        shift[trial] = (scale[trial] - 1) / stretch
    return Positions(column, fraction, weights, scale, shift)


@helper
def _choosing(scores: np.ndarray, at: Positions, choice: np.ndarray) -> np.ndarray:
    """Return the score of making a choice on each trial."""
    found, one = np.zeros(len(choice)), np.uint64(1)
    for sheet in range(len(scores)):
        own, weights = scores[sheet], at.weights[sheet]
        for trial in range(len(choice)):
            index = np.uint64(choice[trial] * (len(own) // 2) + at.column[trial])
            rise = own[index + one] - own[index]
            found[trial] += weights[trial] * (own[index] + at.fraction[trial] * rise)
    return found


@helper
def _reaching(
    scores: np.ndarray, knots: np.ndarray, at: Positions, choice: np.ndarray, level: np.ndarray
) -> np.ndarray:
    """Return the score of reaching a level, from 0 to K, on each trial with that choice."""
    count, size, flat = len(choice), knots.shape[1], knots.reshape(-1)
    cuts, below, up, found = flat.copy(), choice * size, np.empty(count), np.empty(count)
    cuts[::size], cuts[size - 1 :: size] = -FAR, FAR
    for trial in range(count):
        up[trial] = cuts[np.uint64(below[trial] + level[trial])] * at.scale[trial] + at.shift[trial]
    for knot in range(1, size - 1):
        first, second = knots[0, knot], knots[1, knot]
        for trial in range(count):
            below[trial] += up[trial] >= (second if choice[trial] else first)
    columns = scores.shape[1] // (2 * size + 2)
    one, row = np.uint64(1), np.uint64(columns)
    for trial in range(count):
        lower, upper = flat[np.uint64(below[trial])], flat[np.uint64(below[trial]) + one]
        inside = min(max(up[trial], lower), upper)
        found[trial], up[trial] = inside - up[trial], (inside - lower) / (upper - lower + 1e-300)
        below[trial] = (below[trial] + choice[trial] + 1) * columns + at.column[trial]
    for sheet in range(len(scores)):
        own, weights = scores[sheet], at.weights[sheet]
        for trial in range(count):
            index, across = np.uint64(below[trial]), at.fraction[trial]
            low = own[index] + across * (own[index + one] - own[index])
            high = own[index + row] + across * (own[index + row + one] - own[index + row])
            found[trial] += weights[trial] * (low + up[trial] * (high - low))
    return found


@kernel
def moving_probabilities(
    tails: np.ndarray,
    nodes: np.ndarray,
    knots: np.ndarray,
    reach: np.ndarray,
    signal: np.ndarray,
    slopes: np.ndarray,
    blur: np.ndarray,
    stretch: float,
    lapses: np.ndarray,
    covariates: np.ndarray,
    stimuli: np.ndarray,
    blend: np.ndarray,
    response: np.ndarray,
) -> np.ndarray:
    """Return the probability of each trial's signed confidence."""
    scores, count = _scores(tails, len(nodes), blur), len(response)
    at = _positions(nodes, reach, signal, moves_of(slopes, covariates), stretch, stimuli, blend)
    choice, level, found = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    for trial in range(count):
        choice[trial], level[trial] = places_of(response[trial], lapses.shape[1])
        found[trial] = lapses[choice[trial], level[trial]]
    chosen, kept = _choosing(scores, at, choice), 1 - lapses.sum()
    reached = _reaching(scores, knots, at, choice, level)
    passed = _reaching(scores, knots, at, choice, level + 1)
    for trial in range(count):
        rated = normal_tail(-reached[trial])[0] - normal_tail(-passed[trial])[0]
        found[trial] += kept * normal_tail(-chosen[trial])[0] * max(rated, 0.0)
    return found


@kernel
def draw_moving_responses(
    tails: np.ndarray,
    nodes: np.ndarray,
    knots: np.ndarray,
    reach: np.ndarray,
    signal: np.ndarray,
    slopes: np.ndarray,
    blur: np.ndarray,
    stretch: float,
    lapses: np.ndarray,
    covariates: np.ndarray,
    stimuli: np.ndarray,
    blend: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    """Return a signed confidence for each trial, given ``uniforms`` of shape (UNIFORMS, n)."""
    scores, levels, count = _scores(tails, len(nodes), blur), lapses.shape[1], len(blend)
    at = _positions(nodes, reach, signal, moves_of(slopes, covariates), stretch, stimuli, blend)
    choice, rating, needed = np.zeros(count, np.int64), np.ones(count, np.int64), np.empty(count)
    first = _choosing(scores, at, choice)
    for trial in range(count):
        choice[trial] = normal_score(uniforms[1, trial]) > first[trial]
        needed[trial] = normal_score(uniforms[2, trial])
    step = 1 << int(np.log2(levels - 0.5))
    while step:  # A binary search for the highest level that is reached.
        tried = np.minimum(rating + step - 1, levels)
        rating += step * (_reaching(scores, knots, at, choice, tried) > needed)
        step //= 2
    lapsed = np.cumsum(lapses)
    for trial in range(count):
        if uniforms[0, trial] < lapsed[-1]:
            category = 0
            while lapsed[category] <= uniforms[0, trial]:
                category += 1
            choice[trial], rating[trial] = category // levels, category % levels + 1
        rating[trial] *= 2 * choice[trial] - 1
    return rating
