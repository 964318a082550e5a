"""Which column plays which role, in each layout that crowd labels come in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.tables import MISSING, Table, listing
from ddcrowd.reading.platforms import PLATFORMS, Roles, read_export

MILLISECONDS = ("ms", "msec", "millis", "milliseconds")
_TIMES = ("rt", "response_time", "reaction_time", "duration")
LONG: dict[str, Sequence[str]] = {
    "task": ("task_id", "item", "item_id"),
    "worker": ("worker_id", "annotator", "annotator_id", "rater", "rater_id", "performer"),
    "label": ("answer", "response", "choice"),
    "rt": (
        *(name + unit for name in _TIMES for unit in ("", "s", "seconds", *MILLISECONDS)),
        *("seconds", "time_seconds", "time_ms"),
    ),
    "status": (),
    "annotation": ("annotation_id",),
}
#: Names that mark a row as the header.
HEADERS = (
    *LONG,
    *(name for names in LONG.values() for name in names),
    *(name for names in PLATFORMS.values() for name in names.values()),
)
#: What marks an empty cell of a matrix. "None" may be a class.
NO_ANSWER = MISSING - {"none"}


def find_votes(table: Table, layout: str, columns: Mapping[str, Any]) -> tuple[Table, Roles]:
    """Return a table with one row for each answer, and the column for each role in it."""
    if layout not in ("auto", "long", "wide", *PLATFORMS):
        raise ValueError(f"layout={layout!r} must be 'auto', 'long', 'wide', {listing(PLATFORMS)}.")
    if unknown := columns.keys() - LONG.keys():
        raise ValueError(f"columns= has the keys {listing(unknown)}, but takes {listing(LONG)}.")
    layout = _recognise(table, columns) if layout == "auto" else layout
    if layout in PLATFORMS:
        table, roles = read_export(table, layout, columns)
    else:
        roles = table.roles(LONG, columns)
        if layout == "wide" or (layout == "either" and _is_wide(table, roles)):
            table, roles = _melt(table, roles)
    others = {role: roles.get(role, table.find(role)) for role in ("task", "worker", "rt")}
    if "label" in roles and roles["label"] in others.values():
        raise ValueError(
            f"Column {roles['label']!r} holds ids or times, and cannot also be the label. "
            "Correct columns={'label': ...}."
        )
    for role in ("task", "worker", "label"):
        if role not in roles:
            raise ValueError(
                f"{table.name} has no column {role!r} among {listing(table.frame.columns, 20)}. "
                f"Name yours with columns={{{role!r}: ...}}, or give layout='wide' if the table "
                "has a row for each task and a column for each worker."
            )
    return table, roles


def _recognise(table: Table, columns: Mapping[str, Any]) -> str:
    def has(*names: str) -> bool:
        return all(table.find(name) is not None for name in names)

    if has("task", "worker", "label"):
        return "long"
    if has("HITId", "WorkerId"):
        return "mturk"
    if has("ASSIGNMENT:worker_id"):
        return "toloka"
    marks = [has("id", "annotator", mark) for mark in ("annotation_id", "lead_time")]
    if all(marks) or (any(marks) and table.find("task", *LONG["task"]) is None):
        return "label-studio"
    return "long" if table.roles(LONG, columns).keys() & {"worker", "label"} else "either"


def _task_column(table: Table, roles: Roles) -> Any:
    """Return a matrix's column of task ids, or None if a DataFrame's index holds them."""
    first = table.frame.columns[0]
    if "task" in roles or table.row_word != "row":
        return roles.get("task", first)
    others = table.frame.drop(columns=first).to_numpy().ravel()
    ids = table.frame[first]
    return first if ids.is_unique and ids.isin(others).mean() < 0.5 else None


def _is_wide(table: Table, roles: Roles) -> bool:
    """Tell whether tasks do not repeat and the other columns all draw on the same answers."""
    if table.frame.empty or table.frame.columns.has_duplicates:
        return False
    task = _task_column(table, roles)
    if task is not None and not table.text(task).is_unique:
        return False
    text = {c: table.text(c).str.casefold() for c in table.frame if c != task}
    cells = {name: column[~column.isin(NO_ANSWER)] for name, column in text.items()}
    used_by = pd.Series([x for column in cells.values() for x in column.unique()]).value_counts()
    own = {name: (column.map(used_by) == 1).mean() for name, column in cells.items()}
    odd = [name for name in cells if own[name] > (0.5 if cells[name].nunique() > 2 else 0.99)]
    if len(cells) - len(odd) < 2 or not (used_by > 1).any():
        return False
    if odd:
        raise ValueError(
            f"{table.name} looks like tasks by workers, but {listing(odd)} holds answers that no "
            "other column does. Remove it, or give layout='wide' if it is a worker."
        )
    return True


def _melt(table: Table, roles: Roles) -> tuple[Table, Roles]:
    """Turn a tasks × workers matrix into its filled cells."""
    task = _task_column(table, roles)
    if (answers := table.find("truth", "gold", "ground_truth", "true_label")) is not None:
        raise ValueError(
            f"Column {answers!r} of {table.name} would be read as a worker. Remove it, and pass "
            "known answers as gold=."
        )
    if task is not None and "task" not in roles and not table.text(task).is_unique:
        raise ValueError(
            f"The first column of {table.name}, {task!r}, repeats its values, so it cannot hold "
            "the task ids. Add a column 'task' that does."
        )
    tasks = table.frame.index if task is None else table.frame[task]
    workers = [column for column in table.frame.columns if column != task]
    filled = np.column_stack([~table.text(w).str.casefold().isin(NO_ANSWER) for w in workers])
    row, column = np.nonzero(filled)
    cells = {
        "task": np.asarray(tasks)[row],
        "worker": np.asarray(pd.Index(workers))[column],
        "label": table.frame[workers].to_numpy(dtype=object)[row, column],
    }
    frame = pd.DataFrame(cells, index=table.frame.index[row])
    return replace(table, frame=frame), {role: role for role in cells}
