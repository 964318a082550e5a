import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayesconf as bc
from bayesconf.command import main
from bayesconf.data.times import check_times, find_deadline, time_limits, with_shared_deadline
from bayesconf.distributions.timed import DELAYS
from tests.bayesconf import planted_faults
from tests.bayesconf.timed_people import person, varied_people, walked

QUICK = {"transducer": "linear", "tolerance": 0.1}
WALKER = {"boundary": 1.6, "drift": 2.5, "non_decision": 0.3, "post_decision": 0.5, "start": 0.5}


def scores(fit, truth):
    """Return how many posterior SDs each true value lies from the mean."""
    posterior = fit.idata[fit.best].posterior
    return [abs(float((posterior[x].mean() - y) / posterior[x].std())) for x, y in truth.items()]


def with_strays(trials):
    rng, trials = np.random.default_rng(0), trials.copy()
    guessed = rng.random(len(trials)) < 0.25
    for column, values in (
        ("choice", [1, 2]),
        ("confidence", [1, 2, 3, 4]),
        ("rt", [0.05, 0.1, 0.15]),
    ):
        trials.loc[guessed, column] = rng.choice(values, guessed.sum())
    trials.loc[::100, "rt"] = 300
    return trials.assign(rt=(trials["rt"] * 60).round() / 60)


def cut_off(trials):
    """A third of the answers come too late, and a fault lets two through."""
    return trials[(trials["rt"] < 0.9) | (trials["rt"].rank(ascending=False) <= 2)]


MESSES = {
    "clean": lambda trials: trials,
    "guesses, breaks and rounding": with_strays,
    "deadline": cut_off,
    "half without a time": lambda trials: trials.assign(rt=trials["rt"].mask(trials.index % 2 > 0)),
}
NOTES = dict(
    zip(
        MESSES,
        ["", "lapses or fast guesses", "deadline of about 0.9 s", "600 trials have no time"],
        strict=True,
    )
)


@pytest.mark.parametrize("mess", MESSES)
def test_a_random_walks_parameters_come_back_from_messy_times(mess):
    trials = MESSES[mess](walked(1_200, 1))
    fit = bc.fit_subject(trials, "2dsd", **QUICK)
    assert len(fit.trials) == len(trials) and max(scores(fit, WALKER)) < 3
    assert fit.idata["2dsd"].posterior["boundary"].std() < 0.3
    assert NOTES[mess] in " ".join(fit.notes + fit.account)
    assert ("deadline" in " ".join(fit.notes)) == (mess == "deadline")


@pytest.mark.parametrize(
    "strengths", [[0.1], np.linspace(0.01, 0.15, 41) ** 1.1], ids=["one", "many"]
)
def test_one_strength_and_many(strengths):
    fit = bc.fit_subject(
        person("dynbayes", 400, strengths=strengths, levels=2), "dynbayes", **QUICK
    )
    assert max(scores(fit, {"boundary": 1.7, "drift": 2.5})) < 3 and not fit.misfit


def test_the_unit_changes_no_comparison():
    trials = person("dynmax", 200, levels=2)
    fits = [
        bc.fit_subject(trials.assign(rt=trials["rt"] * x), ["2dsd", "dynmax"], transducer="linear")
        for x in (1, 1000, 7)
    ]
    seconds, milliseconds, slower = (fit.evidence["log_evidence"].to_numpy() for fit in fits)
    assert milliseconds == pytest.approx(seconds, abs=0.1)
    assert slower + 200 * np.log(7) == pytest.approx(seconds, abs=0.1)


