"""The column of times, as seconds."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.durations import without_codes
from bayesconf._shared.files.tables import Table, listing
from ddcrowd.reading.checks.times import find_millisecond_workers

TIME_UNITS = ("s", "ms", "mixed")
#: "rt_ms", "RTMS" and "latencyMs", but not "items".
NAMES_MILLISECONDS = r"(?:(?i:(?:^|[\W_]|rt|time|duration|latency)m)|[a-z]M)(?i:s|sec|illis\w*)\W*$"


def read_seconds(table: Table, column: Any, unit: str | None, notes: list[str]) -> pd.Series:
    """Return the times. One that cannot be a duration is missing, and its label still counts."""
    values = table.frame[column]
    if pd.api.types.is_timedelta64_dtype(values):
        seconds = values.dt.total_seconds()
    else:
        milli = unit == "ms" or (unit is None and re.search(NAMES_MILLISECONDS, str(column)))
        seconds = without_codes(table.numbers(column, strict=False)) / (1000 if milli else 1)
    unusable = ~(seconds >= 0)
    if unusable.any() and (wrong := unusable & ~table.blank(column).to_numpy()).any():
        if seconds.isna().all():
            raise ValueError(
                f"{table.locate(column, wrong)}, which is not a duration. Give the times as "
                "numbers of seconds, or do without them by columns={'rt': None}."
            )
        notes.append(
            f"{wrong.sum():,} times are negative, codes or not numbers, and count as missing. "
            f"{table.locate(column, wrong)}."
        )
    return seconds.mask(unusable)


def in_one_unit(seconds: np.ndarray, worker: pd.Series, unit: str | None) -> np.ndarray:
    """Refuse times of which some workers' are milliseconds, or convert those if asked."""
    slow = find_millisecond_workers(seconds * (1000 if unit == "ms" else 1), worker)
    if slow is None:
        return seconds
    milli, ratio = slow
    if unit != "mixed":
        raise ValueError(
            f"The times of the workers {listing(milli)} are {ratio:,.0f} times the others'. If "
            "theirs are milliseconds and the rest seconds, read them with time_unit='mixed'; or do "
            "without times, by columns={'rt': None}."
        )
    return np.where(worker.isin(milli), seconds / 1000, seconds)
