"""Several labels a task as one crowd of two classes, with a task for each task and class."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import listing, number_ids
from ddcrowd.data.building import personal_columns, task_columns
from ddcrowd.data.matching import class_positions, positions
from ddcrowd.reading.label_table import LabelTable


@dataclass(frozen=True)
class Ticks:
    """Yes-or-no votes, whose ``task`` numbers the grid of ``about``'s tasks by the classes.

    Each class is a queue, and so has its own share. A worker is the same in all of them.
    """

    votes: LabelTable
    about: pd.DataFrame
    personal: list[str]
    classes: pd.Index

    def grid(self, values: np.ndarray | pd.Series) -> pd.DataFrame:
        """Return a value for each of those numbers, as tasks by classes."""
        return pd.DataFrame(
            np.reshape(values, (len(self.about), -1)), self.about.index, self.classes
        )

    def gold(self, known: pd.DataFrame, notes: list[str]) -> pd.Series:
        """Number the gold likewise. A row of `read_ticked_gold` that is missing was left empty."""
        row = positions(known.index, self.about.index, "The labels")
        if (row < 0).any():
            message = f"gold has {np.sum(row < 0):,} tasks that nobody labelled"
            notes.append(f"{message}: {listing(known.index[row < 0], 5)}.")
            if (row < 0).all():
                raise ValueError(f"{notes[-1]} Index it by the labels' task ids.")
        known, row = known[row >= 0], row[row >= 0]
        if (empty := known.isna().all(axis=1).to_numpy()).any():
            vote = self.grid(self.votes.table.groupby("task")["label"].mean())
            unchecked = (vote.iloc[row[empty]] > 0.5).any(axis=1).mean() > 0.5
            notes.append(
                f"gold is empty for {empty.sum():,} tasks, and going by their votes that means "
                f"{'unknown' if unchecked else 'no class'}. To be sure, write [] for no class, and "
                "remove the tasks that are unknown."
            )
            empty = empty & unchecked
        cells = row[:, None] * len(self.classes) + np.arange(len(self.classes))
        ticked = on_classes(known, self.classes, "gold")
        return pd.Series(np.where(empty[:, None], np.array(None), ticked).ravel(), cells.ravel())


def pool_ticks(read: LabelTable, classes: pd.Index | None = None) -> Ticks:
    """Number the rows that `stack_ticks` made, for their own classes or for a fit's."""
    table = read.table
    own = pd.Index(table["question"].unique(), name="label")
    classes = own if classes is None else classes
    forms = replace(read, table=table.iloc[:: len(own)])
    task, tasks = number_ids(forms.table["task"])
    kept = [x for x in table if x not in (*read.about, "question", "rt")]
    cells = forms.table[kept].iloc[np.repeat(np.arange(task.size), len(classes))]
    cells, place = cells.reset_index(drop=True), np.tile(np.arange(len(classes)), task.size)
    for role in {"label", "known_label", "suggestion"} & {*kept}:
        given = pd.DataFrame(table[role].to_numpy().reshape(task.size, -1), columns=own)
        ticked = on_classes(given, classes, "The new votes").ravel()
        absent = np.repeat(given.isna().all(axis=1), len(classes))
        cells[role] = ticked if role == "label" else np.where(absent, np.array(None), ticked)
    cells["task"] = np.repeat(task, len(classes)) * len(classes) + place
    cells["queue"] = pd.Series(place).astype(str) + (
        " " + cells["queue"].astype(str).fillna("") if "queue" in cells else ""
    )
    notes = list(read.notes)
    if "rt" in table:
        notes.append("Times are not used, since one time covers all of a task's classes.")
    origins = {role: x for role, x in read.origins.items() if role not in ("rt", "question")}
    votes = replace(read, table=cells, notes=notes, origins=origins, about=(), empty=None)
    about = task_columns(forms, task, tasks)
    return Ticks(votes, about, personal_columns(forms), classes)


def queue_ticks(queues: pd.Index) -> np.ndarray:
    """Return the class that each of the queues of `pool_ticks` is of."""
    return np.array([int(str(x).split()[0]) for x in queues], int)


def on_classes(ticks: pd.DataFrame, classes: pd.Index, what: str) -> np.ndarray:
    """Return some ticks with a column for each of these classes."""
    place = class_positions(ticks.columns.to_series(), classes)
    if (place < 0).any():
        raise ValueError(
            f"{what} has the labels {listing(ticks.columns[place < 0])}, and the workers ticked "
            f"{listing(classes)}. Code both in the same way."
        )
    return ticks.eq(True).to_numpy(bool) @ (place[:, None] == np.arange(len(classes)))
