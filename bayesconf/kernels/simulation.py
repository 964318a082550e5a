"""Tails by simulation, for any observer: place the signals, and tally the observer's variables.

``points`` has shape (3, 2 × levels, n): for each target and level, the noise in the two signals
and each point's share of that condition's probability.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import njit
from numba.np.unsafe.ndarray import to_fixed_tuple

from bayesconf.kernels.special import kernel

#: Only points in a bin that holds a threshold are sorted. The result does not depend on this.
BINS = 4096
#: Points are spread this much wider than the noise, and weighted back, to resolve rare responses.
WIDENING = 1.3
GOLDEN_SECTION = (math.sqrt(5) - 1) / 2
_as_tuple: Any = to_fixed_tuple


def quasi_random_points(conditions: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a golden-ratio lattice in polar coordinates, shifted at random for each condition.

    On the half-planes and wedges that responses occupy, it beats scrambled Sobol' points.
    """
    index = np.arange(count)
    squared = -2 * np.log((index + 1 - rng.random((conditions, 1))) / count)
    radius = WIDENING * np.sqrt(squared)
    turn = np.exp(2j * np.pi * GOLDEN_SECTION * index) * np.exp(
        2j * np.pi * rng.random((conditions, 1))
    )
    share = np.exp(-0.5 * (WIDENING**2 - 1) * squared)
    return np.stack([radius * turn.real, radius * turn.imag, share / share.sum(1, keepdims=True)])


