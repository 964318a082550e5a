"""``evidence`` against closed forms and quadrature, and what it says where it is wrong."""

from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import wrap_py
from scipy import special, stats

import bayesconf as bc
from tests.bayesconf import known_evidence as known

TRANSFORMS = pm.distributions.transforms
CHAIN = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def model_of(program):
    with pm.Model() as model:
        program()
    return model


def right(model, truth, **options):
    found = bc.evidence(model, **options)
    assert found.reliable and found.standard_error <= options.get("tolerance", 0.02)
    assert abs(found.log_evidence - truth) < 3 * found.standard_error
    return found


def doubts_of(model, words, **options):
    with pytest.warns(UserWarning) as caught:
        found = bc.evidence(model, **options)
    assert any(words in str(x.message) for x in caught)
    assert not found.reliable and words in " ".join(repr(found).split())
    return set(found.doubts["doubt"])


@pytest.mark.parametrize("build", [*known.FIVE, known.bounded, known.spike, known.conflict])
def test_a_known_evidence_is_found(build):
    right(*build())


@pytest.mark.parametrize(("build", "modes"), [(known.far_modes, 2), (known.switching, 6)])
def test_every_mode_is_counted(build, modes):
    assert right(*build()).modes == modes


def test_the_standard_error_covers_the_spread_over_seeds():
    model, truth = known.rates(5)
    runs = [bc.evidence(model, random_seed=x) for x in range(12)]
    assert np.mean([((x.log_evidence - truth) / x.standard_error) ** 2 for x in runs]) < 2
    assert len({x.log_evidence for x in runs}) == 12
    assert bc.evidence(model, random_seed=3).log_evidence == runs[3].log_evidence
    right(model, truth, tolerance=0.003)


def test_the_draws_open_in_arviz_and_follow_the_posterior():
    with pm.Model(coords={"coin": ["a", "b"]}):
        p = pm.Beta("p", 1, 1, dims="coin")
        pm.Deterministic("tails", 1 - p, dims="coin")
        pm.Binomial("heads", 9, p, observed=[7, 0], dims="coin")
        idata = bc.evidence().idata
        predicted = pm.sample_posterior_predictive(idata, random_seed=0, progressbar=False)
    table = az.summary(idata, round_to="none").loc[["p[a]", "p[b]", "tails[a]"]]
    exact = stats.beta([8, 1, 3], [3, 10, 8])
    np.testing.assert_allclose(table[["mean", "sd"]].T, [exact.mean(), exact.std()], atol=0.015)
    heads = predicted.posterior_predictive["heads"].mean(["chain", "draw"])
    np.testing.assert_allclose(heads, 9 * exact.mean()[:2], atol=0.25)


def test_a_potential_is_likelihood_and_data_are_read_as_they_are_now():
    with pm.Model() as model:
        pm.Potential("fit", pm.logp(pm.Normal.dist(pm.Normal("x")), pm.Data("y", 0.0)))
        pm.set_data({"y": 3.0})
    found = right(model, stats.norm.logpdf(3, 0, np.sqrt(2)))
    assert "Potentials count as likelihood: 'fit'." in found.account


def test_a_model_without_parameters_is_exact():
    found = bc.evidence(model_of(lambda: pm.Normal("y", observed=1.0)))
    assert found.log_evidence == pytest.approx(stats.norm.logpdf(1)) and found.reliable


def test_an_op_without_a_gradient_is_taken():
    @wrap_py([pt.dscalar], [pt.dscalar])
    def doubled(x):
        return np.array(2 * x)

    model = model_of(lambda: pm.Normal("y", doubled(pm.Normal("x")), observed=1.0))
    right(model, stats.norm.logpdf(1, 0, np.sqrt(5)))


def test_an_ordered_prior_is_divided_by_its_share_of_the_orders():
    found = right(*known.switching(ordered=True))
    assert found.log_prior_mass == pytest.approx(-np.log(6), abs=0.03)
    assert "divided by its integral" in repr(found)


def test_an_ordered_prior_is_normalised_together_with_its_parents():
    with pm.Model() as model:
        gap = pm.Normal("gap")
        pm.Normal("x", pt.stack([0, gap]), transform=known.ORDERED)
        pm.Normal("y", gap, observed=-2.0)

    def log_density(gap):
        prior = stats.norm.logpdf(gap) + special.log_ndtr(gap / np.sqrt(2)) + np.log(2)
        return prior + stats.norm.logpdf(-2, gap)

    right(model, known.quadrature(log_density, (-8, 8)))


