"""Every guess that is made about a table of labels, with its reason.

A ``refuse_`` function raises an error that says how to settle the doubt. The others decide how the
table is read. ``tests/benchmarks/reader_checks.py`` counts each one's false alarms, on public
crowds cut down to a few tasks and workers, in each layout. In a matrix, ``answers`` are its columns
in lower case, and missing where there is no answer.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from bayesconf._shared.files.tables import Table, header_key, listing
from ddcrowd.reading.request import Roles, in_use

#: Besides the words for an empty cell, these may mean that a worker did not answer.
ABSTENTIONS = ("?", "-", "abstain", "skip", "skipped")
#: Up to this many distinct labels are believed to be classes without further evidence.
FEW_CLASSES = 20
#: Agreement is not measured on fewer tasks or votes than this.
ENOUGH = 30

# What some kinds of column or row are called, as `header_key` reduces it.
_WORKER = r"(coder|rater|annotator|worker|judge|observer|reviewer|labell?er)(\d+|[a-z])"
_TASK = r"(q|question|item|task|image|trial)\d+[a-z]?"
_RESPONDENT = (
    r"(recipient)?(first|last|full|user)?name|(recipient)?email(address)?|age|gender|sex|consent"
    r"|progress|finished|status|duration(inseconds)?|(start|end|recorded|submit)(date|time)"
    r"|timestamp|responseid|ipaddress|responseset|externalreference|externaldatareference|location\w+"
    r"|distributionchannel|userlanguage|prolificp?id|qrecaptchascore"
)
_QUALTRICS = r"q\d+|(start|end|recorded)date|progress|finished|distributionchannel|userlanguage"
_SUMMARY = (
    r"(majority|plurality|consensus|final|adjudicated|aggregated?|agg|resolved|modal|mode|median"
    r"|mean|average|avg|mv)(vote|label|class|answer|rating|score|decision)*"
    r"|.*(majority|consensus).*|label|sum|total|agreement|unanimous"
)
_TRUTH = r".*truth.*|gold(en|standard)?(label|class|answer)?|(true|correct)(label|class|answer)"
_QUESTION = r"question|criteri|aspect|dimension|attribute|facet|field|property|metric"
_SYSTEM = r"(model|system|candidate|generator|variant|checkpoint)(id|name)?|epoch"
_CONTENT = (
    r"(text|doc|document|prompt|input|content|sentence|passage|query|instruction|problem|image|url)"
    r"(id|text|hash|url)?"
)
_REMARK = (
    r"(worker|user|general|additional|optional|other)?"
    r"(comments?|feedback|notes?|remarks?|why|reason(ing)?|explanation|rationale|justification)"
    r"(box|text)?"
)


def _kappa(task: pd.Series, answer: pd.Series) -> float:
    """Return how far pairs of answers to one task agree beyond chance, from 0 to 1."""
    chance = (answer.value_counts(normalize=True) ** 2).sum()
    agreement = _agreement(pd.DataFrame({"task": task.array, "label": answer.array}))
    return float((agreement - chance) / (1 - chance)) if chance < 1 else 0.0


def _agreement(votes: pd.DataFrame) -> float:
    """Return the share of pairs of votes on one task that agree, or 1 if there are no pairs."""
    same, all_ = (votes.groupby(keys, sort=False).size() for keys in (["task", "label"], "task"))
    pairs = (all_ * (all_ - 1)).sum()
    return (same * (same - 1)).sum() / pairs if pairs else 1.0


# Labels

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

    False alarms: 0 of 3,058 tables.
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

    False alarms: 0 of 3,060 tables.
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
#: Values are all different if this share of them are. Workers hardly agree on the second share.
ALL_DIFFERENT, HARDLY_AGREE = 0.75, 0.1


def refuse_unlike_classes(votes: pd.DataFrame, graded: bool) -> None:
    """A column of scores, times or ids would make a class of every value.

    Numbers that are said to be ``graded`` may be near each other without being the same.

    False alarms: 0 of 3,058 tables.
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
    elif distinct > FEW_CLASSES and not graded and _agreement(votes) < HARDLY_AGREE:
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

    False alarms: 0 of 895 tables.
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

    False alarms: 0 of 273 tables.
    """
    cells = cells.str.strip().str.casefold()
    parts = cells[cells.str.contains(mark)].str.split(mark).explode().astype(str).str.strip()
    return bool(parts.isin(cells[cells != ""]).any())


#: Repeats are ticks if they are at least this many and this share of the forms, and the last share
#: of them have different labels.
FEWEST_TICKED, TICKED_FORMS, ALL_DISTINCT = 5, 0.05, 0.9


def refuse_rows_of_ticks(votes: pd.DataFrame) -> None:
    """A worker who answers a task again mostly agrees with themselves. One who ticks never does.

    False alarms: 0 of 273 tables.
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


