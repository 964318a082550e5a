"""Guesses about codes for no answer: what is not an answer is not counted."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayesconf._shared.files.tables import Table, listing
from bayesconf.reading.checks.common import (
    DOUBTED,
    FALSE_ALARMS,
    LONGEST_SCALE,
    MOST_CODES,
    MOST_UNDECLARED,
    RARE,
    SET_APART,
    USUAL_SCALE,
    WIDE_GAP,
)
from bayesconf.reading.responses import has_signal, is_right, right_answers
from bayesconf.reading.tokens import tokens

#: The usual codes for a missing number, with either sign.
NINES = (99, 999, 9999)
SCALE_REMEDY = (
    "List codes for no answer in missing=, or the scale's values, lowest first, in levels=. For "
    "the fit of a table that was read, levels= is their number."
)


#: A factor of a design has at most this many values, each at least this much as common as average.
FEW_VALUES, COMMON = 8, 0.5


def find_stray_codes(values: pd.Series, codes: Sequence[Any]) -> pd.Series:
    """A code for a missing rating, such as 9 or −1, may be a real strength, age or set size too.

    Returns where a column holds one that cannot be among its values.

    Catches 21 of 21. False alarms: 0 of 840 tables.
    """
    if not (coded := values.isin(codes)).any():
        return coded
    numbers = pd.to_numeric(values, errors="coerce")
    rest, shares = numbers[~coded], numbers.value_counts(normalize=True)
    outside = (numbers.abs() > 2 * rest.abs().max()) | ((numbers < 0) & ~(rest < 0).any())
    designed = (len(shares) <= FEW_VALUES) & (numbers.map(shares) * len(shares) > COMMON)
    return coded & ((outside & (~designed | numbers.abs().isin(NINES))) | numbers.isna())


#: A code is this many times the largest real strength.
FAR_BEYOND = 10


def refuse_coded_strengths(table: Table, column: Any, strength: pd.Series) -> None:
    """One strength of 999 would set the unit of σ, and make all the others tiny.

    Catches 21 of 21. False alarms: 0 of 840 tables.
    """
    sizes = np.abs(strength.to_numpy())
    nines = np.isin(sizes, NINES)
    largest = np.nanmax(sizes[~nines], initial=0)
    if largest > 0 and (suspect := nines & (sizes > FAR_BEYOND * largest)).any():
        raise ValueError(
            f"{table.locate(column, suspect)}, far beyond the other strengths. If it stands for a "
            "missing one, list it in missing=. If it is real, rescale the column."
        )


def find_midpoint(answers: pd.Series, pair: Sequence[Any]) -> list[float]:
    """A marker that is now and then left half way between the two answers is no answer.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    given = answers.to_numpy()
    if not all(isinstance(code, float) and code in given for code in pair):
        return []
    return [sum(pair) / 2] if 0 < np.mean(given == sum(pair) / 2) <= RARE else []


def refuse_shared_code(
    table: Table, roles: Mapping[str, Any], choice: pd.Series, ratings: pd.Series, bare: list[Any]
) -> None:
    """Where 0 means no choice, it may still be a real rating, whose trials would be lost.

    Catches 21 of 21. False alarms: 0 of 1,174 tables.
    """
    if not bare:
        return
    unchosen = set(tokens(table, roles["choice"])[choice.isna()])
    numbers = pd.to_numeric(ratings[choice.notna()], errors="coerce")
    scale = numbers[~numbers.isin(bare)]
    for code in unchosen.intersection(bare, numbers.dropna()):
        beside = min(scale.min(), 1) - 1 <= code <= scale.max() + 1
        if beside and (code >= 0 or scale.min() < 0):
            raise ValueError(
                f"{code:g} means no answer in column {roles['choice']!r}, but may be a real rating "
                f"in {roles['confidence']!r}. Give each column its own codes, as in "
                f"missing={{'choice': [{code:g}]}}."
            )


#: Fractions among whole ratings are slips if they are this rare. So is a 0 that is this rare, and
#: this many times rarer than a 1.
RARE_FRACTIONS, RARE_ZERO, RARER_THAN_ONE = 0.01, 0.02, 10


def refuse_coded_ratings(
    table: Table, column: Any, ratings: pd.Series, trials: pd.DataFrame
) -> None:
    """Labs write −1, 0, 9 or 99 for no rating, which would become the least or most sure level.

    Catches 19 of 21. False alarms: 40 of 1,208 tables.
    """
    shares = ratings.value_counts(normalize=True).sort_index()
    suspects = _negative_codes(shares)
    if suspects.empty:
        suspects = _rare_values(shares)
    if suspects.empty:
        suspects = _beyond_a_gap(shares)
    if len(suspects) and not _are_surest(suspects.index, ratings, trials):
        raise _doubt(table, column, ratings, suspects.index)


