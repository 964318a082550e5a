"""The sections of a fit's page."""

import re

import numpy as np
import pandas as pd

from bayesconf._shared.interface import page
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import count, sentences
from bayesconf._shared.intervals import intervals
from ddcrowd import plots
from ddcrowd.plots.rates import draw_rates
from ddcrowd.results.crowd import ACCURACY, FLAGS, By, CrowdFit, Gold
from ddcrowd.wording import accuracy, rates, tables
from ddcrowd.wording.crowd import CrowdWording

type Section = list[Block | page.Picture]

MOST_ROWS, MOST_TASKS = 60, 20
#: A task is shown with this many of its own columns, each cut to this many characters.
TASK_COLUMNS, TASK_CHARACTERS = 4, 300
CONSENT = (
    "Drift and diffusion describe how a person decides, and have been linked to brain activity. "
    "Lalvani and Katsaggelos (2024) therefore advise getting annotators' informed consent: tell "
    "them what their data are for and how to withdraw them, and keep them anonymous when results "
    "are shared."
)


def summary_section(fit: CrowdFit, truth: Gold | None) -> Section:
    against = None if truth is None else fit.against(truth)
    words = CrowdWording(fit, fit._doubts)
    section: Section = [
        sentences(accuracy.to_quote(fit, against), *words.caveats()),
        words.workers(),
    ]
    if notes := words.notes():
        section += ["Before you rely on it:", notes]
    if truth is not None:
        caption = "Labels against the truth. Points below the line are overconfident."
        section.append(page.picture(plots.reliability(fit, truth), caption))
    return section


def rates_section(fit: CrowdFit, by: By) -> Section:
    section: Section = []
    if by is not None:
        found = fit._rates(fit._design(by), mean=fit.settings["ordered"])
        section.append(rates.extremes(found))
        section.append(page.picture(draw_rates(found), "Each group, with a 90% interval."))
        section += rates.rate_blocks(found, True, MOST_ROWS)
    return [*section, *rates.prevalence_blocks(fit, MOST_ROWS)]


def agreement_section(fit: CrowdFit) -> Section:
    return [
        "Krippendorff's alpha and Fleiss's kappa, with 90% intervals: 0 is chance and 1 is "
        "perfect. They describe single votes. Labels that combine several can be far better, and "
        "workers can agree and be wrong.",
        Rows(fit.agreement, dict.fromkeys(fit.agreement, ".2f")),
    ]


def review_section(fit: CrowdFit) -> Section:
    section: Section = []
    if len(suspects := fit.suspects()):
        section += [
            "These workers are probably not helping. Each fault is given as a probability. "
            "They are a reason to review work, not to withhold pay.",
            _worker_rows(suspects, *FLAGS, "tiring", "since"),
        ]
    if len(copiers := fit.copiers()):
        section += [
            "The workers in each of these blocs make the same mistakes, as if they repeated one "
            "source on this share of their tasks. That part counts as one vote. A camp is a bloc "
            "with a consistent view of its own, which may be the right one.",
            _worker_rows(copiers, "bloc", "copying", "camp"),
        ]
    if len(acceptors := fit.acceptors()):
        section += [
            "These workers seem to accept this share of the suggestions without deciding for "
            "themselves. That part counts as the suggestion's one vote.",
            _worker_rows(acceptors, "accepting"),
        ]
    return section or [tables.nobody(fit._measured)]


def _worker_rows(workers: pd.DataFrame, *columns: str) -> Rows:
    shown = tables.with_accuracy(workers.filter(["labels", *ACCURACY, *columns]))
    return Rows(shown, dict.fromkeys(["copying", "accepting"], ".0%"), most=100)


def relabel_section(fit: CrowdFit, hidden: re.Pattern[str]) -> Section:
    def shown(tasks: pd.DataFrame) -> Rows:
        """A task may be named after a worker, as the file that it came in is."""
        tasks = tasks.rename(index=lambda task: hidden.sub("…", str(task)))
        return tables.task_rows(tasks, TASK_COLUMNS, TASK_CHARACTERS)

    doubtful = fit.to_relabel()
    section: Section = [tables.doubtful(doubtful, len(fit.annotators))]
    if len(doubtful):
        section.append(shown(doubtful.head(MOST_TASKS)))
    if len(fit.audit) and len(missed := fit.audit[~fit.audit["right"]]):
        missed = missed.nlargest(10, "probability").drop(columns=["right", "random", "control"])
        sides = (
            "judges are surest against the people"
            if fit._people().any()
            else "crowd is surest against the gold"
        )
        section += [
            f"The {sides} on these tasks, so that gold is worth checking.",
            shown(pd.concat([missed, fit.about.loc[missed.index]], axis=1)),
        ]
    return section


def workers_section(fit: CrowdFit) -> Section:
    section: Section = [
        page.picture(plots.accuracies(fit), "Each worker's accuracy, with 90% intervals."),
        "Balanced accuracy means the average, over the true classes, of how often a worker gives "
        "that very class. So a rare class counts as much as a common one.",
        _worker_rows(fit.annotators.sort_values("accuracy"), "judge"),
        page.picture(plots.confusion(fit), "What the crowd answers for each true class."),
    ]
    if "confidence_informative" in fit.annotators:
        rated = fit.annotators[["labels", "confidence_slope", "confidence_informative"]]
        likely = int((rated["confidence_informative"] > 0.9).sum())
        section += [
            f"Surer votes count for more. Ratings are clearly informative for {likely:,} of "
            f"{count(len(rated), 'worker')}.",
            Rows(rated.sort_values("confidence_slope", ascending=False), most=20),
        ]
    return section + worker_table(fit) if fit.time_check.empty else section


def worker_table(fit: CrowdFit) -> Section:
    cut = f"These are the first and last of {len(fit.workers):,} rows."
    return [cut if len(fit.workers) > MOST_ROWS else "", tables.worker_rows(fit, MOST_ROWS)]


def times_section(fit: CrowdFit) -> Section:
    caption = (
        "Drift is how fast evidence for the right answer builds up on a typical item, and "
        "diffusion is its noise. One point for each worker and true class, with 90% intervals."
    )
    return [
        page.picture(plots.drift_diffusion(fit), caption),
        page.picture(plots.times(fit), "What each worker did, against their fitted diffusion."),
        Rows(fit.time_check["verdict"].value_counts().to_frame("workers")),
        *worker_table(fit),
        CONSENT,
    ]


def details_section(fit: CrowdFit) -> Section:
    section: Section = []
    if fit.examples is not None:
        caption = "The classifier, paler where it is less sure."
        if fit.examples.shape[1] > 2:
            caption += " This is a slice: the other features are held at their means."
        section.append(page.picture(plots.boundary(fit), caption))
    posterior = fit.idata["posterior"].to_dataset()
    if shared := [name for name, x in posterior.data_vars.items() if x.ndim == 2]:
        draws = np.column_stack([posterior[name].to_numpy()[0] for name in shared])
        summary = intervals(draws, "mean").set_axis(shared)
        summary.insert(1, "sd", draws.std(axis=0, ddof=1))
        section += [
            "The parameters that describe the whole crowd. The draws are not a chain, but from a "
            "variational approximation, so R-hat and effective sample size do not apply.",
            Rows(summary),
        ]
    verdict = (
        "levelled off, and the estimates then held still" if fit.converged else "did not settle"
    )
    caption = f"The evidence lower bound (ELBO) during the fit. It {verdict}."
    section += [Rows(fit.diagnostics), page.picture(plots.elbo(fit), caption)]
    return [*section, *page.settings_section(fit.settings)]
