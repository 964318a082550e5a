import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesconf as bc
from bayesconf.fitting.sampling import subject_arrays
from bayesconf.fitting.settings import Settings
from bayesconf.results.advice import misfit_remedy


@pytest.fixture(scope="module")
def reference(shared_reference):
    return pd.read_csv(shared_reference / "evidence.csv", index_col=["subject", "observer"])


@pytest.mark.parametrize("subject", [1, 2, 3, 5, 23, 26])
def test_real_people_have_the_reference_evidence(bang, reference, subject):
    fit = bc.fit_subject(bang[bang["subject"] == subject], "paper", transducer="linear")
    known = reference.loc[subject]
    assert (fit.evidence["log_evidence"] - known["log_evidence"]).abs().max() < 0.1
    assert fit.evidence["standard_error"].max() <= 0.02
    for name, tree in fit.idata.items():
        assert float(tree.posterior["sigma"].mean()) == pytest.approx(
            known["sigma_mean"][name], 0.02
        )


def test_simulation_reaches_the_reference_evidence(bang, reference):
    trials = bang[bang["subject"] == 5]
    row = bc.fit_subject(trials, "difference", transducer="linear", likelihood="simulation")
    row = row.evidence.iloc[0]
    assert abs(row["log_evidence"] - reference["log_evidence"][5, "difference"]) < 0.3
    assert row["standard_error"] <= 0.1


@pytest.mark.filterwarnings("ignore:The evidence")
def test_the_papers_proposal_agrees_within_its_larger_error():
    trials = bc.simulate("max", trials=120, levels=3)
    paper, ours = (
        bc.fit_subject(trials, "max", transducer="linear", proposal=x).evidence.iloc[0]
        for x in ("paper", "adaptive")
    )
    error = np.hypot(paper["standard_error"], ours["standard_error"])
    assert abs(paper["log_evidence"] - ours["log_evidence"]) < 4 * error < 0.3


def test_the_unit_of_strength_and_the_order_of_rows_change_nothing(study, fit):
    trials = study[study["subject"] == "007"].iloc[::-1]
    again = bc.fit_subject(trials.assign(strength=1000 * trials["strength"]), "paper")
    pd.testing.assert_frame_equal(again.evidence, fit.evidence, atol=1e-3)


def test_arviz_reads_the_posterior(fit):
    tree = fit.idata["bayes"]
    assert tree.posterior["p"].dims == ("chain", "draw", "choice", "confidence")
    assert az.summary(tree, round_to="none")["r_hat"].max() < 1.05
    loo = az.loo(tree)
    assert 3 < loo.p < 15  # The model has ten parameters.
    assert loo.elpd > fit.evidence["log_evidence"]["bayes"]


def awkward(case):
    trials = bc.simulate(trials=12 if case == "few" else 160)
    rng = np.random.default_rng(0)
    if case == "perfect":
        trials["choice"] = trials["target"]
    elif case == "chance":
        trials["choice"] = rng.permutation(trials["choice"])
    elif case == "one response":
        trials[["choice", "confidence"]] = 1, 3
    return trials


@pytest.mark.parametrize("case", ["few", "perfect", "chance", "one response"])
def test_awkward_people_get_a_finite_answer(case):
    fit = bc.fit_subject(awkward(case), "all" if case in ("few", "perfect") else "paper")
    assert np.isfinite(fit.evidence).all(axis=None) and fit.diagnostics["reliable"].all()
    if case in ("few", "one response"):
        assert fit.evidence["probability"].max() < 0.9 and "do not settle" in fit.conclusion
    assert ("above chance" in repr(fit)) == (case in ("chance", "one response")) or case == "few"


def test_the_default_set_finds_an_observer_that_the_paper_lacks(masking):
    fit = masking.subjects[1]
    assert len(fit.evidence) == 11 and fit.evidence["probability"]["wev"] > 0.99
    assert not fit.misfit and fit.diagnostics["predictive_p"][["max", "bayes"]].max() < 0.05
    row = fit.parameters.loc["wev", "visibility"]
    assert abs(row["mean"] - 0.6) < row["upper"] - row["lower"] < 0.3


