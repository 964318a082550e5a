"""Timed trials: the density of a choice, a rating and a response time, its integral, and draws.

The arguments are those of ``accumulation`` and ``responses``, and:

``limits``
    The typical response time, which scales the times of lapses, and the latest time of a decision
    and of a lapse. Each is conditional on being made by then.
``time``
    Each trial's response time, or 0 if it has none.

Each response's density in the clock's log is a quadratic B-spline with no negative coefficient.
So it is a true density however coarse the grid, and the uniform non-decision time makes it the
difference of two values of its integral, a cubic spline of the coefficients' running sums.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesconf.kernels.accumulation import (
    FAST_GUESS,
    LAPSE,
    LONGEST,
    NODES,
    NON_DECISION,
    RANGE,
    WORK_ROWS,
    as_tuple,
    decisions,
    delay_shapes,
    elapsed,
    find_thresholds,
    least_time,
    on_clock,
    place_threshold,
    time_grid,
)
from bayesconf.kernels.responses import places_of
from bayesconf.kernels.special import helper, inlined, kernel, log, normal_density, normal_tail

#: A row of running sums has this many zeros in front, and so many entries in all.
FRONT, ROW = 4, NODES + 8
#: The integral over the non-decision time has this many points.
DELAYS = 32
#: Fast guesses are half-normal, with this SD in typical times.
GUESS_SD = 0.25
#: A narrower range of the non-decision time, in typical times, changes nothing but the rounding.
LEAST_RANGE = 1e-6
#: This is added to the probability of an answer in time, which divides the density.
LEAST_ANSWERED = 1e-12
#: A draw that misses the deadline this often is given the deadline.
MOST_TRIES = 1_000


class Spline(NamedTuple):
    """The decision times of every stimulus and response."""

    #: Running sums, with shape (stimuli, categories, ROW).
    sums: np.ndarray
    #: The log time of the first node, and the step to the next.
    first: float
    step: float
    #: The start of the non-decision time's range for each category, and its length.
    delays: np.ndarray
    spread: float
    #: The `PARAMETERS` that set the clock.
    own: tuple[float, ...]
    #: Each category's pooled probability, which lapses follow.
    p: np.ndarray


@helper
def _spline(
    drifts: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    parameters: np.ndarray,
    limits: np.ndarray,
) -> Spline:
    stimuli, levels = 2 * len(drifts), shares.shape[1]
    sums = np.empty((stimuli, 2 * levels, ROW))
    work, padded, chosen = np.empty((WORK_ROWS, NODES)), np.zeros(NODES + 4), np.zeros(2)
    for choice in range(2):
        made = decisions(choice, drifts, weights, parameters)
        thresholds, left = find_thresholds(made, drifts, weights, shares[choice]), made.mass.copy()
        for level in range(levels):
            if level < levels - 1:
                place_threshold(thresholds[level], drifts, made.scale, made.belief, work)
            for stimulus in range(stimuli):
                rest, mass, mean = left[stimulus], made.mass[stimulus], made.mean[stimulus]
                for node in range(NODES):
                    padded[node + 2] = rest[node]
                if level < levels - 1:
                    for node in range(len(rest)):
                        rest[node] = mass[node] * normal_tail(work[0, node] - mean[node])[0]
                    for node in range(NODES):
                        padded[node + 2] -= rest[node]
                total = _accumulate(padded, sums[stimulus, choice * levels + level])
                chosen[choice] += weights[stimulus // len(drifts), stimulus % len(drifts)] * total
    first, step = time_grid(drifts, parameters)
    spread = max(parameters[RANGE], LEAST_RANGE * limits[0])
    p, column, delays = pooled(shares, chosen), parameters.reshape(-1, 1), np.empty(shares.size)
    shapes = delay_shapes(p)
    for category in range(len(p)):
        delays[category] = least_time(column, 0, shapes, category)
    return Spline(sums, first, step, delays, spread, as_tuple(column, 0), p)


@helper
def pooled(shares: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return each category's probability, given the mass of each choice."""
    p, levels = np.empty(shares.size), shares.shape[1]
    for category in range(len(p)):
        choice = category // levels
        p[category] = shares[choice, category % levels] * chosen[choice] / (chosen[0] + chosen[1])
    return p


