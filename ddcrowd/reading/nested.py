"""Votes that are nested in JSON records, as SageMaker, Inspect and Argilla write them.

A vote is an object that names its worker, at any depth of a record's field. Or the field maps each
worker's name to an object with a value. The keys that lead to a vote name its question.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.parsing import parse_json, records_frame
from bayesconf._shared.files.tables import Table, header_key

#: What a vote's keys are called, as `header_key` reduces them, the likeliest first.
WORKERS = [x + y for x in ("worker", "user", "annotator", "rater", "judge") for y in ("id", "")]
VALUES = ("label", "labels", "value", "choice", "rating", "grade", "score", "vote", "answer")
#: The fields whose objects are votes by the names of their keys.
BY_WORKER = ("scores", "votes", "ratings", "judgments", "judgements", "annotations")
RECORD_IDS = ("task_id", "item_id", "id", "dataset_object_id", "source-ref", "source")
#: A vote's own fields that may play a role, and so are kept.
OWN = {"confidence": "confidence", "timespentinseconds": "rt", "rt": "rt", "status": "status"}


def unnested(table: Table) -> Table:
    """Return a row for each vote, beside its record's other fields, or the table as it is."""
    for column in table.frame.columns[~table.frame.columns.duplicated(keep=False)]:
        cells = table.frame[column]
        if cells.dtype.kind != "O" or not any(_has_votes(x, column) for x in cells.iloc[:100]):
            continue
        votes = [list(_votes(_opened(x), column)) for x in cells]
        own = records_frame([vote for some in votes for vote in some])
        own = own.drop(columns="question") if own["question"].nunique() == 1 else own
        rows = table.frame.iloc[np.repeat(np.arange(len(votes)), list(map(len, votes)))]
        rows = rows.drop(columns=column).rename(columns=_beside_a_vote)
        if table.find("task") is None and (ids := table.find(*RECORD_IDS)) is not None:
            rows = rows.rename(columns={ids: "task"})
        frame = pd.concat([rows.reset_index(drop=True), own.reset_index(drop=True)], axis=1)
        return replace(table, frame=frame.set_axis(frame.index + 1), row_word="vote", parts=())
    return table


def _has_votes(cell: Any, column: Any) -> bool:
    return isinstance(value := _opened(cell), list | dict) and any(_votes(value, column))


def _beside_a_vote(name: Any) -> Any:
    """Rename a record's field, if it has a vote's name. The record's status is not the vote's."""
    taken = header_key(name) in ("worker", "label", "question", *OWN.values())
    return f"task_{name}" if taken else name


def _opened(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(value)
    return list(value) if isinstance(value, np.ndarray) else value


def _votes(value: Any, key: Any, worker: Any = None) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _votes(item, key)
    elif isinstance(value, dict):
        keys = {header_key(name): name for name in value}
        worker = next((value[keys[x]] for x in WORKERS if x in keys), worker)
        if worker is None:
            for name, inner in value.items():
                named = header_key(key) in BY_WORKER and isinstance(inner, dict)
                yield from _votes(inner, key if named else name, name if named else None)
        elif found := _values(value):
            own = {role: value[keys[x]] for x, role in OWN.items() if x in keys}
            for name, label in found:
                yield {"worker": worker, "label": label, "question": name or key} | own


def _values(vote: dict[str, Any], key: str = "") -> list[tuple[str, Any]]:
    """Return each answer that is nearest to the surface of a vote, after the key that holds it."""
    keys = {header_key(name): name for name in vote}
    name = next((keys[x] for x in VALUES if x in keys), None)
    if name is not None and not isinstance(_opened(vote[name]), dict):
        return [(key, vote[name])]
    inner = {
        x: y for x, y in zip(vote, map(_opened, vote.values()), strict=True) if type(y) is dict
    }
    inner = inner if name is None else {name: inner[name]}
    return [found for x, y in inner.items() for found in _values(y, x)]
