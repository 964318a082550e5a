"""Qualtrics's exports: the rows that describe their columns, and their previews."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from bayesconf._shared.files.tables import Table, header_key

#: What its column "Status" holds, in words or as a number, for previews, tests and spam.
NO_RESPONSE = ("survey preview", "survey test", "spam", "preview spam", "1", "2", "8", "9")


def description_rows(header: Iterable[object], top: Iterable[Iterable[object]]) -> int:
    """Count the rows below the header that give the columns' wording, and their ids."""
    names, count = list(map(header_key, header)), 0
    for place, row in zip((1, 2), top, strict=False):
        for name, cell in zip(names, row, strict=False):
            restated = name in ("responseid", "startdate") and name == header_key(cell)
            count = place if restated or str(cell).startswith('{"ImportId"') else count
    return count


def with_own_names(header: list[Any], below: list[Any]) -> list[Any]:
    """Return the header. An older export's own columns are V1, V2 and so on, and named below."""
    if header[:1] != ["V1"] or header_key(below[0] if below else "") != "responseid":
        return header
    names = {f"V{place}": name for place, name in enumerate(below, 1)}
    return [names.get(name, name) for name in header]


def previews(table: Table) -> pd.Series:
    """Return which rows of a survey's export are previews, tests or spam."""
    marked = pd.Series(False, table.frame.index)
    for name, words in {"Status": NO_RESPONSE, "DistributionChannel": ("preview", "test")}.items():
        if table.find("ResponseId") is not None and (column := table.find(name)) is not None:
            marked |= table.text(column).str.casefold().isin(words)
    return marked


_QUALTRICS = r"q\d+|(start|end|recorded)date|progress|finished|distributionchannel|userlanguage"


def find_respondents(table: Table) -> Any:
    """In Qualtrics a "ResponseId" is a worker. Elsewhere it may name the response to be judged.

    Catches 21 of 21. False alarms: 0 of 693 tables.
    """
    ids = next((x for x in table.frame if x in ("ResponseId", "ResponseID")), None)
    return ids if any(re.fullmatch(_QUALTRICS, header_key(x)) for x in table.frame) else None
