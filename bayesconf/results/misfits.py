"""What an observer gets wrong: statistics of one real session, against those of simulated ones.

A difference is first put in SDs of single trials: Cohen's h for a share, and d for a mean. Its
``size`` is that times the root of the share of the trials that it concerns, as Cohen's w is.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtri

from bayesconf.results.sessions import Replicates

CHOICE, ACCURACY, CONFIDENCE = "share of choice 2", "accuracy", "mean confidence"
SUREST, REPEATS = "share of the highest rating", "share of repeated choices"
SHARES = (CHOICE, ACCURACY, SUREST, REPEATS)
QUANTILES = {"10% quantile of time": 0.1, "median time": 0.5, "90% quantile of time": 0.9}
#: A falling boundary shows mostly in the very slowest times, once the other parameters have moved.
QUANTILES["99% quantile of time"] = 0.99
LAST_RATING, LAST_TIME = "correlation with the last rating", "correlation with the last time"
ALL, ERRORS, FAST, SLOW = "all trials", "errors", "fast answers", "slow answers"
#: A misfit is beyond chance if any of a person's would be so this seldom, by Bonferroni's rule.
BY_CHANCE = 0.05
#: It is then serious from this size, which is that of missing an even choice by 7.5 points.
SERIOUS = 0.15
#: A statistic needs this many real trials, and is judged by at most so many simulated sessions.
FEWEST_TRIALS, MOST_SESSIONS = 10, 250
#: Answers are fast or slow beyond these quantiles of the real times.
SPEEDS = (0.25, 0.75)
COLUMNS = ["observed", "predicted", "z", "size", "points_to"]


class Cause(StrEnum):
    """What a misfit points to."""

    BIAS = "a bias toward one choice"
    GROWTH = "another growth of accuracy with strength"
    FAST_ERRORS = "a varying start or fast guesses"
    SLOW_ERRORS = "a falling boundary or a varying drift"
    SHAPE = "another shape of the times"
    TIME_BY_STRENGTH = "a time that follows the strength"
    RATING_TIME = "another tie between rating and time"
    INSIGHT = "more or less insight into errors"
    VISIBILITY = "confidence that follows the strength"
    ASYMMETRY = "confidence that differs with the choice"
    LAST_CHOICE = "a pull of earlier choices"
    LAST_RATING = "a pull of earlier ratings"
    LAST_TIME = "a pull of earlier times"


#: A cause, or those of a value that is lower and higher than predicted.
type Causes = Cause | tuple[Cause, Cause]
#: Sets of trials by name, each with its causes. A set may differ from session to session.
type Sets = dict[str, tuple[Any, Causes]]


class _Statistic(NamedTuple):
    name: str
    among: str
    causes: Causes
    #: Its value in each session, the same in SDs of single trials, and its number of real trials.
    values: np.ndarray
    scores: np.ndarray
    trials: int


def misfit_table(data: Replicates) -> pd.DataFrame:
    """Return one person's statistics by (statistic, among), with the largest misfit first."""
    data, rows = data.thinned(MOST_SESSIONS), {}
    for one in (*_of_responses(data), *_of_times(data)):
        drawn = np.flatnonzero(np.isfinite(one.scores[1:])) + 1
        if (
            one.trials >= FEWEST_TRIALS
            and np.isfinite(one.scores[0])
            and 2 * len(drawn) > len(one.scores)
        ):
            gap = one.scores[0] - one.scores[drawn].mean()
            # Near a ceiling, the sessions agree far more closely than a count can be known.
            error = max(one.scores[drawn].std(), one.trials**-0.5)
            size = gap * np.sqrt(one.trials / len(data.target))
            cause = one.causes[int(gap > 0)] if isinstance(one.causes, tuple) else one.causes
            values = one.values[0], one.values[drawn].mean()
            rows[one.name, one.among] = *values, gap / error, size, str(cause)
    index = pd.MultiIndex.from_tuples(list(rows), names=["statistic", "among"])
    table = pd.DataFrame(list(rows.values()), index, COLUMNS).astype(
        dict.fromkeys(COLUMNS[:4], float)
    )
    grade = (table["z"].abs() > _limit(len(table))) * (1 + (table["size"].abs() >= SERIOUS))
    table.insert(4, "severity", np.array(["chance", "slight", "serious"])[grade])
    return table.iloc[np.lexsort((-table["z"].abs(), -grade))]


def _limit(statistics: int) -> float:
    return -ndtri(BY_CHANCE / 2 / max(statistics, 1))


def largest(tables: Mapping[Any, pd.DataFrame], failing: Collection[Any]) -> dict[Any, Any]:
    """Return the first row of each person who has a misfit beyond chance, or is ``failing``.

    It is empty if so many people would show such misfits by chance.
    """
    firsts = {x: next(y[:1].reset_index().itertuples()) for x, y in tables.items() if len(y)}
    found = {x: row for x, row in firsts.items() if row.severity != "chance" or x in failing}
    many = bdtrc(len(found) - 1, len(tables), BY_CHANCE) < 1.001 * BY_CHANCE
    limit = _limit(sum(map(len, tables.values())))
    return found if many or any(abs(row.z) > limit for row in found.values()) else {}


def _each(name: str, compute: Callable, scale: Callable, sets: Sets) -> Iterator[_Statistic]:
    for among, (counted, causes) in sets.items():
        values = compute(counted)
        trials = np.count_nonzero(np.atleast_2d(counted)[0])
        yield _Statistic(name, among, causes, values, scale(values), int(trials))


