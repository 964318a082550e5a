"""The fitted classifier: plain arrays, so that it is saved and loaded whole."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr
from scipy.special import softmax

BATCH = 2048


@dataclass(frozen=True)
class Kernel:
    """RBF similarity of standardised features to a set of standardised centres."""

    shift: np.ndarray
    scale: np.ndarray
    centres: np.ndarray
    length_scale: float = 1.0

    @classmethod
    def standardising(cls, features: np.ndarray, centres: np.ndarray) -> Self:
        """Return the kernel that gives each feature mean 0 and variance 1."""
        shift = features.mean(axis=0)
        scale = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), 1.0)
        return cls(shift, scale, (centres - shift) / scale)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return the similarity of each row to each centre."""
        points = (features - self.shift) / self.scale
        lengths = np.sum(points**2, axis=1)[:, None] + np.sum(self.centres**2, axis=1)
        return np.exp((points @ self.centres.T - lengths / 2) / self.length_scale**2)

    @staticmethod
    def batches(features: np.ndarray) -> list[np.ndarray]:
        """Split rows into pieces whose similarities fit in little memory."""
        return np.array_split(features, len(features) // BATCH + 1)


@dataclass(frozen=True)
class Classifier:
    """Draws of the latent function ``kernel(x) @ weights + intercept``.

    Attributes
    ----------
    weights : (centre, draw, class)
    intercept : (draw, class)
    """

    kernel: Kernel
    weights: np.ndarray
    intercept: np.ndarray

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Return each row's class probabilities, averaged over the draws."""
        latent = (
            np.tensordot(self.kernel(rows), self.weights, axes=1) + self.intercept
            for rows in self.kernel.batches(features)
        )
        return np.concatenate([softmax(batch, axis=2).mean(axis=1) for batch in latent])

    def to_dataset(self) -> xr.Dataset:
        """Return the arrays, with named dimensions."""
        return xr.Dataset(
            {
                "shift": ("feature", self.kernel.shift),
                "scale": ("feature", self.kernel.scale),
                "centres": (("centre", "feature"), self.kernel.centres),
                "length_scale": self.kernel.length_scale,
                "weights": (("centre", "function", "true_class"), self.weights),
                "intercept": (("function", "true_class"), self.intercept),
            }
        )

    @classmethod
    def from_dataset(cls, arrays: xr.Dataset | xr.DataTree) -> Self:
        """Undo `to_dataset`."""
        shift, scale, centres, length_scale, weights, intercept = (
            arrays[name].to_numpy()
            for name in ("shift", "scale", "centres", "length_scale", "weights", "intercept")
        )
        return cls(Kernel(shift, scale, centres, float(length_scale)), weights, intercept)
