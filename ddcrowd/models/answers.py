"""How deciders answer: with two classes, with more, or with ordered grades.

A decider gives a task's apparent class with probability S(2μ/σ²), where 2μ/σ² = drift + lean.
Drift is the part that the task supplies: the decider's skill times the task's ease. Lean is the
pull toward a favourite answer. At zero skill, answers say nothing of the task, whatever the lean.
"""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.special import log_softmax

from ddcrowd.data import Crowd
from ddcrowd.models.assumptions import assumed
from ddcrowd.models.parts import BY_CLASS, TAILS, error_spread, has, size

#: A task's difficulty is summed over this many nodes. Time grows with their number.
NODES = 8
#: The log odds of someone who is right four times in five.
USUAL_SKILL = 1.5
#: The usual skill with grades, in log odds for each grade: right about three times in five.
GRADE_SKILL = 3.0
#: The truth is usually this sharp, in units of how far tasks lie from their grade's middle. So a
#: task near the edge of a grade belongs to the next one about a third of the time.
GRADE_CLARITY = 2.25


@dataclass(frozen=True)
class Answers:
    """Graphs of the fields of `Voting` and `LabelModel` that have the same names.

    Attributes
    ----------
    unclear : (class, node)
        The log odds that a task is misleading because it is hard.
    dispute : scalar
        The odds that any task is misleading, however easy, from how much tasks divide the crowd.
    """

    drift: TensorVariable
    lean: TensorVariable
    log_error: TensorVariable
    log_mass: TensorVariable
    rival: TensorVariable
    typical: TensorVariable
    ease: TensorVariable
    spread: TensorVariable
    unclear: TensorVariable
    dispute: TensorVariable


def two_classes(crowd: Crowd) -> Answers:
    """Return answers whose lean toward one class is a lean away from the other."""
    spread, scores = _spread(), _scores(NODES - 1)
    # Ambiguous tasks lie between the classes, so there are few if one class is rare. Otherwise a
    # class that workers often miss could be explained away as such tasks.
    second = pt.sigmoid(pm.modelcontext(None)["prevalence"])
    evenness = 4 * second * (1 - second)
    ambiguous = assumed("most_ambiguous") * evenness * pm.Beta("ambiguity", 1, 2)
    ease = pt.concatenate([[0.0], pt.exp(spread * scores)])
    log_mass = [pt.log(ambiguous)[None], pt.log1p(-ambiguous) + log_softmax(-(scores**2) / 2)]
    # Where a class is rare, a project hires workers who are good enough to find it. Otherwise a
    # rare answer that nobody checked would be taken for a slip. Half this much still lost it.
    level, skill = _skill(USUAL_SKILL - 2 * pt.log(evenness))
    skill = skill[:, None]
    # A crowd with little skill and a strong lean would tell nothing from nothing, so the lean that
    # it may share shrinks with its skill.
    shared = pm.Normal("crowd_lean", 0, assumed("crowd_lean") * pt.tanh(level / 1.2))
    lean = _deciders("lean", shared, pm.Gamma("lean_sd", 2, 4))[:, None] * np.array([-1.0, 1.0])
    # The ambiguous tasks are the hardest, so the median task is below the median of the rest.
    median = pt.exp(-spread * np.sqrt(2) * pt.erfinv(ambiguous / (1 - ambiguous)))
    return Answers(
        drift=skill[:, :, None] * ease * np.ones((2, 1)),
        lean=lean,
        log_error=pt.zeros((1, 2, 2, 1)),
        log_mass=pt.concatenate(log_mass),
        rival=pt.ones((2, NODES, 2)),
        typical=skill * median + lean,
        ease=ease,
        spread=spread,
        unclear=-_clarity(assumed("clarity_of_two")) * ease / spread * np.ones((2, 1)),
        dispute=assumed("dispute_of_spread") * spread + assumed("dispute_of_ambiguity") * ambiguous,
    )


def many_classes(crowd: Crowd) -> Answers:
    """Return answers whose misses follow the decider's preferences and the crowd's confusions."""
    spread, scores = _spread(), _scores(NODES)
    ease = pt.exp(spread * scores)
    _, skill = _skill(USUAL_SKILL + pt.log(size("true_class") - 1.0))
    # Whatever depends on the task vanishes with the skill, and is there in full past about 2.
    sight = pt.tanh(skill)[:, None]
    by_class = skill[:, None] + sight * pm.Normal("class_level", 0, 0.3, dims="true_class")
    own = pm.Normal("class_skill", 0, pm.Gamma("class_skill_sd", 2, 4), dims=BY_CLASS)
    by_class = by_class[: size("worker")].inc(own)
    preference = _deciders("preference", 0, pm.Gamma("preference_sd", 2, 4), "answer")
    liking = pt.exp(preference)
    lean = preference - pt.log(liking.sum(axis=1, keepdims=True) - liking)
    floor = pm.Beta("skill_floor", mu=assumed("skill_floor"), nu=20)
    confusion = pm.Normal("crowd_confusion", dims=("true_class", "answer"))

    # A task is mistaken for the classes that the crowd mistakes its true class for, and more
    # strongly so, since all of them must make the same mistake.
    wrong = 1 - pt.eye(size("answer"))
    mistaken = pt.exp(confusion) / pt.sum(pt.exp(confusion) * wrong, axis=1, keepdims=True)
    others = size("answer") - 1.0
    surprise = pm.Normal("truth_confusion", dims=("answer", "true_class"))
    rival = (mistaken.T * others) ** 1.5 / others * pt.exp(surprise)
    clarity = _clarity(assumed("clarity_of_many"))
    return Answers(
        drift=by_class[:, :, None] * (floor + (1 - floor) * ease),
        lean=lean,
        log_error=error_spread(crowd, preference[:, :, None] + sight[:, None] * confusion.T),
        log_mass=pt.as_tensor(log_softmax(-(scores**2) / 2)),
        rival=rival[:, None, :] * np.ones((NODES, 1)),
        typical=by_class + lean,
        ease=ease,
        spread=spread,
        unclear=-clarity * ease / spread * pt.ones((size("true_class"), 1)),
        dispute=assumed("dispute_of_spread") * spread,
    )


