import base64
import re
import warnings
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import ddcrowd as dd
from ddcrowd.results.questions import QuestionFits
from tests.ddcrowd.studies import judged, panel


def test_conclusion_first_ids_as_text_and_every_figure(tmp_path, vetting):
    fit, truth = vetting
    fit.save(tmp_path / "fit.nc")
    page = dd.load(tmp_path / "fit.nc").report(tmp_path / "a.html", truth=truth).read_text()
    order = [
        page.index(x)
        for x in (
            "Measured against the truth",
            "share of these 300 tasks",
            "not helping",
            "had a probability under",
            "Krippendorff",
            "R-hat",
            "Drift is how fast",
            "informed consent",
        )
    ]
    assert order == sorted(order)
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count('<img src="data:image/png') == 7


def test_pseudonyms_hide_every_worker(tmp_path, vetting):
    page = vetting[0].report(tmp_path / "a.html", pseudonyms=True).read_text()
    assert "W01" in page
    assert not any(name in page for name in ("honest0", "&lt;script", "=1+1", r"\oops"))


def test_without_times_nothing_speaks_of_them_or_of_consent(tmp_path, plain_fit):
    page = re.sub(r"base64,[^\"]*", "", plain_fit.report(tmp_path / "a.html").read_text()).lower()
    assert "krippendorff" in page
    assert not re.search(r"\btimes?\b|consent|drift|diffusion", page)


def test_the_shared_parameters_have_a_mean_an_sd_and_an_interval(tmp_path, plain_fit):
    page = re.sub(r"<[^>]*>|\s", " ", plain_fit.report(tmp_path / "a.html").read_text())
    cells = page.partition("R-hat")[2].split()
    assert " mean sd lower upper " in " ".join(cells)
    draws = plain_fit.idata["posterior"]["crowd_skill"].to_numpy()
    expected = [draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.05, 0.95])]
    assert cells[cells.index("crowd_skill") + 1 :][:4] == [f"{x:.3f}" for x in expected]


def test_no_planted_id_reaches_a_page_or_a_figure(crowd, tmp_path, monkeypatch):
    labels = crowd.labels.assign(rt=crowd.labels["rt"].mask(crowd.labels["task"] == 3, -1))
    labels["task"] = "zelda1/" + labels["task"].astype(str)
    (tmp_path / "in").mkdir()
    for worker, rows in labels.groupby("worker"):
        rows.drop(columns="worker").to_csv(tmp_path / "in" / f"zelda{worker}.csv", index=False)
    fit, drawn, save = dd.fit_crowd(tmp_path / "in", max_steps=180), [], Figure.savefig

    def spy(figure, *arguments, **options):
        save(figure, *arguments, **options)
        drawn.extend(text.get_text() for text in figure.findobj(Text))

    monkeypatch.setattr(Figure, "savefig", spy)
    assert "zelda0.csv" in " ".join(fit.account)
    page = fit.report(tmp_path / "a.html", pseudonyms=True).read_text("utf-8")
    assert "zelda" not in page + "".join(drawn) and "W01" in drawn and "may name people" in page
    with pytest.raises(ValueError, match="hold people's ids"):
        QuestionFits({"Is zelda2 right?": fit}).report(tmp_path / "b.html", pseudonyms=True)


def test_short_ids_and_those_of_workers_without_a_vote_are_hidden_too(crowd, tmp_path):
    labels = crowd.labels[["task", "worker", "label"]].assign(status="done")
    labels["worker"] = labels["worker"].astype(str).replace({"0": "Zq", "1": "zelda"})
    labels.loc[labels["worker"] == "zelda", "status"] = "rejected"
    labels["task"] = "zelda_Zq_" + labels["task"].astype(str)
    fit = dd.fit_crowd(labels, max_steps=150.5)
    page = fit.report(tmp_path / "a.html", pseudonyms=True).read_text("utf-8")
    assert not re.search("zelda|Zq", re.sub(r"base64,[^\"]*", "", page))
    named = replace(fit, probabilities=fit.probabilities.set_axis(["ask zelda", "no"], axis=1))
    with pytest.raises(ValueError, match="classes hold people's ids"):
        named.report(tmp_path / "b.html", pseudonyms=True)


