import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

from bayesconf._shared.density import model_data
from bayesconf.inference.density import Density
from bayesconf.inference.importance import sample_adaptively, sample_fixed
from bayesconf.inference.parts import Peak
from bayesconf.inference.proposal import Proposal
from bayesconf.models.observer import StickBreaking


def standard_normal(points, rng):
    return stats.norm.logpdf(points).sum(axis=1)


def normal_proposal(scale, size=3):
    def draw(count, rng):
        points = rng.normal(0, scale, (count, size))
        return points, stats.norm.logpdf(points, scale=scale).sum(axis=1)

    return draw


def test_a_closed_form_evidence_is_recovered_with_an_honest_error():
    counts = np.array([40, 0, 7, 0, 130, 1, 22])
    with pm.Model() as model:
        p = pm.Dirichlet("p", pm.Data("ones", np.ones(7)), default_transform=StickBreaking())
        pm.Categorical("y", p, observed=np.repeat(np.arange(7), counts))
    exact = special.gammaln(1 + counts).sum() - special.gammaln(7 + 200) + special.gammaln(7)
    density, data, scores = Density(model, {"p": p}), model_data(model), []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        start = density.draw_prior(1000, data, rng)
        sample = sample_adaptively(lambda x, _: density.log_terms(x, data).sum(0), start, rng, 0.02)
        assert sample.meets(0.02)
        scores.append((sample.log_evidence - exact) / sample.standard_error)
    # Quasi-random draws do better than the error that is reported, which is for independent ones.
    assert abs(np.mean(scores)) < 3 * stats.sem(scores) and np.std(scores) < 1
    draws = density.values(sample.points[sample.resample(1000, rng)], data)["p"]
    assert np.abs(draws.mean(axis=0) - (1 + counts) / 207).max() < 4 * 0.034 / 700**0.5


def test_a_potential_and_every_observed_variable_count():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Normal("one", x, observed=[1.0])
        pm.Normal("two", x, observed=2.0)
        pm.Potential("three", pm.logp(pm.Normal.dist(x), -0.5))
    density, rng = Density(model, {}), np.random.default_rng(0)
    start = density.draw_prior(500, {}, rng)
    sample = sample_adaptively(lambda x, _: density.log_terms(x, {}).sum(0), start, rng, 0.02)
    exact = stats.multivariate_normal(cov=1 + np.eye(3)).logpdf([1, 2, -0.5])
    assert abs(sample.log_evidence - exact) < 3 * sample.standard_error


def test_the_gain_from_separate_means_has_its_closed_form():
    rng = np.random.default_rng(0)
    parts = [rng.normal(mean, 1, (count, 2)) for mean, count in [(0, 30), (0.8, 70)]]

    def terms(data):
        return lambda x: np.stack([0 * x[:, 0], -0.5 * ((data - x[:, None]) ** 2).sum(axis=(1, 2))])

    pooled = np.vstack(parts)
    peak = Peak(terms(pooled), rng.normal(0.5, 0.1, (500, 2)))
    between = sum(len(x) * ((x.mean(axis=0) - pooled.mean(axis=0)) ** 2).sum() for x in parts)
    gain = peak.gain([(terms(x), len(x) / 100) for x in parts])
    assert gain == pytest.approx(between / 2 - 1, abs=0.05)


def test_pareto_k_flags_a_narrow_proposal_and_not_a_wide_one():
    narrow, wide = (
        sample_fixed(standard_normal, normal_proposal(scale), np.random.default_rng(0))
        for scale in (0.25, 1.3)
    )
    assert narrow.pareto_k > 0.7 and not narrow.meets(np.inf)
    assert wide.pareto_k < 0.3 and abs(wide.log_evidence) < 3 * wide.standard_error


def test_resampled_draws_look_no_better_than_their_weights():
    rng = np.random.default_rng(0)
    sample = sample_fixed(standard_normal, normal_proposal(9.0), rng)
    resamples = [sample.points[sample.resample(1000, rng), 0].reshape(4, -1) for _ in range(20)]
    assert sample.effective_draws < 60
    assert np.mean([az.ess(draws) for draws in resamples]) < sample.effective_draws


def test_the_error_includes_that_of_each_scramble():
    def noisy(points, rng):
        return standard_normal(points, rng) + rng.normal(-0.02, 0.2)

    samples = [
        sample_adaptively(noisy, rng.normal(0, 3, (500, 3)), rng, 0.1, simulated=True)
        for rng in np.random.default_rng(0).spawn(20)
    ]
    reported = np.mean([sample.standard_error for sample in samples])
    assert 0.55 < np.std([sample.log_evidence for sample in samples]) / reported < 1.5
    assert reported == pytest.approx(0.2 / 16**0.5, rel=0.25)


def test_the_proposal_has_the_density_that_it_draws_from():
    rng = np.random.default_rng(0)
    skewed = np.log(rng.exponential(size=(4000, 2))) @ [[1, 0.5], [0, 1]]
    points, log_density = Proposal.fit(skewed, np.ones(4000)).draw(100_000, rng)
    weights = np.exp(stats.norm.logpdf(points, -0.5, 0.5).sum(axis=1) - log_density)
    assert abs(weights.mean() - 1) < 4 * stats.sem(weights)
