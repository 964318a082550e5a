"""From the tables of votes, features and gold to a `Crowd`: matched, checked and numbered."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import NO_VALUE, listing, number_ids
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.matching import class_positions, positions
from ddcrowd.data.missing import missing_answers
from ddcrowd.data.workflow.columns import (
    named_workers,
    suggestions,
    task_queues,
    with_undeclared_reviewers,
    without_workflow,
)
from ddcrowd.data.workflow.gold import GOLD_SAMPLES, with_sample
from ddcrowd.reading.checks.tasks import doubt_of_gold
from ddcrowd.reading.checks.times import seem_milliseconds
from ddcrowd.reading.label_table import LabelTable
from ddcrowd.reading.limits import refuse_beyond_limits, refuse_large_crowd

#: A column follows the worker if its values recur, and this share of each's rows are one worker's.
EXCLUSIVE = 0.8


def build_crowd(
    read: LabelTable,
    features: pd.DataFrame | None,
    gold: pd.Series | None,
    ordered: bool | None,
    gold_sample: str,
    reviewers: Collection[Any] | None,
    workflow: bool,
    judges: Collection[Any] | None = None,
) -> Crowd:
    """Match and check the tables of a fit. The order of their rows makes no difference.

    Without ``workflow``, as for the paper's methods, every row is just a vote.
    """
    if gold_sample not in GOLD_SAMPLES:
        raise ValueError(f"gold_sample={gold_sample!r} must be one of {listing(GOLD_SAMPLES)}.")
    votes, notes, doubts = read.single_question(), read.account, list[Doubt]()
    if not workflow:
        votes = without_workflow(votes, reviewers, notes)
    task, tasks = number_ids(votes["task"])
    worker, workers = number_ids(votes["worker"])
    given = None if gold is None else _without_unknowns(gold, votes["label"])
    known = _with_control_tasks(given, votes, notes)
    declared = bool(getattr(votes["label"].dtype, "ordered", False))
    classes = _classes(votes["label"], known, notes)
    if ordered and not declared and classes.dtype.kind not in "biuf":
        raise ValueError(
            f"The order of the labels {listing(classes)} is not known. Give it by making them "
            "pd.Categorical(labels, categories=[lowest, ..., highest], ordered=True), or numbers."
        )
    ordered = declared if ordered is None else ordered
    if ordered and not isinstance(votes["label"].dtype, pd.CategoricalDtype):
        classes = _with_unused_grades(classes, notes)
    refuse_large_crowd(len(votes), len(tasks), len(workers), len(classes))
    if ordered:
        refuse_beyond_limits({"workers × grades²": len(workers) * len(classes) ** 2})
    label = classes.get_indexer(np.asarray(votes["label"]))
    rt = votes["rt"].to_numpy() if "rt" in votes else np.full(len(votes), np.nan)
    confidence, shown = read.confidence, suggestions(votes, classes, notes)
    submitted = votes.get("submitted", pd.Series(0, votes.index))
    pair = task * len(workers) + worker
    order = np.argsort(pair)
    repeats = np.diff(np.flatnonzero(np.diff(pair[order], prepend=-1, append=-1)))

    if (again := len(votes) - len(repeats)) > 0:
        order = np.lexsort((shown, submitted.rank(), confidence, rt, pair * len(classes) + label))
        notes.append(f"{again:,} labels repeat a worker and task; repeats share one vote.")
    if seem_milliseconds(rt):
        doubts.append(Doubt("slow_times", size=np.nanmedian(rt)))
    queue, queues = task_queues(votes, task)
    crowd = Crowd(
        tasks=tasks.rename("task"),
        workers=workers.rename("worker"),
        classes=classes.rename("label"),
        task=task[order].astype(np.int32),
        worker=worker[order].astype(np.int32),
        label=label[order].astype(np.int32),
        rt=rt[order],
        confidence=confidence[order],
        weight=np.repeat(1 / repeats, repeats),
        suggestion=shown[order],
        submitted=submitted.to_numpy()[order] if "submitted" in votes else None,
        reviewer=named_workers(reviewers, workers, "reviewers"),
        judge=named_workers(judges, workers, "judges"),
        queues=queues if len(queues) > 1 else queues[:0],
        queue=queue,
        gold=_match_gold(known, tasks, classes, doubts),
        chosen=np.zeros(len(tasks), bool),
        control=np.zeros(len(tasks), bool),
        blank=np.zeros(len(tasks), bool),
        gold_weight=np.zeros(len(tasks)),
        missing=pd.DataFrame(),
        features=None if features is None else _match_features(features, tasks, notes),
        about=task_columns(read, task, tasks),
        personal=personal_columns(read),
        ordered=bool(ordered),
        categorical=declared,
        left_out=sum(read.left_out.values()),
        without_votes=read.without_votes,
        origins=read.origins,
        notes=notes,
        doubts=doubts,
    )
    if known is not None:
        doubts += doubt_of_gold(crowd.counts(), crowd.gold, crowd.classes)
        stated = votes.reindex(columns=["known_label"]).notna().to_numpy().ravel()
        stated = (np.bincount(task, stated) > 0) & (crowd.gold >= 0)
        crowd = _with_sources_of_gold(crowd, gold, stated, gold_sample)
    crowd = replace(crowd, missing=missing_answers(crowd, read.empty))
    return with_undeclared_reviewers(crowd, reviewers is not None) if workflow else crowd


def _with_sources_of_gold(
    crowd: Crowd, gold: pd.Series | None, stated: np.ndarray, gold_sample: str
) -> Crowd:
    """Sort out the ``gold`` that was given, its blanks, and what the table has ``stated``."""
    known, drawn = crowd.gold >= 0, stated & (gold_sample == "random" and not crowd.judge.any())
    if gold is not None:
        drawn = positions(crowd.tasks, gold.index.unique(), "gold") >= 0
        blanks = np.sum(drawn & ~known)
        if blanks > max(np.sum(drawn & known), np.sum(~known) / 2):  # It just lists all the tasks.
            drawn &= known
        elif blanks:
            crowd.doubts.append(Doubt("blank_gold", size=int(blanks), against=int(drawn.sum())))
    control = stated & ~(stated.all() or drawn[stated].all())
    return with_sample(replace(crowd, control=control), drawn, gold_sample)


def task_columns(read: LabelTable, task: np.ndarray, tasks: pd.Index) -> pd.DataFrame:
    """Return the own columns and any queue of the ``tasks``, given each vote's place there."""
    row = np.empty(len(tasks), int)
    row[task] = np.arange(task.size)
    columns = read.table[list(read.about)].iloc[row].set_axis(tasks.rename("task"))
    if "queue" not in read.table:
        return columns
    queue, queues = task_queues(read.table, task)
    return columns.assign(queue=queues[queue])


