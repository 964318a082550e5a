"""Automatic differentiation variational inference (ADVI), by natural gradients.

The family is Gaussian, with a full covariance inside each block of parameters and none between
blocks. Steps are taken in the coordinates in which the current approximation is a standard
normal, so one step size serves every parameter, from ten labels to a million. `step` has the
formulas, and this file decides when to stop.

References
----------
Kucukelbir et al. (2017), Automatic differentiation variational inference. JMLR 18(14).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesconf._shared.graphs.density import LogDensity
from ddcrowd.inference.approximation import Approximation
from ddcrowd.inference.minibatch import Minibatches
from ddcrowd.inference.step import Blocks

# The first steps only fit the scales. A hierarchical prior would otherwise see workers that
# are all alike and all certain, and collapse onto them.
WARM_UP = 15
STEP = 0.25
# The covariances move at a rate that halves over this many steps, from the first to the second.
RATE_STEPS, FIRST_RATE, LAST_RATE = 20, 0.8, 0.08
# A draw at which the density overflows is tried again at half the width, this many times.
RETRIES = 20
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
        The most steps to take.
    on_step : callable
        Called after each step.
    """
    density = Minibatches(batches)
    search = _Search(density, start, blocks, rng, on_step)
    # With few steps allowed, every phase is shortened alike.
    warm_up = min(WARM_UP, WARM_UP * max_steps // (2 * (WARM_UP + window)))
    window = min(window, (max_steps + 1) // 2 - warm_up)
    search.run(warm_up, 0.0)
    late, level = search.run(warm_up, STEP / 2), False
    while not level and len(search.elbo) + 3 * window <= max_steps:
        early, late = late, search.run(window, STEP)
        level = late.elbo - early.elbo < tolerance * start.size
    late = search.run(min(window, max_steps - window - len(search.elbo)), STEP / 2)
    while True:
        early, late = late, search.run(window, STEP / 2)
        factors = [(a + b) / 2 for a, b in zip(early.factors, late.factors, strict=True)]
        found = Approximation((early.mean + late.mean) / 2, blocks, factors, np.array(search.elbo))
        still = np.mean((late.mean - early.mean) ** 2 / found.variance()) < AGREEMENT**2
        if still or len(search.elbo) + window > max_steps:
            mismatch = _mismatch(found, density, rng)
            return replace(found, converged=bool(level and still), mismatch=mismatch)


def _mismatch(found: Approximation, density: Minibatches, rng: np.random.Generator) -> float:
    """Compare the two gradients at some draws. Products across batches cancel their noise."""
    draws = int(np.clip(MISMATCH_BUDGET // found.mean.size, 2, 100))
    noise = rng.standard_normal((found.mean.size, draws))
    points = found.push_forward(noise).T + found.mean
    gradients = np.array([[density.next()(point)[1] for _ in range(2)] for point in points])
    first, second = (found.pull_back(x) + noise for x in gradients.transpose(1, 2, 0))
    return float(np.sqrt(max(np.mean(first * second), 0)))


class _Average(NamedTuple):
    """The mean of some steps, with its factors as an `Approximation` holds them."""

    mean: np.ndarray
    factors: list[np.ndarray]
    elbo: float


class _Search:
    """The approximation while it moves, and the estimate of the ELBO at each step."""

    def __init__(
        self,
        density: Minibatches,
        start: np.ndarray,
        blocks: Sequence[np.ndarray],
        rng: np.random.Generator,
        on_step: Callable[[], object],
    ) -> None:
        self._density, self._rng, self._on_step = density, rng, on_step
        self._parts = [Blocks(index.T.copy(), start) for index in blocks]
        self._order = np.argsort(np.concatenate([x.index.ravel() for x in self._parts]))
        self.elbo: list[float] = []

    def run(self, steps: int, size: float) -> _Average:
        """Take some steps of one size, and return their average, or the present state for none."""
        if not steps:
            factors = [x.factor.transpose(2, 0, 1).copy() for x in self._parts]
            return _Average(self._joined([x.mean for x in self._parts]), factors, -np.inf)
        self._density.anchor(self._joined([x.mean for x in self._parts]))
        means = [np.zeros(x.mean.shape) for x in self._parts]
        factors = [np.zeros(x.factor.shape) for x in self._parts]
        for _ in range(steps):
            self._step(size)
            self._on_step()
            for part, mean, factor in zip(self._parts, means, factors, strict=True):
                mean += part.mean
                factor += part.factor
        factors = [x.transpose(2, 0, 1).copy() / steps for x in factors]
        return _Average(self._joined(means) / steps, factors, float(np.mean(self.elbo[-steps:])))

    def _step(self, size: float) -> None:
        noise, value, gradient, hessian_vector = self._probe()
        self.elbo.append(value + sum(map(Blocks.entropy, self._parts, noise)))
        rate = max(LAST_RATE, FIRST_RATE / (1 + len(self.elbo) / RATE_STEPS))
        for part, z in zip(self._parts, noise, strict=True):
            part.step(z, gradient[part.index], hessian_vector[part.index], size, rate)

    def _probe(self) -> tuple[list[np.ndarray], float, np.ndarray, np.ndarray]:
        """Return a mirrored pair's noise, mean log density, gradient and Hessian-vector product."""
        centre = self._joined([x.ahead for x in self._parts])
        for _ in range(RETRIES):
            noise = [self._rng.standard_normal(x.index.shape) for x in self._parts]
            offset = self._joined([*map(Blocks.push_forward, self._parts, noise)])
            (high, above), (low, below) = map(
                self._density.next(), (centre + offset, centre - offset)
            )
            if np.isfinite(high + low + above.sum() + below.sum()):
                return noise, (high + low) / 2, (above + below) / 2, (above - below) / 2
            for part in self._parts:
                part.scale(np.full(part.index.shape, -np.log(2)))
        raise FloatingPointError("The model's log density is not finite, so it cannot be fitted.")

    def _joined(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Return one vector of the parameters, given an array for each size of block."""
        return np.concatenate([x.ravel() for x in parts])[self._order]
