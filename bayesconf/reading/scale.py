"""From the ratings that people gave to the levels 1 to K of a confidence scale."""

from collections.abc import Sequence
from typing import Any, TypeGuard, cast

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, listing
from bayesconf.reading.checks.codes import (
    SCALE_REMEDY,
    refuse_coded_ratings,
    refuse_ratings_out_of_line,
)
from bayesconf.reading.checks.columns import refuse_trial_numbers
from bayesconf.reading.checks.common import LONGEST_SCALE, MOST_UNDECLARED, centred
from bayesconf.reading.checks.scale import is_finer_scale, refuse_two_ranges
from bayesconf.reading.responses import person_numbers
from bayesconf.reading.tokens import token

type Levels = int | Sequence[Any] | None

MOST_LEVELS = 50
SLIDER_BINS = 6
#: How the rule for a slider begins, and the column that keeps its values, or a probability's.
SLIDER, ORIGINAL = "a slider", "confidence_original"
#: Levels that go with those values less than this, within people, have been recoded since.
LEAST_CORRELATION = 0.1
#: On a scale of probabilities, at most this share of the ratings lie under a half.
UNDER_EVEN = 0.1
#: The column in which `rating_values` travel with some trials.
VALUE = "confidence_value"


def read_scale(
    table: Table, column: Any, ratings: pd.Series, trials: pd.DataFrame, levels: Levels
) -> tuple[pd.Series, int, str]:
    """Return each rating's level, the number of levels, and the rule in words."""
    if is_listed(levels):
        scale = declared_ratings(levels)
        if len(set(scale)) < check_levels(len(scale)):
            raise ValueError(f"levels={levels!r} must name each value of the scale once.")
        return _place(table, column, ratings, scale)
    declared = declared_ratings(levels)
    if any(words := [isinstance(rating, str) for rating in ratings.tolist()]):
        raise ValueError(f"{table.locate(column, words)}, which is not a number. {SCALE_REMEDY}")

    ratings = ratings.astype(float)
    values = np.sort(ratings.unique())
    if declared and not is_cut(levels, ratings):
        return _place(table, column, ratings, declared)
    if not declared:
        refuse_two_ranges(column, ratings, trials["subject"])
    refuse_coded_ratings(table, column, ratings, trials)
    refuse_ratings_out_of_line(table, column, ratings, trials)
    if not declared and len(values) <= MOST_UNDECLARED:
        return _place(table, column, ratings, _whole_scale(values))
    subject = person_numbers(trials)
    refuse_trial_numbers(column, "confidence", ratings, trials["subject"])
    bins = len(declared) or SLIDER_BINS
    by_subject = ratings.groupby(subject)
    level = ((by_subject.rank() - 0.5) / by_subject.transform("size") * bins).astype(int) + 1
    rule = f"{SLIDER}, cut at each person's quantiles into {bins} levels, with ties kept together"
    return level, bins, rule


def rating_values(trials: pd.DataFrame) -> pd.Series:
    """Return ratings that can be compared between people: the levels, or the `ORIGINAL` values.

    A slider's levels are each person's quantiles, and so have the same mean for everyone.
    """
    levels = trials["confidence"].astype(float)
    if ORIGINAL not in trials:
        return levels
    values = pd.to_numeric(trials[ORIGINAL], errors="coerce").astype(float)
    x, y = (centred(one.to_numpy(), person_numbers(trials)) for one in (values, levels))
    behind = values.notna().all() and x @ y >= LEAST_CORRELATION * np.sqrt((x @ x) * (y @ y))
    return values if behind else levels


def certainty(ratings: pd.Series) -> float | None:
    """Return 1 or 100 if the ratings could be probabilities or percentages, and else None."""
    values = pd.to_numeric(ratings.unique(), errors="coerce")
    if not 0 <= values.min() <= values.max() <= 100:
        return None
    if values.max() <= 1:
        return 1.0 if (values % 1).any() else None
    return 100.0 if values.max() > 50 else None


