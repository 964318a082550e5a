"""Many subjects' datasets as one set with a ``subject`` dimension, and back.

A file with groups for every subject would take seconds a subject to write, and ArviZ could not
summarise across them. Arrays that differ in size are padded, and a manifest holds what each was.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from bayesconf._shared.storage import to_json

type Nodes = dict[str, xr.Dataset]


def stack(parts: Sequence[Nodes], ids: Sequence[Any]) -> Nodes:
    """Join the subjects' datasets path by path."""
    subject = {"subject": np.array([str(one) for one in ids], dtype=str)}
    manifests = [to_json({path: _describe(x) for path, x in part.items()}) for part in parts]
    stacked = {"manifest": xr.Dataset({"parts": ("subject", np.array(manifests, object))}, subject)}
    for path in dict.fromkeys(path for part in parts for path in part):
        datasets = [part[path].variables for part in parts]
        variables, coords = {}, dict(subject)
        for name in dict.fromkeys(name for dataset in datasets for name in dataset):
            each = [dataset.get(name) for dataset in datasets]
            first = next(variable for variable in each if variable is not None)
            if first.dims != (name,):
                variables[name] = _padded(each)
            elif all(x is not None and np.array_equal(x, first) for x in each):
                coords[str(name)] = first.to_numpy()
            else:
                variables[f"{name}_by_subject"] = _padded(each)
        stacked[path] = xr.Dataset(variables, coords)
    return stacked


def unstack(tree: Any) -> list[Nodes]:
    """Return each subject's datasets from the tree of what ``stack`` made."""
    arrays = {
        (node.relative_to(tree), name): variable.to_numpy()
        for node in tree.subtree
        for name, variable in node.variables.items()
    }

    def dataset(place: int, path: str, described: dict[str, Any]) -> xr.Dataset:
        variables = {}
        for name, (dims, shape, attrs) in described["variables"].items():
            if dims == [name] and (path, name) in arrays:
                values = arrays[path, name]
            else:
                padded = arrays[path, f"{name}_by_subject" if dims == [name] else name]
                values = padded[(place, *map(slice, shape))]
            variables[name] = (dims, values, attrs)
        return xr.Dataset(variables, attrs=described["attrs"])

    return [
        {path: dataset(place, path, described) for path, described in json.loads(manifest).items()}
        for place, manifest in enumerate(arrays["manifest", "parts"])
    ]


def _describe(dataset: xr.Dataset) -> dict[str, Any]:
    variables = {name: (x.dims, x.shape, x.attrs) for name, x in dataset.variables.items()}
    return {"attrs": dataset.attrs, "variables": variables}


def _padded(each: Sequence[xr.Variable | None]) -> xr.Variable:
    present = {place: variable for place, variable in enumerate(each) if variable is not None}
    shape = np.max([variable.shape for variable in present.values()], axis=0)
    # An empty table's columns say nothing of the type of a full one's.
    full = {place: variable for place, variable in present.items() if variable.size} or present
    dtype = np.result_type(*(variable.dtype for variable in full.values()))
    padded: Any = np.zeros((len(each), *shape), dtype)
    if dtype.kind in "fO":
        padded[...] = np.nan if dtype.kind == "f" else ""
    for place, variable in full.items():
        padded[(place, *map(slice, variable.shape))] = variable.to_numpy()
    return xr.Variable(("subject", *next(iter(full.values())).dims), padded)
