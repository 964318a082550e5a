"""How much better a model fits when parts of the data each have parameters of their own."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesconf.inference.modes import climb

#: Returns the log prior and the log likelihood at points: shape (2, points).
type LogTerms = Callable[[np.ndarray], np.ndarray]

#: Differences span this many posterior SDs each way, which steps over a simulation's roughness.
STEP = 0.25
#: A search ends when no slope is steeper than this, some hundredths of a nat below the peak.
FLAT, MOST_STEPS = 0.1, 40


class Peak:
    """The mode of a posterior, found from its draws without a gradient."""

    def __init__(self, log_terms: LogTerms, draws: np.ndarray) -> None:
        size = draws.shape[1]
        self._root = np.linalg.cholesky(np.cov(draws.T) + 1e-8 * np.eye(size))
        self._offsets = STEP * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
        self._point = draws.mean(axis=0)
        self._point, self._height = self._climb(log_terms, 1.0)
        prior = log_terms(self._point + self._offsets @ self._root.T)[0]
        # The number of parameters, less the share of their precision that the prior gives.
        self._effective = size - (prior[0] - prior[1:]).sum() / STEP**2

    def gain(self, parts: Sequence[tuple[LogTerms, float]]) -> float:
        """Return the nats that separate parameters gain, beyond what they would gain by chance.

        Each part comes with its share of the data, and gets that share of the log prior.
        """
        apart = sum(self._climb(log_terms, share)[1] for log_terms, share in parts)
        return float(apart - self._height - (len(parts) - 1) * max(self._effective, 0) / 2)

    def _climb(self, log_terms: LogTerms, share: float) -> tuple[np.ndarray, float]:
        """Return the highest point and its height. The posterior is round in the search's units."""

        def height(points: np.ndarray) -> np.ndarray:
            prior, likelihood = log_terms(points)
            return share * prior + likelihood

        root = self._root / np.sqrt(share)
        return climb(height, self._point, root, STEP, gtol=FLAT, maxfun=MOST_STEPS, maxls=6)
