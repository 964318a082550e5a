"""The crowd's likelihoods as PyMC distributions, for models of your own."""

from ddcrowd.distributions.votes import Votes
from ddcrowd.distributions.wiener import Wiener
from ddcrowd.kernels.votes import Sources

__all__ = ["Sources", "Votes", "Wiener"]
