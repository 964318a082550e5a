"""Tails by simulation, for any observer: place the signals, and tally the observer's variables.

``bayesconf.kernels.points`` defines the points, which run through the stimuli in equal blocks.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from bayesconf.kernels.quantiles import cut
from bayesconf.kernels.special import kernel


@cache
def simulator(variables: Any, sees_criterion: bool) -> Callable:
    """Return the function that gives the tails of the observer with this ``variables`` kernel.

    The tails at the ``nodes``, which are signals here, follow those of the design. The function
    only calls kernels, so it is left as Python, and a new observer compiles none of them again.
    """

    def simulated_tails(
        strengths: np.ndarray,
        signal: np.ndarray,
        weights: np.ndarray,
        masses: np.ndarray,
        parameters: np.ndarray,
        points: np.ndarray,
        nodes: np.ndarray,
        biases: np.ndarray,
    ) -> np.ndarray:
        stimuli = _with_nodes(list_stimuli(strengths, signal, weights), nodes, biases)
        points = np.ascontiguousarray(points[:, : len(stimuli)])
        sensed = sense(stimuli, parameters[0], points)
        values = variables(sensed, stimuli, parameters, 0.0)
        shares, pool = points[0], stimuli[:, 3].copy()
        ends = shares.shape[1] * np.arange(1, pool.size + 1)
        second, criterion, tie = cut(values[0], shares.ravel(), ends, pool, masses[1, :1])
        if sees_criterion:
            values = variables(sensed, stimuli, parameters, criterion[0])
        tails = np.empty((pool.size, 2, masses.shape[1]))
        tails[:, 0, 0], tails[:, 1, 0] = 1 - second[:, 0], second[:, 0]
        for choice in range(2):
            confidence, kept, ends = _with_choice(choice, values, shares, criterion[0], tie[0])
            tails[:, choice, 1:] = cut(confidence, kept, ends, pool, masses[choice, 1:])[0]
        return tails.reshape((2, pool.size // 2, 2, masses.shape[1]))

    return simulated_tails


@kernel
def list_stimuli(strengths: np.ndarray, signal: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the ``stimuli`` of a variables kernel."""
    stimuli = np.zeros((weights.size, 5))
    for stimulus in range(weights.size):
        target, place = divmod(stimulus, signal.size)
        stimuli[stimulus, 0], stimuli[stimulus, 1] = target + 1, strengths[place]
        stimuli[stimulus, 2], stimuli[stimulus, 3] = signal[place], weights[target, place]
    return stimuli


@kernel
def _with_nodes(stimuli: np.ndarray, nodes: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """Add stimuli of no weight, each at the strength whose mean signal is nearest to its own."""
    size = len(stimuli) // 2
    joined = np.empty((2, size + nodes.size * biases.size, 5))
    for target in range(2):
        for place in range(joined.shape[1]):
            sheet, node = divmod(place - size, max(nodes.size, 1))
            like = place if place < size else np.abs(stimuli[:size, 2] - nodes[node]).argmin()
            row = joined[target, place]
            for column in range(5):
                row[column] = stimuli[target * size + like, column]
            if place >= size:
                row[2], row[3], row[4] = nodes[node], 0.0, biases[sheet]
    return joined.reshape(-1, 5)


@kernel
def sense(stimuli: np.ndarray, sigma: float, points: np.ndarray) -> np.ndarray:
    """Return the two signals and the further noises at every point, stimulus after stimulus."""
    count = points.shape[2]
    sensed = np.empty((len(points) - 1, len(stimuli) * count))
    for row in range(len(sensed)):
        spread = sigma / math.sqrt(2) if row < 2 else 1.0
        for stimulus in range(len(stimuli)):
            mean = stimuli[stimulus, 2] if stimuli[stimulus, 0] == row + 1 else 0.0
            mean += (row - 0.5) * sigma * stimuli[stimulus, 4] if row < 2 else 0.0
            block, noise = sensed[row, stimulus * count :], points[row + 1, stimulus]
            for index in range(count):
                block[index] = mean + spread * noise[index]
    return sensed


@kernel
def _with_choice(
    choice: int, values: np.ndarray, shares: np.ndarray, criterion: float, tie: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the confidence and shares of the points with this choice, and each block's end.

    A point whose decision variable equals the criterion goes to choice 2 by the part ``tie``.
    """
    n_stimuli, count = shares.shape
    confidence, kept = np.empty(shares.size + 1), np.empty(shares.size + 1)
    ends, filled = np.empty(n_stimuli, np.int64), np.uint64(0)
    for stimulus in range(n_stimuli):
        decision = values[0, stimulus * count :]
        rating = values[1 + choice, stimulus * count :]
        for index in range(count):
            second = (decision[index] > criterion) + tie * (decision[index] == criterion)
            part = second if choice else 1 - second
            # Every point is written, and the next writes over it unless it counts: no branch.
            confidence[filled], kept[filled] = rating[index], part * shares[stimulus, index]
            filled += np.uint64(part > 0)
        ends[stimulus] = filled
    return confidence[:filled], kept[:filled], ends
