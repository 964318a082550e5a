"""The probability of each untimed trial's response, when its thresholds are given.

That is the tail above the response's ``LOWER`` threshold, less the tail above its ``UPPER`` one. A
threshold of −inf stands for the criterion. Everything is folded by the choice, as in ``forms``.
Trials that differ only in μ are one call of the tails, as a design's strengths are in a fit.

``table``, shape (rows, n)
    The rows below, in SDs of the trial's x. For a form, the thresholds are its points, and ``OWN``
    begins a and b. For the Bayesian observer they are log odds, and it begins the expected d′
    values and their frequencies.
``constants``
    The form, if there is one.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from bayesconf.kernels.alike import columns, distinct, groups
from bayesconf.kernels.bayes import NODES, integrate, odds_boundary, shifted_rules
from bayesconf.kernels.criteria import lognormal_rule, plain_slopes, plain_tail
from bayesconf.kernels.direct import joint_slopes, joint_tail
from bayesconf.kernels.forms import (
    DETECTION,
    FALL_CRITERION,
    FALL_POINT,
    LOGNORMAL,
    RISE_A,
    RISE_MU,
)
from bayesconf.kernels.odds import tabulate
from bayesconf.kernels.orthant import normal_shape, sheppard_rule
from bayesconf.kernels.simulation import sense
from bayesconf.kernels.special import helper, kernel

MU, CRITERION, LOWER, UPPER, OWN = range(5)
#: Each end of a response's interval, and the sign of its tail.
ENDS = (LOWER, 1.0), (UPPER, -1.0)
#: A simulated observer's table is not folded. It has these rows, and then σ and the parameters.
CHOICE, LOWEST, HIGHEST, TARGET, SIGNAL, DECIDING, SIGMA = range(7)


@helper
def _group(
    table: np.ndarray, trials: np.ndarray, form: float, work: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a group's μ, the 1 / SD of its x, and the rule of its integral."""
    mu, precision, a = work[0, : len(trials)], work[1, : len(trials)], table[OWN, trials[0]]
    largest = -np.inf
    for place, trial in enumerate(trials):
        mu[place], precision[place] = table[MU, trial], 1.0
        largest = max(largest, mu[place])
    if form == LOGNORMAL:
        return mu, precision, lognormal_rule(a, largest - table[CRITERION, trials[0]])
    return mu, precision, work


@kernel
def direct_cells(table: np.ndarray, constants: np.ndarray) -> np.ndarray:
    """Return each trial's probability under one of the ``forms``."""
    form, found, work = constants[0], np.zeros(table.shape[1]), np.empty((5, table.shape[1]))
    for trials in groups(table[CRITERION:]):
        own, size = table[:, trials[0]], len(trials)
        mu, precision, rule = _group(table, trials, form, work)
        chosen, above, density = work[2, :size], work[3, :size], work[4, :size]
        criterion, a, shape = own[CRITERION], own[OWN], normal_shape(form, own[OWN], own[-1])
        rule = rule if form == LOGNORMAL else sheppard_rule(shape[2])
        plain_tail(criterion, mu, precision, chosen, density)
        for end, sign in ENDS:
            point = own[end]
            if point == np.inf:
                continue
            if point == -np.inf or form == DETECTION:
                plain_tail(max(point, criterion), mu, precision, above, density)
            else:
                joint_tail(form, point, criterion, mu, a, shape, rule, chosen, above, density)
            for place, trial in enumerate(trials):
                found[trial] += sign * above[place]
    return found


