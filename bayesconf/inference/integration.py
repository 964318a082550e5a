"""The integral of any density: a search for its modes, and importance sampling around them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from bayesconf.inference.components import Component, Mixture
from bayesconf.inference.importance import WeightedSample, adapt, sample_adaptively
from bayesconf.inference.modes import Height, Mode, add_modes
from bayesconf.inference.proposal import SCORES, Proposal

#: Each round of searches chooses its starts from this many points like the prior's.
CLOUD = 4_096
#: A third of the starts lie so many times as far out, for modes that the prior did not expect.
WIDENING = 2, 1_000
#: Up to so many rounds are run, until each mode that matters has been found so many times.
SEARCH_ROUNDS, ENOUGH_HITS = 4, 5
#: So many modes get a component, unless their share of the mass is below this.
MOST_MODES, NEGLIGIBLE = 32, 1e-4
#: The sampler takes this for −inf, since it would refuse a density that is mostly zero.
IMPOSSIBLE = -1e100
#: So many chains check a sample, for so many steps. If more than this share stray, it is redrawn.
WALKERS, STEPS, STRAYS = 512, (48, 192), 0.005
#: Their steps span these parts of the distance between two draws. Every fourth is a leap.
STRIDES, LEAPS = (0.03, 1.5), (1.5, 1_000)
#: A normal density's peak is half a nat a dimension above its draws. A funnel's is more than this,
#: and holds less than this share of the mass.
TOWERING, LITTLE = 1.5, 0.01


@dataclass(frozen=True)
class Integral:
    sample: WeightedSample
    modes: int
    #: The share of the mass in modes that were found once, or left out. The first is Good and
    #: Turing's estimate of the share in modes that were never found.
    unseen: float
    #: At least about this share of the mass lies where the proposal does not reach.
    unreached: float
    #: Whether the density has a peak that towers over the draws, and none that accounts for them.
    funnel: bool


@np.errstate(all="ignore")
def integrate(
    height: Height,
    prior: np.ndarray,
    rng: np.random.Generator,
    tolerance: float,
    max_draws: int,
    starts: int,
) -> Integral:
    """Integrate a log density, given points that are spread like the ``prior``.

    Beside the modes' components, the proposal has one that is tempered from the prior. That follows
    mass and not height, so it serves where a peak says little of what lies around it.
    """

    def floored(points: np.ndarray, _: np.random.Generator) -> np.ndarray:
        return np.maximum(height(points), IMPOSSIBLE)

    wide = Proposal.fit(prior, np.ones(len(prior)))
    cloud = _possible(height, np.vstack([prior, wide.draw(CLOUD, rng)[0]]))
    if len(cloud) <= prior.shape[1]:
        raise ValueError(
            "The model's density is zero or NaN at nearly every draw from its priors. See "
            "model.debug(), and bound the priors to where the data are possible."
        )
    tempered = adapt(floored, Proposal.fit(cloud, np.ones(len(cloud))), rng, tolerance)
    # Near the median, the tempered proposal is like a normal distribution with this root.
    root = np.median(np.diff(tempered.knots) / np.diff(SCORES), axis=1)[:, None] * tempered.root
    points, log_proposal = tempered.draw(CLOUD, rng)
    log_mass = logsumexp(height(points) - log_proposal) - np.log(CLOUD)
    broad = Component(np.zeros(len(root)), np.eye(len(root)), tempered)

    modes: list[Mode] = []
    for _ in range(SEARCH_ROUNDS):
        cloud = _possible(height, np.vstack([wide.draw(CLOUD, rng)[0], rng.choice(points, 2)]))
        add_modes(modes, height, _starts(height, cloud, starts, rng), root)
        if _shares(modes, log_mass) @ [x.hits < ENOUGH_HITS for x in modes] <= tolerance:
            break
    for steps in STEPS:
        shares = _shares(modes, log_mass)
        kept = modes[: min(int(np.sum(shares > NEGLIGIBLE)), MOST_MODES)]
        mixture = Mixture(
            [*(Component.normal(x.point, x.root) for x in kept), broad],
            softmax([*(x.log_mass for x in kept), log_mass]),
        )
        sample = sample_adaptively(floored, mixture, rng, tolerance, max_draws=max_draws)
        unseen = shares[[x.hits == 1 or i >= len(kept) for i, x in enumerate(modes)]].sum()
        strays = _strays(height, sample, steps, rng)
        if len(strays) <= STRAYS * WALKERS or not sample.meets(tolerance):
            break
        add_modes(modes, height, strays[:starts], root)
        tolerance /= 2
    typical = np.median(height(sample.points[sample.resample(WALKERS, rng)]))
    towering = max(x.height for x in modes) - typical > TOWERING * len(root)
    funnel = bool(towering and np.exp(modes[0].log_mass - sample.log_evidence) < LITTLE)
    return Integral(sample, len(kept), float(unseen), len(strays) / WALKERS, funnel)


def _shares(modes: list[Mode], log_mass: float) -> np.ndarray:
    """Return each mode's share of a whole that is at least ``log_mass``."""
    log_masses = np.array([x.log_mass for x in modes])
    return np.exp(log_masses - max(logsumexp(log_masses), log_mass))


def _strays(
    height: Height, sample: WeightedSample, steps: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the ends of those Metropolis chains from a sample that pass its largest weight.

    The chains keep the posterior, so few do if the sample is a fair one. The weights alone cannot
    show a place that is never drawn. A step is by differential evolution, of some coordinates.
    """
    draws = sample.points[sample.resample(WALKERS, rng)]
    points, heights = draws.copy(), height(draws)
    for step in range(steps):
        low, high = np.log(STRIDES if step % 4 else LEAPS)
        spans = np.exp(rng.uniform(low, high, (WALKERS, 1)))
        order = rng.random(draws.shape)
        moving = order <= np.maximum(rng.random((WALKERS, 1)) ** 2, order.min(1, keepdims=True))
        tried = points + moving * spans * (rng.choice(draws, WALKERS) - rng.choice(draws, WALKERS))
        found = height(tried)
        taken = found - heights > -rng.exponential(size=WALKERS)
        points[taken], heights[taken] = tried[taken], found[taken]
    return points[heights - sample.proposal.log_density(points) > sample.log_weights.max()]


def _possible(height: Height, points: np.ndarray) -> np.ndarray:
    """Return the points of positive density, the highest first."""
    heights = height(points)
    return points[np.argsort(-heights)[: np.isfinite(heights).sum()]]


def _starts(height: Height, cloud: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return equally many of a cloud's highest points, of any of them, and of some beyond it."""
    each, centre = -(-count // 3), np.median(cloud, axis=0)
    widening = np.geomspace(*WIDENING, each)[:, None]
    beyond = _possible(height, centre + widening * (rng.choice(cloud, each) - centre))
    return np.vstack([cloud[:each], rng.choice(cloud, each), beyond])
