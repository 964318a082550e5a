"""The diffusion of trials that each have their own parameters: integrals over time, and draws.

``table``, shape (ROWS, n)
    Each trial's `PARAMETERS`, and then its mean drift toward the upper bound, which is choice 1.
``times``, shape (nodes, n)
    Decision times on the clock. Every inner loop runs over the trials, so that it vectorises.
"""

import math

import numpy as np
from scipy.special import roots_sh_legendre

from bayesconf.kernels.accumulation import (
    LONGEST,
    NON_DECISION,
    PARAMETERS,
    RANGE,
    SHORTEST,
    as_tuple,
    elapsed,
    on_clock,
    rating_variable,
    tilted,
    time_range,
    untilted,
    variable_mean,
)
from bayesconf.kernels.alike import columns
from bayesconf.kernels.special import exp, helper, inlined, log, normal_tail

DRIFT, ROWS = len(PARAMETERS), len(PARAMETERS) + 1
#: Gauss-Legendre nodes and weights on (0, 1): for the few late answers, for one range of the
#: non-decision time, and for all decision times.
COARSE, SHORT, LONG = (np.array(roots_sh_legendre(nodes)) for nodes in (4, 8, 24))
#: Draws interpolate between these nodes.
EVEN = np.array([np.linspace(0, 1, 24), np.ones(24)])
#: Under a deadline, they also interpolate between this many non-decision times.
DELAYS = 8
#: What the three uniform numbers of a draw decide.
DELAY, CHOICE, TIME = range(3)
#: An integral leaves out the times at which the density has fallen by about this many nats.
DEPTH = 9.0
#: Stretches of decision time, as the ranges of non-decision time by which each end comes before
#: the latest decision that a response time allows.
BEFORE, WITHIN, AFTER, UNTIL = (np.inf, 1.0), (1.0, 0.0), (0.0, -np.inf), (np.inf, 0.0)
#: If more of a trial's answers than this are late, the coarse rule is not enough.
MANY_LATE = 0.25


