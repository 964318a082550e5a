"""How high a person rates and which choice they favour, as parameters that can be pooled.

An observer's model has neither: both follow from ``p``, the shares of the responses. So they are
computed for each of a cell's draws, and the prior that ``p`` gives them is taken as normal.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri
from scipy.stats import beta

from bayesconf.data.design import Design
from bayesconf.data.links import Link
from bayesconf.fitting.compiled import ModelValues
from bayesconf.models.structure import Structure

CONFIDENCE, CRITERION = "confidence", "criterion"
OF_CHOICES = ["confidence_1", "confidence_2"]
#: Published criteria seldom lie beyond 1, even under strong incentives.
CRITERION_LINK = Link(-np.inf, np.inf, centre=0.0, width=0.5)
#: A criterion is this multiple of the normal score of choice 1's share, at a usual d′ of 1.5.
CRITERION_SCORES = 1.25
LEAST_SHARE = 1e-9


def summary_links(structure: Structure, ratings: Sequence[float], apart: bool) -> dict[str, Link]:
    """Return the link of each summary that an observer has, given the value of each rating.

    The two choices' ratings may be taken ``apart``. A diffusion has biases of its own, and a user's
    observer may have a criterion.
    """
    means = OF_CHOICES if apart else [CONFIDENCE]
    links = {x: Link(-np.inf, np.inf, *summary_prior(x, structure, ratings)) for x in means}
    lacking = structure.mechanism.timed or CRITERION in structure.mechanism.priors
    return links if lacking else links | {CRITERION: CRITERION_LINK}


def summary_prior(
    name: str, structure: Structure, ratings: Sequence[float] | np.ndarray
) -> tuple[float, float]:
    """Return the mean and SD that a summary has under a cell's Dirichlet prior on ``p``."""
    concentration = structure.concentration_for(len(ratings)).reshape(2, -1)
    if name == CRITERION:
        shares = beta.ppf((np.arange(100) + 0.5) / 100, *concentration.sum(axis=1))
        scores = CRITERION_SCORES * ndtri(shares.clip(LEAST_SHARE, 1 - LEAST_SHARE))
        return float(scores.mean()), float(scores.std())
    if name in OF_CHOICES:
        concentration = concentration[[OF_CHOICES.index(name)]]
    mean = np.average(ratings, weights=concentration.sum(axis=0))
    variance = np.average(np.subtract(ratings, mean) ** 2, weights=concentration.sum(axis=0))
    return float(mean), float(np.sqrt(variance / (concentration.sum() + 1)))


def summary_values(
    name: str, draws: ModelValues, design: Design, ratings: np.ndarray
) -> np.ndarray:
    """Return a summary for each draw.

    The criterion is −(z(hits) + z(false alarms)) / 2, and strengths count by how well they show it.
    Lapses stay in both rates: without them, a few misses could be none, and it would have no bound.
    """
    if name != CRITERION:
        shares = (design.weights.ravel() @ draws.tables).reshape(len(draws.tables), 2, -1)
        shares = shares.sum(axis=1) if name == CONFIDENCE else shares[:, OF_CHOICES.index(name)]
        return shares @ ratings / shares.sum(axis=1)
    second = draws.tables[..., len(ratings) :].sum(axis=2)
    scores = ndtri(second.clip(LEAST_SHARE, 1 - LEAST_SHARE)).reshape(len(second), 2, -1)
    weights = design.weights.sum(axis=0) * np.exp(-0.5 * (scores**2).sum(axis=1))
    return -np.average(scores.mean(axis=1), axis=1, weights=weights)
