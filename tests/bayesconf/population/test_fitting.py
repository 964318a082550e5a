import pickle
import re

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest

import bayesconf as bc
from bayesconf._shared.graphs.program import INTERPRETED
from bayesconf.command import main
from bayesconf.fitting.population import sampling
from tests.bayesconf.population.quick import shorten

QUICK = {"draws": 300, "n_jobs": 1}
SURE = np.array([[0.05, 0.1, 0.35]] * 2)


def session(subject, seed, trials=500, **values):
    values = {"strengths": [1.0], "sigma": 1.4, "levels": 3, "lapse": 0.0} | values
    return bc.simulate("itg", trials=trials, random_seed=seed, **values).assign(subject=subject)


@pytest.fixture(scope="module")
def trials():
    """Patients have half the M-ratio. The easy condition changes everything but M-ratio."""
    tables = []
    for person in range(12):
        group, m_ratio = ("patient", 0.5) if person % 2 else ("control", 1.0)
        hard = session(person, 2 * person, m_ratio=m_ratio).assign(task="hard")
        easy = session(person, 2 * person + 1, m_ratio=m_ratio, sigma=0.9, p=SURE)
        tables += [x.assign(group=group) for x in (hard, easy.assign(task="easy"))]
    tables[1] = tables[1][:0]  # Subject 0 misses a condition, and 1 has few trials in one.
    tables[2] = tables[2][:30]
    for place in (4, 5):  # Subject 2 guesses, and 3 uses one rating.
        tables[place]["choice"] = np.random.default_rng(place).integers(1, 3, 500)
        tables[place + 2]["confidence"] = 3
    tables[8]["choice"] = 3 - tables[8]["choice"]  # Subject 4 swaps the keys once.
    return pd.concat(tables, ignore_index=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cells")


@pytest.fixture(scope="module")
def population(trials, folder):
    with pytest.warns(UserWarning, match="Subject 4, task = hard was not fitted.*opposite senses"):
        return bc.fit_population(trials, "itg", "task + group", folder=folder, **QUICK)


def test_effects_are_found_where_they_are_and_nowhere_else(population):
    draws = population.idata["posterior"]["m_ratio_effect"]
    truth = {"Intercept": 0, "task[hard]": 0, "group[patient]": np.log(0.5)}
    assert draws["m_ratio_term"].to_numpy().tolist() == list(truth)
    assert (
        abs(draws.mean(["chain", "draw"]) - [*truth.values()]) < 3 * draws.std(["chain", "draw"])
    ).all()
    assert (draws.std(["chain", "draw"]) < 0.2).all() and population.reliable
    assert "% lower where group is patient than where it is control" in population.conclusion
    assert (
        "not settle whether m_ratio is higher or lower where task is hard" in population.conclusion
    )
    sigma = population.typical.loc["sigma"]
    assert sigma.loc["easy", "mean"] < sigma.loc["hard", "mean"]


def test_everyone_has_an_estimate_as_sure_as_their_data(population):
    people = population.subjects
    assert len(people) == 22 and np.isfinite(people).all(axis=None)
    assert (0, "easy") not in people.index and people.loc[(1, "hard"), "trials"] == 30
    truth = np.where(people.index.get_level_values("subject") % 2, 0.5, 1.0)
    assert np.mean((people["m_ratio_lower"] < truth) & (truth < people["m_ratio_upper"])) > 0.8
    width = np.log(people["m_ratio_upper"] / people["m_ratio_lower"])
    assert min(width[2].mean(), width[3].mean()) > width.loc[5:].mean()
    assert people["sigma_lower"][2].min() > 3


def test_arviz_opens_it_and_a_file_keeps_it(population, tmp_path):
    assert az.summary(population.idata, var_names="m_ratio_effect").shape[0] == 3
    population.save(tmp_path / "study.nc")
    loaded = bc.load(tmp_path / "study.nc")
    assert repr(loaded) == repr(population) and loaded.idata.equals(population.idata)
    for name, table in population.tables().items():
        pd.testing.assert_frame_equal(loaded.tables()[name], table)


def test_the_command_gives_the_same_from_the_folder(
    trials, population, folder, tmp_path, capsys, monkeypatch
):
    def sample(model, draws, seed, *_):
        assert list(model.terms["m_ratio"].matrix) == list(population.effects.loc["m_ratio"].index)
        assert (draws, seed, model.components.shape[2:]) == (300, 0, (3, 4))
        return population.idata

    monkeypatch.setattr("bayesconf.fitting.population.fit.sample_population", sample)
    path, kept = tmp_path / "trials.csv", {x: x.stat().st_mtime_ns for x in folder.iterdir()}
    trials.to_csv(path, index=False)
    options = ["--draws", "300", "--jobs", "1", "--folder", str(folder), "--csv", str(tmp_path)]
    assert main(["population", str(path), "--effects", "m_ratio=task + group", *options]) == 1
    assert capsys.readouterr().out == f"{population}\n"
    assert {x: x.stat().st_mtime_ns for x in folder.iterdir()} == kept
    written = pd.read_csv(tmp_path / "subjects.csv")
    assert written["pareto_k"].tolist() == pytest.approx(population.checks["pareto_k"].tolist())


@pytest.mark.filterwarnings("ignore:The chains have not mixed")
def test_the_weighted_observer_s_w_differs_between_instructions(monkeypatch):
    shorten(monkeypatch, 60)
    both = [
        bc.simulate("weighted", subjects=5, levels=3, w=w, random_seed=seed).assign(told=told)
        for seed, (told, w) in enumerate({"balance": 1.0, "chosen": 0.2}.items())
    ]
    fit = bc.fit_population(pd.concat(both), "weighted", {"w": "told"}, draws=50, n_jobs=1)
    draws = fit.idata["posterior"]["w_effect"].sel(w_term="told[chosen]")
    assert abs(draws.mean() + 0.8) < 3 * draws.std() < 0.7


def test_a_fit_that_has_not_mixed_says_so_first(trials, monkeypatch):
    shorten(monkeypatch, 20, rounds=3)
    with pytest.warns(UserWarning, match="chains have not mixed.*Raise draws="):
        fit = bc.fit_population(trials.query("subject > 8 and task == 'hard'"), draws=10, n_jobs=1)
    assert fit.idata["posterior"].sizes["draw"] == 30  # It went on first.
    assert not fit.reliable and fit.conclusion.startswith("This fit is unreliable")
    assert fit.subjects.index.tolist() == [9, 10, 11] and fit.correlations.empty


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"effects": {"w": "task"}}, "names 'w', and 'itg' has 'sigma', 'lapse', 'm_ratio'"),
        ({"effects": {"sigma": "task", "d_prime": "task"}}, "one parameter"),
        ({"priors": {"strength_bias": pm.Normal.dist()}}, "names 'strength_bias'"),
        ({"effects": ["task"]}, "must give a formula for each parameter"),
        ({"effects": "age"}, "no column 'age'"),
        ({"observer": "all"}, "no observer 'all'"),
        ({"draws": 0}, "at least 10"),
        ({"reading": {"where": {"subject": [7, 8]}}}, "at least 3 people"),
    ],
)
def test_bad_arguments_are_refused_before_the_wait(trials, arguments, message):
    with pytest.raises(ValueError, match=message):
        bc.fit_population(trials, **arguments)


