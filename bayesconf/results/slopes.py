"""The slopes on covariates, as tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf.data.fisher import joined_chance
from bayesconf.data.slopes import slope_parts, slopes_among
from bayesconf.results.base import findable
from bayesconf.results.estimates import signed_intervals

COLUMNS = ["mean", "lower", "upper", "probability_positive"]
#: A direction is stated if people without it would show it this seldom.
BY_CHANCE = 0.01


def slope_table(rows: Mapping[Any, np.ndarray], names: list[str]) -> pd.DataFrame:
    """Summarise each slope's draws."""
    index = pd.MultiIndex.from_tuples(list(rows), names=names)
    if not rows:
        return pd.DataFrame([], index, COLUMNS, float)
    return findable(
        signed_intervals(np.column_stack([*map(np.ravel, rows.values())])).set_axis(index)
    )


def subject_slopes(idata: Mapping[str, xr.DataTree]) -> pd.DataFrame:
    """Return one person's slopes, by (observer, parameter, term)."""
    rows = {
        (observer, *slope_parts(name)): tree.posterior[name].to_numpy()
        for observer, tree in idata.items()
        for name in slopes_among(tree.posterior.data_vars)
    }
    return slope_table(rows, ["observer", "parameter", "term"])


def population_slopes(posterior: xr.Dataset, effects: Mapping[str, str]) -> pd.DataFrame:
    """Return the mean slopes by (parameter, term). A group's effect on one is an interaction."""
    rows: dict[tuple[str, ...], np.ndarray] = {}
    for name in slopes_among(effects):
        (parameter, term), draws = slope_parts(name), posterior[f"{name}_effect"]
        for place, other in enumerate(draws[f"{name}_term"].to_numpy()):
            joined = term if other == "Intercept" else f"{term}:{other}"
            rows[parameter, joined] = draws.to_numpy()[..., place]
    return slope_table(rows, ["parameter", "term"])


def directions(slopes: pd.DataFrame, observer: str) -> pd.DataFrame:
    """Tell by (parameter, term) whether a slope ``rises`` in anyone, and whether it ``falls``.

    Fisher's method joins the probabilities of the people in the table.
    """
    own = slopes["probability_positive"][slopes.index.get_level_values("observer") == observer]
    against = pd.DataFrame({"rises": 1 - own, "falls": own}).clip(lower=BY_CHANCE / 10)
    each = against.transform(np.log).groupby(["parameter", "term"], sort=False)
    return each.agg(joined_chance) < BY_CHANCE
