"""Comparisons of two items, where each pair is one task. `comparisons` reads them for a ranking."""

from typing import Any

from bayesconf._shared.files.tables import Table, listing
from ddcrowd.reading.checks.ids import find_pair
from ddcrowd.reading.request import Request


def with_joined_task(table: Table, request: Request) -> tuple[Table, dict[str, Any]]:
    """Join the columns that together name a task. A label that repeats one becomes its name."""
    columns = dict(request.columns)
    if not isinstance(columns.get("task"), list | tuple):
        return table, columns
    parts = [table.require(name, "Correct columns={'task': ...}.") for name in columns["task"]]
    first, *others = map(table.text, parts)
    joined, made = first.str.cat(others, sep=" | ") if others else first, {}
    label = table.find(columns.get("label", "label"))
    if label is not None and (pair := find_pair(table, table.frame.columns.difference(parts))):
        answers, (left, right) = table.text(label), map(table.text, pair)
        if ((answers == left) | (answers == right)).mean() > 0.5:
            made[label] = answers.mask(answers == left, pair[0]).mask(answers == right, pair[1])
    table = table.assign(made).assign({"(task)": joined}, listing(parts))
    return table, columns | {"task": "(task)"}