@helper
def quadrature(
    table: np.ndarray, time: np.ndarray, stretch: tuple[float, float], rule: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return decision times, and their weights in an integral over the log of a stretch."""
    nodes, trials = rule.shape[1], len(time)
    end, width = np.empty(trials), np.empty(trials)
    for trial in range(trials):
        own = as_tuple(table, trial)
        first, last = time_range(abs(table[DRIFT, trial]), own, DEPTH)
        latest = min(time[trial], LONGEST) - own[NON_DECISION]
        low = on_clock(max(latest - stretch[0] * own[RANGE], 0.0), own)
        high = on_clock(min(latest - stretch[1] * own[RANGE], LONGEST), own)
        high = end[trial] = max(min(high, low + last), SHORTEST)
        # Early on the log density is linear in 1 / time, so this is DEPTH below that at the end.
        width[trial] = log(high / max(low, high * first / (high + first)))
    times, weights = np.empty((nodes, trials)), np.empty((nodes, trials))
    for node in range(nodes):
        place, weight = rule[0, node] - 1, rule[1, node]
        for trial in range(trials):
            times[node, trial] = end[trial] * exp(place * width[trial])
            weights[node, trial] = weight * width[trial]
    return times, weights


@helper
def masses(
    table: np.ndarray, choice: np.ndarray, times: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the weights times each trial's density of its choice in the clock's log."""
    found = np.empty(times.shape)
    for node in range(len(times)):
        for trial in range(len(choice)):
            own, time, side = as_tuple(table, trial), times[node, trial], choice[trial]
            factor, exponent = untilted(time, side, own)
            pull = tilted(time, side, table[DRIFT, trial] * (2 * side - 1), own)
            found[node, trial] = weights[node, trial] * factor * exp(exponent + pull)
    return found


@helper
def variables(
    table: np.ndarray, choice: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rating variable's mean, its scale and the hindsight, at each time."""
    mean, scale, hindsight = np.empty(times.shape), np.empty(times.shape), np.empty(times.shape)
    for node in range(len(times)):
        for trial in range(len(choice)):
            y = rating_variable(times[node, trial], choice[trial], as_tuple(table, trial))
            toward = table[DRIFT, trial] * (2 * choice[trial] - 1)
            mean[node, trial] = variable_mean(y.base, y.by_drift, y.by_strength, toward)
            scale[node, trial], hindsight[node, trial] = y.scale, y.hindsight
    return mean, scale, hindsight


@inlined
def normal_between(low: float, high: float) -> float:
    """Return P(low < Z < high), from the tail in which the difference keeps its digits."""
    low, high = (low, high) if low > -high else (-high, -low)
    return max(normal_tail(low)[0] - normal_tail(high)[0], 0.0)


@helper
def by_deadline(
    table: np.ndarray, deadline: float, late: bool, rule: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return decision times, and their weights in the chance of an answer in time, or too late."""
    time, nodes = np.full(table.shape[1], deadline), rule.shape[1]
    whole, whole_weights = quadrature(table, time, AFTER if late else BEFORE, rule)
    part, part_weights = quadrature(table, time, WITHIN, rule)
    times, weights = np.empty((2 * nodes, len(time))), np.empty((2 * nodes, len(time)))
    for node in range(nodes):
        for trial in range(len(time)):
            own = as_tuple(table, trial)
            left = (deadline - own[NON_DECISION] - elapsed(part[node, trial], own)) / own[RANGE]
            left = min(max(left, 0.0), 1.0)
            times[node, trial], times[nodes + node, trial] = whole[node, trial], part[node, trial]
            weights[node, trial] = whole_weights[node, trial]
            weights[nodes + node, trial] = part_weights[node, trial] * (1 - left if late else left)
    return times, weights


@helper
def _either_choice(table: np.ndarray, deadline: float, late: bool, rule: np.ndarray) -> np.ndarray:
    """Return each trial's probability of an answer in time, or too late."""
    times, weights = by_deadline(table, deadline, late, rule)
    total = np.zeros(table.shape[1])
    for choice in range(2):
        mass = masses(table, np.full(len(total), float(choice)), times, weights)
        for node in range(len(mass)):
            for trial in range(len(total)):
                total[trial] += mass[node, trial]
    return total


@helper
def in_time(table: np.ndarray, deadline: float) -> np.ndarray:
    """Return each trial's probability of an answer by the deadline."""
    if deadline == np.inf:
        return np.ones(table.shape[1])
    found = 1 - _either_choice(table, deadline, True, COARSE)
    hard = np.flatnonzero(found < 1 - MANY_LATE)
    for place, exact in enumerate(_either_choice(columns(table, hard), deadline, False, LONG)):
        found[hard[place]] = exact
    return found


@helper
def draw_decisions(
    table: np.ndarray, deadline: float, uniforms: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each trial's choice, clock and response time, from three uniform numbers.

    Under a deadline, the non-decision time is drawn first, with a density proportional to the
    chance of a decision in the time that it leaves.
    """
    trials, nodes = table.shape[1], EVEN.shape[1]
    times, weights = quadrature(table, np.full(trials, deadline), UNTIL, EVEN)
    sides = [masses(table, np.full(trials, side), times, weights) for side in (0.0, 1.0)]
    choice, decided, time = np.empty(trials), np.empty(trials), np.empty(trials)
    # A row for each choice, and one for the non-decision time.
    density, below = np.zeros((3, nodes)), np.zeros((3, nodes))
    for trial in range(trials):
        for side in range(2):
            _interpolate(sides[side], trial, density, below, side)
        first, step = times[0, trial], weights[0, trial] / (nodes - 1)
        least, span, end = table[NON_DECISION, trial], table[RANGE, trial], nodes - 1.0
        delay = least + span * uniforms[DELAY, trial]
        own = as_tuple(table, trial)
        if deadline - least - span < elapsed(times[-1, trial], own):
            span = max(min(span, deadline - least - elapsed(first, own)), 0.0)
            for node in range(DELAYS):
                left = on_clock(deadline - least - span * node / (DELAYS - 1), own)
                place = _place(left, first, step)
                density[2, node] = _mass(density, below, 0, place) + _mass(density, below, 1, place)
            for node in range(1, DELAYS):
                below[2, node] = below[2, node - 1] + (density[2, node - 1] + density[2, node]) / 2
            place = _invert(
                density, below, 2, DELAYS, uniforms[DELAY, trial] * below[2, DELAYS - 1]
            )
            delay = least + span * place / (DELAYS - 1)
            end = _place(on_clock(deadline - delay, own), first, step)
        totals = _mass(density, below, 0, end), _mass(density, below, 1, end)
        side = int(uniforms[CHOICE, trial] * (totals[0] + totals[1]) > totals[0])
        place = _invert(density, below, side, nodes, uniforms[TIME, trial] * totals[side])
        choice[trial], decided[trial] = side, first * exp(step * place)
        time[trial] = min(elapsed(decided[trial], own) + delay, deadline)
    return choice, decided, time


@inlined
def _interpolate(
    mass: np.ndarray, trial: int, density: np.ndarray, below: np.ndarray, row: int
) -> None:
    """Fill in a row with a piecewise linear density, and its integral up to each node.

    Taking off a twelfth of the second difference makes that integral right to fourth order.
    """
    last, total = len(mass) - 1, 0.0
    density[row, 0] = mass[0, trial]
    for node in range(1, last + 1):
        middle = min(node, last - 1)
        curvature = mass[middle - 1, trial] - 2 * mass[middle, trial] + mass[middle + 1, trial]
        density[row, node] = max(mass[node, trial] - curvature / 12, 0.0)
        total += (density[row, node - 1] + density[row, node]) / 2
        below[row, node] = total


@inlined
def _place(time: float, first: float, step: float) -> float:
    """Return where a decision time lies among the `EVEN` nodes."""
    return min(log(max(time / first, 1.0)) / max(step, SHORTEST), EVEN.shape[1] - 1.0)


@inlined
def _mass(density: np.ndarray, below: np.ndarray, row: int, place: float) -> float:
    """Return the integral of a row's density up to a place."""
    last = density.shape[1] - 2
    node = int(place) if 0 <= place < last else last  # A NaN must not become an index.
    part, rise = place - node, density[row, node + 1] - density[row, node]
    return below[row, node] + part * (density[row, node] + part * rise / 2)


@inlined
def _invert(density: np.ndarray, below: np.ndarray, row: int, nodes: int, mass: float) -> float:
    """Undo `_mass`, in a row of so many nodes."""
    node = 0
    for inner in range(1, nodes - 1):
        node += below[row, inner] < mass
    left, here = mass - below[row, node], density[row, node]
    there = math.sqrt(max(here * here + 2 * (density[row, node + 1] - here) * left, 0.0))
    return node + min(2 * left / max(here + there, 1e-300), 1.0)
