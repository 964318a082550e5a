"""MTurk's batch results: a row for each assignment, with a column for each field of its form."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from bayesconf._shared.files.parsing import parse_json, records_frame
from bayesconf._shared.files.tables import Table, listing
from ddcrowd.reading.forms import (
    field_name,
    prefixed,
    with_questions,
    with_roles,
)
from ddcrowd.reading.platforms.export import Platform
from ddcrowd.reading.request import Request, Roles

_NESTED = "Answer.taskAnswers"


def _flatten(table: Table, request: Request) -> tuple[Table, Roles]:
    columns = dict(request.columns)
    if (nested := table.find(_NESTED)) and nested == table.find(columns.get("label", "")):
        del columns["label"]
    table = _with_nested_answers(table)
    return table if request.multilabel else _with_radio_groups(table), columns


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


def _complete(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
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


MTURK = Platform(
    "mturk",
    lambda table: table.has("HITId", "WorkerId"),
    {
        "task": "HITId",
        "worker": "WorkerId",
        "rt": "WorkTimeInSeconds",
        "status": "AssignmentStatus",
        "annotation": "AssignmentId",
    },
    r"(answer\.|hit|assignment|autoapproval|requester|lifetime|last\d).*|title|description"
    r"|keywords|reward|(creation|accept|submit|approval|rejection)time|maxassignments|expiration"
    r"|numberofsimilarhits|approve|reject|workerid|worktimeinseconds",
    _complete,
    _flatten,
    submitted="SubmitTime",
    queues=["HITTypeId"],
)


#: Options that leave more than this share of the forms without a tick are check boxes.
UNTICKED = 0.2


def is_radio_group(ticks: pd.Series) -> bool:
    """MTurk writes radio buttons and check boxes alike, so only each form's ticks tell which.

    Catches 21 of 21. False alarms: 0 of 273 tables.
    """
    return bool(ticks.max() == 1 and (ticks == 0).mean() <= UNTICKED)
