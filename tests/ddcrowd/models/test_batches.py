from types import SimpleNamespace

import numpy as np
import pytest

import ddcrowd as dd
from bayesconf._shared.graphs.density import model_data
from ddcrowd.fitting.methods import METHODS
from ddcrowd.fitting.preparing import prepare
from ddcrowd.fitting.structure import find_structure
from ddcrowd.inference.posterior import Target
from ddcrowd.models import batches
from ddcrowd.models.diffusion import BY_DECISION
from ddcrowd.models.labels import label_model


@pytest.fixture(scope="module")
def large():
    """Over 50,000 labels, from busy workers and from a few who did little."""
    crowd = dd.simulate(12_000, 60, labels_per_task=6, non_decision=0.3, random_seed=0)
    return crowd, crowd.labels.query("worker >= 10 or task < 200")


def test_a_fit_in_batches_matches_one_on_all_the_data(large, monkeypatch):
    crowd, labels = large
    fit = dd.fit_crowd(labels, crowd.features)
    monkeypatch.setattr(batches, "BATCH_VOTES", 10**9)
    whole = dd.fit_crowd(labels, crowd.features).workers
    assert fit.converged
    assert not fit.workers.equals(whole)
    for name in ("accuracy", "drift", "diffusion"):
        ours, theirs = (x[f"{name}_high"] - x[f"{name}_low"] for x in (fit.workers, whole))
        assert ((fit.workers[name] - whole[name]) / theirs).abs().mean() < 0.05
        assert (ours / theirs).mean() == pytest.approx(1, abs=0.05)


def assert_average_to_the_whole(model, parts):
    parts, whole = Target(model, batches=parts), Target(model)
    point = np.random.default_rng(0).normal(0, 0.3, sum(x.size for x in whole.positions.values()))
    values, gradients = zip(*(density(point) for density in parts.densities), strict=True)
    assert len(values) >= 3
    value, gradient = whole.densities[0](point)
    assert np.mean(values) == pytest.approx(value)
    np.testing.assert_allclose(np.mean(gradients, axis=0), gradient, atol=1e-6)


def test_batches_of_times_average_to_the_whole_density(large):
    model = dd.build_model(large[1], stage="diffusion")
    decisions = SimpleNamespace(**{x: model_data(model)[f"decision_{x}"] for x in BY_DECISION})
    assert_average_to_the_whole(model, batches.time_batches(decisions, np.random.default_rng(0)))


def test_batches_of_votes_with_gold_and_sources_average_to_the_whole_density():
    made = dd.simulate(9000, 300, n_classes=12, labels_per_task=5, random_seed=0)
    labels = made.labels.assign(suggestion=made.labels["task"].map(made.truth[::2]))
    crowd = prepare(labels, gold=made.truth[:2])
    structure = find_structure(crowd, METHODS["wiener"])
    parts = batches.vote_batches(crowd, structure, np.random.default_rng(0))
    assert_average_to_the_whole(label_model(crowd, structure).model, parts)
