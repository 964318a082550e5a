import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.compile import Mode
from scipy.special import expit, log_softmax, logsumexp

import ddcrowd as dd
from ddcrowd.models.assumptions import ASSUMED

INTERPRETED = Mode(linker="py", optimizer="minimum_compile")
QUICK = {"compile_kwargs": {"mode": INTERPRETED}, "progressbar": False}


@pytest.fixture(scope="module")
def tiny():
    return dd.simulate(6, 3, random_seed=0).labels


def test_the_likelihood_is_the_product_over_workers_summed_over_classes(tiny):
    skill, lean = np.array([0.5, 1.0, 2.0]), np.array([0.3, -0.2, 0.0])
    point = {
        "skill": skill,
        "lean": lean,
        "prevalence": 0.4,
        "difficulty_sd": 0.6,
        "ambiguity": 0.5,
    }
    model = pm.do(dd.build_model(tiny), point)
    density = model.compile_logp([model["votes"]], sum=False, mode=INTERPRETED)
    (by_task,) = density(model.initial_point())

    ambiguous = 0.5 * ASSUMED["most_ambiguous"] * 4 * expit(0.4) * expit(-0.4)
    scores = np.linspace(-2.25, 2.25, 7)
    ease = np.append(0, np.exp(0.6 * scores))
    log_mass = np.append(np.log(ambiguous), np.log(1 - ambiguous) + log_softmax(-(scores**2) / 2))
    said = tiny.pivot(index="task", columns="worker", values="label").to_numpy()[..., None]
    by_class = []
    for sign in (-1, 1):
        says_one = expit(sign * skill[:, None] * ease + lean[:, None])
        each = np.log(np.where(said, says_one, 1 - says_one)).sum(axis=1)
        by_class.append(np.log(expit(sign * 0.4)) + logsumexp(each + log_mass, axis=1))
    np.testing.assert_allclose(by_task, np.logaddexp(*by_class), rtol=1e-6)


@pytest.mark.parametrize("kind", ["gold", "classes", "grades", "diffusion"])
def test_pymcs_own_gradient_matches_finite_differences(kind):
    crowd = dd.simulate(
        60,
        6,
        n_classes=3 if kind in ("classes", "grades") else 2,
        ordered=kind == "grades",
        blocs=[[3, 4, 5]],
        confidence=0.5,
        random_seed=0,
    )
    options = {"stage": kind} if kind == "diffusion" else {"gold": crowd.truth[:9]}
    model = dd.build_model(crowd.labels, **options)
    assert type(model) is pm.Model
    rng = np.random.default_rng(0)
    point = {name: x + rng.normal(0, 0.1, x.shape) for name, x in model.initial_point().items()}
    direction = {name: rng.normal(size=x.shape) for name, x in point.items()}
    likelihood = model.logp([*model.observed_RVs, *model.potentials])
    gradients = pt.grad(likelihood, model.value_vars, disconnected_inputs="ignore")
    evaluate = model.compile_fn(
        [likelihood, *gradients],
        inputs=model.value_vars,
        mode=INTERPRETED,
        on_unused_input="ignore",
    )
    ends = [evaluate({n: x + h * direction[n] for n, x in point.items()})[0] for h in (1e-6, -1e-6)]
    slopes = zip(evaluate(point)[1:], model.value_vars, strict=True)
    assert sum(np.sum(x * direction[value.name]) for x, value in slopes) == pytest.approx(
        (ends[0] - ends[1]) / 2e-6, rel=1e-4
    )


@pytest.mark.filterwarnings("error")
def test_pymc_draws_votes_like_the_observed_ones_and_scores_each_task():
    crowd = dd.simulate(300, 8, drift=0.4, diffusion=0.7, blocs=[[5, 6, 7]], random_seed=0)
    labels, gold = crowd.labels.drop(columns="rt"), crowd.truth[:40]
    model, fit = dd.build_model(labels, gold=gold).copy(), dd.fit_crowd(labels, gold=gold)
    idata = fit.idata.isel(draw=slice(40))
    drawn = pm.sample_posterior_predictive(
        idata, model, random_seed=0, **QUICK
    ).posterior_predictive
    replicated = np.corrcoef(drawn["votes"].to_numpy().reshape(-1, 8).T)
    observed = np.corrcoef(labels["label"].to_numpy().reshape(-1, 8).T)
    # A correlation over 300 tasks has a standard error of up to 0.06, and there are 28.
    np.testing.assert_allclose(replicated, observed, atol=0.17)
    assert replicated[5, 6] > 0.95
    assert (drawn["gold"] == gold.to_numpy()).mean() > 0.8

    scores = pm.compute_log_likelihood(idata, model=model, **QUICK).log_likelihood
    assert (scores["votes"].shape, scores["gold"].shape) == ((1, 40, 300), (1, 40, 40))


def test_a_fit_inside_a_users_model_adds_nothing_to_it(tiny):
    with pm.Model() as theirs:
        dd.fit_crowd(tiny)
        dd.build_model(tiny)
    assert not theirs.named_vars
    assert not theirs.coords