def as_probabilities(values: pd.Series, stated: bool | None) -> pd.Series | None:
    """Return `rating_values` as probabilities of being right, if they are ``stated`` or seem to be.

    One of two choices is seldom given less than even odds. So where many ratings lie in the lower
    half of the scale, its bottom more likely means a guess.
    """
    whole = certainty(values)
    if stated and whole is None:
        raise ValueError(
            f"probabilities=True, but the ratings run from {values.min():g} to {values.max():g}. "
            "Put them on a scale that ends at 1 or 100, before they are read."
        )
    if whole is None or stated is False:
        return None
    return values / whole if stated or (values < whole / 2).mean() <= UNDER_EVEN else None


def is_listed(levels: Levels) -> TypeGuard[Sequence[Any]]:
    """Return whether ``levels`` lists a scale's values, and does not count them."""
    return levels is not None and not isinstance(levels, int | float | np.number)


def declared_ratings(levels: Levels) -> list[Any]:
    """Return the ratings that ``levels`` says are on the scale, as tokens."""
    if is_listed(levels):
        return [token(value) for value in levels]
    return [] if levels is None else [*range(1, check_levels(int(cast(float, levels))) + 1)]


def is_cut(levels: Levels, ratings: pd.Series) -> bool:
    """Return whether ``levels`` is a number of bins for these ratings, and not their scale."""
    if levels is None or is_listed(levels):
        return False
    return is_finer_scale(declared_ratings(levels), ratings)


def rises(levels: Levels) -> bool:
    """Return whether ``levels`` lists numbers in rising order, and so vouches for their order."""
    scale = declared_ratings(levels)
    return is_listed(levels) and all(isinstance(x, float) for x in scale) and scale == sorted(scale)


def check_levels(count: int) -> int:
    """Return a number of confidence levels, if it is within the limits."""
    if not 2 <= count <= MOST_LEVELS:
        raise ValueError(
            f"levels= gives {count} confidence levels, and the limits are 2 and {MOST_LEVELS}. "
            "Leave it out to have a finer scale binned as a slider."
        )
    return count


def _place(
    table: Table, column: Any, ratings: pd.Series, scale: list[Any]
) -> tuple[pd.Series, int, str]:
    level = ratings.map({value: place for place, value in enumerate(scale, 1)})
    if level.isna().any():
        raise ValueError(
            f"{table.locate(column, level.isna())}, which is outside the confidence scale "
            f"{listing(scale, 12)}. {SCALE_REMEDY}"
        )
    return level.astype(int), len(scale), f"the ratings {listing(scale, MOST_LEVELS)}"


def _whole_scale(values: np.ndarray) -> list[float]:
    """Return the scale that these values lie on, with any level that nobody used.

    It starts where such scales do, and not at the lowest rating given, so that two sessions get
    the same levels though one of them left the lowest unused.
    """
    low, high = values[0], values[-1]
    if (values % 1 == 0).all() and low >= 0 and high <= LONGEST_SCALE:
        least = min(int(low), 1)
        return list(map(float, range(least, max(int(high), least + 1) + 1)))
    if len(values) == 1:
        return [low - 1, low]
    step = np.gcd.reduce(np.round(np.diff(values) * 1e6).astype(np.int64)) / 1e6
    chance = [half for half in (0.5, 50) if half <= low and high <= 2 * half]
    for first in (*chance, min(low, step) if low >= 0 else min(low, -high), low):
        steps = (values - first) / (step or np.inf)
        if 0 < steps[-1] < MOST_UNDECLARED - 0.5 and np.allclose(steps, steps.round()):
            grid = np.linspace(first, high, round(steps[-1]) + 1).round(9)
            grid[steps.round().astype(int)] = values
            # Scales that run from a bet against one's choice to a bet on it often have no zero.
            return [x for x in grid.tolist() if x in values or not np.isclose(x, 0)]
    return values.tolist()
