import pandas as pd
import pytest

from tests.bayesconf.joint import against_nuts
from tests.benchmarks.population_studies import simulated_study


@pytest.mark.delivery
def test_it_agrees_with_nuts_on_the_joint_model():
    trials, _ = simulated_study(0, people=4, trials=300, effect=-0.3, shifted=True, levels=2)
    # PyMC's chains differ once its functions come from its cache, so one seed fixes nothing.
    runs = pd.concat(against_nuts(trials, draws=400, chains=2, seed=x)[0] for x in range(4))
    # Each is a difference in units of one run's Monte Carlo error. Their mean has an SD near 0.7.
    means = runs[["z_mean", "z_sd"]].groupby(level=0).mean()
    assert len(means) == 23 and means.abs().max(axis=None) < 3
    assert (runs["in_sds"] ** 2).mean() ** 0.5 < 0.15
