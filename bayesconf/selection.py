"""Random-effects model selection, on arrays of log evidence: subjects by models.

References
----------
Stephan, Penny, Daunizeau, Moran and Friston (2009), NeuroImage 46, for random effects.
Penny et al. (2010), PLoS Computational Biology 6, for families.
Rigoux, Stephan, Friston and Daunizeau (2014), NeuroImage 84, for the omnibus risk.
"""

import numpy as np
from scipy import special

#: Gibbs sampling for families. These leave an error of about 0.005 in a probability.
CHAINS, WARM_UP, SWEEPS = 32, 300, 700


def random_effects(log_evidence: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the Dirichlet counts under α₀ = 1, attributions, omnibus risk and exceedance."""
    # Only differences within a subject matter, and these stay small where the values are huge.
    values = log_evidence - log_evidence.max(axis=-1, keepdims=True)
    subjects, models = values.shape[-2:]
    alpha, change = np.ones(models), np.inf
    while change > 1e-10 * subjects:
        attribution = special.softmax(values + special.digamma(alpha)[..., None, :], axis=-1)
        alpha, before = 1 + attribution.sum(axis=-2), alpha
        change = np.abs(alpha - before).max()
    # The variational bound on the evidence that frequencies differ, at its optimum.
    differ = (attribution * values + special.entr(attribution)).sum(axis=(-2, -1))
    differ += special.gammaln(alpha).sum(axis=-1) - special.gammaln(subjects + models)
    differ += special.gammaln(models)
    equal = (special.logsumexp(values, axis=-1) - np.log(models)).sum(axis=-1)
    return alpha, attribution, special.expit(equal - differ), _exceedance(alpha)


def _exceedance(alpha: np.ndarray) -> np.ndarray:
    """Return the probability that each Dirichlet component is the largest.

    They are independent gamma variables up to a common factor. The integral runs over each one's
    normal scores, where it is smooth and cannot miss a narrow peak.
    """
    others, total = ~np.eye(alpha.shape[-1], dtype=bool), np.zeros(alpha.shape)
    for score in np.linspace(-7, 7, 57):
        value = special.gammainccinv(alpha, special.ndtr(-score))
        below = special.gammainc(alpha[..., None, :], value[..., None])
        total += np.exp(-0.5 * score**2) * below.prod(axis=-1, where=others)
    return total / total.sum(axis=-1, keepdims=True)


def protect(exceedance: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """Allow for the risk that all are equally frequent."""
    return exceedance + risk[..., None] * (1 / exceedance.shape[-1] - exceedance)


def protected_exceedance(log_evidence: np.ndarray) -> np.ndarray:
    """Return it for many studies at once, from an array of shape (studies, subjects, models)."""
    _, _, risk, exceedance = random_effects(log_evidence)
    return protect(exceedance, risk)


def family_shares(log_evidence: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Return draws of each family's share of the population. ``family`` numbers the models.

    Each family has a prior count of 1, divided among its members. The variational method is
    biased under counts so small, so this is Gibbs sampling, with a fixed seed.
    """
    rng, models = np.random.default_rng(0), len(family)
    prior = 1 / np.bincount(family)[family]
    evidence = special.softmax(log_evidence, axis=1).T[:, None]
    shares, draws = np.tile(prior[:, None], CHAINS), []
    for _ in range(WARM_UP + SWEEPS):
        below = np.cumsum(evidence * shares[..., None], axis=0)
        followed = (below < below[-1] * rng.random(below.shape[1:])).sum(axis=0)
        places = followed * CHAINS + np.arange(CHAINS)[:, None]
        counts = np.bincount(places.ravel(), minlength=models * CHAINS).reshape(models, CHAINS)
        shares = rng.gamma(prior[:, None] + counts)
        draws.append(shares.T)
    summed = np.concatenate(draws[WARM_UP:]) @ np.eye(family.max() + 1)[family]
    return summed / summed.sum(axis=1, keepdims=True)
