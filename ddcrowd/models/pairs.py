"""The PyMC model of votes on pairs. ``docs/pairs.md`` has its formulas."""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ddcrowd.data.pairs import Pairs
from ddcrowd.distributions.outcomes import observe_outcomes
from ddcrowd.kernels.pairs import Tastes
from ddcrowd.reading.comparisons import TIE

#: The data that have a row for each vote.
BY_VOTE = ("left", "right", "by", "outcomes", "features", "cues", "counted", "residuals")
#: The degrees of freedom of what the judges get wrong of an item. One may be far from the rest.
FAVOUR_FREEDOM = 4
#: Its usual scale, which is that of a correlation of 0.95 among scores with an SD of 0.7.
USUAL_FAVOUR = 0.15
#: The prior SD of a liking for a side or a control, in log odds. The second is that of the judges'
#: summed weight, and of each one's as a multiple of an even share.
EFFECT_SD, WEIGHT_SD = 1.0, 0.5


class Guides(NamedTuple):
    """What the judges' own fits say."""

    #: By (item, judge), the mean and the variance of their scores.
    scores: np.ndarray
    variances: np.ndarray
    #: For each of the people's votes, how much more the left item won with the judges, on the same
    #: prompt, than their scores predict. It is 0 where they did not vote, and has an SD of about 1.
    residuals: np.ndarray


def pairs_model(pairs: Pairs, guides: Guides | None = None) -> tuple[pm.Model, dict[str, Any]]:
    """Return the model of some votes. With ``guides``, the judges' scores predict the items'.

    With it come each vote's log ``odds``, and their ``gain`` for a unit of score.
    """
    coords = {"item": range(len(pairs.items)), "worker": range(len(pairs.workers))}
    coords |= {"control": range(len(pairs.controls))} if pairs.controls else {}
    coords |= {"cue": range(pairs.cues.shape[1])} if pairs.cues.any() else {}
    coords |= {} if guides is None else {"judge": range(guides.scores.shape[1])}
    with pm.Model(coords=coords, model=None) as model:
        left, right = pm.Data("left", pairs.left), pm.Data("right", pairs.right)
        by, features = pm.Data("by", pairs.worker), pm.Data("features", pairs.features)
        shares = pm.Data("shares", np.bincount(pairs.worker) / len(pairs.worker))
        scores = _scores(guides)
        several, nothing = len(pairs.workers) > 1, 0 * shares

        def pooled(name: str, sd: float) -> Any:
            """Return how workers differ. The average vote's is 0, which fixes the scores' scale."""
            if not several:
                return nothing
            own = pm.Normal(f"{name}_offset", dims="worker")
            return pm.HalfNormal(f"{name}_sd", sd) * (own - (shares * own).sum())

        discrimination = 1 + pooled("discrimination", 0.5)
        side = (
            pm.Normal("side", 0, EFFECT_SD) + pooled("side", 0.5) if pairs.shows_side else nothing
        )
        ties, peak = nothing, nothing.sum()
        if (pairs.outcome == TIE).any():
            ties = pt.sigmoid(pm.Normal("ties", -1, 1.5) + pooled("ties", 1.0))
            peak = pt.sigmoid(pm.Normal("peak_odds", 0, 2))
        pm.Deterministic("peak", peak)
        for name, value in (("discrimination", discrimination), ("liking", side), ("tying", ties)):
            pm.Deterministic(name, value, dims="worker")

        slopes, surprise, variance = np.zeros(0), 0.0, 0.0
        if pairs.controls:
            slopes = pm.Normal("slopes", 0, EFFECT_SD, dims="control")
        if guides is not None and guides.residuals.any():
            pull = pm.Normal("pull", 0, EFFECT_SD)
            residuals = pm.Data("residuals", guides.residuals)
            surprise, variance = pull * residuals, pull**2 * pt.neq(residuals, 0)
        tastes = Tastes(
            scores[left] - scores[right], discrimination[by], side[by], slopes, surprise
        )
        odds, outcomes = tastes.log_odds(features, variance), pm.Data("outcomes", pairs.outcome)
        observe_outcomes("outcome", odds, ties[by], peak, outcomes)
        if pairs.cues.any():
            # Ratings may order the items in a way of their own, which must not move the scores.
            own = pm.Normal("departures", 0, pm.HalfNormal("departure_sd", 0.5), dims="item")
            _cues(pairs, (outcomes - TIE) * (tastes.difference + own[left] - own[right]))
    higher = tastes._replace(difference=tastes.difference + 1).log_odds(features, variance)
    return model, {"odds": odds, "gain": higher - odds}


def _cues(pairs: Pairs, lead: Any) -> None:
    """Add each vote's rating and time, given how far ahead the chosen item is."""
    cues, counted = pm.Data("cues", pairs.cues), pm.Data("counted", 1.0 * (pairs.cues != 0))
    rise = pm.Normal("sharpness", 0, 1, dims="cue") * pt.tanh(lead / 2)[:, None]
    mean = pm.Normal("cue_offset", 0, 1, dims="cue") + rise
    sd = pm.HalfNormal("cue_sd", 1, dims="cue")
    pm.CustomDist("cue_scores", mean, sd, counted, logp=_counted, dist=_normal, observed=cues)


def _counted(value: Any, mean: Any, sd: Any, counted: Any) -> Any:
    return counted * pm.logp(pm.Normal.dist(mean, sd), value)


def _normal(mean: Any, sd: Any, _: Any, size: Any) -> Any:
    return pm.Normal.dist(mean, sd, size=size)


def _scores(guides: Guides | None) -> Any:
    """Add the scores, and the ``precision`` that their prior has where they are."""
    if guides is None:
        scale = pm.LogNormal("spread", 0, 1)
        scores = pm.Normal("scores", 0, scale, dims="item")
        pm.Deterministic("precision", scale**-2 + 0 * scores, dims="item")
        return scores
    given, variances = pm.Data("judged", guides.scores), pm.Data("unsure", guides.variances)
    even, freedom = pm.Data("even", 1 / guides.scores.shape[1]), FAVOUR_FREEDOM
    trust = pm.Normal("trust", 1, WEIGHT_SD)
    weights = pm.Normal("weights", trust * even, WEIGHT_SD * even, dims="judge")
    # Judges who tell no items apart leave the spread the prior that it has without them.
    noise = guides.variances.mean()
    reliability = 1 - noise / max(guides.scores.var(axis=0).mean(), noise)
    usual = pm.Data("usual", reliability * np.log(USUAL_FAVOUR))
    scale = pt.sqrt(pm.LogNormal("spread", usual, 1) ** 2 + (variances * weights**2).sum(axis=1))
    expected = (given * weights).sum(axis=1)
    scores = pm.StudentT("scores", nu=freedom, mu=expected, sigma=scale, dims="item")
    precision = (freedom + 1) / (freedom * scale**2 + (scores - expected) ** 2)
    pm.Deterministic("precision", precision, dims="item")
    return scores
