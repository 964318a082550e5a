import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesconf as bc
from bayesconf.command import main
from bayesconf.data.changes import UNTIMED
from bayesconf.fitting import sampling
from tests.bayesconf import changing_people as made
from tests.bayesconf.population.quick import shorten

QUICK = {"transducer": "linear", "tolerance": 0.1}
MOVED = ["d_prime", "criterion", "confidence"]


def errors(slopes, truth):
    """Return how many posterior SDs each slope lies from the truth."""
    true = slopes.index.get_level_values("parameter").map(lambda x: truth.get(x, 0.0))
    return ((slopes["mean"] - true.to_numpy()) / (slopes["upper"] - slopes["lower"]) * 3.29).abs()


@pytest.fixture(scope="module")
def pupils():
    return made.study(made.following, 1, 0, confidence=0.4)


@pytest.fixture(scope="module")
def wanderers():
    return bc.fit_group(made.study(made.wanderer, 4, 0), "paper", n_jobs=1, **QUICK)


@pytest.mark.parametrize("name", ["d_prime", "criterion"])
def test_a_slope_is_recovered_and_appears_in_no_other(name):
    trials = made.study(made.following, 1, 1, trials=3000, **{name: 0.3})
    fit = bc.fit_subject(trials, "difference", covariates=dict.fromkeys(MOVED, "pupil"), **QUICK)
    assert errors(fit.slopes, {name: 0.3}).max() < 3
    assert fit.slopes.loc[("difference", name, "pupil"), "lower"] > 0.2


@pytest.mark.parametrize(
    ("observer", "own", "truth"),
    [
        ("itg", {"m_ratio": 0.8}, {"m_ratio": 0.4, "confidence": 0.3, "d_prime": 0}),
        pytest.param(
            "2dsd",
            {"post_decision": 0.5},
            {"drift": 0.3, "boundary": 0, "confidence": -0.3},
            marks=pytest.mark.delivery,
        ),
        ("2dsd", {"post_decision": 0.5}, {"start": 0.3, "non_decision": 0.2, "drift": 0}),
    ],
)
def test_simulated_slopes_are_recovered(observer, own, truth):
    formulas, slopes = dict.fromkeys(truth, "cue"), {(x, "cue"): y for x, y in truth.items()}
    trials = bc.simulate(observer, trials=1200, levels=4, covariates=formulas, slopes=slopes, **own)
    fit = bc.fit_subject(trials, observer, covariates=formulas, **QUICK)
    assert errors(fit.slopes, truth).max() < 3 and not fit.misfit
    assert (fit.slopes["upper"] - fit.slopes["lower"]).max() < 0.4


def test_simulated_ratings_follow_the_last_one_in_a_table_of_the_users():
    table = made.study(made.steady, 2, 0, trials=2000)[["subject", "target", "strength"]]
    formulas = {"confidence": "lag(confidence)"}
    trials = bc.simulate(
        trials=table, covariates=formulas, slopes={("confidence", "lag(confidence)"): 0.2}
    )
    pd.testing.assert_frame_equal(trials[list(table)], table)
    fit = bc.fit_subject(trials[2000:], "bayes", covariates=formulas, **QUICK)
    assert errors(fit.slopes, {"confidence": 0.2}).max() < 3
    assert trials["confidence"].value_counts(normalize=True).to_numpy() == pytest.approx(
        1 / 6, abs=0.03
    )


def test_a_simulated_likelihood_gives_the_same_evidence(pupils):
    options = {"covariates": {"confidence": "pupil", "criterion": "pupil"}, **QUICK}
    exact, rough = (
        bc.fit_subject(pupils, "max", likelihood=x, **options).evidence.iloc[0]
        for x in ("exact", "simulation")
    )
    assert rough["log_evidence"] == pytest.approx(exact["log_evidence"], abs=0.4)


@pytest.mark.delivery
def test_the_evidence_is_that_of_the_pymc_model_and_needs_no_good_start(pupils, monkeypatch):
    options = {"covariates": {"confidence": "pupil"}, "transducer": "linear"}
    ours = bc.fit_subject(pupils, "difference", **options).evidence["log_evidence"].item()
    model = bc.build_model(pupils, "difference", **options)
    assert bc.evidence(model).log_evidence == pytest.approx(ours, abs=0.1)
    monkeypatch.setattr(sampling, "near_posterior", lambda pointwise, start, rng: start)
    again = bc.fit_subject(pupils, "difference", **options).evidence["log_evidence"].item()
    assert again == pytest.approx(ours, abs=0.1)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_covariates_unit_and_origin_change_only_its_slope(pupils, unit):
    fits = [
        bc.fit_subject(x, "difference", covariates={"confidence": "pupil"}, **QUICK)
        for x in (pupils, pupils.assign(pupil=unit * (pupils["pupil"] + 50)))
    ]
    np.testing.assert_allclose(*(x.evidence["log_evidence"] for x in fits), atol=0.1)
    np.testing.assert_allclose(fits[1].slopes["mean"] * unit, fits[0].slopes["mean"], rtol=0.03)


