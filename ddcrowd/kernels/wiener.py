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
from numpy import ndarray

from ddcrowd.kernels import inlined, kernel
from ddcrowd.kernels.elementary import LIMIT, exp, log

# The short-time and the long-time series are both 1 - 3r + 5r³ - 7r⁶ + ..., and meet here with
# r = exp(-2π), so three terms of the nearer one are exact to double precision.
CROSSOVER = 2 / math.pi
# Any earlier time, including a negative one, has no density to speak of.
SHORTEST = 1e-30
# Votes are taken in groups of at most this many rows, which fit in the processor's cache. One
# vote has a row for each class, so this must exceed the limit on classes.
ROOM = 264


@inlined
def _driftless(u: float) -> tuple[float, float, float]:
    """Return the density at one boundary as factor × exp(exponent), and its log's slope."""
    early, rate = u < CROSSOVER, 1 / u
    r = exp(-4 * rate if early else -(math.pi**2) * u)
    d_log_r = 4 * rate * rate if early else -(math.pi**2)
    factor = rate * math.sqrt(rate * (0.5 / math.pi)) if early else math.pi / 4
    exponent = -rate / 2 if early else -(math.pi**2) / 8 * u
    slope = rate * (rate - 3) / 2 if early else -(math.pi**2) / 8
    series = 1 - r * (3 - 5 * r * r)
    return factor * series, exponent, slope + r * (15 * r * r - 3) * d_log_r / series


@inlined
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


@kernel
def _densities(u: ndarray, a: ndarray, spread: ndarray, out: ndarray, count: int) -> None:
    """Fill seven runs of ``out``, in a loop simple enough to be vectorised.

    They hold the density of ``u`` given the answer, and log P(answer); the derivatives of the
    joint log density in ``u``, ``a`` and ``spread``; and those of log P(answer) in the last two.
    """
    for j in range(count):
        factor, exponent, d_u, d_a, d_spread = passage(max(u[j], SHORTEST), a[j], spread[j])
        # S(2a), averaged over the drift's spread by the usual probit approximation.
        flatten = 1 / math.sqrt(1 + math.pi / 2 * spread[j])
        against = exp(-2 * a[j] * flatten)
        slope = 2 * flatten * against / (1 + against)
        out[j] = factor * exp(exponent) * (1 + against) if exponent > -LIMIT else 0.0
        out[ROOM + j] = -log(1 + against)
        out[2 * ROOM + j], out[3 * ROOM + j], out[4 * ROOM + j] = d_u, d_a, d_spread
        out[5 * ROOM + j], out[6 * ROOM + j] = slope, -slope * a[j] * flatten**2 * (math.pi / 4)


@kernel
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
    u, a, spread, out = np.empty(ROOM), np.empty(ROOM), np.empty(ROOM), np.empty(7 * ROOM)
    density, log_answer, d_u, d_a, d_spread, answer_d_a, answer_d_spread = out.reshape(7, ROOM)
    first = last = 0
    while last < start.size - 1:
        first, base = last, start[last]
        while last < start.size - 1 and start[last + 1] - base <= ROOM:
            last += 1
        for j in range(base, start[last]):
            w, k = worker[j], true_class[j]
            u[j - base] = variance[w, k] * (rows[j, 0] - non_decision[w])
            a[j - base] = rows[j, 1] * (logit[w, k] / 2 + coupling * rows[j, 4])
            spread[j - base] = coupling**2 * rows[j, 5]
        _densities(u, a, spread, out, start[last] - base)

        for v in range(first, last):
            w, weight, stray_density = worker[start[v]], rows[start[v], 2], rows[start[v], 6]
            decision = 0.0
            for j in range(start[v], start[v + 1]):
                decision += rows[j, 3] * variance[w, true_class[j]] * density[j - base]
                total += weight * rows[j, 3] * log_answer[j - base]
            mixture = (1 - outliers[w]) * decision + outliers[w] * stray_density
            total += weight * math.log(mixture)
            d_outliers[w] += weight * (stray_density - decision) / mixture
            for j in range(start[v], start[v + 1]):
                c, k = j - base, true_class[j]
                share = weight * rows[j, 3] * (1 - outliers[w]) * density[c] / mixture
                decided = share * variance[w, k]
                rest = weight * rows[j, 3] - decided
                by_a = (decided * d_a[c] + rest * answer_d_a[c]) * rows[j, 1]
                by_spread = decided * d_spread[c] + rest * answer_d_spread[c]
                d_logit[w, k] += by_a / 2
                d_variance[w, k] += share * (1 + d_u[c] * u[c])
                d_non_decision[w] -= decided * d_u[c] * variance[w, k]
                d_coupling += by_a * rows[j, 4] + by_spread * 2 * coupling * rows[j, 5]
    return total, d_logit, d_variance, d_non_decision, d_outliers, d_coupling


@kernel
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
