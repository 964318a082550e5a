"""The first stage: true labels from votes, features and gold.

1. A task has an *apparent* class, which is what the crowd as a whole sees, and a difficulty.
2. Each worker answers it (`ddcrowd.models.answers`), or repeats the source of their bloc.
3. Its true class is the apparent one, unless the task is misleading.

Votes say nothing of the last step, because a task that misleads everyone looks just like an easy
task of another class. So its parameters keep their priors until gold teaches them, and however
badly the model describes the votes, the votes cannot outweigh the gold there.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ddcrowd.data import Crowd
from ddcrowd.models.answers import Answers, grades, many_classes, two_classes
from ddcrowd.models.assumptions import assumed
from ddcrowd.models.parts import (
    BY_CLASS,
    TAILS,
    LabelModel,
    Layout,
    by_class,
    class_dims,
    class_prior,
    has,
    new_model,
    observe,
    size,
)
from ddcrowd.voting import Voting

#: The odds that a task misleads even a crowd whose errors look independent, as a slip in gold can.
LEAST_MISLEADING = 0.002
#: The slopes on confidence have priors of this scale, with tails for any size. So ratings that
#: mean nothing add no noise to close votes, and ratings that mean much are believed.
SLIGHT = 0.05


def label_model(crowd: Crowd, layout: Layout) -> LabelModel:
    """Return the model of the votes, with workers pooled and errors that they share."""
    bloc, team = layout.agreement.bloc, layout.agreement.team
    coords = {
        "bloc": range(bloc.max() + 1),
        "member": crowd.workers[bloc >= 0],
        "team": range(team.max() + 1 if team.any() else 0),
        "cue": layout.cues,
        "gap": range(len(crowd.classes) - 2),
    }
    kind = two_classes if not crowd.multiclass else grades if crowd.ordered else many_classes
    with new_model(crowd, **coords) as model:
        prior = class_prior(crowd, layout.basis)
        answers = kind(crowd)
        follow, copied = _copying(crowd, bloc)
        worker_bloc = pm.Data("worker_bloc", bloc.astype(np.int32))
        _accuracy(answers, follow, worker_bloc)

        typical = answers.typical[: size("worker")]
        voting = Voting(
            drift=answers.drift,
            lean=answers.lean,
            log_error=answers.log_error,
            slope=_slopes(),
            tilt=_tilts(crowd),
            follow=follow,
            prior=prior,
            mix=_teams(crowd, team),
            log_mass=answers.log_mass,
            mislead=_misleading(answers, copied),
            rival=answers.rival,
            truth_lean=_truth_lean(crowd, model["prevalence"]),
            credit=_credit(typical),
            insight=_insight(crowd),
            bloc=worker_bloc,
        )
        return LabelModel(model, observe(crowd, layout.votes, voting), typical, answers.ease)


def _copying(crowd: Crowd, bloc: np.ndarray) -> tuple[TensorVariable, TensorVariable]:
    """Return each worker's log odds of repeating a source, and the share of votes that do."""
    if not has("bloc"):
        return pt.zeros(size("worker")), pt.zeros(())
    members = np.flatnonzero(bloc >= 0)
    # Most people answer for themselves, so each copier makes an explanation less likely.
    copying = pm.StudentT("copying", nu=3, mu=-3, sigma=1, dims="member")
    share = pm.Data("member_share", np.bincount(crowd.worker)[members] / crowd.worker.size)
    follow = pt.zeros(size("worker"))[pm.Data("members", members)].set(copying)
    return follow, pt.sum(share * pt.sigmoid(copying))


def _accuracy(answers: Answers, follow: TensorVariable, bloc: TensorVariable) -> None:
    """Add each worker's chance of giving the apparent class, over tasks of every difficulty."""
    right = pt.sigmoid(answers.drift + answers.lean[:, :, None])
    own = pt.sum(right * pt.exp(answers.log_mass), axis=2)
    accuracy = own[: size("worker")]
    if has("bloc"):
        copies = (pt.sigmoid(follow) * (bloc >= 0))[:, None]
        accuracy += copies * (own[size("worker") + bloc] - accuracy)
    pm.Deterministic("accuracy", accuracy, dims=BY_CLASS)


