"""The result of fitting one observer to a population."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.storage import frame_to_dataset
from bayesconf._shared.files.tables import listing
from bayesconf._shared.intervals import intervals
from bayesconf.data.formulas import number_conditions
from bayesconf.data.links import Link, spread_name
from bayesconf.results import population_doubts
from bayesconf.results.base import Result, findable, unanswered
from bayesconf.results.estimates import Columns, Estimates, signed_intervals
from bayesconf.results.grid import At, Grid
from bayesconf.results.misfits import misfit_table
from bayesconf.results.sessions import stored_replicates
from bayesconf.results.slopes import population_slopes

GROUPS = ("posterior", "sample_stats", "constant_data")
TABLES = ("cells", "checks", "failures", "left_out")


@dataclass(frozen=True, repr=False, eq=False)
class PopulationFit(Result):
    """How an observer's parameters differ between conditions, groups, traits and people.

    Intervals hold 90%. A *cell* is one person in one condition.

    Attributes
    ----------
    idata
        The ArviZ DataTree. For a parameter such as ``m_ratio``, its posterior has ``m_ratio`` for
        each cell, ``m_ratio_median`` and ``m_ratio_sd`` for each condition, and with a formula
        ``m_ratio_effect`` and ``m_ratio_correlation``.
    cells
        Each cell's subject, conditions and traits, in the order of ``idata``'s ``cell``.
    checks
        By subject and condition: the number of trials, the ``reference_strength`` of σ, predictive
        p-values, importance sampling diagnostics, and the nats that the trials give of each
        parameter, as in ``m_ratio_information``. ``reversed_p`` is there only for those whose
        scale seems reversed. A ``blank`` cell has only trials of zero strength.
    failures
        The cells that could not be fitted, and why.
    left_out
        How many trials of each subject were left out of the table, by reason.
    settings
        The options as they were applied.
    sessions
        For figures, each trial's ``cell``, ``target`` and ``strength``, and its ``response`` (and
        ``rt``) by session. The first is real, and the rest are simulated from the cell's own fit.
    """

    idata: xr.DataTree
    cells: pd.DataFrame
    checks: pd.DataFrame
    failures: pd.DataFrame
    left_out: pd.DataFrame
    settings: dict[str, Any]
    sessions: xr.Dataset

    @cached_property
    def effects(self) -> pd.DataFrame:
        """By (parameter, term), on the link's scale: a positive parameter's are on its log."""
        tables = {name: self._signed(f"{name}_effect") for name in self.settings["effects"]}
        return findable(pd.concat(tables, names=["parameter", "term"]))

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """By (parameter, term): the mean over people of each slope on a covariate.

        With ``pupil * group``, the row ``pupil`` is the reference group's, as in any regression.
        ``effects``, ``means`` and the rest name such a slope as in ``"confidence~pupil"``.
        """
        return population_slopes(self._posterior, self.settings["effects"])

    def means(self, parameter: str, by: Columns = None, *, at: At = None) -> pd.DataFrame:
        """Return the median person's value in each condition or group, on the parameter's scale.

        Parameters
        ----------
        parameter
            Any that was pooled, as in ``typical``.
        by
            Conditions, and columns of the parameter's formula. By default it is all of them. Any
            other is averaged over its levels, evenly and on the link's scale, or held at its mean.
        at
            The values to give a column, in their order, as in ``{"anxiety": [20, 40]}``. Otherwise
            a trait with many values is at its mean, and one SD to either side.

        Returns
        -------
        pandas.DataFrame
            ``mean``, ``lower`` and ``upper``. Labels are in the order of their categories, or else
            of their first trials.
        """
        return self.estimates(parameter).means(by, at)

    def contrasts(
        self,
        parameter: str,
        column: Columns,
        by: Columns = None,
        *,
        at: At = None,
        scale: str = "own",
        prior_sd: float | None = None,
    ) -> pd.DataFrame:
        """Return the difference between each pair of ``means``, and the evidence for none.

        Parameters
        ----------
        parameter, at
            As in ``means``.
        column
            The one whose values are compared. Each difference has the sign that ``effects`` gives
            it, unless ``at`` has another order. Two columns give differences of differences.
        by
            Columns within each of whose values the comparison is made. Others are averaged over.
        scale
            ``"own"`` gives differences in the parameter, and ``"link"`` in its log or its log odds,
            as ``effects`` does. Equal ratios are no interaction only on the link's scale.
        prior_sd
            The SD of the normal prior that the Bayes factor gives a difference, on the link's
            scale. By default it is half of the link's width: 0.25 in log M-ratio.

        Returns
        -------
        pandas.DataFrame
            ``mean``, ``lower``, ``upper``, ``probability_positive``, ``bayes_factor_01`` and its
            ``prior_sd``. A Bayes factor above 1 favours no difference. Under 0.01 it is rough.
        """
        return self.estimates(parameter).contrasts(column, by, at, scale, prior_sd)

    def estimates(self, parameter: str) -> Estimates:
        """Return what ``means`` and ``contrasts`` are computed from."""
        if parameter not in self.links:
            raise ValueError(
                f"This fit has {listing(self._parameters, len(self.links))}, and no {parameter!r}. "
                "confidence, criterion and d_prime are fitted if effects= gives them a formula."
            )
        formula, order = self.settings["effects"].get(parameter, "1"), self.settings["order"]
        shown, conditions = self.shows(parameter), self.settings["conditions"]
        grid = Grid(self.cells[shown].reset_index(drop=True), conditions, formula, order)
        idata = self.idata.isel(cell=shown, condition=self._conditions_of(shown))
        return Estimates(parameter, self.links[parameter], grid, idata)

    def shows(self, parameter: str) -> np.ndarray:
        """Return the cells that have a parameter. Sensitivity and insight need a signal."""
        return ~self.checks["blank"].to_numpy() | (parameter not in self.settings["needs_signal"])

    def _conditions_of(self, cells: np.ndarray) -> np.ndarray:
        return np.unique(number_conditions(self.cells, self.settings["conditions"])[0][cells])

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """By (parameter, first, second): people's correlation between two conditions.

        It is that of their true values, free of measurement noise, and with any traits held equal.
        """
        pairs = list(combinations(self._posterior["condition"].to_numpy().tolist(), 2))
        names = ["parameter", "first", "second"]
        if not pairs:
            return pd.DataFrame(columns=[*names, *self.effects], dtype=float).set_index(names)
        index = pd.MultiIndex.from_tuples(pairs)
        named = self.settings["effects"]
        return findable(
            pd.concat(
                {x: self._signed(f"{x}_correlation").set_axis(index) for x in named}, names=names
            )
        )

    @cached_property
    def typical(self) -> pd.DataFrame:
        """By (parameter, condition): the median person's value, and people's SD on its link."""
        tables = {
            name: self._interval(f"{name}_median")
            .assign(sd=self._interval(spread_name(name, self.links))["mean"])
            .iloc[self._conditions_of(self.shows(name))]
            for name in self._parameters
        }
        return findable(pd.concat(tables, names=["parameter", "condition"]))

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """By subject, and condition: each parameter's pooled estimate, with its interval."""
        columns = {
            name + {"mean": ""}.get(part, f"_{part}"): np.where(self.shows(name), values, np.nan)
            for name in self._parameters
            for part, values in self._interval(name).items()
        }
        return pd.DataFrame(
            columns | {"trials": self.checks["trials"].to_numpy()}, self.checks.index
        )

    @cached_property
    def misfits(self) -> pd.DataFrame:
        """What the observer gets wrong in each cell, as in a ``SubjectFit``."""
        tables = self.cell_misfits(np.ones(len(self.cells), bool))
        cells = self.checks.index[np.repeat(list(tables), [*map(len, tables.values())])]
        stacked = pd.concat(tables.values())
        keys = pd.concat([x.to_frame(index=False) for x in (cells, stacked.index)], axis=1)
        return stacked.set_axis(pd.MultiIndex.from_frame(keys))

    def cell_misfits(self, chosen: np.ndarray) -> dict[int, pd.DataFrame]:
        """Return the `misfits` of some cells, by their place."""
        each = stored_replicates(self.sessions, self.settings, chosen).cells()
        return {int(one.cell[0]): misfit_table(one) for one in each}

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """ArviZ's effective sample sizes, R-hat and Monte Carlo errors, for the population."""
        return population_doubts.diagnostics(self.idata)

    @cached_property
    def links(self) -> dict[str, Link]:
        """Each pooled parameter's scale, with the centre and width that its priors are made of."""
        return {name: Link(*numbers) for name, numbers in self.settings["links"].items()}

    @property
    def _posterior(self) -> xr.Dataset:
        return self.idata["posterior"].to_dataset()

    @property
    def _parameters(self) -> list[str]:
        return list(dict.fromkeys([*self.settings["effects"], *self.links]))

    def _interval(self, variable: str, summarise: Any = intervals) -> pd.DataFrame:
        draws = self._posterior[variable]
        table = summarise(np.concatenate(draws.to_numpy()))
        return table.set_axis(draws[draws.dims[-1]].to_numpy().tolist())

    def _signed(self, variable: str) -> pd.DataFrame:
        return self._interval(variable, signed_intervals)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that the command writes, by name."""
        checks = self.checks.drop(columns="trials")
        return {
            "effects": self.effects,
            **({"slopes": self.slopes} if len(self.slopes) else {}),
            "typical": self.typical,
            **({"correlations": self.correlations} if len(self.correlations) else {}),
            "subjects": pd.concat([self.subjects, checks], axis=1),
            "diagnostics": self.diagnostics.rename_axis("variable"),
            "left_out": self.left_out.set_index("subject"),
            "doubts": self.doubts.set_index("doubt"),
        }

    @property
    def findings(self) -> list[str]:
        """The ``conclusion`` as a list: a sentence for each effect, averaged over interactions."""
        wording: Any = self._wording()
        return wording.findings()

    @property
    def methods(self) -> str:
        """A paragraph for a paper on how this fit was made, and then its references."""
        wording: Any = self._wording()
        return wording.methods()

    @property
    def reliable(self) -> bool:
        """Whether the data bear on every effect, and the computation passed its diagnostics."""
        return not any(x.doubt in population_doubts.FAULTS for x in self._doubts)

    @cached_property
    def untaught(self) -> dict[str, list[str]]:
        """By parameter, the terms of which the data say nothing, and which keep their prior."""
        each = self.settings["effects"]
        return {x: population_doubts.prior_only(x, self.checks, self.idata) for x in each}

    @property
    def propagation(self) -> dict[str, float]:
        """The share of people and draws with only a ``first_pass``, or a ``wrong_gradient``."""
        statistics, people = self.idata["sample_stats"], self.cells["subject"].nunique()
        kinds = (x for x in ("first_pass", "wrong_gradient") if x in statistics)
        return {kind: float(statistics[kind].mean()) / people for kind in kinds}

    @property
    def misfit(self) -> bool:
        """Whether more cells fail the posterior predictive check than chance would explain."""
        return any(x.doubt == "cells_misfit" for x in self._doubts)

    @cached_property
    def _doubts(self) -> list[Doubt]:
        terms, failed = self.effects.index.get_level_values("term"), self.failures["subject"]
        trials = self.checks["trials"].groupby(level=0, sort=False, observed=True).sum()
        return [
            *population_doubts.of_failures(self.failures),
            *population_doubts.of_sampling(self.diagnostics, self.idata, self.propagation),
            *population_doubts.of_cells(self.checks, self.untaught, self.settings["vouched"]),
            *population_doubts.of_coding(self.cells, terms, self.settings["traits"]),
            *population_doubts.of_choices(self.sessions, self.idata),
            *population_doubts.of_variances(self.links),
            *population_doubts.of_lapses(self.typical, self.links),
            *unanswered(self.left_out[~self.left_out["subject"].isin(failed)], trials.to_dict()),
        ]

    def _nodes(self) -> dict[str, xr.Dataset]:
        tables = {f"tables/{x}": frame_to_dataset(getattr(self, x)) for x in TABLES}
        groups = {group: self.idata[group].to_dataset() for group in GROUPS}
        return groups | tables | {"sessions": self.sessions}


def by_cell(table: pd.DataFrame, cells: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
    """Index a table that has a row for each cell by their subjects and conditions."""
    return table.set_axis(cells.set_index(["subject", *conditions]).index)
