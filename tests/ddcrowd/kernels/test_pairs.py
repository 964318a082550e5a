import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from ddcrowd.kernels.pairs import outcome_logp, outcome_table


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-12, 12), st.floats(0.01, 0.99))
def test_a_tie_is_half_a_win_and_the_slopes_are_right(odds, ties):
    chances = outcome_table(np.array([odds]), np.array([ties]))[0][:, 0]
    assert chances.sum() == pytest.approx(1) and chances @ [0, 0.5, 1] == pytest.approx(expit(odds))

    def at(by_odds=0.0, by_ties=0.0):
        return outcome_logp(np.arange(3), np.full(3, odds + by_odds), np.full(3, ties + by_ties))

    assert at()[1] == pytest.approx((at(1e-5)[0] - at(-1e-5)[0]) / 2e-5, abs=1e-6)
    assert at()[2] == pytest.approx((at(0, 1e-6)[0] - at(0, -1e-6)[0]) / 2e-6, rel=1e-4, abs=1e-6)


def test_without_ties_the_information_is_bradley_and_terrys():
    odds = np.linspace(-5, 5, 11)
    np.testing.assert_allclose(outcome_table(odds, 0 * odds)[1], expit(odds) * expit(-odds))
