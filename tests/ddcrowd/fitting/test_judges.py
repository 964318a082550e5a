import numpy as np
import pandas as pd
import pytest

from ddcrowd.fitting.judges import judge_table
from ddcrowd.fitting.preparing import prepare
from tests.ddcrowd.studies import advantage, panel


def table(labels, ordered=None):
    names = [x for x in labels["worker"].unique() if "person" not in x]
    return judge_table(prepare(labels, ordered=ordered, judges=names))


@pytest.mark.parametrize("ordered", [False, True])
def test_the_advantage_is_that_of_plain_loops_whoever_skipped_what(ordered):
    labels = panel(0, {"gpt": 0.7}, 120, 4, 0.7, 5, ordered)[0].sample(frac=0.7, random_state=0)
    found = table(labels, ordered).loc["gpt"]
    assert found["advantage"] == pytest.approx(advantage(labels, "gpt", ordered))
    assert "that it did not answer" in found["verdict"]
    twice = table(pd.concat([labels, labels]), ordered).loc["gpt"]
    assert twice["advantage"] == pytest.approx(found["advantage"])
    assert twice["upper"] == pytest.approx(found["upper"])


def test_intervals_cover_and_verdicts_keep_their_rates():
    found = pd.concat(table(panel(x, {"better": 0.9, "worse": 0.8})[0]) for x in range(200))
    actual = np.where(found.index == "better", 0.05, -0.05) * (2 * 0.85 - 1)
    held = (found["lower"] < actual) & (actual < found["upper"])
    assert held.mean() == pytest.approx(0.9, abs=0.045)  # Three standard errors of 400.
    passed = found["verdict"].str.startswith("Can ").groupby(level=0).mean()
    assert passed["worse"] <= 0.05 and passed["better"] >= 0.8


def test_answers_to_one_prompt_do_not_count_as_independent():
    labels = panel(0, {"gpt": 0.85}, 100)[0].rename(columns={"task": "prompt"})
    copies = pd.concat(labels.assign(task=labels["prompt"] * 4 + x) for x in range(4))
    once, again = (table(x).loc["gpt"] for x in (copies[: len(labels)], copies))
    assert again["upper"] - again["lower"] == pytest.approx(once["upper"] - once["lower"], rel=0.05)


def test_a_judge_who_never_finds_a_rare_class_does_not_pass():
    labels, _ = panel(0, {"gpt": 1.0}, 1500, right=0.96, shares=[0.97, 0.03])
    found = table(labels.assign(label=labels["label"].mask(labels["worker"] == "gpt", 0)))
    assert found.loc["gpt", "lower"] > -0.02
    assert (
        "Cannot replace a person: clearly worse where people say 1" in found.loc["gpt", "verdict"]
    )


def test_a_constant_judge_seldom_passes_however_rare_the_other_class():
    panels = (panel(x, {"gpt": 1.0}, right=0.95, shares=[0.98, 0.02])[0] for x in range(40))
    found = pd.concat(table(x.assign(label=x["label"] * (x["worker"] != "gpt"))) for x in panels)
    assert found["verdict"].str.startswith("Can ").mean() <= 0.05


def test_too_few_labels_ask_for_more_and_that_many_settle_it():
    verdict = table(panel(0, {"gpt": 1.0}, 12, right=1.0)[0].assign(label=lambda x: x["task"] % 2))
    assert verdict.loc["gpt", "verdict"].startswith("More labels are needed")
    alone = table(panel(0, {"gpt": 0.9}, people=1)[0]).loc["gpt"]
    assert np.isnan(alone["difference"]) and "two people" in alone["verdict"]

    labels = panel(3, {"gpt": 0.87}, 80)[0]
    more = int(table(labels).loc["gpt", "verdict"].split()[5].replace(",", ""))
    copies = [labels.assign(task=labels["task"] + 80 * x) for x in range(2 + more // 80)]
    assert table(pd.concat(copies)).loc["gpt", "verdict"].startswith("Can replace")


def test_a_judge_who_gave_no_label_is_refused():
    with pytest.raises(ValueError, match="judges names 'gtp', who gave no label"):
        prepare(panel(0, {"gpt": 0.9})[0], judges=["gtp"])
