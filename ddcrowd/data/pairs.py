"""Comparisons as arrays, and what their graph says: which items meet, and which never lose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lsqr
from scipy.special import ndtri

from bayesconf._shared.files.tables import number_ids
from ddcrowd.reading.comparisons import LEFT, RIGHT, TIE

CUES = ("confidence", "rt")
#: The side cannot be told from the scores if they can give all but this share of its variance.
CONFOUNDED = 1e-3


@dataclass(frozen=True)
class Pairs:
    """Votes, with their items, workers and prompts numbered."""

    items: pd.Index
    workers: pd.Index
    #: The names of the ``features``, and whether the table says on which side an item was.
    controls: list[str]
    sided: bool
    left: np.ndarray
    right: np.ndarray
    worker: np.ndarray
    outcome: np.ndarray
    #: It is −1 where there is none.
    prompt: np.ndarray
    #: By (vote, control), how much more of it the left item has; see `differences`.
    features: np.ndarray
    #: By (vote, cue), the normal score of its rating and its time among that worker's, or 0.
    cues: np.ndarray

    @classmethod
    def of(cls, votes: pd.DataFrame, scales: Mapping[str, Sequence[float]], sided: bool) -> Self:
        """Number what `read_comparisons` returns, given the `feature_scales`."""
        sides, items = number_ids(pd.concat([votes["left"], votes["right"]]))
        worker, workers = number_ids(votes["worker"])
        prompts = votes.get("prompt", pd.Series("", votes.index))
        prompt, outcome = pd.factorize(prompts.mask(prompts == ""))[0], votes["outcome"].to_numpy()
        cues = np.column_stack([_normal_scores(votes, x, worker) for x in CUES])
        named = items.rename("item"), workers.rename("worker"), list(scales), sided
        left, right = sides.reshape(2, -1)
        return cls(*named, left, right, worker, outcome, prompt, differences(votes, scales), cues)

    def by(self, workers: np.ndarray) -> Self:
        """Return the votes of the workers that a mask marks, on the same items."""
        arrays = {x.name: getattr(self, x.name) for x in fields(self)}
        own = {x: y[workers[self.worker]] for x, y in arrays.items() if isinstance(y, np.ndarray)}
        own["worker"] = (np.cumsum(workers) - 1)[own["worker"]]
        return replace(self, **{**own, "workers": self.workers[workers]})

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """Votes by items, with 1 for the left and −1 for the right."""
        return signed_rows(self.left, self.right, len(self.items))

    @cached_property
    def votes_on(self) -> np.ndarray:
        """The number of votes on each item."""
        return np.bincount(np.r_[self.left, self.right], minlength=len(self.items))

    @cached_property
    def _beats(self) -> sparse.csr_array:
        """The votes that one item won or tied against another."""
        won, lost = self.outcome != RIGHT, self.outcome != LEFT
        ends = np.r_[self.left[won], self.right[lost]], np.r_[self.right[won], self.left[lost]]
        return sparse.csr_array((np.ones(len(ends[0])), ends), (len(self.items),) * 2)

    @cached_property
    def groups(self) -> np.ndarray:
        """Number the items by the group that they meet, directly or not, from the largest."""
        group = connected_components(self._beats, connection="weak")[1]
        return np.argsort(np.argsort(-np.bincount(group), kind="stable"))[group]

    def anchored(self, groups: np.ndarray) -> np.ndarray:
        """Mark, in each of the ``groups`` that more votes make, the most items that these join."""
        largest = pd.Series(self.groups).groupby(groups).transform("min").to_numpy()
        return (self.groups == largest) & (self.votes_on > 0)

    @cached_property
    def unbeaten(self) -> np.ndarray:
        """1 for items that never lose to the others they meet, and −1 for those that never win.

        Several items that only lose to each other count too, unless they are most of their group.
        """
        count, part = connected_components(self._beats, connection="strong")
        winner, loser = (part[x] for x in self._beats.nonzero())
        wins, loses = (
            np.bincount(x[winner != loser], minlength=count) > 0 for x in (winner, loser)
        )
        few = 2 * np.bincount(part)[part] <= np.bincount(self.groups)[self.groups]
        return few * (1 * wins - loses)[part]

    @cached_property
    def shows_side(self) -> bool:
        """Whether a liking for the left can be told from the scores: not if items keep sides."""
        if not self.sided:
            return False
        left, right = np.divmod(
            np.unique(self.left * len(self.items) + self.right), len(self.items)
        )
        residual = lsqr(signed_rows(left, right, len(self.items)), np.ones(len(left)))[3]
        return bool(residual**2 > CONFOUNDED * len(left))

    def battles(self) -> np.ndarray:
        """Give one number to the votes on the same two items and prompt, in either order."""
        low, high = np.sort([self.left, self.right], axis=0)
        return (self.prompt * len(self.items) + low) * len(self.items) + high


def signed_rows(left: np.ndarray, right: np.ndarray, width: int) -> sparse.csr_array:
    """Return a row for each pair, with 1 in the column of its left and −1 in that of its right."""
    signs, starts = np.tile([1.0, -1.0], len(left)), 2 * np.arange(len(left) + 1, dtype=np.int32)
    columns = np.column_stack([left, right]).astype(np.int32).ravel()
    return sparse.csr_array((signs, columns, starts), (len(left), width))


def feature_scales(votes: pd.DataFrame, control: Sequence[str]) -> dict[str, list[float]]:
    """Return by control whether it is an amount, and the root mean square of its `differences`."""
    scales = {}
    for name in control:
        amount = float((votes[[f"left_{name}", f"right_{name}"]] >= 0).all(axis=None))
        scales[name] = [
            amount,
            float(np.sqrt(np.mean(differences(votes, {name: [amount, 1]}) ** 2))),
        ]
        if not scales[name][1]:
            raise ValueError(f"The two sides never differ in {name!r}. Take it out of control=.")
    return scales


def differences(votes: pd.DataFrame, scales: Mapping[str, Sequence[float]]) -> np.ndarray:
    """Return the left's value of each control less the right's, in units of a usual difference.

    An amount's is first divided by the two's sum, so that one huge answer counts for little.
    """
    found = np.empty((len(votes), len(scales)))
    for place, (name, (amount, usual)) in enumerate(scales.items()):
        left, right = votes[f"left_{name}"].to_numpy(), votes[f"right_{name}"].to_numpy()
        total = np.maximum(np.abs(left) + np.abs(right), 1e-300) if amount else 1
        found[:, place] = (left - right) / total / usual
    return found


def _normal_scores(votes: pd.DataFrame, cue: str, worker: np.ndarray) -> np.ndarray:
    """Return a column of `Pairs.cues`. A tie has no winner to be sure of."""
    if cue not in votes:
        return np.zeros(len(votes))
    values = votes[cue]
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.cat.codes.where(values.notna())
    own = values.mask(votes["outcome"] == TIE).groupby(worker)
    return np.nan_to_num(ndtri((own.rank() - 0.5) / own.transform("count")))
