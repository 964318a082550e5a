"""Rough values of the first stage's variables, given a guess at the labels.

They only say where a fit begins. The model is the same whatever they are.
"""

from typing import Any

import numpy as np
import pymc as pm
from scipy.special import logit

from ddcrowd.data.crowd import Crowd
from ddcrowd.data.strata import sums
from ddcrowd.data.timing import mean_times
from ddcrowd.data.workflow.suggestions import accepted
from ddcrowd.models.parts import CrowdStructure, centred_logs

#: Where the positive variables that the guess says nothing of begin. Any other begins at 0.
POSITIVE = {
    **dict.fromkeys(["bias_spread", "grade_shift_sd", "tilt_sd", "authority"], 0.3),
    **dict.fromkeys(["tick_ease_sd", "tick_bias_sd"], 0.3),
    **dict.fromkeys(["own_confusion_sd", "insight_sd", "slope_sd"], 0.15),
    **dict.fromkeys(["amplitude", "team_mix_sd", "queue_mix_sd", "accepting_sd", "skill_sd"], 1.0),
    **dict.fromkeys(["ambiguity", "chosen_ambiguous", "chosen_misleading"], 0.07),
    **dict.fromkeys(["difficulty_sd", "grade_width", "grade_spread"], 0.5),
    **{"clarity": 6.0, "reviewer_authority": 12.0, "chosen_skill": 1.5, "suggester_skill": 0.8},
}
#: A worker's record is shrunk toward the crowd's as if by this many labels.
POOLED_LABELS = 2


def starting_values(
    model: pm.Model, crowd: Crowd, structure: CrowdStructure, guess: np.ndarray
) -> dict[str, Any]:
    """Return a value for each variable of a model, given rough probabilities by task and class."""
    bloc, table = structure.agreement.bloc, crowd.confusions(guess)
    table += POOLED_LABELS * _shares(table.sum(axis=0) + 1 / len(crowd.classes))
    habit = _shares(table.sum(axis=1))
    chance = habit @ _shares(guess.sum(axis=0))
    kappa = (np.einsum("wkk->w", table) / table.sum(axis=(1, 2)) - chance) / (1 - chance)
    skill, bias = 2 * np.arctanh(kappa.clip(-0.97, 0.97)), centred_logs(habit)
    bias = (bias - centred_logs(habit.mean(axis=0))) * (1 - kappa[:, None] ** 2)

    level, copies = max(skill.mean(), 0.5), _copies(crowd, guess, table, bloc)
    start: dict[str, Any] = {
        "crowd_skill": level,
        "bias": bias,
        "copying": logit(copies[bloc >= 0]),
        "bloc_skill": [skill[bloc == g].mean() for g in range(bloc.max() + 1)],
        "accuracy": np.einsum("wkk->wk", _shares(table)),
    }
    if "centring" in model:
        # A member who copies shows the source's skill, and their own is anyone's guess.
        own = skill + copies**2 * (level - skill)
        start["skill_offset"] = own - (1 - model["centring"].get_value()) * level
    if "accepting" in model:
        accepting = logit(accepted(crowd)[crowd.advised].clip(0.05))
        start |= {"accepting": accepting, "crowd_accepting": accepting.mean()}
    if "diffusion" in model:
        start["diffusion"] = mean_times(crowd, guess).mean ** -0.5
    start |= _classes(crowd, structure, guess)
    return dict.fromkeys(model.named_vars, 0.0) | POSITIVE | start


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _classes(crowd: Crowd, structure: CrowdStructure, guess: np.ndarray) -> dict[str, Any]:
    """Return the variables of the prior on the classes."""
    if (basis := structure.basis) is not None:
        if crowd.multiclass:
            return {
                "weights": basis.weights,
                "class_level": basis.intercept - basis.intercept.mean(),
            }
        return {"weights": basis.weights[:, 0], "class_level": basis.intercept * [-0.5, 0.5]}
    level, team = centred_logs(guess.sum(axis=0) + 1), structure.agreement.team
    start = {"class_level": level - np.median(level[level > level.max() - 2])}
    if len(crowd.queues):
        start["queue_mix"] = centred_logs(sums(guess, crowd.queue) + 2 * guess.mean(axis=0)) - level
        if crowd.ticks:
            start = {"queue_mix": start["queue_mix"] + level}
    elif team.any():
        counts = sums(guess[crowd.task], team[crowd.worker]) + 2 * guess.mean(axis=0)
        start["team_mix"] = centred_logs(counts) - level
    return start


def _copies(crowd: Crowd, guess: np.ndarray, table: np.ndarray, bloc: np.ndarray) -> np.ndarray:
    """Return each worker's share of copied votes: the root of their bloc's error correlation."""
    shares, rows = np.zeros(bloc.size), _shares(table)
    for g in range(bloc.max() + 1):
        votes = np.flatnonzero(bloc[crowd.worker] == g)
        task, together, apart = crowd.task[votes], 0.0, 1e-9
        for y in range(len(crowd.classes)):
            expected = np.sum(guess[task] * rows[crowd.worker[votes], :, y], axis=1)
            error = (crowd.label[votes] == y) - expected
            together += error @ (np.bincount(task, error)[task] - error)
            apart += error**2 @ (np.bincount(task)[task] - 1)
        shares[bloc == g] = np.sqrt(np.clip(together / apart, 0.01, 0.9))
    return shares
