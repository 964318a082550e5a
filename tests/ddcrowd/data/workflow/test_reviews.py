import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.fitting.preparing import prepare
from tests.ddcrowd import designs
from tests.ddcrowd.helpers import HASTY, simulate, votes


def corrections(labels):
    return labels[labels["worker"] == 99].set_index("task")["label"]


@pytest.mark.parametrize("each", [1, 3])
def test_a_declared_reviewers_corrections_stand(each):
    labels, _ = designs.corrected(np.random.default_rng(0), each)
    fit, changed = dd.fit_crowd(labels, reviewers=[99]), corrections(labels)
    assert (fit.labels[changed.index] == changed).all()
    assert fit.suspects().empty
    assert fit.annotators["accuracy"].idxmax() == 99
    assert fit.annotators.index[fit.annotators["reviewer"]].tolist() == [99]
    assert (fit.score(labels) - fit.probabilities).loc[changed.index].abs().max(axis=None) < 0.025
    if each == 1:
        assert fit.annotators["overruled"].sum() == len(changed)
        assert "not measured" in fit.conclusion


def test_they_stand_against_any_number_of_votes_and_for_a_rare_class_and_in_scores():
    labels, truth = simulate(400, 9, 0.97, prevalence=[0.98, 0.02])
    changed = truth.index[truth == 0][:3]
    labels = pd.concat([labels, pd.DataFrame({"task": changed, "worker": 99, "label": 1})])
    fit = dd.fit_crowd(labels, reviewers="99")
    assert (fit.labels[changed] == 1).all()
    assert (fit.score(labels).loc[changed, 1] > 0.5).all()


def test_features_do_not_reverse_them():
    crowd = dd.simulate(400, 4, labels_per_task=1, drift=1.5, diffusion=0.7, random_seed=0)
    changes = pd.DataFrame({"task": range(8), "worker": 99, "label": 1 - crowd.labels["label"][:8]})
    labels = pd.concat([crowd.labels.drop(columns="rt"), changes])
    fit = dd.fit_crowd(labels, crowd.features, reviewers=[99])
    assert (fit.labels[:8] == changes["label"]).all()
    assert (fit.score(labels, crowd.features).idxmax(axis=1)[:8] == changes["label"]).all()


def confirming(labels, count):
    """Add rows in which worker 99 agrees."""
    passed = labels[~labels["task"].isin(corrections(labels).index)]
    return pd.concat([labels, passed[:count].assign(worker=99)])


def test_an_undeclared_one_is_recognised_and_named_despite_a_stray_row():
    labels = confirming(designs.corrected(np.random.default_rng(0))[0], 1)
    with pytest.warns(UserWarning, match=": 99.*corrections stand.*reviewers="):
        fit = dd.fit_crowd(labels)
    assert (fit.labels[corrections(labels).index] == corrections(labels)).all()
    assert any("counted as reviewers" in note for note in fit.notes)


def test_corrections_that_are_shared_out_are_recognised_too():
    labels, _ = designs.corrected(np.random.default_rng(0))
    labels["worker"] += (labels["worker"] == 99) * (labels["task"] % 12)
    with pytest.warns(UserWarning, match="corrections stand"):
        assert prepare(labels).reviewer.tolist() == [False] * 8 + [True] * 12


@pytest.mark.parametrize(("confirmed", "reviewers"), [(12, None), (0, [])])
def test_one_who_is_not_taken_for_a_reviewer_is_not_reversed_in_silence(confirmed, reviewers):
    labels = confirming(designs.corrected(np.random.default_rng(0))[0], confirmed)
    with pytest.warns(UserWarning, match="may have been reversed.*reviewers="):
        assert not prepare(labels, reviewers=reviewers).reviewer.any()


@pytest.mark.filterwarnings("ignore:Some workers")
def test_a_guesser_among_many_classes_is_not_taken_for_one():
    labels, _ = simulate(400, 4, 0.9, labels_per_task=1, n_classes=20)
    guesses = labels[:15].assign(worker=99, label=(labels["label"][:15] + 3) % 20)
    assert not prepare(pd.concat([labels, guesses])).reviewer.any()


@pytest.mark.filterwarnings("ignore:Some workers")
@pytest.mark.parametrize(("each", "own"), [(1, 0.1), (9, 0.0)])
def test_an_inverted_worker_is_not_taken_for_one(each, own):
    labels, truth = simulate(600, 9, 0.9, labels_per_task=each)
    answer = truth[:150] ^ (np.random.default_rng(0).random(150) >= own)
    extra = pd.DataFrame({"task": answer.index, "worker": 99, "label": answer})
    assert not prepare(pd.concat([labels, extra])).reviewer.any()


def test_one_who_records_every_check_measures_the_workers():
    labels, truth = simulate(1200, 3, [0.95, 0.95, 0.5], labels_per_task=1)
    checks = pd.DataFrame({"task": range(300), "worker": 99, "label": truth[:300]})
    fit = dd.fit_crowd(pd.concat([labels, checks]), reviewers=[99])
    assert fit.suspects().index.tolist() == [2]
    assert (fit.labels == truth)[:300].all()


def test_an_adjudicator_is_not_shown_as_a_poor_worker():
    labels, _ = designs.adjudicated(np.random.default_rng(0))
    accuracy = dd.fit_crowd(labels, reviewers=[99]).annotators["accuracy"]
    np.testing.assert_allclose(accuracy, [0.8, 0.8, 0.98], atol=0.05)


def test_reviewers_must_be_some_of_the_workers_but_need_not_answer_every_question():
    labels = votes(*[(t, w, t % 2) for t in range(6) for w in "ab"])
    with pytest.raises(ValueError, match="'ann', who gave no label"):
        dd.fit_crowd(labels, reviewers=["ann"])
    with pytest.raises(ValueError, match="every worker"):
        dd.fit_crowd(labels, reviewers=["a", "b"])
    with pytest.raises(ValueError, match="method='wiener'"):
        dd.fit_crowd(labels, method="svgpcr", reviewers=["a"])
    form = pd.concat(
        x.assign(question=q) for q, x in enumerate([labels, labels[::2], labels[1::2]])
    )
    fits = dd.fit_crowd(form, by="question", reviewers=["b"], **HASTY)
    assert ["reviewer" in fit.annotators for fit in fits.values()] == [True, False, False]
