"""The timed observers' decisions: the mass of each choice and rating at a grid of decision times.

``docs/timed-models.md`` has the formulas. The kernels share these arguments:

``drifts``, shape (S,), and ``weights``, shape (2, S)
    The mean drift toward the target at each strength, and how often each stimulus occurs.
``shares``, shape (2, K)
    Each rating's share of each choice, pooled over the stimuli. These fix the thresholds.
``parameters``
    The numbers that `PARAMETERS` names.

Bounds that close in at the rate κ are fixed ones on the *clock* s = T / (1 − κT), for a drift with
κ more variance (Appell's transformation). Grids and integrals are over that clock.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesconf._shared.diffusion.density import DECAY, driftless, tilt
from bayesconf.kernels.special import exp, helper, inlined, log, normal_tail
from bayesconf.kernels.thresholds import MOST_STEPS, advance, new_search

#: ``ideal`` is 1 if the rating follows the log odds of being right, and otherwise 0.
PARAMETERS = (
    "boundary",
    "start",
    "drift_sd",
    "non_decision",
    "non_decision_range",
    "post_decision",
    "visibility",
    "visibility_noise",
    "visibility_sd",
    "time_exponent",
    "ideal",
    "drift_bias",
    "collapse",
    "lapse",
    "fast_guess",
    "rating_delay",
    "middle_delay",
    "choice_delay",
)
BOUNDARY, START, DRIFT_SD, NON_DECISION, RANGE, POST_DECISION = range(6)
VISIBILITY, VISIBILITY_NOISE, VISIBILITY_SD, TIME_EXPONENT, IDEAL = range(6, 11)
DRIFT_BIAS, COLLAPSE, LAPSE, FAST_GUESS, FIRST_DELAY = range(11, 16)
type Parameters = np.ndarray | tuple[float, ...]

#: The grid is even in log time. Thresholds are sought on every third node, which is enough for a
#: sum over all times, though not for the density at one.
NODES, STRIDE = 48, 3
FEW_NODES = NODES // STRIDE
#: Times are held between these, where the arithmetic stays finite.
SHORTEST, LONGEST = 1e-9, 1e9
#: The grid ends where the density has fallen by about this many nats.
DEPTH = 13.0
#: The search for an ideal observer's evidence ends at a step of this many SDs, or after so many.
SHORT_STEP, MOST_INVERSIONS = 0.01, 12
#: The last row of that search's ``work``, and the number of its rows.
ODDS, WORK_ROWS = 6, 7


class Decisions(NamedTuple):
    """One choice on a grid of times. The rating variable is normal at each (stimulus, time)."""

    mass: np.ndarray
    #: The variable's mean, in SDs.
    mean: np.ndarray
    #: By time, the SDs for each unit of a threshold. For the ideal observer, that is for each unit
    #: of the evidence over 1 + η²t, and ``belief`` is each strength's weight before the evidence.
    scale: np.ndarray
    belief: np.ndarray
    #: By time, the SDs for each unit of evidence, and for each unit of the stimulus's drift.
    by_evidence: np.ndarray
    by_strength: np.ndarray


class Variable(NamedTuple):
    """The rating variable at one decision time, in its SDs. See `Decisions` for the terms."""

    base: float
    #: The mean rises by this for each unit of mean drift toward the choice.
    by_drift: float
    by_strength: float
    by_evidence: float
    scale: float
    #: t / (2 + 2η²t), by which the ideal observer discounts each strength's squared drift.
    hindsight: float


@inlined
def on_clock(time: float, parameters: Parameters) -> float:
    """Return the clock at a decision time. It is all but infinite once the bounds have met."""
    return time / max(1 - parameters[COLLAPSE] * time, SHORTEST)


@inlined
def elapsed(clock: float, parameters: Parameters) -> float:
    """Undo `on_clock`."""
    return clock / (1 + parameters[COLLAPSE] * clock)


@inlined
def _drift_on_clock(parameters: Parameters) -> tuple[float, float]:
    """Return what the clock's drift has besides the stimulus's mean, and its variance."""
    offset = (parameters[START] - 0.5) * parameters[BOUNDARY]
    rate = parameters[COLLAPSE]
    return parameters[DRIFT_BIAS] + rate * offset, parameters[DRIFT_SD] ** 2 + rate


@inlined
def time_range(drift: float, parameters: Parameters, depth: float) -> tuple[float, float]:
    """Return the clock's times at which the density is about ``depth`` nats below its peak."""
    boundary, start = parameters[BOUNDARY], parameters[START]
    bias, variance = _drift_on_clock(parameters)
    nearer, fastest = boundary * min(start, 1 - start), drift + abs(bias) + 3 * math.sqrt(variance)
    root = 2 * nearer / (math.sqrt(2 * depth) + math.sqrt(2 * depth + 4 * fastest * nearer))
    return root * root, depth / DECAY * boundary * boundary / 4


