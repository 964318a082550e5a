"""How a population was fitted, as a paragraph for a paper."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from bayesconf.population.findings import joined
from bayesconf.population.links import Link
from bayesconf.population.words import OBSERVERS, REFERENCES, in_words
from bayesconf.reading.scale import SLIDER
from bayesconf.results.base import MISFIT

TRANSDUCERS = {
    "linear": "in proportion to stimulus strength",
    "power": "as a power of stimulus strength",
    "free": "with stimulus strength, by a freely estimated step for each level",
}


@dataclass(frozen=True)
class Methods:
    """Parts of a ``PopulationFit``, which print as its methods."""

    settings: Mapping[str, Any]
    links: Mapping[str, Link]
    cells: pd.DataFrame
    checks: pd.DataFrame
    idata: xr.DataTree
    diagnostics: pd.DataFrame
    #: The sentence on the strength at which sensitivity is given, if there is one.
    sensitivity: list[str]

    def __str__(self) -> str:
        text = " ".join([*self._observer(), *self._population(), *self._computation()])
        return "\n\n".join([text, *(y for x, y in REFERENCES.items() if x in text)])

    def _observer(self) -> Iterator[str]:
        settings = self.settings
        name, source = OBSERVERS.get(
            settings["observer"], (f"the observer {settings['observer']}", "")
        )
        cited = f" ({source})" * bool(source)
        times = ", response times" * bool(settings.get("timed"))
        yield (
            f"We analysed the choices{times} and confidence ratings of "
            f"{self.cells['subject'].nunique()} participants ({self.checks['trials'].sum():,} "
            f"trials) with a hierarchical Bayesian version of {name}{cited}, "
            f"using {' '.join(['bayesconf', settings.get('version', '')]).strip()}."
        )
        levels = [*range(1, settings["levels"] + 1)]
        if settings["scale"].startswith(SLIDER) or settings.get("ratings", levels) != levels:
            yield f"Each participant's ratings were cut into {settings['levels']} quantile bins."
        if settings.get("several_strengths", settings["transducer"] != "linear"):
            yield f"Sensitivity grew {TRANSDUCERS[settings['transducer']]}."
        if "strength_bias" in self.links:
            yield (
                "Ratings could also rise with strength on correct and error trials alike (by "
                f"{self._typical('strength_bias'):.2f} in log odds for each SD of the signal)."
            )
        where = " in each condition" * bool(settings["conditions"])
        yield (
            f"The model allowed for lapses (at a median rate of {self._typical('lapse'):.3f}), and "
            f"each participant had their own thresholds{where}."
        )

    def _typical(self, name: str) -> float:
        return float(self.idata["posterior"][f"{name}_median"].mean())

    def _scaled(self, name: str) -> str:
        return f"{self.links[name].name} {in_words(name)}".removeprefix("identity ")

    def _sds(self, sd: Callable[[Link], float]) -> str:
        """List a prior's SD for each parameter that has a formula."""
        links = {self._scaled(x): self.links[x] for x in self.settings["effects"]}
        return joined([f"{sd(y):.2g} for {x}" for x, y in links.items()])

    def _population(self) -> Iterator[str]:
        formulas = self.settings["effects"]
        for formula in dict.fromkeys(formulas.values()):
            named = joined([self._scaled(x) for x in formulas if formulas[x] == formula])
            terms = "an intercept" if formula == "1" else formula.replace("`", "")
            yield f"We regressed {named} on {terms}."
        slopes = " and slopes for the conditions" * bool(self.settings["conditions"])
        spreads = "half-normal priors on their SDs"
        if "version" in self.settings:  # Format 2 has none, and only those priors.
            spreads = "heavy-tailed priors on their SDs (half-normal ones for lapse rates)"
        yield (
            "All other parameters could differ in the same ways, and each had normally distributed "
            f"random intercepts{slopes}, with {spreads}. The normal prior "
            f"on the grand mean had an SD of {self._sds(lambda link: link.width)}. That on an "
            "effect, for each SD of its predictor, had one of "
            f"{self._sds(lambda link: link.effect_sd)}."
        )
        yield from self.sensitivity

    def _computation(self) -> Iterator[str]:
        sizes, failing = self.idata["posterior"].sizes, self.checks["predictive_p"] < MISFIT
        statistics = self.idata["sample_stats"]
        cells = "participant-condition pairs" if self.settings["conditions"] else "participants"
        yield (
            "Participants' parameters were integrated out by importance sampling and expectation "
            f"propagation (Minka, 2001). We drew {sizes['chain']} chains of {sizes['draw']:,} "
            "samples with the No-U-Turn sampler (Hoffman & Gelman, 2014) of PyMC (Abril-Pla et "
            f"al., 2023). R-hat was at most {self.diagnostics['r_hat'].max():.3f}, the bulk "
            f"effective sample size was at least {self.diagnostics['ess_bulk'].min():,.0f}, and "
            f"{int(statistics['diverging'].sum())} transitions diverged."
        )
        if "attempt" in statistics and (again := int(statistics["attempt"].any("draw").sum())):
            yield f"We had restarted {again} of the chains with smaller steps, after a divergence."
        yield (
            f"A posterior predictive check failed (p < {MISFIT}) for {failing.sum()} of "
            f"{len(failing)} {cells}."
        )
        yield (
            "We report posterior means and central 90% credible intervals. Bayes factors are "
            "Savage-Dickey ratios (Wagenmakers et al., 2010), with a zero-mean normal prior on the "
            f"effect whose SD was {self._sds(lambda link: link.rival_sd)}."
        )