def personal_columns(read: LabelTable) -> list[str]:
    """Return those that follow the worker, as an address would, or that hold workers' ids."""

    def is_personal(name: str) -> bool:
        (worker, workers), (code, values) = (pd.factorize(read.table[x]) for x in ("worker", name))
        worker, code = worker[code >= 0], code[code >= 0]
        pairs = pd.Series(code).groupby([code, worker]).size()
        exclusive = pairs.groupby(level=0).max().sum() > EXCLUSIVE * code.size > 2 * len(values)
        if exclusive or len(pairs) == pd.unique(worker).size:
            return True
        return len(values) <= len(workers) and bool((positions(values, workers, "") >= 0).all())

    return list(filter(is_personal, [*read.about, *read.table.filter(["queue"])]))


def _with_control_tasks(
    gold: pd.Series | None, votes: pd.DataFrame, notes: list[str]
) -> pd.Series | None:
    """Add the table's own known labels to the gold that was given, which comes first."""
    if "known_label" not in votes or votes["known_label"].isna().all():
        return gold
    rows = votes.dropna(subset="known_label").drop_duplicates("task")
    control = _without_unknowns(rows.set_index("task")["known_label"], votes["label"])
    if gold is not None:
        control = control[positions(control.index, gold.index.unique(), "gold") < 0]
    if control.empty:
        return gold
    notes.append(f"The known labels of {len(control):,} control tasks are used as gold.")
    return pd.concat([control] if gold is None else [gold, control]).infer_objects()


