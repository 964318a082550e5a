"""What a fit found, and what should lower trust in it, in plain words."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ddcrowd.results.accuracy import measured
from ddcrowd.results.phrases import DOUBTFUL, count

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit


#: An explanation with this much weight, that changes this share of labels, is worth notice.
RIVAL = 0.05
#: Past this `mismatch`, the posterior's gradient differs from the approximation's by more than
#: the approximation's own size, by half. Fits that agree with exact sampling stay under 1.
MOST_MISMATCH = 1.5


def what_was_read(fit: "CrowdFit") -> str:
    """Return the sizes of the table."""
    kinds = "ordered grades" if fit.settings.get("ordered") else "classes"
    kinds += ", of which a task may have several" * bool(fit.settings.get("multilabel"))
    left_out = fit.settings.get("left_out")
    return (
        f"{count(len(fit.annotators), 'worker')} gave "
        f"{count(fit.annotators['labels'].sum(), 'answer')} on {count(len(fit.tasks), 'task')}, "
        f"in {fit.probabilities.shape[1]} {kinds}"
        + (f", with {count(left_out, 'row')} left out." if left_out else ".")
    )


def nobody(checked: bool) -> str:
    """Say that there is nobody to review."""
    unknown = "Nothing shows who is right, since hardly any task was checked."
    return "Nobody stands out for review." if checked else unknown


def doubtful(tasks: pd.DataFrame, workers: int) -> str:
    """Say how many tasks there are to relabel, and who could, given the number of workers."""
    sentence = f"{count(len(tasks), 'label')} had a probability under {DOUBTFUL:.0%}."
    if tasks.empty:
        return sentence
    if not (answered := np.sum(tasks["votes"] >= workers)):
        return f"{sentence} Another vote would help most on these tasks."
    which = "them" if answered == len(tasks) else f"{answered:,} of them"
    return f"{sentence} Every worker has answered {which}, so ask an expert or someone new."


def shares(fit: "CrowdFit") -> str:
    """Introduce the table of prevalence."""
    design = fit._design()
    tasks = count(design.population.sum(), "task")
    sentences = [f"Each class's share of these {tasks}, with a 90% interval.", str(design)]
    if not design.audited.all() and not design.enough_gold:
        sentences.append("Without more random gold, it assumes that the crowd has little bias.")
    return " ".join(sentences)


def caveats(fit: "CrowdFit") -> str:
    """Return what the gold does not show, and any rival explanation of the votes."""
    sentences = []
    if fit.settings.get("multilabel"):
        sentences.append("A task's label counts as right only if every class of it is.")
    if chosen := (~fit.audit["random"] & fit.tasks["gold"][fit.audit.index]).sum():
        sentences.append(
            f"{count(chosen, 'gold task')} counted as chosen, which helps to rank the workers but "
            "does not measure accuracy."
        )
    rivals = fit.explanations[fit.explanations["weight"] >= RIVAL]
    if rivals["differs"].max() >= RIVAL:
        sentences.append(
            f"The votes leave {len(rivals)} explanations, which differ on up to "
            f"{rivals['differs'].max():.0%} of the labels. The likeliest has a weight of only "
            f"{rivals['weight'].max():.0%}, so the probabilities carry them all. "
            f"{'More' if len(fit.audit) else 'Some'} gold would settle it."
        )
    return " ".join(sentences)


def workers(fit: "CrowdFit") -> str:
    """Return who is not helping, and who counts for less."""
    table, suspects = fit.annotators, fit.suspects()
    tired = suspects[suspects.get("tiring", 0 * suspects["labels"]) > 0.5]
    faulty = len(suspects) - len(tired)
    sentences = []
    if faulty or measured(fit):
        sentences.append(f"{count(faulty, 'worker')} seemed to be guessing, constant or inverted.")
    if len(tired):
        first = tired["since"].min()
        when = f"{first:%Y-%m-%d %H:%M} UTC" if isinstance(first, pd.Timestamp) else f"{first:.15g}"
        sentences.append(f"{count(len(tired), 'worker')} became less accurate, from {when}.")
    if len(copiers := fit.copiers()):
        sentences.append(
            f"{count(len(copiers), 'worker')} erred together with others, and counted for less."
        )
    if camp := (table["camp"] > 0.5).sum():
        sentences.append(
            f"{count(camp, 'worker')} kept to a view of their own, as a camp. The tasks that it "
            "contests are doubtful, and clearer guidelines or gold would settle them."
        )
    if len(acceptors := fit.acceptors()):
        sentences.append(
            f"{count(len(acceptors), 'worker')} mostly accepted the suggestion without deciding."
        )
    return " ".join(sentences)


def doubts(fit: "CrowdFit") -> list[str]:
    """Return what should lower trust in the results."""
    notes = []
    if not fit.converged:
        notes.append(
            "The fit did not converge, so do not rely on it. Fit again with a larger max_steps."
        )
    for stage in fit.diagnostics.index[fit.diagnostics["mismatch"] > MOST_MISMATCH]:
        notes.append(
            f"The posterior of the {stage} stage is far from ADVI's Gaussian, so its intervals are "
            f"unreliable. For exact ones, give pm.sample the model of "
            f"build_model(stage={stage.split()[0]!r})."
        )
    if (single := (fit.tasks["votes"] == 1).mean()) > 0.5:
        notes.append(
            f"{single:.0%} of the tasks have one label. Workers can be judged only where they "
            "overlap or there is gold, so the accuracy of one with few checked answers is the "
            "crowd's, or the prior's."
        )
    if fit.settings.get("ticked"):
        notes.append(
            "Every answer ticks some class. A table with a row for each tick has no row for an "
            "answer without one, so the shares are of the tasks that someone ticked, and may be "
            "too high. If there were such answers, add a row with an empty label for each."
        )
    if misfits := fit.workers["misfit"].groupby("worker").any().sum():
        notes.append(
            f"The diffusion model does not describe {misfits:,} of {len(fit.time_check):,} "
            "timed workers (misfit). Do not interpret their drift and diffusion; labels and "
            "accuracies are unaffected."
        )
    return notes
