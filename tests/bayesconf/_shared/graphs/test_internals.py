import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.logprob.utils import CheckParameterValue
from pytensor.gradient import disconnected_grad
from pytensor.graph.traversal import toposort

from bayesconf._shared.graphs.internals import (
    family_of,
    frozen,
    is_built_on,
    is_normalised,
    parameters_of,
    simplified,
    transform_name,
    unconstrained,
    with_parameters,
)
from bayesconf._shared.graphs.program import Program

X = pt.dscalar("x")


def test_a_value_is_unconstrained_within_its_own_variables_bounds():
    with pm.Model() as model:
        variables = pm.Uniform("between", 1, 5), pm.HalfNormal("positive"), pm.Normal("free")
    program = Program([X], [unconstrained(model, rv, X) for rv in variables])
    np.testing.assert_allclose(program(4.0), [np.log(3), np.log(4), 4])


def test_a_simplified_graph_is_stable_has_no_checks_and_keeps_its_gradient():
    graph = pt.log(pt.sigmoid(X)) + pm.logp(pm.Normal.dist(0, pt.abs(disconnected_grad(X))), 0)
    stable = simplified(graph)
    value, slope = Program([X], [stable, pt.grad(stable, X)])(-1000.0)
    assert value == pytest.approx(-1000 - np.log(1000 * np.sqrt(2 * np.pi)))
    assert slope == 1
    checks = [
        any(isinstance(x.op, CheckParameterValue) for x in toposort([g])) for g in (graph, stable)
    ]
    assert checks == [True, False]


def test_only_a_distribution_has_a_family():
    assert isinstance(family_of(pm.Beta.dist(1, 2)), pm.Beta)
    assert [family_of(x) for x in (1.0, X, 2 * pm.Normal.dist())] == [None] * 3


def test_a_distributions_parameters_are_read_and_replaced():
    assert Program([], parameters_of(pm.Gamma.dist(2, 4)))() == (2, 0.25)
    moved = with_parameters(pm.Normal.dist(0, 1, size=3), [X, 2.0])
    (logp,) = Program([X], [pm.logp(moved, np.full(3, 5.0))])(5.0)
    np.testing.assert_allclose(logp, np.full(3, -np.log(2 * np.sqrt(2 * np.pi))))


def test_a_priors_transform_parts_and_normalisation_are_read():
    with pm.Model() as model:
        flat = pm.Flat("flat")
        child = pm.LogNormal("child", flat)
        mixed = pm.Mixture("mixed", [0.5, 0.5], [pm.Normal.dist(), pm.Flat.dist()])
        cut = pm.Normal("cut", 1, transform=pm.distributions.transforms.log)
    assert [transform_name(model, x) for x in (flat, child)] == ["", "log"]
    assert [is_built_on(model, x, "Flat") for x in (flat, child, mixed)] == [True, False, True]
    assert [is_normalised(model, x) for x in (child, cut)] == [True, False]


def test_a_frozen_graph_holds_its_data_and_is_impossible_at_invalid_parameters():
    with pm.Model():
        program = Program([X], frozen([pm.logp(pm.Exponential.dist(scale=X), pm.Data("y", 2.0))]))
    assert [program(x)[0] for x in (1.0, -1.0)] == [-2, -np.inf]