# A row for each vote


def names_tasks(ids: pd.Series, worker: pd.Series) -> bool:
    """A column "id" may only number the rows, but one that several workers share is the task's.

    False alarms: 1 of 273 tables.
    """
    return bool(worker.nunique() == 1 or worker.groupby(ids).nunique().max() > 1)


def refuse_constant_label(table: Table, roles: Roles, names: Sequence[str]) -> None:
    """Prodigy and others keep the label that was shown in "label", and the vote in "answer".

    False alarms: 0 of 1,363 tables.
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


#: Repeats are by design if they are this share of the rows. A column parts them if it leaves the
#: second share. They are unrelated under this kappa, measured on this many rows.
REPEATED, STILL_REPEATED, UNRELATED, FEWEST_ROWS = 0.25, 0.05, 0.1, 100


def refuse_unnamed_questions(table: Table, roles: Roles, task: list[Any]) -> None:
    """Answers about different things, or to different questions, would be pooled as repeats.

    ``task`` lists the columns that name the task so far.

    False alarms: 0 of 1,090 tables.
    """
    frame = table.frame.loc[:, ~table.frame.columns.duplicated(keep=False)]
    if not (others := [x for x in frame if x not in roles.values()]):
        return
    pair = frame.groupby([table.text(roles["task"]), table.text(roles["worker"])]).ngroup()
    if not pair.duplicated().mean() > REPEATED:
        return
    unrelated = len(pair) >= FEWEST_ROWS and _kappa(pair, table.text(roles["label"])) < UNRELATED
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

    False alarms: 0 of 3,059 tables.
    """
    for column in (x for x in table.frame if x.startswith("about ")):
        key = header_key(name := column.removeprefix("about "))
        named = re.fullmatch(_CONTENT, key)
        if not (named or table.parts) or re.fullmatch(_REMARK, key):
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
        unrelated = _kappa(table.text("task"), table.text("label")) < AGREED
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

    False alarms: 0 of 273 tables.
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
    """Comparisons of items are not ranked, and votes on different pairs must not share a task.

    False alarms: 0 of 2,730 tables.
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
        f"{table.name} compares pairs of items, and ddcrowd does not rank them. To find which of "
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

    False alarms: 0 of 1,638 tables.
    """
    keys = {header_key(column): column for column in table.frame if column not in list(used)}
    for key, (one, other) in product(keys, _SIDES):
        stem = key.removesuffix(one)
        two = key.endswith(one) and stem + other in keys and not {stem + "c", stem + "3"} & {*keys}
        if two and not re.fullmatch(_WORKER, key):
            return [keys[key], keys[stem + other]]
    return None


#: A task's column may have slips: in this share of the tasks where chance would give it two values.
SLIPS = 0.1


def is_about_tasks(name: str, code: np.ndarray, first: np.ndarray) -> bool:
    """A column that hardly differs within tasks describes them, unless it is one worker's remark.

    ``code`` numbers each row's value, and ``first`` is its task's first row with one; both are -1
    for none.

    False alarms: 44 of 1,294 tables.
    """
    given, gaps = code >= 0, (code < 0) & (first >= 0)
    if not given.any() or (gaps.any() and re.fullmatch(_REMARK, header_key(name))):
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

    False alarms: 0 of 273 tables.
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
    return 3 * int(many and partnered.max() > PARTNERED and (even or small))


