"""Argilla's flat export: a row for each record, with lists of its responses, users and statuses."""

from dataclasses import replace
from typing import Any

import pandas as pd

from bayesconf._shared.files.tables import Table, as_list, listing
from ddcrowd.reading.forms import list_items, which_label
from ddcrowd.reading.platforms.export import Platform
from ddcrowd.reading.request import Request, Roles

#: What each role's column is called, after the question's name.
_PARTS = {
    "label": (".responses",),
    "worker": (".responses.users", ".users"),
    "status": (".responses.status", ".status"),
}


def _questions(table: Table) -> dict[str, dict[str, Any]]:
    """Return by question the column for each role, where there are responses and their users."""
    names = [
        str(x).removesuffix(".responses") for x in table.frame if str(x).endswith(".responses")
    ]
    found = {
        name: {role: table.find(*(name + x for x in ends)) for role, ends in _PARTS.items()}
        for name in names
    }
    return {name: columns for name, columns in found.items() if columns["worker"] is not None}


def _flatten(table: Table, request: Request) -> tuple[Table, dict[str, Any]]:
    """Return a row for each response, and the columns that the user named besides its three."""
    questions, columns = _questions(table), dict(request.columns)
    own = {column for parts in questions.values() for column in parts.values()}
    asked = [str(x).removesuffix(".responses") for x in as_list(columns.pop("label", []))]
    if set(asked) - set(questions) or not (asked or request.every_question or len(questions) == 1):
        raise which_label(table, list(questions))
    rows = []
    for name in asked or questions:
        parts = {role: x for role, x in questions[name].items() if x is not None}
        lists = pd.DataFrame(
            {f"({role})": table.frame[x].map(list_items) for role, x in parts.items()}
        )
        if (uneven := lists.map(len).nunique(axis=1) > 1).any():
            raise ValueError(
                f"{table.locate(parts['label'], uneven)}, and {listing(parts.values())} differ in "
                "length there. Export the dataset again."
            )
        shown = table.frame.get(f"{name}.suggestion")
        made = {"(question)": name} if len(asked or questions) > 1 else {}
        made |= {} if shown is None else {"suggestion": shown}
        spread = table.frame.join(lists).assign(**made)
        rows.append(spread[lists["(label)"].map(len) > 0].explode(list(lists)))
    named = {role: x for role, x in columns.items() if x is None or table.find(x) not in own}
    return replace(table, frame=pd.concat(rows)), named


def _complete(table: Table, roles: Roles, request: Request) -> tuple[Table, Roles]:
    made = ("label", "worker", "status", "question")
    return table, {x: f"({x})" for x in made if f"({x})" in table.frame} | roles


ARGILLA = Platform(
    "argilla",
    lambda table: bool(_questions(table)),
    {"task": "id"},
    r"_.*|.*\.(responses|users|status|suggestion)(\..*)?|status|(inserted|updated)_at",
    _complete,
    _flatten,
)
