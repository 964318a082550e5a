import numpy as np
import pandas as pd
import pymc as pm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

import bayesconf as bc
from bayesconf.catalogue import SETS
from bayesconf.models.mechanisms import BUILT_IN

BIASED = np.array([[16, 8, 5, 3, 2, 1], [20, 15, 12, 9, 6, 3]]) / 100
CASES = {
    "figure8": {"sigma": 0.07, "lapse": 0.0, "p": np.full((2, 6), 1 / 12)},
    "biased": {"sigma": 0.11, "lapse": 0.02, "p": BIASED},
}
OBSERVERS = ["difference", "max", "bayes"]


@pytest.mark.parametrize("likelihood, error", [("exact", 1e-5), ("simulation", 1e-3)])
@pytest.mark.parametrize("observer", OBSERVERS)
@pytest.mark.parametrize("case", CASES)
def test_probabilities_match_the_reference(reference, case, observer, likelihood, error):
    table = pd.read_csv(reference / "response_probabilities.csv")
    table = table[(table["case"] == case) & (table["observer"] == observer)]
    expected = table.set_index(["target", "strength", "choice", "confidence"])["probability"]
    ours = bc.response_probabilities(observer, **CASES[case], likelihood=likelihood).to_series()
    assert len(expected) == 96
    assert (ours - expected).abs().max(skipna=False) < error


@pytest.mark.parametrize("likelihood, error", [("exact", 1e-5), ("simulation", 2e-3)])
@pytest.mark.parametrize("observer", ["gn", "wev", "pda", "ig", "itg", "logn"])
def test_one_signal_observers_match_the_reference(reference, observer, likelihood, error):
    table = pd.read_csv(reference / "one_signal_probabilities.csv")
    for case in "ABC":
        rows = table[(table["case"] == case) & (table["observer"] == observer)]
        own = rows.loc[:, "meta_sigma":"m_ratio"].iloc[0].dropna().to_dict()
        expected = rows.set_index(["target", "strength", "choice", "confidence"])["probability"]
        p = expected.groupby(["choice", "confidence"]).mean().unstack()
        ours = bc.response_probabilities(
            observer, 2, 0, p, rows["strength"].unique(), likelihood=likelihood, **own
        )
        assert (ours.to_series() - expected).abs().max(skipna=False) < error


@pytest.mark.parametrize("likelihood, error", [("exact", 1e-6), ("simulation", 1e-3)])
def test_unequal_variance_is_its_closed_form(likelihood, error):
    edges = np.array([-np.inf, -1.1, -0.2, 0.3, 0.9, 2.0, np.inf])
    # A blank trial has no target, so neither kind of it gets the wider spread.
    means, spreads = np.array([[0, -0.8], [0, 0.8]]), np.array([[1, 1], [1, 1.4]])
    cells = np.diff(stats.norm.cdf(edges, means[..., None], spreads[..., None]))
    expected = np.stack([cells[..., 2::-1], cells[..., 3:]], axis=2)
    ours = bc.response_probabilities(
        "uvsd", 1, 0, expected.mean(axis=(0, 1)), [0, 0.8], sd_ratio=1.4, likelihood=likelihood
    )
    assert abs(ours - expected).max() < error


@pytest.mark.parametrize(
    "observer, values",
    [
        ("gn", {"meta_sigma": 0}),
        ("wev", {"meta_sigma": 0, "visibility": 0}),
        ("pda", {"duration": 0}),
        ("itg", {"m_ratio": 1}),
        ("logn", {"meta_sigma": 0}),
        ("uvsd", {"sd_ratio": 1}),
    ],
)
def test_the_one_signal_observers_hold_difference(observer, values):
    ours = bc.response_probabilities(observer, **CASES["biased"], **values)
    assert abs(ours - bc.response_probabilities("difference", **CASES["biased"])).max() < 1e-5


def test_max_is_a_case_of_wev():
    wev = bc.response_probabilities("wev", **CASES["biased"], visibility=1 / 3, meta_sigma=2 / 3)
    assert abs(wev - bc.response_probabilities("max", **CASES["biased"])).max() < 1e-9


