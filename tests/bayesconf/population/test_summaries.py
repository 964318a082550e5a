"""Confidence, the criterion and d′, for people simulated with none of the package's code."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesconf as bc
from tests.bayesconf.population.quick import shorten
from tests.benchmarks.population_studies import itg_trials, staircase_study

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")
QUICK, UNSURE = {"draws": 100, "n_jobs": 1}, np.array([0.6, 1.2])


@pytest.fixture(autouse=True)
def one_short_attempt(monkeypatch):
    shorten(monkeypatch, 60)


def errors(table, truth):
    """Return how many posterior SDs each row's mean lies from the truth."""
    return np.abs(table["mean"] - truth) * 3.29 / (table["upper"] - table["lower"])


def test_each_change_appears_in_its_own_parameter_alone():
    """One condition raises the ratings. In the other, three targets in four are the second."""
    rng, tables = np.random.default_rng(0), []
    for person in range(6):
        plain, bold = (itg_trials(1.5, 0.8, 0, UNSURE * x, 600, rng) for x in (1, 0.5))
        biased = itg_trials(2.0, 0.8, -0.5, UNSURE, 900, rng)
        biased = biased[(biased["target"] == 2) | (biased.index < 300)]
        named = {"plain": plain, "bold": bold, "biased": biased}
        tables += [rows.assign(subject=person, told=told) for told, rows in named.items()]
    trials, names = pd.concat(tables), ["confidence", "criterion", "d_prime", "m_ratio"]
    fit = bc.fit_population(trials, effects=dict.fromkeys(names, "told"), **QUICK)
    rated = trials.groupby("told", sort=False)["confidence"].mean()
    for name, truth in zip(names, (rated, [0, 0, -0.5], [1.5, 1.5, 2], 0.8), strict=True):
        assert errors(fit.means(name), truth).max() < 3
    bolder = pd.concat(
        {
            x: fit.contrasts(x, "told", at={"told": ["plain", "bold"]}).loc["bold - plain"]
            for x in names
        },
        axis=1,
    ).T
    assert bolder.loc["confidence", "lower"] > 0.3 and errors(bolder[1:], 0).max() < 3
    assert (
        bolder.loc["confidence", "bayes_factor_01"] < 0.01 < 1 < bolder["bayes_factor_01"][1:].min()
    )
    assert "sigma" not in fit.subjects
    assert {*fit.doubts["doubt"]} <= {
        "r_hat",
        "effective_draws",
        "by_choice",
    }  # Its chains are short.


def test_the_criterion_is_the_classical_one_though_every_miss_is_a_lapse():
    rng, tables = np.random.default_rng(0), []
    for person in range(6):
        rows, blind = itg_trials(6.0, 1.0, -2.5, 3 * UNSURE, 600, rng), rng.random(600) < 0.08
        response = ["choice", "confidence"]
        rows.loc[blind, response] = rng.permutation(rows[response].to_numpy())[blind]
        tables.append(rows.assign(subject=person))
    trials = pd.concat(tables)
    found = bc.fit_population(trials, effects={"criterion": "1"}, **QUICK).means("criterion")
    assert errors(found, bc.measures(trials)["criterion"].mean()).item() < 3
    assert (found["upper"] - found["lower"]).item() < 0.3


def test_groups_differ_in_a_slider_though_its_levels_are_each_persons_quantiles():
    rng, tables = np.random.default_rng(0), []
    for person in range(8):
        rows = itg_trials(1.5, 0.8, 0, np.linspace(0, 3, 60), 200, rng)
        rows["confidence"] += 20 + 15 * (person % 2)
        tables.append(rows.assign(subject=person, group="ab"[person % 2]))
    trials = bc.read_trials(pd.concat(tables), levels=3)
    fit = bc.fit_population(trials, effects={"confidence": "group"}, **QUICK)
    found = fit.contrasts("confidence", "group")
    assert errors(found, 15).item() < 3 and found["lower"].item() > 10
    with pytest.raises(ValueError, match="cut at their own quantiles"):
        levels = bc.read_trials(pd.concat(tables)).drop(columns="confidence_original")
        bc.fit_population(levels, effects={"confidence": "group"})
    classical = bc.measures(trials)["mean_confidence"].to_numpy()
    assert classical == pytest.approx([rows["confidence"].mean() for rows in tables])


def test_with_one_strength_in_each_condition_d_prime_is_as_it_was_shown():
    rng = np.random.default_rng(0)
    trials = pd.concat(
        itg_trials(d, 0.8, 0, UNSURE, 400, rng).assign(subject=one, strength=d / 10, task=task)
        for one in range(4)
        for task, d in (("hard", 1.0), ("easy", 2.0))
    )
    blank = itg_trials(0, 0.8, 0, UNSURE, len(trials[::8]), rng).to_dict("list")
    trials = pd.concat([trials, trials[::8].assign(strength=0, **blank)])
    with pytest.raises(ValueError, match="needs a strength that the conditions share"):
        bc.fit_population(trials, effects={"sigma": "task"})
    fit = bc.fit_population(trials, effects={"d_prime": "task"}, **QUICK)
    assert errors(fit.means("d_prime"), [1, 2]).max() < 3 and "those differ" in fit.conclusion


def test_ratings_that_follow_the_strength_are_neither_lapses_nor_insight():
    trials = staircase_study(0, people=16, trials=500, visibility=0.6)
    fit, plain = (
        bc.fit_population(trials, priors=x, **QUICK)
        for x in (None, {"strength_bias": pm.Normal.dist(0, 1e-3)})
    )
    assert errors(fit.means("m_ratio"), 0.8).item() < 3 < errors(plain.means("m_ratio"), 0.8).item()
    assert (
        fit.means("lapse")["mean"].item() < 0.03 and fit.means("strength_bias")["lower"].item() > 0
    )
    assert "near its limit" in " ".join(plain.notes) and "near its limit" not in " ".join(fit.notes)


def test_sliders_that_were_read_apart_keep_their_values():
    rng = np.random.default_rng(0)
    rows = itg_trials(1.5, 0.8, 0, np.linspace(0, 3, 60), 200, rng)
    both = (rows.assign(confidence=rows["confidence"] + x, shift=x) for x in (20, 40))
    means = bc.measures(pd.concat(map(bc.read_trials, both)), by="shift")["mean_confidence"]
    assert means.diff().iloc[1] == pytest.approx(20)
