"""How good the labels are: as the model expects, and as gold or the truth measures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from ddcrowd.data.crowd import grade_values
from ddcrowd.data.strata import design_effects, error_correlation
from ddcrowd.results.phrases import FEWEST_CHECKED, SURE, count
from ddcrowd.results.shares import ENDS

if TYPE_CHECKING:
    from ddcrowd.results.crowd import CrowdFit


def measured(fit: "CrowdFit") -> bool:
    """Tell whether enough tasks were checked to say how accurate the workers are."""
    return fit.settings["checked"] >= min(FEWEST_CHECKED, len(fit.tasks) / 2)


def share_right(right: pd.Series, weights: np.ndarray | None = None, blank: float = 0.0) -> str:
    """Return a measured accuracy with its Jeffreys interval. ``blank`` more may be either."""
    weights = np.ones(len(right)) if weights is None else weights
    hits, misses = weights @ right, weights @ ~right
    either = np.array([0, blank])
    low, high = betaincinv(hits + either + 0.5, misses + either[::-1] + 0.5, ENDS)
    return f"{hits / (hits + misses):.0%} (90% interval {low:.0%} to {high:.0%})"


def mean_error(errors: np.ndarray, weights: np.ndarray) -> str:
    """Return a mean absolute error in grades, with Student's interval."""
    mean, size = np.average(errors, weights=weights), weights.sum()
    # One imagined error of a grade keeps a flawless sample from having no interval.
    spread = np.sqrt((weights @ (errors - mean) ** 2 + 1) / (size + 1))
    half = stdtrit(max(size - 1, 1), ENDS[1]) * spread / np.sqrt(size)
    ends = f"{max(mean - half, 0):.2f} to {mean + half:.2f}"
    return f"{mean:.2f} grades on average (90% interval {ends})"


def to_quote(fit: "CrowdFit", against: pd.DataFrame | None) -> str:
    """Return the best measure that there is: `CrowdFit.against` the truth, or on random gold."""
    if against is None:
        if not (on_gold := _on_gold(fit)):
            return trust(fit)
        design = fit._design()
        return on_gold if design.enough_gold and design.warning else f"{on_gold} Quote this figure."
    found = f"the labels' accuracy is {share_right(against['right'])}"
    if "error" in against:
        errors = against["error"].dropna().abs().to_numpy()
        found = f"the labels are off by {mean_error(errors, np.ones(errors.size))}"
    return (
        f"Measured against the truth of {count(len(against), 'task')}, {found}. Quote this figure."
    )


def trust(fit: "CrowdFit") -> str:
    """Return how far the labels can be trusted, and on what grounds."""
    sentences = [_expected(fit) if measured(fit) else _unmeasured(fit), _on_gold(fit, said=True)]
    if measured(fit) and not sentences[1] and not fit._people().all():
        sentences.append(
            "That assumes that the crowd as a whole beats chance, and that few tasks mislead "
            "everyone alike. An expert's answers to a random sample of tasks (random gold) would "
            "check both."
        )
    return " ".join(filter(None, sentences))


def _unmeasured(fit: "CrowdFit") -> str:
    checked = fit.settings["checked"]
    aided = " and on features, which can overrule one" if fit.settings["features"] else ""
    few = f"only {count(checked, 'task')}" if checked else "no task"
    return (
        f"Accuracy was not measured: {few} had independent votes from two workers, or random "
        f"gold. So the labels rest on single votes{aided}, and their probabilities on what "
        "workers are usually like. A second vote or gold on 100 tasks drawn at random would "
        "measure it."
    )


def _expected(fit: "CrowdFit") -> str:
    rest = ~fit.tasks["gold"].to_numpy() & ~fit._people()
    if not rest.any():
        return ""
    without = "that no person labelled" if fit._people().any() else "without gold"
    which = "" if rest.all() else f" on the {count(rest.sum(), 'task')} {without}"
    probabilities, sure = fit.probabilities.to_numpy()[rest], fit.tasks["probability"][rest]
    if fit.settings.get("ordered"):
        values = grade_values(fit.probabilities.columns)
        errors = probabilities * np.abs(values - values[probabilities.argmax(axis=1), None])
        return (
            f"The model expects its labels{which} to be off by {errors.sum(axis=1).mean():.2f} "
            f"grades on average, and {sure.mean():.0%} of them to be exact."
        )
    return (
        f"The model expects {sure.mean():.0%} of its labels{which} to be right, and "
        f"{(sure > SURE).mean():.0%} of them have a probability over {SURE:.0%}."
    )


def _on_gold(fit: "CrowdFit", said: bool = False) -> str:
    """Return what random gold measures, with each task weighted by those that it stands for.

    The sentence may follow one that has ``said`` what the model expects.
    """
    if not fit.audit["random"].any():
        return ""
    design = fit._design()
    sampling, answered = design.sampling, design.answered
    audit = fit.audit.loc[fit.tasks.index[design.population][answered]]
    right = audit["right"].astype(bool)
    errors = np.sqrt(2) * (right - right.mean()).to_numpy()[:, None]
    correlation = error_correlation(errors, sampling.prompt[answered])
    weights = sampling.weights / design_effects(sampling.prompt, sampling.asked, correlation)
    blank = weights[~answered].sum()

    if fit._people().any():
        how = f"On {count(len(audit), 'task')} that people labelled, each with their answer hidden"
        whose, accuracy = "the judges' combined labels", "the judges' combined accuracy"
    else:
        how = f"Measured on the {count(len(audit), 'gold task')}, each with its own answer hidden"
        whose, accuracy = "the labels", "its accuracy" if said else "the labels' accuracy"
    how += " and weighted by its chance of being drawn" if sampling.tiers_by else ""
    found = f"{accuracy} is {share_right(right, weights[answered], blank)}."
    if fit.settings.get("ordered"):
        classes = fit.probabilities.columns
        gold, label = (
            grade_values(classes)[classes.get_indexer(audit[x])] for x in ("gold", "label")
        )
        found = f"{whose} are off by {mean_error(np.abs(label - gold), weights[answered])}."
        found += " That is of the tasks that were not left blank." if blank else ""
    elif blank:
        found += " The interval allows for the blanks to be all wrong, or all right."
    if fit.settings.get("gold_sample") != "random" and not design.known.all():
        found += " That holds for the other tasks if the gold was drawn at random."
    return f"{how}, {found} {design.warning if design.enough_gold else ''}".strip()
