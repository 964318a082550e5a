"""The result of fitting one observer to a population."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import arviz_stats
import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import bdtrc

from bayesconf._shared.display import Block, Rows
from bayesconf._shared.storage import dataset_to_frame, frame_to_dataset
from bayesconf._shared.tables import listing
from bayesconf.comparison import INTERVAL
from bayesconf.links import Link
from bayesconf.results.advice import describe
from bayesconf.results.base import Record, left_out_notes
from bayesconf.results.findings import coding_notes, findings

CHAINS = 4
#: The limits that ArviZ's authors advise (Vehtari et al., 2021).
LARGEST_R_HAT, LEAST_ESS = 1.01, 100 * CHAINS
#: A cell misfits below this p-value, and an observer does if so many cells would by this chance.
MISFIT, RARELY = 0.05, 0.01
_GROUPS, _TABLES = ("posterior", "sample_stats", "constant_data"), ("cells", "checks", "failures")


@dataclass(frozen=True, repr=False, eq=False)
class PopulationRecord(Record):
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
        Each cell's number of trials, predictive p-values and importance sampling diagnostics.
    failures
        The cells that could not be fitted, and why.
    left_out
        How many trials of each subject were left out of the table, by reason.
    settings
        The options as they were applied.
    """

    kind = "PopulationFit"

    idata: xr.DataTree
    cells: pd.DataFrame
    checks: pd.DataFrame
    failures: pd.DataFrame
    left_out: pd.DataFrame
    settings: dict[str, Any]

    @cached_property
    def effects(self) -> pd.DataFrame:
        """By (parameter, term), on the link's scale: a positive parameter's are on its log."""
        tables = {name: self._signed(f"{name}_effect") for name in self.settings["effects"]}
        return _stack(tables, ["parameter", "term"])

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
        return _stack({x: self._signed(f"{x}_correlation").set_axis(index) for x in named}, names)

    @cached_property
    def typical(self) -> pd.DataFrame:
        """By (parameter, condition): the median person's value, and people's SD on its link."""
        tables = {
            name: self._interval(f"{name}_median").assign(sd=self._interval(f"{name}_sd")["mean"])
            for name in self._parameters
        }
        return _stack(tables, ["parameter", "condition"])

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

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """ArviZ's effective sample sizes, R-hat and Monte Carlo errors, for the population."""
        return population_diagnostics(self.idata)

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

    def _interval(self, variable: str) -> pd.DataFrame:
        draws = self._posterior[variable]
        lower, upper = np.quantile(draws, INTERVAL, axis=(0, 1))
        columns = {"mean": draws.to_numpy().mean(axis=(0, 1)), "lower": lower, "upper": upper}
        return pd.DataFrame(columns, draws[draws.dims[-1]].to_numpy().tolist())

    def _signed(self, variable: str) -> pd.DataFrame:
        positive = (self._posterior[variable].to_numpy() > 0).mean(axis=(0, 1))
        return self._interval(variable).assign(probability_positive=positive)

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
        """The effects in plain words."""
        sentences = findings(
            self.effects, self.correlations, self.typical, self.settings["meanings"], self.links
        )
        if not self.reliable:
            sentences.insert(0, "This fit is unreliable, for the reasons in its notes.")
        if self.misfit:
            sentences.append(f"All this assumes {self.settings['observer']}, which fits poorly.")
        return " ".join(sentences)

    @property
    def reliable(self) -> bool:
        """Whether both samplers passed their diagnostics."""
        return not self._sampling_faults

    @property
    def misfit(self) -> bool:
        """Whether more cells fail the posterior predictive check than chance would explain."""
        failing = int((self.checks["predictive_p"] < MISFIT).sum())
        return failing > 0 and bool(bdtrc(failing - 1, len(self.checks), MISFIT) < RARELY)

    @property
    def _sampling_faults(self) -> list[str]:
        faults = chain_faults(self.idata, self.diagnostics)
        # A few rough cells are lost among the others, as each is only one person's likelihood.
        if (rough := ~self.checks["reliable"]).mean() > MISFIT:
            faults.append(
                f"Importance sampling fell short for {self._who(rough)}. Raise max_draws, or "
                "simplify the model: fewer levels, or transducer='power'."
            )
        return faults

    @property
    def shortfalls(self) -> list[str]:
        """The cells that could not be fitted, and why the fit is unreliable if it is."""
        notes = []
        for one, *values, why in self.failures.itertuples(index=False, name=None):
            where = "".join(map(", {} = {}".format, self.settings["conditions"], values))
            notes.append(f"Subject {one}{where} was not fitted: {why}")
        return notes + self._sampling_faults

    @property
    def notes(self) -> list[str]:
        """Everything that should lower trust in the conclusion."""
        terms = self.effects.index.get_level_values("term")
        notes = [*self.shortfalls, *coding_notes(self.cells, terms, self.settings["traits"])]
        if self.misfit:
            notes.append(
                f"The observer fails the posterior predictive check for "
                f"{self._who(self.checks['predictive_p'] < MISFIT)}. What it cannot describe may "
                "pass for an effect: compare observers with fit_group, and fit the best one too."
            )
        return notes + left_out_notes(self.left_out)

    def _who(self, cells: pd.Series) -> str:
        ids = self.cells["subject"][cells].unique()
        return f"{cells.sum()} of {len(cells)} fits (subject {listing(ids)})"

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
        links = {name: link.name for name, link in self.links.items()}
        scales = " and ".join(
            name if links[name] == "identity" else f"{links[name]} {name}"
            for name in self.settings["effects"]
        )
        yield f"Effects on {scales}, with 90% intervals:"
        yield Rows(self.effects, dict.fromkeys(["mean", "lower", "upper"], ".3g"))
        if len(self.correlations):
            yield "People's correlation between conditions:"
            yield Rows(self.correlations, dict.fromkeys(["mean", "lower", "upper"], ".2f"))
        yield "The median person, and the SD between people on the scale of the effects:"
        yield Rows(self.typical, dict.fromkeys(self.typical, ".3g"))
        yield (
            f"R-hat is at most {self.diagnostics['r_hat'].max():.3f}, and there are at least "
            f"{self.diagnostics['ess_bulk'].min():,.0f} effective draws."
        )

    def _blocks(self) -> Iterator[Block]:
        yield self.opening
        yield self.conclusion
        yield from self.details()
        yield self.notes

    def _settings(self) -> dict[str, Any]:
        return self.settings

    def _nodes(self) -> dict[str, xr.Dataset]:
        tables = {f"tables/{x}": frame_to_dataset(getattr(self, x)) for x in (*_TABLES, "left_out")}
        return {group: self.idata[group].to_dataset() for group in _GROUPS} | tables

    @classmethod
    def _from_tree(cls, tree: Any) -> Self:
        return cls(
            idata=xr.DataTree.from_dict({group: tree[group].to_dataset() for group in _GROUPS}),
            settings=json.loads(tree.attrs["settings"]),
            **{x: dataset_to_frame(tree[f"tables/{x}"]) for x in (*_TABLES, "left_out")},
        )


