import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesconf as bc
from bayesconf._shared.diffusion.density import driftless
from bayesconf.kernels.accumulation import FIRST_DELAY, PARAMETERS
from bayesconf.kernels.timed import draw_timed, timed_densities, timed_probabilities
from bayesconf.models.mechanisms import BUILT_IN
from bayesconf.models.timed import DECISION
from tests.bayesconf.timed_people import STRENGTHS, walked
from tests.compiled import from_python

driftless_at = from_python(driftless)


def images(time, share):
    """Navarro and Fuss's small-time series at unit separation, with far more terms than needed."""
    k = share + 2 * np.arange(-30, 31)[:, None]
    return (k * np.exp(-(k**2) / (2 * time))).sum(axis=0) / np.sqrt(2 * np.pi * time**3)


@given(st.floats(0.02, 6), st.floats(0.02, 1.98))
@settings(max_examples=200, derandomize=True, deadline=None)
def test_the_density_and_its_slope_hold_from_any_start(u, distance):
    factor, exponent, slope = driftless_at(u, distance)
    before, here, after = np.log(images((u + np.array([-1e-5, 0, 1e-5])) / 4, distance / 2) / 4)
    assert np.log(factor) + exponent == pytest.approx(here, abs=1e-8)
    assert slope == pytest.approx((after - before) / 2e-5, rel=1e-4, abs=1e-4)


def pooled_shares(case):
    """Integrate the reference's thresholds over time, by the formulas of the manual."""
    x, time, p = case.iloc[0], np.geomspace(1e-3, 60, 3_000), np.zeros((2, 3))
    w, tau, variance = x["visibility"], x["post_decision"], x["drift_sd"] ** 2
    a, q, t = x["boundary"], 1 + variance * time, time + tau
    for row in case[case["rt"] == 1].itertuples():
        share = x["start"] if row.choice == 1 else 1 - x["start"]
        b, u = a * share, row.drift * (1 if row.target == row.choice else -1)
        tilt = np.exp((b * b * variance + 2 * b * u - u * u * time) / (2 * q)) / np.sqrt(q)
        mean = (1 - w) * (b + tau * (u + b * variance) / q) + w * t * row.drift
        seen = t * x["visibility_noise"] ** 2 + (t * x["visibility_sd"]) ** 2
        sd = np.sqrt((1 - w) ** 2 * tau * (1 + tau * variance / q) + w * w * seen)
        ends = stats.norm.cdf(np.outer([row.lower, row.upper], t ** x["time_exponent"]), mean, sd)
        density = images(time / a**2, share) / a**2 * tilt * (ends[1] - ends[0])
        p[row.choice - 1, row.confidence - 1] += np.trapezoid(density, time) / 4
    return p / p.sum()


@pytest.mark.parametrize("observer", ["2dsd", "dynmax", "dynwev", "dynavite"])
def test_densities_match_dynconfir(reference, observer):
    case = pd.read_csv(reference / "timed_densities.csv").query("observer == @observer")
    names = [x for x in (*DECISION, *BUILT_IN[observer].priors) if x in case and x != "drift"]
    own = {"drift": [2.0, 0.4], "strengths": [2.0, 0.4], **case.iloc[0][names]}
    found = bc.response_probabilities(
        observer, p=pooled_shares(case), times=case["rt"].unique(), **own
    )
    wanted = case.set_index(["target", "drift", "choice", "confidence", "rt"])["density"]
    wanted = wanted[wanted > 1e-3]
    assert found.to_series().loc[list(wanted.index)].to_numpy() == pytest.approx(wanted, rel=1e-3)