@inlined
def _accumulate(padded: np.ndarray, row: np.ndarray) -> float:
    """Fill in the running sums of the spline that passes through some values, to fifth order."""
    for node in range(NODES):
        near, far = padded[node + 1] + padded[node + 3], padded[node] + padded[node + 4]
        row[FRONT + node] = max((2622 * padded[node + 2] - 388 * near + 37 * far) / 1920, 0.0)
    total = 0.0
    for place in range(ROW):
        total += row[place] if FRONT <= place < FRONT + NODES else 0.0
        row[place] = total
    return total


@inlined
def _place(spline: Spline, time: float) -> float:
    """Return where a decision time lies along a row of running sums."""
    clock = on_clock(min(max(time, 1e-300), LONGEST), spline.own)
    place = (log(clock) - spline.first) / spline.step + (FRONT - 1.5)
    return min(place, ROW - 4.0) if place > 0 else 0.0


@inlined
def _cubic(place: float) -> tuple[np.uint64, float, float, float, float]:
    """Return the first of four running sums, and their weights in the integral up to a place."""
    whole = np.floor(place)
    x, y = place - whole, 1 - place + whole
    middle = 2 / 3 - x * x * (1 - x / 2), 2 / 3 - y * y * (1 - y / 2)
    return np.uint64(whole), y * y * y / 6, middle[0], middle[1], x * x * x / 6


@inlined
def _below(row: np.ndarray, place: float) -> float:
    """Return the mass of the decision times up to a place."""
    at, a, b, c, d = _cubic(place)
    one = np.uint64(1)
    return a * row[at] + b * row[at + one] + c * row[at + one + one] + d * row[at + one + one + one]


@helper
def _answered(spline: Spline, time: float) -> np.ndarray:
    """Return the probability of each response by a time, for each stimulus, without lapses."""
    found, reach = np.empty(spline.sums.shape[:2]), np.empty(ROW)
    for category, delay in enumerate(spline.delays):
        if category == 0 or time < np.inf:
            span, reach[:] = min(max(time - delay, 0.0), spline.spread), 0.0
            for point in range(DELAYS):
                at, a, b, c, d = _cubic(
                    _place(spline, time - delay - span * (point + 0.5) / DELAYS)
                )
                for offset, weight in enumerate((a, b, c, d)):
                    reach[int(at) + offset] += weight * span / (spline.spread * DELAYS)
        for stimulus in range(len(found)):
            total = 0.0
            for place in range(ROW):
                total += reach[place] * spline.sums[stimulus, category, place]
            found[stimulus, category] = total
    return found


@helper
def late_delay(
    drifts: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    parameters: np.ndarray,
    limits: np.ndarray,
) -> float:
    """Return the one delay that would make as many answers too late as the responses' own do.

    To second order, it is the mean of the late answers' delays, counted with and without them.
    """
    spline = _spline(drifts, weights, shares, parameters, limits)
    own, mean = spline.delays - parameters[NON_DECISION], 0.0
    for _ in range(2):
        answered, total, moment = _answered(spline, limits[1]), 0.0, 0.0
        for category in range(len(own)):
            late = 0.0
            for stimulus, often in enumerate(weights.flat):
                late += often * (
                    spline.sums[stimulus, category, ROW - 1] - answered[stimulus, category]
                )
            late = abs(late) + LEAST_ANSWERED
            total, moment = total + late, moment + late * own[category]
        mean += moment / total / 2
        spline.delays.fill(parameters[NON_DECISION])
    return mean


