"""From any fit to its real and simulated sessions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.files.tables import as_list, listing
from bayesconf.data.design import strength_groups
from bayesconf.results.base import expect
from bayesconf.results.group import GroupFit
from bayesconf.results.population import PopulationFit
from bayesconf.results.sessions import Replicates, sessions_of, stored_replicates
from bayesconf.results.subject import SubjectFit

type Fit = SubjectFit | GroupFit | PopulationFit
#: The conditions, groups or subjects of a population to show, by column.
type Where = Mapping[str, Any] | None

#: A group's bands come from this many draws of each chain, or from as many as everyone kept.
GROUP_DRAWS = 63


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
    most = None
    if isinstance(result, GroupFit):
        most = min(GROUP_DRAWS, *(x.posterior_predictive.sizes["draw"] for x in trees))
    each = [sessions_of(tree, most) for tree in trees]
    sessions = {x: np.hstack([one[x] for one in each]) for x in each[0]}
    trials = pd.concat([fit.trials.assign(cell=x) for x, fit in enumerate(fits)])
    return Replicates.of([*fitted, name], sessions, trials, result.settings)


def _of_population(
    study: PopulationFit, observer: str | None, where: Mapping[str, Any]
) -> Replicates:
    name, chosen = study.settings["observer"], np.ones(len(study.cells), bool)
    if observer not in (None, name):
        raise ValueError(
            f"The observer {observer!r} was not fitted. This population's is {name!r}."
        )
    for column, values in where.items():
        chosen &= column in study.cells and study.cells[column].isin(as_list(values)).to_numpy()
    if not chosen.any():
        raise ValueError(f"No cell has {where!r}. Name values of {listing(study.cells.columns)}.")
    return stored_replicates(study.sessions, study.settings, chosen)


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
