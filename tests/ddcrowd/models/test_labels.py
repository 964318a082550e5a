import numpy as np
import pandas as pd
import pymc as pm
import pytest

import ddcrowd as dd
from tests.ddcrowd import designs
from tests.ddcrowd.helpers import HASTY, accuracy, simulate, vote


@pytest.fixture(scope="module")
def tiny():
    return dd.simulate(6, 3, random_seed=0).labels


def test_a_fit_inside_a_users_model_adds_nothing_to_it(tiny):
    with pm.Model() as theirs:
        dd.fit_crowd(tiny, **HASTY)
        dd.build_model(tiny)
    assert not theirs.named_vars
    assert not theirs.coords


def test_a_model_has_no_variables_for_what_its_crowd_lacks():
    options = {"blocs": [[0, 1, 2]], "confidence": 0.5, "prevalence": [[0.5, 0.5]] * 2}
    plain, full = (
        {x.name for x in dd.build_model(simulate(400, 14, 0.8, **x)[0]).free_RVs}
        for x in ({}, options)
    )
    assert full - plain >= {"bloc_skill", "copying", "slope", "tilt", "team_mix"}


@pytest.mark.parametrize("tasks", [600, 360])
def test_teams_that_share_no_task_have_their_own_prevalence(tasks):
    labels, truth = simulate(600, 10, 0.9, labels_per_task=3, prevalence=[[0.1, 0.9], [0.9, 0.1]])
    labels = labels[labels["task"] < tasks]
    fit = dd.fit_crowd(labels)
    assert accuracy(fit, truth) > vote(labels, truth) - 0.02
    assert fit.suspects().empty


@pytest.mark.parametrize(("n_classes", "copiers"), [(2, 3), (4, 3), (2, 6)])
def test_those_who_copy_a_coin_count_as_one_guesser(n_classes, copiers):
    blocs = np.arange(5, 5 + copiers).reshape(-1, 3).tolist()
    labels, truth = simulate(400, 5 + copiers, 0.8, n_classes=n_classes, blocs=blocs)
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


def test_gold_finds_the_one_worker_whom_the_crowd_wrongly_outvotes():
    labels, truth = simulate(500, 6, 0.85, misleading=0.35)
    expert = labels["worker"] == 5
    labels.loc[expert, "label"] = truth.to_numpy() ^ (np.random.default_rng(0).random(500) < 0.1)
    fit = dd.fit_crowd(labels, gold=truth[:100])
    assert (fit.labels == truth)[100:].mean() > 0.8 > vote(labels, truth)
    assert fit.annotators["accuracy"].idxmax() == 5


@pytest.mark.parametrize("each", [20, 5])
def test_a_consistent_minority_is_a_camp_and_what_it_contests_is_doubtful(each):
    labels, _ = designs.camps(np.random.default_rng(0), each)
    fit = dd.fit_crowd(labels)
    contested, agreed = fit.tasks["probability"][:200], fit.tasks["probability"][200:]
    assert fit.annotators.index[fit.annotators["camp"] > 0.5].tolist() == list(range(14, 20))
    assert fit.suspects().empty
    assert (contested > 0.95).mean() < 0.05
    assert contested.mean() < agreed.mean() - 0.1
    assert "6 workers kept to a view of their own" in fit.conclusion


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_posteriors_prevalence_is_a_share(n_classes):
    shares = [0.8, 0.2] if n_classes == 2 else [0.6, 0.3, 0.1]
    labels, _ = simulate(600, 7, 0.9, n_classes=n_classes, prevalence=shares)
    drawn = dd.fit_crowd(labels).idata["posterior"]["prevalence"]
    np.testing.assert_allclose(drawn.sum("true_class"), 1)
    np.testing.assert_allclose(drawn.mean(["chain", "draw"]), shares, atol=0.03)


def test_the_few_who_know_among_many_who_guess_are_no_bloc():
    labels, truth = simulate(300, 24, [0.9] * 4 + [0.5] * 20)
    assert accuracy(dd.fit_crowd(labels), truth) > 0.95


def test_no_confusions_of_the_crowd_let_two_classes_swap_their_names():
    model = dd.build_model(dd.simulate(60, 4, n_classes=3, random_seed=0).labels)
    swapped = np.array([[-1.0, 1, 0], [1, -1, 0], [0, 0, 0]])
    plain = {"own_confusion": np.zeros((4, 3, 3)), "bias": np.zeros((4, 3))}
    plain |= {"crowd_bias": np.zeros(3), "skill_offset": np.full(4, 3.0)}
    fixed = pm.do(model, plain | {"crowd_confusion": swapped, "crowd_skill": 3.0})
    accuracy = pm.draw(fixed["accuracy"], random_seed=0, mode="FAST_COMPILE")
    assert (accuracy > 1 / 3).all()
