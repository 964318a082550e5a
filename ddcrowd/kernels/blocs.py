"""Workers who may copy one source.

A bloc's source answers each task as a worker would, unseen. A member repeats that answer with
probability f, and otherwise decides alone. With b the source's answer and s the task's state,

    P(the members' votes | s) = Σ_b P(b | s) Π_j ((1 - f_j) P(vote j | s) + f_j [vote j = b]).

Taking Π_j (1 - f_j) P(vote j | s) out of the sum leaves, for each b, a product of *boosts*
1 + f_j / ((1 - f_j) P(vote j | s)) over only the votes for b. So each vote is touched once.
"""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels.answers import Rows, compiled, inlined
from ddcrowd.kernels.elementary import exp, log


@inlined
def _softplus(x: float) -> float:
    return max(x, 0.0) + log(1 + exp(-abs(x)))


@compiled
def boosts(rows: Rows, log_answer: ndarray, follow: ndarray, bloc: ndarray) -> ndarray:
    """Return the log boosts of members' rows, and multiply their answers' probability by 1 - f."""
    n_states, boost = np.uint64(log_answer.size // rows.gain.size), np.empty(log_answer.size)
    for r, w in enumerate(rows.decider):
        if w < bloc.size and bloc[w] >= 0:
            odds, at, log_alone = follow[w], np.uint64(r) * n_states, -_softplus(follow[w])
            for s in range(n_states):
                boost[at + s] = _softplus(odds - log_answer[at + s])
                log_answer[at + s] += log_alone
    return boost


@compiled
def sum_out(state: ndarray, source: ndarray, first: int, n_classes: int, scratch: ndarray) -> None:
    """Add log Σ_b exp(source[b, s]) to each state, and leave P(b | s) in ``source``.

    This bloc's part of the raveled ``source`` begins at ``first``.
    """
    n = np.uint64(state.size)
    start = np.uint64(first)
    for s in range(n):
        scratch[s], scratch[n + s] = -np.inf, 0.0  # The largest term, and then the total.
    for b in range(np.uint64(n_classes)):
        for s in range(n):
            scratch[s] = max(scratch[s], source[start + b * n + s])
    for b in range(np.uint64(n_classes)):
        for s in range(n):
            source[start + b * n + s] = term = exp(source[start + b * n + s] - scratch[s])
            scratch[n + s] += term
    for s in range(n):
        state[s] += scratch[s] + log(scratch[n + s])
        scratch[s] = 1 / scratch[n + s]
    for b in range(np.uint64(n_classes)):
        for s in range(n):
            source[start + b * n + s] *= scratch[s]


@compiled
def discount(
    rows: Rows, counts: ndarray, matched: ndarray, boost: ndarray, follow: ndarray, bloc: ndarray
) -> ndarray:
    """Take the copies out of members' counts, and return the gradient in ``follow``.

    ``matched`` counts the votes that were the source's answer. Of those, 1 - 1/boost are copies.
    """
    n_states, d_follow = np.uint64(counts.size // rows.gain.size), np.zeros_like(follow)
    for r, w in enumerate(rows.decider):
        if w < bloc.size and bloc[w] >= 0:
            expected, at, surprise = 1 / (1 + exp(-follow[w])), np.uint64(r) * n_states, 0.0
            for s in range(n_states):
                copies = matched[at + s] * (1 - exp(-boost[at + s]))
                surprise += copies - expected * counts[at + s]
                counts[at + s] -= copies
            d_follow[w] += surprise
    return d_follow
