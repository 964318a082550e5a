"""How a population was fitted, as a paragraph for a paper."""

from collections.abc import Callable, Iterator

import numpy as np

from bayesconf._shared.interface.wording import joined, sentences
from bayesconf.catalogue import OBSERVERS
from bayesconf.data.links import Link
from bayesconf.reading.scale import SLIDER, VALUE
from bayesconf.results.base import MISFIT
from bayesconf.results.population import PopulationFit
from bayesconf.wording.names import REFERENCES, in_words

TRANSDUCERS = {
    "linear": "in proportion to stimulus strength",
    "power": "as a power of stimulus strength",
    "free": "with stimulus strength, by a freely estimated step for each level",
}


def methods(study: PopulationFit) -> str:
    """Return the paragraph, and then its references."""
    text = sentences(
        *_observer(study), *_population(study), compared_at(study), *_computation(study)
    )
    return "\n\n".join([text, *(y for x, y in REFERENCES.items() if x in text)])


def compared_at(study: PopulationFit) -> str:
    """Say at which strength a sensitivity with a formula is given, where that matters."""
    strengths, settings = study.checks["reference_strength"].fillna(1), study.settings
    anywhere = {"sigma"} if settings["transducer"] == "linear" else set()
    named = ({"sigma", "d_prime", "drift"} - anywhere) & set(settings["effects"])
    if not named or (strengths == 1).all():
        return ""
    if strengths.nunique() == 1:
        return f"Sensitivity is compared at a strength of {strengths.iloc[0]:.3g}."
    shared = (strengths.groupby(level=0, sort=False, observed=True).nunique() == 1).all()
    if shared and settings["conditions"]:
        return "Sensitivity is compared at a strength that each person's conditions share."
    return "Sensitivity is at each fit's own reference_strength, and those differ."


def _observer(study: PopulationFit) -> Iterator[str]:
    settings, name = study.settings, f"the observer {study.settings['observer']}"
    if entry := OBSERVERS.get(settings["observer"]):
        name = f"{entry.title} ({entry.citation})" if entry.citation else entry.title
    times = ", response times" if settings["timed"] else ""
    yield (
        f"We analysed the choices{times} and confidence ratings of "
        f"{study.cells['subject'].nunique()} participants ({study.checks['trials'].sum():,} "
        f"trials) with a hierarchical Bayesian version of {name}, "
        f"using {sentences('bayesconf', settings['version'])}."
    )
    values = np.unique(study.sessions.get(VALUE, []))
    if settings["scale"].startswith(SLIDER) or len(values) > settings["levels"]:
        yield f"Each participant's ratings were cut into {settings['levels']} quantile bins."
    if settings["several_strengths"]:
        yield f"Sensitivity grew {TRANSDUCERS[settings['transducer']]}."
    if settings["unequal_variance"]:
        yield (
            "The evidence could vary more under one target (Maniscalco & Lau, 2014), with a median "
            f"ratio of SDs of {_typical(study, 'sd_ratio'):.2f}."
        )
    if "strength_bias" in study.links:
        yield (
            "Ratings could also rise with strength on correct and error trials alike (by "
            f"{_typical(study, 'strength_bias'):.2f} in log odds for each SD of the signal)."
        )
    if settings["covariates"]:
        each = [f"{x} on {y}" for x, y in settings["covariates"].items()]
        yield (
            f"From trial to trial we regressed {joined(each)}. Covariates were centred within each "
            "participant and condition. Positive parameters moved on the log scale, and confidence "
            "by a shift of its thresholds on the probit scale."
        )
    where = " in each condition" if settings["conditions"] else ""
    yield (
        f"The model allowed for lapses (at a median rate of {_typical(study, 'lapse'):.3f}), and "
        f"each participant had their own thresholds{where}."
    )


def _typical(study: PopulationFit, name: str) -> float:
    return float(study.idata["posterior"][f"{name}_median"].mean())


def _scaled(study: PopulationFit, name: str) -> str:
    return f"{study.links[name].name} {in_words(name)}".removeprefix("identity ")


def _sds(study: PopulationFit, sd: Callable[[Link], float]) -> str:
    """List a prior's SD for each parameter that has a formula."""
    named = study.settings["effects"]
    return joined([f"{sd(study.links[x]):.2g} for {_scaled(study, x)}" for x in named])


def _population(study: PopulationFit) -> Iterator[str]:
    formulas = study.settings["effects"]
    for formula in dict.fromkeys(formulas.values()):
        named = joined([_scaled(study, x) for x in formulas if formulas[x] == formula])
        terms = "an intercept" if formula == "1" else formula.replace("`", "")
        yield f"We regressed {named} on {terms}."
    slopes = " and slopes for the conditions" if study.settings["conditions"] else ""
    spreads = "half-normal priors on their SDs"
    if study.settings["heavy_tailed"]:
        spreads = "heavy-tailed priors on their SDs (half-normal ones for lapse rates)"
    yield (
        "All other parameters could differ in the same ways, and each had normally distributed "
        f"random intercepts{slopes}, with {spreads}. The normal prior "
        f"on the grand mean had an SD of {_sds(study, lambda link: link.width)}. That on an "
        "effect, for each SD of its predictor, had one of "
        f"{_sds(study, lambda link: link.effect_sd)}."
    )


def _computation(study: PopulationFit) -> Iterator[str]:
    sizes, failing = study.idata["posterior"].sizes, study.checks["predictive_p"] < MISFIT
    statistics = study.idata["sample_stats"]
    cells = "participant-condition pairs" if study.settings["conditions"] else "participants"
    yield (
        "Participants' parameters were integrated out by importance sampling and expectation "
        f"propagation (Minka, 2001). We drew {sizes['chain']} chains of {sizes['draw']:,} "
        "samples with the No-U-Turn sampler (Hoffman & Gelman, 2014) of PyMC (Abril-Pla et "
        f"al., 2023). R-hat was at most {study.diagnostics['r_hat'].max():.3f}, the bulk "
        f"effective sample size was at least {study.diagnostics['ess_bulk'].min():,.0f}, and "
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
        f"effect whose SD was {_sds(study, lambda link: link.rival_sd)}."
    )
