import arviz as az
import numpy as np
import pytest
from scipy import stats

from bayesconf.inference.importance import sample_adaptively, sample_fixed


def standard_normal(points, rng):
    return stats.norm.logpdf(points).sum(axis=1)


def normal_proposal(scale, size=3):
    def draw(count, rng):
        points = rng.normal(0, scale, (count, size))
        return points, stats.norm.logpdf(points, scale=scale).sum(axis=1)

    return draw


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


def test_splitting_the_proposal_follows_a_bent_ridge():
    def banana(points, rng):
        straight = points.copy()
        straight[:, 1] = (points[:, 1] - points[:, 0] ** 2 / 2) / 0.3
        return -0.5 * (straight**2 + np.log(2 * np.pi)).sum(axis=1) - np.log(0.3)

    start = np.random.default_rng(0).normal(0, 3, (1500, 4))
    whole, split = (
        sample_adaptively(banana, start, np.random.default_rng(1), 0.005, splitting=x)
        for x in (False, True)
    )
    assert abs(split.log_evidence) < 4 * split.standard_error
    assert split.meets(0.005) and 2 * len(split.points) < len(whole.points)
