"""The largest misfit in words: what it is, how bad, and what to add to the model."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.wording import sentences
from bayesconf.catalogue import OBSERVERS, SETS
from bayesconf.results.misfits import largest
from bayesconf.results.statistics import ALL, QUANTILES, SHARES, Cause


def persons_misfit(table: pd.DataFrame, fails: bool, settings: Mapping[str, Any]) -> str:
    """Name one person's largest misfit, if it is beyond chance or their check ``fails``."""
    for row in largest({0: table}, [0] * fails).values():
        severity = "serious" if row.severity == "serious" else "slight"
        opening = f"The largest misfit is {severity}: {_stated(row)}."
        return sentences(opening, _advice(row.points_to, settings))
    return ""


def peoples_misfit(rows: Mapping[Any, Any], people: int, settings: Mapping[str, Any]) -> str:
    """Name the commonest of some people's `largest` misfits, with the worst case of it."""
    if not rows:
        return ""
    serious = {x: row for x, row in rows.items() if row.severity == "serious"}
    counts = {"serious": len(serious), "slight": len(rows) - len(serious)}
    how_many = " and ".join(f"{x} for {y}" for x, y in counts.items() if y)
    rows = serious or rows
    ((cause, count),) = Counter(row.points_to for row in rows.values()).most_common(1)
    who = max((x for x in rows if rows[x].points_to == cause), key=lambda x: abs(rows[x].z))
    return sentences(
        f"The largest misfit is {how_many} of {people} people.",
        f"For {count} it points to {cause}. For subject {listing([who])}, {_stated(rows[who])}.",
        _advice(cause, settings),
    )


def _stated(row: Any) -> str:
    spec = ".0%" if row.statistic in SHARES else ".2f"
    unit = " s" if row.statistic in QUANTILES else ""
    link = "at" if row.among.startswith("strength") else "of"
    link = "among" if link == "of" and row.statistic in SHARES else link
    where = "" if row.among == ALL else f" {link} {row.among}"
    return (
        f"the {row.statistic}{where} is {row.observed:{spec}}{unit}, where "
        f"{row.predicted:{spec}}{unit} is predicted"
    )


def _advice(cause: str, settings: Mapping[str, Any]) -> str:
    """Say what to add. It names only what the fit lacks, and else what is left to do."""
    timed, formulas, fitted = settings["timed"], settings["covariates"] or {}, settings["priors"]
    every = "timed" if timed else "all"
    others = f"compare observers={every!r}" + " in fit_group" * ("observer" in settings)
    others = "" if {*SETS[every]} <= {*fitted, *settings.get("twins", ())} else others
    several = settings["several_strengths"]

    def term(parameter: str, name: str) -> str:
        lacks = name not in formulas.get(parameter, "") and (several or name != "strength")
        return f"add {name} to the covariates of {parameter}" if lacks else ""

    def freed(*parameters: str) -> str:
        held = [x for x in parameters if x in settings["replaced"]]
        return f"go back to the default prior of {' and '.join(held)}" if held else ""

    def history(parameter: str, name: str) -> list[str]:
        return [term(parameter, name) if formulas else "use covariates='auto'"]

    noise = "" if timed or settings["metacognitive_noise"] else "use metacognitive_noise=True"
    free = "use transducer='free'" if several and settings["transducer"] != "free" else ""
    unequal = any(OBSERVERS[x].takes_sd_ratio for x in fitted if x in OBSERVERS)
    equal = "use unequal_variance=True" if unequal and not settings["unequal_variance"] else ""
    bias = "drift_bias" if timed else "criterion"
    varying = "name what varies between trials in covariates="
    options = {
        Cause.BIAS: [freed("drift_bias", "start", "choice_delay"), term(bias, "strength")],
        Cause.GROWTH: [
            free,
            term("boundary", "strength") if timed else "allow a higher lapse in priors=",
        ],
        Cause.FAST_ERRORS: [freed("fast_guess"), varying],
        Cause.SLOW_ERRORS: [freed("collapse", "drift_sd"), varying],
        Cause.SHAPE: [freed("non_decision_range"), "fit instructions or blocks apart with by="],
        Cause.TIME_BY_STRENGTH: [term("non_decision", "strength") or term("boundary", "strength")],
        Cause.RATING_TIME: [freed("rating_delay", "middle_delay"), others],
        Cause.INSIGHT: [others, noise],
        Cause.VISIBILITY: [others, term("confidence", "strength")],
        Cause.ASYMMETRY: [equal, others],
        Cause.LAST_CHOICE: history(bias, "running_mean(choice)"),
        Cause.LAST_RATING: history("confidence", "lag(confidence, 2)"),
        Cause.LAST_TIME: history("boundary", "lag(log(rt))"),
    }[Cause(cause)]
    steps = ", or ".join(filter(None, options)) or "build a model on bayesconf.distributions"
    return f"To allow for {cause}, {steps}."
