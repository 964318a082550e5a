"""The label column: its values as the user meant them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import EMPTY_CODES, MISSING, WHOLE_NUMBER, Table, listing
from ddcrowd.reading.checks.labels import refuse_several_ticks
from ddcrowd.reading.checks.matrix import ABSTENTIONS

DECIMAL = r"-?(?:0|[1-9]\d*)(?:[.,]\d+)?"


def read_answers(
    table: Table, column: Any, case_sensitive: bool, notes: list[str], split: bool = False
) -> pd.Series:
    """Return the labels, missing where there is none.

    A categorical column is taken as it is: its categories are the classes. So are labels that have
    been ``split`` already, even if they look joined.
    """
    values = table.frame[column]
    if isinstance(values.dtype, pd.CategoricalDtype):
        # Intervals and other objects become their text, which can be saved.
        names = [c if np.isscalar(c) else str(c) for c in values.cat.categories.tolist()]
        return values.cat.rename_categories(names).cat.set_categories([c for c in names if c != ""])
    if values.dtype.kind in "biu" and not values.hasnans:
        return values.astype(bool if values.dtype.kind == "b" else np.int64)
    text = table.text(column)
    counts = text.value_counts()
    counts = counts[[cell.casefold() not in EMPTY_CODES for cell in counts.index]]
    spellings = pd.Series(counts.index, index=counts.index, dtype=object)
    typed_as_text = table.typed and pd.api.types.is_string_dtype(values.dropna())

    # Among numbers, "NA" means no answer. Among words it may be a class, such as "None".
    present = spellings[~spellings.str.casefold().isin(MISSING)]
    meaning: pd.Series | None = None
    if len(present) and not typed_as_text:
        if present.str.casefold().isin(["true", "false"]).all():
            meaning = present.str.casefold() == "true"
        elif present.str.fullmatch(WHOLE_NUMBER).all():
            meaning = present.str.replace(r"[.,].*", "", regex=True).astype(np.int64)
        elif present.str.fullmatch(DECIMAL).all():
            meaning = present.str.replace(",", ".").astype(float)
    if meaning is not None:
        return text.map(meaning.astype(object))
    if not split:
        refuse_several_ticks(table, column, text, spellings)
    if case_sensitive:
        return text.map(spellings).astype(pd.CategoricalDtype(sorted(spellings)))

    # The commonest spelling stands for all; between equals, the one in lower case.
    ranked = pd.Series(sorted(spellings, key=lambda s: (counts[s], s), reverse=True), dtype=object)
    key = folded(ranked)
    usual = ranked.groupby(key).transform("first").set_axis(ranked)
    if len(merged := usual[usual.index != usual]):
        notes.append(
            f"The labels {listing(merged.index)} were read as {listing(merged.unique())}. If "
            "letter case matters, use read_labels(..., case_sensitive=True)."
        )
    if len(doubtful := usual[key.isin([*MISSING, *ABSTENTIONS]).to_numpy()].unique()):
        notes.append(
            f"{listing(doubtful)} is read as a class. If it means no answer, list it in missing=."
        )
    return text.map(usual)


def folded(spellings: pd.Series) -> pd.Series:
    """Reduce labels to what tells them apart: not letter case, spacing or a full stop."""
    key = spellings.str.normalize("NFKC").str.casefold().str.split().str.join(" ")
    return key.str.replace(r"(?<=[^\W\d])\.$", "", regex=True)


def read_confidence(table: Table, named: bool, notes: list[str]) -> pd.Series | None:
    """Return the column 'confidence' as numbers or ordered categories, if it is either."""
    values = table.frame["confidence"]
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return values
    percent = table.assign({"confidence": table.text("confidence").str.removesuffix("%").array})
    numbers = (table if values.dtype.kind in "biuf" else percent).numbers(
        "confidence", strict=False
    )
    if (words := numbers.isna().to_numpy() & ~table.blank("confidence").to_numpy()).any():
        fault = (
            f"{table.locate('confidence', words)}, which is not a number. Make the column numbers "
            "or an ordered categorical, or list its codes in missing={'confidence': [...]}."
        )
        if named:
            raise ValueError(fault)
        notes.append(f"Confidence is not used. {fault}")
    return None if words.any() or numbers.isna().all() else numbers


def is_coded(text: pd.Series, codes: Iterable[Any]) -> pd.Series:
    """Return where cells hold one of these codes, in any letter case or spelling of a number."""

    def key(value: Any) -> float | str:
        word = str(value).strip().casefold()
        return float(word.replace(",", ".")) if re.fullmatch(DECIMAL, word) else word

    wanted = set(map(key, codes))
    return text.isin([cell for cell in text.unique() if key(cell) in wanted] if wanted else [])
