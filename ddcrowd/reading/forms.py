"""The fields of a form: which are its questions, and what a cell of one answers."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.parsing import parse_json
from bayesconf._shared.files.storage import to_json
from bayesconf._shared.files.tables import Table, header_key, listing
from ddcrowd.reading.checks.labels import is_remark
from ddcrowd.reading.request import Request, Roles, in_use

#: What the platforms put before a field's name.
PREFIX = r"(?i)^(answer\.|output:|result\.)"
#: An item of a list as Python or NumPy prints it: quoted text, or a bare word or number.
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,\[\]()'"]+(?![^\s,\[\])])"""
#: A list of one answer, or of none, as Python prints it.
_PRINTED = r"\[(?:'([^']*)'|(True|False)|None|nan|<NA>)\]"


def field_name(column: Any) -> Any:
    """Return a column's name without the platform's prefix."""
    return re.sub(PREFIX, "", column) if isinstance(column, str) else column


def prefixed(table: Table, prefix: str) -> list[str]:
    """Return the columns whose names start so, in any letter case."""
    return [c for c in table.frame.columns if str(c).casefold().startswith(prefix.casefold())]


def find_field(table: Table, name: Any, role: str) -> Any:
    """Return the column that was named for a role, with or without the platform's prefix."""
    prefixes = ("result.", "data.", "", "Answer.", "OUTPUT:")
    column = table.find(*(f"{prefix}{name}" for prefix in prefixes))
    return table.require(name, f"Correct columns={{{role!r}: ...}}.") if column is None else column


def named_questions(table: Table, names: Any) -> list[Any]:
    """Return the columns of the questions, if the label was given as a list of them."""
    listed = isinstance(names, list | tuple)
    return [find_field(table, name, "label") for name in names] if listed else []


def with_questions(table: Table, roles: Roles, fields: Sequence[str], request: Request) -> Roles:
    """Add the label, or a list of all the questions if that was asked for, and any confidence."""
    fields = [x for x in fields if x not in in_use(roles)]
    rated = [x for x in fields if header_key(field_name(x)) == "confidence"]
    if rated and "confidence" not in request.columns and (len(fields) > 1 or "label" in roles):
        roles, fields = roles | {"confidence": rated[0]}, [x for x in fields if x != rated[0]]
    if "label" in roles:
        return roles
    asked = [x for x in fields if not is_remark(field_name(x), table.text(x))] or fields
    if request.every_question and asked:
        if empty := [x for x in fields if x not in asked and (table.text(x) == "").all()]:
            request.notes.append(unanswered_note(map(field_name, empty)))
        return roles | {"label": asked}
    # MTurk's templates keep their one question under "label".
    for found in (asked, [x for x in asked if x.casefold().endswith(".label")]):
        if len(found) == 1:
            if others := [x for x in asked if x != found[0]]:
                request.notes.append(f"The label is {found[0]!r}, and not {listing(others)}.")
            return roles | {"label": found[0]}
    raise which_label(table, asked)


def unanswered_note(questions: Iterable[Any]) -> str:
    """Say that these questions are not among the labels."""
    return f"Nobody answered the question {listing(questions)}, so it is left out."


def which_label(table: Table, candidates: Sequence[str]) -> ValueError:
    """Return the error that asks which column is the label."""
    found = f"could be any of {listing(candidates)}" if candidates else "was not found"
    return ValueError(
        f"The column of {table.name} that holds one class for each task {found}. Name it with "
        "columns={'label': ...}. For several questions, give a list there, and fit with "
        "by='question'; for check boxes, with multilabel=True."
    )


