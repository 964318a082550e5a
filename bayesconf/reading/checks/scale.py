"""Guesses about the scale of confidence: it has one unit and one direction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtr

from bayesconf._shared.files.tables import listing
from bayesconf.reading.checks.common import (
    FALSE_ALARMS,
    FEWEST_SIGNED,
    LONGEST_SCALE,
    MOST_CODES,
    MOST_UNDECLARED,
    RARE,
    SIGN_FOLLOWS,
    chance_of_fall,
)

REVERSED_SCALE = (
    "Accuracy falls as confidence rises. If low ratings mean sure, list the scale from least to "
    "most confident in levels=, as in [6, 5, 4, 3, 2, 1]."
)


#: Levels were cut at quantiles if this share of the sessions have a mean within so many standard
#: errors of the scale's middle, and would by no more than this chance.
CENTRED, NEAR_THE_MIDDLE, CENTRED_BY_CHANCE = 0.75, 0.4, 1e-3


def refuse_quantile_levels(levels: pd.Series, session: pd.Series) -> None:
    """Levels that were cut at each session's own quantiles have the same mean in all of them.

    Ties move it a little. Catches 21 of 21. False alarms: 0 of 723 tables.
    """
    own = levels.groupby(session.to_numpy())
    apart = (own.mean() - (levels.max() + 1) / 2).abs() + 0.5 / own.size()
    errors, count = np.sort(apart / own.sem()), int(np.ceil(CENTRED * own.ngroups))
    chance = bdtrc(count - 1, own.ngroups, 2 * ndtr(errors[count - 1]) - 1)
    if errors[count - 1] < NEAR_THE_MIDDLE and chance < CENTRED_BY_CHANCE:
        raise ValueError(
            "Most sessions' mean confidence is the middle of the scale, as if a slider had been "
            "cut at their own quantiles, so their means cannot differ. Give the slider's own "
            "values, or keep the column confidence_original that read_trials adds."
        )


def is_finer_scale(declared: Sequence[Any], ratings: pd.Series) -> bool:
    """``levels=6`` cuts a slider into six; but a few ratings off a scale of six are mistakes.

    Catches 21 of 21. False alarms: 0 of 840 tables.
    """
    mostly = len(declared) <= MOST_UNDECLARED and ratings.dropna().isin(declared).mean() > 1 - RARE
    return not mostly and ratings.nunique() > max(2 * len(declared), LONGEST_SCALE)


def refuse_signed_ratings(column: Any, ratings: pd.Series, choice: pd.Series) -> None:
    """Confidence that is signed by the choice would make every sure choice 1 the least sure.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    numbers, second = _answered(ratings, choice)
    above, second = numbers[numbers != 0] > 0, second[numbers != 0]
    both_signs = len(above) >= FEWEST_SIGNED and above.any() and not above.all()
    if both_signs and abs(np.where(above == second, 1, -1).mean()) > SIGN_FOLLOWS:
        raise ValueError(
            f"The sign of column {column!r} follows the choice. If it is signed confidence, pass "
            "signed_confidence=True."
        )


def _answered(ratings: pd.Series, choice: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the ratings that are numbers and have a choice, and whether each choice is 2."""
    numbers, choices = pd.to_numeric(ratings.to_numpy(), errors="coerce"), choice.to_numpy()
    known = ~np.isnan(numbers + choices)
    return numbers[known], choices[known] == 2


#: The choices' ratings are apart if one's are the higher in this share of pairs of trials, with
#: this many trials of each choice, and two ratings for each side.
APART, FEWEST_A_CHOICE, FEWEST_TWO_SIDED = 0.99, 20, 4


def refuse_two_sided_scale(column: Any, ratings: pd.Series, choice: pd.Series) -> None:
    """A scale from "sure left" to "sure right" holds the choice too, and is least sure midway.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    numbers, second = _answered(ratings, choice)
    ranks = pd.Series(numbers).rank(pct=True).to_numpy()
    enough = min(second.sum(), (~second).sum()) >= FEWEST_A_CHOICE
    apart = enough and abs(ranks[second].mean() - ranks[~second].mean()) > APART - 0.5
    if apart and len(np.unique(numbers)) >= FEWEST_TWO_SIDED:
        raise ValueError(
            f"The two choices have hardly a rating in common in column {column!r}. If its "
            "scale runs from sure of one answer to sure of the other, subtract its middle so "
            "that choice 1 is negative, and pass signed_confidence=True."
        )


#: Two people's sliders differ in range if one's high ratings are this many times the other's.
OTHER_RANGE = 8


def refuse_two_ranges(column: Any, ratings: pd.Series, subject: pd.Series) -> None:
    """One site's slider may run to 1 and another's to 100, which would pass for an effect.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    if subject.nunique() < 2:
        return
    own = ratings.groupby(subject, observed=True)
    highest = own.quantile(1 - RARE)
    highest = highest[(own.nunique() > MOST_CODES) & (highest > 0)].sort_values()
    if (jump := highest / highest.shift() >= OTHER_RANGE).any():
        low = highest.iloc[: jump.argmax()]
        raise ValueError(
            f"Column {column!r} is mostly under {low.max():.3g} for subject {listing(low.index)}, "
            f"and {highest.max():.3g} for others. Put everyone's ratings on one range. If they "
            "are on one, give the number of levels to cut it into, as in levels=6."
        )


def refuse_reversed_scale(trials: pd.DataFrame) -> None:
    """In some labs 1 means sure, and every observer would then be fitted upside down.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    if chance_of_fall(trials, "confidence") < FALSE_ALARMS:
        raise ValueError(
            f"{REVERSED_SCALE} A table that was read is in that order already, so its fit needs no "
            "such list. Subtract a slider from its highest value. If the scale is right as it is, "
            "list it in rising order."
        )
