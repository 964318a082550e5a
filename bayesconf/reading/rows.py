"""Which rows of a lab's table are trials, and how many trials each stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, as_list, listing
from bayesconf.reading.columns import ALIASES
from bayesconf.reading.responses import places_by
from bayesconf.reading.tokens import token, tokens

type Screens = Mapping[str, Sequence[Any]] | None

MOST_COUNTED = 10_000_000


def selected(table: Table, where: Mapping[str, Any]) -> pd.Series:
    """Return the rows that hold one of the wanted values in each of these columns."""
    keep = pd.Series(True, table.frame.index)
    for name, given in where.items():
        empty = any(pd.isna(one) or one == "" for one in as_list(given))
        wanted = [token(one) for one in as_list(given) if not pd.isna(one)]
        values = tokens(table, table.require(name, "Correct where=."), wanted)
        keep &= values.isin(wanted) | (empty & (values.isna() | (values == "")))
        if len(keep) and not keep.any():
            raise ValueError(
                f"where= leaves no trials: it asks for {listing(as_list(given))} in column "
                f"{name!r}, which holds {listing(values.dropna().unique())}."
            )
    return keep


def join_screens(
    table: Table, columns: Mapping[str, Any], screens: Mapping[str, Sequence[Any]]
) -> tuple[Table, dict[str, Any]]:
    """Keep the rows of the choices, each with the rating that follows it before the next choice."""
    (name, kinds), *more = screens.items()
    if more or len(as_list(kinds)) != 2:
        raise ValueError(
            f"screens={screens!r} must name one column, with its values for the choice and the "
            "rating, as in {'task': ('choice', 'rating')}."
        )
    chosen, rated = (selected(table, {table.require(name, "Correct screens=."): x}) for x in kinds)
    wanted = ("subject", "choice", "confidence")
    roles = table.roles(
        {role: ALIASES[role] for role in wanted}, {x: columns[x] for x in wanted if x in columns}
    )
    answer = roles.get("confidence", roles.get("choice"))
    answer = answer or table.require("response", "Name it with columns={'choice': ...}.")
    person = table.text(roles["subject"]) if "subject" in roles else pd.Series("", chosen.index)
    trial = pd.Series(chosen.index, chosen.index).where(chosen).groupby(person).ffill()
    if (spare := rated & (trial.isna() | trial.where(rated).duplicated())).any():
        raise ValueError(
            f"{table.locate(table.find(name), spare)}, and no choice of its own comes before it. "
            "Correct screens=, which takes the choice's screen first."
        )
    ratings = table.frame[answer][rated].set_axis(trial[rated].astype(chosen.index.dtype))
    joined = table.rows(chosen).assign({"confidence": ratings}, f"{answer!r} on the next screen")
    parts = tuple(part.assign({"confidence": ""}) for part in joined.parts)  # Each now has it.
    return replace(joined, parts=parts), {**columns, "confidence": "confidence"}


def read_counts(table: Table, roles: Mapping[str, Any]) -> pd.Series:
    """Return how many trials each row stands for."""
    if "count" not in roles:
        return pd.Series(1, table.frame.index)
    counts = table.numbers(roles["count"])
    if (wrong := ~((counts >= 0) & (counts % 1 == 0))).any():
        raise ValueError(
            f"{table.locate(roles['count'], wrong)}, which is not a number of trials. Give whole "
            "counts without padding, or remove the column if each row is one trial."
        )
    if counts.sum() > MOST_COUNTED:
        raise ValueError(
            f"Column {roles['count']!r} counts {counts.sum():,.0f} trials, and the limit is "
            f"{MOST_COUNTED:,}. Remove it if each row is one trial."
        )
    return counts.astype(int)


def trial_order(counts: pd.Series, subject: pd.Series) -> np.ndarray:
    """Return the place of each counted trial's row, shuffled within each subject.

    Counts have no order in time, and in the table's order a person would seem to change.
    """
    rows = np.repeat(np.arange(len(counts)), counts)
    people = places_by(pd.factorize(subject)[0][rows])
    return np.concatenate([np.random.default_rng(0).permutation(rows[own]) for own in people])