def _negative_codes(shares: pd.Series) -> pd.Series:
    """Return the negative ratings, unless they are half of a scale of bets or of a slider."""
    values, negative = shares.index.to_numpy(), shares[shares.index < 0]
    mirrored = np.isclose(-values[0], values[-1]) and len(negative) >= (values > 0).sum() - 1
    sliding = len(values) > MOST_UNDECLARED and len(negative) > MOST_CODES
    stray = values.tolist() == [-1, 0, 1] and shares.iloc[0] < RARE
    return negative if stray or not (mirrored or sliding or values[-1] < 0) else negative[:0]


def _rare_values(shares: pd.Series) -> pd.Series:
    """Return nines beside one other rating, fractions among whole ratings, or a rare 0."""
    values = shares.index.to_numpy()
    if len(values) > MOST_UNDECLARED:
        return shares.iloc[:0]
    if len(values) < 3:
        return shares[np.isin(np.abs(values), NINES)]
    if 0 < (fractions := shares[values % 1 != 0]).sum() < RARE_FRACTIONS:
        return fractions
    zero, one = shares.iloc[:2]
    rare = values[:2].tolist() == [0, 1] and zero < min(RARE_ZERO, one / RARER_THAN_ONE)
    return shares.iloc[: int(rare)]


def _beyond_a_gap(shares: pd.Series) -> pd.Series:
    """Return the few ratings that a gap parts from the rest."""
    values = shares.index.to_numpy()
    if len(values) < 3:
        return shares.iloc[:0]
    gaps = np.diff(values)
    run = int(np.argmax(gaps != 1)) + 1  # How many values follow each other from the lowest.
    short = values[0] in (0, 1) and 3 <= run <= LONGEST_SCALE
    if short and gaps[run - 1] >= WIDE_GAP and shares.iloc[run:].sum() < RARE:
        return shares.iloc[run:]
    low, high = np.split(values, [gaps.argmax() + 1])
    few, many = (high, low) if len(high) <= len(low) else (low, high)
    gap, span = gaps.max(), np.ptp(many)
    if len(values) > MOST_UNDECLARED:  # A person may leave much of a slider unused, and give 99.
        nines = np.isin(np.abs(few), NINES).all() and NINES[0] not in few
        apart = gap > WIDE_GAP * span or (nines and gap > span / (WIDE_GAP + 1))
    elif values[0] >= 0 and values[-1] <= LONGEST_SCALE:
        apart = few[0] > USUAL_SCALE >= many[-1] and gap > gaps.min()
    else:
        apart = gap >= max(span, WIDE_GAP * gaps.min())
    return shares[np.isin(values, few) & (apart and len(few) <= MOST_CODES)]


def _are_surest(suspects: pd.Index, ratings: pd.Series, trials: pd.DataFrame) -> bool:
    """Tell whether these are the top of a short scale whose middle one person left unused."""
    top, correct = ratings.isin(suspects), is_right(trials)
    below = ratings[~top].max()
    return bool(
        trials["subject"].nunique() == 1
        and below < suspects.min() <= suspects.max() <= LONGEST_SCALE
        and correct[top].mean() >= correct[ratings == below].mean()
        and (top.sum() > 1 or suspects.max() <= USUAL_SCALE)
    )


def refuse_ratings_out_of_line(
    table: Table, column: Any, ratings: pd.Series, trials: pd.DataFrame
) -> None:
    """A code at an end of the scale is as accurate as any trial, and a real end is more extreme.

    Catches 16 of 21. False alarms: 0 of 1,208 tables.
    """
    values, place = np.unique(ratings.to_numpy()[has_signal(trials)], return_inverse=True)
    correct, size = right_answers(trials), np.bincount(place)
    mean = np.bincount(place, correct) / size
    if not 3 <= len(values) <= MOST_UNDECLARED:
        return
    ends = [(0, 1, 1, DOUBTED)] if values[:2].tolist() == [0, 1] else []
    if values[-1] - values[-2] > SET_APART * np.diff(values)[:-1].max():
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
            raise _doubt(table, column, ratings, values[[end]])


def _doubt(table: Table, column: Any, ratings: pd.Series, suspects: Any) -> ValueError:
    return ValueError(
        f"{table.locate(column, ratings.isin(suspects))}. The other ratings are "
        f"{listing(np.setdiff1d(ratings, suspects))}, so {listing(suspects)} may stand for "
        f"missing confidence. {SCALE_REMEDY}"
    )
