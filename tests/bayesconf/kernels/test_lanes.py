import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from bayesconf.kernels.lanes import WIDTH, anywhere, exp, in_lanes, larger, log, sqrt, where


@njit
def formulas(given):
    found = np.empty((5, WIDTH))
    x, y, each = in_lanes(given)[0], in_lanes(given)[1], in_lanes(found)
    each[0] = (x + 1.5) * y - 2.0 / y
    each[0] -= x
    each[1] = where(x > y, log(x * x + 1.0), exp(y))
    each[2] = larger(x, y) + (x < 0.0)
    each[3] = sqrt(x)
    each[4] = where(each[3], 1.0, 2.0)
    return found, anywhere(x - 2.0)


@given(st.integers(0, 999))
def test_each_lane_gets_what_numpy_gives_it(seed):
    x, y = both = np.random.default_rng(seed).normal(0, 1.5, (2, WIDTH))
    expected = [
        (x + 1.5) * y - 2 / y - x,
        np.where(x > y, np.log(x * x + 1), np.exp(y)),
        np.maximum(x, y) + (x < 0),
        np.sqrt(np.where(x > 0, x, np.nan)),
        np.where(x > 0, 1, 2),
    ]
    found, any_large = formulas(both)
    np.testing.assert_allclose(found, expected, 1e-12, 1e-12)
    assert any_large == (x > 2).any()
