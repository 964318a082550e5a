"""A proposal that can follow a skewed posterior: a Gaussian copula with fitted margins.

Posteriors here are close to independent and far from normal: an unused response leaves an
exponential tail. So each coordinate is a monotone map of a normal score, and only the scores are
jointly normal. A share of the draws come from wider, independent logistics, which reach the
corners where two or three parameters stray together far more often than a multivariate t does.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval
from scipy.special import logit, ndtr, ndtri

from bayesconf.kernels.points import BITS, sobol

#: The margins are straight between these scores, and beyond them.
SCORES = np.linspace(-2.75, 2.75, 23)
#: The logistic's share of the draws, and its scale, which gives an SD of 1.3.
DEFENSIVE_SHARE, DEFENSIVE_SCALE = 0.35, 0.72
#: A margin's slope stays above this part of its mean, so that no tail is cut short.
LEAST_SLOPE = 0.3

_LEVELS = ndtr(SCORES)
_PRECISIONS = np.exp(-0.5 * SCORES**2) / np.sqrt(_LEVELS * (1 - _LEVELS))
#: Takes a row of quantiles to the cubic that fits them best.
_CUBIC = polyval(SCORES, polyfit(SCORES, np.eye(len(SCORES)), 3, w=_PRECISIONS))


@dataclass(frozen=True)
class Proposal:
    """``knots[j]`` is coordinate j at each of ``SCORES``. The scores are N(mean, root rootᵀ)."""

    knots: np.ndarray
    mean: np.ndarray
    root: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, weights: np.ndarray) -> Self:
        """Match weighted points, of shape (draws, dimensions)."""
        weights = weights / weights.sum()
        order = np.argsort(points.T, axis=1)
        ascending, scores = np.take_along_axis(points.T, order, 1), np.empty(order.shape)
        knots = _margins(ascending, weights[order])
        np.put_along_axis(scores, order, _scores(ascending, knots), 1)  # Faster when in order.
        mean = scores @ weights
        scores -= mean[:, None]
        covariance = (scores * weights) @ scores.T
        # Shrink toward independence by as much as few effective draws call for.
        shrinkage = min(0.25 * points.shape[1] * (weights @ weights), 1.0)
        covariance += shrinkage * (np.eye(len(mean)) - covariance)
        return cls(knots, mean, np.linalg.cholesky(covariance))

    @property
    def size(self) -> int:
        """The number of margins that a fit has to find."""
        return len(self.mean)

    def refit(self, points: np.ndarray, weights: np.ndarray) -> Self:
        """Match other points."""
        return self.fit(points, weights)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return draws and their log density.

        They are a Sobol' sequence under a random digital shift. Each is distributed as the
        proposal, and together they are more even than independent draws, which steadies the refit.
        """
        size = self.size
        digits = sobol(size + 1, count) ^ rng.integers(2**BITS, size=size + 1)
        uniform = (digits + 0.5) / 2**BITS
        wide, white = uniform[:, 0] < DEFENSIVE_SHARE, np.empty((count, size))
        white[wide] = DEFENSIVE_SCALE * logit(uniform[wide, 1:])
        white[~wide] = ndtri(uniform[~wide, 1:])
        scores = self.mean + white @ self.root.T
        piece, slope = self._pieces(scores)
        points = self.knots[np.arange(size), piece] + slope * (scores - SCORES[piece])
        return points, self._log_density(white, slope)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Return the log density at any points."""
        scores = _scores(points.T, self.knots).T
        white = np.linalg.solve(self.root, (scores - self.mean).T).T
        return self._log_density(white, self._pieces(scores)[1])

    def _pieces(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the straight piece of its margin that each score is on, and that piece's slope."""
        spacing = SCORES[1] - SCORES[0]
        piece = np.clip((scores - SCORES[0]) / spacing, 0, len(SCORES) - 2).astype(int)
        return piece, np.diff(self.knots)[np.arange(self.size), piece] / spacing

    def _log_density(self, white: np.ndarray, slope: np.ndarray) -> np.ndarray:
        normal = -0.5 * (white**2 + np.log(2 * np.pi))
        distance = np.abs(white) / DEFENSIVE_SCALE
        logistic = -distance - 2 * np.log1p(np.exp(-distance)) - np.log(DEFENSIVE_SCALE)
        log_density = np.logaddexp(
            normal.sum(axis=1) + np.log1p(-DEFENSIVE_SHARE),
            logistic.sum(axis=1) + np.log(DEFENSIVE_SHARE),
        )
        return log_density - np.log(np.diag(self.root)).sum() - np.log(slope).sum(axis=1)


def _margins(ascending: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each row's quantiles at ``SCORES``, smoothed by a cubic that must rise."""
    below = np.cumsum(weights, axis=1) - weights / 2
    quantiles = np.array([np.interp(_LEVELS, *x) for x in zip(below, ascending, strict=True)])
    smooth = quantiles @ _CUBIC
    rises = np.diff(smooth)
    typical = (quantiles[:, [-5]] - quantiles[:, [4]]) / (len(SCORES) - 9)
    knots = np.cumsum(np.maximum(rises, np.maximum(LEAST_SLOPE * typical, 1e-9)), axis=1)
    knots = np.column_stack([np.zeros(len(knots)), knots])
    middle = len(SCORES) // 2
    return knots + (smooth - knots)[:, [middle]]


def _scores(rows: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return each row's scores. Past a margin's ends, its last pieces go on straight."""
    first, second, before, last = knots.T[[0, 1, -2, -1], :, None]
    beyond = np.minimum(rows - first, 0) / (second - first)
    beyond += np.maximum(rows - last, 0) / (last - before)
    within = [np.interp(*x, SCORES) for x in zip(rows, knots, strict=True)]
    return within + beyond * (SCORES[1] - SCORES[0])
