"""A table of votes, with the account of how it was read."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import listing


@dataclass(frozen=True)
class LabelTable:
    """What `read_labels` returns, with what it left out by reason, and what else it changed."""

    table: pd.DataFrame
    left_out: dict[str, int]
    notes: list[str]
    #: The ids of the workers none of whose rows is a vote. Pseudonyms must hide these too.
    without_votes: tuple[str, ...] = ()
    #: The columns that describe the tasks.
    about: tuple[str, ...] = ()
    #: The rows that have a task and a worker but no label, with those and the tasks' own columns.
    empty: pd.DataFrame | None = None
    #: Where each role was read from, in words.
    origins: dict[str, str] = field(default_factory=dict)

    @property
    def account(self) -> list[str]:
        """All that was left out or changed, in sentences."""
        return [
            f"{count:,} {'row was' if count == 1 else 'rows were'} left out: {reason}."
            for reason, count in self.left_out.items()
        ] + self.notes

    @property
    def confidence(self) -> np.ndarray:
        """Each vote's rating, or the place of an ordered category; NaN where there is none."""
        ratings = self.table.get("confidence", pd.Series(np.nan, self.table.index))
        if isinstance(ratings.dtype, pd.CategoricalDtype):
            ratings = ratings.cat.codes.where(ratings.notna())
        return ratings.to_numpy(float)

    def single_question(self) -> pd.DataFrame:
        """Return the table, unless it answers several questions."""
        if "question" in self.table and len(questions := self.table["question"].unique()) > 1:
            raise ValueError(
                f"The labels answer {len(questions)} questions ({listing(questions)}), and a fit "
                "takes one. Fit each with by='question'; or if they are one question, remove that "
                "column."
            )
        return self.table

    def by_question(self) -> dict[Any, "LabelTable"]:
        """Return each question's votes, with its own classes and the whole table's account."""
        if "question" not in self.table:
            raise ValueError(
                "The labels have no column 'question'. Name it with read_labels(..., "
                "columns={'question': ...}), or list a column for each in columns={'label': [...]}."
            )
        notes = [f"Of all the questions together: {sentence}" for sentence in self.account]
        place, questions = pd.factorize(self.table["question"])
        parts = {}
        for question, (_, rows) in zip(questions.tolist(), self.table.groupby(place), strict=True):
            labels = rows["label"]
            if isinstance(labels.dtype, pd.CategoricalDtype) and len(questions) > 1:
                labels = labels.cat.remove_unused_categories()
                labels = labels.cat.rename_categories(labels.cat.categories.tolist())
            table = rows.assign(label=labels.infer_objects()).reset_index(drop=True)
            empty = self.empty
            if empty is not None:
                empty = empty[empty["question"].astype(str) == str(question)]
            parts[question] = replace(self, table=table, left_out={}, notes=notes, empty=empty)
        return parts
