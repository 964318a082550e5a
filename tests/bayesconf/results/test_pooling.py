import numpy as np
import pandas as pd

import bayesconf as bc
from tests.bayesconf.changing_people import learner, study

QUICK = {"transducer": "linear", "tolerance": 0.2}


def test_several_people_as_one_get_no_winner_and_the_advice_works():
    trials = pd.concat(
        bc.simulate("difference", sigma=sigma, levels=3, random_seed=one).assign(monkey=one)
        for one, sigma in enumerate([0.03, 0.05, 0.1, 0.2], 1)
    )
    fit = bc.fit_subject(trials.sample(frac=1, random_state=0), "paper", **QUICK)
    assert fit.best != "difference" and "monkey" in fit.confounds
    assert fit.conclusion.startswith("No observer can be named") and fit.best not in fit.conclusion
    assert "columns={'subject': 'monkey'}" in fit.conclusion and "by='monkey'" in fit.conclusion
    assert (fit.evidence["log_evidence"] + fit.gains("monkey")).idxmax() == "difference"
    apart = bc.fit_group(trials, "paper", by="monkey", n_jobs=1, **QUICK)
    assert apart.evidence["log_evidence"].groupby("observer").sum().idxmax() == "difference"
    assert "monkey'" not in repr(apart)


def test_a_steady_fit_of_learners_says_that_it_misses_their_change():
    trials = study(learner, 5, 0)
    group = bc.fit_group(trials, ["difference", "max"], covariates=None, tolerance=0.2, n_jobs=1)
    assert group.comparison.leader == "max" and "miss a change" in group.conclusion
    assert "covariates='auto'" in " ".join(group.notes) and "quarter" not in repr(group)


def test_quarters_can_be_fitted_apart():
    trials = study(learner, 1, 0).assign(subject=7)
    fits = bc.fit_group(trials, "difference", by="trial_quarter", n_jobs=1, **QUICK)
    assert fits[4].subjects[7].trials["choice"].tolist() == trials["choice"][360:].tolist()


def test_a_difference_that_decides_nothing_is_only_a_note():
    p = np.array([[0.2, 0.17, 0.13]] * 2)
    days = [
        bc.simulate("max", trials=1500, p=x, random_seed=i) for i, x in enumerate([p, p[:, ::-1]])
    ]
    trials = pd.concat(days, keys=[1, 2], names=["day"]).reset_index("day")
    fit = bc.fit_subject(trials, ["difference", "max"], **QUICK)
    assert "max explains" in fit.conclusion and "by='day'" in " ".join(fit.notes)


def test_a_group_names_no_winner_if_a_pooled_column_could_decide_it():
    design = {"subjects": 6, "trials": 400, "levels": 3}
    trials = pd.concat(
        bc.simulate("difference", sigma=sigma, random_seed=day, **design).assign(day=day)
        for day, sigma in enumerate([0.03, 0.15])
    ).sample(frac=1, random_state=0)
    options = {"covariates": None, "n_jobs": 1, **QUICK}
    pooled = bc.fit_group(trials, "paper", **options)
    assert pooled.comparison.leader != "difference" and pooled.confounds == ["day"]
    assert pooled.winner is None and "by='day'" in pooled.conclusion
    apart = bc.fit_group(trials, "paper", by="day", **options)
    assert apart.evidence["log_evidence"].groupby("observer").sum().idxmax() == "difference"
