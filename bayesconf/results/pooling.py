"""Whether responses change over the trials, or differ by a pooled column."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesconf._shared.doubts import Doubt
from bayesconf.data.conditions import QUARTER

#: Responses are said to differ by a column below this p-value, combined over people.
DIFFERS = 0.01
#: An answer holds if it keeps this probability when a column is allowed for. Gains are rough, so
#: the bar is lower than that for naming an answer.
HOLDS = 0.75
#: Where a group has no winner, a column matters if it moves a probability by this much.
MOVES = 0.2


def pooling_table(rows: Mapping[tuple[str, str], tuple[float, float]]) -> pd.DataFrame:
    """Return a ``p_value`` and a ``gain`` for each (column, observer)."""
    index = pd.MultiIndex.from_tuples(list(rows), names=["column", "observer"])
    return pd.DataFrame(list(rows.values()), index, ["p_value", "gain"], dtype=float)


def differing_columns(tables: Sequence[pd.DataFrame]) -> list[str]:
    """Return the conditions by which responses differ, the clearest first."""
    return [column for column in _differing(tables) if column != QUARTER]


def unsteady(tables: Sequence[pd.DataFrame]) -> list[Doubt]:
    """Return the doubt, if responses change over the trials in a way that the models lack."""
    return [Doubt("unsteady")] if QUARTER in _differing(tables) else []


def _differing(tables: Sequence[pd.DataFrame]) -> list[str]:
    """Join people's p-values by Fisher's method."""
    p_values = pd.concat([x["p_value"].groupby("column").first() for x in tables])
    logs = np.log(p_values.clip(lower=1e-300)).groupby("column").agg(["sum", "size"])
    differs = chdtrc(2 * logs["size"], -2 * logs["sum"]) < DIFFERS
    return (logs["sum"] + logs["size"])[differs].sort_values().index.tolist()
