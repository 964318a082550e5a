"""A user's table, with its columns found by name and its cells read as text, ids or numbers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesconf._shared.files import header_key, read_delimited, read_excel, read_parquet

type Source = pd.DataFrame | str | os.PathLike[str]

#: What programs write for a missing value, in lower case. Ids are never compared with these.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "."})
#: What columns of people's ids are called, as ``header_key`` reduces it.
ID_NAME = (
    r"subj|particip|person|prolific|^(s|p)?(id|no|nr|num)$"
    r"|^(sub|sbj|pp|ppn|ppt|vp|vpn|obs|observer|user|worker|respondent)(id|no|nr|num|code)?$"
)
WHOLE_NUMBER = r"(?:0|-?[1-9]\d{0,17})(?:[.,]0+)?"


@dataclass(frozen=True)
class Table:
    """A table as it was given. Cells from a text file or a workbook are stripped text."""

    frame: pd.DataFrame
    name: str = "the table"
    row_word: str = "row"
    separator: str | None = None
    decimal: str | None = None

    def find(self, *names: object) -> Any:
        """Return the first of these columns that is there, whatever its letter case, or None."""
        columns = list(self.frame.columns)
        for name in names:
            key = header_key(name)
            found = [column for column in columns if column == name] or [
                column for column in columns if key and header_key(column) == key
            ]
            if len(found) > 1:
                raise ValueError(
                    f"{self.name} has more than one column {name!r}: {found}. Rename all but one."
                )
            if found:
                return found[0]
        return None

    def require(self, name: object, remedy: str) -> Any:
        """Return a column as ``find`` does, or raise an error that ends with the remedy."""
        column = self.find(name)
        if column is None:
            columns = listing(self.frame.columns, 20)
            raise ValueError(f"{self.name} has no column {name!r}, only {columns}. {remedy}")
        return column

    def roles(
        self, aliases: Mapping[str, Sequence[str]], columns: Mapping[str, Any] | None
    ) -> dict[str, Any]:
        """Return the column that plays each role: the one in ``columns``, or else an alias.

        Roles that no column plays are left out.
        """
        found = {}
        for role, name in (columns or {}).items():
            if role not in aliases:
                raise ValueError(
                    f"columns= has the key {role!r}. Its keys are {listing(aliases, 20)}, and "
                    "its values are the names in your table."
                )
            found[role] = self.require(name, f"Correct columns={{{role!r}: ...}}.")
        named = list(found.values())
        for role, names in aliases.items():
            # A column that was named for one role is not taken for another by its alias.
            free = [x for x in map(self.find, (role, *names)) if x not in (None, *named)]
            if role in found or not free:
                continue
            if len(set(free)) > 1 and free[0] != self.find(role):
                raise ValueError(
                    f"The {role} in {self.name} could be any of {listing(dict.fromkeys(free))}. "
                    f"Say which with columns={{{role!r}: ...}}."
                )
            found[role] = free[0]
        return found

    def rows(self, keep: Any) -> Self:
        """Return the table with only the rows that a boolean mask keeps."""
        return replace(self, frame=self.frame[np.asarray(keep)])

    def text(self, column: Any) -> pd.Series:
        """Return a column as stripped text, with "" for an empty cell and "1" for 1.0."""
        values = self.frame[column]
        try:
            codes, distinct = pd.factorize(values)
        except TypeError as error:
            raise ValueError(
                f"Column {column!r} of {self.name} holds lists or arrays. Give one value in each "
                "cell, spreading a vector over a column for each element."
            ) from error
        spelled = np.array([*map(_spell, distinct), ""], dtype=object)
        return pd.Series(spelled[codes], index=values.index, name=column, dtype=object)

    def blank(self, column: Any) -> pd.Series:
        """Return where a column is empty or holds a word for that, such as NA or NaN."""
        text = self.text(column)
        return text.isin([cell for cell in text.unique() if cell.casefold() in MISSING])

    def ids(self, column: Any) -> pd.Series:
        """Return a column of ids: integers if all are written as such, and else as typed."""
        values = self.frame[column]
        if values.dtype.kind in "iufM" and not values.hasnans:
            whole = values.dtype.kind != "M" and ((values % 1 == 0) & (values.abs() < 2**63)).all()
            return values.astype(np.int64) if whole else values
        text = self.text(column)
        if (text == "").any():
            raise ValueError(f"{self.locate(column, text == '')}. Fill it in, or remove the row.")
        distinct = pd.Series(text.unique(), dtype=object)
        typed_as_text = self.row_word == "row" and pd.api.types.is_string_dtype(values)
        if not typed_as_text and distinct.str.fullmatch(WHOLE_NUMBER).all():
            whole = {cell: int(cell.replace(",", ".").split(".")[0]) for cell in distinct}
            if len(set(whole.values())) == len(whole):
                return text.map(whole).astype(np.int64)
        return text.astype(str)

    def numbers(self, column: Any, *, strict: bool = True) -> pd.Series:
        """Return a column as floats, with NaN where it is blank.

        Other text is an error, or NaN too if not ``strict``.
        """
        values = self.frame[column]
        if pd.api.types.is_numeric_dtype(values):
            numbers = values.astype(np.float64)
        else:
            text = self.text(column)
            distinct = pd.Series(text.unique(), index=text.unique(), dtype=object)
            plain = self._with_decimal_point(distinct.str.replace("\u2212", "-"), column)
            numbers = text.map(plain.map(_to_float)).astype(np.float64)
        wrong = ~np.isfinite(numbers)
        if strict and wrong.any() and (wrong := wrong & ~self.blank(column)).any():
            raise ValueError(
                f"{self.locate(column, wrong)}, which is not a finite number. Correct it, or "
                "leave the cell empty."
            )
        return numbers.where(np.isfinite(numbers))

    def locate(self, column: Any, wrong: Any) -> str:
        """Begin a message about the first cell of a column that a mask marks."""
        place = int(np.argmax(np.asarray(wrong)))
        value = _spell(self.frame[column].iloc[place])
        where = f"{self.row_word} {self.frame.index[place]} of {self.name}"
        return f"Column {column!r} {f'holds {value!r}' if value else 'is empty'} on {where}"

    def _with_decimal_point(self, cells: pd.Series, column: Any) -> pd.Series:
        numeric = cells[cells.str.fullmatch(r"[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?")]
        marked = {mark: numeric[numeric.str.contains(mark, regex=False)] for mark in ".,"}
        used = [mark for mark in marked if len(marked[mark])]
        decimal = self.decimal or (used[0] if used else ".")
        grouping = "," if decimal == "." else "."

        def in_thousands(mark: str) -> pd.Series:
            return marked[mark].str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+")

        # 1,234 is a thousand or about one. Only a semicolon file's habit is the decimal comma.
        usual = "," if self.separator == ";" else "."
        if self.decimal is None and (
            len(used) == 2 or (used and decimal != usual and in_thousands(decimal).all())
        ):
            raise ValueError(
                f"Column {column!r} of {self.name} holds {marked[used[-1]].iloc[0]!r}, whose "
                "decimal mark is unclear. Give decimal='.' or decimal=','."
            )
        grouped = cells.str.fullmatch(
            rf"[-+]?[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+(?:[{decimal}]\d*)?"
        )
        cells = cells.where(grouped | ~cells.str.contains(grouping, regex=False), "")
        return cells.str.replace(grouping, "").str.replace(decimal, ".")


def read_table(
    source: Source,
    headers: Iterable[object] = (),
    *,
    encoding: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Open a DataFrame, or a CSV, TSV, Excel or Parquet file.

    ``headers`` are names that the header may hold. They tell it from a title above it, and the
    separator from other punctuation. A DataFrame is never changed.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal={decimal!r} must be '.' or ','.")
    if isinstance(source, pd.DataFrame):
        return Table(_with_named_index(source), decimal=decimal)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"Expected a DataFrame or a file's path, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    keys = {header_key(header) for header in headers}
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return Table(_with_named_index(read_parquet(path)), path.name, decimal=decimal)
        case ".xlsx" | ".xlsm":
            return Table(read_excel(path, keys, sheet), path.name, "sheet row", decimal=decimal)
        case ".gz" | ".zip" | ".bz2" | ".xz":
            raise ValueError(f"{path.name} is compressed. Unpack it first.")
        case ".xls" | ".ods" | ".numbers" | ".mat" | ".sav" | ".rds" | ".rdata":
            raise ValueError(f"{path.suffix} files are not read. Save {path.name} as CSV or .xlsx.")
    frame, separator = read_delimited(path, keys, encoding, separator)
    return Table(frame, path.name, "line", separator, decimal)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Name the first few values for a message."""
    items = [x.item() if isinstance(x, np.generic) else x for x in values]
    named = ", ".join(f"{x:g}" if isinstance(x, float) else repr(x) for x in items[:most])
    return named + (f" and {len(items) - most} more" if len(items) > most else "")


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Copy a frame, with the named levels of its index as columns."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    copy = frame.reset_index(named) if named else frame.copy(deep=False)
    return copy if copy.index.is_unique else copy.reset_index(drop=True)


def _spell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def _to_float(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
