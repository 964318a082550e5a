"""Fits as trees of arrays, in today's format or an earlier one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from bayesconf._shared.files.storage import dataset_to_frame, frame_to_dataset
from ddcrowd.results.classifier import Classifier
from ddcrowd.results.migration import migrated
from ddcrowd.results.scoring import Scorer

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit

GROUPS = ("posterior", "elbo", "constant_data")
#: The fits within the fit of a panel.
PARTS = ("people", "models")
TABLES = (
    *("probabilities", "tasks", "prevalence", "audit", "held_out", "explanations", "counts"),
    *("workers", "annotators", "confusion", "time_check", "diagnostics", "missing", "judges"),
)


def to_tree(fit: "CrowdFit") -> tuple[xr.DataTree, dict[str, Any]]:
    """Return a fit's arrays, and its record of everything else."""
    tree = fit.idata.copy()
    for name in (*TABLES, "examples"):
        if (table := getattr(fit, name)) is not None:
            tree[f"tables/{name}"] = xr.DataTree(frame_to_dataset(table))
    if fit.classifier is not None:
        tree["classifier"] = xr.DataTree(fit.classifier.to_dataset())
    tree["scorer"] = fit.scorer.to_tree()
    record = fit.settings | {"converged": fit.converged, "notes": fit.data_notes}
    for name in vars(fit).keys() & PARTS:
        tree[name], record[name] = to_tree(getattr(fit, name))
    return tree, record


def from_tree(tree: xr.DataTree, record: Mapping[str, Any], version: int) -> dict[str, Any]:
    """Undo `to_tree`, for a file of this format version, and return the fit's fields."""
    tables = {name: dataset_to_frame(stored) for name, stored in tree["tables"].children.items()}
    tree, tables, settings = migrated(tree, tables, dict(record), version)
    parts = tree.children
    if isinstance(tables["tasks"]["label"].dtype, pd.CategoricalDtype):
        grades = pd.CategoricalDtype(tables["probabilities"].columns.rename(None), ordered=True)
        tables["tasks"]["label"] = tables["tasks"]["label"].astype(object).astype(grades)
    return {
        "examples": None,
        **tables,
        "idata": xr.DataTree.from_dict({x: parts[x].to_dataset() for x in GROUPS if x in parts}),
        "classifier": Classifier.from_dataset(parts["classifier"])
        if "classifier" in parts
        else None,
        "scorer": Scorer.from_tree(parts["scorer"]),
        "converged": settings.pop("converged"),
        "data_notes": settings.pop("notes"),
        "settings": settings,
    }
