"""One parameter's means and contrasts, from a population's draws, with the evidence for none.

References
----------
Wagenmakers, Lodewyckx, Kuriyal and Grasman (2010), Cognitive Psychology 60, for the Bayes factor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from bayesconf._shared.files.tables import as_list, listing
from bayesconf._shared.interface.warning import warn
from bayesconf._shared.intervals import intervals
from bayesconf.data.formulas import ROUNDING
from bayesconf.data.links import Link
from bayesconf.data.slopes import slopes_among
from bayesconf.results.base import findable
from bayesconf.results.grid import At, Grid

type Columns = str | Sequence[str] | None

#: The kernel that smooths the draws has this share of their SD, which it leaves as it was.
BANDWIDTH = 0.5
MOST_CONTRASTS = 5_000


@dataclass(frozen=True)
class Estimates:
    """What a population's draws say of one parameter."""

    name: str
    link: Link
    grid: Grid
    idata: xr.DataTree

    @property
    def is_slope(self) -> bool:
        """Whether the parameter is a slope on a covariate."""
        return bool(slopes_among([self.name]))

    def linked(self, weights: np.ndarray) -> np.ndarray:
        """Return draws of some weighted sums of the cells' expected values, on the link's scale."""
        draws, design = self._regression
        return draws @ (weights @ design).T

    @cached_property
    def _regression(self) -> tuple[np.ndarray, np.ndarray]:
        """The formula's effects and what each condition adds to them, with their design."""
        posterior, indicators = self.idata["posterior"], self.grid.indicators
        typical = self.link.forward(np.concatenate(posterior[f"{self.name}_median"].to_numpy()))
        if f"{self.name}_effect" not in posterior:
            return typical, indicators
        effects = np.concatenate(posterior[f"{self.name}_effect"].to_numpy())
        design = self.idata["constant_data"][f"{self.name}_design"].to_numpy()
        added = typical - effects @ (design.T @ indicators / indicators.sum(axis=0))
        return np.hstack([effects, added]), np.hstack([design, indicators])

    def means(self, by: Columns, at: At) -> pd.DataFrame:
        """Do the work of ``PopulationFit.means``."""
        by = self.columns(self.grid.columns if by is None else by, at)
        keys, weights = self.grid.means(by, at)
        return self._indexed(intervals(self.link.inverse(self.linked(weights))), keys)

    def contrasts(
        self, column: Columns, by: Columns, at: At, scale: str, prior_sd: float | None
    ) -> pd.DataFrame:
        """Do the work of ``PopulationFit.contrasts``."""
        compared, by = self.columns(column, at), self.columns(by, at)
        if not compared or set(compared) & set(by):
            raise ValueError("contrasts takes a column to compare, and other columns in by=.")
        if scale not in ("own", "link"):
            raise ValueError(f"scale={scale!r} must be 'own' or 'link'.")
        if prior_sd is not None and not 0 < prior_sd < np.inf:
            raise ValueError(f"prior_sd={prior_sd!r} must be a positive number.")
        keys, weights = self.grid.means([*by, *compared], at)
        signs = np.eye(len(keys))
        for one in compared:
            order = self.grid.coded_order(one) if one not in (at or {}) else None
            keys, signs = _differences(keys, signs, one, order)
        free = self._free(keys, signs @ weights, compared, by)
        keys, signs = keys[free], signs[free]
        linked = self.linked(weights)
        draws = stretched = linked @ signs.T
        if scale == "own" and self.link.name != "identity":
            # Divided by the link's slope, a difference has about the prior of that on the link.
            draws = self.link.inverse(linked) @ signs.T
            stretched = draws / self.link.slope(
                linked @ np.abs(signs).T / np.abs(signs).sum(axis=1)
            )
        prior_sd = prior_sd or self.link.rival_sd
        table = signed_intervals(draws).assign(
            bayes_factor_01=self.evidence_for_none(stretched, signs @ weights, prior_sd),
            prior_sd=prior_sd,
        )
        return self._indexed(table, keys)

    def _free(
        self, keys: pd.DataFrame, weights: np.ndarray, compared: list[str], by: list[str]
    ) -> np.ndarray:
        """Return the contrasts that the formula does not hold at zero, and say what it assumes."""
        remedy = f"Give it the formula {' * '.join([*compared, *by])!r}."
        free = np.abs(weights).sum(axis=1) >= ROUNDING
        assumed = (
            f"The formula {self.grid.formula!r} assumes that {self.name} has no such difference in "
            f"{listing(compared)}"
        )
        if not free.any():
            raise ValueError(f"{assumed}. {remedy}")
        if not free.all():
            held = listing([", ".join(map(str, x)) for x in keys[~free].to_numpy(object)])
            warn(f"{assumed} for {held}, which the table omits. {remedy}")
        same = pd.DataFrame(weights).groupby([keys[x].to_numpy() for x in compared])
        if same.size().max() > 1 and (same.max() - same.min()).to_numpy().max() < ROUNDING:
            warn(
                f"The formula {self.grid.formula!r} assumes one effect on {self.name} for every "
                f"{listing(by)}, so these rows say nothing of how it differs. {remedy}"
            )
        return free

    def evidence_for_none(
        self, draws: np.ndarray, weights: np.ndarray, prior_sd: Any
    ) -> np.ndarray:
        """Return each contrast's Bayes factor for zero, against a normal prior with this SD.

        The posterior's density over the model's own prior is the contrast's likelihood. The factor
        is its value at zero, over its mean under the stated prior (the Savage-Dickey ratio).
        """
        spread = np.sqrt(weights.shape[1] * (weights**2).sum(axis=1))
        fitted_sd, mean = self.link.effect_sd * spread, draws.mean(axis=0)
        width = BANDWIDTH * np.minimum(draws.std(axis=0), fitted_sd)
        centres = mean + np.sqrt(1 - BANDWIDTH**2) * (draws - mean)
        tighter = prior_sd**-2.0 - fitted_sd**-2
        widened = 1 + tighter * width**2
        at_zero = logsumexp(-0.5 * (centres / width) ** 2, axis=0) - np.log(width)
        overall = logsumexp(-0.5 * tighter * centres**2 / widened, axis=0)
        return np.exp(at_zero - overall) * prior_sd * np.sqrt(widened)

    def columns(self, columns: Columns, at: At) -> list[str]:
        """Return some columns as a list, if there are means by them and by those of ``at``."""
        named = [] if columns is None else list(dict.fromkeys(as_list(columns)))
        if unknown := [x for x in (*named, *(at or {})) if x not in self.grid.columns]:
            wider = " * ".join(dict.fromkeys([*self.grid.columns, *map(str, unknown)]))
            raise ValueError(
                f"{self.name} was fitted by {listing(self.grid.columns) or 'no column'}, and not "
                f"by {listing(unknown)}. Correct the name, or give it the formula {wider!r}."
            )
        return named

    def _indexed(self, table: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
        if keys.columns.empty:
            return table.set_axis([self.name])
        table = table.set_axis(keys.astype(object).infer_objects().set_index(list(keys)).index)
        return findable(table) if keys.shape[1] > 1 else table


def signed_intervals(draws: np.ndarray) -> pd.DataFrame:
    """Return each column's mean and 90% interval, and the probability that it is positive."""
    return intervals(draws).assign(probability_positive=(draws > 0).mean(axis=0))


def _differences(
    keys: pd.DataFrame, signs: np.ndarray, column: str, order: list[Any] | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Take each row from every later one that differs from it in this column alone.

    Which is later follows the ``order`` of the column's values, or else that of the rows.
    """
    others = keys.drop(columns=column)
    group = others.groupby(list(others), sort=False, observed=True).ngroup() if others.size else 0
    rows = pd.Series(range(len(keys))).groupby(np.broadcast_to(group, len(keys)))
    if not 0 < (count := sum(x * (x - 1) // 2 for x in rows.size())) <= MOST_CONTRASTS:
        raise ValueError(
            f"There are {count:,} pairs of {column!r} to compare, and there can be from 1 to "
            f"{MOST_CONTRASTS:,}. Choose its values with at=, or change by=."
        )
    earlier, later = np.array([x for _, own in rows for x in combinations(own, 2)]).T
    if order is not None:
        place = np.array([order.index(x) for x in keys[column].tolist()])
        earlier, later = np.where(place[earlier] < place[later], [earlier, later], [later, earlier])
    names = [f"{x:.4g}" if isinstance(x, float) else str(x) for x in keys[column].tolist()]
    labels = [f"{names[x]} - {names[y]}" for x, y in zip(later, earlier, strict=True)]
    return keys.iloc[later].assign(**{column: labels}), signs[later] - signs[earlier]
