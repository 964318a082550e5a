"""Votes in the form that the likelihood takes, for a fit and for the votes that it later scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ddcrowd.kernels.crowd import Ballots, VoterRows
from ddcrowd.kernels.votes import Sources

#: Normal scores of confidence are rounded to this step, so that votes can share a row.
SCORE_STEP = 0.2


class Voters(NamedTuple):
    """Who has parameters for voting, in the order that `CrowdParameters` describes.

    Attributes
    ----------
    worker : (voter,)
        The worker behind each. A source has none, and the number there is not used.
    source : (worker,)
        The voter whom the worker's bloc may repeat, or -1.
    """

    worker: np.ndarray
    source: np.ndarray


def cast(
    votes: dict[str, np.ndarray], queue: np.ndarray, voters: Voters, ticks: bool
) -> tuple[VoterRows, Ballots]:
    """Number the votes' conditions and their sources.

    Parameters
    ----------
    votes : mapping of (vote,)
        The ``task``, ``voter``, ``label``, ``weight``, ``share``, ``score``, ``suggestion`` and
        ``single`` of votes that are sorted by task. The last voter makes any suggestions.
    queue : (task,)
    ticks : bool
        Whether the queues are classes to tick, on which workers vote differently.
    """
    task, voter, suggestion, single = (votes[x] for x in ("task", "voter", "suggestion", "single"))
    count, sources = voters.worker.size, None
    if voters.source.max() >= 0 or suggestion.max() >= 0:
        source = np.where(suggestion >= 0, count - 1, voters.source[voters.worker[voter]])
        of_vote = np.full(task.size, -1)
        of_vote[source >= 0], answers = _distinct(
            np.array([task, source, suggestion])[:, source >= 0]
        )
        sources = Sources(of_vote, *answers)

    row, rows = voter, VoterRows(voters.worker)
    if ticks or single.any() or votes["score"].any() or suggestion.max() >= 0:
        steps = np.round(votes["score"] / SCORE_STEP)
        conditions = np.array(
            [voter, queue[task] * (single | ticks), steps, suggestion >= 0, single], int
        )
        if sources is not None:  # A source answers plainly, but in its task's queue.
            plain = np.pad([sources.worker, queue[sources.task] * ticks], [(0, 3), (0, 0)])
            conditions = np.hstack([conditions, plain])
        place, (own, in_queue, steps, shown, alone) = _distinct(conditions)
        row, alone = place[: task.size], alone > 0 if single.any() else None
        rows = VoterRows(voters.worker[own], own, in_queue, SCORE_STEP * steps, shown, alone)
        sources = sources and sources._replace(worker=place[task.size :])
    columns = votes["label"], votes["weight"], votes["share"]
    return rows, Ballots(task, row.astype(np.int32), *columns, queue, sources)


def _distinct(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's place among the distinct ones, in order of appearance, and those."""
    table = pd.DataFrame(columns.T)
    place = table.groupby(list(table), sort=False).ngroup().to_numpy()
    return place, columns[:, np.unique(place, return_index=True)[1]]