def test_only_max_has_bimodal_errors():
    errors = {
        name: bc.response_probabilities(name).sel(target=2, strength=0.07, choice=1).to_numpy()
        for name in OBSERVERS
    }
    assert errors["max"][0] < errors["max"][1:3].min()
    assert (np.diff(errors["difference"]) < 0).all() and (np.diff(errors["bayes"]) < 0).all()


def plain_monte_carlo(confidence, strengths, frequencies, sigma, p, noise, count=100_000):
    """The paper's recipe, written apart from the package. ``confidence`` None is Bayesian."""
    rng = np.random.default_rng(0)
    strengths, share = np.array(strengths), np.array(frequencies) / np.sum(frequencies)
    level = rng.choice(len(strengths), 8 * count, p=share)
    target = rng.integers(2, size=len(level))
    x = rng.normal(0, sigma / 2**0.5, (2, len(level)))
    x[target, np.arange(len(level))] += strengths[level]
    if confidence is None:
        x = logsumexp((2 * strengths * x[..., None] - strengths**2) / sigma**2, -1, b=share)
        confidence = np.subtract
    choice = (x[1] - x[0] > np.quantile(x[1] - x[0], p[0].sum())).astype(int)
    counts = np.zeros((2, len(strengths), *p.shape))
    for side in range(2):
        here = choice == side
        score = stats.norm.ppf(
            stats.rankdata(confidence(x[side], x[1 - side])[here]) / (here.sum() + 1)
        )
        score += rng.normal(0, noise, len(score))
        edges = np.quantile(score, np.cumsum(p[side])[:-1] / p[side].sum())
        np.add.at(counts, (target[here], level[here], side, np.searchsorted(edges, score)), 1)
    totals = counts.sum(axis=(2, 3), keepdims=True)
    return counts / totals, totals


@pytest.mark.parametrize(
    "observer, parameters, confidence, noise",
    [
        ("bayes", {}, None, None),
        ("bayes", {}, None, 0.15),
        ("weighted", {"w": 1.6}, lambda a, b: a - 1.6 * b, None),
        ("weighted", {"w": -0.8}, lambda a, b: a + 0.8 * b, None),
        ("max", {}, lambda a, b: a, 0.9),
    ],
)
def test_exact_forms_match_plain_monte_carlo(observer, parameters, confidence, noise):
    strengths, frequencies = [0.0, 1.0, 3.0], [1, 3, 2]
    ours = bc.response_probabilities(
        observer, 1.2, 0, BIASED, strengths, frequencies=frequencies, noise=noise, **parameters
    ).to_numpy()
    drawn, totals = plain_monte_carlo(confidence, strengths, frequencies, 1.2, BIASED, noise or 0)
    # 4.5 binomial standard errors, over 72 cells.
    assert (np.abs(ours - drawn) < 4.5 * np.sqrt((ours + 1e-5) / totals)).all()


@pytest.mark.parametrize("w, observer", [(0, "max"), (1, "difference"), (1 - 1e-6, "difference")])
def test_weighted_holds_max_and_difference(w, observer):
    weighted = bc.response_probabilities("weighted", **CASES["biased"], w=w)
    assert abs(weighted - bc.response_probabilities(observer, **CASES["biased"])).max() < 1e-5


@pytest.mark.parametrize("observer", OBSERVERS)
def test_noise_spares_the_choice_and_zero_is_none(observer):
    none, zero, much = (
        bc.response_probabilities(observer, **CASES["biased"], noise=x) for x in (None, 0.0, 1.5)
    )
    assert abs(zero - none).max() < 1e-6
    assert abs((much - none).sum("confidence")).max() < 1e-6
    assert abs(much - none).max() > 0.05


def test_bayes_is_difference_at_one_strength():
    bayes, difference = (
        bc.response_probabilities(x, p=BIASED, strengths=[0.1]) for x in ("bayes", "difference")
    )
    assert abs(bayes - difference).max() < 1e-6