@pytest.mark.parametrize("fault", ["one rating", "no errors", "guessing", "one rating in b"])
def test_the_prior_is_not_reported_as_a_finding(fault, monkeypatch):
    shorten(monkeypatch, 20)
    sessions = (session(n // 2, n, 200, m_ratio=1).assign(task="ab"[n % 2]) for n in range(8))
    table = pd.concat(sessions, ignore_index=True)
    changed = {
        "one rating": {"confidence": 2},
        "no errors": {"choice": table["target"]},
        "guessing": {"choice": np.random.default_rng(0).integers(1, 3, len(table))},
        "one rating in b": {"confidence": table["confidence"].where(table["task"] == "a", 2)},
    }
    with pytest.warns(UserWarning) as caught:
        fit = bc.fit_population(table.assign(**changed[fault]), effects="task", draws=10, n_jobs=1)
    assert any("for m_ratio is only the prior" in str(one.message) for one in caught)
    assert fit.untaught == {"m_ratio": ["Intercept"] * ("in b" not in fault) + ["task[b]"]}
    assert "The data say nothing of" in fit.conclusion and "%" not in fit.conclusion


def test_sound_cells_leave_the_approximation_sound_and_silent_ones_are_named(population):
    assert population.propagation.keys() == {"first_pass", "wrong_gradient"}
    assert max(population.propagation.values()) < 0.01
    assert any(re.search(r"say nothing of m_ratio .*3\)", note) for note in population.notes)


def test_the_figures_of_the_trials_take_a_population(population, trials):
    ax = bc.plots.confidence(population, where={"task": "easy", "group": "control"})
    own = trials.query("task == 'easy' and group == 'control'")
    right = own[own["target"] == own["choice"]]["confidence"].mean()
    predicted, real = (line.get_ydata()[0] for line in ax.lines[:2])
    assert real == pytest.approx(right) and predicted == pytest.approx(right, abs=0.03)
    for draw in (bc.plots.roc, bc.plots.psychometric, bc.plots.distributions):
        assert np.ravel(draw(population))[0].collections
    with pytest.raises(ValueError, match="No cell has"):
        bc.plots.roc(population, where={"tusk": "easy"})
    plt.close("all")


def test_the_methods_say_what_was_done_and_list_what_they_cite(population):
    text, *references = population.methods.split("\n\n")
    assert "12 participants" in text and "log M-ratio on task + group" in text
    assert f"{population.diagnostics['r_hat'].max():.3f}" in text
    cited = re.findall(r"\(([A-Z][\w-]+)[^()]*?, (\d{4})\)", text)
    listed = [re.match(r"([\w-]+),.*?\((\d{4})\)", x).groups() for x in references]
    assert sorted(cited) == listed and ("Maniscalco", "2012") in listed


@pytest.mark.filterwarnings("ignore:A cell of subject 4")
def test_build_model_gives_the_model_that_was_sampled(population, trials, folder):
    model = bc.build_model(trials, "itg", "task + group", folder=folder, n_jobs=1)
    assert {x.name for x in model.deterministics} == set(
        population.idata["posterior"].dataset.drop_dims("cell")
    )
    start = {"spreads": np.ones(model["spreads"].type.shape)}
    with pytensor.config.change_flags(mode=INTERPRETED):
        mode = pm.find_MAP(start, model=model, progressbar=False)["m_ratio_effect"]
    effects = population.effects
    assert ((effects["lower"] < mode) & (mode < effects["upper"])).all()
    with pytest.raises(ValueError, match="folder= keeps a population's cells"):
        bc.build_model(trials, folder=folder)


@pytest.mark.filterwarnings("ignore:The chains have not mixed")
def test_only_a_chain_that_diverges_starts_again(trials, monkeypatch):
    monkeypatch.setattr(sampling, "ATTEMPTS", [sampling.Tuning(20, 0.8), sampling.Tuning(30, 0.95)])
    run_chain, tunes = sampling.run_chain, []

    def diverging_once(density, preconditioner, tuning, *rest):
        points, statistics, paused = run_chain(density, preconditioner, tuning, *rest)
        tunes.append(0 if rest[-1] else tuning.steps)
        statistics["diverging"][:] = len(tunes) == 6  # The second chain's second part.
        return points, statistics, paused

    monkeypatch.setattr(sampling, "run_chain", diverging_once)
    fit = bc.fit_population(trials.query("subject > 8 and task == 'hard'"), draws=10, n_jobs=1)
    assert tunes == [20] * 4 + [0, 0, 30, 0, 0, 0] + [0] * 4
    diverging = fit.idata["sample_stats"]["diverging"]
    assert diverging.shape == (4, 30) and not diverging.any()
    assert "restarted 1 of the chains" in fit.methods


@pytest.mark.filterwarnings("ignore:The chains have not mixed")
def test_two_processes_give_the_fit_of_one_and_can_send_it_back(trials):
    few, effects = trials.query("subject > 8"), {"m_ratio": "task"}
    one, two = (bc.fit_population(few, effects=effects, draws=10, n_jobs=x) for x in (1, 2))
    assert str(one) == str(two) and len(two.means("m_ratio")) == 2
    assert pickle.loads(pickle.dumps(two)).effects.equals(one.effects)
