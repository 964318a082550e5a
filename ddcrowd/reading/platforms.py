"""The exports of MTurk, Toloka and Label Studio: where each keeps its votes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import pandas as pd

from bayesconf._shared.files import header_key
from bayesconf._shared.tables import Table, listing

type Roles = dict[str, Any]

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
STUDIO_RECORDS = ("created_at", "updated_at", "agreement", "was_cancelled")
STUDIO_ANSWERS = ("label", "choice", "sentiment")
#: What a form's box for remarks is called, as `header_key` reduces it.
REMARKS = r"answer(worker|user|general|additional|optional|other)?(comments?|feedback)(box|text)?"
#: Options that leave more than this share of the forms without a tick are check boxes.
UNTICKED = 0.2


def read_export(table: Table, platform: str, columns: Mapping[str, Any]) -> tuple[Table, Roles]:
    """Return a platform's table and the column for each role: the user's, or else its own."""
    roles = {role: table.find(name) for role, name in PLATFORMS[platform].items()}
    roles = {role: column for role, column in roles.items() if column is not None}
    for role, name in columns.items():  # JSON fields are marked by origin, and named without it.
        column = table.find(f"result.{name}", f"data.{name}", name)
        roles[role] = column or table.require(name, f"Correct columns={{{role!r}: ...}}.")
    complete = {"mturk": _mturk, "toloka": _toloka, "label-studio": _studio}[platform]
    table, roles = complete(table, roles)
    return _with_plain_answers(table, roles["label"]), roles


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


def _with_plain_answers(table: Table, column: str) -> Table:
    """Unwrap the answers in a column that a platform wrote as JSON."""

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
    plain = text.map({cell: unwrap(cell) for cell in text.unique()})
    if (plain == text).all():
        return table
    return replace(table, frame=table.frame.assign(**{column: plain}))


def _mturk(table: Table, roles: Roles) -> tuple[Table, Roles]:
    if "status" in roles and (reject := table.find("Reject")) is not None:
        status = table.text(roles["status"]).mask(~table.blank(reject), "rejected")
        table, roles = _with(table, roles, status=status)
    if "label" in roles:
        return table, roles

    answers = _prefixed(table, "Answer.")
    asked = [column for column in answers if not re.fullmatch(REMARKS, header_key(column))]
    ticks = pd.DataFrame({column: table.text(column).str.casefold() for column in asked})
    if len(asked) > 1 and ticks.isin(["true", "false", ""]).all(axis=None):
        chosen = ticks == "true"
        count = chosen.sum(axis=1)[(ticks != "").any(axis=1)]
        if count.max() != 1 or (count == 0).mean() > UNTICKED:
            raise ValueError(
                f"The columns {listing(asked)} of {table.name} are check boxes, not one choice. "
                "Fit each as a yes-or-no question, named with columns={'label': ...}."
            )
        # Radio buttons have a column each: Answer.question.option, or Answer.option.on.
        skipped = 2 if len({column.split(".")[1] for column in asked}) == 1 else 1
        option = chosen.idxmax(axis=1).str.split(".", n=skipped).str[-1].str.removesuffix(".on")
        return _with(table, roles, label=option.where(chosen.any(axis=1), ""))
    label = _the_label(table, answers, asked, [c for c in asked if c.casefold().endswith(".label")])
    return table, roles | {"label": label}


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
    nested = table.row_word == "record" and "last_action" in table.frame
    if nested:
        roles = {"status": "last_action"} | roles
    elif "status" not in roles and (cancelled := table.find("was_cancelled")) is not None:
        skipped = table.text(cancelled).str.casefold().isin(["true", "1"])
        table, roles = _with(table, roles, status=skipped.map({True: "cancelled", False: ""}))
    if "label" in roles:
        return table, roles
    if nested:
        return table, roles | {"label": _the_label(table, _prefixed(table, "result."))}

    return table, roles | {"label": _flat_answer(table, roles)}


def _flat_answer(table: Table, roles: Roles) -> str:
    """Tell the answer in a flat export from remarks, and from the task's own data.

    Remarks are often empty. Data are the same on all of a task's rows, and most differ by task.
    """
    taken = {*map(header_key, STUDIO_RECORDS), *map(header_key, roles.values())}
    candidates = [column for column in table.frame if header_key(column) not in taken]
    table = table.rows(table.text(roles["worker"]) != "") if "worker" in roles else table
    task = table.text(roles.get("task") or table.require("id", "Name it with columns=."))
    cells = {column: table.text(column).replace("", None) for column in candidates}
    filled = [c for c in candidates if cells[c].notna().mean() > 2 / 3]
    varying = [c for c in filled if cells[c].groupby(task).nunique().max() > 1]
    shared = [c for c in filled if cells[c].nunique() < task[cells[c].notna()].nunique()]
    if varying or shared:
        return _the_label(table, varying or shared)
    return _the_label(table, candidates, [c for c in filled if header_key(c) in STUDIO_ANSWERS])