@pytest.mark.filterwarnings("ignore:In these trials the ratings follow")
def test_the_evidence_is_the_mean_likelihood_under_the_prior():
    """With only the boundary left free, that is an integral of the public density."""
    trials = person("2dsd", 60, strengths=[1], levels=2, lapse=0)
    held = WALKER | {"drift_sd": 0.6, "non_decision_range": 0.2}
    priors = {x: pm.LogNormal.dist(np.log(y), 1e-3) for x, y in held.items()}
    priors |= dict.fromkeys(["lapse", "fast_guess"], pm.Uniform.dist(0, 1e-9))
    priors |= planted_faults.held("drift_bias", "collapse", *DELAYS)
    priors |= {"boundary": pm.Uniform.dist(1, 3), "p": pm.Dirichlet.dist(np.full(4, 1e6))}
    fit = bc.fit_subject(trials, "2dsd", priors=priors, tolerance=0.02)
    grid, logs = np.linspace(1, 3, 81), []
    for boundary in grid:
        own = held | {"boundary": boundary, "strengths": [1], "p": np.full((2, 2), 0.25)}
        each = bc.response_probabilities("2dsd", times=trials["rt"], **own).to_numpy()[:, 0]
        places = *(trials[x] - 1 for x in ("target", "choice", "confidence")), trials.index
        logs.append(np.log(each[places]).sum())
    wanted = np.log(np.trapezoid(np.exp(logs), grid) / 2)
    assert fit.evidence["log_evidence"].item() == pytest.approx(wanted, abs=0.07)


@pytest.mark.delivery
def test_ranks_are_uniform_and_a_control_fails():
    options = {"trials": 240, "levels": 2, "n_jobs": 1} | QUICK

    def least_p(subjects, **fixed):
        ranks = bc.recover("dynmax", subjects=subjects, parameters=fixed, **options).estimates[
            "rank"
        ]
        return ranks.groupby("parameter").apply(lambda x: stats.kstest(x, "uniform").pvalue).min()

    assert least_p(40) > 0.001 > least_p(25, exponent=0.1)


def test_the_check_fails_times_that_the_observer_cannot_give():
    trials = walked(600, 0)
    shuffled = trials.assign(rt=trials["rt"] + 0.25 * (trials["strength"] == 0.5))
    right, wrong = (
        bc.fit_subject(x, "2dsd", **QUICK).diagnostics.iloc[0] for x in (trials, shuffled)
    )
    assert right[["predictive_p", "chronometric_p"]].min() > 0.05 > wrong["predictive_p"]


@pytest.mark.parametrize(
    "observer, changes, said",
    [
        ("dynwev", {}, ["not depend on time itself", "confidence depends on visibility"]),
        (
            "dynavite",
            {"visibility": 0, "time_exponent": 1.5},
            ["confidence depends on time itself"],
        ),
    ],
)
def test_the_conclusion_tells_time_from_visibility(observer, changes, said):
    trials = person(observer, 1_500, levels=3, drift=3, **changes)
    conclusion = bc.fit_subject(trials, "timed", **QUICK).conclusion
    assert all(words in conclusion for words in said)
    assert ("This person's confidence depends on visibility" in conclusion) != bool(changes)


def test_a_group_saves_reports_and_opens_in_arviz(timed_group, tmp_path):
    timed_group.save(tmp_path / "group.nc")
    loaded = bc.load(tmp_path / "group.nc")
    assert (
        str(loaded) == str(timed_group) and "most people's confidence" in loaded.conclusion.lower()
    )
    for one, fit in timed_group.subjects.items():
        assert loaded.subjects[one].idata["dynmax"].identical(fit.idata["dynmax"])
        assert loaded.subjects[one].regions.equals(fit.regions)
    fit = loaded.subjects[1]
    assert az.loo(fit.idata["2dsd"]).n_data_points == len(fit.trials)
    for result in (loaded, fit):
        assert (
            "The evidence that each rating needs" in result.report(tmp_path / "a.html").read_text()
        )


