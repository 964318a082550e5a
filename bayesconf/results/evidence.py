"""The evidence of one PyMC model."""

from collections.abc import Sequence
from dataclasses import dataclass

import xarray as xr

from bayesconf._shared.doubts import Doubt
from bayesconf.results.base import Worded


@dataclass(frozen=True, repr=False, eq=False)
class Evidence(Worded):
    """What ``evidence`` found.

    Attributes
    ----------
    log_evidence, standard_error
        The log marginal likelihood, and its Monte Carlo error.
    pareto_k
        The shape of the importance weights' tail.
    idata
        An ArviZ DataTree, with posterior draws of the free and deterministic variables.
    dimensions, draws, effective_draws
        The number of parameters and of importance draws, and what their weights leave those worth.
    modes
        The number of modes that were sampled.
    potentials
        The potentials, which counted as likelihood.
    normalised, log_prior_mass
        The variables whose prior was divided by its integral, and the log of that integral.
    """

    log_evidence: float
    standard_error: float
    pareto_k: float
    idata: xr.DataTree
    dimensions: int = 0
    draws: int = 0
    effective_draws: float = 0.0
    modes: int = 0
    potentials: Sequence[str] = ()
    normalised: Sequence[str] = ()
    log_prior_mass: float = 0.0
    _doubts: Sequence[Doubt] = ()

    @property
    def reliable(self) -> bool:
        """Whether it has no doubts."""
        return not self._doubts
