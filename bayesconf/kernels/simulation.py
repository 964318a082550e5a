"""Tails by simulation, for any observer: place the signals, and tally the observer's variables.

``points`` has shape (3 + noises, 2 × levels, n): for each target and level, each point's share of
that condition's probability, the noise in the two signals, and the observer's further noises.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numba import njit
from numba.np.unsafe.ndarray import to_fixed_tuple
from scipy.special import ndtri
from scipy.stats import qmc

from bayesconf.kernels.special import kernel

#: Only points in a bin that holds a threshold are sorted. The result does not depend on this.
BINS = 4096
#: Points are spread this much wider than the noise, and weighted back, to resolve rare responses.
WIDENING = 1.3
#: The same for Sobol' points, whose further dimensions would make such weights too uneven.
SOBOL_WIDENING, BITS = 1.2, 30
GOLDEN_SECTION = (math.sqrt(5) - 1) / 2
#: What a user's function can ask for besides ``own`` and the noises, in the order of ``_known``.
SEEN = ("target", "strength", "signal", "choice", "criterion")
_as_tuple: Any = to_fixed_tuple


def quasi_random_points(
    conditions: int, count: int, noises: int, rng: np.random.Generator
) -> np.ndarray:
    """Return ``points`` that are even, and shifted at random for each condition."""
    if noises:
        return _sobol_points(conditions, count, noises, rng)
    # A golden-ratio lattice in polar coordinates. On the half-planes and wedges that responses
    # occupy, it beats Sobol' points.
    index = np.arange(count)
    squared = -2 * np.log((index + 1 - rng.random((conditions, 1))) / count)
    radius = WIDENING * np.sqrt(squared)
    turn = np.exp(2j * np.pi * GOLDEN_SECTION * index) * np.exp(
        2j * np.pi * rng.random((conditions, 1))
    )
    share = np.exp(-0.5 * (WIDENING**2 - 1) * squared)
    share /= share.sum(axis=1, keepdims=True)
    return np.stack([share, radius * turn.real, radius * turn.imag])


def _sobol_points(conditions: int, count: int, noises: int, rng: np.random.Generator) -> np.ndarray:
    shift = rng.integers(2**BITS, size=(2 + noises, conditions, 1))
    normal = ndtri(((sobol(2 + noises, count).T[:, None] ^ shift) + 0.5) / 2**BITS)
    share = np.exp(-0.5 * (SOBOL_WIDENING**2 - 1) * (normal**2).sum(axis=0))
    # The first two coordinates are the most even: they go to the difference and the first noise.
    difference, noise, total, *others = SOBOL_WIDENING * normal
    signals = (total - difference) / math.sqrt(2), (total + difference) / math.sqrt(2)
    return np.stack([share / share.sum(axis=1, keepdims=True), *signals, noise, *others])


@lru_cache(maxsize=16)
def sobol(size: int, count: int) -> np.ndarray:
    """Return the first points of one scrambled Sobol' sequence, as integers of ``BITS`` bits."""
    points = qmc.Sobol(size, bits=BITS, rng=0).random_base2((count - 1).bit_length())
    return (points[:count] * 2**BITS).astype(np.int64)


