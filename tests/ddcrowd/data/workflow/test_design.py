import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from tests.ddcrowd import designs
from tests.ddcrowd.helpers import accuracy, simulate, votes

pytestmark = pytest.mark.filterwarnings("ignore:.*repeat a worker")


@pytest.mark.parametrize(
    "how", [*designs.CUTS[:4], designs.positives_checked], ids=lambda how: how.__name__
)
@pytest.mark.parametrize("name", ["medical_treat", "zencrowd_us", "dog"])
def test_cuts_of_real_crowds_keep_up_with_the_vote_and_are_not_sure_and_wrong(
    shared_data, name, how
):
    labels = pd.read_csv(shared_data / "crowd" / name / "labels.csv")[["task", "worker", "label"]]
    truth = pd.read_csv(shared_data / "crowd" / name / "truth.csv", index_col="task")["label"]
    labels, truth = designs.cut(how, labels, truth, seed=0)
    fit = dd.fit_crowd(labels)
    assert designs.faults(designs.against_the_vote(fit.probabilities, labels, truth)) == []


def test_the_standards_fail_a_fit_that_loses_a_class_or_is_sure_and_wrong():
    labels, truth = simulate(400, 8, 0.9, labels_per_task=1)
    never = pd.DataFrame({0: 0.99, 1: 0.01}, truth.index)
    found = designs.faults(designs.against_the_vote(never, labels, truth))
    assert found == ["below the vote", "lost a class", "sure and wrong"]


def unchecked(n_classes):
    """One vote a task, from workers whose shares of the answers differ widely."""
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(0.15 * np.array([6, *[1] * (n_classes - 1)]), 30)
    return votes(*[(t, t % 30, rng.choice(n_classes, p=shares[t % 30])) for t in range(1500)])


def test_no_single_vote_is_sure():
    assert dd.fit_crowd(unchecked(5)).tasks["probability"].max() < 0.95


def test_a_single_vote_for_a_class_of_nearly_every_task_leaves_most_of_the_doubt():
    labels = unchecked(2)
    rare = labels["label"].value_counts(normalize=True).min()
    assert 1 - dd.fit_crowd(labels).tasks["probability"].max() > 0.75 * rare


@pytest.mark.parametrize("n_classes", [2, 5])
def test_single_votes_stay_however_workers_shares_differ_and_nothing_is_claimed(n_classes):
    labels = unchecked(n_classes)
    fit = dd.fit_crowd(labels)
    assert fit.labels.tolist() == labels["label"].tolist()
    assert fit.annotators["accuracy"].std() < 0.02
    assert (fit.annotators["checked"] == 0).all()
    assert fit.suspects().empty
    assert "Accuracy was not measured" in fit.conclusion
    assert "expects" not in fit.conclusion


def test_what_is_claimed_moves_toward_the_truth_as_more_tasks_are_checked():
    labels, _ = simulate(1500, 10, 0.97, labels_per_task=2)
    second, stated = labels.duplicated("task"), []
    for checked in (0, 10, 60, 400):
        fit = dd.fit_crowd(labels[~second | (labels["task"] < checked)])
        stated.append(fit.annotators["accuracy"].mean())
    assert stated[0] < stated[1] < min(stated[2:])
    assert stated[0] < 0.85
    # Pairs agree as often if a ninth of the tasks are ambiguous and the rest plain, which is 0.94.
    assert 0.93 < stated[-1] < 0.98


def test_random_gold_measures_workers_who_never_overlap():
    labels, truth = simulate(900, 3, [0.95, 0.95, 0.5], labels_per_task=1)
    fit = dd.fit_crowd(labels, gold=truth[:240])
    assert fit.suspects().index.tolist() == [2]
    assert fit.annotators["accuracy"][:2].min() > 0.85
    assert "not measured" not in fit.conclusion


def test_features_still_correct_single_votes():
    crowd = dd.simulate(1000, 10, labels_per_task=1, drift=0.35, diffusion=0.7, random_seed=0)
    fit = dd.fit_crowd(crowd.labels.drop(columns="rt"), crowd.features)
    assert (crowd.labels["label"] == crowd.truth).mean() < 0.83
    assert accuracy(fit, crowd.truth) > 0.9


@pytest.mark.parametrize(("declared", "seed"), [(True, 0), (False, 0), (False, 5)])
def test_specialists_keep_their_positives(declared, seed):
    labels, truth = designs.routed(np.random.default_rng(seed))
    fit = dd.fit_crowd(labels if declared else labels.drop(columns="queue"))
    scores = designs.against_the_vote(fit.probabilities, labels, truth)
    assert scores["lead"] > -0.005
    assert scores["recall"] > 0.9
    assert fit.suspects().empty


def test_a_queue_has_its_own_shares_in_the_fit_and_in_later_scores(tmp_path):
    labels, truth = simulate(1200, 4, 0.8, labels_per_task=2, prevalence=[[0.9, 0.1], [0.1, 0.9]])
    labels = labels.assign(
        queue=np.where(labels["task"] < 600, "a", "b"), worker=labels["worker"] % 2
    )
    dd.fit_crowd(labels).save(tmp_path / "fit.nc")
    fit = dd.load(tmp_path / "fit.nc")
    # Splitting ties by the queue gives 0.64 + 0.32 × 0.9, and the vote 0.8.
    assert accuracy(fit, truth) > 0.87
    ties = votes(*[(t, w, w) for t in range(3) for w in (0, 1)]).assign(queue=[*"aabbcc"])
    first, second, unknown = fit.score(ties)[1]
    assert first < 0.3 < unknown < 0.7 < second
    assert float(fit.idata["posterior"]["prevalence"].mean(["chain", "draw"])[1]) == pytest.approx(
        truth.mean(), abs=0.05
    )


def test_a_rare_single_vote_is_not_called_surer_than_a_common_one_and_shares_are_the_answers():
    labels, _ = simulate(1500, 10, 0.9, labels_per_task=1, prevalence=[0.9, 0.1])
    fit = dd.fit_crowd(labels)
    rare, common = (fit.tasks["probability"][fit.labels == x].mean() for x in (1, 0))
    assert 0.5 < rare < common
    prevalence = float(fit.idata["posterior"]["prevalence"].mean(["chain", "draw"])[1])
    assert prevalence == pytest.approx(labels["label"].mean(), abs=0.02)


def test_with_features_too_predictions_and_scores_keep_the_queues_level():
    crowd = dd.simulate(900, 3, drift=0.6, diffusion=0.7, prevalence=[0.83, 0.17], random_seed=0)
    rng = np.random.default_rng(0)
    features = crowd.features + rng.normal(0, 0.8, crowd.features.shape)
    flagged = rng.random(900) < np.where(crowd.truth, 0.5, 0.05)
    labels = crowd.labels.drop(columns="rt").assign(queue=np.repeat(flagged, 3).astype(int))
    fit = dd.fit_crowd(labels, features)
    assert fit.predict_proba(features)[1].mean() == pytest.approx(0.17, abs=0.04)
    assert (fit.score(labels, features) - fit.probabilities).abs().mean(axis=None) < 0.01
