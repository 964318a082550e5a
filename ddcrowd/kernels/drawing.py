"""Votes drawn from the model whose likelihood is in `ddcrowd.kernels.votes`."""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels import kernel


@kernel
def draw_votes(
    table: ndarray,
    prior: ndarray,
    task: ndarray,
    row: ndarray,
    follow: ndarray,
    of_vote: ndarray,
    sources: ndarray,
    uniform: ndarray,
) -> ndarray:
    """Draw each task's state given the sources that were seen, the other sources, and the votes.

    Parameters
    ----------
    table, follow
        As `state_likelihoods` takes them.
    prior : (task or 1, state)
        log P(state).
    of_vote, sources : (vote,) and (3, source)
        The fields of `Sources`. The first is empty if there are none.
    uniform : (4, at least as many as tasks, sources and votes)
        Random numbers.
    """
    weights = np.zeros((task.max() + 1, table.shape[2])) + prior[: task.max() + 1]
    said = sources[2].copy()
    for m in np.flatnonzero(said >= 0):
        weights[sources[0, m]] += table[sources[1, m], said[m]]
    state = [_choose(weights[i], uniform[0, i]) for i in range(len(weights))]
    for m in np.flatnonzero(said < 0):
        said[m] = _choose(table[sources[1, m], :, state[sources[0, m]]], uniform[1, m])
    label = np.empty(task.size, np.int64)
    for j in range(task.size):
        label[j] = _choose(table[row[j], :, state[task[j]]], uniform[2, j])
        if of_vote.size and of_vote[j] >= 0 and uniform[3, j] * (1 + np.exp(-follow[row[j]])) < 1:
            label[j] = said[of_vote[j]]
    return label


@kernel
def _choose(log_weights: ndarray, chance: float) -> int:
    reached = np.cumsum(np.exp(log_weights - log_weights.max()))
    return int(np.sum(reached < chance * reached[-1]))
