"""A user's table, with its columns found by name and its cells read as text, ids or numbers."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from bayesconf._shared.files.numerals import as_float, find_decimal_mark

type Source = pd.DataFrame | str | os.PathLike[str] | Sequence[Source]
#: Codes for no answer: a list for every column, or a list for each of some roles or columns.
type Missing = Iterable[Any] | Mapping[str, Any] | None

#: What only a program writes, in lower case: for an empty cell, a failed formula, or a participant
#: whose details Prolific has withdrawn.
EMPTY_CODES = frozenset(
    {"", "#n/a", "#null!", "#value!", "#div/0!", "#ref!", "#num!", "#name?", "\\n", "<na>"}
    | {"consent_revoked", "data_expired"}
)
#: These and the words for a missing value. Ids are never compared with them.
NO_VALUE = EMPTY_CODES | {"na", "n/a", "nan", "null", "."}
#: "None" is a missing number, but often a real condition or class.
MISSING = NO_VALUE | {"none"}
#: What columns of people's ids are called, as ``header_key`` reduces it.
ID_NAME = (
    r"subj|particip|person|prolific|^(s|p)?(id|no|nr|num)$"
    r"|^(sub|sbj|pp|ppn|ppt|vp|vpn|obs|observer|user|worker|respondent)(id|no|nr|num|code)?$"
)
WHOLE_NUMBER = r"(?:0|-?[1-9]\d{0,17})(?:[.,]0+)?"


def header_key(name: object) -> str:
    """Reduce a column's name to what tells it apart: no letter case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


