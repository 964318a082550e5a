"""A density's modes and their Laplace approximations, found without a gradient."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from bayesconf.kernels.points import GOLDEN_SECTION

#: Returns the log density at points of shape (draws, dimensions).
type Height = Callable[[np.ndarray], np.ndarray]

#: A search is in units of rough posterior SDs. Its differences span so many, and it ends at a
#: slope as slight as this, or after so many steps.
SEARCH_STEP, SEARCH_SLOPE, SEARCH_STEPS = 1e-3, 1e-2, 200
#: Two searches found different modes if the line between them falls this far below both, in nats.
VALLEY = 0.5
#: The line is tried at these places, whose uneven gaps no row of even peaks can match.
BETWEEN = np.arange(1, 9) * GOLDEN_SECTION % 1
#: The distances at which a peak's width is sought, and the part of it that differences span.
LADDER, CURVATURE_STEP = 2.0 ** np.arange(-30, 11), 0.25


@dataclass
class Mode:
    """A peak, near which the density is like that of ``point + root @ z`` for standard normal z."""

    point: np.ndarray
    height: float
    root: np.ndarray
    #: How many searches ended at it.
    hits: int = 1

    @property
    def log_mass(self) -> float:
        volume = np.linalg.slogdet(self.root).logabsdet + len(self.root) * np.log(2 * np.pi) / 2
        return self.height + volume


def climb(
    height: Height, start: np.ndarray, root: np.ndarray, step: float, **options: float
) -> tuple[np.ndarray, float]:
    """Return the peak and its height, by L-BFGS on central differences along ``root``'s columns."""
    size = len(start)
    offsets = step * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])

    def depth(x: np.ndarray) -> tuple[float, np.ndarray]:
        heights = height(start + (x + offsets) @ root.T)
        depths = np.nan_to_num(-heights, nan=1e12, posinf=1e12, neginf=1e12)
        return depths[0], (depths[1 : size + 1] - depths[size + 1 :]) / (2 * step)

    found = minimize(depth, np.zeros(size), jac=True, method="L-BFGS-B", options=options)
    return start + root @ found.x, -found.fun


def add_modes(modes: list[Mode], height: Height, starts: np.ndarray, root: np.ndarray) -> None:
    """Climb from each start, count it toward a known mode or a new one, and sort them by mass."""
    options = {"gtol": SEARCH_SLOPE, "maxfun": SEARCH_STEPS}
    peaks = [climb(height, x, root, SEARCH_STEP, **options) for x in starts]
    for point, top in sorted(peaks, key=lambda peak: -peak[1]):
        for mode in modes:
            line = point + BETWEEN[:, None] * (mode.point - point)
            if height(line).min() > min(top, mode.height) - VALLEY:
                mode.hits += 1
                break
        else:
            modes.append(Mode(point, top, _laplace(height, point, top, root)))
    modes.sort(key=lambda x: -x.log_mass)


def _laplace(height: Height, point: np.ndarray, top: float, root: np.ndarray) -> np.ndarray:
    """Return a root of the covariance at a peak.

    The Hessian gives only its axes. The widths along them are measured, which also serves where
    the peak is flat, has a kink or lies at an edge.
    """
    scales = _widths(height, point, top, np.diag(np.linalg.norm(root, axis=1)))
    steps = CURVATURE_STEP * scales
    rows = [
        height(point + x + steps)
        - height(point + x - steps)
        - height(point - x + steps)
        + height(point - x - steps)
        for x in steps
    ]
    axes = np.linalg.eigh(np.nan_to_num(rows, posinf=0, neginf=0)).eigenvectors
    # Turned back by the axes, the root keeps independent parameters apart, each with its own skew.
    return _widths(height, point, top, axes.T @ scales).T @ axes.T


def _widths(height: Height, point: np.ndarray, top: float, directions: np.ndarray) -> np.ndarray:
    """Scale each row to where the height has fallen by ½, which for a normal density is one SD."""
    widths = []
    for direction in [*directions, *-directions]:
        falls = top - height(point + LADDER[:, None] * direction)
        past = np.argmax(np.append(falls[:-1] > 0.5, True))
        widths.append(LADDER[past] / np.sqrt(2 * falls[past].clip(0.5, 2)))
    return directions * np.reshape(widths, (2, -1)).mean(axis=0)[:, None]
