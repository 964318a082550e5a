"""The statistics by which a session is judged, and the cause that each points to."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesconf.results.sessions import Replicates

CHOICE, ACCURACY, CONFIDENCE = "share of choice 2", "accuracy", "mean confidence"
SUREST, REPEATS = "share of the highest rating", "share of repeated choices"
SHARES = (CHOICE, ACCURACY, SUREST, REPEATS)
QUANTILES = {"10% quantile of time": 0.1, "median time": 0.5, "90% quantile of time": 0.9}
#: A falling boundary shows mostly in the very slowest times, once the other parameters have moved.
QUANTILES["99% quantile of time"] = 0.99
LAST_RATING, LAST_TIME = "correlation with the last rating", "correlation with the last time"
ALL, ERRORS, FAST, SLOW = "all trials", "errors", "fast answers", "slow answers"
#: Answers are fast or slow beyond these quantiles of the real times.
SPEEDS = (0.25, 0.75)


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


class Statistic(NamedTuple):
    name: str
    among: str
    causes: Causes
    #: Its value in each session, the same in SDs of single trials, and its number of real trials.
    values: np.ndarray
    scores: np.ndarray
    trials: int
    #: Real counts and times are coarse, so a score is known no better than this.
    least_error: float


def statistics(data: Replicates) -> Iterator[Statistic]:
    """Yield those of one person's sessions."""
    yield from _of_responses(data)
    yield from _of_times(data)


def _each(name: str, compute: Callable, scale: Callable, sets: Sets) -> Iterator[Statistic]:
    for among, (counted, causes) in sets.items():
        values = compute(counted)
        trials = int(np.count_nonzero(np.atleast_2d(counted)[0]))
        yield Statistic(name, among, causes, values, scale(values), trials, max(trials, 1) ** -0.5)


def _shares(data: Replicates, name: str, events: np.ndarray, sets: Sets) -> Iterator[Statistic]:
    return _each(name, partial(data.mean, events), lambda x: 2 * np.arcsin(np.sqrt(x)), sets)


def _means(data: Replicates, sets: Sets) -> Iterator[Statistic]:
    sd = data.ratings[0].std() or np.nan
    return _each(CONFIDENCE, partial(data.mean, data.ratings), lambda x: x / sd, sets)


def _by_strength(data: Replicates, causes: Causes, among: Any = True, words: str = "") -> Sets:
    groups = [data.groups == x for x in np.unique(data.groups)]
    sets: Sets = {f"{words}strength {data.span(x)}": (x & among, causes) for x in groups}
    return sets if len(sets) > 1 else {}


def _by_choice(data: Replicates, causes: Causes, among: Any, words: str = "") -> Sets:
    return {f"{words}choice {x + 1}": (((data.responses > 0) == x) & among, causes) for x in (0, 1)}


def _of_responses(data: Replicates) -> Iterator[Statistic]:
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


def _of_times(data: Replicates) -> Iterator[Statistic]:
    if not data.times.size:
        return
    logs, signal, timed = np.log(data.times), data.strength > 0, data.timed
    low, high = np.nanquantile(logs[0], SPEEDS)
    fast, slow = timed & (logs <= low), timed & (logs >= high)
    spread = (high - low) / np.ptp(ndtri(SPEEDS))
    yield from _shares(
        data, CHOICE, data.responses > 0, {FAST: (fast, Cause.BIAS), SLOW: (slow, Cause.BIAS)}
    )
    speeds: Sets = {FAST: (fast & signal, (Cause.FAST_ERRORS, Cause.SLOW_ERRORS))}
    speeds[SLOW] = slow & signal, (Cause.SLOW_ERRORS, Cause.FAST_ERRORS)
    yield from _shares(data, ACCURACY, data.correct, speeds)
    yield from _means(data, {FAST: (fast, Cause.RATING_TIME), SLOW: (slow, Cause.RATING_TIME)})
    for name, share in QUANTILES.items():
        yield from _quantiles(data, name, share, spread)
    last = np.log(np.where(timed, data.last_time, np.nan))
    yield _correlation(LAST_TIME, Cause.LAST_TIME, logs, last)


def _quantiles(data: Replicates, name: str, share: float, spread: float) -> Iterator[Statistic]:
    """Yield one quantile of each set's times, given the SD of their logs."""
    timed, errors = data.timed, ~data.correct & (data.strength > 0)
    sets: Sets = {ALL: (timed, (Cause.SLOW_ERRORS, Cause.SHAPE) if share > 0.5 else Cause.SHAPE)}
    if share <= 0.9:
        sets[ERRORS] = errors & timed, (Cause.FAST_ERRORS, Cause.SLOW_ERRORS)
        sets |= _by_choice(data, Cause.BIAS, timed)
        sets |= _by_strength(data, Cause.TIME_BY_STRENGTH, timed)
    for level, value in enumerate(data.level_values[0] if share <= 0.5 else [], 1):
        # Quick answers with the lowest rating began near a bound, or are guesses.
        causes = Cause.FAST_ERRORS if level == 1 else Cause.RATING_TIME, Cause.RATING_TIME
        sets[f"rating {value:.3g}"] = timed & (np.abs(data.responses) == level), causes
    # In this unit, a lognormal's quantile moves as far as the share of the times below it does.
    density = np.exp(-(ndtri(share) ** 2) / 2) / np.sqrt(2 * np.pi)
    unit = spread * np.sqrt(share * (1 - share)) / density
    rounding = np.diff(np.unique(data.times[0, timed])).min() / 2
    for one in _each(name, partial(data.quantile, share), lambda x: np.log(x) / unit, sets):
        yield one._replace(least_error=rounding / one.values[0] / unit)


def _correlation(name: str, cause: Cause, values: np.ndarray, last: np.ndarray) -> Statistic:
    """Every session is set against the real last trial, which is what a fit's lags follow."""
    known = np.isfinite(last)
    with np.errstate(invalid="ignore", divide="ignore"):
        x, y = (
            one - one.sum(-1, keepdims=True) / known.sum()
            for one in (values[:, known], last[known])
        )
        r = x @ y / np.sqrt((x * x).sum(axis=1) * (y @ y))
    return Statistic(name, ALL, cause, r, r, int(known.sum()), 0.0)
