"""The next batch of votes, labelled by a fit: whom to review, and what to relabel."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesconf._shared.doubts import Doubt
from ddcrowd.results.accuracy import DOUBTFUL
from ddcrowd.results.base import Worded
from ddcrowd.results.batch_workers import check_workers, trust_in
from ddcrowd.results.new_tasks import NewVotes, expected_confusions

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit


@dataclass(frozen=True, repr=False, eq=False)
class Batch(Worded):
    """What `CrowdFit.next_batch` returns.

    Attributes
    ----------
    probabilities : DataFrame
        Tasks by classes.
    tasks : DataFrame
        By task: ``label``, its ``probability``, ``votes``, and the task's own columns.
    annotators : DataFrame
        By worker: their ``labels``; how many were ``checked`` by another worker or a control task;
        their ``agreement`` with the others' label, and the agreement ``expected`` from the fit; the
        probability that they are much ``worse`` than that; and any ``reason`` to review them.
    controls : ndarray
        Whether the crowd was right, on each control task.
    origins, answers, data_notes
        For the ``account``: where each role was read from, each answer's count, and what was left
        out or changed.
    """

    probabilities: pd.DataFrame
    tasks: pd.DataFrame
    annotators: pd.DataFrame
    controls: np.ndarray
    origins: dict[str, str]
    answers: dict[Any, float]
    data_notes: list[str]
    _doubts: list[Doubt]

    def to_review(self) -> pd.DataFrame:
        """Return the workers who did worse than expected, and those whom the fit doubted."""
        listed = self.annotators[self.annotators["reason"] != ""]
        return listed.sort_values("worse", ascending=False, kind="stable")

    def to_relabel(self, below: float = DOUBTFUL) -> pd.DataFrame:
        """Return the tasks whose label is less probable than this, the most doubtful first."""
        doubtful = self.tasks[self.tasks["probability"] < below]
        return doubtful.sort_values("probability", kind="stable")


def label_batch(fit: "CrowdFit", new: NewVotes) -> Batch:
    """Do the work of `CrowdFit.next_batch`."""
    classes = len(fit.confusion.columns)
    truth, control = new.truth.copy(), new.known >= 0
    right = truth[control].argmax(axis=1) == new.known[control]
    truth[control] = np.eye(classes)[new.known[control]]
    probabilities, tasks = fit._tabulated(truth, new.about.index)
    each = len(truth) // len(tasks)  # With several labels, a task has a vote for each class.
    check = partial(check_workers, new.scoring, new.votes, new.known, expected_confusions(fit))
    workers = check()
    if (workers["worse"] > 0.5).any():  # Whoever was compared with them deserves a second hearing.
        workers = check(trust_in(new.votes, workers))
    workers = workers.drop(columns="loss").set_axis(new.workers)
    workers[["labels", "checked"]] //= each
    earlier = fit.to_review()["reason"] + " in the fit"
    earlier = np.append(earlier.reindex(fit.annotators.index, fill_value=""), "")
    earlier = earlier[np.unique(new.votes["worker"]).clip(max=len(fit.annotators))]
    workers["reason"] = np.where(workers["worse"] > 0.5, "worse than expected", earlier)
    tasks["votes"] = new.votes.groupby("task")["worker"].nunique().to_numpy()[::each]
    counts = np.bincount(new.votes["label"], new.votes["share"], classes)
    if each > 1:
        counts = np.bincount(
            new.votes["task"] % each, new.votes["label"] * new.votes["share"], each
        )
    answers = dict(zip(probabilities.columns.tolist(), counts.tolist(), strict=True))
    tasks = pd.concat([tasks, new.about], axis=1)
    return Batch(probabilities, tasks, workers, right, new.origins, answers, new.notes, new.doubts)
