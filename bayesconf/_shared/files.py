"""From a CSV, TSV, Excel or Parquet file to a frame of its cells, found below any title."""

import csv
import io
import re
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

SEPARATORS = ",;\t|"
#: How many rows may stand above the header.
TITLE_ROWS = 50
#: Exports hold whole documents in a cell; the csv module stops at 128 kB unless told.
LONGEST_CELL = 2**27

type Rows = dict[int, list[str]]


def header_key(name: object) -> str:
    """Reduce a column's name to what tells it apart: no letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, which is UTF-8 unless an encoding is named."""
    try:
        return path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Name its encoding, such as "
            "encoding='cp1252' or encoding='utf-16', or save it again as CSV UTF-8."
        ) from error
    except LookupError as error:
        raise ValueError(f"encoding={encoding!r} is unknown. Try 'cp1252' or 'utf-16'.") from error


def read_delimited(
    path: Path, headers: Collection[str], encoding: str | None, separator: str | None
) -> tuple[pd.DataFrame, str]:
    """Return the cells of a text file, indexed by line, and the separator between them."""
    text = read_text(path, encoding)
    if "\0" in text[:100]:
        raise ValueError(
            f"{path.name} is not UTF-8 text. Try encoding='utf-16-le', or save it as CSV UTF-8."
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
    return _below_header(rows, headers, path.name), separator


def read_excel(path: Path, headers: Collection[str], sheet: str | int | None) -> pd.DataFrame:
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
    return _below_header(sheets[names[0]], headers, path.name)


def read_parquet(path: Path) -> pd.DataFrame:
    """Return the table of a Parquet file."""
    try:
        return pd.read_parquet(path)
    except ValueError as error:
        raise ValueError(f"{path.name} is not a whole Parquet file. Export it again.") from error


def _swallows_rows(row: list[str], separator: str) -> bool:
    """Return whether a cell of several lines holds what look like whole rows of the table."""
    inside = [line for cell in row for line in cell.split("\n")[1:-1]]
    return bool(inside) and all(line.count(separator) == len(row) - 1 > 0 for line in inside)


def _known(row: list[str], headers: Collection[str]) -> int:
    return len({header_key(cell) for cell in row}.intersection(headers))


def _most_known(rows: Iterable[list[str]], headers: Collection[str]) -> int:
    return max((_known(row, headers) for row in islice(rows, TITLE_ROWS)), default=0)


def _below_header(rows: Rows, headers: Collection[str], name: str) -> pd.DataFrame:
    """Find the header, and return the rows under it that hold anything."""
    rows = {line: cells for line, row in rows.items() if any(cells := [c.strip() for c in row])}
    if not rows:
        raise ValueError(f"{name} is empty. It needs a header and one row for each observation.")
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
    for line, row in body.items():
        if any(row[width:]):
            raise ValueError(
                f"{name}: line {line} has more cells than the {width} of the header. Quote cells "
                "that hold the separator, name every column, or give separator=."
            )
    padding = [""] * width
    even = [row if len(row) == width else (row + padding)[:width] for row in body.values()]
    frame = pd.DataFrame(even, index=list(body), columns=header[:width], dtype=str)
    return frame.loc[:, (frame.columns != "") | (frame != "").any().to_numpy()]
