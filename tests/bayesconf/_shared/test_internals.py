import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.logprob.utils import CheckParameterValue
from pytensor.gradient import disconnected_grad
from pytensor.graph.traversal import toposort

from bayesconf._shared.internals import simplified, unconstrained
from bayesconf._shared.program import Program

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
