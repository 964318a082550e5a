import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesconf as bc
from bayesconf.results.replicates import replicates
from bayesconf.wording.misfits import peoples_misfit
from tests.bayesconf import changing_people
from tests.bayesconf.planted_faults import FAULTS, held, slow_when_unsure
from tests.bayesconf.timed_people import walked

STEADY = {"covariates": None, "tolerance": 0.2}


@pytest.fixture(scope="module")
def opposed():
    """Four people whose drifts lean to either side, under an observer that cannot."""
    people = [walked(1_200, x, bias=(-1) ** x).assign(subject=x) for x in range(4)]
    return bc.fit_group(
        pd.concat(people), "2dsd", priors=held("drift_bias", "choice_delay"), n_jobs=1, **STEADY
    )


def test_a_failed_check_says_what_is_wrong_and_what_to_add(opposed):
    fit = opposed.subjects[1]
    row = fit.misfits.loc["share of choice 2", "all trials"]
    simulated = (fit.idata["2dsd"].posterior_predictive["response"] > 0).mean().item()
    assert row["observed"] == (fit.trials["choice"] == 2).mean()
    assert row["predicted"] == pytest.approx(simulated, abs=0.005)
    assert row["z"] < -4 and row["severity"] == "serious"
    assert "is serious: the share of choice 2" in fit.conclusion
    assert f"{fit.misfits['observed'].iloc[0]:.0%}, where" in fit.conclusion
    assert "default prior of drift_bias" in fit.conclusion and "0.000" not in repr(fit.notes)


def test_opposite_biases_do_not_cancel_in_a_group(opposed):
    assert "serious for 4 of 4 people" in opposed.conclusion
    ax = bc.plots.psychometric(opposed)
    predicted, real = (line.get_ydata() for line in ax.lines)
    assert np.abs(predicted - real).max() < 0.07
    gaps = [
        y - np.interp(x, ax.lines[0].get_xdata(), predicted)
        for marks in ax.collections[1:]
        for x, y in marks.get_offsets()
    ]
    assert min(gaps) < -0.1 and max(gaps) > 0.1


@pytest.mark.delivery
@pytest.mark.parametrize("fault", FAULTS)
def test_the_largest_misfit_points_to_a_planted_fault(fault):
    make, lacking, cause = FAULTS[fault]
    fit = bc.fit_subject(make(2_000, 0), "2dsd", priors=held(*lacking), **STEADY)
    assert fit.misfits["points_to"].iloc[0] == cause


def test_people_who_follow_the_observer_are_not_blamed():
    group = bc.fit_group(bc.simulate(subjects=20), "bayes", n_jobs=1, **STEADY)
    assert (group.misfits["severity"] != "chance").groupby("subject").any().sum() <= 1
    assert "misfit" not in group.conclusion and peoples_misfit({}, 20, group.settings) == ""


def test_the_last_trial_is_found_in_shuffled_rows_and_auto_mends_it():
    trials = changing_people.study(changing_people.wanderer, 1, 1, trials=1_000)
    lagged = trials["confidence"].corr(trials["confidence"].shift())
    trials = trials.assign(trial=trials.index).sample(frac=1, random_state=0)
    steady, moving = (
        bc.fit_subject(trials, "difference", covariates=x, tolerance=0.2) for x in (None, "auto")
    )
    row = ("correlation with the last rating", "all trials")
    assert steady.misfits.index[0] == row and "covariates='auto'" in steady.conclusion
    assert steady.misfits["observed"][row] == pytest.approx(lagged)
    assert moving.misfits["severity"][row] == "chance"


def test_a_bias_in_the_drift_has_its_own_name():
    means = bc.fit_subject(walked(2_000, 0, bias=-0.5), "2dsd", **STEADY).parameters.loc["2dsd"]
    errors = (means["mean"] - pd.Series({"drift_bias": -0.5, "start": 0.5})).dropna().abs()
    assert (errors < 3 * (means["upper"] - means["lower"])[errors.index] / 3.29).all()
    assert means.loc["drift_bias", "upper"] < -0.3


def test_ratings_that_take_different_times_are_no_dependence_on_time():
    fit = bc.fit_subject(slow_when_unsure(1_000, 0), "timed", **STEADY)
    assert "confidence depends on time" not in fit.conclusion.replace("whether this person's c", "")
    delay = fit.parameters.loc["2dsd", "rating_delay"]
    assert abs(delay["mean"] - 0.21) < 3 * (delay["upper"] - delay["lower"]) / 3.29


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.floats(0, 1), st.integers(0, 1_000))
def test_a_sessions_quantile_is_numpys(timed_group, share, seed):
    data = replicates(timed_group, None).thinned(5)
    counted = np.random.default_rng(seed).random(data.responses.shape) < 0.2
    each = [np.quantile(x[y & data.timed], share) for x, y in zip(data.times, counted, strict=True)]
    np.testing.assert_allclose(data.quantile(share, counted), each, rtol=1e-5)
