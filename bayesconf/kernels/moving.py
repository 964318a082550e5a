"""Choices and ratings of a person whose parameters move with each trial's covariates.

The tails are computed at a few *nodes*, and interpolated to each trial as normal scores: that of
the choice, and given the choice those of passing each threshold. They are nearly linear in the
signal. The arguments are those of ``responses``, and:

``slopes``, shape (2 + B, T), and ``covariates``, shape (T, n)
    Their product moves the log of the signal, the ratings' scores, and B parameters that *bend*
    the scores: the criterion, and the observer's own.
``signal``, shape (S,), and ``nodes``, shape (NODES,)
    The mean signal over σ, at the design's strengths and at the nodes.
``reach``, shape (B,)
    The largest move of each bending parameter.
``tails``, shape (2, (1 + 2 B) × NODES, 2, K)
    The tails at the nodes, in *sheets*: with nothing bent, and then with each parameter at minus
    and plus its reach. A trial's scores are quadratic in each, and add up over them.
``blur``
    The SD of further noise on the ratings' scores.
``lapses``, shape (2, K)
    The probability of giving each response as a lapse.
"""

from typing import NamedTuple

import numpy as np

from bayesconf.kernels.responses import places_of
from bayesconf.kernels.special import exp, helper, kernel, normal_score, normal_tail

SENSITIVITY, CONFIDENCE, FIRST_BENT = range(3)
#: The first node is for trials without a signal. The rest span the others.
NODES = 8
#: The score of a threshold that is always passed.
CERTAIN = 50.0
#: A draw takes this many uniform numbers: for a lapse, the choice and the rating.
UNIFORMS = 3


class Positions(NamedTuple):
    """Where each trial lies among the nodes."""

    #: The column of the node below it, the share of the way to the next, and each sheet's weight.
    column: np.ndarray
    fraction: np.ndarray
    weights: np.ndarray
    #: What is added to its ratings' scores.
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
def _scores(tails: np.ndarray) -> np.ndarray:
    """Return normal scores by sheet, raveled over (choice, place, target, node).

    A choice's places hold its own score, and then those of reaching each rating and of passing the
    last.
    """
    sheets, levels = tails.shape[1] // NODES, tails.shape[3]
    shares = np.empty((sheets, 2, levels + 2, 2, NODES))
    for sheet in range(sheets):
        for target in range(2):
            for node in range(NODES):
                for choice in range(2):
                    own = tails[target, sheet * NODES + node, choice]
                    shares[sheet, choice, 0, target, node], whole = own[0], 1 / (own[0] + 1e-300)
                    for level in range(levels):
                        shares[sheet, choice, level + 1, target, node] = own[level] * whole
                    shares[sheet, choice, levels + 1, target, node] = 0.0
    flat = shares.reshape(-1)
    for index in range(flat.size):
        flat[index] = normal_score(flat[index])
    for sheet in range(sheets):
        for target in range(2):
            for node in range(NODES):
                first, second = shares[sheet, 0, 0, target, node], shares[sheet, 1, 0, target, node]
                rarer = first if first < second else -second  # Its tail is the more exact.
                shares[sheet, 0, 0, target, node], shares[sheet, 1, 0, target, node] = rarer, -rarer
                for choice in range(2):
                    shares[sheet, choice, 1, target, node] = CERTAIN
                    shares[sheet, choice, levels + 1, target, node] = -CERTAIN
    return shares.reshape(sheets, -1)


@helper
def _positions(
    nodes: np.ndarray,
    reach: np.ndarray,
    signal: np.ndarray,
    moves: np.ndarray,
    stimuli: np.ndarray,
    blend: np.ndarray,
) -> Positions:
    own, count = trial_signals(signal, moves[SENSITIVITY], stimuli, blend), len(blend)
    column, fraction = np.empty(count, np.int64), np.empty(count)
    for trial in range(count):
        below, lower, upper = 0, nodes[0], nodes[1]
        for node in range(1, NODES - 1):
            if own[trial] >= nodes[node]:
                below, lower, upper = node, nodes[node], nodes[node + 1]
        column[trial], fraction[trial] = below, (own[trial] - lower) / (upper - lower)
    for trial in range(count):
        column[trial] += NODES * (stimuli[trial, 0] >= len(signal))
    weights = np.ones((1 + 2 * len(reach), count))
    for bent in range(len(reach)):
        for trial in range(count):
            x = moves[FIRST_BENT + bent, trial] / reach[bent]
            weights[0, trial] -= x * x
            weights[1 + 2 * bent, trial] = x * (x - 1) / 2
            weights[2 + 2 * bent, trial] = x * (x + 1) / 2
    return Positions(column, fraction, weights, moves[CONFIDENCE])


