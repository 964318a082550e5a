import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ddcrowd as dd
from tests.ddcrowd import designs
from tests.ddcrowd.helpers import accuracy, simulate, untimed, votes


def test_difficulty_is_learned_and_vanishes_where_there_is_none():
    spreads = []
    for difficulty in (0.0, 0.7):
        crowd = dd.simulate(600, 20, difficulty=difficulty, random_seed=0)
        fit = dd.fit_crowd(untimed(crowd))
        spreads.append(float(fit.idata["posterior"]["difficulty_sd"].mean()))
    agreement = (
        crowd.truth.to_numpy() == crowd.labels["label"].to_numpy().reshape(600, 20).T
    ).mean(0)
    assert spreads[0] < 0.15
    assert spreads[1] == pytest.approx(0.7, abs=0.12)
    assert np.corrcoef(fit.tasks["difficulty"], agreement)[0, 1] < -0.7


def test_accuracy_on_a_class_of_hard_items_is_that_on_those_items():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 4
    ease = np.exp(rng.normal(np.where(truth == 3, -1.5, 0.3), 0.5))
    right = rng.random((200, 12)) < expit(2 * ease)[:, None]
    given = (truth[:, None] + ~right * rng.integers(1, 4, right.shape)) % 4
    fit = dd.fit_crowd(pd.DataFrame(given))
    observed = [right[truth == k].mean() for k in range(4)]
    # 600 answers a class, so a standard error of at most 0.02.
    np.testing.assert_allclose(
        fit.workers.groupby("true_class")["accuracy"].mean(), observed, atol=0.05
    )


def test_many_classes_with_a_worker_who_confuses_two():
    crowd = dd.simulate(600, 6, n_classes=4, drift=0.4, diffusion=0.7, random_seed=0)
    names = pd.Series(["ant", "bee", "cat", "dog"])
    labels = crowd.labels.copy()
    labels.loc[(labels["worker"] == 0) & (labels["label"] == 1), "label"] = 3
    fit = dd.fit_crowd(labels.assign(label=labels["label"].map(names)))
    assert accuracy(fit, crowd.truth.map(names)) > 0.98
    np.testing.assert_allclose(fit.confusion.sum(axis=1), 1)
    assert fit.confusion.loc[(0, "bee"), "dog"] > 0.75
    assert fit.confusion.loc[(0, "cat"), "cat"] == pytest.approx(expit(0.8 / 0.49), abs=0.08)
    assert fit.workers.loc[1:, "drift"].mean() == pytest.approx(0.4, abs=0.04)


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.8, 0.2], [0.95, 0.05], [0.8, 0.15, 0.05]])
def test_one_label_a_task_is_believed(shares):
    rng = np.random.default_rng(0)
    given = rng.choice(len(shares), 400, p=shares)
    fit = dd.fit_crowd(votes(*zip(range(400), rng.integers(8, size=400), given, strict=True)))
    assert (fit.labels == given).all()
    assert "one label" in fit.notes[0]


@pytest.mark.parametrize("drift", [[0.7, 0.0], [0.05, 0.9]])
def test_a_class_that_the_whole_crowd_often_misses_is_not_lost(drift):
    crowd = dd.simulate(500, 30, drift=drift, diffusion=0.7, labels_per_task=10, random_seed=0)
    assert accuracy(dd.fit_crowd(untimed(crowd)), crowd.truth) > 0.95


def test_a_rare_class_is_found():
    rng = np.random.default_rng(0)
    truth = pd.Series(np.arange(1000) < 15).astype(int)
    rows = [(t, w, truth[t] ^ (rng.random() < 0.07)) for t in range(1000) for w in range(6)]
    fit = dd.fit_crowd(votes(*rows))
    assert fit.labels[:15].mean() > 0.85
    assert fit.labels[15:].mean() < 0.003


@pytest.fixture(scope="module")
def graded():
    crowd = dd.simulate(400, 5, n_classes=4, drift=0.15, diffusion=0.7, ordered=True, random_seed=0)
    names = ["poor", "fair", "good", "best"]
    labels = crowd.labels.drop(columns="rt")
    lenient = labels["label"].cat.codes + (labels["worker"] == 0)
    labels["label"] = pd.Categorical.from_codes(lenient.clip(upper=3), names, ordered=True)
    return labels, crowd.truth, dd.fit_crowd(labels)


def test_grades_keep_their_order_and_a_lenient_worker_has_their_own_cuts(graded, tmp_path):
    labels, truth, fit = graded
    median = labels["label"].cat.codes.groupby(labels["task"]).median()
    assert fit.probabilities.columns.tolist() == ["poor", "fair", "good", "best"]
    assert (fit.labels.cat.codes - truth).abs().mean() < (median - truth).abs().mean()
    np.testing.assert_allclose(fit.tasks["expected_grade"], fit.probabilities @ np.arange(4))
    assert fit.confusion.loc[(0, "fair")].idxmax() == "good"
    assert fit.confusion.loc[(1, "poor")].is_monotonic_decreasing
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(dd.load(tmp_path / "fit.nc").tasks, fit.tasks)


def test_numbers_can_be_declared_grades_but_plain_text_has_no_order(graded):
    labels, _, fit = graded
    numbers = dd.fit_crowd(labels.assign(label=labels["label"].cat.codes + 1), ordered=True)
    np.testing.assert_allclose(numbers.tasks["expected_grade"], fit.tasks["expected_grade"] + 1)
    with pytest.raises(ValueError, match="ordered=True"):
        dd.fit_crowd(labels.astype({"label": str}), ordered=True)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_workers_who_always_give_one_answer_move_no_label(n_classes):
    labels, _ = simulate(400, 12, 0.78, labels_per_task=3, n_classes=n_classes)
    added = [pd.DataFrame({"task": range(400), "worker": 100 + w, "label": 1}) for w in range(4)]
    alone, fit = dd.fit_crowd(labels), dd.fit_crowd(pd.concat([labels, *added]))
    assert (fit.probabilities - alone.probabilities).abs().mean(axis=None) < 0.03
    assert sorted(fit.suspects().index) == [100, 101, 102, 103]
    assert (fit.suspects()["constant"] > 0.9).all()


def test_a_rare_class_is_not_inflated_by_slips():
    labels, truth = simulate(2000, 20, 0.8, labels_per_task=3, prevalence=[0.98, 0.02])
    fit = dd.fit_crowd(labels)
    assert fit.probabilities[1].sum() < 3 * truth.sum()
    assert fit.prevalence.loc[1, "lower"] < 0.02 < fit.prevalence.loc[1, "upper"]
    assert fit.suspects().empty


@pytest.mark.parametrize("name", ["zencrowd_us", "bluebird", "medical_treat", "dog"])
def test_stray_votes_for_another_class_change_hardly_any_label(shared_data, name):
    labels = pd.read_csv(shared_data / "crowd" / name / "labels.csv")[["task", "worker", "label"]]
    strayed = dd.fit_crowd(designs.with_strays(labels, np.random.default_rng(0)))
    assert (strayed.labels != dd.fit_crowd(labels).labels).mean() <= 0.01
    assert strayed.probabilities.iloc[:, -1].mean() < 0.01


def test_a_panel_with_a_few_real_strays_agrees_with_its_people(shared_data):
    labels = pd.read_csv(shared_data / "panels" / "framing" / "labels.csv")
    people = labels[labels["worker"].str.startswith("person")]
    share = (people["label"] == "yes").groupby(people["task"]).mean()
    found = dd.fit_crowd(labels).labels[share.index] == "yes"
    assert (found == (share > 0.5))[share != 0.5].mean() >= 0.82
