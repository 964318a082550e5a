"""Parameters for every observer, and their densities as plain functions."""

from functools import cache

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import stats

from bayesconf._shared.graphs.program import Program
from bayesconf.catalogue import OBSERVERS
from bayesconf.distributions import Confidence, TimedConfidence

RESPONSES = np.array([-3, -2, -1, 1, 2, 3])
UNTIMED = {"d_prime": (-0.5, 2.5), "criterion": (-0.2, 0.2), "lapse": (0.001, 0.05)}
TIMED = {
    "drift": (-0.5, 2),
    "boundary": (1.2, 2),
    "start": (0.4, 0.6),
    "drift_sd": (0.2, 1),
    "non_decision": (0.2, 0.3),
    "non_decision_range": (0.05, 0.3),
    "lapse": (0.001, 0.05),
    "fast_guess": (0.001, 0.05),
}


def family(observer):
    return TimedConfidence if OBSERVERS[observer].timed else Confidence


def random_trials(observer, rng, count):
    """Return arguments that all differ from trial to trial."""
    entry = OBSERVERS[observer]
    ranges = (TIMED if entry.timed else UNTIMED) | dict.fromkeys(entry.parameters, (0.2, 0.9))
    given = {name: rng.uniform(*ends, count) for name, ends in ranges.items()}
    given["thresholds"] = rng.uniform(0.3, 0.8, (count, 2, 2)).cumsum(axis=-1)
    if "bayes" in observer:
        given["expected"], given["frequencies"] = rng.uniform(0.2, 2.5, (2, count, 3))
    return given | {"target": rng.integers(1, 3, count)}


@cache
def programs(observer, **settings):
    """Return functions of values and arguments: the log density, and a weighted sum's gradient."""
    example = random_trials(observer, np.random.default_rng(0), 2)
    given = {x: pt.tensor(dtype=y.dtype, shape=(None, *y.shape[1:])) for x, y in example.items()}
    value = pt.dmatrix() if OBSERVERS[observer].timed else pt.lvector()
    logp = pm.logp(family(observer).dist(observer, **given, **settings), value)
    slopes = pt.grad(logp @ pt.arange(1, logp.size + 1), [*given.values()][:-1])
    density, gradient = (Program([value, *given.values()], x) for x in ([logp], slopes))
    return lambda x, y: density(x, *y.values())[0], lambda x, y: gradient(x, *y.values())


def repeated(given, count):
    return {name: np.repeat(x, count, axis=0) for name, x in given.items()}


def logp(dist, value):
    return Program([], [pm.logp(dist, value)])()[0]


def p_value(counts, probabilities):
    return stats.chisquare(counts, counts.sum() * probabilities / probabilities.sum()).pvalue