def test_observers_that_are_one_model_are_entered_once():
    trials = bc.simulate(trials=160, strengths=[0.07], levels=3)
    fit = bc.fit_subject(trials.drop(columns="strength"), "paper")
    assert fit.evidence.index.tolist() == ["difference", "max"]
    assert "bayes is difference" in fit.opening
    alone = bc.fit_subject(trials, "bayes").evidence["log_evidence"]["bayes"]
    assert abs(alone - fit.evidence["log_evidence"]["difference"]) < 0.11
    noisy = Settings("paper", metacognitive_noise="bayes")
    assert noisy.twins(subject_arrays(trials)[0]) == {}


def test_an_unmet_tolerance_says_what_to_do(study):
    with pytest.warns(UserWarning, match="not reliable.*Raise max_draws"):
        fit = bc.fit_subject(study[:240], "max", tolerance=1e-4, max_draws=3000)
    assert not fit.diagnostics["reliable"].any() and "not reliable" in repr(fit)


def test_the_best_of_bad_observers_is_not_called_good(fit):
    trials = bc.simulate(trials=400, levels=4)
    trials["confidence"] = 5 - trials["confidence"]
    backward = bc.fit_subject(trials, "paper", levels=[1, 2, 3, 4], tolerance=0.1)
    assert backward.misfit and "poorly" in backward.conclusion
    assert "If low ratings mean sure" in " ".join(backward.notes)
    assert not fit.misfit and not fit.notes


def test_advice_names_no_option_that_is_on(fit, masking):
    few, every = fit.settings, masking.settings
    assert "observers='all' or metacognitive_noise=True" in misfit_remedy(few, {"max"})
    assert "observers=" not in misfit_remedy(every, {"max"})
    for noisy in (True, ["max"]):
        assert "=" not in misfit_remedy(every | {"metacognitive_noise": noisy}, {"max"})
    assert not any(one.can_be_freed for one in masking.subjects.values())


def test_transducers_recover_a_power_law_and_linear_owns_up():
    trials = bc.simulate("max", trials=1600, levels=3, sigma=0.05, exponent=2.5)
    linear, power, free = (
        bc.fit_subject(trials, "max", transducer=x) for x in ("linear", "power", "free")
    )
    assert linear.psychometric_misfit and not power.psychometric_misfit
    exponent = power.idata["max"].posterior["exponent"]
    assert abs(exponent.mean() - 2.5) < 3 * exponent.std() < 2.5 - 1
    d_prime = free.idata["max"].posterior["d_prime"].stack(sample=["chain", "draw"])
    truth = 3 * (d_prime["strength"] / 0.15) ** 2.5
    assert (abs(d_prime.mean("sample") - truth) < 3 * d_prime.std("sample")).all()


def test_metacognitive_noise_is_recovered():
    trials = bc.simulate("max", trials=1600, levels=3, sigma=0.05, noise=0.8)
    observers = ["max", "difference"]
    fit = bc.fit_subject(trials, observers, transducer="linear", metacognitive_noise=["max"])
    assert "noise" not in fit.idata["difference"].posterior and "noise for max" in fit.opening
    noise = fit.idata["max"].posterior["noise"]
    assert abs(noise.mean() - 0.8) < 3 * noise.std() < 0.4


@pytest.mark.parametrize(
    "change, options, message",
    [
        (lambda x: x.drop(columns="choice"), {}, "no column 'choice'"),
        (lambda x: x.replace({"confidence": {6: 7}}), {"levels": 6}, "'confidence' holds '7'"),
        (lambda x: x.assign(subject=x.index % 2), {}, "'subject' holds 2 subjects"),
        (lambda x: x[:0], {}, "no trials"),
        (lambda x: x.assign(strength=0.0), {}, "'strength' is 0"),
        (lambda x: x, {"transducer": "log"}, "transducer='log'"),
        (lambda x: x, {"observers": ["max", "max"]}, "each name once"),
        (lambda x: x, {"observers": "paper", "metacognitive_noise": "gn"}, "names 'gn'"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(ValueError, match=message):
        bc.fit_subject(change(bc.simulate(trials=80)), **options)


def test_calibration_among_people_drawn_from_the_prior():
    observers = ["difference", "max", "bayes", "weighted"]
    result = bc.recover(
        observers, trials=160, subjects=10, levels=3, transducer="linear", tolerance=0.1, n_jobs=1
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
