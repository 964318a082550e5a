"""The likelihood of the votes, with each task's class and difficulty summed out.

Logarithms are taken once per worker, so a vote costs only additions, and the work follows the
number of votes, not tasks × workers.
"""

import math

import numpy as np
from numba import njit
from numpy import ndarray

# A state this many nats below a task's best one adds only rounding error to their sum.
NEGLIGIBLE = -30.0


@njit(cache=True)
def _log_wrong(logit: ndarray) -> ndarray:
    """Return log S(-logit), with class and node on one axis."""
    flat = logit.ravel()
    table = np.empty(flat.size)
    for i in range(flat.size):
        table[i] = -max(flat[i], 0.0) - math.log1p(math.exp(-abs(flat[i])))
    return table.reshape(logit.shape[0], -1)


@njit(cache=True, inline="always", error_model="numpy")
def _normalise(state: ndarray) -> float:
    """Turn log weights into probabilities in place, and return the log of their sum."""
    top, mass = -np.inf, 0.0
    for s in range(state.size):
        top = max(top, state[s])
    for s in range(state.size):
        gap = state[s] - top
        state[s] = math.exp(gap) if gap > NEGLIGIBLE else 0.0
        mass += state[s]
    for s in range(state.size):
        state[s] *= 1.0 / mass
    return top + math.log(mass)


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def sweep(
    logit: ndarray,
    log_prior: ndarray,
    log_error: ndarray,
    log_mass: ndarray,
    gold: ndarray,
    start: ndarray,
    worker: ndarray,
    label: ndarray,
    weight: ndarray,
    keep_states: bool,
) -> tuple[float, ndarray, ndarray, ndarray, ndarray]:
    """Return the log likelihood, its gradients for the first three arguments, and the states.

    Parameters
    ----------
    logit : (worker, class, node)
        2μ/σ², the log odds of a right answer, at each quadrature node of item difficulty.
    log_prior : (task or 1, class)
        Log prior probability of each class.
    log_error : (worker, class, answer)
        Log probability that an error is this answer. Not read when there are two classes.
    log_mass : (node,)
        Log quadrature weights.
    gold : (task,)
        The known class, or -1.
    start : (task + 1,)
        The votes on task ``i`` are ``start[i]:start[i + 1]``.
    worker, label, weight : (vote,)
        Who voted, for what, and with what share of one vote.
    keep_states : bool
        Whether to return each task's posterior over class and node, or an empty array.
    """
    n_workers, n_classes, n_nodes = logit.shape
    n_states = n_classes * n_nodes
    log_wrong = _log_wrong(logit)
    asked, d_logit = np.zeros((n_workers, n_states)), np.zeros(logit.shape)
    d_prior, d_error = np.zeros(log_prior.shape), np.zeros(log_error.shape)
    state, by_class = np.empty(n_states), np.empty(n_classes)
    grid = state.reshape(n_classes, n_nodes)
    states = np.empty((gold.size if keep_states else 0, n_classes, n_nodes))
    total = 0.0

    for i in range(gold.size):
        row = i if len(log_prior) > 1 else 0
        for k in range(n_classes):
            by_class[k] = log_prior[row, k] if gold[i] < 0 or gold[i] == k else -np.inf
        if n_classes > 2:
            for j in range(start[i], start[i + 1]):
                for k in range(n_classes):
                    if k != label[j]:
                        by_class[k] += weight[j] * log_error[worker[j], k, label[j]]
        for k in range(n_classes):
            for q in range(n_nodes):
                grid[k, q] = by_class[k] + log_mass[q]
        for j in range(start[i], start[i + 1]):
            w, y, share = worker[j], label[j], weight[j]
            for s in range(n_states):
                state[s] += share * log_wrong[w, s]
            for q in range(n_nodes):
                grid[y, q] += share * logit[w, y, q]
        total += _normalise(state)

        # `state` is now the task's posterior, and every gradient is an expected count.
        for k in range(n_classes):
            mass = 0.0
            for q in range(n_nodes):
                mass += grid[k, q]
                if keep_states:
                    states[i, k, q] = grid[k, q]
            by_class[k] = mass
            d_prior[row, k] += mass
        for j in range(start[i], start[i + 1]):
            w, y, share = worker[j], label[j], weight[j]
            for s in range(n_states):
                asked[w, s] += share * state[s]
            for q in range(n_nodes):
                d_logit[w, y, q] += share * grid[y, q]
            if n_classes > 2:
                for k in range(n_classes):
                    if k != y:
                        d_error[w, k, y] += share * by_class[k]

    for w in range(n_workers):
        for k in range(n_classes):
            for q in range(n_nodes):
                s = k * n_nodes + q
                d_logit[w, k, q] -= asked[w, s] * math.exp(log_wrong[w, s] + logit[w, k, q])
    return total, d_logit, d_prior, d_error, states
