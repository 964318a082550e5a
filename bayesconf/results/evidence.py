"""The evidence of one PyMC model."""

from collections.abc import Sequence
from dataclasses import dataclass

import xarray as xr

from bayesconf._shared.doubts import Doubt
from bayesconf.results.base import Worded

LARGEST_PARETO_K = 0.7
#: Past this many parameters, their number is the likeliest reason for uneven weights.
MANY_DIMENSIONS = 50


@dataclass(frozen=True, repr=False, eq=False)
class Evidence(Worded):
    """What ``evidence`` found.

    Attributes
    ----------
    log_evidence, standard_error
        The log marginal likelihood, and its Monte Carlo error, which should meet ``tolerance``.
    pareto_k
        The shape of the importance weights' tail.
    idata
        An ArviZ DataTree, with posterior draws of the free and deterministic variables.
    dimensions, draws, effective_draws
        The number of parameters and of importance draws, and what their weights leave those worth.
    modes, unseen
        The number of modes that were sampled, and the estimated share of the evidence in others.
    potentials
        The potentials, which counted as likelihood.
    normalised, log_prior_mass
        The variables whose prior was divided by its integral, and the log of that integral.
    """

    log_evidence: float
    standard_error: float
    pareto_k: float
    idata: xr.DataTree
    tolerance: float
    dimensions: int = 0
    draws: int = 0
    effective_draws: float = 0.0
    modes: int = 0
    unseen: float = 0.0
    potentials: Sequence[str] = ()
    normalised: Sequence[str] = ()
    log_prior_mass: float = 0.0

    @property
    def reliable(self) -> bool:
        """Whether it has no doubts."""
        return not self._doubts

    @property
    def _doubts(self) -> list[Doubt]:
        limits = {
            "standard_error": (self.standard_error, self.tolerance),
            "pareto_k": (self.pareto_k, LARGEST_PARETO_K),
        }
        if any(size > limit for size, limit in limits.values()):
            limits["many_dimensions"] = self.dimensions, MANY_DIMENSIONS
        limits["missed_modes"] = self.unseen, self.tolerance
        return [Doubt(x, None, "this model", *pair) for x, pair in limits.items() if pair[0] > pair[1]]