def test_a_slope_takes_a_prior(pupils):
    priors = {"confidence~pupil": pm.Normal.dist(-1, 0.001)}
    fit = bc.fit_subject(pupils, "max", covariates={"confidence": "pupil"}, priors=priors, **QUICK)
    assert fit.slopes["mean"].item() == pytest.approx(-1, abs=0.01)


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ({"confidence": "correct"}, "own response"),
        ({"d_prime": "I(choice * pupil)"}, "own response"),
        ({"confidence": "feedback"}, "gives away"),
        ({"confidence": "lag(next_rating)"}, "gives away"),
        ({"d_prime": "reward"}, "gives away"),
        ({"confidence": "rolling"}, "rolling mean"),
        ({"confidence": "centred"}, "rolling mean"),
        ({"confidence": "long"}, "rolling mean"),
        ({"criterion": "stay * lag(choice)"}, "gives away"),
        ({"confidence": "lag(confidence, 0)"}, "whole number"),
        ({"confidence": "gaps"}, "missing on"),
        ({"confidence": "pulse"}, "pulse"),
        ({"confidence": "pupil + I(2 * pupil)"}, "cannot be told"),
        ({"confidence": "age"}, "same on all the trials"),
        ({"drift": "pupil"}, "For these observers it takes"),
        ("pupil", "a formula for each parameter"),
    ],
)
def test_a_faulty_formula_is_refused(pupils, covariates, message):
    trials = pupils.assign(
        feedback=np.where(pupils["choice"] == pupils["target"], "good", "bad"),
        next_rating=pupils["confidence"].shift(-1).fillna(1),
        gaps=pupils["pupil"].mask(pupils.index == 5),
        age=30,
        reward=(pupils["choice"] == pupils["target"]) * (5 + pupils["pupil"].abs()),
        rolling=pupils["confidence"].rolling(5, 1).mean(),
        centred=pupils["confidence"].rolling(5, 1, center=True).mean(),
        long=pupils["confidence"].rolling(50, 1).mean(),
        stay=1.0 * (pupils["choice"].diff() == 0),
    )
    with pytest.raises(ValueError, match=message):
        bc.fit_subject(trials, "difference", covariates=covariates)


def test_auto_says_and_shows_what_changed(wanderers, tmp_path):
    assert wanderers.settings["covariates"] == UNTIMED
    assert wanderers.comparison.leader == "difference"
    assert "confidence rises with recent ratings" in wanderers.conclusion
    assert "choices tend" not in wanderers.conclusion
    assert not wanderers.parameters.index.get_level_values("parameter").str.contains("~").any()
    panel = bc.plots.changes(wanderers)[1, 2]
    predicted, real = (line.get_ydata() for line in panel.lines)
    assert panel.get_xlabel() == "Recent ratings" and real[-1] - real[0] > 1
    np.testing.assert_allclose(predicted, real, atol=0.35)
    wanderers.save(tmp_path / "group.nc")
    loaded = bc.load(tmp_path / "group.nc")
    pd.testing.assert_frame_equal(loaded.slopes, wanderers.slopes)
    assert "From trial to trial" in loaded.report(tmp_path / "page.html").read_text("utf-8")


def test_someone_whose_rows_are_sorted_stays_steady_and_is_named():
    trials = made.study(made.wanderer, 3, 0)
    trials = pd.concat([trials[:960], trials[960:].sort_values("confidence")])
    group = bc.fit_group(trials, "difference", n_jobs=1, **QUICK)
    assert set(group.slopes.index.get_level_values("subject")) == {1, 2}
    assert group.doubts.query("doubt == 'unordered'")["who"].tolist() == [3]
    with pytest.raises(ValueError, match="subject 3 are counts, shuffled or sorted"):
        bc.fit_group(trials, covariates={"confidence": "lag(confidence)"})


