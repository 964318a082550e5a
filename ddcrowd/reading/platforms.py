"""The exports of MTurk, Toloka, Label Studio, Prodigy and Argilla: where each keeps its votes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import pandas as pd

from bayesconf._shared.files.parsing import parse_json, records_frame
from bayesconf._shared.files.tables import Table, as_list, listing
from ddcrowd.reading.argilla import spread_responses
from ddcrowd.reading.checks import is_radio_group
from ddcrowd.reading.forms import (
    field_name,
    find_field,
    named_questions,
    prefixed,
    with_plain_answers,
    with_questions,
    with_roles,
)
from ddcrowd.reading.request import GROUND_TRUTH, Request, Roles
from ddcrowd.reading.studio import flatten_annotations, studio_roles
from ddcrowd.reading.workflow import WORKFLOW, named_suggestions, optional, with_workflow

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
    "prodigy": {"task": "_task_hash", "worker": "_annotator_id"},
    "argilla": {"task": "id"},
}
#: Where each says when a vote was given, and through which queue. An export may also have been
#: given a long table's column of queues or suggestions; but a time among its data is the task's.
SUBMITTED = {
    "mturk": "SubmitTime",
    "toloka": "ASSIGNMENT:submitted",
    "label-studio": "created_at",
    "prodigy": "_timestamp",
    "argilla": "submitted",
}
QUEUES = {"mturk": ["HITTypeId"], "label-studio": ["project"]}
_NESTED = "Answer.taskAnswers"


def read_export(table: Table, platform: str, request: Request) -> tuple[Table, Roles]:
    """Return a platform's table and the column for each role: the user's, or else its own."""
    columns = dict(request.columns)
    request.platforms.add(platform)
    if platform == "label-studio":
        table = flatten_annotations(table, request)
    elif platform == "argilla":
        table, columns = spread_responses(table, request)
    elif platform == "mturk":
        if (nested := table.find(_NESTED)) and nested == table.find(columns.get("label", "")):
            del columns["label"]
        table = _with_nested_answers(table)
        table = table if request.multilabel else _with_radio_groups(table)
    roles = {role: table.find(name) for role, name in PLATFORMS[platform].items()}
    for role, name in columns.items():
        listed = named_questions(table, name) if role == "label" else []
        if role == "suggestion" and isinstance(name, list | tuple):
            listed = named_suggestions(table, name)
        roles[role] = None if name is None else listed or find_field(table, name, role)
    roles = {role: column for role, column in roles.items() if column is not None}
    table, roles = _COMPLETE[platform](table, roles, replace(request, columns=columns))
    for role in ("label", "known_label", "confidence"):
        for column in as_list(roles.get(role, [])):
            table = with_plain_answers(table, column, request.multilabel)
    if "status" in roles and (truth := table.text(roles["status"]) == GROUND_TRUTH).any():
        known = {f"(known {x})": table.frame[x].where(truth) for x in as_list(roles["label"])}
        table, roles = table.assign(known), _with_known(roles, list(known))
    roles = {role: x for role, x in roles.items() if columns.get(role, x) is not None}
    return _with_own_workflow(table, roles, platform, request)


def _with_own_workflow(
    table: Table, roles: Roles, platform: str, request: Request
) -> tuple[Table, Roles]:
    """Add the suggestion, the queue and the time of each vote, where the export has them."""
    names = {
        "suggestion": WORKFLOW["suggestion"],
        "queue": [*WORKFLOW["queue"], *QUEUES.get(platform, [])],
    }
    roles = with_workflow(table, roles, names, request)
    if "submitted" not in request.columns:
        with optional("submitted", request):
            if (clock := table.find(SUBMITTED[platform])) is not None:
                roles["submitted"] = clock
    if (shown := roles.pop("suggestion", None)) is not None:
        with optional("suggestion", request):
            for column in as_list(shown):
                if column is not None:
                    table = with_plain_answers(table, column, request.multilabel)
            roles["suggestion"] = shown
    return table, roles


def _with_known(roles: Roles, known: list[str]) -> Roles:
    """Add the columns of known labels, one for each column of labels."""
    return {"known_label": known if isinstance(roles["label"], list) else known[0]} | roles


def _with_nested_answers(table: Table) -> Table:
    """Spread the JSON of a crowd form over the columns that a batch's results would have."""
    if (column := table.find(_NESTED)) is not None:
        with suppress(TypeError, ValueError):
            forms = [parse_json(cell or "[{}]") for cell in table.text(column)]
            records = pd.json_normalize([form for (form,) in (x or [{}] for x in forms)])
            fields = records_frame(records.add_prefix("Answer.").to_dict("records"))
            frame = table.frame.drop(columns=column)
            return replace(table, frame=frame).assign(dict(fields.set_axis(frame.index).items()))
    return table


