"""Votes that are nested in JSON records, as SageMaker, Inspect and Argilla write them.

A vote is an object that names its worker, at any depth of a record's field. Or the field maps each
worker's name to an object with a value. The keys that lead to a vote name its question.
"""

from collections.abc import Iterable, Iterator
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
#: A vote's roles that its record may have too, in another sense.
OWN = ("worker", "label", "question", "confidence", "rt", "status")


def unnested(table: Table, named: Iterable[Any]) -> Table:
    """Return a row for each vote, beside its record's other fields, or the table as it is.

    Columns that were ``named`` for a role hold no votes.
    """
    columns = table.frame.columns
    for column in columns[
        ~columns.duplicated(keep=False) & ~columns.isin([*map(table.find, named)])
    ]:
        cells = table.frame[column]
        if cells.dtype.kind != "O" or not any(_has_votes(x, column) for x in cells.iloc[:100]):
            continue
        votes = [list(_votes(_opened(x), column)) for x in cells]
        own = records_frame([vote for some in votes for vote in some])
        own = own.drop(columns="question") if own["question"].nunique() == 1 else own
        rows = table.frame.iloc[np.repeat(np.arange(len(votes)), list(map(len, votes)))]
        rows, origins = rows.drop(columns=column), {}
        if table.find("task") is None and (ids := table.find(*RECORD_IDS)) is not None:
            rows, origins = rows.rename(columns={ids: "task"}), {"task": repr(ids)}
        taken = {*OWN, *map(header_key, own)}
        rows = rows.rename(columns={x: f"task_{x}" for x in rows if header_key(x) in taken})
        frame = pd.concat([rows.reset_index(drop=True), own.reset_index(drop=True)], axis=1)
        frame = frame.set_axis(frame.index + 1)
        origins |= dict.fromkeys(own, f"within {column!r}")
        return replace(table, frame=frame, row_word="vote", parts=(), origins=origins)
    return table


def _has_votes(cell: Any, column: Any) -> bool:
    """Tell whether a cell holds votes. One object that names a user describes the task."""
    value = _opened(cell)
    if isinstance(value, dict) and any(header_key(name) in WORKERS for name in value):
        return False
    return isinstance(value, list | dict) and any(_votes(value, column))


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
            spent = {*WORKERS, *VALUES, "id", "task"}
            own = {x: y for x, y in value.items() if np.isscalar(y) and header_key(x) not in spent}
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
