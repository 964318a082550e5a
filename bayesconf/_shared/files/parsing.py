"""From a path to files, and from each to a frame of its cells, found below any title."""

import csv
import glob
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import accumulate, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from bayesconf._shared.files.qualtrics import description_rows, with_own_names
from bayesconf._shared.files.tables import header_key

SEPARATORS = ",;\t|"
#: How many rows may stand above the header.
TITLE_ROWS = 50
#: Exports hold whole documents in a cell; the csv module stops at 128 kB unless told.
LONGEST_CELL = 2**27

#: How deep JSON may nest.
DEEPEST = 100
_NOT_SPACE = re.compile(r"\S")
#: The keys under which a file with other fields keeps its records.
RECORD_LISTS = ("samples", "records", "trials", "items")
#: The files of a folder that are read.
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".parquet", ".pq", ".json", ".jsonl")

type Lines = dict[int, list[str]]


def find_files(path: Path) -> list[Path]:
    """Return the file at a path, the tables in a folder, or the files that a pattern matches."""
    if path.is_file():
        return [path]
    if path.is_dir():
        found = list(filter(_is_table, path.iterdir()))
        absent = f"The folder {path} holds no table."
        if not found and (deeper := Counter(x.suffix for x in path.rglob("*") if _is_table(x))):
            pattern = f"{glob.escape(str(path))}/**/*{deeper.most_common(1)[0][0]}"
            absent += f" For its subfolders, give '{pattern}'."
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))
        absent = f"There is no file {path}. Check the path."
    if not (files := sorted(file for file in found if file.is_file())):
        raise FileNotFoundError(absent)
    return files


def _is_table(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES and not re.match(r"\.|~\$|(?i:readme)", file.name)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, which is UTF-8 unless an encoding is named."""
    try:
        # Files that were joined end to end have a byte-order mark each.
        return path.read_text(encoding=encoding or "utf-8").replace("\ufeff", "")
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding, such as "
            "encoding='cp1252' or encoding='utf-16', or save it again as CSV UTF-8."
        ) from error
    except LookupError as error:
        raise ValueError(f"encoding={encoding!r} is unknown. Try 'cp1252' or 'utf-16'.") from error


def read_delimited(
    path: Path,
    headers: Collection[str],
    encoding: str | None,
    separator: str | None,
    header: bool | None,
) -> tuple[pd.DataFrame, str]:
    """Return the cells of a text file, indexed by line, and the separator between them."""
    text = read_text(path, encoding)
    if "\0" in text[:100]:
        raise ValueError(
            f"{path.name} holds NUL characters, as UTF-16 or a damaged file does. Try "
            "encoding='utf-16-le', or save it again as CSV UTF-8."
        )
    if path.suffix.lower() == ".xml" or re.match(r"(?i)\s*<(\?xml|!doctype html|html)", text):
        raise ValueError(
            f"{path.name} is XML or HTML, which is not read. Export it as CSV or JSON."
        )
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    if separator is None:

        def merit(candidate: str) -> tuple[int, int]:
            top = list(islice(csv.reader(io.StringIO(text), delimiter=candidate), TITLE_ROWS))
            widths = sorted(len(row) for row in top if row) or [0]
            return _most_known(top, headers), widths[len(widths) // 2]

        separator = max(SEPARATORS, key=merit)
    elif len(separator) != 1:
        raise ValueError(f"separator={separator!r} must be one character, such as ';'.")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, line = {}, 1
    for row in reader:
        if reader.line_num > line + 1 and _swallows_rows(row, separator):
            raise ValueError(
                f"{path.name}: a stray quote on line {line} takes in the rows down to line "
                f"{reader.line_num}, or never closes. Remove it."
            )
        rows[line], line = row, reader.line_num + 1
    if rows and text.count('"') % 2 and any("\n" in cell for cell in rows[max(rows)]):
        raise ValueError(f"{path.name}: the quote on line {max(rows)} never closes. Close it.")
    return _below_header(rows, headers, path.name, header), separator


def read_excel(
    path: Path, headers: Collection[str], sheet: str | int | None, header: bool | None
) -> pd.DataFrame:
    """Return the cells of the one sheet of a workbook that holds the table, indexed by row."""
    try:
        book = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except (BadZipFile, KeyError) as error:
        raise ValueError(f"{path.name} is not an .xlsx workbook. Save it again as one.") from error
    sheets = {name: dict(enumerate(cells.to_numpy().tolist(), 1)) for name, cells in book.items()}
    if sheet is None:
        filled = [name for name, rows in sheets.items() if rows] or list(sheets)[:1]
        names = [name for name in filled if _most_known(sheets[name].values(), headers) > 1]
        names = names or filled
    elif sheet in sheets:
        names = [sheet]
    else:
        names = [name for place, name in enumerate(sheets) if str(sheet) == str(place)]
    if len(names) != 1:
        raise ValueError(
            f"{path.name} has the sheets {list(sheets)}. Say which one holds the table with sheet=."
        )
    return _below_header(sheets[names[0]], headers, path.name, header)


def read_parquet(path: Path) -> pd.DataFrame:
    """Return the table of a Parquet file."""
    try:
        return pd.read_parquet(path)
    except ValueError as error:
        raise ValueError(f"{path.name} is not a whole Parquet file. Export it again.") from error


def parse_json(text: str) -> Any:
    """Return the one value in a user's JSON."""
    _check_nesting(text)
    return json.loads(text)


def holds_json(path: Path, encoding: str | None) -> bool:
    """Tell whether a text file starts as JSON records do, as JATOS's .txt does."""
    return bool(re.match(r'\s*\[?\s*\{\s*"', read_text(path, encoding)))


def read_records(path: Path, encoding: str | None) -> list[list[dict[str, object]]]:
    """Return the lists of records in a file of JSON values. Those outside any list make one."""
    text, values, decoder = read_text(path, encoding), [], json.JSONDecoder()
    _check_nesting(text)
    try:
        end = 0
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path.name} is not whole JSON ({error}). Export it again.") from error
    if len(values) == 1 and isinstance(whole := values[0], dict):  # As in {"trials": [...]}.
        named = [whole[x] for x in RECORD_LISTS if isinstance(whole.get(x), list)]
        values = list(whole.values()) if len(whole) == 1 else named[:1] or values
    lists = [
        x for x in ([x for x in values if not isinstance(x, list)], *values) if type(x) is list
    ]
    if not any(lists) or not all(isinstance(x, dict) for records in lists for x in records):
        raise ValueError(
            f"{path.name} is not a list of records. Export it again, as one or as CSV."
        )
    return [records for records in lists if records]


