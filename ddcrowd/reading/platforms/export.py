"""What is known of a platform, and the steps that every export takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from bayesconf._shared.files.tables import Table, as_list
from ddcrowd.reading.forms import (
    find_field,
    named_questions,
    with_plain_answers,
)
from ddcrowd.reading.request import GROUND_TRUTH, Request, Roles
from ddcrowd.reading.workflow import WORKFLOW, named_suggestions, optional, with_workflow


@dataclass(frozen=True)
class Platform:
    """Where one platform's export keeps its votes."""

    #: Its name as a ``layout``.
    name: str
    recognises: Callable[[Table], bool]
    #: The column of each role that always has the same one.
    columns: Mapping[str, str]
    #: The pattern of the columns that are its own records or other answers, and not a task's data.
    records: str
    #: Adds the roles that depend on the project, such as the label.
    complete: Callable[[Table, Roles, Request], tuple[Table, Roles]]
    #: Returns a row for each vote, and the columns that the user named and that are still needed.
    flatten: Callable[[Table, Request], tuple[Table, Roles]] = lambda table, request: (
        table,
        dict(request.columns),
    )
    #: Where it says when a vote was given, and through which queue. An export may also have been
    #: given a long table's column of queues or suggestions; but a time in its data is the task's.
    submitted: str = "submitted"
    queues: Sequence[str] = ()


def read_export(table: Table, platform: Platform, request: Request) -> tuple[Table, Roles]:
    """Return a platform's table and the column for each role: the user's, or else its own."""
    request.platforms[platform.name] = platform.records
    table, columns = platform.flatten(table, request)
    roles = {role: table.find(name) for role, name in platform.columns.items()}
    for role, name in columns.items():
        listed = named_questions(table, name) if role == "label" else []
        if role == "suggestion" and isinstance(name, list | tuple):
            listed = named_suggestions(table, name)
        roles[role] = None if name is None else listed or find_field(table, name, role)
    roles = {role: column for role, column in roles.items() if column is not None}
    table, roles = platform.complete(table, roles, replace(request, columns=columns))
    for role in ("label", "known_label", "confidence"):
        for column in as_list(roles.get(role, [])):
            table = with_plain_answers(table, column, request.multilabel)
    if "status" in roles and (truth := table.text(roles["status"]) == GROUND_TRUTH).any():
        known = {f"(known {x})": table.frame[x].where(truth) for x in as_list(roles["label"])}
        table, roles = table.assign(known), with_known(roles, list(known))
    roles = {role: x for role, x in roles.items() if columns.get(role, x) is not None}
    return _with_own_workflow(table, roles, platform, request)


def _with_own_workflow(
    table: Table, roles: Roles, platform: Platform, request: Request
) -> tuple[Table, Roles]:
    """Add the suggestion, the queue and the time of each vote, where the export has them."""
    names = {
        "suggestion": WORKFLOW["suggestion"],
        "queue": [*WORKFLOW["queue"], *platform.queues],
    }
    roles = with_workflow(table, roles, names, request)
    if "submitted" not in request.columns:
        with optional("submitted", request):
            if (clock := table.find(platform.submitted)) is not None:
                roles["submitted"] = clock
    if (shown := roles.pop("suggestion", None)) is not None:
        with optional("suggestion", request):
            for column in as_list(shown):
                if column is not None:
                    table = with_plain_answers(table, column, request.multilabel)
            roles["suggestion"] = shown
    return table, roles


def with_known(roles: Roles, known: list[str]) -> Roles:
    """Add the columns of known labels, one for each column of labels."""
    return {"known_label": known if isinstance(roles["label"], list) else known[0]} | roles
