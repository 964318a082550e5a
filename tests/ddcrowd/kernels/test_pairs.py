import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from ddcrowd.kernels.pairs import outcome_logp, outcome_table


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-12, 12), st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_a_tie_is_half_a_win_and_the_slopes_are_right(odds, ties, peak):
    point = np.array([odds, ties, peak])
    chances = outcome_table(*point[:, None])[0][:, 0]
    assert chances.sum() == pytest.approx(1) and chances @ [0, 0.5, 1] == pytest.approx(expit(odds))

    def at(values):
        return outcome_logp(np.arange(3), *np.repeat(values[:, None], 3, axis=1))

    for slope, step in zip(at(point)[1:], 1e-6 * np.eye(3), strict=True):
        difference = (at(point + step)[0] - at(point - step)[0]) / 2e-6
        assert slope == pytest.approx(difference, rel=1e-4, abs=1e-6)


def test_without_ties_the_information_is_bradley_and_terrys():
    odds = np.linspace(-5, 5, 11)
    information = outcome_table(odds, 0 * odds, 0 * odds)[1]
    np.testing.assert_allclose(information, expit(odds) * expit(-odds))
