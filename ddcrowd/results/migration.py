"""Bringing a saved fit up from an earlier format."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.doubts import doubt_table
from bayesconf._shared.intervals import ENDS
from ddcrowd.results.crowd import JUDGE_COLUMNS
from ddcrowd.results.old_scorers import old_scorer

type Tables = dict[str, pd.DataFrame]

#: The settings that some earlier format lacks.
UNRECORDED: dict[str, Any] = {"gold_sample": "auto", "left_out": 0, "origins": {}}
UNRECORDED |= dict.fromkeys(["ordered", "multilabel", "ticked"], False)
UNRECORDED |= {name: [] for name in ("about", "personal", "without_votes")}


def migrated(
    tree: xr.DataTree, tables: Tables, settings: dict[str, Any], version: int
) -> tuple[xr.DataTree, Tables, dict[str, Any]]:
    """Return a file's arrays, tables and settings as today's format has them.

    The draws stay as they are, since they are those of the model that was fitted.
    """
    if version < 2:
        tables |= _since_format_1(tables, tree.children["elbo"], settings)
    if version < 3:
        # All gold was taken for random, and any worker could be a suspect without evidence.
        tasks = tables["tasks"]
        settings["checked"] = int(((tasks["votes"] > 1) | tasks["gold"]).sum())
        tables["audit"] = tables["audit"].assign(random=True)
        tables["held_out"] = _held_out(tables["audit"], tables["probabilities"].columns)
        tables["annotators"] = tables["annotators"].assign(
            checked=np.nan, evidence=np.nan, camp=0.0
        )
    if version < 4:
        tree = tree.assign(scorer=old_scorer(tree, tables, version).to_tree())
        tables |= _since_format_3(tables, tree.children["posterior"])
        settings |= {name: value for name, value in UNRECORDED.items() if name not in settings}
    return tree, tables, settings


def _since_format_3(tables: Mapping[str, pd.DataFrame], posterior: xr.DataTree) -> Tables:
    """Return the tables that have grown. It kept no record of control tasks, blanks or failures."""
    name = "audited_accuracy" if "audited_accuracy" in posterior else "accuracy"
    low, high = np.quantile(np.asarray(posterior[name])[0].mean(axis=2), ENDS, axis=0)
    return {
        "annotators": tables["annotators"].assign(accuracy_low=low, accuracy_high=high),
        "audit": tables["audit"].assign(control=False),
        "missing": tables["tasks"][["votes", "gold"]].iloc[:0],
        "judges": pd.DataFrame(columns=JUDGE_COLUMNS),
        "data_doubts": doubt_table([]),
    }


def _held_out(audit: pd.DataFrame, classes: pd.Index) -> pd.DataFrame:
    """Return all the classes' probabilities, of which only the label's was kept."""
    best = audit["probability"].to_numpy(float)[:, None]
    is_label = classes.get_indexer(audit["label"])[:, None] == np.arange(len(classes))
    return pd.DataFrame(
        np.where(is_label, best, (1 - best) / (len(classes) - 1)), audit.index, classes
    )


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
