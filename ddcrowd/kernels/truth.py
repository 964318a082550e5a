"""The true class, given the state of a task and its votes.

In a state whose apparent class is a, the true class z has the weight

    pull[z] × (1 if z = a, and else exp(mislead[state]) × share[z]),

where ``share`` divides the odds of being misled among the other classes in proportion to
rival[state, z] + support[z].
"""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels.answers import compiled
from ddcrowd.kernels.elementary import exp, log


@compiled
def truth_by_state(mislead: ndarray, rival: ndarray, support: ndarray, pull: ndarray) -> ndarray:
    """Return P(true class | apparent class, node)."""
    n_classes, n_nodes = mislead.shape
    truth = np.empty((n_classes, n_nodes, n_classes))
    for a in range(n_classes):
        for q in range(n_nodes):
            total = pulled = 0.0
            for z in range(n_classes):
                weight = rival[a, q, z] + support[z] if z != a else 0.0
                total, pulled = total + weight, pulled + weight * pull[z]
            odds = exp(mislead[a, q]) / total
            scale = 1 / (pull[a] + odds * pulled)
            for z in range(n_classes):
                truth[a, q, z] = scale * pull[z] * odds * (rival[a, q, z] + support[z])
            truth[a, q, a] = scale * pull[a]
    return truth


@compiled
def condition(
    state: ndarray,
    truth: ndarray,
    gold: int,
    rival: ndarray,
    support: ndarray,
    d_mislead: ndarray,
    d_rival: ndarray,
) -> tuple[float, ndarray, ndarray]:
    """Return log P(gold | votes), and its gradients in ``support`` and in log ``pull``.

    Those in ``mislead`` and ``rival`` are added to their arrays. ``state``, the posterior given the
    votes, is replaced by how much gold changes it, which is the gradient in its log weights.
    """
    n_classes, n_nodes, _ = truth.shape
    d_support, d_pull, surprise = np.zeros(n_classes), np.zeros(n_classes), np.empty(n_classes)
    likelihood = 0.0
    for s in range(state.size):
        likelihood += state[s] * truth[s // n_nodes, s % n_nodes, gold]
    for s in range(state.size):
        a, q, total = s // n_nodes, s % n_nodes, 0.0
        given = state[s] * truth[a, q, gold] / likelihood
        state[s] = given - state[s]
        for z in range(n_classes):
            surprise[z] = given * ((z == gold) - truth[a, q, z])
            d_pull[z] += surprise[z]
            total += rival[a, q, z] + support[z] if z != a else 0.0
        d_mislead[a, q] -= surprise[a]
        for z in range(n_classes):
            if z != a:
                change = surprise[z] / (rival[a, q, z] + support[z]) + surprise[a] / total
                d_rival[a, q, z] += change
                d_support[z] += change
    return log(likelihood), d_support, d_pull
