"""What a table of clean trials says of each, as arrays."""

import numpy as np
import pandas as pd


def person_numbers(trials: pd.DataFrame) -> np.ndarray:
    """Number each trial's subject from 0, in the order in which they first appear."""
    return pd.factorize(trials["subject"].to_numpy())[0]


def places_by(numbers: np.ndarray) -> list[np.ndarray]:
    """Return the places of each distinct number, such as a person's, from the lowest number up."""
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)


def has_signal(trials: pd.DataFrame) -> np.ndarray:
    """Return which trials have a strength above zero, and so a right answer."""
    return trials["strength"].to_numpy() > 0


def is_right(trials: pd.DataFrame) -> np.ndarray:
    """Return where the choice is the target."""
    return trials["choice"].to_numpy() == trials["target"].to_numpy()


def right_answers(trials: pd.DataFrame) -> np.ndarray:
    """Return `is_right` for only the trials that have a right answer."""
    return is_right(trials)[has_signal(trials)]


def signed_responses(trials: pd.DataFrame) -> np.ndarray:
    """Return each trial's confidence, which is negative for choice 1."""
    return trials["confidence"].to_numpy() * (2 * trials["choice"].to_numpy() - 3)