@helper
def _interpolated(scores: np.ndarray, at: Positions, rows: np.ndarray, place: int) -> np.ndarray:
    """Return each trial's score so many places after its row of (choice, place)."""
    found = np.zeros(len(rows))
    for sheet in range(len(scores)):
        own, weights = scores[sheet], at.weights[sheet]
        for trial in range(len(rows)):
            index = np.uint64((rows[trial] + place) * 2 * NODES + at.column[trial])
            rise = own[index + np.uint64(1)] - own[index]
            found[trial] += weights[trial] * (own[index] + at.fraction[trial] * rise)
    return found


@kernel
def moving_probabilities(
    tails: np.ndarray,
    nodes: np.ndarray,
    reach: np.ndarray,
    signal: np.ndarray,
    slopes: np.ndarray,
    blur: float,
    lapses: np.ndarray,
    covariates: np.ndarray,
    stimuli: np.ndarray,
    blend: np.ndarray,
    response: np.ndarray,
) -> np.ndarray:
    """Return the probability of each trial's signed confidence."""
    scores, levels, count = _scores(tails), tails.shape[3], len(response)
    at = _positions(nodes, reach, signal, moves_of(slopes, covariates), stimuli, blend)
    choices, ratings, found = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    for trial in range(count):
        choice, level = places_of(response[trial], levels)
        choices[trial], ratings[trial] = choice * (levels + 2), choice * (levels + 2) + level
        found[trial] = lapses[choice, level]
    chosen = _interpolated(scores, at, choices, 0)
    reached, passed = _interpolated(scores, at, ratings, 1), _interpolated(scores, at, ratings, 2)
    kept, scale, shift = 1 - lapses.sum(), -1 / np.sqrt(1 + blur * blur), at.shift
    for trial in range(count):
        rated = normal_tail(scale * (reached[trial] + shift[trial]))[0]
        rated -= normal_tail(scale * (passed[trial] + shift[trial]))[0]
        found[trial] += kept * normal_tail(-chosen[trial])[0] * max(rated, 0.0)
    return found


@kernel
def draw_moving_responses(
    tails: np.ndarray,
    nodes: np.ndarray,
    reach: np.ndarray,
    signal: np.ndarray,
    slopes: np.ndarray,
    blur: float,
    lapses: np.ndarray,
    covariates: np.ndarray,
    stimuli: np.ndarray,
    blend: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    """Return a signed confidence for each trial, given ``uniforms`` of shape (UNIFORMS, n)."""
    scores, levels, count = _scores(tails), tails.shape[3], len(blend)
    at = _positions(nodes, reach, signal, moves_of(slopes, covariates), stimuli, blend)
    rows, level, needed = np.zeros(count, np.int64), np.zeros(count, np.int64), np.empty(count)
    first = _interpolated(scores, at, rows, 0)
    for trial in range(count):
        rows[trial] = (levels + 2) * (normal_score(uniforms[1, trial]) > first[trial])
        needed[trial] = np.sqrt(1 + blur * blur) * normal_score(uniforms[2, trial])
    for place in range(1, levels + 1):
        reached = _interpolated(scores, at, rows, place)
        for trial in range(count):
            level[trial] += reached[trial] + at.shift[trial] > needed[trial] or place == 1
    lapsed = np.cumsum(lapses)
    for trial in range(count):
        choice = rows[trial] // (levels + 2)
        if uniforms[0, trial] < lapsed[-1]:
            category = 0
            while lapsed[category] <= uniforms[0, trial]:
                category += 1
            choice, level[trial] = category // levels, category % levels + 1
        level[trial] *= 2 * choice - 1
    return level