def _teams(crowd: Crowd, team: np.ndarray) -> TensorVariable:
    """Return by worker how the classes of their team's tasks differ from the rest."""
    if not has("team"):
        return pt.zeros((size("worker"), 0))
    spread = pm.Gamma("team_mix_sd", 2, 2)
    mix = pm.StudentT("team_mix", nu=TAILS, mu=0, sigma=spread, dims=class_dims(crowd, "team"))
    return by_class(crowd, mix)[pm.Data("worker_team", team)]


def _slopes() -> TensorVariable:
    """Return how much one SD of each cue adds to a worker's drift, as a share of it."""
    if not has("cue"):
        return pt.zeros((size("worker"), 0))
    crowd = pm.StudentT("crowd_slope", nu=1, mu=0, sigma=SLIGHT, dims="cue")
    spread = pm.LogNormal("slope_sd", np.log(2 * SLIGHT), 1, dims="cue")
    return pm.StudentT("slope", nu=TAILS, mu=crowd, sigma=spread, dims=("worker", "cue"))


def _tilts(crowd: Crowd) -> TensorVariable:
    """Return how much one SD of each cue adds to a worker's lean.

    People are often surer of one answer than of another, right or wrong. Without this the model
    could explain that only by making the class of that answer common.
    """
    if not has("cue"):
        return pt.zeros((size("worker"), 0, size("true_class")))
    shared = pm.Normal("crowd_tilt", dims=class_dims(crowd, "cue"))
    spread, dims = pm.Gamma("tilt_sd", 2, 3), class_dims(crowd, "worker", "cue")
    return 2 * by_class(crowd, pm.Normal("tilt", shared, spread, dims=dims))


def _misleading(answers: Answers, copied: TensorVariable) -> TensorVariable:
    """Return the log odds that the apparent class is not the true one, by class and node.

    Errors that the whole crowd shares cannot be seen, so the prior expects as many as are shared
    visibly: few where tasks are alike and workers independent, and more where tasks divide the
    crowd, most of all if its members also copy each other.
    """
    expected = (
        LEAST_MISLEADING
        + answers.dispute
        + assumed("dispute_of_copying") * (copied * answers.spread) ** 2
    )
    surprise = pm.StudentT("misleading", nu=TAILS, mu=0, sigma=0.7)
    own = pm.Normal("class_misleading", 0, 0.5, dims="true_class")
    return pt.logaddexp((pt.log(expected) + surprise + own)[:, None], answers.unclear)


def _truth_lean(crowd: Crowd, prevalence: TensorVariable) -> TensorVariable:
    """Return the truth's log weights by class, beyond those of the apparent class.

    A class that the crowd seldom sees may be one that it often misses. So of the crowd's
    prevalence, a misleading task follows half with two classes, and none with more.
    """
    own = pm.Normal("truth_lean", 0, assumed("truth_lean"), dims=class_dims(crowd))
    return by_class(crowd, own - (1 if crowd.multiclass else 0.5) * prevalence)


def _credit(typical: TensorVariable) -> TensorVariable:
    """Return how far a worker's dissent points to a misleading task's true class.

    It follows their accuracy above chance. One good worker in ten weighs about as much as all
    that the crowd's usual confusions say.
    """
    count = size("true_class")
    scale = pm.LogNormal("credit", np.log(10), 1)
    return scale * pt.maximum(pt.sigmoid(typical).sum(axis=1) - 1, 0) / (count - 1)


def _insight(crowd: Crowd) -> TensorVariable:
    """Return what each worker knows of the truth that the crowd does not. Usually it is nothing."""
    votes = pm.Data("votes_per_task", np.array(crowd.weight.sum() / len(crowd.tasks)))
    spread = pm.LogNormal("insight_sd", pt.log(0.2), 1)
    return pt.sqrt(votes) * pm.StudentT("insight", nu=TAILS, mu=0, sigma=spread, dims="worker")