@helper
def _kept(answered: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Return each stimulus's factor for the trials that are no lapse, given those in time."""
    kept = np.empty(len(answered))
    for stimulus in range(len(answered)):
        total = LEAST_ANSWERED
        for share in answered[stimulus]:
            total += share
        kept[stimulus] = (1 - parameters[LAPSE]) * (1 - parameters[FAST_GUESS]) / total
    return kept


@inlined
def strays(lapse: float, fast_guess: float) -> tuple[float, float]:
    """Return the shares of the trials that are lapses and fast guesses."""
    return lapse * (1 - fast_guess), fast_guess


@inlined
def stray_density(time: float, lapse: float, guess: float, typical: float, latest: float) -> float:
    """Return the density at a time of the lapses and fast guesses, or at 0 their share.

    A lapse's time is log-logistic about the typical time: half are under a third of it, or over
    three times it.
    """
    slow = lapse * (1 + typical / latest) * typical / (typical + time) ** 2
    fast = 2 * guess * normal_density(time / (GUESS_SD * typical)) / (GUESS_SD * typical)
    return slow + fast if time > 0 else lapse + guess


@kernel
def timed_densities(
    drifts: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    parameters: np.ndarray,
    limits: np.ndarray,
    stimuli: np.ndarray,
    blend: np.ndarray,
    response: np.ndarray,
    time: np.ndarray,
) -> np.ndarray:
    """Return each trial's density of its signed confidence and time, or of the former alone."""
    spline, typical = _spline(drifts, weights, shares, parameters, limits), limits[0]
    answered, latest = _answered(spline, limits[1]), limits[2]
    lapse, guess = strays(parameters[LAPSE], parameters[FAST_GUESS])
    kept, places, found = _kept(answered, parameters), np.empty((2, len(time))), np.empty(len(time))
    for trial in range(len(time)):
        choice, level = places_of(response[trial], shares.shape[1])
        found[trial] = time[trial] - spline.delays[np.uint64(choice * shares.shape[1] + level)]
    for trial in range(len(time)):
        places[0, trial] = _place(spline, found[trial])
    for trial in range(len(time)):
        places[1, trial] = _place(spline, found[trial] - spline.spread)
    for trial in range(len(time)):
        found[trial] = stray_density(time[trial], lapse, guess, typical, latest)
    for trial in range(len(time)):
        choice, level = places_of(response[trial], shares.shape[1])
        category, total = np.uint64(choice * shares.shape[1] + level), 0.0
        for part in range(blend.shape[1] if time[trial] <= limits[1] else 0):
            stimulus = np.uint64(stimuli[trial, part])
            if time[trial] > 0:
                row = spline.sums[stimulus, category]
                own = (
                    _below(row, places[0, trial]) - _below(row, places[1, trial])
                ) / spline.spread
            else:
                own = answered[stimulus, category]
            total += blend[trial, part] * kept[stimulus] * own
        found[trial] = max(total, 0.0) + found[trial] * spline.p[category]
    return found


@kernel
def timed_probabilities(
    drifts: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    parameters: np.ndarray,
    limits: np.ndarray,
    times: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return P(category, and an answer by each time | stimulus), and each category's pooled share.

    The first has shape (times, stimuli, categories).
    """
    spline, typical = _spline(drifts, weights, shares, parameters, limits), limits[0]
    kept = _kept(_answered(spline, limits[1]), parameters)
    lapse, guess = strays(parameters[LAPSE], parameters[FAST_GUESS])
    found = np.empty((len(times), *spline.sums.shape[:2]))
    for place in range(len(times)):
        time = min(times[place], limits[2])
        stray = lapse * (1 + typical / limits[2]) / (1 + typical / time)
        stray += guess * (1 - 2 * normal_tail(min(time / (GUESS_SD * typical), 9.0))[0])
        answered = _answered(spline, min(time, limits[1]))
        for stimulus in range(found.shape[1]):
            for category in range(found.shape[2]):
                own = kept[stimulus] * answered[stimulus, category]
                found[place, stimulus, category] = own + stray * spline.p[category]
    return found, spline.p


@kernel
def draw_timed(
    drifts: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    parameters: np.ndarray,
    limits: np.ndarray,
    stimuli: np.ndarray,
    blend: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a random signed confidence and response time for each trial."""
    spline, typical = _spline(drifts, weights, shares, parameters, limits), limits[0]
    lapse, guess = strays(parameters[LAPSE], parameters[FAST_GUESS])
    category, time = np.empty(len(blend), np.int64), np.empty(len(blend))
    for trial in range(len(blend)):
        kind = rng.random()
        latest = limits[1] if kind >= lapse + guess else limits[2]
        for _ in range(MOST_TRIES):
            if kind >= lapse + guess:
                drawn = _decide(spline, stimuli[trial], blend[trial], rng)
                category[trial], time[trial] = drawn
            else:
                category[trial] = stray_category(spline.p, rng.random())
                odds = 1 / (1 - rng.random()) - 1
                time[trial] = typical * (odds if kind < lapse else GUESS_SD * abs(rng.normal()))
            if time[trial] <= latest:
                break
        choice, level = divmod(category[trial], shares.shape[1])
        category[trial], time[trial] = (2 * choice - 1) * (level + 1), min(time[trial], latest)
    return category, time


@inlined
def stray_category(p: np.ndarray, uniform: float) -> int:
    """Return the category of a lapse or a fast guess."""
    left, category = uniform - p[0], 0
    while left > 0 and category < len(p) - 1:
        category += 1
        left -= p[category]
    return category


@inlined
def _decide(
    spline: Spline, stimuli: np.ndarray, blend: np.ndarray, rng: np.random.Generator
) -> tuple[int, float]:
    """Draw a category and one of its B-splines, which is the sum of three uniform numbers."""
    left, category = rng.random(), 0
    while category < len(spline.p) - 1:
        total = _blended(spline, stimuli, blend, category, ROW - 1)
        if left < total:
            break
        left, category = left - total, category + 1
    low, high = FRONT - 1, FRONT + NODES - 1
    while high - low > 1:
        middle = (low + high) // 2
        passed = _blended(spline, stimuli, blend, category, middle) > left
        low, high = (low, middle) if passed else (middle, high)
    node = high - FRONT + rng.random() + rng.random() + rng.random() - 1.5
    delay = spline.delays[category] + spline.spread * rng.random()
    return category, elapsed(math.exp(spline.first + spline.step * node), spline.own) + delay


@inlined
def _blended(
    spline: Spline, stimuli: np.ndarray, blend: np.ndarray, category: int, place: int
) -> float:
    total = 0.0
    for part in range(len(blend)):
        total += blend[part] * spline.sums[stimuli[part], category, place]
    return total


@kernel
def evidence_thresholds(
    drifts: np.ndarray, weights: np.ndarray, shares: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the evidence at each (choice, threshold, decision time), and the grid's log times.

    The stimulus's visibility is at its mean over the design.
    """
    cuts, work = np.empty((2, shares.shape[1] - 1, NODES)), np.empty((WORK_ROWS, NODES))
    typical, log_times = 0.0, np.empty(NODES)
    for strength in range(len(drifts)):
        typical += (weights[0, strength] + weights[1, strength]) * drifts[strength]
    for choice in range(2):
        made = decisions(choice, drifts, weights, parameters)
        for place, threshold in enumerate(find_thresholds(made, drifts, weights, shares[choice])):
            place_threshold(threshold, drifts, made.scale, made.belief, work)
            for node in range(NODES):
                seen = typical * made.by_strength[node]
                cuts[choice, place, node] = (work[0, node] - seen) / made.by_evidence[node]
    first, step = time_grid(drifts, parameters)
    for node in range(NODES):
        log_times[node] = math.log(elapsed(math.exp(first + step * node), parameters))
    return cuts, log_times
