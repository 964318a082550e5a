import warnings

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesconf as bc
from bayesconf._shared.density import INTERPRETED
from bayesconf.design import build_design

P = np.array([[0.2, 0.15, 0.05], [0.3, 0.2, 0.1]])


@pytest.mark.parametrize(
    "observer, options",
    [
        ("difference", {"transducer": "linear"}),
        ("max", {"transducer": "free"}),
        ("bayes", {"transducer": "power"}),
        ("weighted", {"transducer": "linear", "metacognitive_noise": True}),
        *((name, {"transducer": "free"}) for name in ("wev", "itg", "logn", "uvsd")),
        *((name, {"transducer": "linear"}) for name in ("gn", "pda", "ig")),
    ],
)
def test_gradients_match_finite_differences(observer, options):
    strengths = np.r_[0, np.linspace(0.2, 1, 30)] if observer == "bayes" else [0, 0.3, 0.6, 1]
    trials = bc.simulate(trials=124, strengths=strengths, sigma=0.5, levels=3)
    model = bc.build_model(trials, observer, **options)
    logp, gradient = model.compile_logp(mode=INTERPRETED), model.compile_dlogp(mode=INTERPRETED)
    rng = np.random.default_rng(0)
    shapes = {"cells_sticks__": 5, "steps_logodds__": 2}
    for _ in range(2):
        point = {x.name: rng.normal(-0.5, 0.7, shapes.get(x.name, ())) for x in model.value_vars}
        numerical = [
            (logp(point | {name: value + step}) - logp(point | {name: value - step})) / 2e-4
            for name, value in point.items()
            for step in 1e-4 * np.eye(value.size).reshape(-1, *value.shape)
        ]
        np.testing.assert_allclose(gradient(point), numerical, rtol=1e-3, atol=3e-3)


def test_the_prior_is_the_papers():
    model = bc.build_model(bc.simulate(), "max", transducer="linear")
    sigma, exponent, cells = (model[x] for x in ("sigma", "log10_lapse", "cells"))
    assert pm.logp(sigma, 0.08).eval(mode=INTERPRETED) == pytest.approx(
        stats.gamma(2, scale=0.05).logpdf(0.08)
    )
    lapse = pm.logp(exponent, [-3.01, -2.99, -1.01, -0.99]).eval(mode=INTERPRETED)
    assert np.exp(lapse) == pytest.approx([0, 0.5, 0.5, 0])
    even = np.full(12, 1 / 12)
    assert pm.logp(cells, even).eval(mode=INTERPRETED) == pytest.approx(
        stats.dirichlet(np.ones(12)).logpdf(even)
    )


@pytest.mark.parametrize("observer", ["max", "bayes"])
def test_many_strengths_are_interpolated_closely(observer):
    rng = np.random.default_rng(0)
    strengths = np.r_[0, rng.lognormal(0, 0.5, 299)]
    trials = bc.simulate(observer, trials=600, strengths=strengths, sigma=1.0, p=P)
    model = bc.build_model(trials, observer, transducer="linear")
    fixed = {"sigma": 1.0, "log10_lapse": -2.0, "cells": P.ravel()}
    ours = pm.do(model, fixed).compile_logp(sum=False, mode=INTERPRETED)({})[0]
    table = bc.response_probabilities(observer, 1.0, 0.01, P, strengths)
    each = table.sel({name: trials[name].to_xarray() for name in table.dims})
    assert abs(ours.sum() - np.log(each).sum()) < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_levels_keep_the_moments_of_any_strengths(seed):
    rng = np.random.default_rng(seed)
    strength = (rng.gamma(seed + 0.5, size=500) * (rng.random(500) > 0.1)).round(seed + 1)
    design = build_design(rng.integers(1, 3, 500), strength)
    weights = design.weights.sum(axis=0)
    assert len(weights) <= 21 and weights.min() > 0
    for power in range(6):
        assert weights @ design.strengths**power == pytest.approx(np.mean(strength**power))


def test_pymc_works_on_the_model_and_nuts_agrees_with_the_sampler():
    trials = bc.simulate("max", trials=160, levels=3, lapse=0.03)
    with bc.build_model(trials, "max", transducer="linear"), warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*object mode.*")
        common = {"random_seed": 0, "progressbar": False}
        nuts = pm.sample(800, tune=400, chains=2, cores=1, nuts_sampler="pymc", **common)
        lazily = {"compile_kwargs": {"mode": INTERPRETED}}
        pm.compute_log_likelihood(nuts, progressbar=False, **lazily)
        predicted = pm.sample_posterior_predictive(nuts.sel(draw=slice(50)), **common, **lazily)
        prior = pm.sample_prior_predictive(20, random_seed=0, **lazily)
    assert "tree_depth" in nuts.sample_stats
    for drawn in (predicted.posterior_predictive, prior.prior_predictive):
        assert set(np.unique(drawn["response"])) == {-3, -2, -1, 1, 2, 3}
    agreement = (
        np.sign(predicted.posterior_predictive["response"]) == 2 * trials["target"].to_numpy() - 3
    )
    assert abs(agreement.mean() - (trials["target"] == trials["choice"]).mean()) < 0.06

    weighted = bc.fit_subject(trials, "max", transducer="linear").idata["max"]
    one, two = (
        az.summary(x, var_names=["sigma", "lapse", "p"], round_to="none") for x in (nuts, weighted)
    )
    for statistic in ("mean", "sd"):
        error = np.hypot(one[f"mcse_{statistic}"], two[f"mcse_{statistic}"])
        assert (abs(one[statistic] - two[statistic]) < 4 * error).all()
    assert az.loo(nuts).elpd == pytest.approx(az.loo(weighted).elpd, abs=0.5)


@pytest.mark.parametrize("observer", ["max", "wev"])
def test_pymc_and_arviz_use_the_fits_own_draws(masking, observer):
    fit = masking.subjects[1]
    tree, model = fit.idata[observer].isel(draw=slice(10)), bc.build_model(fit.trials, observer)
    options = {"model": model, "progressbar": False, "compile_kwargs": {"mode": INTERPRETED}}
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        predicted = pm.sample_posterior_predictive(tree, var_names=["p", "d_prime"], **options)
        pm.sample_posterior_predictive(tree, **options)
    for name in ("p", "d_prime"):
        np.testing.assert_allclose(predicted.posterior_predictive[name], tree.posterior[name])
    likelihood = pm.compute_log_likelihood(tree, extend_inferencedata=False, **options)
    np.testing.assert_allclose(likelihood["response"], tree.log_likelihood["response"], atol=1e-5)
    prior = pm.stats.compute_log_prior(tree, extend_inferencedata=False, **options)
    for name, values in prior.data_vars.items():
        np.testing.assert_allclose(values, tree.log_prior[name], atol=1e-9)
    sensitivity = az.psense_summary(fit.idata[observer], var_names=["sigma"]).iloc[0]
    assert sensitivity["prior"] < sensitivity["likelihood"]
