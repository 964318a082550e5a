"""Which comparisons would most lower the scores' summed variance (an A-optimal design)."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from ddcrowd.kernels.linear import solve
from ddcrowd.kernels.pairs import FLATTENING

#: Among more items than this, only the least known of each group are compared.
MOST_ITEMS = 600


def best_pairs(
    information: sparse.csr_array, table: pd.DataFrame, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each next pair's two places, and the share of the variance that it would remove.

    A vote on the pair x, of weight w, takes the covariance C to C − w Cx xᵀC / (1 + w xᵀCx). Each
    pair is the best given those before it, and the first ones join the ``table``'s groups.
    """
    known = (
        pd.Series(information.diagonal()).groupby(table["group"].to_numpy()).rank(method="first")
    )
    items = np.sort(np.argsort(known.to_numpy(), kind="stable")[:MOST_ITEMS])
    columns = sparse.eye_array(len(table), format="csc")[:, items].toarray()
    covariance, scores = solve(information, columns)[items], table["score"].to_numpy()
    covariance, group = (covariance + covariance.T) / 2, table["group"].to_numpy()[items]
    covariance -= covariance.mean(axis=0) + covariance.mean(axis=1)[:, None] - covariance.mean()
    square, total = covariance @ covariance, np.trace(covariance)
    # An unsure difference is expected to be smaller than its mean suggests.
    flatter = (1 + FLATTENING * _of_differences(covariance)) ** -0.5
    chance = expit(flatter * (scores[items, None] - scores[items]))
    weights = flatter * chance * (1 - chance)
    chosen, gains = np.empty((2, count), int), np.empty(count)
    for step in range(count):
        shrink = weights / (1 + weights * _of_differences(covariance))
        removed = shrink * _of_differences(square)
        removed *= group[:, None] != group if np.ptp(group) else 1
        pair = first, second = chosen[:, step] = np.unravel_index(removed.argmax(), removed.shape)
        moved, twice = covariance[first] - covariance[second], square[first] - square[second]
        pulled = shrink[pair] * (twice - shrink[pair] * (moved @ moved) * moved / 2)
        square -= np.outer(moved, pulled) + np.outer(pulled, moved)
        covariance -= shrink[pair] * np.outer(moved, moved)
        group[group == group[second]] = group[first]
        gains[step] = removed[pair] / total
    return items[chosen[0]], items[chosen[1]], gains


def _of_differences(matrix: np.ndarray) -> np.ndarray:
    """Return xᵀ matrix x for every pair x."""
    return matrix.diagonal()[:, None] + matrix.diagonal() - 2 * matrix
