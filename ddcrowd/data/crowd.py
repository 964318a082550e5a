"""Validated votes, features and gold, as the arrays that the models take."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesconf._shared.doubts import Doubt


@dataclass(frozen=True)
class Crowd:
    """Votes sorted by task, with tasks, workers and classes numbered in order.

    Attributes
    ----------
    tasks, workers, classes : Index
        The user's own values.
    task, worker, label, rt : (vote,)
    confidence : (vote,)
        On the table's own scale, or the place of an ordered category; NaN where there is none.
    weight : (vote,)
        One over the number of times that this worker labelled this task.
    suggestion : (vote,)
        The class that the worker was shown, or -1.
    submitted : (vote,) or None
        Dates or numbers, missing where the table has none.
    reviewer : (worker,)
        Whether the worker saw the others' votes, and had the last word.
    judge : (worker,)
        Whether the worker was named as a model, and so is no person.
    queues, queue : Index and (task,)
        The user's own values, which are none if there is only one, and each task's place there.
    gold : (task,)
        The known class, or -1.
    chosen : (task,)
        Whether it has gold that is not a random sample.
    control : (task,)
        Whether it was added to test the workers, and so is not of the population.
    blank : (task,)
        Whether it was drawn for random gold, and left blank.
    gold_weight : (task,)
        What its random gold counts for, given its chance of being drawn.
    missing : DataFrame
        As in `CrowdFit`.
    features : DataFrame or None
        In the order of ``tasks``.
    about : DataFrame
        The tasks' own columns, in that order too.
    personal : list of str
        Those of them that may tell who a worker is.
    ordered : bool
        Whether the classes are grades, from the lowest to the highest.
    categorical : bool
        Whether the labels were an ordered categorical.
    left_out : int
        How many rows of the table are not votes.
    without_votes : tuple of str
        The workers who have only such rows.
    origins : dict
        Where each role was read from.
    notes, doubts : list
        What was left out or changed on the way here, and what should lower trust in it.
    ticks : int
        With several labels a task, their number. Each run of that many ``tasks`` is then one of the
        user's, with a yes-or-no question for each.
    """

    tasks: pd.Index
    workers: pd.Index
    classes: pd.Index
    task: np.ndarray
    worker: np.ndarray
    label: np.ndarray
    rt: np.ndarray
    confidence: np.ndarray
    weight: np.ndarray
    suggestion: np.ndarray
    submitted: np.ndarray | None
    reviewer: np.ndarray
    judge: np.ndarray
    queues: pd.Index
    queue: np.ndarray
    gold: np.ndarray
    chosen: np.ndarray
    control: np.ndarray
    blank: np.ndarray
    gold_weight: np.ndarray
    missing: pd.DataFrame
    features: pd.DataFrame | None
    about: pd.DataFrame
    personal: list[str]
    ordered: bool
    categorical: bool
    left_out: int
    without_votes: tuple[str, ...]
    origins: dict[str, str]
    notes: list[str]
    doubts: list[Doubt]
    ticks: int = 0

    @property
    def multiclass(self) -> bool:
        """Whether an error can be more than one answer."""
        return len(self.classes) > 2

    @property
    def advised(self) -> np.ndarray:
        """By worker, whether they were shown any suggestion."""
        return np.bincount(self.worker[self.suggestion >= 0], minlength=len(self.workers)) > 0

    @property
    def audited(self) -> np.ndarray:
        """By task, whether it has gold that is a random sample."""
        return (self.gold >= 0) & ~self.chosen

    @property
    def timed(self) -> bool:
        """Whether there are times, and they are not all the same."""
        times = self.rt[np.isfinite(self.rt)]
        return bool(times.size and np.ptp(times) > 0)

    @cached_property
    def answers(self) -> sparse.csr_array:
        """The votes' weights by task, with a column for each worker and answer."""
        cell = self.worker * np.int64(len(self.classes)) + self.label
        shape = len(self.tasks), len(self.workers) * len(self.classes)
        return sparse.csr_array((self.weight, cell, self.start), shape)

    @cached_property
    def start(self) -> np.ndarray:
        """Where each task's votes begin, and then their total number."""
        return np.searchsorted(self.task, np.arange(len(self.tasks) + 1))

    def of_workers(self, kept: np.ndarray) -> Self:
        """Return the crowd of some of the workers, and of the tasks that they answered."""
        votes = kept[self.worker]
        tasks, task = np.unique(self.task[votes], return_inverse=True)
        queues, queue = np.unique(self.queue[tasks], return_inverse=True)
        parts = {
            ("label", "rt", "confidence", "weight", "suggestion", "submitted"): votes,
            ("workers", "reviewer", "judge"): kept,
            ("tasks", "gold", "chosen", "control", "blank", "gold_weight"): tasks,
        }
        fields = {
            name: values[rows]
            for names, rows in parts.items()
            for name in names
            if (values := getattr(self, name)) is not None
        }
        return replace(
            self,
            **fields,
            task=task.astype(np.int32),
            worker=(np.cumsum(kept, dtype=np.int32) - 1)[self.worker[votes]],
            queues=self.queues[queues] if queues.size > 1 else self.queues[:0],
            queue=queue,
            features=None if self.features is None else self.features.iloc[tasks],
            about=self.about.iloc[tasks],
            notes=[],
            doubts=[],
        )

    def counts(self, say: np.ndarray | None = None) -> np.ndarray:
        """Return the votes by task and class, each worker's multiplied by their ``say``."""
        shape = len(self.tasks), len(self.classes)
        weight = self.weight if say is None else self.weight * say[self.worker]
        return np.bincount(self.task * shape[1] + self.label, weight, np.prod(shape)).reshape(shape)

    def confusions(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the votes by worker, class and answer, given each task's class probabilities."""
        n_classes = len(self.classes)
        return (self.answers.T @ probabilities).reshape(-1, n_classes, n_classes).swapaxes(1, 2)


def grade_values(grades: pd.Index) -> np.ndarray:
    """Return the grades themselves if they are numbers, and else their places, from 0."""
    return np.array(grades if grades.dtype.kind in "iuf" else range(len(grades)), float)