@dataclass(frozen=True)
class Table:
    """A table as it was given. Cells from a text file or a workbook are stripped text."""

    frame: pd.DataFrame
    name: str = "the table"
    row_word: str = "row"
    separator: str | None = None
    decimal: str | None = None
    path: Path | None = None
    #: The tables that were joined into this one. Its index numbers their rows from 0.
    parts: tuple["Table", ...] = ()
    #: Where each column that reading made came from, in words.
    origins: Mapping[Any, str] = field(default_factory=dict)

    @property
    def typed(self) -> bool:
        """Whether the cells have types of their own, as in a DataFrame, and are not a file's."""
        return self.row_word == "row"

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

    def has(self, *names: object) -> bool:
        """Tell whether all of these columns are there."""
        return all(self.find(name) is not None for name in names)

    def require(self, name: object, remedy: str) -> Any:
        """Return a column as ``find`` does, or raise an error that ends with the remedy."""
        column = self.find(name)
        if column is None:
            columns = listing(self.frame.columns, 20)
            raise ValueError(f"{self.name} has no column {name!r}, only {columns}. {remedy}")
        return column

    def roles(
        self,
        aliases: Mapping[str, Sequence[str]],
        columns: Mapping[str, Any] | None,
        able: Callable[[str, Any], bool] = lambda role, column: True,
    ) -> dict[str, Any]:
        """Return the column that plays each role: the one in ``columns``, or else an alias.

        Among several, those that are ``able`` to play it come first, and then the one of its own
        name. Roles that no column plays, or that ``columns`` gives as None, are left out.
        """
        found, columns = {}, columns or {}
        for role, name in columns.items():
            if role not in aliases:
                raise ValueError(
                    f"columns= has the key {role!r}. Its keys are {listing(aliases, 20)}, and "
                    "its values are the names in your table."
                )
            if name is not None:
                found[role] = self.require(name, f"Correct columns={{{role!r}: ...}}.")
        named = list(found.values())
        for role, names in aliases.items():
            if role in columns:
                continue
            # A column that was named for one role is not taken for another by its alias.
            present = dict.fromkeys(map(self.find, (role, *names)))
            free = [x for x in present if x not in (None, *named)]
            if len(free) > 1:
                free = [x for x in free if able(role, x)] or free
            if len(free) > 1 and free[0] != self.find(role):
                raise ValueError(
                    f"The {role} in {self.name} could be any of {listing(free)}. "
                    f"Say which with columns={{{role!r}: ...}}."
                )
            if free:
                found[role] = free[0]
        return found

    def codes(self, missing: Missing, roles: Mapping[str, Any]) -> dict[str, list[Any]]:
        """Return by role the codes that ``missing`` gives to one role, or to its column."""
        by_role: dict[str, list[Any]] = {}
        for name, codes in missing.items() if isinstance(missing, Mapping) else ():
            column = roles.get(name, self.find(name))
            played = [name] if name in roles else [x for x in roles if roles[x] == column]
            if not played:
                raise ValueError(
                    f"missing= has the key {name!r}. Its keys are {listing(roles)}, or the names "
                    "of their columns."
                )
            for role in played:
                by_role.setdefault(role, []).extend(as_list(codes))
        return by_role

    def plain_columns(self, used: Iterable[Any] = ()) -> list[Any]:
        """Return the unused columns that have a name of their own, and one value in each cell."""
        frame, used = self.frame, list(used)
        unused = (x for x in frame.columns.drop_duplicates(keep=False) if x not in used)
        return [x for x in unused if frame[x].dtype != object or all(map(is_hashable, frame[x]))]

    def assign(self, columns: Mapping[Any, Any], origin: str | None = None) -> Self:
        """Return the table with these columns added or replaced."""
        frame = self.frame.copy(deep=False)
        for name, values in columns.items():
            frame[name] = values
        made = {} if origin is None else dict.fromkeys(columns, origin)
        return replace(self, frame=frame, origins={**self.origins, **made})

    def origin(self, column: Any) -> str:
        """Return a column's name for a message, or where it came from if reading made it."""
        return self.origins.get(column, listing([column]))

    def rows(self, keep: Any) -> Self:
        """Return the table with only the rows that a boolean mask keeps."""
        keep = np.asarray(keep)
        return self if keep.all() else replace(self, frame=self.frame[keep])

    def distinct(self, column: Any) -> tuple[np.ndarray, pd.Series]:
        """Return each row's place among a column's distinct cells, and those as `text`."""
        try:
            codes, distinct = pd.factorize(self.frame[column])
        except TypeError as error:
            raise ValueError(
                f"Column {column!r} of {self.name} holds lists or arrays. Give one value in each "
                "cell, spreading a vector over a column for each element."
            ) from error
        spelled = [*map(_spell, distinct.tolist()), *[""] * bool((codes < 0).any())]
        place, cells = pd.factorize(np.array(spelled, object))
        return place[codes], pd.Series(cells, dtype=object)

    def by_cell(self, column: Any, read: Callable[[pd.Series], Any]) -> pd.Series:
        """Return for each row what ``read`` makes of its cell, given the `distinct` ones."""
        place, cells = self.distinct(column)
        found = np.asarray(read(cells))
        return pd.Series(found[place], self.frame.index, found.dtype, column, copy=False)

    def text(self, column: Any) -> pd.Series:
        """Return a column as stripped text, with "" for an empty cell and "1" for 1.0."""
        return self.by_cell(column, lambda cells: cells)

    def blank(self, column: Any, words: frozenset[str] = MISSING) -> pd.Series:
        """Return where a column is empty or holds a word for that, such as NA or NaN."""
        return self.by_cell(column, lambda cells: cells.str.casefold().isin(words))

    def ids(self, column: Any) -> pd.Series:
        """Return a column of ids. A file's are integers if all are written so, or else text."""
        values = self.frame[column]
        if values.dtype.kind == "b" and not values.hasnans:  # pandas would take them for a mask.
            return values.astype(np.int64)
        if values.dtype.kind in "iufM" and not values.hasnans:
            if values.dtype.kind == "M":
                return values
            plain = values.to_numpy()
            whole = ((plain % 1 == 0) & (np.abs(plain) < 2**63)).all()
            return values.astype(np.int64) if whole else values
        if (empty := self.blank(column, EMPTY_CODES)).any():
            raise ValueError(f"{self.locate(column, empty)}. Fill it in, or remove the row.")
        if self.typed:
            values = values.astype(object)
            # Tables that were read apart and joined may hold one id both as 7 and as "7".
            words = {x for x in values.unique() if isinstance(x, str)}
            twins = [x for x in values.unique() if x not in words and _spell(x) in words]
            return (
                values.mask(values.isin(twins), self.text(column)) if twins else values
            ).infer_objects()
        return self.whole_or_text(column)

    def whole_or_text(self, column: Any) -> pd.Series:
        """Return a column as integers if all its cells are written so, and else as text."""
        place, cells = self.distinct(column)
        found = cells.astype(str)
        if cells.str.fullmatch(WHOLE_NUMBER).all():
            whole = pd.Series(
                [int(x.replace(",", ".").split(".")[0]) for x in cells], dtype=np.int64
            )
            found = whole if whole.is_unique else found
        return pd.Series(found.array.take(place), self.frame.index, found.dtype, column)

    def numbers(self, column: Any, *, strict: bool = True) -> pd.Series:
        """Return a column as floats, with NaN where it is blank.

        Other text is an error, or NaN too if not ``strict``.
        """
        values = self.frame[column]
        if pd.api.types.is_numeric_dtype(values):
            numbers = values.to_numpy(float, na_value=np.nan)
        elif len({part.separator for part in self.parts}) > 1:  # Each has its own decimal mark.
            ends = np.cumsum([len(part.frame) for part in self.parts])
            home = np.searchsorted(ends, values.index, side="right")
            numbers = np.full(len(values), np.nan)
            for place, part in enumerate(self.parts):
                own = replace(part, frame=self.frame.loc[home == place, [column]], parts=())
                numbers[home == place] = own.numbers(column, strict=False)
        else:
            numbers = self.by_cell(column, lambda cells: self._as_floats(cells, column)).to_numpy()
        finite = np.isfinite(numbers)
        if strict and not finite.all() and (wrong := ~finite & ~self.blank(column)).any():
            raise ValueError(
                f"{self.locate(column, wrong)}, which is not a finite number. Correct it, or "
                "leave the cell empty."
            )
        return pd.Series(np.where(finite, numbers, np.nan), values.index, name=column)

    def locate(self, column: Any, wrong: Any) -> str:
        """Begin a message about the first cell of a column that a mask marks."""
        place = int(np.argmax(np.asarray(wrong)))
        value = _spell(self.frame[column].iloc[place])
        where = self._place(self.frame.index[place])
        return f"Column {column!r} {f'holds {value!r}' if value else 'is empty'} on {where}"

    def _place(self, row: Any) -> str:
        for part in self.parts:
            if row < len(part.frame):
                return part._place(part.frame.index[row])
            row -= len(part.frame)
        return f"{self.row_word} {row} of {self.name}"

    def _as_floats(self, cells: pd.Series, column: Any) -> list[float]:
        text, named = [x.replace("\u2212", "-") for x in cells], f"Column {column!r} of {self.name}"
        decimal = self.decimal or find_decimal_mark(text, self.separator, named)
        return [as_float(x, decimal) for x in text]


