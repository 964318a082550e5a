"""Guesses about a table with a row for each vote: an id names one thing."""

import re
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, header_key
from ddcrowd.reading.checks.common import AGREED, FEW_CLASSES, REMARK_NAME, WORKER_NAME, pair_kappa
from ddcrowd.reading.request import Roles, in_use

_QUESTION = r"question|criteri|aspect|dimension|attribute|facet|field|property|metric"
_SYSTEM = r"(model|system|candidate|generator|variant|checkpoint)(id|name)?|epoch"
_CONTENT = (
    r"(text|doc|document|prompt|input|content|sentence|passage|query|instruction|problem|image|url)"
    r"(id|text|hash|url)?"
)


def names_tasks(ids: pd.Series, worker: pd.Series) -> bool:
    """A column "id" may only number the rows, but one that several workers share is the task's.

    Catches 21 of 21. False alarms: 1 of 273 tables.
    """
    return bool(worker.nunique() == 1 or worker.groupby(ids).nunique().max() > 1)


#: Repeats are by design if they are this share of the rows. A column parts them if it leaves the
#: second share. They are unrelated under this kappa, measured on this many rows.
REPEATED, STILL_REPEATED, UNRELATED, FEWEST_ROWS = 0.25, 0.05, 0.1, 100


def refuse_unnamed_questions(table: Table, roles: Roles, task: list[Any]) -> None:
    """Answers about different things, or to different questions, would be pooled as repeats.

    ``task`` lists the columns that name the task so far.

    Catches 19 of 21. False alarms: 0 of 1,090 tables.
    """
    frame = table.frame.loc[:, ~table.frame.columns.duplicated(keep=False)]
    if not (others := [x for x in frame if x not in roles.values()]):
        return
    pair = frame.groupby([table.text(roles["task"]), table.text(roles["worker"])]).ngroup()
    if not pair.duplicated().mean() > REPEATED:
        return
    unrelated = (
        len(pair) >= FEWEST_ROWS and pair_kappa(pair, table.text(roles["label"])) < UNRELATED
    )
    for column in others:
        text = frame[column].astype(str)
        parted = pd.concat([pair, text], axis=1).duplicated().mean() < STILL_REPEATED
        few, key = text.nunique() <= FEW_CLASSES, header_key(column)
        thing = re.fullmatch(f"{_SYSTEM}|{_CONTENT}", key)
        if parted and (thing or (few and (unrelated or re.search(_QUESTION, key)))):
            remedies = [
                f"If each is another thing to judge, give columns={ {'task': [*task, column]} }.",
                f"If they are questions, give columns={ {'question': column} } and fit with "
                "by='question'.",
            ]
            raise ValueError(
                f"The workers of {table.name} label a task once for each value of {column!r}. "
                f"{' '.join(remedies if thing else remedies[::-1])} If they are repeats, give "
                "columns={'question': None}."
            )


def refuse_shared_ids(table: Table, task: list[Any]) -> None:
    """Files that each number their tasks from 0 give one id to several things.

    The table has a column for each role and for each that may be about the tasks.

    Catches 20 of 21. False alarms: 0 of 3,059 tables.
    """
    for column in (x for x in table.frame if x.startswith("about ")):
        key = header_key(name := column.removeprefix("about "))
        named = re.fullmatch(_CONTENT, key)
        if not (named or table.parts) or re.fullmatch(REMARK_NAME, key):
            continue
        text = table.text(column).str.replace(r"^(https?://[^?]*)\?.*", r"\1", regex=True)
        rows = pd.DataFrame({"task": table.text("task"), "text": text})[text != ""]
        own = rows.groupby("task")["text"].agg(["size", "nunique"]).query("size > 1")
        # A worker's own text differs on every row of one file, and a template is on many tasks.
        shared = bool(table.parts) or rows.duplicated().mean() > REPEATED
        if not (shared and (own["nunique"] > 1).mean() > 0.5 and text.nunique() > len(own)):
            continue
        # A prompt may be each judge's wording of one task, and other text their comment on it.
        prose = named or rows["text"].str.contains(" ").mean() > 0.5
        unrelated = pair_kappa(table.text("task"), table.text("label")) < AGREED
        if prose and (unrelated or (named and "prompt" not in key)):
            raise ValueError(
                f"Most task ids of {table.name} have more than one {name!r}. If those are "
                f"different tasks, give columns={ {'task': [*task, name]} }. If not, give "
                "columns={'about': []}."
            )


