"""Means, contrasts and sentences, from draws that are made up, and so have known answers."""

import re
from dataclasses import astuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesconf as bc
from bayesconf.data.formulas import evaluate_formula
from bayesconf.data.links import Link
from bayesconf.results.migration import population_checks
from bayesconf.results.population import PopulationFit

PEOPLE = pd.DataFrame({"subject": range(12), "group": ["well"] * 8 + ["ill"] * 4})
PEOPLE["age"] = 20.0 + np.arange(12) ** 1.5
CELLS = PEOPLE.merge(pd.DataFrame({"time": ["before", "after"]}), how="cross")
LOG, PLAIN = Link(0, np.inf, -0.2, 0.5), Link(-np.inf, np.inf, 0, 0.5)
IN_TIME = {"time": ["before", "after"]}
SCORES = stats.norm.ppf((np.arange(2_000) + 0.5) / 2_000)


def made_up(formula, truth, link=PLAIN, cells=CELLS, conditions=("time",), noise=1e-4):
    """Return a fit of ``m`` whose cells' means are ``truth``, plus noise on each coefficient."""
    conditions, rng = list(conditions), np.random.default_rng(0)
    terms = evaluate_formula(formula, cells, conditions)
    number = cells.groupby(conditions, observed=True).ngroup()
    within, design = np.eye(number.max() + 1)[number], terms.matrix.to_numpy()
    scores = np.array([rng.permutation(SCORES) for _ in design.T]).T
    mean = cells.eval(truth).to_numpy(float) + (noise * scores) @ design.T
    variables = {
        "m_effect": ("m_term", mean @ terms.weights(within).T),
        "m_median": ("condition", link.inverse(mean @ within / within.sum(axis=0))),
        "m_sd": ("condition", 1 + 0.1 * rng.random((len(mean), within.shape[1]))),
        "m": ("cell", link.inverse(mean)),
    }
    posterior = xr.Dataset(
        {x: (("chain", "draw", d), y.reshape(4, 500, -1)) for x, (d, y) in variables.items()},
        {"m_term": list(terms.matrix)},
    )
    groups = {
        "posterior": posterior,
        "sample_stats": xr.Dataset({"diverging": ("draw", [False])}),
        "constant_data": xr.Dataset({"m_design": (("cell", "m_term"), design)}, posterior.coords),
    }
    record = {"effects": {"m": formula}, "links": {"m": astuple(link)}, "conditions": conditions}
    record |= {"traits": [x for x in cells.columns[1:] if x not in conditions]}
    record |= {"transducer": "linear", "observer": "made up", "vouched": False, "needs_signal": []}
    record["order"] = {x: [*cells[x].unique()] for x in cells.select_dtypes(["object", "string"])}
    checks = pd.DataFrame({"trials": 100, "predictive_p": 0.5, "reliable": True}, cells.index)
    checks = population_checks(checks, cells, record)
    nobody = pd.DataFrame(columns=["subject", "reason", "trials"])
    tables = cells, checks, nobody, nobody
    return PopulationFit(xr.DataTree.from_dict(groups), *tables, record, xr.Dataset())


CROSSED = (
    "0.3 * (time == 'after') - 0.2 * (group == 'ill') + 0.4 * (time == 'after') * (group == 'ill')"
)


@pytest.mark.parametrize(
    "formula", ["time * group", "S(time) * T(group, 'well')", "0 + time:group"]
)
def test_means_and_contrasts_are_the_same_under_any_coding(formula):
    fit = made_up(formula, CROSSED, LOG)
    means, own = fit.means("m", ["group", "time"]), np.exp([0, 0.3, -0.2, 0.5])
    assert means.index.tolist() == [(x, y) for x in ("well", "ill") for y in ("before", "after")]
    assert list(means) == ["mean", "lower", "upper"]
    assert means["mean"].to_numpy() == pytest.approx(own, abs=1e-4)
    simple = fit.contrasts("m", "time", by="group", at=IN_TIME)["mean"]
    assert simple.to_dict() == pytest.approx(
        {("well", "after - before"): own[1] - own[0], ("ill", "after - before"): own[3] - own[2]},
        abs=1e-4,
    )
    twice = fit.contrasts(
        "m", ["time", "group"], scale="link", at=IN_TIME | {"group": ["well", "ill"]}
    )["mean"]
    assert twice.to_dict() == pytest.approx({("after - before", "ill - well"): 0.4}, abs=1e-4)
    # The groups count equally, though one is twice the size of the other.
    assert fit.contrasts("m", "time", scale="link", at=IN_TIME)["mean"].item() == pytest.approx(
        0.5, abs=1e-4
    )