@inlined
def time_grid(drifts: np.ndarray, parameters: np.ndarray) -> tuple[float, float]:
    """Return the log of the clock's first time, and the step to the next."""
    fastest = 0.0
    for drift in drifts:
        fastest = max(fastest, drift)
    first, last = time_range(fastest, parameters, DEPTH)
    return math.log(first), math.log(last / first) / (NODES - 1)


@inlined
def _distance(choice: float, parameters: Parameters) -> float:
    """Return how far the chosen bound lies from the start, in half boundaries."""
    return 2 * (1 - parameters[START] if choice else parameters[START])


@inlined
def untilted(time: float, choice: float, parameters: Parameters) -> tuple[float, float]:
    """Return the part of a choice's density in the clock's log that no mean drift changes.

    The density is ``factor * exp(exponent + tilted(...))``. Returns ``factor`` and ``exponent``.
    """
    u = time * (2 / parameters[BOUNDARY]) ** 2
    density, exponent, _ = driftless(u, _distance(choice, parameters))
    return density * u / math.sqrt(1 + _drift_on_clock(parameters)[1] * time), exponent


@inlined
def tilted(time: float, choice: float, toward: float, parameters: Parameters) -> float:
    """Return what a mean drift ``toward`` the choice adds to the log of its density."""
    half, u = parameters[BOUNDARY] / 2, time * (2 / parameters[BOUNDARY]) ** 2
    bias, variance = _drift_on_clock(parameters)
    drift = toward + (bias if choice else -bias)
    return tilt(u, drift * half, variance * half * half, _distance(choice, parameters))[1]


@inlined
def hindsight_at(clock: float, parameters: Parameters) -> float:
    t = elapsed(clock, parameters) + parameters[POST_DECISION]
    return t / (2 + 2 * parameters[DRIFT_SD] ** 2 * t)


@inlined
def rating_variable(clock: float, choice: float, parameters: Parameters) -> Variable:
    time, bias = elapsed(clock, parameters), parameters[DRIFT_BIAS] * (2 * choice - 1)
    moved = (_distance(choice, parameters) - parameters[COLLAPSE] * time) * parameters[BOUNDARY] / 2
    later, w, spread = parameters[POST_DECISION], parameters[VISIBILITY], parameters[DRIFT_SD] ** 2
    noise, varies = parameters[VISIBILITY_NOISE] ** 2, parameters[VISIBILITY_SD] ** 2
    t, shrink = time + later, 1 / (1 + spread * time)
    growth = 1 + later * spread * shrink
    precision = 1 / math.sqrt((1 - w) ** 2 * later * growth + w * w * t * (noise + t * varies))
    by_evidence, discount = (1 - w) * precision, exp(parameters[TIME_EXPONENT] * log(t))
    return Variable(
        by_evidence * (moved * growth + later * shrink * bias),
        by_evidence * later * shrink,
        w * t * precision,
        by_evidence,
        precision * (1 + spread * t if parameters[IDEAL] > 0 else discount),
        hindsight_at(clock, parameters),
    )


@inlined
def variable_mean(base: float, by_drift: float, by_strength: float, toward: float) -> float:
    return base + by_drift * toward + by_strength * abs(toward)


@helper
def beliefs(drifts: np.ndarray, weights: np.ndarray, hindsight: np.ndarray) -> np.ndarray:
    """Return the ideal observer's weight for each strength, before the evidence, at each time."""
    belief, slowest = np.empty((len(drifts), len(hindsight))), np.inf
    for drift in drifts:
        slowest = min(slowest, drift)
    for strength in range(len(drifts)):
        often = weights[0, strength] + weights[1, strength]
        excess = drifts[strength] ** 2 - slowest**2
        for node in range(len(hindsight)):
            belief[strength, node] = often * exp(-excess * hindsight[node])
    return belief


