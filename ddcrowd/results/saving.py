"""Fits as trees of arrays, in today's format or an earlier one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.storage import dataset_to_frame, frame_to_dataset
from ddcrowd.classifier.fitted import Classifier
from ddcrowd.results.scoring import Scorer
from ddcrowd.results.tables import CrowdTables

GROUPS = ("posterior", "elbo", "constant_data")
TABLES = (
    *("probabilities", "tasks", "prevalence", "audit", "explanations", "counts"),
    *("workers", "annotators", "confusion", "time_check", "diagnostics"),
)


def to_tree(fit: CrowdTables) -> tuple[xr.DataTree, dict[str, Any]]:
    """Return a fit's arrays, and its record of everything else."""
    tree = fit.idata.copy()
    for name in (*TABLES, "examples"):
        if (table := getattr(fit, name)) is not None:
            tree[f"tables/{name}"] = xr.DataTree(frame_to_dataset(table))
    if fit.classifier is not None:
        tree["classifier"] = xr.DataTree(fit.classifier.to_dataset())
    if fit.scorer is not None:
        tree["scorer"] = fit.scorer.to_tree()
    return tree, fit.settings | {"converged": fit.converged, "notes": fit.data_notes}


def from_tree(tree: xr.DataTree, record: Mapping[str, Any], version: int) -> dict[str, Any]:
    """Undo `to_tree`, for a file of this format version, and return the fit's fields."""
    settings, parts = dict(record), tree.children
    tables = {name: dataset_to_frame(stored) for name, stored in parts["tables"].children.items()}
    if version == 1:
        tables |= _since_format_1(tables, parts["elbo"], settings)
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
        "scorer": Scorer.from_tree(parts["scorer"]) if "scorer" in parts else None,
        "converged": settings.pop("converged"),
        "data_notes": settings.pop("notes"),
        "settings": settings,
    }


def _since_format_1(
    tables: Mapping[str, pd.DataFrame], elbo: xr.DataTree, settings: Mapping[str, Any]
) -> dict[str, pd.DataFrame]:
    """Return the tables that format 1 lacked, with what it did not record missing."""
    tasks, probabilities = tables["tasks"], tables["probabilities"]
    surest = tasks["probability"].rank(method="first", ascending=False)
    steps = pd.Series({name: trace.size for name, trace in elbo.data_vars.items()})
    return {
        "tasks": tasks.assign(gold=surest <= settings["gold"]),
        "prevalence": probabilities.mean().to_frame("share").assign(lower=np.nan, upper=np.nan),
        "audit": pd.DataFrame(columns=["gold", "label", "probability", "right"], dtype=float),
        "explanations": pd.DataFrame({"weight": [1.0], "differs": [0.0]}),
        "counts": probabilities.iloc[:0],
        "annotators": tables["annotators"].assign(bloc=-1, copying=0.0),
        "diagnostics": steps.rename_axis("stage")
        .to_frame("steps")
        .assign(converged=settings["converged"], mismatch=np.nan),
    }
