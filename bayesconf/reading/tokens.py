"""A table's codes in the form in which they are compared: numbers, or lower-case text."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from bayesconf._shared.files.tables import Table, header_key

#: Words for an unanswered trial, as ``header_key`` reduces them.
NO_ANSWER = frozenset({"timeout", "timedout", "noresponse", "noanswer", "missed", "tooslow"})
_TRUTH = {"true": 1.0, "false": 0.0}


def token(value: Any) -> float | str:
    """Return a code in the form in which codes are compared: a number, or lower-case text."""
    word = str(value).strip()
    if key := re.fullmatch(r"""\[u?['"]?([^,'"]*)['"]?\]""", word):  # PsychoPy's list of one key.
        word = key[1]
    try:
        return float(word)
    except ValueError:
        return _TRUTH.get(word.casefold(), word.casefold())


def tokens(table: Table, column: Any, declared: Iterable[Any] = ()) -> pd.Series:
    """Return a column as tokens, with NaN where it is blank and not a ``declared`` token."""
    numbers = table.numbers(column, strict=False)
    if not numbers.hasnans:
        return numbers.astype(object)
    text = table.text(column)
    words = text.map({cell: token(cell) for cell in text[numbers.isna()].unique()}).astype(object)
    values = numbers.astype(object).where(numbers.notna(), words)
    return values.mask((table.blank(column) | (values == "")) & ~values.isin(list(declared)))


def unanswered(values: pd.Series, missing: Iterable[Any]) -> pd.Series:
    """Return where tokens are blank, say that no answer came, or are among ``missing``."""
    words = [x for x in values.unique() if isinstance(x, str) and header_key(x) in NO_ANSWER]
    return values.isna() | values.isin([*words, *missing])
