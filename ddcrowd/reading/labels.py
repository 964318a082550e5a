"""`read_labels`: one long table of votes, from any of the layouts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.durations import refuse_running_clock
from bayesconf._shared.files.sources import is_several, own_names, read_tables
from bayesconf._shared.files.tables import Missing, Source, Table, as_list, header_key, join
from bayesconf._shared.interface.waiting import progress
from bayesconf._shared.interface.warning import warn
from ddcrowd.reading.about import MARK, about_cells, read_about
from ddcrowd.reading.answers import is_coded, read_answers, read_confidence
from ddcrowd.reading.checks.ids import is_task_wording, refuse_shared_ids
from ddcrowd.reading.checks.labels import refuse_coded_labels, refuse_unlike_classes
from ddcrowd.reading.forms import unanswered_note
from ddcrowd.reading.label_table import LabelTable
from ddcrowd.reading.layouts import HEADERS, RESERVED, find_votes, has_roles, lacking
from ddcrowd.reading.nested import unnested
from ddcrowd.reading.non_votes import keep_rows, with_gold_on_every_vote, without_non_votes
from ddcrowd.reading.platforms.doccano import without_unseen
from ddcrowd.reading.request import Request, Roles
from ddcrowd.reading.ticks import stack_ticks
from ddcrowd.reading.times import TIME_UNITS, in_one_unit, read_seconds
from ddcrowd.reading.workflow import read_cells, read_workflow


def read_labels(
    source: Source,
    *,
    columns: Mapping[str, Any] | None = None,
    layout: str = "auto",
    missing: Missing = None,
    time_unit: str | None = None,
    case_sensitive: bool = False,
    multilabel: bool = False,
    encoding: str | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> pd.DataFrame:
    """Read crowd labels into a long table.

    Parameters
    ----------
    source : DataFrame, path or list
        A CSV, TSV, Excel, Parquet or JSON file, or a folder, a pattern or a list of them. Among
        several, a file without a worker is named after itself. A DataFrame is never changed.
    columns : mapping, optional
        Your table's name for any of ``task``, ``worker``, ``label``, ``rt``, ``confidence``,
        ``question``, ``known_label``, ``suggestion``, ``queue``, ``submitted``, ``status`` and
        ``annotation`` (an id that marks a row exported twice), or None if no column plays that
        role. ``label`` may list a column for each of several questions, and ``suggestion`` then
        lists a column or None for each. ``task`` may list the columns that together name it.
        ``about`` lists the tasks' own columns, if they are not to be found or the table is a
        matrix.
    layout : str
        "long", "wide", "wide-by-worker", "mturk", "label-studio", "toloka", "prodigy" or
        "argilla". By default it is told from the header.
    missing : list or mapping, optional
        Labels that mean no answer, or codes for each column, as in ``{"confidence": [-1]}``.
    time_unit : {"s", "ms", "mixed"}, optional
        By default seconds, unless the column's name ends in "ms". With "mixed", the workers who
        seem a thousand times slower than the rest were timed in milliseconds.
    case_sensitive : bool
        Keep labels apart that differ only in letter case.
    multilabel : bool
        A task may have several labels: as lists, as joined text such as ``cat|dog``, as a yes-or-no
        column for each class, or in a row for each tick. The result then has a row for each worker,
        task and class, with the class as ``question`` and a ``label`` of True or False.
    encoding, sheet, separator, decimal, header : optional
        For a file that is not UTF-8, or is ambiguous. The error says when one is needed.

    Returns
    -------
    DataFrame
        Columns task, worker and label; then, where there are any, rt in seconds, confidence,
        question, and the known_label of control tasks, which a fit takes as gold; the suggestion
        that the worker was shown, coded as the label is, or None; the id of the task's queue, or
        None; and when the vote was submitted, in UTC without a zone, or as the table's own
        numbers. Last come the tasks' own columns, which are those that never differ within a task.
        A warning counts the rows that are not votes, and says what else was changed or could not be
        used.

    Examples
    --------
    >>> wide = pd.DataFrame({"task": ["a", "b"], "ann": ["cat", "dog"], "bo": ["cat", None]})
    >>> read_labels(wide).shape
    (3, 3)
    """
    with progress("Reading the labels"):
        votes = read_votes(**locals())
    if votes.account:
        warn(" ".join(votes.account))
    return votes.table


def read_votes(
    source: Source | LabelTable,
    *,
    columns: Mapping[str, Any] | None = None,
    layout: str = "auto",
    missing: Missing = None,
    time_unit: str | None = None,
    case_sensitive: bool = False,
    multilabel: bool = False,
    every_question: bool = False,
    graded: bool = False,
    ticks: Sequence[Any] = (),
    **options: Any,
) -> LabelTable:
    """Do the work of `read_labels`. With ``every_question``, a form's questions are all read.

    With ``graded``, numbers are known to be grades, so workers need not give the very same ones.
    ``ticks`` are the classes of a fit with several labels a task.
    """
    if isinstance(source, LabelTable):
        return source
    if time_unit not in (None, *TIME_UNITS):
        raise ValueError(f"time_unit={time_unit!r} must be 's' or 'ms', or else 'mixed'.")
    request = Request(layout, columns or {}, missing, every_question, multilabel)
    notes, left_out = request.notes, dict[str, int]()
    tables = _open(source, request, options)
    if _is_alone(request) and all(x.find("worker") is not None for x in tables):
        request = replace(request, columns={**request.columns, "worker": "worker"})
    parts = [find_votes(table, request) for table in tables]
    table = join([_by_role(*part, request, time_unit) for part in parts])
    table = _without_task_text(table, request)
    if "about" not in request.columns and "question" not in table.frame:
        refuse_shared_ids(table, as_list(request.columns.get("task", parts[0][1]["task"])))
    asked = table.text("question").unique() if "question" in table.frame else []
    everyone = table
    table = without_non_votes(table, left_out, multilabel)
    if multilabel:  # A task that nobody has reached has a row, but no worker.
        unreached = (table.text("worker") == "") & (table.text("label") == "")
        table = keep_rows(table, ~unreached, "no label", left_out)
        table = stack_ticks(table, case_sensitive, notes, ticks)
    if "known_label" in table.frame:
        table = with_gold_on_every_vote(table, left_out, notes)
    answers = _read_each_question(table, "label", case_sensitive, notes)
    unanswered = _empty_rows(table, answers.isna().to_numpy(), request)
    table = keep_rows(table, answers.notna(), "no label", left_out)
    if table.frame.empty:
        reasons = "".join(f"; {count} left out as {why}" for why, count in left_out.items())
        raise ValueError(f"{table.name} has no labels{reasons}. Check the file and its columns.")

    if len(asked) and (empty := sorted({*asked} - {"", *table.text("question").unique()})):
        notes.append(unanswered_note(empty))
    votes = pd.DataFrame({role: table.ids(role).array for role in ("task", "worker")})
    votes["label"] = answers.dropna().infer_objects().array
    if "rt" in table.frame:
        votes["rt"] = in_one_unit(table.frame["rt"].to_numpy(float), votes["worker"], time_unit)
    if "confidence" in table.frame:
        ratings = read_confidence(table, "confidence" in request.columns, notes)
        votes = votes if ratings is None else votes.assign(confidence=ratings.array)
    if "question" in table.frame:
        votes["question"] = table.ids("question").array
    if "known_label" in table.frame and (table.text("known_label") != "").any():
        known = _read_each_question(table, "known_label", case_sensitive, [])
        votes["known_label"] = pd.Series(
            known.astype(object).where(known.notna(), None).to_numpy(), dtype=object
        )
    votes = read_workflow(table, votes, case_sensitive, request)
    about = read_about(table, votes["task"], RESERVED, request)
    votes = pd.concat([votes, pd.DataFrame(about)], axis=1) if about else votes
    absent = {*everyone.text("worker")} - {"", *table.text("worker")} if left_out else ()
    found = {role: [x.origin(roles[role]) for x, roles in parts if role in roles] for role in votes}
    origins = {role: " or ".join(dict.fromkeys(x)) for role, x in found.items() if x}
    notes = list(dict.fromkeys(notes))
    read = LabelTable(
        votes, left_out, notes, tuple(sorted(absent)), tuple(about), unanswered, origins
    )
    for one in read.by_question().values() if "question" in votes and not multilabel else [read]:
        if missing is None or as_list(missing):
            refuse_coded_labels(one.table["label"], missing is not None)
        refuse_unlike_classes(one.table, graded)
    return read


def _empty_rows(table: Table, empty: np.ndarray, request: Request) -> pd.DataFrame | None:
    """Return `LabelTable.empty`. Ids and the tasks' columns are typed along with the votes'."""
    if not empty.any():
        return None
    roles = [x for x in ("task", "worker", "question") if x in table.frame]
    named = np.all([table.text(x) != "" for x in roles], axis=0)
    if not (empty & named).any():
        return None
    table = table.rows(named)
    rows = pd.DataFrame({role: table.ids(role).array for role in roles})
    about = read_about(table, rows["task"], RESERVED, replace(request, notes=[]))
    if "queue" in table.frame:
        about["queue"] = Table(table.frame[["queue"]].reset_index(drop=True)).whole_or_text("queue")
    return rows.assign(**about)[empty[named]]


def _open(source: Source, request: Request, options: Mapping[str, Any]) -> list[Table]:
    """Open the tables, and join those that have the same header."""
    named = [name for names in request.columns.values() for name in as_list(names) if name]
    tables = read_tables(source, [*HEADERS, *named], **options)
    alike: dict[frozenset[str], list[Table]] = {}
    for place, table in enumerate(tables):
        if not has_roles(table, request, is_several(source)):
            table = unnested(table, named)
        role = lacking(table, request) if is_several(source) or _is_alone(request) else None
        if role is not None and is_several(source) and table.path:
            table = table.assign({role: own_names(tables)[place]}, "the files' names")
            table = without_unseen(table, request) if role == "worker" else table
        elif role == "worker" and _is_alone(request):
            table = table.assign(
                {"worker": table.path.stem if table.path else place + 1}, "no column"
            )
        alike.setdefault(frozenset(map(header_key, table.frame)), []).append(table)
    return [join(same) for same in alike.values()]


def _is_alone(request: Request) -> bool:
    """Tell whether the user has said that a table is one worker's."""
    return request.columns.get("worker", "") is None