#: A form has at most one question for this many tasks, though always between these numbers.
TASKS_A_QUESTION, FORM_LENGTH = 4, (5, 50)


def is_task_wording(task: pd.Series, question: pd.Series) -> bool:
    """A column "question" often holds each task's own text, and is then no field of a form.

    Catches 21 of 21. False alarms: 0 of 273 tables.
    """
    pairs = pd.DataFrame({"task": task.array, "question": question.array}).drop_duplicates()
    count = pairs["question"].nunique()
    sentences = count == len(pairs) > 1 and pairs["question"].str.contains(" ").all()
    many = count > np.clip(len(pairs) / TASKS_A_QUESTION, *FORM_LENGTH)
    return bool((pairs["task"].is_unique and (sentences or many)) or (question == "").all())


#: How the names of a pair's two columns end, as `header_key` reduces them.
_SIDES = (("left", "right"), ("first", "second"), ("a", "b"), ("1", "2"))
_VERDICT = r"winner|won|preferred|preference|better|best|chosen|selected"


def refuse_pairs(table: Table, roles: Roles) -> None:
    """Comparisons of items are for `fit_pairs`, and votes on different pairs must not share a task.

    Catches 20 of 21. False alarms: 0 of 2,730 tables.
    """
    verdicts = (x for x in table.frame if re.fullmatch(_VERDICT, header_key(x)))
    label = roles.get("label", next(verdicts, None))
    if label is None or (pair := find_pair(table, in_use(roles))) is None:
        return
    task = [*(x for x in table.frame if re.fullmatch(_CONTENT, header_key(x))), *pair]
    if "task" in roles:
        if not _differ_within_tasks(table, roles["task"], label, pair):
            return
        task = list(dict.fromkeys([roles["task"], *task]))
    otherwise = f" If not, give columns={ {'task': roles['task']} }." if "task" in roles else ""
    raise ValueError(
        f"{table.name} compares pairs of items. To rank them, call fit_pairs. To find which of "
        f"each pair is preferred, read the pair as one task, with columns="
        f"{ {'task': task, 'label': label} }.{otherwise}"
    )


def _differ_within_tasks(table: Table, task: Any, label: Any, pair: list[Any]) -> bool:
    """Tell whether the label picks from a pair of items, and one task's votes saw other pairs."""
    answers, (left, right) = table.text(label), map(table.text, pair)
    sides = {*map(header_key, pair), *(side for both in _SIDES for side in both)}
    if ((answers == left) | (answers == right)).mean() > 0.5:
        if answers.nunique() <= 2:  # The label is a class, which each column may hold too.
            return False
        left, right = left.where(left < right, right), right.where(left < right, left)
    elif answers.map(header_key).isin(sides).mean() <= 0.5 or not _share_items(left, right):
        return False
    return bool((left + "\0" + right).groupby(table.text(task)).nunique().median() > 1)


def _share_items(left: pd.Series, right: pd.Series) -> bool:
    """Tell two columns of names from two of measurements or remarks."""
    return bool(left.isin(right[right != ""]).any() and pd.to_numeric(left, "coerce").isna().any())


def find_pair(table: Table, used: Any) -> list[Any] | None:
    """Exports name the two items alike, as in "model_a" and "model_b", with no third like them.

    Catches 21 of 21. False alarms: 0 of 1,638 tables.
    """
    keys = {header_key(column): column for column in table.frame if column not in list(used)}
    for key, (one, other) in product(keys, _SIDES):
        stem = key.removesuffix(one)
        two = key.endswith(one) and stem + other in keys and not {stem + "c", stem + "3"} & {*keys}
        if two and not re.fullmatch(WORKER_NAME, key):
            return [keys[key], keys[stem + other]]
    return None


def refuse_unnamed_task_ids(frame: pd.DataFrame, what: str) -> None:
    """With ids in a column such as "doc_id", the rows would be matched to tasks by position.

    Catches 21 of 21. False alarms: 0 of 273 tables.
    """
    for name, values in frame.items():
        if re.search(r"(?:[\W_](?i:id)|[a-z]I[dD])$", str(name)) and values.is_unique:
            raise ValueError(
                f"Column {name!r} of {what} looks like the task ids. If so, make it the index; if "
                "not, leave it out."
            )
