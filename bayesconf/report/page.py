"""A result as one page: the conclusion, then the doubts, then the detail."""

from pathlib import Path
from typing import Any

from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.fonts import for_a_browser
from bayesconf._shared.interface.page import settings_section, write_page
from bayesconf.report.population import population_sections
from bayesconf.report.pseudonyms import with_pseudonyms
from bayesconf.report.sections import (
    condition_sections,
    group_sections,
    recovery_sections,
    subject_sections,
)
from bayesconf.results.base import prior_table
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.group import GroupFit
from bayesconf.results.population import PopulationFit
from bayesconf.results.subject import SubjectFit

#: Settings that a page shows in other ways.
_UNLISTED = (
    "priors",
    "automatic",
    "covariate_sds",
    "families",
    "links",
    "meanings",
    "origins",
    "choices",
    "heavy_tailed",
    "vouched",
)
TWO_SIGNALS = (
    "The max, bayes and weighted observers need two signals, such as two intervals give. Applied "
    "to a task with one stimulus, they assume two detectors, one for each answer."
)
ONE_DIFFUSION = "One diffusion makes every choice, and its bounds do not move within a trial."
ONLY_THESE = (
    "Evidence ranks the observers that were fitted. One that was not may be better than all."
)
ONE_OBSERVER = [
    "Everyone follows this observer, and each parameter is normal over people on its scale.",
    "Within a condition, parameters move only with covariates=. Name any other condition in by=.",
]


@for_a_browser()
def write_report(result: Any, path: PathLike, pseudonyms: bool) -> Path:
    """Write the report of any result."""
    result = with_pseudonyms(result) if pseudonyms else result
    conclusion: Block = result.conclusion
    assumed = [ONE_DIFFUSION if result.settings["timed"] else TWO_SIGNALS, ONLY_THESE]
    match result:
        case SubjectFit():
            title = f"How subject {result.subject} computes confidence"
            sections = subject_sections(result)
        case GroupFit():
            title, sections = "How this group computes confidence", group_sections(result)
        case ConditionFits():
            title = f"How this group computes confidence, by {' and '.join(result.columns)}"
            sections, conclusion = condition_sections(result), result.conclusion.splitlines()
        case PopulationFit():
            title = "How confidence differs in this population"
            sections = population_sections(result)
            conclusion, assumed = result.findings, ONE_OBSERVER
        case _:
            title = "What this design can tell apart"
            sections, assumed = recovery_sections(result), []
    shown = {name: value for name, value in result.settings.items() if name not in _UNLISTED}
    sections = {
        "Conclusion": [conclusion],
        "What should lower trust in it": [result.notes or "No check failed.", assumed],
        **sections,
        "Settings and versions": [*_priors(result), *settings_section(shown)],
    }
    return write_page(path, title, result.account, sections)


def _priors(result: Any) -> list[Block]:
    """List each prior once, with the observers that had it."""
    if isinstance(result, ConditionFits):
        result = next(iter(result._fitted.values()))
    priors = result.priors if hasattr(result, "priors") else prior_table(result.settings)
    if priors.empty:
        return []
    grouped = priors.reset_index().groupby(["parameter", "prior"], sort=False)["observer"]
    return [Rows(grouped.agg(", ".join).to_frame("observers"), most=None)]
