"""From what a user names (a DataFrame, a file, a folder, a pattern or a list) to tables."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayesconf._shared.files.parsing import (
    find_files,
    holds_json,
    read_delimited,
    read_excel,
    read_parquet,
    read_records,
    records_frame,
)
from bayesconf._shared.files.qualtrics import description_rows, with_own_names
from bayesconf._shared.files.tables import (
    ID_NAME,
    Source,
    Table,
    header_key,
    join,
    listing,
)
from bayesconf._shared.interface.waiting import waiting

#: The programs whose own formats are not read, by suffix.
OTHER_FORMATS = {
    suffix: program
    for program, suffixes in {
        "Excel": ".xls .xlsb",
        "OpenDocument": ".ods",
        "Numbers": ".numbers",
        "MATLAB": ".mat",
        "SPSS": ".sav .zsav .por",
        "Stata": ".dta",
        "SAS": ".sas7bdat .xpt",
        "R": ".rds .rda .rdata",
        "Arrow": ".feather .arrow",
        "Python": ".pkl .pickle .npy .npz",
        "PsychoPy": ".psydat",
        "E-Prime": ".edat2 .edat3",
    }.items()
    for suffix in suffixes.split()
}


def read_table(source: Source, headers: Iterable[object] = (), **options: Any) -> Table:
    """Open what `read_tables` does, as one table."""
    return join(read_tables(source, headers, **options))


@waiting("Reading the table")
def read_tables(
    source: Source,
    headers: Iterable[object] = (),
    *,
    encoding: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> list[Table]:
    """Open a DataFrame, a file, the files of a folder or a pattern, or a list of any of these.

    ``headers`` are names that the header may hold. They tell it from a title above it, and the
    separator from other punctuation. A DataFrame is never changed.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal={decimal!r} must be '.' or ','.")
    keys = {header_key(header) for header in headers}
    sources = _sources(source)
    paths = [one.absolute() for one in sources if isinstance(one, Path)]
    if len(set(paths)) < len(paths):
        twice = next(path for path in paths if paths.count(path) > 1)
        raise ValueError(f"{twice} is given twice. Give each file once.")
    home = os.path.commonpath([path.parent for path in paths]) if paths else ""
    tables = []
    for place, one in enumerate(sources, 1):
        if isinstance(one, pd.DataFrame):
            if one.columns[:1].tolist() == ["V1"]:
                names = with_own_names(list(one), one.head(1).to_numpy().ravel().tolist())
                one = one.set_axis(names, axis=1)
            described = description_rows(one, one.head(2).to_numpy())
            table = Table(_with_named_index(one).iloc[described:])
            name = table.name if len(sources) == 1 else f"table {place}"
        else:
            table = replace(_open(one, keys, encoding, sheet, separator, header), path=one)
            name = one.absolute().relative_to(home).as_posix()
        tables.append(replace(table, name=name, decimal=decimal))
    return tables


def is_several(source: Source) -> bool:
    """Return whether a source is a folder, a pattern or a list, even if of one table."""
    if isinstance(source, str | os.PathLike):
        return not Path(source).expanduser().is_file()
    return not isinstance(source, pd.DataFrame)


def own_names(tables: Sequence[Table]) -> list[str]:
    """Return an id for each table: its file's name, without the suffix."""
    names = [os.path.splitext(table.name)[0] for table in tables]
    if len(set(names)) < len(names):
        twins = [x.name for x, name in zip(tables, names, strict=True) if names.count(name) > 1]
        raise ValueError(
            f"The files {listing(twins)} may be copies. Give a pattern for one kind, as in '*.csv'."
        )
    return names


def _sources(source: Any) -> list[pd.DataFrame | Path]:
    if isinstance(source, pd.DataFrame):
        return [source]
    if isinstance(source, str | os.PathLike):
        return [*find_files(Path(source).expanduser())]
    if not isinstance(source, Sequence | Iterator) or isinstance(source, bytes | io.IOBase):
        raise TypeError(f"Expected a DataFrame or a file's path, not {type(source).__name__}.")
    if not (sources := [one for part in source for one in _sources(part)]):
        raise ValueError("The list of tables is empty. Check the pattern that made it.")
    return sources


def _open(
    path: Path,
    keys: set[str],
    encoding: str | None,
    sheet: str | int | None,
    separator: str | None,
    header: bool | None,
) -> Table:
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return Table(_with_named_index(read_parquet(path)))
        case ".xlsx" | ".xlsm":
            return Table(read_excel(path, keys, sheet, header), row_word="sheet row")
        case ".json" | ".jsonl" | ".ndjson":
            return _records(path, encoding)
        case ".txt" if holds_json(path, encoding):
            return _records(path, encoding)
        case ".gz" | ".zip" | ".bz2" | ".xz":
            raise ValueError(f"{path.name} is compressed. Unpack it first.")
        case suffix if suffix in OTHER_FORMATS:
            raise ValueError(
                f"{OTHER_FORMATS[suffix]}'s {suffix} files are not read. Save {path.name} as CSV "
                "or .xlsx."
            )
    frame, separator = read_delimited(path, keys, encoding, separator, header)
    return Table(frame, row_word="line", separator=separator)


def _records(path: Path, encoding: str | None) -> Table:
    """Open JSON. Its lists may be different people's, so those without ids are numbered."""
    lists = read_records(path, encoding)
    frame = records_frame([record for records in lists for record in records])
    if len(lists) > 1 and not any(re.search(ID_NAME, header_key(name)) for name in frame):
        frame["run_id"] = [run for run, records in enumerate(lists, 1) for _ in records]
    return Table(frame, row_word="record")


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Copy a frame, with the named levels of its index as columns."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    copy = frame.reset_index(named) if named else frame.copy(deep=False)
    copy.attrs = {}
    return copy if copy.index.is_unique else copy.reset_index(drop=True)
