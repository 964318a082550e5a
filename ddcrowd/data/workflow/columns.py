"""A project's workflow as the table and the user state it, matched to the crowd's numbering."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import as_list, listing, number_ids
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.matching import class_positions, positions
from ddcrowd.data.workflow.reviews import seeming_reviewers

#: The name of the queue of the tasks that have none, where others do.
NO_QUEUE = "(none)"


def without_workflow(
    votes: pd.DataFrame, reviewers: Collection[Any] | None, notes: list[str]
) -> pd.DataFrame:
    """Leave out the columns that the paper's methods have no place for, and say so."""
    if reviewers is not None and as_list(reviewers):
        raise ValueError("The paper's methods have no reviewers. Use method='wiener'.")
    if unused := [name for name in ("suggestion", "queue", "submitted") if name in votes]:
        notes.append(f"Only method='wiener' uses the columns {listing(unused)}.")
    return votes.drop(columns=unused)


def suggestions(votes: pd.DataFrame, classes: pd.Index, notes: list[str]) -> np.ndarray:
    """Return the class that each vote's worker was shown, or -1."""
    if "suggestion" not in votes:
        return np.full(len(votes), -1, np.int32)
    places = class_positions(votes["suggestion"], classes)
    if len(unknown := votes["suggestion"][places < 0].dropna().unique()):
        notes.append(
            f"No worker gave the suggested labels {listing(unknown)}, so the votes that "
            "were shown them count as made without a suggestion."
        )
    return places.astype(np.int32)


def task_queues(votes: pd.DataFrame, task: np.ndarray) -> tuple[np.ndarray, pd.Index]:
    """Return each task's queue, and their names.

    A task that was in several has its earliest, or else the largest. A later one may have been
    chosen by the votes, which would then count twice.
    """
    if "queue" not in votes:
        return np.zeros(task.max() + 1, int), pd.Index([NO_QUEUE], name="queue")
    code, ids = number_ids(votes["queue"].astype(object).fillna(NO_QUEUE).infer_objects())
    rows = pd.DataFrame({"task": task, "unnamed": votes["queue"].isna().to_numpy()})
    rows["time"] = votes["submitted"].to_numpy() if "submitted" in votes else 0
    rows = rows.assign(small=-np.bincount(code)[code], queue=code)
    first = rows.sort_values(list(rows)).drop_duplicates("task")["queue"]
    used, place = np.unique(first, return_inverse=True)
    return place, ids[used].rename("queue")


def named_workers(names: Collection[Any] | None, workers: pd.Index, role: str) -> np.ndarray:
    """Return by worker whether they are among the names that the argument ``role`` gave."""
    wanted = pd.Index([] if names is None else as_list(names), tupleize_cols=False).unique()
    if wanted.empty:
        return np.zeros(len(workers), bool)
    if ((place := positions(wanted, workers, "The labels")) < 0).any():
        raise ValueError(
            f"{role} names {listing(wanted[place < 0], 5)}, who gave no label. The workers are "
            f"{listing(workers, 12)}."
        )
    if role == "reviewers" and len(place) == len(workers):
        raise ValueError("reviewers names every worker. Name only those who review the others.")
    return np.isin(np.arange(len(workers)), place)


def with_undeclared_reviewers(crowd: Crowd, named: bool) -> Crowd:
    """Say who seems to be a reviewer. Unless the user has ``named`` them, add the clear ones."""
    clear, possible = seeming_reviewers(crowd)
    clear &= not named
    crowd.doubts.extend(Doubt("seeming_reviewer", one) for one in crowd.workers[clear])
    crowd.doubts.extend(Doubt("possible_reviewer", one) for one in crowd.workers[possible & ~clear])
    return replace(crowd, reviewer=crowd.reviewer | clear)
