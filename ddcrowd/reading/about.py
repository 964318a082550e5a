"""Each task's own columns, such as its text or the system that wrote it."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, as_list, header_key
from ddcrowd.reading.checks.tasks import is_about_tasks
from ddcrowd.reading.forms import find_field, with_lists_as_text
from ddcrowd.reading.request import Request, Roles, in_use

#: Marks these columns among those of the roles.
MARK = "about "
#: What a fit adds to its table of tasks.
FITTED = ("probability", "votes", "difficulty", "information", "gold", "expected_grade")
#: A sample that is sent for gold has the tasks' columns, so none of them may pass for that gold.
KNOWN = ("truth", "true_label", "ground_truth")
#: What the platforms put before the name of a task's data.
DATA = r"(?i)^(input[.:]|data\.)"
#: A row's number as pandas saved it, or a column that reading made.
UNNAMED = r"|unnamed: \d+|\(.*\)"


def about_cells(table: Table, roles: Roles, request: Request) -> dict[str, pd.Series]:
    """Return the columns that were named as ``about``, or else all that may describe tasks."""
    if "about" in request.columns:
        columns = named_about(table, request)
    else:
        others = "|".join([UNNAMED, *request.platforms.values()])
        once = table.frame.columns[~table.frame.columns.duplicated(keep=False)]
        columns = [x for x in once if not re.fullmatch(others, str(x), re.IGNORECASE)]
        columns = [x for x in columns if x not in in_use(roles)]
    short = [re.sub(DATA, "", str(x)) if request.platforms else str(x) for x in columns]
    return {
        MARK + (name if short.count(name) == 1 else str(x)): with_lists_as_text(table, x).frame[x]
        for x, name in zip(columns, short, strict=True)
    }


def named_about(table: Table, request: Request) -> list[Any]:
    """Return the columns that the user said are about the tasks."""
    names = request.columns.get("about")
    return [] if names is None else [find_field(table, x, "about") for x in as_list(names)]


def read_about(
    table: Table, task: pd.Series, reserved: Iterable[str], request: Request
) -> dict[str, pd.Series]:
    """Return by name each column that is the same on all of a task's rows, with its gaps filled.

    A name that is ``reserved``, or that a fit uses, gets "task_" before it.
    """
    columns = [x for x in table.frame if x.startswith(MARK)]
    place = pd.factorize(task)[0] if columns else np.empty(0, int)
    taken, kept = {header_key(x) for x in (*reserved, *FITTED, *KNOWN)}, dict[str, pd.Series]()
    for column in columns:
        values, name = table.frame[column], column.removeprefix(MARK)
        if values.dtype.kind == "O":
            values = (text := table.text(column)).mask(text == "")
        code = pd.factorize(values)[0]
        given = np.flatnonzero(code >= 0)
        row = np.full(place.max() + 1, -1)
        row[place[given[::-1]]] = given[::-1]
        row = row[place]
        differs = (code >= 0) & (code != code[row])
        if "about" in request.columns and differs.any():
            raise ValueError(
                f"{table.assign({name: values}).locate(name, differs)}, and something else on "
                "another row of that task. Make them agree, or do not list it as 'about'."
            )
        if "about" not in request.columns and not is_about_tasks(name, code, row):
            continue
        if differs.any():
            request.notes.append(
                f"{table.assign({name: values}).locate(name, differs)}, and something else on "
                f"another row of that task. For {np.unique(place[differs]).size:,} such tasks, the "
                "commonest value is kept."
            )
            rows = pd.DataFrame({"task": place, "text": table.text(column).to_numpy()}).iloc[given]
            rows["rarity"] = -rows.groupby(["task", "text"])["task"].transform("size")
            best = rows.sort_values(["rarity", "text"]).drop_duplicates("task")
            row = pd.Series(best.index, best["task"]).reindex(place, fill_value=-1).to_numpy()
        while header_key(name) in taken or name in kept:
            name = f"task_{name}"
        kept[name] = _values(table, column, values, row)
    return kept


def _values(table: Table, column: str, text: pd.Series, row: np.ndarray) -> pd.Series:
    """Return the cells of these rows, or none for -1. A file's are text, or else all whole."""
    values = table.frame[column] if table.typed else text
    values = pd.Series(values.array.take(row, allow_fill=True)).infer_objects()
    return values if table.typed or values.hasnans else Table(values.to_frame()).whole_or_text(0)
