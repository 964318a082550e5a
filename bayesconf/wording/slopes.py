"""What follows a covariate, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayesconf._shared.interface.wording import joined
from bayesconf.data import changes
from bayesconf.results.slopes import directions

TERMS = {
    changes.PRACTICE: "practice",
    changes.LAST_CHOICE: "the last choice",
    changes.LAST_RATING: "the last rating",
    changes.RECENT_RATINGS: "recent ratings",
    changes.RECENT_SPEED: "recent times",
}
#: What a rising and a falling start do. A rising criterion means fewer of choice 2.
_LEANS = ("the bias moves", "{} moves"), ("toward choice 2", "toward choice 1")
_REPEATS = ("choices tend", "{} leads choices"), ("to repeat", "to alternate")
_MOVED = {"d_prime": "d′", "non_decision": "non-decision time"}


def axis_label(term: str) -> str:
    """Return what a figure calls a term."""
    return "Trials done" if term == changes.PRACTICE else TERMS.get(term, "").capitalize() or term


def formulas(settings: Mapping[str, Any]) -> str:
    """Say which covariates the models have."""
    given = settings["covariates"]
    if not settings["automatic"]:
        each = [f"{x} ~ {y}" for x, y in (given or {}).items()]
        return f"Covariates: {'; '.join(each)}." if each else ""
    if given:
        return "Responses change over the trials, so the models allow for practice and history."
    if given is None:
        return "The order of the trials is unknown, so people are taken as steady."
    return "No effect of practice or history was found."


def what_changed(slopes: pd.DataFrame, observer: str) -> str:
    """Say which of an observer's slopes are clear, in one person or among many."""
    found, claims = directions(slopes, observer), dict[str, list[str]]()
    if found.empty:
        return ""
    for (parameter, term), rises, falls in found[found.any(axis=1)].itertuples():
        moves, ways = _MOVED.get(parameter, parameter), ("rises", "falls")
        if parameter in ("criterion", "start", "drift_bias"):
            moves, ways = _REPEATS if term == changes.LAST_CHOICE else _LEANS
            whose = f"the {parameter.removesuffix('_bias')}"
            moves = moves[parameter != "criterion"].format(whose)
            rises, falls = (falls, rises) if parameter == "criterion" else (rises, falls)
        way = (
            f"{ways[0]} in some people and {ways[1]} in others" if rises and falls else ways[falls]
        )
        terms = claims.setdefault(f"{moves} {way}", [])
        if ways != _REPEATS[1]:
            terms.append(TERMS.get(term, term))
    said = [f"{claim} with {joined(terms)}" if terms else claim for claim, terms in claims.items()]
    return f"Under {observer}, {'; '.join(said) or 'no slope is clearly apart from zero'}."
