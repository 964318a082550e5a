"""The account of what was read, and the one table of doubts."""

import json
from html import escape

import arviz as az
import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from bayesconf._shared.doubts import Doubt
from ddcrowd.command import main
from ddcrowd.reading.labels import read_votes
from ddcrowd.wording.doubts import PHRASES, CrowdDoubts
from tests.ddcrowd.helpers import HASTY, simulate


@pytest.fixture(scope="module")
def plain():
    labels, truth = simulate(150, 4, [0.85] * 4)
    return labels, truth, dd.fit_crowd(labels)


def test_a_sound_crowd_without_times_has_no_note(plain):
    *_, fit = plain
    assert fit.notes == [] and fit.doubts.empty and "None is rt" in fit.account[1]


def test_the_fit_its_batch_the_commands_and_the_report_open_with_what_was_read(
    plain, tmp_path, capsys
):
    labels, *_ = plain
    table = labels.assign(label=labels["label"].map({0: "no", 1: "yes"}), status="approved")
    table.loc[:6, "status"] = "rejected"
    table.rename(columns={"worker": "Rater", "label": "vote"}).to_csv(path := tmp_path / "a.csv")
    fit, (no, yes) = dd.fit_crowd(path, **HASTY), labels["label"][7:].value_counts().sort_index()
    assert fit.account == [
        "4 workers gave 593 answers on 149 tasks, in 2 classes, with 7 rows left out.",
        "Columns: worker from 'Rater'; label from 'vote'; task by name. None is rt.",
        f"Votes by answer: 'no' ({no}), 'yes' ({yes}).",
        "7 rows were left out: rejected.",
    ]
    assert fit.next_batch(path).account[2:] == fit.account[2:]
    page = fit.report(tmp_path / "a.html").read_text("utf-8")
    assert page.index(escape(fit.account[-1])) < page.index("<h2>")
    fit.save(tmp_path / "a.nc")
    assert main(["rates", str(tmp_path / "a.nc")]) == 0
    assert capsys.readouterr().out.startswith("\n".join(fit.account))


def test_made_columns_say_where_they_came_from(plain, tmp_path):
    labels, *_ = plain
    wide = labels.pivot_table("label", "task", "worker").add_prefix("rater_").reset_index()
    assert read_votes(wide).origins == {
        "task": "'task'",
        "worker": "the header",
        "label": "the cells of a matrix",
    }
    for one, own in labels.groupby("worker"):
        own.drop(columns="worker").to_csv(tmp_path / f"w{one}.csv", index=False)
    assert read_votes(tmp_path).origins["worker"] == "the files' names"
    records = [
        {"id": x, "votes": y[["worker", "label"]].to_dict("records")}
        for x, y in labels.groupby("task")
    ]
    (path := tmp_path / "nested.json").write_text(json.dumps(records))
    assert read_votes(path).origins == {
        "task": "'id'",
        "worker": "within 'votes'",
        "label": "within 'votes'",
    }


def test_a_doubt_of_the_tables_is_warned_of_kept_and_sized(plain, tmp_path):
    labels, truth, _ = plain
    with pytest.warns(UserWarning, match="worse than chance") as warned:
        fit = dd.fit_crowd(labels, gold=1 - truth[:40], **HASTY)
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(dd.load(tmp_path / "fit.nc").doubts, fit.doubts)
    row = fit.doubts.set_index("doubt").loc["gold_disagrees"]
    share = labels.groupby("task")["label"].mean()[:40]
    assert row["size"] == pytest.approx(np.mean((share - 0.5) * (2 * truth[:40] - 1) <= 0))
    assert str(warned[0].message) == f"{row['what']} {row['remedy']}" == fit.shortfalls[0]


def test_each_question_names_its_own(plain):
    labels, *_ = plain
    single = labels[labels["worker"] == labels["task"] % 4]
    both = pd.concat([labels.assign(question="size"), single.assign(question="tone")])
    fits = dd.fit_crowd(both, by="question")
    assert fits.doubts[["doubt", "condition"]].to_numpy().tolist() == [["single_votes", "tone"]]
    assert fits.notes[0].startswith("tone: 100% of the tasks have one label")


def test_every_template_can_be_filled():
    kinds = [x for x, y in PHRASES.items() if isinstance(y.what, str) and isinstance(y.remedy, str)]
    table = CrowdDoubts(None, [Doubt(x, "bo", "cat", 0.5, 1.0) for x in kinds]).table()
    assert len(table) > 10 and not table["what"].str.contains(r"[{}]|nan\b").any()


def test_loo_is_near_the_score_of_the_true_model(plain):
    labels, _, fit = plain
    ones = labels.groupby("task")["label"].sum()
    true = np.log((0.85**ones * 0.15 ** (4 - ones) + 0.15**ones * 0.85 ** (4 - ones)) / 2).sum()
    found = az.loo(fit.idata, pointwise=True)
    # A fit pays about half a nat for each of its ten or so parameters.
    assert found.elpd == pytest.approx(true, abs=8) and found.elpd_i.size == 150


def test_files_with_other_names_are_all_accounted_for(plain, tmp_path):
    labels, *_ = plain
    labels[:100].rename(columns={"label": "answer"}).to_csv(tmp_path / "a.csv", index=False)
    labels[100:].assign(rt=1 + labels["task"] % 7).to_csv(tmp_path / "b.csv", index=False)
    origins = read_votes(tmp_path).origins
    assert origins["label"] == "'answer' or 'label'" and origins["rt"] == "'rt'"
