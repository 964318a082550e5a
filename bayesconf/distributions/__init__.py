"""The observers' likelihoods as PyMC distributions, for models of your own."""

from bayesconf.distributions.timed import TimedConfidence
from bayesconf.distributions.untimed import Confidence

__all__ = ["Confidence", "TimedConfidence"]