#: The words of a column that says which tasks were sent for gold.
_GOLD_MARK = r".*(gold|expert|truth|check|audit|review|verif|sampl|split).*"


def marks_gold(name: Hashable, value: np.ndarray, asked: np.ndarray) -> bool:
    """A column may only record which tasks got gold, and then says nothing of how they were drawn.

    It is named so, or is empty on the others. Any other such column is a group that alone has gold.

    False alarms: 0 of 190 tables.
    """
    if np.isin(value[~asked], value[asked]).any():
        return False
    return bool((value[~asked] < 0).all() or re.fullmatch(_GOLD_MARK, header_key(name)))


# Forms

#: Free text has spaces in most of its entries, and this share of them differ.
PROSE = 0.8


def is_remark(name: Any, text: pd.Series) -> bool:
    """Most forms end in a box for comments, which is no question.

    False alarms: 0 of 546 tables.
    """
    text = text[text != ""]
    prose = text.str.contains(" ").mean() > 0.5 and text.nunique() > PROSE * len(text)
    varied = text.nunique() > max(FEW_CLASSES, len(text) / 2) or (prose and len(text) > 2)
    return bool(re.fullmatch(_REMARK, header_key(name)) or varied or text.empty)


#: Options that leave more than this share of the forms without a tick are check boxes.
UNTICKED = 0.2


def is_radio_group(ticks: pd.Series) -> bool:
    """MTurk writes radio buttons and check boxes alike, so only each form's ticks tell which.

    False alarms: 0 of 273 tables.
    """
    return bool(ticks.max() == 1 and (ticks == 0).mean() <= UNTICKED)


#: Workers give an answer on this share of rows, and agree on it by this kappa. On a remark, less.
ANSWERED, AGREED = 2 / 3, 0.2


def is_answer(text: pd.Series, task: pd.Series) -> bool:
    """Label Studio's CSV does not say which column is the answer, and which a remark or data.

    False alarms: 44 of 267 tables.
    """
    given = text[text != ""]
    return len(given) > ANSWERED * len(task) and _kappa(task[given.index], given) > AGREED


def is_worker_confidence(text: pd.Series, task: pd.Series) -> bool:
    """A "confidence" that never differs within a task is a model's score, from the task's data.

    False alarms: 0 of 273 tables.
    """
    return bool((text.groupby(task).nunique() > 1).any())


# A matrix


def find_row_ids(table: Table) -> Any:
    """A DataFrame's ids may be its index, and its first column is then a worker.

    False alarms: 0 of 420 tables.
    """
    first = table.frame.columns[0]
    if not table.typed:
        return first
    ids, others = table.frame[first], table.frame.drop(columns=first).to_numpy().ravel()
    return first if ids.is_unique and ids.isin(others).mean() < 0.5 else None


def find_respondents(table: Table) -> Any:
    """In Qualtrics a "ResponseId" is a worker. Elsewhere it may name the response to be judged.

    False alarms: 0 of 693 tables.
    """
    ids = next((x for x in table.frame if x in ("ResponseId", "ResponseID")), None)
    return ids if any(re.fullmatch(_QUALTRICS, header_key(x)) for x in table.frame) else None


def find_survey_fields(columns: Iterable[Any]) -> list[Any]:
    """A survey records each person's name and progress beside their answers.

    False alarms: 0 of 273 tables.
    """
    return [x for x in columns if re.fullmatch(_RESPONDENT, header_key(x))]


def find_summaries(names: Iterable[Any]) -> list[Any]:
    """A spreadsheet's row or column of majorities or totals would vote a second time.

    False alarms: 0 of 965 tables.
    """
    return [x for x in names if re.fullmatch(_SUMMARY, header_key(x))]


def refuse_truth_as_worker(table: Table, columns: Iterable[Any]) -> None:
    """A column of known answers would be one more worker, and measure nothing.

    False alarms: 0 of 950 tables.
    """
    for column in (x for x in columns if re.fullmatch(_TRUTH, header_key(x))):
        raise ValueError(
            f"Column {column!r} of {table.name} would be read as a worker. Remove it, and pass "
            "known answers as gold=."
        )


