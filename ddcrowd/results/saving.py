"""A fit as a tree of arrays, for saving. `loading` undoes that."""

from typing import TYPE_CHECKING, Any

import xarray as xr

from bayesconf._shared.files.storage import frame_to_dataset

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit

GROUPS = ("posterior", "elbo", "constant_data", "log_likelihood")
#: The fits within the fit of a panel.
PARTS = ("people", "models")
TABLES = (
    *("probabilities", "tasks", "prevalence", "audit", "held_out", "explanations", "counts"),
    *("workers", "annotators", "confusion", "time_check", "diagnostics", "missing", "judges"),
)


def to_tree(fit: "CrowdFit") -> tuple[xr.DataTree, dict[str, Any]]:
    """Return a fit's arrays, and its record of everything else."""
    tree = fit.idata.copy()
    for name in (*TABLES, "data_doubts", "examples"):
        if (table := getattr(fit, name)) is not None:
            tree[f"tables/{name}"] = xr.DataTree(frame_to_dataset(table))
    if fit.classifier is not None:
        tree["classifier"] = xr.DataTree(fit.classifier.to_dataset())
    tree["scorer"] = fit.scorer.to_tree()
    record = fit.settings | {"converged": fit.converged, "notes": fit.data_notes}
    for name in vars(fit).keys() & PARTS:
        tree[name], record[name] = to_tree(getattr(fit, name))
    return tree, record
