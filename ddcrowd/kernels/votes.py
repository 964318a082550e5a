"""The likelihood of a task's votes in each of its states, from a table of log probabilities.

Votes are independent given the state, except that some may repeat a *source*: a suggestion, or the
unseen answer of their bloc. With b that answer, and f the chance of repeating it,

    P(the source's votes | s) = Σ_b P(b | s) Π_j ((1 - f_j) P(vote j | s) + f_j [vote j = b])
                              = Π_j (1 - f_j) P(vote j | s) × Σ_b P(b | s) Π_{j: b} boost_j.

The last product is over the votes for b, and boost_j = 1 + f_j / ((1 - f_j) P(vote j | s)). The sum
has one term if b was seen. The work follows the number of votes, not tasks × workers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ddcrowd.kernels.answers import answer_table
from ddcrowd.kernels.elementary import normalise, sum_rows

#: Added to the log probability of the answers that a source is known not to have given.
RULED_OUT = -1e4


class Algebra(NamedTuple):
    """The operations that the model's formulas need, for arrays or for PyTensor's graphs.

    So each formula is written once, and serves both the PyMC model and a saved fit. The first
    three are the kernels of the same names, and the last is the module with ``log`` and so on.
    """

    answer_table: Callable
    sum_rows: Callable
    normalise: Callable
    xp: Any


def _typed(function: Callable, *dtypes: type) -> Callable:
    """Give a kernel one type and layout of each array, since Numba compiles again for another."""
    return lambda *given: function(
        *(np.require(x, dtype, ["C", "W"]) for x, dtype in zip(given, dtypes, strict=False)),
        *given[len(dtypes) :],
    )


ARRAYS = Algebra(
    _typed(answer_table, float, float, float),
    _typed(sum_rows, float, np.int32, np.int32, float),
    _typed(normalise, float),
    np,
)


class Sources(NamedTuple):
    """Answers that some votes may repeat, such as a suggestion or the source of a bloc.

    Attributes
    ----------
    of_vote : (vote,)
        The place among these answers of the one that a vote may repeat, or -1.
    task, worker : (source,)
        Each answer's task, and the row of the workers' parameters that gave it.
    label : (source,)
        The answer, or -1 if it was not seen.
    """

    of_vote: Any
    task: Any
    worker: Any
    label: Any


def state_likelihoods(
    on: Algebra,
    table: Any,
    votes: tuple[Any, Any, Any, Any],
    n_tasks: Any,
    follow: Any = None,
    sources: Sources | None = None,
) -> Any:
    """Return log P(votes, and any seen sources | state), by task and state.

    Parameters
    ----------
    table : (row, answer, state)
        log P(answer | state).
    votes : four of (vote,)
        Each vote's task, row, label and weight.
    follow : (row,)
        The log odds of repeating a source.
    """
    task, row, label, weight = votes
    n_answers, n_states = table.shape[1], table.shape[2]
    cell, by_cell = row * n_answers + label, table.reshape((-1, n_states))
    alone = on.sum_rows(by_cell, cell, task, weight, n_tasks)
    if sources is None:
        return alone

    xp, j = on.xp, (sources.of_vote >= 0).nonzero()[0]
    count, seen = sources.task.shape[0], sources.label[:, None]
    boost = xp.logaddexp(0.0, follow[:, None, None] - table).reshape((-1, n_states))
    place = sources.of_vote[j] * n_answers + label[j]
    repeats = on.sum_rows(boost, cell[j], place, weight[j], count * n_answers)
    own = (sources.worker[:, None] * n_answers + xp.arange(n_answers)).ravel()
    said = on.sum_rows(by_cell, own, xp.arange(own.shape[0]), xp.ones(own.shape), own.shape[0])
    barred = RULED_OUT * ((seen >= 0) & (abs(seen - xp.arange(n_answers)) > 0))
    joint = (said + repeats).reshape((count, n_answers, n_states)) + barred[:, :, None]
    shared = on.sum_rows(
        on.normalise(joint)[0], xp.arange(count), sources.task, xp.ones(count), n_tasks
    )
    deciding = on.sum_rows(-xp.logaddexp(0.0, follow)[:, None], row[j], task[j], weight[j], n_tasks)
    return alone + shared + deciding.ravel()[:, None]


def state_prior(log_shares: Any, log_mass: Any) -> Any:
    """Return log P(state), given those of the classes, which may be by task, and the nodes."""
    joint = log_shares[..., None] + log_mass
    return joint.ravel() if joint.ndim == 2 else joint.reshape((joint.shape[0], -1))


def posterior(on: Algebra, log_joint: Any) -> tuple[Any, Any]:
    """Return the logsumexp and the softmax of each row."""
    log_total, shares = on.normalise(log_joint[:, :, None])
    return log_total.ravel(), shares.reshape(log_joint.shape)
