"""The page of one fit, or of several questions, with pseudonyms if asked."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayesconf._shared.doubts import doubt_list, doubt_table
from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.files.tables import as_list, listing
from bayesconf._shared.interface import page
from bayesconf._shared.interface.display import Rows
from bayesconf._shared.interface.fonts import for_a_browser
from bayesconf._shared.interface.wording import count
from ddcrowd.report.sections import (
    Section,
    agreement_section,
    details_section,
    rates_section,
    relabel_section,
    review_section,
    summary_section,
    times_section,
    workers_section,
)
from ddcrowd.results.crowd import By, CrowdFit, Gold
from ddcrowd.results.questions import QuestionFits
from ddcrowd.wording.tables import judge_blocks

#: Unless it is told, the page shows rates by a column with at most this many values, and at least
#: this many tasks for each.
MOST_GROUPS, FEWEST_TASKS = 30, 10
#: Nor does it show more rates than this unasked.
MOST_RATES = 300
#: Settings that may name people, or that the page shows in other ways.
UNLISTED = ("without_votes", "personal", "about", "origins")


@for_a_browser()
def write_report(
    fit: CrowdFit, path: PathLike, pseudonyms: bool, truth: Gold | None, by: By
) -> Path:
    """Write the page. See `CrowdFit.report`."""
    names = worker_pseudonyms(fit.annotators.index) if pseudonyms else None
    fit, finder = _as_shown(fit, by, names)
    return page.write_page(path, "Crowd labels", fit.account, _sections(fit, truth, by, finder))


@for_a_browser()
def write_questions(fits: QuestionFits, path: PathLike, pseudonyms: bool) -> Path:
    """Write one page for several questions. A worker has the same pseudonym in all."""
    workers, names = pd.concat([fit.annotators for fit in fits.values()]).index.unique(), None
    if pseudonyms:
        page.check_anonymous(fits, workers, "questions")
        names = worker_pseudonyms(workers)
    sections: dict[str, Section] = {
        "Questions": [Rows(fits.overview, {"expected_accuracy": ".0%"})]
    }
    shown = {}
    for question, fit in fits.items():
        shown[question], finder = _as_shown(fit, None, names)
        own = _sections(shown[question], None, None, finder)
        sections |= {f"{question}: {title.lower()}": blocks for title, blocks in own.items()}
    return page.write_page(path, "Crowd labels", QuestionFits(shown).account, sections)


def _as_shown(
    fit: CrowdFit, by: By, names: Mapping[Any, str] | None
) -> tuple[CrowdFit, re.Pattern[str]]:
    """Return the fit under any pseudonyms, and the pattern of the ids that must not be shown."""
    if names is None:
        return fit, page.id_finder([])
    hidden = [*names, *fit.settings["without_votes"]]
    page.check_anonymous(fit.probabilities, hidden, "classes")
    page.check_anonymous([] if fit.examples is None else fit.examples, hidden, "features")
    finder = page.id_finder(hidden)
    return _without_ids_in_tasks(_renamed(fit, names, finder), finder, by), finder


def _sections(
    fit: CrowdFit, truth: Gold | None, by: By, finder: re.Pattern[str]
) -> dict[str, Section]:
    # The page opens with what was asked.
    sections = {} if by is None else {"Rates": rates_section(fit, by)}
    if len(fit.judges):
        sections["Judges"] = list(judge_blocks(fit.judges, fit.settings["ordered"]))
    sections["Summary"] = summary_section(fit, truth)
    if by is None:
        sections["Rates"] = rates_section(fit, _grouping(fit))
    sections["Whom to review"] = review_section(fit)
    sections["What to relabel"] = relabel_section(fit, finder)
    if fit.agreement.notna().any(axis=None):
        sections["Agreement"] = agreement_section(fit)
    public = {x: y for x, y in fit.settings.items() if x not in UNLISTED}
    sections["Workers"] = workers_section(fit)
    sections["How it was fitted"] = details_section(replace(fit, settings=public))
    return sections | ({} if fit.time_check.empty else {"Drift and diffusion": times_section(fit)})


def _grouping(fit: CrowdFit) -> str | None:
    """Return the first of the tasks' columns that makes a few groups, and is no label itself."""
    classes = fit.probabilities.columns
    most = min(MOST_GROUPS, len(fit.tasks) / FEWEST_TASKS, MOST_RATES / len(classes))
    for name, values in fit.about.items():
        if 1 < values.nunique() <= most and not values.dropna().isin(classes).all():
            return name
    return None


def _without_ids_in_tasks(fit: CrowdFit, hidden: re.Pattern[str], by: By) -> CrowdFit:
    """Leave out the tasks' columns that may tell who a worker is, and blank ids in the others."""
    personal = fit.settings["personal"]
    kept = [x for x in fit.about if x not in personal and not hidden.search(x)]
    if by is not None and not all(
        isinstance(x, str) and {x, f"task_{x}"} & {*kept} for x in as_list(by)
    ):
        raise ValueError(
            "With pseudonyms, by must name the tasks' own columns, and only those that cannot tell "
            f"who a worker is: {listing(kept) or 'there are none'}."
        )
    blanked = {
        name: values.map({x: hidden.sub("…", str(x)) for x in values.dropna().unique()})
        for name, values in fit.about[kept].items()
        if values.astype(str).str.contains(hidden).any()
    }
    tasks = fit.tasks.drop(columns=fit.about.columns.difference(kept)).assign(**blanked)
    return replace(fit, tasks=tasks, settings=fit.settings | {"about": kept})


def worker_pseudonyms(ids: pd.Index) -> dict[Any, str]:
    return page.pseudonyms(ids[secrets.SystemRandom().sample(range(len(ids)), len(ids))], "W")


def _renamed(fit: CrowdFit, names: Mapping[Any, str], hidden: re.Pattern[str]) -> CrowdFit:
    """Rename workers, and sort their rows so that position tells nothing.

    Notes on the data quote the user's files and cells, where any word may be someone's name.
    """
    notes = [
        f"{count(len(fit.data_notes), 'note')} on the data may name people, and cannot be "
        "shown with pseudonyms. See the fit's data_notes."
    ]
    order = pd.Index([names[worker] for worker in fit.annotators.index]).argsort()
    tables = {
        name: getattr(fit, name).rename(index=names, level="worker").sort_index()
        for name in ("workers", "annotators", "confusion", "time_check")
    }
    tables["judges"] = fit.judges.rename(index=names).sort_index()
    doubts = [
        x._replace(who=names.get(x.who), about=x.about and hidden.sub("…", str(x.about)))
        for x in doubt_list(fit.data_doubts)
    ]
    origins = {role: hidden.sub("…", x) for role, x in fit.settings["origins"].items()}
    return replace(
        fit,
        idata=fit.idata.isel(worker=order),
        data_notes=notes if fit.data_notes else [],
        data_doubts=doubt_table(sorted(doubts, key=lambda x: str(x.who))),
        settings=fit.settings | {"origins": origins},
        **tables,
    )
