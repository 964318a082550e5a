"""Guesses about files and rows: an id names one person, and a row is one trial."""

import re
from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from bayesconf._shared.files.tables import ID_NAME, Table, header_key, listing
from bayesconf.reading.checks.common import MANY_ROWS, NO_STIMULUS, any_numbers, interleaved
from bayesconf.reading.responses import is_right, person_numbers
from bayesconf.reading.tokens import token

_STRETCH = r"block|sess|cond|task|phase|part|day|date|time|type|level|diff|stim"
_COUNT = r"n|counts?|(n|num|number)(of)?(trials|obs|responses)"
_MAYBE_COUNT = r"freq(uency)?|trials|num(ber)?|weights?|size|total"
_PRACTICE = r"(is)?(practi[cs]e|prac|training|train|warmup|tutorial)(trials?|block|phase|loop)?\d*"


#: Files of more rows than this are not the same by chance.
SHORTEST_COPY = 20


def refuse_copied_files(tables: Sequence[Table]) -> None:
    """A folder often holds "p1.csv" and "p1 (1).csv", which would count one person twice.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    contents: dict[bytes, str] = {}
    for table in tables if len(tables) > 1 else ():
        if table.path and len(table.frame) > SHORTEST_COPY:
            first = contents.setdefault(sha256(table.path.read_bytes()).digest(), table.name)
            if first != table.name:
                raise ValueError(f"{table.name} is a copy of {first}. Leave one of them out.")


#: What tells one trial from another, as ``header_key`` reduces its name.
_TRIAL = r"trials?(n|no|nr|num|number|idx|index|count|id)?|.*this[a-z]*n|onset|rt.*|.*(time|rt)"


def refuse_copied_trials(others: Table, trials: pd.DataFrame) -> None:
    """A merge can repeat every trial, with its number and time, and so multiply the evidence.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    own = [x for x in others.plain_columns() if re.fullmatch(_TRIAL, header_key(x))]
    own = [x for x in own if others.frame[x].nunique() > SHORTEST_COPY]
    if not own:
        return
    keys = [trials[x] for x in trials] + [others.frame[x] for x in own]
    counts = trials.groupby(keys, dropna=False, sort=False, observed=True).size()
    by_person = counts.groupby(level=0, sort=False, observed=True)
    copies = by_person.agg(np.gcd.reduce)[by_person.size() > SHORTEST_COPY]
    if (copies > 1).any():
        raise ValueError(
            f"Every trial of subject {listing(copies.index[copies > 1])} is there {copies.max()} "
            f"times, with the same {listing(own, 3)}, as after a merge. Keep one row for each."
        )


#: A person has at least this many trials, in a table that was joined from their files.
SHORTEST_SESSION = 30


def refuse_unnamed_people(table: Table, used: Collection[Any]) -> None:
    """People who are pooled as one look like another observer.

    Their column is known by its name, or by holding several words, each on one long run of rows.

    Catches 20 of 21. False alarms: 0 of 21 tables.
    """
    for column, values in table.frame.drop(columns=list(used)).items():
        text, name = values.astype(str), header_key(column)
        count = text.nunique()
        named = re.search(rf"{ID_NAME}|^name$|^runid$", name) and 1 < count <= len(text) / 2
        one_run_each = 2 < count == text.ne(text.shift()).sum()
        sessions = one_run_each and text.value_counts().min() >= SHORTEST_SESSION
        words = sessions and pd.to_numeric(text, errors="coerce").isna().all()
        if named or (words and not re.search(_STRETCH, name)):
            raise ValueError(
                f"{table.name} has no column 'subject', but {column!r} looks like one. Name it "
                f"with columns={{'subject': {column!r}}}, or give columns={{'subject': None}} for "
                "one person."
            )


#: Trials repeat each other once they fill the first share of the design's combinations. A table
#: that fills the second, with this many rows and no repeat, is a tally.
SOME_OF_DESIGN, MOST_OF_DESIGN, FEWEST_TALLIES = 1 / 8, 1 / 2, 16
#: A column with no more values than this may be a condition by which the tallies are kept.
MOST_TALLIED = 12
#: Trials' own numbers go up by one on more than this share of the rows.
RUNNING = 0.6


