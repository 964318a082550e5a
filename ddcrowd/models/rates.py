"""The model of rates: how the truth departs from the crowd's probabilities, in each group.

It is a regression of random gold on the crowd's log probabilities, whose predictions are summed
over the other tasks (multilevel regression and poststratification). At the priors' means it leaves
the probabilities of one group as they are.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.fft import dct

from ddcrowd.data.strata import Strata, sums
from ddcrowd.models.parts import centred_logs

#: The SD of the shift that all groups share, in log odds: a crowd's odds are usually within a
#: factor of 1.6. It grows by the second number times the share of labels that rival explanations
#: contest.
SHIFT, SHIFT_OF_RIVALS = 0.5, 3.0
#: The SD of the factor on the crowd's log odds, whose mean is 1.
SLOPE = 0.2
#: The crowd's probabilities have learned from the same gold, which must not count twice. So both
#: those variances grow by their own size with every this many gold tasks.
LEARNED_GOLD = 12
#: The crowd gives all groups one prior, which draws them together. So a task's odds follow its
#: group's too, by a factor with this mean and SD.
COMPANY = 0.5, 0.7
#: The groups' favours have an SD of this share of the crowd's usual log odds, within a factor whose
#: log has the second SD. So the surer a crowd is, the larger the favour that it may hide.
FAVOUR = 0.36, 0.95
#: A crowd that is less sure than this, in log odds, can hide just as much.
LEAST_SURENESS = 2.5
#: In the same unit, the SD of the shift of each tier, which the other tiers' gold says nothing of.
TIER = 1.0
#: An expert leaves a task blank where it is hard. The crowd's log odds then count for this much,
#: and have a shift with this SD.
BLANK_SLOPE, BLANK_SHIFT = 0.5, 1.3
#: For grades, the SD of a slope over half the scale, and the factor on any other change. A favour
#: mostly moves a whole group up or down.
SHIFT_OF_GRADES, FAVOUR_OF_GRADES = (0.65, 1.0), (1.6, 0.45)


def rate_model(strata: Strata, effects: np.ndarray, ordered: bool, contested: float) -> pm.Model:
    """Return the model, given each group's `Groups.effects`.

    ``shares`` is by stratum and class. ``favour_spread`` is its one hyperparameter. `Labelled`
    describes the last two arguments.
    """
    n_strata, n_classes = strata.probabilities.shape
    by_group = sums(strata.probabilities * strata.tasks[:, None], strata.group)
    usual = centred_logs(by_group.sum(axis=0))
    crowd = centred_logs(strata.probabilities)
    margin = np.diff(np.sort(crowd)[:, -2:]).ravel()
    sureness = max(LEAST_SURENESS, np.sqrt(np.average(margin**2, weights=strata.tasks)))
    wider = np.sqrt(1 + strata.gold.sum() / LEARNED_GOLD)
    shift_sd = wider * np.hypot(SHIFT, SHIFT_OF_RIVALS * contested)
    checked = np.flatnonzero(strata.gold.any(axis=1))
    sizes = {"stratum": n_strata, "true_class": n_classes, "contrast": n_classes - 1}
    sizes |= {"effect": effects.max(initial=-1) + 1, "tier": strata.tier.max() + 1}
    with pm.Model(coords={x: range(size) for x, size in sizes.items()}, model=None) as model:
        shift = pm.Normal("shift", 0, pm.Data("shift_sd", np.array(shift_sd)), dims="contrast")
        contrasts = pm.Data("contrasts", _contrasts(n_classes, ordered, *SHIFT_OF_GRADES))
        slope = pm.Normal("slope", 1, pm.Data("slope_sd", np.array(wider * SLOPE)))
        level, own = pm.Data("usual", usual), pm.Data("crowd", crowd - usual)
        log_odds = level + shift @ contrasts + slope * own
        tilts = pm.Data("tilts", sureness * _contrasts(n_classes, ordered, *FAVOUR_OF_GRADES))
        group, numbers = pm.Data("stratum_group", strata.group), pm.Data("group_effects", effects)

        def summed(values: TensorVariable) -> TensorVariable:
            """Return by stratum the sum of its group's effects, with the variance of one."""
            return (values[numbers].sum(axis=1) / pt.sqrt(numbers.shape[1]))[group]

        if effects.size:
            sd = FAVOUR[0] * pt.exp(FAVOUR[1] * pm.Normal("favour_spread"))
            offset = pm.Normal("favour_offset", dims=("effect", "contrast"))
            favour = sd * offset @ tilts
            company = pm.Data("groups", centred_logs(by_group) - usual)
            log_odds += summed(favour) + pm.Normal("company", *COMPANY) * company[group]
        if strata.tier.any():
            tiers = pm.Normal("tier_shift", 0, TIER, dims=("tier", "contrast")) @ tilts
            log_odds += tiers[pm.Data("stratum_tier", strata.tier)]
        # Gold counts for less than one task where its errors go together, so it is no Multinomial.
        gold = pm.Data("gold_counts", strata.gold[checked])
        pm.Potential("gold", gold * _log_shares(log_odds[pm.Data("checked_strata", checked)]))
        shares = pt.exp(_log_shares(log_odds))
        if strata.blank.any():
            unseen = pm.Normal("blank_shift", 0, BLANK_SHIFT, dims="contrast") @ tilts
            by_effect = summed(pm.Normal("blank_group", dims="effect")) if effects.size else 0.0
            blank = _blank_chance(strata, by_effect)[:, None]
            shares += blank * (pt.exp(_log_shares(level + BLANK_SLOPE * own + unseen)) - shares)
        pm.Deterministic("shares", shares, dims=("stratum", "true_class"))
    return model


def _blank_chance(strata: Strata, by_group: TensorVariable | float) -> TensorVariable:
    """Return by stratum the chance that the expert would leave a task blank, or 1 if they did."""
    by_class = pm.Normal("blank_class", 0, 1.5, dims="true_class")
    log_odds = pm.Normal("blank_level", -1.5, 1.5) + by_group
    log_odds += pm.Data("stratum_probabilities", strata.probabilities) @ by_class
    blanks = pm.Data("blank_counts", strata.blanks)
    asked = pm.Data("asked_counts", strata.blanks + strata.gold.sum(axis=1))
    pm.Potential("blanks", blanks * log_odds - asked * pt.softplus(log_odds))
    return pt.maximum(pt.sigmoid(log_odds), pm.Data("stratum_blank", 1.0 * strata.blank))


def _log_shares(log_odds: TensorVariable) -> TensorVariable:
    return log_odds - pt.log(pt.exp(log_odds).sum(axis=-1, keepdims=True))


def _contrasts(n_classes: int, ordered: bool, tilt: float, rest: float) -> np.ndarray:
    """Return the rows whose sum, with standard normal weights, gives two classes odds of SD 1.

    For grades the first is a slope of ``tilt`` over half the scale, and the others are multiplied
    by ``rest``.
    """
    rows = dct(np.eye(n_classes), norm="ortho", axis=0)[1:] / np.sqrt(2)
    if ordered and n_classes > 2:
        rows = np.vstack([tilt * np.linspace(1, -1, n_classes), rest * rows[1:]])
    return rows
