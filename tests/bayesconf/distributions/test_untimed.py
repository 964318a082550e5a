import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.optimize import brentq

import bayesconf as bc
from bayesconf._shared.graphs.program import INTERPRETED, Program
from bayesconf.catalogue import SETS
from bayesconf.distributions import Confidence
from tests.bayesconf.distributions.people import (
    RESPONSES,
    logp,
    p_value,
    programs,
    random_trials,
    repeated,
)
from tests.bayesconf.models.test_simulation import CASES

TRIAL = {"target": 2, "d_prime": 1.5, "criterion": 0.2, "thresholds": [[0.3, 1.0], [0.6, 1.4]]}


def at_pooled_shares(observer, rows, **arguments):
    """Return the probability of each row of a reference, at the thresholds that they pool to."""
    response = ((2 * rows["choice"] - 3) * rows["confidence"]).to_numpy()
    levels, criterion, thresholds = response.max(), pt.dscalar(), pt.dmatrix()
    arguments |= {"target": rows["target"], "criterion": criterion, "thresholds": thresholds}
    found = pt.exp(pm.logp(Confidence.dist(observer, **arguments), response))
    program = Program([criterion, thresholds], [found])

    def solve(among, criterion=None):
        def excess(x):
            (found,) = program(x if criterion is None else criterion, np.full((2, levels - 1), x))
            return (found - rows["probability"].to_numpy())[among].sum()

        return brentq(excess, -60, 60, xtol=1e-9)

    c = solve(response > 0)
    return program(c, [[solve(x * response > k, c) for k in range(1, levels)] for x in (-1, 1)])[0]


@pytest.mark.parametrize("observer", [*SETS["paper"], "own max"])
@pytest.mark.parametrize("case", CASES)
def test_the_papers_observers_match_the_reference(reference, own_max, case, observer):
    observer, name, error = (
        (own_max, "max", 1e-3) if observer == "own max" else (observer, observer, 1e-5)
    )
    rows = pd.read_csv(reference / "response_probabilities.csv")
    rows = rows[(rows["case"] == case) & (rows["observer"] == name)]
    d_prime = 2 * rows["strength"] / CASES[case]["sigma"]
    own = {"expected": d_prime.unique()} if name == "bayes" else {}
    found = at_pooled_shares(observer, rows, d_prime=d_prime, lapse=CASES[case]["lapse"], **own)
    assert found == pytest.approx(rows["probability"].to_numpy(), abs=error)


@pytest.mark.parametrize("observer", ["gn", "wev", "pda", "ig", "itg", "logn"])
@pytest.mark.parametrize("case", "ABC")
def test_one_signal_observers_match_the_reference(reference, case, observer):
    rows = pd.read_csv(reference / "one_signal_probabilities.csv")
    rows = rows[(rows["case"] == case) & (rows["observer"] == observer)]
    own = rows.loc[:, "meta_sigma":"m_ratio"].iloc[0].dropna().to_dict()
    found = at_pooled_shares(observer, rows, d_prime=rows["strength"], **own)
    assert found == pytest.approx(rows["probability"].to_numpy(), abs=1e-5)


def told(observer, one, rng, count):
    """Draw one trial's response many times, by the story that the manual tells of the observer."""
    d, c, own = one["d_prime"], one["criterion"], one.get
    mean, z, noise = (one["target"] - 1.5) * d, *rng.normal(size=(2, count))
    x = mean + noise * (own("sd_ratio", 1) if one["target"] == 2 else 1)
    total = abs(d) / 2 + z  # The two signals are (total ± x) / 2.
    if observer == "bayes":
        e, f = one["expected"][:, None], one["frequencies"][:, None]
        second, first = ((f * np.exp(e * (total + y) / 2 - e**2 / 4)).sum(axis=0) for y in (x, -x))
        x = np.log(second / first)
    side, m, s, w = np.sign(x - c), own("m_ratio"), own("meta_sigma"), own("visibility")
    y = {
        "max": lambda: (total + side * x) / 2,
        "weighted": lambda: (total + side * x) / 2 - own("w") * (total - side * x) / 2,
        "gn": lambda: side * x + s * z,
        "wev": lambda: (1 - w) * side * x + w * abs(d) + s * z,
        "pda": lambda: side * (x + own("duration") * mean) + own("duration") ** 0.5 * z,
        "ig": lambda: side * m * mean + z,
        "itg": lambda: (
            side * m * mean
            + stats.norm.isf(stats.norm.sf(z) * stats.norm.sf(side * m * (c - mean)))
        ),
        "logn": lambda: side * (c + (x - c) / np.exp(s * z - s**2 / 2)),
    }.get(observer, lambda: side * x)()
    response = side * (1 + (y[:, None] > one["thresholds"][1 * (side > 0)]).sum(axis=1))
    return np.where(rng.random(count) < one["lapse"], rng.choice(RESPONSES, count), response)


@pytest.mark.parametrize("d_prime, target, criterion", [(1.5, 2, 0.9), (-1.0, 1, -0.3)])
@pytest.mark.parametrize("observer", SETS["all"])
def test_thresholds_are_on_the_variable_that_the_manual_says(observer, d_prime, target, criterion):
    """The first criterion lies beyond one of its choice's thresholds."""
    rng = np.random.default_rng(0)
    trial = {"d_prime": [d_prime], "target": [target], "criterion": [criterion]}
    given = random_trials(observer, rng, 1) | trial
    drawn = told(observer, {x: y[0] for x, y in given.items()}, rng, 200_000)
    expected = np.exp(programs(observer)[0](RESPONSES, repeated(given, 6)))
    assert p_value(np.array([np.sum(drawn == x) for x in RESPONSES]), expected) > 0.001


