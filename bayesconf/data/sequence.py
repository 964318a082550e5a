"""The order in which people did their trials, and what the earlier ones leave to each."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import header_key
from bayesconf.reading.checks.common import interleaved
from bayesconf.reading.checks.rows import keeps_its_order
from bayesconf.reading.responses import person_numbers, places_by

_NUMBERED = r"(n|no|nr|num|number|idx|index|count)?"
_COUNTER = f"trial(inblock)?{_NUMBERED}|(trials)?thisn"
_RUN = f"(day|sess|session|run|block)(id)?{_NUMBERED}"
#: A column that lacks or repeats at most this share of its numbers still orders the trials. One
#: that falls more often than the second share shows that they are shuffled.
FLAWED, SHUFFLED = 0.05, 1 / 3
#: A running mean's weights halve over this many trials, unless the formula says otherwise.
HALF_LIFE = 5
#: The columns in which fits keep the last trial's signed confidence and time, for their checks.
LAST_RESPONSE, LAST_TIME = "lag(response)", "lag(rt)"


@dataclass(frozen=True)
class History:
    """Trials in the order in which they were done, one person after another."""

    #: Each one's place among the table's rows.
    rows: np.ndarray
    #: Numbers for its person, for its *run* (a block, a session or a day), and for its stretch of
    #: that run in which no trial is missing.
    person: np.ndarray
    run: np.ndarray
    stretch: np.ndarray
    #: For each person, whether this can be the order in which they did their trials.
    known: np.ndarray

    @classmethod
    def of(cls, trials: pd.DataFrame) -> Self:
        """Return the order that a table's trial numbers give, or else that of its rows."""
        person = person_numbers(trials)
        timing = trials[[x for x in trials if re.fullmatch(f"{_COUNTER}|{_RUN}", header_key(x))]]
        places = places_by(person)
        orders, *starts, numbered = zip(*(_in_order(timing.iloc[x]) for x in places), strict=True)
        rows = [own[order] for own, order in zip(places, orders, strict=True)]
        known = [
            keeps_its_order(trials.iloc[own]) if shown is None else shown
            for own, shown in zip(rows, numbered, strict=True)
        ]
        joined = np.concatenate(rows)
        run, stretch = (np.concatenate(x).cumsum() for x in starts)
        return cls(joined, person[joined], run, stretch, np.array(known))

    @property
    def places(self) -> np.ndarray:
        """The place in this order of each of the table's rows."""
        return np.argsort(self.rows)

    @property
    def trials_done(self) -> np.ndarray:
        """How many of the person's trials came before each."""
        return np.arange(len(self.rows)) - np.searchsorted(self.person, self.person)

    def lag(self, values: Any, n: Any = 1) -> pd.Series:
        """Return the value ``n`` trials earlier, or if that is unknown the person's mean.

        For labels, the first stands in.
        """
        if type(n) is not int or n < 1:
            raise ValueError(f"lag takes a whole number of trials from 1, and not {n!r}")
        values = pd.Series(values)
        if values.dtype.kind not in "biuf":
            return values.groupby(self.stretch).shift(n).fillna(values.sort_values().iloc[0])
        values = values.astype(float)
        return values.groupby(self.stretch).shift(n).fillna(self._usual(values))

    def running_mean(self, values: Any, half_life: Any = HALF_LIFE) -> pd.Series:
        """Return the weighted mean of a run's earlier values. It starts at the person's mean."""
        if isinstance(half_life, str) or not half_life > 0:
            raise ValueError(f"running_mean takes a positive half_life, and not {half_life!r}")
        values = pd.Series(values, dtype=float)
        usual = self._usual(values)
        earlier = (values - usual).groupby(self.run).shift().fillna(0.0)
        recent = earlier.groupby(self.run).ewm(halflife=half_life, adjust=False).mean()
        return usual + recent.to_numpy()

    def _usual(self, values: pd.Series) -> pd.Series:
        return values.groupby(self.person).transform("mean").fillna(0.0)


def trial_order(table: pd.DataFrame) -> np.ndarray:
    """Return the places of one person's rows, from their first trial to their last."""
    return _in_order(table)[0]


def _in_order(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool | None]:
    """Return `trial_order`, and in that order where each run and each stretch begins.

    The last is true if the numbers gave that order, false if they belie it, and else None.
    """
    numbers = [x for x, y in table.items() if y.dtype.kind in "iuf" and y.isna().mean() <= FLAWED]
    counters = [x for x in numbers if re.fullmatch(_COUNTER, header_key(x))]
    counter = max((table[x] for x in counters), key=pd.Series.nunique, default=None)
    named = [x for x in table if re.fullmatch(_RUN, header_key(x))]
    order, steps, borne_out = np.arange(len(table)), np.ones(len(table) - 1), None
    if counter is not None and counter.nunique() > 1:
        counter = counter.astype(float).ffill().bfill()
        # Of a session and a block, the one with fewer values is the longer.
        keys = sorted((x for x in named if x in numbers), key=lambda x: table[x].nunique())
        keyed = pd.concat([table[[] if counter.is_unique else keys], counter], axis=1)
        shuffled = counter.is_unique or (counter.diff() == 1).mean() < 0.5
        if shuffled and keyed.duplicated().mean() <= FLAWED:
            order = keyed.reset_index(drop=True).sort_values(list(keyed), kind="stable").index
            order, borne_out = order.to_numpy(), True
        rises = np.diff(counter.to_numpy()[order])
        borne_out = borne_out if np.mean(rises < 0) <= SHUFFLED else False
        steps = rises / pd.Series(rises[rises > 0]).mode().get(0, 1)
    restarts = steps < 0
    for run in (pd.factorize(table[x].astype(str))[0][order] for x in named):
        if not interleaved(run):
            restarts |= run[1:] != run[:-1]
    return order, np.r_[True, restarts], np.r_[True, restarts | (steps > 1)], borne_out
