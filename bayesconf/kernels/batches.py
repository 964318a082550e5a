"""Kernels for many draws in one call, since a call from Python costs a quarter as much as one."""

from typing import Any

import numpy as np
from numba import njit

from bayesconf.kernels.bayes import bayes_tails
from bayesconf.kernels.direct import direct_at, direct_tails
from bayesconf.kernels.moving import moving_probabilities
from bayesconf.kernels.special import helper, kernel

# A kernel that another calls would be optimised twice, so these call a helper of the same source.
_direct_tails, _bayes_tails, _direct_at, _moving_probabilities = (
    helper(x.py_func) for x in (direct_tails, bayes_tails, direct_at, moving_probabilities)
)


@njit(inline="always")
def _for_each_draw(
    tails_of: Any, means: np.ndarray, weights: np.ndarray, masses: np.ndarray, drawn: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count, (_, places) = len(means), masses[0].shape
    tails = np.empty((count, 2 * means.shape[1] * 2 * places))
    points = np.empty((count, 2 * places))
    for draw in range(count):
        found = tails_of(means[draw], weights, masses[draw], drawn[draw])
        for place, tail in enumerate(found[0].flat):
            tails[draw, place] = tail
        for place, point in enumerate(found[1].flat):
            points[draw, place] = point
    return tails.reshape(count, 2, means.shape[1], 2, places), points.reshape(count, 2, places)


@kernel
def direct_batch(
    means: np.ndarray, weights: np.ndarray, masses: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `direct_tails` by draw. All but the ``weights`` have a row for each."""
    return _for_each_draw(_direct_tails, means, weights, masses, parameters)


@kernel
def bayes_batch(
    means: np.ndarray, weights: np.ndarray, masses: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the same for `bayes_tails`."""
    return _for_each_draw(_bayes_tails, means, weights, masses, parameters)


@kernel
def direct_at_batch(
    means: np.ndarray,
    weights: np.ndarray,
    parameters: np.ndarray,
    points: np.ndarray,
    nodes: np.ndarray,
    biases: np.ndarray,
) -> np.ndarray:
    """Return the same for `direct_at`."""
    columns, places = nodes.shape[1] * biases.shape[1], points.shape[2]
    tails = np.empty((len(means), 2 * columns * 2 * places))
    for at in range(len(means)):
        found = _direct_at(means[at], weights, parameters[at], points[at], nodes[at], biases[at])
        for place, tail in enumerate(found.ravel()):
            tails[at, place] = tail
    return tails.reshape(len(means), 2, columns, 2, places)


@kernel
def moving_batch(*arguments: np.ndarray) -> np.ndarray:
    """Return `moving_probabilities` by draw. The trials' four arguments are the same for all."""
    tails, nodes, knots, reach, signal, slopes, blur, stretch, lapses = arguments[:9]
    found = np.empty((len(tails), len(arguments[-1])))
    for at in range(len(tails)):
        table = tails[at], nodes[at], knots[at], reach[at], signal[at]
        moves = slopes[at], blur[at], stretch[at], lapses[at]
        for trial, chance in enumerate(_moving_probabilities(*table + moves + arguments[9:])):
            found[at, trial] = chance
    return found