@helper
def delay_shapes(p: np.ndarray) -> np.ndarray:
    """Return what a second of each delay adds to each category, given their probabilities.

    With u from 1 at the lowest rating to 0 at the highest, the shapes are u and 4u(1 − u), less
    their means for that choice, and ∓½ by choice.
    """
    shapes, levels = np.empty((3, len(p))), len(p) // 2
    for choice in range(2):
        own, total, linear, bowed = range(choice * levels, (choice + 1) * levels), 1e-300, 0.0, 0.0
        for category in own:
            u = 1 - category % levels / max(levels - 1, 1)
            shapes[0, category], shapes[1, category] = u, 4 * u * (1 - u)
            total += p[category]
            linear += p[category] * shapes[0, category]
            bowed += p[category] * shapes[1, category]
        for category in own:
            shapes[0, category] -= linear / total
            shapes[1, category] -= bowed / total
            shapes[2, category] = choice - 0.5
    return shapes


@inlined
def least_time(table: np.ndarray, column: int, shapes: np.ndarray, category: int) -> float:
    """Return a category's least non-decision time, for one column of `PARAMETERS`."""
    time = table[NON_DECISION, column]
    for place in range(len(shapes)):
        time += table[FIRST_DELAY + place, column] * shapes[place, category]
    return max(time, 0.0)


@inlined
def as_tuple(table: np.ndarray, column: int) -> tuple[float, ...]:
    """Return one column of `PARAMETERS` as numbers, since a loop over views cannot vectorise."""
    t, c = table, column
    decision = t[BOUNDARY, c], t[START, c], t[DRIFT_SD, c], t[NON_DECISION, c], t[RANGE, c]
    seeing = t[POST_DECISION, c], t[VISIBILITY, c], t[VISIBILITY_NOISE, c], t[VISIBILITY_SD, c]
    return (*decision, *seeing, t[TIME_EXPONENT, c], t[IDEAL, c], t[DRIFT_BIAS, c], t[COLLAPSE, c])


@helper
def decisions(
    choice: int, drifts: np.ndarray, weights: np.ndarray, parameters: np.ndarray
) -> Decisions:
    """Return what is known of one choice before any threshold is set."""
    first, step = time_grid(drifts, parameters)
    own, strengths = as_tuple(parameters.reshape(-1, 1), 0), len(drifts)
    rows, scale = np.empty((8, NODES)), np.empty(NODES)
    times, factor, exponent, base = rows[0], rows[1], rows[2], rows[3]
    by_drift, by_strength, by_evidence, hindsight = rows[4], rows[5], rows[6], rows[7]
    for node in range(NODES):
        time = times[node] = exp(first + step * node)
        factor[node], exponent[node] = untilted(time, choice, own)
        y = rating_variable(time, choice, own)
        base[node], by_drift[node], by_strength[node] = y.base, y.by_drift, y.by_strength
        by_evidence[node], scale[node], hindsight[node] = y.by_evidence, y.scale, y.hindsight

    mass, mean = np.empty((2 * strengths, NODES)), np.empty((2 * strengths, NODES))
    for stimulus in range(2 * strengths):
        drift = drifts[stimulus % strengths]
        toward = drift if stimulus // strengths == choice else -drift
        for node in range(NODES):
            pull = tilted(times[node], choice, toward, own)
            mass[stimulus, node] = factor[node] * step * exp(exponent[node] + pull)
            mean[stimulus, node] = variable_mean(
                base[node], by_drift[node], by_strength[node], toward
            )

    belief = beliefs(drifts[: strengths if own[IDEAL] > 0 else 0], weights, hindsight)
    return Decisions(mass, mean, scale, belief, by_evidence, by_strength)


@helper
def place_threshold(
    threshold: float, drifts: np.ndarray, scale: np.ndarray, belief: np.ndarray, work: np.ndarray
) -> None:
    """Write a threshold in SDs at each time in ``work[0]``, and its slope in ``work[1]``."""
    nodes, cut, slope = len(scale), work[0], work[1]
    if not len(belief):
        for node in range(nodes):
            cut[node], slope[node] = threshold * scale[node], scale[node]
        return
    for node in range(nodes):
        work[ODDS, node] = threshold
    invert_odds(drifts, scale, belief, work)


