"""Which gold is a random sample, which was chosen, and which is of control tasks."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from bayesconf._shared.doubts import Doubt
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.sampling import find_sampling

GOLD_SAMPLES = ("auto", "random", "chosen")
#: Each sign of chosen gold appears in a random sample at most this often. That no task is divided
#: and the vote is always right is the only sign that a few tasks can give. It needs less, since to
#: miss it is to report that the labels are perfect.
FALSE_ALARMS, FALSE_ALARMS_OF_EASE = 0.004, 0.1
#: Single votes cannot be divided. But people seldom get this many tasks right without one slip.
FEWEST_FLAWLESS = 15
#: Random samples that a mean is compared with, which gives a chance that small to about a sixth.
RESAMPLES = 20_000


def with_sample(
    crowd: Crowd, drawn: np.ndarray, gold_sample: str, doubt: str = "gold_seems_chosen"
) -> Crowd:
    """Take the ``drawn`` tasks for a random sample, if they may be one, and other gold as chosen.

    A drawn task without gold was left blank.
    """
    known, population = crowd.gold >= 0, ~crowd.control
    drawn, weight = drawn & population & (gold_sample != "chosen"), np.zeros(drawn.size)
    if drawn.any():
        sampling, tier = find_sampling(crowd.about[population], drawn[population]), 0 * crowd.queue
        tier[population], weight[population] = sampling.tier, sampling.weights
        # A prompt's tasks are alike, so one of them stands for all that were drawn.
        order = np.random.default_rng(0).permutation(np.flatnonzero(sampling.asked))
        one = order[np.unique(sampling.prompt[order], return_index=True)[1]]
        tested = np.zeros_like(drawn)
        tested[np.flatnonzero(population)[one]] = True
        among = tested | ~(known | drawn)
        if gold_sample == "auto" and (sign := sign_of_choice(crowd, tested, among, tier)):
            crowd.doubts.append(Doubt(doubt, about=sign))
            drawn = np.zeros_like(drawn)
    return replace(crowd, chosen=known & ~drawn, blank=drawn & ~known, gold_weight=weight * drawn)


def sign_of_choice(
    crowd: Crowd, sample: np.ndarray, among: np.ndarray, tier: np.ndarray
) -> str | None:
    """Return how a ``sample`` differs from the tasks that it is ``among``, unless by chance.

    It is the votes that are compared, since the other tasks' truth is not known. Each ``tier`` of
    tasks was sampled at its own rate.
    """
    if sample[among].all():
        return None
    counts, sample, tier = crowd.counts()[among], sample[among], tier[among]
    votes, size = counts.sum(axis=1), int(sample.sum())
    chance = (np.bincount(tier, sample) / np.bincount(tier).clip(1))[tier]
    agreement = (counts.max(axis=1) / votes).round(2)
    flawless = np.array_equal(counts[sample].argmax(axis=1), crowd.gold[among][sample])
    undivided = np.average(agreement >= agreement[sample].min(), weights=chance) ** size
    if undivided < (FALSE_ALARMS_OF_EASE if flawless else FALSE_ALARMS):
        return "undivided"
    if flawless and agreement[sample].min() == 1 and size >= FEWEST_FLAWLESS:
        return "flawless"
    if side := _unusual_mean(agreement, sample, tier):
        return "more agreement" if side > 0 else "less agreement"
    if side := _unusual_mean(np.log(votes).round(1), sample, tier):
        return "more votes" if side > 0 else "fewer votes"

    shares = counts / votes[:, None]
    seen, usual = shares[sample].sum(axis=0).round(6), np.average(shares, axis=0, weights=chance)
    at_most = bdtr(np.ceil(seen), size, usual)
    at_least = bdtr(size - np.floor(seen), size, 1 - usual)
    tails = 2 * (len(usual) if crowd.multiclass else 1)
    unusual = tails * np.minimum(at_most, at_least).min() < FALSE_ALARMS
    return "other shares" if unusual else None


def _unusual_mean(values: np.ndarray, sample: np.ndarray, tier: np.ndarray) -> int:
    """Return 1 or -1 if the sample's mean is higher or lower than nearly any random one's, or 0."""
    rng = np.random.default_rng(0)  # Fixed, so that the model does not depend on the fit's seed.
    gaps = np.full(RESAMPLES, -values[sample].sum())
    for own in (tier == x for x in np.unique(tier[sample])):
        distinct, counts = np.unique(values[own], return_counts=True)
        gaps += rng.multivariate_hypergeometric(counts, sample[own].sum(), RESAMPLES) @ distinct
    gaps = gaps.round(6)
    return int(np.mean(gaps >= 0) < FALSE_ALARMS / 2) - int(np.mean(gaps <= 0) < FALSE_ALARMS / 2)
