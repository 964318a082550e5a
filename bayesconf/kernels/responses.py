"""Drawing single trials' responses from tables of their probabilities."""

import numpy as np

from bayesconf.kernels.special import kernel


def draw_cells(
    tables: np.ndarray, conditions: np.ndarray, blend: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a (choice, confidence) cell, numbered in that order, for each table and trial.

    ``tables`` has shape (draws, conditions, cells). A trial's probabilities are the ``blend`` of
    those in its ``conditions``, which both have shape (trials, parts).
    """
    drawn = np.empty((len(tables), len(blend)), np.int16)
    below = np.ascontiguousarray(np.cumsum(tables[..., :-1], axis=-1))
    _invert(below, conditions, blend, rng.random(drawn.shape), drawn)
    return drawn


@kernel
def _invert(
    below: np.ndarray,
    conditions: np.ndarray,
    blend: np.ndarray,
    uniforms: np.ndarray,
    drawn: np.ndarray,
) -> None:
    """Fill in how many of a trial's cumulative probabilities lie under its uniform number."""
    parts = blend.shape[1]
    for draw in range(drawn.shape[0]):
        for trial in range(drawn.shape[1]):
            first, passed = conditions[trial, 0], 0
            for cell in range(below.shape[2]):
                total = blend[trial, 0] * below[draw, first, cell]
                for part in range(1, parts):
                    total += blend[trial, part] * below[draw, conditions[trial, part], cell]
                passed += total < uniforms[draw, trial]
            drawn[draw, trial] = passed
