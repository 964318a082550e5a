"""How good the labels are, in words: as the model expects, and as gold or the truth measures."""

import numpy as np
import pandas as pd

from bayesconf._shared.interface.wording import count, sentences
from ddcrowd.data.crowd import grade_values
from ddcrowd.results.accuracy import SURE, Estimate, gold_weights, mean_error, share_right
from ddcrowd.results.crowd import CrowdFit
from ddcrowd.wording.doubts import warning_of


def as_share(found: Estimate) -> str:
    """Return a measured accuracy with its interval."""
    return f"{found.value:.0%} (90% interval {found.lower:.0%} to {found.upper:.0%})"


def _in_grades(found: Estimate) -> str:
    return (
        f"{found.value:.2f} grades on average (90% interval {found.lower:.2f} to {found.upper:.2f})"
    )


def to_quote(fit: CrowdFit, against: pd.DataFrame | None) -> str:
    """Return the best measure that there is: `CrowdFit.against` the truth, or on random gold."""
    if against is None:
        if not (on_gold := _on_gold(fit)):
            return trust(fit)
        design = fit._design()
        return on_gold if design.enough_gold and design.doubts else f"{on_gold} Quote this figure."
    found = f"the labels' accuracy is {as_share(share_right(against['right']))}"
    if "error" in against:
        errors = against["error"].dropna().abs().to_numpy()
        found = f"the labels are off by {_in_grades(mean_error(errors, np.ones(errors.size)))}"
    return (
        f"Measured against the truth of {count(len(against), 'task')}, {found}. Quote this figure."
    )


def trust(fit: CrowdFit) -> str:
    """Return how far the labels can be trusted, and on what grounds."""
    on_gold = _on_gold(fit, said=True)
    if not fit._measured:
        return sentences(_unmeasured(fit), on_gold)
    if on_gold or fit._people().all():
        return sentences(_expected(fit), on_gold)
    return sentences(
        _expected(fit),
        "That assumes that the crowd as a whole beats chance, and that few tasks mislead everyone "
        "alike. An expert's answers to a random sample of tasks (random gold) would check both.",
    )


def _unmeasured(fit: CrowdFit) -> str:
    checked = fit.settings["checked"]
    aided = " and on features, which can overrule one" if fit.settings["features"] else ""
    few = f"only {count(checked, 'task')}" if checked else "no task"
    return (
        f"Accuracy was not measured: {few} had independent votes from two workers, or random "
        f"gold. So the labels rest on single votes{aided}, and their probabilities on what "
        "workers are usually like. A second vote or gold on 100 tasks drawn at random would "
        "measure it."
    )


def _expected(fit: CrowdFit) -> str:
    rest = ~fit.tasks["gold"].to_numpy() & ~fit._people()
    if not rest.any():
        return ""
    without = "that no person labelled" if fit._people().any() else "without gold"
    which = "" if rest.all() else f" on the {count(rest.sum(), 'task')} {without}"
    probabilities, sure = fit.probabilities.to_numpy()[rest], fit.tasks["probability"][rest]
    if fit.settings["ordered"]:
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


def _on_gold(fit: CrowdFit, said: bool = False) -> str:
    """Return what random gold measures. It may follow what has ``said`` what the model expects."""
    if not fit.audit["random"].any():
        return ""
    design = fit._design()
    audit = fit.audit.loc[fit.tasks.index[design.population][design.answered]]
    right = audit["right"].astype(bool)
    weights, blank = gold_weights(right, design)
    if fit._people().any():
        how = f"On {count(len(audit), 'task')} that people labelled, each with their answer hidden"
        whose, accuracy = "the judges' combined labels", "the judges' combined accuracy"
    else:
        how = f"Measured on the {count(len(audit), 'gold task')}, each with its own answer hidden"
        whose, accuracy = "the labels", "its accuracy" if said else "the labels' accuracy"
    if design.sampling.tiers_by:
        how += " and weighted by its chance of being drawn"
    found = f"{accuracy} is {as_share(share_right(right, weights, blank))}."
    blanks = "The interval allows for the blanks to be all wrong, or all right."
    if fit.settings["ordered"]:
        classes = fit.probabilities.columns
        gold, label = (
            grade_values(classes)[classes.get_indexer(audit[x])] for x in ("gold", "label")
        )
        found = f"{whose} are off by {_in_grades(mean_error(np.abs(label - gold), weights))}."
        blanks = "That is of the tasks that were not left blank."
    parts = [f"{how}, {found}", blanks if blank else ""]
    if fit.settings["gold_sample"] != "random" and not design.known.all():
        parts.append("That holds for the other tasks if the gold was drawn at random.")
    return sentences(*parts, warning_of(design.doubts) if design.enough_gold else "")