def test_a_change_that_the_terms_miss_is_a_caveat():
    def tiring(rng):
        return made.respond(
            rng, rng.choice(made.STRENGTHS, 480), np.repeat([0.04, 0.2, 0.2, 0.04], 120)
        )

    group = bc.fit_group(made.study(tiring, 3, 0), ["difference", "max"], n_jobs=1, **QUICK)
    assert "miss a change over the trials" in group.conclusion


def test_a_condition_that_moves_more_than_its_formula_says_is_still_found():
    rng, hard = np.random.default_rng(0), np.tile([0, 1], 240)
    trials = made.respond(rng, rng.choice(made.STRENGTHS, 480), 0.04 + 0.1 * hard).assign(hard=hard)
    fit = bc.fit_subject(trials, "difference", covariates={"criterion": "hard"}, **QUICK)
    assert fit.pooling.loc[("hard", "difference"), "p_value"] < 1e-3


@pytest.mark.parametrize(
    ("formula", "slopes", "message"),
    [
        ("age", {("confidence", "age"): 1}, "varies within nobody"),
        ("pupill", {("confidence", "pupill"): 1}, "pupill"),
        ("pupil", {"confidence~pupil": 1}, "as .parameter, term."),
        ("pupil", {("criterion", "pupil"): 1}, "covariates= gives"),
    ],
)
def test_a_slope_that_could_move_nothing_is_not_simulated(pupils, formula, slopes, message):
    with pytest.raises(ValueError, match=message):
        bc.simulate(trials=pupils.assign(age=30), covariates={"confidence": formula}, slopes=slopes)


def test_auto_leaves_steady_people_as_they_are(group, study):
    steady = bc.fit_group(study, "paper", covariates=None, n_jobs=1)
    pd.testing.assert_frame_equal(steady.evidence, group.evidence)
    assert group.slopes.empty and "No effect of practice" in " ".join(group.account)
    with pytest.raises(ValueError, match="no covariates"):
        bc.plots.changes(group)


def test_learners_are_not_taken_for_max():
    trials = made.study(made.learner, 3, 0)
    group = bc.fit_group(trials, ["difference", "max"], transducer="power", tolerance=0.2, n_jobs=1)
    assert (group.by_observer("log_evidence").eval("difference - max") > 0).all()
    assert "d′ rises with practice" in group.conclusion


def test_choices_that_repeat_are_called_so():
    slopes = {("criterion", "lag(choice)"): -0.6}
    trials = bc.simulate(covariates={"criterion": "lag(choice)"}, slopes=slopes)
    assert (trials["choice"].diff() == 0).mean() > 0.55
    assert "choices tend to repeat" in bc.fit_subject(trials, "bayes", **QUICK).conclusion


def test_a_population_pools_slopes_and_tells_groups_apart(monkeypatch, tmp_path):
    shorten(monkeypatch, 100)
    trials = pd.concat(
        made.study(made.following, 5, seed, trials=300, criterion=slope)
        .assign(group=name)
        .eval("subject = subject + 10 * @seed")
        for seed, (name, slope) in enumerate([("a", 0.1), ("b", 0.6)])
    ).eval("pupil = pupil * 1000")
    formulas = {"criterion": "pupil * group", "confidence": "pupil"}
    options = {"transducer": "linear", "draws": 150, "n_jobs": 1}
    fit = bc.fit_population(trials, "difference", covariates=formulas, **options)
    truth = {"pupil": 1e-4, "pupil:group[b]": 5e-4}
    rows = fit.slopes.loc["criterion"].rename_axis("parameter")
    assert list(rows.index) == list(truth) and errors(rows, truth).max() < 3
    assert errors(fit.slopes.loc[["confidence"]], {}).max() < 3
    assert "The slope of criterion on pupil is" in fit.conclusion
    assert len(bc.plots.effects(fit)) == 4 and "From trial to trial" in fit.methods
    fit.save(tmp_path / "study.nc")
    pd.testing.assert_frame_equal(bc.load(tmp_path / "study.nc").slopes, fit.slopes)


def test_the_command_takes_formulas(pupils, tmp_path, capsys):
    pupils.to_csv(tmp_path / "trials.csv", index=False)
    command = ["fit", str(tmp_path / "trials.csv"), "--jobs", "1", "--observers", "difference"]
    assert main([*command, "--covariates", "confidence=pupil", "--csv", str(tmp_path)]) == 0
    assert "confidence rises with pupil" in " ".join(capsys.readouterr().out.split())
    assert pd.read_csv(tmp_path / "slopes.csv")["term"].tolist() == ["pupil"]
    assert main([*command, "--covariates", "pupil"]) == 1
