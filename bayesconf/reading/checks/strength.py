"""Guesses about the strength: it is what the experiment set, and more is easier."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesconf._shared.files.tables import Table, header_key
from bayesconf.reading.checks.common import (
    FALSE_ALARMS,
    FEWEST_ERRORS,
    NO_STIMULUS,
    RESTATED,
    TRIALS_A_RESPONSE,
    any_numbers,
    centred_ranks,
    chance_of_fall,
    guessing_errors,
    number_rows,
)
from bayesconf.reading.responses import person_numbers, right_answers

_STRENGTH = (
    r"coh|contrast|diff(?!erent)|strength|intensit|^soa|snr|noise|signal|eviden|delta|level|morph"
    r"|magnitude|tilt|offset|velocity|^ease|easiness"
)


def is_signed_strength(table: Table, column: Any) -> bool:
    """A "stimulus" with both signs and several sizes holds the target and the strength at once.

    Catches 21 of 21. False alarms: 0 of 494 tables.
    """
    values = table.numbers(column, strict=False)
    return bool(values.abs().nunique() > 2 and (values < 0).any())


def refuse_falling_accuracy(trials: pd.DataFrame, column: str) -> None:
    """A column of difficulty runs the other way from a strength.

    Catches 17 of 21. False alarms: 0 of 1,208 tables.
    """
    if chance_of_fall(trials, "strength") < FALSE_ALARMS:
        raise ValueError(
            f"Accuracy falls as the strength rises in column {column!r}. If higher values are "
            "harder, say so with ranked='higher-is-harder'. If the direction was declared, reverse "
            "it."
        )


#: The level of the test at zero strength. It is made once for a study, and not for each person.
ZERO_ALARMS = 1e-3


def refuse_informative_zero(column: Any, nominal: pd.Series, trials: pd.DataFrame) -> None:
    """Difficulties are often numbered from 0, which the model takes for no signal.

    Catches 12 of 21. False alarms: 0 of 116 tables.
    """
    zero = trials.assign(side=nominal)[(trials["strength"] == 0) & nominal.notna()]
    # With every target set to 1, being right is choosing 1, which must not depend on the side.
    if len(zero) and chance_of_fall(zero.assign(strength=1), "side") < ZERO_ALARMS:
        raise ValueError(
            f"A strength of 0 means no signal, but where {column!r} is 0 the choice is right on "
            f"{(zero['side'] == zero['choice']).mean():.0%} of trials. If 0 is a strength like the "
            "others, give ranked='higher-is-easier' or ranked='higher-is-harder', or shift the "
            "column. If nothing was shown, empty the target on those trials."
        )


#: Ranks fill this share of at most this many equal steps from zero, to this part of a step.
FILLED, MOST_RANKS, EVEN_TO = 2 / 3, 30, 0.01


def are_ranks(strength: pd.Series) -> bool:
    """Strengths such as 1 to 12 may only number the stimuli, so no power law is put on them.

    Catches 21 of 21. False alarms: 0 of 840 tables.
    """
    values = np.unique(strength)
    if len(values := values[values > 0]) < 2:
        return False
    steps = values / np.diff(values, prepend=0).min()
    whole = np.allclose(steps, steps.round(), rtol=0, atol=EVEN_TO)
    return bool(whole and steps[-1].round() < min(len(steps) / FILLED, MOST_RANKS) + 1)


def refuse_rating_as_strength(trials: pd.DataFrame, column: str) -> None:
    """The key that gave the rating goes with accuracy too, and would explain the rating away.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    if _restates_rating(trials, "strength"):
        raise ValueError(
            f"Column {column!r} restates the rating, so it is an outcome of the trial. Name what "
            "the experiment set as the strength, or give columns={'strength': None}."
        )


#: A design's values are equally common, unless a test at this level says otherwise.
UNEVEN = 0.01


def refuse_unnamed_strength(others: Table, trials: pd.DataFrame) -> None:
    """Strengths that are pooled as one inflate meta-d′, and hide the Bayesian observer.

    Their column is known by its name, or by its effect on accuracy.

    Catches 17 of 21. False alarms: 3 of 494 tables.
    """
    for column in others.plain_columns():
        name, numbers = header_key(column), any_numbers(others, column)
        words = others.text(column).str.casefold()
        if words.nunique() < 2 or re.search(NO_STIMULUS, name):
            continue
        plausible = re.search(_STRENGTH, name) or words.isin(["easy", "hard", "difficult"]).any()
        sized = trials.assign(size=numbers.abs()).dropna(subset="size")
        # People who favour one answer are more accurate on that target, under whatever name.
        is_target = not guessing_errors(words, trials["target"])
        if is_target or _restates_rating(sized, "size"):
            continue
        if not plausible and numbers.nunique() > 1:
            plausible = abs(chance_of_fall(sized, "size") - 0.5) > 0.5 - FALSE_ALARMS
            counts = sized["size"].value_counts()
            spread = counts.var(ddof=0) * len(counts) / counts.mean()
            # What a person reports goes with accuracy too, but only a design is balanced.
            if plausible and not chdtrc(len(counts) - 1, spread) > UNEVEN:
                raise ValueError(
                    f"{others.name} gives no varying strength, but accuracy varies with "
                    f"{column!r}. If that is an outcome of the trial, such as a second rating, "
                    "give columns={'strength': None}. Only if the experiment set it before each "
                    "trial is it the 'strength' in columns=."
                )
        if plausible:
            raise ValueError(
                f"{others.name} gives no varying strength, but {column!r} may be one. Name it with "
                f"columns={{'strength': {column!r}}}, or give columns={{'strength': None}} if all "
                "trials are of one strength."
            )


def _restates_rating(trials: pd.DataFrame, column: str) -> bool:
    """Tell whether a column follows from each person's response, as no stimulus does.

    Someone who is never wrong may well rate by the stimulus alone, so they show nothing.
    """
    values, errors = trials[column].to_numpy(), np.sum(~right_answers(trials))
    if errors < max(FEWEST_ERRORS, RESTATED * len(trials)) or np.ptp(values) == 0:
        return False
    person = person_numbers(trials)
    keys = trials["choice"], trials["confidence"], person
    if len(trials) < TRIALS_A_RESPONSE * (number_rows(*keys).max() + 1):
        return False
    x, rating = centred_ranks(values, person), centred_ranks(trials["confidence"], person)
    in_step = (x @ rating) ** 2 > (1 - RESTATED) * (x @ x) * (rating @ rating) > 0
    return bool(
        in_step or guessing_errors(values, *keys) < RESTATED * guessing_errors(values, person)
    )
