"""Whether the classes' shares in a new batch have moved from a fit's, and how far."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from bayesconf._shared.doubts import Doubt
from ddcrowd.results.scoring import Scoring

#: The prior on a batch's shares: they have moved with this probability, and then each class's log
#: weight has changed with this SD.
MOVED, MOVE_SD = 0.05, 1.5
#: A move is mentioned if some log odds have changed by this, and some share by this or by half.
LEAST_SHIFT, LEAST_MOVE = 0.3, 0.05


def own_shifts(before: list[np.ndarray], batch: Scoring, trust: np.ndarray) -> np.ndarray:
    """Return what a batch adds to the classes' log weights, by explanation, queue and class.

    Parameters
    ----------
    before : list of (task, class)
        For each of the batch's queues, the fit's votes on such tasks.
    trust : (vote,)
        What each of the batch's votes counts for.
    """
    votes = batch.votes
    counts = np.zeros((votes.queue.size, before[0].shape[1]))
    np.add.at(counts, (votes.task, votes.label), votes.share * trust)
    explanations = list(batch.before_and_after(trust))
    shifts = np.zeros((len(explanations), len(before), counts.shape[1]))
    for queue, earlier in enumerate(before):
        own = (votes.queue == queue) & counts.any(axis=1)
        moved = chance_of_a_move(earlier, counts[own])
        for shift, (prior, found) in zip(shifts, explanations, strict=True):
            shift[queue] = moved * _likeliest_shift(prior[own], found[own])
    return shifts


def chance_of_a_move(before: np.ndarray, now: np.ndarray) -> float:
    """Return the probability that the classes' shares differ, given two tables of votes by class.

    It is the votes that are compared, so a fit's own misfit cannot pass for a move. The Bayes
    factor is that of Hotelling's statistic, with a prior as wide as one task's votes.
    """
    tables = [x / x.sum(axis=1, keepdims=True) for x in (before, now)]
    if not min(map(len, tables)):
        return 0.0
    size, pooled = 1 / (1 / len(before) + 1 / len(now)), np.concatenate(tables)
    # One imagined task of each class keeps a class that is hardly seen from deciding.
    covariance = np.cov(pooled.T, bias=True) + np.eye(pooled.shape[1]) / size
    gap = tables[1].mean(axis=0) - tables[0].mean(axis=0)
    statistic = size * gap @ np.linalg.solve(covariance, gap)
    return expit(logit(MOVED) + (statistic - (gap.size - 1) * np.log1p(size)) / 2)


def _likeliest_shift(prior: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Return it, given each task's class probabilities before and after its votes."""

    def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
        factor = np.exp(shift - shift.max()) + 1e-100
        after, before = found @ factor, prior @ factor
        gradient = factor * ((1 / after) @ found - (1 / before) @ prior)
        penalty = shift / MOVE_SD**2
        return shift @ penalty / 2 - np.log(after / before).sum(), penalty - gradient

    return minimize(loss, np.zeros(prior.shape[1]), jac=True, method="L-BFGS-B").x


def largest_move(before: pd.Series, now: np.ndarray, queue: Hashable) -> list[Doubt]:
    """Return the class whose share has changed most, unless that is too little to matter."""
    change = np.abs(now - before.to_numpy()).round(9)
    k = np.lexsort((np.minimum(before, now), -change))[0]  # Of two classes, it is the rarer.
    if change[k] < min(LEAST_MOVE, before.iloc[k] / 2):
        return []
    return [Doubt("moved_shares", None, before.index.tolist()[k], now[k], before.iloc[k], queue)]
