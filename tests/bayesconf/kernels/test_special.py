import numpy as np
import pytest
from scipy import stats

from bayesconf.kernels.special import normal_above


@pytest.mark.parametrize("lower", [-6.0, -0.5, 0.0, 2.0, 9.0])
def test_a_truncated_draw_has_the_quantile_of_the_normal_one(lower):
    z = np.linspace(-4, 4, 17)
    expected = stats.truncnorm(lower, np.inf).isf(stats.norm.sf(z))
    np.testing.assert_allclose([normal_above(x, lower) for x in z], expected, atol=1e-5)
