"""Guesses about whether a covariate knows the response that it is to predict."""

from typing import Any

import numpy as np
import pandas as pd

from bayesconf.reading.checks.common import FEWEST_ERRORS
from bayesconf.reading.responses import is_right, person_numbers

#: One thing gives another away if it leaves this share of its variance.
GIVEN_AWAY = 0.1
#: Times and covariates are compared in this many bins.
BINS = 10
#: A moving average that includes its own trial is undone by the responses around it. The earlier
#: ones are a sixth of a session, within these limits, and the later ones a quarter as many.
EARLIER = (20, 100)
#: So many rows settle it.
MOST_ROWS = 5_000
_REMEDY = "Name what was there before the response, or its lag()."


def refuse_response_as_covariate(name: Any, values: pd.Series, trials: pd.DataFrame) -> None:
    """Feedback, a reward or a second copy of the rating would be used to predict itself.

    Catches 21 of 21. False alarms: not counted, as it needs a named covariate.
    """
    person, target = person_numbers(trials), trials["target"].to_numpy()
    numbers = values if values.dtype.kind in "iuf" else pd.factorize(values)[0]
    ranks = pd.Series(np.asarray(numbers, float)).groupby(person).rank(pct=True)

    def variance(x: pd.Series, *keys: Any) -> float:
        groups = x.groupby([person, target, *map(np.asarray, keys)])
        left, freedom = x - groups.transform("mean"), len(x) - groups.ngroups
        return (left**2).sum() / freedom if freedom >= FEWEST_ERRORS else np.nan

    responses = _responses(trials)
    pairs: list[tuple[Any, ...]] = [(ranks, trials["choice"], trials["confidence"])]
    if "rt" in responses:
        pairs.append((ranks, np.ceil(BINS * responses["rt"].groupby(person).rank(pct=True))))
    # A reward is zero after every error, whatever its size after the rest, so ties stay apart.
    bins = ranks.where(
        ranks.groupby([person, ranks]).transform("size") > BINS, np.ceil(BINS * ranks) + 1
    )
    pairs += [(response, bins) for _, response in responses.items()]
    if any(variance(x, *keys) < GIVEN_AWAY * variance(x) - 1e-12 for x, *keys in pairs):
        raise ValueError(
            f"{name!r} gives away the same trial's choice, rating, accuracy or time, so it cannot "
            f"be a covariate of that trial. {_REMEDY}"
        )


def refuse_response_among_terms(formula: str, terms: pd.DataFrame, trials: pd.DataFrame) -> None:
    """A rolling mean or a change of score holds its own trial's response, beside others.

    Catches 21 of 21. False alarms: not counted, as it needs a named covariate.
    """
    trials, terms = trials[:MOST_ROWS], terms[:MOST_ROWS]
    person = person_numbers(trials)
    earlier = int(np.clip(np.median(np.bincount(person)) / 6, *EARLIER))
    shifts = [*range(earlier + 1), *range(-(earlier // 4), 0)]

    def variance(table: pd.DataFrame) -> float:
        """Return what the other columns leave of the first."""
        centred = (table - table.groupby(person[table.index]).transform("mean")).to_numpy()
        scaled = centred[:, 1:] / np.maximum(centred[:, 1:].std(axis=0), 1e-300)
        return np.var(centred[:, 0] - scaled @ np.linalg.lstsq(scaled, centred[:, 0])[0])

    for _, response in _responses(trials).items():
        own = [response.groupby(person).shift(x) for x in shifts]
        table = pd.concat([*own, terms, terms.groupby(person).shift()], axis=1).dropna()
        if len(table) < 3 * table.shape[1]:
            continue
        if variance(table) < GIVEN_AWAY * variance(table.iloc[:, : len(own)]) - 1e-12:
            raise ValueError(
                f"With the other trials, {formula!r} gives away the same trial's "
                f"{response.name}, as a rolling mean that includes it does. {_REMEDY}"
            )


def _responses(trials: pd.DataFrame) -> pd.DataFrame:
    found = trials[["choice", "confidence"]].assign(accuracy=is_right(trials))
    if "rt" in trials and trials["rt"].dtype.kind == "f":
        found["rt"] = trials["rt"].fillna(trials["rt"].median()).fillna(0.0)
    return found.astype(float)
