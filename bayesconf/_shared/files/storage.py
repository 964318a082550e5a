"""Results as one netCDF file: written whole or not at all, versioned, and free of pickles."""

import io
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, time
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5netcdf  # noqa: F401 (Imported here, so that a fault in it is not blamed on a file.)
import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.interface.waiting import waiting

type PathLike = str | os.PathLike[str]

#: Raise this with any change to what a result stores, and migrate older files on loading.
FORMAT_VERSION = 4
#: Arrays smaller than this gain nothing from compression.
COMPRESS_FROM = 2_000
#: An array of text pads every cell to the longest, so a column with a longer one is kept as bytes.
LONGEST_CELL = 64
_MOMENTS: dict[str, Any] = {f"__{x.__name__}__": x for x in (date, time, datetime, pd.Timestamp)}


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent} to write in. Create it first.")
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise type(error)(
            f"{target} could not be written: {error.strerror or error}. Make room, or write "
            "elsewhere."
        ) from error
    finally:
        scratch.unlink(missing_ok=True)


class _Image(io.BytesIO):
    """A file in memory that is sent as a name.

    Under a Dask client, xarray asks the scheduler for a lock named after its target. A plain
    buffer would arrive there as a new object each time, and the lock would never be found.
    """

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[str]]:
        return str, (f"bayesconf-image-{id(self)}",)


@waiting("Writing the file")
def save_tree(path: PathLike, tree: xr.DataTree, kind: str, settings: Mapping[str, Any]) -> None:
    """Write a tree, marked with its kind (such as "ddcrowd.CrowdFit") and its settings."""
    tree = tree.copy()
    tree.attrs = {
        **tree.attrs,
        "kind": kind,
        "format_version": FORMAT_VERSION,
        "package_version": version("bayesconf"),
        "settings": to_json(settings),
    }
    tree.attrs["checksum"] = _checksum(tree)
    encoding = {
        node.path: {
            name: {"zlib": True, "complevel": 1, "shuffle": False}
            for name, array in node.data_vars.items()
            if array.size >= COMPRESS_FROM and array.dtype.kind in "fiu"
        }
        for node in tree.subtree
    }
    # HDF5 crashes the process when a write to disk fails, so it is given only memory.
    image = _Image()
    tree.to_netcdf(image, engine="h5netcdf", encoding=encoding)
    with replacing(path) as scratch:
        scratch.write_bytes(image.getvalue())


@waiting("Reading the file")
def load_tree(path: PathLike, package: str) -> tuple[xr.DataTree, str, dict[str, Any]]:
    """Return the tree, kind and settings in a file that ``package`` saved."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    damaged = f"{path.name} is damaged or is not a saved result. Restore it from a copy, or refit."
    image = io.BytesIO(path.read_bytes())
    try:
        with xr.open_datatree(image, engine="h5netcdf", phony_dims="sort") as opened:
            tree = opened.load()
    except (OSError, LookupError, RuntimeError, ValueError) as error:  # How HDF5 reports damage.
        raise ValueError(f"{damaged} The cause: {error}") from error
    if not {"kind", "format_version", "settings", "checksum"} <= tree.attrs.keys():
        raise ValueError(damaged)
    if int(tree.attrs["format_version"]) > FORMAT_VERSION:
        raise ValueError(
            f"{path.name} has format version {tree.attrs['format_version']}, from a newer release "
            f"({tree.attrs.get('package_version')}). Upgrade bayesconf to open it."
        )
    kind = tree.attrs["kind"]
    if (owner := kind.split(".")[0]) != package:
        raise ValueError(f"{path.name} holds a result of {owner}. Open it with {owner}.load.")
    if tree.attrs["checksum"] != _checksum(tree):
        raise ValueError(damaged)
    return tree, kind, from_json(tree.attrs["settings"])


def to_json(value: Any) -> str:
    """Return JSON for plain and NumPy values, dates and times. Anything else becomes its text."""

    def plain(x: Any) -> Any:
        if type(x) in _MOMENTS.values():
            return {f"__{type(x).__name__}__": x.isoformat()}
        return x.tolist() if hasattr(x, "tolist") else str(x)

    return json.dumps(value, default=plain)


def from_json(text: str) -> Any:
    """Undo ``to_json``."""

    def typed(mapping: dict[str, Any]) -> Any:
        kind = next((x for x in _MOMENTS if mapping.keys() == {x}), None)
        return mapping if kind is None else _MOMENTS[kind].fromisoformat(mapping[kind])

    return json.loads(text, object_hook=typed)


def frame_to_dataset(frame: pd.DataFrame) -> xr.Dataset:
    """Store a table so that ``dataset_to_frame`` gives back its index, names and dtypes."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = [frame.iloc[:, place] for place in range(frame.shape[1])]
    variables = {f"index_{place}": _store(level) for place, level in enumerate(levels)}
    variables |= {f"column_{place}": _store(column) for place, column in enumerate(columns)}
    layout = {
        "index": list(frame.index.names),
        "columns": frame.columns.tolist(),
        "columns_name": frame.columns.name,
    }
    return xr.Dataset(variables, attrs={"layout": to_json(layout)})