def _classes(labels: pd.Series, gold: pd.Series | None, notes: list[str]) -> pd.Index:
    """Return the labels that were given or declared, and those that only gold has."""
    if isinstance(labels.dtype, pd.CategoricalDtype):
        classes = labels.cat.categories
    else:
        classes = pd.Index(labels.unique()).sort_values()
    if gold is not None:
        unseen = pd.Index(np.asarray(gold)[class_positions(gold, classes) < 0]).unique()
        alike = pd.api.types.is_numeric_dtype(unseen.infer_objects()) == (
            classes.dtype.kind in "biuf"
        )
        if len(unseen) and (not alike or len(unseen) == gold.nunique() > 1):
            raise ValueError(
                f"gold has the labels {listing(unseen)}, and the workers used {listing(classes)}. "
                "Code both in the same way."
            )
        if len(unseen):
            notes.append(f"gold has the labels {listing(unseen)}, which no worker gave.")
            if getattr(labels.dtype, "ordered", False):
                raise ValueError(f"{notes[-1]} Give them a place among the ordered categories.")
            classes = classes.union(unseen.infer_objects())
    if len(classes) == 1:
        only = classes.tolist()[0]
        other = f"not {only}" if isinstance(only, str) else type(only)(not only)
        notes.append(f"Every label is {only!r}, so the other class is called {other!r}.")
        classes = pd.Index(sorted([only, other]))
    return classes


def _with_unused_grades(grades: pd.Index, notes: list[str]) -> pd.Index:
    """Return the scale of equal steps that numbered grades lie on, if they fill half of it."""
    if len(grades) < 3 or np.allclose(gaps := np.diff(grades), gaps[0]):
        return grades
    steps = np.asarray(grades - grades[0]) / gaps.min()
    declare = "To give the scale yourself, make the labels an ordered categorical."
    if not np.allclose(steps, steps.round()) or steps[-1] >= 2 * len(grades):
        notes.append(f"The grades {listing(grades, 12)} are taken as neighbours. {declare}")
        return grades
    unused = grades[0] + gaps.min() * np.setdiff1d(range(round(steps[-1])), steps.round())
    notes.append(f"Nobody gave the grades {listing(unused)}, which stay on the scale. {declare}")
    return grades.union(unused.round(9))


def _without_unknowns(gold: pd.Series, labels: pd.Series) -> pd.Series:
    """Leave out blanks, and gold such as "NA" unless workers gave it as a class."""
    gold = gold.dropna().infer_objects()
    unused = class_positions(gold, pd.Index(labels.unique().tolist())) < 0
    return gold[~(gold.astype(str).str.casefold().isin(NO_VALUE).to_numpy() & unused)]


def _match_gold(
    gold: pd.Series | None, tasks: pd.Index, classes: pd.Index, doubts: list[Doubt]
) -> np.ndarray:
    known = np.full(len(tasks), -1, dtype=np.int32)
    if gold is None or gold.empty:
        return known
    gold = gold[~pd.DataFrame({"task": gold.index, "label": gold.array}).duplicated().to_numpy()]
    row = positions(tasks, gold.index, "gold")
    known[row >= 0] = class_positions(gold, classes)[row[row >= 0]]
    if len(strangers := gold.index.delete(row[row >= 0])):
        if len(strangers) == len(gold):
            raise ValueError(
                f"gold has {len(strangers):,} tasks that nobody labelled: {listing(strangers, 5)}. "
                f"The labelled tasks are {listing(tasks, 3)}. Index gold by the same task ids."
            )
        examples = f"{listing(strangers[:1])}, where the labels have {listing(tasks[:1])}"
        doubts.append(Doubt("gold_unlabelled", None, examples, len(strangers)))
    return known


def _match_features(features: pd.DataFrame, tasks: pd.Index, notes: list[str]) -> pd.DataFrame:
    refuse_beyond_limits({"features": features.shape[1], "tasks with features": len(tasks)})
    row = positions(tasks, features.index, "features")
    if (row < 0).any():
        raise ValueError(
            f"features has no row for {(row < 0).sum():,} labelled tasks: "
            f"{listing(tasks[row < 0], 5)}. Its own are {listing(features.index, 3)}. Index it "
            "by the same task ids, with a row for each."
        )
    if len(spare := features.index.delete(row)):
        notes.append(
            f"features has {len(spare):,} tasks that nobody labelled ({listing(spare, 3)}); "
            "predict gives them labels."
        )
    features = features.iloc[row].set_axis(tasks)
    # Scaled to unit variance, the rounding error of a constant would count as a feature.
    low, high = features.min(), features.max()
    size = np.maximum(-low, high)
    constant = (high - low <= 1e-12 * size) | ((size < 1e-14) & (features == 0).any())
    return features.mask(np.broadcast_to(constant, features.shape), low, axis=1)
