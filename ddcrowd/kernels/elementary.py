"""exp and log as arithmetic that can be vectorised, good to about 1e-14, and sums over arrays.

Unsigned indices need no check for negatives, which would stop a loop from being vectorised.
"""

import numpy as np
from numpy import ndarray

from bayesconf._shared.graphs.exponential import exponential, logarithm
from ddcrowd.kernels import driver, helper, inlined, kernel

#: exp is flat beyond this.
LIMIT = 200.0
exp = exponential(order=11, limit=LIMIT)
log = inlined(logarithm(terms=9))


@kernel
def sum_rows(table: ndarray, row: ndarray, group: ndarray, weight: ndarray, count: int) -> ndarray:
    """Return ``count`` sums, of which ``group[j]`` has the term ``weight[j] * table[row[j]]``."""
    sums = np.zeros((count, table.shape[1]))
    for j in range(row.size):
        source, target, factor = np.uint64(row[j]), np.uint64(group[j]), weight[j]
        for s in range(table.shape[1]):
            sums[target, s] += factor * table[source, s]
    return sums


@driver
def normalise(log_weights: ndarray) -> tuple[ndarray, ndarray]:
    """Return the logsumexp and the softmax of an array of three axes, along the second."""
    count, length, width = log_weights.shape
    log_total, shares = np.empty((count, width)), np.empty(log_weights.shape)
    if width == 1:
        _normalise_rows(
            log_weights.reshape(count, length), log_total, shares.reshape(count, length)
        )
    else:
        normalise_columns(log_weights, log_total, shares)
    return log_total, shares


@kernel
def _normalise_rows(log_weights: ndarray, log_total: ndarray, shares: ndarray) -> None:
    for i in range(len(shares)):
        top = log_weights[i, 0]
        for k in range(shares.shape[1]):
            top = log_weights[i, k] if log_weights[i, k] > top else top
        for k in range(shares.shape[1]):
            shares[i, k] = log_weights[i, k] - top
        log_total[i, 0] = top
    _exponentiate(shares.reshape(-1))
    for i in range(len(shares)):
        total = 0.0
        for k in range(shares.shape[1]):
            total += shares[i, k]
        for k in range(shares.shape[1]):
            shares[i, k] /= total
        log_total[i, 0] += log(total)


@kernel
def normalise_columns(log_weights: ndarray, log_total: ndarray, shares: ndarray) -> None:
    """Fill in what `normalise` returns."""
    count, length, width = shares.shape
    for i in range(count):
        for s in range(width):
            log_total[i, s] = log_weights[i, 0, s]
        for k in range(1, length):
            for s in range(width):
                term = log_weights[i, k, s]
                log_total[i, s] = term if term > log_total[i, s] else log_total[i, s]
        for k in range(length):
            for s in range(width):
                shares[i, k, s] = log_weights[i, k, s] - log_total[i, s]
    _exponentiate(shares.reshape(-1))
    total = np.zeros((count, width))
    for i in range(count):
        for k in range(length):
            for s in range(width):
                total[i, s] += shares[i, k, s]
        for k in range(length):
            for s in range(width):
                shares[i, k, s] /= total[i, s]
    flat, totals = log_total.reshape(-1), total.reshape(-1)
    for s in range(flat.size):
        flat[s] += log(totals[s])


@helper
def _exponentiate(values: ndarray) -> None:
    """One long loop is several times faster than one for each row."""
    for s in range(values.size):
        values[s] = exp(values[s])
