"""The design that a question about rates was answered under, and how it is said."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesconf._shared.files.tables import listing
from ddcrowd.data.groups import Groups
from ddcrowd.data.sampling import Sampling, shared_prompts
from ddcrowd.data.strata import CORRELATION, design_effects
from ddcrowd.results.phrases import FEWEST_CHECKED, count

#: A group is not audited if this share of its tasks had no chance of gold.
UNSAMPLED = 0.05
NO_GOLD = (
    "There is little or no random gold, so these rates assume that the workers are about right. "
    "Their intervals allow for a bias, or a favour toward one group, only as a prior expects it. "
    "To measure that, have draw_for_gold(100) labelled, and fit again with gold= and "
    "gold_sample='random'."
)


@dataclass(frozen=True)
class RateDesign:
    """Which tasks rates are of, and how those and their gold were sampled.

    Attributes
    ----------
    population : (task,)
        Whether each of the fit's tasks is one. The other arrays are for those alone.
    known : (task,)
        Whether it has gold.
    failures : mapping
        By group, if there are any: the answers that ``failed``, and the tasks that are ``lost``
        because all did.
    gold : str
        What stands as gold.
    ticked : bool
        Whether tasks without a tick may be missing from the table.
    lost : int
        All the lost tasks, with any that are of none of the groups.
    """

    population: np.ndarray
    groups: Groups
    sampling: Sampling
    known: np.ndarray
    failures: dict[str, np.ndarray]
    gold: str = "random gold"
    ticked: bool = False
    lost: int = 0

    @property
    def answered(self) -> np.ndarray:
        """Whether each task has random gold."""
        return self.sampling.asked & self.known

    @property
    def enough_gold(self) -> bool:
        """Whether it could measure the crowd's bias."""
        effects = design_effects(self.sampling.prompt, self.answered, CORRELATION)
        return bool(
            np.sum(self.answered / effects) >= FEWEST_CHECKED or self.answered.mean() >= 0.5
        )

    @cached_property
    def audited(self) -> np.ndarray:
        """By group, whether random gold has checked its tasks."""
        gold, unknown, unsampled = (
            np.bincount(self.groups.group, x)
            for x in (self.answered, ~self.known, ~self.known & (self.sampling.chance == 0))
        )
        checked = self.enough_gold & (gold > 0) & (unsampled < UNSAMPLED * self.groups.sizes)
        return checked | (unknown == 0)

    @property
    def warning(self) -> str:
        """What random gold has not checked, or nothing."""
        if self.audited.all():
            return ""
        if not self.enough_gold:
            return NO_GOLD
        unsampled, names = np.mean(self.sampling.chance == 0), self.groups.names
        if names is not None and self.audited.any():
            who = listing(names[~self.audited], 4)
            what = f"Random gold does not cover {who} ({count(np.sum(~self.audited), 'group')})"
        else:
            by = listing(self.sampling.tiers_by)
            what = f"Going by {by}, {unsampled:.0%} of the tasks had no chance of random gold"
        return (
            f"{what}, so nothing has measured the workers' bias there. The intervals allow for one "
            "only as a prior expects it. Draw some gold from those tasks too."
        )

    def caption(self, population: bool) -> str:
        """Say it in the few words that are printed above a table's first column."""
        sampling, blanks = self.sampling, np.sum(self.sampling.asked & ~self.known)
        parts = ["population" if population else f"of these {self.known.size:,} tasks"]
        parts += ["with a tick"] if self.ticked else []
        parts += [] if self.population.all() else ["no controls"]
        if sampling.prompts is not None:
            parts.append(f"{'paired' if self._paired else 'clustered'} by {sampling.prompts}")
        if sampling.tiers_by:
            parts.append(f"gold by {' and '.join(map(str, sampling.tiers_by))}")
        return ", ".join(parts + ([f"{blanks:,} blank"] if blanks else []))

    def __str__(self) -> str:
        sampling, tasks = self.sampling, count(self.known.size, "task")
        tasks += " that someone ticked" if self.ticked else ""
        if controls := np.sum(~self.population):
            tasks += f" (not the {count(controls, 'control task')})"
        if sampling.prompts is None:
            parts = [f"{tasks}, taken as independent"]
        else:
            prompts = f"{count(sampling.prompt.max() + 1, 'value')} of {sampling.prompts!r}"
            shared = ", and groups are compared on those that they share" if self._paired else ""
            parts = [f"{tasks}, which go together in {prompts}{shared}"]
        if not sampling.asked.any():
            parts.append(f"no {self.gold}")
        elif self.known.all():
            parts.append(f"{self.gold} on all")
        elif sampling.tiers_by:
            low, high = (f"{x:.{int(0 < x < 0.1)}%}" for x in np.quantile(sampling.chance, [0, 1]))
            rates = f"rates of {low} to {high} that depend on {listing(sampling.tiers_by)}"
            parts.append(f"{self.gold} on {self.answered.sum():,}, drawn at {rates}")
        else:
            parts.append(f"{self.gold} on {self.answered.sum():,}, drawn at one rate")
        if blanks := np.sum(sampling.asked & ~self.known):
            parts.append(f"{blanks:,} more left blank, and taken for hard")
        if "failed" in self.failures:
            parts.append(f"{count(self.failures['failed'].sum(), 'answer')} failed")
        if self.lost:
            parts.append(f"{count(self.lost, 'task')} got no answer, and may be of any class")
        return f"Design: {'; '.join(parts)}."

    @cached_property
    def _paired(self) -> bool:
        return bool(shared_prompts(self.sampling.prompt, self.groups.group).any())