def test_a_sentence_gives_each_effect_averaged_over_its_interactions():
    assert [
        re.sub(r" \(90%.*| \(Bayes.*?\)", "", x) for x in made_up("time * group", CROSSED).findings
    ] == [
        "m is 0.5 lower where time is before than where it is after, averaged over group",
        "The data favour no effect, and do not settle whether m is higher or "
        "lower where group is well than where it is ill, averaged over time",
        "The effect of time (before against after) on m is 0.4 higher where group is well than "
        "where it is ill",
        "Bayes factors are against a normal effect with an SD of 0.25 in m.",
    ]


@pytest.mark.parametrize("age", ["age", "scale(age)", "poly(age, 2)"])
def test_a_trait_is_held_at_its_mean_or_where_it_is_asked(age):
    fit, ages = (
        made_up(f"time * {age}", "0.01 * age * (time == 'after')", noise=1e-7),
        PEOPLE["age"],
    )
    assert fit.contrasts("m", "time", at=IN_TIME)["mean"].item() == pytest.approx(
        0.01 * ages.mean()
    )
    around = fit.contrasts("m", "time", by="age", at=IN_TIME)["mean"].to_numpy()
    assert around == pytest.approx(0.01 * (ages.mean() + ages.std() * np.array([-1, 0, 1])))
    chosen = fit.means("m", "age", at={"age": [50, 30], "time": "after"})["mean"]
    assert chosen.to_dict() == pytest.approx({50: 0.5, 30: 0.3})
    assert f"m is {0.01 * ages.mean():.2f} lower where time is before" in fit.conclusion


def test_a_condition_outside_the_formula_has_its_own_means():
    fit = made_up("group", "1.0 * (time == 'after') - 0.2 * (group == 'ill')")
    assert fit.means("m")["mean"].to_numpy() == pytest.approx([0, 1, -0.2, 0.8], abs=1e-4)


def test_a_combination_that_nobody_did_has_no_mean():
    cells = CELLS.merge(pd.DataFrame({"dose": [0, 5]}), how="cross")
    cells = cells.query("time == 'after' or dose == 0").reset_index(drop=True)
    fit = made_up("time + C(dose)", "0.1 * dose", cells=cells, conditions=["time", "dose"])
    assert fit.means("m").index.tolist() == [("before", 0), ("after", 0), ("after", 5)]
    assert fit.contrasts("m", "dose", "time").index.tolist() == [("after", "5 - 0")]
    # Averaged over whatever doses each time had, the times would seem to differ.
    assert fit.contrasts("m", "time")["mean"].item() == pytest.approx(0, abs=1e-4)


def test_categories_keep_their_order_in_tables_and_figures():
    cells = CELLS.assign(time=pd.Categorical(CELLS["time"], ["after", "before"]))
    fit = made_up("time * group", CROSSED, cells=cells)
    assert fit.contrasts("m", "time").index.tolist() == ["before - after"]
    ax = bc.plots.interaction(fit, by=["group", "time"])
    assert [x.get_text() for x in ax.get_xticklabels()] == ["well", "ill"]
    assert [x.get_text() for x in ax.get_legend().get_texts()] == ["after", "before"]
    drawn = np.array([x.lines[0].get_ydata() for x in ax.containers], float)
    assert drawn == pytest.approx(np.array([[0.3, 0.5], [0, -0.2]]), abs=1e-4)
    behind = [x for x in ax.lines if x.get_alpha() and x.get_marker() == "o"]
    assert [np.isfinite(x.get_ydata()).sum() for x in behind] == [12, 12]
    means = [x.lines[0] for x in ax.containers]
    assert {x.get_linestyle() for x in means} == {"None"}  # The groups are other people.
    assert all(
        np.nanmin(np.abs(x.get_xdata()[:, None] - y.get_xdata().astype(float))) > 0.03
        for x, y in zip(behind, means, strict=True)
    )
    within = bc.plots.interaction(fit, by=["time", "group"])
    assert {x.lines[0].get_linestyle() for x in within.containers} == {"-"}
    plt.close("all")