def _odd_columns(answers: pd.DataFrame) -> list[Any]:
    """Return the columns most of whose answers no other holds; or all, if it has only two kinds."""
    given = {name: column.dropna() for name, column in answers.items()}
    used_by = pd.Series([x for column in given.values() for x in column.unique()]).value_counts()
    alone = {name: (column.map(used_by) == 1).mean() for name, column in given.items()}
    return [x for x in given if (alone[x] > 0.5 if given[x].nunique() > 2 else alone[x] == 1)]


def are_alike(answers: pd.DataFrame) -> bool:
    """Textbooks print patterns of answers without ids, so that the first column is a worker too.

    False alarms: 1 of 147 tables.
    """
    return not _odd_columns(answers) and answers.stack().nunique() <= 2 * answers.nunique().median()


def is_matrix(table: Table, answers: pd.DataFrame, by_worker: bool) -> bool:
    """Workers draw on the same few answers, and a column that does not is text or an id.

    False alarms: 13 of 965 tables.
    """
    odd = _odd_columns(answers)
    if answers.notna().any().sum() - len(odd) < 2:
        return False
    if odd:
        layout, column = ("wide-by-worker", "task") if by_worker else ("wide", "worker")
        raise ValueError(
            f"{table.name} looks like a matrix, but {listing(odd)} holds answers that no other "
            f"column does. Remove it, or give layout={layout!r} if it is a {column}."
            + f" If it describes the tasks, give columns={ {'about': odd} }."
            * (not by_worker)
        )
    return True


def refuse_odd_tasks(table: Table, answers: pd.DataFrame) -> None:
    """With a row for each worker, their own names or scores would be a task's classes.

    False alarms: 1 of 273 tables.
    """
    # A task may be the only one of its class, so a column of its own answers needs a second sign.
    numeric = answers.apply(pd.to_numeric, errors="coerce").count() > answers.count() / 2
    varied = answers.nunique() > ALL_DIFFERENT * answers.count().clip(3)
    unlike = (numeric != numeric.median()) & (numeric.median() != 0.5) | (varied > varied.median())
    odd = [x for x in _odd_columns(answers) if unlike[x] and table.frame[x].dtype != "category"]
    if odd:
        raise ValueError(
            f"Column {listing(odd)} of {table.name} holds answers of another kind than the tasks'. "
            "Remove it; or if it is a task, make it categorical."
        )


#: Shares that were rounded sum to the same within this much. This many rows do not by chance.
ROUNDING, SAME_SUMS = 0.02, 8
#: Tallies' sums vary less than this share of what independent columns' would.
STEADY_SUMS = 0.4


def refuse_tallies(table: Table, answers: pd.DataFrame) -> None:
    """Votes are often published by class. Workers rise together, but classes share one total.

    False alarms: 0 of 692 tables.
    """
    numbers = answers.apply(pd.to_numeric, errors="coerce")
    if answers.shape[1] < 2 or (numbers.isna() & answers.notna()).any(axis=None):
        return
    numbers = numbers.fillna(0)
    total, apart = numbers.sum(axis=1), numbers.var().sum()
    if (numbers < 0).any(axis=None) or not apart > 0:
        return
    # In a few rows, workers' labels can have one sum too. They are small, and seldom 0 among more.
    mean = total.iloc[0] / numbers.shape[1]
    counts = (mean > 1 and (numbers == 0).any(axis=None)) or (mean > 2 and len(total) > 2)
    constant = np.allclose(total, total.iloc[0], atol=ROUNDING)
    steady = len(total) >= ENOUGH and total.var() < STEADY_SUMS * apart
    if (constant and (counts or len(total) >= SAME_SUMS)) or steady:
        raise ValueError(
            f"The columns {listing(answers)} of {table.name} seem to count the votes for each "
            "class, but the model needs each worker's own answers. Export those; or if these "
            "columns are workers, give layout='wide'."
        )


#: A project seldom has this many workers, and twice as many workers as tasks.
MANY_COLUMNS = 10