def test_figures_show_the_datas_own_times(timed_group, fit):
    trials = pd.concat(one.trials for one in timed_group.subjects.values())
    right = trials[trials["target"] == trials["choice"]]
    medians = [
        x.get_ydata() for x in bc.plots.times(timed_group)[0].lines if x.get_label() == "data"
    ][1]
    assert medians == pytest.approx(right.groupby("strength")["rt"].median())
    (points,) = (
        x for x in bc.plots.rating_times(timed_group).lines if x.get_label() == "data, right"
    )
    assert points.get_ydata() == pytest.approx(right.groupby("confidence")["rt"].median())
    flat, rising = (
        x.lines[0].get_ydata() for x in bc.plots.thresholds(timed_group, ["2dsd", "dynbayes"])[0]
    )
    assert np.ptp(flat) < 1e-3 < 0.05 < np.ptp(rising)
    with pytest.raises(ValueError, match="observers='timed'"):
        bc.plots.times(fit)
    with pytest.raises(ValueError, match=r"plots\.thresholds"):
        bc.plots.regions(timed_group.subjects[1])


@pytest.mark.delivery
def test_pymc_scores_and_draws_from_the_model(timed_group):
    fit = timed_group.subjects[1]
    model, tree = (
        bc.build_model(fit.trials, "dynmax"),
        fit.idata["dynmax"].isel(draw=slice(20), missing_dims="ignore"),
    )
    options = {"model": model, "extend_inferencedata": False, "progressbar": False}
    scored = pm.compute_log_likelihood(tree, **options)["timed_response"]
    assert scored.to_numpy() == pytest.approx(tree.log_likelihood["response"].to_numpy(), abs=1e-4)
    drawn = pm.sample_posterior_predictive(tree, random_seed=0, **options).posterior_predictive
    assert drawn["response"].shape == tree.posterior_predictive["response"].shape
    assert drawn["rt"].median() == pytest.approx(fit.trials["rt"].median(), rel=0.05)


@pytest.mark.delivery
def test_a_population_finds_a_change_in_the_boundary_alone():
    trials = pd.concat(
        varied_people("2dsd", 5, 200, 0, boundary=x)[0].assign(told=told)
        for told, x in (("fast", 1.0), ("slow", 1.3))
    )
    fit = bc.fit_population(trials, "2dsd", "told", transducer="linear", draws=200, n_jobs=1)
    effects = fit.effects.xs("told[slow]", level="term")
    off = (effects["mean"] - [np.log(1.3), 0]).abs() / (effects["upper"] - effects["lower"])
    assert list(effects.index) == ["boundary", "drift"] and (off < 0.9).all()  # Three SDs.
    assert (
        effects["lower"]["boundary"] > 0.1 and not fit.misfit and fit.typical.notna().all(axis=None)
    )


def test_the_command_fits_times(tmp_path, capsys):
    trials = person("2dsd", 100, levels=2)
    trials.drop(columns="rt").assign(Latency=50 * trials["rt"]).to_csv(
        tmp_path / "a.csv", index=False
    )
    command = ["fit", str(tmp_path / "a.csv"), "--observers", "2dsd", "--column", "rt=Latency"]
    assert main(command) != 0 and "unit unclear" in capsys.readouterr().err
    assert main([*command, "--time-unit", "s"]) == 0
    assert "response times too" in " ".join(capsys.readouterr().out.split())


def test_only_a_table_with_times_is_told_of_the_timed_observers(fit):
    assert "observers='timed'" in bc.fit_subject(person("2dsd", 80), "max", **QUICK).account[-1]
    assert "timed" not in fit.account[-1]


def test_a_deadline_is_found_where_there_is_one():
    trials = person("2dsd", 240, subjects=100)
    cut = trials[trials["rt"] < 1.2]
    free, found = (
        x.groupby("subject")["rt"].agg(lambda y: find_deadline(y.values)) for x in (trials, cut)
    )
    assert np.isfinite(free).mean() < 0.06 and found.between(1.1, 1.2).mean() > 0.95
    assert find_deadline(np.r_[cut["rt"][:800], 2.5, 60, np.nan]) == cut["rt"][:800].max()
    short = with_shared_deadline([rows[:25] for _, rows in cut.groupby("subject")])
    assert all(time_limits(one)[1] <= 1.2 for one in short)
    breaks = np.random.default_rng(0).uniform(3, 30, 80)
    assert find_deadline(np.r_[cut["rt"][:800], breaks]) == cut["rt"][:800].max()


