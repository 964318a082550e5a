"""From a task's state and its votes to its true class.

The truth is one more voter, a very good one, who has seen the others' votes. The votes say nothing
of it, because a task that misleads everyone looks just like an easy task of another class. So its
parameters keep their priors until random gold teaches them, and however badly the model describes
the votes, they cannot outweigh the gold here.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.data.crowd import Crowd
from ddcrowd.distributions.ops import GRAPHS
from ddcrowd.kernels.crowd import log_shares
from ddcrowd.models.assumptions import assumed
from ddcrowd.models.parts import TAILS, CrowdStructure, has, size

#: A bloc has a view of its own if its source beats chance by about this much.
CAMP = 0.05


def truth_fields(
    crowd: Crowd,
    structure: CrowdStructure,
    fields: dict[str, Any],
    drift: Any,
    answers: Any,
    ambiguous: Any,
) -> dict[str, Any]:
    """Return the fields of `CrowdParameters` that only the true class depends on.

    Parameters
    ----------
    fields : mapping
        The other fields.
    drift : (class, answer)
        The truth's, for a skill of 1.
    answers : (voter, answer, class)
        The probability of each answer.
    ambiguous : scalar
        The share of tasks that have no ease.
    """
    votes = pm.Data("votes_a_task", crowd.weight.sum() / len(crowd.tasks))
    unseen = pm.Data("unseen_errors", np.mean(1 / (1 + structure.design.overlap**2)))
    misleading = assumed("misleading") + assumed("misleading_of_ambiguity") * ambiguous
    misleading += assumed("misleading_of_few_votes") * unseen
    authority = _authority(answers[: size("worker")], fields["level"])
    if has("bloc"):
        source = pm.Data("worker_source", structure.voters.source)
        copies = pt.sigmoid(fields["follow"][:, 0]) * (source >= 0)
        share = pm.Data("worker_share", np.bincount(crowd.worker) / crowd.worker.size)
        misleading += assumed("misleading_of_copying") * (share @ copies)
        authority += 3 * _dissent(answers, source, copies)[:, None]
    authority /= votes
    if has("reviewer"):
        final = pm.LogNormal("reviewer_authority", np.log(12), 0.5, dims="reviewer")
        reviewers = pm.Data("reviewers", np.flatnonzero(crowd.reviewer))
        authority = authority[reviewers].set(final[:, None])

    sway = assumed("sway")
    link = _link(crowd, drift, sway * fields["level"], fields["ease"], misleading)
    found = {"authority": authority, "link": link, "sway": sway}
    if crowd.audited.any():  # Without gold it would only add noise about 0.
        scale = pm.LogNormal("insight_sd", np.log(0.2), 1)
        insight = pm.StudentT("insight", nu=TAILS, sigma=scale, dims="worker")
        found["insight"] = pt.sqrt(votes) * insight
    return found


def _authority(answers: Any, level: Any) -> TensorVariable:
    """Return it by worker and answer: more, the likelier that answer makes its class."""
    shares = pt.exp(log_shares(GRAPHS, level))
    joint = answers * shares
    precision = pt.sum(joint * pt.eye(size("answer")), axis=2) / joint.sum(axis=2)
    usual = pm.LogNormal("authority", pt.log(assumed("authority")), 0.7)
    return usual * pt.maximum(precision - shares, 0) / (1 - shares)


def _dissent(answers: Any, source: Any, copies: Any) -> TensorVariable:
    """Return the share of each worker's votes that follow a camp against the crowd.

    A bloc is a camp if its source beats chance, and yet differs from the crowd by more than a
    worker does. So those who copy a coin are none, and nor are the copies of one worker.
    """
    accuracy = pt.sum(answers * pt.eye(size("answer")), axis=1).mean(axis=1)
    usual, view = accuracy[: size("worker")].mean(), accuracy[source]
    camp = pt.sigmoid(4 * ((view - 1 / size("answer")) / CAMP - 1))
    return pm.Deterministic("dissent", copies * camp * pt.maximum(usual - view, 0), dims="worker")


def _link(crowd: Crowd, drift: Any, level: Any, ease: Any, misleading: Any) -> TensorVariable:
    """Return the weights of the true classes in each state: as a task looks, or else at random."""
    bias = level + pm.Normal("truth_bias", 0, 0.35, dims="true_class")
    # Neighbouring grades are harder to tell apart than classes, for the truth as for anyone.
    usual = assumed("clarity") * (0.7 if crowd.ordered else 1)
    clarity = pm.LogNormal("clarity", pt.log(usual), 0.5)
    astray = pt.zeros((size("answer"), size("answer")))
    if crowd.ordered:  # Mostly to a grade nearby.
        grade = pt.arange(size("answer"))
        astray -= pt.maximum(abs(grade - grade[:, None]), 1)
    if crowd.audited.any():
        astray += pm.Normal("truth_confusion", dims=("answer", "true_class"))
    astray = astray[pt.arange(drift.shape[0]) * size("answer") // drift.shape[0]]
    ease = pt.stack([clarity * ease, pt.ones_like(ease)])
    tables = GRAPHS.answer_table(pt.stack([drift, astray]), pt.stack([bias, bias]), ease)[1]
    odds = misleading * pt.exp(pm.StudentT("misleading", nu=TAILS, sigma=0.7))
    return (tables[0] + odds * tables[1]).T
