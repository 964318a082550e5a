"""The probability that the left of two items wins, ties or loses.

With p = S(η) for the log odds η, q = 1 − p, and the liking for ties τ between 0 and 1,

    P(tie) = 2 τ p q g,    P(left) = p − P(tie) / 2,    P(right) = q − P(tie) / 2,

where g = 1 − κ + κ / √(p² + q²). The ``peak`` κ, from 0 to 1, gathers ties on close pairs.

So p is the left item's expected share of the win with a tie as a half, whatever τ is, and scores
keep the scale of Bradley and Terry (1952).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ddcrowd.kernels import kernel
from ddcrowd.kernels.elementary import exp, log

#: Normal noise of variance v flattens a logistic curve by √(1 + this × v) (Zeger et al. 1988).
FLATTENING = 0.346
LEAST_PROBABILITY = 1e-300


class Tastes(NamedTuple):
    """What decides each vote, as arrays or as graphs. The first three have an entry for each."""

    #: The left item's score less the right's, and the worker's discrimination and liking for left.
    difference: Any
    discrimination: Any
    side: Any
    #: The effect of each control, and what the judges' votes on the same answers add.
    slopes: Any
    surprise: Any = 0.0

    def log_odds(self, features: Any, variance: Any = 0.0) -> Any:
        """Return η, given each vote's controls, and the variance of its ``surprise``."""
        odds = self.discrimination * self.difference + self.side + features @ self.slopes
        return odds * (1 + FLATTENING * variance) ** 0.5 + self.surprise


@kernel
def outcome_logp(
    outcome: ndarray, odds: ndarray, ties: ndarray, peaks: ndarray
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Return each outcome's log probability, and its derivatives in η, τ and κ.

    An outcome is 0 if the right item wins, 1 for a tie, and 2 if the left wins.
    """
    found, by_odds = np.empty(odds.size), np.empty(odds.size)
    by_ties, by_peak = np.empty(odds.size), np.empty(odds.size)
    for vote in range(odds.size):
        tie, sign, liking = outcome[vote] == 1, 1.0 if outcome[vote] else -1.0, ties[vote]
        against = exp(-sign * odds[vote])
        own = 1 / (1 + against)
        other = against * own
        inverse = 1 / math.sqrt(own * own + other * other)
        g = 1 + peaks[vote] * (inverse - 1)
        rise = peaks[vote] * inverse * inverse * inverse * own * other * (other - own)
        kept = max(1 - liking * other * g, 1e-12)
        chance = 2 * liking * own * other * g if tie else own * kept
        found[vote] = log(max(chance, LEAST_PROBABILITY))
        winning = other + liking * other * (own * g - rise) / kept
        by_odds[vote] = other - own + rise / g if tie else sign * winning
        by_ties[vote] = 1 / max(liking, 1e-12) if tie else -other * g / kept
        by_peak[vote] = (inverse - 1) * (1 / g if tie else -liking * other / kept)
    return found, by_odds, by_ties, by_peak


def outcome_table(odds: ndarray, ties: ndarray, peaks: ndarray) -> tuple[ndarray, ndarray]:
    """Return the probabilities by (outcome, vote), and each vote's information on η."""
    chances, information = np.empty((3, odds.size)), np.zeros(odds.size)
    for outcome in range(3):
        logp, slope = outcome_logp(np.full(odds.size, outcome), odds, ties, peaks)[:2]
        chances[outcome] = np.exp(logp)
        information += chances[outcome] * slope**2
    return chances, information