@kernel
def place_signals(
    signal: np.ndarray, sigma: float, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the two signals at every point, condition after condition."""
    levels, count = signal.size, points.shape[2]
    first, second = np.empty(2 * levels * count), np.empty(2 * levels * count)
    spread = sigma / math.sqrt(2)
    for condition in range(2 * levels):
        one = signal[condition] if condition < levels else 0.0
        two = 0.0 if condition < levels else signal[condition - levels]
        ones, twos = first[condition * count :], second[condition * count :]
        for index in range(count):
            ones[index] = one + spread * points[0, condition, index]
            twos[index] = two + spread * points[1, condition, index]
    return first, second


@kernel
def _cut(
    values: np.ndarray, shares: np.ndarray, starts: np.ndarray, pool: np.ndarray, masses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the thresholds above which the pooled ``masses`` lie, which descend.

    The points of each condition begin at ``starts``. Points that tie at a threshold are split
    alike, as if by a fair draw. Returns each condition's share above each threshold, and for each
    threshold its value and the part of a tie that counts as above it.
    """
    conditions, places, count = pool.size, masses.size, starts[-1]
    low, high = np.inf, -np.inf
    for index in range(count):
        low = values[index] if values[index] < low else low
        high = values[index] if values[index] > high else high
    scale = (BINS - 1) / (high - low)
    bins, heights = np.empty(count, np.uint16), np.zeros(BINS)
    for index in range(count):  # Bin 0 is the highest. An infinite range puts all points there.
        position = (high - values[index]) * scale
        bins[index] = np.uint16(position if 0 <= position < BINS else 0.0)
    for condition in range(conditions):
        for index in range(np.uint64(starts[condition]), np.uint64(starts[condition + 1])):
            heights[bins[index]] += pool[condition] * shares[index]

    # A bin's stretch is the number of thresholds below it, or -1 if one falls inside it.
    stretch, reached, left = np.empty(BINS, np.int64), 0.0, places
    for one in range(BINS):
        stretch[one], height, heights[one] = left, heights[one], reached
        reached += height
        while left > 0 and reached > masses[left - 1]:
            stretch[one], left = -1, left - 1
    between = np.zeros((conditions, places + 1))
    doubtful, owners, found = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for condition in range(conditions):
        for index in range(np.uint64(starts[condition]), np.uint64(starts[condition + 1])):
            if stretch[bins[index]] >= 0:
                between[condition, np.uint64(stretch[bins[index]])] += shares[index]
            else:
                doubtful[found], owners[found], found = index, condition, found + 1

    keys = np.empty(found)
    for index in range(found):
        keys[index] = -values[doubtful[index]]
    order, thresholds = np.argsort(keys), np.full((places, 2), -np.inf)
    begin, current, left = 0, -1, places
    while begin < found:
        if bins[doubtful[order[begin]]] != current:
            current = bins[doubtful[order[begin]]]
            reached = heights[current]
        end, tied = begin, 0.0
        while end < found and (end == begin or keys[order[end]] == keys[order[begin]]):
            tied += pool[owners[order[end]]] * shares[doubtful[order[end]]]
            end += 1
        done = 0.0
        while done < 1:
            inside = left > 0 and reached + tied > masses[left - 1]
            part = min(max((masses[left - 1] - reached) / tied, done), 1.0) if inside else 1.0
            for one in order[begin:end]:
                between[owners[one], left] += (part - done) * shares[doubtful[one]]
            if inside:
                left -= 1
                thresholds[left, 0], thresholds[left, 1] = -keys[order[begin]], part
            done = part
        begin, reached = end, reached + tied

    for condition in range(conditions):
        for place in range(places - 1, -1, -1):
            between[condition, place] += between[condition, place + 1]
    return between[:, 1:], thresholds


@kernel
def tally(
    variables: np.ndarray, points: np.ndarray, weights: np.ndarray, masses: np.ndarray
) -> np.ndarray:
    """Return the tails, given the decision variable and the confidence in each choice by point."""
    levels, count, places = weights.shape[1], points.shape[2], masses.shape[1]
    shares, pool, decision = points[2].ravel(), weights.ravel(), variables[0]
    starts = np.empty(2 * levels + 1, np.int64)
    for condition in range(starts.size):
        starts[condition] = condition * count
    second, threshold = _cut(decision, shares, starts, pool, masses[1, :1])
    edge, tie = threshold[0, 0], threshold[0, 1]
    tails = np.empty((2, levels, 2, places))
    values, kept = np.empty(shares.size + 1), np.empty(shares.size + 1)
    for choice in range(2):
        confidence, filled = variables[1 + choice], np.uint64(0)
        for condition in range(2 * levels):
            for index in range(np.uint64(condition * count), np.uint64((condition + 1) * count)):
                part = (decision[index] > edge) + tie * (decision[index] == edge)
                part = part if choice else 1 - part
                values[filled], kept[filled] = confidence[index], part * shares[index]
                filled += np.uint64(part > 0)
            starts[condition + 1] = filled
        above, _ = _cut(values, kept, starts, pool, masses[choice, 1:])
        for condition in range(2 * levels):
            row = tails[condition // levels, condition % levels, choice]
            row[0] = second[condition, 0] if choice else 1 - second[condition, 0]
            for place in range(1, places):
                row[place] = above[condition, place - 1]
    return tails


@cache
def simulator(variables: Any) -> Any:
    """Return the kernel that gives the tails of the observer with this ``variables`` kernel."""

    @njit
    def simulated_tails(
        signal: np.ndarray,
        weights: np.ndarray,
        masses: np.ndarray,
        own: np.ndarray,
        points: np.ndarray,
    ) -> np.ndarray:
        first, second = place_signals(signal, own[0], points)
        return tally(variables(first, second, signal, weights, own), points, weights, masses)

    return simulated_tails


def variables_kernel(
    decision: Callable, confidence: Callable, for_decision: list[int], for_confidence: list[int]
) -> Any:
    """Compile a ``variables`` kernel from two functions of scalar signals.

    The lists pick each function's further arguments from ``own``, with the choice appended to it.
    """
    decide, rate = (
        njit(getattr(function, "py_func", function), error_model="numpy")
        for function in (decision, confidence)
    )
    deciding, rating = np.array(for_decision, np.int64), np.array(for_confidence, np.int64)
    decision_count, confidence_count = len(for_decision), len(for_confidence)

    @njit
    def variables(
        first: np.ndarray,
        second: np.ndarray,
        signal: np.ndarray,
        weights: np.ndarray,
        own: np.ndarray,
    ) -> np.ndarray:
        extra = _as_tuple(_pick(own, 0.0, deciding), decision_count)
        if_first = _as_tuple(_pick(own, 1.0, rating), confidence_count)
        if_second = _as_tuple(_pick(own, 2.0, rating), confidence_count)
        values = np.empty((3, first.size))
        for index in range(first.size):
            values[0, index] = decide(first[index], second[index], *extra)
            values[1, index] = rate(first[index], second[index], *if_first)
            values[2, index] = rate(second[index], first[index], *if_second)
        return values

    return variables


@kernel
def _pick(own: np.ndarray, choice: float, places: np.ndarray) -> np.ndarray:
    picked = np.empty(places.size)
    for index, place in enumerate(places):
        picked[index] = own[place] if place < own.size else choice
    return picked
