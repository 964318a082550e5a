"""The likelihood of timed votes, and exact draws of their times.

Times and drifts are in the standard units of `bayesconf._shared.diffusion.density`.
"""

import math

import numpy as np
from numpy import ndarray
from scipy.special import expit

from bayesconf._shared.diffusion.density import driftless, passage
from ddcrowd.kernels import helper, kernel
from ddcrowd.kernels.elementary import LIMIT, exp, log

# Any earlier time, including a negative one, has no density to speak of.
SHORTEST = 1e-30
# Votes are taken in runs of at most this many rows, which fit in the processor's cache. One
# vote has a row for each class, so this must exceed the limit on classes.
ROOM = 264
# Where each quantity has its run in the scratch array. With fixed places in one array the compiler
# can see that they do not overlap, and vectorise. The last six are by vote, and the others by row.
(U, A, SPREAD, DENSITY, ANSWER, D_U, D_A, D_SPREAD, ANSWER_D_A, ANSWER_D_SPREAD) = range(
    0, 10 * ROOM, ROOM
)
(DECISION, ANSWERS, OUTLIERS, STRAY, SHARE, TOTAL) = range(10 * ROOM, 16 * ROOM, ROOM)
# By row again: the log of what a density lacks because exp has a limit.
BEYOND = 16 * ROOM


@kernel
def time_density(
    processes: ndarray,
    process: ndarray,
    start: ndarray,
    rows: ndarray,
    time: ndarray,
    stray: ndarray,
) -> tuple[ndarray, ndarray]:
    """Return each vote's log density, and by row its derivatives in that row's process.

    A vote has one row for each class that its task may have, with that class's probability p
    given all the votes. The answer has already moved p, so it adds Σ p log P(answer | class).
    The time has not, and adds log Σ p f(time | answer, class).

    No loop is over one vote's rows, since their number would be a branch that cannot be predicted.

    Parameters
    ----------
    processes : (process, 5)
        2μ/σ² on a typical task; σ²; the non-decision time; the share of outliers; and the
        *coupling*, which multiplies what a task adds to the drift.
    process : (row,)
    start : (vote + 1,)
        The rows of vote ``v`` are ``start[v]:start[v + 1]``.
    rows : (row, 4)
        The boundary that the drift is toward, +1 or -1; p; and the mean and variance of what the
        task adds to μ/σ².
    time, stray : (vote,)
        The time, which is negative at the lower boundary, and its density if it is an outlier.
    """
    log_density, slopes = np.empty(time.size), np.empty((process.size, 5))
    x, vote, last = np.empty(17 * ROOM), np.empty(ROOM, np.uint64), 0
    while last < time.size:
        first, base = last, start[last]
        while last < time.size and start[last + 1] - base <= ROOM:
            last += 1
        n_votes, n_rows = last - first, start[last] - base

        v = 0  # Each row's process, in standard units.
        for c in range(n_rows):
            j = np.uint64(base + c)
            v += base + c == start[first + v + 1]
            own, t = np.uint64(process[j]), time[np.uint64(first + v)]
            side, coupling = math.copysign(1.0, t) * rows[j, 0], processes[own, 4]
            x[U + c] = processes[own, 1] * (abs(t) - processes[own, 2])
            x[A + c] = side * (processes[own, 0] / 2 + coupling * rows[j, 2])
            x[SPREAD + c] = coupling**2 * rows[j, 3]
            vote[c], x[DECISION + v], x[ANSWERS + v], slopes[j, 0] = v, 0.0, 0.0, side
            x[OUTLIERS + v], x[STRAY + v] = processes[own, 3], stray[np.uint64(first + v)]

        _densities(x, n_rows)

        for c in range(n_rows):  # Each vote's density if it is a decision, Σ p σ² f(u).
            j = np.uint64(base + c)
            x[DENSITY + c] *= rows[j, 1] * processes[np.uint64(process[j]), 1]
            # Without outliers a possible time keeps its logarithm, however unlikely it is.
            exact = x[np.uint64(OUTLIERS) + vote[c]] == 0 and x[U + c] > 0
            x[DENSITY + c] *= exact or x[BEYOND + c] >= 0
            x[np.uint64(DECISION) + vote[c]] += x[DENSITY + c]
            x[np.uint64(ANSWERS) + vote[c]] += rows[j, 1] * (x[ANSWER + c] + exact * x[BEYOND + c])
        for v in range(n_votes):  # Its mixture with outliers.
            mixture = (1 - x[OUTLIERS + v]) * x[DECISION + v] + x[OUTLIERS + v] * x[STRAY + v]
            x[TOTAL + v] = x[ANSWERS + v] + log(mixture) if mixture > 0 else -np.inf
            inverse = 1 / mixture if mixture > 0 else 0.0
            x[SHARE + v] = (1 - x[OUTLIERS + v]) * inverse
            x[STRAY + v] = (x[STRAY + v] - x[DECISION + v]) * inverse
        for v in range(n_votes):
            log_density[np.uint64(first + v)] = x[TOTAL + v]

        for c in range(n_rows):
            j = np.uint64(base + c)
            variance, coupling = (
                processes[np.uint64(process[j]), 1],
                processes[np.uint64(process[j]), 4],
            )
            # The weights of the joint log density, and of log P(answer), in the derivative.
            decided = x[np.uint64(SHARE) + vote[c]] * x[DENSITY + c]
            rest = rows[j, 1] - decided
            by_a = (decided * x[D_A + c] + rest * x[ANSWER_D_A + c]) * slopes[j, 0]
            by_spread = decided * x[D_SPREAD + c] + rest * x[ANSWER_D_SPREAD + c]
            slopes[j, 0] = by_a / 2
            slopes[j, 1] = decided * (1 + x[D_U + c] * x[U + c]) / variance
            slopes[j, 2] = -decided * x[D_U + c] * variance
            slopes[j, 3] = rows[j, 1] * x[np.uint64(STRAY) + vote[c]]
            slopes[j, 4] = by_a * rows[j, 2] + by_spread * 2 * coupling * rows[j, 3]
    return log_density, slopes


