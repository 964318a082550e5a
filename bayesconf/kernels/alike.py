"""Work that trials share. A ``table`` has a row for each argument, and a column for each trial."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from bayesconf.kernels.special import inlined, kernel

#: A central difference steps by this share of a value, whose size is taken to lie in this range.
STEP, SMALLEST, LARGEST = 1e-5, 1e-2, 1e3
#: Fibonacci hashing: 2⁶⁴ over the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _same(bits: np.ndarray, one: int, other: int) -> bool:
    unlike = 0
    for row in range(len(bits)):
        unlike += bits[row, one] != bits[row, other]
    return unlike == 0


@kernel
def distinct(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first trial of each kind of column, and each trial's kind."""
    bits, trials, half = table.view(np.uint64), table.shape[1], np.uint64(32)
    hashes = np.zeros(trials, np.uint64)
    for row in range(len(bits)):
        for trial in range(trials):
            mixed = hashes[trial] ^ bits[row, trial]
            hashes[trial] = (mixed ^ (mixed >> half)) * _MULTIPLIER
    first, kinds, count = np.empty(trials, np.int64), np.empty(trials, np.int64), 0
    slots = np.full(2 * trials, -1)
    for trial in range(trials):
        slot = np.int64((hashes[trial] >> half) * np.uint64(len(slots)) >> half)
        while slots[slot] >= 0 and not _same(bits, first[slots[slot]], trial):
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], first[count], count = count, trial, count + 1
        kinds[trial] = slots[slot]
    return first[:count], kinds


@kernel
def groups(table: np.ndarray) -> list[np.ndarray]:
    """Return the trials of each kind of column."""
    first, kinds = distinct(table)
    edges, order = np.zeros(len(first) + 2, np.int64), np.empty(len(kinds), np.int64)
    for kind in kinds:
        edges[kind + 2] += 1
    edges = np.cumsum(edges)
    for trial, kind in enumerate(kinds):
        order[edges[kind + 1]] = trial
        edges[kind + 1] += 1
    return [order[edges[kind] : edges[kind + 1]] for kind in range(len(first))]


@kernel
def columns(table: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    found = np.empty((len(table), len(wanted)))
    for row in range(len(table)):
        for place in range(len(wanted)):
            found[row, place] = table[row, wanted[place]]
    return found


@kernel
def _stepped(table: np.ndarray, row: int, direction: float) -> tuple[np.ndarray, np.ndarray]:
    """Return a table with one row a step away, and the steps."""
    moved, steps = table.copy(), np.empty(table.shape[1])
    for trial in range(len(steps)):
        steps[trial] = direction * STEP * min(max(abs(table[row, trial]), SMALLEST), LARGEST)
        moved[row, trial] += steps[trial]
    return moved, steps


@cache
def central_differences(function: Any) -> Callable:
    """Return the function that gives the slopes of a kernel's result in some ``rows``."""

    def slopes(table: np.ndarray, constants: np.ndarray, rows: np.ndarray) -> np.ndarray:
        first, kinds = distinct(table)
        table, found = columns(table, first), np.zeros((len(table), len(first)))
        for row in rows:
            up, steps = _stepped(table, row, 1.0)
            rise = function(up, constants) - function(_stepped(table, row, -1.0)[0], constants)
            own = found[row]
            own += rise / (2 * steps)
        return columns(found, kinds)

    return slopes
