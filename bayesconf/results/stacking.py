"""Many subjects' datasets as one set, and back.

A file with groups for every subject would take seconds a subject to write, and ArviZ could not
summarise across them. Trials and tables' rows are laid end to end, so none is made up. All else
gets a ``subject`` dimension, with NaN where a subject has less. A manifest holds what each was.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from bayesconf._shared.files.storage import from_json, to_json

type Nodes = dict[str, xr.Dataset]

_END_TO_END = ("trial", "row")


def stack(parts: Sequence[Nodes], ids: Sequence[Any]) -> Nodes:
    """Join the subjects' datasets path by path."""
    names = np.array([str(one) for one in ids], dtype=str)
    manifests = [to_json({path: _describe(path, x) for path, x in one.items()}) for one in parts]
    parts = [{_home(path, x): x for path, x in part.items()} for part in parts]
    manifest = xr.Dataset({"parts": ("subject", np.array(manifests, object))}, {"subject": names})
    stacked = {"manifest": manifest}
    for path in dict.fromkeys(path for part in parts for path in part):
        members = [place for place, part in enumerate(parts) if path in part]
        stacked[path] = _stacked([parts[place][path] for place in members], names[members])
    return stacked


def _stacked(datasets: Sequence[xr.Dataset], ids: np.ndarray) -> xr.Dataset:
    variables: dict[Any, Any] = {}
    coords: dict[Any, Any] = {"subject": ids}
    for name in dict.fromkeys(name for dataset in datasets for name in dataset.variables):
        each = [dataset.variables.get(name) for dataset in datasets]
        first = next(variable for variable in each if variable is not None)
        end_to_end = first.ndim > 0 and first.dims[-1] in _END_TO_END
        if first.dims != (name,):
            variables[name] = _joined(each) if end_to_end else _padded(each)
        elif end_to_end:
            coords[f"{name}_by_subject"] = joined = _joined(each)
            coords[name] = np.arange(joined.size)
            sizes = [dataset.sizes[name] for dataset in datasets]
            coords["subject_index"] = (name, np.repeat(np.arange(len(ids), dtype=np.int32), sizes))
        elif all(x is not None and np.array_equal(x, first) for x in each):
            coords[name] = first.to_numpy()
        else:
            coords[f"{name}_by_subject"] = _padded(each)
    return xr.Dataset(variables, coords)


def unstack(tree: Any) -> list[Nodes]:
    """Return each subject's datasets from the tree of what ``stack`` made."""
    stored = {
        (node.relative_to(tree), name): variable
        for node in tree.subtree
        for name, variable in node.variables.items()
    }
    used: Counter[Any] = Counter()

    def dataset(path: str, described: dict[str, Any]) -> xr.Dataset:
        variables, path = {}, described.get("home", path)
        for name, (dims, shape, attrs) in described["variables"].items():
            key = (path, f"{name}_by_subject")
            key = key if dims == [name] and key in stored else (path, name)
            values = stored[key].to_numpy()
            if stored[key].dims[0] == "subject":
                values = values[(used[path], *map(slice, shape))]
            elif dims[-1] in _END_TO_END and key[1] != dims[-1]:
                values = values[..., used[key] : used[key] + shape[-1]]
                used[key] += shape[-1]
            variables[name] = (dims, values, attrs)
        used[path] += 1
        return xr.Dataset(variables, attrs=described["attrs"])

    return [
        {path: dataset(path, described) for path, described in from_json(manifest).items()}
        for manifest in stored["manifest", "parts"].to_numpy()
    ]


def _home(path: str, dataset: xr.Dataset) -> str:
    """Return where a dataset is stacked. A long session's thinned draws join only their like."""
    draws: Any = dataset["draw"].to_numpy() if "draw" in dataset.coords else []
    return f"{path}_every_{draws[1]}" if len(draws) > 1 and draws[1] > 1 else path


def _describe(path: str, dataset: xr.Dataset) -> dict[str, Any]:
    variables = {name: (x.dims, x.shape, x.attrs) for name, x in dataset.variables.items()}
    return {"attrs": dataset.attrs, "variables": variables, "home": _home(path, dataset)}


def _joined(each: Sequence[xr.Variable | None]) -> xr.Variable:
    present = [variable for variable in each if variable is not None]
    # An empty table's columns say nothing of the type of a full one's.
    full = [variable for variable in present if variable.size] or present
    return xr.Variable(full[0].dims, np.concatenate([x.to_numpy() for x in full], axis=-1))


def _padded(each: Sequence[xr.Variable | None]) -> xr.Variable:
    present = {place: variable for place, variable in enumerate(each) if variable is not None}
    shape = np.max([variable.shape for variable in present.values()], axis=0)
    dtype = np.result_type(*(variable.dtype for variable in present.values()))
    # Whole numbers that differ in length are places along an axis, and none is negative.
    absent = {"f": np.nan, "i": -1}.get(dtype.kind, "")
    padded: Any = np.full((len(each), *shape), absent, dtype)
    for place, variable in present.items():
        padded[(place, *map(slice, variable.shape))] = variable.to_numpy()
    return xr.Variable(("subject", *next(iter(present.values())).dims), padded)
