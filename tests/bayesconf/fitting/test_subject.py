import numpy as np
import pytest

import bayesconf as bc
from bayesconf.data.design import design_of
from bayesconf.fitting.settings import Settings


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
        assert fit.evidence["probability"].max() < 0.9
        assert ("do not settle" if case == "few" else "say nothing") in fit.conclusion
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
    assert "bayes is difference" in fit.account[-1]
    alone = bc.fit_subject(trials, "bayes").evidence["log_evidence"]["bayes"]
    assert abs(alone - fit.evidence["log_evidence"]["difference"]) < 0.11
    noisy = Settings("paper", metacognitive_noise="bayes")
    assert noisy.twins(design_of(trials), False) == {}
    both = Settings(["gn", "wev"])
    assert [both.twins(design_of(trials), x) for x in (False, True)] == [{"wev": "gn"}, {}]


def test_an_unmet_tolerance_says_what_to_do(study):
    with pytest.warns(UserWarning, match="not reliable.*Raise max_draws"):
        fit = bc.fit_subject(study[:240], "max", tolerance=1e-4, max_draws=3000)
    assert not fit.diagnostics["reliable"].any() and "not reliable" in repr(fit)


def test_the_best_of_bad_observers_is_not_called_good(fit):
    trials = bc.simulate(trials=400, levels=4)
    trials["confidence"] = 5 - trials["confidence"]
    backward = bc.fit_subject(trials, "paper", levels=[1, 2, 3, 4], tolerance=0.1)
    assert backward.misfit and "misfit is serious" in backward.conclusion
    assert "If low ratings mean sure" in " ".join(backward.notes)
    assert not fit.misfit and not fit.notes


def test_transducers_recover_a_power_law_and_linear_owns_up():
    trials = bc.simulate("max", trials=1600, levels=3, sigma=0.05, exponent=2.5)
    linear, power, free = (
        bc.fit_subject(trials, "max", transducer=x) for x in ("linear", "power", "free")
    )
    assert ["choices_misfit" in {*x.doubts["doubt"]} for x in (linear, power)] == [True, False]
    exponent = power.idata["max"].posterior["exponent"]
    assert abs(exponent.mean() - 2.5) < 3 * exponent.std() < 2.5 - 1
    d_prime = free.idata["max"].posterior["d_prime"].stack(sample=["chain", "draw"])
    truth = 3 * (d_prime["strength"] / 0.15) ** 2.5
    assert (abs(d_prime.mean("sample") - truth) < 3 * d_prime.std("sample")).all()


def test_metacognitive_noise_is_recovered():
    trials = bc.simulate("max", trials=1600, levels=3, sigma=0.05, noise=0.8)
    observers = ["max", "difference"]
    fit = bc.fit_subject(trials, observers, transducer="linear", metacognitive_noise=["max"])
    assert "noise" not in fit.idata["difference"].posterior and "noise for max" in fit.account[-1]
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


@pytest.mark.filterwarnings("ignore:The evidence for")
@pytest.mark.parametrize(
    "most, likelihood", [(100, "exact"), (3_000, "exact"), (300, "simulation")]
)
def test_no_more_than_max_draws_are_drawn(fit, most, likelihood):
    options = {"max_draws": most, "tolerance": 1e-4, "likelihood": likelihood}
    draws = bc.fit_subject(fit.trials, "max", **options).diagnostics["draws"].item()
    assert 0.6 * most < draws <= most


@pytest.mark.parametrize("options", [{"max_draws": 10}, {"max_draws": 5_000, "proposal": "paper"}])
def test_a_max_draws_that_cannot_be_kept_is_refused(fit, options):
    with pytest.raises(ValueError, match=r"max_draws=\d+ must be at least"):
        bc.fit_subject(fit.trials, "max", **options)


def test_the_order_of_rows_changes_no_check(fit):
    shuffled = bc.fit_subject(fit.trials.sample(frac=1, random_state=0), "paper", levels=4)
    assert shuffled.diagnostics.equals(fit.diagnostics)


@pytest.mark.parametrize("why", ["the rating never varies", "every answer is right"])
def test_trials_that_teach_nothing_name_no_observer(study, why):
    empty = study.assign(**({"confidence": 2} if "rating" in why else {"choice": study["target"]}))
    options = {"observers": ["max", "difference"], "tolerance": 0.2}
    with pytest.warns(UserWarning, match=f"{why}.*reflect the priors"):
        group = bc.fit_group(empty, n_jobs=1, **options)
    assert group.winner is None and group.conclusion.endswith(f"for everyone, {why}.")
    fit = group.subjects["007"]
    assert (
        fit.conclusion.startswith("These trials say nothing") and why in fit.shortfalls[0].lower()
    )
    assert bc.measures(empty)["m_ratio"].isna().all()
