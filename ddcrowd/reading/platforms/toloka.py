"""Toloka's results: a row for each task of an assignment, which is a page of several."""

from functools import reduce

import pandas as pd

from bayesconf._shared.files.tables import Table, as_list
from ddcrowd.reading.forms import (
    field_name,
    prefixed,
    with_questions,
    with_roles,
)
from ddcrowd.reading.platforms.export import Platform, with_known
from ddcrowd.reading.request import Request, Roles


def _complete(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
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
    roles = with_known(roles, [table.find(name) for name in golden])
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


TOLOKA = Platform(
    "toloka",
    lambda table: table.has("ASSIGNMENT:worker_id"),
    {
        "task": "ASSIGNMENT:task_id",
        "worker": "ASSIGNMENT:worker_id",
        "status": "ASSIGNMENT:status",
        "annotation": "ASSIGNMENT:assignment_id",
    },
    r"(output|golden|hint|assignment|accept|task):.*",
    _complete,
    submitted="ASSIGNMENT:submitted",
)
