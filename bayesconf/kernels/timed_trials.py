"""Timed trials whose parameters move from one to the next: their thresholds and densities.

The first five arguments are those of ``timed``, for the person at their average. They fix the
thresholds, the ideal observer's beliefs about the strengths, the shares that lapses follow, and the
`late_delay`.

``drift`` and ``target``, shape (n,)
    Each trial's mean drift toward its target, which is 0 or 1.
``moved``, shape (len(PARAMETERS), n)
    Each trial's own parameters.
``shift``, shape (n,), and ``blur``
    In SDs of the rating variable, what is added to its mean, and the SD of further normal noise.
    A variable whose mean is z SDs above a threshold passes it with Φ((z + shift) / √(1 + blur²)).

The *stated* kernels are given each trial's thresholds instead, and their lapses are any response
alike. They take a ``table`` with the rows named below, and ``limits`` that end with K.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesconf.kernels.accumulation import (
    DEPTH,
    FAST_GUESS,
    IDEAL,
    LAPSE,
    NODES,
    NON_DECISION,
    ODDS,
    RANGE,
    WORK_ROWS,
    as_tuple,
    beliefs,
    decisions,
    delay_shapes,
    find_thresholds,
    hindsight_at,
    invert_odds,
    least_time,
    place_threshold,
    time_range,
)
from bayesconf.kernels.alike import columns, groups
from bayesconf.kernels.passages import (
    DRIFT,
    LONG,
    ROWS,
    SHORT,
    WITHIN,
    by_deadline,
    in_time,
    masses,
    normal_between,
    quadrature,
    variables,
)
from bayesconf.kernels.responses import places_of
from bayesconf.kernels.special import helper, inlined, kernel
from bayesconf.kernels.timed import (
    LEAST_ANSWERED,
    LEAST_RANGE,
    late_delay,
    pooled,
    stray_density,
    strays,
)

#: The table of trials has these rows after those of ``passages``.
SHIFT, RESPONSE = ROWS, ROWS + 1
#: A stated table goes on with the time and the thresholds around the response. Then come the drifts
#: that an ideal observer expects, and their frequencies.
RT, LOWER, UPPER, EXPECTED = range(RESPONSE + 1, RESPONSE + 5)
#: The scale at which its thresholds are sought. At a coarser one, they would not be smooth.
FINE = 1e3
#: The outer thresholds. Infinite ones could not be interpolated.
FAR = 1e30


class Rater(NamedTuple):
    """How the person rates."""

    #: The thresholds, from −FAR to FAR, with shape (choice, K + 1, nodes). The ideal observer's are
    #: on the evidence, with ``density`` nodes for each unit of the hindsight's root. There are no
    #: nodes if the table states the thresholds.
    cuts: np.ndarray
    density: float
    #: The SD of the variable with its blur, and each category's pooled probability.
    noise: float
    p: np.ndarray


@helper
def trial_table(
    drift: np.ndarray, moved: np.ndarray, shift: np.ndarray, target: np.ndarray, typical: float
) -> np.ndarray:
    table = np.empty((RESPONSE + 1, len(drift)))
    for row in range(len(moved)):
        for trial in range(len(drift)):
            table[row, trial] = moved[row, trial]
    for trial in range(len(drift)):
        table[RANGE, trial] = max(moved[RANGE, trial], LEAST_RANGE * typical)
        table[DRIFT, trial] = drift[trial] * (2 * target[trial] - 1)
        table[SHIFT, trial] = shift[trial]
    return table


@helper
def moving_rater(
    drifts: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    parameters: np.ndarray,
    table: np.ndarray,
    blur: float,
) -> Rater:
    ideal, levels, trials = parameters[IDEAL] > 0, shares.shape[1], table.shape[1]
    narrower, reach = 1 / math.sqrt(1 + blur * blur + table[SHIFT].var()), 0.0
    for trial in range(trials if ideal else 0):
        own = as_tuple(table, trial)
        reach = max(reach, hindsight_at(time_range(0.0, own, DEPTH)[1], own))
    step, hindsight = math.sqrt(reach) / (NODES - 1), np.empty(NODES if ideal else 1)
    for node in range(len(hindsight)):
        hindsight[node] = (step * node) ** 2
    belief = beliefs(drifts[: len(drifts) if ideal else 0], weights, hindsight)

    cuts = np.empty((2, levels + 1, len(hindsight)))
    chosen, work = np.zeros(2), np.empty((WORK_ROWS, NODES))
    for choice in range(2):
        made = decisions(choice, drifts, weights, parameters)
        for node in range(NODES):
            made.scale[node] *= narrower
        for stimulus in range(len(made.mass)):
            often = weights[stimulus // len(drifts), stimulus % len(drifts)]
            for node in range(NODES):
                made.mean[stimulus, node] *= narrower
                chosen[choice] += often * made.mass[stimulus, node]
        for place, threshold in enumerate(find_thresholds(made, drifts, weights, shares[choice])):
            place_threshold(threshold, drifts, made.scale[: len(hindsight)], belief, work)
            for node in range(len(hindsight)):
                cuts[choice, place + 1, node] = work[0, node] / made.scale[node]
        for node in range(len(hindsight)):
            cuts[choice, 0, node], cuts[choice, levels, node] = -FAR, FAR
    return Rater(
        cuts, 1 / step if ideal else 0.0, math.sqrt(1 + blur * blur), pooled(shares, chosen)
    )


@inlined
def cut_at(rater: Rater, choice: int, level: int, hindsight: float) -> float:
    """Return the threshold under a rating. Only the ideal observer's has more than one node."""
    cuts, last = rater.cuts, rater.cuts.shape[2] - 1
    place = math.sqrt(hindsight) * rater.density
    node = int(place) if 0 <= place < last else last
    here, there = cuts[choice, level, node], cuts[choice, level, min(node + 1, last)]
    return here + (there - here) * (place - node)


