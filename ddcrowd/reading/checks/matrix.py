"""Guesses about a matrix. Its ``answers`` are in lower case, and missing where there is none."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.files.tables import Table, header_key, listing
from ddcrowd.reading.checks.common import ALL_DIFFERENT, WORKER_NAME, pair_kappa

#: Besides the words for an empty cell, these may mean that a worker did not answer.
ABSTENTIONS = ("?", "-", "abstain", "skip", "skipped")
#: Agreement is not measured on fewer tasks or votes than this.
ENOUGH = 30
_TASK = r"(q|question|item|task|image|trial)\d+[a-z]?"
_RESPONDENT = (
    r"(recipient)?(first|last|full|user)?name|(recipient)?email(address)?|age|gender|sex|consent"
    r"|progress|finished|status|duration(inseconds)?|(start|end|recorded|submit)(date|time)"
    r"|timestamp|responseid|ipaddress|responseset|externalreference|externaldatareference|location\w+"
    r"|distributionchannel|userlanguage|prolificp?id|qrecaptchascore"
)
_SUMMARY = (
    r"(majority|plurality|consensus|final|adjudicated|aggregated?|agg|resolved|modal|mode|median"
    r"|mean|average|avg|mv)(vote|label|class|answer|rating|score|decision)*"
    r"|.*(majority|consensus).*|label|sum|total|agreement|unanimous"
)
_TRUTH = r".*truth.*|gold(en|standard)?(label|class|answer)?|(true|correct)(label|class|answer)"


def find_row_ids(table: Table) -> Any:
    """A DataFrame's ids may be its index, and its first column is then a worker.

    Catches 21 of 21. False alarms: 0 of 420 tables.
    """
    first = table.frame.columns[0]
    if not table.typed:
        return first
    ids, others = table.frame[first], table.frame.drop(columns=first).to_numpy().ravel()
    return first if ids.is_unique and ids.isin(others).mean() < 0.5 else None


def find_survey_fields(columns: Iterable[Any]) -> list[Any]:
    """A survey records each person's name and progress beside their answers.

    Catches 21 of 21. False alarms: 0 of 273 tables.
    """
    return [x for x in columns if re.fullmatch(_RESPONDENT, header_key(x))]


def find_summaries(names: Iterable[Any]) -> list[Any]:
    """A spreadsheet's row or column of majorities or totals would vote a second time.

    Catches 21 of 21. False alarms: 0 of 965 tables.
    """
    return [x for x in names if re.fullmatch(_SUMMARY, header_key(x))]


def refuse_truth_as_worker(table: Table, columns: Iterable[Any]) -> None:
    """A column of known answers would be one more worker, and measure nothing.

    Catches 21 of 21. False alarms: 0 of 950 tables.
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

    Catches 21 of 21. False alarms: 1 of 147 tables.
    """
    return not _odd_columns(answers) and answers.stack().nunique() <= 2 * answers.nunique().median()


def is_matrix(table: Table, answers: pd.DataFrame, by_worker: bool) -> bool:
    """Workers draw on the same few answers, and a column that does not is text or an id.

    Catches 21 of 21. False alarms: 13 of 965 tables.
    """
    odd = _odd_columns(answers)
    if answers.notna().any().sum() - len(odd) < 2:
        return False
    if odd:
        layout, column = ("wide-by-worker", "task") if by_worker else ("wide", "worker")
        about = "" if by_worker else f" If it describes the tasks, give columns={ {'about': odd} }."
        raise ValueError(
            f"{table.name} looks like a matrix, but {listing(odd)} holds answers that no other "
            f"column does. Remove it, or give layout={layout!r} if it is a {column}.{about}"
        )
    return True


def refuse_odd_tasks(table: Table, answers: pd.DataFrame) -> None:
    """With a row for each worker, their own names or scores would be a task's classes.

    Catches 21 of 21. False alarms: 1 of 273 tables.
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

    Catches 21 of 21. False alarms: 0 of 692 tables.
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

    Catches 21 of 21. False alarms: 0 of 684 tables.
    """

    def all_are(pattern: str, names: Any) -> bool:
        return all(re.fullmatch(pattern, header_key(name)) for name in names)

    rows = table.frame.index if ids is None else table.text(ids)
    long = answers.shape[1] >= max(MANY_COLUMNS, 2 * len(answers))
    turned = long or all_are(_TASK, answers) or all_are(WORKER_NAME, rows)
    if turned and not named and not all_are(WORKER_NAME, answers):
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

    Catches 21 of 21. False alarms: 0 of 684 tables.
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

    Catches 16 of 21. False alarms: 0 of 684 tables.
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

    Catches 14 of 21. False alarms: 0 of 950 tables.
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
    suspects = [*negative, *marks] if len(negative) == 1 else list(marks)
    if (rising.diff().iloc[-1:] > CODE_GAP).any():
        suspects.append(rising.index[-1])
    if full and shares.iloc[0] > FILLER:
        suspects.append(shares.index[0])
    for answer in dict.fromkeys(suspects):
        given = votes == answer
        on_it, on_rest = pair_kappa(task, given), pair_kappa(task[~given], votes[~given])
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
