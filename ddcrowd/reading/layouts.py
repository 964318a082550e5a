"""Which column plays which role, in each layout that crowd labels come in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bayesconf._shared.files.tables import Table, as_list, listing
from ddcrowd.reading.about import named_about
from ddcrowd.reading.checks.ids import names_tasks, refuse_pairs, refuse_unnamed_questions
from ddcrowd.reading.checks.labels import find_failures, refuse_constant_label
from ddcrowd.reading.forms import named_questions, stack_questions, with_plain_answers
from ddcrowd.reading.matrix import read_matrix
from ddcrowd.reading.pairs import with_joined_task
from ddcrowd.reading.platforms.export import read_export
from ddcrowd.reading.platforms.known import PLATFORMS
from ddcrowd.reading.platforms.label_studio import has_annotations
from ddcrowd.reading.request import Request, Roles, in_use
from ddcrowd.reading.workflow import (
    WORKFLOW,
    named_suggestions,
    paired_with_questions,
    with_workflow,
)

MILLISECONDS = ("ms", "msec", "millis", "milliseconds")
_TIMES = ("rt", "response_time", "reaction_time", "duration")
LONG: dict[str, Sequence[str]] = {
    "task": ("task_id", "item", "item_id"),
    "worker": ("worker_id", "annotator", "annotator_id", "rater", "rater_id", "performer"),
    "label": ("answer", "response", "choice"),
    "rt": (
        *(name + unit for name in _TIMES for unit in ("", "s", "seconds", *MILLISECONDS)),
        *("seconds", "time_seconds", "time_ms", "time_spent_in_seconds"),
    ),
    "confidence": (),
    "question": (),
    "known_label": (),
    "status": (),
    "annotation": ("annotation_id",),
}
#: Names that often mean something else, and so count only where a role is still open.
SECOND_NAMES: dict[str, Sequence[str]] = {
    "task": ("question", "question_id", "unit", "unit_id"),
    "worker": ("coder", "coder_id", "judge", "judge_id", "labeler", "labeller", "observer"),
    "label": ("rating", "grade", "vote", "judgment", "judgement"),
}
#: Names that mark a row as the header.
HEADERS = (
    *LONG,
    *(name for known in (LONG, SECOND_NAMES) for names in known.values() for name in names),
    *(name for one in PLATFORMS.values() for name in one.columns.values()),
)
ROLES = (*LONG, *WORKFLOW, "about")
#: The names that would give a column a role, in a table that has its task, worker and label.
RESERVED = [
    name
    for role, names in (LONG | WORKFLOW).items()
    for name in (role, *(() if role in SECOND_NAMES else names))
]
LAYOUTS = ("auto", "long", "wide", "wide-by-worker", *PLATFORMS)


def find_votes(table: Table, request: Request) -> tuple[Table, Roles]:
    """Return a table with one row for each answer, and the column for each role in it."""
    if request.layout not in LAYOUTS:
        raise ValueError(f"layout={request.layout!r} must be one of {listing(LAYOUTS)}.")
    if unknown := request.columns.keys() - set(ROLES):
        known = listing(ROLES, len(ROLES))
        raise ValueError(f"columns= has the keys {listing(unknown)}, but takes {known}.")
    table, columns = with_joined_task(table, request)
    about = named_about(table, request) if _platform(table) == "auto" else []
    task = as_list(request.columns.get("task", []))
    about += [x for x in map(table.find, task) if x not in (None, *about) and len(task) > 1]
    request = replace(request, columns={x: columns[x] for x in columns if x != "about"})
    layout = _platform(table) if request.layout == "auto" else request.layout
    if layout in PLATFORMS:
        table, roles = read_export(table, PLATFORMS[layout], request)
    else:
        roles = _long_roles(table, request, task)
        if "task" not in request.columns and not layout.startswith("wide"):
            refuse_pairs(table, roles)
        unlike_long = "label" not in roles and not {"task", "worker"} <= roles.keys()
        if layout.startswith("wide") or (layout == "auto" and unlike_long):
            table, roles = read_matrix(table, roles, about, request) or (table, roles)
            named = [x for x in WORKFLOW if request.columns.get(x) is not None and x not in roles]
            if named:
                raise ValueError(
                    f"{table.name} is a matrix of tasks and workers, which has no place for "
                    f"{listing(named)}. Give a table with a row for each vote."
                )
    if "label" in roles:
        roles = paired_with_questions(table, roles, request)
    if isinstance(roles.get("label"), list):
        table, roles = stack_questions(table, roles)
    if "label" in roles and layout not in PLATFORMS:
        table = with_plain_answers(table, roles["label"], request.multilabel)
    if "label" in roles and (failures := find_failures(table, roles)) is not None:
        column, failed = failures
        table = table.assign(
            {roles["label"]: table.frame[roles["label"]].astype(object).mask(failed)}
        )
        request.notes.append(
            f"{column!r} marks {failed.sum():,} rows as failed, so their label is no vote. To keep "
            "them, remove that column."
        )
    taken = [roles.get(role, table.find(role)) for role in ("task", "worker", "rt")]
    if "label" in roles and roles["label"] in taken:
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
                + (" For one worker, give columns={'worker': None}." if role == "worker" else "")
            )
    return table, roles


def lacking(table: Table, request: Request) -> str | None:
    """Return "worker" or "task", if a table has labels and the other of those, but not that one."""
    if request.layout not in ("auto", "long") or _platform(table) in PLATFORMS:
        return None
    task = as_list(request.columns.get("task", []))
    table, columns = with_joined_task(table, request)
    columns = {x: columns[x] for x in columns if x != "about"}
    roles = _long_roles(table, replace(request, columns=columns), task)
    if "label" not in roles or "worker" not in roles:
        return "worker" if "label" in roles else None
    return "task" if "task" not in roles and table.text(roles["worker"]).is_unique else None


def has_roles(table: Table, request: Request, several: bool) -> bool:
    """Tell whether a table's own columns hold its votes, so that nothing nested in it does.

    One of ``several`` files needs only labels, since it may be a worker's own.
    """

    def has(role: str, usual: bool = True) -> bool:
        names = [role, *LONG[role], *SECOND_NAMES[role]] if usual else []
        return table.find(*names, *as_list(request.columns.get(role) or [])) is not None

    if has_annotations(table):
        return True
    own = has("worker") or has("label", several or "worker" in request.columns)
    return own or request.layout not in ("auto", "long", "argilla")


def _platform(table: Table) -> str:
    """Return the platform whose header this is, or "auto"."""
    if table.has("task", "worker", "label"):
        return "auto"
    return next((name for name, one in PLATFORMS.items() if one.recognises(table)), "auto")


def _long_roles(table: Table, request: Request, task: list[Any]) -> Roles:
    questions = named_questions(table, request.columns.get("label"))
    columns = {**request.columns, "label": None} if questions else request.columns
    listed: Roles = {"label": questions} if questions else {}
    if isinstance(shown := columns.get("suggestion"), list | tuple):
        listed["suggestion"] = named_suggestions(table, shown)
        columns = {**columns, "suggestion": None}
    roles = table.roles(LONG | {x: () for x in WORKFLOW if x in columns}, columns) | listed
    for role, names in SECOND_NAMES.items():
        if role not in roles and role not in columns:
            named = {x: columns[x] for x in columns if columns[x] is not None}
            found = table.roles({x: () for x in named} | {role: names}, named)
            if role in found:
                roles = {x: column for x, column in roles.items() if column != found[role]}
                roles[role] = found[role]
    if "label" not in {*roles, *columns} and (content := table.find("answerContent")) is not None:
        roles["label"] = content  # SageMaker's.
    lacks_task = "task" not in {*roles, *columns} and {"worker", "label"} <= roles.keys()
    if lacks_task and (ids := table.find("doc_id", "id")) not in (None, *in_use(roles)):
        roles |= {"task": ids} if names_tasks(table.text(ids), table.text(roles["worker"])) else {}
    if not {"task", "worker", "label"} <= roles.keys():
        return roles
    roles = with_workflow(table, roles, WORKFLOW, request)
    if not questions and not request.multilabel:
        if "label" not in columns:
            refuse_constant_label(table, roles, [*LONG["label"], *SECOND_NAMES["label"]])
        if "question" not in {*roles, *columns}:
            refuse_unnamed_questions(table, roles, task or [roles["task"]])
    return roles
