"""Tables of rates and of their differences, and the gold that would narrow them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesconf._shared.intervals import ENDS
from ddcrowd.results.rate_design import RateDesign
from ddcrowd.results.shares import Shares

#: An interval is this many SDs wide.
SDS = 2 * ndtri(ENDS[1])
#: Plans are compared at this many sizes of sample, evenly spaced in their logs.
PLANS = 400


@dataclass(frozen=True)
class Rates:
    """Some questions' measures, by group.

    Attributes
    ----------
    classes : Index or None
        The name of every question's measures, in order. None for a mean grade.
    """

    shares: Sequence[Shares]
    classes: pd.Index | None
    design: RateDesign

    def table(self, population: bool) -> pd.DataFrame:
        """Return the estimate and its interval by group and class, and any failures to answer."""
        names = self.design.groups.names
        estimate = np.hstack([x.estimate for x in self.shares])
        columns = _summary(
            "mean" if self.classes is None else "share", estimate, self._draws(population)
        )
        counts = {x: np.repeat(y, estimate.shape[1]) for x, y in self.design.failures.items()}
        table = pd.DataFrame(columns | counts, self._index([] if names is None else [names]))
        return table.rename_axis(columns=self.design.caption(population))

    def differences(self, population: bool) -> pd.DataFrame:
        """Return each group less each other, by class."""
        names, pairs, rows = self.design.groups.names, self.shares[0].pairs, []
        assert names is not None
        for g, each in enumerate(
            zip(*(x.differences(population) for x in self.shares), strict=True)
        ):
            estimate, drawn = (np.concatenate(x, axis=-1) for x in zip(*each, strict=True))
            chance = (1 + np.sign(drawn.round(12)).mean(axis=1)) / 2
            row = _summary("difference", estimate, drawn) | {"probability_positive": chance.ravel()}
            if pairs.any():
                row["prompts"] = np.repeat(pairs[g], estimate.shape[1]).astype(int)
            others = np.repeat(np.arange(len(names)) != g, estimate.shape[1])
            rows.append(pd.DataFrame(row).assign(other=others))
        flat = names.to_flat_index().rename(names.name if names.nlevels == 1 else "group")
        table = pd.concat(rows).set_axis(self._index([flat, flat.rename("other")]))
        return table[table.pop("other")].rename_axis(columns=self.design.caption(population))

    def gold_needed(self, width: float, population: bool) -> int:
        """Return how many more random gold tasks would make every interval this narrow.

        An unknown task is a draw with the variance that the fit gives it, about a rate that is
        known as well as some number of gold tasks would make it. New gold adds to that number.
        """
        unknown = int(np.sum(self.shares[0].stratum >= 0))
        own = (np.ptp(np.quantile(self._draws(False), ENDS, axis=1), axis=0) / SDS) ** 2
        sampling = np.hstack([x.sampling_variance for x in self.shares]) if population else 0
        unseen = np.hstack([x.unseen for x in self.shares]).clip(1e-15)
        odds = (own / unseen - 1).clip(1e-9)  # Of unknown tasks to that number.
        counts = np.unique(np.geomspace(1, unknown + 1, PLANS).round()) - 1
        part = counts[:, None, None] / max(unknown, 1)
        variance = sampling + own * (1 - part) / (1 + part * odds)
        widest = SDS * np.sqrt(variance.max(axis=(1, 2)))
        if widest[-1] > width:
            raise ValueError(
                f"No gold can give a width of {width:g}: with every task known, the sampling error "
                f"leaves {widest[-1]:.2g}. Label more tasks, or ask for the share among these "
                "tasks alone with population=False."
            )
        return int(counts[np.argmax(widest <= width)])

    def _draws(self, population: bool) -> np.ndarray:
        return np.concatenate([x.draws(population) for x in self.shares], axis=-1)

    def _index(self, parts: list[pd.Index]) -> pd.Index:
        """Return the product of some indexes and the classes, with all their levels."""
        parts = parts + ([] if self.classes is None else [self.classes])
        if len(parts) < 2:
            return parts[0] if parts else pd.Index(["all"])
        places = np.indices([len(x) for x in parts]).reshape(len(parts), -1)
        taken = [x[place] for x, place in zip(parts, places, strict=True)]
        levels = [x.get_level_values(level) for x in taken for level in range(x.nlevels)]
        codes, names = zip(*map(pd.factorize, levels), strict=True)
        return pd.MultiIndex(names, codes, names=[x.name for x in levels])


def _summary(name: str, estimate: np.ndarray, draws: np.ndarray) -> dict[str, np.ndarray]:
    lower, upper = np.quantile(draws, ENDS, axis=1)
    ends = {"lower": np.minimum(lower, estimate), "upper": np.maximum(upper, estimate)}
    return {column: x.ravel() for column, x in {name: estimate, **ends}.items()}
