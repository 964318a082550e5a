"""Which column of a lab's table plays which role."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd

from bayesconf._shared.files.sources import is_several, own_names, read_tables
from bayesconf._shared.files.tables import EMPTY_CODES, Source, Table, join, listing
from bayesconf.reading.checks.codes import find_stray_codes
from bayesconf.reading.checks.columns import suits_role
from bayesconf.reading.checks.rows import find_counts, refuse_copied_files, refuse_unnamed_people
from bayesconf.reading.checks.strength import is_signed_strength
from bayesconf.reading.coding import NoAnswer
from bayesconf.reading.tokens import tokens

COLUMNS = ["subject", "target", "strength", "choice", "confidence"]
#: Other names for each column: those of the Confidence Database, statConfR and metadpy.
ALIASES = {
    "subject": ("Subj_idx", "participant"),
    "target": ("Stimulus", "Stimuli"),
    "strength": ("contrast", "diffCond"),
    "choice": ("Response", "Responses"),
    "confidence": ("rating",),
    "correct": ("Accuracy",),
}

_BIDS = r"(?:.*/)?(sub-[^\W_]+)(?:_[a-z]+-[^\W_]+)+(?:_[a-z]+)?"
_PART = r"(?i)[\W_]?(?<![a-z])(run|ses|sess|session|block|day|visit)[\W_]?\d+"


def open_trials(source: Source, columns: Mapping[str, Any], **options: Any) -> Table:
    """Open a source as one table. Among several files, one without a subject is named as it is."""
    named = [name for name in columns.values() if name is not None]
    tables = read_tables(source, [*ALIASES, *sum(ALIASES.values(), ()), *named], **options)
    refuse_copied_files(tables)
    if is_several(source) and "subject" not in columns:
        found = [table.find("subject", *ALIASES["subject"]) for table in tables]
        column = next((name for name in found if name is not None), "subject")
        for place, name in enumerate(_people(own_names(tables))):
            # A DataFrame has no name of its own, and a form's box may have been left empty.
            table, own = tables[place], found[place]
            if table.path and (own is None or (table.text(own) == "").all()):
                refuse_unnamed_people(table, [])
                tables[place] = table.assign({own or column: name}, "the files' names")
    return join(tables)


def _people(names: list[str]) -> list[str]:
    """Return whose each file is. One person's files may differ in a run, a session or the like."""
    bids = [re.fullmatch(_BIDS, name) for name in names]
    people = [found[1] for found in bids if found]
    if len(people) < len(names):
        people = [re.sub(_PART, "", name).strip("/_- ") for name in names]
        # Sessions that are numbered within a site or a group, or alone, may be people.
        numbered = all(re.search(r"\d", name) for name in people)
        if not numbered and len(set(people)) ** 2 < max(len(names), 9):
            return names
    return people if len(set(people)) < len(names) and all(people) else names


def find_roles(table: Table, columns: Mapping[str, Any], signed_confidence: bool) -> dict[str, Any]:
    """Return the column that plays each role, or ask for one that is needed."""
    if table.separator and table.frame.shape[1] == 1:
        raise ValueError(
            f"{table.name} has the one column {listing(table.frame.columns)}. If its cells are "
            "parted by spaces or another character, give that in separator=."
        )
    # Counts are told by more than their name, below.
    roles = table.roles(
        ALIASES | {"count": ()}, {"count": None, **columns}, partial(suits_role, table)
    )
    if columns.get("correct") and "choice" not in columns:
        roles.pop("choice", None)
    if "strength" not in roles and "target" in roles and is_signed_strength(table, roles["target"]):
        roles["strength"] = roles["target"]
    if "subject" not in roles and "subject" not in columns:
        refuse_unnamed_people(table, roles.values())
    needed = {
        "confidence": False,
        "choice": signed_confidence or "correct" in roles,
        "target": "strength" in roles,
    }
    for role, excused in needed.items():
        if role not in roles and not excused:
            raise ValueError(
                f"{table.name} has no column {role!r}, only {listing(table.frame.columns, 20)}. "
                f"Say which it is with columns={{{role!r}: ...}}.{_screens_hint(table, role)}"
            )
    for part in table.parts:
        for role, column in roles.items():
            if part.find(column) is None and (role != "correct" or "choice" not in roles):
                raise ValueError(
                    f"{part.name} has no column {column!r}, which other files have. Give it the "
                    "same header, or give a pattern that leaves it out."
                )
    if "count" not in columns and (count := find_counts(table, roles)) is not None:
        roles["count"] = count
    return roles


def _screens_hint(table: Table, role: str) -> str:
    """Advise ``screens=`` if a column names some rows as those of a rating."""
    for column in table.plain_columns([]) if role == "confidence" else ():
        names = table.text(column).unique()
        rating = [x for x in names if re.fullmatch(r"(?i)\w*(rating|conf)\w*", x)]
        if rating and len(names) > 1:
            return (
                " If each screen has a row, name the choice's and the rating's, as in "
                f"screens={{{column!r}: (..., {rating[0]!r})}}."
            )
    return ""


def other_columns(table: Table, taken: list[Any], missing: NoAnswer) -> pd.DataFrame:
    """Return the remaining columns without their codes, as numbers where a file's text is that."""
    plain = table.plain_columns(taken)
    for column in plain:
        if (own := missing.by_column.get(column, [])) or missing.bare:
            with suppress(ValueError):  # Its numbers cannot be read, so it holds none of the codes.
                values = tokens(table, column, [*own, *missing.bare])
                coded = (
                    values.isin(own) | (find_stray_codes(values, missing.bare) & values.notna())
                ).to_numpy()
                if coded.any():
                    table = table.assign({column: table.frame[column].mask(coded).array})
    columns = table.frame.columns
    others = table.frame.loc[:, ~columns.isin(taken) & ~columns.duplicated(keep=False)].copy()
    withdrawn = []
    for column in plain:
        worded = others[column].dtype.kind == "O" and others[column].dtype != "category"
        if worded and (empty := table.blank(column, EMPTY_CODES - {""}).to_numpy()).any():
            others[column] = others[column].mask(empty)
            withdrawn.append(column)
    for column in withdrawn if table.typed else others:
        if not table.distinct(column)[1].str.match(r"0\d").any():
            with suppress(ValueError):
                numbers = table.numbers(column)
                whole = (numbers % 1 == 0).all() and numbers.abs().max() < 2**53
                others[column] = numbers.astype(int) if whole else numbers
    return others
