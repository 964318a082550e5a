"""The lines that open a result: what was read, and which models were fitted to it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesconf._shared.interface.wording import columns_read, sentences, tally
from bayesconf.reading.scale import VALUE
from bayesconf.wording.slopes import formulas


def account(
    who: str, sessions: Sequence[pd.DataFrame], left_out: pd.DataFrame, settings: Mapping[str, Any]
) -> list[str]:
    """Return the lines, given the trials of each person or cell."""
    trials = pd.concat(sessions)
    strengths = [one["strength"].nunique() for one in sessions]
    each = "one strength" if max(strengths) == 1 else f"{max(strengths):,} strengths"
    if len(sessions) > 1:
        each = f"{each} each" if min(strengths) == max(strengths) else f"up to {each} each"
    lines = [
        sentences(f"{who}: {len(trials):,} trials at {each}.", rows_left_out(left_out)),
        columns_read(settings["origins"]),
        _answers(trials, settings),
        models(settings),
    ]
    return list(filter(None, lines))


def rows_left_out(left_out: pd.DataFrame) -> str:
    """Say how many trials were left out, and why."""
    counts = left_out.groupby("reason", sort=False)["trials"].sum()
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in counts.items())
    return f"Trials left out: {counts.sum():,} ({reasons})." if len(counts) else ""


def _answers(trials: pd.DataFrame, settings: Mapping[str, Any]) -> str:
    choices = trials["choice"].value_counts().sort_index()
    if len(settings["choices"]) == 2:
        choices.index = pd.Index(settings["choices"], object)[choices.index - 1]
    right = np.mean(trials.query("strength > 0").eval("target == choice"))
    ratings = trials["confidence"].value_counts().reindex(range(1, settings["levels"] + 1))
    counts = ", ".join(f"{x:,.0f}" for x in ratings.fillna(0))
    times, unit = "", ""
    if VALUE in trials and (trials[VALUE] != trials["confidence"]).any():
        low, mean, high = trials[VALUE].agg(["min", "mean", "max"])
        unit = f"In its own unit it runs from {low:.3g} to {high:.3g}, with a mean of {mean:.3g}."
    if "rt" in trials:
        times = f"The median time is {trials['rt'].median():.3g} s."
        if untimed := trials["rt"].isna().sum():
            times += f" {untimed:,} trials have no time, and count for their choice and rating."
    return sentences(
        f"Choices: {tally(choices.to_dict())}; {right:.0%} are right.",
        f"Confidence: {settings['scale']} ({counts} trials).",
        unit,
        times,
    )


def models(settings: Mapping[str, Any]) -> str:
    """Say which models were fitted."""
    noisy, noise = settings["metacognitive_noise"], ""
    if noisy:
        whose = f" for {', '.join(noisy)}" if isinstance(noisy, list) else ""
        noise = f" and metacognitive noise{whose}"
    parts = [f"Fitted with a {settings['transducer']} transducer{noise}.", formulas(settings)]
    if settings.get("unequal_variance"):
        parts.append("The two targets' variances may differ, by the observers' sd_ratio.")
    if twins := " and ".join(f"{x} is {y}" for x, y in settings.get("twins", {}).items()):
        parts.append(f"With one strength, {twins}, so each such model is entered once.")
    if settings["timed"]:
        parts.append("The models explain the response times too.")
    elif settings["has_times"]:
        parts.append("The table has response times, which observers='timed' would also explain.")
    return sentences(*parts)


def thinned(whom: str) -> str:
    """Say that a long session's draws for single trials were thinned."""
    return (
        f"The session is long{whom}, so idata has log_likelihood and posterior_predictive for only "
        "some of the draws. The evidence and the checks used all. For the rest, give "
        "pm.compute_log_likelihood the posterior and the model from build_model."
    )
