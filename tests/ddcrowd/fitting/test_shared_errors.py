"""Crowds in which counting independent votes is sure and wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import ddcrowd as dd


def simulate(tasks, workers, accuracy, seed=0, **options):
    drift = logit(np.reshape(accuracy, (-1, 1))) / 2
    crowd = dd.simulate(tasks, workers, drift=drift, diffusion=1, random_seed=seed, **options)
    return crowd.labels.drop(columns="rt"), crowd.truth


def accuracy(fit, truth):
    return (fit.labels == truth[fit.labels.index]).mean()


def vote(labels, truth):
    lead = (labels.groupby("task")["label"].mean() - 0.5) * (2 * truth - 1)
    return ((np.sign(lead.dropna()) + 1) / 2).mean()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_workers_who_always_give_one_answer_move_no_label(n_classes):
    labels, _ = simulate(400, 12, 0.78, labels_per_task=3, n_classes=n_classes)
    added = [pd.DataFrame({"task": range(400), "worker": 100 + w, "label": 1}) for w in range(4)]
    alone, fit = dd.fit_crowd(labels), dd.fit_crowd(pd.concat([labels, *added]))
    assert (fit.probabilities - alone.probabilities).abs().mean(axis=None) < 0.03
    assert sorted(fit.suspects().index) == [100, 101, 102, 103]
    assert (fit.suspects()["constant"] > 0.9).all()


@pytest.mark.parametrize("tasks", [600, 360])
def test_teams_that_share_no_task_have_their_own_prevalence(tasks):
    labels, truth = simulate(600, 10, 0.9, labels_per_task=3, prevalence=[[0.1, 0.9], [0.9, 0.1]])
    labels = labels[labels["task"] < tasks]
    fit = dd.fit_crowd(labels)
    assert accuracy(fit, truth) > vote(labels, truth) - 0.02
    assert fit.suspects().empty


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("n_classes", "copiers"), [(2, 3), (4, 3), (2, 6)])
def test_those_who_copy_a_coin_count_as_one_guesser(n_classes, copiers, seed):
    blocs = np.arange(5, 5 + copiers).reshape(-1, 3).tolist()
    labels, truth = simulate(400, 5 + copiers, 0.8, seed, n_classes=n_classes, blocs=blocs)
    fit = dd.fit_crowd(labels)
    # Five independent workers at 80% give 94% of two classes, with a standard error of 0.012.
    assert accuracy(fit, truth) > 0.9
    assert sorted(fit.suspects().index) == sorted(fit.copiers().index) == np.ravel(blocs).tolist()
    assert f"{copiers} workers erred together" in fit.conclusion


def test_copies_of_a_good_worker_add_no_confidence():
    labels, truth = simulate(500, 4, 0.75)
    copies = [labels[labels["worker"] == 0].assign(worker=10 + w) for w in range(4)]
    fit = dd.fit_crowd(pd.concat([labels, *copies]))
    assert accuracy(fit, truth) > vote(labels, truth) - 0.03
    assert fit.expected_accuracy < accuracy(fit, truth) + 0.03


def test_a_rare_class_is_not_inflated_by_slips():
    labels, truth = simulate(2000, 20, 0.8, labels_per_task=3, prevalence=[0.98, 0.02])
    fit = dd.fit_crowd(labels)
    assert fit.probabilities[1].sum() < 3 * truth.sum()
    assert fit.prevalence.loc[1, "lower"] < 0.02 < fit.prevalence.loc[1, "upper"]
    assert fit.suspects().empty


@pytest.mark.parametrize(
    "options",
    [
        {"accuracy": [0.8] * 4 + [0.2] * 4},
        {"accuracy": [0.8] * 4 + [0.5] * 4, "blocs": [[4, 5, 6, 7]], "copying": 0.6},
    ],
)
def test_two_explanations_are_both_carried_until_gold_settles_it(options):
    labels, truth = simulate(400, 8, **options)
    fit, told = dd.fit_crowd(labels), dd.fit_crowd(labels, gold=truth[:40])
    assert fit.explanations["weight"].max() < 0.9
    assert fit.expected_accuracy < 0.8
    assert "Some gold would settle it" in fit.conclusion
    assert accuracy(told, truth) > 0.85
    assert "would settle it" not in told.conclusion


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


def test_gold_finds_the_one_worker_whom_the_crowd_wrongly_outvotes():
    labels, truth = simulate(500, 6, 0.85, misleading=0.35)
    expert = labels["worker"] == 5
    labels.loc[expert, "label"] = truth.to_numpy() ^ (np.random.default_rng(0).random(500) < 0.1)
    fit = dd.fit_crowd(labels, gold=truth[:100])
    assert (fit.labels == truth)[100:].mean() > 0.8 > vote(labels, truth)
    assert fit.annotators["accuracy"].idxmax() == 5


def test_intervals_for_prevalence_hold_the_true_share():
    held = []
    for seed in range(10):
        labels, truth = simulate(300, 9, 0.75, seed, labels_per_task=4, prevalence=[0.65, 0.35])
        share = dd.fit_crowd(labels).prevalence.loc[1]
        held.append(share["lower"] <= truth.mean() <= share["upper"] < share["lower"] + 0.3)
    assert sum(held) >= 7  # At 90%, fewer happens once in eighty.


@pytest.mark.parametrize("leak", ["majority", "share", "worker"])
def test_a_feature_made_from_the_votes_is_refused_by_name(leak):
    crowd = dd.simulate(400, 3, drift=0.3, diffusion=0.7, random_seed=0)
    votes = crowd.labels.pivot(index="task", columns="worker", values="label")
    share = votes.mean(axis=1)
    features = crowd.features.assign(
        prior_label={"majority": share > 0.5, "share": -share, "worker": votes[2]}[leak]
    )
    with pytest.raises(ValueError, match="'prior_label' gives the"):
        dd.fit_crowd(crowd.labels, features)
    dd.build_model(crowd.labels, crowd.features.assign(prior_label=crowd.truth))