def join(tables: Sequence[Table]) -> Table:
    """Put tables one below another, matching their columns as `Table.find` does."""
    if len(tables) == 1:
        return tables[0]
    spelled: dict[str, Any] = {}
    frames = []
    for table in tables:
        frame = table.frame.loc[:, ~table.frame.columns.duplicated(keep=False)]
        keys = [header_key(column) for column in frame]
        names = [
            spelled.setdefault(key, column) if key and keys.count(key) == 1 else column
            for key, column in zip(keys, frame.columns, strict=True)
        ]
        frames.append(frame.set_axis(names, axis=1))
    first = next((table for table in tables if not table.typed), tables[0])
    name = f"{tables[0].name} and {len(tables) - 1} more"
    frame = pd.concat(frames, ignore_index=True)
    origins = {x: y for table in tables for x, y in table.origins.items()}
    return replace(first, frame=frame, name=name, parts=tuple(tables), origins=origins)


def number_ids(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return each id's place among the sorted ids, and those. Mixed kinds sort as their text."""
    place, distinct = pd.factorize(ids)
    try:
        order = distinct.to_numpy().argsort()
    except TypeError:
        order = np.argsort([str(one) for one in distinct])
    return order.argsort()[place], distinct[order]


def as_list(values: Any) -> list[Any]:
    """Return several values as a list, or a list of the one value."""
    return list(values) if pd.api.types.is_list_like(values) else [values]


def listing(values: Iterable[object], most: int = 8) -> str:
    """Name the first few values for a message."""
    items = [x.item() if isinstance(x, np.generic) else x for x in values]
    named = ", ".join(f"{x:g}" if isinstance(x, float) else repr(x) for x in items[:most])
    return named + (f" and {len(items) - most} more" if len(items) > most else "")


def _spell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()
