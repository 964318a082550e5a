"""A large model's data in batches, each of which can stand in for the whole."""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from ddcrowd.voting import Ballots, rows_of

# A batch has at least this many votes, and there are at most this many batches.
BATCH_VOTES, MOST_BATCHES = 15_000, 24
# With fewer of a worker's votes than this, a batch misjudges that worker's curvature too badly.
WORKER_VOTES = 16
# That is for two classes, and doubles with four. With more, so few votes fall in each class that
# its curvature is mostly the prior's, which has no noise.
MOST_CLASSES = 4


def vote_batches(model: pm.Model, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Deal the tasks of a model of the votes at random into equal batches."""
    votes = Ballots(*(_data(model, f"vote_{name}") for name in Ballots._fields))
    n_votes, n_tasks = votes.worker.size, votes.start.size - 1
    cells = len(model.coords["worker"]) * min(len(model.coords["true_class"]), MOST_CLASSES)
    most = min(n_votes // BATCH_VOTES, 2 * n_votes // (WORKER_VOTES * cells), n_tasks // 100)
    count = min(most, MOST_BATCHES)
    if count < 2:
        return [{}]
    batches = []
    for tasks in map(np.sort, np.array_split(rng.permutation(n_tasks), count)):
        batch = {x: _data(model, x)[tasks] for x in ("has_gold", "basis") if x in model}
        batch |= {f"vote_{name}": x for name, x in votes.of(tasks)._asdict().items()}
        if "gold" in model:
            known = tasks[batch["has_gold"] > 0]
            place = np.searchsorted(np.flatnonzero(_data(model, "has_gold")), known)
            batch |= {f"gold_vote_{name}": x for name, x in votes.of(known)._asdict().items()}
            batch["gold_label"] = _data(model, "gold_label")[place]
        batches.append(batch)
    return batches


def time_batches(model: pm.Model, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Deal each worker's votes in the diffusion model into batches.

    A worker with few votes has fewer hands than there are batches, and they come round again.
    """
    start = _data(model, "first_row")
    count = min((start.size - 1) // BATCH_VOTES, MOST_BATCHES)
    if count < 2:
        return [{}]
    worker = _data(model, "decider")[start[:-1]]
    divisors = np.array([d for d in range(1, count + 1) if count % d == 0])
    hands = divisors[np.searchsorted(divisors[1:], np.bincount(worker) / WORKER_VOTES, "right")]
    turn = (
        pd.Series(worker).groupby(worker).cumcount() + rng.integers(count, size=hands.size)[worker]
    )
    period = hands[worker].astype(np.uint8)
    hand = (turn.to_numpy() % period).astype(np.uint8)
    batches = []
    for number in range(count):
        first, rows = rows_of(start, np.flatnonzero(hand == number % period))
        names = ("decider", "supposed_class", "decisions")
        batch = {name: _data(model, name).take(rows, axis=0) for name in names}
        batch["decisions"][:, 2] *= hands[batch["decider"]]
        batches.append(batch | {"first_row": first})
    return batches


def _data(model: pm.Model, name: str) -> np.ndarray:
    return model[name].get_value(borrow=True)