@inlined
def invert_odds(
    drifts: np.ndarray, scale: np.ndarray, belief: np.ndarray, work: np.ndarray
) -> None:
    """Do the same for the ideal observer's log odds in ``work[ODDS]``, by Newton's method."""
    nodes, cut, slope, log_odds = len(scale), work[0], work[1], work[ODDS]
    right, wrong, right_pull, wrong_pull = work[2], work[3], work[4], work[5]
    # Evidence beyond this would overflow, and is far past any that a trial reaches.
    fastest = 1e-9
    for drift in drifts:
        fastest = max(fastest, drift)
    limit = 150 / fastest
    for node in range(nodes):
        cut[node] = min(max(log_odds[node] / (2 * fastest), -limit), limit)
    for _ in range(MOST_INVERSIONS):
        for node in range(nodes):
            right[node] = wrong[node] = right_pull[node] = wrong_pull[node] = 1e-290
        for strength in range(len(drifts)):
            drift = drifts[strength]
            for node in range(nodes):
                odds = exp(drift * cut[node])
                up, down = belief[strength, node] * odds, belief[strength, node] / odds
                right[node] += up
                wrong[node] += down
                right_pull[node] += drift * up
                wrong_pull[node] += drift * down
        moved = 0
        for node in range(nodes):
            rise = right_pull[node] / right[node] + wrong_pull[node] / wrong[node] + 1e-9
            wanted = cut[node] + (log_odds[node] - log(right[node] / wrong[node])) / rise
            wanted = min(max(wanted, -limit), limit)
            moved += abs(wanted - cut[node]) * scale[node] > SHORT_STEP
            cut[node], slope[node] = wanted, scale[node] / rise
        if not moved:
            break
    for node in range(nodes):
        cut[node] *= scale[node]


@helper
def find_thresholds(
    made: Decisions, drifts: np.ndarray, weights: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Return the thresholds that give one choice's ratings these pooled shares."""
    stimuli, strengths = len(made.mass), len(drifts)
    mass, mean = np.empty((stimuli, FEW_NODES)), np.empty((stimuli, FEW_NODES))
    scale, belief = np.empty(FEW_NODES), np.empty((len(made.belief), FEW_NODES))
    for node in range(FEW_NODES):
        scale[node] = made.scale[STRIDE * node + 1]
        for strength in range(len(belief)):
            belief[strength, node] = made.belief[strength, STRIDE * node + 1]

    # The search is in the variable's pooled SDs. Log odds are about twice the drift a unit.
    total, centre, square, typical = 1e-300, 0.0, 0.0, 0.0
    for stimulus in range(stimuli):
        often = weights[stimulus // strengths, stimulus % strengths]
        typical += 2 * often * drifts[stimulus % strengths]
        for node in range(FEW_NODES):
            here = mass[stimulus, node] = often * made.mass[stimulus, STRIDE * node + 1]
            score = mean[stimulus, node] = made.mean[stimulus, STRIDE * node + 1]
            total += here
            centre += here * score / scale[node]
            square += here * (score * score + 1) / (scale[node] * scale[node])
    unit = typical if len(belief) else 1.0
    width = unit * math.sqrt(max(square / total - (centre / total) ** 2, 1e-300))
    centre *= unit / total

    thresholds, work = np.empty(len(shares) - 1), np.empty((WORK_ROWS, FEW_NODES))
    search, point, moved, above, fall, wanted = new_search(), -1.0, True, 0.0, 0.0, 1.0
    for place in range(len(thresholds)):
        wanted, step = wanted - shares[place], 0.0
        for _ in range(MOST_STEPS):
            if moved:
                place_threshold(centre + width * point, drifts, scale, belief, work)
                above, fall = _pooled_tail(mass, mean, work[0], work[1])
            step, moved = advance(search, point, above / total, width * fall / total, wanted, 1.0)
            if not moved:
                break
            point, step = point + step, 0.0
        thresholds[place] = centre + width * (point + step)
    return thresholds


@inlined
def _pooled_tail(
    mass: np.ndarray, mean: np.ndarray, cut: np.ndarray, slope: np.ndarray
) -> tuple[float, float]:
    """Return the mass above a threshold, and the rate at which that falls."""
    above = fall = 0.0
    for stimulus in range(len(mass)):
        for node in range(len(cut)):
            tail, density = normal_tail(cut[node] - mean[stimulus, node])
            above += mass[stimulus, node] * tail
            fall += mass[stimulus, node] * density * slope[node]
    return above, fall
