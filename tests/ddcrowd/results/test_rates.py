import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from tests.ddcrowd import evaluations
from tests.ddcrowd.helpers import HASTY
from tests.ddcrowd.studies import judged


@pytest.fixture(scope="module")
def favoured():
    """Two equal systems, and judges who pass nearly all of A's failures."""
    labels, truth = judged(0, lenient=0.8)
    labels["text"] = "Answer number " + labels["task"].astype(str)
    return labels, truth, dd.fit_crowd(labels, gold=truth.sample(300, random_state=0))


def test_gold_undoes_a_favour_that_the_probabilities_keep(favoured):
    fit = favoured[2]
    assert fit.probabilities[1].groupby(fit.tasks["system"]).mean().diff().iloc[1] < -0.08
    table = fit.rates("system", population=False).xs(1, level="label")
    assert table.eval("lower < 0.7 < upper < lower + 0.12").all()
    differences = fit.differences("system")
    assert differences.index.names == ["system", "other", "label"]
    ahead, behind = differences.loc["A", "B", 1], differences.loc["B", "A", 1]
    assert ahead["lower"] == pytest.approx(-behind["upper"]) and ahead["lower"] < 0 < ahead["upper"]
    assert ahead["probability_positive"] == pytest.approx(1 - behind["probability_positive"])


@pytest.mark.parametrize("gold", [0, 100])
def test_without_random_gold_a_favour_names_no_winner(favoured, gold):
    labels, truth, _ = favoured
    fit = dd.fit_crowd(labels, gold=truth[:gold], gold_sample="chosen")
    with pytest.warns(UserWarning, match="no random gold, so these rates assume"):
        row = fit.differences("system").loc["A", "B", 1]
    assert row["difference"] > 0.1 and row["lower"] < 0 and row["probability_positive"] < 0.95
    np.testing.assert_allclose(fit.prevalence["share"], fit.probabilities.mean(), atol=0.003)


def test_prevalence_is_the_rate_among_these_tasks_and_says_so(favoured, tmp_path):
    fit = favoured[2]
    pd.testing.assert_frame_equal(fit.prevalence, fit.rates(population=False))
    assert "of these 2,000 tasks" in str(fit.prevalence)
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(dd.load(tmp_path / "fit.nc").rates("system"), fit.rates("system"))