@kernel
def list_stimuli(strengths: np.ndarray, signal: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the ``stimuli`` of a variables kernel."""
    stimuli = np.empty((weights.size, 4))
    for condition in range(weights.size):
        target, level = divmod(condition, signal.size)
        stimuli[condition, 0], stimuli[condition, 1] = target + 1, strengths[level]
        stimuli[condition, 2], stimuli[condition, 3] = signal[level], weights[target, level]
    return stimuli


@kernel
def sense(stimuli: np.ndarray, sigma: float, points: np.ndarray) -> np.ndarray:
    """Return the two signals and the further noises at every point, condition after condition."""
    count = points.shape[2]
    sensed = np.empty((len(points) - 1, len(stimuli) * count))
    for row in range(len(sensed)):
        spread = sigma / math.sqrt(2) if row < 2 else 1.0
        for condition in range(len(stimuli)):
            mean = stimuli[condition, 2] if stimuli[condition, 0] == row + 1 else 0.0
            block, noise = sensed[row, condition * count :], points[row + 1, condition]
            for index in range(count):
                block[index] = mean + spread * noise[index]
    return sensed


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
def decide(
    decision: np.ndarray, points: np.ndarray, weights: np.ndarray, masses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return what ``_cut`` does for the criterion."""
    starts = np.empty(weights.size + 1, np.int64)
    for condition in range(starts.size):
        starts[condition] = condition * points.shape[2]
    return _cut(decision, points[0].ravel(), starts, weights.ravel(), masses[1, :1])


@kernel
def tally(
    variables: np.ndarray, points: np.ndarray, weights: np.ndarray, masses: np.ndarray
) -> np.ndarray:
    """Return the tails, given the decision variable and the confidence in each choice by point."""
    levels, count, places = weights.shape[1], points.shape[2], masses.shape[1]
    shares, pool, decision = points[0].ravel(), weights.ravel(), variables[0]
    second, threshold = decide(decision, points, weights, masses)
    edge, tie, starts = threshold[0, 0], threshold[0, 1], np.zeros(2 * levels + 1, np.int64)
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
def simulator(variables: Any, sees_criterion: bool) -> Any:
    """Return the kernel that gives the tails of the observer with this ``variables`` kernel."""

    @njit
    def simulated_tails(
        strengths: np.ndarray,
        signal: np.ndarray,
        weights: np.ndarray,
        masses: np.ndarray,
        own: np.ndarray,
        points: np.ndarray,
    ) -> np.ndarray:
        stimuli = list_stimuli(strengths, signal, weights)
        sensed = sense(stimuli, own[0], points)
        values = variables(sensed, stimuli, own, 0.0)
        if sees_criterion:
            criterion = decide(values[0], points, weights, masses)[1][0, 0]
            values = variables(sensed, stimuli, own, criterion)
        return tally(values, points, weights, masses)

    return simulated_tails


def variables_kernel(
    decision: Callable, confidence: Callable, for_decision: list[int], for_confidence: list[int]
) -> Any:
    """Compile a ``variables`` kernel from two functions of scalar signals.

    The lists pick each function's further arguments from ``SEEN`` and ``own``, joined in that
    order. The further noises are −1, −2 and so on.
    """
    choose, rate = _at_points(decision, for_decision), _at_points(confidence, for_confidence)

    @njit
    def variables(
        sensed: np.ndarray, stimuli: np.ndarray, own: np.ndarray, criterion: float
    ) -> np.ndarray:
        values, first, second = np.empty((3, sensed.shape[1])), sensed[0], sensed[1]
        if_first, if_second = (
            _known(stimuli, 1.0, criterion, own),
            _known(stimuli, 2.0, criterion, own),
        )
        choose(first, second, sensed, if_first, values[0])
        rate(first, second, sensed, if_first, values[1])
        rate(second, first, sensed, if_second, values[2])
        return values

    return variables


def _at_points(function: Callable, arguments: list[int]) -> Any:
    """Compile the loop that fills in a function's value at every point."""
    scalar = njit(getattr(function, "py_func", function), error_model="numpy")
    places, size = np.array(arguments, np.int64), len(arguments)

    @njit
    def fill(
        one: np.ndarray, two: np.ndarray, sensed: np.ndarray, known: np.ndarray, values: np.ndarray
    ) -> None:
        picked, count = np.empty(size), values.size // len(known)
        for condition in range(len(known)):
            for index in range(np.uint64(condition * count), np.uint64((condition + 1) * count)):
                for slot in range(size):
                    place = places[slot]
                    picked[slot] = (
                        sensed[1 - place, index] if place < 0 else known[condition, place]
                    )
                values[index] = scalar(one[index], two[index], *_as_tuple(picked, size))

    return fill


@kernel
def _known(stimuli: np.ndarray, choice: float, criterion: float, own: np.ndarray) -> np.ndarray:
    """Return ``SEEN`` and ``own`` in a row for each condition."""
    known = np.empty((len(stimuli), len(SEEN) + own.size))
    for condition in range(len(stimuli)):
        for place in range(3):
            known[condition, place] = stimuli[condition, place]
        known[condition, 3], known[condition, 4] = choice, criterion
        for place in range(own.size):
            known[condition, len(SEEN) + place] = own[place]
    return known
