import numpy as np
import pytest
from scipy import stats

from bayesconf.kernels.noise import noise_lattice


@pytest.mark.parametrize("noise", [1e-6, 0.05, 0.3, 0.31, 1.0, 40.0])
def test_the_rule_blurs_a_normal_density_as_the_closed_form_does(noise):
    thresholds = np.hypot(1, noise) * np.array([[-2.0, -0.01, 0.0, 1.5], [-7.0, 0.4, 3.0, 7.0]])
    points, widths = noise_lattice(thresholds, noise)
    assert points.shape == (2, 44) and (np.diff(points) >= 0).all()
    rule = widths[:, None] * stats.norm.pdf(points[:, None], thresholds[..., None], noise)
    blurred = (rule * stats.norm.pdf(points)[:, None]).sum(axis=-1)
    np.testing.assert_allclose(
        blurred, stats.norm.pdf(thresholds, 0, np.hypot(1, noise)), atol=2e-7
    )
