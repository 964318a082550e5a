import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.data.workflow.gold import sign_of_choice
from ddcrowd.fitting.preparing import prepare
from tests.ddcrowd import designs, evaluations
from tests.ddcrowd.helpers import simulate


@pytest.fixture(scope="module")
def misled():
    """A crowd that is wrong more often than it can tell."""
    return simulate(600, 6, 0.8, misleading=0.25, difficulty=0.5)


def test_easy_gold_is_no_audit_and_raises_no_claim(misled):
    labels, truth = misled
    gold = designs.easy_gold(labels, truth, 60, np.random.default_rng(0))
    plain, fit = dd.fit_crowd(labels), dd.fit_crowd(labels, gold=gold)
    assert fit.expected_accuracy <= plain.tasks["probability"].drop(gold.index).mean() + 0.02
    assert fit.annotators["accuracy"].mean() <= plain.annotators["accuracy"].mean() + 0.02
    assert not fit.audit["random"].any()
    assert "its accuracy is" not in fit.conclusion
    assert "60 gold tasks counted as chosen" in fit.conclusion
    assert "gold_sample='random'" in fit.notes[-1]
    assert (fit.labels[gold.index] == gold).all()
    declared = dd.fit_crowd(labels, gold=gold, gold_sample="random")
    assert "its accuracy is 100%" in declared.conclusion


def test_control_tasks_that_everyone_does_find_a_guesser_and_measure_nobody():
    single, _ = simulate(900, 6, 0.75, labels_per_task=1)
    stated = []
    for on_control in (0.85, 0.99):
        control, known = simulate(60, 6, [on_control] * 5 + [0.5], seed=1)
        control = control.assign(known_label=control["task"].map(known), task=control["task"] + 900)
        fit = dd.fit_crowd(pd.concat([single, control]))
        assert fit.suspects().index.tolist() == [5]
        assert "not measured" in fit.conclusion
        stated.append(fit.expected_accuracy)
    assert stated[1] <= stated[0] + 0.02


def test_control_tasks_are_chosen_unless_they_are_the_gold_that_is_declared_random(misled):
    labels, truth = misled
    labels = labels.assign(known_label=labels["task"].map(truth[:30]))

    def chosen(**options):
        return np.flatnonzero(prepare(labels, **options).chosen).tolist()

    assert chosen() == chosen(gold=truth[30:90]) == list(range(30))
    assert chosen(gold=truth[30:90], gold_sample="random") == list(range(30))
    assert chosen(gold=truth[30:90], gold_sample="chosen") == list(range(90))
    assert chosen(gold_sample="random") == []
    with pytest.raises(ValueError, match="'auto', 'random', 'chosen'"):
        chosen(gold_sample="easy")


def test_each_kind_of_choice_is_seen_and_random_samples_pass(misled):
    labels, truth = misled
    crowd, rng = prepare(labels.query("task < 60 or worker < 5")), np.random.default_rng(0)
    everything, split = np.ones(600, bool), crowd.counts().min(axis=1) >= 2

    def sign(tasks):
        return sign_of_choice(crowd, np.isin(np.arange(600), tasks), everything, crowd.queue)

    assert "less" in sign(np.flatnonzero(split)[-40:])
    assert "more votes" in sign(range(60))
    assert "shares" in sign(truth.index[truth == 1][::2])
    # The four signs give at most 1.6% here, at which more than 8 happens once in two hundred.
    assert sum(sign(rng.permutation(600)[:50]) is not None for _ in range(200)) <= 8


def test_gold_on_which_no_single_vote_is_wrong_is_chosen():
    labels, truth = simulate(600, 6, 0.7, labels_per_task=1)
    easy = designs.easy_gold(labels, truth, 60, np.random.default_rng(0))
    assert prepare(labels, gold=easy).chosen.sum() == 60
    assert not prepare(labels, gold=truth[:60]).chosen.any()


def test_gold_on_whole_random_prompts_is_not_taken_for_chosen():
    made = (evaluations.gold_by_prompt(np.random.default_rng(x)) for x in range(40))
    assert sum(prepare(x.labels, gold=x.gold).chosen.any() for x in made) <= 1