def _check_nesting(text: str) -> None:
    if text.count("[") + text.count("{") > DEEPEST:
        brackets = re.sub(r'"(?:[^"\\]++|\\.)*+"?|[^\[\]{}"]++', "", text)
        if max(accumulate(1 if x in "[{" else -1 for x in brackets), default=0) > DEEPEST:
            raise ValueError(
                f"Some JSON is nested more than {DEEPEST} deep, which is the limit. Export the "
                "table again, without that field."
            )


def records_frame(records: list[dict[str, object]]) -> pd.DataFrame:
    """Return a row for each record, numbered from 1, with lists and mappings as JSON text."""
    cells = [
        {name: json.dumps(x) if isinstance(x, dict | list) else x for name, x in record.items()}
        for record in records
    ]
    return pd.DataFrame(cells, range(1, len(cells) + 1), dtype=object)


def _swallows_rows(row: list[str], separator: str) -> bool:
    """Return whether a cell of several lines holds what look like whole rows of the table."""
    inside = [line for cell in row for line in cell.split("\n")[1:-1]]
    return bool(inside) and all(line.count(separator) == len(row) - 1 > 0 for line in inside)


def _is_like_the_rest(row: list[str], body: Lines) -> bool:
    """Return whether a row holds only what later rows do, but for an id in its first cell."""
    later = {cell for cells in islice(body.values(), 1000) for cell in cells} | {""}
    repeats = len(set(row[1:])) < len(row[1:])
    if repeats and all(re.fullmatch(r"-?\d*", cell) for cell in row):
        return True
    return later.issuperset(row[1:]) and (repeats or (row[0] != "" and row[0] in later))


def _known(row: list[str], headers: Collection[str]) -> int:
    return len({header_key(cell) for cell in row}.intersection(headers))


def _most_known(rows: Iterable[list[str]], headers: Collection[str]) -> int:
    return max((_known(row, headers) for row in islice(rows, TITLE_ROWS)), default=0)


def _has_row_names(width: int, body: Lines) -> bool:
    """Tell whether each row starts with a name that has no header, as R's write.table has it."""
    rows = body.values()
    # R writes NA in an empty cell. A last cell that is mostly empty follows a trailing separator.
    filled = 2 * sum(bool(row[-1]) for row in rows) > len(rows)
    one_more = filled and all(len(row) == width + 1 and row[0] for row in rows)
    return one_more and len({row[0] for row in rows}) == len(rows) > 1


def _below_header(
    rows: Lines, headers: Collection[str], name: str, headed: bool | None
) -> pd.DataFrame:
    """Find the header, and return the rows under it that hold anything.

    The columns of a table that is not ``headed`` are numbered from 1.
    """
    rows = {line: cells for line, row in rows.items() if any(cells := [c.strip() for c in row])}
    if not rows:
        raise ValueError(f"{name} is empty. It needs a header and one row for each observation.")
    if headed is False:
        frame = pd.DataFrame(rows.values(), index=list(rows), dtype=str).fillna("")
        return frame.set_axis(range(1, frame.shape[1] + 1), axis=1)
    top = dict(islice(rows.items(), TITLE_ROWS))
    known = _most_known(top.values(), headers)
    filled = {line: sum(map(bool, row)) for line, row in top.items()}
    if known > 1:
        first = next(line for line, row in top.items() if _known(row, headers) == known)
    else:  # A title fills few cells. A header fills all but, at most, its corner.
        needed = max(max(filled.values()) - 1, min(2, max(filled.values())))
        first = next(line for line in top if filled[line] >= needed)
    header = rows[first]
    width = max(place for place, cell in enumerate(header, 1) if cell)
    body = {line: row for line, row in rows.items() if line > first and row != header}
    header = with_own_names(header, next(iter(body.values()), []))
    body = dict(islice(body.items(), description_rows(header, body.values()), None))
    if _has_row_names(width, body):
        header, width = ["", *header], width + 1
    if headed is None and known < 2 and _is_like_the_rest(header[:width], body):
        raise ValueError(
            f"{name} seems to have no header: line {first} is like the rows below it. Add one, or "
            "give header=False to number the columns from 1; if it is one, give header=True."
        )
    names = set(header)
    for line, row in body.items():
        if known > 1 and row[0] in names and names.issuperset(row) and len(set(row)) > 2:
            raise ValueError(
                f"{name}: line {line} is another header, with other columns or another order. "
                "Give the files that were joined here as a folder or a list."
            )
        if any(row[width:]):
            raise ValueError(
                f"{name}: line {line} has more cells than the {width} of the header. Quote cells "
                "that hold the separator, name every column, or give separator=."
            )
    padding = [""] * width
    even = [row if len(row) == width else (row + padding)[:width] for row in body.values()]
    frame = pd.DataFrame(even, index=list(body), columns=header[:width], dtype=str)
    return frame.loc[:, (frame.columns != "") | (frame != "").any().to_numpy()]
