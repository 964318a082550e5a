import numpy as np
import pymc as pm
import pytest

import bayesconf as bc


def test_max_as_a_users_observer_has_the_built_in_evidence(own_max):
    trials = bc.simulate("max", trials=200, levels=3)
    fit = bc.fit_subject(trials, ["max", own_max], transducer="linear")
    assert abs(fit.evidence["log_evidence"].diff().iloc[1]) < 0.3
    assert fit.diagnostics["likelihood"].tolist() == ["exact", "simulation"]
    assert fit.diagnostics["reliable"].all()
    assert bc.plots.regions(fit).shape == (2,)


def test_a_users_parameter_is_recovered_and_sees_the_choice():
    # Written in terms of the first and second signals, by way of the choice.
    def confidence(chosen, other, choice, weight):
        first, second = (chosen, other) if choice == 1 else (other, chosen)
        return first - weight * second if choice == 1 else second - weight * first

    own = bc.Observer("own", confidence, priors={"weight": pm.Uniform.dist(-1, 2)})
    trials = bc.simulate("weighted", trials=1200, levels=3, w=0.3)
    draws = bc.fit_subject(trials, own, transducer="linear").idata["own"].posterior["weight"]
    assert abs(draws.mean() - 0.3) < 3 * draws.std() < 0.8


def test_the_fingerprint_follows_closures_and_priors():
    def fingerprint(scale, spread):
        priors = {"k": pm.HalfNormal.dist(spread)}
        return bc.Observer(
            "own", lambda a, b, k: a - scale * k * b, priors=priors
        ).mechanism.fingerprint

    same, again, rescaled, wider = (fingerprint(*x) for x in [(1, 1), (1, 1), (2, 1), (1, 2)])
    assert same == again and len({same, rescaled, wider}) == 3


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"name": "max"}, "cannot be called"),
        ({"confidence": lambda a, b, gain: a}, "gain"),
        ({"confidence": lambda other, chosen: chosen}, "Swap the two"),
        ({"confidence": lambda a, b: np.log(a)}, "gives NaN"),
        ({"confidence": lambda a, b: pm.math.abs(a)}, "cannot compile"),
        ({"priors": {"sigma": pm.Normal.dist()}}, "already uses"),
        ({"priors": {"k": pm.Poisson.dist(1)}}, "continuous scalar"),
    ],
)
def test_a_bad_observer_is_refused_when_defined(arguments, message):
    with pytest.raises(ValueError, match=message):
        bc.Observer(**{"name": "own", "confidence": lambda a, b: a} | arguments)
