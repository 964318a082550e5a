import numpy as np
import pytest
from scipy import stats

from bayesconf.inference.mixture import fit_mixture, reflected, without
from tests.bayesconf.population.test_kernels import logp

MEAN, SD = np.array([-0.2, 3.0]), np.array([0.9, 2.0])


def log_likelihood(points):
    """A ratio seen with normal noise, so flat as its log falls. The other coordinate is unseen."""
    return stats.norm.logpdf(0.7, np.exp(points[..., 0]), 0.3)


@pytest.fixture(scope="module")
def components():
    rng = np.random.default_rng(0)
    points = rng.normal(MEAN, SD, (20_000, 2))
    return fit_mixture(points, log_likelihood(points), MEAN, SD, rng)


def marginal(components, mean, sd):
    prior = np.array([mean]), np.square(sd).reshape(-1, 1, 1)
    return logp(*prior, components[0][None], components[1][None])


@pytest.mark.parametrize("centre", [-1.2, -0.4, 0.2])
@pytest.mark.parametrize("spread", [0.001, 0.25, 0.6])
def test_components_give_the_integral_under_any_population(components, centre, spread):
    def exact(mean, sd):
        scores = stats.norm.ppf((np.arange(4_000) + 0.5) / 4_000)
        return np.log(np.exp(log_likelihood(mean + sd * scores[:, None])).mean())

    found = marginal(components, [centre, 2.0], [spread, 1.0]) - marginal(components, MEAN, SD)
    assert found == pytest.approx(exact(centre, spread) - exact(MEAN[0], SD[0]), abs=0.12)


def test_no_component_peaks_beyond_the_draws(components):
    peaks = np.linalg.solve(components[1][..., :-1], components[1][..., -1:])[..., 0]
    assert np.abs((peaks - MEAN) / SD).max() < 4


def test_a_parameter_can_be_integrated_out_or_turned_over(components):
    both = marginal(components, [0.1, 2.0], [0.3, 1.5])
    assert marginal(without(*components, 1, 2.0, 1.5), [0.1], [0.3]) == pytest.approx(both)
    assert marginal(reflected(*components, 0, 0.7), [0.6, 2.0], [0.3, 1.5]) == pytest.approx(both)