@settings(max_examples=300)
@given(
    observer=st.sampled_from(SETS["all"]),
    log_sigma=st.floats(-2.5, 2),
    noise=st.sampled_from([None, 0.05, 1.0]),
    seed=st.integers(0, 1000),
)
def test_pooled_responses_are_p(observer, log_sigma, noise, seed):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.full(2 * rng.integers(2, 9), 0.5)).reshape(2, -1)
    strengths, frequencies = np.r_[0.3 * (seed % 2), rng.uniform(0.05, 1, 3)], rng.uniform(1, 4, 4)
    own = {name: rng.choice(prior.draws) for name, prior in BUILT_IN[observer].priors.items()}
    table = bc.response_probabilities(
        observer, np.exp(log_sigma), 0, p, strengths, frequencies=frequencies, noise=noise, **own
    ).to_numpy()
    assert table.min() >= 0
    np.testing.assert_allclose(table.sum(axis=(2, 3)), 1, atol=2e-5)
    np.testing.assert_allclose(np.average(table.mean(axis=0), 0, frequencies), p, atol=2e-5)


@pytest.mark.parametrize("d_prime", [3, 6, 12, 18])
def test_blank_trials_among_very_easy_ones_fill_the_lowest_ratings(d_prime):
    """Every signal is then far beyond the blank trials, whose log odds are nearly zero."""
    p = np.array([[0.1, 0.1, 0.3], [0.15, 0.05, 0.3]])
    table = bc.response_probabilities("bayes", 1 / d_prime, 0, p, [0, 1]).to_numpy()
    np.testing.assert_allclose(table.sum(axis=(2, 3)), 1, atol=1e-6)
    np.testing.assert_allclose(table.mean(axis=(0, 1)), p, atol=1e-6)
    if d_prime > 3:
        np.testing.assert_allclose(table[0, 0], [[0.2, 0.2, 0.1], [0.3, 0.1, 0.1]], atol=1e-3)


def test_simulation_is_fixed_by_its_seed():
    one, same, other = (
        bc.response_probabilities("max", likelihood="simulation", random_seed=x) for x in (1, 1, 2)
    )
    assert one.equals(same) and not one.equals(other)


def test_only_the_order_of_a_variable_matters_and_ties_split_fairly():
    warped = bc.Observer(
        "warped",
        confidence=lambda chosen, other, sigma, flat: np.exp(9 * chosen / sigma) * flat,
        priors={"flat": pm.HalfNormal.dist(1)},
    )
    built_in = bc.response_probabilities("max", p=BIASED, likelihood="simulation")
    assert abs(bc.response_probabilities(warped, p=BIASED, flat=1) - built_in).max() < 1e-9
    tied = bc.response_probabilities(warped, p=BIASED, flat=0)
    expected = built_in.sum("confidence").to_numpy()[..., None] * BIASED / BIASED.sum(1)[:, None]
    np.testing.assert_allclose(tied, expected, atol=1e-9)


def test_simulated_trials_follow_the_probabilities():
    trials = bc.simulate("max", trials=40_000, **CASES["biased"], exponent=1.5)
    counts = trials.groupby(["target", "strength", "choice", "confidence"]).size()
    expected = 5000 * bc.response_probabilities("max", **CASES["biased"], exponent=1.5).to_series()
    counts = counts.reindex(expected.index, fill_value=0)
    assert stats.chisquare(counts, expected * counts.sum() / expected.sum(), ddof=7).pvalue > 0.001


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"observer": "maximum"}, "no observer 'maximum'"),
        ({"observer": "weighted"}, "needs a value for w"),
        ({"observer": "wev", "meta_sigma": 1, "visibility": 2}, "between 0 and 1"),
        ({"observer": "max", "w": 1}, "no parameter 'w'"),
        ({"observer": "max", "p": np.ones((2, 3))}, "sums to 6"),
        ({"observer": "max", "sigma": -1}, "sigma=-1"),
        ({"observer": "max", "strengths": [-1, 1]}, "at least 0"),
    ],
)
@pytest.mark.parametrize("function", [bc.simulate, bc.response_probabilities])
def test_bad_arguments_are_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(**arguments)


def test_levels_must_agree_with_p():
    p = np.full((2, 6), 1 / 12)
    with pytest.raises(ValueError, match="p has 6 levels, and levels=3"):
        bc.simulate(levels=3, p=p)
    with pytest.raises(ValueError, match="p has 6 levels, and levels=3"):
        bc.recover(levels=3, parameters={"p": p})