@helper
def stated_cuts(table: np.ndarray, thresholds: np.ndarray, hindsight: np.ndarray) -> np.ndarray:
    """Return each trial's threshold at each time. The ideal observer's go from odds to evidence."""
    cuts, strengths = np.empty(hindsight.shape), (len(table) - EXPECTED) // 2
    for node in range(len(cuts)):
        for trial in range(len(thresholds)):
            cuts[node, trial] = thresholds[trial]
    if not strengths:
        return cuts
    finite, weights = np.flatnonzero(np.abs(thresholds) < np.inf), np.zeros((2, strengths))
    for believers in groups(columns(table[EXPECTED:], finite)):
        trials, drifts = finite[believers], np.empty(strengths)
        for strength in range(strengths):
            drifts[strength] = table[EXPECTED + strength, trials[0]]
            weights[0, strength] = table[EXPECTED + strengths + strength, trials[0]]
        times = columns(hindsight, trials).ravel()
        work = np.empty((WORK_ROWS, len(times)))
        for place, odds in enumerate(columns(cuts, trials).ravel()):
            work[ODDS, place] = odds
        invert_odds(drifts, np.full(len(times), FINE), beliefs(drifts, weights, times), work)
        for node in range(len(cuts)):
            for place, trial in enumerate(trials):
                cuts[node, trial] = work[0, node * len(trials) + place] / FINE
    return cuts


