"""Opening a saved fit."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from bayesconf._shared.files.storage import PathLike, load_tree
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.results.multilabel import MultilabelFit
from ddcrowd.results.panel import PanelFit
from ddcrowd.results.questions import QuestionFits
from ddcrowd.results.saving import PARTS, from_tree


def load(path: PathLike) -> CrowdFit | QuestionFits:
    """Open what `CrowdFit.save` wrote, or the fits of several questions."""
    tree, kind, record = load_tree(path, "ddcrowd")
    version = int(tree.attrs["format_version"])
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
    fields = from_tree(tree, {x: y for x, y in record.items() if x not in parts}, version)
    if parts:
        return PanelFit(**fields, people=parts["people"], models=parts["models"])
    return (MultilabelFit if record.get("multilabel") else CrowdFit)(**fields)
