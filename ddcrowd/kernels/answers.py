"""The probability of an answer in each state of a task, and its derivatives.

A state is an apparent class and a node of difficulty, numbered ``class * nodes + node``. Votes
that are alike share a *row*, with a cell for each state. Logarithms are taken once a row, so a vote
costs only additions. Its derivatives are counts, which `settle` turns into gradients once a row.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy import ndarray

from ddcrowd.kernels.elementary import exp, log

compiled = njit(cache=True, fastmath={"contract", "reassoc"}, error_model="numpy")
inlined = njit(cache=True, fastmath={"contract", "reassoc"}, error_model="numpy", forceinline=True)


class Rows(NamedTuple):
    """Who gave which answer, with what gain and what lean by class, for each kind of vote."""

    decider: ndarray
    answer: ndarray
    gain: ndarray
    lean: ndarray


@compiled
def gather(
    lean: ndarray, slope: ndarray, tilt: ndarray, worker: ndarray, label: ndarray, cues: ndarray
) -> tuple[Rows, ndarray]:
    """Return the rows, and each vote's. The first rows are every answer of every bloc's source."""
    (n_deciders, n_classes), n_workers = lean.shape, len(slope)
    count = (n_deciders - n_workers) * n_classes
    most = count + (worker.size if cues.size else min(worker.size, n_workers * n_classes))
    decider, answer = np.empty(most, np.int32), np.empty(most, np.int32)
    for r in range(count):
        decider[r], answer[r] = n_workers + r // n_classes, r % n_classes
    row, known = np.empty(worker.size, np.int32), np.full((n_workers, n_classes), -1, np.int32)
    for j in range(worker.size):
        w, y = worker[j], label[j]
        if cues.size or known[w, y] < 0:
            decider[count], answer[count], known[w, y] = w, y, count
            count += 1
        row[j] = known[w, y]

    gain, own_lean = np.ones(count), np.empty((count, n_classes))
    for r in range(count):
        for k in range(n_classes):
            own_lean[r, k] = lean[decider[r], k]
    for c in range(cues.shape[1]):
        for j in range(worker.size):
            gain[row[j]] += slope[worker[j], c] * cues[j, c]
            for k in range(n_classes):
                own_lean[row[j], k] += tilt[worker[j], c, k] * cues[j, c]
    return Rows(decider[:count], answer[:count], gain, own_lean), row


@compiled
def scatter(
    rows: Rows,
    row: ndarray,
    d_gain: ndarray,
    d_own: ndarray,
    cues: ndarray,
    lean: ndarray,
    tilt: ndarray,
) -> tuple[ndarray, ndarray, ndarray]:
    """Turn gradients in the rows' gains and leans into those of `gather`'s first three."""
    d_lean, d_slope, d_tilt = np.zeros_like(lean), np.zeros(tilt.shape[:2]), np.zeros_like(tilt)
    for r, w in enumerate(rows.decider):
        for k in range(lean.shape[1]):
            d_lean[w, k] += d_own[r, k]
    for c in range(cues.shape[1]):
        for j, r in enumerate(row):
            d_slope[rows.decider[r], c] += d_gain[r] * cues[j, c]
            for k in range(lean.shape[1]):
                d_tilt[rows.decider[r], c, k] += d_own[r, k] * cues[j, c]
    return d_lean, d_slope, d_tilt


@compiled
def describe(rows: Rows, drift: ndarray, log_error: ndarray) -> tuple[ndarray, ndarray]:
    """Return log P(answer | state), and its derivative in 2μ/σ² = gain × drift + lean, raveled."""
    _, n_classes, n_nodes = drift.shape
    log_answer = np.empty(rows.gain.size * n_classes * n_nodes)
    slope = np.empty(log_answer.size)
    for r in range(rows.gain.size):
        w, y = rows.decider[r], rows.answer[r]
        for k in range(n_classes):
            side, at = 1.0 if k == y else -1.0, np.uint64((r * n_classes + k) * n_nodes)
            scale, shift = side * rows.gain[r], side * rows.lean[r, k]
            which = log_error[w, k, y, 0] if k != y and n_classes > 2 else 0.0
            for q in range(np.uint64(n_nodes)):
                slope[at + q], log_answer[at + q] = scale * drift[w, k, q] + shift, which
            for q in range(1, log_error.shape[3] * (k != y)):
                log_answer[at + np.uint64(q)] = log_error[w, k, y, q]
    for s in range(slope.size):
        odds = slope[s]  # Of a hit if the answer is the state's class, and else of a miss.
        small = exp(-abs(odds))
        log_answer[s] += min(odds, 0.0) - log(1 + small)
        slope[s] = (small if odds > 0 else 1.0) / (1 + small)
    return log_answer, slope


@compiled
def settle(
    rows: Rows, counts: ndarray, slope: ndarray, drift: ndarray, d_error: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """Return the gradients of Σ counts × log P(answer) in drift, and in each row's gain and lean.

    That in ``log_error`` is added to ``d_error``.
    """
    _, n_classes, n_nodes = drift.shape
    d_drift, d_lean = np.zeros_like(drift), np.empty_like(rows.lean)
    d_gain = np.zeros(rows.gain.size)
    for r in range(rows.gain.size):
        w, y = rows.decider[r], rows.answer[r]
        for k in range(n_classes):
            side, at = 1.0 if k == y else -1.0, np.uint64((r * n_classes + k) * n_nodes)
            scale, total, by_lean, by_gain = side * rows.gain[r], 0.0, 0.0, 0.0
            for q in range(np.uint64(n_nodes)):
                by_odds = counts[at + q] * slope[at + q]
                d_drift[w, k, q] += scale * by_odds
                by_gain += by_odds * drift[w, k, q]
                by_lean += by_odds
                total += counts[at + q]
            d_lean[r, k] = side * by_lean
            d_gain[r] += side * by_gain
            if k != y and d_error.shape[3] > 1:
                for q in range(np.uint64(n_nodes)):
                    d_error[w, k, y, q] += counts[at + q]
            elif k != y and n_classes > 2:
                d_error[w, k, y, 0] += total
    return d_drift, d_gain, d_lean


@inlined
def add(target: ndarray, to: int, factor: float, source: ndarray, at: int, count: int) -> None:
    """Add a multiple of a run of one array to a run of another."""
    into, out_of = np.uint64(to), np.uint64(at)  # Unsigned, they need no check for negatives.
    for s in range(np.uint64(count)):
        target[into + s] += factor * source[out_of + s]


@inlined
def normalise(values: ndarray) -> float:
    """Turn log weights into probabilities in place, and return the log of their total."""
    top, total = -np.inf, 0.0
    for s in range(values.size):
        top = max(top, values[s])
    for s in range(values.size):
        values[s] = exp(values[s] - top)
        total += values[s]
    for s in range(values.size):
        values[s] *= 1 / total
    return top + log(total)