def dataset_to_frame(stored: xr.Dataset | xr.DataTree) -> pd.DataFrame:
    """Rebuild the table that ``frame_to_dataset`` stored."""
    layout = from_json(stored.attrs["layout"])
    levels = [_restore(stored[f"index_{place}"]) for place in range(len(layout["index"]))]
    frame = pd.DataFrame(
        {place: _restore(stored[f"column_{place}"]) for place in range(len(layout["columns"]))},
        index=range(len(levels[0])),
    )
    index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
    frame.index = index.set_names(layout["index"])
    frame.columns = pd.Index(layout["columns"], name=layout["columns_name"])
    return frame


def _store(values: pd.Series | pd.Index) -> xr.Variable:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return xr.Variable("row", values.to_numpy())
    # JSON keeps 7 apart from "7", and a missing value apart from the text "NA".
    codes, distinct = pd.factorize(values)
    spelled = np.array([*map(to_json, distinct), "null"], dtype=object)
    attributes = {"pandas_dtype": str(values.dtype)}
    if isinstance(values.dtype, pd.CategoricalDtype):
        attributes["categories"] = to_json([values.dtype.categories, values.dtype.ordered])
    if max(map(len, spelled)) > LONGEST_CELL:
        joined = np.frombuffer(",".join(spelled[codes]).encode(), np.uint8)
        return xr.Variable(f"bytes_{joined.size}", joined, attributes)
    return xr.Variable("row", spelled[codes].astype(str), attributes)


def _restore(stored: Any) -> pd.Series:
    if "pandas_dtype" not in stored.attrs:
        return pd.Series(stored.to_numpy())
    array = stored.to_numpy()
    cells = from_json(
        f"[{array.tobytes().decode() if array.dtype == np.uint8 else ','.join(array)}]"
    )
    dtype = stored.attrs["pandas_dtype"]
    if "categories" in stored.attrs:
        categories, ordered = from_json(stored.attrs["categories"])
        dtype = pd.CategoricalDtype([*map(_hashable, categories)], ordered)
    return pd.Series(map(_hashable, cells), dtype=object).astype(dtype)


def _hashable(cell: Any) -> Any:
    """Return an id that JSON made a list as the tuple that it was."""
    return tuple(map(_hashable, cell)) if isinstance(cell, list) else cell


def _checksum(tree: xr.DataTree) -> str:
    """Hash the settings and every array: HDF5 alone reads most damaged numbers without a word."""
    digest = sha256(tree.attrs["settings"].encode())
    for node in sorted(tree.subtree, key=lambda node: node.path):
        for name, variable in sorted(node.to_dataset(inherit=False).variables.items()):
            values = variable.to_numpy()
            digest.update(f"{node.path}/{name}".encode())
            if values.dtype.kind in "biuf":
                digest.update(values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes())
            else:
                digest.update("\0".join(map(str, values.ravel().tolist())).encode())
    return digest.hexdigest()
