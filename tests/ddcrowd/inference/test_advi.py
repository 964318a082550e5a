import numpy as np
import pytest
from scipy.special import gammaln

from ddcrowd.inference.advi import fit_advi
from ddcrowd.results.crowd import MOST_MISMATCH


def gaussian(mean, covariance):
    precision = np.linalg.inv(covariance)
    constant = -np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    return lambda x: (constant - (x - mean) @ precision @ (x - mean) / 2, precision @ (mean - x))


MEAN, SD = np.array([20.0, -3.0, 0.5]), np.array([2.0, 0.3, 0.01])
COVARIANCE = np.outer(SD, SD) * np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
TOGETHER, APART = [np.array([[0, 1]]), np.array([[2]])], [np.arange(3)[:, None]]


def test_recovers_a_distant_correlated_badly_scaled_gaussian_and_its_evidence():
    rng = np.random.default_rng(0)
    result = fit_advi([gaussian(MEAN, COVARIANCE)], np.zeros(3), TOGETHER, rng)
    draws = result.sample(40_000, rng)
    assert result.converged
    np.testing.assert_allclose((result.mean - MEAN) / SD, 0, atol=0.02)
    np.testing.assert_allclose(np.cov((draws / SD).T), COVARIANCE / np.outer(SD, SD), atol=0.03)
    assert result.elbo[-20:].mean() == pytest.approx(0, abs=0.01)


def test_without_the_block_it_is_as_narrow_as_mean_field_theory_says():
    rng = np.random.default_rng(0)
    result = fit_advi([gaussian(MEAN, COVARIANCE)], np.zeros(3), APART, rng, window=400)
    assert result.factors[0][0, 0, 0] == pytest.approx(2 * np.sqrt(1 - 0.9**2), rel=0.1)


def test_finds_the_best_gaussian_for_the_logarithm_of_a_gamma():
    # For log x with x ~ Gamma(k), the optimum has variance 1/k and mean log k - 1/(2k).
    def log_density(x):
        return np.sum(4 * x - np.exp(x) - gammaln(4)), 4 - np.exp(x)

    blocks = [np.arange(200)[:, None]]
    result = fit_advi([log_density], np.zeros(200), blocks, np.random.default_rng(0))
    assert result.mean.mean() == pytest.approx(np.log(4) - 1 / 8, abs=0.02)
    assert result.factors[0].mean() == pytest.approx(0.5, abs=0.02)


def test_batches_that_disagree_by_many_sds_give_the_whole_posterior():
    shifts = np.array([-30.0, 10.0, 20.0])[:, None] * SD
    batches = [gaussian(MEAN + shift, COVARIANCE) for shift in shifts]
    result = fit_advi(batches, np.zeros(3), TOGETHER, np.random.default_rng(0))
    np.testing.assert_allclose((result.mean - MEAN) / SD, 0, atol=0.02)
    assert result.factors[1].item() == pytest.approx(SD[2], rel=0.02)


def test_says_when_it_was_stopped_early():
    rng = np.random.default_rng(0)
    far = gaussian(100 * MEAN, COVARIANCE)
    assert not fit_advi([far], np.zeros(3), TOGETHER, rng, max_steps=100).converged


def test_a_density_that_is_never_finite_is_an_error():
    with pytest.raises(FloatingPointError, match="not finite"):
        fit_advi([lambda x: (-np.inf, x)], np.zeros(3), APART, np.random.default_rng(0))


def test_the_mismatch_is_zero_for_a_gaussian_and_the_correlation_that_was_left_out():
    rng = np.random.default_rng(0)
    together, apart = (
        fit_advi([gaussian(MEAN, COVARIANCE)], MEAN, blocks, rng, window=400).mismatch
        for blocks in (TOGETHER, APART)
    )
    assert together < 0.02
    assert apart == pytest.approx(0.9 * np.sqrt(2 / 3), rel=0.2)


def test_the_mismatch_fails_a_posterior_that_is_no_gaussian():
    def rippled(x):
        return np.sum(np.cos(6 * x) / 2 - x**2 / 2), -3 * np.sin(6 * x) - x

    blocks, rng = [np.arange(50)[:, None]], np.random.default_rng(0)
    assert fit_advi([rippled], np.zeros(50), blocks, rng).mismatch > MOST_MISMATCH
