"""Single trials' responses: their log probability, random draws, and a measure of misfit.

A trial's probabilities are the ``blend`` of those in its ``conditions``, which number the (target,
level) pairs. A ``table`` has shape (target, level, choice, confidence).
"""

import math

import numpy as np

from bayesconf.kernels.special import inlined, kernel

#: Blending can take a probability that is nearly zero below zero.
LEAST_PROBABILITY = 1e-12


@inlined
def _place(table: np.ndarray, condition: int, signed_confidence: int) -> int:
    """Return where a condition's response lies in the raveled table."""
    row = 2 * condition + (signed_confidence > 0)
    return row * table.shape[3] + min(max(abs(signed_confidence), 1), table.shape[3]) - 1


@kernel
def trial_logp(
    table: np.ndarray, conditions: np.ndarray, blend: np.ndarray, response: np.ndarray
) -> np.ndarray:
    """Return the log probability of each trial's confidence, which is signed by the choice."""
    flat, logp = table.ravel(), np.empty(response.size)
    if blend.shape[1] == 1:  # Trials then share cells, so each logarithm is taken once.
        logs = np.empty(flat.size)
        for place in range(flat.size):
            logs[place] = math.log(max(flat[place], LEAST_PROBABILITY))
        for trial in range(response.size):
            logp[trial] = logs[_place(table, conditions[trial, 0], response[trial])]
        return logp
    for trial in range(response.size):
        total = 0.0
        for part in range(blend.shape[1]):
            total += (
                blend[trial, part] * flat[_place(table, conditions[trial, part], response[trial])]
            )
        logp[trial] = math.log(max(total, LEAST_PROBABILITY))
    return logp


@kernel
def trial_pullback(
    table: np.ndarray,
    conditions: np.ndarray,
    blend: np.ndarray,
    response: np.ndarray,
    on_probability: np.ndarray,
) -> np.ndarray:
    """Return the table's cotangent, given that of each trial's probability."""
    flat = np.zeros(table.size)
    for trial in range(response.size):
        for part in range(blend.shape[1]):
            place = _place(table, conditions[trial, part], response[trial])
            flat[place] += blend[trial, part] * on_probability[trial]
    return flat.reshape(table.shape)


@kernel
def replay(
    tables: np.ndarray,
    conditions: np.ndarray,
    blend: np.ndarray,
    groups: np.ndarray,
    uniforms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a response cell for each draw and trial, and the expected counts in each group.

    ``tables`` has shape (draws, conditions, cells), and ``groups`` numbers the trials that are
    counted together.
    """
    draws, trials, cells = tables.shape[0], groups.size, tables.shape[2]
    drawn, expected = (
        np.empty((draws, trials), np.int64),
        np.zeros((draws, groups.max() + 1, cells)),
    )
    for draw in range(draws):
        for trial in range(trials):
            total, below = 0.0, 0
            for cell in range(cells):
                probability = 0.0
                for part in range(blend.shape[1]):
                    probability += blend[trial, part] * tables[draw, conditions[trial, part], cell]
                expected[draw, groups[trial], cell] += probability
                total += max(probability, 0.0)
                below += total < uniforms[draw, trial]
            drawn[draw, trial] = min(below, cells - 1)
    return drawn, expected


@kernel
def discrepancy(drawn: np.ndarray, groups: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return each draw's Freeman-Tukey statistic, which stays stable where counts are small."""
    statistic = np.zeros(drawn.shape[0])
    for draw in range(drawn.shape[0]):
        counts = np.zeros(expected.shape[1:])
        for trial in range(groups.size):
            counts[groups[trial], drawn[draw, trial]] += 1
        for group in range(counts.shape[0]):
            for cell in range(counts.shape[1]):
                mean = max(expected[draw, group, cell], 0.0)
                statistic[draw] += (math.sqrt(counts[group, cell]) - math.sqrt(mean)) ** 2
    return statistic
