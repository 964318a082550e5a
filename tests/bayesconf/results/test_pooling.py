import numpy as np
import pandas as pd
import pytest

import bayesconf as bc

QUICK = {"transducer": "linear", "tolerance": 0.2}


def responding(rng, strength, sigma, criterion=0.0, boldness=1.0):
    """A Difference observer's trials, written apart from the package."""
    target = rng.integers(1, 3, len(strength))
    x = rng.normal((2 * target - 3) * strength, sigma) - criterion
    confidence = 1 + np.searchsorted([0.04, 0.1], boldness * abs(x))
    columns = {"target": target, "strength": strength, "choice": 1 + (x > 0)}
    return pd.DataFrame(columns | {"confidence": confidence})


def test_several_people_as_one_get_no_winner_and_the_advice_works():
    trials = pd.concat(
        bc.simulate("difference", sigma=sigma, levels=3, random_seed=one).assign(monkey=one)
        for one, sigma in enumerate([0.03, 0.05, 0.1, 0.2], 1)
    )
    fit = bc.fit_subject(trials, "paper", **QUICK)
    assert fit.best != "difference" and "monkey" in fit.confounds
    assert fit.conclusion.startswith("No observer can be named") and fit.best not in fit.conclusion
    assert "columns={'subject': 'monkey'}" in fit.conclusion and "by='monkey'" in fit.conclusion
    assert (fit.evidence["log_evidence"] + fit.gains("monkey")).idxmax() == "difference"
    apart = bc.fit_group(trials, "paper", by="monkey", n_jobs=1, **QUICK)
    assert apart.evidence["log_evidence"].groupby("observer").sum().idxmax() == "difference"
    assert "monkey'" not in repr(apart)


@pytest.fixture(scope="module")
def learners():
    """Strength falls as people improve, as it does on a staircase."""
    rng, people = np.random.default_rng(0), []
    for one in range(5):
        sigma = 0.05 * (1 + 3 * np.exp(-np.arange(480) / 150))
        strength = np.round(0.6 * sigma * rng.lognormal(0, 0.25, 480) + 0.01, 2)
        people.append(responding(rng, strength, sigma).assign(subject=one))
    return pd.concat(people)


def test_learners_get_no_winner(learners):
    group = bc.fit_group(learners, ["difference", "max"], tolerance=0.2, n_jobs=1)
    assert group.comparison.leader == "max" and group.winner is None
    assert "change over the trials" in group.conclusion and "max" not in group.conclusion
    assert "by='trial_quarter'" in group.conclusion
    assert "Not to be relied on" in bc.plots.evidence(group)[1].get_title()


def test_quarters_can_be_fitted_apart_and_are_then_not_advised(learners):
    trials = learners[learners["subject"] == 0].reset_index(drop=True)
    trials.loc[:40, "confidence"] = 1
    fits = bc.fit_group(trials, ["difference", "max"], by="trial_quarter", n_jobs=1, **QUICK)
    assert fits[4].subjects[0].trials["choice"].tolist() == trials["choice"][360:].tolist()
    said = " ".join([fits[1].conclusion, *fits[1].notes])
    assert "within this quarter" in said and "by=" not in said


def test_a_difference_that_decides_nothing_is_only_a_note():
    p = np.array([[0.2, 0.17, 0.13]] * 2)
    days = [
        bc.simulate("max", trials=1500, p=x, random_seed=i) for i, x in enumerate([p, p[:, ::-1]])
    ]
    trials = pd.concat(days, keys=[1, 2], names=["day"]).reset_index("day")
    fit = bc.fit_subject(trials, ["difference", "max"], **QUICK)
    assert "max explains" in fit.conclusion and "by='day'" in " ".join(fit.notes)
