"""Wide tables: a matrix of tasks and workers."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.qualtrics import find_respondents, previews
from bayesconf._shared.files.tables import NO_VALUE, Table, header_key, listing
from ddcrowd.reading.answers import is_coded
from ddcrowd.reading.checks.matrix import (
    are_alike,
    find_row_ids,
    find_summaries,
    find_survey_fields,
    is_matrix,
    refuse_abstentions,
    refuse_majority_as_worker,
    refuse_odd_tasks,
    refuse_tallies,
    refuse_truth_as_worker,
    refuse_turned_matrix,
    refuse_unnumbered_worker,
)
from ddcrowd.reading.request import Request, Roles

MOST_COUNTED = 5_000_000
_MELTED = {role: role for role in ("task", "worker", "label")}
#: What a column of counts is called, as `header_key` reduces it.
_COUNT = r"n|counts?|freq(uency)?|(n|num|number)(of)?(items|tasks|cases)"


def read_matrix(
    table: Table, roles: Roles, about: list[Any], request: Request
) -> tuple[Table, Roles] | None:
    """Return a matrix's filled cells, or None if the layout is open and this is no matrix.

    ``roles`` may say that a column holds the ids of the tasks, or of the workers. The columns
    ``about`` the tasks are no workers.
    """
    declared = request.layout != "auto"
    if table.frame.empty or table.frame.columns.has_duplicates:
        if declared and not table.frame.empty:
            raise ValueError(f"{table.name} has two columns of one name. Rename one of them.")
        return None
    unnamed = request.layout != "wide" and not {"task", "worker"} & {*roles, *request.columns}
    if unnamed and (respondents := find_respondents(table)) is not None:
        roles = roles | {"worker": respondents}
    by_worker = request.layout == "wide-by-worker" or (not declared and "worker" in roles)
    role = "worker" if by_worker else "task"
    ids = roles.get(role) if role in {*roles, *request.columns} else find_row_ids(table)
    count = next((x for x in table.frame if re.fullmatch(_COUNT, header_key(x))), None)
    repeated = ids is not None and not table.text(ids).is_unique
    if repeated and role in roles and not declared:
        return None
    if ids is not None and role not in roles and (repeated or count is not None):
        alike = are_alike(_answers(table, [x for x in table.frame if x != count]))
        if alike and (count is not None or ids == 1):  # Patterns, and no header, have no ids.
            ids = None
        elif repeated and not (declared or alike):
            return None
        elif repeated:
            raise ValueError(
                f"The first column of {table.name}, {ids!r}, repeats its values, so it cannot hold "
                f"the {role} ids. If every column holds answers, give columns={{{role!r}: None}}."
            )

    columns = [x for x in table.frame if x not in (ids, count, *about)]
    summaries = find_summaries(columns)
    columns = [x for x in columns if x not in summaries]
    if by_worker:
        if fields := find_survey_fields(columns):
            request.notes.append(f"{listing(fields, 20)} was left out, as describing the workers.")
        columns = [x for x in columns if x not in fields]
        refuse_odd_tasks(table, _answers(table, columns))
    answers = _answers(table, columns)
    filled = answers.notna()
    codes = request.codes(table, _MELTED).get("label", [])
    answers = answers.mask(answers.fillna("").apply(is_coded, args=(codes,)))
    if not declared:
        if not by_worker:
            refuse_tallies(table, answers)
        if not is_matrix(table, answers, by_worker):
            return None
    refuse_truth_as_worker(table, columns)
    if not declared and not by_worker:
        refuse_turned_matrix(table, ids, answers, "task" in roles)
        refuse_unnumbered_worker(table, answers.columns)
        refuse_majority_as_worker(table, answers)
    if request.missing is None:
        refuse_abstentions(table, answers, bool(filled.all(axis=None)))

    names = table.frame.index if ids is None else table.frame[ids]
    if ids is None and not table.typed:
        names = pd.RangeIndex(1, len(names) + 1)
    rows = np.arange(len(names))
    if count is not None:
        rows = np.repeat(rows, _counts(table, count, ids))
        names = pd.RangeIndex(1, len(rows) + 1)
    filled = filled.to_numpy()[rows]
    if ids is not None and (summing := find_summaries(table.text(ids))):
        summaries += summing
        filled[table.text(ids).isin(summing).to_numpy()] = False
    if summaries:
        request.notes.append(f"{listing(summaries)} was left out, as a summary of the answers.")
    row, column = np.nonzero(filled)
    labels = table.frame[columns].to_numpy(dtype=object)[rows[row], column]
    kinds = set(table.frame[columns].dtypes)
    if len(kinds) == 1 and isinstance(kind := kinds.pop(), pd.CategoricalDtype):
        labels = pd.Categorical(labels, dtype=kind)
    melted = {
        role: names.to_numpy()[row],
        "task" if by_worker else "worker": pd.Series(columns).to_numpy()[column],
        "label": labels,
    } | {x: table.frame[x].array[rows[row]] for x in about}
    roles = dict(_MELTED)
    if by_worker and (tests := previews(table).to_numpy()).any():
        melted["status"], roles["status"] = np.where(tests[rows[row]], "preview", ""), "status"
    origins = {
        role: "the rows" if ids is None else table.origin(ids),
        "task" if by_worker else "worker": "the header",
        "label": "the cells of a matrix",
    }
    frame = pd.DataFrame(melted, table.frame.index[rows[row]])
    return replace(table, frame=frame, origins=origins), roles


def _answers(table: Table, columns: list[Any]) -> pd.DataFrame:
    """Return these columns in lower case, and missing where there is no answer."""
    text = pd.DataFrame({x: table.text(x).str.casefold() for x in columns}, table.frame.index)
    return text.mask(text.isin(NO_VALUE))


def _counts(table: Table, column: Any, ids: Any) -> np.ndarray:
    """Return how many tasks had each row's pattern of answers."""
    counts = table.numbers(column, strict=False)
    whole = ((counts >= 0) & (counts % 1 == 0)).all() and counts.sum() <= MOST_COUNTED
    if ids is not None or not whole or table.frame.drop(columns=column).duplicated().any():
        raise ValueError(
            f"Column {column!r} of {table.name} looks like a count, and not a worker. Remove it; "
            "or if it counts the tasks with each row's answers, remove ids and repeated rows."
        )
    return counts.to_numpy(int)