@helper
def _bounds(
    rater: Rater, table: np.ndarray, hindsight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the thresholds around each trial's response: at each time, or in one row for all."""
    _, edges, nodes = rater.cuts.shape
    hindsight = hindsight if nodes > 1 or len(table) > EXPECTED else hindsight[:1]
    if not nodes:
        return stated_cuts(table, table[LOWER], hindsight), stated_cuts(
            table, table[UPPER], hindsight
        )
    low, high = np.empty(hindsight.shape), np.empty(hindsight.shape)
    for node in range(len(low)):
        for trial in range(table.shape[1]):
            side, level = places_of(int(table[RESPONSE, trial]), edges - 1)
            low[node, trial] = cut_at(rater, side, level, hindsight[node, trial])
            high[node, trial] = cut_at(rater, side, level + 1, hindsight[node, trial])
    return low, high


@helper
def _integral(
    rater: Rater, table: np.ndarray, times: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each trial's sum over some decision times of the density of its response."""
    trials = table.shape[1]
    choice, found = np.empty(trials), np.zeros(trials)
    for trial in range(trials):
        choice[trial] = table[RESPONSE, trial] > 0
    mass = masses(table, choice, times, weights)
    mean, scale, hindsight = variables(table, choice, times)
    (lows, highs), precision = _bounds(rater, table, hindsight), 1 / rater.noise
    for node in range(len(times)):
        low, high = lows[min(node, len(lows) - 1)], highs[min(node, len(lows) - 1)]
        for trial in range(trials):
            centre = (mean[node, trial] + table[SHIFT, trial]) * precision
            unit = scale[node, trial] * precision
            share = normal_between(low[trial] * unit - centre, high[trial] * unit - centre)
            found[trial] += mass[node, trial] * share
    return found


@kernel
def moving_densities(
    drifts: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    parameters: np.ndarray,
    limits: np.ndarray,
    drift: np.ndarray,
    moved: np.ndarray,
    shift: np.ndarray,
    blur: float,
    target: np.ndarray,
    response: np.ndarray,
    time: np.ndarray,
) -> np.ndarray:
    """Return each trial's density of its signed confidence and time, or of the former alone."""
    table = trial_table(drift, moved, shift, target, limits[0])
    for trial in range(len(time)):
        table[RESPONSE, trial] = response[trial]
    rater = moving_rater(drifts, weights, shares, parameters, table, blur)
    later = late_delay(drifts, weights, shares, parameters, limits) if limits[1] < FAR else 0.0
    return _densities(rater, table, limits, time, later)


@kernel
def stated_densities(table: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Return what `moving_densities` does, given the thresholds."""
    return _densities(stated_rater(int(limits[3])), table.copy(), limits, table[RT], 0.0)


@helper
def stated_rater(levels: int) -> Rater:
    return Rater(np.empty((2, levels + 1, 0)), 0.0, 1.0, np.full(2 * levels, 0.5 / levels))


@inlined
def category_of(response: float, levels: int) -> int:
    choice, level = places_of(int(response), levels)
    return choice * levels + level


@helper
def _densities(
    rater: Rater, table: np.ndarray, limits: np.ndarray, time: np.ndarray, later: float
) -> np.ndarray:
    """Return the densities, and leave each response's own non-decision time in the table."""
    typical, deadline, latest, levels = limits[0], limits[1], limits[2], len(rater.p) // 2
    answered, shapes = in_time(table, deadline - later), delay_shapes(rater.p)
    for trial in range(len(time)):
        category = category_of(table[RESPONSE, trial], levels)
        table[NON_DECISION, trial] = least_time(table, trial, shapes, category)
    found = _integral(rater, table, *quadrature(table, time, WITHIN, SHORT))
    for trial in range(len(time)):
        possible = table[NON_DECISION, trial] < time[trial] <= deadline
        found[trial] = found[trial] / table[RANGE, trial] if possible else 0.0
    untimed = np.flatnonzero(time <= 0)
    few = columns(table, untimed)
    for place, total in enumerate(_integral(rater, few, *by_deadline(few, deadline, False, LONG))):
        found[untimed[place]] = total

    stray = np.empty(len(time))
    for trial in range(len(time)):
        lapse, guess = strays(table[LAPSE, trial], table[FAST_GUESS, trial])
        found[trial] *= (1 - lapse - guess) / (answered[trial] + LEAST_ANSWERED)
        stray[trial] = stray_density(time[trial], lapse, guess, typical, latest)
    for trial in range(len(time)):
        found[trial] += stray[trial] * rater.p[category_of(table[RESPONSE, trial], levels)]
    return found
