"""Fitting the model of rates, and what it then expects of every task."""

from collections.abc import Sequence

import numpy as np

from ddcrowd.data.groups import Groups
from ddcrowd.data.strata import Labelled, Strata, stratify, sums
from ddcrowd.inference.laplace import nested_laplace
from ddcrowd.inference.posterior import BATCH, Target
from ddcrowd.models.rates import rate_model
from ddcrowd.results.rate_design import RateDesign
from ddcrowd.results.shares import Shares

#: Mirrored pairs of draws. They give an interval's ends to about a seventieth of its width.
PAIRS = 1000
#: All the questions' strata × classes. It bounds the work, whatever the number of tasks or of gold.
MOST_CELLS = 5000
#: The model is presumed to fit as if this many errors had been expected and seen.
STEADY = 0.5


def fit_shares(
    questions: Sequence[Labelled], weights: np.ndarray, design: RateDesign, seed: int
) -> list[Shares]:
    """Return each question's measures, which are its classes' shares times the ``weights``."""
    groups, sampling = design.groups, design.sampling
    rng, fitted = np.random.default_rng(seed), []
    for labelled in questions:
        strata = stratify(labelled, groups.group, sampling, MOST_CELLS // len(questions))
        centre, draws, spread = _fit(labelled, strata, groups, weights, rng)
        excess = _dispersion(strata, centre, spread, weights)[strata.group]
        deviations = (draws - centre[:, None]) * np.sqrt(excess)[:, None]
        known = labelled.known.any(axis=1, keepdims=True)
        given = labelled.known @ weights
        fitted.append(
            Shares(
                groups.group,
                sampling.prompt,
                np.where(known, given, centre[strata.stratum]),
                np.where(
                    known, labelled.known @ weights**2 - given**2, (excess * spread)[strata.stratum]
                ),
                np.where(known[:, 0], -1, strata.stratum),
                deviations.astype(np.float32),
                strata.correlation,
                weights,
                design.failures.get("lost", 0 * groups.sizes),
                int(rng.integers(2**32)),
            )
        )
    return fitted


def _dispersion(
    strata: Strata, centre: np.ndarray, spread: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return by group and measure how much more its gold varies than the model expects, or 1.

    The variances are multiplied by it, as in a sandwich estimate. A favour seldom has just the form
    of a shift in log odds, and the intervals must not rest on that.
    """
    squares = np.einsum("sk,skm->sm", strata.gold, (weights - centre[:, None]) ** 2)
    expected = strata.gold.sum(axis=1, keepdims=True) * spread
    prior = STEADY * np.min(np.diff(np.unique(weights))) ** 2
    return np.maximum(
        (sums(squares, strata.group) + prior) / (sums(expected, strata.group) + prior), 1
    )


def _fit(
    labelled: Labelled,
    strata: Strata,
    groups: Groups,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return by stratum each measure's estimate, its draws, and its variance among tasks."""
    effects = groups.effects
    target = Target(
        rate_model(strata, effects, labelled.ordered, labelled.contested), built_in=True
    )
    size = sum(x.size for x in target.positions.values())
    hyper = int(target.positions["favour_spread"]) if effects.size else None
    points = rng.permutation(nested_laplace(target.densities[0], size, hyper, PAIRS, rng))

    draws, logs = [], np.zeros(strata.gold.shape)
    spread = np.zeros((len(logs), weights.shape[1]))
    for batch in np.array_split(points, min(len(points), logs.size * len(points) // BATCH + 1)):
        shares = target.evaluate(batch, watched=False)["shares"]
        measures = shares @ weights
        draws.append(measures.astype(np.float32).swapaxes(0, 1))
        logs += np.log(shares.clip(1e-300)).sum(axis=0) / len(points)
        spread += (shares.sum(axis=0) @ weights**2 - np.sum(measures**2, axis=0)) / len(points)
    # A mean over draws would pull a rare class's share toward a half, by the prior's width alone.
    centre = np.exp(logs) @ weights / np.exp(logs).sum(axis=1, keepdims=True)
    return centre, np.concatenate(draws, axis=1), spread.clip(0)
