"""What both readers require of a column of response times: that each is one trial's duration."""

from typing import Any

import numpy as np
import pandas as pd

#: The usual codes for no time. One is a code if it is this many times commoner than any real time.
NINES, SPIKE = (99, 999, 9999, 99999), 5
#: A clock rises on this share of someone's rows, who has at least this many.
RISING, FEWEST_RISING = 0.95, 20
#: Its steps are alike: their lower quartile is this share of their median, and that of their mean.
#: The steps between sorted times are more like exponential ones.
EVEN_STEPS = 0.6


def without_codes(times: pd.Series) -> pd.Series:
    """Return the times with codes such as 999 missing. A real time hardly recurs exactly."""
    coded = times.isin(NINES)
    counts, commonest = times[coded].value_counts(), times[~coded].value_counts().max()
    apart = counts.index > SPIKE * times[~coded].max()
    return times.mask(times.isin(counts.index[apart | (counts > SPIKE * commonest)]))


def refuse_running_clock(column: Any, times: pd.Series, who: np.ndarray) -> None:
    """Refuse times that were read from a clock that was never reset. ``who`` numbers the people."""
    steps = times.groupby(who).diff()
    moved = (steps != 0).to_numpy() & steps.notna().to_numpy()
    steps, who = steps[moved], who[moved]
    own, rises = steps.groupby(who), steps[steps > 0].groupby(who[steps > 0])
    rising = rises.size() >= np.maximum(RISING * own.size(), FEWEST_RISING)[rises.size().index]
    if not rising.any():
        return
    ratios = rises.quantile(0.25) / rises.median(), rises.median() / rises.mean()
    if min(x[rising].median() for x in ratios) > EVEN_STEPS:
        raise ValueError(
            f"Column {column!r} rises on nearly every row, like a clock that was not reset. Give "
            "each row's own duration, or do without times by columns={'rt': None}. If these are "
            "durations that were sorted, say so with time_unit=."
        )
