"""From an observer's posterior draws to what a result keeps of them."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf.data.design import Design
from bayesconf.fitting.compiled import ModelValues
from bayesconf.models.structure import Structure
from bayesconf.reading.responses import signed_responses
from bayesconf.results.base import CHAINS

#: Draws are dealt into chains that come from separate importance draws, so R-hat compares these.
POSTERIOR_DRAWS = 1_000
#: The most values that an observer's ``log_likelihood`` and ``posterior_predictive`` each hold.
MOST_POINTWISE = 5_000_000


def thinning_for(trials: int) -> int:
    """Return n, where every nth draw of each chain keeps its values for single trials."""
    steps = (n for n in count(1) if POSTERIOR_DRAWS // CHAINS % n == 0)
    return next(n for n in steps if POSTERIOR_DRAWS // n * trials <= MOST_POINTWISE)


def posterior_tree(
    structure: Structure,
    draws: ModelValues,
    drawn: Mapping[str, np.ndarray],
    design: Design,
    trials: pd.DataFrame,
) -> xr.DataTree:
    """Return the ArviZ DataTree of some draws, and of the responses that were ``drawn`` from them.

    It has the model's free variables and the data behind their priors, without which PyMC would
    draw them anew.
    """
    categories, thinning = draws.tables.shape[2], thinning_for(len(trials))
    levels = categories // 2
    sample = {"chain": np.arange(CHAINS), "draw": np.arange(POSTERIOR_DRAWS // CHAINS)}
    thinned = sample | {"draw": sample["draw"][::thinning]}
    axes = {"p": {"choice": np.arange(1, 3), "confidence": np.arange(1, levels + 1)}}
    axes["d_prime"] = axes["drifts"] = {"strength": design.knots}
    axes["rating_shares"] = axes["p"]
    axes["cells"] = {"cell": np.arange(categories)}
    axes["steps"] = {"step": np.arange(len(design.knots) - 1)}
    by_trial = {"trial": np.arange(len(trials))}

    def dataset(arrays: Mapping[str, tuple[np.ndarray, dict[str, np.ndarray]]]) -> xr.Dataset:
        variables, coords = {}, dict[str, np.ndarray]()
        for name, (array, dims) in arrays.items():
            variables[name] = (list(dims), array.reshape([len(axis) for axis in dims.values()]))
            coords |= dims
        return xr.Dataset(variables, coords, {"inference_library": "bayesconf"})

    def responses(arrays: Mapping[str, np.ndarray], dims: dict[str, np.ndarray]) -> xr.Dataset:
        return dataset({name: (array, dims | by_trial) for name, array in arrays.items()})

    def by_draw(arrays: Mapping[str, np.ndarray]) -> xr.Dataset:
        # A Dirichlet for each choice has a log density for each.
        own = {
            x: list(axes[x].items())[: y.ndim - 1] if y.ndim > 1 else [] for x, y in arrays.items()
        }
        return dataset({x: (y, sample | dict(own[x])) for x, y in arrays.items()})

    names = dict.fromkeys([*structure.parameters, *structure.free])
    constants: dict[str, Any] = {
        x: ([f"{x}_place"] * np.ndim(value), value) for x, value in draws.prior_data.items()
    }
    stimuli = dataset({x: (trials[x].to_numpy(), by_trial) for x in ("target", "strength")})
    signed = signed_responses(trials).astype(np.int8)
    observed = {x: signed if x == "response" else trials[x].to_numpy() for x in drawn}
    tree = {
        "posterior": by_draw({name: draws.variables[name] for name in names}),
        "log_likelihood": responses({"response": draws.log_likelihood}, thinned),
        "log_prior": by_draw(draws.log_priors),
        "posterior_predictive": responses(
            {x: y[::thinning].copy() for x, y in drawn.items()}, thinned
        ),
        "observed_data": responses(observed, {}),
        "constant_data": stimuli.assign(constants),
    }
    return xr.DataTree.from_dict(tree)