@pytest.mark.parametrize("observer", ["itg", "bayes", "wev"])
def test_draws_follow_each_trials_probabilities(observer):
    given = random_trials(observer, np.random.default_rng(1), 3)
    drawn = pm.draw(
        Confidence.dist(observer, **given, size=(5_000, 3)), mode=INTERPRETED, random_seed=0
    )
    counts = np.array([(drawn == x).sum(axis=0) for x in RESPONSES]).T
    expected = np.exp(programs(observer)[0](np.tile(RESPONSES, 3), repeated(given, 6))).reshape(
        3, 6
    )
    assert min(map(p_value, counts, expected)) > 0.001 > p_value(counts[0], expected[1])


def test_a_blank_trial_has_no_target_to_widen_its_evidence():
    blank = TRIAL | {"d_prime": 0}
    found = logp(Confidence.dist("uvsd", **blank, sd_ratio=2), RESPONSES)
    assert found == pytest.approx(logp(Confidence.dist("difference", **blank), RESPONSES))


def test_a_rating_that_the_criterion_has_passed_is_only_a_lapse():
    passed = TRIAL | {"criterion": 0.7}
    assert logp(Confidence.dist("difference", **passed), 1) == -np.inf
    assert logp(Confidence.dist("difference", **passed, lapse=0.06), 1) == pytest.approx(
        np.log(0.01)
    )


def test_your_own_observer_has_its_parameters_noises_and_unit():
    noisy = bc.Observer(
        "noisy",
        lambda chosen, other, sigma, blur, z: (chosen - other) / sigma + blur * z,
        priors={"blur": pm.HalfNormal.dist(1.0)},
        noises="z",
    )
    blur = np.array([[0.3], [1.2]])
    own = Confidence.dist(noisy, **TRIAL | {"criterion": 0.6}, sigma=3, blur=blur)
    expected = np.exp(logp(Confidence.dist("gn", **TRIAL, meta_sigma=blur), RESPONSES))
    assert np.exp(logp(own, RESPONSES)) == pytest.approx(expected, abs=2e-3)
    assert np.isin(pm.draw(own, 5, mode=INTERPRETED, random_seed=0), RESPONSES).all()


def test_parameters_broadcast():
    shared = np.reshape([0.5, 1, 0.7, 2], (2, 1, 1, 2))
    dist = Confidence.dist("max", target=[1, 2, 2], d_prime=1, thresholds=shared)
    assert pm.draw(dist, mode=INTERPRETED).shape == (2, 3)
    single = Confidence.dist("max", target=1, d_prime=1, thresholds=[[0.7, 2], [0.7, 2]])
    assert pm.draw(single, mode=INTERPRETED).shape == ()
    assert logp(dist, -2)[1, 0] == pytest.approx(logp(single, -2))


def test_a_list_may_hold_variables():
    lowest = pt.dscalar()
    dist = Confidence.dist("max", **TRIAL | {"thresholds": [[0.3, 1.0], [lowest, 1.4]]})
    (found,) = Program([lowest], [pm.logp(dist, RESPONSES)])(0.6)
    assert found == pytest.approx(logp(Confidence.dist("max", **TRIAL), RESPONSES))


def test_one_level_is_a_choice_alone():
    dist = Confidence.dist("gn", **TRIAL | {"thresholds": np.empty((2, 0))}, meta_sigma=1)
    assert logp(dist, 1) == pytest.approx(stats.norm.logcdf(0.75 - 0.2))


@pytest.mark.parametrize(
    "observer, change, message",
    [
        ("sdt", {}, "no observer 'sdt'"),
        ("2dsd", {}, "no observer '2dsd'"),
        ("itg", {}, "needs m_ratio"),
        ("bayes", {}, "needs expected"),
        ("bayes", {"expected": 1.5}, "last axis of strengths"),
        ("bayes", {"expected": [0, 0]}, "not all 0"),
        ("bayes", {"expected": [1, 2], "frequencies": [1, 2, 3]}, "each of the 2"),
        ("max", {"m_ratio": 1}, "does not take m_ratio"),
        ("itg", {"m_ratio": -1}, "m_ratio must be"),
        ("max", {"d_prime": [1, np.nan]}, "d_prime must be finite"),
        ("max", {"lapse": 1.5}, "lapse must be"),
        ("max", {"target": [0, 1]}, "target must be 1 or 2, but has 0"),
        ("max", {"thresholds": [0.5, 1]}, "shape"),
        ("max", {"thresholds": np.ones((3, 2))}, "shape"),
        ("max", {"thresholds": [[-0.5, -1], [0.5, 1]]}, "ascending"),
        *(
            ("max", {"observed": [1, x]}, f"signed confidence.* has {x}")
            for x in (0, -4, 1.5, np.nan)
        ),
    ],
)
def test_bad_numbers_are_refused(observer, change, message):
    with pm.Model(), pytest.raises((TypeError, ValueError), match=message):
        Confidence("response", observer, **TRIAL | change)


@pytest.mark.parametrize(
    "name, value",
    [("target", 0), ("m_ratio", -1.0), ("d_prime", np.nan), ("thresholds", [[1, 0.5], [1, 2]])],
)
def test_a_bad_variable_has_no_density_and_no_draws(name, value):
    dist = Confidence.dist("itg", **TRIAL | {"m_ratio": 1, name: pt.as_tensor(np.array(value))})
    assert logp(dist, 2) == -np.inf
    with pytest.raises(ValueError, match="invalid parameters"):
        pm.draw(dist, mode=INTERPRETED)


def test_a_response_off_the_scale_has_no_density():
    assert (logp(Confidence.dist("max", **TRIAL, lapse=0.1), [0, 4, -4]) == -np.inf).all()
