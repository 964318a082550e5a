"""Several labels a task: lists, joined text, check boxes, or a row for each tick."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.parsing import parse_json
from bayesconf._shared.files.tables import NO_VALUE, Table, listing
from ddcrowd.reading.answers import read_answers
from ddcrowd.reading.checks.labels import JOINING_MARKS, are_joined
from ddcrowd.reading.forms import chosen_options, list_items, with_lists_as_text
from ddcrowd.reading.limits import refuse_beyond_limits

#: What always joins labels, and a cell that is a list, a tuple, a set or a mapping.
JOINERS, LISTED = r"[|;\n]", r"(?s)\[.*\]|\{.*\}|\((['\"].*|\d+,.*)?\)|set\(\)"
#: How a check box is written, in lower case.
TICKED = ("true", "1", "yes", "1.0", "y", "on", "x", "checked")
UNTICKED = ("false", "0", "no", "0.0", "n", "off", "unchecked", *NO_VALUE)


def stack_ticks(
    table: Table, case_sensitive: bool, notes: list[str], known: Sequence[Any]
) -> Table:
    """Return a yes-or-no row for each class, in turn for each worker and task.

    The table has a column for each role. The class is the result's ``question``. If nobody ticked
    any, the classes are those that are already ``known``.
    """
    roles = [x for x in ("label", "known_label", "suggestion") if x in table.frame]
    if boxes := _are_boxes(table):
        names = table.ids("question").reset_index(drop=True)
        ticks = {role: names[are_ticked(table, role)] for role in roles}
        classes = pd.Index(names.unique())
    else:
        ticks, classes = _listed(table, roles, case_sensitive, notes)
        if empty := int((table.text("label") == "").sum()):
            notes.append(
                f"{empty:,} rows have an empty label, which counts as no to every class. If it "
                "means no answer, give missing=['']."
            )
    classes = pd.Index(known) if classes.empty else classes
    if classes.empty:
        raise ValueError(f"Nobody ticked any class in {table.name}. Check its column of labels.")
    ids = [table.text(x).to_numpy() for x in ("task", "worker", "status") if x in table.frame]
    rows = pd.Series(ids[0])
    if boxes:  # A worker may have answered a task twice.
        ids.append(rows.groupby([*ids, names]).cumcount().to_numpy())
    elif ticks["label"].index.has_duplicates:
        ids.append(rows.index.to_numpy())
    form = rows.groupby(ids, sort=False).ngroup().to_numpy()
    noes = boxes and len(ticks["label"]) < len(rows)
    if noes and (lacking := np.bincount(form)[form] < len(classes)).any():
        raise ValueError(
            f"{table.locate('worker', lacking)}, who answered only some of that task's questions. "
            "multilabel=True needs a yes or a no to each. Fit them apart with by='question'."
        )
    first = np.unique(form, return_index=True)[1]
    refuse_beyond_limits({"classes": len(classes), "labels": len(classes) * first.size})
    made: dict[str, Any] = {"question": np.tile(classes, first.size)}
    for role, given in ticks.items():
        matrix, place = np.zeros((first.size, len(classes)), bool), classes.get_indexer(given)
        matrix[form[given.index[place >= 0]], place[place >= 0]] = True
        filled = np.bincount(form, table.text(role) != "")[:, None] > 0
        made[role] = (
            matrix if role == "label" else np.where(filled, matrix, np.array(None))
        ).ravel()
    return replace(table, frame=table.frame.iloc[np.repeat(first, len(classes))]).assign(made)


def are_ticked(table: Table, column: Any) -> np.ndarray:
    """Read a column of check boxes."""
    text = table.text(column).str.casefold()
    if (other := ~text.isin([*TICKED, *UNTICKED])).any():
        raise ValueError(
            f"{table.locate(column, other)}, where a check box is {listing(TICKED, 3)} or "
            f"{listing(UNTICKED, 3)}. With multilabel=True, give one question's labels, or a "
            "yes-or-no column for each class."
        )
    return text.isin(TICKED).to_numpy()


def has_a_row_a_tick(table: Table) -> bool:
    """Tell whether each row is one tick, and not a whole answer or one of its check boxes."""
    return not (_are_boxes(table) or split_ticks(table, "label").index.has_duplicates)


def _are_boxes(table: Table) -> bool:
    return "question" in table.frame and (
        table.text("question").nunique() > 1
        or table.text("label").str.casefold().isin(TICKED).any()
    )


def split_ticks(table: Table, column: Any, classes: Iterable[Any] = ()) -> pd.Series:
    """Return each tick as text, indexed by its row's position. Some ``classes`` may be known."""
    text = with_lists_as_text(table, column).text(column).reset_index(drop=True)
    cells = pd.Series(text.unique(), text.unique(), dtype=object)
    listed = cells.str.fullmatch(LISTED)
    parts = cells[~listed].str.split(JOINERS).explode().astype(object)
    names = pd.Series([*parts, *map(str, classes)], dtype=object)
    for mark in JOINING_MARKS:
        if table.frame[column].dtype != "category" and are_joined(names, mark):
            parts = parts.str.split(mark).explode()
    options = {cell: _options(cell) for cell in cells[listed]}
    if hot := [
        x for x, ticks in options.items() if len(ticks) > 2 and {*map(str, ticks)} <= {*"01"}
    ]:
        raise ValueError(
            f"{table.locate(column, text.isin(hot))}, which does not name its classes. List their "
            "names instead, or give a column for each in columns={'label': [...]}."
        )
    ticks = text.map(options | parts.groupby(level=0).agg(list).to_dict()).explode()
    ticks = Table(ticks.to_frame("tick")).text("tick")
    return ticks[ticks != ""]


def _options(cell: str) -> list[Any]:
    """Return what is ticked in a list, tuple, set or mapping, written as JSON or by Python."""
    spelled = re.sub(r"\b(True|False)(?=[,}])", lambda x: x[0].lower(), cell).replace("'", '"')
    for text in (cell, spelled) if cell.startswith("{") else (cell,):
        with suppress(json.JSONDecodeError):
            value = parse_json(text)
            if isinstance(value, dict) and all(x in (0, 1) for x in value.values()):
                return [option for option, chosen in value.items() if chosen]
            return chosen_options(value)
    return list_items(f"[{cell.removeprefix('set')[1:-1].rstrip(',')}]")


def _listed(
    table: Table, roles: list[str], case_sensitive: bool, notes: list[str]
) -> tuple[dict[str, pd.Series], pd.Index]:
    """Return each role's ticks, coded alike, and the classes that workers ticked."""
    labels = split_ticks(table, "label")
    others = {x: split_ticks(table, x, labels.unique()) for x in roles if x != "label"}
    ticks = pd.concat({"label": labels} | others)
    declared = getattr(table.frame["label"].dtype, "categories", None)
    cells = Table(ticks.reset_index(drop=True).to_frame("label"), table.name, "tick")
    coded = read_answers(cells, "label", case_sensitive or declared is not None, notes, split=True)
    coded = coded.astype(object).set_axis(ticks.index).dropna().infer_objects()
    by_role = {x: coded[coded.index.get_level_values(0) == x].droplevel(0) for x in roles}
    classes = pd.Index(by_role["label"].unique()).sort_values()
    if declared is not None and declared.dtype.kind == classes.dtype.kind:
        classes = declared.union(classes, sort=False)
    return by_role, classes
