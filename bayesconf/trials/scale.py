"""From the ratings that people gave to the levels 1 to K of a confidence scale."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeGuard, cast

import numpy as np
import pandas as pd

from bayesconf._shared.tables import Table, listing
from bayesconf.trials.coding import NINES, RARE, token

type Levels = int | Sequence[Any] | None

#: Ratings with more distinct values than 0 to 100 in fives are a slider.
MOST_UNDECLARED = 21
MOST_LEVELS = 50
SLIDER_BINS = 6
_REMEDY = "List codes for no answer in missing=, or the scale's values, lowest first, in levels=."


def read_scale(
    table: Table, column: Any, ratings: pd.Series, subject: pd.Series, levels: Levels
) -> tuple[pd.Series, int, str]:
    """Return each rating's level, the number of levels, and the rule in words."""
    if is_listed(levels):
        scale = [token(value) for value in levels]
        if len(set(scale)) < check_levels(len(scale)):
            raise ValueError(f"levels={levels!r} must name each value of the scale once.")
        return _place(table, column, ratings, scale)
    count = None if levels is None else check_levels(int(cast(float, levels)))
    if (words := ratings.map(lambda rating: isinstance(rating, str))).any():
        raise ValueError(f"{table.locate(column, words)}, which is not a number. {_REMEDY}")

    ratings = ratings.astype(float)
    values = np.sort(ratings.unique())
    declared = list(map(float, range(1, (count or 0) + 1)))
    # A few values too many are mistakes, and not a finer scale to be binned.
    if declared and len(values) <= max(2 * len(declared), 11):
        return _place(table, column, ratings, declared)
    if len(suspects := _codes_among(ratings)):
        raise ValueError(
            f"{table.locate(column, ratings.isin(suspects))}. The other ratings are "
            f"{listing(np.setdiff1d(values, suspects))}, so {listing(suspects)} may stand for "
            f"missing confidence. {_REMEDY}"
        )
    if not declared and len(values) <= MOST_UNDECLARED:
        return _place(table, column, ratings, _whole_scale(values))
    if ratings.groupby(subject).diff().dropna().gt(0).all():
        raise ValueError(
            f"Column {column!r} rises on every trial, like a trial number or an id. Name the "
            "ratings with columns={'confidence': ...}."
        )
    bins = count or SLIDER_BINS
    by_subject = ratings.groupby(subject)
    level = ((by_subject.rank() - 0.5) / by_subject.transform("size") * bins).astype(int) + 1
    rule = f"a slider, cut at each person's quantiles into {bins} levels, with ties kept together"
    return level, bins, rule


def is_listed(levels: Levels) -> TypeGuard[Sequence[Any]]:
    """Return whether ``levels`` lists a scale's values, and does not count them."""
    return levels is not None and not isinstance(levels, int | float | np.number)


def scale_rule(scale: Iterable[Any]) -> str:
    """Return how a result records a scale of these values."""
    return f"the ratings {listing(scale, MOST_LEVELS)}"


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
            f"{listing(scale, 12)}. {_REMEDY}"
        )
    return level.astype(int), len(scale), scale_rule(scale)


def _codes_among(ratings: pd.Series) -> np.ndarray:
    """Return the values that look less like points of the scale than like codes."""
    shares = ratings.value_counts(normalize=True).sort_index()
    values, share = shares.index.to_numpy(), shares.to_numpy()
    slider, negative = len(values) > MOST_UNDECLARED, values[values < 0]
    if 0 < len(negative) < len(values):
        balanced = np.isclose(-values[0], values[-1]) and len(negative) >= (values > 0).sum() - 1
        stray = values.tolist() == [-1, 0, 1] and share[0] < RARE
        if stray or (not balanced and (not slider or len(negative) <= 4)):
            return negative
    if len(values) < 3:
        return values[np.isin(np.abs(values), NINES)]
    if not slider and 0 < share[values % 1 != 0].sum() < 0.01:
        return values[values % 1 != 0]
    if values[:2].tolist() == [0, 1] and not slider and share[0] < min(0.02, share[1] / 10):
        return values[:1]

    gaps = np.diff(values)
    widest = int(gaps.argmax())
    low, high = values[: widest + 1], values[widest + 1 :]
    few, many = (high, low) if len(high) <= len(low) else (low, high)
    gap, span = gaps[widest], np.ptp(many)
    if slider:  # A person may leave much of a slider unused.
        nines = np.isin(few, (-99, -999, -9999, 999, 9999)).all()
        apart = gap > 3 * span or (nines and gap > span / 4)
    elif values[0] >= 0 and values[-1] <= 11:  # Or the top of a short scale, but few go past 7.
        apart = few[0] > 7 >= many[-1] and gap > gaps.min()
    else:
        apart = gap >= max(span, 3 * gaps.min())
    return few if apart and len(few) <= 4 else values[:0]


def _whole_scale(values: np.ndarray) -> list[float]:
    """Return the scale that these values lie on, with any level that nobody used."""
    if (values % 1 == 0).all() and values[0] >= 0 and values[-1] <= 11:
        first = min(int(values[0]), 1)
        return list(map(float, range(first, max(int(values[-1]), first + 1) + 1)))
    if len(values) == 1:
        return [values[0] - 1, values[0]]
    steps = (values - values[0]) / np.diff(values).min()
    if steps[-1] >= MOST_UNDECLARED or not np.allclose(steps, steps.round()):
        return values.tolist()
    grid = np.linspace(values[0], values[-1], round(steps[-1]) + 1)
    grid[steps.round().astype(int)] = values
    # Scales that run from a bet against one's choice to a bet on it often have no zero.
    return [x for x in grid.tolist() if x in values or not np.isclose(x, 0)]
