import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesconf.kernels.quantiles import cut

SHAPES = {
    "smooth": lambda x: x,
    "tied": np.round,
    "constant": np.zeros_like,
    "heavy-tailed": lambda x: np.exp(20 * x),
    "infinite": lambda x: np.where(abs(x) > 1, np.inf * x, x),
}


def by_sorting(values, masses, wanted):
    """Return the part of each point that counts as above the threshold."""
    _, kind = np.unique(-values, return_inverse=True)
    at = np.bincount(kind, masses)
    return np.clip((wanted - (np.cumsum(at) - at)) / at, 0, 1)[kind]


@settings(max_examples=100)
@given(seed=st.integers(0, 1000), shape=st.sampled_from(list(SHAPES)))
def test_the_shares_are_those_that_sorting_gives(seed, shape):
    rng = np.random.default_rng(seed)
    sizes = np.r_[rng.integers(1, 3000, 2), 0, 5]
    condition = np.repeat(np.arange(4), sizes)
    values = SHAPES[shape](rng.normal(condition / 2))
    shares, weights = rng.random(len(values)) / sizes[condition], rng.dirichlet(np.ones(4))
    masses = shares * weights[condition]
    wanted = masses.sum() * np.r_[1.001, 1, rng.random(4), 0]
    above, thresholds, parts = cut(values, shares, np.cumsum(sizes), weights, wanted)
    for place, mass in enumerate(wanted):
        counted = by_sorting(values, masses, mass)
        np.testing.assert_allclose(
            above[:, place], np.bincount(condition, counted * shares), 0, 1e-9
        )
        stated = (values > thresholds[place]) + parts[place] * (values == thresholds[place])
        assert abs(masses @ (stated - counted)) < 1e-9
