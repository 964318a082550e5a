"""A saved fit of m_ratio ~ state + anxiety, to eight simulated people, with short chains."""

import re
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesconf as bc


@pytest.fixture(scope="module")
def saved():
    return bc.load(Path(__file__).parents[1] / "saved" / "population-2.nc")


def test_tables_summarise_the_draws(saved):
    draws = saved.idata["posterior"]["m_ratio_effect"].sel(m_ratio_term="state[tired]").to_numpy()
    expected = [draws.mean(), *np.quantile(draws, [0.05, 0.95]), np.mean(draws > 0)]
    assert saved.effects.loc["m_ratio", "state[tired]"].tolist() == pytest.approx(expected)
    assert list(saved.effects) == ["mean", "lower", "upper", "probability_positive"]
    assert saved.correlations.index.tolist() == [("m_ratio", "rested", "tired")]
    assert list(saved.subjects)[:3] == ["m_ratio", "m_ratio_lower", "m_ratio_upper"]
    assert (
        f"m_ratio is {-np.expm1(draws.mean()):.0%} lower where state is tired" in saved.conclusion
    )


def test_misfit_is_more_failures_than_chance_gives(saved):
    def failing(count):
        p_values = np.where(np.arange(16) < count, 0.01, 0.5)
        return replace(saved, checks=saved.checks.assign(predictive_p=p_values))

    assert not failing(2).misfit and "fails its check in 6 of 16 fits" in failing(6).conclusion
    assert any("6 of 16 fits" in note for note in failing(6).notes)


def test_rough_cells_and_divergences_make_it_unreliable(saved):
    rough = replace(saved, checks=saved.checks.assign(reliable=False))
    assert any("Importance sampling fell short for 16 of 16" in note for note in rough.notes)
    idata = saved.idata.copy(deep=True)
    idata["sample_stats"]["diverging"][0, :3] = True
    assert any("diverged on 3 draws" in note for note in replace(saved, idata=idata).shortfalls)


def test_numbers_that_look_like_codes_are_pointed_out(saved):
    def notes(anxiety):
        return " ".join(
            replace(saved, cells=saved.cells.assign(anxiety=np.repeat(anxiety, 2))).notes
        )

    assert "rests on its value of -99" in notes([-99, 2, 3, 5, 8, 9, 11, 12])
    assert "write C(anxiety)" in notes([1, 2, 3, 1, 2, 3, 1, 2])
    assert notes([1, 2, 3, 5, 8, 9, 11, 12]) == " ".join(saved.shortfalls)


def test_figures_draw_the_estimates(saved):
    panels = bc.plots.effects(saved)
    ratios = np.exp(saved.effects["mean"].drop("Intercept", level="term"))
    assert [ax.lines[1].get_xdata()[0] for ax in panels] == pytest.approx(ratios.tolist())
    people, trend = bc.plots.people(saved, against="anxiety").lines
    assert people.get_ydata().tolist() == saved.subjects["m_ratio"].tolist()
    slope = np.polyfit(trend.get_xdata(), np.log(trend.get_ydata()), 1)[0]
    assert slope == pytest.approx(saved.effects.loc[("m_ratio", "anxiety"), "mean"], abs=0.005)
    with pytest.raises(ValueError, match="against 'state', 'anxiety'"):
        bc.plots.people(saved, against="age")
    plt.close("all")


def test_the_report_keeps_text_as_text_and_can_hide_ids(saved, tmp_path):
    page = saved.report(tmp_path / "a.html").read_text("utf-8")
    assert "&lt;b&gt;$x_$" in page and "<b>$x_$" not in page and page.count("<img") == 3
    assert "x_$" not in saved.report(tmp_path / "b.html", pseudonyms=True).read_text("utf-8")


@given(st.floats(-3.5, 3.5))
def test_the_verdict_agrees_with_the_interval_beside_it(saved, z):
    idata = saved.idata.copy(deep=True)
    draws = idata["posterior"]["m_ratio_effect"].to_numpy()[..., 1]
    shift = z * draws.std() - draws.mean()
    draws += shift
    idata["posterior"]["m_ratio_median"].to_numpy()[..., 1] *= np.exp(shift)
    fit = replace(saved, idata=idata)
    _, lower, upper, positive = fit.effects.loc["m_ratio", "state[tired]"]
    (sentence,) = [x for x in fit.conclusion.split(". ") if "where state is tired" in x]
    assert ("do not settle" in sentence) == (lower < 0 < upper)
    assert ("borderline" in sentence) == (0.925 <= max(positive, 1 - positive) <= 0.99)


@pytest.mark.parametrize("kind", ["first_pass", "wrong_gradient"])
def test_an_approximation_that_goes_astray_makes_it_unreliable(saved, kind):
    idata = saved.idata.copy(deep=True)
    none = 0 * idata["sample_stats"]["n_steps"]
    for name in ("first_pass", "wrong_gradient"):
        idata["sample_stats"][name] = none + (name == kind)
    assert any("for 12.5%" in note for note in replace(saved, idata=idata).shortfalls)


def test_pseudonyms_hide_ids_in_failures_and_refuse_them_in_conditions(saved, tmp_path):
    ids = saved.cells["subject"].factorize()[0]
    cells = saved.cells.assign(subject=[f"zelda{n}" for n in ids])
    failures = pd.DataFrame({"subject": ["zelda9"], "state": "tired", "why": "zelda9.csv is bad"})
    checks = saved.checks.assign(reliable=False)
    planted = replace(saved, cells=cells, failures=failures, checks=checks)
    page = planted.report(tmp_path / "a.html", pseudonyms=True).read_text("utf-8")
    assert "zelda" not in page and "was not fitted" in page
    listed = re.findall(r"P\d", re.search(r"fell short for .*?\)", page)[0])
    assert listed == sorted(listed)  # The ids' own order would tell who is who.
    with pytest.raises(ValueError, match="hold people's ids"):
        named = replace(planted, cells=cells.assign(state=cells["subject"] + "_day1.csv"))
        named.report(tmp_path / "b.html", pseudonyms=True)


def test_a_fit_of_each_format_has_means_and_only_the_last_has_trials(saved):
    newer = bc.load(Path(__file__).parents[1] / "saved" / "population-3.nc")
    found = newer.contrasts("confidence", "condition").loc["before - after", "mean"]
    assert found == pytest.approx(0.0085, abs=1e-4) and bc.plots.roc(newer).lines
    typical = saved.typical.loc["m_ratio", "mean"].tolist()
    assert saved.means("m_ratio", "state")["mean"].tolist() == pytest.approx(typical)
    with pytest.raises(ValueError, match="saved without its trials"):
        bc.plots.roc(saved)
    plt.close("all")
