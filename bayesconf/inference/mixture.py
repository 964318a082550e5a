"""A likelihood as a sum of Gaussian components, fitted to weighted posterior draws.

Draws alone cannot serve a population that is narrower than they are dense. Components are smooth,
and their integral under any normal distribution has a closed form.
"""

import numpy as np
from scipy.special import softmax

from bayesconf.kernels.gaussians import COMPONENTS

ROUNDS = 60
#: A component of mean δ and variance v, in the prior's units, makes the likelihood peak at
#: δ/(1 − v). So that no peak lies where there are no draws to vouch for it, δ limits v.
WIDEST, NARROWEST_LIMIT, FARTHEST_PEAK = 0.9, 0.1, 2.5
#: Each component gets this many imagined draws from the whole, so that none collapses on a point.
IMAGINED_DRAWS = 0.1


def fit_mixture(
    points: np.ndarray,
    log_weights: np.ndarray,
    mean: np.ndarray,
    sd: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log constants and each component's [P | h], up to a constant factor.

    The points are from the posterior under independent normal priors of this ``mean`` and ``sd``.
    A Gaussian mixture is fitted to them, and divided by that prior.
    """
    shares, centres, precisions = _mixture((points - mean) / sd, softmax(log_weights), rng)
    precisions /= np.outer(sd, sd)
    log_determinants = np.linalg.slogdet(precisions).logabsdet
    log_constants, slopes = _natural(shares, mean + sd * centres, precisions, log_determinants)
    curvatures = precisions - np.diag(sd**-2.0)
    components = np.concatenate([curvatures, (slopes - mean / sd**2)[..., None]], axis=-1)
    return log_constants + 0.5 * ((mean / sd) ** 2).sum() + np.log(sd).sum(), components


def without(
    log_constants: np.ndarray, components: np.ndarray, place: int, mean: float, sd: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a likelihood with one parameter integrated out, under a normal prior."""
    precision, slope = components[:, place, place] + sd**-2, components[:, place, -1] + mean / sd**2
    row = np.column_stack([components[:, place, :-1], slope])
    rest = components - row[:, :-1, None] * row[:, None] / precision[:, None, None]
    gained = (slope**2 / precision - np.log(precision * sd**2) - (mean / sd) ** 2) / 2
    return log_constants + gained, np.delete(np.delete(rest, place, 1), place, 2)


def reflected(
    log_constants: np.ndarray, components: np.ndarray, place: int, total: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a likelihood in which one parameter gives way to ``total`` less that parameter."""
    gained = total * (components[:, place, -1] - total * components[:, place, place] / 2)
    turned = components.copy()
    turned[..., -1] -= total * components[..., place]
    turned[:, place] *= -1
    turned[..., place] *= -1
    return log_constants + gained, turned


def _mixture(
    points: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the shares, means and precisions that EM finds. scikit-learn's takes no weights."""
    size, (first, second) = points.shape[1], np.triu_indices(points.shape[1])
    # A component's log density is linear in these powers, and their sums are all that it needs.
    powers = np.vstack([np.ones(len(points)), points.T, points.T[first] * points.T[second]])
    halves, whole = np.where(first == second, -0.5, -1.0), powers @ weights
    weighted, imagined = (powers * weights).T, IMAGINED_DRAWS * (weights @ weights) * whole
    centres = (whole[1 : size + 1] + rng.choice(points, COMPONENTS, replace=False, p=weights)) / 2
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T, aweights=weights))[None] / 2)
    variances = variances.clip(1e-12)
    precisions = np.tile(axes / variances[:, None] @ axes.mT, (COMPONENTS, 1, 1))
    shares, squares = np.full(COMPONENTS, 1 / COMPONENTS), np.zeros(precisions.shape)
    for _ in range(ROUNDS):
        linear = _natural(shares, centres, precisions, -np.log(variances).sum(axis=1))
        belong = np.column_stack([*linear, halves * precisions[:, first, second]]) @ powers
        belong -= belong.max(axis=0)
        np.exp(belong, out=belong)
        belong *= 1 / belong.sum(axis=0)
        sums = belong @ weighted + imagined
        shares, moments = sums[:, 0] / sums[:, 0].sum(), sums[:, 1:] / sums[:, :1]
        centres, squares[:, second, first] = moments[:, :size], moments[:, size:]
        variances, axes = np.linalg.eigh(squares - centres[:, :, None] * centres[:, None], "L")
        offsets = np.abs(centres[:, None, :] @ axes)[:, 0]
        limits = (1 - offsets / FARTHEST_PEAK).clip(NARROWEST_LIMIT, WIDEST)
        variances = variances.clip(1e-12, limits)
        precisions = axes / variances[:, None] @ axes.mT
    return shares, centres, precisions


def _natural(
    shares: np.ndarray, centres: np.ndarray, precisions: np.ndarray, log_determinants: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the constant and the linear term of each component's log density."""
    slopes = (precisions @ centres[..., None])[..., 0]
    return np.log(shares) + (log_determinants - (slopes * centres).sum(axis=1)) / 2, slopes
