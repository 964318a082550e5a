"""The next batch of votes, labelled by a fit: whom to review, and what to relabel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesconf._shared.interface.display import Block, Printable
from ddcrowd.results import display
from ddcrowd.results.accuracy import share_right
from ddcrowd.results.batch_workers import check_workers, trust_in
from ddcrowd.results.new_tasks import NewVotes, expected_confusions
from ddcrowd.results.phrases import DOUBTFUL, count

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit


@dataclass(frozen=True, repr=False, eq=False)
class Batch(Printable):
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
    notes : list of str
    """

    probabilities: pd.DataFrame
    tasks: pd.DataFrame
    annotators: pd.DataFrame
    notes: list[str]

    def to_review(self) -> pd.DataFrame:
        """Return the workers who did worse than expected, and those whom the fit doubted."""
        listed = self.annotators[self.annotators["reason"] != ""]
        return listed.sort_values("worse", ascending=False, kind="stable")

    def to_relabel(self, below: float = DOUBTFUL) -> pd.DataFrame:
        """Return the tasks whose label is less probable than this, the most doubtful first."""
        doubtful = self.tasks[self.tasks["probability"] < below]
        return doubtful.sort_values("probability", kind="stable")

    def _blocks(self) -> Iterator[Block]:
        yield (
            f"{count(len(self.annotators), 'worker')} gave "
            f"{count(self.annotators['labels'].sum(), 'answer')} on "
            f"{count(len(self.tasks), 'new task')}. If they work as they did in the fit, "
            f"{self.tasks['probability'].mean():.0%} of the labels should be right."
        )
        yield self.notes
        checked = bool(self.annotators["checked"].any())
        yield from display.to_act_on(
            self.to_review(), self.to_relabel(), len(self.annotators), checked
        )


def label_batch(fit: "CrowdFit", new: NewVotes) -> Batch:
    """Do the work of `CrowdFit.next_batch`."""
    classes = len(fit.confusion.columns)
    truth, notes, control = new.truth.copy(), list(new.notes), new.known >= 0
    if control.any():
        right = pd.Series(truth[control].argmax(axis=1) == new.known[control])
        notes.append(f"On the control tasks, the crowd's accuracy is {share_right(right)}.")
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
    return Batch(probabilities, pd.concat([tasks, new.about], axis=1), workers, notes)
