"""Krippendorff's alpha and Fleiss's kappa, from the counts of each task's votes."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from bayesconf._shared.intervals import ENDS
from ddcrowd.data.strata import sums

#: The Bayesian bootstrap takes this many draws, of at most this many random blocks of tasks.
DRAWS, BLOCKS = 2000, 2000
#: It adds this much of a task on which workers agree by chance, so that a few unanimous tasks do
#: not give an interval of no width.
PRIOR_TASKS = 0.5


def agreement_table(
    questions: Sequence[np.ndarray], names: pd.Index, ordered: bool
) -> pd.DataFrame:
    """Return both measures overall, and then for each class against all the others.

    ``questions`` has one array of counts by task and class; or one of noes and yeses for each
    class, whose disagreements are then pooled.
    """
    counts = np.stack(questions, axis=1).astype(float).round()
    counts = counts[(counts.sum(axis=2) > 1).all(axis=1)]
    table = pd.DataFrame(
        index=pd.Index(["overall", *names], dtype=object, name=names.name),
        columns=[x + end for x in ("alpha", "kappa") for end in ("", "_lower", "_upper")],
        dtype=float,
    )
    if not len(counts):
        return table
    rng, votes = np.random.default_rng(0), counts.sum(axis=2, keepdims=True)
    block = rng.permutation(len(counts)) % BLOCKS
    weights = np.vstack([np.ones(block.max() + 1), rng.exponential(size=(DRAWS, block.max() + 1))])
    prior = np.append(0, rng.gamma(PRIOR_TASKS, size=DRAWS))[:, None, None]

    def total(values: np.ndarray) -> np.ndarray:
        return np.tensordot(weights, sums(values.reshape(len(counts), -1), block), 1).reshape(
            -1, *values.shape[1:]
        )

    # Alpha weighs each vote alike, and kappa each task. Only alpha pairs votes without replacement.
    for name, weight in (("alpha", np.ones(votes.shape)), ("kappa", 1 / votes)):
        given, one = total(counts * weight), float(name == "alpha")
        size = given.sum(axis=2, keepdims=True)
        expected = given * (size - given) / np.maximum(size - one, 1e-9)
        observed = total(weight * counts * (votes - counts) / (votes - 1))
        overall = [x.sum(axis=(1, 2))[:, None] for x in (observed, expected)]
        if ordered and name == "alpha":
            overall = _ordinal(counts, given, total)
        each = (x[:, 0] if len(questions) == 1 else x[..., 1] for x in (observed, expected))
        observed, expected = (np.hstack(x) for x in zip(overall, each, strict=True))
        with np.errstate(invalid="ignore"):
            chance = prior[:, 0] / len(counts)
            values = 1 - (observed / expected + chance) / (1 + chance)
        lower, upper = np.quantile(values[1:], ENDS, axis=0)
        table[name] = values[0]
        table[f"{name}_lower"] = np.minimum(lower, values[0])
        table[f"{name}_upper"] = np.maximum(upper, values[0])
    return table


def _ordinal(counts: np.ndarray, given: np.ndarray, total: Callable) -> list[np.ndarray]:
    """Return the observed and the expected squared gap between two votes' mid-ranks."""
    ranks = (np.cumsum(given[0]) - given[0, 0] / 2) / given[0].sum()

    def gaps(table: np.ndarray) -> np.ndarray:
        size = table.sum(axis=2)
        return (size * (table @ ranks**2) - (table @ ranks) ** 2) / (size - 1)

    return [total(gaps(counts)), gaps(given)]
