"""Guesses about the tasks' own columns, and about their gold."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.special import bdtr

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import header_key, listing
from ddcrowd.reading.checks.common import REMARK_NAME

#: A task's column may have slips: in this share of the tasks where chance would give it two values.
SLIPS = 0.1


def is_about_tasks(name: str, code: np.ndarray, first: np.ndarray) -> bool:
    """A column that hardly differs within tasks describes them, unless it is one worker's remark.

    ``code`` numbers each row's value, and ``first`` is its task's first row with one; both are -1
    for none.

    Catches 21 of 21. False alarms: 44 of 1,294 tables.
    """
    given, gaps = code >= 0, (code < 0) & (first >= 0)
    if not given.any() or (gaps.any() and re.fullmatch(REMARK_NAME, header_key(name))):
        return False
    later = given & (first != np.arange(code.size))
    chance = 1 - np.bincount(code[given]).max() / given.sum()
    torn, tasks = (np.unique(first[x]).size for x in (later & (code != code[first]), later))
    return bool(torn <= SLIPS * chance * tasks)


#: The usual names of a column of prompts. With fewer values than this it holds variants of the
#: wording, and no sample.
_PROMPTS = (
    r"(task)?(prompt|question|query|instruction|input|problem|doc|document|article|passage"
    r"|conversation|dialogue|thread|scenario|case|testcase)(id|idx|index|number|text)?"
)
FEWEST_NAMED_PROMPTS = 6
#: A column of any other name has this many values, and this share of some group's tasks have a
#: partner in it.
FEWEST_PROMPTS, PARTNERED = 20, 0.5
#: This share of a group's prompts have its usual number of answers. Or else, this share of all the
#: prompts have several, and there are this many times as many prompts as answers to each.
EQUALLY_OFTEN, MANY_SMALL = 0.9, 10


def holds_prompts(name: Hashable, value: np.ndarray, group: np.ndarray) -> int:
    """Several tasks often answer each prompt, which a column then names.

    Returns how likely it is to be that column, from 0 to 5. Both arrays number the tasks' values,
    with -1 for none. A topic differs from a prompt in that it has many tasks, and a measurement in
    that it has rare values.

    Catches 21 of 21. False alarms: 8 of 277 tables.
    """
    value, within = value[value >= 0], group[value >= 0]
    sizes = np.bincount(value)
    if sizes.size < FEWEST_NAMED_PROMPTS or sizes.max() == 1:
        return 0
    cells, answers = np.unique(within * np.int64(sizes.size) + value, return_counts=True)
    if cells.size == np.unique(within).size:  # It names the groups themselves.
        return 0
    if re.fullmatch(_PROMPTS, key := header_key(name)):
        return 1 + ("prompt" in key) + 3 * (sizes.size >= FEWEST_PROMPTS)
    shared = sizes[cells % sizes.size] > 1
    counts = pd.Series(answers[shared]).groupby(cells[shared] // sizes.size).value_counts()
    even = counts.groupby(level=0).max().sum() >= EQUALLY_OFTEN * shared.sum()
    small = np.mean(sizes > 1) >= EQUALLY_OFTEN and sizes.size >= MANY_SMALL * sizes.mean()
    partnered = np.bincount(within, sizes[value] > 1, group.max() + 1) / np.bincount(group)
    many = np.sum(sizes > 1) >= max(FEWEST_PROMPTS, float(np.median(answers)))
    return 3 if many and partnered.max() > PARTNERED and (even or small) else 0


#: The words of a column that says which tasks were sent for gold.
_GOLD_MARK = r".*(gold|expert|truth|check|audit|review|verif|sampl|split).*"


def marks_gold(name: Hashable, value: np.ndarray, asked: np.ndarray) -> bool:
    """A column may only record which tasks got gold, and then says nothing of how they were drawn.

    It is named so, or is empty on the others. Any other such column is a group that alone has gold.

    Catches 21 of 21. False alarms: 0 of 190 tables.
    """
    if np.isin(value[~asked], value[asked]).any():
        return False
    return bool((value[~asked] < 0).all() or re.fullmatch(_GOLD_MARK, header_key(name)))


#: Gold is compared with the vote on at least this many tasks, by a test at this level.
FEWEST_GOLD, WORSE_THAN_CHANCE = 5, 0.01


def doubt_of_gold(counts: np.ndarray, gold: np.ndarray, classes: pd.Index) -> list[Doubt]:
    """Gold in other codes than the votes, as 1 and 2 for 0 and 1, would overturn every label.

    Returns a doubt, or raises an error if gold also has a class that nobody gave.

    Catches 14 of 21. False alarms: 2 of 273 tables.
    """
    used, counts, known = counts.any(axis=0), counts[gold >= 0], gold[gold >= 0]
    agrees = (counts[np.arange(len(known)), known] == counts.max(axis=1))[used[known]]
    chance = 1 / max(int(used.sum()), 2)
    message = f"The vote agrees with gold on only {agrees.sum():,} of {len(known):,} tasks"
    if not used[known].all() and len(agrees) >= FEWEST_GOLD and agrees.mean() < chance:
        raise ValueError(
            f"{message}: gold has the labels {listing(classes[np.unique(known)])}, and the "
            f"workers used {listing(classes[used])}. Code both in the same way."
        )
    if not len(agrees) or bdtr(int(agrees.sum()), len(agrees), chance) >= WORSE_THAN_CHANCE:
        return []
    return [Doubt("gold_disagrees", size=agrees.mean(), against=chance)]