@kernel
def direct_cell_slopes(table: np.ndarray, constants: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the slopes of `direct_cells` in all of the table, whichever ``rows`` are wanted."""
    form, found, work = constants[0], np.zeros(table.shape), np.ones((2, table.shape[1]))
    parameters = np.full(4, form)
    for trials in groups(table[CRITERION:]):
        own = table[:, trials[0]]
        mu, precision, rule = _group(table, trials, form, work)
        criterion, parameters[2], parameters[3] = own[CRITERION], own[OWN], own[-1]
        for end, sign in ENDS:
            point, slopes = own[end], np.zeros((5, len(trials)))
            if point == np.inf:
                continue
            if point == -np.inf or form == DETECTION:
                plain_slopes(max(point, criterion), mu, precision, slopes)
            else:
                joint_slopes(point, criterion, mu, parameters, rule, slopes)
            for place, trial in enumerate(trials):
                found[end if point > -np.inf else CRITERION, trial] -= (
                    sign * slopes[FALL_POINT, place]
                )
                found[CRITERION, trial] -= sign * slopes[FALL_CRITERION, place]
                found[MU, trial] += sign * slopes[RISE_MU, place]
                for extra in range(len(table) - OWN):
                    found[OWN + extra, trial] += sign * slopes[RISE_A + extra, place]
    return found


@kernel
def bayes_cells(table: np.ndarray, constants: np.ndarray) -> np.ndarray:
    """Return each trial's probability under the Bayesian observer."""
    found, boundary = np.zeros(table.shape[1]), np.empty((3, NODES.size))
    strengths = (len(table) - OWN) // 2
    expected, weights = np.empty(strengths), np.zeros((2, strengths))
    for believers in groups(table[OWN:]):
        for strength in range(strengths):
            expected[strength] = table[OWN + strength, believers[0]] / math.sqrt(2)
            weights[0, strength] = table[OWN + strengths + strength, believers[0]]
        odds, theirs = tabulate(expected, weights), columns(table[:OWN], believers)
        for trials in groups(theirs[CRITERION:]):
            means, size = math.sqrt(2) * np.abs(theirs[MU][trials]), len(trials)
            rules, work = shifted_rules(means, 0.0), np.empty((2, (size + 1) * NODES.size))
            above, density = np.empty(2 * size), np.empty(2 * size)
            for end, sign in ENDS:
                theta = max(theirs[end, trials[0]], theirs[CRITERION, trials[0]])
                if theta == np.inf:
                    continue
                odds_boundary(abs(theta), 1.0, odds, boundary)
                integrate(theta, 0.0, boundary, means, rules, work, above, density)
                for place, trial in enumerate(trials):
                    found[believers[trial]] += sign * above[place + size * (theirs[MU, trial] < 0)]
    return found


@cache
def simulated_cells(variables: Any) -> Callable:
    """Return the function that gives the probabilities of an observer's ``variables`` kernel.

    Its ``points`` are for one stimulus, and serve each distinct trial in turn.
    """

    def cells(table: np.ndarray, points: np.ndarray) -> np.ndarray:
        first, kinds = distinct(table)
        table, found = columns(table, first), np.empty(len(first))
        for trials in groups(table[TARGET:]):
            own = table[:, trials[0]].copy()
            stimulus = np.array([[own[TARGET], own[SIGNAL], own[SIGNAL], 1.0, 0.0]])
            sensed = sense(stimulus, own[SIGMA], points)
            values = variables(sensed, stimulus, own[SIGMA:], own[DECIDING])
            for trial in trials:
                found[trial] = _tally(values, points[0, 0], table, trial)
        return found[kinds]

    return cells


@kernel
def _tally(values: np.ndarray, shares: np.ndarray, table: np.ndarray, trial: int) -> float:
    """Return the share of the points that give a trial's response. A tie is half of each choice."""
    choice, criterion, total = int(table[CHOICE, trial] > 0), table[DECIDING, trial], 0.0
    lowest, highest = table[LOWEST, trial], table[HIGHEST, trial]
    decision, rating = values[0], values[1 + choice]
    for index in range(len(shares)):
        second = 0.5 * (decision[index] > criterion) + 0.5 * (decision[index] >= criterion)
        rated = ((lowest < rating[index]) | (lowest == -np.inf)) & (rating[index] <= highest)
        total += shares[index] * rated * (second if choice else 1 - second)
    return total
