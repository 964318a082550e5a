"""Real responses beside simulated ones, for one person or for many people's trials together."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.files.tables import as_list, listing
from bayesconf.data.design import MOST_GROUPS, strength_groups
from bayesconf.results.base import expect
from bayesconf.results.group import GroupFit
from bayesconf.results.population import PopulationFit
from bayesconf.results.subject import SubjectFit

type Fit = SubjectFit | GroupFit | PopulationFit
#: The conditions, groups or subjects of a population to show, by column.
type Where = Mapping[str, Any] | None

#: A group's bands come from this many draws of each chain, or from as many as everyone kept.
GROUP_DRAWS = 63


@dataclass(frozen=True)
class Replicates:
    """Signed confidence on each trial: real in row 0, and simulated from one draw in each other."""

    observer: str
    #: All the observers that were fitted.
    among: list[str]
    responses: np.ndarray
    #: The response times in the same way, if the observer explains them, and else empty.
    times: np.ndarray
    target: np.ndarray
    #: The strength, or its percentile within the person, as ``unit`` says.
    strength: np.ndarray
    unit: str
    #: The trials numbered by their strength, in at most six groups.
    groups: np.ndarray
    levels: int

    @property
    def correct(self) -> np.ndarray:
        """Whether each response is the target."""
        return (self.responses > 0) == (self.target == 2)


def members(result: Any) -> list[SubjectFit]:
    """Return the fit of each subject."""
    expect(result, SubjectFit, GroupFit)
    return list(result.subjects.values()) if isinstance(result, GroupFit) else [result]


def replicates(result: Fit, observer: str | None, where: Where = None) -> Replicates:
    """Return the responses, with those of the named observer, or else of the leading one."""
    if isinstance(result, PopulationFit):
        return _of_population(result, observer, where or {})
    if where:
        raise ValueError("where= chooses among a population's cells. This result has none.")
    fits = members(result)
    leader = result.comparison.leader if isinstance(result, GroupFit) else result.best
    name, fitted = leader if observer is None else observer, result.settings["observers"]
    if any(fit.entered_as(name) not in fit.idata for fit in fits):
        raise ValueError(
            f"The observer {name!r} was not fitted. Name one of {listing(fitted, 20)}."
        )
    trees = [fit.idata[fit.entered_as(name)] for fit in fits]

    def sessions(variable: str) -> np.ndarray:
        real = np.concatenate([tree.observed_data[variable] for tree in trees])
        drawn = [tree.posterior_predictive[variable].to_numpy() for tree in trees]
        if isinstance(result, GroupFit):
            count = min(GROUP_DRAWS, *(x.shape[1] for x in drawn))
            drawn = [x[:, np.arange(count) * x.shape[1] // count] for x in drawn]
        return np.vstack([real, np.concatenate(drawn, axis=-1).reshape(-1, len(real))])

    trials = pd.concat(
        [fit.trials[["target", "strength"]].assign(cell=x) for x, fit in enumerate(fits)]
    )
    times = sessions("rt") if fits[0].timed else np.empty(0)
    return Replicates(
        name, [*fitted, name], sessions("response"), times, *_stimuli(trials, result.settings)
    )


def _of_population(
    study: PopulationFit, observer: str | None, where: Mapping[str, Any]
) -> Replicates:
    name, chosen = study.settings["observer"], np.ones(len(study.cells), bool)
    if observer not in (None, name):
        raise ValueError(
            f"The observer {observer!r} was not fitted. This population's is {name!r}."
        )
    if not study.sessions:
        raise ValueError("This fit was saved without its trials. Fit it again.")
    for column, values in where.items():
        chosen &= column in study.cells and study.cells[column].isin(as_list(values)).to_numpy()
    if not chosen.any():
        raise ValueError(f"No cell has {where!r}. Name values of {listing(study.cells.columns)}.")
    sessions = study.sessions.isel(trial=chosen[study.sessions["cell"]])
    times = sessions["rt"].to_numpy() if "rt" in sessions else np.empty(0)
    stimuli = _stimuli(sessions[["target", "strength", "cell"]].to_dataframe(), study.settings)
    return Replicates(name, [name], sessions["response"].to_numpy(), times, *stimuli)


def _stimuli(trials: pd.DataFrame, settings: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return the fields of `Replicates` from ``target`` on. Each fit's trials share a ``cell``."""
    strength, cell = trials["strength"].reset_index(drop=True), trials["cell"].to_numpy()
    kinds = {frozenset(own) for _, own in strength.groupby(cell)}
    values = frozenset().union(*kinds)
    are_ranks = settings["ranked"] and values <= set(range(len(values) + 1))
    unit = "rank of strength" if are_ranks else "strength"
    if len(kinds) > 1 and len(values) > MOST_GROUPS:
        # People's own strengths differ, and the same one may be easy for one and hard for another.
        ranks = strength.where(strength > 0).groupby(cell).rank(method="dense")
        strength = (100 * (ranks - 0.5) / ranks.groupby(cell).transform("max")).fillna(0).round()
        unit = "percentile of strength"
    shown = strength.to_numpy()
    return trials["target"].to_numpy(), shown, unit, strength_groups(shown), settings["levels"]


def predicted_shares(fit: SubjectFit, names: list[str]) -> dict[str, xr.DataArray]:
    """Return each observer's posterior predictive probabilities, by group of strengths."""
    strength = fit.trials["strength"].to_numpy()
    groups, levels = strength_groups(strength), fit.settings["levels"]
    usable = (fit.trials["target"].to_numpy() == 2) | (strength == 0)
    members = [usable & (groups == group) for group in np.unique(groups[usable])]
    signed = np.outer([-1, 1], np.arange(1, levels + 1))
    coords = {"target": [2], "strength": [strength[here].mean() for here in members]}
    tables = {}
    for name in names:
        drawn = fit.idata[name].posterior_predictive["response"].to_numpy()
        shares = [(drawn[..., here, None, None] == signed).mean(axis=(0, 1, 2)) for here in members]
        tables[name] = xr.DataArray([shares], coords, (*coords, "choice", "confidence"))
    return tables
