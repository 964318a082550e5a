import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.data.ticks import pool_ticks
from ddcrowd.reading.labels import read_votes
from ddcrowd.reading.tasks import read_ticked_gold
from tests.ddcrowd.helpers import HASTY
from tests.ddcrowd.results.test_saving import assert_survives
from tests.ddcrowd.studies import f1, tick_vote, ticked


@pytest.fixture(scope="module")
def tagged():
    labels, truth = ticked(0)
    labels["site"] = np.where(labels["task"] % 2, "zoo", "farm")
    return labels, truth, dd.fit_crowd(labels, gold=truth[:80], multilabel=True)


def test_it_beats_a_vote_on_each_class_and_knows_how_well_it_does(tagged):
    labels, truth, fit = tagged
    assert fit.labels.shape == truth.shape and list(fit.probabilities) == list(truth)
    assert f1(fit.labels[80:], truth[80:]) > f1(tick_vote(labels)[80:], truth[80:]) + 0.01
    # 320 tasks give the share that is wholly right a standard error of 0.028.
    assert fit.against(truth)["right"].mean() == pytest.approx(fit.expected_accuracy, abs=0.085)
    assert len(fit.annotators) == 12 and fit.annotators["labels"].sum() == len(labels)
    assert "Measured on the 80 gold tasks" in fit.conclusion
    assert (fit.prevalence["lower"] - 0.01 < truth.mean()).all()
    assert (fit.prevalence["upper"] + 0.01 > truth.mean()).all()


def test_classes_that_are_missed_or_imagined_more_than_others_keep_their_own_standard():
    labels, truth = ticked(2, unequal=1.0)
    assert f1(dd.fit_crowd(labels, multilabel=True).labels, truth) > f1(tick_vote(labels), truth)


def test_it_does_all_that_another_fit_does(tagged, tmp_path):
    labels, _, fit = tagged
    loaded = assert_survives(fit, tmp_path / "fit.nc")
    assert loaded.rates("site").shape == (12, 3) and list(loaded.agreement.index[1:]) == list(
        fit.labels
    )
    assert "horse" in loaded.report(tmp_path / "fit.html").read_text()
    np.testing.assert_allclose(loaded.score(labels)[80:], fit.probabilities[80:], atol=0.2)
    few = loaded.next_batch(pd.DataFrame({"task": "new", "worker": [0, 1, 2], "label": "cat|dog"}))
    assert few.tasks.loc["new", ["label", "votes"]].tolist() == ["cat|dog", 3]


def test_gold_may_be_lists_and_an_empty_cell_means_what_the_votes_say(tagged, tmp_path):
    labels, truth, _ = tagged
    ticks = pool_ticks(read_votes(labels, multilabel=True))
    joined = truth.apply(lambda row: "|".join(truth.columns[row]), axis=1).rename_axis("task")
    joined[:80].to_csv(tmp_path / "some.csv")
    joined[:80].str.split("|").str.join(";").replace("", "[]").reindex(joined.index).to_csv(
        tmp_path / "all.csv"
    )
    for gold in (joined[:80].str.split("|"), tmp_path / "some.csv", tmp_path / "all.csv"):
        known = ticks.gold(read_ticked_gold(gold, ticks.classes), [])
        assert known.dropna().to_dict() == dict(enumerate(truth[:80].to_numpy().ravel()))


def test_a_row_for_each_tick_is_refused_unless_it_is_explained(tagged):
    rows = tagged[0].explode("label").dropna()
    with pytest.raises(ValueError, match="give multilabel=True"):
        dd.fit_crowd(rows)
    assert dd.fit_crowd(rows, multilabel=False, **HASTY).labels.ndim == 1
    with pytest.raises(ValueError, match="fit each class apart"):
        dd.fit_crowd(rows, multilabel=True, method="svgpcr")


def test_a_new_queue_keeps_what_is_known_of_each_class(tagged):
    labels, _, fit = tagged
    pd.testing.assert_frame_equal(fit.score(labels.assign(queue="new")), fit.score(labels))


def test_a_batch_in_which_nobody_ticked_anything_is_scored():
    fit = dd.fit_crowd(ticked(0, 150)[0], multilabel=True)
    scored = fit.score(pd.DataFrame({"task": [1, 1], "worker": [0, 1], "label": ["[]", "[]"]}))
    assert list(scored) == list(fit.probabilities) and (scored < 0.2).all(axis=None)


def test_a_row_for_each_tick_says_what_its_shares_are_of():
    labels, _ = ticked(0, 150)
    fit = dd.fit_crowd(labels.explode("label").dropna(), multilabel=True, max_steps=180)
    assert "with a tick" in str(fit.prevalence) and "that someone ticked" in " ".join(fit.notes)
    assert "tick" not in dd.fit_crowd(labels, multilabel=True, max_steps=180).design()
