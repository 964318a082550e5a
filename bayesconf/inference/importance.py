"""Importance sampling: the evidence with its standard error, and weighted posterior draws."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayesconf.inference.components import Mixture
from bayesconf.inference.proposal import Proposal

#: Takes points of shape (draws, dimensions). A simulated density is scrambled anew at each call.
type BatchLogDensity = Callable[[np.ndarray, np.random.Generator], np.ndarray]
#: Returns so many points, and their log density.
type Draw = Callable[[int, np.random.Generator], tuple[np.ndarray, np.ndarray]]

#: Above this Pareto k, the weights' variance cannot be estimated (Vehtari et al., 2024).
LARGEST_PARETO_K = 0.7
#: Fewer draws or batches than these would give a standard error that is itself unsure.
FEWEST_DRAWS, FEWEST_BATCHES = 2_048, 16
MOST_DRAWS, MOST_ROUNDS, MOST_POOLED, MOST_REFITS = 200_000, 40, 6, 3
#: Where a proposal may be split, it is refitted up to so many times, and these refits split it.
MOST_SPLIT_REFITS, SPLITS = 6, (2, 3, 4)
#: With fewer draws than this, not even the weights' tail can be examined.
LEAST_MAX_DRAWS = 64
#: A round of adaptation draws about this many points a dimension. A proposal is fitted to at least
#: so many effective draws a dimension, or this share of the points, by tempering their weights.
ROUND_DRAWS, FITTED_DRAWS, FITTED_SHARE = 24, 15, 0.3
#: Rounds are pooled if they have this many effective draws a dimension. Adaptation ends when the
#: pool has the second number over the tolerance, where a further round would cost what it saves.
USABLE_DRAWS, ENOUGH_DRAWS = 0.4, 0.5
#: A looser tolerance than this would leave a proposal whose weights' tail cannot be trusted.
LOOSEST = 0.05
#: Weights are raised to powers down to about 2 to this, which flattens any that matter.
LEAST_LOG_POWER = -80
#: Eq. 25 was evaluated in 10 runs of 1,000 draws.
PAPER_RUNS, PAPER_DRAWS = 10, 1_000


@dataclass(frozen=True)
class WeightedSample:
    """Draws with their log importance weights, and what they say of the evidence."""

    points: np.ndarray
    log_weights: np.ndarray
    log_evidence: float
    standard_error: float
    effective_draws: float
    pareto_k: float
    #: What they were drawn from, if that was adapted.
    proposal: Any = None

    def meets(self, tolerance: float) -> bool:
        return self.standard_error <= tolerance and self.pareto_k <= LARGEST_PARETO_K

    def resample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return the indices of equally weighted draws, by systematic resampling.

        ArviZ must not find them better than the weights allow. So fewer are picked than the weights
        are worth, the even order of quasi-random draws is shuffled away first, and copies of a draw
        stay side by side, where ArviZ sees them as autocorrelation.
        """
        picks = min(count, math.ceil(0.75 * self.effective_draws))
        places = (np.arange(count) * picks // count + rng.random()) / picks
        order = rng.permutation(len(self.points))
        cumulative = np.cumsum(_relative(self.log_weights)[order])
        return order[np.searchsorted(cumulative, places * cumulative[-1])]


def sample_fixed(
    log_density: BatchLogDensity, draw: Draw, rng: np.random.Generator, *, simulated: bool = False
) -> WeightedSample:
    """Weigh as many draws of a given proposal as the paper did."""
    batches = [_batch(log_density, draw, PAPER_DRAWS, rng) for _ in range(PAPER_RUNS)]
    return _summarise(batches, simulated)


def sample_adaptively(
    log_density: BatchLogDensity,
    start: np.ndarray | Mixture,
    rng: np.random.Generator,
    tolerance: float,
    *,
    max_draws: int = MOST_DRAWS,
    simulated: bool = False,
    splitting: bool = False,
) -> WeightedSample:
    """Fit a proposal to the posterior, and draw until the standard error meets the tolerance.

    ``start`` holds points that are spread at least as widely as the posterior, or a first proposal.
    Only draws of the final proposal enter the estimate, and there are at most ``max_draws`` of
    those. The result may fall short: see ``WeightedSample.meets``. With ``splitting``, a proposal
    that still falls far short becomes a mixture, which can follow a funnel or a bent ridge.
    """
    first = start if isinstance(start, Mixture) else Proposal.fit(start, np.ones(len(start)))
    proposal = adapt(log_density, first, rng, tolerance)
    # A simulated density's own error shows only between batches, so it needs many.
    fewest = min(FEWEST_DRAWS, max_draws)
    size = fewest // (FEWEST_BATCHES if simulated else 2)
    max_draws -= max_draws % size
    batches: list[tuple[np.ndarray, np.ndarray]] = []
    wanted, refits = fewest - fewest % size, 0
    while True:
        while len(batches) * size < wanted:
            batches.append(_batch(log_density, proposal.draw, size, rng))
        sample, drawn = _summarise(batches, simulated), len(batches) * size
        if sample.meets(tolerance) or drawn >= max_draws:
            return replace(sample, proposal=proposal)
        needed = drawn * max((sample.standard_error / tolerance) ** 2, 1)
        unsound = sample.pareto_k > LARGEST_PARETO_K
        if (
            refits < (MOST_SPLIT_REFITS if splitting else MOST_REFITS)
            and drawn >= FEWEST_DRAWS * 2**refits
            and (unsound or needed > 3 * drawn)
        ):
            # These draws know the posterior better than those that the proposal was fitted to.
            enough = FITTED_DRAWS * proposal.size
            if splitting and refits in SPLITS:
                weights = _tempered(sample.log_weights, 2 * enough)
                proposal = Mixture.split(proposal, sample.points, weights)
            else:
                proposal = _refit(proposal, sample.points, sample.log_weights, enough)
            batches, wanted, refits = [], FEWEST_DRAWS, refits + 1
        else:
            wanted = min(2 * drawn if unsound else int(1.1 * needed), 2 * drawn, max_draws)


def pareto_k(log_weights: np.ndarray) -> float:
    """Return the shape of the generalised Pareto distribution that fits the largest weights."""
    finite = log_weights[np.isfinite(log_weights)]
    with np.errstate(all="ignore"):
        shape = float(array_stats.psislw(-finite, r_eff=1.0)[1])  # ArviZ negates its input.
    return shape if math.isfinite(shape) else math.inf


def adapt[P: Proposal | Mixture](
    log_density: BatchLogDensity, proposal: P, rng: np.random.Generator, tolerance: float
) -> P:
    """Move a proposal to the posterior, in steps that each keep enough effective draws."""
    count, usable = 2 ** round(math.log2(ROUND_DRAWS * max(proposal.size, 20))), []
    for _ in range(MOST_ROUNDS):
        points, log_weights = _batch(log_density, proposal.draw, count, rng)
        if (worth := _effective(log_weights)) > USABLE_DRAWS * proposal.size:
            usable.append((points, log_weights - logsumexp(log_weights) + math.log(worth)))
            points, log_weights = map(np.concatenate, zip(*usable[-MOST_POOLED:], strict=True))
        wanted = min(FITTED_DRAWS * max(proposal.size, 12), FITTED_SHARE * len(points))
        proposal = _refit(proposal, points, log_weights, wanted)
        enough = ENOUGH_DRAWS * max(proposal.size, 12) / min(tolerance, LOOSEST)
        if _effective(log_weights) > enough or len(usable) > 2 * MOST_POOLED:
            break
    return proposal


def _refit(proposal: Any, points: np.ndarray, log_weights: np.ndarray, effective: float) -> Any:
    points, log_weights = points[np.isfinite(log_weights)], log_weights[np.isfinite(log_weights)]
    return proposal.refit(points, _tempered(log_weights, effective))


def _tempered(log_weights: np.ndarray, effective: float) -> np.ndarray:
    """Return the weights, raised to the highest power that leaves so many effective draws."""
    low, high = -20.0, 0.0
    if _effective(log_weights) >= effective:
        low = high
    while low > LEAST_LOG_POWER and _effective(2**low * log_weights) < effective:  # A vague prior.
        low, high = 2 * low, low
    while high - low > 0.05:
        middle = (low + high) / 2
        enough = _effective(2**middle * log_weights) >= effective
        low, high = (middle, high) if enough else (low, middle)
    return _relative(2**low * log_weights)


def _batch(
    log_density: BatchLogDensity, draw: Draw, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    points, log_proposal = draw(count, rng)
    log_weights = log_density(points, rng) - log_proposal
    # Far in the proposal's tails a parameter can overflow. The posterior has no mass there.
    log_weights[~np.isfinite(log_weights)] = -np.inf
    if np.isfinite(log_weights).mean() < 0.25:
        raise ValueError(
            "The model's log density is not finite for most parameter values. Check that the "
            "observer's functions and priors are defined for all of them."
        )
    return points, log_weights


def _summarise(batches: list[tuple[np.ndarray, np.ndarray]], simulated: bool) -> WeightedSample:
    points, log_weights = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    weights = _relative(log_weights)
    error = weights.std(ddof=1) / math.sqrt(len(weights))
    if simulated:  # Each batch has its own scramble, so their spread holds both kinds of error.
        means = weights.reshape(len(batches), -1).mean(axis=1)
        error = max(error, means.std(ddof=1) / math.sqrt(len(means)))
    return WeightedSample(
        points,
        log_weights,
        log_evidence=float(log_weights.max() + math.log(weights.mean())),
        standard_error=float(error / weights.mean()),
        effective_draws=_effective(log_weights),
        pareto_k=pareto_k(log_weights),
    )


def _relative(log_weights: np.ndarray) -> np.ndarray:
    return np.exp(log_weights - log_weights.max())


def _effective(log_weights: np.ndarray) -> float:
    weights = _relative(log_weights)
    return float(weights.sum() ** 2 / (weights @ weights))
