"""Which column plays which role, in each layout that crowd labels come in."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files import header_key
from bayesconf._shared.tables import Table, listing

type Roles = dict[str, Any]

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
PLATFORMS: dict[str, dict[str, str]] = {
    "mturk": {
        "task": "HITId",
        "worker": "WorkerId",
        "rt": "WorkTimeInSeconds",
        "status": "AssignmentStatus",
        "annotation": "AssignmentId",
    },
    "toloka": {
        "task": "ASSIGNMENT:task_id",
        "worker": "ASSIGNMENT:worker_id",
        "status": "ASSIGNMENT:status",
        "annotation": "ASSIGNMENT:assignment_id",
    },
    "label-studio": {
        "task": "id",
        "worker": "annotator",
        "rt": "lead_time",
        "annotation": "annotation_id",
    },
}
#: Names that mark a row as the header.
HEADERS = (
    *LONG,
    *(name for names in LONG.values() for name in names),
    *(name for names in PLATFORMS.values() for name in names.values()),
)
STUDIO_RECORDS = ("created_at", "updated_at", "agreement", "was_cancelled")


def find_votes(table: Table, layout: str, columns: Mapping[str, Any]) -> tuple[Table, Roles]:
    """Return a table with one row for each answer, and the column for each role in it."""
    readers = {"mturk": _mturk, "toloka": _toloka, "label-studio": _studio}
    if layout not in ("auto", "long", "wide", *readers):
        raise ValueError(f"layout={layout!r} must be 'auto', 'long', 'wide', {listing(readers)}.")
    layout = _recognise(table, columns) if layout == "auto" else layout
    if layout == "label-studio":  # JSON fields are marked by origin, and named without the mark.
        columns = {
            role: table.find(f"result.{name}", f"data.{name}") or name
            for role, name in columns.items()
        }
    if layout in readers:
        named = {role: table.find(name) for role, name in PLATFORMS[layout].items()}
        named = {role: name for role, name in named.items() if name is not None}
        table, roles = readers[layout](
            table, table.roles(dict.fromkeys(LONG, ()), {**named, **columns})
        )
    else:
        roles = table.roles(LONG, columns)
        if layout == "wide" or (layout == "either" and _is_wide(table, roles)):
            table, roles = _melt(table, roles)
    for role in ("task", "worker", "label"):
        if role not in roles:
            table.require(
                role,
                f"Name yours with columns={{{role!r}: ...}}, or give layout='wide' if the "
                "table has a row for each task and a column for each worker.",
            )
    if roles["label"] in (roles["task"], roles["worker"], roles.get("rt")):
        raise ValueError(
            f"Column {roles['label']!r} holds ids or times, and cannot also be the label. "
            "Correct columns={'label': ...}."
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
    if has("id", "annotator") and table.find("task", *LONG["task"]) is None:
        return "label-studio"
    if has("id", "annotator", "annotation_id", "lead_time"):
        return "label-studio"
    return "long" if table.roles(LONG, columns).keys() & {"worker", "label"} else "either"


def _with(table: Table, roles: Roles, **made: pd.Series) -> tuple[Table, Roles]:
    """Add a column for each of these roles."""
    frame = table.frame.assign(**{f"({role})": values for role, values in made.items()})
    return replace(table, frame=frame), roles | {role: f"({role})" for role in made}


def _prefixed(table: Table, prefix: str) -> list[str]:
    return [c for c in table.frame.columns if str(c).casefold().startswith(prefix.casefold())]


def _the_label(table: Table, candidates: Sequence[str], *preferred: Sequence[str]) -> str:
    """Return the only candidate, or the only one in the first narrower list that has one."""
    for names in (candidates, *preferred):
        if len(names) == 1:
            return names[0]
    found = f"could be any of {listing(candidates)}" if candidates else "was not found"
    raise ValueError(
        f"The column of {table.name} that holds one class for each task {found}. "
        "Name it with columns={'label': ...}."
    )


def _one_choice(table: Table, column: str) -> pd.Series:
    """Return a column's answers, unwrapping any that a platform wrote as JSON."""

    def leaves(value: Any) -> list[Any]:
        if isinstance(value, dict):
            if len(value) > 1 and all(isinstance(flag, bool) for flag in value.values()):
                return [option for option, chosen in value.items() if chosen]
            return leaves(list(value.values()))
        return [x for item in value for x in leaves(item)] if isinstance(value, list) else [value]

    def unwrap(cell: str) -> str:
        try:
            value = json.loads(cell) if cell.startswith(("[", "{")) else cell
        except json.JSONDecodeError:
            return cell
        if len(chosen := leaves(value)) > 1:
            raise ValueError(
                f"{table.locate(column, text == cell)}: several answers, where one class is "
                "needed. Make one yes-or-no table for each question or option, and fit each."
            )
        return str(chosen[0]) if chosen and chosen[0] is not None else ""

    text = table.text(column)
    return text.map({cell: unwrap(cell) for cell in text.unique()})


