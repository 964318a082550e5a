"""How each voter answers: a drift toward each answer on each class, and a bias.

The voters are the workers, and then any later selves of those who tired, sources of blocs, and
maker of suggestions. All are drawn from one population.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.data.crowd import Crowd
from ddcrowd.models.assumptions import assumed
from ddcrowd.models.parts import (
    BY_CLASS,
    OWN_CONFUSIONS,
    TAILS,
    CrowdStructure,
    has,
    places,
    size,
    spread,
)

#: The dimensions of the voters who are not workers, in order.
OTHERS = ("tired", "bloc", "suggester")
#: This many checked votes say about as much of a worker's skill as the crowd's does.
TELLING_VOTES = 15
#: A class looks more like itself than like any other by at least this: to the truth, and the crowd.
LEAST_LEADS = 0.2, 0.1


def voter_fields(
    crowd: Crowd, structure: CrowdStructure, guessed: TensorVariable
) -> tuple[dict[str, Any], TensorVariable]:
    """Return the voters' fields of `CrowdParameters`, and the truth's drift for a skill of 1."""
    grade = pt.arange(size("answer") * places(crowd)) // places(crowd)
    gain = _gain(guessed)[grade]
    shared, own = _grades(places(crowd)) if crowd.ordered else _classes(guessed)
    if len(crowd.workers) * len(crowd.classes) ** 2 <= OWN_CONFUSIONS:
        confusion = guessed[:, None] * _own_confusions()
        own += confusion[:, grade] if places(crowd) > 1 else confusion
    # With a wider scale, the workers' biases together could undo the prior on the crowd's.
    scale = pm.Deterministic("bias_sd", assumed("widest_bias") * pm.Beta("bias_spread", 1.5, 1.5))
    bias = pt.log(guessed) + pm.Normal("crowd_bias", 0, assumed("crowd_bias"), dims="answer")
    fields = {
        "drift": _skill(crowd, structure)[:, None, None] * (gain[:, None] * own),
        "bias": bias + _pooled("bias", scale, "answer"),
    }
    if crowd.ticks:
        fields |= _ticks()
    if structure.scores.any():
        fields |= _ratings(fields["drift"], pm.Data("voter_worker", structure.voters.worker))
    if structure.votes.sources is not None:
        fields["follow"] = pt.stack([_copying(structure), _accepting(crowd)], axis=1)
    return fields, gain[:, None] * shared


def guessing(crowd: Crowd) -> TensorVariable:
    """Return the weight of each answer in a guess: 1, or less if it is hardly ever given.

    Such a class is also expected to be rare, and has hardly any confusions of its own. Otherwise
    a few stray votes would give the model a spare class, with which to explain something else.
    """
    given = np.bincount(crowd.label, crowd.weight, len(crowd.classes)) + 0.5
    often = pm.Data("answer_counts", given / given.max(), dims="answer")
    return pt.minimum(often / assumed("rare"), 1)


def _gain(guessed: TensorVariable) -> TensorVariable:
    """Return the factor on each class's drift, by which the usual worker knows any class as often.

    With g the shares of a guess, it solves
    softmax(skill × factor × [k = z] + log g) = known × [k = z] + (1 - known) × g. It is 1 for two
    classes, and a third that nobody guesses leaves it so.
    """
    skill = assumed("skill")
    return pt.log1p(pt.expm1(skill) / 2 * guessed.sum() / guessed) / skill


def _classes(guessed: TensorVariable) -> tuple[TensorVariable, TensorVariable]:
    """Return how much each class looks like each answer: to the truth, and to the crowd.

    A class always looks most like itself, or two that are much alike could swap their names. The
    truth shares the crowd's confusions, with a wider lead.
    """
    confusion = pm.Normal(
        "crowd_confusion", 0, assumed("crowd_confusion"), dims=("true_class", "answer")
    )
    right = pt.eye(size("answer"))
    looks = right + guessed[:, None] * confusion
    itself = pt.sum(looks * right, axis=1, keepdims=True)
    truth, crowd = (-(1 - right) * pt.maximum(itself - looks, least) for least in LEAST_LEADS)
    return truth, itself + crowd


def _grades(places: int) -> tuple[TensorVariable, TensorVariable]:
    """Return the same for grades, where likeness falls with distance, and voters are shifted.

    It falls by 1 over a step, which is a quarter of the scale or else one grade. It falls as a
    Student-t's log density does: quadratically within a width, and then slowly enough for lapses.
    A task's places lie within 0.45 of its grade, and nearer if the grades are distinct kinds.
    """
    grade, step = pt.arange(size("answer")), pt.maximum(size("answer") / 4, 1)
    width = pm.LogNormal("grade_width", np.log(0.5), 1)
    shift = _pooled("grade_shift", spread("grade_shift_sd", 0.35))[:, None, None]
    place = grade
    if places > 1:
        within = 0.45 * pm.Beta("grade_spread", 2, 1) * np.linspace(-1, 1, places)
        place = (grade[:, None] + within).ravel()
    distance = (grade - place[:, None]) / step

    def likeness(distance: TensorVariable) -> TensorVariable:
        return -pt.log1p((distance / width) ** 2) / pt.log1p(width**-2)

    return likeness(distance), likeness(distance - shift)


def _own_confusions() -> TensorVariable:
    """Return what each worker adds to the crowd's likenesses. The other voters add nothing."""
    scale = spread("own_confusion_sd", assumed("own_confusion"))
    others = (pt.zeros((size(x), size("answer"), size("answer"))) for x in OTHERS if has(x))
    return pt.concatenate([scale * pm.Normal("own_confusion", dims=(*BY_CLASS, "answer")), *others])


