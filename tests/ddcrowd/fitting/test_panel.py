"""People and judges in one fit."""

import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from ddcrowd.command import main
from tests.ddcrowd.helpers import HASTY, accuracy
from tests.ddcrowd.studies import advantage, judged, panel

MODELS = [f"model_{x}" for x in range(5)]


@pytest.fixture(scope="module")
def outvoted():
    """Three people on half the tasks, and five judges who all misread a quarter of them."""
    labels, truth = panel(0, dict.fromkeys(MODELS, 0.97), 600, right=0.9)
    judge = labels["worker"].isin(MODELS)
    labels["label"] ^= judge & (labels["task"] % 8 < 2)
    labels = labels[judge | (labels["task"] % 2 == 0)].assign(system=lambda x: x["task"] // 300)
    return labels, truth, dd.fit_crowd(labels, judges=MODELS, gold_sample="random")


def test_judges_cannot_outvote_the_people_or_rank_above_them(outvoted):
    labels, truth, fit = outvoted
    people = labels[~labels["worker"].isin(MODELS)].groupby("task")["label"]
    unanimous = people.first()[people.nunique() == 1]
    assert (fit.labels[unanimous.index] == unanimous).all()
    accuracies = fit.annotators.groupby("judge")["accuracy"]
    assert accuracies.min()[False] > 0.85 and accuracies.max()[True] < 0.8
    assert fit.annotators.eval("accuracy_low < accuracy < accuracy_high").all()
    assert fit.judges["verdict"].str.startswith("Cannot").all()
    assert fit.tasks["probability"][1::2].mean() == pytest.approx(0.75, abs=0.06)
    assert (fit.labels == truth)[::2].mean() > 0.95
    assert not fit.draw_for_gold(300).index.isin(people.first().index).any()


def test_a_good_judge_settles_the_peoples_ties_and_a_useless_one_does_no_harm():
    found = {}
    for name, right in {"good": 0.97, "useless": 0.5}.items():
        labels, truth = panel(0, {"gpt": right}, 600, people=2)
        found[name] = accuracy(fit := dd.fit_crowd(labels, judges=["gpt"]), truth)
    assert found["good"] > 0.95
    assert found["useless"] == pytest.approx(accuracy(fit.people, truth), abs=0.03)


def test_one_person_on_a_sample_gives_the_rates_of_their_labels_as_gold():
    labels, truth = judged(0, lenient=0.6, tasks=400)
    gold = truth.sample(100, random_state=0)
    person = pd.DataFrame({"task": gold.index, "worker": 9, "label": gold.to_numpy()})
    fit = dd.fit_crowd(pd.concat([labels, person]), judges=[0, 1, 2], gold_sample="random")
    plain = dd.fit_crowd(labels, gold=gold, gold_sample="random")
    np.testing.assert_allclose(fit.rates("system"), plain.rates("system"), atol=0.003)


def test_gold_stands_against_the_people_and_tasks_need_no_judge():
    labels, _ = panel(0, {"gpt": 0.9}, 150, right=1.0)
    labels = labels.query("task >= 20 or worker != 'gpt'")
    gold = 1 - labels.groupby("task")["label"].first()[[3, 50]]
    fit = dd.fit_crowd(labels, gold=gold, judges=["gpt"], **HASTY)
    assert (fit.labels[gold.index] == gold).all() and fit.tasks["gold"].sum() == 2
    assert len(fit.tasks) == 150 and fit.prevalence["share"].sum() == pytest.approx(1)


def test_new_votes_are_labelled_in_the_same_way_after_loading(outvoted, tmp_path):
    labels, _, fit = outvoted
    fit.save(tmp_path / "fit.nc")
    loaded = dd.load(tmp_path / "fit.nc")
    assert str(loaded) == str(fit) and loaded.idata["posterior"].sizes["worker"] == 8
    scored = loaded.score(labels).reindex(fit.tasks.index)
    assert np.abs(scored - fit.probabilities).to_numpy().mean() < 0.02
    assert len(loaded.next_batch(labels.query("task % 2 == 1")).tasks) == 300


def test_the_command_and_the_report_answer_for_grades(tmp_path, capsys):
    labels, _ = panel(0, {"gpt": 0.9, "tiny": 0.4}, 150, right=0.7, classes=4, ordered=True)
    labels.to_csv(tmp_path / "labels.csv", index=False)
    files = ["--csv", str(tmp_path / "out"), "--report", str(tmp_path / "page.html")]
    options = ["--ordered", "--judges", "gpt", "tiny", "--max-steps", "180", *files]
    assert main(["fit", str(tmp_path / "labels.csv"), *options]) == 0
    assert "gpt: Can replace a person: better." in capsys.readouterr().out
    judges = pd.read_csv(tmp_path / "out" / "judges.csv", index_col="judge")
    assert judges.loc["tiny", "upper"] < 0 < judges.loc["gpt", "lower"]
    page = (tmp_path / "page.html").read_text()
    assert page.index("Can a judge replace") < page.index("grades on average")


def test_people_who_only_settle_disputes_give_no_verdict():
    labels, _ = panel(0, {"a": 0.9, "b": 0.9}, 600, right=0.9)
    judge = labels["worker"].isin(["a", "b"])
    disputed = labels["task"].map(labels[judge].groupby("task")["label"].nunique() > 1)
    fit = dd.fit_crowd(labels[judge | disputed], judges=["a", "b"], **HASTY)
    assert fit.judges["verdict"].str.startswith("Not known").all() and not fit.audited


def test_control_tasks_stay_so_when_the_peoples_tasks_are_said_to_be_random():
    labels, truth = panel(0, {"gpt": 0.9}, 200)
    labels = labels.query("worker == 'gpt' or task < 60")
    labels = labels.assign(known_label=labels["task"].map(truth[170:]))
    fit = dd.fit_crowd(labels, judges=["gpt"], gold_sample="random", **HASTY)
    assert "(not the 30 control tasks)" in fit.design() and "answers on 60," in fit.design()


def test_on_a_real_panel_the_people_rank_first_and_the_advantage_is_the_direct_one(shared_data):
    labels = pd.read_csv(path := shared_data / "panels" / "lgbteen" / "labels.csv")
    fit = dd.fit_crowd(path, judges=[x for x in labels["worker"].unique() if "person" not in x])
    assert not fit.annotators.nlargest(4, "accuracy")["judge"].any()
    assert fit.judges.loc["gpt-4o", "advantage"] == pytest.approx(advantage(labels, "gpt-4o"))
