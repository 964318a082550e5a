"""The fit's probabilities are the posterior of the model that the manual writes out."""

import numpy as np
import pandas as pd
import pytest

import ddcrowd as dd
from bayesconf._shared.graphs.density import ModelProgram, model_data
from bayesconf._shared.graphs.internals import unconstrained
from ddcrowd.data.cues import normal_scores
from ddcrowd.data.ticks import pool_ticks
from ddcrowd.fitting import stages
from ddcrowd.fitting.methods import METHODS
from ddcrowd.fitting.multilabel import prepare_ticks
from ddcrowd.fitting.preparing import prepare
from ddcrowd.fitting.structure import find_structure
from ddcrowd.reading.labels import read_votes
from tests.ddcrowd import designs
from tests.ddcrowd.helpers import HASTY, simulate, untimed
from tests.ddcrowd.specification import Specified
from tests.ddcrowd.studies import ticked

DRAWS = 6


def gold(sample):
    labels, truth = simulate(200, 5, 0.8, n_classes=3, labels_per_task=3)
    return labels, {"gold": truth[::5], "gold_sample": sample}


def features():
    crowd = dd.simulate(200, 5, labels_per_task=2, random_seed=0)
    return untimed(crowd), {"features": crowd.features, "gold": crowd.truth[::7]}


def repeats():
    labels, _ = simulate(200, 5, 0.8, labels_per_task=3)
    return pd.concat([labels, labels[::4].assign(label=1)]), {"multilabel": False}


def made(design, *arguments, **options):
    return lambda: (design(np.random.default_rng(0), *arguments)[0], options)


def plain(*arguments, **options):
    return lambda: (simulate(*arguments, **options)[0], {})


#: Each workflow, and a variable that shows that the model has it.
WORKFLOWS = {
    "strays": (
        lambda: (designs.with_strays(simulate(200, 5, 0.8)[0], np.random.default_rng(0)), {}),
        "skill",
    ),
    "single votes": (plain(300, 5, 0.8, labels_per_task=1, prevalence=[0.9, 0.1]), "row_single"),
    "queues": (made(designs.routed), "queue_mix"),
    "teams": (plain(300, 8, 0.85, prevalence=[[0.2, 0.8], [0.8, 0.2]]), "team_mix"),
    "suggestions": (made(designs.suggested, 2, 3), "accepting"),
    "corrections": (made(designs.corrected, reviewers=[99]), "reviewer_authority"),
    "adjudication": (made(designs.adjudicated, reviewers=[99]), "reviewer_authority"),
    "tiring": (made(designs.tiring), "tired_skill"),
    "camps": (made(designs.camps), "copying"),
    "ratings": (plain(200, 5, 0.8, labels_per_task=2, confidence=0.6), "slope"),
    "grades": (made(designs.graded, 4, 200, 5, 0.6, ordered=True), "grade_spread"),
    "random gold": (lambda: gold("random"), "insight"),
    "chosen gold": (lambda: gold("chosen"), "chosen_votes"),
    "features": (features, "weights"),
    "repeats": (repeats, "skill"),
    "ticks": (lambda: (ticked(0, 100)[0], {"multilabel": True}), "tick_ease"),
}


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_probabilities_are_the_posterior_by_plain_enumeration(workflow, monkeypatch):
    monkeypatch.setattr(stages, "DRAWS", DRAWS)
    make, variable = WORKFLOWS[workflow]
    labels, options = make()
    fit = dd.fit_crowd(labels, **options, **HASTY)
    found = fit.probabilities.to_numpy()
    if options.pop("multilabel", False):  # Each task and class is then a task of two classes.
        crowd = prepare_ticks(pool_ticks(read_votes(labels, multilabel=True)), None, "auto", None)
        model = METHODS["wiener"].model(crowd, find_structure(crowd, METHODS["wiener"])).model
        found = np.column_stack([1 - found.ravel(), found.ravel()])
    else:
        crowd, model = prepare(labels, **options), dd.build_model(labels, **options)
    assert variable in model

    data, scores = model_data(model), normal_scores(crowd.confidence, crowd.worker)
    values = [model.rvs_to_values[x] for x in model.free_RVs]
    plain_values = [x.type() for x in model.free_RVs]
    by_task = ModelProgram(values, model.logp([model["votes"]], sum=False))
    forward = ModelProgram(
        plain_values,
        [unconstrained(model, *x) for x in zip(model.free_RVs, plain_values, strict=True)],
    )

    tasks = np.flatnonzero(crowd.gold < 0)
    tasks = np.union1d(tasks[:: tasks.size // 12], crowd.task[crowd.reviewer[crowd.worker]][:4])
    posterior, enumerated = fit.idata["posterior"].to_dataset().isel(chain=0), []
    for place in range(DRAWS):
        draw = {name: x.to_numpy() for name, x in posterior.isel(draw=place).items()}
        specified = Specified(crowd, data, draw)
        joints = [specified.joint(task, scores) for task in tasks]
        (log_likelihood,) = by_task(data, *forward(data, *(draw[x.name] for x in model.free_RVs)))
        np.testing.assert_allclose(log_likelihood[tasks], np.log(np.sum(joints, axis=1)), atol=1e-6)
        enumerated.append(list(map(specified.truth, tasks, joints)))
    np.testing.assert_allclose(found[tasks], np.mean(enumerated, axis=0), atol=1e-6)
