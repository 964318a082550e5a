"""The next batch of votes, labelled by a fit: whom to review, and what to relabel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesconf._shared.interface.display import Block, Printable
from ddcrowd.data.strata import sums
from ddcrowd.results import display, wording
from ddcrowd.results.new_tasks import NewVotes

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit

#: A task's workers are left out one at a time, or in this many turns if they are more.
TURNS = 10
#: A worker's loss is the share of their votes that ignore the task; past 1, they are inverted.
LOSSES = np.linspace(0, 2, 41)
#: Its prior: most workers are as they were, within the first SD, and the second share are not.
STEADY, CHANGED = 0.2, 0.05
#: A loss counts from this much more than the batch's usual, which is taken for harder tasks up to
#: the second number.
SERIOUS, HARDER = 0.35, 0.25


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

    def to_relabel(self, below: float = wording.DOUBTFUL) -> pd.DataFrame:
        """Return the tasks whose label is less probable than this, the most doubtful first."""
        doubtful = self.tasks[self.tasks["probability"] < below]
        return doubtful.sort_values("probability", kind="stable")

    def _blocks(self) -> Iterator[Block]:
        yield (
            f"{wording.count(len(self.annotators), 'worker')} gave "
            f"{wording.count(self.annotators['labels'].sum(), 'answer')} on "
            f"{wording.count(len(self.tasks), 'new task')}. If they work as they did in the fit, "
            f"{self.tasks['probability'].mean():.0%} of the labels should be right."
        )
        yield self.notes
        checked = bool(self.annotators["checked"].any())
        yield from display.to_act_on(self.to_review(), self.to_relabel(), checked)


def label_batch(fit: "CrowdFit", new: NewVotes) -> Batch:
    """Do the work of `CrowdFit.next_batch`."""
    classes = len(fit.confusion.columns)
    truth, notes, control = new.truth.copy(), list(new.notes), new.known >= 0
    if control.any():
        right = pd.Series(truth[control].argmax(axis=1) == new.known[control])
        notes.append(f"On the control tasks, the crowd's accuracy is {wording.share_right(right)}.")
        truth[control] = np.eye(classes)[new.known[control]]
    probabilities, tasks = fit._tabulated(truth, new.about.index)
    each = len(truth) // len(tasks)  # With several labels, a task has a vote for each class.
    confusions = fit.confusion.to_numpy().reshape(-1, classes, classes)
    sound = fit.annotators["labels"].mask(fit.annotators.index.isin(fit.suspects().index), 1e-9)
    usual = np.average(confusions, axis=0, weights=sound)
    expected = np.concatenate([confusions, [usual]])
    workers = _check_workers(new, expected)
    if (workers["worse"] > 0.5).any():  # Whoever was compared with them deserves a second hearing.
        trust = (1 - workers["loss"] * (workers["worse"] > 0.5)).clip(0).to_numpy()
        workers = _check_workers(
            new, expected, trust[pd.factorize(new.votes["worker"], sort=True)[0]]
        )
    del workers["loss"]
    workers[["labels", "checked"]] //= each
    earlier = fit.to_review()["reason"] + " in the fit"
    earlier = np.append(earlier.reindex(fit.annotators.index, fill_value=""), "")
    earlier = earlier[np.unique(new.votes["worker"]).clip(max=len(confusions))]
    workers["reason"] = np.where(workers["worse"] > 0.5, "worse than expected", earlier)
    tasks["votes"] = new.votes.groupby("task")["worker"].nunique().to_numpy()[::each]
    return Batch(probabilities, pd.concat([tasks, new.about], axis=1), workers, notes)


def _check_workers(
    new: NewVotes, confusions: np.ndarray, trust: np.ndarray | float = 1.0
) -> pd.DataFrame:
    """Compare each worker's new votes with what the others made of the same tasks.

    ``confusions`` are expected of the fit's workers, and then of a new one. The others' votes
    count as far as they have ``trust``.
    """
    task, worker, label = (new.votes[x].to_numpy() for x in ("task", "worker", "label"))
    place = new.votes.groupby("task")["worker"].rank(method="dense").astype(int)
    checked = (place.groupby(task).transform("max") > 1).to_numpy() & ~new.votes[
        "review"
    ].to_numpy()
    others = np.zeros((task.size, confusions.shape[1]))
    for turn in np.unique(place[checked] % TURNS):
        out = checked & (place % TURNS == turn).to_numpy()
        others[out] = new.scoring.apparent(~out * trust)[task[out]]

    own, rows = pd.factorize(worker, sort=True)[0], worker.clip(max=len(confusions) - 1)
    answers = np.eye(confusions.shape[1])[label]
    habit = sums(answers * new.votes[["share"]].to_numpy(), own) + 1 / confusions.shape[1]
    usual = (habit / habit.sum(axis=1, keepdims=True))[own, label]
    given = confusions[rows, :, label]
    control = (new.known[task] >= 0) & ~new.votes["review"].to_numpy()
    others[control], checked = (
        np.eye(confusions.shape[1])[new.known[task[control]]],
        checked | control,
    )
    share = new.votes["share"].to_numpy()  # One worker's repeats are one check.
    checked, control = checked * share, control * share
    sound, best = np.sum(others * given, axis=1), others.argmax(axis=1)
    losses = _losses(own, checked, sound, usual)
    harder = min(np.median(losses @ LOSSES), HARDER)
    # Workers who all go wrong together agree as ever, and only control tasks can show it.
    on_controls = _losses(own, control, sound, usual) @ (LOSSES > SERIOUS)
    expected = np.sum(others * confusions[rows, :, best], axis=1)
    count = pd.Series(np.bincount(own, checked))
    table = {
        "labels": np.bincount(own),
        "checked": count.round().astype(int),
        "agreement": np.bincount(own, checked * (label == best)) / count.where(count > 0),
        "expected": np.bincount(own, expected * share) / count.where(count > 0),
        "worse": np.maximum(losses @ (harder + SERIOUS < LOSSES), on_controls * control.any()),
    }
    return pd.DataFrame(table | {"loss": losses @ LOSSES}).set_axis(new.workers)


def _losses(own: np.ndarray, used: np.ndarray, sound: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return each worker's posterior over `LOSSES`, given their votes' chances at 0 and at 1."""
    chances = (((1 - x) * sound + x * usual).clip(1e-3, 1) for x in LOSSES)
    log_likelihood = np.column_stack([np.bincount(own, used * np.log(x)) for x in chances])
    prior = (1 - CHANGED) * softmax(-((LOSSES / STEADY) ** 2) / 2) + CHANGED / LOSSES.size
    return softmax(log_likelihood + np.log(prior), axis=1)
