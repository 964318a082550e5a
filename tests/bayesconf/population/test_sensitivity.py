"""An effect on σ is a difference in d′ at one strength, whatever others the conditions have."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesconf as bc
from bayesconf.data.formulas import evaluate_formula
from bayesconf.data.sensitivity import reference_strengths
from tests.bayesconf.population.quick import shorten

LEVELS = np.array([0.015, 0.035, 0.07, 0.15])
CELLS = pd.DataFrame(
    {"subject": np.repeat(range(6), 2), "state": ["a", "b"] * 6, "group": np.repeat(["x", "y"], 6)}
)


def references(strengths, formula="state", transducer="free"):
    terms = formula and evaluate_formula(formula, CELLS, ["state"])
    return reference_strengths(strengths, CELLS["subject"], terms, transducer)


def test_equal_designs_keep_their_largest_strength_and_others_the_largest_they_share():
    assert (references([LEVELS] * 12) == 0.15).all()
    assert (references([LEVELS, LEVELS[:3]] * 6) == 0.07).all()
    by_group = [LEVELS] * 6 + [LEVELS[:3]] * 6
    assert references(by_group).tolist() == [0.15] * 6 + [0.07] * 6
    assert (references(by_group, "state + group") == 0.07).all()


@given(st.integers(0, 999))
def test_a_person_s_staircases_are_compared_where_both_have_trials(seed):
    rng = np.random.default_rng(seed)
    stairs = [np.r_[50, rng.lognormal(rng.uniform(-0.3, 0.3), 0.2, 99)] for _ in range(12)]
    found = references(stairs)
    assert (found[::2] == found[1::2]).all()
    assert all(x.min() <= at < 50 for x, at in zip(stairs, found, strict=True))


@pytest.mark.parametrize("transducer", ["free", "power", "one strength"])
def test_conditions_and_groups_that_share_no_strength_are_refused(transducer):
    with pytest.raises(ValueError, match="a strength that the conditions share"):
        references([LEVELS[:2], LEVELS[2:]] * 6, "state", transducer)
    with pytest.raises(ValueError, match="a strength that the people share"):
        references([LEVELS[:2]] * 6 + [LEVELS[2:]] * 6, "group", transducer)


def test_nothing_is_refused_where_nothing_is_compared_or_proportion_is_declared():
    apart = [LEVELS[:2], LEVELS[2:]] * 6
    for options in ((None,), ("1",), ("state", "linear")):
        assert references(apart, *options) == pytest.approx([0.035, (0.035 * 0.15) ** 0.5] * 6)


def test_only_a_power_law_reaches_past_one_person_s_strengths():
    strengths = [LEVELS] * 10 + [LEVELS[:2], LEVELS[2:]]
    assert references(strengths, transducer="power")[-2:] == pytest.approx((0.035 * 0.15) ** 0.5)
    with pytest.raises(ValueError, match=r"none for subject 5\."):
        references(strengths)


def unequal_study(seed, change=1.0):
    """Fourteen people with d′ ∝ √strength. Condition b lacks the easiest level."""
    rng, tables = np.random.default_rng(seed), []
    for person, sigma in enumerate(rng.lognormal(np.log(0.1), 0.2, 14)):
        for name, strengths, factor in (("a", LEVELS, 1), ("b", LEVELS[:3], change)):
            design = {"strengths": strengths, "trials": 120 * len(strengths), "levels": 2}
            own = sigma * factor * (strengths[-1] / LEVELS[-1]) ** 0.5
            options = {"sigma": own, "exponent": 0.5, "random_seed": int(rng.integers(2**31))}
            rows = bc.simulate("difference", **design, **options)
            tables.append(rows.assign(subject=person, condition=name))
    return pd.concat(tables)


@pytest.mark.parametrize("change, transducer", [(1.0, "auto"), (1.3, "power")])
def test_a_missing_level_makes_no_effect_and_hides_none(change, transducer, monkeypatch):
    shorten(monkeypatch, 100)
    options = {"transducer": transducer, "draws": 250, "n_jobs": 1}
    fit = bc.fit_population(unequal_study(0, change), "difference", "condition", **options)
    draws = fit.idata["posterior"]["sigma_effect"].sel(sigma_term="condition[b]")
    assert abs(draws.mean() - np.log(change)) < 3 * draws.std() < 0.2  # Not 0.38 more.
    assert ("sigma is 2" in fit.conclusion or "sigma is 3" in fit.conclusion) == (change > 1)
    assert "compared at a strength of 0.07" in fit.conclusion


def test_d_prime_is_compared_at_a_shared_strength_too(monkeypatch):
    shorten(monkeypatch, 60)
    trials, asked = unequal_study(0).query("subject < 8"), {"d_prime": "condition"}
    with pytest.warns(UserWarning, match="not mixed"):
        fit = bc.fit_population(trials, "difference", asked, draws=60, n_jobs=1)
    draws = fit.idata["posterior"]["d_prime_effect"].sel(d_prime_term="condition[b]")
    assert abs(draws.mean()) < 3 * draws.std() < 0.3  # Not 0.38 less.


def test_levels_that_only_interleave_are_not_shared():
    wide, narrow = np.array([0.01, 0.3]), np.array([0.03, 0.06])
    with pytest.raises(ValueError, match="'power' if the ranges of strength overlap"):
        references([wide, narrow] * 6)
    assert (references([wide, narrow] * 6, transducer="power") == 0.06).all()
    assert (references([wide, np.r_[0.01, narrow]] * 6) == 0.01).all()
    assert references([LEVELS, 1.02 * LEVELS] * 6) == pytest.approx(0.15)
