"""One step of ADVI, for many blocks of parameters at once.

A block's approximation is N(m, L Lᵀ), so a draw is m + L z with z standard normal. The gradient of
the log density is taken at that draw and at its mirror image, m - L z. Half their sum is the
gradient g at the mean, and half their difference the Hessian-vector product h. On a Gaussian
posterior, g is exact, and h = -Σ⁻¹ L z. Then:

1. Lᵀ g is the ELBO's gradient in the mean, in units of z. So L Lᵀ g is the natural gradient.
2. The *residual* e = Lᵀ h + z vanishes for every z once L Lᵀ = Σ. If L becomes L (I + A), then
   e zᵀ estimates the ELBO's gradient in A.

Each method below is one formula. Every array has the blocks on its last axis, where NumPy is fast.
"""

import numpy as np

START_SCALE = 0.2
MOMENTUM = 0.75
# Limits on one step: of the mean, in standard deviations and in the parameters' own unconstrained
# units, and of a log scale.
LARGEST_STANDARD_STEP, LARGEST_STEP, LARGEST_STRETCH = 3.0, 0.2, 0.5


class Blocks:
    """The Gaussians of some blocks of one size, while they move.

    Attributes
    ----------
    index : (member, block)
        Positions among all the parameters.
    mean, velocity : (member, block)
    factor : (member, member, block)
        L.
    log_volume : float
        Σ log det L.
    """

    def __init__(self, index: np.ndarray, start: np.ndarray) -> None:
        self.index = index
        self.mean, self.velocity = start[index].astype(float), np.zeros(index.shape)
        self.factor = np.eye(len(index))[:, :, None] * np.full(index.shape[1], START_SCALE)
        self.log_volume = index.size * np.log(START_SCALE)

    @property
    def ahead(self) -> np.ndarray:
        """Where momentum is taking the mean, which is where gradients are taken (Nesterov)."""
        return self.mean + MOMENTUM * self.velocity

    def push_forward(self, z: np.ndarray) -> np.ndarray:
        """Return L z."""
        return np.einsum("ijb,jb->ib", self.factor, z)

    def pull_back(self, gradient: np.ndarray) -> np.ndarray:
        """Return Lᵀ gradient."""
        return np.einsum("ijb,ib->jb", self.factor, gradient)

    def entropy(self, z: np.ndarray) -> float:
        """Return -log q at the draws. Its noise cancels that of the log density there."""
        return self.log_volume + (np.vdot(z, z) + z.size * np.log(2 * np.pi)) / 2

    def step(
        self,
        z: np.ndarray,
        gradient: np.ndarray,
        hessian_vector: np.ndarray,
        size: float,
        rate: float,
    ) -> None:
        """Move the mean by a step of this ``size``, and L at this ``rate``.

        While the mean is held still, and in blocks of one, only the scales change. Otherwise the
        scales and the correlations each take half of the step.
        """
        residual = self.pull_back(hessian_vector) + z
        self.climb(gradient, size)
        stretch = _within(rate / 2 * residual * z, LARGEST_STRETCH)
        if size and len(z) > 1:
            self.shear(residual, z, rate / np.sqrt(len(z)))
            stretch /= 2
        self.scale(stretch)

    def climb(self, gradient: np.ndarray, size: float) -> None:
        """v ← momentum × v + size × L Lᵀ g, within its limits; and m ← m + v."""
        standard = _within(size * self.pull_back(gradient), LARGEST_STANDARD_STEP)
        self.velocity = _within(
            MOMENTUM * self.velocity + self.push_forward(standard), LARGEST_STEP
        )
        self.mean += self.velocity

    def scale(self, stretch: np.ndarray) -> None:
        """L ← L diag(exp(stretch))."""
        self.factor *= np.exp(stretch)
        self.log_volume += stretch.sum()

    def shear(self, residual: np.ndarray, z: np.ndarray, rate: float) -> None:
        """L ← L (I + r zᵀ + z rᵀ), with r = rate × e / 4.

        r is shortened until |r| |z| ≤ 1/4, so that the determinant of that matrix, which is
        (1 + r·z)² - |r|² |z|², is at least 1/2.
        """
        r, z_z = rate * residual / 4, _dot(z, z)
        r /= np.maximum(1, 4 * np.sqrt(_dot(r, r) * z_z))
        self.factor += self.push_forward(r)[:, None] * z + self.push_forward(z)[:, None] * r
        self.log_volume += np.log((1 + _dot(r, z)) ** 2 - _dot(r, r) * z_z).sum()


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("ib,ib->b", one, other)


def _within(vectors: np.ndarray, limit: float) -> np.ndarray:
    """Shorten each block's vector, keeping its direction, until no element exceeds the limit."""
    return vectors / np.maximum(1, np.abs(vectors).max(axis=0) / limit)
