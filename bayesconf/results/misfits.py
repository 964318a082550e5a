"""What an observer gets wrong: statistics of one real session, against those of simulated ones.

A difference is first put in SDs of single trials: Cohen's h for a share, and d for a mean. Its
``size`` is that times the root of the share of the trials that it concerns, as Cohen's w is.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtri

from bayesconf.results.sessions import Replicates
from bayesconf.results.statistics import statistics

#: A misfit is beyond chance if any of a person's would be so this seldom, by Bonferroni's rule.
BY_CHANCE = 0.05
#: It is then serious from this size, which is that of missing an even choice by 7.5 points.
SERIOUS = 0.15
#: A statistic needs this many real trials, and is judged by at most so many simulated sessions.
FEWEST_TRIALS, MOST_SESSIONS = 10, 250
COLUMNS = ["observed", "predicted", "z", "size", "points_to"]


def misfit_table(data: Replicates) -> pd.DataFrame:
    """Return one person's statistics by (statistic, among), with the largest misfit first."""
    data, rows = data.thinned(MOST_SESSIONS), {}
    for one in statistics(data):
        drawn = np.flatnonzero(np.isfinite(one.scores[1:])) + 1
        known = one.trials >= FEWEST_TRIALS and np.isfinite(one.scores[0])
        if known and 2 * len(drawn) > len(one.scores):
            gap = one.scores[0] - one.scores[drawn].mean()
            z = gap / max(one.scores[drawn].std(), one.least_error)
            size = gap * np.sqrt(one.trials / len(data.target))
            cause = one.causes[int(gap > 0)] if isinstance(one.causes, tuple) else one.causes
            rows[one.name, one.among] = one.values[0], one.values[drawn].mean(), z, size, str(cause)
    index = pd.MultiIndex.from_tuples(list(rows), names=["statistic", "among"])
    numbers = dict.fromkeys(COLUMNS[:-1], float)
    table = pd.DataFrame(list(rows.values()), index, COLUMNS).astype(numbers)
    grade = (table["z"].abs() > _limit(len(table))) * (1 + (table["size"].abs() >= SERIOUS))
    table.insert(4, "severity", np.array(["chance", "slight", "serious"])[grade])
    return table.iloc[np.lexsort((-table["z"].abs(), -grade))]


def _limit(count: int) -> float:
    return -ndtri(BY_CHANCE / 2 / max(count, 1))


def largest(tables: Mapping[Any, pd.DataFrame], failing: Collection[Any]) -> dict[Any, Any]:
    """Return the first row of each person who has a misfit beyond chance, or is ``failing``.

    It is empty if so many people would show such misfits by chance.
    """
    firsts = {x: next(y[:1].reset_index().itertuples()) for x, y in tables.items() if len(y)}
    found = {x: row for x, row in firsts.items() if row.severity != "chance" or x in failing}
    many = bdtrc(len(found) - 1, len(tables), BY_CHANCE) < 1.001 * BY_CHANCE
    limit = _limit(sum(map(len, tables.values())))
    return found if many or any(abs(row.z) > limit for row in found.values()) else {}
