"""The label column: its values as the user meant them, and whether they can be classes."""

from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.tables import MISSING, WHOLE_NUMBER, Table, listing

DECIMAL = r"-?(?:0|[1-9]\d*)(?:[.,]\d+)?"
# Up to this many distinct labels are believed to be classes without further evidence.
FEW_CLASSES = 20


def read_answers(table: Table, column: Any, case_sensitive: bool, notes: list[str]) -> pd.Series:
    """Return the labels, missing where there is none.

    A categorical column is taken as it is: its categories are the classes.
    """
    values = table.frame[column]
    if isinstance(values.dtype, pd.CategoricalDtype):
        # Intervals and other objects become their text, which can be saved.
        names = [c if np.isscalar(c) else str(c) for c in values.cat.categories.tolist()]
        return values.cat.rename_categories(names).cat.set_categories([c for c in names if c != ""])
    if values.dtype.kind in "biu" and not values.hasnans:
        return values.astype(bool if values.dtype.kind == "b" else np.int64)
    text = table.text(column)
    counts = text[text != ""].value_counts()
    spellings = pd.Series(counts.index, index=counts.index, dtype=object)
    typed_as_text = table.row_word == "row" and pd.api.types.is_string_dtype(values.dropna())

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
    if case_sensitive:
        return text.map(spellings).astype(pd.CategoricalDtype(sorted(spellings)))

    # The commonest spelling stands for all; between equals, the one in lower case.
    ranked = pd.Series(sorted(spellings, key=lambda s: (counts[s], s), reverse=True), dtype=object)
    key = ranked.str.normalize("NFC").str.casefold().str.split().str.join(" ")
    usual = ranked.groupby(key).transform("first").set_axis(ranked)
    if len(merged := usual[usual.index != usual]):
        notes.append(
            f"The labels {listing(merged.index)} were read as {listing(merged.unique())}. If "
            "letter case matters, use read_labels(..., case_sensitive=True)."
        )
    if len(doubtful := usual[~usual.index.isin(present)].unique()):
        notes.append(f"{listing(doubtful)} is read as a class. If it means no answer, empty it.")
    return text.map(usual)


def check_classes(votes: pd.DataFrame) -> None:
    """Refuse a label column that holds measurements or ids, unless it is categorical."""
    labels = votes["label"]
    distinct = labels.nunique()
    if isinstance(labels.dtype, pd.CategoricalDtype) or distinct <= 5:
        return
    fractional = pd.api.types.is_float_dtype(labels)
    cause = None
    if distinct > 0.75 * len(votes) and (fractional or distinct >= 10):
        cause = "nearly every row has its own"
    elif fractional and distinct > FEW_CLASSES + 1:
        cause = "they are measurements"
    elif _mirrors(votes, "worker", distinct):
        cause = "each worker has one of their own"
    elif distinct > FEW_CLASSES and _mirrors(votes, "task", distinct):
        cause = "each task has one of its own"
    elif distinct > FEW_CLASSES and _agreement(votes) < 0.1:
        cause = "workers hardly ever give a task the same one"
    if cause:
        raise ValueError(
            f"The label column has {distinct:,} different values ({listing(labels.unique(), 4)}), "
            f"and {cause}: it looks continuous, or like an id. Name the right column with "
            "columns={'label': ...}, or bin it. If these are classes, make the column categorical."
        )


def _mirrors(votes: pd.DataFrame, role: str, distinct: int) -> bool:
    return votes[role].nunique() == distinct == len(votes[[role, "label"]].drop_duplicates())


def _agreement(votes: pd.DataFrame) -> float:
    """Return the share of pairs of votes on one task that agree, or 1 if there are no pairs."""
    same, all_ = (votes.groupby(keys).size() for keys in (["task", "label"], "task"))
    pairs = (all_ * (all_ - 1)).sum()
    return (same * (same - 1)).sum() / pairs if pairs else 1.0
