import numpy as np
import pytest

import ddcrowd as dd
from ddcrowd.fitting.preparing import prepare
from tests.ddcrowd import designs
from tests.ddcrowd.helpers import HASTY, accuracy, simulate, votes


@pytest.fixture(scope="module")
def suggested():
    labels, truth = designs.suggested(np.random.default_rng(0))
    return labels, truth, dd.fit_crowd(labels)


def test_those_who_accept_blindly_are_named_and_the_careful_rank_first(suggested):
    labels, truth, fit = suggested
    assert designs.against_the_vote(fit.probabilities, labels, truth)["lead"] >= 0.04
    assert sorted(fit.annotators["accuracy"].nlargest(4).index) == [8, 9, 10, 11]
    assert sorted(fit.acceptors().index) == list(range(8))
    # A careless worker changes about 6 of 250 suggestions, which fixes their share to about 0.04.
    np.testing.assert_allclose(fit.annotators["accepting"], [0.9] * 8 + [0.1] * 4, atol=0.13)
    assert float(fit.idata["posterior"]["suggestion_accuracy"].mean()) == pytest.approx(
        0.8, abs=0.04
    )
    assert "8 workers mostly accepted the suggestion" in fit.conclusion


def test_new_votes_are_scored_against_their_suggestions(suggested):
    new = votes(("t", 0, 0), ("t", 1, 0), ("t", 8, 1))
    fit = suggested[2]
    assert fit.score(new).at["t", 1] < 0.5 < fit.score(new.assign(suggestion=0)).at["t", 1]


def test_a_single_vote_stands_against_the_suggestion_and_acceptors_still_show():
    labels, _ = designs.suggested(np.random.default_rng(0), each=1)
    fit = dd.fit_crowd(labels)
    assert fit.labels.tolist() == labels["label"].tolist()
    assert sorted(fit.acceptors().index) == list(range(8))


def test_what_cannot_use_suggestions_says_so(suggested, plain_fit):
    labels = suggested[0]
    assert "'suggestion'" in dd.fit_crowd(labels, method="rescaled", **HASTY).data_notes[0]
    with pytest.warns(UserWarning, match="had no suggestions"):
        scored = plain_fit.score(labels)
    assert scored.equals(plain_fit.score(labels.drop(columns="suggestion")))


def test_workers_who_never_change_a_suggestion_do_not_check_each_other():
    labels, _ = designs.suggested(np.random.default_rng(0), each=5)
    fit = dd.fit_crowd(labels.assign(label=labels["suggestion"]))
    assert fit.tasks["probability"].max() < 0.95
    assert "not measured" in fit.conclusion


def test_a_few_suggestions_hide_no_bloc():
    labels, truth = simulate(500, 8, 0.8, blocs=[[5, 6, 7]])
    fit = dd.fit_crowd(labels.assign(suggestion=labels["task"].map(truth[:25])))
    assert sorted(fit.copiers().index) == [5, 6, 7]
    assert accuracy(fit, truth) > 0.9


def test_a_suggestion_that_is_as_good_as_the_workers_is_known_for_one():
    leads, stated = [], []
    for seed in range(4):
        labels, truth = designs.well_suggested(np.random.default_rng(seed))
        fit = dd.fit_crowd(labels)
        leads.append(designs.against_the_vote(fit.probabilities, labels, truth)["lead"])
        stated.append(fit.idata["posterior"]["suggestion_accuracy"].mean())
    # They differ from the vote on about a tenth of 4,000 tasks, so the standard error is 0.005.
    assert np.mean(leads) > -0.01
    assert np.mean(stated) > 0.7


def test_a_suggestion_that_is_no_class_counts_as_none_and_is_named():
    labels = votes((0, "a", "cat"), (0, "b", "dog"), (1, "a", "dog"), (1, "b", "dog"))
    crowd = prepare(labels.assign(suggestion=["Cat", "cow", None, "cow"]))
    assert crowd.suggestion.tolist() == [0, -1, -1, -1]
    assert any("the suggested labels 'cow', so" in note for note in crowd.notes)