def _tick_groups(table: Table) -> dict[str, list[str]]:
    """Return the columns of true and false, by the question whose options they are.

    They are called Answer.question.option, or Answer.option.on.
    """
    cells = {x: table.text(x).str.casefold() for x in prefixed(table, "Answer.")}
    ticks = [x for x, c in cells.items() if c.isin(["true", "false", ""]).all() and c.any()]
    stems = [".".join(column.split(".")[:2]) for column in ticks]
    groups: dict[str, list[str]] = {}
    for column, stem in zip(ticks, stems, strict=True):
        groups.setdefault(stem if stems.count(stem) > 1 else "Answer.(option)", []).append(column)
    return {name: columns for name, columns in groups.items() if len(columns) > 1}


def _with_radio_groups(table: Table) -> Table:
    """Add a column of the option chosen, for each group of ticks that allows only one."""
    for name, columns in _tick_groups(table).items():
        ticks = pd.DataFrame({column: table.text(column).str.casefold() for column in columns})
        chosen = ticks == "true"
        if is_radio_group(chosen.sum(axis=1)[(ticks != "").any(axis=1)]):
            option = chosen.idxmax(axis=1).str.removeprefix(f"{name}.").map(field_name)
            option = option.str.removesuffix(".on").where(chosen.any(axis=1), "")
            table = table.assign({name: option})
    return table


def _mturk(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
    if "status" in roles and (reject := table.find("Reject")) is not None:
        status = table.text(roles["status"]).mask(~table.blank(reject), "rejected")
        table, roles = with_roles(table, roles, status=status)
    fields = prefixed(table, "Answer.")
    if request.multilabel and "label" not in roles and len(groups := _tick_groups(table)) == 1:
        ((name, columns),) = groups.items()
        options = {x: field_name(x.removeprefix(f"{name}.")).removesuffix(".on") for x in columns}
        boxes = {f"Answer.{option}": table.frame[x] for x, option in options.items()}
        return table.assign(boxes), roles | {"label": list(boxes)}
    for name, columns in _tick_groups(table).items():
        if name in fields:
            fields = [column for column in fields if column not in columns]
        elif "label" not in roles and not request.every_question:
            raise ValueError(
                f"The columns {listing(columns)} of {table.name} are check boxes, not one choice. "
                "Give multilabel=True; or name one yes-or-no question with columns={'label': ...}, "
                "or fit each with by='question'."
            )
    return table, with_questions(table, roles, fields, request)


def _toloka(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
    roles = with_questions(table, roles, prefixed(table, "OUTPUT:"), request)
    if (verdict := table.find("ACCEPT:verdict")) is not None and "status" not in request.columns:
        status = table.text(roles.get("status", verdict))
        refused = table.text(verdict) == "-"
        if "annotation" in roles:  # It may be written on only the first row of an assignment.
            page = table.text(roles["annotation"])
            refused |= page.isin(page[refused & (page != "")])
        table, roles = with_roles(table, roles, status=status.mask(refused, "rejected"))
    golden = [f"GOLDEN:{field_name(column)}" for column in as_list(roles["label"])]
    table = table.assign({name: "" for name in golden if table.find(name) is None})
    roles = _with_known(roles, [table.find(name) for name in golden])
    if "task" not in roles and (inputs := [table.text(c) for c in prefixed(table, "INPUT:")]):
        table, roles = with_roles(table, roles, task=reduce(lambda a, b: a + " | " + b, inputs))
    clock = [table.find(f"ASSIGNMENT:{event}") for event in ("started", "submitted")]
    if "rt" in roles or None in clock or "task" not in roles:
        return table, roles
    started, submitted = (
        pd.to_datetime(table.text(column), format="ISO8601", errors="coerce", utc=True)
        for column in clock
    )
    page = [table.text(roles["worker"]), table.text(clock[0])]
    on_page = table.text(roles["task"]).groupby(page).transform("nunique")
    return with_roles(table, roles, rt=(submitted - started).dt.total_seconds() / on_page)


def _prodigy(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
    """The vote is the option chosen, or else whether the label that was shown is accepted."""
    if "worker" not in roles and (session := table.find("_session_id")) is not None:
        roles = roles | {"worker": session}
    answer = table.require("answer", "Export the dataset with db-out.")
    roles = {"label": table.find("accept") or answer} | roles
    refused = {"ignore": "skipped"} | ({} if roles["label"] == answer else {"reject": "rejected"})
    return with_roles(table, roles, status=table.text(answer).map(refused))


def _argilla(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
    made = ("label", "worker", "status", "question")
    return table, {x: f"({x})" for x in made if f"({x})" in table.frame} | roles


_COMPLETE: dict[str, Callable[[Table, Roles, Request], tuple[Table, Roles]]] = {
    "mturk": _mturk,
    "toloka": _toloka,
    "label-studio": studio_roles,
    "prodigy": _prodigy,
    "argilla": _argilla,
}
