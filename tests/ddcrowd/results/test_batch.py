import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from tests.ddcrowd import designs
from tests.ddcrowd.helpers import simulate, vote


@pytest.fixture(scope="module")
def weeks():
    labels, _ = simulate(1200, 10, 0.88, labels_per_task=3)
    return dd.fit_crowd(labels[labels["task"] < 600]), labels[labels["task"] >= 600].copy()


def test_a_steady_or_a_harder_batch_lists_nobody_and_has_the_labels_of_score(weeks):
    fit, new = weeks
    batch = fit.next_batch(new.assign(text="task " + new["task"].astype(str)))
    pd.testing.assert_frame_equal(batch.probabilities, fit.score(new))
    assert batch.to_review().empty and "Nobody stands out" in str(batch)
    assert set(batch.to_relabel().index) == set(batch.tasks.query("probability < 0.8").index)
    assert batch.tasks.loc[700, "text"] == "task 700"
    noisy = new["label"] ^ (np.random.default_rng(0).random(len(new)) < 0.08)
    assert fit.next_batch(new.assign(label=noisy)).to_review().empty


def test_those_who_stopped_trying_are_found_whether_old_or_new(weeks):
    fit, new = weeks
    coin = np.random.default_rng(0).integers(2, size=len(new))
    label = new["label"].mask(new["worker"] == 2, coin).mask(new["worker"] == 5, 1)
    batch = fit.next_batch(new.assign(label=label, worker=new["worker"].replace({5: -1, 6: 77})))
    assert set(batch.to_review().index) == {2, -1}
    assert batch.annotators.loc[77, "labels"] == (new["worker"] == 6).sum()


def test_a_batch_of_one_class_makes_nobody_look_constant(weeks):
    fit, new = weeks
    label = np.random.default_rng(0).random(len(new)) < 0.88
    assert fit.next_batch(new.assign(label=label.astype(int))).to_review().empty


def test_single_votes_check_nobody(weeks):
    fit, new = weeks
    assert "Nothing shows who is right" in str(fit.next_batch(new.drop_duplicates("task")))


def test_control_tasks_expose_a_whole_crowd_that_has_gone_wrong():
    labels, truth = simulate(400, 5, 0.9, n_classes=3)
    fit, known = dd.fit_crowd(labels), labels["task"].map(truth[:100])
    batch = fit.next_batch(labels.assign(label=(labels["label"] + 1) % 3, known_label=known))
    assert len(batch.to_review()) == 5 and "On the control tasks" in batch.conclusion
    assert (batch.tasks["label"][:100] == truth[:100]).all()


@pytest.mark.parametrize(("before", "now"), [(0.05, 0.5), (0.5, 0.05)])
def test_a_batch_has_its_own_shares_and_says_so_and_accuses_nobody(before, now):
    (old, _), (new, truth) = (
        simulate(500, 8, 0.85, seed, labels_per_task=3, prevalence=[1 - x, x])
        for seed, x in enumerate([before, now])
    )
    fit = dd.fit_crowd(old)
    batch = fit.next_batch(new)
    assert (batch.tasks["label"] == truth).mean() >= vote(new, truth) - 0.005
    assert batch.probabilities[1].mean() == pytest.approx(now, abs=0.06)
    assert batch.to_review().empty
    assert "shares have moved" in batch.notes[0]
    with pytest.warns(UserWarning, match="shares have moved"):
        pd.testing.assert_frame_equal(fit.score(new), batch.probabilities)


def test_steady_shares_are_not_said_to_have_moved_and_new_workers_are_counted(weeks):
    fit, new = weeks
    assert fit.next_batch(new).notes == []
    (note,) = fit.next_batch(new.assign(worker=new["worker"].replace({0: 70, 1: 71}))).notes
    assert "does not know 2 of these 10 workers" in note


def test_rows_that_a_merge_repeated_check_nobody_twice(weeks):
    fit, new = weeks
    once, twice = (fit.next_batch(x) for x in (new, pd.concat([new, new])))
    pd.testing.assert_frame_equal(twice.probabilities, once.probabilities)
    pd.testing.assert_frame_equal(
        twice.annotators.drop(columns="labels"), once.annotators.drop(columns="labels")
    )


def test_a_fits_control_tasks_neither_fake_a_move_nor_hide_one():
    old, new, control = (
        simulate(n, 8, 0.85, seed, labels_per_task=3, prevalence=[1 - x, x])[0]
        for seed, (n, x) in enumerate([(400, 0.1), (400, 0.32), (120, 1.0)])
    )
    fit = dd.fit_crowd(pd.concat([old, control.assign(task=control["task"] + 400, known_label=1)]))
    assert fit.next_batch(old).notes == []
    assert "shares have moved" in fit.next_batch(new).notes[0]


def test_a_batch_from_one_known_queue_has_not_moved():
    labels, _ = designs.routed(np.random.default_rng(0))
    assert dd.fit_crowd(labels).next_batch(labels[labels["queue"] == "flagged"]).notes == []


def shares(ones, seed, tasks=1500):
    return simulate(tasks, 8, 0.85, seed, labels_per_task=3, prevalence=[1 - ones, ones])


@pytest.fixture(scope="module")
def skewed():
    return dd.fit_crowd(shares(0.1, 0)[0])


def test_checking_only_the_rare_answers_is_no_move_and_accuses_nobody(skewed):
    new, truth = shares(0.1, 1)
    first = new.groupby("task")["label"].transform("first")
    batch = skewed.next_batch(new[~new.duplicated("task") | (first == 1)])
    assert batch.tasks["label"][truth == 1].mean() > 0.5
    assert batch.notes == [] and batch.to_review().empty


def test_workers_who_turn_constant_are_no_move(skewed):
    new, _ = shares(0.1, 2, 600)
    batch = skewed.next_batch(new.assign(label=new["label"].mask(new["worker"] < 2, 1)))
    assert batch.notes == [] and set(batch.to_review().index) == {0, 1}


def test_control_tasks_have_shares_of_their_own(skewed):
    new, truth = shares(0.9, 3, 600)
    new = new.assign(known_label=new["task"].map(truth))
    assert (skewed.score(new).idxmax(axis=1) == truth).mean() > vote(new, truth) - 0.01


def test_each_queue_moves_by_itself():
    def queues(first, second, seed):
        (a, one), (b, other) = shares(first, seed, 500), shares(second, seed + 1, 500)
        parts = a.assign(queue="A"), b.assign(queue="B", task=b["task"] + 500)
        return pd.concat(parts), pd.concat([one, other], ignore_index=True)

    new, truth = queues(0.9, 0.1, 2)
    batch = dd.fit_crowd(queues(0.1, 0.9, 0)[0]).next_batch(new)
    assert (batch.tasks["label"] == truth).mean() > vote(new, truth)
    assert "in the queue 'A': " in batch.notes[0] and "in the queue 'B': " in batch.notes[0]
    assert batch.to_review().empty
