"""From the ratings that people gave to the levels 1 to K of a confidence scale."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeGuard, cast

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayesconf._shared.tables import Table, listing
from bayesconf.trials.checks import FALSE_ALARMS
from bayesconf.trials.coding import NINES, RARE, token

type Levels = int | Sequence[Any] | None

#: Ratings with more distinct values than 0 to 100 in fives are a slider.
MOST_UNDECLARED = 21
MOST_LEVELS = 50
SLIDER_BINS = 6
#: How often a real 0, or a real top level beyond a gap, is doubted for its accuracy, at most.
DOUBTED = 0.01
_REMEDY = (
    "List codes for no answer in missing=, or the scale's values, lowest first, in levels=. For "
    "the fit of a table that was read, levels= is their number."
)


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
    if (words := ratings.map(lambda rating: isinstance(rating, str))).any():
        raise ValueError(f"{table.locate(column, words)}, which is not a number. {_REMEDY}")

    ratings = ratings.astype(float)
    values = np.sort(ratings.unique())
    if declared and not is_cut(levels, ratings):
        return _place(table, column, ratings, declared)
    suspects = _codes_among(ratings)
    if not len(suspects) or _are_surest(suspects, ratings, trials):
        suspects = _out_of_line(ratings, trials)
    if len(suspects):
        raise ValueError(
            f"{table.locate(column, ratings.isin(suspects))}. The other ratings are "
            f"{listing(np.setdiff1d(values, suspects))}, so {listing(suspects)} may stand for "
            f"missing confidence. {_REMEDY}"
        )
    if not declared and len(values) <= MOST_UNDECLARED:
        return _place(table, column, ratings, _whole_scale(values))
    subject = pd.factorize(trials["subject"])[0]
    if ratings.groupby(subject).diff().dropna().gt(0).all():
        raise ValueError(
            f"Column {column!r} rises on every trial, like a trial number or an id. Name the "
            "ratings with columns={'confidence': ...}."
        )
    bins = len(declared) or SLIDER_BINS
    by_subject = ratings.groupby(subject)
    level = ((by_subject.rank() - 0.5) / by_subject.transform("size") * bins).astype(int) + 1
    rule = f"a slider, cut at each person's quantiles into {bins} levels, with ties kept together"
    return level, bins, rule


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
    declared = declared_ratings(levels)
    # A few ratings off the scale are mistakes, and not a finer scale to be binned.
    mostly = len(declared) <= MOST_UNDECLARED and ratings.dropna().isin(declared).mean() > 1 - RARE
    return not mostly and ratings.nunique() > max(2 * len(declared), 11)


def rises(levels: Levels) -> bool:
    """Return whether ``levels`` lists numbers in rising order, and so vouches for their order."""
    scale = declared_ratings(levels)
    return is_listed(levels) and all(isinstance(x, float) for x in scale) and scale == sorted(scale)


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
    run = int(np.argmax(gaps != 1)) + 1  # How many values follow each other from the lowest.
    short = values[0] in (0, 1) and 3 <= run <= 11
    if short and gaps[run - 1] >= 3 and share[run:].sum() < RARE:
        return values[run:]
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


def _are_surest(suspects: np.ndarray, ratings: pd.Series, trials: pd.DataFrame) -> bool:
    """Tell whether these are the top of a short scale whose middle one person left unused."""
    top, correct = ratings.isin(suspects), trials["target"] == trials["choice"]
    below = ratings[~top].max()
    return bool(
        trials["subject"].nunique() == 1
        and below < suspects.min() <= suspects.max() <= 11
        and correct[top].mean() >= correct[ratings == below].mean()
        and (top.sum() > 1 or suspects.max() <= 7)
    )


def _out_of_line(ratings: pd.Series, trials: pd.DataFrame) -> np.ndarray:
    """Return a 0, or a top rating, whose trials are as accurate as any others.

    A real level at an end of the scale is at least as extreme in accuracy as its neighbour.
    """
    correct = (trials["target"] == trials["choice"])[trials["strength"] > 0]
    by_rating = correct.groupby(ratings).agg(["mean", "size"])
    values, (mean, size) = by_rating.index.to_numpy(), by_rating.to_numpy(float).T
    if not 3 <= len(values) <= MOST_UNDECLARED:
        return values[:0]
    ends = [(0, 1, 1, DOUBTED)] * (values[:2].tolist() == [0, 1])
    if values[-1] - values[-2] > 1.5 * np.diff(values)[:-1].max():
        ends.append((-1, -2, -1, DOUBTED))
    elif size[-1] < RARE * size.sum():
        ends.append((-1, -2, -1, FALSE_ALARMS))
    for end, beside, inward, limit in ends:
        both = np.average(mean[[end, beside]], weights=size[[end, beside]])
        error = np.sqrt(both * (1 - both) * (1 / size[end] + 1 / size[beside]))
        step = inward * (mean[end] - mean[beside])
        typical = abs(mean[end] - correct.mean()) < step
        # Trials without an answer are often scored as errors.
        scored = end == 0 and mean[end] == 0 and mean[beside] > 0.5
        if (typical or scored) and ndtr(-abs(step) / error) < limit:
            return values[[end]]
    return values[:0]


def _whole_scale(values: np.ndarray) -> list[float]:
    """Return the scale that these values lie on, with any level that nobody used.

    It starts where such scales do, and not at the lowest rating given, so that two sessions get
    the same levels though one of them left the lowest unused.
    """
    low, high = values[0], values[-1]
    if (values % 1 == 0).all() and low >= 0 and high <= 11:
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
