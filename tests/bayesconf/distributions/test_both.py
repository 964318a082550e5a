import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import logsumexp

import bayesconf as bc
from bayesconf._shared.graphs.program import INTERPRETED
from bayesconf.catalogue import OBSERVERS
from bayesconf.kernels.alike import groups
from tests.bayesconf.distributions.people import (
    RESPONSES,
    family,
    logp,
    programs,
    random_trials,
    repeated,
)

SAMPLING = {"chains": 2, "cores": 1, "random_seed": 0, "progressbar": False, "nuts_sampler": "pymc"}


def values(observer, responses, times):
    return np.column_stack([responses, times]) if OBSERVERS[observer].timed else responses


@pytest.mark.parametrize("observer", OBSERVERS)
@given(seed=st.integers(0, 10**6), shift=st.floats(-3, 3), gain=st.floats(0.2, 3))
@settings(max_examples=30, derandomize=True, deadline=None)
def test_probabilities_sum_to_one(observer, seed, shift, gain):
    trial, timed = (
        random_trials(observer, np.random.default_rng(seed), 1),
        OBSERVERS[observer].timed,
    )
    trial["thresholds"] += shift
    for name in {"d_prime", "criterion", "drift", *OBSERVERS[observer].parameters} & {*trial} - {
        "visibility"
    }:
        trial[name] *= gain
    found = programs(observer)[0](values(observer, RESPONSES, np.zeros(6)), repeated(trial, 6))
    assert np.exp(found).sum() == pytest.approx(1, abs=1e-3 if timed else 1e-6)


@pytest.mark.parametrize("observer", OBSERVERS)
def test_gradients_match_finite_differences(observer):
    """Trials come in threes, of which two are the same and the third has another signal."""
    rng, (density, gradient) = np.random.default_rng(0), programs(observer)
    trials = repeated(random_trials(observer, rng, 12), 3)
    trials["drift" if "drift" in trials else "d_prime"][::3] -= 1
    trials["thresholds"][-9:] -= 0.7  # Some now lie before the criterion.
    value = np.repeat(values(observer, np.tile(RESPONSES, 2), rng.uniform(0.4, 2, 12)), 3, axis=0)
    for name, slopes in zip([*trials][:-1], gradient(value, trials), strict=True):
        step = 1e-6 * rng.uniform(0.5, 1, slopes.shape)
        up, down = (density(value, trials | {name: trials[name] + x}) for x in (step, -step))
        found = (slopes * step).reshape(36, -1).sum(axis=1) / np.arange(1, 37)
        assert found * 1e6 == pytest.approx((up - down) * 5e5, rel=1e-4, abs=1e-4), name


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 3), st.integers(0, 60)),
        elements=st.sampled_from([0.5, -0.5, 2.0, np.inf]),
    )
)
def test_groups_hold_the_trials_that_are_alike(table):
    columns = table.T.tolist()
    expected = {tuple(i for i, y in enumerate(columns) if y == x) for x in columns}
    assert sorted(map(tuple, groups(table))) == sorted(expected)


def person(observer, free, observed=None):
    """Return trials whose signal has a gain, and whose thresholds have gaps."""
    count = 2_400 if observer == "logn" else 600  # Fewer would say next to nothing of its noise.
    rng, timed = np.random.default_rng(0), OBSERVERS[observer].timed
    trials = {x: y[0] for x, y in random_trials(observer, rng, 1).items()} | free
    trials |= {"target": rng.integers(1, 3, count), "thresholds": pt.cumsum(trials.pop("gaps"), -1)}
    trials["drift" if timed else "d_prime"] = trials.pop("gain") * rng.uniform(0.5, 2, count)
    if observed is None:
        return family(observer).dist(observer, **trials)
    return family(observer)("response", observer, **trials, observed=observed)


@pytest.mark.parametrize("observer", ["wev", pytest.param("2dsd", marks=pytest.mark.delivery)])
def test_the_evidence_of_a_model_of_ones_own_is_its_integral(observer):
    gaps, gains = np.full((2, 2), 0.6), np.linspace(0.4, 1.8, 71)
    drawn = pm.draw(person(observer, {"gain": 1, "gaps": gaps}), mode=INTERPRETED, random_seed=0)
    grid = logp(person(observer, {"gain": gains[:, None], "gaps": gaps}), drawn).sum(axis=1)
    with pm.Model():
        person(observer, {"gain": pm.Uniform("gain", 0, 2), "gaps": gaps}, drawn)
        found = bc.evidence(progressbar=False)
    assert found.log_evidence == pytest.approx(
        logsumexp(grid, b=0.01), abs=4 * found.standard_error
    )


@pytest.mark.delivery
@pytest.mark.parametrize("observer", ["itg", "logn", "bayes", "dynwev"])
def test_nuts_recovers_known_parameters_and_predicts_the_data(observer):
    own = {"itg": ["m_ratio"], "logn": ["meta_sigma"], "dynwev": ["visibility", "start"]}
    true = dict.fromkeys(own.get(observer, []), 0.6) | {
        "gain": 1.2,
        "gaps": [[0.5, 0.9], [0.7, 0.4]],
    }
    drawn = pm.draw(person(observer, true), mode=INTERPRETED, random_seed=0)
    with pm.Model():
        free = {x: pm.Uniform(x, 0, 1) for x in own.get(observer, [])}
        free |= {"gain": pm.LogNormal("gain"), "gaps": pm.LogNormal("gaps", shape=(2, 2))}
        person(observer, free, drawn)
        idata = pm.sample(300, tune=300, **SAMPLING)
        predicted = pm.sample_posterior_predictive(
            idata.isel(draw=slice(50)), random_seed=0, progressbar=False
        )
    assert idata.sample_stats["diverging"].sum() == 0
    for name, value in true.items():
        mean, sd = (f(idata.posterior[name].to_numpy(), axis=(0, 1)) for f in (np.mean, np.std))
        assert np.all(abs(mean - value) < 3.5 * sd) and np.all(sd < 0.25), name
    means = abs(predicted.posterior_predictive["response"].to_numpy()).mean(axis=2)
    assert np.all(
        abs(means.mean(axis=(0, 1)) - abs(drawn).mean(axis=0)) < 3 * means.std(axis=(0, 1))
    )


@pytest.mark.delivery
def test_your_own_observer_is_sampled_without_a_gradient(own_max):
    trials = {"target": np.tile([1, 2], 300), "thresholds": [[0.5, 1], [0.5, 1]]}
    drawn = pm.draw(
        bc.distributions.Confidence.dist("max", d_prime=1.5, **trials),
        mode=INTERPRETED,
        random_seed=0,
    )
    with pm.Model():
        bc.distributions.Confidence(
            "response", own_max, d_prime=pm.LogNormal("d"), **trials, observed=drawn
        )
        d = pm.sample(200, tune=100, **SAMPLING).posterior["d"]
    assert abs(d.mean() - 1.5) < 3.5 * d.std() < 0.5
