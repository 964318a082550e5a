"""The first stage: true labels from votes, features and gold.

1. A task has an *apparent* class, which is what the crowd as a whole sees (`classes`), and an ease.
2. Each voter answers it, or repeats a source (`voters`).
3. Its true class is nearly always the apparent one (`truth`).

docs/crowd-specification.md writes the whole model out.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.special import log_softmax

from ddcrowd.data.crowd import Crowd
from ddcrowd.distributions.ops import GRAPHS
from ddcrowd.kernels.crowd import CrowdParameters, confusions
from ddcrowd.models.assumptions import assumed
from ddcrowd.models.classes import class_fields
from ddcrowd.models.observed import observe
from ddcrowd.models.parts import BY_CLASS, CrowdStructure, LabelModel, has, new_model, places, size
from ddcrowd.models.truth import truth_fields
from ddcrowd.models.voters import guessing, voter_fields

#: The standard scores at which a task's log ease is summed over. Time grows with their number.
NODES = np.linspace(-2.0, 2.0, 5)


def label_model(crowd: Crowd, structure: CrowdStructure) -> LabelModel:
    """Return the model of the votes, with workers pooled and errors that they share."""
    bloc, team = structure.agreement.bloc, structure.agreement.team
    coords = {
        "tired": crowd.workers[structure.design.tired],
        "bloc": range(bloc.max() + 1),
        "member": crowd.workers[bloc >= 0],
        "suggester": range(int(crowd.advised.any())),
        "advised": crowd.workers[crowd.advised],
        "reviewer": crowd.workers[crowd.reviewer],
        "team": range(team.max() + 1 if team.any() else 0),
        "queue": crowd.queues,
    }
    with new_model(crowd, **coords) as model:
        guessed = guessing(crowd)
        fields, drift = voter_fields(crowd, structure, guessed)
        ambiguous = pm.Beta("ambiguity", 1, 1 / assumed("ambiguous") - 1)
        fields |= class_fields(crowd, structure, pt.log(guessed)) | _nodes(ambiguous, places(crowd))
        table = confusions(GRAPHS, *(fields[x] for x in ("drift", "bias", "ease", "log_mass")))
        hits = pt.sum(table * pt.eye(size("answer")), axis=1)
        fields |= truth_fields(crowd, structure, fields, drift, table, ambiguous)
        parameters = CrowdParameters(**fields)
        _add_accuracy(crowd, structure, parameters, hits)
        observe(crowd, structure, parameters)
        return LabelModel(model, parameters)


def _nodes(ambiguous: TensorVariable, places: int) -> dict[str, Any]:
    """Return the nodes of a task's ease: 0 if it is ambiguous, and otherwise lognormal.

    Both can vanish. With an SD over 1, the nodes would be too coarse.
    """
    spread = pm.Beta("difficulty_sd", 1, 3)
    masses = pt.log(ambiguous)[None], pt.log1p(-ambiguous) + log_softmax(-(NODES**2) / 2)
    return {
        "ease": pt.concatenate([[0.0], pt.exp(spread * NODES)]),
        "log_mass": pt.concatenate(masses * places) - np.log(places),
    }


def _add_accuracy(
    crowd: Crowd, structure: CrowdStructure, parameters: CrowdParameters, hits: TensorVariable
) -> None:
    """Add each worker's chance of giving the apparent class, given each voter's own."""
    design, count, done = structure.design, size("worker"), np.bincount(crowd.worker)
    accuracy = hits[:count]
    if has("tired"):
        tired = pm.Data("tired_workers", design.tired)
        fall = hits[tired] - hits[count : count + size("tired")]
        pm.Deterministic("accuracy_lost", fall.mean(axis=1), dims="tired")
        late = pm.Data("late_share", (np.bincount(crowd.worker, design.late) / done)[design.tired])
        accuracy = accuracy[tired].inc(-late[:, None] * fall)
    if parameters.follow is not None:
        alone, follows = accuracy, pt.sigmoid(parameters.follow)
        shown = pm.Data("shown_share", np.bincount(crowd.worker, crowd.suggestion >= 0) / done)
        if has("bloc"):
            source = pm.modelcontext(None)["worker_source"]
            copied = follows[:, 0] * (source >= 0) * (1 - shown)
            accuracy += copied[:, None] * (hits[source] - alone)
        if has("suggester"):
            pm.Deterministic("suggestion_accuracy", hits[-1], dims="true_class")
            accuracy += (follows[:, 1] * shown)[:, None] * (hits[-1] - alone)
    if has("reviewer"):  # A reviewer is also right whenever the truth is simply their answer.
        odds = parameters.authority * pm.Data("is_reviewer", crowd.reviewer)[:, None]
        accuracy = (accuracy + odds) / (1 + odds)
    pm.Deterministic("accuracy", accuracy, dims=BY_CLASS)
