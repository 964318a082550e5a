"""Which votes check each other, which are corrections, and which came after a worker tired."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammainc

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.workflow.reviews import corrections
from ddcrowd.data.workflow.suggestions import accepted
from ddcrowd.data.workflow.tiring import late_votes

#: With this many votes on a task, workers' errors and the classes' shares can be told apart.
ENOUGH_VOTES = 3
#: Control tasks are given to many workers: over this many times as many as the median task.
FAR_MORE = 1.5
#: An answer gets tasks checked if it is this many times commoner on them than alone, beyond chance.
SELECTED, FALSE_ALARMS = 2, 0.001


@dataclass(frozen=True)
class VoteDesign:
    """How a crowd's votes came about.

    Attributes
    ----------
    overlap : (task,)
        About how many workers decided it, apart from corrections and accepted suggestions.
        Random gold counts as enough.
    control : (task,)
        Whether it has chosen gold and far more votes than the rest, and so is not one of them.
    weight : (vote,)
        What it counts for in the likelihood. A row that exists only because a reviewer disagreed
        cannot show how often that happens, and counts for nothing.
    checked : (vote,)
        Whether it can show how good its worker is. Its task has another worker's vote, or random
        gold, and it is not a correction.
    single : (vote,)
        Whether its task has no other vote and no gold, as most of its worker's have none, and
        its answer is not the reason.
    late : (vote,)
        Whether it came after its worker seems to have tired.
    tired : (tired,)
        The workers who have such votes.
    """

    overlap: np.ndarray
    control: np.ndarray
    weight: np.ndarray
    checked: np.ndarray
    single: np.ndarray
    late: np.ndarray
    tired: np.ndarray


def find_design(crowd: Crowd) -> VoteDesign:
    """Return a crowd's design."""
    weight = own = crowd.weight * ~corrections(crowd)
    if crowd.advised.any():
        own = weight * (1 - (crowd.suggestion >= 0) * accepted(crowd)[crowd.worker])
    overlap = np.maximum(np.bincount(crowd.task, own).round().clip(1), ENOUGH_VOTES * crowd.audited)
    rest = overlap[~crowd.chosen]
    control = crowd.chosen & (overlap > FAR_MORE * (np.median(rest) if rest.size else np.inf))
    checked = (weight > 0) & (~control & (overlap > 1))[crowd.task]
    late = late_votes(replace(crowd, weight=weight))
    return VoteDesign(
        overlap,
        control,
        weight,
        checked,
        _single(crowd, weight),
        late,
        np.unique(crowd.worker[late]),
    )


def have_one_vote(task: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return by task whether its votes' weights come to one at most."""
    return np.bincount(task, weight) < 1.5


def checks_follow_answers(task: np.ndarray, label: np.ndarray, weight: np.ndarray) -> bool:
    """Tell whether some answer is what gets a task more votes.

    The votes that are left alone then belong with the checked ones: apart, each part would show a
    bias that the worker does not have.
    """
    alone = have_one_vote(task, weight)
    given, checked = (np.bincount(label, weight * x[task]) for x in (alone, ~alone))
    if not (given.any() and checked.any()):
        return False
    tasks = np.sum(~alone)  # A task's votes go together, so each counts once.
    seen, expected = tasks * checked / checked.sum(), tasks * (given + 0.5) / (given.sum() + 1)
    return bool(np.any(gammainc(seen, SELECTED * expected) < FALSE_ALARMS))


def _single(crowd: Crowd, weight: np.ndarray) -> np.ndarray:
    """Return `VoteDesign.single`."""
    unknown = (crowd.gold < 0)[crowd.task]
    single = have_one_vote(crowd.task, weight)[crowd.task] & unknown
    single &= not checks_follow_answers(crowd.task, crowd.label, weight * unknown)
    mostly = np.bincount(crowd.worker, single) > np.bincount(crowd.worker) / 2
    return single & mostly[crowd.worker]
