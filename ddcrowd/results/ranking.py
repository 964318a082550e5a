"""The result of fitting votes on pairs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.special import expit, roots_hermitenorm

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.storage import PathLike, frame_to_dataset, save_tree
from bayesconf._shared.files.tables import Source, as_list, listing
from bayesconf._shared.interface.waiting import progress, waiting
from bayesconf._shared.intervals import intervals
from ddcrowd.data.pairs import differences
from ddcrowd.kernels.pairs import Tastes, outcome_table
from ddcrowd.reading.comparisons import read_comparisons
from ddcrowd.results.base import Worded
from ddcrowd.results.planning import best_pairs

TABLES = ("scores", "workers", "effects", "judges", "favours", "information")
#: The key of `Ranking.effects` for the workers who define the scores.
TOGETHER = "all"
#: The columns of `Ranking.judges` that hold τ and κ, for predictions.
TYING = ["tying", "peak"]
#: On Elo's scale, the average item has the first number, and odds of ten to one are the second.
ELO_MEAN, ELO_TENFOLD = 1000, 400
#: A table of differences has at most this many rows, and is computed from so many numbers at once.
MOST_DIFFERENCES, AT_ONCE = 200_000, 4_000_000
#: Predictions take a difference's variance from so many draws, and average over so many nodes.
PREDICTING_DRAWS, NODES = 100, 5


@dataclass(frozen=True, repr=False, eq=False)
class Ranking(Worded):
    """The items' scores and ranks, with each worker's taste. Intervals hold 90%.

    Attributes
    ----------
    scores
        By item, best first: ``score``, ``lower``, ``upper``, ``rank``, ``rank_lower``,
        ``rank_upper``, ``probability_first`` and ``votes``. A difference of scores is the log odds
        of winning, with a tie as half a win. Items of different ``group`` never meet, and are
        scored and ranked apart. ``unbeaten`` is 1 if an item never lost, and −1 if it never won.
        With judges, that and ``votes`` count the people's votes, and an item is ``anchored`` if
        those tie it to the others.
    workers
        By worker: ``votes``, the share of ``ties``, ``discrimination`` (1 is the average vote's,
        and 0 is guessing) and the liking for the ``left`` in log odds, with intervals.
    effects
        By (whose, effect), for ``"all"`` the workers who define the scores and for each judge: the
        liking for the ``left`` and for a usual difference in each control, in log odds; and by
        how many SDs ``confidence`` or ``rt`` is higher for an obvious choice than for a toss-up.
    judges
        By judge: ``votes``, the ``correlation`` of its scores with the ranking's, their slope on
        those (``discrimination``), and its standardised ``weight`` in predicting those.
    favours
        By (judge, anchored item), how much higher the judge scores it than that slope predicts.
    information
        The entries of the scores' sparse precision, for `next_pairs`.
    idata
        The ArviZ DataTree.
    settings
        What was read, and the options as they were applied.
    """

    scores: pd.DataFrame
    workers: pd.DataFrame
    effects: pd.DataFrame
    judges: pd.DataFrame
    favours: pd.DataFrame
    information: pd.DataFrame
    idata: xr.DataTree
    settings: dict[str, Any]

    @property
    def elo(self) -> pd.DataFrame:
        """The ``scores`` on Elo's scale."""
        each = self.scores[["score", "lower", "upper"]]
        return self.scores.assign(**ELO_MEAN + ELO_TENFOLD / np.log(10) * each)

    def differences(self, items: Any = None, against: Any = None) -> pd.DataFrame:
        """Return by (item, other) the ``difference`` of scores, with its interval.

        ``probability_better`` is that it is positive, and ``win_rate`` is the share of its votes
        against the other that the item is expected to win. By default each of the ``items`` is set
        against those below it. Items that never meet have no difference.
        """
        first = self._places(self.scores.index if items is None else as_list(items))
        second = first if against is None else self._places(as_list(against))
        if len(first) * len(second) > 2 * MOST_DIFFERENCES:
            raise ValueError(
                f"There are over {MOST_DIFFERENCES:,} pairs. Name some, as in "
                "differences(ranking.scores.index[:20]), or one to set them against=."
            )
        one, other = np.indices((len(first), len(second))).reshape(2, -1)
        chosen = one < other if against is None else first[one] != second[other]
        first, second, parts = first[one[chosen]], second[other[chosen]], []
        pieces = 1 + len(first) * len(self._draws) // AT_ONCE
        for rows in np.array_split(np.arange(len(first)), pieces):
            gaps = self._draws[:, first[rows]] - self._draws[:, second[rows]]
            chances = {
                "probability_better": (gaps > 0).mean(axis=0),
                "win_rate": expit(gaps).mean(axis=0),
            }
            parts.append(intervals(gaps, "difference").assign(**chances))
        group = self._by_place["group"].to_numpy()
        table = pd.concat(parts, ignore_index=True).astype(float)
        table[group[first] != group[second]] = np.nan
        names = self._by_place.index[first], self._by_place.index[second]
        return table.set_axis(pd.MultiIndex.from_arrays(names, names=["item", "other"]))

    def predict(
        self, comparisons: Source, reading: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """Return for each row the probability of ``left``, ``tie`` and ``right``.

        A new item is an average one, and a new or unnamed worker votes like the average. The two
        sides are taken as equal in any control that the table lacks. Items that never meet get NaN.
        """
        scales = self.settings["controls"]
        votes = read_comparisons(comparisons, list(scales), voted=False, **reading or {}).table
        left, right = (self._places(votes[x], strict=False) for x in ("left", "right"))
        pairs, kind = np.unique([left, right], axis=1, return_inverse=True)
        new = self._draws.std() * np.random.default_rng(0).standard_normal((len(self._draws), 1))
        some = np.hstack([self._draws, new])[:PREDICTING_DRAWS]
        means = np.append(self._by_place["score"], 0)
        unsure = (some[:, pairs[0]] - some[:, pairs[1]]).std(axis=0)[kind]
        features = differences(votes, scales)
        tastes, ties = self._tastes(votes, features, means[left] - means[right])

        found = np.zeros((3, len(votes)))
        for node, weight in zip(*roots_hermitenorm(NODES), strict=True):
            moved = tastes._replace(difference=tastes.difference + node * unsure)
            found += weight * outcome_table(moved.log_odds(features), *ties)[0]
        group = np.append(self._by_place["group"], np.nan)
        found[:, np.abs(group[left] - group[right]) > 0] = np.nan
        index = comparisons.index if isinstance(comparisons, pd.DataFrame) else None
        return pd.DataFrame((found / found.sum(axis=0))[::-1].T, index, ["left", "tie", "right"])

    def _tastes(
        self, votes: pd.DataFrame, features: np.ndarray, difference: np.ndarray
    ) -> tuple[Tastes, tuple[np.ndarray, np.ndarray]]:
        """Return how each row's worker votes, and their liking for ties."""
        worker = self.workers.index.astype(str).get_indexer(votes["worker"].astype(str))
        discrimination, side, ties = (
            np.append(x, np.average(x, weights=self.workers["votes"]))[worker]
            for x in map(self._mean, ("discrimination", "liking", "tying"))
        )
        slopes, own = self._mean("slopes"), np.zeros(len(votes))
        peaks = np.full(len(votes), self._mean("peak"))
        for name, judge in self.judges.iterrows():
            if np.isnan(judge["discrimination"]):  # It shares no two items with the people.
                continue
            rows = (votes["worker"].astype(str) == str(name)).to_numpy()
            effects = self.effects["mean"][
                self.effects.index.get_level_values(0) == name
            ].droplevel(0)
            favour = self.favours["favour"].xs(name).rename(str)
            ahead = [
                favour.reindex(votes[x][rows].astype(str), fill_value=0).to_numpy()
                for x in ("left", "right")
            ]
            own[rows] = (
                ahead[0]
                - ahead[1]
                + features[rows] @ (effects[list(self.settings["controls"])] - slopes)
            )
            discrimination[rows], ties[rows], peaks[rows] = judge[["discrimination", *TYING]]
            side[rows] = effects.get("left", 0.0)
        return Tastes(difference, discrimination, side, slopes, own), (ties, peaks)

    def next_pairs(self, count: int = 100) -> pd.DataFrame:
        """Return the comparisons that would teach most, in order, with sides at random.

        ``gain`` is the share of the scores' variance that each would remove, given those before it.
        A pair may come more than once: ask it on another prompt, or of another worker.
        """
        if not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"count={count!r} must be a whole number from 1.")
        entries, items = self.information, self._by_place
        information = sparse.csr_array((entries["value"], (entries["row"], entries["column"])))
        with progress("Choosing the pairs"):
            *sides, gains = best_pairs(information, items, count)
        left, right = np.random.default_rng(count).permuted(sides, axis=0)
        return pd.DataFrame({"left": items.index[left], "right": items.index[right], "gain": gains})

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that the command writes, by name."""
        tables = {name: getattr(self, name) for name in TABLES[:-1]}
        return {x: y for x, y in tables.items() if len(y)} | {
            "doubts": self.doubts.set_index("doubt")
        }

    def save(self, path: PathLike) -> None:
        """Write the whole result to one netCDF file, which `load` and ArviZ open."""
        tree = self.idata.copy()
        for name in TABLES:
            tree[f"tables/{name}"] = xr.DataTree(frame_to_dataset(getattr(self, name)))
        save_tree(path, tree, "ddcrowd.Ranking", self.settings)

    @waiting("Writing the report")
    def report(self, path: PathLike, *, pseudonyms: bool = False, elo: bool = False) -> Path:
        """Write one HTML page that opens offline, with the people's ids replaced if asked."""
        from ddcrowd.report.ranking import write_ranking

        return write_ranking(self, path, pseudonyms, elo)

    @cached_property
    def _draws(self) -> np.ndarray:
        return self.idata["posterior"]["scores"].to_numpy()[0]

    @cached_property
    def _by_place(self) -> pd.DataFrame:
        """The ``scores`` in the order of the draws."""
        spelled = self.scores.index.astype(str)
        return self.scores.iloc[spelled.get_indexer(self.idata["posterior"]["item"].to_numpy())]

    def _mean(self, name: str) -> np.ndarray:
        posterior = self.idata["posterior"]
        if name not in posterior:
            return np.zeros(0)
        return posterior[name].to_numpy()[0].mean(axis=0, dtype=float)

    def _places(self, items: Any, strict: bool = True) -> np.ndarray:
        places = self._by_place.index.astype(str).get_indexer(pd.Index(items).astype(str))
        if strict and (places < 0).any():
            raise ValueError(f"There is no item {listing(pd.Index(items)[places < 0])}.")
        return places

    @cached_property
    def _doubts(self) -> list[Doubt]:
        doubts = [] if self.settings["converged"] else [Doubt("not_converged")]
        if (groups := self.scores["group"].max()) > 1:
            doubts.append(Doubt("never_meet", size=groups))
        doubts += [
            Doubt("judges_word", about=x) for x in self.scores.index[~self.scores["anchored"]]
        ]
        if self.settings["guided"]:
            unlike = self.judges.index[~(self.judges["discrimination_lower"] > 0)]
            doubts += [Doubt("unlike_people", about=x) for x in unlike]
        for kind, sign in (("never_loses", 1), ("never_wins", -1)):
            doubts += [
                Doubt(kind, about=x) for x in self.scores.index[self.scores["unbeaten"] == sign]
            ]
        if self.settings["keeps_sides"]:
            doubts.append(Doubt("keeps_sides"))
        return doubts
