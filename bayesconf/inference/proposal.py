"""A proposal that can follow a skewed posterior: a Gaussian copula with fitted margins.

Posteriors here are close to independent and far from normal: an unused response leaves an
exponential tail. So each coordinate is a monotone map of a normal score, and only the scores are
jointly normal. A share of the draws come from wider, independent logistics, which reach the
corners where two or three parameters stray together far more often than a multivariate t does.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit, ndtr, ndtri

from bayesconf.kernels.points import BITS, sobol

#: The margins are straight between these scores, and beyond them.
SCORES = np.linspace(-2.75, 2.75, 23)
#: The logistic's share of the draws, and its scale, which gives an SD of 1.3.
DEFENSIVE_SHARE, DEFENSIVE_SCALE = 0.35, 0.72
#: A margin's slope stays above this part of its mean, so that no tail is cut short.
LEAST_SLOPE = 0.3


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
        knots = _margins(points, weights)
        scores = np.column_stack(list(map(_scores, points.T, knots)))
        mean = weights @ scores
        covariance = (scores - mean).T @ ((scores - mean) * weights[:, None])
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
        scores = np.column_stack(list(map(_scores, points.T, self.knots)))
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


def _margins(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each coordinate's quantiles at ``SCORES``, smoothed by a cubic that must rise."""
    levels = ndtr(SCORES)
    quantiles = np.empty((len(SCORES), points.shape[1]))
    for coordinate, x in enumerate(points.T):
        order = np.argsort(x)
        below = np.cumsum(weights[order]) - weights[order] / 2
        quantiles[:, coordinate] = np.interp(levels, below, x[order])
    precision = np.exp(-0.5 * SCORES**2) / np.sqrt(levels * (1 - levels))
    cubic = np.polynomial.polynomial.polyfit(SCORES, quantiles, 3, w=precision)
    smooth = np.polynomial.polynomial.polyval(SCORES, cubic)
    rises = np.diff(smooth)
    typical = (quantiles[-5] - quantiles[4])[:, None] / (len(SCORES) - 9)
    knots = np.cumsum(np.maximum(rises, np.maximum(LEAST_SLOPE * typical, 1e-9)), axis=1)
    knots = np.column_stack([np.zeros(len(knots)), knots])
    middle = len(SCORES) // 2
    return knots + (smooth - knots)[:, [middle]]


def _scores(x: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """Return a coordinate's scores. Past the margin's ends, its last pieces go on straight."""
    below, above = np.minimum(x - margin[0], 0), np.maximum(x - margin[-1], 0)
    beyond = below / (margin[1] - margin[0]) + above / (margin[-1] - margin[-2])
    return np.interp(x, margin, SCORES) + beyond * (SCORES[1] - SCORES[0])
