import pytest

import ddcrowd as dd
from tests.ddcrowd.helpers import simulate


def test_gold_teaches_how_often_tasks_mislead_and_audits_the_fit():
    labels, truth = simulate(800, 7, 0.9, misleading=0.25)
    untold, fit = dd.fit_crowd(labels), dd.fit_crowd(labels, gold=truth[:150])
    assert "That assumes" in untold.conclusion
    assert untold.expected_accuracy > 0.95
    # 150 gold tasks give 75% a standard error of 0.035.
    assert fit.expected_accuracy == pytest.approx(0.75, abs=0.08)
    assert fit.expected_accuracy == fit.tasks["probability"][150:].mean()
    assert fit.audit["right"].mean() == pytest.approx(
        (untold.labels == truth)[:150].mean(), abs=0.03
    )
    assert "Measured on the 150 gold tasks" in fit.conclusion
    observed = (labels["label"].to_numpy() == truth[labels["task"]].to_numpy()).mean()
    assert fit.annotators["accuracy"].mean() == pytest.approx(observed, abs=0.05)


def test_intervals_for_prevalence_hold_the_true_share():
    held = []
    for seed in range(10):
        labels, truth = simulate(300, 9, 0.75, seed, labels_per_task=4, prevalence=[0.65, 0.35])
        share = dd.fit_crowd(labels).prevalence.loc[1]
        held.append(share["lower"] <= truth.mean() <= share["upper"] < share["lower"] + 0.3)
    assert sum(held) >= 7  # At 90%, fewer happens once in eighty.
