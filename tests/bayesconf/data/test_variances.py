import numpy as np
import pymc as pm
import pytest
from scipy.special import ndtr

import bayesconf as bc
from bayesconf.data.variances import is_unequal
from tests.bayesconf.detecting_people import shifting, study

OWN = {
    "itg": "m_ratio",
    "ig": "m_ratio",
    "gn": "meta_sigma",
    "logn": "meta_sigma",
    "pda": "duration",
}


@pytest.mark.parametrize("people", [1, 10])
def test_equal_variances_are_seldom_taken_for_unequal(people):
    shown = [is_unequal("auto", shifting(people, x, sd=1.0), ["condition"]) for x in range(60)]
    assert sum(shown) <= 6  # More would happen one time in 30, at the test's level of 5%.


def test_unequal_variances_are_found_in_either_direction_and_in_one_condition():
    assert all(is_unequal("auto", shifting(5, 0, sd=x), ["condition"]) for x in (0.7, 1.4))
    opposed = study(6, 0, first={"sd": 1.4}, second={"sd": 1 / 1.4})
    assert is_unequal("auto", opposed, ["condition"]) and not is_unequal(False, opposed, [])
    blanks = shifting(5, 0, sd=1.5).eval("strength = target - 1")
    assert is_unequal("auto", blanks, [])
    with pytest.raises(ValueError, match="'auto', True or False"):
        bc.fit_group(blanks, "paper", unequal_variance="yes")
    with pytest.raises(ValueError, match="or 'uvsd'"):
        bc.fit_group(blanks, "paper", unequal_variance=True)


@pytest.mark.parametrize("observer", OWN)
def test_exact_and_simulated_probabilities_agree_under_unequal_variance(observer):
    given = {OWN[observer]: 0.7, "sd_ratio": 1.5, "strengths": [0, 0.03, 0.1]}
    given["p"] = [[0.3, 0.2, 0.15], [0.1, 0.1, 0.15]]
    exact, simulated = (
        bc.response_probabilities(observer, likelihood=x, **given) for x in ("exact", "simulation")
    )
    np.testing.assert_allclose(exact, simulated, atol=2e-3)
    np.testing.assert_allclose(exact.mean(["target", "strength"]), given["p"], atol=1e-6)


def test_an_m_ratio_of_one_is_the_ideal_observer():
    ideal = bc.response_probabilities("uvsd", sd_ratio=1.5)
    meta = bc.response_probabilities("itg", sd_ratio=1.5, m_ratio=1)
    np.testing.assert_allclose(ideal, meta, atol=1e-6)


@pytest.mark.parametrize("observer", OWN)
def test_the_gradient_holds_under_unequal_variance(observer):
    trials = bc.simulate("uvsd", sd_ratio=1.5, levels=3, strengths=[0, 0.05, 0.1])
    model = bc.build_model(trials, observer, transducer="linear", unequal_variance=True)
    logp, slopes = (x(mode="FAST_COMPILE") for x in (model.compile_logp, model.compile_dlogp))
    point = model.initial_point() | {"sd_ratio_log__": np.array(0.3)}
    for place, name in enumerate(list(point)[:4]):
        up, down = (logp(point | {name: point[name] + x}) for x in (1e-4, -1e-4))
        assert slopes(point)[place] == pytest.approx((up - down) / 2e-4, rel=2e-3, abs=1e-2)


def test_the_distribution_takes_the_ratio_too():
    given = {"target": 2, "d_prime": 1.4, "criterion": 0.3, "thresholds": [[0.4], [0.9]]}
    dist = bc.distributions.Confidence.dist("itg", m_ratio=1.0, sd_ratio=1.5, **given)
    found = np.exp(pm.logp(dist, [-2, -1, 1, 2]).eval(mode="FAST_COMPILE"))
    edges = ndtr((np.array([-np.inf, -0.4, 0.3, 0.9, np.inf]) - 0.7) / 1.5)
    np.testing.assert_allclose(found, np.diff(edges), atol=1e-8)


def test_one_persons_m_ratio_allows_for_it():
    trials = study(1, 0, only={"criterion": 1.3, "sd": 1.5, "trials": 6_000})
    fit = bc.fit_subject(trials, "itg", tolerance=0.1)
    means = fit.parameters.loc["itg"]
    for name, truth in (("m_ratio", 1), ("sd_ratio", 1.5)):
        assert abs(means["mean"][name] - truth) < 3 * np.ptp(means.loc[name]) / 3.29
    scores = next(x for x in bc.plots.zroc(fit)[1].lines if x.get_label() == "data").get_xydata()
    assert np.polyfit(*scores.T, 1)[0] == pytest.approx(1 / 1.5, abs=0.07)


def test_the_classical_measures_allow_for_it():
    trials = shifting(40, 0, sd=1.5)
    means = bc.measures(trials, "condition").groupby("condition").median()
    np.testing.assert_allclose(means["m_ratio"], 1, atol=0.1)
    np.testing.assert_allclose(means["sd_ratio"], 1.5, atol=0.12)
    np.testing.assert_allclose(means["d_a"], 1.4 / np.sqrt((1 + 1.5**2) / 2), atol=0.08)
    plain = bc.measures(trials, "condition", unequal_variance=False)
    assert "d_a" not in plain and plain.groupby("condition")["m_ratio"].median().diff().min() < -0.3
