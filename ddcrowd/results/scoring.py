"""Labelling new tasks from workers who were already fitted, and with their own shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp

from bayesconf._shared.files.storage import dataset_to_frame, frame_to_dataset
from ddcrowd.data.ballots import Voters, cast
from ddcrowd.data.cues import later_scores
from ddcrowd.kernels.crowd import Ballots, CrowdParameters, Rows, class_shifts, judge
from ddcrowd.kernels.votes import ARRAYS, posterior

#: The prior on a batch's shares: they have moved with this probability, and then each class's log
#: weight has changed with this SD.
MOVED, MOVE_SD = 0.05, 1.5
#: The fields with a row for each voter or worker, and those with one for each queue.
BY_VOTER = ("drift", "bias", "rated_drift", "rated_bias")
BY_WORKER = ("follow", "by_worker", "insight", "authority")
BY_QUEUE = {"by_queue": 0.0, "queue_gain": 1.0, "queue_bias": 0.0}


@dataclass(frozen=True)
class Scoring:
    """Some new votes, with the parameters of each explanation for just their tasks and queues."""

    parameter_sets: Sequence[CrowdParameters]
    weights: np.ndarray
    rows: Rows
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

    def likeliest_shifts(self, question: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return the change in the classes' log weights that suits these tasks, with these weights.

        It is by explanation, question and class. ``question`` is by queue.
        """
        shifts = np.zeros(
            (len(self.weights), question.max() + 1, self.parameter_sets[0].level.size)
        )
        for own, shift in zip(self.parameter_sets, shifts, strict=True):
            prior = posterior(ARRAYS, own.level + class_shifts(ARRAYS, own, self.rows, self.votes))[
                1
            ]
            found = self._apparent(own, self.votes)
            for x in range(len(shift)):
                tasks = question[self.votes.queue] == x
                shift[x] = _likeliest_shift(prior[tasks], found[tasks], weight[tasks])
        return shifts

    def shifted(self, shifts: np.ndarray) -> Self:
        """Add to the classes' log weights, by explanation and queue."""
        pairs = zip(self.parameter_sets, shifts, strict=True)
        return replace(self, parameter_sets=[x._replace(by_queue=x.by_queue + y) for x, y in pairs])


def chance_of_a_move(before: np.ndarray, now: np.ndarray) -> float:
    """Return the probability that the classes' shares differ, given two tables of votes by class.

    It is the votes that are compared, so a fit's own misfit cannot pass for a move. The Bayes
    factor is that of Hotelling's statistic, with a prior as wide as one task's votes.
    """
    tables = [x / x.sum(axis=1, keepdims=True) for x in (before, now)]
    if not min(map(len, tables)):
        return 0.0
    size, pooled = 1 / (1 / len(before) + 1 / len(now)), np.concatenate(tables)
    # One imagined task of each class keeps a class that is hardly seen from deciding.
    covariance = np.cov(pooled.T, bias=True) + np.eye(pooled.shape[1]) / size
    gap = tables[1].mean(axis=0) - tables[0].mean(axis=0)
    statistic = size * gap @ np.linalg.solve(covariance, gap)
    return expit(logit(MOVED) + (statistic - (gap.size - 1) * np.log1p(size)) / 2)


def _likeliest_shift(prior: np.ndarray, found: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return it, given each task's class probabilities before and after its votes."""

    def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
        factor = np.exp(shift - shift.max()) + 1e-100
        after, before = found @ factor, prior @ factor
        gradient = factor * ((weight / after) @ found - (weight / before) @ prior)
        penalty = shift / MOVE_SD**2
        return shift @ penalty / 2 - weight @ np.log(after / before), penalty - gradient

    return minimize(loss, np.zeros(prior.shape[1]), jac=True, method="L-BFGS-B").x


@dataclass(frozen=True)
class Scorer:
    """The posterior mean of how the crowd votes.

    Attributes
    ----------
    parameter_sets, weights
        One for each explanation. Their voters are the workers, as they ended, and the sources.
    workers : DataFrame
        By place: each worker's ``bloc`` or -1, and whether their votes were mostly ``single``.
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
        known: np.ndarray,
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
        known : (queue,)
            Each one's place among the fitted ``queues``, or -1.
        log_prior : (task, class), optional
            From the tasks' features.
        """
        columns = {name: x.to_numpy() for name, x in votes.items()}
        task, worker, count = columns["task"], columns["worker"], len(self.workers)
        bloc, single = (self.workers[x].to_numpy() for x in ("bloc", "single"))
        columns |= {
            "voter": worker.clip(max=count),
            "weight": columns["share"],
            "score": 0.0 * task,
        }
        columns["single"] = (
            columns["alone"] & np.append(single, single.mean() > 0.5)[columns["voter"]]
        )
        if len(self.scales):
            columns["score"] = later_scores(columns["confidence"], worker, self.scales)
        sets = [_for_batch(_with_newcomer(x, count), known, log_prior) for x in self.parameter_sets]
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
    crowd: CrowdParameters, known: np.ndarray, log_prior: np.ndarray | None
) -> CrowdParameters:
    """Return the parameters for a batch's queues and features. A new queue is a typical one."""
    if crowd.by_queue is None:
        crowd = crowd._replace(by_queue=np.empty((0, crowd.level.size)))
    fields = {x: y for x in BY_QUEUE if (y := getattr(crowd, x)) is not None}
    own = {k: np.insert(x, len(x), BY_QUEUE[k], axis=0)[known] for k, x in fields.items()}
    return crowd._replace(**own, by_features=None if log_prior is None else log_prior - crowd.level)
