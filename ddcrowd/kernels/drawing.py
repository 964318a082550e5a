"""Votes drawn from the model whose likelihood is `ddcrowd.kernels.votes.sweep`."""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels import kernel


@kernel
def draw_votes(
    drift: ndarray,
    lean: ndarray,
    log_error: ndarray,
    slope: ndarray,
    tilt: ndarray,
    follow: ndarray,
    prior: ndarray,
    mix: ndarray,
    log_mass: ndarray,
    bloc: ndarray,
    start: ndarray,
    worker: ndarray,
    weight: ndarray,
    cues: ndarray,
    by_task: ndarray,
    by_vote: ndarray,
) -> ndarray:
    """Draw each task's state, then what each bloc's source says of it, and then the votes.

    ``by_task`` (task, 2 + blocs) and ``by_vote`` (vote, 2) are uniform random numbers.
    """
    label = np.empty(worker.size, np.int64)
    for i in range(start.size - 1):
        votes = range(start[i], start[i + 1])
        classes = prior[i % len(prior)].copy()
        for j in range(start[i], start[i + 1] if mix.size else 0):
            classes += mix[worker[j]] * weight[j] / weight[start[i] : start[i + 1]].sum()
        k = _choose(np.exp(classes - classes.max()), by_task[i, 0])
        q = _choose(np.exp(log_mass), by_task[i, 1])

        for j in votes:
            w, chance = np.int64(worker[j]), by_vote[j, 0]
            if bloc[w] >= 0 and by_vote[j, 1] * (1 + np.exp(-follow[w])) < 1:
                w, chance = bloc.size + bloc[w], by_task[i, 2 + bloc[w]]
            odds = drift[w, k, q] + lean[w, k]
            for c in range(cues.shape[1] * (w < bloc.size)):
                odds += cues[j, c] * (slope[w, c] * drift[w, k, q] + tilt[w, c, k])
            answer = np.exp(log_error[w % len(log_error), :, k, q % log_error.shape[3]])
            answer[k] = np.exp(min(odds, 100.0))  # The misses' probabilities sum to 1.
            label[j] = _choose(answer, chance)
    return label


@kernel
def _choose(weights: ndarray, chance: float) -> int:
    reached = np.cumsum(weights)
    return int(np.sum(reached < chance * reached[-1]))
