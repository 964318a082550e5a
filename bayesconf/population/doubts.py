"""What should lower trust in a population's fit, and can be told from its tables alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import arviz_stats
import numpy as np
import pandas as pd
import xarray as xr
from scipy.linalg import null_space
from scipy.special import bdtrc

from bayesconf._shared.files.tables import listing
from bayesconf.data.conditions import QUARTER
from bayesconf.population.links import Link
from bayesconf.results.base import CHAINS, MISFIT

#: The limits that ArviZ's authors advise (Vehtari et al., 2021).
LARGEST_R_HAT, LEAST_ESS = 1.01, 100 * CHAINS
#: A trait's value is suspect if it holds this share of the trait's variance, among enough values.
DOMINANT, ENOUGH_VALUES = 0.7, 6
#: A typical lapse rate above this share of its limit is held down by that limit.
NEAR_LIMIT = 0.75
#: An observer misfits if so many cells would fail their check by no more than this chance.
RARELY = 0.01
#: Importance sampling may fall short for this share of the cells.
MOST_ROUGH = 0.05
#: A cell says nothing of a parameter if it moves its prior by fewer nats than this. The sampler's
#: own error is about a tenth of it.
LEAST_INFORMATION = 0.02
#: Expectation propagation may go astray for this share of people, on average over the draws.
MOST_ASTRAY = 0.05


def population_diagnostics(idata: xr.DataTree) -> pd.DataFrame:
    """Return ArviZ's diagnostics of every variable but the cells' own."""
    posterior = idata["posterior"].to_dataset().drop_dims("cell")
    return arviz_stats.summary(posterior, kind="diagnostics", round_to="none")


def mixing_faults(diagnostics: pd.DataFrame) -> list[str]:
    """Say how the chains fail ArviZ's diagnostics, if they do."""
    faults, r_hat = [], diagnostics["r_hat"].fillna(np.inf)
    ess = diagnostics[["ess_bulk", "ess_tail"]].fillna(0).min(axis=1)
    if r_hat.max() > LARGEST_R_HAT or ess.min() < LEAST_ESS:
        faults.append(
            f"The chains have not mixed: R-hat is {r_hat.max():.3f} for {r_hat.idxmax()}, and "
            f"{ess.idxmin()} has {ess.min():.0f} effective draws. They should be at most "
            f"{LARGEST_R_HAT} and at least {LEAST_ESS}. Raise draws=."
        )
    return faults


