"""A fit as one page to send to a colleague."""

import secrets
from dataclasses import replace
from pathlib import Path

import arviz as az
import pandas as pd

from bayesconf._shared import page
from bayesconf._shared.display import Block, Rows
from bayesconf._shared.storage import PathLike
from ddcrowd import plots
from ddcrowd.result import FLAGS, CrowdFit

type Section = list[Block | page.Picture]

MOST_ROWS = 60
CONSENT = (
    "Drift and diffusion describe how a person decides, and have been linked to brain activity. "
    "Lalvani and Katsaggelos (2024) therefore advise getting annotators' informed consent: tell "
    "them what their data are for and how to withdraw them, and keep them anonymous when results "
    "are shared. A probability of guessing is a reason to review work, not to withhold pay."
)


def write_report(fit: CrowdFit, path: PathLike, pseudonyms: bool, truth: pd.Series | None) -> Path:
    """Write the page. See `CrowdFit.report`."""
    fit = _with_pseudonyms(fit) if pseudonyms else fit
    sections: dict[str, Section] = {
        "Conclusion": [fit.conclusion],
        "What should lower trust in it": [fit.notes or "The checks found nothing."],
        "Workers": _workers(fit),
        "Tasks": _tasks(fit),
        "Posterior and diagnostics": _diagnostics(fit),
        "Predictive checks": _checks(fit, truth),
        "Consent": [CONSENT],
        "Settings and versions": list(page.settings_section(fit.settings)),
    }
    return page.write_page(path, "Crowd labels", sections)


def _with_pseudonyms(fit: CrowdFit) -> CrowdFit:
    """Rename workers in a random order, and sort their rows so that position tells nothing."""
    ids = fit.annotators.index
    order = secrets.SystemRandom().sample(range(len(ids)), len(ids))
    names = page.pseudonyms(ids[order], "W")
    tables = {
        name: getattr(fit, name).rename(index=names, level="worker").sort_index()
        for name in ("workers", "annotators", "time_check")
    }
    return replace(fit, idata=fit.idata.isel(worker=order), **tables)


def _workers(fit: CrowdFit) -> Section:
    section: Section = []
    if len(suspects := fit.suspects()):
        section += [
            "These workers are probably not helping. The last three columns are probabilities.",
            Rows(suspects[["labels", "accuracy", *FLAGS]], most=100),
        ]
    section.append(
        page.picture(plots.accuracies(fit), "Each worker's accuracy, with 90% intervals.")
    )
    if not fit.time_check.empty:
        caption = (
            "Drift is how fast evidence for the right answer builds up on a typical item, and "
            "diffusion is its noise. One point for each worker and true class, with 90% intervals."
        )
        section.append(page.picture(plots.drift_diffusion(fit), caption))
    if len(fit.workers) > MOST_ROWS:
        section.append(
            f"These are the first and last of {len(fit.workers):,} rows. All are in fit.workers, "
            "and in the tables that --csv writes."
        )
    return [*section, fit.worker_rows(most=MOST_ROWS)]


def _tasks(fit: CrowdFit) -> Section:
    counts = fit.tasks.groupby("label")["probability"].agg(["size", "mean"])
    section: Section = [
        Rows(counts.set_axis(["tasks", "mean probability"], axis=1)),
        "Another label would say most about these tasks. Information is in bits.",
        Rows(fit.needs_labels(10)),
    ]
    if fit.examples is not None:
        caption = "The classifier, paler where it is less sure."
        if fit.examples.shape[1] > 2:
            caption += " This is a slice: the other features are held at their means."
        section.append(page.picture(plots.boundary(fit), caption))
    return section


def _diagnostics(fit: CrowdFit) -> Section:
    posterior = fit.idata["posterior"]
    shared = [name for name, draws in posterior.data_vars.items() if draws.ndim == 2]
    section: Section = []
    if shared:
        summary = az.summary(fit.idata, shared, kind="stats", ci_prob=0.9, round_to="none")
        section += [
            "The parameters that describe the whole crowd. The draws are independent, from a "
            "variational approximation, so R-hat and effective sample size do not apply.",
            Rows(pd.DataFrame(summary).astype(float)),
        ]
    verdict = (
        "levelled off, and the estimates then held still" if fit.converged else "did not settle"
    )
    caption = f"The evidence lower bound (ELBO) during the fit. It {verdict}."
    return [*section, page.picture(plots.elbo(fit), caption)]


def _checks(fit: CrowdFit, truth: pd.Series | None) -> Section:
    section: Section = []
    if not fit.time_check.empty:
        caption = "What each worker did, against what their fitted diffusion predicts."
        verdicts = fit.time_check["verdict"].value_counts().to_frame("workers")
        section += [page.picture(plots.times(fit), caption), Rows(verdicts)]
    if truth is not None:
        caption = "Labels against the truth. Points below the line are overconfident."
        section.append(page.picture(plots.reliability(fit, truth), caption))
    return section or ["These need response times, or true labels given as truth=."]
