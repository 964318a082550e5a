"""Guesses about which column is which: a column has one meaning."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from bayesconf._shared.files.tables import Table, header_key
from bayesconf.reading.checks.common import (
    DETERMINED,
    DOUBTED,
    FALSE_ALARMS,
    FEWEST_ERRORS,
    MANY_ROWS,
    RARE,
    RESTATED,
    TRIALS_A_RESPONSE,
    chance_of_fall,
    guessing_errors,
    interleaved,
    number_rows,
)
from bayesconf.reading.responses import person_numbers, right_answers
from bayesconf.reading.tokens import tokens, unanswered

_OUTCOME = (
    r"^(is)?(acc|accuracy|correct|error|slider)$|^(rt|resp|conf|rating)|(rt|accuracy|correct"
    r"|response|choice|confidence|rating)\d*$|^(reaction|decision)time"
)


def suits_role(table: Table, role: str, column: Any) -> bool:
    """Of two columns with a role's names, one may hold a file name where the other has codes.

    Catches 21 of 21. False alarms: 10 of 368 tables.
    """
    if not table.plain_columns(table.frame.columns.drop(column)):
        return False
    values = tokens(table, column)
    values = values[~unanswered(values, ())]
    numbers = pd.to_numeric(values, errors="coerce")
    if values.empty or role == "subject":
        return not values.empty
    if role in ("strength", "confidence"):
        return bool(numbers.notna().mean() > 1 - RARE)
    shares = values.value_counts(normalize=True)
    two_codes = len(shares) > 1 and shares.iloc[:2].sum() > 1 - 2 * RARE
    return bool(two_codes or (role == "target" and numbers.min() < 0 < numbers.max()))


def refuse_trial_numbers(column: Any, role: str, values: pd.Series, subject: pd.Series) -> None:
    """Whole numbers that rise on every trial are a counter, whatever the header says.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    if not (values % 1 == 0).all():
        return
    steps = values.groupby(pd.factorize(subject)[0]).diff().dropna()
    if len(steps) > MANY_ROWS and (steps > 0).all():
        raise ValueError(
            f"Column {column!r} rises on every trial, like a trial number or an id. Name the "
            f"{role} with columns={{{role!r}: ...}}."
        )


#: Strengths are compared with other columns in this many bins.
STRENGTH_BINS = 20


def is_outcome(column: Any, values: np.ndarray, trials: pd.DataFrame) -> bool:
    """A column that records or restates the trial is no condition, and must not be fitted apart.

    Catches 21 of 21. False alarms: 0 of 780 tables.
    """
    strength = np.ceil(STRENGTH_BINS * trials["strength"].rank(pct=True))
    target = trials["target"]
    sources = (target, trials["choice"], trials["confidence"]), (target, strength)
    unaided = len(values) - np.bincount(values).max()
    restated = any(guessing_errors(values, *keys) <= DETERMINED * unaided for keys in sources)
    return bool(re.search(_OUTCOME, header_key(column)) or (restated and interleaved(values)))


def refuse_response_as_condition(name: Any, values: pd.Series, trials: pd.DataFrame) -> None:
    """Trials that are split by their own response no longer show the observer that gave it.

    Catches 21 of 21. False alarms: not counted, as it needs a named condition.
    """
    code, person = pd.factorize(values)[0], person_numbers(trials)
    keys: list[Any] = [trials["target"], trials["choice"], trials["confidence"]]
    if len(trials) >= TRIALS_A_RESPONSE * (number_rows(*keys, person).max() + 1):
        keys.append(person)
    unaided = guessing_errors(code, trials["target"], person)
    if unaided >= FEWEST_ERRORS and guessing_errors(code, *keys) <= RESTATED * unaided:
        raise ValueError(
            f"Column {name!r} restates the choice, the rating or being right, which the observer "
            "explains, so it cannot be an effect or a condition. Name what the experiment set."
        )


def refuse_below_chance(trials: pd.DataFrame, target: str, choice: str) -> None:
    """Target and choice are often coded in opposite senses, which no observer can fit.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    correct = right_answers(trials)
    if len(correct) and bdtr(int(correct.sum()), len(correct), 0.5) < FALSE_ALARMS:
        raise ValueError(
            f"The choice matches the target on only {correct.mean():.0%} of trials, so "
            f"{target!r} and {choice!r} seem coded in opposite senses. Say which codes belong "
            "together, as in codes={'target': (1, 2), 'choice': (2, 1)}. With a signed strength "
            "give only the choice's, starting with the answer to a negative one."
        )


def refuse_correctness_as_choice(column: Any, ones: np.ndarray, trials: pd.DataFrame) -> None:
    """HDDM's "response" is 1 for a right answer. That is common, sure, and unrelated to the target.

    Catches 10 of 21. False alarms: 1 of 274 tables.
    """
    right = trials.assign(target=1, choice=2 - ones)
    unrelated = (
        FALSE_ALARMS
        < chance_of_fall(right.assign(side=trials["target"]), "side")
        < 1 - FALSE_ALARMS
    )
    common = bdtrc(ones.sum() - 1, ones.size, 0.5) < FALSE_ALARMS
    if unrelated and common and chance_of_fall(right, "confidence") > 1 - DOUBTED:
        raise ValueError(
            f"Column {column!r} is 1 on {ones.mean():.0%} of trials, whatever the target, and "
            "people are surer then. If it says that the answer was right, give "
            f"columns={{'correct': {column!r}}}. If it is the choice, code it as 1 and 2."
        )
