"""What several guesses share."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bayesconf._shared.files.tables import Table
from bayesconf.reading.responses import has_signal, person_numbers, right_answers

#: The level of the tests of accuracy. It is small because one study can hold 500 people.
FALSE_ALARMS = 1e-4
#: A code for no answer, or a slip, is on less than this share of the trials.
RARE = 0.15
#: Ratings with more distinct values than 0 to 100 in fives are a slider.
MOST_UNDECLARED = 21
#: Scales of whole numbers end by the first of these, and most of them by the second.
LONGEST_SCALE, USUAL_SCALE = 11, 7
#: A column that rises or differs on this many of a person's rows does so by design.
MANY_ROWS = 50
NO_STIMULUS = (
    r"^rt|rt$|time|latenc|acc|corr|err|resp|conf|rating|score|points|reward|feedback"
    r"|aware|^pas$|vivid|^certain|^(how|un)?sure|key$|button"
    r"|trial|block|sess|task|^run|^day|index|this[a-z]*n$"
)


def any_numbers(table: Table, column: Any) -> pd.Series:
    """Return a column without a role as numbers. It is no fault if they cannot be read."""
    try:
        return table.numbers(column, strict=False)
    except ValueError:
        return pd.Series(float("nan"), table.frame.index)


#: A column follows from others if they leave this share of the errors of guessing it. Values come
#: in long runs if they change this much as often as they would by chance.
DETERMINED = 0.2


def interleaved(values: np.ndarray) -> bool:
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return bool(np.mean(values[1:] != values[:-1]) >= DETERMINED * (1 - shares @ shares))


def guessing_errors(values: ArrayLike, *keys: ArrayLike) -> int:
    """Return how often a value is not the commonest one among the rows with the same keys."""
    group, (value, distinct) = number_rows(*keys), pd.factorize(np.asarray(values))
    pairs, counts = np.unique(group * len(distinct) + value, return_counts=True)
    firsts = np.flatnonzero(np.diff(pairs // len(distinct), prepend=-1))
    return len(value) - int(np.maximum.reduceat(counts, firsts).sum())


def number_rows(*keys: ArrayLike) -> np.ndarray:
    """Number the distinct rows of some columns of whole numbers."""
    columns = np.array([np.asarray(x, np.int64) for x in keys])
    return pd.factorize(np.ravel_multi_index(tuple(columns), columns.max(axis=1) + 1))[0]


#: A sign that goes with the choice this closely, on this many trials, is the choice.
SIGN_FOLLOWS, FEWEST_SIGNED = 0.95, 12


#: A study has at most this many codes. A gap of this many steps, or spans, parts them from a scale.
MOST_CODES, WIDE_GAP = 4, 3


#: The level of the test for a 0, or for a top rating that lies this many steps beyond the next.
DOUBTED, SET_APART = 0.01, 1.5


#: A column restates the rating if the response leaves this share of the errors of guessing it, or
#: of the variance of its rank. It takes this many trials for each response, and this many errors.
RESTATED, TRIALS_A_RESPONSE, FEWEST_ERRORS = 0.05, 5, 10


def centred_ranks(values: ArrayLike, person: np.ndarray) -> np.ndarray:
    """Return each value's rank as a share of its person's trials, less their mean."""
    return centred(pd.Series(np.asarray(values)).groupby(person).rank(pct=True).to_numpy(), person)


def centred(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Return the values less their person's mean."""
    return values - (np.bincount(person, values) / np.bincount(person))[person]


def chance_of_fall(trials: pd.DataFrame, column: str) -> float:
    """Return the one-sided p-value of accuracy falling with a column's rank, within people."""
    signal = has_signal(trials)
    person = pd.factorize(person_numbers(trials)[signal])[0]
    rank, size = centred_ranks(trials[column].to_numpy()[signal], person), np.bincount(person)
    correct = centred(right_answers(trials), person)
    variance = (np.bincount(person, rank**2) * np.bincount(person, correct**2) / size).sum()
    return float(ndtr(rank @ correct / np.sqrt(variance))) if variance > 1e-12 else 0.5
