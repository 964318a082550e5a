import numpy as np
import pytest
from scipy.stats import binom

import bayesconf as bc
from bayesconf.data.changes import FALSE_ALARMS, TIMED, UNTIMED, usual_formulas
from bayesconf.data.covariates import in_sequence
from tests.bayesconf import changing_people as made
from tests.bayesconf.timed_people import person


def found(trials, by=()):
    return usual_formulas(*in_sequence(trials), by, "rt" in trials)


@pytest.mark.parametrize(("people", "trials"), [(1, 480), (8, 60)])
def test_steady_people_seldom_get_terms(people, trials):
    alarms = sum(bool(found(made.study(made.steady, people, x, trials=trials))) for x in range(80))
    assert alarms <= binom.ppf(0.99, 80, FALSE_ALARMS)


@pytest.mark.parametrize("one", [made.learner, made.wanderer, made.on_a_staircase])
def test_people_who_change_get_them(one):
    assert found(made.study(one, 8, 0)) == UNTIMED


def test_slowing_down_is_a_change_for_a_timed_observer():
    trials = person("2dsd", seed=1)
    assert found(trials) == {}
    assert found(trials.assign(rt=trials["rt"] * np.linspace(0.7, 1.3, len(trials)))) == TIMED


def test_blocks_that_are_fitted_apart_are_no_change():
    trials = made.study(made.steady, 3, 0)
    late = trials.groupby("subject").cumcount() >= 240
    trials = trials.assign(late=late, confidence=(trials["confidence"] + 2 * late).clip(upper=6))
    assert found(trials) == UNTIMED and found(trials, ["late"]) == {}


def test_a_sorted_table_has_no_order_unless_it_numbers_its_trials():
    trials = made.study(made.wanderer, 2, 0).assign(trial=lambda x: x.index)
    jumbled = trials.sort_values(["subject", "confidence"])
    assert found(jumbled) == UNTIMED and found(jumbled.drop(columns="trial")) is None
    fit = bc.fit_subject(jumbled[:480].drop(columns="trial"), "difference", tolerance=0.2)
    assert "order of the trials is unknown" in " ".join(fit.account)


def test_flawed_numbers_still_order_the_trials_and_restarting_ones_may_not():
    trials = made.study(made.wanderer, 1, 0).assign(trial=lambda x: x.index * 1.0)
    trials.loc[[7, 90], "trial"] = 6, np.nan
    shuffled = trials.sample(frac=1, random_state=0)
    assert found(shuffled) == UNTIMED and found(shuffled.eval("trial = trial % 120")) is None
