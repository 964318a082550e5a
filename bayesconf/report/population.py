"""A population's sections of the report."""

from collections.abc import Iterator
from typing import Any

from bayesconf import plots
from bayesconf._shared.interface.display import Rows
from bayesconf._shared.interface.page import picture
from bayesconf.report.sections import FORMATS, Sections
from bayesconf.results.population import PopulationFit
from bayesconf.wording.results import wording_of

POOLED = (
    "Each person's estimate is drawn toward the others', so these are no input for a test or a "
    "correlation of their own. Put the trait or the group in the formula."
)


def population_sections(study: PopulationFit) -> Sections:
    people = study.tables()["subjects"].sort_index()
    named = [f"{x}{end}" for x in study.settings["effects"] for end in ("", "_lower", "_upper")]
    shown = people[
        list(dict.fromkeys([*named, *people.filter(["sigma", "drift"]), "trials", "predictive_p"]))
    ]
    sizes = dict.fromkeys(["ess_bulk", "ess_tail"], ".0f")
    return {
        "Effects": [
            *(x for name in study.settings["effects"] for x in _means(study, name)),
            picture(plots.effects(study), "Each effect's posterior, mean and 90% interval."),
            *wording_of(study).details(),
        ],
        "People": [POOLED, *_people(study), Rows(shown, FORMATS | {"sigma": ".3g"}, None)],
        **({"The fit to the trials": [*_checks(study)]} if study.sessions else {}),
        "Methods": [*study.methods.split("\n\n")],
        "Diagnostics": [
            Rows(study.diagnostics, sizes | {"mcse_mean": ".2g", "mcse_sd": ".2g"}, None)
        ],
    }


def _means(study: PopulationFit, name: str) -> Iterator[Any]:
    if by := study.estimates(name).grid.columns[:2]:
        caption = f"The median person's {name} with its 90% interval, and each person behind it."
        yield picture(plots.interaction(study, name, by), caption)
        yield Rows(study.means(name, by), dict.fromkeys(["mean", "lower", "upper"], ".3g"))


def _people(study: PopulationFit) -> Iterator[Any]:
    for name in study.settings["effects"]:
        for column in study.settings["traits"] or [None]:
            caption = f"Each person's {name}, with a 90% interval."
            yield picture(plots.people(study, name, column), caption)
    if len(study.correlations):
        yield "People's correlation between conditions:"
        yield Rows(study.correlations, dict.fromkeys(["mean", "lower", "upper"], ".2f"))


def _checks(study: PopulationFit) -> Iterator[Any]:
    band = "Points are everyone's trials, and bands hold 95% of what the observer predicts."
    yield picture(plots.distributions(study), f"Choices and ratings. {band}")
    yield picture(plots.confidence(study), "Mean confidence on right and on wrong answers.")
    if "rt" in study.sessions:
        yield picture(plots.times(study), "Quantiles of the response time.")
