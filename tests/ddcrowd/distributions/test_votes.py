import itertools

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax
from scipy.stats import chisquare

from bayesconf._shared.graphs.program import INTERPRETED, Program
from ddcrowd.distributions import Sources, Votes
from tests.ddcrowd.helpers import simulate

TASK, WORKER = np.array([2, 0, 0, 1, 0, 2, 0]), np.array([0, 1, 2, 3, 0, 2, 3])
#: Task 0 has an unseen source and a suggestion, and task 2 an unseen source.
SOURCES = Sources([2, 0, 1, -1, 0, -1, 1], [0, 0, 2], [4, 5, 4], [-1, 1, -1])
SHAPES = {
    "drift": 3,
    "bias": 2,
    "ease": 1,
    "ease_p": 1,
    "logit_p": 2,
    "logit_follow": 1,
    "weight": 1,
}


def case(seed, n_classes):
    rng = np.random.default_rng(seed)
    return rng.integers(n_classes, size=7), {
        "drift": rng.normal(0, 2, (6, n_classes, n_classes)),
        "bias": rng.normal(size=(6, n_classes)),
        "ease": rng.uniform(0, 2, 2),
        "ease_p": np.array([0.3, 0.7]),
        "logit_p": rng.normal(size=(3, n_classes)),
        "logit_follow": rng.normal(size=6),
        "weight": rng.choice([0.5, 1.0], 7),
    }


cases = st.builds(case, st.integers(0, 999), st.sampled_from([2, 3]))


@pytest.fixture(scope="module")
def program():
    """The log density by task, P(class | votes), and the gradient of a weighted sum of both."""
    label, given = pt.lvector(), {name: pt.tensor(shape=(None,) * x) for name, x in SHAPES.items()}
    arguments = given | {"task": TASK, "worker": WORKER, "sources": SOURCES}
    by_task = pm.logp(Votes.dist(**arguments), label)
    classes = Votes.class_probabilities(label, **arguments)
    total = by_task @ np.array([1.0, -2.0, 0.5]) + classes[0, 0]
    return Program(
        [label, *given.values()], [by_task, classes, total, *pt.grad(total, [*given.values()])]
    )


def enumerated(label, drift, bias, ease, ease_p, logit_p, logit_follow, weight):
    """Return P(class, votes, suggestion) by task, trying every answer of every source."""
    joint = np.zeros(logit_p.shape)
    for (task, z), q in itertools.product(np.ndindex(joint.shape), range(2)):
        says = softmax(ease[q] * drift[:, z] + bias, axis=1)
        own = [m for m in range(3) if SOURCES.task[m] == task]
        answers = (range(len(says.T)) if SOURCES.label[m] < 0 else [SOURCES.label[m]] for m in own)
        for said in (dict(zip(own, x, strict=True)) for x in itertools.product(*answers)):
            p = softmax(logit_p[task])[z] * ease_p[q]
            p *= np.prod([says[SOURCES.worker[m], b] for m, b in said.items()])
            for j in np.flatnonzero(task == TASK):
                f = expit(logit_follow[WORKER[j]]) * (SOURCES.of_vote[j] >= 0)
                repeats = label[j] == said.get(SOURCES.of_vote[j])
                p *= ((1 - f) * says[WORKER[j], label[j]] + f * repeats) ** weight[j]
            joint[task, z] += p
    return joint


@given(cases)
def test_density_and_class_probabilities_match_enumeration(program, case):
    label, parameters = case
    by_task, classes, *_ = program(label, *parameters.values())
    joint = enumerated(label, **parameters)
    np.testing.assert_allclose(by_task, np.log(joint.sum(axis=1)))
    np.testing.assert_allclose(classes, joint / joint.sum(axis=1, keepdims=True), atol=1e-12)


@given(cases)
def test_gradients_of_unequally_weighted_tasks_match_finite_differences(program, case):
    label, parameters = case
    for name, gradient in zip(parameters, program(label, *parameters.values())[3:], strict=True):

        def value(flat, name=name, shape=gradient.shape):
            return program(label, *(parameters | {name: flat.reshape(shape)}).values())[2]

        numeric = approx_fprime(parameters[name].ravel(), value, 1e-7)
        np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-4, err_msg=name)


def test_is_finite_when_certain_workers_disagree(program):
    label, parameters = case(0, 2)
    parameters |= {"drift": 900 * np.eye(2) * np.ones((6, 1, 1)), "logit_follow": np.full(6, 50.0)}
    assert all(np.isfinite(x).all() for x in program(label, *parameters.values()))


