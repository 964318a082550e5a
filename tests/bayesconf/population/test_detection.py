"""Unequal variance, each choice and each strength, for people simulated apart from the package."""

import numpy as np
import pandas as pd
import pytest

import bayesconf as bc
from tests.bayesconf import changing_people
from tests.bayesconf.detecting_people import shifting, study
from tests.bayesconf.population.quick import shorten

pytestmark = pytest.mark.filterwarnings("ignore:The chains have not mixed")
QUICK = {"draws": 100, "n_jobs": 1}


@pytest.fixture(autouse=True)
def one_short_attempt(monkeypatch):
    shorten(monkeypatch, 60)


def holds(row, truth):
    """Tell whether the truth lies within three posterior SDs."""
    return abs(row["mean"] - truth) < 3 * (row["upper"] - row["lower"]) / 3.29


def test_unequal_variance_is_no_effect_on_m_ratio():
    trials = shifting(12, 0, sd=1.5)
    fit = bc.fit_population(trials, effects="condition", **QUICK)
    assert holds(fit.effects.loc[("m_ratio", "condition[strict]"), :], 0)
    assert all(holds(row, 1.5) for _, row in fit.typical.loc["sd_ratio"].iterrows())
    assert "ratio of SDs" in fit.methods and "sd_ratio" in " ".join(fit.account)
    equal = bc.fit_population(trials, effects="condition", unequal_variance=False, **QUICK)
    assert equal.effects.loc[("m_ratio", "condition[strict]"), "upper"] < -0.2


def test_a_base_rate_moves_each_choices_confidence():
    trials = study(8, 1, even={}, often={"old": 0.7, "criterion": 0.2})
    whole = bc.fit_population(trials, effects={"confidence": "condition"}, **QUICK)
    assert "differs between the two choices" in whole.conclusion
    names = ["confidence_1", "confidence_2"]
    fit = bc.fit_population(trials, effects=dict.fromkeys(names, "condition"), **QUICK)
    rated = trials.groupby(["choice", "condition"])["confidence"].mean()
    for choice, name in enumerate(names, 1):
        effect = fit.effects.loc[(name, "condition[often]"), :]
        assert holds(effect, rated[choice, "often"] - rated[choice, "even"])
        assert effect["probability_positive"] == pytest.approx(choice - 1, abs=0.01)


def test_each_choice_can_have_its_own_m_ratio():
    trials = study(8, 2, only={"noise": (1.0, 0.0), "trials": 800})
    effects = {"m_ratio_1": "1", "m_ratio_2": "1"}
    fit = bc.fit_population(trials, effects=effects, unequal_variance=False, **QUICK)
    classical = bc.measures(trials.assign(subject=1), "choice", unequal_variance=False)["m_ratio"]
    assert classical[1, 1] < 0.7 and classical[1, 2] == pytest.approx(1, abs=0.15)
    for choice in (1, 2):
        assert holds(fit.typical.loc[f"m_ratio_{choice}"].iloc[0], classical[1, choice])
    assert (
        "hardly be told"
        in bc.fit_population(trials, effects=effects, unequal_variance=True, **QUICK).conclusion
    )
    for faulty, message in (
        ({"m_ratio": "choice"}, "m_ratio_2"),
        (effects | {"m_ratio": "1"}, "both"),
    ):
        with pytest.raises(ValueError, match=message):
            bc.fit_population(trials, effects=faulty)


def test_an_effect_that_differs_with_strength_keeps_the_blank_trials(tmp_path):
    rng, tables = np.random.default_rng(3), []
    for one in range(6):
        for told, gain in (("bold", 8), ("plain", 0)):
            strength = rng.choice([0, 0.05, 0.1], 360)
            rows = changing_people.respond(rng, strength, boldness=1 + gain * strength)
            tables.append(rows.assign(subject=one, told=told))
    trials = pd.concat(tables, ignore_index=True)
    effects = dict.fromkeys(["confidence", "m_ratio"], "told * strength")
    fit = bc.fit_population(trials, effects=effects, **QUICK)
    assert fit.failures.empty and fit.checks["trials"].sum() == len(trials)
    assert {*fit.doubts["doubt"]} <= {"r_hat", "effective_draws"}
    means = trials.groupby(["told", "strength"])["confidence"].mean()
    slopes = {x: np.polyfit(means[x].index, means[x], 1)[0] for x in ("bold", "plain")}
    interaction = fit.effects.loc[("confidence", "told:strength[plain]"), :]
    assert interaction["upper"] < 0 and holds(interaction, slopes["plain"] - slopes["bold"])
    assert holds(fit.effects.loc[("m_ratio", "told:strength[plain]"), :], 0)
    assert fit.means("m_ratio", "strength").index.tolist() == [0.05, 0.1]
    assert fit.subjects["m_ratio"].isna().sum() == 12 and fit.subjects["confidence"].notna().all()
    contrast = fit.contrasts("m_ratio", "told", scale="link").iloc[0]
    averaged = fit.effects.loc["m_ratio", "mean"][["told[plain]", "told:strength[plain]"]]
    assert contrast["mean"] == pytest.approx(averaged @ [1, 0.075])
    assert len(bc.plots.people(fit, "m_ratio").lines[0].get_xdata()) == 24
    assert fit.report(tmp_path / "page.html").exists()
    staircase = trials.assign(strength=trials["strength"] * rng.uniform(1, 2, len(trials)))
    with pytest.raises(ValueError, match="covariates="):
        bc.fit_population(staircase, effects=effects)


def test_a_scale_of_probabilities_keeps_its_unit():
    trials = study(4, 4, only={}).eval("confidence = 0.4 + 0.15 * confidence").round(2)
    fit = bc.fit_population(bc.read_trials(trials), effects={"confidence": "1"}, **QUICK)
    assert holds(fit.means("confidence").iloc[0], trials["confidence"].mean())
    assert "quantile" not in fit.methods and "from 0.55 to 1" in " ".join(fit.account)
    assert fit.misfits.xs("mean confidence", level="statistic")["observed"].between(0.55, 1).all()
    right = (trials["target"] == trials["choice"]).groupby(trials["confidence"]).mean()
    points = next(x for x in bc.plots.calibration(fit).lines if x.get_label() == "data")
    np.testing.assert_allclose(points.get_xydata(), right.reset_index(), atol=1e-9)
