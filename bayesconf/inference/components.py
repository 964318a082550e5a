"""A proposal with a component for each mode. A draw is weighed against all of them together."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.special import logsumexp, ndtr, softmax

from bayesconf.inference.proposal import SCORES, Proposal

#: This share of the draws is dealt evenly, so that no component is given up.
EVEN_SHARE = 0.2
#: A component is refitted only to this many effective draws a dimension, or more.
FEWEST_EFFECTIVE = 6


@dataclass(frozen=True)
class Component:
    """The distribution of ``centre + root @ z``, where z follows the ``copula``."""

    centre: np.ndarray
    root: np.ndarray
    copula: Proposal

    @classmethod
    def normal(cls, centre: np.ndarray, root: np.ndarray) -> Self:
        size = len(centre)
        return cls(centre, root, Proposal(np.tile(SCORES, (size, 1)), np.zeros(size), np.eye(size)))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.centre + self.copula.draw(count, rng)[0] @ self.root.T

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return self.copula.log_density(self._white(points)) - np.linalg.slogdet(self.root).logabsdet

    def refit(self, points: np.ndarray, weights: np.ndarray) -> Self:
        """Match weighted points. Correlations shrink by the part that is noise (James-Stein)."""
        size, effective = len(self.centre), weights.sum() ** 2 / (weights @ weights)
        if not effective >= FEWEST_EFFECTIVE * size:
            return self
        copula = Proposal.fit(self._white(points), weights)
        excess = copula.root @ copula.root.T - np.eye(size)
        kept = max(1 - size**2 / effective / (excess**2).sum(), 0)
        root = np.linalg.cholesky(np.eye(size) + kept * excess)
        return replace(self, copula=replace(copula, root=root))

    def _white(self, points: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.root, (points - self.centre).T).T


@dataclass(frozen=True)
class Mixture:
    """Components, with the part of the posterior that each is thought to hold."""

    components: list[Component]
    masses: np.ndarray

    @classmethod
    def split(cls, proposal: Proposal | Self, points: np.ndarray, weights: np.ndarray) -> Self:
        """Halve each of a proposal's components, across the line where its weights are largest."""
        size = points.shape[1]
        if isinstance(proposal, Proposal):
            proposal = cls([Component(np.zeros(size), np.eye(size), proposal)], np.ones(1))
        components, masses = [], []
        shares = softmax(proposal._log_joint(points), axis=0)
        for component, own in zip(proposal.components, weights * shares, strict=True):
            centred = points - np.average(points, 0, own)
            spread, worst = (np.cov(centred.T, aweights=x, ddof=0) for x in (own, own**2))
            side = centred @ eigh(worst, spread + 1e-9 * np.diag(spread.diagonal()))[1][:, -1]
            for half in (own * ndtr(2 * side), own * ndtr(-2 * side)):
                components.append(component.refit(points, half))
                masses.append(half.sum())
        mixture = cls(components, np.array(masses) / sum(masses))
        return mixture.refit(points, weights).refit(points, weights)

    @property
    def size(self) -> int:
        """The number of margins that a fit has to find."""
        return sum(x.copula.size for x in self.components)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return draws and their log density."""
        counts = zip(self.components, rng.multinomial(count, self._shares), strict=True)
        points = np.vstack([x.draw(int(n), rng) for x, n in counts if n])
        return points, self.log_density(points)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        return logsumexp(self._log_joint(points), axis=0)

    def refit(self, points: np.ndarray, weights: np.ndarray) -> Self:
        """Take one step of expectation-maximisation."""
        own = weights * softmax(self._log_joint(points), axis=0)
        components = [x.refit(points, y) for x, y in zip(self.components, own, strict=True)]
        return replace(self, components=components, masses=own.sum(axis=1) / own.sum())

    @property
    def _shares(self) -> np.ndarray:
        return (1 - EVEN_SHARE) * self.masses + EVEN_SHARE / len(self.masses)

    def _log_joint(self, points: np.ndarray) -> np.ndarray:
        return np.log(self._shares)[:, None] + [x.log_density(points) for x in self.components]
