"""Real sessions beside simulated ones, and the statistics that figures and checks take of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf.data.design import MOST_GROUPS, strength_groups
from bayesconf.data.sequence import LAST_RESPONSE, LAST_TIME
from bayesconf.reading.responses import places_by
from bayesconf.reading.scale import VALUE, as_probabilities

#: A mean or a quantile of fewer trials than this is unknown.
FEWEST_TRIALS = 5


@dataclass(frozen=True)
class Replicates:
    """Signed confidence on each trial: real in row 0, and simulated from one draw in each other."""

    observer: str
    #: All the observers that were fitted.
    among: list[str]
    levels: int
    unit: str
    responses: np.ndarray
    #: The response times in the same way, if the observer explains them, and else empty.
    times: np.ndarray
    #: The number of each trial's fit, which is of one person in one condition.
    cell: np.ndarray
    target: np.ndarray
    #: The strength, or its percentile within the person, as ``unit`` says.
    strength: np.ndarray
    #: The trials numbered by their strength, in at most six groups.
    groups: np.ndarray
    #: The real rating, in the unit of its scale.
    value: np.ndarray
    #: The real signed confidence and time of the trial before, or 0 and NaN if it is unknown.
    last_response: np.ndarray
    last_time: np.ndarray

    @classmethod
    def of(
        cls,
        names: list[str],
        sessions: Mapping[str, np.ndarray],
        trials: pd.DataFrame,
        settings: Mapping[str, Any],
    ) -> Self:
        """Join the ``response`` and any ``rt`` to their trials. The observer is the last name."""
        responses, (strength, unit) = sessions["response"], _strengths(trials, settings["ranked"])
        unknown = {VALUE: np.abs(responses[0]), LAST_RESPONSE: 0, LAST_TIME: np.nan}
        context = (np.full(len(trials), trials.get(x, y), float) for x, y in unknown.items())
        stimuli = trials["cell"].to_numpy(), trials["target"].to_numpy(), strength
        drawn = responses, sessions.get("rt", np.empty((len(responses), 0)))
        scale = settings["levels"], unit
        return cls(names[-1], names, *scale, *drawn, *stimuli, strength_groups(strength), *context)

    @cached_property
    def correct(self) -> np.ndarray:
        """Whether each response is the target."""
        return (self.responses > 0) == (self.target == 2)

    @cached_property
    def timed(self) -> np.ndarray:
        """Whether each trial has a real time."""
        return self.times[0] > 0

    @property
    def in_levels(self) -> bool:
        """Whether the scale has no unit but its levels."""
        return bool((self.value == np.abs(self.responses[0])).all())

    def chances(self, stated: bool | None) -> pd.Series | None:
        """Return the real ratings `as_probabilities`."""
        return as_probabilities(pd.Series(self.value), stated)

    @cached_property
    def level_values(self) -> np.ndarray:
        """By cell and level, the mean real rating. An unused level's is filled in."""
        levels, cell = np.arange(1.0, self.levels + 1), pd.factorize(self.cell)[0]
        if self.in_levels:
            return np.tile(levels, (cell.max() + 1, 1))
        means = pd.Series(self.value).groupby([cell, np.abs(self.responses[0])]).mean().unstack()
        means = means.reindex(columns=levels)
        filled = means.fillna(means.mean()).interpolate(axis=1, limit_direction="both")
        return filled.to_numpy()

    @cached_property
    def ratings(self) -> np.ndarray:
        """Each rating in the unit of its scale, as the value of its level."""
        if self.in_levels:
            return np.abs(self.responses)
        return self.level_values[pd.factorize(self.cell)[0], np.abs(self.responses) - 1]

    @property
    def strengths(self) -> dict[int, float]:
        """The mean strength of each of the ``groups``."""
        return {x: self.strength[self.groups == x].mean() for x in np.unique(self.groups)}

    def answers(self, right: bool) -> np.ndarray:
        """Return the right or the wrong answers. Those without a signal count as both."""
        return (self.correct == right) | (self.strength == 0)

    def mean(
        self, values: np.ndarray, counted: np.ndarray, fewest: int = FEWEST_TRIALS
    ) -> np.ndarray:
        """Return each session's mean over the counted trials."""
        counts = np.count_nonzero(np.broadcast_to(counted, values.shape), axis=1)
        return (values * counted).sum(axis=1) / np.where(counts < fewest, np.nan, counts)

    @cached_property
    def _by_time(self) -> tuple[np.ndarray, np.ndarray]:
        """Each session's trials from its fastest, as places in a flat array, and their times."""
        order = np.argsort(self.times, axis=1) + len(self.target) * np.indices(self.times.shape)[0]
        return order, self.times.take(order)

    def quantile(self, share: float, counted: np.ndarray) -> np.ndarray:
        """Return each session's quantile of the counted trials' times."""
        order, times = self._by_time
        chosen = np.broadcast_to(counted & self.timed, order.shape).take(order)
        counts, ascending = np.count_nonzero(chosen, axis=1), np.r_[times[chosen], np.nan]
        places = np.cumsum(counts) - counts + share * (counts - 1).clip(0)
        low, high = (ascending[x(places).astype(int)] for x in (np.floor, np.ceil))
        return np.where(counts < FEWEST_TRIALS, np.nan, low + (high - low) * (places % 1))

    def span(self, trials: np.ndarray) -> str:
        """Return the range of some trials' strengths in words."""
        ends = self.strength[trials].min(), self.strength[trials].max()
        return " to ".join(dict.fromkeys(f"{x:.3g}" for x in ends))

    def thinned(self, most: int) -> Self:
        """Return it with the real session, and at most so many others."""
        rows = np.r_[0, 1 : len(self.responses) : -(-(len(self.responses) - 1) // most)]
        return replace(self, responses=self.responses[rows], times=self.times[rows])

    def cells(self) -> Iterator[Self]:
        """Yield each fit's own trials, in the order of their numbers."""
        arrays = {x.name: getattr(self, x.name) for x in fields(self)}
        by_trial: dict[str, Any] = {
            x: y for x, y in arrays.items() if isinstance(y, np.ndarray) and y.size
        }
        for rows in places_by(self.cell):
            yield replace(self, **{x: y[..., rows] for x, y in by_trial.items()})


def sessions_of(tree: Any, most: int | None = None) -> dict[str, np.ndarray]:
    """Return a DataTree's real responses, and below them so many simulated ones of each chain."""
    found = {}
    for name, real in tree.observed_data.items():
        drawn = tree.posterior_predictive[name].to_numpy()
        count = most or drawn.shape[1]
        drawn = drawn[:, np.arange(count) * drawn.shape[1] // count].reshape(-1, len(real))
        found[name] = np.vstack([real, drawn])
    return found


def stored_replicates(
    sessions: xr.Dataset, settings: Mapping[str, Any], cells: np.ndarray
) -> Replicates:
    """Return what a population keeps as its ``sessions``, for the cells that are true."""
    if not sessions:
        raise ValueError("This fit was saved without its trials. Fit it again.")
    sessions = sessions.isel(trial=cells[sessions["cell"]])
    drawn = {str(x): y.to_numpy() for x, y in sessions.items() if y.ndim > 1}
    trials = sessions.drop_dims("session").to_dataframe()
    return Replicates.of([settings["observer"]], drawn, trials, settings)


def _strengths(trials: pd.DataFrame, ranked: Any) -> tuple[np.ndarray, str]:
    """Return the ``strength`` and ``unit`` of `Replicates`."""
    strength, cell = trials["strength"].reset_index(drop=True), trials["cell"].to_numpy()
    kinds = {frozenset(own) for _, own in strength.groupby(cell)}
    values = frozenset().union(*kinds)
    if len(kinds) > 1 and len(values) > MOST_GROUPS:
        # People's own strengths differ, and the same one may be easy for one and hard for another.
        ranks = strength.where(strength > 0).groupby(cell).rank(method="dense")
        strength = (100 * (ranks - 0.5) / ranks.groupby(cell).transform("max")).fillna(0).round()
        return strength.to_numpy(), "percentile of strength"
    are_ranks = ranked and values <= set(range(len(values) + 1))
    return strength.to_numpy(), "rank of strength" if are_ranks else "strength"
