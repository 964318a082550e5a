"""The table of workers: how accurate each is, and the ways in which each may not be helping."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, xlogy

from bayesconf._shared.intervals import ENDS
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.workflow.reviews import overruled
from ddcrowd.inference.posterior import Draws
from ddcrowd.models.parts import CrowdStructure

# A worker is guessing within this much of chance, and inverted below that. One who has lost this
# much accuracy is tiring.
NEAR_CHANCE = 0.1
# A worker is constant who would give one answer this often, with the classes equally common.
NEARLY_ALWAYS = 0.9
# A camp's members follow its view against the crowd's on at least this share of their tasks.
DISSENT = 0.15
# Confidence is informative if one SD of it adds this share of the drift: for a typical worker,
# about five points of accuracy.
INFORMATIVE = 0.25
# Where no worker is sound, the others are compared with one who is right this often.
SOUND = 0.8


def annotator_table(
    crowd: Crowd,
    probabilities: np.ndarray,
    draws: Draws,
    errors: np.ndarray,
    structure: CrowdStructure,
) -> pd.DataFrame:
    """Return each worker's balanced accuracy, and the probability of each way of not helping."""
    accuracy, chance = draws["accuracy"], 1 / len(crowd.classes)
    balanced, bloc = accuracy.mean(axis=2), structure.agreement.bloc
    copying = _for(bloc >= 0, expit(draws.get("copying", -np.inf)))
    camp = draws.get("dissent", np.zeros(balanced.shape)) > DISSENT
    near = _near_chance(crowd)
    mistaken = ((1 - accuracy).swapaxes(0, 1) @ errors).swapaxes(0, 1)
    constant = chance * (accuracy + mistaken).max(axis=2) > NEARLY_ALWAYS
    inverted = ~constant & (balanced < max(chance - near, chance / 2))
    guessing = ~constant & ~inverted & ~camp & (balanced < chance + near)
    faulty = (guessing | constant | inverted).mean(axis=0)

    unknown = np.full(len(crowd.workers), np.nan)
    columns = {
        "labels": np.bincount(crowd.worker),
        "checked": np.bincount(crowd.worker, structure.design.checked).astype(int),
        "accuracy": balanced,
        "accuracy_low": np.quantile(balanced, ENDS[0], axis=0),
        "accuracy_high": np.quantile(balanced, ENDS[1], axis=0),
        "guessing": guessing,
        "constant": constant,
        "inverted": inverted,
        "evidence": _evidence(crowd, probabilities, accuracy.mean(axis=0), faulty),
        "bloc": bloc,
        "copying": copying,
        "camp": camp & ~constant,
        **_workflow(crowd, draws, structure),
        "non_decision": draws.get("non_decision", unknown),
        "outliers": draws.get("outliers", unknown),
    }
    if "slope" in draws:
        # Someone with one rating, or none, has the crowd's slope, and nothing for it to act on.
        # Nor does it act on a copied vote, or on no skill.
        varied = np.bincount(crowd.worker, structure.scores != 0) > 0
        slope = draws["slope"] * varied * (1 - copying)
        informative = (slope > INFORMATIVE) & ~guessing & ~constant
        columns |= {"confidence_slope": slope, "confidence_informative": informative}
    means = {name: x.mean(axis=0) if x.ndim > 1 else x for name, x in columns.items()}
    return pd.DataFrame(means, index=crowd.workers)


def _near_chance(crowd: Crowd) -> float:
    """Return `NEAR_CHANCE`; or less on a long scale, where even good workers seldom hit a grade."""
    return min(NEAR_CHANCE, 1 / len(crowd.classes)) if crowd.ordered else NEAR_CHANCE


def _for(some: np.ndarray, values: ArrayLike, others: float = 0.0) -> np.ndarray:
    """Return draws for all the workers, given those for some."""
    whole = np.full((len(np.atleast_2d(values)), some.size), others)
    whole[:, some] = values
    return whole


def _evidence(
    crowd: Crowd, probabilities: np.ndarray, accuracy: np.ndarray, faulty: np.ndarray
) -> np.ndarray:
    """Return how much better a worker's own accuracy explains their record than a sound worker's.

    It is a log likelihood ratio. A newcomer to a bad crowd is probably bad, but has none.
    """
    compared = np.bincount(crowd.task, crowd.weight) + (crowd.gold >= 0) > 1.5
    table = crowd.confusions(probabilities * compared[:, None])
    hits, tries = table.diagonal(axis1=1, axis2=2), table.sum(axis=2)
    trusted = tries * (1 - faulty)[:, None]
    sound = (np.sum(trusted * accuracy, axis=0) + SOUND) / (trusted.sum(axis=0) + 1)
    ratio = xlogy(hits, accuracy / sound) + xlogy(tries - hits, (1 - accuracy) / (1 - sound))
    return ratio.sum(axis=1)


def _workflow(crowd: Crowd, draws: Draws, structure: CrowdStructure) -> dict[str, np.ndarray]:
    """Return the columns that only some workflows have."""
    columns, design = {}, structure.design
    if "accepting" in draws:
        columns["accepting"] = _for(crowd.advised, expit(draws["accepting"]), np.nan)
        # Corrections teach nothing, so a reviewer who gave only those has just the crowd's share.
        columns["accepting"][:, np.bincount(crowd.worker, design.weight) == 0] = np.nan
    if crowd.reviewer.any():
        columns["reviewer"] = crowd.reviewer
        columns["overruled"] = np.bincount(crowd.worker, overruled(crowd)).astype(int)
    if crowd.submitted is not None:
        tired = np.isin(np.arange(len(crowd.workers)), design.tired)
        columns["tiring"] = _for(tired, draws.get("accuracy_lost", 0.0) > _near_chance(crowd))
        since = pd.Series(crowd.submitted).where(design.late).groupby(crowd.worker).min()
        columns["since"] = since.where(columns["tiring"].mean(axis=0) > 0.5).to_numpy()
    return columns