def stack_questions(table: Table, roles: Roles) -> tuple[Table, Roles]:
    """Turn a column for each question into a row for each, with the question's name beside it."""
    if "question" in roles:
        raise ValueError(
            f"{table.name} has its questions in the column {roles['question']!r}. Name one label "
            "column, or give columns={'question': None}."
        )
    count, rows = len(roles["label"]), np.arange(len(table.frame))
    stacked = replace(table, frame=table.frame.iloc[np.tile(rows, count)])
    names = pd.Series(map(field_name, roles["label"])).to_numpy()
    made = {"question": np.repeat(names, len(rows))}
    for role in ("label", "known_label", "suggestion"):
        if isinstance(roles.get(role), list):
            empty = np.full(len(rows), None)
            cells = [empty if x is None else table.frame[x].to_numpy(object) for x in roles[role]]
            made[role] = np.concatenate(cells)
    others = in_use({x: roles[x] for x in roles if x not in made})
    spent = [x for x in in_use(roles) if x is not None and x not in others]
    stacked = replace(stacked, frame=stacked.frame.drop(columns=spent))
    stacked, made_roles = with_roles(stacked, roles, **made)
    origins = {"(label)": listing(roles["label"]), "(question)": "the names of those"}
    return replace(stacked, origins={**stacked.origins, **origins}), made_roles


def with_roles(table: Table, roles: Roles, **made: Any) -> tuple[Table, Roles]:
    """Add a column for each of these roles."""
    table = table.assign({f"({role})": values for role, values in made.items()}, "the export")
    return table, roles | {role: f"({role})" for role in made}


def with_lists_as_text(table: Table, column: Any) -> Table:
    """Write as JSON the cells of a column that are lists, sets, arrays or mappings."""
    values = table.frame[column]
    if values.dtype != object or "mixed" not in pd.api.types.infer_dtype(values):
        return table
    cells = (sorted(x, key=str) if isinstance(x, set | frozenset) else x for x in values)
    spelled = [to_json(x) if pd.api.types.is_list_like(x) else x for x in cells]
    return table.assign({column: np.array(spelled, dtype=object)})


def with_plain_answers(table: Table, column: str, several: bool) -> Table:
    """Unwrap the answers in a column of lists, or of what a program wrote as JSON or as a list.

    Where there may be ``several``, the lists stay, as text.
    """
    values = table.frame[column]
    if isinstance(values.dtype, pd.CategoricalDtype) or values.dtype.kind in "biufmM":
        return table
    table = with_lists_as_text(table, column)
    if several:
        return table
    text = table.text(column)

    def unwrap(cell: str) -> str:
        if printed := re.fullmatch(_PRINTED, cell):
            return printed[1] or printed[2] or ""
        try:
            value = parse_json(cell) if cell.startswith(("[", "{")) else cell
        except json.JSONDecodeError:
            return cell
        if len(chosen := chosen_options(value)) > 1:
            raise ValueError(
                f"{table.locate(column, text == cell)}: several answers, where one class is "
                "needed. If a task may have several labels, give multilabel=True. If it is a class "
                "of its own, make the column categorical."
            )
        return str(chosen[0]) if chosen and pd.notna(chosen[0]) else ""

    plain = {cell: unwrap(cell) for cell in text.unique()}
    if all(cell == answer for cell, answer in plain.items()):
        return table
    return table.assign({column: text.map(plain).to_numpy()})


def chosen_options(value: Any) -> list[Any]:
    """Return the options that a nested answer chose. A path down a tree of options is one."""
    if isinstance(value, list):
        return [leaf for item in value for leaf in chosen_options(item)]
    if not isinstance(value, dict):
        return [value]
    if len(value) > 1 and all(isinstance(flag, bool) for flag in value.values()):
        return [option for option, chosen in value.items() if chosen]
    paths = value.get("taxonomy", value.get("choices"))
    if paths and isinstance(paths, list) and all(isinstance(path, list) for path in paths):
        ends = [x for x in paths if not any(y[: len(x)] == x != y for y in paths)]
        return [" > ".join(map(str, path)) for path in ends]
    return chosen_options(list(value.values()))


def list_items(cell: Any) -> list[Any]:
    """Return a cell's list, which a file holds as JSON or as Python prints it. A value is one."""
    if pd.api.types.is_list_like(cell):
        return list(cell)
    if not (isinstance(cell, str) and cell.startswith("[") and cell.endswith("]")):
        return [] if pd.isna(cell) or cell == "" else [cell]
    try:
        return parse_json(cell)
    except ValueError:
        if "[" in re.sub(_ITEM, "", cell[1:]):  # Each response is a list itself.
            return [list_items(inner) for inner in re.findall(r"\[[^\[\]]*\]", cell)]
        items = re.findall(_ITEM, cell)
        return [ast.literal_eval(x) if x[0] in "'\"" or x == "None" else x for x in items]
