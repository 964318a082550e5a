"""The arrays that the likelihood of the votes takes: some votes, and a way of voting."""

from typing import Any, NamedTuple

import numpy as np

from ddcrowd.kernels.votes import sweep


class Ballots(NamedTuple):
    """Votes sorted by task, as arrays or as a model's data.

    Attributes
    ----------
    start : (task + 1,)
        The votes on task ``i`` are ``start[i]:start[i + 1]``.
    worker, label, weight : (vote,)
        Who voted, for what, and with what share of one vote.
    cues : (vote, cue)
        Normal scores of what tells how good a vote is, or 0 where it is not known.
    """

    start: Any
    worker: Any
    label: Any
    weight: Any
    cues: Any

    def of(self, tasks: np.ndarray) -> "Ballots":
        """Return the votes on some tasks."""
        start, rows = rows_of(self.start, tasks)
        return Ballots(start, *(values[rows] for values in self[1:]))


class Voting(NamedTuple):
    """How a crowd votes, as arrays or as graphs of a model's variables.

    A task has an apparent class, which is what the crowd as a whole sees, and a node of
    difficulty. The deciders are the workers, and then the unseen source of each bloc.

    Attributes
    ----------
    drift : (decider, class, node)
    lean : (decider, class)
        The log odds of giving the apparent class are 2μ/σ² = gain × drift + lean.
    log_error : (decider, answer, class, node or 1)
        Log probability that a miss is this answer. Not read when there are two classes.
    slope : (worker, cue)
    tilt : (worker, cue, class)
        A vote's gain is 1 + slope · cues, and tilt · cues is added to its lean.
    follow : (worker,)
        The log odds that a member of a bloc repeats its source.
    prior : (task or 1, class)
    mix : (worker, class or 0)
        The apparent class has the log weights ``prior`` + the mean ``mix`` of the task's workers.
    log_mass : (node,)
        The log probability of each node.
    mislead : (class, node)
        The log odds that the true class is not the apparent one, if classes are equally common.
    rival : (class, node, true class)
    credit : (worker,)
        Those odds are shared among the other classes in proportion to ``rival`` plus the
        ``credit`` of the workers who gave that class, divided by the number of votes.
    truth_lean : (true class,)
    insight : (worker,)
        The true class also has the apparent one's log weights, plus ``truth_lean``, plus the
        ``insight`` of the workers who gave it, divided by the number of votes.
    bloc : (worker,)
        Each worker's bloc, or -1.
    """

    drift: Any
    lean: Any
    log_error: Any
    slope: Any
    tilt: Any
    follow: Any
    prior: Any
    mix: Any
    log_mass: Any
    mislead: Any
    rival: Any
    truth_lean: Any
    credit: Any
    insight: Any
    bloc: Any

    @property
    def logit(self) -> Any:
        """2μ/σ² by decider, class and node, for a vote without cues."""
        return self.drift + self.lean[:, :, None]

    def judge(self, votes: Ballots) -> "Verdict":
        """Return what these votes say of their tasks."""
        reals = [np.require(x, float, ["C", "W"]) for x in (*self[:-1], *votes[3:])]
        whole = [np.require(x, np.int32, ["C", "W"]) for x in (self.bloc, *votes[:3])]
        arguments: list[Any] = [*reals[:-2], *whole, *reals[-2:], np.empty(0, np.int32), True]
        log_likelihood, *_, states, truth = sweep(*arguments)
        return Verdict(log_likelihood, states, truth)


class Verdict(NamedTuple):
    """By task: log P(votes), P(apparent class, node | votes) and P(true class | votes)."""

    log_likelihood: np.ndarray
    states: np.ndarray
    truth: np.ndarray


def rows_of(start: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where some groups start once their rows are gathered, and those rows."""
    sizes = start[groups + 1] - start[groups]
    first = np.append(0, np.cumsum(sizes))
    return first, np.arange(first[-1]) + np.repeat(start[groups] - first[:-1], sizes)
