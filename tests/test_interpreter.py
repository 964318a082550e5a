"""If PyTensor changes so that no graph can be translated, every fit still gives its numbers."""

import numpy as np
import pytest

import bayesconf as bc
import ddcrowd as dd
from bayesconf.data.changes import UNTIMED


def both_ways(fit, monkeypatch, caplog):
    for user in ("bayesconf.fitting.compiled", "ddcrowd.inference.functions"):
        monkeypatch.setattr(f"{user}.kept", lambda key, build: build())
    caplog.set_level("INFO", "bayesconf")
    for interpreted in (False, True):
        monkeypatch.setattr("bayesconf.fitting.compiled._densities", {})
        monkeypatch.setattr("ddcrowd.inference.functions._MADE", {})
        if interpreted:
            monkeypatch.delattr("bayesconf._shared.graphs.translation.Translation")
        yield fit()
        assert ("runs on PyTensor's interpreter" in caplog.text) == interpreted


@pytest.mark.parametrize("covariates", [None, UNTIMED | {"meta_sigma": "trials_done"}])
def test_evidence_is_the_same_on_the_interpreter(monkeypatch, caplog, covariates):
    def fit():
        trials = bc.simulate(trials=160, levels=3)
        return bc.fit_subject(trials, ["gn", "bayes"], tolerance=0.1, covariates=covariates)

    translated, interpreted = both_ways(fit, monkeypatch, caplog)
    np.testing.assert_allclose(interpreted.evidence, translated.evidence, rtol=1e-6)
    np.testing.assert_allclose(interpreted.parameters, translated.parameters, rtol=1e-6)


def test_a_crowd_is_the_same_on_the_interpreter(monkeypatch, caplog):
    labels = dd.simulate(40, 4, random_seed=0).labels
    translated, interpreted = both_ways(
        lambda: dd.fit_crowd(labels, max_steps=30), monkeypatch, caplog
    )
    np.testing.assert_allclose(interpreted.probabilities, translated.probabilities, atol=1e-6)
    np.testing.assert_allclose(interpreted.workers["drift"], translated.workers["drift"], rtol=1e-5)


@pytest.mark.delivery
def test_a_crowd_with_many_terms_and_a_population_run_on_the_interpreter(monkeypatch, caplog):
    crowd = dd.simulate(40, 4, n_classes=3, confidence=0.5, random_seed=0)
    labels = crowd.labels.drop(columns="rt").assign(queue=crowd.labels["task"] % 2)
    trials = bc.simulate(subjects=3, trials=100, levels=3)

    def fit():
        fitted = dd.fit_crowd(
            labels, crowd.features, crowd.truth[:20], max_steps=10, gold_sample="random"
        )
        model = bc.build_model(trials, effects="1", n_jobs=1)
        return fitted.probabilities, len(model.free_RVs)

    translated, interpreted = both_ways(fit, monkeypatch, caplog)
    np.testing.assert_allclose(interpreted[0], translated[0], atol=1e-6)
    assert interpreted[1] == translated[1] > 0
