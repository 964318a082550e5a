"""A population's effects and correlations, in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.tables import listing
from bayesconf.conditions import QUARTER
from bayesconf.links import Link

#: A direction this probable is called a finding. With no effect, that happens one time in twenty.
FINDING = 0.975
#: A trait's value is suspect if it holds this share of the trait's variance, among enough values.
DOMINANT, ENOUGH_VALUES = 0.7, 6


def findings(
    effects: pd.DataFrame,
    correlations: pd.DataFrame,
    typical: pd.DataFrame,
    meanings_by_name: Mapping[str, list[str]],
    links: Mapping[str, Link],
) -> list[str]:
    """Return sentences on each parameter's effects and correlations."""
    sentences = []
    for name, meanings in meanings_by_name.items():
        rows = zip(meanings, effects.loc[name].itertuples(), strict=True)
        sentences += _effects(name, links[name].name, [(x, row) for x, row in rows if x])
        if not any(meanings):
            sentences.append(_level(name, typical.loc[name]))
        if any(meaning.startswith("for the interaction") for meaning in meanings):
            sentences.append(
                "Beside an interaction, a single term's effect is where the other is zero or at "
                "its reference level (its average under S())."
            )
        if len(correlations):
            sentences.append(_correlations(name, correlations.loc[name]))
    return sentences


def _effects(name: str, link: str, rows: list[tuple[str, Any]]) -> list[str]:
    """Return a sentence for each finding, and one for all the other effects."""

    def amount(value: float) -> str:
        direction = "higher" if value > 0 else "lower"
        if link == "log":
            return f"{_two_digits(100 * np.expm1(value))}% {direction}"
        return f"{_two_digits(value)} {direction}{' in log odds' * (link == 'logit')}"

    found, unsettled = [], []
    for meaning, row in rows:
        probability = max(row.probability_positive, 1 - row.probability_positive)
        interval = f"90% interval {amount(row.lower)} to {amount(row.upper)}"
        if probability < FINDING:
            unsettled.append(f"{meaning} ({interval})")
        else:
            sure = "above 0.99" if probability > 0.99 else f"{probability:.2f}"
            found.append(
                f"{name} is {amount(row.mean)} {meaning} ({interval}; probability {sure})."
            )
    rest = f"The data do not settle whether {name} is higher or lower {', or '.join(unsettled)}."
    return found + [rest] * bool(unsettled)


def _two_digits(value: float) -> str:
    return np.format_float_positional(abs(value), 2, fractional=False, trim="-")


def _level(name: str, typical: pd.DataFrame) -> str:
    values = (
        f"{row.mean:.3g} ({row.lower:.3g} to {row.upper:.3g})" + f" in {x}" * (len(typical) > 1)
        for x, row in zip(typical.index, typical.itertuples(), strict=True)
    )
    return f"The median person's {name}, with a 90% interval, is {', '.join(values)}."


def _correlations(name: str, table: pd.DataFrame) -> str:
    positive = table["probability_positive"]
    counts = {"positive": (positive >= FINDING).sum(), "negative": (positive <= 1 - FINDING).sum()}
    if len(table) == 1:
        row, (first, second) = table.iloc[0], table.index[0]
        pair = f"between {first} and {second}"
        interval = f"90% interval {row['lower']:.2f} to {row['upper']:.2f}"
        if any(counts.values()):
            return f"People's {name} correlates {row['mean']:.2f} {pair} ({interval})."
        return f"Whether people's {name} correlates {pair} is not settled ({interval})."
    settled = " and ".join(f"{count} clearly {sign}" for sign, count in counts.items() if count)
    return (
        f"The {len(table)} correlations of people's {name} between conditions run from "
        f"{table['mean'].min():.2f} to {table['mean'].max():.2f}, with {settled or 'none settled'}."
    )


def coding_notes(cells: pd.DataFrame, terms: pd.Index, traits: list[str]) -> list[str]:
    """Point out numbers that may be codes: for categories, or for a missing answer."""
    notes, people = [], cells.drop_duplicates("subject")
    for name in cells.select_dtypes("number"):
        values = np.unique(cells[name])
        if (
            name in terms
            and name != QUARTER
            and 2 < len(values) <= 4
            and (np.diff(values) == 1).all()
        ):
            notes.append(
                f"{name} is taken as a number, with equal steps from {values[0]:g} to "
                f"{values[-1]:g}. If these are labels, write C({name})."
            )
        squares = ((people[name] - people[name].mean()) ** 2).groupby(people[name]).sum()
        many = name in traits and len(squares) >= ENOUGH_VALUES
        if many and squares.max() > DOMINANT * squares.sum():
            notes.append(
                f"The effect of {name} rests on its value of {squares.idxmax():g}, for subject "
                f"{listing(people['subject'][people[name] == squares.idxmax()])}. If that is a "
                "code for no answer, leave them out."
            )
    return notes
