import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.optimize import approx_fprime
from scipy.special import expit

from bayesconf._shared.diffusion.density import passage
from ddcrowd.kernels.wiener import sample_times, time_density
from tests.compiled import from_python

passage_at = from_python(passage)


def density(t, mu, sigma, side=1, variance=0.0):
    factor, exponent, *_ = passage_at(sigma**2 * t, side * mu / sigma**2, variance)
    return sigma**2 * factor * np.exp(exponent)


def integral(function, end=np.inf):
    return integrate.quad(function, 0, end, epsabs=1e-11)[0]


@given(st.floats(0.01, 2), st.floats(0.5, 2))
def test_mass_at_each_boundary_and_mean_time(mu, sigma):
    for side in (1, -1):
        mass = integral(lambda t, side=side: density(t, mu, sigma, side))
        assert mass == pytest.approx(expit(side * 2 * mu / sigma**2), abs=1e-7)
    mean = integral(lambda t: t * (density(t, mu, sigma) + density(t, mu, sigma, -1)))
    assert mean == pytest.approx(np.tanh(mu / sigma**2) / mu, rel=1e-6)


@pytest.mark.parametrize("u", [0.05, 0.6, 0.7, 4.0])
def test_uncertain_drift_is_the_average_over_drifts(u):
    drifts, mass = np.polynomial.hermite_e.hermegauss(80)
    average = np.average([density(u, 0.8 + 0.5 * z, 1.0) for z in drifts], weights=mass)
    assert density(u, 0.8, 1.0, variance=0.25) == pytest.approx(average)


@pytest.mark.parametrize("u", [1e-12, 1e-4, 1e4, 1e12])
def test_log_density_and_gradient_are_finite_at_extreme_times(u):
    factor, *rest = passage_at(u, 1.5, 0.1)
    assert np.isfinite([np.log(factor), *rest]).all()


def arguments(seed):
    """Five votes of two rows each; one is too fast to be a decision, and one is a long break."""
    rng = np.random.default_rng(seed)
    processes = rng.uniform([0, 0.4, 0.1, 0.02, 0.5], [2, 2, 0.3, 0.2, 1], (10, 5))
    processes[1::2, 3] = processes[::2, 3]  # A worker has one share of outliers.
    p = rng.uniform(size=5)
    rows = np.tile([1.0, -1.0], 5), np.ravel([p, 1 - p], "F"), rng.normal(0, 0.3, 10)
    rows = np.column_stack([*rows, rng.uniform(0, 0.3, 10)])
    times = np.array([0.01, *rng.uniform(0.5, 3, 3), 3000]) * rng.choice([-1, 1], 5)
    index = np.arange(10, dtype=np.int32), np.arange(0, 11, 2, dtype=np.int32)
    return processes, (*index, rows, times, np.full(5, 0.05))


@given(st.integers(0, 999))
def test_gradients_for_tasks_of_doubtful_class_match_finite_differences(seed):
    processes, data = arguments(seed)
    numeric = approx_fprime(
        processes.ravel(), lambda x: time_density(x.reshape(10, 5), *data)[0].sum(), 1e-8
    )
    by_vote = [x.reshape(5, 2, 5) for x in (time_density(processes, *data)[1], numeric)]
    np.testing.assert_allclose(*(np.delete(x, 3, axis=2) for x in by_vote), atol=1e-4)
    np.testing.assert_allclose(*(x[..., 3].sum(axis=1) for x in by_vote), atol=1e-4)


@pytest.mark.parametrize("drift", [0.0, 0.6, -4.0])
def test_sampled_times_follow_the_density(drift):
    times = sample_times(np.full(40_000, drift), np.random.default_rng(0))
    edges = np.quantile(times, np.linspace(0, 1, 11)[1:-1])

    def p_value(a):
        below = [integral(lambda t: density(t, a, 1.0) + density(t, a, 1.0, -1), e) for e in edges]
        return stats.chisquare(np.full(10, 4000), 40_000 * np.diff([0, *below, 1])).pvalue

    assert p_value(drift) > 0.001 > p_value(abs(drift) + 0.4)
