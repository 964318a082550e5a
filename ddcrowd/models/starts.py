"""Where the fit of the labels starts. Its posterior can have several modes, so this matters."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logit, softmax

from ddcrowd.data import TYPICAL_WEIGHT, Crowd

EM_STEPS = 20
# A fit has lost a class if it keeps less than this share of as many tasks as the vote gave it,
# and those were at least this many.
KEPT, FEWEST_TASKS = 1 / 3, 5


@dataclass(frozen=True)
class Start:
    """Rough values of the first stage's parameters.

    Attributes
    ----------
    logit : (worker, class)
        The log odds of a right answer.
    counts : (class,)
        Tasks without gold in each class.
    spread : float
        The SD of the tasks' log ease.
    """

    logit: np.ndarray
    counts: np.ndarray
    spread: float


def from_vote(crowd: Crowd) -> Start:
    """Start where the vote is right, workers are unbiased, and split votes mean hard tasks."""
    skill = np.repeat(crowd.rough_skill()[:, None], len(crowd.classes), axis=1)
    return Start(skill, crowd.majorities(), 0.75)


def from_bias(crowd: Crowd) -> Start:
    """Start where tasks are alike, and split votes mean a class that workers often miss.

    This is Dawid and Skene's EM, with each worker shrunk toward the crowd.
    """
    probabilities, n_classes = softmax(crowd.vote_scores(), axis=1), len(crowd.classes)
    right = crowd.label == np.arange(n_classes)[:, None]
    for _ in range(EM_STEPS):
        asked = probabilities[crowd.task].T * crowd.weight
        hits, tries = (_totals(crowd.worker, x) for x in (asked * right, asked))
        typical = (hits.sum(axis=0) + 1) / (tries.sum(axis=0) + 2)
        odds = logit((hits + TYPICAL_WEIGHT * typical) / (tries + TYPICAL_WEIGHT))
        each = log_expit(-odds)[crowd.worker].T + right * (
            odds[crowd.worker].T + np.log(n_classes - 1)
        )
        counts = probabilities[crowd.gold < 0].sum(axis=0)
        probabilities = softmax(
            _totals(crowd.task, each * crowd.weight) + np.log(counts + 1), axis=1
        )
    return Start(odds, counts, 0.2)


def lost_a_class(crowd: Crowd, probabilities: np.ndarray) -> bool:
    """Tell whether a fit explained away most tasks of some class as hard tasks of another."""
    voted = crowd.majorities()
    kept = np.bincount(probabilities[crowd.gold < 0].argmax(axis=1), minlength=len(voted))
    return bool(np.any((kept < KEPT * voted) & (voted >= FEWEST_TASKS)))


def _totals(group: np.ndarray, by_class: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(group, values) for values in by_class])