def population_diagnostics(idata: xr.DataTree) -> pd.DataFrame:
    """Return ArviZ's diagnostics of every variable but the cells' own."""
    posterior = idata["posterior"].to_dataset().drop_dims("cell")
    return arviz_stats.summary(posterior, kind="diagnostics", round_to="none")


def chain_faults(idata: xr.DataTree, diagnostics: pd.DataFrame) -> list[str]:
    """Say how the chains fail ArviZ's diagnostics, if they do."""
    faults, r_hat = [], diagnostics["r_hat"].fillna(np.inf)
    ess = diagnostics[["ess_bulk", "ess_tail"]].fillna(0).min(axis=1)
    if r_hat.max() > LARGEST_R_HAT or ess.min() < LEAST_ESS:
        faults.append(
            f"The chains have not mixed: R-hat is {r_hat.max():.3f} for {r_hat.idxmax()}, and "
            f"{ess.idxmin()} has {ess.min():.0f} effective draws. They should be at most "
            f"{LARGEST_R_HAT} and at least {LEAST_ESS}. Raise draws=."
        )
    if count := int(idata["sample_stats"]["diverging"].sum()):
        faults.append(
            f"NUTS diverged on {count} draws, so it may have missed part of the posterior. Look in "
            "subjects for someone far from the rest, or simplify the formula."
        )
    return faults


def _stack(tables: dict[str, pd.DataFrame], names: list[str]) -> pd.DataFrame:
    """Stack tables. With its levels in the rows' order, pandas finds a row without a warning."""
    index = pd.concat(tables).index
    codes, values = zip(
        *(index.get_level_values(x).factorize() for x in range(len(names))), strict=True
    )
    return pd.concat(tables).set_axis(pd.MultiIndex(values, codes, names=names))
