"""The cost of the public distributions' gradients, and of a fit by NUTS.

python -m tests.benchmarks.confidence_distributions [OBSERVER ...]
"""

import logging
import sys
import time
import timeit

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesconf._shared.graphs.program import INTERPRETED
from bayesconf.catalogue import OBSERVERS
from bayesconf.distributions import Confidence, TimedConfidence

PEOPLE, TRIALS = 10, 200
STRENGTHS = np.array([0.5, 1.0, 2.0])
DIFFUSION = {"boundary": 1.6, "drift_sd": 0.5, "non_decision": 0.3, "non_decision_range": 0.2}


def hierarchy(observer, regressed, observed=None):
    """Each person has their own gain, criterion and thresholds. A covariate may move all three."""
    rng, entry = np.random.default_rng(0), OBSERVERS[observer]
    person, covariate = np.repeat(np.arange(PEOPLE), TRIALS), rng.normal(size=PEOPLE * TRIALS)
    given = {"target": rng.integers(1, 3, person.size), "lapse": 0.01, "observed": observed}
    with pm.Model() as model:
        gain = pm.LogNormal("gain", 0, 0.2, shape=PEOPLE)[person]
        bias = pm.Normal("bias", 0, 0.1, shape=PEOPLE)[person]
        thresholds = pt.cumsum(pm.LogNormal("gaps", -0.5, 0.2, shape=(PEOPLE, 2, 3)), -1)[person]
        signal = gain * rng.choice(STRENGTHS, person.size)
        if regressed:
            moves = pm.Normal("slopes", 0, 0.05, shape=3)[:, None] * covariate
            signal, bias = signal * pt.exp(moves[0]), bias + moves[1]
            thresholds *= pt.exp(moves[2])[:, None, None]
        given |= {name: pm.Beta(name, 8, 8) for name in entry.parameters}
        if "bayes" in observer:
            given["expected"] = gain[:, None] * STRENGTHS
        if entry.timed:
            given |= {x: pm.LogNormal(x, np.log(y), 0.2) for x, y in DIFFUSION.items()}
            given |= {"drift": signal, "start": pm.math.sigmoid(bias)}
            TimedConfidence("response", observer, thresholds=thresholds, **given)
        else:
            given |= {"d_prime": signal, "criterion": bias}
            Confidence("response", observer, thresholds=thresholds, **given)
    return model


def with_data(observer, regressed):
    drawn = pm.draw(hierarchy(observer, regressed)["response"], mode=INTERPRETED, random_seed=0)
    return hierarchy(observer, regressed, drawn)


def gradient_cost(model):
    """Return the seconds to compile, and the microseconds of a gradient for each trial."""
    start = time.perf_counter()
    function = model.logp_dlogp_function(ravel_inputs=True)
    function.set_extra_values({})
    point = model.initial_point()
    size = sum(point[x.name].size for x in model.value_vars)
    flat = np.concatenate([point[x.name].ravel() for x in model.value_vars])
    flat += np.random.default_rng(0).normal(0, 0.05, size)
    function(flat)
    compiling = time.perf_counter() - start
    best = min(timeit.repeat(lambda: function(flat), number=1, repeat=50))
    return compiling, 1e6 * best / (PEOPLE * TRIALS)


if __name__ == "__main__":
    logging.getLogger("pymc").setLevel(logging.WARNING)
    for observer in sys.argv[1:] or ["itg", "wev", "logn", "bayes", "2dsd", "dynavite", "dynbayes"]:
        for regressed in (False, True):
            compiling, each = gradient_cost(with_data(observer, regressed))
            varying = "by trial" if regressed else "by person"
            print(
                f"{observer}, {varying}: {each:.2f} µs a trial, after {compiling:.0f} s", flush=True
            )
    for observer in () if sys.argv[1:] else ("itg", "2dsd"):
        start, model = time.perf_counter(), with_data(observer, False)
        options = {"chains": 2, "cores": 1, "nuts_sampler": "pymc", "progressbar": False}
        idata = pm.sample(500, tune=500, random_seed=0, model=model, **options)
        least = az.summary(idata, kind="diagnostics")["ess_bulk"].min()
        print(f"{observer} by NUTS: {time.perf_counter() - start:.0f} s, least ESS {least:.0f}")
