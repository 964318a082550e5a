import numpy as np
import pytest
from scipy import sparse

from ddcrowd.kernels import linear


@pytest.mark.parametrize("dense", [0, 100])
def test_draws_have_the_sandwich_covariance(monkeypatch, dense):
    monkeypatch.setattr(linear, "DENSE", dense)
    rng = np.random.default_rng(0)
    rows, root = rng.normal(size=(2, 30, 6))
    inverse = np.linalg.inv(rows.T @ rows)
    wanted = inverse @ root.T @ root @ inverse
    draws = linear.deviations(
        sparse.csr_array(rows.T @ rows), [sparse.csr_array(root)], 20_000, rng
    )
    scale = np.sqrt(np.outer(wanted.diagonal(), wanted.diagonal()))
    np.testing.assert_allclose(
        np.cov(draws.T) / scale, wanted / scale, atol=4 * (2 / 10_000) ** 0.5
    )
