"""What a crowd's parameters say of some votes: each task's state, and then its true class.

docs/crowd-specification.md has the formulas. Each field below is an array, or a graph of one, or
None where a crowd has no such thing.
"""

from typing import Any, NamedTuple

import numpy as np

from ddcrowd.kernels.votes import (
    ARRAYS,
    RULED_OUT,
    Algebra,
    Sources,
    posterior,
    state_likelihoods,
    state_prior,
)


class CrowdParameters(NamedTuple):
    """How a crowd votes, and how the truth follows from that.

    The *voters* are the workers, the later selves of those who tired, the source of each bloc, and
    whatever made the suggestions, in that order.

    Attributes
    ----------
    drift : (voter, class, answer)
    bias : (voter, answer)
    ease, log_mass : (node,)
        Each node's factor on the drift, and its log probability.
    level : (class,)
        The log weights of the apparent classes.
    link : (state, class)
        The weights of the true classes.
    sway : scalar
        The share of what a task adds to ``level`` that it also adds to those weights' logs.
    rated_drift, rated_bias
        What one SD of confidence adds to ``drift`` and ``bias``.
    follow : (worker, 2)
        The log odds of repeating the source of one's bloc, and of repeating a suggestion.
    by_features, by_queue, by_worker : (task, class), (queue, class) and (worker, class)
        What these add to a task's log weights. It has the mean of its workers'.
    queue_gain, queue_bias : (queue,) and (queue, answer)
        A factor on the drift of the votes in each queue, and what is added to their bias.
    insight : (worker,)
        The true class's log weight gains its mean over the task's votes for that class.
    authority : (worker, answer)
        The odds that the true class is simply this answer of this worker.
    """

    drift: Any
    bias: Any
    ease: Any
    log_mass: Any
    level: Any
    link: Any
    sway: Any
    rated_drift: Any = None
    rated_bias: Any = None
    follow: Any = None
    by_features: Any = None
    by_queue: Any = None
    by_worker: Any = None
    queue_gain: Any = None
    queue_bias: Any = None
    insight: Any = None
    authority: Any = None


class VoterRows(NamedTuple):
    """The distinct conditions under which votes were cast.

    A row has a worker, the voter who they then were, the queue, the normal score of the confidence,
    and whether a suggestion was shown. It is ``single`` if nothing checks its votes. Where all
    votes are plain, the rows are just the voters, and have only the first field.
    """

    worker: Any
    voter: Any = None
    queue: Any = None
    score: Any = None
    shown: Any = None
    single: Any = None


class Ballots(NamedTuple):
    """Votes, sorted by task.

    Attributes
    ----------
    task, row, label : (vote,)
    weight : (vote,)
        What it counts for in the likelihood.
    share : (vote,)
        Its share of one vote by its worker on its task.
    queue : (task,)
    """

    task: Any
    row: Any
    label: Any
    weight: Any
    share: Any
    queue: Any
    sources: Sources | None = None

    def of(self, tasks: np.ndarray) -> "Ballots":
        """Return the votes on some tasks, which are given in rising order."""
        start, votes = gather_groups(
            *np.searchsorted(self.task, np.array([tasks, tasks + 1], self.task.dtype))
        )
        task, sources = (
            np.repeat(np.arange(tasks.size, dtype=np.int32), np.diff(start)),
            self.sources,
        )
        if sources is not None:
            kept = np.isin(sources.task, tasks)
            sources = Sources(
                np.append(np.cumsum(kept) - 1, -1)[sources.of_vote[votes]],
                np.searchsorted(tasks, sources.task[kept]),
                sources.worker[kept],
                sources.label[kept],
            )
        columns = (x[votes] for x in (self.row, self.label, self.weight, self.share))
        return Ballots(task, *columns, self.queue[tasks], sources)  # type: ignore[call-arg]