def test_one_accuracy_rates_by_group_and_doubtful_tasks_with_their_text(tmp_path):
    labels, truth = judged(0, tasks=100)
    labels["text"] = "<b>Answer</b> " + labels["task"].astype(str)
    names, gold = {0: "不合格", 1: "合格"}, truth.sample(60, random_state=0)
    fit = dd.fit_crowd(labels.replace({"label": names}), gold=gold.map(names), gold_sample="random")
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each box that it draws.
        page = fit.report(tmp_path / "a.html").read_text("utf-8")
        dd.plots.rates(fit, "system").figure.savefig(tmp_path / "rates.png")
    assert page.count("accuracy is") == 1 and "The model expects" not in page
    assert f"&lt;b&gt;Answer&lt;/b&gt; {fit.to_relabel().index[0]}<" in page
    drawn = [base64.b64decode(x).decode() for x in re.findall(r'svg\+xml;base64,([^"]*)', page)]
    assert ">Share that is 合格<" in drawn[0] and ">B<" in drawn[0]


def test_the_tasks_columns_carry_no_worker_to_a_page_with_pseudonyms(crowd, tmp_path):
    labels = crowd.labels[["task", "worker", "label"]].sample(frac=1, random_state=0)
    labels = labels.drop_duplicates("task").assign(
        email=lambda x: x["worker"].map("zelda{}@x".format)
    )
    labels.loc[labels.index[0], "email"] = "zelda@home"
    labels["worker"] = labels["worker"].map("link{}".format)
    labels["text"] = labels["task"].map("Task {} went to ".format) + labels["worker"]
    labels["team"] = np.where(labels["task"] % 2, "of link0", "other")
    fit = dd.fit_crowd(labels, max_steps=100)
    fit = replace(fit, tasks=fit.tasks.assign(probability=0.6))
    page = fit.report(tmp_path / "a.html", pseudonyms=True).read_text("utf-8")
    assert not re.search(r"zelda|link\d", re.sub(r'base64,[^"]*', "", page)) and "went to …" in page
    with pytest.raises(ValueError, match="cannot tell who a worker is"):
        fit.report(tmp_path / "a.html", pseudonyms=True, by="email")


def test_a_page_opens_with_the_groups_that_were_asked_for_and_asks_no_judge_twice(tmp_path):
    labels, truth = judged(0, tasks=150)
    fit = dd.fit_crowd(labels, gold=truth[::4], gold_sample="random", max_steps=180)
    asked, plain = (fit.report(tmp_path / "a.html", by=x).read_text() for x in ("system", None))
    assert asked.index("1 comparison between groups") < asked.index("Quote this figure")
    assert plain.index("1 comparison between groups") > plain.index("Quote this figure")
    assert "The share that is 1 runs from" in asked
    assert "Every worker has answered them" in plain and "Another vote" not in plain
    assert "balanced accuracy (90%)" in plain


def test_grades_are_measured_by_their_error(tmp_path):
    labels, truth = panel(0, {}, 200, right=0.6, classes=4, ordered=True)
    labels["label"] *= 10
    fit = dd.fit_crowd(labels, gold=10 * truth[:80], gold_sample="random", ordered=True)
    errors = (fit.audit["label"] - fit.audit["gold"], (fit.labels - 10 * truth)[80:])
    for given, error in zip((None, 10 * truth), errors, strict=True):
        page = fit.report(tmp_path / "a.html", truth=given).read_text()
        assert f"off by {error.abs().mean():.2f} grades on average" in page
        assert "accuracy is" not in page.partition("Quote this figure")[0]
