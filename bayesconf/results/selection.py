"""Random-effects model selection, on arrays of log evidence: subjects by models.

References
----------
Stephan, Penny, Daunizeau, Moran and Friston (2009), NeuroImage 46, for random effects.
Penny et al. (2010), PLoS Computational Biology 6, for families.
Rigoux, Stephan, Friston and Daunizeau (2014), NeuroImage 84, for the omnibus risk, and for
    comparisons between conditions and between groups.
"""

import numpy as np
from scipy import special

#: Gibbs sampling for families. These leave an error of about 0.005 in a probability.
CHAINS, WARM_UP, SWEEPS = 32, 300, 700
#: Particles for the evidence of a group's shares. These leave an error of about 0.05 in its log.
PARTICLES = 20_000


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
    """Return it for subjects by models, or for many such studies along a first axis."""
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


def keeping(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return the probability that most people keep one model, and the expected share who do.

    The arrays are the same people in two conditions. Each pair of models is one model of a person,
    and the pairs form two families: alike, and not. The probability is their protected exceedance.
    """
    pairs = (first[:, :, None] + second[:, None, :]).reshape(len(first), -1)
    changes = 1 - np.eye(first.shape[1], dtype=int).ravel()
    kept = family_shares(pairs, changes)[:, 0]
    each = [special.logsumexp(pairs[:, changes == x], axis=1) for x in (0, 1)]
    risk = random_effects(np.column_stack(each) - np.log(np.bincount(changes)))[2]
    return float(0.5 * risk + (1 - risk) * np.mean(kept > 0.5)), float(kept.mean())


def same_shares(first: np.ndarray, second: np.ndarray) -> float:
    """Return the probability that two groups of people have the same shares of the models."""
    together = _shares_evidence(np.vstack([first, second]))
    return float(special.expit(together - _shares_evidence(first) - _shares_evidence(second)))


def _shares_evidence(log_evidence: np.ndarray) -> float:
    """Return a group's log evidence under uniform shares, by a particle filter with a fixed seed.

    The variational bound falls short by more for two groups than for one, so where models mimic
    each other it would find the groups alike on no evidence.
    """
    rng, (_, models) = np.random.default_rng(0), log_evidence.shape
    counts, total = np.ones((PARTICLES, models)), log_evidence.max(axis=1).sum()
    for seen, row in enumerate(rng.permutation(log_evidence)):
        below = np.cumsum(counts * np.exp(row - row.max()))
        total += np.log(below[-1] / PARTICLES / (models + seen))
        places = (np.arange(PARTICLES) + rng.random(PARTICLES)) / PARTICLES * below[-1]
        particle, followed = np.divmod(np.searchsorted(below, places), models)
        counts = counts[particle] + np.eye(models)[followed]
    return float(total)
