import numpy as np
from scipy import integrate, optimize, stats
from scipy.special import logsumexp

from bayesconf.kernels.bayes import bayes_tails

MEANS, WEIGHTS = np.array([0.5, 2.0]), np.array([[0.1, 0.3], [0.4, 0.2]])


def g(x):
    return logsumexp(MEANS * (x - MEANS / 2), b=WEIGHTS.sum(axis=0))


def tails_above(theta):
    """Return P(log odds for choice 2 > θ) by target and level, for θ of either sign."""
    u = np.linspace(-8, 10, 91)
    b = np.array([optimize.brentq(lambda x, y: g(x) - y, -60, 60, (g(one) + theta,)) for one in u])
    m = MEANS[:, None]
    wrong, right = (
        stats.norm.pdf(u - m) * stats.norm.sf(b),
        stats.norm.pdf(u) * stats.norm.sf(b - m),
    )
    return integrate.trapezoid([wrong, right], u)


def test_the_tails_are_their_integrals():
    expected = np.stack([tails_above(theta) for theta in (-0.6, 0.3, 2.5)], axis=-1)
    pooled = np.tensordot(WEIGHTS, expected)
    masses = np.array([(1 - pooled[0]) * np.array([1, 0.5, 0.2]), pooled])
    tails, _ = bayes_tails(MEANS, WEIGHTS, masses, np.ones(1))
    np.testing.assert_allclose(tails[:, :, 1], expected, atol=1e-6)
    np.testing.assert_allclose(tails[:, :, 0, 0], 1 - expected[..., 0], atol=1e-6)
