"""The first stage: true labels from votes, features and gold.

Worker ``w`` is right about an item of class ``k`` with probability S(2μ/σ²), where

    2μ/σ² = ease of the item × skill[w, k] + lean[w, k].

Skill is the part of the drift that the item supplies. Lean is the part that it does not: the
pull toward a favourite answer, which is all that is left on the hardest items.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.special import log_softmax

from ddcrowd.classifier.basis import Basis
from ddcrowd.data import Crowd
from ddcrowd.models.parts import (
    BY_CLASS,
    TAILS,
    class_prior,
    error_spread,
    new_model,
    observe_votes,
    size,
)
from ddcrowd.models.starts import Start

# An item's log ease is normal, and is integrated over this grid of standard scores.
NODES = np.linspace(-2.75, 2.75, 12)
LOG_MASS = log_softmax(-(NODES**2) / 2)

# Votes cannot tell an item that misleads everyone from an easy item of another class, so how
# often that happens is an assumption. It is this often on any item, and more on hard items:
# S(-CLARITY × ease / spread), which vanishes when items do not differ in difficulty.
MISLEADING, CLARITY = 0.008, 3.0

# Prior SD of the lean that all workers share. Votes hardly separate it from the classes'
# prevalence, so it stays near its start. From the vote that is zero: a class ends about where
# the typical worker is undecided.
CROWD_LEAN = 0.25


def label_model(crowd: Crowd, basis: Basis | None, start: Start) -> pm.Model:
    """Return the model of the votes, with workers pooled and items of differing difficulty."""
    with new_model(crowd) as model:
        spread = pm.Beta("difficulty_sd", 1, 1.5, initval=start.spread)
        ease = pm.Deterministic("ease", pt.exp(spread * NODES))
        pm.Deterministic("misleading", MISLEADING + pt.sigmoid(-CLARITY * ease / spread))

        worker_skill = _worker_skill(start)
        if crowd.multiclass:
            skill, lean, preference = _many_classes(start, worker_skill)
        else:
            skill, lean, preference = worker_skill[:, None], _two_classes(start), None
        logit = skill[:, :, None] * ease + lean[:, :, None]

        mass = pm.Data("class_mass", np.tile(np.exp(LOG_MASS), (len(crowd.classes), 1)))
        pm.Deterministic("accuracy", pt.sum(pt.sigmoid(logit) * mass, axis=2), dims=BY_CLASS)
        log_error = error_spread(crowd, preference)
        observe_votes(crowd, logit, class_prior(crowd, basis, start), log_error, LOG_MASS)
    return model


def average_over_own_items(model: pm.Model, states: np.ndarray) -> None:
    """Have ``accuracy`` average over each class's items as they were found, and not over the prior.

    A class may consist of hard items. The likelihood does not change.
    """
    mass = states.sum(axis=0) + np.exp(LOG_MASS)
    model.set_data("class_mass", mass / mass.sum(axis=1, keepdims=True))


def _worker_skill(start: Start) -> TensorVariable:
    """Return each worker's skill, drawn from a crowd that beats chance."""
    chance = -pt.log(size("true_class") - 1.0)
    above_chance = pm.LogNormal(
        "crowd_skill", pt.log(1.5 - chance), 0.5, initval=1.5 + np.log(len(start.counts) - 1)
    )
    return pm.StudentT(
        "skill",
        nu=TAILS,
        mu=chance + above_chance,
        sigma=pm.Gamma("skill_sd", 2, 2, initval=0.75),
        dims="worker",
        initval=start.logit.mean(axis=1),
    )


def _two_classes(start: Start) -> TensorVariable:
    """Return the lean by worker and class: what favours one class disfavours the other."""
    rough = (start.logit[:, 1] - start.logit[:, 0]) / 2
    shared = np.array(rough.mean())
    lean = pm.StudentT(
        "lean",
        nu=TAILS,
        mu=pm.Normal("crowd_lean", pm.Data("rough_lean", shared), CROWD_LEAN, initval=shared),
        sigma=pm.Gamma("lean_sd", 2, 4, initval=0.4),
        dims="worker",
        initval=rough,
    )
    return lean[:, None] * np.array([-1.0, 1.0])


def _many_classes(
    start: Start, worker_skill: TensorVariable
) -> tuple[TensorVariable, TensorVariable, TensorVariable]:
    """Return skill and lean by worker and class, and the preferences behind the lean."""
    skill = pm.Normal(
        "class_skill",
        worker_skill[:, None],
        pm.Gamma("class_skill_sd", 2, 4, initval=0.5),
        dims=BY_CLASS,
        initval=start.logit,
    )
    preference = pm.StudentT(
        "preference",
        nu=TAILS,
        mu=0,
        sigma=pm.Gamma("preference_sd", 2, 4, initval=0.4),
        dims=("worker", "answer"),
        initval=np.zeros(start.logit.shape),
    )
    liking = pt.exp(preference)
    others = (liking.sum(axis=1, keepdims=True) - liking) / (size("answer") - 1)
    return skill, preference - pt.log(others), preference
