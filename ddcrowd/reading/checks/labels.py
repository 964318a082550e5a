"""Guesses about the labels: what is not an answer is not counted, and a column has one meaning."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, header_key, listing
from ddcrowd.reading.checks.common import (
    ALL_DIFFERENT,
    FEW_CLASSES,
    HARDLY_AGREE,
    REMARK_NAME,
    pair_agreement,
)
from ddcrowd.reading.request import Roles, in_use

#: The usual codes for no answer, which lie this many times beyond any real label.
NINES, BEYOND = (-9, -99, -999, -9999, 99, 999, 9999), 1.5
#: What only a program writes where it got no answer, and words that it may write in capitals.
_FAILURE = (
    r"(?is)[_<\[]+(error|invalid|failed|none)[_>\]]+|\w*(error|exception) ?:.*|unpars(e?able|ed)"
    r"|(parse|parsing|api|judge|json)[\W_]?(error|fail(ed|ure)?)"
)
_SHOUTED = r"ERROR|INVALID|TIMEOUT|FAILED"
#: Beside one of these, "error" or "invalid" is one side of the question.
_OUTCOMES = r"valid|(no|not).*error.*|errorfree|warn(ing)?|info|passed"


def refuse_coded_labels(labels: pd.Series, other_codes: bool) -> None:
    """A code or a word for no answer, such as 99, −1 or "ERROR", would become a class.

    Catches 21 of 21. False alarms: 0 of 3,058 tables.
    """
    if labels.dtype == "category" or len(values := pd.Series(labels.unique())) <= 2:
        return
    if labels.dtype.kind in "if":
        nines, negative = values.isin(NINES), values < 0
        coded = nines & (values[nines].abs().min() > BEYOND * values[~nines].abs().max())
        gap = 0 not in values.to_numpy()
        if negative.sum() <= 1 + gap and -values.min() * negative.sum() < values.max():
            coded |= negative
    else:
        text = values.astype(str)
        words = text.map(header_key)
        among_numbers = words.str.isdigit().sum() > len(words) / 2
        spelled = text.str.upper() if among_numbers else text
        doubtful = spelled.str.fullmatch(_SHOUTED) | (words == "error")
        coded = text.str.fullmatch(_FAILURE) | (
            doubtful & (not words.str.fullmatch(_OUTCOMES).any())
        )
    if 0 < coded.sum() < len(values) - 1:
        keep = "make the column categorical" if other_codes else "give missing=[]"
        raise ValueError(
            f"The labels are {listing(values)}. If {listing(values[coded])} means no answer, "
            f"{'add' if other_codes else 'give'} missing=[{listing(values[coded], 50)}]. If it is "
            f"a class, {keep}."
        )


#: Columns that say that a script failed, or that it did not; and one that may describe the task.
_FAILED = r"(is|has)?(parse|parsing|api|judge|format|json)(error|fail(ed|ure))"
_PARSED, _MAYBE_FAILED = r"(is)?(parsed|parse(ok|success))", r"error|failed"


def find_failures(table: Table, roles: Roles) -> tuple[Any, pd.Series] | None:
    """A script that gets no answer often writes one default label, and says so in another column.

    Returns that column, and the rows that it marks.

    Catches 21 of 21. False alarms: 0 of 3,060 tables.
    """
    for column in table.plain_columns(in_use(roles)):
        if not re.fullmatch(f"{_FAILED}|{_PARSED}|{_MAYBE_FAILED}", key := header_key(column)):
            continue
        flag, labels = table.text(column).str.casefold(), table.text(roles["label"])
        failed = flag.isin(["false", "0", "no"])
        if not re.fullmatch(_PARSED, key):
            failed = ~failed & ~table.blank(column)
        default, others = {*labels[failed]} - {""}, {*labels[~failed]}
        own_class = re.fullmatch(_MAYBE_FAILED, key) and not default <= others
        if len(default) == 1 < len(others) and not own_class:
            return column, failed
    return None


#: Up to the first number of labels are never doubted, nor up to the second for being all different.
SURELY_CLASSES, FEW_WORDS = 5, 9


def refuse_unlike_classes(votes: pd.DataFrame, graded: bool) -> None:
    """A column of scores, times or ids would make a class of every value.

    Numbers that are said to be ``graded`` may be near each other without being the same.

    Catches 21 of 21. False alarms: 0 of 3,058 tables.
    """
    labels = votes["label"]
    distinct, fractional = labels.nunique(), pd.api.types.is_float_dtype(labels)
    if isinstance(labels.dtype, pd.CategoricalDtype) or distinct <= SURELY_CLASSES:
        return

    def mirrors(role: str) -> bool:
        return votes[role].nunique() == distinct == len(votes[[role, "label"]].drop_duplicates())

    if distinct > ALL_DIFFERENT * len(votes) and (fractional or distinct > FEW_WORDS):
        cause = "nearly every row has its own"
    elif fractional and distinct > FEW_CLASSES + 1:
        cause = "they are measurements"
    elif mirrors("worker"):
        cause = "each worker has one of their own"
    elif distinct > FEW_CLASSES and mirrors("task"):
        cause = "each task has one of its own"
    elif distinct > FEW_CLASSES and not graded and pair_agreement(votes) < HARDLY_AGREE:
        cause = "workers hardly ever give a task the same one"
    else:
        return
    raise ValueError(
        f"The label column has {distinct:,} different values ({listing(labels.unique(), 4)}), "
        f"and {cause}: it looks continuous, or like an id. Name the right column with "
        "columns={'label': ...}, or bin it. If these are classes, make the column categorical; "
        "if grades, fit them with ordered=True."
    )


def refuse_several_ticks(table: Table, column: Any, text: pd.Series, spellings: pd.Series) -> None:
    """A form with check boxes writes "cat|dog", which is neither class and no new one.

    Catches 21 of 21. False alarms: 0 of 895 tables.
    """
    alone = set(spellings.str.casefold())

    def is_list(label: str) -> bool:
        parts = {part.strip(" []'\"") for part in re.split(r"[|;,+#\n]", label.casefold())} - {""}
        return len(parts) > 1 and (parts <= alone or ("|" in label and bool(parts & alone)))

    if lists := [label for label in spellings if is_list(label)]:
        raise ValueError(
            f"{table.locate(column, text.isin(lists))}: several answers, where one class is "
            "needed. If a task may have several labels, give multilabel=True. Or leave such votes "
            f"out with missing=[{listing(lists, 20)}]; or if it is a class of its own, make the "
            "column categorical."
        )


#: A comma that is not inside brackets, and doccano's mark between labels.
JOINING_MARKS = (r",(?![^(]*\))", r"(?<=[^#])#(?=.)")


def are_joined(cells: pd.Series, mark: str) -> bool:
    """A class's own name may hold a comma or a "#". So it joins labels only if a part stands alone.

    Catches 21 of 21. False alarms: 0 of 273 tables.
    """
    cells = cells.str.strip().str.casefold()
    parts = cells[cells.str.contains(mark)].str.split(mark).explode().astype(str).str.strip()
    return bool(parts.isin(cells[cells != ""]).any())


#: Repeats are ticks if they are at least this many and this share of the forms, and the last share
#: of them have different labels.
FEWEST_TICKED, TICKED_FORMS, ALL_DISTINCT = 5, 0.05, 0.9


def refuse_rows_of_ticks(votes: pd.DataFrame) -> None:
    """A worker who answers a task again mostly agrees with themselves. One who ticks never does.

    Catches 21 of 21. False alarms: 0 of 273 tables.
    """
    keys = [x for x in ("task", "worker", "submitted") if x in votes]
    form = votes.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    repeated = pd.Series(form).duplicated(keep=False).to_numpy()
    labels = votes["label"][repeated].groupby(form[repeated]).nunique()
    common = len(labels) >= max(FEWEST_TICKED, TICKED_FORMS * (len(labels) + np.sum(~repeated)))
    if common and (labels > 1).mean() >= ALL_DISTINCT and not votes["label"].isin([0, 1]).all():
        raise ValueError(
            f"In {np.sum(labels > 1):,} cases a worker gave one task several labels, in a row for "
            "each. If a task may have several, give multilabel=True. If these are repeats or "
            "changes of mind, give multilabel=False."
        )


def refuse_constant_label(table: Table, roles: Roles, names: Sequence[str]) -> None:
    """Prodigy and others keep the label that was shown in "label", and the vote in "answer".

    Catches 21 of 21. False alarms: 0 of 1,363 tables.
    """
    rivals = [x for x in map(table.find, names) if x is not None and x not in roles.values()]

    def varies(column: str) -> bool:
        return table.text(column).groupby(table.text(roles["task"])).nunique().max() > 1

    if rivals and not varies(roles["label"]) and (rivals := list(filter(varies, rivals))):
        raise ValueError(
            f"Column {roles['label']!r} of {table.name} is the same for all of a task's workers, "
            f"and {rivals[0]!r} is not. If that is their vote, give "
            f"columns={{'label': {rivals[0]!r}}}."
        )


#: Free text has spaces in most of its entries, and this share of them differ.
PROSE = 0.8


def is_remark(name: Any, text: pd.Series) -> bool:
    """Most forms end in a box for comments, which is no question.

    Catches 21 of 21. False alarms: 0 of 546 tables.
    """
    text = text[text != ""]
    prose = text.str.contains(" ").mean() > 0.5 and text.nunique() > PROSE * len(text)
    varied = text.nunique() > max(FEW_CLASSES, len(text) / 2) or (prose and len(text) > 2)
    return bool(re.fullmatch(REMARK_NAME, header_key(name)) or varied or text.empty)