@pytest.mark.parametrize("observer, agrees", [("dynbayes", True), ("2dsd", False)])
def test_the_ideal_observer_agrees_with_a_random_walk(observer, agrees):
    def log_odds(evidence, time):
        """By Bayes's rule: the distance moved is normal, given the strength and the side."""
        drifts, sd = 2.5 * np.array(STRENGTHS)[:, None], np.sqrt(time + (0.5 * time) ** 2)
        right, wrong = (
            stats.norm.pdf(evidence, x * drifts * time, sd).sum(axis=0) for x in (1, -1)
        )
        return np.log(right / wrong)

    trials = walked(30_000, 0, rate=log_odds)
    p = pd.crosstab(trials["choice"], trials["confidence"], normalize=True)
    times, edges = np.arange(0.001, 12, 0.002), [0, 0.55, 0.7, 0.9, 1.3, np.inf]
    density = bc.response_probabilities(
        observer, p=p, strengths=STRENGTHS, times=times, post_decision=0.5
    )
    expected = density.groupby_bins("rt", edges).sum().to_numpy() * 0.002
    counts = trials.assign(rt=pd.cut(trials["rt"], edges)).value_counts(list(density.dims))
    counts = counts.to_xarray().fillna(0).to_numpy()
    expected *= counts.sum(axis=(2, 3, 4), keepdims=True)
    enough = expected > 5
    distance = ((counts - expected)[enough] ** 2 / expected[enough]).sum()
    assert (stats.chi2.sf(distance, enough.sum() - 8) > 0.001) == agrees


def random_observer(seed, deadline, delays=True):
    rng = np.random.default_rng(seed)
    priors = DECISION | dict(BUILT_IN["dynavite"].priors)
    values = {name: rng.choice(prior.draws) for name, prior in priors.items()} | {"ideal": 0}
    if seed % 2:
        values |= {"ideal": 1, "visibility": 0, "time_exponent": 0}
    drifts, shares = values["drift"] * np.array([0, 0.3, 1]), rng.dirichlet([2, 2, 2], 2)
    end = values["non_decision"] + deadline * values["boundary"] ** 2
    parameters = np.array([values[name] for name in PARAMETERS])
    parameters[FIRST_DELAY:] *= delays * 0.1 * values["boundary"] ** 2
    return drifts, np.full((2, 3), 1 / 6), shares, parameters, np.array([end / 4, end, 2 * end])


@given(st.integers(0, 10**6), st.floats(0.15, 3))
@settings(max_examples=25, derandomize=True, deadline=None)
def test_densities_integrate_to_the_probabilities_under_any_deadline(seed, deadline):
    observer, count = random_observer(seed, deadline), 8_000
    step, times = observer[-1][2] / count, observer[-1][2] * (np.arange(count) + 0.5) / count
    (table,), _ = timed_probabilities(*observer, np.array([np.inf]))
    assert table.sum(axis=1) == pytest.approx(1)
    for category, response in enumerate([-1, -2, -3, 1, 2, 3]):
        trials = np.full((count + 1, 1), 4), np.ones((count + 1, 1)), np.full(count + 1, response)
        found = timed_densities(*observer, *trials, np.r_[0, times])
        assert found[0] == pytest.approx(table[4, category])  # A trial without a time.
        assert found[1:].sum() * step == pytest.approx(table[4, category], abs=1e-3)


@given(st.integers(0, 10**6))
@settings(max_examples=50, derandomize=True, deadline=None)
def test_thresholds_give_the_ratings_their_shares(seed):
    observer = random_observer(seed, 100)
    (table,), p = timed_probabilities(*observer, np.array([np.inf]))
    assert table.mean(axis=0) == pytest.approx(p, abs=3e-3)


@pytest.mark.parametrize("seed", [0, 1])
def test_draws_follow_the_probabilities(seed):
    observer, count = random_observer(seed, 0.4), 40_000
    trials = np.full((count, 1), 1), np.ones((count, 1))
    response, time = draw_timed(*observer, *trials, np.random.default_rng(seed))
    edges = observer[-1][1] * np.array([0.1, 0.5, 0.7, 0.9, 1, 2])
    below = timed_probabilities(*observer, edges)[0][:, 1]
    drawn = [[np.mean((response == x) & (time <= y)) for x in (-1, -2, -3, 1, 2, 3)] for y in edges]
    assert (np.abs(drawn - below) <= 4 * np.sqrt(below / count) + 1e-9).all()
