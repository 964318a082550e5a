import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.optimize import approx_fprime
from scipy.special import expit

import ddcrowd as dd
from bayesconf._shared.graphs.program import INTERPRETED, Program
from ddcrowd.distributions import Wiener

NAMES = ("drift", "diffusion", "non_decision", "drift_sd", "outliers")


@pytest.fixture(scope="module")
def program():
    """The log density, and the gradient of a weighted sum of it."""
    value, given = pt.dvector(), {name: pt.dvector() for name in NAMES}
    log_density = pm.logp(Wiener.dist(**given), value)
    total = log_density @ pt.arange(1, value.size + 1)
    return Program(
        [value, *given.values()], [log_density, total, *pt.grad(total, [*given.values()])]
    )


def density(program, times, *parameters):
    return np.exp(program(times, *(np.full(np.size(times), x) for x in parameters))[0])


@given(st.floats(0.05, 2), st.floats(0.5, 2))
def test_mass_at_the_upper_boundary_and_mean_time_are_the_papers(program, mu, sigma):
    times = 0.2 + np.geomspace(1e-4, 200, 4001)
    upper, lower = (density(program, x * times, mu, sigma, 0.2, 0, 0) for x in (1, -1))
    assert integrate.simpson(upper, times) == pytest.approx(expit(2 * mu / sigma**2), abs=1e-6)
    mean = integrate.simpson(times * (upper + lower), times)
    assert mean == pytest.approx(0.2 + np.tanh(mu / sigma**2) / mu, rel=1e-5)


@given(st.integers(0, 999))
def test_gradients_match_finite_differences(program, seed):
    """One time is too short to be a decision, and one is a long break."""
    rng = np.random.default_rng(seed)
    times = np.array([0.01, *rng.uniform(0.5, 3, 3), 3000]) * rng.choice([-1, 1], 5)
    parameters = rng.uniform([-1, 0.5, 0.1, 0.1, 0.02], [1, 1.5, 0.3, 0.5, 0.2], (5, 5)).T
    numeric = approx_fprime(parameters.ravel(), lambda x: program(times, *x.reshape(5, 5))[1], 1e-8)
    np.testing.assert_allclose(np.ravel(program(times, *parameters)[2:]), numeric, atol=1e-3)


def test_a_time_far_in_the_tail_keeps_its_log_density_and_gradient(program):
    """Only the slowest mode is left there, so the log density falls by π²/8 + μ²/2 a second."""
    log_density, _, d_drift, *_ = program([1000.0, 2000.0], *np.outer([0.5, 1, 0, 0, 0], [1, 1]))
    assert np.diff(log_density) == pytest.approx(-1000 * (np.pi**2 / 8 + 0.125))
    assert d_drift[0] == pytest.approx(1 - 0.5 * 1000)


def test_an_answer_against_an_overwhelming_drift_costs_all_of_its_log_odds(program):
    log_density, *_ = program([1.0, -1.0], *np.outer([2.0, 0.04, 0, 0, 0.01], [1, 1]))
    assert np.diff(log_density) == pytest.approx(-2 * 2.0 / 0.04**2)


def test_what_is_impossible_has_no_density(program):
    assert density(program, [0.1], 0.3, 0.7, 0.2, 0, 0) == 0
    assert density(program, [1.0], 0.3, -0.7, 0.2, 0, 0) == 0
    stray = 0.1 * expit(0.6 / 0.49) * stats.cauchy.pdf(np.log(0.1), 0, 1.5) / 0.1
    assert density(program, [0.1], 0.3, 0.7, 0.2, 0, 0.1) == pytest.approx(stray)


@pytest.mark.parametrize("parameters", [(0.4, 0.8, 0.2, 0, 0), (-1.0, 1.2, 0.0, 0.8, 0.1)])
def test_draws_follow_the_density(program, parameters):
    given = dict(zip(NAMES, parameters, strict=True))
    drawn = pm.draw(Wiener.dist(**given, shape=40_000), random_seed=0, mode=INTERPRETED)
    edges = np.array([0.3, 0.5, 0.8, 1.2, 2.0, 4.0])
    times = np.linspace(edges[:-1], edges[1:], 201).T

    def p_value(*parameters):
        mass = [
            integrate.simpson(density(program, x * t, *parameters), t)
            for x in (1, -1)
            for t in times
        ]
        seen = np.ravel([np.histogram(x * drawn, edges)[0] for x in (1, -1)])
        rest = 40_000 - seen.sum(), 1 - np.sum(mass)
        return stats.chisquare([*seen, rest[0]], 40_000 * np.array([*mass, rest[1]])).pvalue

    assert p_value(*parameters) > 0.001 > p_value(parameters[0] + 0.1, *parameters[1:])


def test_parameters_broadcast():
    times = Wiener.dist([[0.3], [1.0]], [0.7, 1.0, 2.0], 0.2)
    assert pm.draw(times, mode=INTERPRETED).shape == (2, 3)
    assert pm.logp(times, 1.0).eval(mode=INTERPRETED).shape == (2, 3)


def test_pymc_draws_times_like_the_observed_ones_from_the_second_stage(crowd):
    model, fit = dd.build_model(crowd.labels, stage="diffusion"), dd.fit_crowd(crowd.labels)
    drawn = pm.sample_posterior_predictive(
        fit.idata.isel(draw=slice(10)),
        model,
        random_seed=0,
        progressbar=False,
        compile_kwargs={"mode": INTERPRETED},
    )
    times = drawn.posterior_predictive["times"].to_numpy().ravel()
    assert stats.ks_2samp(times, model["decision_time"].get_value()).pvalue > 0.01