def _pooled(name: str, scale: Any, *dims: str) -> TensorVariable:
    """Return a variable for each voter, about 0."""
    names = {"worker": name} | {who: f"{who}_{name}" for who in OTHERS if has(who)}
    return pt.concatenate(
        [pm.StudentT(x, nu=TAILS, sigma=scale, dims=(who, *dims)) for who, x in names.items()]
    )


def _skill(crowd: Crowd, structure: CrowdStructure) -> TensorVariable:
    """Return each voter's skill. The crowd as a whole beats chance, and so do suggestions."""
    usual = pm.modelcontext(None)["assumed_skill"]
    mean, scale = pm.LogNormal("crowd_skill", pt.log(usual), 0.4), spread("skill_sd", 1.0)
    # Where a worker's record says little, their skill must be free to move with the crowd's, or a
    # fit would stay where it began. So that much of it is an offset (partial non-centring).
    checked = np.bincount(crowd.worker, crowd.weight * structure.design.checked)
    centring = pm.Data("centring", checked / (checked + TELLING_VOTES), dims="worker")
    offset = pm.StudentT("skill_offset", nu=TAILS, mu=centring * mean, sigma=scale, dims="worker")
    skills = [pm.Deterministic("skill", offset + (1 - centring) * mean, dims="worker")]
    if has("tired"):  # They have fallen from the crowd, and so say nothing of its spread.
        skills.append(pm.Normal("tired_skill", 0.5, 1.5, dims="tired"))
    if has("bloc"):
        skills.append(pm.StudentT("bloc_skill", nu=TAILS, mu=mean, sigma=scale, dims="bloc"))
    if has("suggester"):
        # Votes cannot tell a good suggestion from a poor one that everyone sometimes accepts.
        skills.append(mean * pm.LogNormal("suggester_skill", 0, 0.2, dims="suggester"))
    return pt.concatenate(skills)


def _ticks() -> dict[str, TensorVariable]:
    """Return how much easier each class to tick is to see, and how readily everyone ticks it."""
    ease = pm.Normal("tick_ease", 0, spread("tick_ease_sd", 0.25), dims="queue")
    bias = pm.Normal("tick_bias", 0, spread("tick_bias_sd", 1.0), dims="queue")
    return {"queue_gain": pt.exp(ease), "queue_bias": bias[:, None] * np.array([-0.5, 0.5])}


def _ratings(drift: TensorVariable, worker: TensorVariable) -> dict[str, TensorVariable]:
    """Return what one SD of confidence adds to each voter's drift and bias.

    The slopes' prior is narrow, with tails for any size. So ratings that mean nothing add no noise
    to close votes, and ratings that mean much are believed. People are often surer of one answer
    than of another, right or wrong, which without the tilt would pass for a common class.
    """
    usual, scale = pm.Cauchy("crowd_slope", 0, 0.05), pm.LogNormal("slope_sd", np.log(0.1), 1)
    slope = pm.StudentT("slope", nu=TAILS, mu=usual, sigma=scale, dims="worker")
    shared = pm.Normal("crowd_tilt", dims="answer")
    tilt = pm.Normal("tilt", shared, spread("tilt_sd", 0.35), dims=("worker", "answer"))
    return {"rated_drift": slope[worker][:, None, None] * drift, "rated_bias": tilt[worker]}


def _copying(structure: CrowdStructure) -> TensorVariable:
    """Return the log odds that each worker repeats the source of their bloc, if they have one."""
    follow = pt.zeros(size("worker"))
    if not has("bloc"):
        return follow
    # Most people answer for themselves, so each copier makes an explanation less likely.
    own = pm.StudentT("copying", nu=3, mu=-3, sigma=1, dims="member")
    return follow[pm.Data("members", np.flatnonzero(structure.voters.source >= 0))].set(own)


def _accepting(crowd: Crowd) -> TensorVariable:
    """Return the log odds that each worker repeats a suggestion."""
    if not has("suggester"):
        return pt.zeros(size("worker"))
    usual, scale = pm.Normal("crowd_accepting", 0, 4), pm.Gamma("accepting_sd", 4, 0.8)
    own = pm.Normal("accepting", usual, scale, dims="advised")
    advised = pm.Data("advised_workers", np.flatnonzero(crowd.advised))
    return pt.full(size("worker"), usual)[advised].set(own)
