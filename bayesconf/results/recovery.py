"""The result of simulating a design and fitting it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.storage import frame_to_dataset, to_json
from bayesconf._shared.interface.waiting import waiting
from bayesconf.results.base import Result
from bayesconf.results.comparison import DECISIVE
from bayesconf.results.selection import protected_exceedance

GROUP_SIZES = (5, 10, 20, 40, 80)
STUDIES = 200


@dataclass(frozen=True, repr=False, eq=False)
class Recovery(Result):
    """Whether a design can tell observers apart, and measure their parameters.

    Attributes
    ----------
    evidence
        Each simulated subject's evidence, indexed by (true, subject, observer).
    estimates
        Each true parameter ``value``, with its posterior mean (``estimate``), its 90% interval
        (``low``, ``high``) and its ``rank`` among the draws, under the true observer.
    failures
        Why any simulated subject could not be fitted.
    settings
        The design and the options.
    """

    evidence: pd.DataFrame
    estimates: pd.DataFrame
    failures: dict[str, str]
    settings: dict[str, Any]

    @cached_property
    def _log_evidence(self) -> pd.DataFrame:
        return self.evidence["log_evidence"].unstack()[self.settings["observers"]]

    @property
    def matrix(self) -> pd.DataFrame:
        """The share of each true observer's subjects (rows) that each observer wins (columns)."""
        names, best = self.settings["observers"], self._log_evidence.idxmax(axis=1)
        shares = pd.crosstab(best.index.get_level_values("true"), best.array, normalize="index")
        shares = shares.reindex(columns=names, fill_value=0.0).reindex(names)
        return shares.rename_axis(index="true", columns="best")

    @property
    def parameters(self) -> pd.DataFrame:
        """By true observer and parameter: bias, RMSE, correlation and 90% intervals' coverage."""

        def summarise(rows: pd.DataFrame) -> pd.Series:
            error, varies = rows["estimate"] - rows["value"], rows["value"].nunique() > 2
            return pd.Series(
                {
                    "bias": error.mean(),
                    "rmse": (error**2).mean() ** 0.5,
                    "correlation": rows["estimate"].corr(rows["value"]) if varies else np.nan,
                    "coverage": rows["value"].between(rows["low"], rows["high"]).mean(),
                }
            )

        return self.estimates.groupby(["true", "parameter"], sort=False).apply(summarise)

    @cached_property
    @waiting("Simulating studies")
    def power(self) -> pd.DataFrame:
        """How often a study of so many people (columns) finds the observer that all follow (rows).

        A study finds it if its protected exceedance probability is at least 0.95. The studies are
        drawn from the simulated subjects with replacement, so simulate as many as you plan.
        """
        rng, rows = np.random.default_rng(self.settings["random_seed"]), {}
        for place, name in enumerate(self.settings["observers"]):
            if name in self._log_evidence.index:
                pool = self._log_evidence.loc[name].to_numpy()
                studies = (rng.choice(pool, (STUDIES, size)) for size in GROUP_SIZES)
                rows[name] = [
                    np.mean(protected_exceedance(x)[:, place] >= DECISIVE) for x in studies
                ]
        people = pd.Index(GROUP_SIZES, name="people")
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="true"), people)

    @property
    def _doubts(self) -> list[Doubt]:
        doubts = [Doubt("not_fitted", one, why) for one, why in self.failures.items()]
        doubts.append(Doubt("few_simulated", size=0.5 / self.settings["subjects"] ** 0.5))
        if short := (~self.evidence["reliable"]).sum():
            doubts.append(Doubt("unreliable_evidences", size=short))
        return doubts

    def _nodes(self) -> dict[str, xr.Dataset]:
        return {
            "evidence": frame_to_dataset(self.evidence),
            "estimates": frame_to_dataset(self.estimates),
            "failures": xr.Dataset(attrs={"reasons": to_json(self.failures)}),
        }
