"""Labelling new tasks from workers who were already fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, logit

from bayesconf._shared.storage import dataset_to_frame, frame_to_dataset
from ddcrowd.cues import later_scores
from ddcrowd.voting import Ballots, Voting


@dataclass(frozen=True)
class Scorer:
    """The posterior mean of how the crowd votes.

    Attributes
    ----------
    votings, weights
        One for each explanation.
    scales : DataFrame
        Each worker's ratings with their normal scores, or none if confidence was not fitted.
    """

    votings: Sequence[Voting]
    weights: np.ndarray
    scales: pd.DataFrame

    def probabilities(
        self,
        task: np.ndarray,
        worker: np.ndarray,
        label: np.ndarray,
        confidence: np.ndarray,
        log_prior: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return each task's class probabilities. Numbers past the fitted workers' are new ones."""
        order = np.argsort(task, kind="stable")
        task, worker, label = task[order], worker[order], label[order]
        _, pair, repeats = np.unique(
            task * (worker.max() + 1) + worker, return_inverse=True, return_counts=True
        )
        cues = np.empty((task.size, 0))
        if len(self.scales):
            cues = later_scores(confidence[order], worker, self.scales)[:, None]
        start, newcomer = np.searchsorted(task, np.arange(task[-1] + 2)), self.votings[0].bloc.size
        votes = Ballots(start, np.minimum(worker, newcomer), label, 1 / repeats[pair], cues)
        votings = [_with_newcomer(voting) for voting in self.votings]
        if log_prior is not None:
            votings = [voting._replace(prior=log_prior) for voting in votings]
        return np.tensordot(self.weights, [voting.judge(votes).truth for voting in votings], 1)

    def to_tree(self) -> xr.DataTree:
        """Return the arrays, for saving."""
        arrays = {"weights": (("explanation",), self.weights)}
        fields = zip(*map(_swapped, self.votings), strict=True)
        for name, values in zip(Voting._fields, fields, strict=True):
            dims = (f"{name}_{axis}" for axis in range(values[0].ndim))
            arrays[name] = (("explanation", *dims), np.array(values))  # type: ignore[assignment]
        return xr.DataTree.from_dict(
            {"/": xr.Dataset(arrays), "scales": frame_to_dataset(self.scales)}
        )

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Undo `to_tree`."""
        fields = zip(*(tree[name].to_numpy() for name in Voting._fields), strict=True)
        scales = dataset_to_frame(tree.children["scales"])
        return cls([_swapped(Voting(*x)) for x in fields], tree["weights"].to_numpy(), scales)


def _swapped(voting: Voting) -> Voting:
    """Go between a file's errors, which are by class and then answer, and the kernels'."""
    return voting._replace(log_error=voting.log_error.swapaxes(1, 2))


def _with_newcomer(voting: Voting) -> Voting:
    """Add, after the workers, one who answers as a worker drawn from the crowd would."""
    count = voting.bloc.size
    lean = voting.lean[:count].mean(axis=0)
    new = {
        "drift": logit(expit(voting.logit[:count]).mean(axis=0).clip(1e-9, 1 - 1e-9))
        - lean[:, None],
        "lean": lean,
        **{name: getattr(voting, name).mean(axis=0) for name in ("slope", "tilt", "credit")},
        **{"follow": 0, "mix": 0, "insight": 0, "bloc": -1},
    }
    if lean.size > 2:
        new["log_error"] = np.log(np.exp(voting.log_error[:count]).mean(axis=0))
    rows = {name: np.insert(getattr(voting, name), count, x, axis=0) for name, x in new.items()}
    return voting._replace(**rows)
