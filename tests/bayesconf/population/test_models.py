import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesconf as bc
from bayesconf._shared.graphs.program import Program
from bayesconf.data.formulas import evaluate_formula
from bayesconf.data.links import Link
from bayesconf.models.mechanisms import BUILT_IN
from bayesconf.models.population import Population, population_model
from bayesconf.models.untimed import UntimedStructure
from bayesconf.models.working import pooled_links


def prior_moments(formula, conditions=3, count=4_000):
    """Return draws of the mean and the covariance, for a named parameter and another."""
    rows = {"subject": np.repeat(range(6), conditions), "dose": [*range(conditions)] * 6}
    cells = pd.DataFrame(rows).eval("age = 20 + subject ** 2")
    links = {"named": Link(0, np.inf, -0.2, 0.5), "other": Link(0, np.inf, 1.0, 2.0)}
    terms = {"named": evaluate_formula(formula, cells, ["dose"])}
    data = (
        np.tile([-0.2, 1.0], (len(cells), 1)),
        np.zeros((len(cells), 1)),
        np.zeros((len(cells), 1, 2, 3)),
    )
    labels = [*map(str, range(conditions))]
    population = Population(links, terms, *map(np.array, rows.values()), labels, *data)
    model, moments = population_model(population)
    wanted = model.replace_rvs_by_values(moments)
    program, rng = Program(model.value_vars, wanted), np.random.default_rng(0)
    draws = [
        program(*(rng.normal(size=x.type.shape) for x in model.value_vars)) for _ in range(count)
    ]
    mean, shared, residual = map(np.array, zip(*draws, strict=True))
    loadings = population.loadings * (population.served == np.c_[:2])[:, None]
    own = residual[..., None, None] * np.eye(conditions)
    return mean, loadings @ shared[:, None] @ loadings.mT + own


def test_the_priors_are_those_that_the_manual_states():
    mean, covariance = prior_moments("C(dose)", conditions=2)
    error = 4 / (2 * len(mean)) ** 0.5  # Four standard errors of an SD.
    assert mean.mean(axis=(0, 1)) == pytest.approx([-0.2, 1.0], abs=0.13)
    assert mean.mean(axis=1).std(axis=0) == pytest.approx([0.5, 2.0], rel=error)
    assert (mean[:, 1] - mean[:, 0]).std(axis=0) == pytest.approx([0.5**0.5, 8**0.5], rel=error)
    sds = np.sqrt(covariance.mean(axis=(2, 3)))  # Of each person's mean over the conditions.
    assert np.mean(sds < np.sinh(1) * np.array([0.125, 0.5])) == pytest.approx(0.683, abs=error)
    assert np.mean(covariance[:, 0, 0, 1] > 0) == pytest.approx(0.5, abs=error)


@pytest.mark.parametrize("conditions", [3, 11])
def test_every_parameter_has_every_mean_and_slope(conditions):
    mean, covariance = prior_moments("age", conditions, count=400)
    assert np.linalg.matrix_rank(mean.transpose(2, 0, 1)).tolist() == [conditions + 1] * 2
    assert np.median(np.linalg.eigvalsh(covariance)[..., 0], axis=0).min() > 1e-4
    assert 0.35 < np.mean(covariance[:, 0, 0, 1] > 0) < 0.65


def test_an_effect_holds_equal_the_conditions_that_its_formula_leaves_out():
    """Patients mostly did the task in which everyone does better."""
    cells = pd.DataFrame({"subject": [1, 1, 2, 3, 4, 4, 5, 6], "task": [0, 1, 0, 0, 0, 1, 1, 1]})
    cells["patient"] = (cells["subject"] > 3).astype(int)
    terms = evaluate_formula("patient", cells, ["task"])
    means = cells.eval("2 * task - 0.3 * patient")
    assert terms.weights(np.eye(2)[cells["task"]]) @ means == pytest.approx([1, -0.3])


def test_links_follow_each_parameter_s_range():
    priors = {
        "leak": pm.Uniform.dist(-1, 2),
        "gain": pm.HalfNormal.dist(),
        "tilt": pm.Normal.dist(3),
    }
    own = bc.Observer("own", lambda chosen, other, leak, gain, tilt: chosen, priors=priors)
    links = pooled_links(UntimedStructure(own.mechanism, "power", False, True))
    assert [(x.name, x.low, x.high) for x in map(links.get, priors)] == [
        ("logit", -1, 2),
        ("log", 0, np.inf),
        ("identity", -np.inf, np.inf),
    ]
    m_ratio = pooled_links(UntimedStructure(BUILT_IN["itg"], "free", False, False))["m_ratio"]
    assert (m_ratio.centre, m_ratio.width) == pytest.approx((-0.2, 0.5), abs=0.03)