def refuse_turned_matrix(table: Table, ids: Any, answers: pd.DataFrame, named: bool) -> None:
    """Reliability data are printed with a row for each coder, who would be read as a task.

    False alarms: 0 of 684 tables.
    """

    def all_are(pattern: str, names: Any) -> bool:
        return all(re.fullmatch(pattern, header_key(name)) for name in names)

    rows = table.frame.index if ids is None else table.text(ids)
    long = answers.shape[1] >= max(MANY_COLUMNS, 2 * len(answers))
    turned = long or all_are(_TASK, answers) or all_are(_WORKER, rows)
    if turned and not named and not all_are(_WORKER, answers):
        raise ValueError(
            f"{table.name} has {len(answers)} rows and {answers.shape[1]} columns of answers. Give "
            "layout='wide-by-worker' if each row is a worker, or layout='wide' if it is a task."
        )


def _stems(names: pd.Index) -> pd.Index:
    return pd.Index([re.sub(r"\d+$", "#", header_key(name)) for name in names])


#: Workers are numbered if this many of the columns, and this share of them, have one stem.
FEWEST_NUMBERED, NUMBERED = 3, 0.6


def refuse_unnumbered_worker(table: Table, columns: pd.Index) -> None:
    """Beside rater_1 to rater_5, a column such as "expert" or "model" is seldom one of them.

    False alarms: 0 of 684 tables.
    """
    stems = _stems(columns)
    numbered = stems.value_counts().iloc[0] >= max(FEWEST_NUMBERED, NUMBERED * len(stems))
    if numbered and stems.nunique() > 1 and (odd := columns[~stems.str.endswith("#")].tolist()):
        raise ValueError(
            f"Column {listing(odd)} of {table.name} is not numbered as the workers are. Remove "
            "it, or give layout='wide' if it is a worker."
        )


#: No worker sides with the majority on this many contested tasks without one slip.
CONTESTED = 20


def refuse_majority_as_worker(table: Table, answers: pd.DataFrame) -> None:
    """A first or last column of adjudicated labels, under any name, would be the best worker.

    False alarms: 0 of 684 tables.
    """
    stems = _stems(answers.columns)
    for place in (0, -1) if answers.shape[1] > 3 else ():
        column = answers.columns[place]
        given = answers[column].notna().to_numpy()
        if (stems == stems[place]).sum() > 1 or given.mean() < 0.5:
            continue
        others = answers[given].drop(columns=column).reset_index(drop=True)
        agreeing = others.eq(answers[column][given].to_numpy(), axis=0).sum(axis=1)
        most = others.stack().dropna().groupby(level=0).value_counts().groupby(level=0).max()
        leads = agreeing == most.reindex(others.index, fill_value=0)
        if leads.all() and (agreeing < others.count(axis=1)).sum() >= CONTESTED:
            raise ValueError(
                f"Column {column!r} of {table.name} always holds the others' majority. Remove it, "
                "or give layout='wide' if it is a worker."
            )


#: A code lies more than this far above the other labels, or fills this share of a full matrix.
CODE_GAP, FILLER = 2, 0.4
#: Workers agree on the classes by at least this kappa, and on abstaining by this share of that. A
#: lone negative label in a full matrix is a class only at the last share.
CLASSES_AGREED, ABSTAINING_AGREED, NEGATIVE_AGREED = 0.2, 0.2, 0.5


