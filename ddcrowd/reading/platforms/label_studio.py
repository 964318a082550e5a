"""Label Studio's exports: JSON with its annotations nested in tasks, and the flat ones."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from bayesconf._shared.files.parsing import parse_json, records_frame
from bayesconf._shared.files.tables import Table, as_list, header_key, listing
from ddcrowd.reading.checks.common import AGREED, ANSWERED, pair_kappa
from ddcrowd.reading.checks.labels import is_remark
from ddcrowd.reading.forms import field_name, prefixed, which_label, with_questions, with_roles
from ddcrowd.reading.platforms.export import Platform
from ddcrowd.reading.request import GROUND_TRUTH, Request, Roles, in_use

#: The kinds of result that are one class for the whole task. A pairwise one is "selected".
CLASSIFICATIONS = ("choices", "rating", "taxonomy", "selected", "number")
RECORDS = ("created_at", "updated_at", "agreement", "was_cancelled", "ground_truth", "last_action")
USUAL_ANSWERS = ("label", "choice", "sentiment")
#: What a flattened export calls a question's suggestion, and the mark of a row that may lack one.
_SHOWN, _UNLINKED = "suggested.", "(unlinked)"


def _is_export(table: Table) -> bool:
    marks = [table.has("id", "annotator", mark) for mark in ("annotation_id", "lead_time")]
    unnumbered = any(marks) and table.find("task", "task_id", "item", "item_id") is None
    return all(marks) or unnumbered or table.has("id", "annotations")


def has_annotations(table: Table) -> bool:
    """Tell a JSON export, whose votes are linked to predictions, from other nested records."""
    cells = table.frame.get("annotations", [])
    return table.has("id") and any("completed_by" in str(cell) for cell in cells)


def _annotation_rows(table: Table, request: Request) -> Table:
    """Return one row for each annotation of a JSON export. A flat export is kept as it is."""
    if "annotations" not in table.frame or "annotator" in table.frame:
        return table
    try:
        tasks = table.frame.to_dict("records")
        rows = [row for task in tasks for row in _annotations(task)]
    except (json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"{table.name} is not a list of tasks as Label Studio exports it ({error!r}). "
            "Export it again as JSON."
        ) from error
    if not rows:
        raise ValueError(f"{table.name} has no labels: none of its tasks has an annotation.")
    unlinked = sum(row.pop(_UNLINKED) for row in rows)
    if unlinked and "suggestion" not in request.columns:
        request.notes.append(
            f"{unlinked:,} of the annotations in {table.name} have no suggestion, though their "
            "task has predictions: the export does not hold one that the worker was shown."
        )
    return replace(table, frame=records_frame(rows), parts=())


def _complete(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
    """Add the status and the label to the roles of a flattened or a flat export."""
    if "status" not in roles:
        action = table.find("last_action")
        status = pd.Series("", table.frame.index) if action is None else table.text(action)
        for name, meaning in (("ground_truth", GROUND_TRUTH), ("was_cancelled", "cancelled")):
            if (flag := table.find(name)) is not None and flag not in roles.values():
                text = table.text(flag).str.casefold()
                if text.isin(["true", "false", ""]).all() or name == "was_cancelled":
                    status = status.mask(text.isin(["true", "1"]), meaning)
        table, roles = with_roles(table, roles, status=status)
    if fields := prefixed(table, "result."):
        roles = with_questions(table, roles, fields, request)
        shown = [f"{_SHOWN}{field_name(column)}" for column in as_list(roles["label"])]
        if any(column in table.frame for column in shown):
            roles = {"suggestion": [x if x in table.frame else None for x in shown]} | roles
        return table, roles
    rated = table.find("confidence")
    free = rated not in (None, roles.get("label"))
    if free and is_worker_confidence(table.text(rated), table.text(roles.get("task", rated))):
        roles = {"confidence": rated} | roles
    return table, roles if "label" in roles else roles | {"label": _answer(table, roles, request)}


def _annotations(task: dict[Any, Any]) -> Iterator[dict[str, Any]]:
    data, annotations = (
        parse_json(cell) if isinstance(cell, str) else cell
        for cell in (task.get("data", {}), task["annotations"])
    )
    predictions = task.get("predictions")
    with suppress(json.JSONDecodeError):
        predictions = parse_json(predictions) if isinstance(predictions, str) else predictions
    predictions = predictions if isinstance(predictions, list) else []
    for annotation in annotations:
        annotator = annotation["completed_by"]
        if isinstance(annotator, dict):
            annotator = annotator.get("id", annotator.get("email"))
        row: dict[str, Any] = {f"data.{name}": value for name, value in data.items()}
        row |= {"id": task["id"], "annotation_id": annotation.get("id"), "annotator": annotator}
        row |= {name: annotation.get(name) for name in ("lead_time", *RECORDS)}
        if "project" in task:
            row["project"] = task["project"]
        shown = _shown(annotation, predictions)
        row[_UNLINKED] = bool(predictions) and shown is None
        yield row | _results(annotation, "result.") | (shown or {})


def _results(annotation: dict[str, Any], prefix: str) -> dict[str, list[Any]]:
    """Return what an annotation or a prediction chose, by question."""
    chosen: dict[str, list[Any]] = {}
    for result in annotation.get("result") or []:
        for kind in result.get("value", {}).keys() & CLASSIFICATIONS:
            name = f"{prefix}{result.get('from_name', kind)}"
            chosen.setdefault(name, []).append({kind: result["value"][kind]})
    return chosen


def _shown(annotation: dict[str, Any], predictions: list[Any]) -> dict[str, list[Any]] | None:
    """Return the results of the prediction that the worker saw, if the export tells which.

    A task's predictions may have come after the annotation, so they count by themselves only in
    an export that does not link the two, and only if they agree.
    """
    if annotation.get("parent_prediction", "") is None:
        return None
    if isinstance(viewed := annotation.get("prediction"), dict) and viewed.get("result"):
        predictions = [viewed]
    elif "parent_prediction" in annotation:
        parent = annotation["parent_prediction"]
        whole = [x for x in predictions if isinstance(x, dict)]  # Some exports list only ids.
        predictions = [x for x in whole if x.get("id") == parent]
    try:
        results = [_results(prediction, _SHOWN) for prediction in predictions]
    except (AttributeError, TypeError):
        return None
    return results[0] if results and all(x == results[0] for x in results) else None


def _answer(table: Table, roles: Roles, request: Request) -> str | list[str]:
    """Tell the answer in a flat export from remarks, and from the task's own data.

    Data are the same on all of a task's rows. So is a unanimous answer, and the export does not
    say which a column is.
    """
    taken = {*map(header_key, RECORDS), *map(header_key, in_use(roles))}
    columns = [column for column in table.frame if header_key(column) not in taken]
    table = table.rows(table.text(roles["worker"]) != "") if "worker" in roles else table
    task = table.text(roles.get("task") or table.require("id", "Name it with columns=."))
    cells = {x: table.text(x) for x in columns if not is_remark(field_name(x), table.text(x))}
    varying = [x for x, text in cells.items() if text.groupby(task).nunique().max() > 1]
    shared = [
        x
        for x, text in cells.items()
        if x not in varying and text[text != ""].nunique() < task[text != ""].nunique()
    ]
    if request.every_question and varying:
        if shared:
            request.notes.append(
                f"{listing(shared)} is the same for all of a task's workers, and was taken for its "
                "data. If it is a question, list them all in columns={'label': [...]}."
            )
        return varying
    if len(varying) == 1 and shared and is_answer(cells[varying[0]], task):
        shared = []
    usual = [x for x in cells if header_key(x) in USUAL_ANSWERS]
    candidates = [x for x in cells if x in (*varying, *shared)] or usual or list(cells) or columns
    if len(candidates) != 1:
        raise which_label(table, candidates)
    return candidates[0]


LABEL_STUDIO = Platform(
    "label-studio",
    _is_export,
    {"task": "id", "worker": "annotator", "rt": "lead_time", "annotation": "annotation_id"},
    r"(result|suggested)\..*|(created|updated)_at|agreement|was_cancelled|project|ground_truth"
    r"|last_action|lead_time|annotation_id",
    _complete,
    lambda table, request: (_annotation_rows(table, request), dict(request.columns)),
    submitted="created_at",
    queues=["project"],
)


def is_answer(text: pd.Series, task: pd.Series) -> bool:
    """Label Studio's CSV does not say which column is the answer, and which a remark or data.

    Catches 14 of 21. False alarms: 44 of 267 tables.
    """
    given = text[text != ""]
    return len(given) > ANSWERED * len(task) and pair_kappa(task[given.index], given) > AGREED


def is_worker_confidence(text: pd.Series, task: pd.Series) -> bool:
    """A "confidence" that never differs within a task is a model's score, from the task's data.

    Catches 21 of 21. False alarms: 0 of 273 tables.
    """
    return bool((text.groupby(task).nunique() > 1).any())
