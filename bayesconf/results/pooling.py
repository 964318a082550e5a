"""Whether responses change over the trials, or differ by a pooled column."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesconf._shared.doubts import Doubt
from bayesconf.data.conditions import QUARTER
from bayesconf.data.fisher import joined_chance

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
    """Return the columns by which people's responses differ, the clearest first."""
    logs: dict[str, list[float]] = {}
    for table in tables:
        # Every observer's row has the same p-value.
        p_values = {column: p for (column, _), p in zip(table.index, table["p_value"], strict=True)}
        for column, p in p_values.items():
            logs.setdefault(column, []).append(np.log(max(p, 1e-300)))
    differing = [column for column in sorted(logs) if joined_chance(logs[column]) < DIFFERS]
    return sorted(differing, key=lambda column: sum(logs[column]) + len(logs[column]))