def _mturk(table: Table, roles: Roles) -> tuple[Table, Roles]:
    if "status" in roles and (reject := table.find("Reject")) is not None:
        status = table.text(roles["status"]).mask(~table.blank(reject), "rejected")
        table, roles = _with(table, roles, status=status)
    if "label" in roles:
        return _with(table, roles, label=_one_choice(table, roles["label"]))

    answers = _prefixed(table, "Answer.")
    asked = [c for c in answers if not any(w in c.casefold() for w in ("comment", "feedback"))]
    ticks = pd.DataFrame({column: table.text(column).str.casefold() for column in asked})
    if len(asked) > 1 and ticks.isin(["true", "false", ""]).all(axis=None):
        chosen = ticks == "true"
        if chosen.sum(axis=1).max() == 1:  # Radio buttons: one column for each option.
            option = chosen.idxmax(axis=1).str.removesuffix(".on").str.rsplit(".").str[-1]
            return _with(table, roles, label=option.where(chosen.any(axis=1), ""))
    label = _the_label(table, answers, asked, [c for c in asked if c.casefold().endswith(".label")])
    return _with(table, roles, label=_one_choice(table, label))


def _toloka(table: Table, roles: Roles) -> tuple[Table, Roles]:
    roles = {"label": roles.get("label") or _the_label(table, _prefixed(table, "OUTPUT:"))} | roles
    if "task" not in roles and (inputs := [table.text(c) for c in _prefixed(table, "INPUT:")]):
        table, roles = _with(table, roles, task=reduce(lambda a, b: a + " | " + b, inputs))
    clock = [table.find(f"ASSIGNMENT:{event}") for event in ("started", "submitted")]
    if "rt" in roles or None in clock or "task" not in roles:
        return table, roles
    started, submitted = (
        pd.to_datetime(table.text(column), format="ISO8601", errors="coerce", utc=True)
        for column in clock
    )
    page = [table.text(roles["worker"]), table.text(clock[0])]
    on_page = table.text(roles["task"]).groupby(page).transform("nunique")
    return _with(table, roles, rt=(submitted - started).dt.total_seconds() / on_page)


def _studio(table: Table, roles: Roles) -> tuple[Table, Roles]:
    if "status" not in roles and (cancelled := table.find("was_cancelled")) is not None:
        skipped = table.text(cancelled).str.casefold().isin(["true", "1"])
        table, roles = _with(table, roles, status=skipped.map({True: "cancelled", False: ""}))
    if table.row_word == "record" and table.find("status") is not None:
        candidates = _prefixed(table, "result.")
    else:
        taken = {*map(header_key, STUDIO_RECORDS), *map(header_key, roles.values())}
        candidates = [c for c in table.frame.columns if header_key(c) not in taken]
    if "label" not in roles and "task" in roles:
        # A CSV export mixes answers with the task's own data, which is the same on all its rows.
        task = table.text(roles["task"])
        varying = [c for c in candidates if table.text(c).groupby(task).nunique().max() > 1]
        usual = [
            c for c in varying or candidates if header_key(c) in ("label", "choice", "sentiment")
        ]
        roles = roles | {"label": _the_label(table, candidates, varying, usual)}
    return (
        _with(table, roles, label=_one_choice(table, roles["label"]))
        if "label" in roles
        else (table, roles)
    )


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
    cells = [table.text(c)[~table.blank(c)].str.casefold() for c in table.frame if c != task]
    used_by = pd.Series([answer for column in cells for answer in column.unique()]).value_counts()
    own = [(column.map(used_by) == 1).mean() for column in cells if column.nunique() > 2]
    return len(cells) > 1 and (used_by > 1).any() and max(own, default=0) <= 0.5


def _melt(table: Table, roles: Roles) -> tuple[Table, Roles]:
    """Turn a tasks × workers matrix into its filled cells."""
    task = _task_column(table, roles)
    if (answers := table.find("truth", "gold", "ground_truth", "true_label")) is not None:
        raise ValueError(
            f"Column {answers!r} of {table.name} would be read as a worker. Remove it, and pass "
            "known answers as gold=."
        )
    tasks = table.frame.index if task is None else table.frame[task]
    workers = [column for column in table.frame.columns if column != task]
    filled = np.column_stack([~table.blank(worker) for worker in workers])
    row, column = np.nonzero(filled)
    cells = {
        "task": np.asarray(tasks)[row],
        "worker": np.asarray(pd.Index(workers))[column],
        "label": table.frame[workers].to_numpy(dtype=object)[row, column],
    }
    frame = pd.DataFrame(cells, index=table.frame.index[row])
    return replace(table, frame=frame), {role: role for role in cells}
