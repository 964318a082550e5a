"""The column of times, as seconds."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.tables import Table, listing

TIME_UNITS = ("s", "ms", "mixed")
#: "rt_ms", "RTMS" and "latencyMs", but not "items".
NAMES_MILLISECONDS = r"(?:(?i:(?:^|[\W_]|rt|time|duration|latency)m)|[a-z]M)(?i:s|sec|illis\w*)\W*$"
#: Two sets of workers are timed in different units if their typical times are this many times
#: apart, and no worker lies in a gap of the second factor between them.
UNITS_APART, EMPTY_GAP = 200, 30
#: Nobody answers in fewer milliseconds.
FASTEST = 100


def read_seconds(table: Table, column: Any, unit: str | None, notes: list[str]) -> pd.Series:
    """Return the times. One that cannot be a duration is missing, and its label still counts."""
    values = table.frame[column]
    if pd.api.types.is_timedelta64_dtype(values):
        seconds = values.dt.total_seconds()
    else:
        milli = unit == "ms" or (unit is None and re.search(NAMES_MILLISECONDS, str(column)))
        seconds = table.numbers(column, strict=False) / (1000 if milli else 1)
    unusable = ~(seconds >= 0)
    if unusable.any() and (wrong := unusable & ~table.blank(column).to_numpy()).any():
        if seconds.isna().all():
            raise ValueError(
                f"{table.locate(column, wrong)}, which is not a duration. Give the times as "
                "numbers of seconds, or do without them by columns={'rt': None}."
            )
        notes.append(
            f"{wrong.sum():,} times are negative or not numbers, and are treated as missing. "
            f"{table.locate(column, wrong)}."
        )
    return seconds.mask(unusable)


def in_one_unit(seconds: np.ndarray, worker: pd.Series, unit: str | None) -> np.ndarray:
    """Refuse times of which some workers' are milliseconds, or convert those if asked."""
    place, workers = pd.factorize(worker)
    times = pd.Series(seconds)[seconds > 0].groupby(place[seconds > 0])
    typical = times.median()
    ranked = np.sort(typical[times.size() >= 3].to_numpy())
    if len(ranked) < 2:
        return seconds
    cut = int(np.argmax(ranked[1:] / ranked[:-1])) + 1
    fast, slow = np.median(ranked[:cut]), np.median(ranked[cut:])
    # A script that answers in no time is not another unit.
    plausible = slow * (1000 if unit == "ms" else 1) >= FASTEST
    if not (plausible and slow > UNITS_APART * fast and ranked[cut] > EMPTY_GAP * ranked[cut - 1]):
        return seconds
    milli = typical.index[typical > np.sqrt(ranked[cut] * ranked[cut - 1])]
    if unit != "mixed":
        raise ValueError(
            f"The times of the workers {listing(workers[milli])} are {slow / fast:,.0f} times the "
            "others'. If theirs are milliseconds and the rest seconds, read them with "
            "time_unit='mixed'; or do without times, by columns={'rt': None}."
        )
    return np.where(np.isin(place, milli), seconds / 1000, seconds)
