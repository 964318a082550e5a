"""Finding the threshold above which a given pooled mass lies, and differentiating through it.

The search is a small array that ``advance`` updates, so that each exact kernel keeps its own loop.
Thresholds are found in ascending order, and each search starts from the last one's final point.
"""

import math

import numpy as np

from bayesconf.kernels.special import helper, in_place, inlined

#: A step this short is taken to first order, which leaves an error below 1e-7.
SHORT_STEP = 6e-4
SMALLEST_MASS = 1e-11
#: A search that is not over after this many of Halley's steps goes on by bisection.
HALLEY_STEPS, MOST_STEPS = 20, 100
_LOW, _HIGH, _LAST_POINT, _LAST_SLOPE, _REACH, _STEPS = range(6)


@helper
def new_search() -> np.ndarray:
    """Return the state of a search that has taken no step."""
    search = np.empty(6)
    search[_LAST_POINT], search[_LAST_SLOPE] = np.inf, 0.0
    _reopen(search)
    return search


@inlined
def _reopen(search: np.ndarray) -> None:
    search[_LOW], search[_HIGH], search[_REACH], search[_STEPS] = -np.inf, np.inf, 2.0, 0.0


@in_place
def advance(
    search: np.ndarray, point: float, mass: float, density: float, wanted: float, cap: float
) -> tuple[float, bool]:
    """Return the step from a point toward the threshold, and whether the search goes on there.

    ``mass`` lies above the point, and falls at the rate ``density``. The steps are Halley's on the
    log odds of ``mass / cap``, which are close to a straight line, kept inside a bracket.
    """
    wanted = min(max(wanted, SMALLEST_MASS), cap - SMALLEST_MASS)
    excess = mass - wanted
    close = abs(excess) < SHORT_STEP * min(density, 1.0)
    if close or abs(excess) < SMALLEST_MASS or search[_HIGH] - search[_LOW] < 1e-10:
        _reopen(search)
        return (excess / density if close else 0.0), False

    search[_LOW if excess > 0 else _HIGH] = point
    search[_STEPS] += 1
    step = math.copysign(search[_REACH], excess)
    if 0 < mass < cap and density > 1e-100 and search[_STEPS] <= HALLEY_STEPS:
        slope = density * cap / (mass * (cap - mass))
        newton = math.log(mass * (cap - wanted) / (wanted * (cap - mass))) / slope
        if point != search[_LAST_POINT] and search[_LAST_SLOPE] > 0:
            curvature = (slope - search[_LAST_SLOPE]) / (point - search[_LAST_POINT])
            newton /= 1 + min(max(0.5 * newton * curvature / slope, -0.3), 0.5)
        search[_LAST_POINT], search[_LAST_SLOPE] = point, slope
        step = math.copysign(min(abs(newton), search[_REACH]), excess)
    if abs(step) == search[_REACH]:
        search[_REACH] *= 2
    if not search[_LOW] < point + step < search[_HIGH]:
        step = 0.5 * (search[_LOW] + search[_HIGH]) - point
    return (step if math.isfinite(step) else 0.0), True


@inlined
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for index in range(left.size):
        total += left[index] * right[index]
    return total


@helper
def by_correctness(values: np.ndarray, choice: int) -> np.ndarray:
    """Lay out values by (target, strength) in one row: where this choice is right, then wrong."""
    n_strengths = values.shape[1]
    row = np.empty(2 * n_strengths)
    for strength in range(n_strengths):
        row[strength], row[n_strengths + strength] = (
            values[choice, strength],
            values[1 - choice, strength],
        )
    return row


@inlined
def store(
    tails: np.ndarray, choice: int, place: int, above: np.ndarray, density: np.ndarray, step: float
) -> None:
    """Write one threshold's row into ``tails``, after the search's last step."""
    n_strengths = tails.shape[1]
    for strength in range(n_strengths):
        wrong = n_strengths + strength
        tails[choice, strength, choice, place] = above[strength] - step * density[strength]
        tails[1 - choice, strength, choice, place] = above[wrong] - step * density[wrong]


@inlined
def at_fixed_threshold(
    cotangent: np.ndarray, weights: np.ndarray, density: np.ndarray, onward: float
) -> float:
    """Differentiate through the search, by the implicit function theorem.

    Returns the cotangent of the pooled mass, and changes ``cotangent`` to the one that applies to
    derivatives taken with the threshold held still. ``onward`` is the threshold's own cotangent.
    """
    share = (dot(cotangent, density) - onward) / max(dot(weights, density), 1e-100)
    for index in range(cotangent.size):
        cotangent[index] -= share * weights[index]
    return share
