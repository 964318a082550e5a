import numpy as np
import pytest
from scipy import stats

import bayesconf as bc


def test_calibration_among_people_drawn_from_the_prior():
    observers = ["difference", "max", "bayes", "weighted"]
    result = bc.recover(
        observers, trials=160, subjects=7, levels=3, transducer="linear", tolerance=0.1, n_jobs=1
    )
    for parameter in ("sigma", "w"):
        ranks = result.estimates["rank"].xs(parameter, level="parameter")
        assert stats.kstest(ranks, "uniform").pvalue > 0.005
    # If probabilities are calibrated, the truth's has the mean Σq² and the variance Σq³ − (Σq²)².
    q = result.evidence["probability"].unstack()
    given = np.array([row[true] for (true, _), row in q.iterrows()])
    mean = (q**2).sum(axis=1)
    assert abs((given - mean).sum()) < 3 * np.sqrt(((q**3).sum(axis=1) - mean**2).sum())
    assert given.mean() > 0.25


def test_the_new_observers_rank_the_truth_uniformly_unless_the_prior_is_wrong():
    options = {"trials": 80, "levels": 2, "transducer": "linear", "tolerance": 0.2, "n_jobs": 1}

    def ranks(observer, subjects, **more):
        rank = bc.recover(observer, subjects=subjects, **options, **more).estimates["rank"]
        return rank.drop(["sigma", "lapse"], level="parameter").to_numpy()

    new = ["gn", "wev", "pda", "ig", "itg", "logn", "uvsd"]
    right = [ranks(x, 6, random_seed=seed) for seed, x in enumerate(new)]
    assert stats.kstest(np.concatenate(right), "uniform").pvalue > 0.005
    assert stats.kstest(ranks("gn", 10, parameters={"meta_sigma": 4}), "uniform").pvalue < 0.005


def test_recovery_tables(recovery):
    best = recovery.evidence["log_evidence"].unstack().idxmax(axis=1)
    assert recovery.matrix.loc["max", "max"] == (best["max"] == "max").mean()
    assert recovery.matrix.sum(axis=1).tolist() == pytest.approx([1, 1, 1])
    assert recovery.parameters.loc[("bayes", "sigma"), "rmse"] > 0
    assert recovery.power.shape == (3, 5) and "120 trials" in repr(recovery)
    with pytest.raises(ValueError, match="names 'sigmaa'"):
        bc.recover(parameters={"sigmaa": 1})


def test_a_clear_design_has_power():
    fixed = {"sigma": 0.07, "p": np.full((2, 3), 1 / 6)}
    result = bc.recover(
        ["difference", "max"], trials=1500, subjects=2, parameters=fixed, tolerance=0.1, n_jobs=1
    )
    assert (result.matrix.to_numpy() == np.eye(2)).all()
    assert (result.estimates["value"].xs("sigma", level="parameter") == 0.07).all()
    assert (result.power[20] == 1).all() and (result.power[5] == 0).all()