def _shares(data: Replicates, name: str, events: np.ndarray, sets: Sets) -> Iterator[_Statistic]:
    return _each(name, partial(data.mean, events), lambda x: 2 * np.arcsin(np.sqrt(x)), sets)


def _means(data: Replicates, sets: Sets) -> Iterator[_Statistic]:
    sd = data.ratings[0].std() or np.nan
    return _each(CONFIDENCE, partial(data.mean, data.ratings), lambda x: x / sd, sets)


def _by_strength(data: Replicates, causes: Causes, among: Any = True, words: str = "") -> Sets:
    groups = [data.groups == x for x in np.unique(data.groups)]
    sets: Sets = {f"{words}strength {data.span(x)}": (x & among, causes) for x in groups}
    return sets if len(sets) > 1 else {}


def _by_choice(data: Replicates, causes: Causes, among: Any = True, words: str = "") -> Sets:
    return {f"{words}choice {x + 1}": (((data.responses > 0) == x) & among, causes) for x in (0, 1)}


def _of_responses(data: Replicates) -> Iterator[_Statistic]:
    second, signal, known = data.responses > 0, data.strength > 0, data.last_response != 0
    right, wrong = data.correct & signal, ~data.correct & signal
    everything: Sets = {ALL: (data.strength >= 0, Cause.BIAS)}
    yield from _shares(data, CHOICE, second, everything | _by_strength(data, Cause.BIAS))
    accuracy = _by_strength(data, Cause.GROWTH, signal) or {ALL: (signal, Cause.GROWTH)}
    yield from _shares(data, ACCURACY, data.correct, accuracy)
    errors: Sets = {ERRORS: (wrong, Cause.INSIGHT)}
    yield from _means(data, errors)
    for words, among in (("right answers", right), (ERRORS, wrong)):
        yield from _means(data, _by_strength(data, Cause.VISIBILITY, among, f"{words} at "))
        yield from _means(data, _by_choice(data, Cause.ASYMMETRY, among, f"{words} with "))
    surest = np.abs(data.responses) == data.levels
    yield from _shares(data, SUREST, surest, errors | _by_strength(data, Cause.VISIBILITY))
    repeated = second == (data.last_response > 0)
    yield from _shares(data, REPEATS, repeated, {ALL: (known, Cause.LAST_CHOICE)})
    last = np.where(known, np.abs(data.last_response), np.nan)
    yield _correlation(LAST_RATING, Cause.LAST_RATING, np.abs(data.responses), last)


def _of_times(data: Replicates) -> Iterator[_Statistic]:
    if not data.times.size:
        return
    logs, signal, timed = np.log(data.times), data.strength > 0, data.timed
    low, high = np.nanquantile(logs[0], SPEEDS)
    fast, slow, spread = (
        timed & (logs <= low),
        timed & (logs >= high),
        (high - low) / np.ptp(ndtri(SPEEDS)),
    )
    yield from _shares(
        data, CHOICE, data.responses > 0, {FAST: (fast, Cause.BIAS), SLOW: (slow, Cause.BIAS)}
    )
    speeds: Sets = {FAST: (fast & signal, (Cause.FAST_ERRORS, Cause.SLOW_ERRORS))}
    speeds[SLOW] = slow & signal, (Cause.SLOW_ERRORS, Cause.FAST_ERRORS)
    yield from _shares(data, ACCURACY, data.correct, speeds)
    yield from _means(data, {FAST: (fast, Cause.RATING_TIME), SLOW: (slow, Cause.RATING_TIME)})
    for name, share in QUANTILES.items():
        tail = (Cause.SLOW_ERRORS, Cause.SHAPE) if share > 0.5 else Cause.SHAPE
        errors = ~data.correct & signal & timed
        sets: Sets = {ALL: (timed, tail), ERRORS: (errors, (Cause.FAST_ERRORS, Cause.SLOW_ERRORS))}
        sets |= _by_choice(data, Cause.BIAS, timed) | _by_strength(
            data, Cause.TIME_BY_STRENGTH, timed
        )
        for level, value in enumerate(data.level_values[0] if share < 0.9 else [], 1):
            sets[f"rating {value:.3g}"] = (
                timed & (np.abs(data.responses) == level),
                Cause.RATING_TIME,
            )
        # In this unit, a quantile moves as far as the share of the times below it does.
        unit = (
            spread
            * np.sqrt(share * (1 - share))
            / np.exp(-(ndtri(share) ** 2) / 2)
            * np.sqrt(2 * np.pi)
        )
        sets = sets if share < 0.95 else {ALL: sets[ALL]}
        yield from _each(name, partial(data.quantile, share), partial(_log_over, unit), sets)
    last = np.log(np.where(timed, data.last_time, np.nan))
    yield _correlation(LAST_TIME, Cause.LAST_TIME, logs, last)


def _log_over(unit: float, times: np.ndarray) -> np.ndarray:
    return np.log(times) / unit


def _correlation(name: str, cause: Cause, values: np.ndarray, last: np.ndarray) -> _Statistic:
    """Every session is set against the real last trial, which is what a fit's lags follow."""
    known = np.isfinite(last)
    with np.errstate(invalid="ignore", divide="ignore"):
        x, y = (
            one - one.sum(-1, keepdims=True) / known.sum()
            for one in (values[:, known], last[known])
        )
        r = x @ y / np.sqrt((x * x).sum(axis=1) * (y @ y))
    return _Statistic(name, ALL, cause, r, r, int(known.sum()))
