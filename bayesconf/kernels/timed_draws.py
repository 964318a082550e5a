"""Draws of timed trials whose parameters move. The arguments are those of ``timed_trials``."""

import math

import numpy as np

from bayesconf.kernels.accumulation import (
    FAST_GUESS,
    LAPSE,
    NON_DECISION,
    delay_shapes,
    least_time,
)
from bayesconf.kernels.alike import columns
from bayesconf.kernels.passages import (
    CHOICE,
    TIME,
    draw_decisions,
    variables,
)
from bayesconf.kernels.special import helper, kernel
from bayesconf.kernels.timed import (
    GUESS_SD,
    MOST_TRIES,
    stray_category,
    strays,
)
from bayesconf.kernels.timed_trials import (
    SHIFT,
    Rater,
    category_of,
    cut_at,
    moving_rater,
    stated_cuts,
    stated_rater,
    trial_table,
)

#: A draw takes this many uniform numbers: three for the decision, and then these.
UNIFORMS = 6
KIND, RADIUS, ANGLE = range(3, UNIFORMS)


@kernel
def draw_moving(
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
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each trial's signed confidence and time.

    They are drawn under the latest deadline that any delay allows, and again if they prove late.
    """
    table, uniforms = (
        trial_table(drift, moved, shift, target, limits[0]),
        rng.random((UNIFORMS, len(drift))),
    )
    rater, lenient = moving_rater(drifts, weights, shares, parameters, table, blur), limits.copy()
    shapes, column = delay_shapes(rater.p), parameters.reshape(-1, 1)
    for category in range(len(rater.p)):
        sooner = parameters[NON_DECISION] - least_time(column, 0, shapes, category)
        lenient[1] = max(lenient[1], limits[1] + sooner)
    responses, times = np.empty(len(drift), np.int64), np.empty(len(drift))
    trials = np.arange(len(drift))
    for _ in range(MOST_TRIES):
        response, time, value, hindsight = _draw_unrated(rater, table, lenient, uniforms)
        for trial in range(len(trials)):
            side = int(response[trial] > 0)
            for above in range(1, shares.shape[1]):
                passed = value[trial] > cut_at(rater, side, above, hindsight[0, trial])
                response[trial] += (2 * side - 1) * passed
        _add_delays(rater, table, response, value, time)
        for trial, place in enumerate(trials):
            latest = limits[1 if value[trial] > -np.inf else 2]
            responses[place], times[place] = response[trial], min(time[trial], latest)
        late = np.flatnonzero(time > times[trials])
        if not len(late):
            break
        trials, table, uniforms = (
            trials[late],
            columns(table, late),
            rng.random((UNIFORMS, len(late))),
        )
        uniforms[KIND] = 1  # These are no lapses.
    return responses, times


@helper
def _add_delays(
    rater: Rater, table: np.ndarray, response: np.ndarray, value: np.ndarray, time: np.ndarray
) -> None:
    shapes = delay_shapes(rater.p)
    for trial in np.flatnonzero(value > -np.inf):
        own = least_time(table, trial, shapes, category_of(response[trial], len(rater.p) // 2))
        time[trial] += own - table[NON_DECISION, trial]


@kernel
def draw_stated(
    table: np.ndarray, limits: np.ndarray, thresholds: np.ndarray, uniforms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return what `draw_moving` does, given ``thresholds`` of shape (choice, K − 1, n)."""
    rater = stated_rater(int(limits[3]))
    response, time, value, hindsight = _draw_unrated(rater, table, limits, uniforms)
    for place in range(thresholds.shape[1]):
        own = np.where(response > 0, thresholds[1, place], thresholds[0, place])
        for trial, cut in enumerate(stated_cuts(table, own, hindsight)[0]):
            response[trial] += np.sign(response[trial]) * (value[trial] > cut)
    _add_delays(rater, table, response, value, time)
    return response, time


@helper
def _draw_unrated(
    rater: Rater, table: np.ndarray, limits: np.ndarray, uniforms: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each trial's response below all thresholds, time, rating variable and hindsight.

    A lapse has its rating already, and a variable of −inf.
    """
    typical, latest, levels, trials = limits[0], limits[2], len(rater.p) // 2, table.shape[1]
    response, value = np.empty(trials, np.int64), np.full(trials, -np.inf)
    choice, decided, time = draw_decisions(table, limits[1], uniforms)
    mean, scale, hindsight = variables(table, choice, decided.reshape(1, trials))
    for trial in range(trials):
        # Box and Muller's normal number.
        radius = math.sqrt(-2 * math.log1p(-uniforms[RADIUS, trial]))
        normal = radius * math.cos(2 * math.pi * uniforms[ANGLE, trial])
        lapse, guess = strays(table[LAPSE, trial], table[FAST_GUESS, trial])
        if uniforms[KIND, trial] < lapse + guess:
            side, level = divmod(stray_category(rater.p, uniforms[CHOICE, trial]), levels)
            share = uniforms[TIME, trial] / (1 + typical / latest)
            ratio = share / (1 - share) if uniforms[KIND, trial] < lapse else GUESS_SD * abs(normal)
            time[trial] = min(typical * ratio, latest)
        else:
            score = mean[0, trial] + table[SHIFT, trial] + rater.noise * normal
            side, level, value[trial] = int(choice[trial]), 0, score / scale[0, trial]
        response[trial] = (2 * side - 1) * (level + 1)
    return response, time, value, hindsight
