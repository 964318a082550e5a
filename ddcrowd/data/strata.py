"""Tasks sorted into strata, by group, chance of gold, label and how sure that is."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from ddcrowd.data.sampling import Sampling

#: No class is taken to be less probable than this share of an even chance.
LEAST_PROBABLE = 1e-3
#: A stratum spans these log odds, or a power of two times as much if there would be too many.
NARROWEST = 0.5
#: Sureness lies between 0 and this many log odds.
WIDEST = 16
#: The prior on the correlation of the crowd's errors within a prompt: its mean, and its weight in
#: errors.
CORRELATION, CORRELATION_WEIGHT = 0.4, 2.0


@dataclass(frozen=True)
class Labelled:
    """What a fit knows of its tasks' classes.

    Attributes
    ----------
    probabilities : (task, class)
        A gold task's are those that it would have had without its gold.
    known : (task, class)
        The weight of each class in its gold, or zeros if it has none.
    ordered : bool
    contested : float
        The share of labels that differ between explanations of the votes, by their weights.
    """

    probabilities: np.ndarray
    known: np.ndarray
    ordered: bool = False
    contested: float = 0.0

    def of(self, tasks: np.ndarray) -> Self:
        """Return it for some of the tasks."""
        return replace(self, probabilities=self.probabilities[tasks], known=self.known[tasks])


@dataclass(frozen=True)
class Strata:
    """Sets of tasks that the model of rates cannot tell apart.

    Attributes
    ----------
    stratum : (task,)
    group, tier, blank, tasks : (stratum,)
        What its tasks share, with whether they were drawn for gold and left blank; their number.
    probabilities : (stratum, class)
        The mean of its tasks'.
    gold : (stratum, class)
        Its random gold, counted as if it were independent.
    blanks : (stratum,)
        The same for blanks.
    correlation : float
        That of the crowd's errors within a prompt.
    """

    stratum: np.ndarray
    group: np.ndarray
    tier: np.ndarray
    blank: np.ndarray
    tasks: np.ndarray
    probabilities: np.ndarray
    gold: np.ndarray
    blanks: np.ndarray
    correlation: float


def stratify(labelled: Labelled, group: np.ndarray, sampling: Sampling, most: int) -> Strata:
    """Sort tasks into as fine strata as keep strata × classes at ``most``, if any do."""
    n_classes = labelled.probabilities.shape[1]
    probabilities = labelled.probabilities.clip(LEAST_PROBABLE / n_classes)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    sureness = (logit(probabilities.max(axis=1)) - logit(1 / n_classes)).clip(0)
    blank = sampling.asked & ~labelled.known.any(axis=1)
    cell = (group * (sampling.tier.max() + 1) + sampling.tier) * 2 + blank
    kind = (cell * n_classes + probabilities.argmax(axis=1)) * round(WIDEST / NARROWEST)
    for width in (NARROWEST * 2**power for power in count()):
        stratum, distinct = pd.factorize(kind + sureness // width, sort=True)
        if distinct.size * n_classes <= most or width >= WIDEST:
            break
    tasks, first = np.bincount(stratum), np.unique(stratum, return_index=True)[1]
    answered = sampling.asked & ~blank
    errors = (labelled.known - probabilities)[answered]
    correlation = error_correlation(errors, sampling.prompt[answered])
    worth = sampling.asked / design_effects(sampling.prompt, sampling.asked, correlation)
    return Strata(
        stratum,
        group[first],
        sampling.tier[first],
        blank[first],
        tasks,
        sums(probabilities, stratum) / tasks[:, None],
        sums(labelled.known * worth[:, None], stratum),
        sums(blank * worth, stratum),
        correlation,
    )


def error_correlation(errors: np.ndarray, prompt: np.ndarray) -> float:
    """Return the correlation within prompts of some errors, which are by task and class."""
    if not prompt.size:
        return CORRELATION
    squares, partners = sums(np.sum(errors**2, axis=1), prompt), np.bincount(prompt) - 1
    products = np.sum(sums(errors, prompt) ** 2, axis=1) - squares
    shared, weight = partners > 0, 2 * CORRELATION_WEIGHT  # An error's squares sum to 2.
    seen = np.sum(products[shared] / partners[shared]) + weight * CORRELATION
    return float(np.clip(seen / (squares[shared].sum() + weight), 0, 1))


def design_effects(prompt: np.ndarray, counted: np.ndarray, correlation: float) -> np.ndarray:
    """Return by task how many of its prompt's ``counted`` tasks are worth one independent task."""
    return 1 + correlation * (np.bincount(prompt, counted)[prompt] - 1).clip(0)


def sums(values: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Return the sums of the rows that share a place."""
    return sparse.csr_array((np.ones(place.size), (place, np.arange(place.size)))) @ values
