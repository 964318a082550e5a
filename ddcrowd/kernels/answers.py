"""The probability of each answer in each state of a task.

A state s is a class z and a node of ease q, numbered ``z * nodes + q``. The votes of row r have

    P(answer k | s) = softmax over k of (ease[r, q] × drift[r, z, k] + bias[r, k]).

``ease`` may have one row for all.
"""

import numpy as np
from numpy import ndarray

from ddcrowd.kernels import driver, helper, kernel
from ddcrowd.kernels.elementary import normalise_columns

#: Rows are taken in runs of about this many cells, which stay in the processor's cache.
RUN = 8192
_normalise_columns = helper(normalise_columns.py_func)


@driver
def answer_table(drift: ndarray, bias: ndarray, ease: ndarray) -> tuple[ndarray, ndarray]:
    """Return log P(answer | state) and P(answer | state), by row, answer and state."""
    count, n_classes, n_answers = drift.shape
    shape = count, n_answers, n_classes * ease.shape[1]
    logs, shares = np.empty(shape), np.empty(shape)
    _fill(drift, bias, ease, logs, shares)
    return logs, shares


def answer_tables(drift: ndarray, bias: ndarray, ease: ndarray) -> tuple[ndarray, ...]:
    """Return `answer_table` by draw, with the draws' rows laid end to end in one call."""
    ease = np.repeat(ease, drift.shape[1] // ease.shape[1], axis=1)
    tables = answer_table(*(x.reshape(-1, *x.shape[2:]) for x in (drift, bias, ease)))
    return tuple(x.reshape(*drift.shape[:2], *x.shape[1:]) for x in tables)


@kernel
def _fill(drift: ndarray, bias: ndarray, ease: ndarray, logs: ndarray, shares: ndarray) -> None:
    count, n_answers, n_states = logs.shape
    step = RUN // (n_answers * n_states) + 1
    log_total, nodes = np.empty((step, n_states)), np.uint64(ease.shape[1])
    for first in range(0, count, step):
        last = min(first + step, count)
        for r in range(np.uint64(first), np.uint64(last)):
            own = r if len(ease) > 1 else np.uint64(0)
            for k in range(n_answers):
                shift = bias[r, k]
                for z in range(np.uint64(drift.shape[1])):
                    slope = drift[r, z, k]
                    for q in range(nodes):
                        logs[r, k, z * nodes + q] = ease[own, q] * slope + shift
        _normalise_columns(logs[first:last], log_total[: last - first], shares[first:last])
        for r in range(np.uint64(first), np.uint64(last)):
            for k in range(n_answers):
                for s in range(n_states):
                    logs[r, k, s] -= log_total[r - np.uint64(first), s]


@kernel
def answer_gradients(
    d_logs: ndarray, shares: ndarray, drift: ndarray, ease: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """Turn a gradient in the first result of `answer_table` into those in its arguments."""
    count, n_answers, n_states = shares.shape
    d_drift, d_bias = np.empty(drift.shape), np.empty((count, n_answers))
    d_ease, total, nodes = np.zeros(ease.shape), np.empty(n_states), np.uint64(ease.shape[1])
    for r in range(count):
        own, total[:] = r if len(ease) > 1 else 0, 0.0
        for k in range(n_answers):
            for s in range(n_states):
                total[s] += d_logs[r, k, s]
        for k in range(n_answers):
            d_shift = 0.0
            for z in range(np.uint64(drift.shape[1])):
                slope, d_slope = drift[r, z, k], 0.0
                for q in range(nodes):
                    state = z * nodes + q
                    d_logit = d_logs[r, k, state] - shares[r, k, state] * total[state]
                    d_shift += d_logit
                    d_slope += d_logit * ease[own, q]
                    d_ease[own, q] += d_logit * slope
                d_drift[r, z, k] = d_slope
            d_bias[r, k] = d_shift
    return d_drift, d_bias, d_ease
