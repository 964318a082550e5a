"""The result of fitting one observer to a population."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.files.storage import dataset_to_frame, frame_to_dataset, from_json
from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.display import Block, Rows
from bayesconf.population.doubts import Doubts, coding_notes, lapse_notes
from bayesconf.population.estimates import Columns, Estimates, signed_summary, summary
from bayesconf.population.findings import findings, joined
from bayesconf.population.grid import At, Grid
from bayesconf.population.links import Link, spread_name
from bayesconf.population.methods import Methods
from bayesconf.results.advice import describe
from bayesconf.results.base import Result, findable, left_out_notes
from bayesconf.results.timing import time_notes

_GROUPS, _TABLES = ("posterior", "sample_stats", "constant_data"), ("cells", "checks", "failures")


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
        Each cell's number of trials, the ``reference_strength`` of its σ, predictive p-values,
        importance sampling diagnostics, and the nats that it gives of each parameter, as in
        ``m_ratio_information``.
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
            The one whose values are compared, each later one less each earlier. Two columns give
            differences of differences.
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
        grid = Grid(self.cells, self.settings["conditions"], formula, order)
        return Estimates(parameter, self.links[parameter], grid, self.idata)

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
            name: self._interval(f"{name}_median").assign(
                sd=self._interval(spread_name(name, self.links))["mean"]
            )
            for name in self._parameters
        }
        return findable(pd.concat(tables, names=["parameter", "condition"]))

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """By subject, and condition: each parameter's pooled estimate, with its interval."""
        columns = {
            name + {"mean": ""}.get(part, f"_{part}"): values.to_numpy()
            for name in self._parameters
            for part, values in self._interval(name).items()
        }
        index = self.cells.set_index(["subject", *self.settings["conditions"]]).index
        return pd.DataFrame(columns, index).assign(trials=self.checks["trials"].to_numpy())

    @property
    def diagnostics(self) -> pd.DataFrame:
        """ArviZ's effective sample sizes, R-hat and Monte Carlo errors, for the population."""
        return self._doubts.diagnostics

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

    def _interval(self, variable: str, summarise: Any = summary) -> pd.DataFrame:
        draws = self._posterior[variable]
        table = summarise(np.concatenate(draws.to_numpy()))
        return table.set_axis(draws[draws.dims[-1]].to_numpy().tolist())

    def _signed(self, variable: str) -> pd.DataFrame:
        return self._interval(variable, signed_summary)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that the command writes, by name."""
        checks = self.checks.drop(columns="trials").set_axis(self.subjects.index)
        return {
            "effects": self.effects,
            "typical": self.typical,
            **({"correlations": self.correlations} if len(self.correlations) else {}),
            "subjects": pd.concat([self.subjects, checks], axis=1),
            "diagnostics": self.diagnostics.rename_axis("variable"),
            "left_out": self.left_out.set_index("subject"),
        }

    @property
    def conclusion(self) -> str:
        """A sentence for each effect, averaged over the other columns of its interactions."""
        return " ".join(self.findings)

    @cached_property
    def findings(self) -> list[str]:
        """The ``conclusion``, as a list of its sentences."""
        asked = [self.estimates(name) for name in self.settings["effects"]]
        sentences = findings(asked, self.untaught) + self._compared_at
        if not self.reliable:
            sentences.insert(0, "This fit is unreliable, for the reasons in its notes.")
        if self.misfit:
            sentences.append(f"All this assumes {self.settings['observer']}, which fits poorly.")
        return sentences

    @property
    def _compared_at(self) -> list[str]:
        """At which strength a sensitivity with a formula is given, where that matters."""
        strengths = self.checks.reindex(columns=["reference_strength"]).fillna(1).iloc[:, 0]
        anywhere = {"sigma"} if self.settings["transducer"] == "linear" else set()
        named = ({"sigma", "d_prime", "drift"} - anywhere) & set(self.settings["effects"])
        if not named or (strengths == 1).all():
            return []
        if strengths.nunique() == 1:
            return [f"Sensitivity is compared at a strength of {strengths.iloc[0]:.3g}."]
        shared = (strengths.groupby(self.cells["subject"], observed=True).nunique() == 1).all()
        if shared and self.settings["conditions"]:
            return ["Sensitivity is compared at a strength that each person's conditions share."]
        return ["Sensitivity is at each fit's own reference_strength, and those differ."]

    @property
    def methods(self) -> str:
        """A paragraph for a paper on how this fit was made, and then its references."""
        tables = self.cells, self.checks, self.idata, self.diagnostics
        return str(Methods(self.settings, self.links, *tables, self._compared_at))

    @cached_property
    def _doubts(self) -> Doubts:
        return Doubts(self.settings, self.cells, self.checks, self.idata)

    @property
    def reliable(self) -> bool:
        """Whether the data bear on every effect, and the computation passed its diagnostics."""
        return not self._doubts.faults

    @property
    def untaught(self) -> dict[str, list[str]]:
        """By parameter, the terms that are left to the prior, as their cells say nothing."""
        return self._doubts.untaught

    @property
    def propagation(self) -> dict[str, float]:
        """The share of people and draws with only a ``first_pass``, or a ``wrong_gradient``."""
        return self._doubts.propagation

    @property
    def misfit(self) -> bool:
        """Whether more cells fail the posterior predictive check than chance would explain."""
        return self._doubts.misfit

    @property
    def shortfalls(self) -> list[str]:
        """The cells that could not be fitted, and why the fit is unreliable if it is."""
        notes = []
        for one, *values, why in self.failures.itertuples(index=False, name=None):
            where = "".join(map(", {} = {}".format, self.settings["conditions"], values))
            notes.append(f"Subject {one}{where} was not fitted: {why}")
        return notes + self._doubts.faults

    @property
    def notes(self) -> list[str]:
        """Everything that should lower trust in the conclusion."""
        terms = self.effects.index.get_level_values("term")
        notes = [*self.shortfalls, *coding_notes(self.cells, terms, self.settings["traits"])]
        notes += self._doubts.cautions
        if "rt" in self.sessions:
            notes += time_notes(self.sessions["rt"][0].to_numpy(), self.checks["deadline"], "fits")
        return notes + lapse_notes(self.typical, self.links) + left_out_notes(self.left_out)

    @property
    def opening(self) -> str:
        """What was read and fitted, in a line."""
        within, between = (" and ".join(self.settings[x]) for x in ("conditions", "traits"))
        varying = [f"{within} varying within them"] * bool(within)
        varying += [f"{between} between them"] * bool(between)
        return (
            f"The {self.settings['observer']} observer in {self.cells['subject'].nunique()} "
            f"people{''.join(f', {x}' for x in varying)}: {self.checks['trials'].sum():,} trials. "
            + describe(self.settings)
        )

    def details(self) -> Iterator[Block]:
        """Yield the tables that stand behind the conclusion."""
        named = list(self.settings["effects"])
        yield f"Effects on {joined([self.links[x].scale(x) for x in named])}, with 90% intervals:"
        yield Rows(self.effects, dict.fromkeys(["mean", "lower", "upper"], ".3g"))
        yield "The median person, and the SD between people on the scale of the effects:"
        yield Rows(self.typical.loc[named], dict.fromkeys(self.typical, ".3g"))
        yield (
            f"R-hat is at most {self.diagnostics['r_hat'].max():.3f}, and there are at least "
            f"{self.diagnostics['ess_bulk'].min():,.0f} effective draws."
        )

    def _blocks(self) -> Iterator[Block]:
        yield self.opening
        yield self.findings
        yield from self.details()
        yield self.notes

    def _settings(self) -> dict[str, Any]:
        return self.settings

    def _nodes(self) -> dict[str, xr.Dataset]:
        tables = {f"tables/{x}": frame_to_dataset(getattr(self, x)) for x in (*_TABLES, "left_out")}
        groups = {group: self.idata[group].to_dataset() for group in _GROUPS}
        return groups | tables | {"sessions": self.sessions}

    @classmethod
    def _from_tree(cls, tree: Any) -> Self:
        return cls(
            idata=xr.DataTree.from_dict({group: tree[group].to_dataset() for group in _GROUPS}),
            # Format 2 has neither the order of the labels nor the trials.
            settings={"order": {}} | from_json(tree.attrs["settings"]),
            sessions=tree["sessions"].to_dataset() if "sessions" in tree else xr.Dataset(),
            **{x: dataset_to_frame(tree[f"tables/{x}"]) for x in (*_TABLES, "left_out")},
        )