@given(st.floats(-2.5, 2.5), st.floats(0.02, 0.3), st.sampled_from([None, 0.05, 2.0]))
@settings(max_examples=20)
def test_the_bayes_factor_is_that_of_a_normal_likelihood(z, error, prior_sd):
    """Under the model's own prior, an estimate with this error gives a normal posterior."""
    fitted = 2 * PLAIN.width * PLAIN.effect
    variance, estimate = 1 / (error**-2 + fitted**-2), z * error
    truth = f"{estimate * variance / error**2} * (time == 'after')"
    found = made_up("time", truth, noise=variance**0.5).contrasts("m", "time", prior_sd=prior_sd)
    sds = [error, np.hypot(error, found["prior_sd"].item())]
    exact = np.divide(*stats.norm.pdf(estimate, 0, sds))
    assert found["bayes_factor_01"].item() == pytest.approx(exact, rel=0.05)


def test_a_term_with_many_levels_gets_one_sentence():
    cells = PEOPLE.merge(pd.DataFrame({"site": range(6)}), how="cross")
    for size, said in ((0, "The data do not settle whether m differs"), (0.5, "m differs")):
        options = {"cells": cells, "conditions": ["site"], "noise": 0.1}
        (sentence,) = made_up("C(site)", f"{size} * (site == 3)", **options).findings
        assert sentence.startswith(f"{said} with site")


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: x.means("confidence"), "fitted if effects= gives them a formula"),
        (lambda x: x.means("m", "age"), r"not by 'age'.*'time \* group \* age'"),
        (lambda x: x.means("m", at={"time": "never"}), "it has 'before', 'after'"),
        (lambda x: x.contrasts("m", "time", by="time"), "other columns in by="),
        (lambda x: x.contrasts("m", "time", at={"time": "after"}), "0 pairs"),
        (lambda x: x.contrasts("m", "time", scale="log"), "'own' or 'link'"),
        (lambda x: x.contrasts("m", "time", prior_sd=0), "positive"),
        (lambda x: bc.plots.interaction(x, by=[]), "one or two"),
    ],
)
def test_a_question_without_an_answer_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(made_up("time * group", CROSSED))


def test_what_the_formula_assumes_is_no_finding():
    fit = made_up("time + group", CROSSED, LOG, noise=0.05)
    with pytest.raises(ValueError, match=r"assumes that m has no such.*'time \* group'"):
        fit.contrasts("m", ["time", "group"])
    with pytest.warns(UserWarning, match="assumes one effect on m for every 'group'"):
        fit.contrasts("m", "time", by="group")
    days = CELLS.assign(day=(CELLS["time"] == "after") * 2)
    fit = made_up("day + day:group", "0.1 * day * (group == 'ill')", cells=days, conditions=["day"])
    with pytest.warns(UserWarning, match="which the table omits"):
        assert set(fit.contrasts("m", "group", by="day").index.get_level_values("day")) == {2}


def test_groups_with_conditions_of_their_own_are_compared_over_those():
    cells = CELLS.assign(time=CELLS["group"] + " " + CELLS["time"])
    fit = made_up(
        "group",
        "0.2 * (group == 'ill') + (time == 'ill after') - (time == 'ill before')",
        cells=cells,
    )
    assert fit.effects["mean"].iloc[1] == pytest.approx(-0.2, abs=1e-4)
    assert fit.contrasts("m", "group")["mean"].item() == pytest.approx(-0.2, abs=1e-4)
    assert len(fit.means("m")) == 4


def test_levels_on_either_side_of_the_reference_are_said_to_differ():
    cells = PEOPLE.merge(pd.DataFrame({"site": [*"abc"]}), how="cross")
    options = {"cells": cells, "conditions": ["site"], "noise": 0.1}
    fit = made_up("site", "0.16 * (site == 'b') - 0.16 * (site == 'c')", **options)
    assert fit.conclusion.startswith("There is borderline evidence that m differs with site")


def test_a_column_may_have_its_parameters_name():
    fit = made_up(
        "m", "1.0 * (m == 'after')", cells=CELLS.rename(columns={"time": "m"}), conditions=["m"]
    )
    assert [x.get_text() for x in bc.plots.interaction(fit).get_xticklabels()] == [
        "before",
        "after",
    ]
    plt.close("all")
