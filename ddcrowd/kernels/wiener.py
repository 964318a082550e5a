"""First passage of a Wiener process from 0 through the boundaries at ±1.

A process with drift μ and diffusion σ is, on the clock ``u = σ² t``, one with unit noise and
drift ``a = μ / σ²``. Everything here is in those standard units.

References
----------
Navarro and Fuss (2009), Fast and accurate calculations for first-passage times in Wiener
diffusion models. Journal of Mathematical Psychology 53, 222-230.
"""

import math

import numpy as np
from numba import njit
from numpy import ndarray

# The short-time and the long-time series are both 1 - 3r + 5r³ - 7r⁶ + ..., and meet here with
# r = exp(-2π), so three terms of the nearer one are exact to double precision.
CROSSOVER = 2 / math.pi
# Below this the density is zero to any precision, and its factors would overflow.
SHORTEST = 1e-100


@njit(cache=True, inline="always", error_model="numpy")
def _driftless(u: float) -> tuple[float, float, float]:
    """Return the density at one boundary as factor × exp(exponent), and its log's slope."""
    if u < CROSSOVER:
        rate = 1 / u
        r, d_log_r = math.exp(-4 * rate), 4 * rate * rate
        factor, exponent = rate * math.sqrt(rate / (2 * math.pi)), -rate / 2
        slope = rate * (rate - 3) / 2
    else:
        r, d_log_r = math.exp(-(math.pi**2) * u), -(math.pi**2)
        factor, exponent = math.pi / 4, -(math.pi**2) * u / 8
        slope = -(math.pi**2) / 8
    series = 1 - 3 * r + 5 * r**3
    return factor * series, exponent, slope + (15 * r**3 - 3 * r) * d_log_r / series


@njit(cache=True, inline="always", error_model="numpy")
def passage(u: float, a: float, variance: float) -> tuple[float, float, float, float, float]:
    """Return the density of leaving through +1 at time ``u``, for a drift of N(a, variance).

    The density is ``factor * exp(exponent)``, which keeps its logarithm finite at very short
    and very long times. Returns those two, then the logarithm's derivative in each argument.
    For the boundary at -1, negate ``a``.
    """
    factor, exponent, d_u = _driftless(u)
    shrink = 1 / (1 + variance * u)
    seen = (a + variance) * shrink
    exponent += (variance + 2 * a - a * a * u) * shrink / 2
    d_u -= (seen * seen + variance * shrink) / 2
    d_a = (1 - a * u) * shrink
    return factor * math.sqrt(shrink), exponent, d_u, d_a, (d_a * d_a - u * shrink) / 2


@njit(cache=True, error_model="numpy", fastmath={"contract", "arcp"})
def time_likelihood(
    logit: ndarray,
    variance: ndarray,
    non_decision: ndarray,
    outliers: ndarray,
    coupling: float,
    start: ndarray,
    worker: ndarray,
    true_class: ndarray,
    rows: ndarray,
) -> tuple[float, ndarray, ndarray, ndarray, ndarray, float]:
    """Return the log likelihood of answers and times, and its first five gradients.

    A vote has one row for each class that its task may have, with that class's probability p
    given all the votes. The answer has already moved p, so it adds Σ p log P(answer | class).
    The time has not, and adds log Σ p f(time | answer, class).

    Parameters
    ----------
    logit, variance : (worker, class)
        2μ/σ² on a typical item, and σ².
    non_decision, outliers : (worker,)
        Time spent outside the decision, and the share of times that are not decision times.
    coupling : float
        Multiplies what the items add to the drift.
    start : (vote + 1,)
        The rows of vote ``v`` are ``start[v]:start[v + 1]``.
    worker, true_class : (row,)
        Whose vote it is, and the class that the row supposes.
    rows : (row, 7)
        Time; +1 if right and -1 if wrong; the vote's weight; p; the mean and variance of what
        the item adds to μ/σ²; the density of the time if it is an outlier.
    """
    d_logit, d_variance = np.zeros(logit.shape), np.zeros(logit.shape)
    d_non_decision, d_outliers = np.zeros(outliers.size), np.zeros(outliers.size)
    total = d_coupling = 0.0
    kept = np.empty((logit.shape[1], 6))
    for v in range(start.size - 1):
        first, count = start[v], start[v + 1] - start[v]
        w, weight = worker[first], rows[first, 2]
        time, stray, stray_density = rows[first, 0] - non_decision[w], outliers[w], rows[first, 6]
        mixture, log_answer = stray * stray_density, 0.0
        for c in range(count):
            j = first + c
            clock, spread = variance[w, true_class[j]], coupling**2 * rows[j, 5]
            a = rows[j, 1] * (logit[w, true_class[j]] / 2 + coupling * rows[j, 4])
            # S(2a), averaged over the drift's spread by the usual probit approximation.
            flatten = 1 / math.sqrt(1 + math.pi / 2 * spread)
            inverse = 1 + math.exp(min(-2 * a * flatten, 200.0))
            density = d_u = d_a = d_spread = 0.0
            if clock * time > SHORTEST:
                factor, exponent, d_u, d_a, d_spread = passage(clock * time, a, spread)
                density = rows[j, 3] * clock * factor * math.exp(exponent) * inverse
            mixture += (1 - stray) * density
            log_answer -= rows[j, 3] * math.log(inverse)
            answer_d_a = 2 * flatten * (1 - 1 / inverse)
            kept[c, 0], kept[c, 1], kept[c, 2], kept[c, 3] = density, d_u, d_a, d_spread
            kept[c, 4], kept[c, 5] = answer_d_a, -answer_d_a * a * flatten**2 * math.pi / 4
        total += weight * (log_answer + math.log(mixture))

        d_outliers[w] += weight * stray_density / mixture
        for c in range(count):
            j, k = first + c, true_class[first + c]
            share = weight * kept[c, 0] / mixture
            decided = (1 - stray) * share
            rest = weight * rows[j, 3] - decided
            d_a = (decided * kept[c, 2] + rest * kept[c, 4]) * rows[j, 1]
            d_spread = decided * kept[c, 3] + rest * kept[c, 5]
            d_logit[w, k] += d_a / 2
            d_variance[w, k] += decided * (1 / variance[w, k] + kept[c, 1] * time)
            d_non_decision[w] -= decided * kept[c, 1] * variance[w, k]
            d_outliers[w] -= share
            d_coupling += d_a * rows[j, 4] + d_spread * 2 * coupling * rows[j, 5]
    return total, d_logit, d_variance, d_non_decision, d_outliers, d_coupling


@njit(cache=True, error_model="numpy")
def sample_times(drift: ndarray, rng: np.random.Generator) -> ndarray:
    """Draw one exact passage time for each standard drift.

    The time does not depend on which boundary is reached. So draw the time at which a process
    with one boundary reaches it, an inverse Gaussian, and keep it with the probability that the
    path never touched the other. At least half are kept.
    """
    times = np.empty(drift.size)
    for i in range(drift.size):
        a = abs(drift[i])
        while True:
            half = rng.standard_normal() ** 2 / 2
            u = 1 / (a + half + math.sqrt(half * (2 * a + half)))
            if rng.random() * (1 + a * u) > 1:
                u = 1 / (a * a * u)
            factor, exponent, _ = _driftless(u)
            if rng.random() < factor * math.sqrt(2 * math.pi * u**3) * math.exp(exponent + 0.5 / u):
                break
        times[i] = u
    return times
