"""Draws from a small density that is nearly Gaussian once one hyperparameter is fixed.

The hyperparameter takes the points of a grid, with a Laplace approximation at each (Rue, Martino
and Chopin 2009). Each Gaussian is then moved from the mode to where its mean gradient vanishes,
which allows for skew (van Niekerk and Rue 2024).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.special import softmax

from bayesconf._shared.graphs.density import LogDensity

#: The grid's step and reach, for a hyperparameter whose prior is standard normal. It ends sooner
#: where the evidence has fallen by this many nats.
STEP, REACH, NEGLIGIBLE = 0.6, 3.0, 4.0
#: The step of the differences that give the curvature.
DIFFERENCE = 1e-5
#: The mean gradient is taken at about this many mirrored pairs, or fewer at a light point of the
#: grid. It is followed for these shares of a step.
PAIRS, CORRECTIONS = 25, (0.7, 0.7)


@dataclass(frozen=True)
class Gaussian:
    """The approximation at one point of the grid. ``root`` is its precision's Cholesky factor."""

    mode: np.ndarray
    free: np.ndarray
    root: np.ndarray
    log_evidence: float

    def deviations(self, pairs: int, rng: np.random.Generator) -> np.ndarray:
        """Return mirrored draws about zero."""
        normal, half = (
            rng.standard_normal((len(self.root), pairs)),
            np.zeros((pairs, self.free.size)),
        )
        half[:, self.free] = solve_triangular(self.root, normal, lower=True, trans="T").T
        return np.concatenate([half, -half])


def nested_laplace(
    density: LogDensity, size: int, hyper: int | None, pairs: int, rng: np.random.Generator
) -> np.ndarray:
    """Return twice this many draws of ``size`` numbers. ``hyper`` is the hyperparameter's place."""
    free = np.arange(size) != hyper
    grid = [_laplace(density, np.zeros(size), free)]
    for step in () if hyper is None else (STEP, -STEP):
        last = grid[0]
        for _ in range(round(REACH / STEP)):
            if last.log_evidence < max(x.log_evidence for x in grid) - NEGLIGIBLE:
                break
            grid.append(last := _laplace(density, last.mode + step * ~free, free))
    ends = np.round(pairs * np.cumsum(softmax([x.log_evidence for x in grid]))).astype(int)
    draws = [
        _mean(density, gaussian, count / pairs, rng) + gaussian.deviations(count, rng)
        for gaussian, count in zip(grid, np.diff(ends, prepend=0), strict=True)
        if count
    ]
    return np.concatenate(draws)


def _laplace(density: LogDensity, start: np.ndarray, free: np.ndarray) -> Gaussian:
    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        point = start.copy()
        point[free] = values
        value, gradient = density(point)
        return (-value if np.isfinite(value) else np.inf), -gradient[free]

    found = minimize(loss, start[free], jac=True, method="L-BFGS-B")
    moved = [loss(found.x + step)[1] for step in DIFFERENCE * np.eye(found.x.size)]
    curvature = (np.array(moved) - found.jac) / DIFFERENCE
    root, mode = np.linalg.cholesky((curvature + curvature.T) / 2), start.copy()
    mode[free] = found.x
    return Gaussian(mode, free, root, -found.fun - np.log(root.diagonal()).sum())


def _mean(
    density: LogDensity, gaussian: Gaussian, weight: float, rng: np.random.Generator
) -> np.ndarray:
    mean, deviations = (
        gaussian.mode.copy(),
        gaussian.deviations(round(PAIRS * weight**0.5) + 2, rng),
    )
    for share in CORRECTIONS:
        gradient = np.mean([density(mean + x)[1] for x in deviations], axis=0)
        mean[gaussian.free] += share * cho_solve((gaussian.root, True), gradient[gaussian.free])
    return mean