def find_counts(table: Table, roles: Mapping[str, Any]) -> Any:
    """Papers publish tallies, whose rows would otherwise be read as one trial each.

    Returns the column that counts the trials, or None. Where it is unclear, this asks.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    codes = {role: table.distinct(x)[0] for role, x in roles.items() if role != "correct"}
    rows = pd.DataFrame(codes, table.frame.index)
    person = rows.get("subject", pd.Series(0, rows.index))
    others = table.plain_columns(roles.values())
    design = np.prod([_kinds(x, person.to_numpy()) for x in codes.values()], axis=0).sum()
    telling = len(rows) >= SOME_OF_DESIGN * design
    full = len(rows) >= max(FEWEST_TALLIES, MOST_OF_DESIGN * design)
    dense = full and not rows.duplicated().any()
    for column in others:
        name = header_key(column)
        named, maybe = re.fullmatch(_COUNT, name), re.fullmatch(_MAYBE_COUNT, name)
        if not (named or (maybe and telling) or (dense and not re.search(NO_STIMULUS, name))):
            continue
        numbers = any_numbers(table, column).dropna()
        if not _could_count(numbers, person) or not (named or (numbers % 1 == 0).all()):
            continue
        conditions = [x for x in others if x != column and table.text(x).nunique() <= MOST_TALLIED]
        apart = not rows.join(table.frame[conditions].add_prefix(" ")).duplicated().any()
        if numbers.groupby(person).nunique().max() == 1 and not (named and apart and telling):
            continue
        if apart and ((named and telling) or (maybe and dense)):
            return column
        if named or apart:
            raise ValueError(
                f"Column {column!r} of {table.name} may count the trials that each row stands "
                f"for. If so, give columns={{'count': {column!r}}}. If each row is one trial, "
                "remove the column."
            )
    return None


def _kinds(codes: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Return how many distinct codes each person has. Both are numbered from 0."""
    return np.bincount(pd.unique(person * len(codes) + codes) // len(codes))


def _could_count(numbers: pd.Series, person: pd.Series) -> bool:
    """Tell whether numbers could be counts that matter, and are not the trials' own numbers."""
    by_person = numbers.groupby(person)
    running = (by_person.diff().dropna() == 1).mean() > RUNNING
    shuffled = len(numbers) > MANY_ROWS and (by_person.nunique() == by_person.size()).all()
    return bool(numbers.min() >= 0 and (numbers != 1).any() and not running and not shuffled)


#: A flag is yes, no or empty.
FLAG_VALUES = 3


def refuse_practice(others: Table, trials: pd.DataFrame) -> None:
    """Practice trials are easier and often have feedback, so they bias every parameter.

    Catches 21 of 21. False alarms: 0 of 1,208 tables.
    """
    person = person_numbers(trials)
    for column, cells in others.frame.items():
        name = header_key(column)
        looped = re.fullmatch(rf"{_PRACTICE}(this[a-z]*|ran)", name)  # PsychoPy's loop counters.
        flagged = re.fullmatch(_PRACTICE, name)
        worded = cells.dtype.kind in "OU" and is_string_dtype(cells.dropna().astype(object))
        if not (looped or flagged or worded):
            continue
        text = others.text(column)
        names = text.unique()
        if looped:
            marks = [x for x in names if x]
        elif flagged and len(names) <= FLAG_VALUES:
            marks = [x for x in names if token(x) in (1, "yes", "y", "x")]
        else:
            marks = []
        marks = marks or [x for x in names[:MANY_ROWS] if re.fullmatch(_PRACTICE, header_key(x))]
        practice = text.isin(marks)
        if marks and practice.groupby(person).nunique().max() > 1:
            rest = [None if x == "" else x for x in cells[~practice].drop_duplicates().tolist()]
            rest = [None if pd.isna(x) else x for x in rest]
            raise ValueError(
                f"Column {column!r} marks {practice.sum():,} of {len(practice):,} trials as "
                f"practice. Leave them out with where={{{column!r}: {rest!r}}} in read_trials. To "
                "fit them with the rest, remove the column."
            )


def keeps_its_order(trials: pd.DataFrame) -> bool:
    """Rows that were sorted by the response would make a person seem to change over time.

    Catches 21 of 21. False alarms: 1 of 840 tables.
    """
    outcomes: list[Any] = [trials["choice"], trials["confidence"], is_right(trials)]
    if "rt" in trials and trials["rt"].dtype.kind == "f":
        outcomes.append(trials["rt"] > trials["rt"].median())
    return all(interleaved(np.asarray(values)) for values in outcomes)
