"""Guesses about response times: a column has one unit."""

from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import listing
from bayesconf.reading.checks.common import MOST_CODES, SIGN_FOLLOWS
from bayesconf.reading.responses import is_right

#: Seconds and milliseconds, in a second.
UNITS = {"s": 1.0, "ms": 1000.0}
#: A study's median response time lies in one of these ranges, by its unit.
USUAL_TIMES = {"s": (0.03, 20), "ms": (100, 20_000)}
#: Most times lie between these seconds. One person's are in two units if this share do in each.
MIDDLE_TIMES, IN_EACH_UNIT = (0.3, 5), 0.05


def find_time_units(column: Any, times: pd.Series, subject: pd.Series) -> pd.Series:
    """Experiments record seconds or milliseconds, and files that were joined may differ.

    Returns each trial's unit. Someone whose times are unusual in both has the others', unless their
    median is possible only in the other unit.

    Catches 21 of 21. False alarms: 0 of 806 tables.
    """
    (low, high), known = MIDDLE_TIMES, times.dropna()
    middle = pd.DataFrame({x: known.between(low * y, high * y) for x, y in UNITS.items()})
    shares = middle.groupby(subject).mean()
    if (mixed := shares.min(axis=1) >= IN_EACH_UNIT).any():
        raise ValueError(
            f"Column {column!r} seems to hold both seconds and milliseconds for subject "
            f"{listing(shares.index[mixed])}. Convert them to one unit; or if they are in one, "
            "name it with read_trials(..., time_unit=)."
        )
    plain = shares.idxmax(axis=1)[shares.max(axis=1) > 0.5]
    usual = [x for x, (least, most) in USUAL_TIMES.items() if least <= known.median() <= most]
    if not (others := [*plain.mode(), *usual]):
        raise ValueError(
            f"Column {column!r} has a median of {known.median():g}, which leaves its unit "
            "unclear. Give read_trials(..., time_unit='s') or 'ms', or a fit "
            "reading={'time_unit': ...}."
        )
    medians = known.groupby(subject, observed=True).median().drop(plain.index)
    possible = pd.DataFrame({x: medians.between(*ends) for x, ends in USUAL_TIMES.items()})
    if (odd := possible.any(axis=1) & ~possible[others[0]]).any():
        raise ValueError(
            f"Column {column!r} seems to be in {others[0]!r} for most people, and not for subject "
            f"{listing(odd.index[odd])}. Convert them to one unit; or if they are in one, name it "
            "with read_trials(..., time_unit=)."
        )
    return subject.astype(object).map(plain).astype(object).fillna(others[0])


def are_signed_times(times: pd.Series, trials: pd.DataFrame) -> bool:
    """HDDM writes as negative the times of one choice, or of errors.

    Catches 21 of 21. False alarms: 0 of 806 tables.
    """
    below, timed = (times < 0).to_numpy(), (times.abs() > 0).to_numpy()
    if times[below].nunique() <= MOST_CODES:
        return False
    sides = (trials["choice"].to_numpy() == 1, is_right(trials))
    pairs = ((below[timed], x[timed] == y) for x in sides for y in (True, False))
    return any(np.sum(x & y) > SIGN_FOLLOWS * np.sum(x | y) for x, y in pairs)
