"""A Gaussian approximation to a posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# The shortest final average has this many steps.
LAST_STEPS = 48


@dataclass(frozen=True)
class Approximation:
    """A Gaussian approximation to a posterior, and the record of the search for it.

    Attributes
    ----------
    mean : (parameter,)
    blocks : sequence of (block, member)
        Positions in ``mean``; each array holds blocks of one size.
    factors : sequence of (block, member, member)
        A square root of each block's covariance.
    elbo : (step,)
        The estimate of the evidence lower bound at each step.
    converged : bool
        Whether the ELBO levelled off and the mean then stayed in place.
    mismatch : float
        The root mean square gap between the gradient of the log density and the approximation's
        own, in its standard units. It is 0 if the posterior is this Gaussian, |r| if a correlation
        r was left out of it, and larger if the posterior is far from any Gaussian.
    joint : (parameter, direction) or None
        A square root of further covariance, in directions along which all blocks move together.
    """

    mean: np.ndarray
    blocks: Sequence[np.ndarray]
    factors: Sequence[np.ndarray]
    elbo: np.ndarray
    converged: bool = False
    mismatch: float = np.nan
    joint: np.ndarray | None = None

    @property
    def evidence(self) -> float:
        """The ELBO over the last steps."""
        return float(self.elbo[-LAST_STEPS:].mean())

    def variance(self) -> np.ndarray:
        """Return each parameter's variance within its block."""
        variance = np.empty(self.mean.size)
        for index, factor in zip(self.blocks, self.factors, strict=True):
            variance[index] = np.sum(factor**2, axis=2)
        return variance

    def push_forward(self, noise: np.ndarray) -> np.ndarray:
        """Multiply columns by the square root of the blocks' covariance."""
        offsets = np.empty(noise.shape)
        for index, factor in zip(self.blocks, self.factors, strict=True):
            offsets[index] = factor @ noise[index]
        return offsets

    def pull_back(self, gradients: np.ndarray) -> np.ndarray:
        """Turn columns of gradients into gradients with respect to the noise of `push_forward`."""
        slopes = np.empty(gradients.shape)
        for index, factor in zip(self.blocks, self.factors, strict=True):
            slopes[index] = factor.swapaxes(1, 2) @ gradients[index]
        return slopes

    def sample(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Return draws, one a row. They come in mirrored pairs, which average better."""
        offsets = self.push_forward(rng.standard_normal((self.mean.size, draws // 2)))
        if self.joint is not None:
            offsets += self.joint @ rng.standard_normal((self.joint.shape[1], draws // 2))
        return np.stack([offsets.T, -offsets.T], axis=1).reshape(draws, -1) + self.mean
