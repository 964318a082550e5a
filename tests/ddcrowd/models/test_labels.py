import numpy as np
import pymc as pm
import pytest
from scipy.special import expit, logsumexp

import ddcrowd as dd
from bayesconf._shared.density import INTERPRETED
from ddcrowd.models.labels import LOG_MASS, NODES


@pytest.fixture(scope="module")
def tiny():
    return dd.simulate(6, 3, random_seed=0).labels


def test_the_potential_is_the_product_over_workers_summed_over_classes(tiny):
    model = dd.build_model(tiny)
    skill, lean = np.array([0.5, 1.0, 2.0]), np.array([0.3, -0.2, 0.0])
    point = {"skill": skill, "lean": lean, "prevalence": 0.4, "difficulty_sd": 0.6}
    value = model["votes"].eval({model[name]: x for name, x in point.items()}, mode=INTERPRETED)

    said = tiny.pivot(index="task", columns="worker", values="label").to_numpy()[..., None]
    by_class = []
    for sign in (-1, 1):
        says_one = expit(sign * skill[:, None] * np.exp(0.6 * NODES) + lean[:, None])
        each = np.log(np.where(said, says_one, 1 - says_one)).sum(axis=1)
        by_class.append(np.log(expit(sign * 0.4)) + logsumexp(each + LOG_MASS, axis=1))
    assert value == pytest.approx(np.logaddexp(*by_class).sum())


@pytest.mark.parametrize("stage", ["labels", "diffusion"])
def test_pymcs_own_gradient_matches_finite_differences(tiny, stage):
    model = dd.build_model(tiny, stage=stage)
    assert type(model) is pm.Model
    rng = np.random.default_rng(0)
    point = {
        model.rvs_to_values[rv].name: rng.normal(0, 0.3, np.shape(model.rvs_to_initial_values[rv]))
        for rv in model.free_RVs
    }
    direction = {name: rng.normal(size=x.shape) for name, x in point.items()}
    logp, dlogp = model.compile_logp(mode=INTERPRETED), model.compile_dlogp(mode=INTERPRETED)
    ends = [logp({n: x + step * direction[n] for n, x in point.items()}) for step in (1e-6, -1e-6)]
    flat = np.concatenate([direction[value.name].ravel() for value in model.value_vars])
    assert dlogp(point) @ flat == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-5)
