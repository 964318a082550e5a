"""A large model's data in batches, each of which estimates the whole."""

from typing import Any

import numpy as np
import pandas as pd

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.timing import TimedVotes
from ddcrowd.kernels.crowd import gather_groups
from ddcrowd.models.observed import general_votes, named_arrays
from ddcrowd.models.parts import CrowdStructure

# A batch has at least this many votes, and there are at most this many batches.
BATCH_VOTES, MOST_BATCHES = 15_000, 24
# With fewer of a worker's votes than this, a batch misjudges that worker's curvature too badly.
WORKER_VOTES = 16
# That is for two classes, and doubles with four. With more, so few votes fall in each class that
# its curvature is mostly the prior's, which has no noise.
MOST_CLASSES = 4


def vote_batches(
    crowd: Crowd, structure: CrowdStructure, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Deal the tasks of a model of the votes at random into equal batches."""
    votes = general_votes(crowd, structure.votes)
    n_votes, n_tasks = crowd.task.size, len(crowd.tasks)
    cells = len(crowd.workers) * min(len(crowd.classes), MOST_CLASSES)
    most = min(n_votes // BATCH_VOTES, 2 * n_votes // (WORKER_VOTES * cells), n_tasks // 100)
    count = min(most, MOST_BATCHES)
    if count < 2:
        return [{}]
    batches = []
    for tasks in map(np.sort, np.array_split(rng.permutation(n_tasks), count)):
        batches.append(named_arrays("vote", votes.of(tasks)))
        if structure.basis is not None:
            batches[-1]["task_basis"] = structure.basis.values[tasks]
    return batches


def time_batches(decisions: TimedVotes, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Deal each worker's votes in the diffusion model into batches.

    A worker with few votes has fewer hands than there are batches, and they come round again.
    """
    worker, start = decisions.worker, decisions.start
    count = min(worker.size // BATCH_VOTES, MOST_BATCHES)
    if count < 2:
        return [{}]
    divisors = np.array([d for d in range(1, count + 1) if count % d == 0])
    hands = divisors[np.searchsorted(divisors[1:], np.bincount(worker) / WORKER_VOTES, "right")]
    turn = (
        pd.Series(worker).groupby(worker).cumcount() + rng.integers(count, size=hands.size)[worker]
    )
    period = hands[worker].astype(np.uint8)
    hand = (turn.to_numpy() % period).astype(np.uint8)
    batches = []
    for number in range(count):
        votes = np.flatnonzero(hand == number % period)
        first, rows = gather_groups(start[votes], start[votes + 1])
        batch = {x: getattr(decisions, x).take(rows, axis=0) for x in ("process", "rows")}
        batch |= {x: getattr(decisions, x)[votes] for x in ("time", "worker", "weight")}
        batch |= {"start": first, "weight": batch["weight"] * period[votes] / count}
        batches.append({f"decision_{name}": x for name, x in batch.items()})
    return batches
