"""What one person's accuracy and ratings leave to be learned."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtrc

from bayesconf.data.fisher import joined_chance
from bayesconf.reading.checks.common import chance_of_fall
from bayesconf.reading.responses import is_right, right_answers, signed_responses

BY_CHANCE = 0.05
#: The level of the test for a reversed scale. Where several people have one, it is likelier than a
#: sound one for anyone whose own p-value is under the second number.
ANY_REVERSED, LIKELY_REVERSED = 0.005, 0.3


def near_chance(trials: pd.DataFrame) -> bool:
    """Tell whether the accuracy could be that of guessing."""
    right = right_answers(trials)
    return bool(bdtrc(right.sum() - 1, len(right), 0.5) > BY_CHANCE)


def errs(trials: pd.DataFrame) -> bool:
    """Tell whether any trial with a signal was answered wrongly."""
    return not right_answers(trials).all()


def nothing_to_learn(trials: pd.DataFrame) -> str | None:
    """Return the kind of doubt, if these trials cannot show how confidence follows accuracy."""
    responses = np.unique(signed_responses(trials))
    if max(np.sum(responses < 0), np.sum(responses > 0)) == 1:
        return "one_rating"
    if "rt" in trials and _rates_at_random(trials):
        return "random_ratings"
    return None if errs(trials) else "no_errors"


def reversed_scales(sessions: Sequence[pd.DataFrame]) -> np.ndarray:
    """Return the p-value of accuracy falling with confidence, or NaN where the scale seems sound.

    One short session says little, so those in which it falls are tested together, by Fisher's
    method given that each p-value is under a half (Zhao, Small and Su 2019). If that still finds
    one without the clearest, several are reversed. Someone near chance shows nothing.
    """
    p_values = np.array(
        [1.0 if near_chance(x) else chance_of_fall(x, "confidence") for x in sessions]
    )
    falls = np.argsort(p_values)[: np.sum(p_values < 0.5)]
    p_values = p_values.clip(1e-300)
    logs = np.log(2 * p_values[falls])
    named = np.zeros(len(sessions), bool)
    if joined_chance(logs) < ANY_REVERSED:
        named[falls[0]] = True
        if joined_chance(logs[1:]) < ANY_REVERSED:
            named = p_values < LIKELY_REVERSED
    return np.where(named, p_values, np.nan)


def _rates_at_random(trials: pd.DataFrame) -> bool:
    """Tell whether the ratings could be noise, which only the most flexible timed observer fits."""
    causes = trials[["strength", "rt"]].rank(pct=True).fillna(0.5)
    causes["right"] = is_right(trials) * 1.0
    ratings = trials["confidence"] - trials["confidence"].mean()
    centred = (causes - causes.mean()).to_numpy()
    slopes, _, rank, _ = np.linalg.lstsq(centred, ratings)
    explained = (centred @ slopes) @ ratings / (ratings @ ratings)
    return bool(chdtrc(rank, len(trials) * explained) > BY_CHANCE)
