"""Automatic differentiation variational inference (ADVI), by natural gradients.

The family is Gaussian, with a full covariance inside each block of parameters and none between
blocks. Steps are taken in the coordinates in which the current approximation is a standard
normal, so one step size serves every parameter, from ten labels to a million.

References
----------
Kucukelbir et al. (2017), Automatic differentiation variational inference. JMLR 18(14).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ddcrowd.inference.approximation import Approximation
from ddcrowd.inference.minibatch import LogDensity, Minibatches

START_SCALE = 0.2
# The first steps only fit the scales. A hierarchical prior would otherwise see workers that
# are all alike and all certain, and collapse onto them.
WARM_UP = 15
STEP, MOMENTUM = 0.25, 0.75
# Limits on one step, in standard deviations and in the parameters' own unconstrained units.
LARGEST_STANDARD_STEP, LARGEST_STEP = 3.0, 0.2
# The two halves of the final average must agree to this many standard deviations (RMS).
AGREEMENT = 0.5
# The mismatch is averaged over about this many numbers, which gives it to a few percent.
MISMATCH_BUDGET = 4000


def fit_advi(
    batches: Sequence[LogDensity],
    start: np.ndarray,
    blocks: Sequence[np.ndarray],
    rng: np.random.Generator,
    *,
    window: int = 50,
    tolerance: float = 0.002,
    max_steps: int = 3000,
    on_step: Callable[[], object] = lambda: None,
) -> Approximation:
    """Climb the ELBO until it levels off, then average the steps that follow.

    Parameters
    ----------
    batches : sequence of callable
        Each returns a log density at a point, and its gradient. Their mean is the target.
    start : (parameter,)
    blocks : sequence of (block, member)
        Groups of parameters that may be correlated. Each parameter is in exactly one.
    rng : Generator
    window : int
        Steps over which the ELBO is averaged. The result averages two windows.
    tolerance : float
        The climb ends when a window gains less ELBO than this, in nats per parameter.
    max_steps : int
        Where to give up.
    on_step : callable
        Called after each step.
    """
    density = Minibatches(batches)
    search = _Search(density, start, blocks, rng)

    def run(steps: int, size: float) -> tuple[np.ndarray, list[np.ndarray], float]:
        """Take some steps; return the average mean, factors and ELBO."""
        mean, factors = np.zeros(start.size), [np.zeros(f.shape) for f in search.factors]
        density.anchor(search.mean)
        for _ in range(steps):
            search.step(size)
            on_step()
            mean += search.mean / steps
            for average, factor in zip(factors, search.factors, strict=True):
                average += factor / steps
        return mean, factors, float(np.mean(search.elbo[-steps:]))

    run(WARM_UP, 0.0)
    *_, previous = run(WARM_UP, STEP / 2)
    level = False
    while not level and len(search.elbo) < max_steps:
        *_, elbo = run(window, STEP)
        level, previous = elbo - previous < tolerance * start.size, elbo

    late = run(window, STEP / 2)
    while True:
        early, late = late, run(window, STEP / 2)
        factors = [(a + b) / 2 for a, b in zip(early[1], late[1], strict=True)]
        shift = late[0] - early[0]
        distance = sum(
            np.sum(shift[index] ** 2 / np.sum(factor**2, axis=2))
            for index, factor in zip(blocks, factors, strict=True)
        )
        still = distance < AGREEMENT**2 * start.size
        if still or len(search.elbo) >= max_steps:
            mean, trace = early[0] + shift / 2, np.array(search.elbo)
            found = Approximation(mean, blocks, factors, trace, level and bool(still))
            return replace(found, mismatch=_mismatch(found, density, rng))


def _mismatch(found: Approximation, density: Minibatches, rng: np.random.Generator) -> float:
    """Compare the two gradients at some draws. Products across batches cancel their noise."""
    draws = int(np.clip(MISMATCH_BUDGET // found.mean.size, 2, 100))
    noise = rng.standard_normal((found.mean.size, draws))
    points = found.colour(noise).T + found.mean
    gradients = np.array([[density.next()(point)[1] for _ in range(2)] for point in points])
    first, second = (found.whiten(x) + noise for x in gradients.transpose(1, 2, 0))
    return float(np.sqrt(max(np.mean(first * second), 0)))


class _Search:
    """The approximation while it moves."""

    def __init__(
        self,
        density: Minibatches,
        start: np.ndarray,
        blocks: Sequence[np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        self.density, self.blocks, self.rng = density, blocks, rng
        self.mean, self.velocity = start.astype(float), np.zeros(start.size)
        self.factors = [
            np.tile(START_SCALE * np.eye(index.shape[1]), (len(index), 1, 1)) for index in blocks
        ]
        self.log_volume = start.size * np.log(START_SCALE * np.sqrt(2 * np.pi))
        self.elbo: list[float] = []

    def step(self, size: float) -> None:
        """Move once, on the gradients at a draw and at its mirror image.

        Their sum is the slope, and their difference the curvature along the draw. Both are free
        of noise once the approximation matches a Gaussian posterior.
        """
        noise, offset, ends = self._probe()
        (above, gradient_above), (below, gradient_below) = ends
        entropy = self.log_volume + sum(np.vdot(z, z) for z in noise) / 2
        self.elbo.append((above + below) / 2 + entropy)

        slope, bend = (gradient_above + gradient_below) / 2, (gradient_above - gradient_below) / 2
        rate = max(0.08, 0.8 / (1 + len(self.elbo) / 20))
        for index, factor, z in zip(self.blocks, self.factors, noise, strict=True):
            whiten = factor.swapaxes(1, 2)
            uphill = _times(whiten, slope[index])
            move = _within(size * uphill, LARGEST_STANDARD_STEP)
            velocity = MOMENTUM * self.velocity[index] + _times(factor, move)
            self.velocity[index] = _within(velocity, LARGEST_STEP)

            misfit = _times(whiten, bend[index]) + z
            stretch = _within(rate / 2 * misfit * z, 0.5)
            if size and index.shape[1] > 1:
                self._shear(factor, z, offset[index], misfit, rate / np.sqrt(index.shape[1]))
                stretch /= 2
            factor *= np.exp(stretch)[:, None, :]
            self.log_volume += stretch.sum()
        self.mean += self.velocity

    def _probe(self) -> tuple[list[np.ndarray], np.ndarray, list[tuple[float, np.ndarray]]]:
        """Evaluate a mirrored pair of draws, narrowing the approximation if either overflows."""
        centre, offset = self.mean + MOMENTUM * self.velocity, np.empty(self.mean.size)
        for _ in range(20):
            noise = [self.rng.standard_normal(index.shape) for index in self.blocks]
            for index, factor, z in zip(self.blocks, self.factors, noise, strict=True):
                offset[index] = _times(factor, z)
            log_density = self.density.next()
            ends = [log_density(centre + offset), log_density(centre - offset)]
            if all(np.isfinite(value + gradient.sum()) for value, gradient in ends):
                return noise, offset, ends
            for factor in self.factors:
                factor /= 2
            self.log_volume -= offset.size * np.log(2)
        raise FloatingPointError("The model's log density is not finite, so it cannot be fitted.")

    def _shear(
        self, factor: np.ndarray, z: np.ndarray, offset: np.ndarray, misfit: np.ndarray, rate: float
    ) -> None:
        """Update the correlations: multiply each factor by I + (r zᵀ + z rᵀ), r ∝ ``misfit``."""
        z_z = np.sum(z**2, axis=1)
        reach = rate * np.sqrt(np.sum(misfit**2, axis=1) * z_z)
        r = misfit * (rate / 4 / np.maximum(1, reach))[:, None]
        factor += np.stack([_times(factor, r), offset], axis=2) @ np.stack([z, r], axis=1)
        self.log_volume += np.log((1 + np.sum(r * z, axis=1)) ** 2 - np.sum(r**2, 1) * z_z).sum()


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("bij,bj->bi", matrices, vectors)


def _within(vectors: np.ndarray, limit: float) -> np.ndarray:
    """Shorten each row, keeping its direction, until no element exceeds the limit."""
    return vectors / np.maximum(1, np.abs(vectors).max(axis=1, keepdims=True) / limit)
