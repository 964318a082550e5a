import numpy as np
import pymc as pm
import pytest
from scipy import stats

from ddcrowd.inference.posterior import Target


def draws(model, unit=None, widened=False, count=8000):
    rng = np.random.default_rng(0)
    start = {rv.name: 1 / 3 for rv in model.free_RVs}
    posterior = Target(model, unit).fit(rng, start, window=300)
    return (posterior.widened(rng) if widened else posterior).draws(count, rng)


def normal_mean(prior_sd):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mean", 0, prior_sd), 1, observed=[2.0, 3.0, 4.0, 3.0])
    return model


def test_counts_observed_variables_and_tells_apart_models_with_the_same_names():
    for prior_sd in (10.0, 0.5):
        precision = 4 + prior_sd**-2
        found = draws(normal_mean(prior_sd))["mean"]
        assert found.mean() == pytest.approx(12 / precision, abs=0.03)
        assert found.std() == pytest.approx(precision**-0.5, rel=0.04)


def test_a_dirichlet_and_a_potential():
    with pm.Model() as model:
        p = pm.Dirichlet("p", np.ones(3))
        pm.Multinomial("counts", 100, p, observed=[50, 30, 20])
        pm.Potential("more", 40 * pm.math.log(p[2]))
    exact, found = stats.dirichlet([51, 31, 61]), draws(model)["p"]
    np.testing.assert_allclose(found.mean(axis=0), exact.mean(), atol=0.005)
    np.testing.assert_allclose(found.std(axis=0), exact.var() ** 0.5, rtol=0.08)


def test_a_populations_mean_and_spread_get_their_true_width():
    y = np.random.default_rng(0).normal(1, 2**0.5, 200)
    with pm.Model(coords={"unit": range(200)}) as model:
        mean, log_sd = pm.Normal("mean", 0, 10), pm.Normal("log_sd", 0, 1)
        pm.Normal("y", pm.Normal("own", mean, np.exp(log_sd), dims="unit"), 1, observed=y)

    # With the units integrated out, the two are easy to integrate on a grid.
    grid = np.meshgrid(np.linspace(0, 2, 201), np.linspace(-1.5, 1, 201))
    log_density = stats.norm.logpdf(y[:, None, None], grid[0], np.hypot(1, np.exp(grid[1]))).sum(0)
    weights = np.exp(log_density - grid[0] ** 2 / 200 - grid[1] ** 2 / 2 - log_density.max())
    exact = np.array([np.cov(x.ravel(), aweights=weights.ravel()) ** 0.5 for x in grid])

    plain, widened = (
        np.array([found[name].std() for name in ("mean", "log_sd")]) / exact
        for found in (draws(model, "unit"), draws(model, "unit", widened=True))
    )
    assert (plain < 0.75).all()
    np.testing.assert_allclose(widened, 1, atol=0.15)