@dataclass(frozen=True)
class Doubts:
    """Parts of a ``PopulationFit``, and what they say against it."""

    settings: Mapping[str, Any]
    cells: pd.DataFrame
    checks: pd.DataFrame
    idata: xr.DataTree

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        return population_diagnostics(self.idata)

    @cached_property
    def untaught(self) -> dict[str, list[str]]:
        terms = {}
        for name in self.settings["effects"]:
            design = self.idata["constant_data"][f"{name}_design"]
            scaled = design.to_numpy() / np.abs(design.to_numpy()).max(axis=0)
            free = null_space(np.vstack([scaled[~self._silent(name)], 0 * scaled[:1]]))
            unknown = (np.abs(free) > 1e-6).any(axis=1)
            terms[name] = design[f"{name}_term"][unknown].to_numpy().tolist()
        return terms

    @property
    def propagation(self) -> dict[str, float]:
        statistics, people = self.idata["sample_stats"], self.cells["subject"].nunique()
        kinds = (x for x in ("first_pass", "wrong_gradient") if x in statistics)
        return {kind: float(statistics[kind].mean()) / people for kind in kinds}

    @property
    def misfit(self) -> bool:
        failing = int((self.checks["predictive_p"] < MISFIT).sum())
        return failing > 0 and bool(bdtrc(failing - 1, len(self.checks), MISFIT) < RARELY)

    @property
    def faults(self) -> list[str]:
        """Each reason that the fit is unreliable."""
        faults, shares = mixing_faults(self.diagnostics), self.propagation
        if count := int(self.idata["sample_stats"]["diverging"].sum()):
            faults.append(
                f"NUTS diverged on {count} draws, so it may have missed part of the posterior. "
                "Look in subjects for someone far from the rest, or simplify the formula."
            )
        # A few rough cells are lost among the others, as each is only one person's likelihood.
        if (rough := ~self.checks["reliable"]).mean() > MOST_ROUGH:
            faults.append(
                f"Importance sampling fell short for {self._who(rough)}. Raise max_draws, or "
                "simplify the model: fewer levels, or transducer='power'."
            )
        if max(shares.values(), default=0) > MOST_ASTRAY:
            faults.append(
                "Expectation propagation fell back to its first pass for "
                f"{shares['first_pass']:.1%} of people and draws, and its gradient was off for "
                f"{shares['wrong_gradient']:.1%}. Some cells' trials fit two distant values of a "
                "parameter. Merge conditions, or hold the lapse with priors=."
            )
        return faults + [
            f"The estimate of {listing(terms)} for {name} is only the prior. {self._silence(name)}"
            for name, terms in self.untaught.items()
            if terms
        ]

    @property
    def cautions(self) -> list[str]:
        """Which cells say nothing, or fail their check, where the fit still stands."""
        notes = [
            f"{self._silence(name)} Their estimates are the population's."
            for name, terms in self.untaught.items()
            if self._silent(name).any() and not terms
        ]
        if self.misfit:
            notes.append(
                f"The observer fails the posterior predictive check for "
                f"{self._who(self.checks['predictive_p'] < MISFIT)}. What it cannot describe may "
                "pass for an effect: compare observers with fit_group, and fit the best one too."
            )
        return notes

    def _silent(self, name: str) -> pd.Series:
        """Return which cells say nothing of a parameter. Format 2 did not record that."""
        return self.checks.reindex(columns=[f"{name}_information"]).iloc[:, 0] < LEAST_INFORMATION

    def _silence(self, name: str) -> str:
        return (
            f"The trials of {self._who(self._silent(name))} say nothing of {name}, as happens when "
            "the rating never varies, every answer is right, or accuracy is at chance."
        )

    def _who(self, cells: pd.Series) -> str:
        ids = self.cells["subject"][cells].unique()
        return f"{cells.sum()} of {len(cells)} fits (subject {listing(ids)})"


def coding_notes(cells: pd.DataFrame, terms: pd.Index, traits: list[str]) -> list[str]:
    """Point out numbers that may be codes: for categories, or for a missing answer."""
    notes, people = [], cells.drop_duplicates("subject")
    for name in cells.select_dtypes("number"):
        values = np.unique(cells[name])
        if (
            name in terms
            and name != QUARTER
            and 2 < len(values) <= 4
            and (np.diff(values) == 1).all()
        ):
            notes.append(
                f"{name} is taken as a number, with equal steps from {values[0]:g} to "
                f"{values[-1]:g}. If these are labels, write C({name})."
            )
        squares = ((people[name] - people[name].mean()) ** 2).groupby(people[name]).sum()
        many = name in traits and len(squares) >= ENOUGH_VALUES
        if many and squares.max() > DOMINANT * squares.sum():
            notes.append(
                f"The effect of {name} rests on its value of {squares.idxmax():g}, for subject "
                f"{listing(people['subject'][people[name] == squares.idxmax()])}. If that is a "
                "code for no answer, leave them out."
            )
    return notes


def lapse_notes(typical: pd.DataFrame, links: Mapping[str, Link]) -> list[str]:
    """Say so if the lapse rate is at its limit."""
    rate, limit = typical.loc["lapse", "mean"].max(), links["lapse"].high
    note = (
        f"The median person's lapse rate reaches {rate:.3f}, near its limit of {limit:g}. Either "
        "people often answer blindly, or lapses stand in for something that the observer lacks, "
        "which moves its other parameters. See plots.confidence, and compare observers with "
        "fit_group. A prior on 'lapse' lifts the limit."
    )
    return [note] * int(rate > NEAR_LIMIT * limit)
