import numpy as np
import pytest
from scipy.special import logsumexp

from bayesconf.kernels.odds import bayes_variables
from bayesconf.kernels.simulation import list_stimuli


@pytest.mark.parametrize("means", [[0.3, 0.7, 1.4, 3.0], [0.0, 1.0, 2.0, 2.5]])
def test_the_log_odds_are_their_formula(means):
    rng, means, often = np.random.default_rng(0), np.array(means), np.array([0.1, 0.2, 0.3, 0.4])
    signals = rng.uniform(-5, 7, (2, 800))
    g = logsumexp(means * (signals[..., None] - means / 2), axis=-1, b=often)
    stimuli = list_stimuli(means, means, np.tile(often / 2, (2, 1)))
    decision, first, second = bayes_variables(signals, stimuli, np.array([2**0.5]), 0.0)
    np.testing.assert_allclose(decision, g[1] - g[0], atol=2e-5)
    assert (second == decision).all() and (first == -decision).all()