def gather_groups(begin: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Given where some runs begin and end, return where they begin once joined, and their rows."""
    sizes = end - begin
    first = np.append(0, np.cumsum(sizes))
    return first, np.arange(first[-1]) + np.repeat(begin - first[:-1], sizes)


def voting(on: Algebra, crowd: CrowdParameters, rows: VoterRows) -> tuple[Any, Any, Any, Any]:
    """Return each row's drift, bias, ease at each node, and log odds of repeating its source."""
    drift, bias, ease = crowd.drift, crowd.bias, crowd.ease[None]
    if rows.voter is None:
        return drift, bias, ease, None if crowd.follow is None else crowd.follow[rows.worker, 0]
    drift, bias = drift[rows.voter], bias[rows.voter]
    if crowd.rated_drift is not None:
        drift = drift + rows.score[:, None, None] * crowd.rated_drift[rows.voter]
        bias = bias + rows.score[:, None] * crowd.rated_bias[rows.voter]
    if crowd.queue_gain is not None:
        drift = drift * crowd.queue_gain[rows.queue][:, None, None]
        bias = bias + crowd.queue_bias[rows.queue]
    if rows.single is not None:
        single = rows.single[:, None]
        level = crowd.level[None]
        if crowd.by_queue is not None:
            level = level + crowd.by_queue[rows.queue]
        unchecked = _unchecked(on, crowd, drift, level) - level[:, None]
        drift = on.xp.where(single[:, None], unchecked, drift)
        bias, ease = on.xp.where(single, level, bias), on.xp.where(single, 1.0 * (ease > 0), ease)
    follow = None if crowd.follow is None else crowd.follow[rows.worker, rows.shown]
    return drift, bias, ease, follow


def _unchecked(on: Algebra, crowd: CrowdParameters, drift: Any, level: Any) -> Any:
    """Return log P(answer | class) for votes that nothing checks, by row, class and answer.

    A worker who often gives one answer may be biased, or may have been given such tasks, and single
    votes cannot say which. So there, errors leave the classes' shares π as they are: with Q the
    worker's error rate between two classes, P(k | z) = Q[z, k] × min(1, π[k] / π[z]). That is
    Metropolis's rule, under which the answers' shares say nothing of the worker. An ambiguous
    task gets a guess in the shares π, whose log weights are ``level``.
    """
    xp, count = on.xp, crowd.level.shape[0]
    nodes = xp.arange(crowd.log_mass.shape[0]) % crowd.ease.shape[0]
    legible = xp.where(crowd.ease[nodes] > 0, crowd.log_mass, RULED_OUT)
    usual = confusions(
        on, drift, xp.zeros((drift.shape[0], count)), crowd.ease, log_shares(on, legible)
    )
    rarer = xp.exp(xp.minimum(level[:, None, :] - level[:, :, None], 0))
    errors = (usual + usual.swapaxes(1, 2)) / 2 * rarer * (1 - xp.eye(count))
    table = xp.maximum(errors + xp.eye(count) * (1 - errors.sum(axis=2, keepdims=True)), 1e-12)
    return xp.log(table)[:, xp.arange(drift.shape[1]) * count // drift.shape[1]]


def class_shifts(on: Algebra, crowd: CrowdParameters, rows: VoterRows, votes: Ballots) -> Any:
    """Return what each task adds to the classes' ``level``, or 0 if nothing does."""
    shifts = 0.0 if crowd.by_features is None else crowd.by_features
    if crowd.by_queue is not None:
        shifts = shifts + crowd.by_queue[votes.queue]
    if crowd.by_worker is not None:
        worker, n_tasks = rows.worker[votes.row], votes.queue.shape[0]
        shifts = shifts + on.sum_rows(
            crowd.by_worker, worker, votes.task, _mean(on, votes), n_tasks
        )
    return shifts


def log_shares(on: Algebra, log_weights: Any) -> Any:
    """Return the log softmax of one row, or of each."""
    log_total = posterior(on, log_weights.reshape((-1, log_weights.shape[-1])))[0]
    return log_weights - (log_total[0] if log_weights.ndim == 1 else log_total[:, None])


def true_classes(
    on: Algebra, crowd: CrowdParameters, rows: VoterRows, votes: Ballots, states: Any, shifts: Any
) -> Any:
    """Return P(true class | votes) by task, given P(state | votes) and `class_shifts`."""
    n_tasks, count = votes.queue.shape[0], crowd.link.shape[1]
    worker, cell = rows.worker[votes.row], votes.task * count + votes.label

    def by_answer(values: Any, row: Any, weight: Any) -> Any:
        sums = on.sum_rows(values.reshape((-1, 1)), row, cell, weight, n_tasks * count)
        return sums.reshape((n_tasks, count))

    shifts = crowd.sway * shifts
    if crowd.insight is not None:
        shifts = shifts + by_answer(crowd.insight, worker, _mean(on, votes))
    if np.ndim(shifts):
        pull = posterior(on, shifts)[1]
        truth = pull * ((states / (pull @ crowd.link.T)) @ crowd.link)
    else:
        truth = states @ (crowd.link / crowd.link.sum(axis=1, keepdims=True))
    if crowd.authority is None:
        return truth
    odds = by_answer(crowd.authority, worker * count + votes.label, votes.share)
    return (truth + odds) / (1 + odds.sum(axis=1, keepdims=True))


def _mean(on: Algebra, votes: Ballots) -> Any:
    """Return each vote's weight in a mean over its task."""
    row = on.xp.zeros(votes.task.shape, "int32")
    total = on.sum_rows(on.xp.ones((1, 1)), row, votes.task, votes.share, votes.queue.shape[0])
    return votes.share / total.ravel()[votes.task]


def evidence(on: Algebra, crowd: CrowdParameters, rows: VoterRows, votes: Ballots) -> Any:
    """Return log P(votes, node | apparent class), by task and state."""
    drift, bias, ease, follow = voting(on, crowd, rows)
    table, cast = on.answer_table(drift, bias, ease)[0], votes[:4]
    return state_likelihoods(on, table, cast, votes.queue.shape[0], follow, votes.sources)


class Verdict(NamedTuple):
    """By task: log P(votes), P(state | votes) and P(true class | votes)."""

    log_likelihood: Any
    states: Any
    truth: Any


def judge(crowd: CrowdParameters, rows: VoterRows, votes: Ballots, on: Algebra = ARRAYS) -> Verdict:
    """Return what these votes say of their tasks."""
    shifts = class_shifts(on, crowd, rows, votes)
    prior = state_prior(log_shares(on, crowd.level + shifts), crowd.log_mass)
    log_likelihood, states = posterior(on, prior + evidence(on, crowd, rows, votes))
    return Verdict(log_likelihood, states, true_classes(on, crowd, rows, votes, states, shifts))


def confusions(on: Algebra, drift: Any, bias: Any, ease: Any, log_mass: Any) -> Any:
    """Return P(answer | class) over all the nodes, by row, answer and class."""
    shares = on.answer_table(drift, bias, ease[None])[1]
    by_node = shares.reshape((-1, log_mass.shape[0])) @ on.xp.exp(log_mass)
    return by_node.reshape((drift.shape[0], drift.shape[2], -1))