def grades(crowd: Crowd) -> Answers:
    """Return answers from cut points on a line, where each grade is a stretch of unit length.

    A node is one of four places within the apparent grade, and one of two levels of ease.
    """
    spread, count = _spread(), size("true_class")
    ease = pt.exp(spread * np.repeat([-1.0, 1.0], NODES // 2))
    furthest = 0.375 * pm.Beta("grade_width", 2, 1)
    within = furthest * np.tile(np.linspace(-1, 1, NODES // 2), 2)
    grade = pt.arange(count)[:, None]
    # The lowest and the highest grade are open at their outer ends.
    outer = pt.eq(grade, 0) * (within < 0) + pt.eq(grade, count - 1) * (within > 0)
    place = grade - (count - 1) / 2 + within * (1 + 2 * outer)

    skill = _skill(GRADE_SKILL)[1][:, None]
    # A decider's own cut points lie near the true ones: all shifted, and each gap stretched.
    shift = _deciders("cut_shift", 0, pm.Gamma("cut_shift_sd", 2, 6))[:, None]
    gap = pt.exp(_deciders("cut_gap", 0, pm.Gamma("cut_gap_sd", 2, 6), "gap"))
    cuts = pt.concatenate([pt.zeros_like(shift), pt.cumsum(gap, axis=1)], axis=1)
    cuts = (cuts - cuts.mean(axis=1, keepdims=True) + shift) * pt.sqrt(skill**2 + 1)
    odds = ease * (skill[:, :, None, None] * place[:, None, :] - cuts[:, None, :, None])
    lapse = pm.Beta("grade_lapse", 1, 30)
    answer = (1 - lapse) * _cells(odds, axis=2) + lapse / count
    hit = pt.sum(answer * pt.eye(count)[:, :, None], axis=2)
    logit, chance = pt.log(hit) - pt.log1p(-hit), -pt.log(count - 1.0)

    # The truth is one more rater of the same place, with the true cut points.
    sharpness = _clarity(GRADE_CLARITY) / (furthest + 0.1)
    edges = pt.arange(count - 1) - count / 2 + 1 + pm.Normal("truth_shift", 0, 0.15)
    truth = _cells(sharpness * (place[:, :, None] - edges), axis=2) + 1e-9
    same = pt.sum(truth * pt.eye(count)[:, None, :], axis=2)
    return Answers(
        drift=logit - chance,
        lean=pt.zeros(logit.shape[:2]) + chance,
        log_error=pt.log(answer.swapaxes(1, 2)) - pt.log1p(-hit)[:, None],
        log_mass=pt.full(NODES, -np.log(NODES)),
        rival=truth / (truth.sum(axis=2) - same)[:, :, None] + 1e-3,
        typical=logit.mean(axis=2),
        ease=ease,
        spread=spread,
        unclear=pt.log(truth.sum(axis=2) - same) - pt.log(same),
        dispute=assumed("dispute_of_spread") * spread,
    )


def _cells(odds: TensorVariable, axis: int) -> TensorVariable:
    """Return each grade's probability, from the log odds of being above each cut."""
    above = pt.sigmoid(odds)
    end = pt.zeros_like(above.sum(axis=axis, keepdims=True))
    return pt.concatenate([end + 1, above], axis=axis) - pt.concatenate([above, end], axis=axis)


def _deciders(name: str, centre: object, spread: object, *dims: str) -> TensorVariable:
    """Return a pooled variable for each worker, and then for the source of each bloc."""
    parts = [
        pm.StudentT(prefix + name, nu=TAILS, mu=centre, sigma=spread, dims=(who, *dims))
        for prefix, who in (("", "worker"), ("bloc_", "bloc"))
        if has(who)
    ]
    return pt.concatenate(parts)


def _skill(usual: object) -> tuple[TensorVariable, TensorVariable]:
    """Return the crowd's skill, which beats chance and is within a factor of 2.7 of the usual.

    Then return each decider's.
    """
    crowd = pm.LogNormal("crowd_skill", pt.log(usual), 0.5)
    return crowd, _deciders("skill", crowd, pm.Gamma("skill_sd", 2, 2))


def _spread() -> TensorVariable:
    """Return the SD of tasks' log ease. It can vanish, and past 1 the nodes would be too coarse."""
    return pm.Beta("difficulty_sd", 1, 3)


def _scores(count: int) -> np.ndarray:
    """Return evenly spaced standard scores that hold nearly all of a normal distribution."""
    return np.linspace(-1, 1, count) * (2.25 if count < NODES else 2.45)


def _clarity(usual: object) -> TensorVariable:
    """Return how fast a task stops being misleading as it gets easier. Only gold can tell."""
    return pm.LogNormal("clarity", pt.log(usual), 0.5)
