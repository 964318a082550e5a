"""Real and simulated responses, by the value of each covariate."""

from typing import Any

import numpy as np
import pandas as pd

from bayesconf.data.changes import PRACTICE
from bayesconf.data.slopes import TRIALS_DONE, slope_parts, slopes_among
from bayesconf.results.sessions import Replicates
from bayesconf.results.subject import SubjectFit

MOST_BINS = 8
#: What shows each parameter. An observer's own show in how well ratings tell right from wrong.
SHOWN_BY = {
    **dict.fromkeys(["d_prime", "drift"], "accuracy"),
    **dict.fromkeys(["criterion", "start", "drift_bias"], "choice"),
    **dict.fromkeys(["boundary", "non_decision"], "time"),
    "confidence": "confidence",
}


def by_covariate(fits: list[SubjectFit], data: Replicates) -> dict[tuple[str, str], pd.DataFrame]:
    """Return, by (measure, term), a row for each bin of the term and a column for each session.

    Differences between people's means are taken out. Practice is binned as the trials done.
    """
    trials = pd.concat(
        [x.trials.assign(subject=at) for at, x in enumerate(fits)], ignore_index=True
    )
    person, tables = trials["subject"].to_numpy(), {}
    for name in slopes_among(trials):
        parameter, term = slope_parts(name)
        measure = SHOWN_BY.get(parameter, "resolution")
        x = TRIALS_DONE if term == PRACTICE else name
        tables[measure, term] = _means(data, measure, person, _binned(trials[x], person))
    return tables


def _binned(x: pd.Series, person: np.ndarray) -> np.ndarray:
    whole = x.where(x == x.round())  # Where a run begins, a lag is a mean instead.
    if whole.nunique() <= MOST_BINS and 2 * whole.count() > len(x):
        return whole.to_numpy()
    bins = x if x.nunique() <= MOST_BINS else np.ceil(MOST_BINS * x.groupby(person).rank(pct=True))
    return x.groupby(bins).transform("mean").to_numpy()


def _means(data: Replicates, measure: str, person: np.ndarray, x: np.ndarray) -> pd.DataFrame:
    def by_x(values: np.ndarray, counted: Any = True) -> pd.DataFrame:
        table = pd.DataFrame(np.where(counted, values, np.nan).T)
        return (table - table.groupby(person).transform("mean") + table.mean()).groupby(x).mean()

    signal, ratings = data.strength > 0, data.ratings
    if measure == "resolution":
        return by_x(ratings, signal & data.correct) - by_x(ratings, signal & ~data.correct)
    if measure == "time":
        return by_x(np.log(data.times), data.times[0] > 0)
    if measure == "accuracy":
        return by_x(data.correct, signal)
    return by_x(data.responses > 0 if measure == "choice" else ratings)
