"""Labelling new tasks from workers who were already fitted, and with their own shares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from bayesconf._shared.files.storage import dataset_to_frame, frame_to_dataset
from ddcrowd.data.ballots import Voters, cast
from ddcrowd.data.cues import later_scores
from ddcrowd.kernels.crowd import Ballots, CrowdParameters, VoterRows, class_shifts, judge
from ddcrowd.kernels.votes import ARRAYS, posterior

#: The fields with a row for each voter or worker, and those with one for each queue.
BY_VOTER = ("drift", "bias", "rated_drift", "rated_bias")
BY_WORKER = ("follow", "by_worker", "insight", "authority")
BY_QUEUE = {"by_queue": 0.0, "queue_gain": 1.0, "queue_bias": 0.0}


@dataclass(frozen=True)
class Scoring:
    """Some new votes, with the parameters of each explanation for just their tasks and queues."""

    parameter_sets: Sequence[CrowdParameters]
    weights: np.ndarray
    rows: VoterRows
    votes: Ballots

    def truth(self) -> np.ndarray:
        """Return the probabilities of each task's true class."""
        found = [judge(x, self.rows, self.votes).truth for x in self.parameter_sets]
        return np.tensordot(self.weights, found, 1)

    def apparent(self, counting: np.ndarray) -> np.ndarray:
        """Return those of its apparent class, if each vote counts for this share of its weight."""
        votes = self.votes._replace(weight=self.votes.weight * counting)
        return np.tensordot(
            self.weights, [self._apparent(x, votes) for x in self.parameter_sets], 1
        )

    def _apparent(self, parameters: CrowdParameters, votes: Ballots) -> np.ndarray:
        states = judge(parameters, self.rows, votes).states
        return states.reshape(len(states), parameters.level.size, -1).sum(axis=2)

    def before_and_after(self, counting: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield for each explanation `apparent`'s probabilities, without and with the votes."""
        votes = self.votes._replace(weight=self.votes.weight * counting)
        for own in self.parameter_sets:
            weights = own.level + class_shifts(ARRAYS, own, self.rows, votes)
            yield posterior(ARRAYS, weights)[1], self._apparent(own, votes)

    def shifted(self, shifts: np.ndarray) -> Self:
        """Add to the classes' log weights, by explanation and queue."""
        pairs = zip(self.parameter_sets, shifts, strict=True)
        return replace(self, parameter_sets=[x._replace(by_queue=x.by_queue + y) for x, y in pairs])


@dataclass(frozen=True)
class Scorer:
    """The posterior mean of how the crowd votes.

    Attributes
    ----------
    parameter_sets, weights
        One for each explanation. Their voters are the workers, as they ended, and the sources.
    workers : DataFrame
        By place: each worker's ``bloc`` or -1, whether their votes were mostly ``single``, and
        whether they are a reviewer who only ``corrects``.
    scales : DataFrame
        Each worker's ratings with their normal scores, or none if confidence was not fitted.
    queues : Index
    """

    parameter_sets: Sequence[CrowdParameters]
    weights: np.ndarray
    workers: pd.DataFrame
    scales: pd.DataFrame
    queues: pd.Index

    def scoring(
        self,
        votes: pd.DataFrame,
        queue: np.ndarray,
        like: np.ndarray,
        log_prior: np.ndarray | None,
    ) -> Scoring:
        """Return what judges some votes.

        Parameters
        ----------
        votes : DataFrame
            Sorted by task: the numbers of each vote's task, worker, label and suggestion; its
            confidence and share; and whether it is ``alone`` on its task.
            Workers past the fitted ones are new.
        queue : (task,)
        like : (queue, fitted queue)
            The weights by which each is like the fitted ``queues``. With none, it is a typical one.
        log_prior : (task, class), optional
            From the tasks' features.
        """
        columns = {name: x.to_numpy() for name, x in votes.items()}
        task, worker, count = columns["task"], columns["worker"], len(self.workers)
        bloc, single, corrects = (
            self.workers[x].to_numpy() for x in ("bloc", "single", "corrects")
        )
        voter = worker.clip(max=count)
        columns |= {"voter": voter, "score": 0.0 * task}
        columns["weight"] = columns["share"] * ~np.append(corrects, False)[voter]
        columns["single"] = columns["alone"] & np.append(single, single.mean() > 0.5)[voter]
        if len(self.scales):
            columns["score"] = later_scores(columns["confidence"], worker, self.scales)
        sets = [_for_batch(_with_newcomer(x, count), like, log_prior) for x in self.parameter_sets]
        source = np.append(np.where(bloc >= 0, count + 1 + bloc, -1), -1)
        voters = Voters(np.arange(len(sets[0].drift)).clip(max=count), source)
        return Scoring(
            sets, self.weights, *cast(columns, queue, voters, sets[0].queue_gain is not None)
        )

    def to_tree(self) -> xr.DataTree:
        """Return the arrays, for saving."""
        arrays: dict[str, Any] = {"weights": ("explanation", self.weights)}
        for name, *values in zip(CrowdParameters._fields, *self.parameter_sets, strict=True):
            if values[0] is not None:
                dims = (f"{name}_{axis}" for axis in range(values[0].ndim))
                arrays[name] = (("explanation", *dims), np.array(values))
        tables = {
            "workers": self.workers,
            "scales": self.scales,
            "queues": pd.DataFrame(index=self.queues),
        }
        return xr.DataTree.from_dict(
            {"/": xr.Dataset(arrays)} | {name: frame_to_dataset(x) for name, x in tables.items()}
        )

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Undo `to_tree`."""
        fields = {str(name): x.to_numpy() for name, x in tree.data_vars.items()}
        weights = fields.pop("weights")
        sets = [
            CrowdParameters(**{k: x[e] for k, x in fields.items()}) for e in range(weights.size)
        ]
        workers, scales, queues = (
            dataset_to_frame(tree.children[x]) for x in ("workers", "scales", "queues")
        )
        return cls(sets, weights, workers, scales, queues.index)


def _with_newcomer(crowd: CrowdParameters, count: int) -> CrowdParameters:
    """Add, after the workers, one who answers a typical task as a worker drawn from them would."""
    fields = {x: y for x in (*BY_VOTER, *BY_WORKER) if (y := getattr(crowd, x)) is not None}
    new = {name: x[:count].mean(axis=0) for name, x in fields.items()}
    logits = crowd.drift[:count] + crowd.bias[:count, None]
    new["drift"] = (
        logsumexp(logits - logsumexp(logits, axis=2, keepdims=True), axis=0) - new["bias"]
    )
    if "authority" in new:  # A newcomer is no reviewer.
        new["authority"] = np.quantile(fields["authority"], 0.5, axis=0, method="lower")
    new |= dict.fromkeys(["by_worker", "insight"], 0.0)
    return crowd._replace(**{k: np.insert(x, count, new[k], axis=0) for k, x in fields.items()})


def _for_batch(
    crowd: CrowdParameters, like: np.ndarray, log_prior: np.ndarray | None
) -> CrowdParameters:
    """Return the parameters for a batch's queues and features. A new queue is a typical one."""
    if crowd.by_queue is None:
        crowd = crowd._replace(by_queue=np.zeros((like.shape[1], crowd.level.size)))
    fields = {x: y for x in BY_QUEUE if (y := getattr(crowd, x)) is not None}
    own = {k: BY_QUEUE[k] + like @ (x - BY_QUEUE[k]) for k, x in fields.items()}
    return crowd._replace(**own, by_features=None if log_prior is None else log_prior - crowd.level)