@helper
def _densities(x: ndarray, count: int) -> None:
    """Fill in the density of ``u`` given the answer, log P(answer), and their derivatives.

    The first three derivatives are those of the joint log density of time and answer.
    """
    for c in range(count):
        a, spread = x[A + c], x[SPREAD + c]
        factor, exponent, d_u, d_a, d_spread = passage(max(x[U + c], SHORTEST), a, spread)
        # S(2a), averaged over the drift's spread by the usual probit approximation.
        flatten = 1 / math.sqrt(1 + math.pi / 2 * spread)
        small = exp(-2 * abs(a) * flatten)
        slope = 2 * flatten * (small if a > 0 else 1.0) / (1 + small)
        x[ANSWER + c] = min(2 * a * flatten, 0.0) - log(1 + small)
        x[DENSITY + c] = factor * exp(exponent - x[ANSWER + c])
        x[BEYOND + c] = min(exponent - x[ANSWER + c] + LIMIT, 0.0)
        x[D_U + c], x[D_A + c], x[D_SPREAD + c] = d_u, d_a, d_spread
        x[ANSWER_D_A + c], x[ANSWER_D_SPREAD + c] = slope, -slope * a * flatten**2 * (math.pi / 4)


def decide(drift: ndarray, diffusion: ndarray, rng: np.random.Generator) -> tuple[ndarray, ndarray]:
    """Return whether each process ends at the upper boundary, and when, drawn exactly."""
    standard = drift / diffusion**2
    return rng.random(drift.size) < expit(2 * standard), sample_times(standard, rng) / diffusion**2


@kernel
def sample_times(drift: ndarray, rng: np.random.Generator) -> ndarray:
    """Draw one exact passage time for each standard drift."""
    times = np.zeros(drift.size)
    for i in range(drift.size):
        while not times[i]:
            times[i] = _attempt(drift[i], rng.standard_normal(), rng.random(), rng.random())
    return times


@kernel
def draw_times(
    processes: ndarray,
    process: ndarray,
    start: ndarray,
    rows: ndarray,
    stray: ndarray,
    normal: ndarray,
    uniform: ndarray,
) -> ndarray:
    """Draw the signed times that `time_density` scores. ``stray`` is each one's as an outlier.

    The last two are random numbers: (vote, 1 + attempts) and (vote, 3 + 2 × attempts).
    If every attempt at a time is rejected, the last is kept.
    """
    times, last = np.empty(stray.size), normal.shape[1] - 1
    for v in range(times.size):
        j, chance = start[v], uniform[v, 0]
        while j < start[v + 1] - 1 and chance > rows[j, 1]:
            j, chance = j + 1, chance - rows[j, 1]
        logit, variance, non_decision, outliers, coupling = processes[process[j]]
        a = rows[j, 0] * (
            logit / 2 + coupling * (rows[j, 2] + math.sqrt(rows[j, 3]) * normal[v, 0])
        )
        u, k = 0.0, 0
        while not u and k < last:
            k += 1
            u = _attempt(a, normal[v, k], uniform[v, 2 * k + 1], uniform[v, 2 * k + 2] * (k < last))
        time = stray[v] if uniform[v, 1] < outliers else max(non_decision + u / variance, SHORTEST)
        times[v] = time if uniform[v, 2] * (1 + math.exp(-2 * a)) < 1 else -time
    return times


@helper
def _attempt(drift: float, normal: float, root: float, keep: float) -> float:
    """Return a passage time, or 0 if this attempt is rejected, as at most half are.

    The time does not depend on which boundary is reached. So draw the time at which a process
    with one boundary reaches it, an inverse Gaussian, and keep it with the probability that the
    path never touched the other.
    """
    a, half = abs(drift), normal**2 / 2
    u = 1 / (a + half + math.sqrt(half * (2 * a + half)))
    if root * (1 + a * u) > 1:
        u = 1 / (a * a * u)
    factor, exponent, _ = driftless(u, 1.0)
    untouched = factor * math.sqrt(2 * math.pi * u**3) * math.exp(exponent + 0.5 / u)
    return u if keep <= untouched else 0.0
