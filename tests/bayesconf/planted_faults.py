"""People who depart from the timed observers in one known way, from a random walk."""

import numpy as np
import pymc as pm

from bayesconf.results.statistics import Cause
from tests.bayesconf.timed_people import walked


def held(*names):
    """Return priors that take these parameters out of a model."""
    near_zero = {"collapse": pm.LogNormal.dist(-12, 0.1)}
    return {x: near_zero.get(x, pm.Normal.dist(0, 1e-4)) for x in names}


def slow_when_unsure(trials, seed):
    table = walked(trials, seed)
    return table.assign(rt=table["rt"] + 0.07 * (4 - table["confidence"]))


def slow_when_strong(trials, seed):
    table = walked(trials, seed)
    return table.assign(rt=table["rt"] + 0.2 * table["strength"])


def repeating(trials, seed):
    """A fifth of the ratings copy the last."""
    table, copied = walked(trials, seed), np.random.default_rng(seed).random(trials) < 0.2
    return table.assign(confidence=table["confidence"].mask(copied).ffill().fillna(1).astype(int))


def sure_when_strong(trials, seed):
    table = walked(trials, seed)
    raised = table["confidence"] + (table["strength"] > 0.3) - (table["strength"] < 0.3)
    follows = np.random.default_rng(seed).random(trials) < 0.5
    return table.assign(confidence=table["confidence"].mask(follows, raised.clip(1, 4)))


#: By name: a person's trials, the parameters that their steady 2dsd lacks, and the right cause.
FAULTS = {
    "a bias in the drift": (
        lambda *x: walked(*x, bias=-0.8),
        ["drift_bias", "choice_delay"],
        Cause.BIAS,
    ),
    "a falling boundary": (
        lambda *x: walked(*x, boundary=3.0, collapse=1.5),
        ["collapse"],
        Cause.SLOW_ERRORS,
    ),
    "a varying start": (lambda *x: walked(*x, start_range=0.9), [], Cause.FAST_ERRORS),
    "slow low ratings": (slow_when_unsure, ["rating_delay", "middle_delay"], Cause.RATING_TIME),
    "slow strong stimuli": (slow_when_strong, [], Cause.TIME_BY_STRENGTH),
    "sure strong stimuli": (sure_when_strong, [], Cause.VISIBILITY),
    "repeated ratings": (repeating, [], Cause.LAST_RATING),
}
