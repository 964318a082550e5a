"""Weighted quantiles of simulated values, and each stimulus's share above them.

A point's *mass* is its share of its stimulus, times that stimulus's weight. The threshold for a
wanted mass is the value t, with a part of the points that tie with it, for which

    (mass above t) + part × (mass at t) = wanted.

Nothing is sorted. A histogram finds the bin that holds t, and only that bin's points are compared.
"""

import numpy as np

from bayesconf.kernels.special import in_place, kernel, strict

#: The result does not depend on this.
BINS = 1024


@kernel
def cut(
    values: np.ndarray,
    shares: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    wanted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the shares above, by stimulus and threshold, and each threshold's value and part.

    The points of each stimulus stop at its entry of ``ends``.
    """
    before, first, following = _histogram(values, shares, ends)
    above = np.empty((ends.size, wanted.size))
    thresholds, parts = np.empty(wanted.size), np.empty(wanted.size)
    candidates, masses = np.empty(values.size), np.empty(values.size)
    for place in range(wanted.size):
        home, rest = _find_bin(before, weights, wanted[place])
        count = 0
        for stimulus in range(ends.size):
            point = first[stimulus, home]
            while point >= 0:
                candidates[count], masses[count] = values[point], weights[stimulus] * shares[point]
                count, point = count + 1, following[point]
        threshold, part = _select(candidates, masses, count, rest)
        for stimulus in range(ends.size):
            point, share = first[stimulus, home], before[stimulus, home]
            while point >= 0:
                counted = (values[point] > threshold) + part * (values[point] == threshold)
                share, point = share + counted * shares[point], following[point]
            above[stimulus, place] = share
        thresholds[place], parts[place] = threshold, part
    return above, thresholds, parts


@strict
def _histogram(
    values: np.ndarray, shares: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put the points in bins, of which 0 is the highest. An infinite range puts them all there.

    Returns, by stimulus and bin, the share in the bins ``before`` it, and its ``first`` point.
    The others come by way of each point's ``following`` one, until that is −1.
    """
    low, high = _range(values)
    scale, bins = (BINS - 1) / (high - low), np.empty(values.size, np.uint32)
    for point in range(values.size):
        position = (high - values[point]) * scale
        bins[point] = np.int32(position if 0 <= position < BINS else 0.0)
    before, first = np.empty((ends.size, BINS + 1)), np.empty((ends.size, BINS + 1), np.int32)
    following = np.empty(values.size, np.int32)
    for stimulus in range(ends.size):
        sums, heads = before[stimulus], first[stimulus]
        for one in range(BINS + 1):
            sums[one], heads[one] = 0.0, -1
        start = ends[stimulus - 1] if stimulus else 0
        for point in range(np.uint64(start), np.uint64(ends[stimulus])):
            one = bins[point]
            sums[one] += shares[point]
            following[point], heads[one] = heads[one], point
        total = 0.0
        for one in range(BINS + 1):
            sums[one], total = total, total + sums[one]
    return before, first, following


@in_place
def _range(values: np.ndarray) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for point in range(values.size):
        low = values[point] if values[point] < low else low
        high = values[point] if values[point] > high else high
    return low, high


@in_place
def _find_bin(before: np.ndarray, weights: np.ndarray, wanted: float) -> tuple[int, float]:
    """Return the last bin with at most the wanted mass before it, and what is wanted of it."""
    low, high, reached = 0, BINS + 1, 0.0
    while high - low > 1:
        middle, mass = (low + high) // 2, 0.0
        for stimulus in range(weights.size):
            mass += weights[stimulus] * before[stimulus, middle]
        if mass <= wanted:
            low, reached = middle, mass
        else:
            high = middle
    return low, wanted - reached


@in_place
def _select(
    values: np.ndarray, masses: np.ndarray, count: int, wanted: float
) -> tuple[float, float]:
    """Return the threshold and its part among the first ``count`` points, which it overwrites.

    This is Hoare's selection: try one value, and go on among those on the threshold's side of it.
    """
    pivot = -np.inf
    while count > 0:
        pivot, higher, tied = values[count // 2], 0.0, 0.0
        for point in range(count):
            higher += masses[point] * (values[point] > pivot)
            tied += masses[point] * (values[point] == pivot)
        if higher <= wanted < higher + tied:
            return pivot, (wanted - higher) / tied
        upward, kept = wanted < higher, 0
        for point in range(count):
            value = values[point]
            values[kept], masses[kept] = value, masses[point]
            kept += value > pivot if upward else value < pivot
        count, wanted = kept, wanted if upward else wanted - higher - tied
    return pivot, 1.0  # More is wanted than there is, by rounding.
