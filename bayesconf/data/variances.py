"""Whether the evidence varies more under one target, from the slope of the ratings' zROC.

At each threshold, take the normal scores of the two targets' shares below it. If the second's SD is
s times the first's, their difference rises with their mean at the rate 2(s − 1) / (s + 1), which is
about log s. No observer is fitted for this.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesconf.data.covariates import fit_numbers
from bayesconf.data.design import strength_groups
from bayesconf.reading.responses import person_numbers, signed_responses

#: The variances are unequal if people's mean log s is beyond this margin, by a test of this level.
#: Observers with equal variances tilt the zROC by about as much.
MARGIN, FALSE_ALARMS = 0.05, 0.05
#: A threshold needs so many trials of each target on either side, and a condition so many people.
FEWEST_TRIALS, FEWEST_PEOPLE = 2, 3


def _sums(trials: pd.DataFrame, condition: np.ndarray) -> np.ndarray:
    """Return `_slope`, summed over the strengths, by condition and person."""
    target, strength = trials["target"].to_numpy(), trials["strength"].to_numpy()
    signed = signed_responses(trials)
    person = person_numbers(trials)
    sums = np.zeros((condition.max() + 1, person.max() + 1, 2))
    for cell, rows in trials.groupby([condition, person]).indices.items():
        groups, blank = strength_groups(strength[rows]), rows[strength[rows] == 0]
        for here in (rows[groups == x] for x in np.unique(groups)):
            first, second = (here[(target[here] == x) & (strength[here] > 0)] for x in (1, 2))
            sums[cell] += _slope(signed[first if len(first) else blank], signed[second])
    return sums


def _pooled(sums: np.ndarray) -> tuple[float, float]:
    """Return people's mean log s, and its standard error if they differ or if they do not."""
    total, precision = sums.sum(axis=0)
    if precision <= 0:
        return 0.0, np.inf
    mean, people = total / precision, np.count_nonzero(sums[:, 1])
    between = ((sums @ [1, -mean]) ** 2).sum() * people / max(people - 1, 1)
    return mean, np.sqrt(max(precision, between)) / precision


def checked_switch(asked: bool | str) -> bool | str:
    """Return the value of ``unequal_variance=``, if it is one."""
    if asked not in ("auto", True, False):
        raise ValueError(f"unequal_variance={asked!r} must be 'auto', True or False.")
    return asked if isinstance(asked, str) else bool(asked)


def is_unequal(asked: bool | str, trials: pd.DataFrame, by: Collection[Any]) -> bool:
    """Return what was asked, or if log s is clearly not 0, in all the trials or in a condition."""
    if checked_switch(asked) != "auto":
        return bool(asked)
    condition = fit_numbers(trials.assign(subject=0), by).to_numpy()
    sums = _sums(trials, condition)
    shared = [x for x in sums if len(sums) > 1 and np.count_nonzero(x[:, 1]) >= FEWEST_PEOPLE]
    parts = [sums.sum(axis=0), *shared]
    needed = -ndtri(FALSE_ALARMS / 2 / len(parts))
    return any(abs(mean) - MARGIN > needed * error for mean, error in map(_pooled, parts))


def _slope(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return that rate times its precision, and the precision, by generalised least squares."""
    cuts, sizes = np.union1d(first, second), np.array([[len(first)], [len(second)]])
    below = np.array([np.searchsorted(np.sort(x), cuts, "right") for x in (first, second)])
    below = below[:, (np.minimum(below, sizes - below) >= FEWEST_TRIALS).all(axis=0)]
    if below.shape[1] < 2:
        return 0.0, 0.0
    shares = below / sizes
    scores = ndtri(shares)
    rates = np.sqrt(2 * np.pi / sizes) * np.exp(scores**2 / 2)
    covariance = sum(
        (np.minimum.outer(x, x) - np.outer(x, x)) * np.outer(y, y)
        for x, y in zip(shares, rates, strict=True)
    )
    columns = np.array([np.ones(below.shape[1]), scores.mean(axis=0), scores[0] - scores[1]])
    sums = columns @ np.linalg.solve(covariance, columns.T)
    precision, total = sums[1, 1:] - sums[0, 1] * sums[0, 1:] / sums[0, 0]
    return total, precision
