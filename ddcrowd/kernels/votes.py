"""The likelihood of the votes, with each task's class and difficulty summed out.

Logarithms are taken once per worker, so a vote costs only additions, and the work follows the
number of votes, not tasks × workers.
"""

import numpy as np
from numba import njit
from numpy import ndarray

from ddcrowd.kernels.elementary import LIMIT, exp, log

# Tasks are taken in groups with this many states in all, which fit in the processor's cache.
GROUP = 2048


@njit(cache=True, fastmath={"contract"}, forceinline=True)
def _add(target: ndarray, to: int, factor: float, source: ndarray, at: int, count: int) -> None:
    """Add a multiple of a run of one array to a run of another."""
    into, out_of = np.uint64(to), np.uint64(at)  # Unsigned, they need no check for negatives.
    for s in range(np.uint64(count)):
        target[into + s] += factor * source[out_of + s]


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
    _, n_classes, n_nodes = logit.shape
    n_states = n_classes * n_nodes
    odds, log_wrong = logit.ravel(), np.empty(logit.size)
    for s in range(odds.size):
        log_wrong[s] = -max(odds[s], 0.0) - log(1 + exp(-abs(odds[s])))
    asked, right = np.zeros(logit.size), np.zeros(logit.size)
    d_prior, d_error = np.zeros(log_prior.shape), np.zeros(log_error.shape)
    states = np.empty((gold.size if keep_states else 0, n_classes, n_nodes))
    step = max(1, GROUP // n_states)
    state, by_class, total = np.empty(step * n_states), np.empty(n_classes), 0.0

    for first in range(0, gold.size, step):
        last = min(first + step, gold.size)
        for i in range(first, last):
            row, at = (i if len(log_prior) > 1 else 0), (i - first) * n_states
            for k in range(n_classes):
                by_class[k] = log_prior[row, k] if gold[i] < 0 or gold[i] == k else -np.inf
            for j in range(start[i], start[i + 1] if n_classes > 2 else 0):
                for k in range(n_classes):
                    if k != label[j]:
                        by_class[k] += weight[j] * log_error[worker[j], k, label[j]]
            for k in range(n_classes):
                for q in range(n_nodes):
                    state[np.uint64(at + k * n_nodes + q)] = by_class[k] + log_mass[q]
            for j in range(start[i], start[i + 1]):
                own, said = worker[j] * n_states, label[j] * n_nodes
                _add(state, at, weight[j], log_wrong, own, n_states)
                _add(state, at + said, weight[j], odds, own + said, n_nodes)
            top = -np.inf
            for s in range(n_states):
                top = max(top, state[np.uint64(at + s)])
            for s in range(n_states):
                state[np.uint64(at + s)] -= top
            total += top

        for s in range((last - first) * n_states):
            state[s] = exp(state[s]) if state[s] > -LIMIT else 0.0

        # Each gradient is a count, expected under the tasks' posteriors.
        for i in range(first, last):
            row, at = (i if len(log_prior) > 1 else 0), (i - first) * n_states
            mass = 0.0
            for k in range(n_classes):
                part = 0.0
                for q in range(n_nodes):
                    part += state[np.uint64(at + k * n_nodes + q)]
                by_class[k] = part
                mass += part
            total += np.log(mass)
            scale = 1 / mass
            for k in range(n_classes):
                d_prior[row, k] += scale * by_class[k]
                for q in range(n_nodes if keep_states else 0):
                    states[i, k, q] = scale * state[at + k * n_nodes + q]
            for j in range(start[i], start[i + 1]):
                own, said, share = worker[j] * n_states, label[j] * n_nodes, scale * weight[j]
                _add(asked, own, share, state, at, n_states)
                _add(right, own + said, share, state, at + said, n_nodes)
                for k in range(n_classes if n_classes > 2 else 0):
                    if k != label[j]:
                        d_error[worker[j], k, label[j]] += share * by_class[k]

    for s in range(odds.size):
        right[s] -= asked[s] * exp(log_wrong[s] + odds[s])
    return total, right.reshape(logit.shape), d_prior, d_error, states


@njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
def item_effects(
    states: ndarray, logit: ndarray, task: ndarray, worker: ndarray, k: ndarray, side: ndarray
) -> tuple[ndarray, ndarray]:
    """Return the mean and variance of what each vote's item adds to μ/σ², if its class is ``k``.

    They are judged from the task's other votes: this one, right if ``side`` is +1 and wrong if
    -1, is divided out of ``states``, so that it is not counted twice.
    """
    n_nodes = logit.shape[2]
    mean, variance = np.empty(task.size), np.empty(task.size)
    for j in range(task.size):
        odds, posterior = logit[worker[j], k[j]], states[task[j], k[j]]
        typical = (odds[(n_nodes - 1) // 2] + odds[n_nodes // 2]) / 2
        mass = first = second = 0.0
        for q in range(n_nodes):
            belief, added = posterior[q] * (1 + exp(-side[j] * odds[q])), (odds[q] - typical) / 2
            mass, first, second = mass + belief, first + belief * added, second + belief * added**2
        mean[j], variance[j] = first / mass, max(second / mass - (first / mass) ** 2, 0.0)
    return mean, variance
