"""The result of fitting observers to one subject."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.storage import frame_to_dataset, to_json
from bayesconf._shared.intervals import intervals
from bayesconf.data.accuracy import near_chance, nothing_to_learn, reversed_scales
from bayesconf.data.slopes import slopes_among
from bayesconf.data.times import find_deadline
from bayesconf.reading.checks.common import chance_of_fall
from bayesconf.reading.responses import right_answers
from bayesconf.results.base import MISFIT, Result, prior_table, unanswered
from bayesconf.results.misfits import misfit_table
from bayesconf.results.pooling import HOLDS, differing_columns, unsteady
from bayesconf.results.sessions import Replicates, sessions_of
from bayesconf.results.slopes import subject_slopes
from bayesconf.results.timing import dependence_range

#: An observer with this probability is named as the answer.
SETTLED = 0.9
#: It is a doubt if more than this share of a person's trials are lapses or fast guesses.
MANY_LAPSES = 0.1
#: The posterior holds these for PyMC's sake. ``lapse``, ``p`` and ``d_prime`` restate them.
RESTATED = ("log10_lapse", "cells", "steps", "rating_shares")
TABLES = ("evidence", "diagnostics", "pooling", "trials", "left_out")
_GROUPS = (
    "posterior",
    "log_prior",
    "log_likelihood",
    "posterior_predictive",
    "observed_data",
    "constant_data",
)


@dataclass(frozen=True, repr=False, eq=False)
class SubjectFit(Result):
    """How well each observer explains one subject.

    Attributes
    ----------
    evidence
        By observer: ``log_evidence``, its Monte Carlo ``standard_error``, the ``pareto_k`` of its
        importance weights, and the observer's ``probability`` under an even prior.
    diagnostics
        By observer: the sampler's ``draws`` and ``effective_draws``, whether the evidence is
        ``reliable``, and posterior predictive p-values for all responses (``predictive_p``) and
        for the choices alone (``psychometric_p``). A timed observer's first check includes the
        times, and ``chronometric_p`` is for the choices and times without the ratings.
    pooling
        By (column, observer), for each column of conditions: the ``p_value`` of responding alike in
        all its parts, and the nats that the observer would ``gain`` from parameters for each part,
        where there was reason to compute that. Time is tested too, as ``"trial_quarter"``.
    idata
        An ArviZ DataTree for each observer. Its ``response`` is confidence signed by choice, and
        a timed observer's also has ``rt``.
    regions
        Each observer's variables and thresholds over the signal plane, for ``plots.regions``; or a
        timed observer's over time, for ``plots.thresholds``.
    trials, left_out
        The trials that were fitted, and a count of the others by reason.
    settings
        The options as they were applied, with the seed and the rule for the confidence scale.
    """

    evidence: pd.DataFrame
    diagnostics: pd.DataFrame
    pooling: pd.DataFrame
    idata: dict[str, xr.DataTree]
    regions: xr.Dataset
    trials: pd.DataFrame
    left_out: pd.DataFrame
    settings: dict[str, Any]

    @property
    def subject(self) -> Any:
        """The subject's id."""
        return self.trials["subject"].iloc[:1].tolist()[0]

    @property
    def best(self) -> str:
        """The observer with the most evidence."""
        return str(self.evidence["log_evidence"].idxmax())

    @property
    def timed(self) -> bool:
        """Whether the observers explain the response times too."""
        return bool(self.settings["timed"])

    @property
    def misfit(self) -> bool:
        """Whether even the best observer fails the posterior predictive check."""
        return bool(self.diagnostics.loc[self.best, "predictive_p"] < MISFIT)

    @property
    def priors(self) -> pd.Series:
        """The prior of each (observer, parameter), in words."""
        return prior_table(self.settings)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """By (observer, parameter), the posterior ``mean``, ``lower`` and ``upper``.

        The interval holds 90%. It has all but ``p`` and the ``slopes``.
        """
        draws = {}
        for observer, tree in self.idata.items():
            for name, array in tree.posterior.data_vars.items():
                if "strength" in array.dims:
                    for place, strength in enumerate(array["strength"].to_numpy()):
                        draws[observer, f"{name}[{strength:.6g}]"] = array.to_numpy()[..., place]
                elif array.ndim == 2 and name not in RESTATED and not slopes_among([name]):
                    draws[observer, name] = array.to_numpy()
        values = np.array([array.ravel() for array in draws.values()])
        index = pd.MultiIndex.from_tuples(list(draws), names=["observer", "parameter"])
        return intervals(values.T).set_axis(index)

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """By (observer, parameter, term): the same for each slope, and ``probability_positive``."""
        return subject_slopes(self.idata)

    @cached_property
    def misfits(self) -> pd.DataFrame:
        """What the best observer gets wrong, by (statistic, among), with the largest first.

        Each statistic has its ``observed`` and ``predicted`` value, their difference as a ``z`` and
        as a ``size``, and a ``severity``: "serious", "slight", or within "chance". The last
        column says what it ``points_to``.
        """
        sessions, trials = sessions_of(self.idata[self.best]), self.trials.assign(cell=0)
        return misfit_table(Replicates.of([self.best], sessions, trials, self.settings))

    def entered_as(self, observer: str) -> str:
        """Return the observer that stands for this one: itself, unless it has a twin here."""
        return self.settings["twins"].get(observer, observer)

    def gains(self, column: str) -> pd.Series:
        """Return what each observer gains if a column's parts have parameters of their own."""
        rows = self.pooling["gain"][self.pooling.index.get_level_values("column") == column]
        return rows.droplevel("column").reindex(self.evidence.index).fillna(0.0)

    @cached_property
    def confounds(self) -> list[str]:
        """The pooled columns that could decide the comparison.

        Allowing for one changes the answer, or no observer fits. Timed observers so seldom fit real
        times in full that their misfit points to no column.
        """
        pooled, family = self.evidence["probability"], self.settings["families"]

        def decides(column: str) -> bool:
            if self.misfit and not self.timed:
                return True
            evidence = self.evidence["log_evidence"] + self.gains(column)
            apart = pd.Series(softmax(evidence.to_numpy()), evidence.index)
            if pooled.max() >= SETTLED:
                return apart[self.best] < HOLDS
            return family[apart.idxmax()] != family[self.best]

        return [x for x in self._differing if len(self.evidence) > 1 and decides(x)]

    @cached_property
    def _differing(self) -> list[str]:
        return differing_columns([self.pooling])

    @property
    def _dependence(self) -> pd.DataFrame:
        able = self.timed and not self.near_chance
        return dependence_range([self] if able else [], self._differing)

    @property
    def thinned(self) -> bool:
        """Whether the session is so long that values for single trials are kept for fewer draws."""
        tree = self.idata[self.best]
        return tree.log_likelihood.sizes["draw"] < tree.posterior.sizes["draw"]

    @property
    def near_chance(self) -> bool:
        """Whether the accuracy could be that of guessing."""
        return near_chance(self.trials)

    @cached_property
    def uninformative(self) -> str | None:
        """The kind of doubt, if the trials say nothing of how confidence is computed."""
        return nothing_to_learn(self.trials)

    @cached_property
    def _doubts(self) -> list[Doubt]:
        doubts = [*self._own_doubts, *unanswered(self.left_out, {self.subject: len(self.trials)})]
        if (chance := chance_of_fall(self.trials, "strength")) < MISFIT / 2:
            doubts.append(Doubt("accuracy_falls", size=chance))
        if (chance := reversed_scales([self.trials])[0]) > 0:
            doubts.append(Doubt("reversed_scale", size=chance))
        doubts += pooled_doubts(self._differing, self.confounds) + unsteady([self.pooling])
        return [x._replace(who=self.subject) for x in doubts]

    @cached_property
    def _own_doubts(self) -> list[Doubt]:
        """Those that are the same in a group, which judges the rest for everyone together."""
        return [x._replace(who=self.subject) for x in (*self._sampling(), *self._checks())]

    def _sampling(self) -> Iterator[Doubt]:
        for name in self.diagnostics.index[~self.diagnostics["reliable"].to_numpy()]:
            row, tolerance = self.evidence.loc[name], self.diagnostics["tolerance"][name]
            if row.standard_error > tolerance:
                yield Doubt("standard_error", None, name, row.standard_error, tolerance)
            else:
                yield Doubt("pareto_k", None, name, row.pareto_k)

    def _checks(self) -> Iterator[Doubt]:
        if self.uninformative:
            yield Doubt(self.uninformative)
        if self.settings["automatic"] and self.settings["covariates"] and self.slopes.empty:
            yield Doubt("unordered")
        for kind, check in (("misfit", "predictive_p"), ("choices_misfit", "psychometric_p")):
            if (p_value := self.diagnostics[check][self.best]) < MISFIT:
                yield Doubt(kind, None, self.best, p_value, MISFIT)
        if self.near_chance:
            yield Doubt("near_chance", size=right_answers(self.trials).mean(), against=0.5)
        if self.timed:
            means = self.parameters["mean"][self.best]
            if (share := means["lapse"] + means["fast_guess"]) > MANY_LAPSES:
                yield Doubt("many_lapses", None, self.best, share, MANY_LAPSES)
            if (deadline := find_deadline(self.trials["rt"].to_numpy())) < np.inf:
                yield Doubt("deadline", size=deadline)

    def _nodes(self) -> dict[str, xr.Dataset]:
        nodes = {f"tables/{name}": frame_to_dataset(getattr(self, name)) for name in TABLES}
        nodes["tables/settings"] = xr.Dataset(attrs={"settings": to_json(self.settings)})
        nodes["tables/regions"] = self.regions
        for name, tree in self.idata.items():
            nodes |= {f"{name}/{x}": tree.children[x].to_dataset() for x in _GROUPS if x in tree}
        return nodes


def pooled_doubts(differing: list[str], confounds: list[str]) -> list[Doubt]:
    """Return the columns that could decide a comparison, or else all that responses differ by."""
    return [Doubt("confound" if confounds else "pooled", about=x) for x in confounds or differing]