PRIORS = {
    "correlation": lambda: pm.LKJCorr("x", n=3, eta=2),
    "covariance": lambda: pm.LKJCholeskyCov("x", n=2, eta=4, sd_dist=pm.LogNormal.dist(0, 0.3)),
    "cut by a transform": lambda: pm.Normal("x", 1, transform=TRANSFORMS.log),
    "put on a plane": lambda: pm.Normal("x", shape=4, transform=TRANSFORMS.ZeroSumTransform([-1])),
    "zero sum": lambda: pm.ZeroSumNormal("x", shape=4),
    "circular": lambda: pm.VonMises("x", 3, 2),
    "without a constant": lambda: pm.CustomDist("x", logp=lambda x: -(x**2)),
    "spatial": lambda: pm.ICAR("x", W=CHAIN),
}


@pytest.mark.parametrize("name", PRIORS)
def test_without_data_the_evidence_is_one(name):
    right(model_of(PRIORS[name]), 0)


def minibatch():
    batch = pm.Minibatch(np.zeros(50), batch_size=5)
    pm.Normal("y", pm.Normal("x"), observed=batch, total_size=50)


REFUSED = {
    "discrete: 'x'. Sum them out": lambda: pm.Poisson("x", 2),
    "'x' is improper": lambda: pm.HalfFlat("x"),
    "'walk' is improper": lambda: pm.GaussianRandomWalk("walk", init_dist=pm.Flat.dist(), steps=3),
    "its integral could not be found": lambda: pm.CustomDist("x", logp=pt.zeros_like),
    "mass on single values": lambda: pm.Censored("x", pm.Normal.dist(), 0, None),
    "Use pm.Truncated": lambda: pm.HurdleGamma("x", 0.5, 2, 1),
    "Minibatch": minibatch,
    "at most 300": lambda: pm.Normal("x", shape=301),
    "zero or NaN": lambda: pm.Uniform("y", 0, pm.Uniform("x"), observed=2.0),
}


@pytest.mark.filterwarnings("ignore:No safe default transform")
@pytest.mark.parametrize("words", REFUSED)
def test_a_model_without_an_evidence_is_refused(words):
    with pytest.raises(ValueError, match=words):
        bc.evidence(model_of(REFUSED[words]))


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="takes a PyMC model, not a DataFrame"):
        bc.evidence(pd.DataFrame())
    with pytest.raises(ValueError, match="must be positive"):
        bc.evidence(known.ridge()[0], tolerance=0)


def test_a_funnel_is_doubted():
    assert "funnel" in doubts_of(known.hierarchy()[0], "non-centred", max_draws=20_000)


def test_too_many_modes_are_doubted():
    assert "missed_modes" in doubts_of(known.signs()[0], "modes were probably missed")


def test_chains_find_what_the_weights_hide():
    model = model_of(lambda: pm.Normal("x", 0, pt.exp(pm.Normal("v", 0, 1.5)), shape=6))
    assert "unreached" in doubts_of(model, "no draw had reached", tolerance=0.1)


def test_an_infinite_evidence_is_doubted():
    model = model_of(lambda: pm.Normal("y", 0, pm.HalfNormal("sd"), observed=np.zeros(3)))
    assert "rounding" in doubts_of(model, "sd is too near a bound")


def test_too_few_draws_for_many_parameters_are_doubted():
    found = doubts_of(known.rates(60)[0], "has 60 parameters", max_draws=64, starts=6)
    assert {"standard_error", "many_dimensions"} <= found


@pytest.mark.parametrize("observer", ["max", "itg"])
def test_it_agrees_with_a_fit(observer):
    trials = bc.simulate("max", trials=200, levels=3)
    fit = bc.fit_subject(trials, [observer], covariates=None).evidence.loc[observer]
    found = bc.evidence(bc.build_model(trials, observer))
    error = np.hypot(found.standard_error, fit["standard_error"])
    assert found.reliable and abs(found.log_evidence - fit["log_evidence"]) < 3 * error


def test_a_group_is_compared_from_results_and_warned_of_unreliable_ones():
    one = bc.evidence(known.rates(2)[0])
    numbers = pd.DataFrame({"a": [-10.0, -12, -9], "b": [-14.0, -11, -15]}, index=[*"xyz"])
    results = numbers.map(lambda x: replace(one, log_evidence=x))
    for source in results, *map(results.to_dict, ["index", "list", "records"]):
        pd.testing.assert_frame_equal(
            bc.compare_group(source).table, bc.compare_group(numbers).table
        )
    with pytest.raises(ValueError, match="Leave out measure"):
        bc.compare_group(results, measure="bic")
    with pytest.warns(UserWarning, match="Raise max_draws"):
        results.loc["y", "b"] = bc.evidence(known.rates(2)[0], tolerance=1e-4, max_draws=2_048)
    with pytest.warns(UserWarning, match="evidence for b is not reliable for subject 'y'"):
        assert "not reliable" in bc.compare_group(results).conclusion
