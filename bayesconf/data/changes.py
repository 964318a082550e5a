"""Whether a study's responses change with practice or depend on earlier ones, by score tests.

No observer is fitted for this, so the answer is the same for all of them.
"""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from bayesconf.data.covariates import fit_numbers
from bayesconf.data.design import strength_groups
from bayesconf.data.fisher import joined_chance
from bayesconf.data.sequence import History
from bayesconf.data.slopes import TRIALS_DONE
from bayesconf.reading.responses import places_by

PRACTICE, LAST_CHOICE = f"sqrt({TRIALS_DONE})", "lag(choice)"
LAST_RATING, RECENT_RATINGS = "lag(confidence)", "running_mean(confidence)"
RECENT_SPEED = "running_mean(log(rt))"
_CONFIDENCE = f"{PRACTICE} + {LAST_RATING} + {RECENT_RATINGS}"
#: The formulas that ``covariates="auto"`` gives untimed and timed observers.
UNTIMED = {
    "d_prime": PRACTICE,
    "criterion": f"{PRACTICE} + {LAST_CHOICE}",
    "confidence": _CONFIDENCE,
}
TIMED = {
    "drift": PRACTICE,
    "boundary": f"{PRACTICE} + {RECENT_SPEED}",
    "start": LAST_CHOICE,
    "drift_bias": LAST_CHOICE,
    "non_decision": f"{PRACTICE} + {RECENT_SPEED}",
    "confidence": _CONFIDENCE,
}
#: At most this share of steady studies are given them.
FALSE_ALARMS = 0.03
#: A staircase biases a steady person's z by about this much, which would add up over people.
LEEWAY = 0.3
#: A shorter session says too little of its order to be tested.
FEWEST_TRIALS = 30


def usual_formulas(
    table: pd.DataFrame, history: History, by: Collection[Any], timed: bool
) -> dict[str, str] | None:
    """Return the formulas for practice and history, which are empty for a steady study.

    It is None if most people's order is unknown. The arguments are those of `with_covariates`.
    """
    if history.known.mean() < 0.5:
        return None
    changing = _chance(table, history, by, timed) <= FALSE_ALARMS
    return dict(TIMED if timed else UNTIMED) if changing else {}


def _chance(table: pd.DataFrame, history: History, by: Collection[Any], timed: bool) -> float:
    """Return the least p-value, corrected by Bonferroni's rule. Fisher's method joins people's."""
    pairs = list(_pairs(table, history, timed))
    responses, covariates, own_past = (np.array(x).T for x in zip(*pairs, strict=True))
    scores = [
        _scores(table.iloc[rows], responses[rows], covariates[rows], own_past)
        for rows in places_by(fit_numbers(table, by).to_numpy())
        if len(rows) >= FEWEST_TRIALS and history.known[history.person[rows[0]]]
    ]
    z = np.reshape(scores, (-1, len(pairs)))
    z = np.hstack([z, -z])
    if len(z) > 1:
        z += LEEWAY
    chances = joined_chance(log_ndtr(z))[np.isfinite(z).any(axis=0)]
    return float(len(chances) * chances.min()) if len(chances) else 1.0


def _pairs(table: pd.DataFrame, history: History, timed: bool) -> Iterator[tuple[Any, Any, bool]]:
    """Yield a response, what it may follow, and whether that is its own past."""
    practice = np.sqrt(table[TRIALS_DONE])
    for name in ("correct", "choice", "confidence"):
        yield table[name], practice, False
    yield table["choice"], history.lag(table["choice"]), True
    yield table["confidence"], history.lag(table["confidence"]), True
    yield table["confidence"], history.running_mean(table["confidence"]), True
    if timed:
        slowness = table["rt"].groupby(history.person).rank(pct=True).fillna(0.5)
        yield slowness, practice, False
        yield slowness, history.running_mean(slowness), True


def _scores(
    trials: pd.DataFrame, responses: np.ndarray, covariates: np.ndarray, own_past: np.ndarray
) -> np.ndarray:
    """Return the z of each covariate's regression on its response, given the stimulus.

    Its variance is the sandwich estimate. Taking a person's mean from a response and from its own
    past lowers their products' sum by one variance (Nickell's bias), which is put back.
    """
    strength, side = trials["strength"].to_numpy(), 2 * trials["target"].to_numpy() - 3
    groups = strength_groups(strength)
    shown = np.column_stack([np.eye(groups.max() + 1)[groups], strength / (strength.max() or 1)])
    shown = np.hstack([shown, shown * side[:, None]])
    both = np.hstack([responses, covariates])
    weights, _, rank, _ = np.linalg.lstsq(shown, both)
    errors, rest = np.hsplit(both - shown @ weights, 2)
    products = errors * rest
    spread = np.sqrt((products**2).sum(axis=0) * len(both) / (len(both) - rank))
    total = products.sum(axis=0) + own_past * errors.var(axis=0)
    return total / np.where(spread > 1e-6, spread, np.nan)
