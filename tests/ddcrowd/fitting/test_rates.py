"""The model of rates, given probabilities that are made up, so that many studies are quick."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import beta

from ddcrowd.data.groups import find_groups
from ddcrowd.data.sampling import find_sampling
from ddcrowd.data.strata import Labelled, error_correlation, stratify
from ddcrowd.fitting.rates import fit_shares
from ddcrowd.results.rate_design import RateDesign
from ddcrowd.results.rate_tables import SDS, Rates


def fitted(labelled, asked, tasks, by=None, paired=None):
    groups, count = find_groups(tasks, by), labelled.known.shape[1]
    sampling = find_sampling(tasks, asked, groups.group, paired)
    design = RateDesign(np.ones(len(tasks), bool), groups, sampling, labelled.known.any(axis=1), {})
    shares = fit_shares([labelled], np.eye(count), design, 0)
    return Rates(shares, pd.RangeIndex(count, name="label"), design)


def rates(yes, truth, gold, by=None, paired=None, blank=False, **columns):
    """The tasks that are marked as ``gold``, or that many of the first, are a random sample."""
    asked = np.arange(len(truth)) < gold if np.isscalar(gold) else gold
    known = np.eye(2)[1 * truth] * (asked & ~np.asarray(blank))[:, None]
    labelled = Labelled(np.column_stack([1 - yes, yes]), known)
    return fitted(labelled, asked, pd.DataFrame(columns, range(len(truth))), by, paired)


def test_where_the_crowd_knows_nothing_the_interval_is_that_of_the_gold_alone():
    truth = np.arange(5000) % 10 < 3
    row = rates(np.full(5000, 0.5), truth, 200).table(True).loc[1]
    np.testing.assert_allclose(row, beta(60.5, 140.5).ppf([0.5, 0.05, 0.95]), atol=0.006)


def test_with_every_task_known_only_the_sampling_error_is_left():
    found = rates(np.full(40, 0.9), np.arange(40) < 4, 40)
    np.testing.assert_allclose(found.table(False).loc[1], 0.1)
    ends = found.table(True).loc[1, ["lower", "upper"]]
    np.testing.assert_allclose(ends, beta(4.5, 36.5).ppf([0.05, 0.95]), atol=0.008)


def test_intervals_cover_groups_that_the_crowd_favours_unequally():
    rng, held, errors = np.random.default_rng(0), [], []
    for _ in range(12):
        system, seen = rng.integers(10, size=1500), rng.normal(0.5, 2.5, 1500)
        truth = rng.random(1500) < expit(0.6 * seen - 0.7 + rng.normal(0, 1, 10)[system])
        table = rates(expit(seen), truth, 150, "system", system=system).table(False).xs(1, level=1)
        actual, naive = pd.DataFrame({0: truth, 1: expit(seen)}).groupby(system).mean().T.values
        held.append((table["lower"] <= actual) & (actual <= table["upper"]))
        errors.append([np.abs(table["share"] - actual).mean(), np.abs(naive - actual).mean()])
    assert np.mean(held) == pytest.approx(0.9, abs=0.08)  # Three standard errors of 120.
    assert np.mean(errors, axis=0) @ [1, -0.6] < 0


def prompts(rng, count=200, answers=1):
    """Two equal systems, on prompts that are mostly passed or mostly failed."""
    prompt, system, _ = np.indices((count, 2, answers)).reshape(3, -1)
    return rng.random(prompt.size) < rng.beta(0.2, 0.2, count)[prompt], prompt, system


@pytest.mark.parametrize("answers", [1, 5])
def test_paired_intervals_have_the_standard_errors_of_the_prompts(answers):
    truth, prompt, system = prompts(np.random.default_rng(0), answers=answers)
    found = rates(np.full(truth.size, 0.5), truth, truth.size, "s", s=system, prompt=prompt)
    means = pd.Series(truth).groupby([prompt, system]).mean().unstack()
    for row, values in [
        (found.table(True).loc[0, 1], means[0]),
        (found.differences(True).loc[0, 1, 1], means[0] - means[1]),
    ]:
        assert row.iloc[0] == pytest.approx(values.mean())
        assert row["upper"] - row["lower"] == pytest.approx(SDS * values.sem(), rel=0.1)


def test_a_system_that_skipped_the_hard_prompts_is_compared_on_those_that_it_answered():
    truth, prompt, system = prompts(np.random.default_rng(1), 400)
    kept = (system == 0) | truth[::2][prompt] | (prompt % 3 == 0)
    truth[~kept] = False
    truth[1::2], columns = truth[::2], {"s": system[kept], "prompt": prompt[kept]}
    given = np.full(kept.sum(), 0.5), truth[kept], kept.sum(), "s"
    assert rates(*given, False, **columns).differences(True).loc[(1, 0, 1), "lower"] > 0.1
    row = rates(*given, **columns).differences(True).loc[1, 0, 1]
    assert row["difference"] == pytest.approx(0) and row["lower"] < 0 < row["upper"]


def test_each_prompt_counts_once_in_a_difference_however_often_it_was_answered():
    prompt = np.concatenate([np.arange(100), np.repeat(np.arange(100), [1] * 50 + [9] * 50)])
    system, truth = np.arange(prompt.size) >= 100, prompt >= 50
    found = rates(np.full(truth.size, 0.5), truth, truth.size, "s", s=system, prompt=prompt)
    assert found.table(True).loc[(True, 1), "share"] == pytest.approx(0.9)
    row = found.differences(True).loc[True, False, 1]
    assert row["difference"] == pytest.approx(0) and row["prompts"] == 100


def test_a_rate_without_groups_has_the_standard_error_of_its_prompts():
    truth, prompt, _ = prompts(np.random.default_rng(2), answers=5)
    row = rates(np.full(truth.size, 0.5), truth, truth.size, prompt=prompt).table(True).loc[1]
    error = pd.Series(truth).groupby(prompt).mean().sem()
    assert row["upper"] - row["lower"] == pytest.approx(SDS * error, rel=0.08)


def test_gold_on_whole_prompts_whose_errors_are_one_counts_as_those_prompts():
    prompt = np.arange(8000) // 10
    truth = prompt % 10 < 3
    row = rates(np.full(8000, 0.5), truth, 600, prompt=prompt).table(True).loc[1]
    np.testing.assert_allclose(row, beta(18.5, 42.5).ppf([0.5, 0.05, 0.95]), atol=0.015)


@pytest.mark.parametrize("correlation", [0.0, 0.6])
def test_the_correlation_of_errors_within_prompts_is_recovered(correlation):
    rng, prompt = np.random.default_rng(0), np.arange(6000) // 4
    errors = correlation**0.5 * rng.normal(size=1500)[prompt]
    errors += (1 - correlation) ** 0.5 * rng.normal(size=6000)
    assert error_correlation(errors[:, None], prompt) == pytest.approx(correlation, abs=0.04)


def test_gold_at_two_rates_gives_the_stratified_estimate():
    rare, turn = np.arange(11_000) >= 10_000, np.arange(11_000)
    truth, gold = turn % 10 < np.where(rare, 9, 2), (turn < 300) | (turn >= 10_700)
    row = rates(np.full(11_000, 0.5), truth, gold, language=rare).table(False).loc[1]
    error = 10 / 11 * np.sqrt(0.2 * 0.8 / 300)
    assert row["share"] == pytest.approx(truth.mean(), abs=0.005)
    assert row["upper"] - row["lower"] == pytest.approx(SDS * error, rel=0.1)


def test_blanks_could_be_nearly_all_of_either_class():
    turn = np.arange(8000)
    found = rates(np.full(8000, 0.5), turn % 2 == 0, 1000, blank=turn % 10 < 2).table(False)
    np.testing.assert_allclose(found.loc[1], [0.5, 0.4, 0.6], atol=0.02)  # Manski's bounds.


def test_the_planned_gold_gives_the_planned_width():
    rng = np.random.default_rng(0)
    yes = expit(rng.normal(0, 2, 4000))
    truth = rng.random(4000) < yes
    first = rates(yes, truth, 100)
    row = rates(yes, truth, 100 + first.gold_needed(0.06, True)).table(True).loc[1]
    assert row["upper"] - row["lower"] == pytest.approx(0.06, rel=0.12)
    assert first.gold_needed(0.5, True) == 0
    with pytest.raises(ValueError, match=r"sampling error leaves 0\.02"):
        first.gold_needed(0.01, True)


@settings(max_examples=8)
@given(st.integers(0, 99), st.integers(1, 40), st.integers(2, 5), st.integers(1, 4), st.booleans())
def test_shares_sum_to_one_and_lie_in_their_intervals(seed, tasks, classes, groups, ordered):
    rng = np.random.default_rng(seed)
    gold = np.where(rng.random(tasks) < rng.random(), rng.integers(classes, size=tasks), -1)
    probabilities = rng.dirichlet([0.05] * classes, tasks)
    labelled = Labelled(probabilities, gold[:, None] == np.arange(classes), ordered)
    table = pd.DataFrame(
        {"g": rng.integers(groups, size=tasks), "prompt": rng.integers(9, size=tasks)}
    )
    shares = fitted(labelled, rng.random(tasks) < 0.5, table, "g")
    design = shares.design
    assert stratify(labelled, design.groups.group, design.sampling, 99).tasks.sum() == tasks
    for table in map(shares.table, (False, True)):
        np.testing.assert_allclose(table["share"].groupby("g").sum(), 1)
        assert table.eval("0 <= lower <= share <= upper <= 1").all()
