"""Votes on pairs under Bradley and Terry's model, written apart from the package."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit


def random_pairs(rng, items, count):
    left = rng.integers(items, size=count)
    return pd.DataFrame({"left": left, "right": (left + rng.integers(1, items, count)) % items})


def voted(rng, pairs, scores, extra=0.0, gain=1.0, ties=0.0):
    """Add a winner. Two coins that disagree are a tie, for a share ``ties`` of the votes."""
    chance = expit(gain * (scores[pairs["left"]] - scores[pairs["right"]]) + extra)
    first, second = rng.random((2, len(pairs))) < chance
    winner = pairs["left"].where(first, pairs["right"]).astype(object)
    return pairs.assign(
        winner=winner.mask((first != second) & (rng.random(len(pairs)) < ties), "tie")
    )


def on_prompts(rng, scores, prompts, count, sd):
    """Return votes where prompts suit items, and the scores over all such prompts."""

    def votes(prompts, count):
        pairs = random_pairs(rng, len(scores), count).assign(
            prompt=rng.integers(prompts, size=count)
        )
        suits = rng.normal(0, sd, (len(scores), prompts))
        extra = suits[pairs["left"], pairs["prompt"]] - suits[pairs["right"], pairs["prompt"]]
        return voted(rng, pairs, scores, extra)

    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    left, right = np.triu_indices(len(scores), 1)
    shares = expit((scores[left] - scores[right])[:, None] + 2**0.5 * sd * nodes) @ weights
    everything = pd.DataFrame({"left": left, "right": right})
    return votes(prompts, count), bradley_terry(everything, 1e6, shares / weights.sum())


def left_share(votes):
    won, lost = (votes["winner"].astype(str) == votes[x].astype(str) for x in ("left", "right"))
    return (0.5 + 0.5 * won - 0.5 * lost).to_numpy()


def bradley_terry(votes, variance=1e6, shares=None):
    """Return centred scores by logistic regression, with a tie as half a win."""
    shares = left_share(votes) if shares is None else shares
    place, items = pd.factorize(pd.concat([votes["left"], votes["right"]]), sort=True)
    rows = np.tile(np.arange(len(votes)), 2)
    design = sparse.csr_array((np.repeat([1.0, -1.0], len(votes)), (rows, place)))

    def loss(scores):
        odds = design @ scores
        value = (np.logaddexp(0, odds) - shares * odds).sum() + scores @ scores / (2 * variance)
        return value, design.T @ (expit(odds) - shares) + scores / variance

    found = minimize(loss, np.zeros(len(items)), jac=True, method="L-BFGS-B", tol=1e-12).x
    return pd.Series(found - found.mean(), items)
