"""Dividing trials among the conditions that ``by=`` names."""

from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import NO_VALUE, Table, listing
from bayesconf.data.sequence import trial_order
from bayesconf.reading.checks.columns import refuse_response_as_condition
from bayesconf.reading.responses import person_numbers

#: The name under which time is a column.
QUARTER = "trial_quarter"
MOST_CONDITIONS = 50


def split_conditions(
    trials: pd.DataFrame, by: list[Any]
) -> tuple[list[str], dict[tuple[Any, ...], pd.DataFrame]]:
    """Return the columns that ``by`` names, and the trials for each tuple of their values."""
    if not by:
        return [], {(): trials}
    by_time = QUARTER in by and QUARTER not in trials
    trials = trials.assign(**{QUARTER: 0}) if by_time else trials
    columns = list(dict.fromkeys(Table(trials).require(name, "Correct by=.") for name in by))
    for column in columns:
        check_predictor(column, trials[column], trials["subject"])
        refuse_response_as_condition(column, trials[column], trials)
    if by_time:
        person = person_numbers(trials)
        for rows in trials.groupby([person, *columns], observed=True).groups.values():
            trials.loc[rows, QUARTER] = quarters(trials.loc[rows])
    grouped = trials.groupby(columns, observed=True)
    if grouped.ngroups > MOST_CONDITIONS:
        raise ValueError(
            f"{listing(columns)} makes {grouped.ngroups:,} conditions: more than the limit of "
            f"{MOST_CONDITIONS}. Name columns of conditions in by=."
        )
    parts = {next(rows[columns].itertuples(index=False, name=None)): rows for _, rows in grouped}
    return list(map(str, columns)), parts


def check_predictor(name: Any, values: pd.Series, subject: pd.Series) -> None:
    """Refuse a condition, group or trait that is missing on some trials, or spelled in two ways.

    The categories of a categorical are taken as they are.
    """
    text = Table(values.to_frame(name)).text(name)
    declared = isinstance(values.dtype, pd.CategoricalDtype)
    keys = text.map({cell: " ".join(cell.casefold().split()) for cell in text.unique()})
    if (empty := keys.isin([""] if declared else [*NO_VALUE, "inf", "-inf"])).any():
        word = text[empty].max()
        real = f" If {word!r} is a real value, make the column categorical." if word else ""
        raise ValueError(
            f"Column {name!r} is missing on {empty.sum():,} trials, of subject "
            f"{listing(subject[empty].unique())}. Fill it in on every row, or select the other "
            f"rows with where=.{real}"
        )
    spellings = pd.DataFrame({"key": keys, "value": values.astype(object)}).drop_duplicates()
    if not declared and (twice := spellings["key"].duplicated(keep=False)).any():
        raise ValueError(
            f"Column {name!r} has the spellings {listing(spellings['value'][twice])}. Spell each "
            "value in one way; or if they do differ, make the column categorical."
        )


def quarters(table: pd.DataFrame) -> np.ndarray:
    """Give a person's trials their quarter, 1 to 4: by trial number, or else by row."""
    return np.argsort(trial_order(table)) * 4 // len(table) + 1
