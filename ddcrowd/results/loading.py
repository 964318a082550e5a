"""Opening a saved fit. Only this, `migration` and `old_scorers` know of earlier formats."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

from bayesconf._shared.files.storage import PathLike, dataset_to_frame, load_tree
from ddcrowd.results.classifier import Classifier
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.results.migration import migrated
from ddcrowd.results.multilabel import MultilabelFit
from ddcrowd.results.panel import PanelFit
from ddcrowd.results.questions import QuestionFits
from ddcrowd.results.ranking import Ranking
from ddcrowd.results.saving import GROUPS, PARTS
from ddcrowd.results.scoring import Scorer


def load(path: PathLike) -> CrowdFit | QuestionFits | Ranking:
    """Open what a result's ``save`` wrote."""
    tree, kind, record = load_tree(path, "ddcrowd")
    version = int(tree.attrs["format_version"])
    if kind == "ddcrowd.Ranking":
        tables = {name: dataset_to_frame(x) for name, x in tree["tables"].children.items()}
        return Ranking(**tables, idata=tree.drop_nodes("tables"), settings=record)
    if kind == "ddcrowd.CrowdFit":
        return _fit(tree, record, version)
    fits = (
        _fit(tree.children[f"question_{place}"], own, version)
        for place, own in enumerate(record["fits"])
    )
    questions = (tuple(x) if isinstance(x, list) else x for x in record["questions"])
    return QuestionFits(dict(zip(questions, fits, strict=True)))


def _fit(tree: xr.DataTree, record: Mapping[str, Any], version: int) -> CrowdFit:
    parts = {x: _fit(tree.children[x], record[x], version) for x in PARTS if x in record}
    fields = _fields(tree, {x: y for x, y in record.items() if x not in parts}, version)
    if parts:
        return PanelFit(**fields, people=parts["people"], models=parts["models"])
    return (MultilabelFit if record.get("multilabel") else CrowdFit)(**fields)


def _fields(tree: xr.DataTree, record: Mapping[str, Any], version: int) -> dict[str, Any]:
    """Return a fit's fields, from a file of this format version."""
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
