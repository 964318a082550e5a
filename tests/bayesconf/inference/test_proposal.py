import numpy as np
from scipy import stats

from bayesconf.inference.proposal import Proposal


def test_the_proposal_has_the_density_that_it_draws_from():
    rng = np.random.default_rng(0)
    skewed = np.log(rng.exponential(size=(4000, 2))) @ [[1, 0.5], [0, 1]]
    points, log_density = Proposal.fit(skewed, np.ones(4000)).draw(100_000, rng)
    weights = np.exp(stats.norm.logpdf(points, -0.5, 0.5).sum(axis=1) - log_density)
    assert abs(weights.mean() - 1) < 4 * stats.sem(weights)
