"""Bringing what earlier formats stored up to today's. What they did not record is left unknown."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.files.storage import dataset_to_frame, frame_to_dataset
from bayesconf.results.pooling import pooling_table
from bayesconf.results.population import by_cell
from bayesconf.results.stacking import Nodes


def recovery_settings(saved: dict[str, Any]) -> dict[str, Any]:
    """Add the models' settings that formats 1 and 2 lacked."""
    lacked = {"priors": {}, "twins": {}, "families": {}, "timed": False}
    return _with_defaults(saved, lacked)


def fit_settings(saved: dict[str, Any]) -> dict[str, Any]:
    """Add those, and the record of the reading and the covariates, which formats 1 to 3 lacked."""
    return _with_defaults(recovery_settings(saved), _unread(saved))


def population_settings(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 2 had half-normal priors on people's SDs, and kept no version or order of labels."""
    lacked = {"order": {}, "timed": False, "version": "", "heavy_tailed": "version" in saved}
    lacked["ratings"] = [*range(1, saved["levels"] + 1)]
    return _with_defaults(saved, lacked | {"needs_signal": []} | _unread(saved))


def population_checks(
    checks: pd.DataFrame, cells: pd.DataFrame, settings: dict[str, Any]
) -> pd.DataFrame:
    """Formats 2 and 3 numbered the rows, and lacked some columns."""
    lacked = [
        "reference_strength",
        "reversed_p",
        *(f"{x}_information" for x in settings["effects"]),
    ]
    checks = checks.assign(**{name: np.nan for name in lacked if name not in checks})
    checks = checks.assign(blank=checks.get("blank", False))
    return by_cell(checks, cells, settings["conditions"])


def _unread(saved: dict[str, Any]) -> dict[str, Any]:
    read = {"origins": {}, "choices": [], "vouched": False, "has_times": False, "replaced": []}
    steady = {"covariates": None, "automatic": False, "unequal_variance": False}
    return read | steady | {"several_strengths": saved["transducer"] != "linear"}


def _with_defaults(saved: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return saved | {name: value for name, value in defaults.items() if name not in saved}


def subject_nodes(nodes: Nodes) -> Nodes:
    """Return the datasets as they are stored today. Format 1 had no ``pooling`` table."""
    if "tables/pooling" in nodes:
        return nodes
    paths = [f"{name}/posterior" for name in dataset_to_frame(nodes["tables/evidence"]).index]
    posteriors = {path: _with_free_variables(nodes[path]) for path in paths}
    return nodes | posteriors | {"tables/pooling": frame_to_dataset(pooling_table({}))}


def _with_free_variables(posterior: xr.Dataset) -> xr.Dataset:
    """Add the variables that PyMC samples, which follow from those that were kept."""
    p = posterior["p"].to_numpy()
    posterior = posterior.assign(
        log10_lapse=np.log10(posterior["lapse"]),
        cells=(("chain", "draw", "cell"), p.reshape(*p.shape[:2], -1)),
    ).assign_coords(cell=np.arange(p[0, 0].size))
    if "d_prime" not in posterior:
        return posterior
    d_prime = posterior["d_prime"].to_numpy()
    covered = np.diff(d_prime[..., :-1], prepend=0)
    steps = covered / (d_prime[..., -1:] - d_prime[..., :-1] + covered)
    return posterior.assign(steps=(("chain", "draw", "step"), steps)).assign_coords(
        step=np.arange(steps.shape[-1])
    )
