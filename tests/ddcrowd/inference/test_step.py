import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ddcrowd.inference.step import MOMENTUM, Blocks


def blocks(seed, members=3, count=2):
    """Return blocks that have been moved at random, and a draw of their noise."""
    rng = np.random.default_rng(seed)
    found = Blocks(np.arange(members * count).reshape(members, count), np.zeros(members * count))
    for _ in range(5):
        found.step(*rng.normal(size=(3, members, count)) * [[[1]], [[5]], [[30]]], 0.25, 0.8)
    return found, rng.normal(size=(members, count))


any_blocks = st.builds(blocks, st.integers(0, 999), st.integers(1, 4))


@given(any_blocks)
def test_the_entropy_is_minus_the_log_density_at_the_draw(case):
    found, z = case
    pairs = zip(found.factor.transpose(2, 0, 1), z.T, strict=True)
    log_q = sum(stats.multivariate_normal(cov=L @ L.T).logpdf(L @ own) for L, own in pairs)
    assert found.entropy(z) == pytest.approx(-log_q)


@given(any_blocks)
def test_a_small_climb_is_the_natural_gradient_plus_momentum(case):
    found, slope = case
    L, mean, velocity = found.factor[..., 0], found.mean[:, 0].copy(), found.velocity[:, 0]
    found.climb(slope, 1e-3)
    expected = mean + MOMENTUM * velocity + 1e-3 * L @ L.T @ slope[:, 0]
    np.testing.assert_allclose(found.mean[:, 0], expected)


@given(any_blocks)
def test_a_small_shear_is_the_product_of_matrices(case):
    found, z = case
    L, residual = found.factor[..., 0].copy(), np.cos(z)
    found.shear(residual, z, 0.04)
    outer = np.outer(0.01 * residual[:, 0], z[:, 0])
    np.testing.assert_allclose(found.factor[..., 0], L @ (np.eye(len(L)) + outer + outer.T))


@given(any_blocks)
def test_a_factor_that_matches_a_gaussian_posterior_stays_as_it_is(case):
    found, z = case
    before = found.factor.copy()
    pairs = zip(before.transpose(2, 0, 1), z.T, strict=True)
    bend = np.array([-np.linalg.solve(L @ L.T, L @ own) for L, own in pairs]).T
    found.step(z, np.zeros(z.shape), bend, 0.25, 0.8)
    np.testing.assert_allclose(found.factor, before, atol=1e-9)