def test_with_two_classes_it_is_the_papers_probability_of_being_right():
    mu, sigma = np.array([[0.3, 0.5]]), 0.7
    for z in (0, 1):
        votes = Votes.dist(2 * mu / sigma**2, task=[0], worker=[0], logit_p=50 * np.eye(2)[z])
        right = np.exp(pm.logp(votes, [z]).eval(mode=INTERPRETED))
        assert right == pytest.approx(expit(2 * mu[0, z] / sigma**2))


def test_narrow_integers_and_unscaled_probabilities_change_nothing():
    def log_density(dtype, scale):
        task, worker = np.array([125, 127, 127], dtype), np.array([0, 0, 1], dtype)
        shares = {"p": scale * np.array([0.2, 0.8]), "ease_p": scale * np.array([0.4, 0.6])}
        votes = Votes.dist([1.0, 2.0], task=task, worker=worker, ease=[0.5, 1], **shares)
        return pm.logp(votes, [1, 0, 1]).eval(mode=INTERPRETED)

    np.testing.assert_allclose(log_density(np.int8, 3), log_density(np.int64, 1), atol=1e-12)
    with pytest.raises(TypeError, match="'weights'"):
        Votes.class_probabilities([0], [1.0], task=[0], worker=[0], p=[0.5, 0.5], weights=[1])


@pytest.mark.parametrize("shown", [None, -1, 2])
def test_patterns_of_votes_come_as_often_as_the_density_says(shown):
    parameters = case(0, 3)[1]
    parameters |= {"logit_p": parameters["logit_p"][0], "weight": None}

    def votes(count):
        task, sources = np.repeat(range(count), 3), {"logit_follow": None}
        if shown is not None:
            of_vote = np.where(np.arange(3 * count) % 3, task, -1)
            sources = {"sources": Sources(of_vote, np.arange(count), [4] * count, [shown] * count)}
        return Votes.dist(**parameters | sources, task=task, worker=np.tile(range(3), count))

    drawn = pm.draw(votes(20_000), random_seed=0, mode=INTERPRETED)
    seen = np.bincount(drawn.reshape(-1, 3) @ [9, 3, 1], minlength=27)
    patterns = np.ravel(list(itertools.product(range(3), repeat=3)))
    joint = np.exp(pm.logp(votes(27), patterns).eval(mode=INTERPRETED))
    assert shown == 2 or joint.sum() == pytest.approx(1)  # It includes a seen source's answer.
    expected = 20_000 * joint / joint.sum()
    assert chisquare(seen, expected).pvalue > 0.001
    assert chisquare(seen[::-1], expected).pvalue < 1e-6


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"worker": ["a", "b"]}, "worker must be a whole number"),
        ({"label": [0, -1]}, "observed must be a whole number"),
        ({"p": [1.5, -0.5]}, "cannot be negative"),
        ({"p": None}, "either p= or logit_p="),
        ({"worker": [0, 2]}, "a drift for each worker"),
        ({"label": [0, 2]}, "a drift for each worker"),
        ({"task": [0, 5], "p": [[0.5, 0.5]] * 2}, "a row of p for each task"),
        ({"bias": np.zeros((1, 3))}, "bias"),
        ({"sources": Sources([0, 7], [0], [0], [-1]), "logit_follow": [0.0, 0.0]}, "source"),
    ],
)
def test_bad_input_is_refused_and_never_read_out_of_bounds(changes, message):
    given = {"task": [0, 0], "worker": [0, 1], "p": [0.5, 0.5], "label": [0, 1]} | changes
    with pytest.raises(ValueError, match=message), pm.Model() as model:
        Votes("votes", [1.0, 2.0], observed=given.pop("label"), **given)
        model.logp().eval(mode=INTERPRETED)


@pytest.mark.delivery
@pytest.mark.filterwarnings("error:.*object mode")
def test_nuts_recovers_skill_in_a_users_model_and_pymc_draws_from_it():
    skill = np.linspace(0.5, 2.5, 6)
    labels, _ = simulate(400, 6, expit(skill))
    with pm.Model():
        drift = pm.Normal("skill", 1.5, 1, shape=6)
        Votes(
            "votes",
            drift,
            task=labels["task"],
            worker=labels["worker"],
            p=[0.5, 0.5],
            observed=labels["label"],
        )
        idata = pm.sample(300, tune=300, chains=1, nuts_sampler="pymc", random_seed=0)
        drawn = pm.sample_posterior_predictive(idata, random_seed=0).posterior_predictive
    found = idata.posterior["skill"][0]
    assert (abs(found.mean("draw") - skill) < 3 * found.std("draw")).all()
    assert drawn["votes"].shape == (1, 300, 2400)