def test_groups_are_a_column_several_or_a_series_in_any_order(favoured):
    labels, _, fit = favoured
    by_vote = labels.set_index("task")["system"].iloc[::-1]
    pd.testing.assert_frame_equal(fit.rates(by_vote), fit.rates("system"))
    half = pd.Series(["odd", None] * 1000, fit.tasks.index)
    table = fit.rates(fit.about[["system"]].assign(half=half))
    assert table.index.names == ["system", "half", "label"] and ("B", "(none)", 1) in table.index
    assert fit.differences(["system", "gold"]).index[0] == (("A", False), ("A", True), 0)
    for by, message in [
        ("model", "own columns are 'system', 'text'"),
        (by_vote[:9], "no value for 1,997 tasks"),
        ("text", "Too many groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.rates(by)
    with pytest.raises(ValueError, match="paired has 2 values"):
        fit.rates(paired="system")
    with pytest.raises(ValueError, match="Only grades have a mean"):
        fit.rates(mean=True)


def test_a_sample_for_gold_hides_the_labels_and_comes_back_as_gold(favoured, tmp_path):
    labels, truth, fit = favoured
    sheet = fit.draw_for_gold(50)
    assert list(sheet) == ["system", "text", "label"] and sheet["label"].isna().all()
    assert not fit.tasks.loc[sheet.index, "gold"].any() and sheet["system"].nunique() == 2
    sheet.assign(label=truth).to_csv(tmp_path / "gold.csv")
    audit = dd.fit_crowd(labels, gold=tmp_path / "gold.csv", max_steps=20).audit
    assert audit["gold"].to_dict() == truth[sheet.index].to_dict()


def test_the_mean_grade_is_corrected_for_a_lenient_crowd():
    crowd = dd.simulate(600, 4, n_classes=4, ordered=True, random_seed=0)
    labels, system = crowd.labels.drop(columns="rt"), pd.Series(np.arange(600) % 2)
    codes = labels["label"].astype(int)
    labels["label"] = 1 + np.minimum(codes + labels["task"] % 2, 3)
    truth = crowd.truth.astype(int) + 1
    fit = dd.fit_crowd(labels, gold=truth[:150], gold_sample="random", ordered=True)
    table = fit.rates(system, mean=True, population=False)
    assert fit.tasks["expected_grade"].groupby(system).mean().diff().iloc[1] > 0.3
    # Twice an interval's half-width is over three standard errors.
    assert (
        abs(table["mean"] - truth.groupby(system).mean()) < table["upper"] - table["lower"]
    ).all()
    assert abs(fit.differences(system, mean=True).loc[(1, 0), "difference"]) < 0.25
    needed = fit.gold_needed(0.12, system, mean=True, population=False)
    assert fit.gold_needed(1.5, system, mean=True) == 0 < needed < 450


def evaluated(recipe, **options):
    made = recipe(np.random.default_rng(0))
    return made, dd.fit_crowd(made.labels, gold=made.gold, **made.options | options)


def near(row, actual):
    """Twice an interval's half-width is over three standard errors."""
    return abs(row.iloc[0] - actual) < row["upper"] - row["lower"]


def test_equal_gold_for_unequal_groups_is_random_and_is_weighted():
    made, fit = evaluated(evaluations.equal_gold)
    assert fit.audit["random"].all() and fit.audited
    assert "2.5% to 33% that depend on 'group'" in fit.design()
    assert "gold by group" in str(fit.rates())
    shares, overall = fit.rates("group").xs(1, level=1)["share"], fit.prevalence.loc[1]
    assert overall["share"] == pytest.approx(np.average(shares, weights=[40, 3, 3]), abs=0.015)
    right = (fit.labels == made.truth)[~fit.tasks["gold"]].mean()
    assert fit.expected_accuracy == pytest.approx(right, abs=0.06)
    by_group = fit.audit["right"].groupby(fit.tasks["group"]).mean()
    assert f"is {np.average(by_group, weights=[40, 3, 3]):.0%} (" in fit.conclusion


def test_control_tasks_are_not_the_population():
    made, fit = evaluated(evaluations.control_tasks, gold_sample="random")
    assert fit.audit["control"].sum() == 200 and "of these 1,800 tasks" in str(fit.prevalence)
    assert near(fit.rates().loc[1], 0.03) and "not the 200 control tasks" in fit.design()
    labels = made.labels.assign(known_label=made.labels["task"].map(made.gold))
    same = dd.fit_crowd(labels, gold=made.gold, gold_sample="random", **HASTY)
    assert same.audited and not same.audit["control"].any()


def test_a_system_that_skipped_the_hard_prompts_does_not_win():
    _, fit = evaluated(evaluations.skipped_prompts, gold_sample="random")
    row = fit.differences("group").loc[1, 0, 1]
    assert near(row, 0) and row["prompts"] == 180
    assert fit.differences("group", paired=False).loc[(1, 0, 1), "lower"] > 0.2


def test_a_group_without_gold_is_not_audited_and_wins_nothing():
    _, fit = evaluated(evaluations.group_without_gold)
    assert not fit.audited and "had no chance of random gold" in fit.conclusion
    with pytest.warns(UserWarning, match=r"does not cover the tasks of 1,"):
        row = fit.differences("group").loc[1, 0, 1]
    assert row["lower"] < 0 < row["difference"]


def test_blank_gold_is_counted_unless_it_only_lists_the_other_tasks(tmp_path):
    made, fit = evaluated(evaluations.blank_gold)
    blanks = made.gold.isna().sum()
    assert fit.missing["gold"].sum() == blanks and f"blank on {blanks} of its 150" in str(fit)
    made.gold.rename_axis("task").rename("label").to_csv(tmp_path / "gold.csv")
    from_file = dd.fit_crowd(made.labels, gold=tmp_path / "gold.csv")
    pd.testing.assert_frame_equal(from_file.prevalence, fit.prevalence)
    listed = dd.fit_crowd(made.labels, gold=made.gold.reindex(range(2000)), gold_sample="random")
    assert listed.missing.empty
    assert fit.prevalence.loc[1, "lower"] < listed.prevalence.loc[1, "lower"] - 0.04


def test_failures_to_answer_are_counted_by_group_with_the_tasks_that_they_lost(tmp_path):
    labels, truth = judged(0, tasks=200)
    task, worker = labels["task"], labels["worker"]
    failed = (task >= 390) | ((task >= 350) & (worker == 0))
    fit = dd.fit_crowd(
        labels.assign(label=labels["label"].mask(failed)), gold=truth[:390:4], **HASTY
    )
    fit.save(tmp_path / "fit.nc")
    for by in ("system", labels.set_index("task")["system"]):
        table = dd.load(tmp_path / "fit.nc").rates(by).xs(1, level=1)
        assert table[["failed", "lost"]].to_numpy().tolist() == [[0, 0], [70, 10]]
    absent = dd.fit_crowd(labels[~failed], judges=[0, 1, 2], gold=truth[:390:4], **HASTY)
    assert absent.rates("system")["failed"].tolist() == [0, 0, 40, 40]


def test_a_queue_is_a_group_and_too_many_differences_are_refused_before_any_fit(monkeypatch):
    labels, truth = judged(0, tasks=500)
    fit = dd.fit_crowd(labels.rename(columns={"system": "queue"}), gold=truth[::10], **HASTY)
    assert fit.rates("queue").index.levels[0].tolist() == ["A", "B"]
    monkeypatch.delattr("ddcrowd.fitting.rates.fit_shares")
    with pytest.raises(ValueError, match="Too many differences"), pytest.warns(UserWarning):
        fit.differences(pd.Series(range(1000)))


def test_a_difference_allows_for_the_tasks_that_judges_refused_to_be_all_failures():
    labels, truth = judged(0, tasks=600)
    refused = (
        (labels["system"] == "A") & (labels["task"].map(truth) == 0) & (labels["task"] % 3 > 0)
    )
    labels = labels.assign(label=labels["label"].mask(refused), prompt=labels["task"] % 600)
    gold = truth[labels.dropna()["task"].unique()[::5]]
    fits = [
        dd.fit_crowd(x, gold=gold, gold_sample="random", **HASTY) for x in (labels, labels.dropna())
    ]
    for paired in (None, False):
        row, blind = (x.differences("system", paired=paired).loc["A", "B", 1] for x in fits)
        assert row["difference"] == pytest.approx(blind["difference"]) and blind["lower"] > 0.1
        moved = refused[:1800].mean() * 0.7 / (1 - refused[:1800].mean())  # If all had failed.
        assert row["lower"] < row["difference"] - moved


def test_gold_on_a_few_whole_prompts_is_no_audit():
    made = evaluations.several_answers(np.random.default_rng(0), 2)
    assert not dd.fit_crowd(
        made.labels, gold=made.truth[:40], gold_sample="random", **HASTY
    ).audited