def refuse_abstentions(table: Table, answers: pd.DataFrame, full: bool) -> None:
    """Snorkel and others fill a matrix's gaps with a code, on which workers agree only by chance.

    In a ``full`` matrix something is likely to mark the gaps, so a usual code needs less proof.

    False alarms: 0 of 950 tables.
    """
    votes = pd.Series(answers.to_numpy().ravel()).dropna()
    task = pd.Series(votes.index // max(answers.shape[1], 1), votes.index)
    shares = votes.value_counts(normalize=True)
    if len(shares) <= 2:
        return
    numbers = pd.to_numeric(shares.index.to_series(), errors="coerce")
    negative = numbers.index[numbers < 0].tolist()
    marks = [x for x in shares.index if x in ABSTENTIONS]
    rising = numbers.dropna().sort_values()
    apart = rising.index[-1:].tolist() * bool((rising.diff().iloc[-1:] > CODE_GAP).any())
    common = shares.index[:1].tolist() * bool(full and shares.iloc[0] > FILLER)
    for answer in dict.fromkeys([*negative * (len(negative) == 1), *marks, *apart, *common]):
        given = votes == answer
        on_it, on_rest = _kappa(task, given), _kappa(task[~given], votes[~given])
        if full and answer in (*negative, *marks):
            is_class = shares[answer] < 0.5 and on_it > NEGATIVE_AGREED * on_rest > 0
            doubtful = answer in marks or not is_class
        else:
            measured = min(len(answers), given.sum()) >= ENOUGH and on_rest > CLASSES_AGREED
            doubtful = measured and on_it < ABSTAINING_AGREED * on_rest
        if doubtful:
            code = answer if np.isnan(numbers[answer]) else float(numbers[answer])
            raise ValueError(
                f"{shares[answer]:.0%} of the answers in {table.name} are {listing([code])}. If it "
                f"means no answer, give missing=[{listing([code])}]; if it is a class, missing=[]."
            )


# Times, features and gold

#: Two sets of workers are timed in different units if their typical times are this many times
#: apart, and no worker lies in a gap of the second factor between them.
UNITS_APART, EMPTY_GAP = 200, 30
#: Nobody answers in fewer milliseconds. A worker's typical time needs this many answers.
FASTEST, FEWEST_TIMES = 100, 3


def find_millisecond_workers(
    times: np.ndarray, worker: pd.Series
) -> tuple[list[Any], float] | None:
    """Tables from two tools may be joined with their times in two units.

    Returns the slow workers and how much slower they are, or None.

    False alarms: 0 of 623 tables.
    """
    place, workers = pd.factorize(worker)
    by_worker = pd.Series(times)[times > 0].groupby(place[times > 0])
    typical = by_worker.median()
    if len(ranked := np.sort(typical[by_worker.size() >= FEWEST_TIMES].to_numpy())) < 2:
        return None
    fast, slow = np.split(ranked, [np.argmax(ranked[1:] / ranked[:-1]) + 1])
    ratio = np.median(slow) / np.median(fast)
    # A script that answers in no time is not another unit.
    if np.median(slow) < FASTEST or ratio <= UNITS_APART or slow[0] <= EMPTY_GAP * fast[-1]:
        return None
    return workers[typical.index[typical > np.sqrt(slow[0] * fast[-1])]].tolist(), ratio


#: A median time above this many seconds is more likely to be milliseconds.
SUSPICIOUSLY_SLOW = 300


def seem_milliseconds(seconds: np.ndarray) -> bool:
    """Experiments record milliseconds, which would make the drift a thousand times too small.

    False alarms: 0 of 2,785 tables.
    """
    return bool(np.isfinite(seconds).any() and np.nanmedian(seconds) > SUSPICIOUSLY_SLOW)


def refuse_unnamed_task_ids(frame: pd.DataFrame, what: str) -> None:
    """With ids in a column such as "doc_id", the rows would be matched to tasks by position.

    False alarms: 0 of 273 tables.
    """
    for name, values in frame.items():
        if re.search(r"(?:[\W_](?i:id)|[a-z]I[dD])$", str(name)) and values.is_unique:
            raise ValueError(
                f"Column {name!r} of {what} looks like the task ids. If so, make it the index; if "
                "not, leave it out."
            )


#: Gold is compared with the vote on at least this many tasks, by a test at this level.
FEWEST_GOLD, WORSE_THAN_CHANCE = 5, 0.01


def doubt_of_gold(counts: np.ndarray, gold: np.ndarray, classes: pd.Index) -> str | None:
    """Gold in other codes than the votes, as 1 and 2 for 0 and 1, would overturn every label.

    Returns a warning, or raises an error if gold also has a class that nobody gave.

    False alarms: 2 of 273 tables.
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
        return None
    return (
        f"{message}, which is worse than chance. The fit believes gold, so check that it is coded "
        "as the labels are."
    )
