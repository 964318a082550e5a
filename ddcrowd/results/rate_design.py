"""The design that a question about rates was answered under."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import listing
from ddcrowd.data.groups import Groups
from ddcrowd.data.sampling import Sampling, shared_prompts
from ddcrowd.data.strata import CORRELATION, design_effects

#: A group is not audited if this share of its tasks had no chance of gold.
UNSAMPLED = 0.05
#: Fewer checked tasks than this give workers' accuracy to no better than about 15 points.
FEWEST_CHECKED = 20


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
    def doubts(self) -> list[Doubt]:
        """What random gold has not checked."""
        if self.audited.all():
            return []
        if not self.enough_gold:
            return [Doubt("no_random_gold", size=self.answered.sum(), against=FEWEST_CHECKED)]
        if self.groups.names is not None and self.audited.any():
            return [Doubt("group_without_gold", x) for x in self.groups.names[~self.audited]]
        unsampled = float(np.mean(self.sampling.chance == 0))
        return [Doubt("unsampled_tasks", None, listing(self.sampling.tiers_by), unsampled)]

    def caption(self, population: bool) -> str:
        """Return the label that is printed above a table's first column."""
        sampling, blanks = self.sampling, np.sum(self.sampling.asked & ~self.known)
        parts = ["population" if population else f"of these {self.known.size:,} tasks"]
        parts += ["with a tick"] if self.ticked else []
        parts += [] if self.population.all() else ["no controls"]
        if sampling.prompts is not None:
            parts.append(f"{'paired' if self.paired else 'clustered'} by {sampling.prompts}")
        if sampling.tiers_by:
            parts.append(f"gold by {' and '.join(map(str, sampling.tiers_by))}")
        return ", ".join(parts + ([f"{blanks:,} blank"] if blanks else []))

    @cached_property
    def paired(self) -> bool:
        """Whether any two groups are compared on the prompts that they share."""
        return bool(shared_prompts(self.sampling.prompt, self.groups.group).any())
