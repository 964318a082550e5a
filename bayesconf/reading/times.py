"""Response times, in seconds, from among a table's other columns."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.durations import refuse_running_clock, without_codes
from bayesconf._shared.files.tables import Table, listing
from bayesconf.reading.checks.times import UNITS, are_signed_times, find_time_units

#: The names of a column of times. The Confidence Database has the third where one key gave both the
#: choice and the rating, and a study may use both kinds of trial.
NAMES = ("rt", "RT_dec", "RT_decConf", "RT_decision", "response_time", "reaction_time")
#: Where ``rt`` is replaced, the table's own column of that name is kept as this.
ORIGINAL = "rt_original"
#: Where the user gave a unit, this column says that ``rt`` is in seconds, for the next reading.
UNIT = "rt_unit"


def read_times(
    others: pd.DataFrame, trials: pd.DataFrame, columns: Mapping[str, Any], unit: str | None
) -> tuple[pd.DataFrame, pd.Series | str]:
    """Return the columns with ``rt`` among them, and the seconds or why there are none.

    The seconds are named after the column that they came from.

    Only a timed fit needs them, so a doubt is an error here only if the user asked for times. A
    column ``rt`` that they did not ask for stays as it is.
    """
    if unit is not None and unit not in UNITS:
        raise ValueError(f"time_unit={unit!r} must be one of {listing(UNITS)}.")
    asked = unit is not None or columns.get("rt") is not None
    try:
        seconds = _seconds(Table(others), trials, columns, unit)
    except ValueError as error:
        if asked:
            raise
        return others, str(error)
    if asked and "rt" in others and not seconds.equals(others["rt"]):
        others = others.assign(**{ORIGINAL: others.get(ORIGINAL, others["rt"])})
    if asked or Table(others).find("rt") is None:
        others = others.assign(rt=seconds, **{UNIT: "s"} if unit else {})
    return others, seconds


def _seconds(
    table: Table, trials: pd.DataFrame, columns: Mapping[str, Any], unit: str | None
) -> pd.Series:
    if "rt" not in columns:
        found = [x for x in map(table.find, NAMES) if x is not None]
    elif columns["rt"] is not None:
        found = [table.require(columns["rt"], "Correct columns={'rt': ...}.")]
    else:
        found = []
    # The first column serves. Another fills in only for the trials of another design.
    times, subject = pd.Series(np.nan, table.frame.index), trials["subject"]
    for column in found:
        numbers = _durations(table, column, trials)
        if not (times.notna() & (numbers > 0)).any():
            times = times.fillna(numbers.where(numbers > 0))
    if times.isna().all():
        alike = [x for x in table.frame if re.match("rt(?![a-z])", str(x), re.IGNORECASE)]
        alike = [x for x in alike if x not in found]
        has = f"it is unclear whether they are in {listing(alike)}" if alike else "none were found"
        raise ValueError(
            f"The timed observers need response times, and {has}. Name their column with "
            "read_trials(..., columns={'rt': ...})."
        )
    if unit is None and UNIT not in table.frame:
        refuse_running_clock(found[0], times, pd.factorize(subject)[0])
    units = pd.Series(unit, times.index, object)
    if found[0] == "rt" and UNIT in table.frame:
        units = table.text(UNIT).where(lambda x: x.isin([*UNITS]), units)
    if (unsaid := units.isna() & times.notna()).any():
        units = units.fillna(find_time_units(found[0], times[unsaid], subject[unsaid]))
    return (times / units.map(UNITS).astype(float)).rename(found[0])


def _durations(table: Table, column: Any, trials: pd.DataFrame) -> pd.Series:
    """Return a column's numbers, without codes, PsychoPy's brackets or HDDM's signs."""
    if table.frame[column].dtype.kind == "O":
        text = table.text(column)
        if text.str.startswith("[").any():
            table = table.assign({column: text.str.replace(r"^\[([^,]*)\]$", r"\1", regex=True)})
    numbers = without_codes(table.numbers(column))
    return numbers.abs() if are_signed_times(numbers, trials) else numbers