@pytest.mark.parametrize("step, jitter", [(1 / 60, 0), (1 / 60, 1e-4), (0.1, 0)])
def test_rounding_makes_no_deadline_and_no_pile(step, jitter):
    rng = np.random.default_rng(0)
    for count in (2_000, 40_000):
        times = 0.3 + rng.gamma(2, 0.3, count)
        times = (times / step).round() * step + jitter * rng.random(count)
        assert np.sum(times > find_deadline(times)) <= 2
        check_times(times[times < 1.45])


def test_ratings_that_are_noise_name_no_observer():
    trials = person("2dsd", 300)
    trials["confidence"] = np.random.default_rng(0).permutation(trials["confidence"])
    with pytest.warns(UserWarning, match="follow neither"):
        fit = bc.fit_subject(trials, ["2dsd", "dynavite"], **QUICK)
    assert "say nothing" in fit.conclusion


def test_two_observers_cannot_say_what_confidence_depends_on():
    fit = bc.fit_subject(person("dynmax", 600, drift=3), ["2dsd", "dynavite"], **QUICK)
    assert fit.best == "dynavite" and "depends on" not in fit.conclusion


def timed_out(trials):
    """Late answers are recorded at the first frame after a deadline."""
    late = 1 + np.random.default_rng(0).random(len(trials)) / 60
    return trials.assign(rt=trials["rt"].where(trials["rt"] < 1, late))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: bc.fit_subject(x, ["max", "2dsd"]), "mixes timed and untimed"),
        (lambda x: bc.compare_group(pd.DataFrame({"max": [-9.5], "2dsd": [-20.5]})), "mixes timed"),
        (lambda x: bc.fit_group(x.drop(columns="rt"), "timed"), "need response times"),
        (lambda x: bc.fit_subject(x.assign(rt=x["rt"].clip(upper=1)), "timed"), "at a deadline"),
        (lambda x: bc.fit_subject(timed_out(x), "timed"), "at a deadline"),
        (
            lambda x: bc.compare_group(pd.DataFrame({"max": [9], "2dsd": [8]}), measure="bic"),
            "mixes",
        ),
        (lambda x: bc.recover("2dsd", parameters={"drift": [1, 2, 3, 4]}), "one number"),
        (lambda x: person("dynwev", visibility_noise=0), "end of its range"),
        (lambda x: person("dynbayes", drift=0), "end of its range"),
        (lambda x: bc.fit_subject(x.assign(rt=np.ceil(x["rt"])), "timed"), "distinct"),
        (lambda x: bc.fit_subject(x, "timed", metacognitive_noise=True), "no metacognitive_noise"),
        (lambda x: bc.fit_subject(x, "timed", likelihood="simulation"), "only an exact"),
        (lambda x: bc.fit_subject(x, "timed", priors={"sigma": pm.HalfNormal.dist()}), "'sigma'"),
        (lambda x: bc.fit_subject(x, "2dsd", priors={"start": pm.HalfNormal.dist()}), "between 0"),
        (lambda x: person("2dsd", sigma=0.1), "no parameter 'sigma'"),
        (lambda x: person("2dsd", start=1), "end of its range"),
        (lambda x: person("2dsd", lapse=2), "lapse=2"),
        (lambda x: person("2dsd", drift=[1, 2]), "one for each strength"),
        (lambda x: bc.simulate("max", boundary=1), "no parameter 'boundary'"),
        (lambda x: bc.response_probabilities("max", times=[1]), "a timed observer"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(person("2dsd", 200))