def _by_role(table: Table, roles: Roles, request: Request, time_unit: str | None) -> Table:
    """Return a column for each role, under its name, with codes for no answer emptied."""
    cells = {role: table.frame[column] for role, column in roles.items()}
    no_answer = request.codes(table, roles)
    for role, codes in no_answer.items():
        coded = is_coded(table.text(roles[role]), codes).to_numpy()
        if isinstance(cells[role].dtype, pd.CategoricalDtype):
            cells[role] = cells[role].cat.remove_categories(cells[role][coded].unique().dropna())
        elif coded.any():
            cells[role] = cells[role].astype(object).mask(coded, None)
        if role == "label" and request.multilabel:  # There an empty label is an answer.
            status = cells.get("status", pd.Series("", table.frame.index))
            cells["status"] = status.astype(object).mask(coded, "skipped")
    cells = read_cells(table, roles, cells, no_answer.get("label", []), request)
    if "rt" in roles:
        timed = table.assign({roles["rt"]: cells["rt"].array})
        cells["rt"] = read_seconds(timed, roles["rt"], time_unit, request.notes)
        if time_unit is None:
            refuse_running_clock(roles["rt"], cells["rt"], pd.factorize(cells["worker"])[0])
    if (updated := table.find("updated_at")) is not None:
        cells["updated"] = table.frame[updated]
    cells |= about_cells(table, roles, request)
    frame = pd.DataFrame({role: x.array for role, x in cells.items()}, index=table.frame.index)
    return replace(table, frame=frame)


def _without_task_text(table: Table, request: Request) -> Table:
    """Take a column 'question' for the wording of each task, if it is no field of a form."""
    if "question" not in table.frame or "question" in request.columns:
        return table
    if is_task_wording(table.text("task"), table.text("question")):
        return replace(table, frame=table.frame.rename(columns={"question": f"{MARK}question"}))
    return table


def _read_each_question(
    table: Table, column: str, case_sensitive: bool, notes: list[str]
) -> pd.Series:
    """Read the labels of each question apart, so that one's words do not make text of numbers."""
    categorical = isinstance(table.frame[column].dtype, pd.CategoricalDtype)
    if (
        "question" not in table.frame
        or categorical
        or table.frame[column].dtype == bool
        or table.frame.empty
    ):
        return read_answers(table, column, case_sensitive, notes)
    question = table.text("question").to_numpy()
    answers = np.empty(len(question), dtype=object)
    for one in pd.unique(question):
        own = read_answers(table.rows(question == one), column, case_sensitive, notes)
        answers[question == one] = own.astype(object)
    labels = pd.Series(answers, table.frame.index, dtype=object)
    return labels.astype("category") if case_sensitive else labels
